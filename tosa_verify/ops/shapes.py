"""The ops on shapes. They run when a program is compiled, so each REQUIRE is a condition on sizes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify.ir.shapes import LONGEST_SHAPE_AT_8K, SIZE_BITS, SIZE_BITS_AT_8K
from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.movement import joined
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar.terms import INDEX, formula
from tosa_verify.symbolic.integers import divide, maximum, minimum
from tosa_verify.symbolic.logic import any_of, below, eq, ge, gt, ite, le
from tosa_verify.symbolic.terms import ONE, ZERO, Expr, lift


def _shape(context: Context, entries: Sequence[Expr]) -> Tensor:
    context.limit("a shape's length", lift(len(entries)), LONGEST_SHAPE_AT_8K)
    terms = [formula(entry, INDEX) for entry in entries]
    for entry, stored in zip(entries, terms, strict=True):
        context.require("a size fits 64 bits", eq(context.simplify.integer(stored), entry))
        context.limit("a size", maximum(entry, -entry - 1), (1 << SIZE_BITS_AT_8K) - 1)
    ends = [lift(position + 1) for position in range(len(entries))]
    return context.result(ends[-1:], lambda index: joined(index[0], ends, terms.__getitem__))


def _pairs(context: Context) -> list[tuple[Expr, Expr]]:
    first, second = map(context.entries, context.operands)
    context.expect("both shapes have one length", len(first) == len(second))
    return list(zip(first, second, strict=True))


@defines("tosa.const_shape")
def const_shape(context: Context) -> Tensor:
    return _shape(context, context.sizes("values"))


@defines("tosa.dim")
def dim(context: Context) -> Tensor:
    (source,) = context.operands
    return _shape(context, [source.shape[context.axis(source.rank)]])


@defines("tosa.concat_shape")
def concat_shape(context: Context) -> Tensor:
    context.expect("there is at least one input", bool(context.operands))
    return _shape(context, [entry for part in context.operands for entry in context.entries(part)])


@defines("tosa.slice_shape")
def slice_shape(context: Context) -> Tensor:
    entries = context.entries(context.operands[0])
    start, size = (context.integer(operand).value for operand in context.operands[1:])
    if start is None or size is None:
        context.unsupported("a start or a size that is not constant is not modelled")
    context.expect("start >= 0 and size >= 1", start >= 0 and size >= 1)
    context.expect("start + size <= length", start + size <= len(entries))
    return _shape(context, entries[int(start) : int(start + size)])


@defines("tosa.assert_equal_shape")
def assert_equal_shape(context: Context) -> Tensor:
    pairs = _pairs(context)
    for position, (first, second) in enumerate(pairs):
        if context.attributes["allow_broadcast"]:
            agree = any_of([eq(first, second), eq(first, 1), eq(second, 1)])
            context.require(f"the sizes are equal or 1 (entry {position})", agree)
        else:
            context.require(f"the sizes are equal (entry {position})", eq(first, second))
    return _shape(context, [first for first, _ in pairs])


_ARITHMETIC: dict[str, Callable[[Expr, Expr], Expr]] = {
    "tosa.add_shape": Expr.__add__,
    "tosa.sub_shape": Expr.__sub__,
    "tosa.mul_shape": Expr.__mul__,
    "tosa.max_shape": maximum,
    "tosa.min_shape": minimum,
}
_DIVISIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "tosa.div_floor_shape": lambda a, b: divide(a, b, positive=True)[0],
    "tosa.div_ceil_shape": lambda a, b: divide(a + b - 1, b, positive=True)[0],
    "tosa.mod_shape": lambda a, b: divide(a, b, positive=True)[1],
}


@defines(*_ARITHMETIC)
def arithmetic(context: Context) -> Tensor:
    return _shape(context, [_ARITHMETIC[context.op.name](a, b) for a, b in _pairs(context)])


@defines(*_DIVISIONS)
def division(context: Context) -> Tensor:
    pairs = _pairs(context)
    for dividend, divisor in pairs:
        context.require("a dividend is >= 0", ge(dividend, 0))
        context.require("a divisor is >= 1", ge(divisor, 1))
    return _shape(context, [_DIVISIONS[context.op.name](a, b) for a, b in pairs])


@defines("tosa.exp2_shape")
def exp2_shape(context: Context) -> Tensor:
    def power(exponent: Expr) -> Expr:
        context.require(f"0 <= exponent < {SIZE_BITS}", below(exponent, SIZE_BITS))
        result = lift(1 << (SIZE_BITS - 1))
        for bit in reversed(range(SIZE_BITS - 1)):
            result = ite(le(exponent, bit), 1 << bit, result)
        return result

    return _shape(context, list(map(power, context.entries(context.operands[0]))))


@defines("tosa.log2_floor_shape", "tosa.log2_ceil_shape")
def log2_shape(context: Context) -> Tensor:
    def logarithm(size: Expr) -> Expr:
        """It counts the powers of two that the size reaches, or that it passes."""
        context.require("a size is >= 1", ge(size, 1))
        if context.op.name == "tosa.log2_floor_shape":
            counted = (ge(size, 2 << bit) for bit in range(SIZE_BITS - 1))
        else:
            counted = (gt(size, 1 << bit) for bit in range(SIZE_BITS))
        return sum((ite(each, ONE, ZERO) for each in counted), ZERO)

    return _shape(context, list(map(logarithm, context.entries(context.operands[0]))))
