"""Runs many trips of a nest of loops over scalars at once, each in a lane of its own.

In the innermost body, each carried value has an *accumulator*: a scalar is its own, and a tensor's is the one element
that the body inserts, and may extract before. No place of such an element may depend on an accumulator. So whatever
else the body computes is the same in any order of the trips, and is computed for all of them together.

The places then show which loops move from element to element. If those never meet an element twice, the elements are
independent, and each goes through the trips of the other loops in order. All of this is checked on the numbers of
the run, before anything is written. Where it does not hold, the caller goes one trip at a time.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import prod
from typing import NamedTuple

import numpy as np

from tosa_verify.dialects.scf.windows import OutsideWindow, Window, only_read_by_element
from tosa_verify.ir import Block, ElementType, Op, OpFault, Value
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.kernel import Step
from tosa_verify.numeric.limits import WORK_OF_AN_OP
from tosa_verify.numeric.movement import require_in_bounds
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape, wide
from tosa_verify.numeric.planning import Planning
from tosa_verify.numeric.poison import alike, is_marked, unmarked
from tosa_verify.numeric.regions import Region
from tosa_verify.numeric.site import Site

_MOST_LANES = 1 << 18
_LARGEST_BOUND = 1 << 61  # below it, no counter overflows


class _Fewer(Exception):
    """At most this many trips of the outermost loop can run together."""

    def __init__(self, trips: int) -> None:
        self.trips = trips


class _Carried(NamedTuple):
    """The `accumulators` hold its element before a trip, and `update` after it. A scalar has no `accesses`."""

    accumulators: list[Value]
    update: Value
    accesses: list[Op]  # the insertion first


def _indices(access: Op) -> tuple[Value, ...]:
    return access.operands[2 if access.name == "tensor.insert" else 1 :]


def _inner_loop(body: Block) -> Op | None:
    """The loop that takes all that the body is given, and makes all that it yields."""
    carried = body.arguments[1:]
    for op in body.ops:
        if op.name == "scf.for" and op.operands[3:] == carried and op.results == body.results:
            return op if op.operands[0].type == body.arguments[0].type else None
    return None


def _carried(body: Block, argument: Value, result: Value) -> _Carried | None:
    if isinstance(argument.type, ElementType):
        return _Carried([argument], result, [])
    insert = next((op for op in body.ops if op.results == (result,)), None)
    if insert is None or insert.name != "tensor.insert" or insert.operands[1] is not argument:
        return None
    extracts = [op for op in body.ops if op.name == "tensor.extract" and op.operands[0] is argument]
    return _Carried([op.results[0] for op in extracts], insert.operands[0], [insert, *extracts])


def _works_on_lanes(op: Op, context: Planning) -> bool:
    return all(
        context.dialects[inner.name].traits.pure
        and all(isinstance(value.type, ElementType) for value in inner.results)
        for inner in op.walk()
    )


def _plan(context: Planning, op: Op, windows: Mapping[Value, Window]) -> list[Step]:
    if op.name == "tensor.extract_slice":
        return [windows[op.results[0]].step()]
    if op.name == "tensor.extract" and op.operands[0] in windows:
        return [windows[op.operands[0]].extraction(op)]
    return context.plan(context, op)


def plan_nest(context: Planning, loop: Op) -> Nest | None:
    """None unless the loop starts such a nest. The shapes of its body's arguments are in `context`."""
    loops = [loop]
    while inner := _inner_loop(loops[-1].regions[0]):
        loops.append(inner)
    bodies = [each.regions[0] for each in loops]
    last = bodies[-1]
    found = [_carried(last, *pair) for pair in zip(last.arguments[1:], last.results, strict=True)]
    carried = [each for each in found if each is not None]
    special = {*loops, *(op for each in carried for op in each.accesses)}
    levels = [[op for op in body.ops if op not in special] for body in bodies]
    every_op = [op for ops in levels for op in ops]
    slices = only_read_by_element(every_op)
    if len(carried) < len(found) or not all(op in slices or _works_on_lanes(op, context) for op in every_op):
        return None
    # Nothing but the accumulators may show what the loops carry.
    hidden = {value for body in bodies for value in (*body.arguments[1:], *body.results)}
    hidden -= {value for each in carried if not each.accesses for value in (*each.accumulators, each.update)}
    used = [value for op in every_op for value in op.uses()]
    used += (value for each in loops for value in each.operands[:3])
    used += (value for each in carried for op in each.accesses for value in _indices(op))
    if not hidden.isdisjoint((*used, *(each.update for each in carried))):
        return None
    shapes = [context.shapes[value] for value in bodies[0].arguments]
    for body in bodies:
        context.shapes.update(zip(body.arguments, shapes, strict=True))
    context.shapes.update((value, ()) for each in carried for value in each.accumulators)
    with suppress(OpFault):  # one trip at a time, it is raised if its op is reached
        windows = {op.results[0]: Window(context, op) for op in slices}
        steps = [[step for op in ops for step in _plan(context, op, windows)] for ops in levels]
        nest = Nest(context, loops, steps, carried)
        return nest if nest.has_fixed_places else None
    return None


