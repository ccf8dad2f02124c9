"""Poison, as a mask that travels with the values.

An array with poison is *marked*: each element is a record of a value and a cause. Indexing, reshaping and the
like move both alike, and numpy refuses arithmetic on records, so no kernel can overlook poison in silence.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from tosa_verify.numeric.numerics import Array

# A cause is 0 for a sound value, or else the number of the op that made the poison, or else this one,
# for a value of which the specification says nothing. Where two meet, the larger stays.
OPEN = np.uint32(2**32 - 1)
# This one is for an element that has one of several values, which `bounds` keeps in more fields of its record.
BOUNDED = np.uint32(2**32 - 2)
SOUND = np.zeros((), np.uint32)


def is_marked(array: Array) -> bool:
    return array.dtype.names is not None


def split(array: Array) -> tuple[Array, Array]:
    """The values, which are 0 where they are poison, and causes that broadcast against them."""
    if array.dtype.names is None:
        return array, SOUND
    values, causes = np.asarray(array["value"]), np.asarray(array["cause"])
    return values, causes if _is_only_marked(array) else np.where(causes == BOUNDED, OPEN, causes)


def _is_only_marked(array: Array) -> bool:
    return array.dtype.names == ("value", "cause")


def worst(*causes: Any) -> Array:
    return np.asarray(reduce(np.maximum, causes, SOUND))


def as_marked(array: Array, causes: Any = SOUND) -> Array:
    array = np.asarray(array)
    values, own = split(array)
    shape = np.broadcast_shapes(values.shape, np.shape(causes))
    if is_marked(array):
        marked = np.array(np.broadcast_to(array, shape))
    else:
        marked = np.zeros(shape, [("value", values.dtype), ("cause", np.uint32)])
        marked["value"] = values
    is_spoiled = np.asarray(causes != 0)
    np.copyto(marked["value"], np.zeros((), values.dtype), where=is_spoiled)
    np.copyto(marked["cause"], worst(own, causes), where=is_spoiled, casting="unsafe")
    return marked


def mark(array: Array, causes: Any) -> Array:
    """`array`, with poison wherever there is a cause."""
    return as_marked(array, causes) if np.any(causes) else array


def unmarked(array: Array) -> Array:
    """The plain values, if the marks say nothing."""
    return np.asarray(array["value"]) if _is_only_marked(array) and not array["cause"].any() else array


def alike(*arrays: Array) -> list[Array]:
    """All marked if one is, so that numpy can join them."""
    if not any(map(is_marked, arrays)):
        return list(arrays)
    marked = [array if is_marked(array) else as_marked(array) for array in arrays]
    record = max((array.dtype for array in marked), key=lambda dtype: dtype.itemsize)
    return [array if array.dtype == record else _with_fields(array, record) for array in marked]


def _with_fields(array: Array, record: np.dtype[Any]) -> Array:
    wider = np.zeros(array.shape, record)
    for name in array.dtype.names or ():
        wider[name] = array[name]
    return wider


def choose(condition: Array, on_true: Array, on_false: Array) -> Array:
    """`np.where`. The poison of the arm that is not taken is dropped."""
    holds, causes = split(condition)
    chosen = np.where(holds, *alike(on_true, on_false))
    if _is_only_marked(chosen) and not chosen["cause"].any():
        chosen = np.array(chosen["value"])
    return mark(chosen, causes)


def spread(lanes: Array, values: Array) -> Array:
    """An array of the shape of the mask `lanes`, which holds `values` where that is set."""
    whole = np.zeros(lanes.shape, values.dtype)
    whole[lanes] = values
    return whole


def compress(lanes: Array, values: Array) -> Array:
    return np.asarray(np.broadcast_to(values, lanes.shape)[lanes])
