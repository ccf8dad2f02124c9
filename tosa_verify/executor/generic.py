"""`linalg.generic`. Its arrays have the result's axes first and then one axis for each reduction loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from tosa_verify.executor.body import Body
from tosa_verify.executor.elements import index_shape
from tosa_verify.executor.indexing import box_positions, loop_extents, loops_in, operand_index, select
from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site
from tosa_verify.executor.limits import CHUNK
from tosa_verify.executor.numerics import Array, Index, Numerics, Shape, peak
from tosa_verify.executor.scalars import UFUNCS
from tosa_verify.ir import AffineDim, AffineMap, TensorType, Value

_SUMS = {"addi": "muli", "addf": "mulf"}
_ORDER_FREE = ("maxsi", "minsi", "andi", "ori", "xori", "maximumf", "minimumf", "maxnumf", "minnumf")


class _Generic:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.numerics = Numerics(site.numerics.exact, wrapping=True)
        self.maps: Sequence[AffineMap] = site.attributes["indexing_maps"]
        iterators = site.attributes["iterator_types"]
        site.at_least("the number of operands", len(site.shapes), 1)
        site.same_types(-1)
        site.types_hold(isinstance(site.op.operands[-1].type, TensorType), "the init is a tensor")
        self.extents = loop_extents(site, self.maps, len(iterators))
        self.result_axes = self._result_axes(iterators)
        self.parallel = list(self.result_axes)
        self.reductions = [loop for loop in range(len(iterators)) if loop not in self.result_axes]
        self.body = body = Body(site, site.elements, len(iterators))
        self.accumulator = body.arguments[-1]
        self.used = [position for position, value in enumerate(body.arguments) if value in body.needed]
        self.combiner, self.factors = self._match_reduction()

    def _result_axes(self, iterators: Sequence[str]) -> dict[int, int]:
        """The axis of the result for each loop that has one."""
        site, axes = self.site, {}
        for axis, (expression, size) in enumerate(zip(self.maps[-1].results, site.shapes[-1], strict=True)):
            if isinstance(expression, AffineDim) and expression.position not in axes:
                axes[expression.position] = axis
            elif size > 1:
                site.unsupported(f"a result that is written at {self.maps[-1]} is not modelled")
        for loop, iterator in enumerate(iterators):
            if iterator not in ("parallel", "reduction"):
                site.unsupported(f"the iterator type {iterator} is not modelled")
            if iterator == "parallel" and loop not in axes and self.extents[loop] > 1:
                site.unsupported(f"the parallel loop d{loop} writes one element many times")
        return axes

    def _match_reduction(self) -> tuple[str | None, tuple[Value, ...]]:
        """For a body that yields `combiner(accumulator, term)`, the combiner and the term or its factors."""
        body = self.body
        if self.reductions and body.result in body.definitions and self.site.result.bits > 1:
            op = body.definitions[body.result][0]
            combiner = op.name.removeprefix("arith.")
            terms = tuple(value for value in op.operands if value is not self.accumulator)
            if (
                combiner in (*_SUMS, *_ORDER_FREE)
                and len(terms) == 1
                and self.accumulator not in body.cone(terms)
            ):
                if combiner in _SUMS and terms[0] in body.definitions:
                    product = body.definitions[terms[0]][0]
                    unordered = not self.numerics.rounds_each_step(self.site.result)
                    if product.name == f"arith.{_SUMS[combiner]}" and unordered:
                        return combiner, product.operands
                return combiner, terms
        return None, ()

    def kernel(self) -> Kernel:
        reads = (*(self.site.op.operands[position] for position in self.used), *self.body.captured)
        terms = prod(self.extents[loop] for loop in self.reductions) if self.reductions else None
        return Kernel(self.site.shapes[-1], self.dense, self.pull, terms, reads)

    def _given(self, arrays: Sequence[Array], positions: Callable[[], Sequence[Array]]) -> dict[Value, Array]:
        names = (*(self.body.arguments[position] for position in self.used), *self.body.captured)
        given = dict(zip(names, arrays, strict=True))
        if self.body.indices:
            loops = positions()
            given.update((value, loops[loop]) for value, loop in self.body.indices.items())
        return given

    def dense(self, *arrays: Array) -> Array:
        order = self.parallel + self.reductions
        result = np.empty(
            [self.extents[loop] for loop in self.parallel], self.numerics.dtype(self.site.result)
        )
        for box in self._boxes([range(extent) for extent in self.extents], self._footprints()):
            operands = zip(arrays, self.used, strict=False)
            views = [select(array, self.maps[position], box, order) for array, position in operands]
            given = self._given([*views, *arrays[len(views) :]], partial(box_positions, box, order))
            window: list[Any] = [slice(box[loop].start, box[loop].stop) for loop in self.parallel]
            part = result[(*window, ...)]
            spread = part.reshape(part.shape + (1,) * len(self.reductions))
            if any(box[loop].start for loop in self.reductions):
                given[self.accumulator] = spread
            spread[...] = self._reduce(given, part.ndim, tuple(len(box[loop]) for loop in self.reductions))
        return result.reshape(self.site.shapes[-1])

    def pull(self, index: Index) -> Pull:
        lengths = tuple(self.extents[loop] for loop in self.reductions)
        tail = (...,) + (None,) * len(lengths)
        by_loop = {loop: np.asarray(index[axis])[tail] for loop, axis in self.result_axes.items()}
        by_loop.update(zip(self.reductions, np.indices(lengths, sparse=True), strict=True))
        loops = [by_loop[loop] for loop in range(len(self.extents))]
        requests = [operand_index(self.maps[position], loops) for position in self.used]
        arrays = yield [*requests, *[...] * len(self.body.captured)]
        values = self._reduce(self._given(arrays, lambda: loops), len(index_shape(index)), lengths)
        return values.reshape(values.shape[: values.ndim - len(lengths)])

    def _footprints(self) -> list[set[int]]:
        """The loops over which each array extends that the body's evaluation holds."""
        if self.combiner is None:
            return [set(self.parallel)]
        if self.numerics.rounds_each_step(self.site.result):
            return [{*self.parallel, *self.reductions}]
        body = self.body
        sources = {value: {loop} for value, loop in body.indices.items()}
        for argument, indexing in zip(body.arguments, self.maps, strict=True):
            sources[argument] = {loop for expression in indexing.results for loop in loops_in(expression)}
        spans = ([sources.get(value, ()) for value in body.cone([factor])] for factor in self.factors)
        return [set(self.parallel), *(set(self.reductions).union(*span) for span in spans)]

    def _boxes(self, box: list[range], footprints: list[set[int]]) -> Iterator[list[range]]:
        """Halve the loops until every array is small. Each element still meets its terms in order."""
        largest = max(footprints, key=lambda loops: prod(len(box[loop]) for loop in loops))
        if prod(len(box[loop]) for loop in largest) <= CHUNK:
            yield box
            return
        candidates = [loop for loop in self.parallel if loop in largest] + self.reductions
        loop = next(loop for loop in candidates if len(box[loop]) > 1)
        middle = len(box[loop]) // 2
        for half in (box[loop][:middle], box[loop][middle:]):
            yield from self._boxes([*box[:loop], half, *box[loop + 1 :]], footprints)

    def _reduce(self, given: dict[Value, Array], kept: int, lengths: Shape) -> Array:
        """Run the reduction loops, which have these lengths and follow `kept` axes. Each leaves size 1."""
        if not lengths:
            return self.body.evaluate(given, [self.body.result])[0]
        rank = kept + len(lengths)
        given = {value: _with_rank(array, rank) for value, array in given.items()}
        if self.combiner is None:
            return _with_rank(self._step_by_step(given, lengths), rank)
        start, element = given[self.accumulator], self.site.result
        factors = [_with_rank(factor, rank) for factor in self.body.evaluate(given, self.factors)]
        factors = [np.broadcast_to(factor, factor.shape[:kept] + lengths) for factor in factors]
        axes = tuple(range(kept, rank))
        if self.combiner in _ORDER_FREE:
            combine = UFUNCS[self.combiner]
            return np.asarray(combine(start, combine.reduce(factors[0], axis=axes, keepdims=True)))
        if self.numerics.rounds_each_step(element):
            points = np.broadcast_shapes(start.shape[:kept], factors[0].shape[:kept])
            rows = [
                np.broadcast_to(x, points + x.shape[kept:]).reshape(*points, -1) for x in (start, *factors)
            ]
            return np.expand_dims(self.numerics.fold(np.add, np.concatenate(rows, axis=-1), element), axes)
        bound = 0 if element.is_float else prod(lengths) * prod(max(1, peak(factor)) for factor in factors)
        dtype = self.numerics.unordered_dtype(element, bound)
        if len(factors) == 1:
            total = factors[0].sum(axis=axes, dtype=dtype, keepdims=True)
        else:
            total = np.expand_dims(_contract(factors[0].astype(dtype), factors[1].astype(dtype), kept), axes)
        return self.numerics.store(start + (total if element.is_float else total.astype(np.int64)), element)

    def _step_by_step(self, given: dict[Value, Array], lengths: Shape) -> Array:
        carried: dict[Value, Array] = {}
        for step in np.ndindex(lengths):
            current = {}
            for value, array in given.items():
                sizes = zip(step, array.shape[-len(step) :], strict=True)
                current[value] = array[
                    (..., *(slice(at, at + 1) if size > 1 else slice(1) for at, size in sizes))
                ]
            (carried[self.accumulator],) = self.body.evaluate(current | carried, [self.body.result])
        return carried[self.accumulator]


