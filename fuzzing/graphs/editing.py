"""Changed copies of a graph. They share its values and its other ops."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.generating.builder import element_of
from tosa_verify.generating.choices import Misfit
from tosa_verify.ir import AffineMap, Block, Graph, Op, Value, element_type
from tosa_verify.ir.edges import edges, within
from tosa_verify.ir.opdefs import AttributeKind

_POISON_FLAGS = ("nsw", "nuw", "nnan", "ninf")


def _rebuilt(block: Block, change: Callable[[Op], Op], use: Callable[[Value], Value]) -> Block:
    ops = (
        replace(
            op,
            operands=tuple(map(use, op.operands)),
            regions=tuple(_rebuilt(r, change, use) for r in op.regions),
        )
        for op in map(change, block.ops)
    )
    return Block(block.arguments, tuple(ops), tuple(map(use, block.results)))


def replace_uses(graph: Graph, old: Value, new: Value, added: Sequence[Op] = ()) -> Graph:
    """The ops `added` come right after the one that makes `old`, and keep using it."""
    place = next((n + 1 for n, op in enumerate(graph.ops) if old in op.results), 0)
    rest = _rebuilt(
        Block((), graph.ops[place:], graph.outputs), lambda op: op, lambda v: new if v is old else v
    )
    return replace(graph, ops=(*graph.ops[:place], *added, *rest.ops), outputs=rest.results)


def _siblings(op: Op) -> list[str]:
    """The ops that are declared as this one is."""
    own, dialect = BUILT_IN[op.name], op.name.partition(".")[0]
    form = (own.operands, own.results, own.required, own.regions)
    return [
        name
        for name, other in BUILT_IN.items()
        if other is not own and name.partition(".")[0] == dialect
        if (other.operands, other.results, other.required, other.regions) == form
    ]


def _near(value: Any, op: Op, chance: random.Random) -> Any:
    element = element_of(op.results[0])
    if isinstance(value, np.ndarray):
        changed = value.copy()
        position = chance.randrange(value.size)
        changed.flat[position] = _near(value.flat[position].item(), op, chance)
        return changed
    return chance.choice(
        within(element, value + 1, value - 1, -value, value * 1.001, chance.choice(edges(element)))
    )


def _changed_list(items: tuple[Any, ...], chance: random.Random) -> tuple[Any, ...]:
    """Two items swapped, or 1 moved between them: either often keeps the result's shape."""
    if len(items) < 2:
        raise Misfit
    changed, (first, second) = list(items), chance.sample(range(len(items)), 2)
    if all(isinstance(item, int) for item in items) and chance.random() < 0.6:
        changed[first] += 1
        changed[second] -= chance.randrange(2)
    else:
        changed[first], changed[second] = changed[second], changed[first]
    return tuple(changed)


def _changed_attribute(op: Op, name: str, chance: random.Random) -> Any:
    declared, value = BUILT_IN[op.name].attributes[name], op.attributes.get(name)
    match declared.kind:
        case AttributeKind.BOOL if declared.required:
            return not value
        case AttributeKind.ENUM:
            return chance.choice([case for case in declared.cases if case != value])
        case AttributeKind.ENUMS if not declared.required:
            # The judge runs each program in one way only, so it cannot weigh a flag that gives an op a choice.
            return (chance.choice([case for case in declared.cases if case in _POISON_FLAGS]),)
        case AttributeKind.INTEGER if value is not None:
            return value + chance.choice((1, -1))
        case AttributeKind.NUMBER | AttributeKind.ELEMENTS:
            return _near(value, op, chance)
        case AttributeKind.TYPE:
            return element_type(chance.choice(("f16", "f32", "i32", "i48")))
        case AttributeKind.INTEGERS | AttributeKind.SIZES if value:
            return _changed_list(tuple(value), chance)
        case AttributeKind.MAPS if value:
            n = chance.randrange(len(value))
            return (
                *value[:n],
                AffineMap(value[n].dimensions, _changed_list(value[n].results, chance)),
                *value[n + 1 :],
            )
    raise Misfit


def _walk(graph: Graph) -> Iterator[Op]:
    return (inner for op in graph.ops for inner in op.walk() if inner.name in BUILT_IN and inner.results)


def damaged(graph: Graph, chance: random.Random) -> tuple[str, Graph]:
    """One op changed or dropped, at any depth. The copy may be illegal, and may also mean the same."""
    if not (ops := list(_walk(graph))):
        raise Misfit
    op, way = chance.choice(ops), chance.choice(("sibling", "attribute", "attribute", "swap", "drop"))
    alike = [value for value in op.operands if value.type == op.results[0].type]
    new, forwarded = op, op.results[0]
    if way == "sibling" and (siblings := _siblings(op)):
        name = chance.choice(siblings)
        kept = {key: value for key, value in op.attributes.items() if key in BUILT_IN[name].attributes}
        new = replace(op, name=name, attributes=kept, spelling=None)
    elif way == "attribute" and (names := list(BUILT_IN[op.name].attributes)):
        name = chance.choice(names)
        new = replace(
            op, attributes={**op.attributes, name: _changed_attribute(op, name, chance)}, spelling=None
        )
    elif way == "swap" and len({*op.operands}) > 1:
        new = replace(op, operands=_changed_list(op.operands, chance))
    elif way == "drop" and alike:
        forwarded = chance.choice(alike)
    else:
        raise Misfit
    body = _rebuilt(
        Block((), graph.ops, graph.outputs),
        lambda each: new if each is op else each,
        lambda value: forwarded if value is op.results[0] else value,
    )
    return f"{way} in {op.name}", replace(graph, ops=body.ops, outputs=body.results)
