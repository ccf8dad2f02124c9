"""The ops on block-scaled tensors. The executor knows their conditions, shapes and values, but no proof does."""

from __future__ import annotations

from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.tensors import Tensor

_OPS = ("cast_from", "cast_to", "conv2d", "matmul_t", "reshape", "row_gather")


@defines(*(f"tosa.{name}_block_scaled" for name in _OPS))
def block_scaled(context: Context) -> Tensor:
    context.unsupported("proofs do not model the values of a block-scaled op")
