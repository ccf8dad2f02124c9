"""Branches, loops, assertions and variables.

In the body of a Linalg op a scalar is an array with one *lane* for each point of the loops, and a condition may
differ between lanes. A region then runs on just the lanes that enter it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Site, Step, element_of, together, unchanged
from tosa_verify.executor.limits import TRIP_LIMIT, TooLarge
from tosa_verify.executor.numerics import Array, Shape, UndefinedResult, wide
from tosa_verify.executor.poison import choose, compress, spread
from tosa_verify.executor.regions import Region
from tosa_verify.ir import Block, ElementType, IllegalOp, TensorType, Value

_TRUE = np.ones((), np.bool_)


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

        return Region([Step(site.op, _effect((), fail), (), Value(site.result))], starts, {})


def _shapes(site: Site, values: Sequence[Value]) -> list[Shape]:
    return [site.context.shapes[value] for value in values]


def _captured(site: Site, *regions: Region) -> tuple[Value, ...]:
    arguments = {argument for block in site.op.regions for argument in block.arguments}
    return tuple(dict.fromkeys(value for each in regions for value in each.reads if value not in arguments))


def _run_on(lanes: Array, region: Region, given: Mapping[Value, Array]) -> list[Array]:
    """The results of `region`, which mean something only in `lanes`. At least one of those is set."""
    if lanes.all():
        return region.run(given)
    scalars = [value for value in region.reads if isinstance(value.type, ElementType)]
    lanes = np.broadcast_to(lanes, np.broadcast_shapes(lanes.shape, *(given[each].shape for each in scalars)))
    entering = {**given, **{value: compress(lanes, given[value]) for value in scalars}}
    return [spread(lanes, result) for result in region.run(entering)]


def _merge(lanes: Array, new: Sequence[Array], old: Sequence[Array]) -> list[Array]:
    return list(new) if lanes.all() else [choose(lanes, a, b) for a, b in zip(new, old, strict=True)]


def _bind(names: Sequence[Value], arrays: Sequence[Array]) -> dict[Value, Array]:
    return dict(zip(names, arrays, strict=True))


def _one_condition(site: Site, value: Value) -> None:
    shape = site.context.shapes[value]
    if prod(shape) != 1 or element_of(value).bits != 1:
        site.illegal("a condition is one i1", f"it is {TensorType(element_of(value), shape)}")


def _branch(site: Site) -> Sequence[Kernel | Step]:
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
            site.unsupported("a shape that depends on the branch is not modelled")
        site.illegal("both branches give the same shapes", f"they give {shapes} and {others}")
    captured = _captured(site, *legal)

    def run(condition: Array, *arrays: Array) -> list[Array]:
        holds, results = site.sound(condition, "a condition"), []
        for block, region, lanes in zip(op.regions, regions, (holds, ~holds), strict=True):
            if lanes.any():
                if isinstance(region, IllegalOp):
                    raise region
                given = _bind((*inputs, *captured), arrays) | dict(zip(block.arguments, arrays, strict=False))
                results.append(_run_on(lanes, region, given))
        return results[0] if len(results) == 1 else _merge(holds, *results)

    return together(shapes, run, (*op.operands, *captured), any(region.has_effect for region in legal))


def _keeps_shapes(site: Site, before: Sequence[Shape], after: Sequence[Value]) -> None:
    if list(before) != (shapes := _shapes(site, after)):
        if site.op.name == "tosa.while_loop":
            site.illegal(f"the body keeps the shapes {list(before)}", f"it gives {shapes}")
        site.unsupported("a shape that changes from trip to trip is not modelled")


def _count_trip(site: Site, *, foreseen: bool = False) -> None:
    state = site.context.state
    state.trips += 1
    state.unforeseen_trips += not foreseen
    if state.unforeseen_trips > site.context.mode.trips or state.trips > TRIP_LIMIT:
        raise TooLarge(f"the loops have not ended after {state.trips - 1:,} trips", site.op.location)


def _for(site: Site) -> Sequence[Kernel]:
    (block,), shapes = site.op.regions, site.shapes[3:]
    body = _plan_body(site, block, [(), *shapes], site.op.operands[3:])
    _keeps_shapes(site, shapes, body.results)
    captured = _captured(site, body)
    foreseen = all(site.known(position) is not None for position in range(3))

    def run(*arrays: Array) -> list[Array]:
        counter, upper, step = (wide(site.sound(bound, "a loop's bound")) for bound in arrays[:3])
        site.require(step > 0, "a loop's step is > 0", step)
        carried, outer = list(arrays[3 : len(site.shapes)]), _bind(captured, arrays[len(site.shapes) :])
        lanes = np.asarray(counter < upper)
        while lanes.any():
            _count_trip(site, foreseen=foreseen)
            arguments = _bind(block.arguments, [np.asarray(counter).astype(arrays[0].dtype), *carried])
            carried = _merge(lanes, _run_on(lanes, body, outer | arguments), carried)
            if (lanes & (counter > site.elements[0].limits[1] - step)).any():
                site.unsupported("a loop whose counter overflows is not modelled")
            counter = np.asarray(counter + step)
            lanes = np.asarray(lanes & (counter < upper))
        return carried

    return together(shapes, run, (*site.op.operands, *captured), body.has_effect)


def _while(site: Site) -> Sequence[Kernel]:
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
        carried, outer = list(arrays[: len(site.shapes)]), _bind(captured, arrays[len(site.shapes) :])
        lanes: Array = _TRUE
        results: list[Array] = []
        while True:
            condition, *forwarded = _run_on(lanes, test, outer | _bind(first.arguments, carried))
            results = _merge(lanes, forwarded, results)
            lanes = np.asarray(lanes & site.sound(condition, "a condition"))
            if not lanes.any():
                return results
            _count_trip(site)
            carried = _run_on(lanes, body, outer | _bind(second.arguments, results))

    return together(shapes, run, (*site.op.operands, *captured), test.has_effect or body.has_effect)


def _effect(shape: Shape, run: Callable[..., Array]) -> Kernel:
    return Kernel(shape, run, None, has_effect=True)


def _assert(site: Site) -> Kernel:
    condition, known = f"the assertion {site.attributes.get('msg', '')!r} holds", site.known(0)
    if known is not None and not known.item() and not site.context.conditional:
        site.illegal(condition, "it fails at these sizes")

    def check(holds: Array) -> Array:
        if not site.sound(holds, "a condition").all():
            raise UndefinedResult(site.op, f"{condition}, but it fails")
        return _TRUE

    return _effect((), check)


def _variable(site: Site) -> tuple[str, Shape, Array | None]:
    name, accessed = site.attributes["name"], (*site.op.operands, *site.op.results)[0]
    if name not in site.context.variables:
        site.illegal("a variable is declared", f"{name!r} is not")
    declared, initial = site.context.variables[name]
    if not declared.is_static:
        site.unsupported("a variable of dynamic shape is not modelled")
    element, shape = declared.element.storage, tuple(declared.shape or ())
    site.equal("the element type", element_of(accessed).name, "the variable's", element.name)
    if initial is None:
        return name, shape, None
    return name, shape, np.broadcast_to(site.numerics.store(initial, element), shape)


def _read_variable(site: Site) -> Kernel:
    name, shape, initial = _variable(site)

    def read() -> Array:
        if (contents := site.context.state.variables.get(name, initial)) is None:
            raise UndefinedResult(site.op, f"a variable is written before it is read, but {name!r} is not")
        return contents

    return _effect(shape, read)


def _write_variable(site: Site) -> Kernel:
    name, shape, _ = _variable(site)
    site.equal("the input's shape", list(site.shapes[0]), "the variable's", list(shape))

    def write(contents: Array) -> Array:
        site.context.state.variables[name] = contents
        return _TRUE

    return _effect((), write)


PLANNERS: dict[str, Planner] = {
    "cf.assert": _assert,
    "scf.for": _for,
    "scf.if": _branch,
    "scf.while": _while,
    "tosa.cond_if": _branch,
    "tosa.while_loop": _while,
    "tosa.variable_read": _read_variable,
    "tosa.variable_write": _write_variable,
}
