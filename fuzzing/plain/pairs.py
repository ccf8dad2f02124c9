"""Two modules of the small language, their judge, and how one is damaged."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fuzzing.pair import Arrays, Pair, Undefined
from fuzzing.plain.language import LIST, OPS, Expression, Module, run, text_of

_BYTES = (0, 1, -1, 2, 3, 7, -5, 100, 127, -128)


@dataclass
class PlainPair(Pair):
    """All public functions take the same arguments: one byte, two bytes or two lists."""

    origin: str
    source: Module
    target: Module
    never_defined: bool = False

    def __post_init__(self) -> None:
        self.public = [name for name, function in self.source.items() if not function.is_private]
        self.is_module = len(self.source) > 1 or len(self.target) > 1

    def texts(self) -> tuple[str, str]:
        return text_of(self.source), text_of(self.target)

    def inputs(self, chance: random.Random) -> Iterator[Arrays]:
        kinds = list(self.source["main"].arguments.values())
        if LIST in kinds:
            for sizes in itertools.product(range(9), (0, 1, 2, 5)):
                yield [np.array(chance.choices(_BYTES, k=size), int) for size in sizes]
            return
        for values in itertools.product(range(-128, 128) if len(kinds) == 1 else _BYTES, repeat=len(kinds)):
            yield list(map(np.array, values))

    def fault(self, function: str, inputs: Arrays, reliances: Sequence[str]) -> str | None:
        arguments = [array.tolist() for array in inputs]
        expected = run(self.source, function, arguments)
        try:
            actual = run(self.target, function, arguments)
        except Undefined as fault:
            return f"the target is undefined: {fault}"
        return None if actual == expected else f"the result is {actual}, not {expected}"


def damaged(expression: Expression, chance: random.Random) -> Expression:
    """With one number or op changed, or two operands swapped. It keeps its type, and may keep its meaning."""
    if not isinstance(expression, tuple):
        if isinstance(expression, str):
            return expression
        return min(max(expression + chance.choice((1, -1)), -128), 127)
    op, *operands = expression
    inner = [n for n, operand in enumerate(operands) if not isinstance(operand, str)]
    if inner and chance.random() < 0.7:
        position = chance.choice(inner)
        operands[position] = damaged(operands[position], chance)
        return (op, *operands)
    if op not in OPS:
        return (op, *reversed(operands))
    if len(set(OPS[op].operands)) == 1 and chance.random() < 0.3:
        return (op, *reversed(operands))
    siblings = [name for name, other in OPS.items() if other[:2] == OPS[op][:2] and name != op]
    return (chance.choice(siblings or [op]), *operands)
