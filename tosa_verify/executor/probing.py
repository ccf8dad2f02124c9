"""Computes chosen elements of a graph's output from just the elements that they depend on.

Requests travel backwards through the graph and answers forwards. All requests for one value are merged before
its op sees them, so an op runs once however many paths lead to it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, prod

import numpy as np

from tosa_verify.ir import Value
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.elements import grid, index_shape
from tosa_verify.numeric.kernel import Pull, Request, Step
from tosa_verify.numeric.limits import FOCUS_LIMIT, GATHER_LIMIT, TooLarge
from tosa_verify.numeric.numerics import Array, ArrayIndex, Numerics, Shape
from tosa_verify.numeric.planning import Planning

_SMALL = 2048  # a value that comes only from tensors up to this size is cheaper to compute whole
# A value up to this size is kept once it is computed whole. Otherwise each op that asks again would run all the ops
# before it again, which doubles the time with every layer of a network.
_KEPT = 1 << 20
_FEW = 256  # elements of a loop's result, for which it is worth finding the trips that write them


@dataclass(slots=True)
class _Demand:
    """A request, and the place for its answer."""

    request: Request
    answer: Array


@dataclass(slots=True)
class _Job:
    """An op that waits for its operands. It is computed whole if it has no `pull`.

    `places` says where in the pulled points each demand's elements are, unless there is one as it came.
    """

    step: Step
    demands: list[_Demand]
    operands: list[_Demand]
    pull: Pull | None = None
    points: Shape = ()
    places: list[Array] | None = None


class Prober:
    """Serves one run. `read` gives the elements of the input at a position.

    A `sparing` one reads no element that the answer does not depend on, even where that would be faster.
    """

    def __init__(
        self,
        inputs: Sequence[Value],
        read: Callable[[int, ArrayIndex], Array],
        context: Planning,
        steps: Sequence[Step],
        sparing: bool,
        most_read: float = inf,
    ) -> None:
        self.inputs, self.read, self.context, self.steps = inputs, read, context, steps
        self.numerics, self.known = Numerics(context.mode.exact), dict(context.known)
        self.sizes = {value: prod(shape) for value, shape in context.shapes.items()}
        self.left_to_read = most_read
        # A loop takes its operands whole, even if only a few of its trips run.
        may_focus = not sparing and any(step.kernel.focused for step in steps)
        self.whole_limit = FOCUS_LIMIT if may_focus else GATHER_LIMIT
        self.sparing, small = sparing, 0 if sparing else _SMALL
        self.small = {value for value in inputs if self.sizes[value] <= small}
        for step in steps:
            if max(step.kernel.shape, default=0) >= 2**62:
                raise TooLarge(f"{step.op.label} has a size that does not fit an index", step.op.location)
            if self.sizes[step.result] <= small and self.small.issuperset(step.reads):
                self.small.add(step.result)
        # The readers of each value that may still ask for it, since they are not known whole.
        self.askers: dict[Value, set[Value]] = defaultdict(set)
        for step in steps:
            for value in step.reads:
                self.askers[value].add(step.result)
        self.needed_to_the_end = {step.result for step in steps if step.kernel.has_effect}

    def answer(self, value: Value, index: ArrayIndex) -> Array:
        """Ops with an effect run first, in order and once each."""
        self.needed_to_the_end.add(value)
        for step in self.steps:
            if step.kernel.has_effect:
                (self.known[step.result],) = self.resolve([step.result], [...])
        return self.resolve([value], [index])[0]

    def resolve(self, values: Sequence[Value], requests: Sequence[Request]) -> list[Array]:
        pending: dict[Value, list[_Demand]] = {}
        roots = self._ask(pending, values, requests)
        jobs = [
            self._start(step, pending.pop(step.result), pending)
            for step in reversed(self.steps)
            if step.result in pending
        ]
        reads = (self._index(value, demand) for value in self.inputs for demand in pending.get(value, ()))
        self.left_to_read -= sum(prod(index_shape(index)) for index in reads)
        if self.left_to_read < 0:
            raise TooLarge("the chosen elements depend on too many elements of the inputs", None)
        for position, value in enumerate(self.inputs):
            for demand in pending.get(value, ()):
                index = tuple(np.broadcast_arrays(*self._index(value, demand)))
                demand.answer = self.read(position, index)
        while jobs:
            self._finish(jobs.pop())
        return [root.answer for root in roots]

    def _ask(
        self, pending: dict[Value, list[_Demand]], values: Sequence[Value], requests: Sequence[Request]
    ) -> list[_Demand]:
        demands = []
        for value, request in zip(values, requests, strict=True):
            known = self.known.get(value)
            if known is not None and request is not None:
                demands.append(_Demand(request, np.asarray(known[request])))
                continue
            points = index_shape(request) if isinstance(request, tuple) else ()
            dtype = self.numerics.dtype(stored_element(value))
            demands.append(_Demand(request, np.zeros(() if all(points) else points, dtype)))
            if request is not None and all(points):
                pending.setdefault(value, []).append(demands[-1])
        return demands

    def _index(self, value: Value, demand: _Demand) -> ArrayIndex:
        return demand.request if isinstance(demand.request, tuple) else grid(self.context.shapes[value])

    def _start(self, step: Step, demands: list[_Demand], pending: dict[Value, list[_Demand]]) -> _Job:
        kernel = step.kernel
        if kernel.pull is None:
            _check_gather(
                step, max(self.sizes[value] for value in (step.result, *step.reads)), self.whole_limit
            )
        elif step.result not in self.small:
            indices = [self._index(step.result, demand) for demand in demands]
            index, places = indices[0], None
            count = sum(prod(index_shape(each)) for each in indices)
            footprint = (
                inf if self.sparing else max(self.sizes[value] for value in (step.result, *step.reads))
            )
            if (len(indices) > 1 or kernel.terms) and count < footprint:
                _check_gather(step, count)
                index, places = _merge(indices, kernel.shape)
                count = prod(index_shape(index))
            gathered = count * (kernel.terms or 1)
            is_cheap_whole = gathered >= footprint and not kernel.terms
            _check_gather(
                step, min(gathered, footprint), self.whole_limit if is_cheap_whole else GATHER_LIMIT
            )
            if gathered < footprint:
                pull = kernel.pull(index)
                return _Job(
                    step,
                    demands,
                    self._ask(pending, step.reads, next(pull)),
                    pull,
                    index_shape(index),
                    places,
                )
        return _Job(step, demands, self._ask(pending, step.reads, [...] * len(step.reads)))

    def _keep(self, step: Step, whole: Array) -> None:
        """Lets go of the operands that nothing else can ask for, so that a network holds only a few layers."""
        self.known[step.result] = whole
        for value in step.reads:
            self.askers[value].discard(step.result)
            if not self.askers[value] and value not in self.needed_to_the_end:
                self.known.pop(value, None)

    def _finish(self, job: _Job) -> None:
        operands = [demand.answer for demand in job.operands]
        if job.pull is None:
            whole = self.known.get(job.step.result)
            if whole is None:
                try:
                    whole = np.asarray(job.step.kernel.dense(*operands))
                except TooLarge:
                    if not self._finished_in_focus(job, operands):
                        raise
                    return
            # An op without a `pull` may be a loop, whose runs would double with each op that asks twice.
            if job.step.kernel.pull is None or whole.size <= _KEPT:
                self._keep(job.step, whole)
            for demand in job.demands:
                demand.answer = np.asarray(whole[demand.request])
            return
        try:
            while True:  # an op asks again if its index depends on data
                operands = self.resolve(job.step.reads, job.pull.send(operands))
        except StopIteration as finished:
            values = np.broadcast_to(finished.value, job.points)
        for position, demand in enumerate(job.demands):
            demand.answer = (
                values if job.places is None else np.asarray(values.reshape(-1)[job.places[position]])
            )

    def _finished_in_focus(self, job: _Job, operands: Sequence[Array]) -> bool:
        """Answers the demands on a loop that is too long to run whole, if they are for a few elements."""
        kernel, indices = job.step.kernel, [self._index(job.step.result, demand) for demand in job.demands]
        if kernel.focused is None or sum(prod(index_shape(index)) for index in indices) > _FEW:
            return False
        points, places = _merge(indices, kernel.shape)
        values = kernel.focused(points, *operands)
        for demand, place in zip(job.demands, places, strict=True):
            demand.answer = np.asarray(values[place])
        return True


def _check_gather(step: Step, count: float, limit: int = GATHER_LIMIT) -> None:
    if count > limit:
        raise TooLarge(
            f"the chosen elements need {count:,} elements at {step.op.label}; the limit is {limit:,}",
            step.op.location,
        )


def _merge(indices: list[ArrayIndex], shape: Shape) -> tuple[ArrayIndex, list[Array]]:
    """The distinct points of all `indices`, flat, and for each index the places of its points among them."""
    if not shape:
        return (), [np.zeros((), np.intp)] * len(indices)
    expanded = [np.broadcast_arrays(*index) for index in indices]
    axes = [np.concatenate([index[axis].ravel() for index in expanded]) for axis in range(len(shape))]
    if prod(shape) < 2**63:
        offsets, inverse = np.unique(np.ravel_multi_index(axes, shape), return_inverse=True)
        points = tuple(np.unravel_index(offsets, shape))
    else:
        rows, inverse = np.unique(np.stack(axes, axis=1), axis=0, return_inverse=True)
        points = tuple(rows.T)
    parts = np.split(inverse.ravel(), np.cumsum([index[0].size for index in expanded])[:-1])
    return points, [part.reshape(index[0].shape) for part, index in zip(parts, expanded, strict=True)]
