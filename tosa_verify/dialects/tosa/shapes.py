"""The ops on shapes. They run when a program is compiled, so each REQUIRE is a condition on sizes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import (
    BLOCKS,
    DRAFT,
    MOVED_IN_DRAFT,
    NARROW,
    shape_port,
    single_port,
    type_table,
    with_an_axis,
)
from tosa_verify.ir.opdefs.model import FLAG, INTEGER, PLAIN, Attribute, AttributeKind, Elements, variadic
from tosa_verify.ir.shapes import LONGEST_SHAPE_AT_8K, SIZE_BITS, SIZE_BITS_AT_8K
from tosa_verify.numeric.kernel import Kernel, generated
from tosa_verify.numeric.site import Planner, Site
from tosa_verify.ops.context import Context
from tosa_verify.ops.movement import joined
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar.terms import INDEX, formula
from tosa_verify.symbolic.integers import divide, maximum, minimum
from tosa_verify.symbolic.logic import any_of, below, eq, ge, gt, ite, le
from tosa_verify.symbolic.terms import ONE, ZERO, Expr, lift

family = Family("tosa")


# --- Signatures


_SOURCE, _FIRST, _SECOND, _OUTPUT = map(shape_port, ("input", "input1", "input2", "output"))
_START, _SIZE = (single_port(name, None, Elements.I32) for name in ("start", "size"))
_PAIRWISE = "add_shape div_ceil_shape div_floor_shape max_shape min_shape mod_shape mul_shape sub_shape"
family.declare("const_shape", [], [shape_port("output")], PLAIN, values=Attribute(AttributeKind.INTEGERS))
family.declare(
    "dim",
    [with_an_axis("input", "in_t")],
    [_OUTPUT],
    PLAIN,
    type_table("in_t", f"{MOVED_IN_DRAFT} {NARROW} {BLOCKS}"),
    axis=INTEGER,
    since=DRAFT,
)
family.declare(_PAIRWISE, [_FIRST, _SECOND], [_OUTPUT], PLAIN, since=DRAFT)
family.declare("exp2_shape log2_ceil_shape log2_floor_shape", [_SOURCE], [_OUTPUT], PLAIN, since=DRAFT)
family.declare("concat_shape", [variadic(shape_port("inputs"))], [_OUTPUT], PLAIN, since=DRAFT)
family.declare("slice_shape", [_SOURCE, _START, _SIZE], [_OUTPUT], PLAIN, since=DRAFT)
# In MLIR it has no result. Here it gives `input1`, so that it is an op like any other that has a
# condition on sizes: a pass may drop it, but may not add one that fails.
family.declare("assert_equal_shape", [_FIRST, _SECOND], [_OUTPUT], PLAIN, allow_broadcast=FLAG, since=DRAFT)


# --- Symbolic meanings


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


@family.meaning("tosa.const_shape")
def const_shape(context: Context) -> Tensor:
    return _shape(context, context.sizes("values"))


@family.meaning("tosa.dim")
def dim(context: Context) -> Tensor:
    (source,) = context.operands
    return _shape(context, [source.shape[context.axis(source.rank)]])


@family.meaning("tosa.concat_shape")
def concat_shape(context: Context) -> Tensor:
    context.expect("there is at least one input", bool(context.operands))
    return _shape(context, [entry for part in context.operands for entry in context.entries(part)])


@family.meaning("tosa.slice_shape")
def slice_shape(context: Context) -> Tensor:
    entries = context.entries(context.operands[0])
    start, size = (context.integer(operand).value for operand in context.operands[1:])
    if start is None or size is None:
        context.unsupported("a start or a size that is not constant is not modelled")
    context.expect("start >= 0 and size >= 1", start >= 0 and size >= 1)
    context.expect("start + size <= length", start + size <= len(entries))
    return _shape(context, entries[int(start) : int(start + size)])


@family.meaning("tosa.assert_equal_shape")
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


@family.meaning(*_ARITHMETIC)
def arithmetic(context: Context) -> Tensor:
    return _shape(context, [_ARITHMETIC[context.op.name](a, b) for a, b in _pairs(context)])


@family.meaning(*_DIVISIONS)
def division(context: Context) -> Tensor:
    pairs = _pairs(context)
    for dividend, divisor in pairs:
        context.require("a dividend is >= 0", ge(dividend, 0))
        context.require("a divisor is >= 1", ge(divisor, 1))
    return _shape(context, [_DIVISIONS[context.op.name](a, b) for a, b in pairs])


@family.meaning("tosa.exp2_shape")
def exp2_shape(context: Context) -> Tensor:
    def power(exponent: Expr) -> Expr:
        context.require(f"0 <= exponent < {SIZE_BITS}", below(exponent, SIZE_BITS))
        result = lift(1 << (SIZE_BITS - 1))
        for bit in reversed(range(SIZE_BITS - 1)):
            result = ite(le(exponent, bit), 1 << bit, result)
        return result

    return _shape(context, list(map(power, context.entries(context.operands[0]))))


@family.meaning("tosa.log2_floor_shape", "tosa.log2_ceil_shape")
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


# --- Numpy kernels


def _bits(site: Site) -> int:
    return SIZE_BITS_AT_8K if site.context.spec.level else SIZE_BITS


def _shape_kernel(site: Site, sizes: Sequence[int]) -> Kernel:
    site.level_check("a shape's length", len(sizes), LONGEST_SHAPE_AT_8K)
    for size in sizes:
        if not -(1 << _bits(site)) <= size < 1 << _bits(site):
            site.illegal(f"a size fits {_bits(site) + 1} bits", f"one is {size}")
    values = site.context.known[site.op.results[0]] = np.array(sizes, np.int64)
    return generated(values.shape, lambda: values, lambda index: values[index])


def _size_pairs(site: Site) -> list[tuple[int, int]]:
    first, second = map(site.known_sizes, site.operands)
    site.equal("the length of input1", len(first), "that of input2", len(second))
    return list(zip(first, second, strict=True))


@family.kernel("tosa.concat_shape")
def plan_concat(site: Site) -> Kernel:
    site.at_least("the number of inputs", len(site.operands), 1)
    return _shape_kernel(site, [size for operand in site.operands for size in site.known_sizes(operand)])


@family.kernel("tosa.slice_shape")
def plan_slice(site: Site) -> Kernel:
    sizes, start, size = site.known_sizes(site.operands[0]), site.known_integer(1), site.known_integer(2)
    site.at_least("start", start, 0)
    site.at_least("size", size, 1)
    if start + size > len(sizes):
        site.illegal("start + size <= length", f"{start} + {size} > {len(sizes)}")
    return _shape_kernel(site, sizes[start : start + size])


@family.kernel("tosa.assert_equal_shape")
def plan_assert_equal(site: Site) -> Kernel:
    pairs, broadcasts = _size_pairs(site), site.attributes["allow_broadcast"]
    for pair in pairs:
        if pair[0] != pair[1] and not (broadcasts and 1 in pair):
            site.illegal("the sizes are equal" + " or 1" * broadcasts, "two are {} and {}".format(*pair))
    return _shape_kernel(site, [first for first, _ in pairs])


def _plan_arithmetic(combine: Callable[[int, int], int]) -> Planner:
    return lambda site: _shape_kernel(site, [combine(*pair) for pair in _size_pairs(site)])


def _plan_division(combine: Callable[[int, int], int]) -> Planner:
    def plan(site: Site) -> Kernel:
        for dividend, divisor in _size_pairs(site):
            site.at_least("a dividend", dividend, 0)
            site.at_least("a divisor", divisor, 1)
        return _shape_kernel(site, [combine(*pair) for pair in _size_pairs(site)])

    return plan


@family.kernel("tosa.exp2_shape")
def plan_exp2(site: Site) -> Kernel:
    exponents = site.known_sizes(site.operands[0])
    for exponent in exponents:
        if not 0 <= exponent < _bits(site):
            site.illegal(f"0 <= exponent < {_bits(site)}", f"one is {exponent}")
    return _shape_kernel(site, [1 << exponent for exponent in exponents])


def _plan_logarithm(of: Callable[[int], int]) -> Planner:
    def plan(site: Site) -> Kernel:
        sizes = site.known_sizes(site.operands[0])
        site.at_least("a size", min(sizes), 1)
        return _shape_kernel(site, list(map(of, sizes)))

    return plan


family.kernel("tosa.const_shape")(lambda site: _shape_kernel(site, site.attributes["values"]))
family.kernel("tosa.dim")(lambda site: _shape_kernel(site, [site.shapes[0][site.axis()]]))
family.kernel("tosa.add_shape")(_plan_arithmetic(operator.add))
family.kernel("tosa.sub_shape")(_plan_arithmetic(operator.sub))
family.kernel("tosa.mul_shape")(_plan_arithmetic(operator.mul))
family.kernel("tosa.max_shape")(_plan_arithmetic(max))
family.kernel("tosa.min_shape")(_plan_arithmetic(min))
family.kernel("tosa.div_floor_shape")(_plan_division(operator.floordiv))
family.kernel("tosa.div_ceil_shape")(_plan_division(lambda dividend, divisor: -(-dividend // divisor)))
family.kernel("tosa.mod_shape")(_plan_division(operator.mod))
family.kernel("tosa.log2_floor_shape")(_plan_logarithm(lambda size: size.bit_length() - 1))
family.kernel("tosa.log2_ceil_shape")(_plan_logarithm(lambda size: (size - 1).bit_length()))
