"""Runs a `linalg.generic` in which several points of a parallel loop read and write one element of a result.

Its result depends on the order of those points. LLVM's loops take them in ascending order, so that is one result
that the op may give. That is enough to refute a target, but says too little about a source.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import prod

import numpy as np

from tosa_verify.dialects.linalg.body import Body
from tosa_verify.dialects.linalg.indexing import loops_in, value_at
from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.numerics import Array, Shape
from tosa_verify.numeric.poison import alike
from tosa_verify.numeric.site import Site

_MOST_POINTS = 1 << 12


def racing_loop(site: Site, body: Body, extents: Shape) -> int | None:
    """The first such loop."""
    count, read = len(body.results), body.cone([*body.results, *body.checks])
    for argument, indexing in zip(
        body.arguments[-count:], site.attributes["indexing_maps"][-count:], strict=True
    ):
        indexed = {loop for index in indexing.results for loop in loops_in(index)}
        for loop, kind in enumerate(site.attributes["iterator_types"]):
            if argument in read and kind == "parallel" and loop not in indexed and extents[loop] > 1:
                return loop
    return None


def in_order(site: Site, body: Body, extents: Shape, loop: int) -> Sequence[Kernel]:
    """A kernel for each result, which runs the body at one point after another."""
    if site.leeway is not None or prod(extents) > _MOST_POINTS:
        site.unsupported(f"the parallel loop d{loop} writes one element many times")
    maps, roots = site.attributes["indexing_maps"], [*body.results, *body.checks]
    count, captured = len(maps), body.captured(roots)
    outs = range(count - len(body.results), count)

    def result(wanted: int, *arrays: Array) -> Array:
        operands = [np.array(array) for array in arrays[:count]]
        given = dict(zip(captured, arrays[count:], strict=True))
        for point in np.ndindex(extents):
            places = [tuple(value_at(index, point) for index in indexing.results) for indexing in maps]
            for argument, operand, place in zip(body.arguments, operands, places, strict=True):
                given[argument] = np.array(operand[place])
            given.update((value, np.array(point[each], np.int64)) for value, each in body.indices.items())
            for out, value in zip(outs, body.evaluate(given, roots), strict=False):
                operands[out], value = alike(operands[out], value)
                operands[out][places[out]] = value
        return operands[wanted]

    reads = (*site.op.operands, *captured)
    return [Kernel(site.shapes[out], partial(result, out), None, reads=reads) for out in outs]
