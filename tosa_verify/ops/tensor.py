"""The ops of the tensor dialect that lowerings emit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tosa_verify.ir import TensorType, element_type
from tosa_verify.ops.context import Context, Index, Tensor, defines
from tosa_verify.ops.elaborate import run_block, scalar, unknown_tensor
from tosa_verify.ops.movement import fill_in, padded, reindex
from tosa_verify.symbolic.elements import Source
from tosa_verify.symbolic.logic import eq
from tosa_verify.symbolic.terms import ZERO, Expr, lift, product

INDEX = element_type("index")


def _size_operands(context: Context, operands: Sequence[Tensor], wanted: int) -> Iterator[Expr]:
    context.insist("there is one size operand for each dynamic size", len(operands) == wanted)
    context.insist("sizes have type index", all(operand.element == INDEX for operand in operands))
    sizes = [context.arithmetic(INDEX).settle(operand.only()) for operand in operands]
    if any(size.reads or size.reduces for size in sizes):
        context.unsupported("a size that depends on data is not modelled")
    return iter(sizes)


def _completed(context: Context, sizes: Sequence[Expr | None], operands: Sequence[Tensor]) -> list[Expr]:
    given = _size_operands(context, operands, sum(size is None for size in sizes))
    return [next(given) if size is None else size for size in sizes]


def _declared_sizes(context: Context) -> list[Expr | None]:
    if not isinstance(context.declared, TensorType) or context.declared.shape is None:
        context.unsupported("an unranked result is not modelled")
    return [None if size is None else lift(size) for size in context.declared.shape]


@defines("tensor.empty")
def empty(context: Context) -> Tensor:
    shape = _completed(context, _declared_sizes(context), context.operands)
    # Each has garbage of its own, so that a result that depends on it equals nothing.
    garbage = context.setting.constants
    if context.op not in garbage:
        garbage[context.op] = unknown_tensor(
            Source(f"empty {len(garbage)}", context.element, erratic=True), shape
        )
    return context.result(shape, garbage[context.op].function)


@defines("tensor.dim")
def dim(context: Context) -> Tensor:
    source, position = context.operands
    context.insist("the axis and the result have type index", position.element == context.element == INDEX)
    axis = position.only().value
    if axis is None:
        context.unsupported("an axis that is not constant is not modelled")
    context.insist("0 <= axis < rank", 0 <= axis < source.rank)
    return scalar(INDEX, source.shape[int(axis)])


@defines("tensor.pad")
def pad(context: Context) -> Tensor:
    source, *operands = context.operands
    context.same_element(source)
    amounts = [*context.open_sizes("low", source.rank), *context.open_sizes("high", source.rank)]
    padding = _completed(context, amounts, operands)

    def fill(index: Index) -> Expr:
        return run_block(context, context.op.regions[0], [scalar(INDEX, i) for i in index]).only()

    fill((ZERO,) * source.rank)  # an ill-typed body is illegal even if nothing reads the padding
    return padded(context, source, padding[: source.rank], padding[source.rank :], fill)


def _reassociation(context: Context, rank: int) -> list[range]:
    """The runs of axes of the higher-ranked shape that each make one axis of the other."""
    groups = context.op.attributes["reassociation"]
    if not isinstance(groups, tuple) or not all(isinstance(group, tuple) for group in groups):
        context.unsupported("the reassociation is not a list of lists")
    in_order = [axis for group in groups for axis in group] == list(range(rank)) and all(groups)
    context.insist("the reassociation lists each axis once, in order", in_order or not groups)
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
        sizes = _completed(context, context.open_sizes("output_shape"), operands)
    else:
        context.insist("size operands come with an output_shape", not operands)
        sizes = _declared_sizes(context)
    runs = _reassociation(context, len(sizes))
    context.insist("the reassociation has one group for each axis", len(runs) == source.rank)
    shape: Index = ()
    for run, count in list(zip(runs, source.shape, strict=True)) or [(range(len(sizes)), lift(1))]:
        digits = fill_in(context, [sizes[axis] for axis in run], count)
        context.require("the element count stays the same", eq(product(digits), count))
        shape += digits
    groups = [(range(axis, axis + 1), run) for axis, run in enumerate(runs)]
    return context.result(shape, reindex(source, shape, groups))
