"""A loop, and what tiling, peeling, reversing or running it in parallel makes of it, as it is or damaged."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fuzzing.loops.nests import Index, Loop, Update, run, text_of
from fuzzing.loops.tiled_sums import around_a_tiled_sum
from fuzzing.pair import Arrays, Pair, Undefined

_UPDATES = ("addi", "addi", "subi", "maxsi", "xori", "set", "cancel", "look_up")
_LAST: Index = ("subi", "n", 1)
_PLACES: Sequence[Index] = ("i", "i", "i", 0, 0, _LAST, ("subi", _LAST, "i"), ("floordivsi", "i", 2))


@dataclass
class LoopPair(Pair):
    origin: str
    source: Sequence[Loop]
    target: Sequence[Loop]
    on_buffers: bool
    is_copied: bool  # whether the target starts from a copy of `x`, and not from unwritten memory

    def __post_init__(self) -> None:
        self.is_module = self.on_buffers  # buffers become tensors when a whole file is checked

    def texts(self) -> tuple[str, str]:
        target = text_of(self.target, on_buffers=self.on_buffers, is_copied=self.is_copied)
        return text_of(self.source, on_buffers=False), target

    def inputs(self, chance: random.Random) -> Iterator[Arrays]:
        for size in [*range(14)] * 2:
            yield [np.array([chance.randint(-128, 127) for _ in range(size)], int)]

    def fault(self, function: str, inputs: Arrays, reliances: Sequence[str]) -> str | None:
        expected = run(self.source, inputs[0].tolist())
        try:
            actual = run(self.target, inputs[0].tolist(), is_copied=self.is_copied)
        except Undefined as fault:
            return f"the target is undefined: {fault}"
        return None if actual == expected else f"the result is {actual}, not {expected}"


def _at(update: Update, counter: Index) -> Update:
    def moved(index: Index) -> Index:
        if isinstance(index, tuple):
            return index[0], moved(index[1]), moved(index[2])
        return counter if index == "i" else index

    return Update(moved(update.written), update.op, moved(update.old), moved(update.read))


def _rewrites(update: Update, lower: int, tile: int) -> dict[str, list[Loop]]:
    length: Index = ("minsi", tile, ("subi", "n", "t"))
    whole: Index = ("maxsi", lower, ("muli", ("floordivsi", "n", tile), tile))
    in_tile = Loop("j", 0, length, 1, _at(update, ("addi", "t", "j")))
    guarded = _at(update, ("addi", "t", "j"))._replace(guard=("subi", _LAST, ("addi", "t", "j")))
    return {
        "kept": [Loop("i", lower, "n", 1, update)],
        "tiled": [Loop("t", lower, "n", tile, in_tile)],
        "guarded": [Loop("t", lower, "n", tile, Loop("j", 0, tile, 1, guarded))],
        "guarded by affine.if": [
            Loop("t", lower, "n", tile, Loop("j", 0, tile, 1, guarded, is_affine=True), is_affine=True)
        ],
        "strip-mined": [
            Loop("t", lower, "n", tile, Loop("i", "t", ("minsi", ("addi", "t", tile), "n"), 1, update))
        ],
        "interleaved": [Loop("t", 0, tile, 1, Loop("i", ("addi", "t", lower), "n", tile, update))],
        "peeled": [Loop("i", lower, whole, 1, update), Loop("i", whole, "n", 1, update)],
        "reversed": [Loop("j", lower, "n", 1, _at(update, ("subi", ("addi", _LAST, lower), "j")))],
    }


def _nudged(index: Index, chance: random.Random) -> Index:
    return "addi", index, chance.choice((1, -1))


def _damaged(each: Loop, chance: random.Random) -> Loop:
    """With one bound, step, place or guard off by one."""
    part = chance.choice(("lower", "upper", "step", "body", "body"))
    if part == "step":
        return each._replace(step=each.step + 1)
    if part == "lower":
        return each._replace(lower=_nudged(each.lower, chance))
    if part == "upper":
        return each._replace(upper=_nudged(each.upper, chance))
    if isinstance(body := each.body, Loop):
        return each._replace(body=_damaged(body, chance))
    old, read = _nudged(body.old, chance), _nudged(body.read, chance)
    bodies = [body._replace(old=old), body._replace(read=read)]
    if body.guard is not None:
        bodies.append(body._replace(guard=_nudged(body.guard, chance)))
    return each._replace(body=chance.choice(bodies))


def around_a_loop(chance: random.Random) -> Pair:
    if chance.random() < 0.2:
        return around_a_tiled_sum(chance)
    written, lower = chance.choice(_PLACES), chance.choice((0, 0, 1))
    old = written if chance.random() < 0.9 else chance.choice(_PLACES)
    update = Update(written, chance.choice(_UPDATES), old, chance.choice(_PLACES))
    origin, target = chance.choice(list(_rewrites(update, lower, chance.randint(2, 4)).items()))
    on_buffers = chance.random() < 0.5
    if on_buffers and chance.random() < 0.4:
        origin, target = f"{origin}, parallel", [loop._replace(is_parallel=True) for loop in target]
    if chance.random() < 0.45:
        position = chance.randrange(len(target))
        origin, target[position] = f"{origin}, damaged", _damaged(target[position], chance)
    # Dropping the copy is most nearly right where the loop ignores what it overwrites.
    is_copied = not on_buffers or chance.random() < (0.4 if update.op in ("set", "cancel") else 0.9)
    if not is_copied:
        origin = f"{origin}, in unwritten memory"
    return LoopPair(origin, [Loop("i", lower, "n", 1, update)], target, on_buffers, is_copied)
