"""The ops that move elements without computing with them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.linalg.body import Body
from tosa_verify.dialects.tensor.signatures import (
    DYNAMIC_SIZES,
    RESULT,
    SOURCE,
    mistyped,
    product_of_sizes,
    sum_of_sizes,
    takes_sizes,
)
from tosa_verify.ir import Op, TensorType, Value, element_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import (
    are_numbers,
    declared_element,
    expect_types,
    illegal,
    rank_of,
    shapes_may_agree,
    sizes_of,
)
from tosa_verify.ir.opdefs.model import (
    INTEGER,
    PLAIN,
    SHAPED_BY_TYPE,
    SIZES,
    Attribute,
    AttributeKind,
    tensor_port,
    variadic,
)
from tosa_verify.numeric.elements import grid, index_shape
from tosa_verify.numeric.kernel import Kernel, Pull
from tosa_verify.numeric.movement import (
    complete_sizes,
    embed,
    locate,
    padded_shape,
    plan_concat,
    plan_identity,
    reshaping_kernel,
)
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape
from tosa_verify.numeric.poison import choose, compress, spread
from tosa_verify.numeric.site import Site
from tosa_verify.numeric.sizes import declared_numbers, with_dynamic_sizes
from tosa_verify.ops.context import Context
from tosa_verify.ops.elaborate import run_body
from tosa_verify.ops.movement import concat, fill_in, identity, padded, reindex
from tosa_verify.ops.sizes import computed_sizes, declared_formulas
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar.terms import INDEX, Term, formula
from tosa_verify.symbolic.logic import eq
from tosa_verify.symbolic.terms import ZERO, Expr, lift, product

family = Family("tensor")


# --- Signatures


def _check_cast(op: Op) -> None:
    if not shapes_may_agree(op.operands[0].type, op.results[0].type):
        mistyped(op, "result", op.results[0], getattr(op.operands[0].type, "shape", None))


def _reassociated(op: Op, expanded: Value, collapsed: Value, what: str) -> None:
    groups, rank = op.attributes["reassociation"], rank_of(expanded)
    axes, shape = [axis for group in groups for axis in group], sizes_of(expanded.type)
    if rank is None:
        return
    if groups and (axes != list(range(rank)) or not all(groups)):
        illegal(
            op, f"reassociation splits {rank} axes into runs", f"it is {[list(group) for group in groups]}"
        )
    if shape is not None:
        wanted = tuple(product_of_sizes([shape[axis] for axis in group]) for group in groups)
        if sizes_of(collapsed.type) not in (None, wanted):
            mistyped(op, what, collapsed, wanted)


def _check_collapse(op: Op) -> None:
    _reassociated(op, op.operands[0], op.results[0], "result")


def _check_expand(op: Op) -> None:
    result, given = op.results[0], op.attributes.get("output_shape")
    takes_sizes(op, 1, given or ())
    if given is not None and rank_of(result) not in (None, len(given)):
        mistyped(op, "result", result, given)
    _reassociated(op, result, op.operands[0], "source")


def _check_pad(op: Op) -> None:
    low, high, body, result = op.attributes["low"], op.attributes["high"], op.regions[0], op.results[0]
    takes_sizes(op, 1, (*low, *high))
    expect_types(op, "the body takes", body.arguments, [element_type("index")] * len(low))
    expect_types(op, "the body yields", body.results, [declared_element(result.type)])
    source, declared = sizes_of(op.operands[0].type), sizes_of(result.type)
    if source is None or declared is None or not are_numbers((*low, *high)):
        return
    wanted = [sum_of_sizes(parts) for parts in zip(low, source, high, strict=True)]
    if len(declared) != len(wanted) or any(a not in (None, b) for a, b in zip(wanted, declared, strict=True)):
        mistyped(op, "result", result, wanted)


def _check_concat(op: Op) -> None:
    if not op.operands:
        illegal(op, "it has an input", "it has none")
    axis, result = op.attributes["axis"], op.results[0]
    shapes = [shape for value in op.operands if (shape := sizes_of(value.type)) is not None]
    if len(shapes) < len(op.operands):
        return
    if len(set(map(len, shapes))) > 1:
        illegal(op, "the inputs have one rank", f"their ranks are {list(map(len, shapes))}")
    if not 0 <= axis < len(shapes[0]):
        illegal(op, "0 <= dim < rank", f"dim = {axis} and rank = {len(shapes[0])}")
    wanted: list[int | None] = []
    for position, sizes in enumerate(zip(*shapes, strict=True)):
        static = [size for size in sizes if size is not None]
        if position == axis:
            wanted.append(sum_of_sizes(sizes))
        elif len(set(static)) > 1:
            illegal(op, f"the inputs differ only on axis {axis}", f"on axis {position} they have {static}")
        else:
            wanted.append(static[0] if static else None)
    if not shapes_may_agree(result.type, TensorType(declared_element(result.type), tuple(wanted))):
        mistyped(op, "result", result, wanted)


_GROUPS = Attribute(AttributeKind.GROUPS)
_PER_AXIS = SIZES._replace(per_axis=1)
family.declare("cast", [SOURCE], RESULT, PLAIN, rule=_check_cast)
family.declare("collapse_shape", [SOURCE], RESULT, PLAIN, rule=_check_collapse, reassociation=_GROUPS)
# Without `output_shape`, the result type gives the sizes, and one `?` in a group is inferred.
family.declare(
    "expand_shape",
    [SOURCE, DYNAMIC_SIZES],
    RESULT,
    SHAPED_BY_TYPE,
    rule=_check_expand,
    reassociation=_GROUPS,
    output_shape=SIZES.optional,
)
family.declare(
    "pad",
    [SOURCE, DYNAMIC_SIZES],
    RESULT,
    PLAIN,
    regions=("body",),
    rule=_check_pad,
    low=_PER_AXIS,
    high=_PER_AXIS,
)
family.declare(
    "concat", [variadic(tensor_port("inputs", "T"))], RESULT, PLAIN, rule=_check_concat, axis=INTEGER
)
family.mark("cast", Role.TYPE_CAST)
family.mark("collapse_shape expand_shape", Role.RESHAPE)
family.mark("pad", Role.MOVE)
family.mark("concat", Role.JOIN)


# --- Symbolic meanings


family.meaning("tensor.cast")(identity)
family.meaning("tensor.concat")(concat)


@family.meaning("tensor.pad")
def pad(context: Context) -> Tensor:
    source, *operands = context.operands
    context.same_element(source)
    amounts = [*context.open_sizes("low", source.rank), *context.open_sizes("high", source.rank)]
    padding = computed_sizes(context, amounts, operands)

    def fill(index: Index) -> Term:
        return run_body(context, context.op.regions[0], [formula(i, INDEX) for i in index])[0]

    fill((ZERO,) * source.rank)  # what is not modelled must show now, even if nothing reads the padding
    return padded(context, source, padding[: source.rank], padding[source.rank :], fill)


def _reassociation(context: Context, rank: int) -> list[range]:
    """The runs of axes of the higher-ranked shape that each make one axis of the other."""
    groups = context.op.attributes["reassociation"]
    if not isinstance(groups, tuple) or not all(isinstance(group, tuple) for group in groups):
        context.unsupported("the reassociation is not a list of lists")
    in_order = [axis for group in groups for axis in group] == list(range(rank)) and all(groups)
    context.expect("the reassociation lists each axis once, in order", in_order or not groups)
    return [range(group[0], group[-1] + 1) for group in groups]


@family.meaning("tensor.collapse_shape")
def collapse_shape(context: Context) -> Tensor:
    (source,) = context.operands
    context.same_element(source)
    runs = _reassociation(context, source.rank)
    shape = tuple(product(source.shape[axis] for axis in run) for run in runs)
    if not runs:
        context.require("the element count stays the same", eq(product(source.shape), 1))
    groups = [(run, range(axis, axis + 1)) for axis, run in enumerate(runs)]
    return context.result(shape, reindex(source, shape, groups))


@family.meaning("tensor.expand_shape")
def expand_shape(context: Context) -> Tensor:
    source, *operands = context.operands
    context.same_element(source)
    sizes: Sequence[Expr | None]
    if "output_shape" in context.op.attributes:
        sizes = computed_sizes(context, context.open_sizes("output_shape"), operands)
    else:
        context.expect("size operands come with an output_shape", not operands)
        sizes = declared_formulas(context)
    runs = _reassociation(context, len(sizes))
    context.expect("the reassociation has one group for each axis", len(runs) == source.rank)
    shape: Index = ()
    for run, count in list(zip(runs, source.shape, strict=True)) or [(range(len(sizes)), lift(1))]:
        digits = fill_in(context, [sizes[axis] for axis in run], count)
        context.require("the element count stays the same", eq(product(digits), count))
        shape += digits
    groups = [(range(axis, axis + 1), run) for axis, run in enumerate(runs)]
    return context.result(shape, reindex(source, shape, groups))


# --- Numpy kernels


family.kernel("tensor.cast")(plan_identity)
family.kernel("tensor.concat")(plan_concat)


def _groups(site: Site, expanded: Sequence[int | None]) -> list[tuple[int, ...]]:
    groups = [tuple(group) for group in site.attributes["reassociation"]]
    axes = [axis for group in groups for axis in group]
    to_scalar = not groups and all(size == 1 for size in expanded)
    if not to_scalar and (axes != list(range(len(expanded))) or not all(groups)):
        site.illegal(
            f"reassociation splits {len(expanded)} axes into runs",
            f"it is {[list(group) for group in groups]}",
        )
    return groups


@family.kernel("tensor.collapse_shape")
def plan_collapse_shape(site: Site) -> Kernel:
    source = site.shapes[0]
    return reshaping_kernel(
        source, tuple(prod(source[axis] for axis in group) for group in _groups(site, source))
    )


@family.kernel("tensor.expand_shape")
def plan_expand_shape(site: Site) -> Kernel:
    source = site.shapes[0]
    sizes: tuple[int | None, ...]
    if "output_shape" in site.attributes:
        sizes = with_dynamic_sizes(site, site.attributes["output_shape"], 1)
    else:
        with_dynamic_sizes(site, (), 1)
        sizes = declared_numbers(site)
    groups = _groups(site, sizes)
    site.equal("the number of groups", len(groups), "the source's rank", len(source))
    shape: Shape = () if groups else (1,) * len(sizes)
    for group, size in zip(groups, source, strict=True):
        shape += complete_sizes(site, tuple(sizes[axis] for axis in group), size)
    return replace(reshaping_kernel(source, shape), reads=site.op.operands[:1])


@family.kernel("tensor.pad")
def plan_pad(site: Site) -> Kernel:
    rank = len(site.shapes[0])
    amounts = with_dynamic_sizes(site, site.integers("low", rank) + site.integers("high", rank), 1)
    lows = amounts[:rank]
    shape = padded_shape(site, lows, amounts[rank:])
    body = Body(site)
    roots = [*body.results, *body.checks]
    outer = body.captured(roots)

    def padded(values: Array, inside: Array, index: ArrayIndex, captured: Sequence[Array]) -> Array:
        """The body runs only where there is padding, since it might fail elsewhere."""
        lanes = np.broadcast_to(~inside, index_shape(index))
        if not lanes.any():
            return values
        points = (compress(lanes, axis) for axis in index)
        given = dict(zip((*body.arguments, *outer), (*points, *captured), strict=True))
        return choose(inside, values, spread(lanes, body.evaluate(given, roots)[0]))

    def dense(values: Array, *captured: Array) -> Array:
        if not body.checks and body.cone(roots).isdisjoint(body.arguments):
            return embed(
                values, lows, shape, body.evaluate(dict(zip(outer, captured, strict=True)), roots)[0]
            )
        index = grid(shape)
        source, inside = locate(index, lows, values.shape)
        read = np.zeros((), values.dtype) if source is None else np.asarray(values[source])
        return padded(read, inside, index, captured)

    def pull(index: ArrayIndex) -> Pull:
        source, inside = locate(index, lows, site.shapes[0])
        values, *captured = yield [source, *[...] * len(outer)]
        return padded(values, inside, index, captured)

    return Kernel(shape, dense, pull, reads=(site.op.operands[0], *outer))
