"""Networks of one block, repeated, whose target rewrites each block alike and may get one of them wrong."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzing.pair import Arrays, Pair

_SHAPE = (2, 3)
_ROWS, _COLUMN, _SINGLE = "tensor<2x3xi32>", "tensor<2x1xi32>", "tensor<1x1xi32>"
_COMMUTING = {
    "bitwise_xor": np.bitwise_xor,
    "bitwise_or": np.bitwise_or,
    "bitwise_and": np.bitwise_and,
    "maximum": np.maximum,
    "minimum": np.minimum,
}
_REDUCING = {"reduce_max": np.max, "reduce_min": np.min}
_INPUT_ROUNDS = 12


@dataclass(frozen=True)
class Block:
    """`join(x, mix(reduce(x), weight)) ^ mask`, where the `x` of the join is the input of the block `skip` earlier."""

    reduce: str
    mix: str
    join: str
    weight: int  # the position of its argument
    mask: int
    skip: int = 0
    is_commuted: bool = False

    def lines(self, n: int) -> list[str]:
        def binary(result: str, op: str, *operands: tuple[str, str]) -> str:
            names, kinds = zip(*(operands[::-1] if self.is_commuted else operands), strict=True)
            return f"%{result} = tosa.{op} {', '.join(names)} : ({', '.join(kinds)}) -> {_ROWS}"

        return [
            f"%c{n} = arith.constant dense<{self.mask}> : {_SINGLE}",
            f"%s{n} = tosa.{self.reduce} %x{n} {{axis = 1 : i32}} : ({_ROWS}) -> {_COLUMN}",
            binary(f"t{n}", self.mix, (f"%s{n}", _COLUMN), (f"%w{self.weight}", _ROWS)),
            binary(f"u{n}", self.join, (f"%x{n - self.skip}", _ROWS), (f"%t{n}", _ROWS)),
            binary(f"x{n + 1}", "bitwise_xor", (f"%u{n}", _ROWS), (f"%c{n}", _SINGLE)),
        ]

    def result(self, earlier: Sequence[NDArray[Any]], weights: Arrays) -> NDArray[Any]:
        mixed = _COMMUTING[self.mix](
            _REDUCING[self.reduce](earlier[-1], axis=1, keepdims=True), weights[self.weight]
        )
        return np.asarray(_COMMUTING[self.join](earlier[-1 - self.skip], mixed) ^ self.mask)


@dataclass
class LayeredPair(Pair):
    """`returned` are the numbers of the blocks whose results the function returns."""

    origin: str
    source: Sequence[Block]
    target: Sequence[Block]
    returned: Sequence[int]
    equal: bool = False

    def _text(self, blocks: Sequence[Block]) -> str:
        arguments = ", ".join(f"%{name}: {_ROWS}" for name in ("x0", *(f"w{n}" for n in range(len(blocks)))))
        results, kinds = (
            ", ".join(f"%x{n + 1}" for n in self.returned),
            ", ".join([_ROWS] * len(self.returned)),
        )
        lines = [line for n, block in enumerate(blocks) for line in block.lines(n)]
        return (
            "\n  ".join(
                [f"func.func @main({arguments}) -> ({kinds}) {{", *lines, f"return {results} : {kinds}"]
            )
            + "\n}\n"
        )

    def texts(self) -> tuple[str, str]:
        return self._text(self.source), self._text(self.target)

    def inputs(self, chance: random.Random) -> Iterator[Arrays]:
        numbers = np.random.default_rng(chance.getrandbits(32))
        for _ in range(_INPUT_ROUNDS):
            reach = chance.choice((4, 1 << 31))
            yield list(numbers.integers(-reach, reach, (1 + len(self.source), *_SHAPE), np.int32))

    def _results(self, blocks: Sequence[Block], inputs: Arrays) -> list[Any]:
        values = [inputs[0]]
        for block in blocks:
            values.append(block.result(values, inputs[1:]))
        return [values[n + 1].tolist() for n in self.returned]

    def fault(self, function: str, inputs: Arrays, reliances: Sequence[str]) -> str | None:
        wanted, got = self._results(self.source, inputs), self._results(self.target, inputs)
        return None if wanted == got else f"the results are {got}, not {wanted}"


def with_repeated_layers(chance: random.Random) -> LayeredPair:
    count, ops = chance.randrange(8, 11), list(_COMMUTING)
    # A join by xor lets a fault in any block reach the result.
    join = chance.choice(("bitwise_xor", "bitwise_xor", chance.choice(ops)))
    first = Block(chance.choice(list(_REDUCING)), chance.choice(ops), join, 0, chance.choice((0, 5, -1)))
    source = [replace(first, weight=n) for n in range(count)]
    target = [replace(block, is_commuted=True) for block in source]
    returned = [*chance.sample(range(count), chance.choice((0, 0, 1, 2))), count - 1]
    if chance.random() < 0.45:
        return LayeredPair("each layer commuted", source, target, returned, equal=True)
    place = chance.randrange(count)
    changes: dict[str, Any] = {
        "reduce": chance.choice(list(_REDUCING)),
        "mix": chance.choice(ops),
        "weight": chance.randrange(count),
        "mask": first.mask ^ 1,
        "skip": min(place, 1),
    }
    changed = chance.choice(list(changes))
    # A fault that each later layer repeats makes a second kind of repeated layer.
    for n in range(place, chance.choice((place + 1, place + 1, count))):
        target[n] = replace(target[n], **{changed: changes[changed]})
    return LayeredPair(f"another {changed} in a layer", source, target, returned)
