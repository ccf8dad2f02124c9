"""A float sum that loops add up tile by tile. The judge lists every value that each program may give."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from fuzzing.pair import Arrays, Pair

Order = Literal["any", "parallel", "forwards", "backwards"]
_ORDERS: Sequence[Order] = ("any", "parallel", "forwards", "backwards")
TOTAL = "tensor<f16>"


class Tiles(NamedTuple):
    """A loop over tiles of `size` terms, which begin at `starts`.

    A Linalg op adds one up in `any` order, and so does a `parallel` loop.
    """

    starts: range
    size: int
    order: Order


def _add(left: float, right: float) -> float:
    return float(np.float16(left) + np.float16(right))


@cache
def _in_any_order(terms: tuple[float, ...]) -> frozenset[float]:
    found = set(terms if len(terms) == 1 else ())
    for first, second in itertools.combinations(range(len(terms)), 2):
        others = (term for position, term in enumerate(terms) if position not in (first, second))
        found |= _in_any_order(tuple(sorted((*others, _add(terms[first], terms[second])))))
    return frozenset(found)


def _totals(loops: Sequence[Tiles], x: Sequence[float], start: float) -> set[float]:
    totals = {start}
    for loop in loops:
        for tile in (x[at : at + loop.size] for at in loop.starts):
            if loop.order in ("any", "parallel"):
                totals = {each for total in totals for each in _in_any_order((total, *tile))}
                continue
            for term in tile if loop.order == "forwards" else reversed(tile):
                totals = {_add(total, term) for total in totals}
    return totals


def _tile_text(loop: Tiles) -> str:
    """Adds `%tile` to `%sum`, which gives `%next`."""
    tile = f"tensor<{loop.size}xf16>"
    if loop.order == "any":
        return f"%next = linalg.reduce {{ arith.addf }} ins(%tile : {tile}) outs(%sum : {TOTAL}) dimensions = [0]"
    if loop.order == "parallel":
        return f"""%zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %size = arith.constant {loop.size} : index
    %old = tensor.extract %sum[] : {TOTAL}
    %new = scf.parallel (%j) = (%zero) to (%size) step (%one) init (%old) -> f16 {{
      %term = tensor.extract %tile[%j] : {tile}
      scf.reduce(%term : f16) {{
      ^bb0(%left: f16, %right: f16):
        %joined = arith.addf %left, %right : f16
        scf.reduce.return %joined : f16
      }}
    }}
    %next = tensor.insert %new into %sum[] : {TOTAL}"""
    place = "j" if loop.order == "forwards" else f"{loop.size - 1} - j"
    return f"""%next = affine.for %j = 0 to {loop.size} iter_args(%part = %sum) -> {TOTAL} {{
      %place = affine.apply affine_map<(j) -> ({place})>(%j)
      %term = tensor.extract %tile[%place] : {tile}
      %old = tensor.extract %part[] : {TOTAL}
      %new = arith.addf %old, %term : f16
      %written = tensor.insert %new into %part[] : {TOTAL}
      affine.yield %written : {TOTAL}
    }}"""


def _text(loops: Sequence[Tiles], length: int) -> str:
    terms = f"tensor<{length}xf16>"
    parts = (
        f"""  %s{n + 1} = affine.for %i = 0 to {len(loop.starts)} iter_args(%sum = %s{n}) -> {TOTAL} {{
    %at = affine.apply affine_map<(i) -> (i * {loop.starts.step} + {loop.starts.start})>(%i)
    %tile = tensor.extract_slice %x[%at] [{loop.size}] [1] : {terms} to tensor<{loop.size}xf16>
    {_tile_text(loop)}
    affine.yield %next : {TOTAL}
  }}"""
        for n, loop in enumerate(loops)
    )
    head = f"func.func @main(%x: {terms}, %s0: {TOTAL}) -> {TOTAL} {{"
    return "\n".join([head, *parts, f"  return %s{len(loops)} : {TOTAL}", "}\n"])


@dataclass
class TiledSumPair(Pair):
    origin: str
    source: Sequence[Tiles]
    target: Sequence[Tiles]
    length: int

    def texts(self) -> tuple[str, str]:
        return _text(self.source, self.length), _text(self.target, self.length)

    def inputs(self, chance: random.Random) -> Iterator[Arrays]:
        for _ in range(12):
            start, *terms = (
                chance.uniform(-1, 1) * 10 ** chance.randint(0, 3) for _ in range(self.length + 1)
            )
            yield [np.array(terms, np.float16), np.array(start, np.float16)]

    def fault(self, function: str, inputs: Arrays, reliances: Sequence[str]) -> str | None:
        x, start = inputs[0].tolist(), float(inputs[1])
        with np.errstate(all="ignore"):
            allowed, given = (_totals(loops, x, start) for loops in (self.source, self.target))
        wrong = given - allowed
        return f"the result may be {min(wrong)}, which the source never gives" if wrong else None


def around_a_tiled_sum(chance: random.Random) -> Pair:
    size, count = chance.choice(((2, 2), (2, 3), (3, 2), (2, 4)))
    length, starts = size * count, range(0, size * count, size)
    tiles = Tiles(starts, size, chance.choice(_ORDERS))
    peeled = [tiles._replace(starts=starts[:-1]), Tiles(starts[-1:], size, chance.choice(_ORDERS))]
    rewrites = {
        "kept": [tiles],
        "peeled": peeled,
        "the last tile first": peeled[::-1],
        "the tiles reversed": [tiles._replace(starts=starts[::-1])],
        "other tiles": [Tiles(range(0, length, count), count, tiles.order)],
        "a tile short": peeled[:1],
        "overlapping tiles": [tiles._replace(starts=range(count))],
    }
    (origin,) = chance.choices(list(rewrites), [3, 3, 1, 1, 1, 1, 1])
    source = [Tiles(starts, size, chance.choice(_ORDERS[:3]))]
    return TiledSumPair(f"a tiled sum, {origin}", source, rewrites[origin], length)
