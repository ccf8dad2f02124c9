"""Numbered pairs. The seed, the number and the families in use decide each."""

from __future__ import annotations

import random
from collections.abc import Callable, Collection, Mapping, Sequence

from fuzzing.graphs.pairs import compiled, edited
from fuzzing.layers import with_repeated_layers
from fuzzing.loops.pairs import around_a_loop
from fuzzing.pair import Pair
from fuzzing.plain.modules import with_private_functions
from fuzzing.plain.rewrites import around_a_division, around_an_empty_tensor
from fuzzing.scalar_flags.pairs import with_fastmath
from fuzzing.sums.pairs import around_a_sum

# The share of each family, in percent. Without a compiler, a `compiled` pair is drawn from `graphs`.
SHARES = {
    "sums": 35,
    "graphs": 20,
    "compiled": 6,
    "loops": 10,
    "empty": 12,
    "undefined": 5,
    "modules": 5,
    "layers": 2,
    "fastmath": 5,
}
_DRAW: Mapping[str, Callable[[random.Random], Pair]] = {
    "sums": around_a_sum,
    "graphs": edited,
    "compiled": edited,
    "loops": around_a_loop,
    "empty": around_an_empty_tensor,
    "undefined": around_a_division,
    "modules": with_private_functions,
    "layers": with_repeated_layers,
    "fastmath": with_fastmath,
}


def pairs(
    seed: int, numbers: Sequence[int], families: Collection[str] = tuple(SHARES), opt: str | None = None
) -> dict[int, tuple[str, Pair]]:
    """Each with its family. The compiler runs on all of its pairs together."""
    chances = {number: random.Random(f"{seed} {number}") for number in numbers}
    names = [name for name in SHARES if name in families]
    drawn = {n: chance.choices(names, [SHARES[name] for name in names])[0] for n, chance in chances.items()}
    made = compiled(opt, {n: chances[n] for n in numbers if drawn[n] == "compiled"}) if opt else {}
    return {
        n: (
            "graphs" if family == "compiled" and n not in made else family,
            made.get(n) or _DRAW[family](chances[n]),
        )
        for n, family in drawn.items()
    }
