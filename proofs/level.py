"""Whether a rewrite keeps a program within the limits of a level."""

from __future__ import annotations

from tosa_verify import RuleBuilder, Tensor, rule
from tosa_verify.proofs.transpose_conv2d import unit_stride


@rule("level/unit-stride", expect="refuted", level="8K")
def unit_stride_within_8k(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """The conv2d's pad is K - 1 + out_pad, which may pass the limit that out_pad itself keeps."""
    source, target = unit_stride.function(r, "f32")
    return source, target
