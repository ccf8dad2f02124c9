"""A program is a function of named choices, so it can be made again, varied and shrunk by changing them.

A choice is a position in a list of options, of which the first is the plainest.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

Option = TypeVar("Option")
# Decides a choice that was not given, from its topic and the positions that it may have.
Fill = Callable[[str, Sequence[int]], int]
Rates = Mapping[str, Sequence[float]]
Label = str | Callable[[Any], str | None] | None

# The topics that all ops share. Each attribute is a topic of its own.
SIZE, RANK, TYPE, DYNAMIC, KERNEL = "size", "rank", "type", "dynamic", "kernel"
SOURCE, VALUE, SHARING, RARE = "source", "value", "sharing", "rare"


class Misfit(Exception):
    """These choices give no legal program."""


def plainest(topic: str, positions: Sequence[int]) -> int:
    return positions[0]


class Choices:
    """Those of one op.

    A feature names what an option adds to the plainest program, such as "stride" or "i8". `features` has those
    that were chosen, by choice, and `offered` all that could have been, each with a choice that brings it.
    `implied` has the features that the op inherits with its operand from the op before it. `topics` has
    the topic of each choice that was free.
    """

    def __init__(self, given: Mapping[str, int], fill: Fill) -> None:
        self._given, self._fill = given, fill
        self.made: dict[str, int] = {}
        self.features: dict[str, str] = {}
        self.offered: dict[tuple[str, int], str] = {}
        self.implied: set[str] = set()
        self.topics: dict[str, str] = {}

    def pick(
        self,
        name: str,
        options: Sequence[Option],
        topic: str,
        label: Label = None,
        allowed: Callable[[Option], bool] | None = None,
    ) -> Option:
        positions: Sequence[int] = range(len(options))
        if allowed:
            positions = [position for position in positions if allowed(options[position])]
        if not positions:
            raise Misfit
        if (given := self.made.get(name, self._given.get(name))) is not None:
            # One that is out of range stays off the plainest option, and so keeps its feature.
            chosen = given if given in positions else positions[(given % len(positions) or -1) * (given > 0)]
        else:
            chosen = self._fill(topic, positions) if len(positions) > 1 else positions[0]
        self.made[name] = chosen
        if len(options) > 1:
            self.topics[name] = topic
        for position in positions if label else ():
            feature = label(options[position]) if callable(label) else label
            if position and feature:
                self.offered[name, position] = feature
                if position == chosen:
                    self.features[name] = feature
        return options[chosen]

    def flag(self, name: str, topic: str, label: str | None = None) -> bool:
        return self.pick(name, (False, True), topic, label or name)

    def on_request(self, name: str, options: Sequence[Option], topic: str, label: Label) -> Option:
        """As `pick`, for a costly feature: unless the choice is given, it is the plainest option."""
        self.made.setdefault(name, self._given.get(name, 0))
        return self.pick(name, options, topic, label)

    def size(self, name: str, largest: int) -> int:
        """One that is given may exceed `largest`, as it may have been inherited."""
        self.made[name] = self._given[name] if name in self._given else self._fill(SIZE, range(largest))
        self.topics[name] = SIZE
        return self.made[name] + 1

    def inherit(self, name: str, position: int, feature: str | None = None) -> None:
        """Records the choice that would give the op, when it stands alone, the operand that it has now."""
        self.made[name] = position
        if position and feature:
            self.implied.add(feature)


# How often a topic's choices leave the plainest option. Each program draws one rate for each topic.
_ATTRIBUTE_RATES = (0.0, 0.5, 0.5, 1.0)
WILD: Rates = {
    SIZE: (1.0, 1.0, 0.85, 0.85, 0.6),
    RANK: (0.8,),
    TYPE: (0.75,),
    DYNAMIC: (0.0, 0.0, 0.0, 0.0, 0.0, 0.15, 0.5, 1.0),
    SOURCE: (0.0, 0.0, 0.5, 0.5, 1.0),
    VALUE: (0.3, 0.7, 1.0, 1.0),
    SHARING: (0.0, 0.0, 0.0, 0.5),
    RARE: (0.0, 0.0, 0.0, 0.0, 0.0, 0.5),
}
# For programs of several ops, whose faults would drown in those that each op has with odd types and sizes.
TAME = {**WILD, TYPE: (0.0, 0.7), DYNAMIC: (*[0.0] * 8, 0.3, 1.0), SOURCE: (0.0, 0.0, 0.4)}


class Swarm:
    """Random choices for one program. Whole topics are switched on and off, which reaches more than even odds do."""

    def __init__(self, chance: random.Random, rates: Rates = WILD) -> None:
        self._chance, self._rates = chance, rates
        self._drawn: dict[str, float] = {}

    def __call__(self, topic: str, positions: Sequence[int]) -> int:
        chance = self._chance
        if topic not in self._drawn:
            self._drawn[topic] = chance.choice(self._rates.get(topic, _ATTRIBUTE_RATES))
        if len(positions) == 1 or chance.random() >= self._drawn[topic]:
            return positions[0]
        # Earlier options are the more usual ones.
        share = chance.random() ** (1 if topic == SIZE else chance.choice((1, 3)))
        return positions[1 + int(share * (len(positions) - 1))]


class Typical:
    """Sizes that differ, so that a mix-up shows. The `varied` topics take their second option."""

    def __init__(self, *varied: str, attributes: bool = False) -> None:
        self._varied, self._attributes, self._sizes = {RANK, KERNEL, *varied}, attributes, 0

    def __call__(self, topic: str, positions: Sequence[int]) -> int:
        if topic == SIZE and len(positions) > 1:
            self._sizes += 1
            return positions[1 + (self._sizes - 1) % (len(positions) - 1)]
        varied = topic in self._varied or (self._attributes and topic not in WILD)
        return positions[min(len(positions) - 1, varied)]
