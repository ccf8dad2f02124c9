"""The ops that give a tensor's elements another type or a computed shape, and `rank`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from math import prod

import numpy as np

from tosa_verify.dialects.arith.floats import bitcast, plan_bitcast
from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tensor.signatures import RESULT, SOURCE, product_of_sizes
from tosa_verify.ir import Op, UnsupportedOp, Value
from tosa_verify.ir.opdefs.declared import declared_element, element_types, illegal, rank_of, sizes_of
from tosa_verify.ir.opdefs.model import (
    PLAIN,
    SEES_ZERO_SIGNS,
    SHAPED_BY_TYPE,
    Domain,
    Elements,
    scalar_port,
    tensor_port,
)
from tosa_verify.numeric.kernel import Kernel, Pull, generated
from tosa_verify.numeric.movement import complete_sizes, reshaping_kernel
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape
from tosa_verify.numeric.site import Site
from tosa_verify.numeric.sizes import declared_numbers
from tosa_verify.ops.context import Context, provided
from tosa_verify.ops.movement import fill_in, reshaped
from tosa_verify.ops.sizes import declared_formulas
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import INDEX, constant, formula
from tosa_verify.symbolic.logic import eq
from tosa_verify.symbolic.terms import lift, product

family = Family("tensor")
_LISTS_THE_SIZES = "the shape operand lists the sizes of the result"


# --- Signatures


def _check_bitcast(op: Op) -> None:
    source, target = element_types(op)
    if source.bits != target.bits or "index" in (source.name, target.name):
        illegal(op, "it keeps a fixed width", f"it casts {source} to {target}")
    if source.quantization or target.quantization:
        raise UnsupportedOp(op, "a quantised type is not modelled")


def _check_reshape(op: Op) -> None:
    source, listed, result = (sizes_of(value.type) for value in (*op.operands, *op.results))
    if (axes := rank_of(op.results[0])) is None:
        raise UnsupportedOp(op, "a result without a rank is not modelled")
    if listed != (axes,):
        illegal(op, f"the shape operand has {axes} elements", f"it is a {op.operands[1].type}")
    counts = [None if sizes is None else product_of_sizes(sizes) for sizes in (source, result)]
    if None not in counts and counts[0] != counts[1]:
        illegal(op, "the number of elements stays the same", "{} become {}".format(*counts))
    if declared_element(op.operands[1].type).bits < 32:
        raise UnsupportedOp(op, "sizes of fewer than 32 bits are not modelled")


family.declare(
    "bitcast",
    [tensor_port("source", "in_t")],
    [tensor_port("result", "out_t")],
    SEES_ZERO_SIGNS,
    rule=_check_bitcast,
)
family.declare("rank", [SOURCE], [scalar_port("result", None, Elements.INDEX)], PLAIN)
family.declare(
    "reshape",
    [SOURCE, tensor_port("shape", None, Elements.SIGNLESS, rank=1)],
    RESULT,
    SHAPED_BY_TYPE,
    rule=_check_reshape,
)
family.mark("bitcast", reads_bits=True)
family.mark("rank reshape", no_arithmetic=True)


# --- Symbolic meanings


family.scalar_meaning("tensor.bitcast")(bitcast)


@family.meaning("tensor.rank")
def rank(context: Context) -> Tensor:
    return context.result((), lambda _: constant(context.operands[0].rank, INDEX))


@family.meaning("tensor.reshape")
def reshape(context: Context) -> Tensor:
    """Sizes that are data have a model if the type leaves at most one open, since the others then decide it."""
    source, listed = context.operands
    declared, count = declared_formulas(context), product(source.shape)
    entries = [listed.at(lift(axis)) for axis in range(len(declared))]
    given = [context.simplify.integer(entry) for entry in entries]
    sizes = [size if entry.reads else entry for size, entry in zip(declared, given, strict=True)]
    if sum(size is None for size in sizes) > 1:
        context.unsupported("a size that depends on data is not modelled")
    shape = fill_in(context, sizes, count)
    context.require("the element count stays the same", eq(product(shape), count))
    agree = [
        build.equal(build.convert(entry, INDEX), formula(size, INDEX)) if value.reads else provided([entry])
        for entry, value, size in zip(entries, given, shape, strict=True)
    ]
    context.check_each(_LISTS_THE_SIZES, (), lambda _: build.every(agree))
    return context.result(shape, reshaped(source, shape, context.setting.holds))


# --- Numpy kernels


family.kernel("tensor.bitcast")(plan_bitcast)


@family.kernel("tensor.rank")
def plan_rank(site: Site) -> Kernel:
    axes = np.array(len(site.shapes[0]), np.int64)
    return generated((), lambda: axes, lambda _: axes)


@family.kernel("tensor.reshape")
def plan_reshape(site: Site) -> Kernel:
    source, known = site.shapes[0], site.known(1)
    sizes = declared_numbers(site) if known is None else tuple(known.tolist())
    if sizes.count(None) > 1:
        site.unsupported("a size that does not follow from the inputs' shapes is not modelled")
    shape = complete_sizes(site, sizes, prod(source))
    moving = reshaping_kernel(source, shape)

    def check(listed: Array) -> None:
        entries = site.sound(listed, "a size")
        site.require(entries == np.array(shape, np.int64), _LISTS_THE_SIZES, entries)

    def dense(values: Array, listed: Array) -> Array:
        check(listed)
        return moving.dense(values)

    def pull(index: ArrayIndex) -> Pull:
        assert moving.pull is not None
        values, listed = yield [*next(moving.pull(index)), ...]
        check(listed)
        return values

    return replace(moving, dense=dense, pull=pull, may_fail=True)


@family.domains("tensor.reshape")
def likely_sizes(op: Op, shapes: Mapping[Value, Shape]) -> dict[int, Domain]:
    return {1: Domain(among=shapes[op.results[0]])} if shapes.get(op.results[0]) else {}
