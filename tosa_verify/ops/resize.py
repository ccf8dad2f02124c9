"""`tosa.resize`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import I32, Open, Sort, Term, formula
from tosa_verify.symbolic.integers import divide, maximum, minimum
from tosa_verify.symbolic.logic import all_of, eq, ge, ite, le, lt
from tosa_verify.symbolic.terms import ONE, ZERO, Expr


class _Axis(NamedTuple):
    size: Expr
    output: Expr
    numerator: Expr
    denominator: Expr
    offset: Expr

    def locate(self, position: Expr) -> tuple[Expr, Expr]:
        """The input at or before an output, and how far past it that lies, in parts of the numerator."""
        return divide(position * self.denominator + self.offset, self.numerator, positive=True)

    def clamped(self, position: Expr) -> Expr:
        return minimum(maximum(position, 0), self.size - 1)

    def nearest(self, position: Expr) -> Expr:
        before, distance = self.locate(position)
        return self.clamped(before + ite(ge(distance * 2, self.numerator), 1, 0))

    def interpolated(self, position: Expr, value_at: Callable[[Expr], Term], sort: Sort) -> Term:
        def number(value: Expr) -> Term:
            return build.convert(formula(value, I32), sort)

        if self.size is ONE:  # both neighbours are one element, and their weights add up
            return value_at(ZERO) if sort.is_float else build.mul(value_at(ZERO), number(self.numerator))
        before, distance = self.locate(position)
        far = build.divide(number(distance), number(self.numerator)) if sort.is_float else number(distance)
        near = build.sub(1 if sort.is_float else number(self.numerator), far)
        first, second = (value_at(self.clamped(before + step)) for step in (0, 1))
        return build.add(build.mul(first, near), build.mul(second, far))


def _axis(context: Context, position: int) -> _Axis:
    letter, size = "yx"[position], context.operands[0].shape[1 + position]
    up, down = context.sizes("scale", 4)[2 * position : 2 * position + 2]
    offset, border = context.sizes("offset", 2)[position], context.sizes("border", 2)[position]
    context.require(
        f"scale_{letter} is in range", all_of([ge(up, 1), le(up, 2048), ge(down, 1), lt(down, up * 16)])
    )
    context.require(f"offset_{letter} is in range", all_of([ge(offset, -up), lt(offset, up * 16)]))
    context.require(f"border_{letter} is in range", all_of([ge(border, up * -16), lt(border, up)]))
    context.limit(f"scale_{letter}_n / scale_{letter}_d", divide(up, down, positive=True)[0], 256)
    steps, left_over = divide((size - 1) * up - offset + border, down, positive=True)
    context.require(f"the scaled size divides exactly ({letter})", eq(left_over, 0))
    context.require(f"sizes are below 16384 ({letter})", all_of([lt(size, 16384), lt(steps + 1, 16384)]))
    return _Axis(size, steps + 1, up, down, offset)


@defines("tosa.resize")
def resize(context: Context) -> Tensor:
    (source,) = context.operands
    context.ranks(input=(source, 4))
    rows, columns, sort = _axis(context, 0), _axis(context, 1), context.sort
    bilinear = context.attributes["mode"] == "BILINEAR"
    if bilinear and not source.sort.is_float:
        context.signed(source.element, context.element)
        wide_enough = not sort.is_float and sort.bits >= source.sort.bits + 24
        context.expect("a bilinear integer result has 24 bits more than the input", wide_enough)
    else:
        context.same_element(source)

    def element(index: Index) -> Term:
        batch, y, x, channel = index
        if not bilinear:
            return source.at(batch, rows.nearest(y), columns.nearest(x), channel)

        def row(at: Expr) -> Term:
            return columns.interpolated(
                x, lambda k: build.convert(source.at(batch, at, k, channel), sort), sort
            )

        value = rows.interpolated(y, row, sort)
        if not sort.is_float:
            return build.summation((), value)  # as a sum, it is multiplied out to match another grouping
        # The specification bounds the error of a float result, and gives no formula for it.
        rounding = context.choice(Open.INTERPOLATION)
        return value if rounding is None else build.left_open(value, rounding)

    return context.result((source.shape[0], rows.output, columns.output, source.shape[3]), element)
