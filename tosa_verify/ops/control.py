"""Control flow, assertions, and the ops with a state."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence

from tosa_verify.ir import Block
from tosa_verify.ops.context import Context, defines, element_of, provided
from tosa_verify.ops.elaborate import declared_sizes, nested
from tosa_verify.ops.tensors import Tensor, scalar
from tosa_verify.scalar import build
from tosa_verify.scalar.indexing import as_condition
from tosa_verify.scalar.terms import YES, Term, constant
from tosa_verify.symbolic.logic import eq, implies, ite, negate
from tosa_verify.symbolic.terms import FALSE, POISONS, TRUE, Cond

MOST_TRIPS = 1024


def _run_region(
    context: Context, block: Block, arguments: Sequence[Tensor], taken: Term = YES
) -> list[Tensor]:
    """The tensors that a region yields. Its conditions and checks count only where it is `taken`."""
    when = as_condition(context.simplify(taken))

    def require(text: str, cond: Cond, is_assertion: bool = False) -> None:
        # Only a condition on sizes can be a fact or an obligation about them.
        if when.reads and not context.setting.holds(cond):
            context.unsupported(f"'{text}' is not evident in a branch that the data chooses")
        context.require(text, cond if when.reads else implies(when, cond), is_assertion=is_assertion)

    values = ChainMap(dict(zip(block.arguments, arguments, strict=False)), context.values)  # type: ignore[arg-type]
    for declared, argument in zip(block.arguments, arguments, strict=False):
        for what, cond in declared_sizes(argument, declared.type) if argument.rank else ():  # type: ignore[arg-type]
            require(f"a region's argument has the declared {what}", cond)
    for op in block.ops:
        meaning = nested(context, op, values, context.loop)
        values.update(zip(op.results, meaning.results, strict=True))
        for requirement in meaning.requirements:
            require(requirement.name, requirement.cond, requirement.is_assertion)
        for tensor in meaning.computed:
            context.also_computed.append(_only_where(taken, tensor))
        context.reduces |= meaning.reduces
    return [values[value] for value in block.results]


def _only_where(taken: Term, tensor: Tensor) -> Tensor:
    return Tensor(tensor.shape, tensor.element, lambda index: build.branch(taken, tensor.at(*index), 0))


def _copy(context: Context, tensor: Tensor, position: int) -> Tensor:
    return context.result(tensor.shape, lambda index: tensor.at(*index), position)


@defines("scf.if", "tosa.cond_if")
def conditional(context: Context) -> list[Tensor]:
    flag, *inputs = context.operands
    for size in flag.shape:
        context.require("the condition has one element", eq(size, 1))
    condition = flag.only()
    if context.may_be_poison(condition):
        context.check_each("the condition is not poison", (), lambda _: provided([flag.only()]))
    when = as_condition(context.simplify(condition))
    is_tosa = context.op.name == "tosa.cond_if"
    if when in (TRUE, FALSE) and not is_tosa:
        arm = _run_region(context, context.op.regions[when is FALSE], inputs)
        return [_copy(context, tensor, position) for position, tensor in enumerate(arm)]
    ways = zip(context.op.regions, (condition, build.not_(condition)), strict=True)
    arms = [_run_region(context, block, inputs, taken) for block, taken in ways]

    def result(position: int) -> Tensor:
        first, second = (arm[position] for arm in arms)
        if first.rank != second.rank:
            context.unsupported("branches that yield different ranks are not modelled")
        sizes = list(zip(first.shape, second.shape, strict=True))
        for axis, (a, b) in enumerate(sizes if is_tosa else ()):
            context.require(f"both branches give the same size (axis {axis})", eq(a, b))
        return context.result(
            [
                a
                if a is b or is_tosa or context.setting.holds(implies(negate(when), eq(a, b)))
                else ite(when, a, b)
                for a, b in sizes
            ],
            lambda index: build.branch(flag.only(), first.at(*index), second.at(*index)),
            position,
        )

    return list(map(result, range(len(context.op.results))))


@defines("scf.for")
def counted_loop(context: Context) -> list[Tensor]:
    lower, upper, step = (context.integer(operand).value for operand in context.operands[:3])
    if not (isinstance(lower, int) and isinstance(upper, int) and isinstance(step, int)) or step < 1:
        context.unsupported("a loop without a constant number of trips is not modelled")
    counter, carried = context.operands[0], context.operands[3:]
    if lower < upper and upper + (lower - upper) % step > counter.sort.limits[1]:
        context.unsupported("a loop whose counter overflows is not modelled")
    for value in range(lower, upper, step):
        if len(context.also_computed) > 16 * MOST_TRIPS or (value - lower) // step >= MOST_TRIPS:
            context.unsupported(f"a loop of more than {MOST_TRIPS} trips is not modelled")
        position = scalar(counter.element, constant(value, counter.sort))
        carried = _run_region(context, context.op.regions[0], [position, *carried])
    context.reduces = True
    return [_copy(context, tensor, position) for position, tensor in enumerate(carried)]


@defines("cf.assert")
def assertion(context: Context) -> list[Tensor]:
    (flag,) = context.operands
    condition, text = flag.only(), "the assertion holds"
    cond = as_condition(context.simplify(condition))
    if context.loop is not None or cond.reads or cond is FALSE or condition.holds & POISONS:
        context.check_each(text, (), lambda _: flag.only())
    else:
        context.require(text, cond, is_assertion=True)
    return []


@defines("builtin.unrealized_conversion_cast")
def reinterpret(context: Context) -> Tensor:
    if len(context.operands) != 1 or len(context.op.results) != 1:
        context.unsupported("only a cast of one value is modelled")
    if context.operands[0].sort is not context.sort:
        context.unsupported(
            f"a cast to {element_of(context.op.results[0])} that changes the width is not modelled"
        )
    return _copy(context, context.operands[0], 0)


@defines("scf.while", "tosa.while_loop", "tosa.variable_read", "tosa.variable_write")
def in_lockstep(context: Context) -> Tensor:
    """These have no formula. The kernel pairs each with one that does the same in the other program."""
    context.unsupported("it is only compared with its counterpart in the other program")
