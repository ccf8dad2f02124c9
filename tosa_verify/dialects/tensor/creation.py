"""The ops that make a tensor from sizes and scalars, and `dim`."""

from __future__ import annotations

from dataclasses import replace
from zlib import crc32

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.linalg.body import Body
from tosa_verify.dialects.tensor.signatures import (
    DYNAMIC_SIZES,
    RESULT,
    SCALAR,
    SOURCE,
    product_of_sizes,
    takes_sizes,
)
from tosa_verify.ir import Op, element_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import declared_element, expect_types, illegal, rank_of, sizes_of
from tosa_verify.ir.opdefs.model import FLAG, PLAIN, SHAPED_BY_TYPE, Elements, scalar_port, variadic
from tosa_verify.numeric.elements import Pattern, grid
from tosa_verify.numeric.kernel import Kernel, generated, moved
from tosa_verify.numeric.numerics import Array
from tosa_verify.numeric.poison import OPEN, alike, mark
from tosa_verify.numeric.site import Site
from tosa_verify.numeric.sizes import declared_numbers, with_dynamic_sizes
from tosa_verify.ops.context import Context
from tosa_verify.ops.elaborate import run_body
from tosa_verify.ops.filling import Filling
from tosa_verify.ops.movement import joined, reindex, without_elements
from tosa_verify.ops.sizes import computed_sizes, declared_formulas
from tosa_verify.ops.tensors import Index, Tensor, anywhere, unknown_tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import BOOL, INDEX, Source, Term, formula, read
from tosa_verify.symbolic.terms import lift, product

family = Family("tensor")


# --- Signatures


def _check_empty(op: Op) -> None:
    takes_sizes(op, 0, sizes_of(op.results[0].type))


def _check_splat(op: Op) -> None:
    takes_sizes(op, 1, sizes_of(op.results[0].type))


def _check_generate(op: Op) -> None:
    (body,), sizes = op.regions, sizes_of(op.results[0].type)
    takes_sizes(op, 0, sizes)
    expect_types(
        op, "the body takes", body.arguments, [element_type("index")] * (rank_of(op.results[0]) or 0)
    )
    expect_types(op, "the body yields", body.results, [declared_element(op.results[0].type)])


def _check_from_elements(op: Op) -> None:
    shape = sizes_of(op.results[0].type)
    if shape is not None and product_of_sizes(shape) != len(op.operands):
        illegal(
            op,
            f"the result has a static shape of {len(op.operands)} elements",
            f"it is a {op.results[0].type}",
        )


family.declare(
    "dim",
    [SOURCE, scalar_port("index", None, Elements.INDEX)],
    [scalar_port("result", None, Elements.INDEX)],
    PLAIN,
)
# These two have a size for each `?` of the result.
# An `empty` that is `in_memory` stands for a new buffer, whose elements may be poison until they are written.
family.declare("empty", [DYNAMIC_SIZES], RESULT, SHAPED_BY_TYPE, rule=_check_empty, in_memory=FLAG.optional)
family.declare("splat", [SCALAR, DYNAMIC_SIZES], RESULT, SHAPED_BY_TYPE, rule=_check_splat)
family.declare(
    "from_elements",
    [variadic(scalar_port("elements", "T"))],
    RESULT,
    SHAPED_BY_TYPE,
    rule=_check_from_elements,
)
family.declare("generate", [DYNAMIC_SIZES], RESULT, SHAPED_BY_TYPE, regions=("body",), rule=_check_generate)
family.mark("empty", Role.UNWRITTEN)
family.mark("dim", Role.SIZE)
family.mark("from_elements splat", Role.PACKING)


# --- Symbolic meanings


# One unknown for both programs. So a proof covers unwritten memory that is poison, and also memory that holds values.
_UNWRITTEN_IS_POISON = read(Source("unwritten memory is poison", BOOL, single=True), ())


@family.meaning("tensor.empty")
def empty(context: Context) -> Tensor:
    shape = computed_sizes(context, declared_formulas(context), context.operands)
    # Each has garbage of its own, so that a result that depends on it equals nothing.
    garbage = unknown_tensor(
        f"empty {next(context.setting.serial)}", context.element, (*context.trips, *shape), garbage=True
    )

    def element(index: Index) -> Term:
        value = garbage.function((*context.trips, *index))
        return build.poison_if(_UNWRITTEN_IS_POISON, value) if context.attributes.get("in_memory") else value

    result = context.result(shape, element)
    context.setting.fillings[result] = Filling()
    return result


@family.meaning("tensor.splat")
def splat(context: Context) -> Tensor:
    value, *operands = context.operands
    return context.result(
        computed_sizes(context, declared_formulas(context), operands), lambda _: value.only()
    )