def _with_rank(values: Array, rank: int) -> Array:
    return values.reshape((1,) * (rank - values.ndim) + values.shape)


def _contract(left: Array, right: Array, kept: int) -> Array:
    """The sum of `left * right` over all axes after the first `kept`, as a batch of matrix products."""
    shared = [axis for axis in range(kept) if left.shape[axis] == right.shape[axis]]
    rows = [axis for axis in range(kept) if left.shape[axis] > right.shape[axis]]
    columns = [axis for axis in range(kept) if left.shape[axis] < right.shape[axis]]
    inner = list(range(kept, left.ndim))
    batch, depth = prod(left.shape[axis] for axis in shared), prod(left.shape[kept:])
    order = shared + rows + columns
    sizes = [max(left.shape[axis], right.shape[axis]) for axis in order]
    product = left.transpose(order + inner).reshape(batch, -1, depth) @ (
        right.transpose(order + inner).reshape(batch, -1, depth).transpose(0, 2, 1)
    )
    return np.asarray(product.reshape(sizes).transpose([order.index(axis) for axis in range(kept)]))


def _index_outside_loops(site: Site) -> Kernel:
    site.illegal("it is inside a Linalg op", "it is not")


PLANNERS: dict[str, Planner] = {
    "linalg.generic": lambda site: _Generic(site).kernel(),
    "linalg.index": _index_outside_loops,
}
