"""How tosa-converter-for-tflite 2026.2 pads windows and resizes images, for all sizes.

Each source is TFLite's op, stated without a stride or a scale that TOSA could refuse: a window is computed at every
position and then thinned out, and a resize repeats each pixel and then picks among the copies.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tosa_verify import (
    Formula,
    RuleBuilder,
    Tensor,
    arith,
    ceil_div,
    linalg,
    maximum,
    minimum,
    rule,
    tensor,
    tosa,
    trunc_div,
)
from tosa_verify.proofs.frontend import TFLITE_PADDINGS, from_tensorflow, in_one_op
from tosa_verify.proofs.lowering import clamped, identity, like
from tosa_verify.proofs.operands import Pair, conv2d_operands

CENTRES = {"centres": ("neither", "half_pixel_centers", "align_corners")}
POOLS = {"pool": ("max_pool2d", "avg_pool2d"), **TFLITE_PADDINGS}
# An op on an input, with the padding of its four sides, and its two strides.
Windowed = Callable[[Tensor, Sequence[Any], Sequence[Any]], Tensor]


class Window(NamedTuple):
    """One axis. `extent` is the size of the dilated filter."""

    size: Formula
    extent: Formula
    stride: Formula
    padding: str

    @property
    def outputs(self) -> Formula:
        return ceil_div(self.size if self.padding == "SAME" else self.size - self.extent + 1, self.stride)

    @property
    def excess(self) -> Formula:
        """By how much the windows exceed the input. It is negative if they leave its end unread."""
        return (self.outputs - 1) * self.stride + self.extent - self.size

    @property
    def pads(self) -> list[Formula]:
        total = maximum(self.excess, 0)
        return [total // 2, total - total // 2]

    @property
    def read(self) -> Formula:
        return self.size + minimum(self.excess, 0)


def windows(r: RuleBuilder, x: Tensor, extents: Sequence[Formula], padding: str) -> list[Window]:
    strides = r.sizes("stride_y stride_x")
    return [Window(x.shape[1 + axis], extents[axis], strides[axis], padding) for axis in (0, 1)]


def as_tflite(op: Windowed, x: Tensor, rows: Window, columns: Window) -> Tensor:
    everywhere = op(x, [*rows.pads, *columns.pads], [1, 1])
    batch, _, _, channels = everywhere.shape
    sizes = [batch, rows.outputs, columns.outputs, channels]
    return tensor.extract_slice(everywhere, [0, 0, 0, 0], sizes, [1, rows.stride, columns.stride, 1])


def as_converted(op: Windowed, x: Tensor, rows: Window, columns: Window, *, sliced: bool = True) -> Tensor:
    if sliced:
        x = tosa.slice(x, [0, 0, 0, 0], [x.shape[0], rows.read, columns.read, x.shape[3]])
    return op(x, [*rows.pads, *columns.pads], [rows.stride, columns.stride])


def convolution(r: RuleBuilder, padding: str, *, sliced: bool) -> Pair:
    given, dilation = conv2d_operands(r, "i8"), r.sizes("dilation_y dilation_x")
    extents = [(given.weight.shape[1 + axis] - 1) * dilation[axis] + 1 for axis in (0, 1)]
    axes = windows(r, given.input, extents, padding)

    def conv(x: Tensor, pad: Sequence[Any], stride: Sequence[Any]) -> Tensor:
        return tosa.conv2d(
            x, given.weight, given.bias, pad=pad, stride=stride, dilation=dilation, **given.zero_points
        )

    return as_tflite(conv, given.input, *axes), as_converted(conv, given.input, *axes, sliced=sliced)


@rule("converter/conv_2d", cases=TFLITE_PADDINGS, spec="1.0")
def conv_2d(r: RuleBuilder, padding: str) -> Pair:
    """The smaller half of the padding comes first, and a slice drops what no window reads."""
    return convolution(r, padding, sliced=True)


@rule("converter/conv_2d-unsliced", cases=TFLITE_PADDINGS, expect="refuted", spec="1.0")
def conv_2d_unsliced(r: RuleBuilder, padding: str) -> Pair:
    """Without that slice the stride does not divide the padded size, which TOSA requires."""
    return convolution(r, padding, sliced=False)


def pooling(r: RuleBuilder, pool: str, padding: str, *, sliced: bool = True) -> Pair:
    x, kernel = r.tensor("input", r.sizes("N IH IW C"), "i8"), r.sizes("kernel_y kernel_x")
    axes = windows(r, x, kernel, padding)

    def pooled(x: Tensor, pad: Sequence[Any], stride: Sequence[Any]) -> Tensor:
        result: Tensor = getattr(tosa, pool)(x, kernel=kernel, stride=stride, pad=pad)
        return result

    return as_tflite(pooled, x, *axes), as_converted(pooled, x, *axes, sliced=sliced)


def fused_relu(r: RuleBuilder) -> Callable[[Tensor], Tensor]:
    zero_point = r.zero_point("zero_point", "i8")
    return lambda x: tosa.clamp(x, zero_point, 127)


@rule("converter/pool-with-activation", cases=POOLS, spec="1.0")
def pool_with_activation(r: RuleBuilder, pool: str, padding: str) -> Pair:
    """A pool is padded and sliced as a convolution is. Its fused activation needs a clamp."""
    (source, target), relu = pooling(r, pool, padding), fused_relu(r)
    return relu(source), relu(target)


@rule("converter/pool-unsliced", cases=POOLS, expect="refuted", spec="1.0")
def pool_unsliced(r: RuleBuilder, pool: str, padding: str) -> Pair:
    """A pool needs the slice too."""
    return pooling(r, pool, padding, sliced=False)


@rule("converter/pool-without-activation", cases=POOLS, expect="refuted", spec="1.0")
def pool_without_activation(r: RuleBuilder, pool: str, padding: str) -> Pair:
    """The converter leaves the clamp out."""
    source, target = pooling(r, pool, padding)
    return fused_relu(r)(source), target


def halved_out_pad(excess: Formula) -> list[Formula]:
    """The converter's. `excess` is what the full transposed convolution has more than the output."""
    return [-trunc_div(excess, 2), trunc_div(excess, 2) - excess]


