"""Runs `scf.for` with numpy: many trips at once where `nests` can, and otherwise one by one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from tosa_verify.dialects.scf.focus import Focus
from tosa_verify.dialects.scf.lanes import bind, count_unforeseen_trips, merge, run_on
from tosa_verify.dialects.scf.nests import plan_nest
from tosa_verify.dialects.scf.stages import Stage
from tosa_verify.dialects.scf.updates import is_added_to, is_replaced_whole, versions_in_place
from tosa_verify.ir import ElementType, Value
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.kernel import Kernel, together
from tosa_verify.numeric.leeway import Leeway, all_finite
from tosa_verify.numeric.limits import WORK_OF_AN_OP
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape, UndefinedResult, signed, wide, zero_extend
from tosa_verify.numeric.poison import unmarked
from tosa_verify.numeric.races import NO_RACE, Accesses, Watcher
from tosa_verify.numeric.site import Site

_OVERFLOW = "a loop whose counter overflows is not modelled"


def plan_counted_loop(site: Site) -> Sequence[Kernel]:
    loop, dialects = _Loop(site), site.context.dialects
    has_effect = not all(dialects[op.name].traits.pure for op in site.op.walk())
    kernels = together(site.shapes[3:], loop.run, loop.reads, has_effect)
    if not has_effect and loop.can_focus:
        kernels[0].focused = loop.focused
    return kernels


class _Loop:
    def __init__(self, site: Site) -> None:
        self.site, op, outer = site, site.op, site.context
        (self.block,), self.shapes = op.regions, site.shapes[3:]
        self.counter, *self.arguments = self.block.arguments
        self.reads = op.uses()
        self.captured = self.reads[len(op.operands) :]
        self.context = replace(outer, conditional=True, depth=outer.depth + 1, in_loop=True)
        self.is_foreseen = outer.in_loop or all(site.known(position) is not None for position in range(3))
        self.tensors = [
            n for n, value in enumerate(self.arguments) if not isinstance(value.type, ElementType)
        ]
        # An outer loop that updates a tensor in place has looked at this loop's body too, and has made the copy.
        inherited = {n for n in self.tensors if op.operands[3 + n] in outer.in_place}
        self.copied = [n for n in self.tensors if n not in inherited]
        for position in self.copied:
            if self.arguments[position] not in outer.in_place:
                watching: list[Watcher] = []  # one list for all versions
                outer.in_place.update(dict.fromkeys(versions_in_place(self.block, position) or (), watching))
        self.sums: dict[int, Leeway] = {
            position: site.leeway.for_type(stored_element(value))
            for position, value in enumerate(self.arguments)
            if site.leeway and position not in inherited and is_added_to(self.block, position)
        }
        for argument, shape in zip(self.block.arguments, [(), *self.shapes], strict=True):
            site.declares(argument, shape)
            outer.shapes[argument] = shape
        self.nest = plan_nest(self.context, op)
        if self.nest is None:
            self.body  # noqa: B018  (what is not modelled shows before any run)

    @cached_property
    def body(self) -> Stage:
        return Stage(self.site, self.context, self.block.ops, self.block.results, self._keeps_shapes)

    def _keeps_shapes(self, shapes: list[Shape]) -> None:
        if shapes != self.shapes:
            self.site.unsupported("a shape that changes from trip to trip is not modelled")

    def run(self, *arrays: Array) -> list[Array]:
        site, count = self.site, len(self.site.shapes)
        bounds = [self._number(site.sound(bound, "a loop's bound")) for bound in arrays[:3]]
        site.require(bounds[2] > 0, "a loop's step is > 0", bounds[2])
        carried, outer = list(arrays[3:count]), bind(self.captured, arrays[count:])
        for position, leeway in self.sums.items():  # whatever the trips add to it are the terms of one sum
            carried[position] = leeway.running(carried[position])
        pairs = zip(self.reads, arrays, strict=True)
        if any(array.ndim for value, array in pairs if isinstance(value.type, ElementType)):
            carried = self._on_lanes(bounds, carried, outer)
        else:
            carried = self._through(range(*map(int, bounds)), carried, outer)
        is_finite = bool(self.sums) and all_finite([unmarked(array) for array in outer.values()])
        for position, leeway in self.sums.items():
            carried[position] = leeway.finished(carried[position], finite_operands=is_finite)
        return carried

    @property
    def can_focus(self) -> bool:
        return (
            len(self.arguments) == 1 and bool(self.shapes[0]) and self.arguments[0] in self.context.in_place
        )

    def focused(self, index: ArrayIndex, *arrays: Array) -> Array:
        """The result at `index`, from the trips that may write there."""
        focus, watchers = Focus(self.site.op, self.shapes[0], index), self.context.in_place[self.arguments[0]]
        watchers.append(focus)
        try:
            (result,) = self.run(*arrays)
        finally:
            watchers.remove(focus)
        focus.note(result.shape, index, writes=False)
        return np.asarray(result[index])

    def _needed(
        self, counters: range, carried: Sequence[Array], outer: Mapping[Value, Array]
    ) -> Iterator[range]:
        """All the trips, unless this loop or one around it computes only a few elements."""
        watchers = self.context.in_place.get(self.arguments[0], ()) if len(carried) == 1 else ()
        focus = next(
            (each for each in watchers if isinstance(each, Focus) and each.follows(carried[0])), None
        )
        return iter([counters]) if focus is None else focus.runs(self.block, counters, outer)

    def _number(self, bound: Array) -> Array:
        if self.site.attributes.get("unsigned"):
            return zero_extend(bound, self.site.elements[0].bits)
        return wide(signed(bound))

    @property
    def _highest_counter(self) -> int:
        return (1 << (self.site.elements[0].bits - (not self.site.attributes.get("unsigned")))) - 1

    def _arguments(self, counter: Array, carried: Sequence[Array]) -> dict[Value, Array]:
        return bind(
            self.block.arguments, [self.site.numerics.store(counter, self.site.elements[0]), *carried]
        )

    def _count(self, trips: int) -> None:
        if not self.is_foreseen:
            count_unforeseen_trips(self.site, trips)
        self.context.charge(self.site.op, trips)

    def _through(self, counters: range, carried: list[Array], outer: Mapping[Value, Array]) -> list[Array]:
        if not counters:
            return carried
        if counters[-1] + counters.step > self._highest_counter:
            self.site.unsupported(_OVERFLOW)
        self._count((counters[-1] - counters[0]) // counters.step + 1)
        for position in self.copied:
            carried[position] = np.array(carried[position], order="C")
        with self._watching_for_races(len(counters), carried) as watched:
            for needed in self._needed(counters, carried, outer):
                carried = self._trips(needed, carried, outer, watched)
        return carried

    def _trips(
        self, counters: range, carried: list[Array], outer: Mapping[Value, Array], watched: Sequence[Accesses]
    ) -> list[Array]:
        dtype = np.uint64 if self.site.attributes.get("unsigned") else np.int64
        while counters and self.nest and (done := self.nest.run(counters, carried, outer)):
            counters, carried = counters[done[0] :], done[1]
            for accesses in watched:
                accesses.end_trip()
        with self.context.repeated(len(counters)):
            for counter in counters:
                self.context.charge(self.site.op, WORK_OF_AN_OP)
                carried = self.body.run({**outer, **self._arguments(np.array(counter, dtype), carried)})
                for accesses in watched:
                    accesses.end_trip()
        return carried

    @contextmanager
    def _watching_for_races(self, trips: int, carried: Sequence[Array]) -> Iterator[list[Accesses]]:
        op, in_place = self.site.op, self.context.in_place
        if trips < 2 or not self.site.attributes.get("parallel"):
            yield []
            return
        shared = [position for position, array in enumerate(carried) if array.size]
        unfollowed = [position for position in shared if self.arguments[position] not in in_place]
        watched = {n: Accesses(op, carried[n].size) for n in shared if n not in unfollowed}
        for position, accesses in watched.items():
            in_place[self.arguments[position]].append(accesses)
        try:
            yield list(watched.values())
        finally:
            for position in watched:
                in_place[self.arguments[position]].pop()
        if any(is_replaced_whole(self.block, position, self.context.shapes) for position in unfollowed):
            raise UndefinedResult(op, f"{NO_RACE}, but each writes all of one tensor")
        if unfollowed:
            self.site.unsupported("a parallel loop that uses all of a shared tensor is not modelled")

    def _on_lanes(self, bounds: list[Array], carried: list[Array], outer: dict[Value, Array]) -> list[Array]:
        counter, upper, step = bounds
        lanes = np.asarray(counter < upper)
        if not lanes.any():
            return carried
        trips = int(np.max(np.ceil((upper.astype(np.float64) - counter) / step), initial=1))
        self._count(trips)
        with self.context.repeated(trips):
            while lanes.any():
                carried = merge(
                    lanes, run_on(lanes, self.body, outer | self._arguments(counter, carried)), carried
                )
                self.context.charge(self.site.op, len(self.block.ops) * max(map(np.size, (lanes, *carried))))
                if (lanes & (counter > self._highest_counter - step)).any():
                    self.site.unsupported(_OVERFLOW)
                counter = np.asarray(counter + step)
                lanes = np.asarray(lanes & (counter < upper))
        return carried
