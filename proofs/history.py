"""LLVM's transpose_conv2d before D140503, which subtracted out_pad as spec 0.30 did, and LLVM 14's dilated one."""

from __future__ import annotations

from tosa_verify import RuleBuilder, Tensor, rule, tensor, tosa
from tosa_verify.proofs.operands import FLOAT_AND_QUANTISED, any_transpose_conv2d
from tosa_verify.proofs.transpose_conv2d import add_bias, as_padded_conv2d, interleaved_phases


@rule("history/size-formula", expect={"1.0": "refuted", "0.30": "proved"})
def size_formula(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """The inferred size, with out_pad subtracted."""
    source = any_transpose_conv2d(r, "f32")
    pad, stride = source.out_pad, source.stride
    batch, input_height, input_width, _ = source.operands.input.shape
    channels, weight_height, weight_width, _ = source.operands.weight.shape
    height = r.formula("OH", (input_height - 1) * stride[0] - pad[0] - pad[1] + weight_height)
    width = r.formula("OW", (input_width - 1) * stride[1] - pad[2] - pad[3] + weight_width)
    return source.result, tensor.cast(source.result, [batch, height, width, channels])


@rule("history/unit-stride", expect={"1.0": "refuted", "0.30": "refuted"}, cases=FLOAT_AND_QUANTISED)
def unit_stride(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """The conv2d pads are K - 1 - out_pad: the wrong sign for 1.0, and for 0.30 they may be negative."""
    source = any_transpose_conv2d(r, dtype)
    _, kernel_height, kernel_width, _ = source.operands.weight.shape
    pad = source.out_pad
    conv_pad = [
        r.formula("conv_pad_top", kernel_height - 1 - pad[0]),
        r.formula("conv_pad_bottom", kernel_height - 1 - pad[1]),
        r.formula("conv_pad_left", kernel_width - 1 - pad[2]),
        r.formula("conv_pad_right", kernel_width - 1 - pad[3]),
    ]
    return source.result, as_padded_conv2d(r, source, conv_pad)


@rule("history/strided", expect={"1.0": "refuted", "0.30": "proved"}, cases=FLOAT_AND_QUANTISED)
def strided(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """The result is sliced out of the interleaved phases, starting at out_pad."""
    source = any_transpose_conv2d(r, dtype)
    pad = source.out_pad
    result = tosa.slice(interleaved_phases(r, source), [0, pad[0], pad[2], 0], source.result.shape)
    return source.result, add_bias(result, source.operands.bias)


@rule("history/dilated", cases=FLOAT_AND_QUANTISED, spec="1.0", extensions=["dilation"])
def dilated(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """LLVM 14, with both strides 1: a dilated conv2d. Two pads crop the near sides; the result's size sets the far."""
    dilation = r.integers("dilation_y dilation_x")
    source = any_transpose_conv2d(r, dtype, dilation)
    op, pad = source.operands, [-source.out_pad[0], -source.out_pad[2]]
    r.assume(source.stride[0] == 1, source.stride[1] == 1)
    conv_pad = []
    for axis, (near, far) in enumerate([("top", "bottom"), ("left", "right")]):
        kernel = (op.weight.shape[1 + axis] - 1) * dilation[axis] + 1
        required_input = source.result.shape[1 + axis] + kernel - 1
        before = r.formula(f"conv_pad_{near}", kernel - 1 - pad[axis])
        conv_pad += [before, r.formula(f"conv_pad_{far}", required_input - before - op.input.shape[1 + axis])]
    weight = tosa.reverse(tosa.reverse(op.weight, axis=1), axis=2)
    conv = tosa.conv2d(op.input, weight, op.bias, pad=conv_pad, dilation=dilation, **op.zero_points)
    return source.result, conv


# The first three against the spec that they were written for, whichever one is asked for.
AGAINST_THEIR_OWN_SPEC = [
    rule(old.name.replace("/", "/spec-0.30/"), spec="0.30", expect=old.expected("0.30"), cases=old.cases)(
        old.function
    )
    for old in (size_formula, unit_stride, strided)
]
