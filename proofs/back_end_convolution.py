"""How a back end fits convolutions and matrix products to its hardware."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from tosa_verify import Formula, RuleBuilder, Tensor, rule, tosa
from tosa_verify.proofs.movement import space_to_depth
from tosa_verify.proofs.operands import PADS, Pair, alike, broadcast

# Winograd's F(2, 3): two outputs of a filter of three taps from four products.
WINOGRAD_INPUT = [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]]
WINOGRAD_FILTER = [[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]]
WINOGRAD_OUTPUT = [[1, 1, 1, 0], [0, 1, -1, -1]]


def layer(r: RuleBuilder, dtype: str, times: int = 1) -> list[Tensor]:
    """The input, weight and bias of a conv2d. Its spatial sizes are multiples of `times`."""
    n, h, w, ic, oc, kh, kw = r.sizes("N H W IC OC KH KW")
    x = r.tensor("x", [n, times * h, times * w, ic], dtype)
    weight = r.tensor("weight", [oc, times * kh, times * kw, ic], dtype)
    return [x, weight, r.tensor("bias", [oc], "i32" if dtype == "i8" else dtype)]


def any_window(r: RuleBuilder) -> dict[str, Any]:
    return {
        "pad": r.integers(PADS),
        "stride": r.sizes("stride_y stride_x"),
        "dilation": r.sizes("dilation_y dilation_x"),
    }


def part(input: Tensor, axis: int, start: Formula | int, size: Formula | int | None = None) -> Tensor:
    axes = range(len(input.shape))
    return tosa.slice(
        input, [start if a == axis else 0 for a in axes], [size if a == axis else None for a in axes]
    )


def per_channel(vector: Tensor) -> Tensor:
    return tosa.reshape(vector, [1, 1, 1, *vector.shape])


def no_bias(bias: Tensor) -> Tensor:
    return tosa.const(0, bias.shape[:1], bias.dtype)


@rule("back-end/stride-2-by-space-to-depth")
def stride_2(r: RuleBuilder) -> Pair:
    """Blocks of 2x2 pixels become channels, in the input and in the weight."""
    x, weight, bias = layer(r, "i8", times=2)
    return tosa.conv2d(x, weight, bias, stride=[2, 2]), tosa.conv2d(
        space_to_depth(x, 2, 2), space_to_depth(weight, 2, 2), bias
    )


@rule("back-end/any-stride-by-space-to-depth")
def any_stride(r: RuleBuilder) -> Pair:
    """The same for any stride, with padding of whole blocks."""
    n, h, w, ic, oc, kh, kw, sy, sx = r.sizes("N H W IC OC KH KW stride_y stride_x")
    x, weight = (
        r.tensor("x", [n, sy * h, sx * w, ic], "i8"),
        r.tensor("weight", [oc, sy * kh, sx * kw, ic], "i8"),
    )
    bias, blocks = r.tensor("bias", [oc], "i32"), r.integers(PADS)
    pad = [count * size for count, size in zip(blocks, (sy, sy, sx, sx), strict=True)]
    source = tosa.conv2d(x, weight, bias, stride=[sy, sx], pad=pad)
    return source, tosa.conv2d(space_to_depth(x, sy, sx), space_to_depth(weight, sy, sx), bias, pad=blocks)


def correct_bias(r: RuleBuilder, pad: Sequence[Formula | int]) -> Pair:
    x, weight, bias = layer(r, "i8")
    zp, (oc, kh, kw, ic) = r.zero_point("zp", "i8"), weight.shape
    sums = tosa.reshape(tosa.reduce_sum(tosa.reshape(tosa.cast(weight, "i32"), [oc, kh * kw * ic]), 1), [oc])
    corrected = tosa.sub(bias, tosa.mul(sums, tosa.const(zp, [1], "i32")))
    return tosa.conv2d(x, weight, bias, pad=pad, input_zp=zp), tosa.conv2d(x, weight, corrected, pad=pad)


@rule("back-end/zero-point-into-bias")
def zero_point_into_bias(r: RuleBuilder) -> Pair:
    """Without padding, the input's zero point times the sum of each filter is a constant."""
    return correct_bias(r, [0, 0, 0, 0])


@rule("back-end/zero-point-into-bias-padded", expect="refuted")
def zero_point_into_bias_padded(r: RuleBuilder) -> Pair:
    """With padding it is wrong, since a window at the edge has fewer taps."""
    return correct_bias(r, r.integers(PADS))


