"""Runs a region on some of the lanes of its scalars.

In the body of a Linalg op or of a nest of loops, the kernels get a scalar as an array with one *lane* for each point
of the loops, and a condition may differ between lanes. A region then runs on just the lanes that enter it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from tosa_verify.ir import ElementType, Value
from tosa_verify.numeric.limits import TRIP_LIMIT, TooLarge
from tosa_verify.numeric.numerics import Array
from tosa_verify.numeric.poison import choose, compress, spread
from tosa_verify.numeric.site import Site


class Runnable(Protocol):
    reads: tuple[Value, ...]

    def run(self, given: Mapping[Value, Array]) -> list[Array]: ...


def run_on(lanes: Array, region: Runnable, given: Mapping[Value, Array]) -> list[Array]:
    """The results of `region`, which mean something only in `lanes`. At least one of those is set."""
    if lanes.all():
        return region.run(given)
    scalars = [value for value in region.reads if isinstance(value.type, ElementType)]
    lanes = np.broadcast_to(lanes, np.broadcast_shapes(lanes.shape, *(given[each].shape for each in scalars)))
    entering = {**given, **{value: compress(lanes, given[value]) for value in scalars}}
    return [spread(lanes, result) for result in region.run(entering)]


def merge(lanes: Array, new: Sequence[Array], old: Sequence[Array]) -> list[Array]:
    return list(new) if lanes.all() else [choose(lanes, a, b) for a, b in zip(new, old, strict=True)]


def bind(names: Sequence[Value], arrays: Sequence[Array]) -> dict[Value, Array]:
    return dict(zip(names, arrays, strict=True))


def count_unforeseen_trips(site: Site, count: int = 1) -> None:
    """For a loop whose length depends on data."""
    state, limit = site.context.state, min(site.context.mode.trips, TRIP_LIMIT)
    state.unforeseen_trips += count
    if state.unforeseen_trips > limit:
        raise TooLarge(f"the loops have not ended after {limit:,} trips", site.op.location)
