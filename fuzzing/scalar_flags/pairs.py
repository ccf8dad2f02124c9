"""An expression with drawn flags, and a target that is rewritten with or without their leave."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fuzzing.pair import Arrays, Pair, Unsure
from fuzzing.scalar_flags.expressions import (
    ARGUMENTS,
    POISON,
    REWRITING,
    Expression,
    Node,
    forms_of,
    nodes_in,
    results,
    rewrites,
    text_of,
)

_FLAGS = ("reassoc", "arcp", "contract", "nnan", "ninf", "nsz")
_BINARY = ("arith.addf", "arith.addf", "arith.mulf", "arith.mulf", "arith.subf", "arith.divf")
_CONSTANTS = (1.0, 3.0, 41.0, 0.5, 1024.0)
_EDGES = (0.0, -0.0, 1.0, -1.0, 41.0, 40000.0, -40000.0, 65504.0, 2.0**-20, math.inf, -math.inf, math.nan)
_RUNS = 60


@dataclass
class FlaggedPair(Pair):
    origin: str
    source: Expression
    target: Expression

    def __post_init__(self) -> None:
        self._forms = forms_of(self.source), forms_of(self.target)
        # Two equal ops choose the same way, but the judge lets each choose for itself.
        choosing = [node for node in nodes_in(self.target) if node.flags & {*REWRITING, "nsz"}]
        self._repeats_a_choice = len(set(choosing)) < len(choosing)

    def texts(self) -> tuple[str, str]:
        return text_of(self.source), text_of(self.target)

    def inputs(self, chance: random.Random) -> Iterator[Arrays]:
        for run in range(_RUNS):
            numbers = (
                chance.choice(_EDGES) if chance.random() < run / _RUNS else chance.uniform(-50, 50)
                for _ in ARGUMENTS
            )
            yield [np.array(number, np.float16) for number in numbers]

    def fault(self, function: str, inputs: Arrays, reliances: Sequence[str]) -> str | None:
        if self._repeats_a_choice:
            raise Unsure
        arguments = {name: float(array) for name, array in zip(ARGUMENTS, inputs, strict=True)}
        # The sign of a zero that is returned does not count.
        allowed, given = (
            {"0.0" if each == "-0.0" else each for form in forms for each in results(form, arguments)}
            for forms in self._forms
        )
        if POISON in allowed or given <= allowed:
            return None
        return f"the result may be {min(given - allowed)}, which is not among {sorted(allowed)}"


def _flags(chance: random.Random) -> frozenset[str]:
    share = chance.choice((0, 0.3, 0.6, 1))
    return frozenset(flag for flag in _FLAGS if chance.random() < share)


def _expression(chance: random.Random, ops: int, usual: frozenset[str]) -> Expression:
    if not ops:
        return chance.choice(ARGUMENTS) if chance.random() < 0.8 else chance.choice(_CONSTANTS)
    flags = usual if chance.random() < 0.8 else _flags(chance)
    if chance.random() < 0.15:
        return Node(chance.choice(("math.floor", "narrowed")), flags, (_expression(chance, ops - 1, usual),))
    left = chance.randrange(ops)
    operands = tuple(_expression(chance, count, usual) for count in (left, ops - 1 - left))
    return Node(chance.choice(_BINARY), flags, operands)


def _replaced(expression: Expression, change: Callable[[Node], Expression]) -> Expression:
    if not isinstance(expression, Node):
        return expression
    return change(
        expression._replace(operands=tuple(_replaced(each, change) for each in expression.operands))
    )


def _edited(expression: Expression, chance: random.Random) -> tuple[str, Expression]:
    flags, large = _flags(chance), chance.choice(_CONSTANTS)
    nothing = Node("arith.subf", flags, ("a", "a"))
    edits = {
        "rewritten": chance.choice([*rewrites(expression)] or [expression]),
        "rewritten whatever the flags": chance.choice([*rewrites(expression, heed_flags=False)] or ["a"]),
        "flags dropped": _replaced(expression, lambda node: node._replace(flags=node.flags & flags)),
        "flags set": _replaced(expression, lambda node: node._replace(flags=flags)),
        "added and subtracted": Node(
            "arith.subf", flags, (Node("arith.addf", flags, (expression, large)), large)
        ),
        "a - a added": Node("arith.addf", flags, (expression, nothing)),
    }
    if isinstance(expression, Node):
        chosen = chance.choice(list(nodes_in(expression)))
        for name, new in {
            "one op's flags dropped": chosen._replace(flags=chosen.flags & flags),
            "one flag added": chosen._replace(flags=chosen.flags | {chance.choice(_FLAGS)}),
            "operands swapped": chosen._replace(operands=chosen.operands[::-1]),
            "an operand replaced": chosen._replace(
                operands=(*chosen.operands[:-1], chance.choice(ARGUMENTS))
            ),
        }.items():
            edits[name] = _replaced(expression, lambda node, new=new: new if node == chosen else node)  # type: ignore[misc]
    name = "rewritten" if chance.random() < 0.2 else chance.choice(list(edits))
    return name, edits[name]


def with_fastmath(chance: random.Random) -> Pair:
    source = target = _expression(chance, chance.choice((1, 2, 2, 3, 4)), _flags(chance))
    names: list[str] = []
    while len(names) < 4 and (target == source or chance.random() < 0.2):
        name, target = _edited(target, chance)
        names.append(name)
    return FlaggedPair(", ".join(names), source, target)