@rule("back-end/explicit-padding")
def explicit_padding(r: RuleBuilder) -> Pair:
    """So the padding is made explicit first, with the zero point."""
    (x, weight, bias), zp, pad = layer(r, "i8"), r.zero_point("zp", "i8"), r.integers(PADS)
    padded = tosa.pad(x, [0, 0, *pad, 0, 0], zp)
    return tosa.conv2d(x, weight, bias, pad=pad, input_zp=zp), tosa.conv2d(padded, weight, bias, input_zp=zp)


@rule("back-end/scale-into-conv2d", floats="real")
def scale_into_conv2d(r: RuleBuilder) -> Pair:
    """Batch normalisation joins the weight and the bias. It rescales a sum, so it holds over the reals."""
    x, weight, bias = layer(r, "f32")
    scale, shift = alike(r, "scale shift", "f32", bias.shape)
    source = tosa.add(tosa.mul(tosa.conv2d(x, weight, bias), per_channel(scale)), per_channel(shift))
    scaled = tosa.mul(weight, tosa.reshape(scale, [*scale.shape, 1, 1, 1]))
    return source, tosa.conv2d(x, scaled, tosa.add(tosa.mul(bias, scale), shift))


@rule("back-end/add-into-bias")
def add_into_bias(r: RuleBuilder) -> Pair:
    """A constant for each channel that is added afterwards."""
    (x, weight, bias), window = layer(r, "f32"), any_window(r)
    source = tosa.add(tosa.conv2d(x, weight, no_bias(bias), **window), per_channel(bias))
    return source, tosa.conv2d(x, weight, bias, **window)


@rule("back-end/im2col", cases={"kernel": ([1, 1], [2, 3])})
def im2col(r: RuleBuilder, kernel: list[int]) -> Pair:
    """Each window becomes a row, and the convolution one matmul."""
    (n, oh, ow, ic, oc), (kh, kw) = r.sizes("N OH OW IC OC"), kernel
    x, weight = (
        r.tensor("x", [n, oh + kh - 1, ow + kw - 1, ic], "i8"),
        r.tensor("weight", [oc, kh, kw, ic], "i8"),
    )
    bias = r.tensor("bias", [oc], "i32")
    source = tosa.conv2d(x, weight, bias)
    taps = [tosa.slice(x, [0, ky, kx, 0], [n, oh, ow, ic]) for ky in range(kh) for kx in range(kw)]
    rows = tosa.reshape(tosa.concat(taps, 3), [1, n * oh * ow, len(taps) * ic])
    columns = tosa.transpose(tosa.reshape(weight, [1, oc, len(taps) * ic]), [0, 2, 1])
    return source, tosa.add(tosa.reshape(tosa.matmul(rows, columns), source.shape), per_channel(bias))


@rule("back-end/conv2d-in-stripes")
def conv2d_in_stripes(r: RuleBuilder) -> Pair:
    """Two stripes of rows. Each reads a halo: the rows that its windows share with the other's."""
    (x, weight, bias), (rows, stride) = layer(r, "i8"), r.sizes("rows stride")
    source = tosa.conv2d(x, weight, bias, stride=[stride, 1])
    r.assume(rows < source.shape[1])
    stripes = part(x, 1, 0, (rows - 1) * stride + weight.shape[1]), part(x, 1, rows * stride)
    return source, tosa.concat(
        [tosa.conv2d(stripe, weight, bias, stride=[stride, 1]) for stripe in stripes], 1
    )


@rule("back-end/pad-input-channels")
def pad_input_channels(r: RuleBuilder) -> Pair:
    """Up to the hardware's width. The weight gets its zero point, so the input may get anything."""
    (x, weight, bias), extra, zp = layer(r, "i8"), r.integer("extra", 0), r.zero_point("weight_zp", "i8")
    padding, junk = [0] * 7 + [extra], r.tensor("junk", [1], "i8")
    padded = tosa.conv2d(tosa.pad(x, padding, junk), tosa.pad(weight, padding, zp), bias, weight_zp=zp)
    return tosa.conv2d(x, weight, bias, weight_zp=zp), padded


