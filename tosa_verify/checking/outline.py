"""A function as far as it is modelled: the shape of each value, and the ops that are known only by name."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tosa_verify.checking.identity import Identities, has_hidden_content, is_pure
from tosa_verify.ir import ElementType, Graph, IllegalOp, Op, Spec, TensorType, Type, UnsupportedOp, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.ops import SHAPE_ONLY
from tosa_verify.ops.context import Setting, Tensor
from tosa_verify.ops.elaborate import elaborate, unknown_tensor
from tosa_verify.prover.replay import element_of
from tosa_verify.symbolic.elements import Source
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.terms import Expr, lift

Shape = tuple[Expr, ...]
_RETYPING = ("tensor.cast", "tosa.identity")
_MAKE_INFINITIES = ("tosa.log", "tosa.pow", "tosa.reciprocal", "tosa.rsqrt", "arith.divf")


def declared_shape(kind: Type, name: str) -> Shape | None:
    """With a parameter for each `?`. None for a type that is not modelled, or has no rank."""
    element = element_of(kind)
    sizes = kind.shape if isinstance(kind, TensorType) else ()
    if not isinstance(element, ElementType) or element.kind == "other" or sizes is None:
        return None
    return tuple(variable(f"{name}.dim{axis}", 1) if n is None else lift(n) for axis, n in enumerate(sizes))


def argument_shapes(graph: Graph) -> list[Shape | None]:
    return [declared_shape(value.type, f"arg{position}") for position, value in enumerate(graph.inputs)]


def parameters_in(shapes: Sequence[Shape | None]) -> tuple[Expr, ...]:
    return tuple(dict.fromkeys(size for shape in shapes for size in shape or () if size.atom is not None))


@dataclass
class Outline:
    """`opaque` ops have no modelled shape or legality. Their results count as further inputs, by `labels`.

    A value in `inline` follows from constants and sizes alone; it is no place to cut.
    """

    graph: Graph
    shapes: dict[Value, Shape] = field(default_factory=dict)
    keys: dict[Op, Hashable] = field(default_factory=dict)
    opaque: dict[Op, UnsupportedOp] = field(default_factory=dict)
    labels: dict[Hashable, Value] = field(default_factory=dict)
    effects: list[Op] = field(default_factory=list)
    producers: dict[Value, Op] = field(default_factory=dict)
    aliases: dict[Value, Value] = field(default_factory=dict)
    inline: set[Value] = field(default_factory=set)
    reducing: set[Op] = field(default_factory=set)

    def resolve(self, value: Value) -> Value:
        """The value behind any casts, which change the declared type alone."""
        return self.aliases.get(value, value)

    def uses(self, op: Op) -> list[Value]:
        return [self.resolve(value) for value in op.uses()]

    def has_meaning(self, op: Op) -> bool:
        return op not in self.opaque and op.name not in SHAPE_ONLY

    def live_ops(self) -> list[Op]:
        needed, live, effects = set(map(self.resolve, self.graph.outputs)), [], set(self.effects)
        for op in reversed(self.graph.ops):
            if op in effects or not needed.isdisjoint(op.results):
                needed.update(self.uses(op))
                live.append(op)
        return live[::-1]

    def unbounded(self) -> set[Value]:
        """The floats that may be infinite or NaN although no input is and nothing overflows."""
        found: set[Value] = set()
        for op in self.graph.ops:
            if op in self.opaque or not found.isdisjoint(op.uses()) or any(map(_makes_infinities, op.walk())):
                found.update(v for v in op.results if getattr(element_of(v.type), "is_float", True))
        return found


def _makes_infinities(op: Op) -> bool:
    if op.name == "tosa.clamp":
        return op.attributes.get("min_val") == math.inf or op.attributes.get("max_val") == -math.inf
    numbers = (value for value in op.attributes.values() if isinstance(value, float | np.ndarray))
    return op.name in _MAKE_INFINITIES or not all(np.isfinite(value).all() for value in numbers)


def outline(
    graph: Graph,
    arguments: Sequence[Shape | None],
    spec: Spec,
    identities: Identities,
    names: dict[Hashable, str],
) -> Outline:
    """`names` is shared by the two programs, so that the same op's dynamic sizes are the same parameters."""
    result, setting = Outline(graph), Setting(spec)
    meanings: dict[Value, Tensor] = {}
    seen: Counter[Hashable] = Counter()

    def unknown(value: Value, shape: Shape | None) -> None:
        if shape is not None and declared_shape(element_of(value.type), "") is not None:
            meanings[value] = unknown_tensor(
                Source(f"value {len(meanings)}", element_of(value.type).storage), shape
            )

    def name_only(op: Op, fault: UnsupportedOp) -> None:
        result.opaque[op] = fault
        key = identities.key(op, with_types=True)
        seen[key] += 1
        label: Hashable = (key, seen[key])
        result.keys[op] = label
        if not is_pure(op):
            result.effects.append(op)
        if has_hidden_content(op):
            label = result.keys[op] = op
        elif op in result.effects[-1:]:
            label = result.keys[op] = ("effect", len(result.effects), key)
        elif all(not isinstance(v.type, TensorType) or v.type.is_static for v in op.results):
            result.keys[op] = key
        for position, value in enumerate(op.results):
            name = names.setdefault((label, position), f"{op.label}#{len(names)}")
            unknown(value, declared_shape(value.type, name))
            result.labels[label, position] = value

    for value, shape in zip(graph.inputs, arguments, strict=False):
        unknown(value, shape)
    for op in graph.ops:
        result.producers.update(dict.fromkeys(op.results, op))
        try:
            meaning = elaborate(op, meanings, setting)[0]
        except UnsupportedOp as fault:
            name_only(op, fault)
            continue
        except IllegalOp:
            # The proof of legality stops at this op. What follows only helps to say which layer it is in.
            result.keys[op] = op
            for value in op.results:
                unknown(
                    value, declared_shape(value.type, "") if getattr(value.type, "is_static", True) else None
                )
            continue
        result.keys[op] = identities.key(op, with_types=False)
        (value,) = op.results
        meanings[value] = meaning
        if meaning.depth > max((meanings[used].depth for used in op.uses()), default=0):
            result.reducing.add(op)
        if op.name in _RETYPING:
            result.aliases[value] = result.resolve(op.operands[0])
        if result.has_meaning(op) and (op.name == "tensor.dim" or result.inline.issuperset(op.uses())):
            result.inline.add(value)
    result.shapes = {value: meaning.shape for value, meaning in meanings.items()}
    return result


