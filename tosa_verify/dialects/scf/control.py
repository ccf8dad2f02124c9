"""Branches and loops."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.scf.lanes import bind, count_unforeseen_trips, merge, run_on
from tosa_verify.dialects.scf.summary import Summary
from tosa_verify.ir import Block, IllegalOp, Op, TensorType, UnsupportedOp, Value, element_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import expect_types, types_of
from tosa_verify.ir.opdefs.model import EFFECT, FLAG, PLAIN, Elements, scalar_port, value_ports
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.kernel import DONE, Kernel, Step, effect_kernel, together, unchanged
from tosa_verify.numeric.numerics import Array, Shape
from tosa_verify.numeric.planning import OpenSize
from tosa_verify.numeric.regions import Region
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context, provided
from tosa_verify.ops.elaborate import declared_sizes, nested
from tosa_verify.ops.movement import copied
from tosa_verify.ops.recurrence import NoSummary
from tosa_verify.ops.tensors import Tensor, scalar
from tosa_verify.scalar import build
from tosa_verify.scalar.indexing import as_condition
from tosa_verify.scalar.terms import YES, Term, constant, formula
from tosa_verify.symbolic.integers import ceil_div, maximum
from tosa_verify.symbolic.logic import all_of, eq, ge, implies, ite, negate
from tosa_verify.symbolic.terms import FALSE, TRUE, Cond

family = Family("scf")


# --- Signatures


I1 = element_type("i1")


def _check_scf_if(op: Op) -> None:
    for name, block in zip(("then", "else"), op.regions, strict=True):
        expect_types(op, f"the {name} region takes", block.arguments, [])
        expect_types(op, f"the {name} region yields", block.results, types_of(op.results))


def _check_scf_for(op: Op) -> None:
    carried, body = types_of(op.operands[3:]), op.regions[0]
    expect_types(op, "the results are", op.results, carried)
    expect_types(op, "the body takes", body.arguments, [op.operands[0].type, *carried])
    expect_types(op, "the body yields", body.results, carried)


def _check_scf_while(op: Op) -> None:
    (before, after), inits, results = op.regions, types_of(op.operands), types_of(op.results)
    expect_types(op, "the before region takes", before.arguments, inits)
    expect_types(op, "the before region yields", before.results, [I1, *results])
    expect_types(op, "the after region takes", after.arguments, results)
    expect_types(op, "the after region yields", after.results, inits)


family.declare(
    "if",
    [scalar_port("condition", None, Elements.BOOL)],
    [value_ports("results")],
    PLAIN,
    regions=("then", "else"),
    rule=_check_scf_if,
)
# The body takes the counter, then the carried values.
family.declare(
    "for",
    [
        *(scalar_port(name, "T", Elements.SIGNLESS) for name in ("lower", "upper", "step")),
        value_ports("inits"),
    ],
    [value_ports("results")],
    PLAIN,
    regions=("body",),
    rule=_check_scf_for,
    parallel=FLAG.optional,
    unsigned=FLAG.optional,
)
# `before` yields the condition, then the values that go on to `after` or become the results.
family.declare(
    "while",
    [value_ports("inits")],
    [value_ports("results")],
    EFFECT,
    regions=("before", "after"),
    rule=_check_scf_while,
)
family.mark("for if while", no_arithmetic=True)
family.mark("while", Role.WHILE_LOOP)
family.mark("for", Role.COUNTED_LOOP)


# --- Symbolic meanings


MOST_TRIPS = 1024
_FEW_TRIPS = 64


def _run_region(
    context: Context,
    block: Block,
    arguments: Sequence[Tensor],
    taken: Term = YES,
    ignored: dict[Op, frozenset[Value]] | None = None,
) -> list[Tensor]:
    """The tensors that a region yields. Its conditions and checks count only where it is `taken`.

    `ignored` is filled with the values that each of its ops ignores.
    """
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
        if ignored is not None:
            ignored[op] = meaning.ignored
    return [values[value] for value in block.results]


def _only_where(taken: Term, tensor: Tensor) -> Tensor:
    return Tensor(tensor.shape, tensor.element, lambda index: build.branch(taken, tensor.at(*index), 0))


@family.meaning("scf.if")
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
        return [copied(context, tensor, position) for position, tensor in enumerate(arm)]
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


def _unrolled(context: Context, counters: range) -> list[Tensor]:
    counter, carried = context.operands[0], context.operands[3:]
    for value in counters:
        if len(context.also_computed) > 16 * MOST_TRIPS:
            context.unsupported("its loops have too many trips to go through one by one")
        position = scalar(counter.element, constant(value, counter.sort))
        carried = _run_region(context, context.op.regions[0], [position, *carried])
    context.reduces |= len(counters) > 1
    return [copied(context, tensor, position) for position, tensor in enumerate(carried)]


def _one_trip(context: Context, counter: Term) -> list[Tensor]:
    """Lowering makes such a loop for each axis of size 1. It ignores what the loops inside it ignore."""
    (body,), ignored = context.op.regions, dict[Op, frozenset[Value]]()
    arguments = [scalar(context.operands[0].element, counter), *context.operands[3:]]
    carried = _run_region(context, body, arguments, ignored=ignored)
    needed = set(body.results)
    for op in reversed(body.ops):
        if not needed.isdisjoint(op.results):
            needed.update(value for value in op.uses() if value not in ignored[op])
    starts = zip(context.op.operands[3:], body.arguments[1:], strict=True)
    needed.update(context.op.operands[:3], [start for start, argument in starts if argument in needed])
    context.ignored = frozenset(context.op.uses()).difference(needed)
    return [copied(context, tensor, position) for position, tensor in enumerate(carried)]


@family.meaning("scf.for")
def counted_loop(context: Context) -> list[Tensor]:
    """A loop is summarised. Only a short one on scalars, or one that has no summary, is gone through trip by trip."""
    lower, upper, step = (context.integer(operand) for operand in context.operands[:3])
    if lower.reads or upper.reads or step.reads or not context.setting.holds(ge(step, 1)):
        context.unsupported(
            "a loop whose bounds depend on data, or whose step may be below 1, is not modelled"
        )
    if context.attributes.get("unsigned") and not context.setting.holds(all_of([ge(lower, 0), ge(upper, 0)])):
        context.unsupported("an unsigned loop whose bounds may have their top bit set is not modelled")
    count = maximum(ceil_div(upper - lower, step), 0)
    end = lower + count * step
    if not context.setting.holds(eq(context.simplify.integer(formula(end, context.operands[0].sort)), end)):
        context.unsupported("a loop whose counter may overflow is not modelled")
    numbers = [bound.value for bound in (lower, upper, step) if isinstance(bound.value, int)]
    counters = range(*numbers) if len(numbers) == 3 and count.range[1] <= MOST_TRIPS else None
    if counters is not None and context.attributes.get("parallel") and len(counters) > 1:
        counters = None  # going through it in order would hide a race
    on_scalars = not any(isinstance(value.type, TensorType) for value in context.op.results)
    if count.value == 1:
        sort = context.operands[0].sort
        return _one_trip(context, formula(lower, sort) if counters is None else constant(counters[0], sort))
    if counters is not None and len(counters) <= (_FEW_TRIPS if on_scalars else 0):
        return _unrolled(context, counters)
    try:
        return list(Summary(context, lower, step, count).results())
    except NoSummary as reason:
        if counters is None:
            context.unsupported(f"a loop is not modelled if {reason}")
    except UnsupportedOp:
        if counters is None or len(counters) > _FEW_TRIPS:
            raise
    return _unrolled(context, counters)


@family.meaning("scf.while")
def in_lockstep(context: Context) -> Tensor:
    """These have no formula. The kernel pairs each with one that does the same in the other program."""
    context.unsupported("it is only compared with its counterpart in the other program")


# --- Numpy kernels


def _plan_block(site: Site, block: Block, shapes: Sequence[Shape]) -> Region:
    """A block that may never run."""
    context = replace(site.context, conditional=True, depth=site.context.depth + 1)
    if site.op.name in ("tosa.cond_if", "tosa.while_loop"):
        site.level_check("the depth of nesting", context.depth, 6)
    for argument, shape in zip(block.arguments, shapes, strict=True):
        site.declares(argument, shape)
        context.shapes[argument] = shape
    return Region(
        [step for op in block.ops for step in context.plan(context, op)], block.results, context.known
    )


def _plan_body(site: Site, block: Block, shapes: Sequence[Shape], starts: Sequence[Value]) -> Region:
    """The body of an scf loop needs to be legal at these sizes only if it is entered."""
    try:
        return _plan_block(site, block, shapes)
    except IllegalOp as fault:
        if site.op.name == "tosa.while_loop":
            raise

        def fail(fault: IllegalOp = fault) -> Array:
            raise fault

        return Region([Step(site.op, effect_kernel((), fail), (), Value(site.result))], starts, {})


def _shapes(site: Site, values: Sequence[Value]) -> list[Shape]:
    return [site.context.shapes[value] for value in values]


def _captured(site: Site, *regions: Region) -> tuple[Value, ...]:
    arguments = {argument for block in site.op.regions for argument in block.arguments}
    return tuple(dict.fromkeys(value for each in regions for value in each.reads if value not in arguments))


def _one_condition(site: Site, value: Value) -> None:
    shape = site.context.shapes[value]
    if prod(shape) != 1 or stored_element(value).bits != 1:
        site.illegal("a condition is one i1", f"it is {TensorType(stored_element(value), shape)}")


@family.kernel("scf.if")
def plan_branch(site: Site) -> Sequence[Kernel | Step]:
    context, op = site.context, site.op
    _one_condition(site, op.operands[0])
    inputs = op.operands[1:]
    if op.name == "scf.if" and (known := site.known(0)) is not None:
        # Only the branch that is taken needs to be legal at these sizes. Its ops take this one's place.
        block = op.regions[0 if known.item() else 1]
        steps = [step for inner in block.ops for step in context.plan(context, inner)]
        return [*steps, *(unchanged(context.shapes[value], value) for value in block.results)]
    regions: list[Region | IllegalOp] = []
    for block in op.regions:
        try:
            regions.append(_plan_block(site, block, site.shapes[1:] if block.arguments else ()))
        except IllegalOp as fault:
            if op.name != "scf.if" or any(isinstance(each, IllegalOp) for each in regions):
                raise
            regions.append(fault)
    legal = [region for region in regions if isinstance(region, Region)]
    shapes = _shapes(site, legal[0].results)
    if (others := _shapes(site, legal[-1].results)) != shapes:
        if op.name == "scf.if":
            raise OpenSize(op, "a shape that depends on the branch is not modelled", op.operands[0])
        site.illegal("both branches give the same shapes", f"they give {shapes} and {others}")
    captured = _captured(site, *legal)

    def run(condition: Array, *arrays: Array) -> list[Array]:
        holds, results = site.sound(condition, "a condition"), []
        for block, region, lanes in zip(op.regions, regions, (holds, ~holds), strict=True):
            if lanes.any():
                if isinstance(region, IllegalOp):
                    raise region
                given = bind((*inputs, *captured), arrays) | dict(zip(block.arguments, arrays, strict=False))
                results.append(run_on(lanes, region, given))
        return results[0] if len(results) == 1 else merge(holds, *results)

    return together(shapes, run, (*op.operands, *captured), any(region.has_effect for region in legal))


def _keeps_shapes(site: Site, before: Sequence[Shape], after: Sequence[Value]) -> None:
    if list(before) != (shapes := _shapes(site, after)):
        if site.op.name == "tosa.while_loop":
            site.illegal(f"the body keeps the shapes {list(before)}", f"it gives {shapes}")
        site.unsupported("a shape that changes from trip to trip is not modelled")


@family.kernel("scf.for")
def plan_for(site: Site) -> Sequence[Kernel]:
    from tosa_verify.dialects.scf.counted import plan_counted_loop  # most programs with a branch have no loop

    return plan_counted_loop(site)


@family.kernel("scf.while")
def plan_while(site: Site) -> Sequence[Kernel]:
    first, second = site.op.regions
    if site.op.name == "tosa.while_loop":  # scf.while with a first region that hands on its arguments
        first = Block(first.arguments, first.ops, (*first.results, *first.arguments))
    test = _plan_block(site, first, site.shapes)
    _one_condition(site, test.results[0])
    shapes = _shapes(site, test.results[1:])
    body = _plan_body(site, second, shapes, site.op.operands)
    _keeps_shapes(site, site.shapes, body.results)
    captured = _captured(site, test, body)

    def run(*arrays: Array) -> list[Array]:
        carried, outer = list(arrays[: len(site.shapes)]), bind(captured, arrays[len(site.shapes) :])
        lanes: Array = DONE
        results: list[Array] = []
        while True:
            condition, *forwarded = run_on(lanes, test, outer | bind(first.arguments, carried))
            results = merge(lanes, forwarded, results)
            lanes = np.asarray(lanes & site.sound(condition, "a condition"))
            if not lanes.any():
                return results
            count_unforeseen_trips(site)
            carried = run_on(lanes, body, outer | bind(second.arguments, results))

    return together(shapes, run, (*site.op.operands, *captured), test.has_effect or body.has_effect)