@rule("back-end/pad-output-channels")
def pad_output_channels(r: RuleBuilder) -> Pair:
    """Filters of zeros are added, and their results sliced away."""
    (x, weight, bias), extra = layer(r, "f32"), r.integer("extra", 0)
    wide = tosa.conv2d(x, tosa.pad(weight, [0, extra] + [0] * 6), tosa.pad(bias, [0, extra]))
    return tosa.conv2d(x, weight, bias), part(wide, 3, 0, bias.shape[0])


@rule("back-end/split-output-channels")
def split_output_channels(r: RuleBuilder) -> Pair:
    """Two cores take some filters each."""
    (x, weight, bias), (cut,), window = layer(r, "f32"), r.sizes("cut"), any_window(r)
    r.assume(cut < bias.shape[0])
    halves = [
        tosa.conv2d(x, part(weight, 0, *span), part(bias, 0, *span), **window)
        for span in ((0, cut), (cut, None))
    ]
    return tosa.conv2d(x, weight, bias, **window), tosa.concat(halves, 3)


@rule("back-end/split-input-channels")
def split_input_channels(r: RuleBuilder) -> Pair:
    """Two partial sums, of which one has the bias."""
    (x, weight, bias), (cut,) = layer(r, "i8"), r.sizes("cut")
    r.assume(cut < x.shape[3])
    first = tosa.conv2d(part(x, 3, 0, cut), part(weight, 3, 0, cut), bias)
    return tosa.conv2d(x, weight, bias), tosa.add(
        first, tosa.conv2d(part(x, 3, cut), part(weight, 3, cut), no_bias(bias))
    )


@rule("back-end/split-kernel")
def split_kernel(r: RuleBuilder, dtype: str = "f32") -> Pair:
    """A kernel that is too high, as its upper and its lower rows."""
    (x, weight, bias), (cut,) = layer(r, dtype), r.sizes("cut")
    r.assume(cut < weight.shape[1])
    upper = tosa.conv2d(
        part(x, 1, 0, x.shape[1] - weight.shape[1] + cut), part(weight, 1, 0, cut), bias, acc_type="f32"
    )
    lower = tosa.conv2d(part(x, 1, cut), part(weight, 1, cut), no_bias(bias), acc_type="f32")
    return tosa.conv2d(x, weight, bias, acc_type="f32"), tosa.add(upper, lower)


@rule("back-end/split-kernel-f16", expect="refuted")
def split_kernel_f16(r: RuleBuilder) -> Pair:
    """With f16 results, that rounds the f32 accumulator midway."""
    source, target = split_kernel.function(r, "f16")
    return source, target


@rule("back-end/pad-kernel")
def pad_kernel(r: RuleBuilder) -> Pair:
    """A kernel grows to a size that the hardware has, by taps of zero. The padding grows with it."""
    (x, weight, bias), (down, right) = layer(r, "i8"), r.integers("down right", 0)
    grown = tosa.pad(weight, [0, 0, 0, down, 0, right, 0, 0])
    return tosa.conv2d(x, weight, bias), tosa.conv2d(x, grown, bias, pad=[0, down, 0, right])


@rule("back-end/stride-by-subsampling")
def stride_by_subsampling(r: RuleBuilder) -> Pair:
    """Compute every position, and keep those on the stride. A 1x1 max_pool2d does that."""
    (x, weight, bias), stride = layer(r, "f32"), r.sizes("stride_y stride_x")
    kept = tosa.max_pool2d(tosa.conv2d(x, weight, bias), kernel=[1, 1], stride=stride)
    return tosa.conv2d(x, weight, bias, stride=stride), kept


