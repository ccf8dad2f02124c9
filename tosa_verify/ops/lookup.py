"""The TOSA ops that read or write at an index that the data gives: `table`, `gather`, `row_gather` and `scatter`."""

from __future__ import annotations

from tosa_verify.ops.context import Context, defines, provided
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert
from tosa_verify.scalar.terms import I32, Term, test
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import below, eq, ge, implies, lt, ne


@defines("tosa.table")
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


@defines("tosa.gather")
def gather(context: Context) -> Tensor:
    values, indices = context.operands
    _check_indices(context, values, indices)

    def element(index: Index) -> Term:
        row = indices.at(*index[:2])
        value = values.at(index[0], context.simplify.integer(row), index[2])
        return context.checked("0 <= index < K", _in_range(context, row, values), value)

    return context.result((*indices.shape, values.shape[2]), element)


@defines("tosa.row_gather")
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


@defines("tosa.scatter")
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
