"""The ops of the tensor dialect that lowerings emit."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ir import TensorType
from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.elaborate import run_body
from tosa_verify.ops.movement import fill_in, joined, padded, reindex, without_elements
from tosa_verify.ops.tensors import Index, Tensor, unknown_tensor
from tosa_verify.scalar.terms import INDEX, Term, formula
from tosa_verify.symbolic.logic import eq
from tosa_verify.symbolic.terms import ZERO, Expr, lift, product


def completed(context: Context, sizes: Sequence[Expr | None], operands: Sequence[Tensor]) -> list[Expr]:
    """Each open entry takes the next operand."""
    context.expect(
        "there is one operand for each dynamic entry", len(operands) == sum(s is None for s in sizes)
    )
    given = map(context.integer, operands)
    return [next(given) if size is None else size for size in sizes]


def _sizes(context: Context, sizes: Sequence[Expr | None], operands: Sequence[Tensor]) -> list[Expr]:
    found = completed(context, sizes, operands)
    if any(size.reads for size in found):
        context.unsupported("a size that depends on data is not modelled")
    return found


def _declared_sizes(context: Context) -> list[Expr | None]:
    declared = context.op.results[0].type
    if not isinstance(declared, TensorType) or declared.shape is None:
        context.unsupported("an unranked result is not modelled")
    return [None if size is None else lift(size) for size in declared.shape]


@defines("tensor.empty")
def empty(context: Context) -> Tensor:
    shape = _sizes(context, _declared_sizes(context), context.operands)
    # Each has garbage of its own, so that a result that depends on it equals nothing.
    garbage = unknown_tensor(f"empty {next(context.setting.serial)}", context.element, shape, garbage=True)
    return context.result(shape, garbage.function)


@defines("tensor.splat")
def splat(context: Context) -> Tensor:
    value, *operands = context.operands
    return context.result(_sizes(context, _declared_sizes(context), operands), lambda _: value.only())


@defines("tensor.from_elements")
def from_elements(context: Context) -> Tensor:
    shape, elements = tuple(_sizes(context, _declared_sizes(context), ())), context.operands
    context.expect("there is one operand for each element", product(shape).value == len(elements))
    if not elements:
        return without_elements(context, shape)
    ends = list(map(lift, range(1, len(elements) + 1)))
    row = Tensor(
        ends[-1:], context.element, lambda index: joined(index[0], ends, lambda n: elements[n].only())
    )
    return context.result(shape, reindex(row, shape, [(range(1), range(len(shape)))]))


@defines("tensor.dim")
def dim(context: Context) -> Tensor:
    source, position = context.operands
    axis = context.integer(position).value
    if axis is None:
        context.unsupported("an axis that is not constant is not modelled")
    context.expect("0 <= axis < rank", 0 <= axis < source.rank)
    return context.result((), lambda _: formula(source.shape[int(axis)], INDEX))


@defines("tensor.pad")
def pad(context: Context) -> Tensor:
    source, *operands = context.operands
    context.same_element(source)
    amounts = [*context.open_sizes("low", source.rank), *context.open_sizes("high", source.rank)]
    padding = _sizes(context, amounts, operands)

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


@defines("tensor.collapse_shape")
def collapse_shape(context: Context) -> Tensor:
    (source,) = context.operands
    context.same_element(source)
    runs = _reassociation(context, source.rank)
    shape = tuple(product(source.shape[axis] for axis in run) for run in runs)
    if not runs:
        context.require("the element count stays the same", eq(product(source.shape), 1))
    groups = [(run, range(axis, axis + 1)) for axis, run in enumerate(runs)]
    return context.result(shape, reindex(source, shape, groups))


@defines("tensor.expand_shape")
def expand_shape(context: Context) -> Tensor:
    source, *operands = context.operands
    context.same_element(source)
    sizes: Sequence[Expr | None]
    if "output_shape" in context.op.attributes:
        sizes = _sizes(context, context.open_sizes("output_shape"), operands)
    else:
        context.expect("size operands come with an output_shape", not operands)
        sizes = _declared_sizes(context)
    runs = _reassociation(context, len(sizes))
    context.expect("the reassociation has one group for each axis", len(runs) == source.rank)
    shape: Index = ()
    for run, count in list(zip(runs, source.shape, strict=True)) or [(range(len(sizes)), lift(1))]:
        digits = fill_in(context, [sizes[axis] for axis in run], count)
        context.require("the element count stays the same", eq(product(digits), count))
        shape += digits
    groups = [(range(axis, axis + 1), run) for axis, run in enumerate(runs)]
    return context.result(shape, reindex(source, shape, groups))
