"""The state of a run that bounds the source's results, and the reasons for which such a run shows nothing."""

from __future__ import annotations

import numpy as np

from tosa_verify.numeric.bounds import Bounds

_LARGE_TENSOR = 1 << 14  # elements


class Unsettled(Exception):
    """The run shows nothing: its course, or whether it is defined, hangs on a value that is left open."""


class Overflow(Unsettled):
    """A float may overflow, in a run that assumes that none does."""


class Bounding:
    """The state of runs that compute bounds. With `finite`, a float that may overflow raises Overflow.

    Bounds widen from layer to layer of a network, far beyond any real error; `has_compounded` says that this has
    begun. A run with a `seed` avoids that, and is then only a sample: each factor of a sum takes one of its bounds.
    """

    def __init__(self, *, finite: bool = False) -> None:
        self.finite = finite
        self.restart(None)

    def restart(self, seed: int | None) -> None:
        """Seed 0 takes every upper bound, 1 every lower one, and the others choose for each element."""
        self.seed, self.has_compounded = seed, False
        self._chance = None if seed is None or seed < 2 else np.random.default_rng(seed)

    def settles_at_once(self, bounds: Bounds) -> bool:
        """Whether a sample takes one of these bounds as the op's result, and does not wait for the next sum.

        It does for a large tensor, where handing bounds and terms on would take ten times the time and the memory.
        """
        return self.seed is not None and bounds.low.size > _LARGE_TENSOR

    def compounded(self, bounds: Bounds) -> Bounds:
        """The bounds of values whose errors the next op multiplies."""
        if not np.any(bounds.low < bounds.high):
            return bounds
        self.has_compounded = True
        if self.seed is None:
            return bounds
        upwards = self.seed == 0 if self._chance is None else self._chance.random(bounds.low.shape) < 0.5
        values = np.where(upwards, bounds.high, bounds.low)
        return Bounds(values, values, bounds.nan)