def right_out_pad(excess: Formula) -> list[Formula]:
    return [-(maximum(excess, 0) // 2), maximum(excess, 0) // 2 - excess]


def transposed(r: RuleBuilder, padding: str, out_pad: Callable[[Formula], list[Formula]]) -> Pair:
    layer, result, _ = from_tensorflow(r, padding, "i8")
    excess = [layer.full_size[axis] - result.shape[1 + axis] for axis in (0, 1)]
    return result, in_one_op(r, layer, [*out_pad(excess[0]), *out_pad(excess[1])])


@rule("converter/transpose_conv-halved", cases=TFLITE_PADDINGS, expect="refuted", spec="1.0")
def transpose_conv_halved(r: RuleBuilder, padding: str) -> Pair:
    """The converter splits the excess between both sides even if it is negative, which shifts the output."""
    return transposed(r, padding, halved_out_pad)


@rule("converter/transpose_conv", cases=TFLITE_PADDINGS, spec="1.0")
def transpose_conv(r: RuleBuilder, padding: str) -> Pair:
    """What the full convolution lacks must all be added at the end."""
    return transposed(r, padding, right_out_pad)


class Scaling(NamedTuple):
    """The rows of a resize: `outputs` of them from `size`, with `step / unit` inputs from one to the next."""

    size: Formula
    outputs: Formula
    step: Formula
    unit: Formula

    def parameters(self, offset: Formula | int) -> dict[str, Any]:
        """In halves, so that half a pixel is a whole number."""
        border = (self.outputs - 1) * 2 * self.step + offset - (self.size - 1) * 2 * self.unit
        return {"scale": [2 * self.unit, 2 * self.step, 1, 1], "offset": [offset, 0], "border": [border, 0]}


def any_resize(r: RuleBuilder, centres: str) -> tuple[Tensor, Scaling]:
    """An image and its scaling, within the limits of tosa.resize."""
    (batch, channels), (size, width, outputs) = r.sizes("N C"), r.integers("IH IW OH", 1, 16383)
    step, unit, corner = (
        r.integer("step", 1, 16383),
        r.integer("unit", 1, 1024),
        int(centres == "align_corners"),
    )
    r.assume((size - corner) * unit == (outputs - corner) * step, step < 16 * unit, unit <= 256 * step)
    return r.tensor("input", [batch, size, width, channels], "i8"), Scaling(size, outputs, step, unit)


def copies(x: Tensor, rows: Scaling, first: Formula | int) -> Tensor:
    """Each row is repeated `2 * unit` times. These are the copies `first + 2 * step * i`."""
    batch, height, width, channels = x.shape
    repeated = tosa.tile(tosa.reshape(x, [batch, height, 1, width, channels]), [1, 1, 2 * rows.unit, 1, 1])
    fine = tosa.reshape(repeated, [batch, height * 2 * rows.unit, width, channels])
    return tensor.extract_slice(
        fine, [0, first, 0, 0], [batch, rows.outputs, width, channels], [1, 2 * rows.step, 1, 1]
    )


def converter_offset(step: Formula, unit: Formula, centres: str) -> Formula | int:
    """The same for both kinds of resize. It is right for the bilinear one."""
    return step - unit if centres == "half_pixel_centers" else 0


def right_nearest_offset(step: Formula, unit: Formula, centres: str) -> Formula | int:
    return -unit if centres == "neither" else converter_offset(step, unit, centres)


def nearest(r: RuleBuilder, centres: str, offset: Callable[[Formula, Formula, str], Formula | int]) -> Pair:
    """TFLite reads row floor(i * scale), or floor((i + 1/2) * scale), or with aligned corners round(i * scale)."""
    x, rows = any_resize(r, centres)
    first = {"half_pixel_centers": rows.step, "align_corners": rows.unit}.get(centres, 0)
    return copies(x, rows, first), tosa.resize(x, **rows.parameters(offset(rows.step, rows.unit, centres)))


@rule("converter/resize-nearest-unshifted", expect="refuted", spec="1.0")
def resize_nearest_unshifted(r: RuleBuilder) -> Pair:
    """With neither option, TFLite rounds a position down. The converter's offset of 0 rounds it to the nearest."""
    return nearest(r, "neither", converter_offset)


@rule("converter/resize-nearest", cases=CENTRES, spec="1.0")
def resize_nearest(r: RuleBuilder, centres: str) -> Pair:
    """With neither option, the offset must go back by half an input. For the rows; the columns are alike."""
    return nearest(r, centres, right_nearest_offset)


def bilinear(r: RuleBuilder, centres: str, offset: Callable[[Formula, Formula, str], Formula | int]) -> Pair:
    """TFLite mixes the rows around i * scale, or around (i + 1/2) * scale - 1/2. Here the weights are exact."""
    x, rows = any_resize(r, centres)
    half = int(centres == "half_pixel_centers")
    wide = tosa.cast(x, "i32")  # a TOSA op, which says that the image holds no poison

    def mixed(_: Tensor) -> Tensor:
        i = arith.index_cast(linalg.index(1), "i32")
        whole, twice = like(i, 2 * rows.unit), arith.addi(arith.muli(i, like(i, 2)), like(i, half))
        position = arith.subi(arith.muli(twice, like(i, rows.step)), like(i, half * rows.unit))
        above = arith.floordivsi(position, whole)
        distance = arith.subi(position, arith.muli(above, whole))

        def row(at: Tensor) -> Tensor:
            inside = arith.index_cast(clamped(at, 0, rows.size - 1), "index")
            return tensor.extract(wide, [linalg.index(0), inside, linalg.index(2), linalg.index(3)])

        below = arith.addi(above, like(i, 1))
        return arith.addi(
            arith.muli(row(above), arith.subi(whole, distance)), arith.muli(row(below), distance)
        )

    empty = tensor.empty([x.shape[0], rows.outputs, *x.shape[2:]], "i32")
    parameters = rows.parameters(offset(rows.step, rows.unit, centres))
    return linalg.generic([], empty, [identity], mixed), tosa.resize(x, **parameters, mode="BILINEAR")


@rule("converter/resize-bilinear", cases=CENTRES, spec="1.0")
def resize_bilinear(r: RuleBuilder, centres: str) -> Pair:
    """The converter's scale, offset and border are right for a bilinear resize."""
    return bilinear(r, centres, converter_offset)


@rule("converter/resize-bilinear-shifted", expect="refuted", spec="1.0")
def resize_bilinear_shifted(r: RuleBuilder) -> Pair:
    """So the offset that mends the nearest resize must not be used for both."""
    return bilinear(r, "neither", right_nearest_offset)
