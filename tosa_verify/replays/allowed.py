"""Which results the source may give on one input. The executor bounds them op by op, as `executor.leeway` says."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, reduce

import numpy as np

from tosa_verify.executor import Bounding, TooLarge, Unsettled
from tosa_verify.ir import OpFault
from tosa_verify.numeric.bounding import Overflow
from tosa_verify.numeric.bounds import Bounds, bounds_of, causes_of
from tosa_verify.numeric.numerics import Array
from tosa_verify.numeric.poison import split

_SAMPLES = 5


class Allowed:
    """`run` runs the source with `bounding`, and `plain` are its results without.

    With `samples_only`, the source is a network so large that its bounds would be slow to find, and say nothing.
    """

    def __init__(
        self,
        run: Callable[[], list[Array]],
        bounding: Bounding,
        plain: Sequence[Array],
        *,
        samples_only: bool = False,
    ) -> None:
        self._run, self._bounding, self.plain = run, bounding, plain
        self._bounded = None if samples_only else self._attempt(None)
        # Through several layers of sums the bounds say little, and only samples tell a fault from rounding.
        self.is_loose = samples_only or bounding.has_compounded

    def _attempt(self, seed: int | None) -> list[Array] | None:
        """None if the source may be undefined, or its course is left open."""
        self._bounding.restart(seed)
        try:
            return self._run()
        except (OpFault, Unsettled, TooLarge):
            return None

    @cached_property
    def _samples(self) -> list[list[Array]] | None:
        samples = []
        for seed in range(_SAMPLES):
            if (results := self._attempt(seed)) is None:
                return None
            samples.append(results)
        return samples

    @property
    def is_always_defined(self) -> bool:
        """Whether the source is defined, whichever way it settles what is left open."""
        return self._bounded is not None or (self.is_loose and self._samples is not None)

    def excludes(self, actual: Sequence[Array]) -> list[Array]:
        """For each result of the target, the elements that the source cannot give."""
        if self._bounded is None:
            return [np.zeros(result.shape, np.bool_) for result in actual]
        pairs = zip(self._bounded, actual, strict=True)
        return [_is_outside(bounds_of(allowed), causes_of(allowed), given) for allowed, given in pairs]

    def is_far_from(self, actual: Sequence[Array]) -> list[Array]:
        """The elements that are further from all samples of the source than those are from each other."""
        if self._samples is None:
            return [np.zeros(result.shape, np.bool_) for result in actual]
        masks = []
        for given, *samples in zip(actual, self.plain, *self._samples, strict=True):
            low, high, nan = reduce(Bounds.union, map(bounds_of, samples))
            width = np.where(low < high, high.astype(np.float64) - low, 0)
            if width.any():
                low, high = np.fmin(low - width, low), np.fmax(high + width, high)
            masks.append(
                _is_outside(Bounds(low, high, nan), reduce(np.maximum, map(causes_of, samples)), given)
            )
        return masks


def _is_outside(allowed: Bounds, is_free: Array, given: Array) -> Array:
    """Anything may replace the source's poison, but the target's replaces nothing else."""
    values, poison = split(given)
    return np.asarray((is_free == 0) & ((poison != 0) | ~allowed.holds(values)))


def may_overflow(run: Callable[[], list[Array]], bounding: Bounding) -> bool:
    """Whether a float may overflow in `run`, whose `bounding` assumes that none does."""
    bounding.restart(0)
    try:
        run()
    except (OpFault, Unsettled, TooLarge) as error:
        return isinstance(error, Overflow)
    return False
