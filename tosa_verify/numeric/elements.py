"""Tensors that give single elements on demand."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from math import prod
from typing import Protocol

import numpy as np

from tosa_verify.ir import ElementType
from tosa_verify.numeric.limits import check_size
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape, wrap

_MOST_REMEMBERED = 512  # elements of a tensor whose hashes are kept


class Elements(Protocol):
    @property
    def shape(self) -> Shape: ...

    def at(self, index: ArrayIndex) -> Array:
        """The elements at `index`: one int array an axis, all of the shape that the result has."""
        ...


def grid(shape: Shape) -> ArrayIndex:
    """The index of every element."""
    return tuple(np.indices(shape, sparse=True))


def index_shape(index: ArrayIndex) -> Shape:
    return np.broadcast(*index).shape if index else ()


@dataclass(frozen=True, eq=False)
class Dense:
    """The elements of an array."""

    values: Array

    @property
    def shape(self) -> Shape:
        return self.values.shape

    def at(self, index: ArrayIndex) -> Array:
        return np.asarray(self.values[index])

    def array(self) -> Array:
        check_size(self.shape, "the tensor")
        return self.values


@dataclass(frozen=True)
class Pattern:
    """A tensor of any size, each element of which is a hash of the seed and its index.

    The hash chooses from `palette`, or without one from all of an integer type or from [-2, 2].
    `planted` overrides single elements.
    """

    element: ElementType
    shape: Shape
    seed: int
    palette: tuple[int | float, ...] | None = None
    planted: Mapping[tuple[int, ...], int | float] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "planted", dict(self.planted))  # not every mapping can be pickled

    def at(self, index: ArrayIndex) -> Array:
        with np.errstate(all="ignore"):
            values = self._choose(_hash(self.seed, index))
            for place, value in self.planted.items():
                matches = (np.equal(axis, wanted) for axis, wanted in zip(index, place, strict=True))
                values = np.where(reduce(np.logical_and, matches, np.array(True)), self._typed(value), values)
        return np.asarray(values)

    def array(self) -> Array:
        check_size(self.shape, "the tensor")
        is_small = prod(self.shape) <= _MOST_REMEMBERED
        with np.errstate(all="ignore"):
            hashes = _all_hashes(self.seed, self.shape) if is_small else _hash(self.seed, grid(self.shape))
            values = np.array(self._choose(hashes))
            planted = self._typed(list(self.planted.values())) if self.planted else ()
        for place, value in zip(self.planted, planted, strict=True):
            if all(0 <= index < size for index, size in zip(place, self.shape, strict=True)):
                values[place] = value
        return values

    def _choose(self, hashes: Array) -> Array:
        if self.palette is not None:
            choices = ((hashes >> np.uint64(32)) * np.uint64(len(self.palette))) >> np.uint64(32)
            return np.asarray(self._typed(self.palette)[choices.astype(np.intp)])
        if self.element.is_float:
            return self.element.round((hashes >> np.uint64(11)) * 2.0**-51 - 2.0)
        return wrap(hashes, self.element)

    def _typed(self, numbers: object) -> Array:
        if self.element.is_float:
            return self.element.round(np.array(numbers, np.float64))
        # The low bits count, so that -1 may stand for the highest unsigned value.
        return wrap(np.asarray(np.array(numbers, object) % 2**64).astype(np.uint64), self.element)


@lru_cache(maxsize=2048)
def _all_hashes(seed: int, shape: Shape) -> Array:
    """Each replay takes the same seeds, and for a small tensor hashing would be much of a run."""
    return _hash(seed, grid(shape))


def _hash(seed: int, index: ArrayIndex) -> Array:
    state = _mix(np.asarray(seed % 2**64, np.uint64) + np.uint64(0x9E3779B97F4A7C15))
    for axis in index:
        positions = np.asarray(axis)
        # An axis that was only broadcast repeats itself, so hash it once.
        distinct = positions[tuple(slice(None if stride else 1) for stride in positions.strides)]
        state = _mix(state + (distinct.astype(np.uint64) + np.uint64(1)) * np.uint64(0xD1B54A32D192ED03))
    return np.broadcast_to(state, index_shape(index))


def _mix(state: Array) -> Array:
    """The finaliser of SplitMix64."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(state ^ (state >> np.uint64(31)))
