"""Two `while` loops are equal if they start with equal values, and their tests and bodies agree on any values."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Block, Graph, Op, TensorType, Value, element_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.identity import makes_poison, reads_bits_of_nans
from tosa_verify.kernel.legality import is_as_declared
from tosa_verify.kernel.pairing import before_a_stop
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Program, declared_shape, element_of
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.refinement import resolved_alike
from tosa_verify.kernel.rule import Derivation, require, rule
from tosa_verify.kernel.statements import SameOp
from tosa_verify.ops.context import BOOLEAN
from tosa_verify.ops.elaborate import declared_sizes
from tosa_verify.ops.tensors import unknown_tensor


def is_loop(op: Op) -> bool:
    return BUILT_IN.role(op) is Role.WHILE_LOOP


def _as_test(op: Op) -> Block:
    """The region that tests whether to go on, rewritten to yield just one scalar condition."""
    block = op.regions[0]
    condition, *forwarded = block.results
    passes_on = BUILT_IN.follows_tosa(op) or tuple(forwarded) == block.arguments
    require(passes_on, "the test passes on what it is given")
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
    """Whether a value is a tensor, and its storage type. Ops treat equal bits differently if these differ."""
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
) -> list[Problem]:
    """One problem for the two loops' tests, and one for their bodies.

    `captured` has, for each loop, the outer values that it uses, each with a label. Values with the same label are
    equal. `constants` has, for each loop, the outer constants that it uses.
    """
    outer = {label: Value(value.type) for side in captured for value, label in side.items()}
    # The carried values get the types that the target declares. The casts of `_keeping_types` then make the proof
    # show that the target's body keeps those types.
    carried = [Value(value.type) for value in loops[1].results]
    is_static = all(not isinstance(value.type, TensorType) or value.type.is_static for value in carried)
    require(
        is_static or list(map(BUILT_IN.follows_tosa, loops)) != [False, True],
        "the target may change a size from trip to trip if the source may",
    )
    bodies = [loops[0].regions[1], _keeping_types(loops[1].regions[1], carried)]
    problems = []
    for blocks in ([_as_test(op) for op in loops], bodies):
        graphs = []
        for block, labels, ops in zip(blocks, captured, constants, strict=True):
            renamed = {value: outer[label] for value, label in labels.items()}
            renamed.update(zip(block.arguments, carried, strict=True))
            require(
                all(_form(old) == _form(new) for old, new in renamed.items()), "both take values of one type"
            )
            graphs.append(
                subgraph(whole.name, (*carried, *outer.values()), (*ops, *block.ops), block.results, renamed)
            )
        # A TOSA loop of the source carries no empty tensor.
        least = [BUILT_IN.least_size(loops[0])] * len(carried) + [0] * len(outer)
        shapes = [declared_shape(v.type, f"carried{n}", least[n]) for n, v in enumerate(graphs[0].inputs)]
        known = tuple(shape for shape in shapes if shape is not None)
        parameters = tuple(size for shape in known for size in shape if size.atom is not None)
        require(len(known) == len(shapes), "each value that the regions take has a rank")
        problems.append(
            replace(whole, source=graphs[0], target=graphs[1], shapes=known, parameters=parameters)
        )
    return problems


def _require_declared_starts(reader: Reader, loop: Op) -> None:
    """Requires each initial value of the target's loop to have the type that the loop's regions declare."""
    context, types = reader.context, [value.type for value in loop.results]
    are_alike = all([v.type for v in block.arguments] == types for block in loop.regions)
    require(are_alike, "the regions take the types of the results")
    for value, kind in zip(loop.operands, types, strict=True):
        require(value in context.target.shapes, "each start has a rank")
        if isinstance(kind, TensorType):
            sizes = declared_sizes(unknown_tensor("start", BOOLEAN, context.target.shapes[value]), kind)
            require(all(context.holds(cond) for _, cond in sizes), "each start has the declared sizes")


def _captured(reader: Reader, program: Program, loop: Op) -> dict[Value, Hashable]:
    """A label for each outer value that a loop uses, other than constants. Values with the same label are equal."""
    labels: dict[Value, Hashable] = {}
    for value in program.uses[loop]:
        if not program.constant(value):
            base, up_to_zero_sign, _ = reader.resolve(value)
            labels[value] = base if not up_to_zero_sign and reader.have_one_shape(value, base) else value
    return labels


@rule
def in_lockstep(reader: Reader, old: Op, new: Op) -> Derivation[SameOp]:
    """A `while` loop does what the source's does if both start with equal values, and their tests and bodies agree.

    They must agree on any carried values, since no loop invariant is used. The tests and the bodies become two
    problems of their own, which the judgement has as hypotheses.
    """
    context, source, target = reader.context, reader.context.source, reader.context.target
    are_loops = all(is_loop(op) and is_as_declared(op, context.problem.spec) for op in (old, new))
    require(
        are_loops and old in source.effects and new in target.effects, "each program has one of the loops"
    )
    require(source.effects[old] == target.effects[new], "both have the same place among the effects")
    require(len(old.operands) == len(new.operands) == len(old.results), "both carry as many values")
    up_to_zero_sign, _ = resolved_alike(reader, list(zip(old.operands, new.operands, strict=True)))
    require(not up_to_zero_sign, "both start with the same zeros")
    _require_declared_starts(reader, new)
    # The two problems take their inputs to be the same bit for bit, which a NaN need not be.
    require(not reads_bits_of_nans(old) and not reads_bits_of_nans(new), "neither reads the bits of a NaN")
    shapes = [
        (source.shapes.get(a), target.shapes[b])
        for a, b in zip(old.results, new.results, strict=True)
        if b in target.shapes
    ]
    require(
        all(of_source is None or len(of_source) == len(of_target) for of_source, of_target in shapes),
        "the results have one rank",
    )
    sides = (source, old), (target, new)
    takes_poison = any(not p.poisoned.isdisjoint((*p.uses[op], *op.results)) for p, op in sides)
    inner = replace(
        context.problem,
        assumptions=(),
        assume_finite=False,
        any_types=True,  # the whole target has been held to the tables
        tolerance=0,
        is_inner=True,
        takes_poison=takes_poison or any(makes_poison(op) for _, op in sides),
    )
    constants = [list(dict.fromkeys(filter(None, map(p.constant, p.uses[op])))) for p, op in sides]
    of_source, of_target = (_captured(reader, *side) for side in sides)
    problems = _steps(inner, (old, new), [of_source, of_target], constants)
    equal = [
        *zip(old.operands, new.operands, strict=True),
        *((a, b) for a in of_source for b in of_target if of_source[a] is of_target[b]),
    ]
    return Derivation(SameOp(old, new), (*problems, *before_a_stop(context, old, new, equal)))