class Nest:
    """`levels` has the steps of each loop's body, without the inner loop and the accesses to carried tensors."""

    def __init__(
        self,
        context: Planning,
        loops: Sequence[Op],
        levels: Sequence[list[Step]],
        carried: Sequence[_Carried],
    ) -> None:
        self._context, self._loops, self._carried = context, loops, carried
        self._site = Site(context, loops[0])
        varying = {value for each in carried for value in each.accumulators}
        self._dependent: list[Step] = []
        for step in levels[-1]:
            if not varying.isdisjoint(step.reads):
                varying.add(step.result)
                self._dependent.append(step)
        self._levels = [
            Region([step for step in steps if step.result not in varying], (), context.known)
            for steps in levels
        ]
        self._update = Region(self._dependent, [each.update for each in carried], context.known)
        self._shared = [value for value in self._update.reads if value not in varying]
        self._is_read = len(self._shared) < len(self._update.reads)
        self._term = self._added_term()
        accesses = [op for each in carried for op in each.accesses]
        self.has_fixed_places = all(varying.isdisjoint(_indices(op)) for op in accesses)
        for op in accesses:
            if op.name == "tensor.insert":
                context.shapes[op.results[0]] = context.shapes[op.operands[1]]
        self._sites = {op: Site(context, op) for op in accesses}

    def _added_term(self) -> Value | None:
        """What a trip adds to the one accumulator, if that is all that it does to it."""
        if len(self._carried) != 1 or len(self._dependent) != 1 or self._context.mode.watch:
            return None
        (step,), (carried,) = self._dependent, self._carried
        if step.op.name not in ("arith.addi", "arith.addf") or step.op.attributes:
            return None
        is_sum = step.result is carried.update and len(self._shared) == 1
        return self._shared[0] if is_sum and stored_element(step.result).bits > 1 else None

    def run(
        self, counters: range, carried: Sequence[Array], outer: Mapping[Value, Array]
    ) -> tuple[int, list[Array]] | None:
        """Runs some of the first of these trips of the outermost loop, and overwrites the carried tensors.

        Gives the number of those trips and the values after them, or None if it has changed nothing.
        """
        if max(abs(counters.start), abs(counters.stop), counters.step) > _LARGEST_BOUND:
            return None
        taken = counters[:_MOST_LANES]
        while taken:
            try:
                with self._context.repeated(len(counters) / len(taken)):
                    results = self._run_all(taken, carried, outer)
            except _Fewer as fewer:
                taken = taken[: fewer.trips]
            except OutsideWindow:
                return None
            else:
                return None if results is None else (len(taken), results)
        return None

    def _run_all(
        self, counters: range, carried: Sequence[Array], outer: Mapping[Value, Array]
    ) -> list[Array] | None:
        values, extents, depth = dict(outer), list[int](), len(self._loops)
        for axis, (loop, level) in enumerate(zip(self._loops, self._levels, strict=True)):
            run = _trips(loop, values) if axis else (wide(counters.start), wide(counters.step), len(counters))
            if run is None:
                return None
            lower, step, count = run
            if not count:
                return list(carried)
            extents.append(count)
            if prod(extents) > _MOST_LANES:
                raise _Fewer(_MOST_LANES // prod(extents[1:]))
            counter = loop.regions[0].arguments[0]
            lanes = lower + step * np.arange(count).reshape((-1,) + (1,) * (depth - axis - 1))
            values[counter] = _with_rank(lanes, depth).astype(stored_element(counter).dtype, copy=False)
            self._charge(len(level.steps) + 1, prod(extents))
            values = level.values(values, keep_all=True)
        return self._accumulate(values, tuple(extents), carried)

    def _charge(self, ops: int, lanes: int) -> None:
        # Most values vary with only some of the loops, and so have far fewer lanes.
        self._context.charge(self._loops[0], ops * (WORK_OF_AN_OP + lanes // 4))

    def _place(self, access: Op, values: Mapping[Value, Array], shape: Shape) -> ArrayIndex:
        site, pairs = self._sites[access], zip(_indices(access), shape, strict=True)
        return tuple(require_in_bounds(site, values[index], size) for index, size in pairs)

    def _offsets(self, place: ArrayIndex, shape: Shape) -> Array:
        offsets = np.zeros((1,) * len(self._loops), np.int64)
        for index, size in zip(place, shape, strict=True):
            offsets = offsets * size + index
        return offsets

    def _written_offsets(
        self, carried: _Carried, values: Mapping[Value, Array], shape: Shape
    ) -> Array | None:
        """None if the body reads another element than it writes, or if the loops that move meet one twice."""
        if not carried.accesses:
            return self._offsets((), ())
        insert, *extracts = carried.accesses
        offsets = self._offsets(self._place(insert, values, shape), shape)
        for extract in (op for op in extracts if _indices(op) != _indices(insert)):
            if np.any(self._offsets(self._place(extract, values, shape), shape) != offsets):
                return None
        flat = offsets.reshape(-1)
        return offsets if (flat[1:] > flat[:-1]).all() or np.unique(flat).size == flat.size else None

    def _accumulate(
        self, values: Mapping[Value, Array], extents: Shape, arrays: Sequence[Array]
    ) -> list[Array] | None:
        pairs = list(zip(self._carried, arrays, strict=True))
        found = [self._written_offsets(carried, values, array.shape) for carried, array in pairs]
        places = [offsets for offsets in found if offsets is not None]
        if len(places) < len(found) or len({offsets.shape for offsets in places}) > 1:
            return None
        if not places:
            return []
        elements = places[0].shape
        staying = tuple(axis for axis, extent in enumerate(extents) if extent > elements[axis])
        if any(self._loops[axis].attributes.get("parallel") for axis in staying):
            return None  # a race, which single trips will describe
        starts = [unmarked(np.take(array, offsets)) for array, offsets in zip(arrays, places, strict=True)]
        given = {
            value: _with_rank(values[value], len(extents))
            if isinstance(value.type, ElementType)
            else values[value]
            for value in self._shared
        }
        ends, results = self._through_trips(starts, given, extents, staying), []
        arguments = self._loops[0].regions[0].arguments[1:]
        for argument, array, offsets, end in zip(arguments, arrays, places, ends, strict=True):
            for accesses in self._context.in_place.get(argument, ()):
                accesses.note(
                    array.shape, np.unravel_index(offsets, array.shape) if array.ndim else (), writes=True
                )
            if isinstance(argument.type, ElementType):
                results.append(end.reshape(()))
            else:
                end, array = alike(end, array)
                np.put(array, offsets, np.broadcast_to(end, elements))
                results.append(array)
        return results

    def _through_trips(
        self, starts: list[Array], given: Mapping[Value, Array], extents: Shape, staying: tuple[int, ...]
    ) -> list[Array]:
        """The accumulators after all trips of the loops on the axes `staying`."""
        if staying and self._term is not None:
            terms = np.broadcast_to(given[self._term], extents)
            if (total := self._sum(starts[0], terms, staying)) is not None:
                return [total]
        lengths = [extent if axis in staying else 1 for axis, extent in enumerate(extents)]
        if not self._is_read:  # the last write stays
            return self._trip(starts, given, [length - 1 for length in lengths], staying)
        self._charge(prod(lengths) * (len(self._dependent) + 1), starts[0].size)
        for trip in np.ndindex(*lengths):
            starts = self._trip(starts, given, trip, staying)
        return starts

    def _trip(
        self, starts: list[Array], given: Mapping[Value, Array], trip: Sequence[int], staying: tuple[int, ...]
    ) -> list[Array]:
        values = {}
        for value, array in given.items():
            if isinstance(value.type, ElementType):
                window = (
                    slice(at, at + 1) if axis in staying and array.shape[axis] > 1 else slice(None)
                    for axis, at in enumerate(trip)
                )
                array = array[tuple(window)]
            values[value] = array
        for carried, start in zip(self._carried, starts, strict=True):
            values.update(dict.fromkeys(carried.accumulators, start))
        return self._update.run(values)

    def _sum(self, start: Array, terms: Array, staying: tuple[int, ...]) -> Array | None:
        """None if poison is among them."""
        site, element = self._site, stored_element(self._carried[0].update)
        if site.leeway is not None and element.is_float:

            def add(addends: Array) -> Array:
                return np.asarray(addends.sum(axis=staying, keepdims=True))

            leeway = site.leeway.for_type(element)
            return leeway.sum(add, [terms], element, finite_operands=True, start=start)
        if is_marked(start) or is_marked(terms):
            return None
        if element.is_integer:
            return site.numerics.store(
                start + terms.sum(axis=staying, keepdims=True, dtype=np.int64), element
            )
        rows = np.moveaxis(terms, staying, range(-len(staying), 0)).reshape(start.size, -1)
        rows = np.concatenate([start.reshape(-1, 1), rows], axis=1)
        # Unlike Linalg, a loop fixes the order of its sum.
        return site.numerics._replace(order=0).fold(np.add, rows, element).reshape(start.shape)


def _trips(loop: Op, values: Mapping[Value, Array]) -> tuple[Array, Array, int] | None:
    """The first counter, the step and the number of trips, which all lanes must share. None if something is amiss."""
    bounds = [values[value] for value in loop.operands[:3]]
    if any(map(is_marked, bounds)):
        return None
    lower, upper, step = map(wide, bounds)
    (first, highest_first), ends, (least_step, most_step) = map(_span, (lower, upper, step))
    least = 0 if loop.attributes.get("unsigned") else -_LARGEST_BOUND
    if least_step < 1 or min(first, *ends) < least or max(highest_first, *ends, most_step) > _LARGEST_BOUND:
        return None
    counts = np.asarray(np.maximum(-((lower - upper) // step), 0))
    fewest, count = _span(counts)
    if fewest != count:  # as at a partial tile
        raise _Fewer(int(np.argwhere(counts != counts.flat[0])[0, 0]))
    if highest_first + count * most_step > stored_element(loop.operands[0]).limits[1]:
        return None
    return lower, step, count


def _span(values: Array) -> tuple[int, int]:
    return (values.item(),) * 2 if values.size == 1 else (int(values.min()), int(values.max()))


def _with_rank(values: Array, rank: int) -> Array:
    return np.asarray(values).reshape((1,) * (rank - np.ndim(values)) + np.shape(values))
