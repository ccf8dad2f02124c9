"""Two `while` loops are equal if they start alike, and test and step alike whatever they carry."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

from tosa_verify.ir import Block, Graph, Op, TensorType, Value, element_type
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Program, declared_shape, element_of
from tosa_verify.ops.elaborate import declared_sizes
from tosa_verify.ops.tensors import Tensor, Unfolding
from tosa_verify.symbolic.terms import Cond

LOOPS = ("tosa.while_loop", "scf.while")


def _as_test(op: Op) -> Block | None:
    """The first region, so that it yields one scalar. None unless it passes on just what it was given."""
    block = op.regions[0]
    condition, *forwarded = block.results
    if op.name == "scf.while" and tuple(forwarded) != block.arguments:
        return None
    if not isinstance(condition.type, TensorType):
        return Block(block.arguments, block.ops, (condition,))
    scalar, flag = Value(TensorType(element_type("i1"), ())), Value(element_type("i1"))
    steps = (
        Op("tosa.reshape", (condition,), (scalar,), {"new_shape": ()}),
        Op("tensor.extract", (scalar,), (flag,)),
    )
    return Block(block.arguments, (*block.ops, *steps), (flag,))


def _keeping_types(body: Block, carried: Sequence[Value]) -> Block:
    pairs = zip(body.results, carried, strict=True)
    casts = {
        n: Op("tensor.cast", (value,), (Value(each.type),))
        for n, (value, each) in enumerate(pairs)
        if isinstance(each.type, TensorType)
    }
    results = (casts[n].results[0] if n in casts else value for n, value in enumerate(body.results))
    return Block(body.arguments, (*body.ops, *casts.values()), tuple(results))


def _form(value: Value) -> tuple[bool, object]:
    """Equal values may differ in this, as in signedness, and ops then treat them differently."""
    element = element_of(value.type)
    return isinstance(value.type, TensorType), element and element.storage


def _rewired(op: Op, new: Callable[[Value], Value]) -> Op:
    regions = tuple(
        Block(b.arguments, tuple(_rewired(inner, new) for inner in b.ops), tuple(map(new, b.results)))
        for b in op.regions
    )
    return replace(op, operands=tuple(map(new, op.operands)), regions=regions)


def subgraph(
    name: str,
    inputs: Sequence[Value],
    ops: Sequence[Op],
    outputs: Sequence[Value],
    renamed: dict[Value, Value],
) -> Graph:
    """These ops as a function of `inputs`, which take the place of the values that are `renamed`."""

    def new(value: Value) -> Value:
        return renamed.get(value, value)

    return Graph(name, tuple(inputs), tuple(_rewired(op, new) for op in ops), tuple(map(new, outputs)))


def _steps(
    whole: Problem,
    loops: tuple[Op, Op],
    captured: Sequence[dict[Value, Hashable]],
    constants: Sequence[Sequence[Op]],
) -> list[Problem] | None:
    """One problem for the test and one for the body.

    For each loop, `captured` has the outer values that it uses, of which those with one label are equal, and
    `constants` the outer ops without operands that it uses.
    """
    outer = {label: Value(value.type) for side in captured for value, label in side.items()}
    # Both regions take what the target declares, which its body must then be shown to keep.
    carried = [Value(value.type) for value in loops[1].results]
    is_static = all(not isinstance(value.type, TensorType) or value.type.is_static for value in carried)
    if not is_static and [op.name for op in loops] == ["scf.while", "tosa.while_loop"]:
        return None  # only the source may change a size from trip to trip
    bodies = [loops[0].regions[1], _keeping_types(loops[1].regions[1], carried)]
    problems = []
    for blocks in ([_as_test(op) for op in loops], bodies):
        graphs = []
        for block, labels, ops in zip(blocks, captured, constants, strict=True):
            if block is None or len(block.arguments) != len(carried):
                return None
            renamed = {value: outer[label] for value, label in labels.items()}
            renamed.update(zip(block.arguments, carried, strict=True))
            if any(_form(old) != _form(new) for old, new in renamed.items()):
                return None
            graphs.append(
                subgraph(whole.name, (*carried, *outer.values()), (*ops, *block.ops), block.results, renamed)
            )
        shapes = [declared_shape(value.type, f"carried{n}") for n, value in enumerate(graphs[0].inputs)]
        known = tuple(shape for shape in shapes if shape is not None)
        parameters = tuple(size for shape in known for size in shape if size.atom is not None)
        if len(known) < len(shapes):
            return None
        problems.append(
            Problem(whole.name, graphs[0], graphs[1], known, whole.spec, parameters, floats=whole.floats)
        )
    return problems


def _starts_as_declared(program: Program, loop: Op, holds: Callable[[Cond], bool]) -> bool:
    types = [value.type for value in loop.results]
    if any([value.type for value in block.arguments] != types for block in loop.regions):
        return False
    return len(types) == len(loop.operands) and all(
        value in program.tensors
        and (
            not isinstance(kind, TensorType)
            or all(holds(cond) for _, cond in declared_sizes(program.tensors[value], kind))
        )
        for value, kind in zip(loop.operands, types, strict=True)
    )


def in_lockstep(
    whole: Problem,
    sides: tuple[tuple[Program, Op], tuple[Program, Op]],
    unfolding: Unfolding,
    viewed: Mapping[Tensor, Tensor],
    holds: Callable[[Cond], bool],
) -> list[Problem] | None:
    """What is left to prove of the source's op and the target's. None unless they are loops that start alike."""
    (source, old), (target, new) = sides
    if any(op.name not in LOOPS or not program.is_plain(op) for program, op in sides):
        return None

    def may_be_poison(tensor: Tensor) -> bool:
        tensor = unfolding.representative(tensor)
        if tensor in viewed:
            return may_be_poison(viewed[tensor])
        results = ((p, value) for p in (source, target) for op in p.sees_poison for value in op.results)
        return any(program.handles.get(value) is tensor for program, value in results)

    starts = [[unfolding.representative(program.handles[v]) for v in op.operands] for program, op in sides]
    if (
        source.effects[old] != target.effects[new]
        or starts[0] != starts[1]
        or not _starts_as_declared(target, new, holds)
        # A region's inputs are taken as no poison.
        or old in source.sees_poison
        or any(may_be_poison(target.handles[value]) for value in target.uses[new])
    ):
        return None
    constants = [list(dict.fromkeys(filter(None, map(p.constant, p.uses[op])))) for p, op in sides]
    captured: list[dict[Value, Hashable]] = [
        {v: unfolding.representative(p.handles[v]) for v in p.uses[op] if not p.constant(v)}
        for p, op in sides
    ]
    return _steps(whole, (old, new), captured, constants)
