"""The loops of `linalg.generic`, and the elements that its indexing maps select."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from tosa_verify.ir import AffineConstant, AffineDim, AffineExpr, AffineMap
from tosa_verify.numeric.limits import GATHER_LIMIT
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape, wide
from tosa_verify.numeric.site import Site

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda left, right: -(-left // right),
    "mod": operator.mod,
}


def value_at(expression: AffineExpr, loops: Sequence[Any]) -> Any:
    """The loops' positions may be ints or arrays."""
    if isinstance(expression, AffineDim):
        return loops[expression.position]
    if isinstance(expression, AffineConstant):
        return expression.value
    return _OPERATORS[expression.operator](
        value_at(expression.left, loops), value_at(expression.right, loops)
    )


def loops_in(expression: AffineExpr) -> list[int]:
    """Each mention of a loop."""
    if isinstance(expression, AffineDim):
        return [expression.position]
    if isinstance(expression, AffineConstant):
        return []
    return loops_in(expression.left) + loops_in(expression.right)


def _is_linear(expression: AffineExpr) -> bool:
    if isinstance(expression, AffineDim | AffineConstant) or not loops_in(expression):
        return True
    return expression.operator in "+*" and _is_linear(expression.left) and _is_linear(expression.right)


def _slopes(expression: AffineExpr, count: int) -> dict[int, int]:
    origin = value_at(expression, [0] * count)
    return {
        loop: value_at(expression, [int(other == loop) for other in range(count)]) - origin
        for loop in loops_in(expression)
    }


def _enclosure(site: Site, expression: AffineExpr, extents: Shape) -> tuple[int, int]:
    """Bounds that hold every value of `expression`. It is checked to be affine on the way."""
    if isinstance(expression, AffineDim):
        return 0, extents[expression.position] - 1
    if isinstance(expression, AffineConstant):
        return expression.value, expression.value
    left, right = _enclosure(site, expression.left, extents), _enclosure(site, expression.right, extents)
    divides = expression.operator not in "+*"
    if expression.operator != "+" and loops_in(expression.right) and (divides or loops_in(expression.left)):
        site.unsupported(f"the index {expression} is not affine")
    if divides:
        site.at_least(f"the divisor in {expression}", right[0], 1)
    if expression.operator == "mod" and left[0] // right[0] != left[1] // right[0]:
        return 0, right[0] - 1
    corners = [_OPERATORS[expression.operator](a, b) for a in left for b in right]
    return min(corners), max(corners)


def _check_in_bounds(site: Site, expression: AffineExpr, extents: Shape, size: int, where: str) -> None:
    low, high = _enclosure(site, expression, extents)
    if low >= 0 and high < size:
        return
    # The enclosure may be too wide, and only an index that really occurs is a fault.
    if _is_linear(expression):
        reaches = [slope * (extents[loop] - 1) for loop, slope in _slopes(expression, len(extents)).items()]
        origin = value_at(expression, [0] * len(extents))
        low, high = (origin + sum(end(reach, 0) for reach in reaches) for end in (min, max))
    else:
        used = [extent if loop in loops_in(expression) else 1 for loop, extent in enumerate(extents)]
        if prod(used) > GATHER_LIMIT:
            site.unsupported(f"the range of the index {expression} is not modelled for loops this long")
        values = value_at(expression, np.indices(used, sparse=True))
        low, high = int(values.min()), int(values.max())
    if low < 0 or high >= size:
        site.illegal(f"0 <= {expression} < {size} on {where}", f"it reaches {low if low < 0 else high}")


def loop_extents(site: Site, maps: Sequence[AffineMap], count: int) -> Shape:
    """A loop runs over each axis that it alone indexes. Every access is checked against these bounds."""
    extents: dict[int, int] = {}
    compound = []
    for position, (indexing, shape) in enumerate(zip(maps, site.shapes, strict=True)):
        site.equal(f"the results of map {position}", len(indexing.results), "its operand's rank", len(shape))
        for axis, (expression, size) in enumerate(zip(indexing.results, shape, strict=True)):
            where = f"axis {axis} of operand {position}"
            if any(not 0 <= loop < count for loop in loops_in(expression)):
                site.illegal(f"a map uses only the {count} loops", f"{where} has the index {expression}")
            if not isinstance(expression, AffineDim):
                compound.append((expression, size, where))
            elif extents.setdefault(expression.position, size) != size:
                extent = extents[expression.position]
                site.illegal(
                    f"{where} must have the size of the loop {expression}", f"they are {size} and {extent}"
                )
    bounds = tuple(extents[loop] for loop in range(count))
    for expression, size, where in compound if all(bounds) else ():  # an empty loop reads nothing
        _check_in_bounds(site, expression, bounds, size, where)
    return bounds


def operand_index(indexing: AffineMap, loops: Sequence[Array]) -> ArrayIndex:
    return tuple(wide(value_at(expression, loops)) for expression in indexing.results)


def select(values: Array, indexing: AffineMap, box: Sequence[range], order: Sequence[int]) -> Array:
    """The operand over a box of the loops, with an axis for each loop of `order`, of size 1 if unused."""
    if not all(map(_is_linear, indexing.results)):
        return np.asarray(values[operand_index(indexing, box_positions(box, order))])
    strides = [0] * len(box)
    for expression, stride in zip(indexing.results, values.strides, strict=True):
        for loop, slope in _slopes(expression, len(box)).items():
            strides[loop] += slope * stride if len(box[loop]) > 1 else 0
    # This view stays inside `values`, because `loop_extents` has checked every access.
    origin = [loop.start for loop in box]
    corner: list[Any] = [slice(value_at(expression, origin), None) for expression in indexing.results]
    return np.lib.stride_tricks.as_strided(
        values[(*corner, ...)],
        [len(box[loop]) if strides[loop] else 1 for loop in order],
        [strides[loop] for loop in order],
        writeable=False,
    )


def box_positions(box: Sequence[range], order: Sequence[int]) -> list[Array]:
    """The positions of each loop, along that loop's axis of `order`."""
    return [
        np.arange(positions.start, positions.stop).reshape([-1 if other == loop else 1 for other in order])
        for loop, positions in enumerate(box)
    ]