def legality_problem(name: str, source: Outline, target: Outline, spec: Spec) -> Problem:
    """The two programs without their opaque ops, for a proof of legality and shapes alone."""
    arguments = zip(source.graph.inputs, target.graph.inputs, strict=True)
    pairs = [
        (old, new, source.shapes[old])
        for old, new in arguments
        if old in source.shapes and new in target.shapes
    ]
    for label in {**source.labels, **target.labels}:
        old, new = source.labels.get(label), target.labels.get(label)
        value, shapes = (old, source.shapes) if old is not None else (target.labels[label], target.shapes)
        if value in shapes:
            pairs.append((old or Value(value.type), new or Value(value.type), shapes[value]))
    results = zip(source.graph.outputs, target.graph.outputs, strict=False)
    outputs = [(old, new) for old, new in results if old in source.shapes and new in target.shapes]
    graphs = [
        Graph(
            name,
            tuple((old, new)[side] for old, new, _ in pairs),
            tuple(op for op in program.graph.ops if op in program.keys and op not in program.opaque),
            tuple(pair[side] for pair in outputs),
            program.graph.location,
        )
        for side, program in enumerate((source, target))
    ]
    shapes_of_inputs = tuple(pair[2] for pair in pairs)
    return Problem(name, graphs[0], graphs[1], shapes_of_inputs, spec, parameters_in(shapes_of_inputs))
