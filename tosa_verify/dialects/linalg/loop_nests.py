"""Runs the loops of a `linalg.generic` with numpy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from tosa_verify.dialects.arith import floats, integers
from tosa_verify.dialects.linalg.body import Body
from tosa_verify.dialects.linalg.indexing import box_positions, loops_in, operand_index, select, value_at
from tosa_verify.ir import AffineDim, AffineMap, ElementType, Value
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.elements import index_shape
from tosa_verify.numeric.kernel import Kernel, Pull
from tosa_verify.numeric.leeway import all_finite, opened
from tosa_verify.numeric.limits import CHUNK
from tosa_verify.numeric.movement import embed, locate
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape, peak
from tosa_verify.numeric.poison import alike, choose, mark, split, worst
from tosa_verify.numeric.site import Site

_SUMS = {"addi": "muli", "addf": "mulf"}
_FLOAT_ADDITIONS = ("arith.addf", "arith.subf", "math.fma")
_FLOAT_EXTREMA = ("maximumf", "minimumf", "maxnumf", "minnumf")
_ORDER_FREE = {
    **{name: integers.UFUNCS[name] for name in ("maxsi", "minsi", "andi", "ori", "xori")},
    **{name: floats.UFUNCS[name] for name in _FLOAT_EXTREMA},
}


class LoopResult:
    """One result of the op. It `carries` its own accumulator, and each other one that it depends on."""

    def __init__(self, site: Site, body: Body, extents: Shape, number: int) -> None:
        self.site, self.body, self.extents = site, body, extents
        self.numerics = site.numerics._replace(wrapping=True)
        self.maps: Sequence[AffineMap] = site.attributes["indexing_maps"]
        first = len(site.shapes) - len(body.results)
        self.position, self.element = first + number, stored_element(site.op.results[number])
        self.leeway = site.leeway.for_type(self.element) if site.leeway and self.element.is_float else None
        self.result_axes = self._result_axes(first + number)
        written = set(self.result_axes.values())
        self.shape = tuple(n if axis in written else 1 for axis, n in enumerate(site.shapes[self.position]))
        self.parallel = list(self.result_axes)
        self.reductions = [loop for loop in range(len(extents)) if loop not in self.result_axes]
        self.accumulator, self.result = body.arguments[first + number], body.results[number]
        self.checks = [] if number else body.checks
        self.carries = {self.accumulator: self.result}
        for _ in body.results:
            needed = body.cone([*self.carries.values(), *self.checks])
            for position, result in enumerate(body.results, first):
                if body.arguments[position] in needed:
                    self.carries[body.arguments[position]] = result
                    if any(extents[loop] > 1 for loop in self._result_axes(position).keys() ^ self.parallel):
                        site.unsupported(
                            "results that depend on each other over other loops are not modelled"
                        )
        self.roots = [*self.carries.values(), *self.checks]
        needed = body.cone(self.roots)
        iterators = site.attributes["iterator_types"]
        self.races = [loop for loop in self.reductions if iterators[loop] == "parallel" and extents[loop] > 1]
        if self.races and self.accumulator in needed:
            site.unsupported(f"the parallel loop d{self.races[0]} writes one element many times")
        self.used = [position for position, value in enumerate(body.arguments) if value in needed]
        self.captured = body.captured(self.roots)
        self.combiner, self.factors = self._match_reduction()

    def _result_axes(self, position: int) -> dict[int, int]:
        """The axis of the result for each loop that has one."""
        site, axes = self.site, {}
        for axis, (expression, size) in enumerate(
            zip(self.maps[position].results, site.shapes[position], strict=True)
        ):
            if isinstance(expression, AffineDim) and expression.position not in axes:
                axes[expression.position] = axis
            elif size > 1 and loops_in(expression):
                site.unsupported(f"a result that is written at {self.maps[position]} is not modelled")
        return axes

    def _match_reduction(self) -> tuple[str | None, tuple[Value, ...]]:
        """For a body that yields `combiner(accumulator, term)`, the combiner and the term or its factors."""
        if not self.reductions or len(self.carries) > 1 or self.element.bits == 1:
            return None, ()
        combiner, operands = self._definition(self.result)
        terms = tuple(value for value in operands if value is not self.accumulator)
        if self.accumulator in self.body.cone([*terms, *self.checks]) or len(terms) != len(operands) - 1:
            return None, ()
        if combiner not in (*_SUMS, *_ORDER_FREE, "mulf"):
            return None, ()
        if combiner in _SUMS and (self.leeway or not self.numerics.rounds_each_step(self.element)):
            name, factors = self._definition(terms[0])
            if name == _SUMS[combiner]:
                return combiner, factors
        return combiner, terms

    def _definition(self, value: Value) -> tuple[str | None, tuple[Value, ...]]:
        step = self.body.steps.get(value)
        if step is None or step.op.attributes:  # such as overflow flags, which hold for each step
            return None, ()
        return step.op.name.removeprefix("arith."), step.op.operands

    def kernel(self) -> Kernel:
        reads = (*(self.site.op.operands[position] for position in self.used), *self.captured)
        terms = prod(self.extents[loop] for loop in self.reductions) if self.reductions else None
        kernel = Kernel(self.shape, self.dense, self.pull, terms, reads)
        return kernel if self.shape == self.site.shapes[self.position] else self._over_init(kernel, reads)

    def _over_init(self, part: Kernel, reads: tuple[Value, ...]) -> Kernel:
        """Where the result's map has a constant index, the other positions of that axis keep the init.

        LLVM's bufferization does not always copy it, so in a source they may be anything.
        """
        shape = self.site.shapes[self.position]
        lows = tuple(value_at(each, [0] * len(self.extents)) for each in self.maps[self.position].results)

        def rest(init: Array) -> Array:
            return opened(init) if self.site.leeway else init

        def pull(index: ArrayIndex) -> Pull:
            inner = self.pull(index)
            *answers, init = yield [*next(inner), index]
            try:
                inner.send(answers)
            except StopIteration as finished:
                return choose(locate(index, lows, self.shape)[1], finished.value, rest(init))
            raise AssertionError("a generic asks once")

        def dense(*arrays: Array) -> Array:
            return embed(self.dense(*arrays[:-1]), lows, shape, rest(arrays[-1]))

        return Kernel(shape, dense, pull, part.terms, (*reads, self.site.op.operands[self.position]))

    def _given(self, arrays: Sequence[Array], positions: Callable[[], Sequence[Array]]) -> dict[Value, Array]:
        names = (*(self.body.arguments[position] for position in self.used), *self.captured)
        given = dict(zip(names, arrays, strict=True))
        if self.body.indices:
            loops = positions()
            given.update((value, loops[loop]) for value, loop in self.body.indices.items())
        return given

    def dense(self, *arrays: Array) -> Array:
        order = self.parallel + self.reductions
        result = np.empty([self.extents[loop] for loop in self.parallel], self.numerics.dtype(self.element))
        is_finite = self.leeway is not None and bool(self.reductions) and all_finite(arrays)
        for box in self._boxes([range(extent) for extent in self.extents], self._footprints()):
            operands = zip(arrays, self.used, strict=False)
            views = [select(array, self.maps[position], box, order) for array, position in operands]
            given = self._given([*views, *arrays[len(views) :]], partial(box_positions, box, order))
            window: list[Any] = [slice(box[loop].start, box[loop].stop) for loop in self.parallel]
            points = (*window, ..., *[None] * len(self.reductions))
            if any(box[loop].start for loop in self.reductions):
                given[self.accumulator] = result[points]
            lengths = tuple(len(box[loop]) for loop in self.reductions)
            values, result = alike(self._reduce(given, len(window), lengths, is_finite), result)
            result[points] = values
        return result.reshape(self.shape)

    def pull(self, index: ArrayIndex) -> Pull:
        lengths = tuple(self.extents[loop] for loop in self.reductions)
        tail = (...,) + (None,) * len(lengths)
        by_loop = {loop: np.asarray(index[axis])[tail] for loop, axis in self.result_axes.items()}
        by_loop.update(zip(self.reductions, np.indices(lengths, sparse=True), strict=True))
        loops = [by_loop[loop] for loop in range(len(self.extents))]
        requests = [operand_index(self.maps[position], loops) for position in self.used]
        arrays = yield [*requests, *[...] * len(self.captured)]
        values = self._reduce(
            self._given(arrays, lambda: loops), len(index_shape(index)), lengths, is_finite=False
        )
        return values.reshape(values.shape[: values.ndim - len(lengths)])

    @property
    def _goes_in_order(self) -> bool:
        return self.combiner == "mulf" or (
            self.combiner == "addf" and self.leeway is None and self.numerics.rounds_each_step(self.element)
        )

    def _footprints(self) -> list[set[int]]:
        """The loops over which each array extends that the body's evaluation holds."""
        if self.combiner is None:
            return [set(self.parallel)]
        if self._goes_in_order:
            return [{*self.parallel, *self.reductions}]
        body = self.body
        sources = {value: {loop} for value, loop in body.indices.items()}
        for argument, indexing in zip(body.arguments, self.maps, strict=True):
            sources[argument] = {loop for expression in indexing.results for loop in loops_in(expression)}
        spans = (
            [sources.get(value, ()) for value in body.cone([factor])]
            for factor in (*self.factors, *self.checks)
        )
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

    def _reduce(self, given: dict[Value, Array], kept: int, lengths: Shape, is_finite: bool) -> Array:
        """Run the reduction loops, which have these lengths and follow `kept` axes. Each leaves size 1.

        `is_finite` says that all elements of the op's operands are known to be finite.
        """
        if not lengths:
            return self.body.evaluate(given, self.roots)[0]
        rank = kept + len(lengths)
        given = {
            value: _with_rank(array, rank) if _is_scalar(value) else array for value, array in given.items()
        }
        if self.combiner is None:
            last = _with_rank(self._step_by_step(given, lengths, is_finite), rank)
            # Any write of a parallel loop may be the last.
            return opened(last) if self.races and self.site.leeway else last
        start, factors = given[self.accumulator], []
        for factor in self.body.evaluate(given, [*self.factors, *self.checks])[: len(self.factors)]:
            ranked = _with_rank(factor, rank)
            factors.append(np.broadcast_to(ranked, ranked.shape[:kept] + lengths))
        axes = tuple(range(kept, rank))
        if self.leeway is not None and self.combiner == "addf":
            add = partial(_add, kept)
            return self.leeway.sum(add, factors, self.element, finite_operands=is_finite, start=start)
        if self.leeway is not None and self.combiner in _FLOAT_EXTREMA:
            combine = _ORDER_FREE[self.combiner]
            return self.leeway.extreme(combine, partial(_fold, combine, axes), [start, *factors])
        start, causes = split(start)
        for _, own in map(split, factors):
            causes = worst(causes, own.max(axis=axes, keepdims=True) if own.ndim else own)
        return mark(self._combine(start, [split(factor)[0] for factor in factors], kept), causes)

    def _combine(self, start: Array, factors: list[Array], kept: int) -> Array:
        element, name = self.element, str(self.combiner)
        axes, terms = tuple(range(kept, start.ndim)), prod(factors[0].shape[kept:])
        if name in _ORDER_FREE:
            result = _fold(_ORDER_FREE[name], axes, start, factors[0])
            if name in _FLOAT_EXTREMA and not result.all():
                winners = floats.winning_zeros(name, factors[0]).any(axis=axes, keepdims=True)
                result = floats.with_ordered_zeros(name, result, winners | floats.winning_zeros(name, start))
            return result
        if name == "addf":
            self.site.meets("order")
        if self._goes_in_order:
            points = np.broadcast_shapes(start.shape[:kept], factors[0].shape[:kept])
            parts = [
                np.broadcast_to(x, points + x.shape[kept:]).reshape(*points, -1) for x in (start, *factors)
            ]
            rows = np.concatenate(parts, axis=-1)
            result = np.expand_dims(self.numerics.fold(floats.UFUNCS[name], rows, element), axes)
            return result if self.leeway is None else self.leeway.product(result, rows)
        if element.is_float:
            total = _add(kept, *(factor.astype(np.float64) for factor in factors))
            return self.numerics.store(start + total, element)
        dtype = self.numerics.unordered_dtype(element, terms * prod(max(1, peak(each)) for each in factors))
        total = _add(kept, *(factor.astype(dtype) for factor in factors))
        return self.numerics.store(start + total.astype(np.int64), element)

    def _step_by_step(self, given: dict[Value, Array], lengths: Shape, is_finite: bool) -> Array:
        # Whatever the body adds to its accumulator or subtracts from it, as in `acc - x`, is a term of one sum.
        cone = self.body.cone([self.result])
        adds = any(
            step.op.name in _FLOAT_ADDITIONS for value, step in self.body.steps.items() if value in cone
        )
        leeway = self.leeway if adds and self.accumulator in cone else None
        carried: dict[Value, Array] = {}
        for step in np.ndindex(lengths):
            current = dict(given)
            for value in filter(_is_scalar, given):
                sizes = zip(step, given[value].shape[-len(step) :], strict=True)
                current[value] = given[value][
                    (..., *(slice(at, at + 1) if size > 1 else slice(1) for at, size in sizes))
                ]
            current |= carried
            if leeway is not None:
                current[self.accumulator] = leeway.running(current[self.accumulator])
            carried = dict(zip(self.carries, self.body.evaluate(current, self.roots), strict=False))
        last = carried[self.accumulator]
        return last if leeway is None else leeway.finished(last, finite_operands=is_finite)


def _add(kept: int, *factors: Array) -> Array:
    """The sum of one factor, or of the product of two, over all axes after the first `kept`. Each leaves size 1."""
    axes = tuple(range(kept, factors[0].ndim))
    if len(factors) == 1:
        return np.asarray(factors[0].sum(axis=axes, keepdims=True))
    return np.expand_dims(_contract(factors[0], factors[1], kept), axes)


def _fold(combine: np.ufunc, axes: tuple[int, ...], start: Array, terms: Array) -> Array:
    return np.asarray(combine(start, combine.reduce(terms, axis=axes, keepdims=True)))


def _is_scalar(value: Value) -> bool:
    """Any other value is a tensor that the body reads from, and has no axes for the loops."""
    return isinstance(value.type, ElementType)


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
