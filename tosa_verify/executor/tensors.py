"""The `tensor` dialect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from math import prod
from zlib import crc32

import numpy as np

from tosa_verify.executor.body import Body
from tosa_verify.executor.elements import Pattern, grid, index_shape
from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site, generated, moved
from tosa_verify.executor.movement import complete_sizes, embed, identity, locate, padded_shape, reshaped
from tosa_verify.executor.numerics import Array, Index, Shape
from tosa_verify.executor.poison import OPEN, alike, choose, compress, mark, spread
from tosa_verify.ir import TensorType

_JUNK = (1, 2, 3, 5, 7, -1, -2, -3, -5, -7)


def _declared_sizes(site: Site) -> tuple[int | None, ...]:
    declared = site.op.results[0].type
    if not isinstance(declared, TensorType) or declared.shape is None:
        site.illegal("the result is a ranked tensor", f"its type is {declared}")
    return declared.shape


def _with_dynamic_sizes(site: Site, sizes: Sequence[int | None], first_operand: int) -> Shape:
    """Each open size takes the next operand."""
    open_sizes = sum(size is None for size in sizes)
    site.equal(
        "the number of size operands", len(site.shapes) - first_operand, "the number of `?`", open_sizes
    )
    positions: Iterator[int] = count(first_operand)
    return tuple(site.known_integer(next(positions)) if size is None else size for size in sizes)


def _dim(site: Site) -> Kernel:
    shape, axis = site.shapes[0], site.known_integer(1)
    if not 0 <= axis < len(shape):
        site.illegal("0 <= index < rank", f"index = {axis} and rank = {len(shape)}")
    if shape[axis] >= 2**63:
        site.illegal("the size fits an index", f"it is {shape[axis]}")
    size = np.array(shape[axis], np.int64)
    return generated((), lambda: size, lambda _: size)


def _empty(site: Site) -> Kernel:
    shape = _with_dynamic_sizes(site, _declared_sizes(site), 0)
    low, high = site.result.limits
    palette = tuple(number for number in _JUNK if low <= number <= high)
    # Seeded by name, so that two such tensors differ and each is the same in any part of its graph.
    junk = Pattern(site.result, shape, crc32(site.op.results[0].name.encode()), palette)
    if site.leeway is not None:
        # Anything may replace the source's contents, but the target must do with whatever it finds.
        anything = mark(np.zeros((), site.numerics.dtype(site.result)), OPEN)
        return generated(shape, lambda: np.broadcast_to(anything, shape), lambda _: anything)

    def contents() -> Pattern:
        if site.result.is_float and site.meets("nan_garbage").nan_garbage:
            return replace(junk, palette=(np.nan,))
        return junk

    return generated(shape, lambda: site.store(contents().array()), lambda at: site.store(contents().at(at)))


def _splat(site: Site) -> Kernel:
    shape = _with_dynamic_sizes(site, _declared_sizes(site), 1)
    kernel = moved(shape, lambda scalar: np.broadcast_to(scalar, shape), lambda _: ())
    return replace(kernel, reads=site.op.operands[:1])


def _from_elements(site: Site) -> Kernel:
    shape = _with_dynamic_sizes(site, _declared_sizes(site), len(site.shapes))
    return Kernel(shape, lambda *scalars: np.stack(alike(*scalars)).reshape(shape), None)


def _groups(site: Site, expanded: Sequence[int | None]) -> list[tuple[int, ...]]:
    groups = [tuple(group) for group in site.attributes["reassociation"]]
    axes = [axis for group in groups for axis in group]
    to_scalar = not groups and all(size == 1 for size in expanded)
    if not to_scalar and (axes != list(range(len(expanded))) or not all(groups)):
        site.illegal(
            f"reassociation splits {len(expanded)} axes into runs",
            f"it is {[list(group) for group in groups]}",
        )
    return groups


def _collapse_shape(site: Site) -> Kernel:
    source = site.shapes[0]
    return reshaped(source, tuple(prod(source[axis] for axis in group) for group in _groups(site, source)))


def _expand_shape(site: Site) -> Kernel:
    source = site.shapes[0]
    sizes: tuple[int | None, ...]
    if "output_shape" in site.attributes:
        sizes = _with_dynamic_sizes(site, site.attributes["output_shape"], 1)
    else:
        _with_dynamic_sizes(site, (), 1)
        sizes = _declared_sizes(site)
    groups = _groups(site, sizes)
    site.equal("the number of groups", len(groups), "the source's rank", len(source))
    shape: Shape = () if groups else (1,) * len(sizes)
    for group, size in zip(groups, source, strict=True):
        shape += complete_sizes(site, tuple(sizes[axis] for axis in group), size)
    return replace(reshaped(source, shape), reads=site.op.operands[:1])


def _pad(site: Site) -> Kernel:
    rank = len(site.shapes[0])
    amounts = _with_dynamic_sizes(site, site.integers("low", rank) + site.integers("high", rank), 1)
    lows = amounts[:rank]
    shape = padded_shape(site, lows, amounts[rank:])
    body = Body(site)
    roots = [*body.results, *body.checks]
    outer = body.captured(roots)

    def padded(values: Array, inside: Array, index: Index, captured: Sequence[Array]) -> Array:
        """The body runs only where there is padding, since it might fail elsewhere."""
        lanes = np.broadcast_to(~inside, index_shape(index))
        if not lanes.any():
            return values
        points = (compress(lanes, axis) for axis in index)
        given = dict(zip((*body.arguments, *outer), (*points, *captured), strict=True))
        return choose(inside, values, spread(lanes, body.evaluate(given, roots)[0]))

    def dense(values: Array, *captured: Array) -> Array:
        if not body.checks and body.cone(roots).isdisjoint(body.arguments):
            return embed(
                values, lows, shape, body.evaluate(dict(zip(outer, captured, strict=True)), roots)[0]
            )
        index = grid(shape)
        source, inside = locate(index, lows, values.shape)
        read = np.zeros((), values.dtype) if source is None else np.asarray(values[source])
        return padded(read, inside, index, captured)

    def pull(index: Index) -> Pull:
        source, inside = locate(index, lows, site.shapes[0])
        values, *captured = yield [source, *[...] * len(outer)]
        return padded(values, inside, index, captured)

    return Kernel(shape, dense, pull, reads=(site.op.operands[0], *outer))


PLANNERS: dict[str, Planner] = {
    "tensor.cast": identity,
    "tensor.dim": _dim,
    "tensor.empty": _empty,
    "tensor.collapse_shape": _collapse_shape,
    "tensor.expand_shape": _expand_shape,
    "tensor.from_elements": _from_elements,
    "tensor.pad": _pad,
    "tensor.splat": _splat,
}