@rule("back-end/swap-height-and-width")
def swap_height_and_width(r: RuleBuilder) -> Pair:
    """For hardware that is quicker along one axis."""
    (x, weight, bias), window, swap = layer(r, "f32"), any_window(r), [0, 2, 1, 3]
    turned: dict[str, Any] = {
        name: [*values[len(values) // 2 :], *values[: len(values) // 2]] for name, values in window.items()
    }
    swapped = tosa.conv2d(tosa.transpose(x, swap), tosa.transpose(weight, swap), bias, **turned)
    return tosa.conv2d(x, weight, bias, **window), tosa.transpose(swapped, swap)


@rule("back-end/depthwise-of-one-channel")
def depthwise_of_one_channel(r: RuleBuilder) -> Pair:
    """With one input channel, the multiplier counts the filters of a conv2d."""
    (n, h, w, m, kh, kw), window = r.sizes("N H W M KH KW"), any_window(r)
    x, weight, bias = (
        r.tensor("x", [n, h, w, 1], "i8"),
        r.tensor("weight", [kh, kw, 1, m], "i8"),
        r.tensor("bias", [m], "i32"),
    )
    return tosa.depthwise_conv2d(x, weight, bias, **window), tosa.conv2d(
        x, tosa.transpose(weight, [3, 0, 1, 2]), bias, **window
    )


@rule("back-end/flat-conv3d-as-conv2d")
def flat_conv3d_as_conv2d(r: RuleBuilder) -> Pair:
    """With a kernel of depth 1, the depth is more of the batch."""
    n, d, h, w, ic, oc, kh, kw = r.sizes("N D H W IC OC KH KW")
    x, weight = r.tensor("x", [n, d, h, w, ic], "f32"), r.tensor("weight", [oc, 1, kh, kw, ic], "f32")
    bias = r.tensor("bias", [oc], "f32")
    source = tosa.conv3d(x, weight, bias)
    planes = tosa.conv2d(tosa.reshape(x, [n * d, h, w, ic]), tosa.reshape(weight, [oc, kh, kw, ic]), bias)
    return source, tosa.reshape(planes, source.shape)


@rule("back-end/matmul-as-conv2d")
def matmul_as_conv2d(r: RuleBuilder) -> Pair:
    """Each row is a pixel, and each column a 1x1 filter."""
    (h, c, w), a_zp, b_zp = r.sizes("H C W"), r.zero_point("a_zp", "i8"), r.zero_point("b_zp", "i8")
    a, b = r.tensor("a", [1, h, c], "i8"), r.tensor("b", [1, c, w], "i8")
    pixels, filters = tosa.reshape(a, [1, h, 1, c]), tosa.reshape(tosa.transpose(b, [0, 2, 1]), [w, 1, 1, c])
    convolved = tosa.conv2d(pixels, filters, tosa.const(0, [w], "i32"), input_zp=a_zp, weight_zp=b_zp)
    return tosa.matmul(a, b, a_zp=a_zp, b_zp=b_zp), tosa.reshape(convolved, [1, h, w])


@rule("back-end/matmul-as-mul-and-sum")
def matmul_as_mul_and_sum(r: RuleBuilder) -> Pair:
    """For hardware without a batched product."""
    n, h, c, w = r.sizes("N H C W")
    a, b = r.tensor("a", [n, h, c], "f32"), r.tensor("b", [n, c, w], "f32")
    products = tosa.mul(tosa.reshape(a, [n, h, c, 1]), tosa.reshape(b, [n, 1, c, w]))
    return tosa.matmul(a, b), tosa.reshape(tosa.reduce_sum(products, 2), [n, h, w])


@rule("back-end/merge-matmuls")
def merge_matmuls(r: RuleBuilder) -> tuple[list[Tensor], list[Tensor]]:
    """Two projections of one input, as attention has them, become one product."""
    n, h, c, wq, wk = r.sizes("N H C WQ WK")
    x, q, k = (
        r.tensor("x", [n, h, c], "f32"),
        r.tensor("q", [n, c, wq], "f32"),
        r.tensor("k", [n, c, wk], "f32"),
    )
    both = tosa.matmul(x, tosa.concat([q, k], 2))
    return [tosa.matmul(x, q), tosa.matmul(x, k)], [part(both, 2, 0, wq), part(both, 2, wq)]


@rule("back-end/winograd", floats="real")
def winograd(r: RuleBuilder) -> Pair:
    """F(2, 3) on any number of tiles. Its terms cancel, so it holds only over the reals."""
    x, weight = r.tensor("x", [*r.sizes("tiles"), 4, 1, 1], "f32"), r.tensor("weight", [1, 3, 1, 1], "f32")

    def times(matrix: Any, vector: list[Tensor]) -> list[Tensor]:
        terms = (
            [tosa.mul(v, broadcast(k, v)) for k, v in zip(row, vector, strict=True) if k] for row in matrix
        )
        return [reduce(tosa.add, row) for row in terms]

    data = times(WINOGRAD_INPUT, [part(x, 1, row, 1) for row in range(4)])
    taps = times(WINOGRAD_FILTER, [part(weight, 1, row, 1) for row in range(3)])
    outputs = times(WINOGRAD_OUTPUT, list(map(tosa.mul, data, taps)))
    return tosa.conv2d(x, weight, no_bias(weight)), tosa.concat(outputs, 1)
