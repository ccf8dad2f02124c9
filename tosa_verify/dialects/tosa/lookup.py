"""The TOSA ops that read or write at an index that the data gives: `table`, `gather`, `row_gather` and `scatter`."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import (
    BLOCKS,
    DRAFT,
    MOVED,
    MOVED_IN_DRAFT,
    combinations,
    for_each,
    single_port,
    type_table,
)
from tosa_verify.ir import Op, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import declared_element
from tosa_verify.ir.opdefs.model import PLAIN, Domain, Elements, tensor_port
from tosa_verify.numeric.kernel import Kernel, Pull
from tosa_verify.numeric.movement import require_in_bounds
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape, wide
from tosa_verify.numeric.poison import alike, choose
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context, provided
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert
from tosa_verify.scalar.terms import I32, Term, test
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import below, eq, ge, implies, lt, ne

family = Family("tosa")


# --- Signatures


_VALUES, _GATHERED = tensor_port("values", "in_out_t", rank=3), tensor_port("output", "in_out_t", rank=3)
_INDICES = tensor_port("indices", "index_t", Elements.INTEGER, rank=2)
_INDEXED = type_table("index_t in_out_t", for_each(MOVED, "i32,*"), "i32,i1")
family.declare("gather", [_VALUES, _INDICES], [_GATHERED], PLAIN, _INDEXED)
family.declare(
    "scatter",
    [_VALUES._replace(name="values_in"), _INDICES, _VALUES._replace(name="input")],
    [_GATHERED],
    PLAIN,
    _INDEXED,
)
family.revise(DRAFT, "gather scatter", [*combinations("i64", MOVED_IN_DRAFT), ("i32", "i1")])
family.declare(
    "row_gather",
    [_VALUES, _INDICES, single_port("row_count", None, Elements.I32)],
    [_GATHERED],
    PLAIN,
    type_table("index_t in_out_t", combinations("i32 i64", f"{MOVED_IN_DRAFT} {BLOCKS}")),
    since=DRAFT,
)
_KEYS, _ENTRIES, _FOUND = (
    tensor_port(name, variable, Elements.INTEGER, rank=rank)._replace(verified=False)
    for name, variable, rank in (("input", "in_t", None), ("table", "table_t", 1), ("output", "out_t", None))
)
family.declare(
    "table", [_KEYS, _ENTRIES], [_FOUND], PLAIN, type_table("in_t table_t out_t", "i8,i8,i8 i16,i16,i32")
)
family.mark("scatter", no_arithmetic=True)
family.mark("gather row_gather", Role.LOOKUP)


@family.domains("tosa.gather", "tosa.row_gather")
def _row_domain(op: Op, shapes: Mapping[Value, Shape]) -> dict[int, Domain]:
    count = shapes[op.results[0]][1] // shapes[op.operands[1]][1]
    last = max(0, shapes[op.operands[0]][1] - count)
    return {1: Domain(among=(*range(min(last + 1, 64)), last))}


@family.domains("tosa.scatter")
def _scatter_domain(op: Op, shapes: Mapping[Value, Shape]) -> dict[int, Domain]:
    return {1: Domain(distinct=shapes[op.operands[0]][1])}


@family.domains("tosa.table")
def _table_domain(op: Op, shapes: Mapping[Value, Shape]) -> dict[int, Domain]:
    interpolates = declared_element(op.operands[0].type).bits == 16
    return {1: Domain(among=range(-16384, 16384, 331))} if interpolates else {}


# --- Symbolic meanings


@family.meaning("tosa.table")
def table(context: Context) -> Tensor:
    source, entries = context.operands
    context.signed(source.element, entries.element, context.element)
    widths = (source.sort.bits, entries.sort.bits, context.sort.bits)
    context.expect("a table maps i8 to i8 or i16 to i32", widths in ((8, 8, 8), (16, 16, 32)))
    context.ranks(table=(entries, 1))
    length = 256 if widths[0] == 8 else 513
    context.require(f"the table has {length} entries", eq(entries.shape[0], length))

    def element(index: Index) -> Term:
        value = source.at(*index)
        offset = build.sub(convert(value, I32), source.sort.limits[0])
        if length == 256:
            return context.checked(
                "an index is not poison", provided([value]), entries.at(context.simplify.integer(offset))
            )
        position = context.simplify.integer(build.lshr(offset, 7))
        base, following = (convert(entries.at(position + step), I32) for step in (0, 1))
        slope = build.sub(following, base)
        result = build.add(build.shl(base, 7), build.mul(slope, build.and_(offset, 127)))
        return context.checked(
            "a step of the table fits i16", provided([value], build.between(-32768, slope, 32767)), result
        )

    return context.result(source.shape, element)


def _check_indices(context: Context, values: Tensor, indices: Tensor) -> None:
    context.same_element(values)
    context.signed(indices.element)
    context.ranks(values=(values, 3), indices=(indices, 2))
    context.require("values and indices have one batch size", eq(values.shape[0], indices.shape[0]))


def _in_range(context: Context, index: Term, values: Tensor) -> Term:
    return provided([index], test(below(context.simplify.integer(index), values.shape[1])))


@family.meaning("tosa.gather")
def gather(context: Context) -> Tensor:
    values, indices = context.operands
    _check_indices(context, values, indices)

    def element(index: Index) -> Term:
        row = indices.at(*index[:2])
        value = values.at(index[0], context.simplify.integer(row), index[2])
        return context.checked("0 <= index < K", _in_range(context, row, values), value)

    return context.result((*indices.shape, values.shape[2]), element)


@family.meaning("tosa.row_gather")
def row_gather(context: Context) -> Tensor:
    values, indices, row_count = context.operands
    _check_indices(context, values, indices)
    count = context.integer(context.single("row_count", row_count))
    if count.reads:
        context.unsupported("a size that depends on data is not modelled")
    context.require("row_count >= 1", ge(count, 1))

    def element(index: Index) -> Term:
        position, offset = divide(index[1], count, positive=True)
        first = indices.at(index[0], position)
        row = context.simplify.integer(first)
        fits = provided([first], test(below(row, values.shape[1] - count + 1)))
        return context.checked(
            "0 <= index <= K - row_count", fits, values.at(index[0], row + offset, index[2])
        )

    return context.result((values.shape[0], indices.shape[1] * count, values.shape[2]), element)


@family.meaning("tosa.scatter")
def scatter(context: Context) -> Tensor:
    values, indices, updates = context.operands
    _check_indices(context, values, indices)
    context.same_element(updates)
    context.ranks(input=(updates, 3))
    for axis, size in enumerate((*indices.shape, values.shape[2])):
        context.require(f"the input has the shape [N, W, C] (axis {axis})", eq(updates.shape[axis], size))
    context.check_each(
        "0 <= index < K", indices.shape, lambda at: _in_range(context, indices.at(*at), values)
    )

    def distinct(at: Index) -> Term:
        first, second = (context.simplify.integer(indices.at(at[0], w)) for w in at[1:])
        return test(implies(lt(at[1], at[2]), ne(first, second)))

    context.check_each("no index occurs twice", (*indices.shape, indices.shape[1]), distinct)
    extents = context.reducing(indices.shape[1:])

    def element(index: Index) -> Term:
        (w,), (state,) = box(extents, index), context.states([context.sort])
        hit = test(eq(context.simplify.integer(indices.at(index[0], w)), index[1]))
        step = build.select(hit, updates.at(index[0], w, index[2]), state)
        return build.fold([w], [state], [values.at(*index)], [step], 0)

    return context.result(values.shape, element)


# --- Numpy kernels


@family.kernel("tosa.table")
def plan_table(site: Site) -> Kernel:
    site.no_unsigned()
    source, entry = site.elements
    widths = (source.bits, entry.bits, site.result.bits)
    site.types_hold(widths in ((8, 8, 8), (16, 16, 32)), "a table maps i8 to i8 or i16 to i32")
    (length,) = site.ranked(1, "table", 1)
    site.equal("the table's length", length, "TABLE_SIZE", 256 if source.bits == 8 else 513)

    def look_up(values: Array, table: Array) -> Array:
        if source.bits == 8:
            return np.asarray(table[wide(values) + 128])
        position, fraction = np.divmod(wide(values) + 32768, 128)
        base = wide(table[position])
        slope = wide(table[position + 1]) - base
        site.require((slope >= -32768) & (slope <= 32767), "a step of the table fits i16", slope)
        return site.store((base << 7) + slope * fraction)

    return site.elementwise(site.shapes[0], look_up, [site.shapes[0], None])


@family.kernel("tosa.gather")
def plan_gather(site: Site) -> Kernel:
    batch, rows, channels = site.ranked(0, "values", 3)
    index_batch, width = site.ranked(1, "indices", 2)
    site.equal("the values' N", batch, "the indices' N", index_batch)

    def pull(index: ArrayIndex) -> Pull:
        _, indices = yield [None, index[:2]]
        return (yield [(index[0], require_in_bounds(site, indices, rows), index[2]), None])[0]

    return Kernel(
        (batch, width, channels),
        lambda values, indices: values[np.arange(batch)[:, None], require_in_bounds(site, indices, rows)],
        pull,
    )


@family.kernel("tosa.scatter")
def plan_scatter(site: Site) -> Kernel:
    shape = batch, rows, channels = site.ranked(0, "values_in", 3)
    index_batch, width = site.ranked(1, "indices", 2)
    site.equal("the values' N", batch, "the indices' N", index_batch)
    site.equal("the input's shape", list(site.ranked(2, "input", 3)), "[N, W, C]", [batch, width, channels])

    def distinct(indices: Array) -> Array:
        indices = require_in_bounds(site, indices, rows)
        ordered = np.sort(indices, axis=-1)
        site.require(ordered[:, 1:] != ordered[:, :-1], "no index occurs twice", ordered[:, 1:])
        return indices

    def dense(values: Array, indices: Array, updates: Array) -> Array:
        values, updates = alike(values, updates)
        result = values.copy()
        result[np.arange(batch)[:, None], distinct(indices)] = updates
        return result

    def pull(index: ArrayIndex) -> Pull:
        _, indices, _ = yield [None, (index[0][:, None], np.arange(width)), None]
        hits = distinct(indices) == index[1][:, None]
        values, _, updates = yield [index, None, (index[0], hits.argmax(axis=-1), index[2])]
        return choose(hits.any(axis=-1), updates, values)

    return Kernel(shape, dense, pull, width)


def gathered_rows(site: Site, source: Shape) -> Kernel:
    """The kernel that takes a tensor of the shape `source`, and then the op's indices and row count."""
    batch, rows, channels = source
    index_batch, width = site.ranked(1, "indices", 2)
    site.equal("the values' N", batch, "the indices' N", index_batch)
    count = site.known_integer(2)
    site.at_least("row_count", count, 1)

    def first_rows(indices: Array) -> Array:
        first = wide(site.sound(indices, "an index"))
        site.require((first >= 0) & (first <= rows - count), f"0 <= index <= {rows} - {count}", first)
        return first

    def dense(values: Array, indices: Array, _: Array) -> Array:
        chosen = first_rows(indices)[..., None] + np.arange(count)
        return np.asarray(values[np.arange(batch)[:, None], chosen.reshape(batch, -1)])

    def pull(index: ArrayIndex) -> Pull:
        _, indices, _ = yield [None, (index[0], index[1] // count), None]
        return (yield [(index[0], first_rows(indices) + index[1] % count, index[2]), None, None])[0]

    return Kernel((batch, width * count, channels), dense, pull)


family.kernel("tosa.row_gather")(lambda site: gathered_rows(site, site.ranked(0, "values", 3)))