@family.meaning("tensor.generate")
def generate(context: Context) -> Tensor:
    shape = computed_sizes(context, declared_formulas(context), context.operands)

    def element(index: Index) -> Term:
        return run_body(context, context.op.regions[0], [formula(i, INDEX) for i in index])[0]

    element(anywhere(shape))  # what is not modelled must show now, even if nothing reads the result
    return context.result(shape, element)


@family.meaning("tensor.from_elements")
def from_elements(context: Context) -> Tensor:
    shape, elements = tuple(computed_sizes(context, declared_formulas(context), ())), context.operands
    context.expect("there is one operand for each element", product(shape).value == len(elements))
    if not elements:
        return without_elements(context, shape)
    ends = list(map(lift, range(1, len(elements) + 1)))
    row = Tensor(
        ends[-1:], context.element, lambda index: joined(index[0], ends, lambda n: elements[n].only())
    )
    return context.result(shape, reindex(row, shape, [(range(1), range(len(shape)))]))


@family.meaning("tensor.dim")
def dim(context: Context) -> Tensor:
    source, position = context.operands
    axis = context.integer(position).value
    if axis is None:
        context.unsupported("an axis that is not constant is not modelled")
    context.expect("0 <= axis < rank", 0 <= axis < source.rank)
    return context.result((), lambda _: formula(source.shape[int(axis)], INDEX))


# --- Numpy kernels


_JUNK = (1, 2, 3, 5, 7, -1, -2, -3, -5, -7)


@family.kernel("tensor.dim")
def plan_dim(site: Site) -> Kernel:
    shape, axis = site.shapes[0], site.known_integer(1)
    if not 0 <= axis < len(shape):
        site.illegal("0 <= index < rank", f"index = {axis} and rank = {len(shape)}")
    if shape[axis] >= 2**63:
        site.illegal("the size fits an index", f"it is {shape[axis]}")
    size = np.array(shape[axis], np.int64)
    return generated((), lambda: size, lambda _: size)


@family.kernel("tensor.empty")
def plan_empty(site: Site) -> Kernel:
    shape = with_dynamic_sizes(site, declared_numbers(site), 0)
    low, high = site.result.limits
    palette = tuple(number for number in _JUNK if low <= number <= high)
    # Seeded by name, so that two such tensors differ and each is the same in any part of its graph.
    junk = Pattern(site.result, shape, crc32(site.op.results[0].name.encode()), palette)
    if site.leeway is not None:
        # Anything may replace the source's contents, but the target must do with whatever it finds.
        anything = mark(np.zeros((), site.numerics.dtype(site.result)), OPEN)
        return generated(shape, lambda: np.broadcast_to(anything, shape), lambda _: anything)

    in_memory = site.attributes.get("in_memory")
    if in_memory and site.context.mode.choices.poison_garbage:
        unless = site.poison("its memory is written before it is read")
        spoilt = unless(np.zeros((), site.numerics.dtype(site.result)), np.False_)
        return generated(shape, lambda: np.broadcast_to(spoilt, shape), lambda _: spoilt)

    def contents() -> Pattern:
        if in_memory:  # poison shows all that NaN would
            site.meets("poison_garbage")
        elif site.result.is_float and site.meets("nan_garbage").nan_garbage:
            return replace(junk, palette=(np.nan,))
        return junk

    return generated(shape, lambda: site.store(contents().array()), lambda at: site.store(contents().at(at)))


@family.kernel("tensor.splat")
def plan_splat(site: Site) -> Kernel:
    shape = with_dynamic_sizes(site, declared_numbers(site), 1)
    kernel = moved(shape, lambda scalar: np.broadcast_to(scalar, shape), lambda _: ())
    return replace(kernel, reads=site.op.operands[:1])


@family.kernel("tensor.generate")
def plan_generate(site: Site) -> Kernel:
    shape, body = with_dynamic_sizes(site, declared_numbers(site), 0), Body(site)
    roots = [*body.results, *body.checks]
    outer = body.captured(roots)

    def dense(*captured: Array) -> Array:
        if 0 in shape:  # the body never runs
            return np.zeros(shape, site.numerics.dtype(site.result))
        given = dict(zip((*body.arguments, *outer), (*grid(shape), *captured), strict=True))
        return np.broadcast_to(body.evaluate(given, roots)[0], shape)

    return Kernel(shape, dense, None, reads=outer)


@family.kernel("tensor.from_elements")
def plan_from_elements(site: Site) -> Kernel:
    shape = with_dynamic_sizes(site, declared_numbers(site), len(site.shapes))
    return Kernel(shape, lambda *scalars: np.stack(alike(*scalars)).reshape(shape), None)
