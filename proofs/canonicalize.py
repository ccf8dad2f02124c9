"""What --canonicalize does with a pad: it folds it into the op that reads it, or trims it to a slice."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf

from tosa_verify import Formula, RuleBuilder, Tensor, maximum, rule, tosa
from tosa_verify.proofs.operands import FLOAT_AND_QUANTISED, LOWEST_FINITE, PADS, any_pool, operands


def pad_and_fold(
    r: RuleBuilder, input: Tensor, value: Formula | float, own_pad: Sequence[Formula]
) -> tuple[Tensor, list[Formula]]:
    """`input` with any padding of its spatial axes, and the pad of an op that takes that over."""
    padding = r.integers("padding_top padding_bottom padding_left padding_right")
    folded = [explicit + own for explicit, own in zip(padding, own_pad, strict=True)]
    return tosa.pad(input, [0, 0, *padding, 0, 0], value), folded


def fold_into_convolution(r: RuleBuilder, dtype: str, depthwise: bool) -> tuple[Tensor, Tensor]:
    n, ih, iw, c, m, kh, kw = r.sizes("N IH IW C M KH KW" if depthwise else "N IH IW IC OC KH KW")
    op = operands(r, dtype, [n, ih, iw, c], [kh, kw, c, m] if depthwise else [m, kh, kw, c])
    pad = r.integers(PADS)
    others = {
        "stride": r.sizes("stride_y stride_x"),
        "dilation": r.sizes("dilation_y dilation_x"),
        **op.zero_points,
    }
    padded, folded = pad_and_fold(r, op.input, op.input_zp, pad)
    convolve = tosa.depthwise_conv2d if depthwise else tosa.conv2d
    source = convolve(padded, op.weight, op.bias, pad=pad, **others)
    return source, convolve(op.input, op.weight, op.bias, pad=folded, **others)


@rule("canonicalize/pad-into-conv2d", cases=FLOAT_AND_QUANTISED)
def pad_into_conv2d(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """A pad with the input's zero point joins the conv2d's own."""
    return fold_into_convolution(r, dtype, depthwise=False)


@rule("canonicalize/pad-into-depthwise_conv2d", cases=FLOAT_AND_QUANTISED)
def pad_into_depthwise_conv2d(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """A pad with the input's zero point joins the depthwise_conv2d's own."""
    return fold_into_convolution(r, dtype, depthwise=True)


def fold_into_pool(
    r: RuleBuilder, pool2d: Callable[..., Tensor], dtype: str, value: float
) -> tuple[Tensor, Tensor]:
    pool = any_pool(r, dtype)
    padded, folded = pad_and_fold(r, pool.input, value, pool.pad)
    r.assume(*(pad < pool.kernel[side // 2] for side, pad in enumerate(folded)))
    return pool2d(padded, **pool.window), pool2d(
        pool.input, kernel=pool.kernel, stride=pool.stride, pad=folded
    )


@rule("canonicalize/pad-into-max_pool2d", cases=FLOAT_AND_QUANTISED)
def pad_into_max_pool2d(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """A pad with the least value of the type joins the pool's own, if the sum stays below the kernel size."""
    return fold_into_pool(r, tosa.max_pool2d, dtype, -inf if dtype == "f32" else LOWEST_FINITE[dtype])


@rule("canonicalize/pad-into-max_pool2d-lowest-finite", expect="refuted")
def pad_with_lowest_finite(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """LLVM folds a float pad with the lowest finite value, which is greater than an input of -inf."""
    return fold_into_pool(r, tosa.max_pool2d, "f32", LOWEST_FINITE["f32"])


@rule("canonicalize/pad-into-max_pool2d-finite-inputs", assume_finite=True)
def pad_on_finite_inputs(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """A pad with the lowest finite value may join the pool's own if no input is infinite or NaN."""
    return fold_into_pool(r, tosa.max_pool2d, "f32", LOWEST_FINITE["f32"])


@rule("canonicalize/pad-into-avg_pool2d", expect="refuted")
def pad_into_avg_pool2d(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """LLVM 21 folds a pad with 0, whose elements then no longer count in the divisor."""
    return fold_into_pool(r, tosa.avg_pool2d, "f32", 0)


def trim_pad(
    r: RuleBuilder, dtype: str, size: Sequence[Formula | None], resolve: bool = False
) -> tuple[Tensor, Tensor]:
    """A size of None runs to the end. MLIR spells it -1, and so it counts unless it is resolved first."""
    shape, low, high, start = (
        [r.integer(f"{name}_{axis}") for axis in range(len(size))] for name in ("dim", "low", "high", "start")
    )
    input, value = r.tensor("input", shape, dtype), r.integer("pad_const", -128, 127)
    padding, new_padding, new_start = [], [], []
    for axis, count in enumerate(size):
        total = low[axis] + shape[axis] + high[axis]
        end = total if count is None and resolve else start[axis] + (-1 if count is None else count)
        padding += [low[axis], high[axis]]
        new_padding += [maximum(low[axis] - start[axis], 0), maximum(end - (low[axis] + shape[axis]), 0)]
        new_start.append(maximum(start[axis] - low[axis], 0))
    source = tosa.slice(tosa.pad(input, padding, value), start, size)
    return source, tosa.slice(tosa.pad(input, new_padding, value), new_start, size)


@rule("canonicalize/slice-of-pad", cases={**FLOAT_AND_QUANTISED, "rank": (2, 4)})
def slice_of_pad(r: RuleBuilder, dtype: str, rank: int) -> tuple[Tensor, Tensor]:
    """Pad only as far as the slice reads."""
    return trim_pad(r, dtype, [r.integer(f"size_{axis}") for axis in range(rank)])


@rule("canonicalize/slice-of-pad-minus-one", expect="refuted")
def slice_of_pad_minus_one(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """LLVM 22 adds a size of -1, which means "to the end", to the start, and so loses the high padding."""
    return trim_pad(r, "f32", [r.integer("size_0"), None])


@rule("canonicalize/slice-of-pad-to-the-end")
def slice_of_pad_to_the_end(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """A slice of size -1 ends where the padded tensor does."""
    return trim_pad(r, "f32", [r.integer("size_0"), None], resolve=True)
