"""Poison, as a mask that travels with the values.

An array with poison is *marked*: each element is a record of a value and a cause. Indexing, reshaping and the
like move both alike, and numpy refuses arithmetic on records, so no kernel can overlook poison in silence.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from tosa_verify.executor.numerics import Array

# A cause is 0 for a sound value, or else the number of the op that made the poison, or else this one,
# for a value of which the specification says nothing. Where two meet, the larger stays.
OPEN = np.uint32(2**32 - 1)
SOUND = np.zeros((), np.uint32)


def is_marked(array: Array) -> bool:
    return array.dtype.names is not None


def split(array: Array) -> tuple[Array, Array]:
    """The values, which are 0 where they are poison, and causes that broadcast against them."""
    return (np.asarray(array["value"]), np.asarray(array["cause"])) if is_marked(array) else (array, SOUND)


def worst(*causes: Any) -> Array:
    return np.asarray(reduce(np.maximum, causes, SOUND))


def as_marked(array: Array, causes: Any = SOUND) -> Array:
    values, own = split(np.asarray(array))
    causes = worst(own, causes)
    shape = np.broadcast_shapes(values.shape, causes.shape)
    marked = np.zeros(shape, [("value", values.dtype), ("cause", np.uint32)])
    np.copyto(marked["value"], values, where=causes == 0)
    marked["cause"] = causes
    return marked


def mark(array: Array, causes: Any) -> Array:
    """`array`, with poison wherever there is a cause."""
    return as_marked(array, causes) if np.any(causes) else array


def alike(*arrays: Array) -> list[Array]:
    """All marked if one is, so that numpy can join them."""
    if not any(map(is_marked, arrays)):
        return list(arrays)
    return [array if is_marked(array) else as_marked(array) for array in arrays]


def choose(condition: Array, on_true: Array, on_false: Array) -> Array:
    """`np.where`. The poison of the arm that is not taken is dropped."""
    holds, causes = split(condition)
    chosen = np.where(holds, *alike(on_true, on_false))
    if is_marked(chosen) and not chosen["cause"].any():
        chosen = np.array(chosen["value"])
    return mark(chosen, causes)


def spread(lanes: Array, values: Array) -> Array:
    """An array of the shape of the mask `lanes`, which holds `values` where that is set."""
    whole = np.zeros(lanes.shape, values.dtype)
    whole[lanes] = values
    return whole


def compress(lanes: Array, values: Array) -> Array:
    return np.asarray(np.broadcast_to(values, lanes.shape)[lanes])
