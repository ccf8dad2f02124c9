"""The kernels of constants and of moved elements."""

from __future__ import annotations

import sys
from itertools import accumulate
from math import isfinite, prod
from typing import Any

import numpy as np

from tosa_verify.ir import TensorType
from tosa_verify.numeric.kernel import Kernel, Pull, Request, generated, moved
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape, wide, within
from tosa_verify.numeric.poison import alike, choose
from tosa_verify.numeric.site import Site


def constant_kernel(site: Site, values: Any) -> Kernel:
    declared, element = site.op.results[0].type, site.result
    dtype = site.numerics.dtype(element)
    if isinstance(values, np.ndarray) and values.ndim:
        if values.dtype != element.dtype:
            site.illegal(f"the values have type {element.name}", f"they are {values.dtype}")
        if element.bits not in (1, 8, 16, 32, 64) and values.size and not within(values, element):
            site.illegal(f"the values fit {element.name}", f"they span {values.min()} to {values.max()}")
        shared = values.view()
        shared.flags.writeable = False
        return generated(
            shared.shape,
            lambda: shared.astype(dtype, copy=False),
            lambda index: shared[index].astype(dtype, copy=False),
        )
    if isinstance(declared, TensorType) and not declared.is_static:
        site.illegal("a constant has a static shape", f"its type is {declared}")
    shape = tuple(declared.shape or ()) if isinstance(declared, TensorType) else ()
    scalar = _splat(site, values.item() if isinstance(values, np.ndarray | np.generic) else values)
    return generated(shape, lambda: np.broadcast_to(scalar, shape), lambda _: scalar)


def _splat(site: Site, number: int | float) -> Array:
    element = site.result
    low, high = element.limits
    if not element.is_float:
        if low <= number <= high and number == int(number):
            return np.array(int(number), element.dtype)
    elif isinstance(number, float) and not isfinite(number):
        return site.store(number)
    elif abs(number) <= sys.float_info.max and np.isfinite(element.round(float(number))):
        return site.store(float(number))
    site.illegal(f"the value fits {element.name}", f"it is {number}")


def plan_identity(site: Site) -> Kernel:
    return moved(site.shapes[0], lambda values: values, lambda index: index)


def padded_shape(site: Site, lows: Shape, highs: Shape) -> Shape:
    for axis, (low, high) in enumerate(zip(lows, highs, strict=True)):
        site.at_least(f"the padding before axis {axis}", low, 0)
        site.at_least(f"the padding after axis {axis}", high, 0)
    return tuple(map(sum, zip(lows, site.shapes[0], highs, strict=True)))


def embed(values: Array, lows: Shape, shape: Shape, background: Array) -> Array:
    values, background = alike(values, background)
    padded = np.full(shape, background, values.dtype)
    padded[tuple(slice(low, low + size) for low, size in zip(lows, values.shape, strict=True))] = values
    return padded


def locate(index: ArrayIndex, lows: Shape, inner: Shape) -> tuple[ArrayIndex | None, Array]:
    """Where `index` falls in a box that starts at `lows`, if anywhere, and which points are inside it."""
    if 0 in inner:
        return None, np.zeros((), np.bool_)
    nearest, inside = [], np.ones((), np.bool_)
    for axis, low, size in zip(index, lows, inner, strict=True):
        nearest.append(np.minimum(np.maximum(axis - low, 0), size - 1))
        if not (hits := nearest[-1] == axis - low).all():
            inside = np.asarray(inside & hits)
    return tuple(nearest) if inside.any() else None, inside


def complete_sizes(site: Site, sizes: tuple[int | None, ...], count: int) -> Shape:
    """`sizes` with its one open size filled in, so that they hold `count` elements."""
    given = [size for size in sizes if size is not None]
    if len(given) + 1 < len(sizes):
        site.illegal("at most one size is left open", f"{len(sizes) - len(given)} are")
    for size in given:
        site.at_least("a new size", size, site.context.dialects.least_size(site.op))
    if 0 in given and len(given) < len(sizes):
        site.unsupported("an open size beside a size of 0 is not modelled")
    shape = tuple(count // prod(given) if size is None else size for size in sizes)
    if prod(shape) != count:
        wanted = "x".join("?" if size is None else str(size) for size in sizes) or "a scalar"
        site.illegal("the number of elements stays the same", f"{count} elements do not make {wanted}")
    return shape


def reshaping_kernel(source: Shape, shape: Shape) -> Kernel:
    def source_index(index: ArrayIndex) -> ArrayIndex:
        # Axes are converted in the smallest runs that hold equally many elements on both sides, which
        # keeps offsets small and leaves the other axes of the index unexpanded.
        result: list[Array] = [np.zeros((), np.int64)] * len(source)
        offset: Any = 0
        count, next_axis = 1, 0
        for axis, size in zip(index, shape, strict=True):
            if size == 1:
                continue
            count *= size
            offset = (np.asarray(offset).astype(object) if count >= 2**63 else offset) * size
            offset = offset + (np.asarray(axis).astype(object) if count >= 2**63 else axis)
            end = next(
                end for end in range(next_axis, len(source) + 1) if prod(source[next_axis:end]) >= count
            )
            if prod(source[next_axis:end]) == count:
                for position in range(end - 1, next_axis, -1):
                    offset, result[position] = offset // source[position], wide(offset % source[position])
                result[next_axis] = wide(offset)
                offset, count, next_axis = 0, 1, end
        return tuple(result)

    return moved(shape, lambda values: values.reshape(shape), source_index)


def plan_concat(site: Site) -> Kernel:
    site.at_least("the number of inputs", len(site.shapes), 1)
    first, axis = site.shapes[0], site.axis()
    for other in site.shapes:
        if len(other) != len(first) or other[:axis] + other[axis + 1 :] != first[:axis] + first[axis + 1 :]:
            site.illegal(f"the inputs differ only on axis {axis}", f"two are {list(first)} and {list(other)}")
    *starts, extent = accumulate((other[axis] for other in site.shapes), initial=0)

    def pull(index: ArrayIndex) -> Pull:
        requests: list[Request] = []
        masks = []
        for start, other in zip(starts, site.shapes, strict=True):
            along, inside = locate((index[axis],), (start,), (other[axis],))
            requests.append(along and (*index[:axis], *along, *index[axis + 1 :]))
            masks.append(inside)
        result, *parts = yield requests
        for inside, part in zip(masks[1:], parts, strict=True):
            result = choose(inside, part, result)
        return result

    return Kernel(
        (*first[:axis], extent, *first[axis + 1 :]), lambda *parts: np.concatenate(alike(*parts), axis), pull
    )


def require_in_bounds(site: Site, indices: Array, size: int) -> Array:
    indices = wide(site.sound(indices, "an index"))
    if not indices.size or int(
        indices.view(np.uint64).max() if indices.ndim else indices.view(np.uint64)
    ) < min(size, 2**63):
        return indices  # the quick way, in which a negative index is a huge one
    site.require((indices >= 0) & (indices < size), f"0 <= index < {size}", indices)
    return indices
