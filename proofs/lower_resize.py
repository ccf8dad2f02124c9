"""LLVM 22's lowering of resize. Each output finds its place in the input with i32 arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tosa_verify import Formula, PerAxis, RuleBuilder, Tensor, arith, linalg, rule, tensor, tosa
from tosa_verify.proofs.lowering import Maps, clamped, identity, like
from tosa_verify.proofs.operands import Pair

Binary = Callable[[Tensor, Tensor], Tensor]


class Axis(NamedTuple):
    position: int
    size: Formula
    numerator: Formula
    denominator: Formula
    offset: Formula

    def locate(self, divide: Binary, remainder: Binary | None = None) -> tuple[Tensor, Tensor]:
        """The input before this output, and the distance from it in parts of the numerator."""
        at = arith.index_cast(linalg.index(self.position), "i32")
        scaled = arith.addi(arith.muli(at, like(at, self.denominator)), like(at, self.offset))
        before = divide(scaled, like(at, self.numerator))
        if remainder:
            return before, remainder(scaled, like(at, self.numerator))
        return before, arith.subi(scaled, arith.muli(before, like(at, self.numerator)))

    def locate_as_float(self) -> tuple[Tensor, Tensor]:
        """The distance is a fraction. It is negative before the first input, where both neighbours are one."""
        before, distance = self.locate(arith.floordivsi, arith.remsi)
        return before, arith.divf(
            arith.sitofp(distance, "f32"), arith.uitofp(like(distance, self.numerator), "f32")
        )

    def inside(self, at: Tensor) -> Tensor:
        return arith.index_cast(clamped(at, 0, self.size - 1), "index")


def lower_resize(
    r: RuleBuilder,
    dtype: str,
    mode: str,
    along: Callable[[Axis, Callable[[Tensor], Tensor]], Tensor],
    factor: int | None = None,
    least_offset: int | None = None,
) -> Pair:
    """`along` gives the value on one axis from a function that reads at an index of it.

    With `factor`, only upsampling by that, with half-pixel centres.
    """
    x = r.tensor("x", r.sizes("N IH IW C"), dtype)
    scale = PerAxis([2 * factor, 2] * 2 if factor else r.sizes("y_n y_d x_n x_d"))
    offset = PerAxis([1 - factor] * 2 if factor else r.integers("offset_y offset_x", least_offset))
    source = tosa.resize(x, scale=scale, offset=offset, border=r.integers("border_y border_x"), mode=mode)
    rows, columns = (Axis(a + 1, x.shape[a + 1], scale[2 * a], scale[2 * a + 1], offset[a]) for a in (0, 1))

    def read(row: Tensor, column: Tensor) -> Tensor:
        value = tensor.extract(x, [linalg.index(0), row, column, linalg.index(3)])
        return value if source.dtype == dtype else arith.extsi(value, source.dtype)

    def body(_: Tensor) -> Tensor:
        return along(rows, lambda row: along(columns, lambda column: read(row, column)))

    return source, linalg.generic([], tensor.empty(source.shape, source.dtype), [identity], body)


@rule("lower/resize-nearest")
def resize_nearest(r: RuleBuilder) -> Pair:
    """The division rounds towards zero, which is harmless here: before the first input, the index is clamped."""

    def along(axis: Axis, read: Callable[[Tensor], Tensor]) -> Tensor:
        before, distance = axis.locate(arith.divsi)
        is_past_half = arith.cmpi(
            "sge", arith.shli(distance, like(distance, 1)), like(distance, axis.numerator)
        )
        return read(
            axis.inside(arith.addi(before, arith.select(is_past_half, like(before, 1), like(before, 0))))
        )

    return lower_resize(r, "i8", "NEAREST_NEIGHBOR", along)


def bilinear(r: RuleBuilder, divide: Binary, factor: int) -> Pair:
    def along(axis: Axis, read: Callable[[Tensor], Tensor]) -> Tensor:
        before, far = axis.locate(divide)
        first, second = read(axis.inside(before)), read(axis.inside(arith.addi(before, like(before, 1))))
        return arith.addi(
            arith.muli(first, arith.subi(like(far, axis.numerator), far)), arith.muli(second, far)
        )

    return lower_resize(r, "i8", "BILINEAR", along, factor)


@rule("lower/resize-bilinear-truncating", expect="refuted")
def resize_bilinear_truncating(r: RuleBuilder) -> Pair:
    """With a negative offset, the same division makes LLVM 22 extrapolate before the first input."""
    return bilinear(r, arith.divsi, factor=2)


@rule("lower/resize-bilinear", cases={"factor": (2, 4)})
def resize_bilinear(r: RuleBuilder, factor: int) -> Pair:
    """The division must round down. For upsampling with half-pixel centres."""
    return bilinear(r, arith.floordivsi, factor)


@rule("lower/resize-bilinear-float")
def resize_bilinear_float(r: RuleBuilder) -> Pair:
    """For floats it does, and the weights are fractions. For any scale, and offsets from 0."""

    def along(axis: Axis, read: Callable[[Tensor], Tensor]) -> Tensor:
        before, far = axis.locate_as_float()
        first, second = read(axis.inside(before)), read(axis.inside(arith.addi(before, like(before, 1))))
        return arith.addf(arith.mulf(first, arith.subf(like(far, 1), far)), arith.mulf(second, far))

    return lower_resize(r, "f32", "BILINEAR", along, least_offset=0)


@rule("lower/resize-nearest-float", expect="unknown")
def resize_nearest_float(r: RuleBuilder) -> Pair:
    """The fraction is compared with one half. For upsampling by 2."""

    def along(axis: Axis, read: Callable[[Tensor], Tensor]) -> Tensor:
        before, far = axis.locate_as_float()
        step = arith.select(arith.cmpf("oge", far, like(far, 0.5)), like(before, 1), like(before, 0))
        return read(axis.inside(arith.addi(before, step)))

    return lower_resize(r, "f32", "NEAREST_NEIGHBOR", along, factor=2)


@rule("lower/resize-of-one-pixel")
def resize_of_one_pixel(r: RuleBuilder) -> Pair:
    """One pixel is broadcast. Interpolating integers multiplies it by both numerators."""
    (n, c), scale = r.sizes("N C"), r.sizes("y_n y_d x_n x_d")
    x = r.tensor("x", [n, 1, 1, c], "i8")
    source = tosa.resize(x, scale=scale, border=r.integers("border_y border_x"), mode="BILINEAR")

    def body(value: Tensor, result: Tensor) -> Tensor:
        return arith.muli(
            arith.muli(arith.extsi(value, "i32"), like(result, scale[0])), like(result, scale[2])
        )

    maps: Maps = [lambda batch, y, x, channel: [batch, 0, 0, channel], identity]
    return source, linalg.generic([x], tensor.empty(source.shape, "i32"), maps, body)
