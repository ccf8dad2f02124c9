"""Plans a loop's body whose sizes change from trip to trip, as those of partial tiles do."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tosa_verify.ir import ElementType, IllegalOp, Op, Value
from tosa_verify.numeric.kernel import Step
from tosa_verify.numeric.limits import WORK_OF_AN_OP
from tosa_verify.numeric.numerics import Array, Shape
from tosa_verify.numeric.planning import OpenSize, Planning
from tosa_verify.numeric.regions import Region
from tosa_verify.numeric.site import Site


class Stage:
    """Some ops of the body of `loop`, planned up to the first that needs the value of a scalar for a size.

    A run computes that scalar, and goes on with a further stage that is planned for its value and then kept. So a
    body is planned once for each set of sizes that occurs. `check` is given the shapes of the results.
    An op that is illegal at these sizes raises only in a run that reaches it.
    """

    def __init__(
        self,
        loop: Site,
        context: Planning,
        ops: Sequence[Op],
        results: Sequence[Value],
        check: Callable[[list[Shape]], None],
    ) -> None:
        self._loop, self._context, self._results, self._check = loop, context, results, check
        self._rest: Sequence[Op] = ()
        self._keys: list[Value] = []
        self._fault: IllegalOp | None = None
        self._following: dict[tuple[object, ...], Stage] = {}
        steps = self._plan(ops)
        self._live = () if self._fault else free_values(self._rest, results)
        self._region = Region(steps, self._live if self._rest or self._fault else results, context.known)
        self.reads = self._region.reads
        self.work = sum(_work(context, step) for step in steps)
        if not (self._rest or self._fault):
            check([context.shapes[value] for value in results])

    def _plan(self, ops: Sequence[Op]) -> list[Step]:
        context, steps = self._context, []
        for position, op in enumerate(ops):
            try:
                steps += context.plan(context, op)
            except IllegalOp as fault:
                self._fault = fault
                break
            except OpenSize as needed:
                self._keys = [value for value in _sources(needed.value, op) if value not in context.known]
                if not self._keys or not all(isinstance(value.type, ElementType) for value in self._keys):
                    raise
                self._rest = ops[position:]
                break
        return steps

    def run(self, given: Mapping[Value, Array]) -> list[Array]:
        self._context.charge(self._loop.op, self.work)
        arrays = self._region.run(given)
        if self._fault:
            raise self._fault
        if not self._rest:
            return arrays
        live = dict(zip(self._live, arrays, strict=True))
        known = {value: self._loop.sound(live[value], "a size") for value in self._keys}
        if any(array.ndim for array in known.values()):
            self._loop.unsupported("a size that differs between the points of a Linalg op is not modelled")
        key = tuple(array.item() for array in known.values())
        if key not in self._following:
            self._following[key] = self._specialised(known)
        return self._following[key].run(live)

    def _specialised(self, known: Mapping[Value, Array]) -> Stage:
        context = self._context
        context = replace(
            context,
            shapes={value: context.shapes[value] for value in self._live},
            known={value: context.known[value] for value in self._live if value in context.known}
            | dict(known),
        )
        return Stage(self._loop, context, self._rest, self._results, self._check)


def free_values(ops: Sequence[Op], results: Sequence[Value]) -> tuple[Value, ...]:
    """What these ops and results use, and the ops do not make."""
    made = {value for op in ops for value in op.results}
    used = (*(value for op in ops for value in op.uses()), *results)
    return tuple(value for value in dict.fromkeys(used) if value not in made)


def _sources(value: Value, op: Op) -> list[Value]:
    """The values from outside `op` that `value` is computed from. That is `value` itself, unless `op` holds it."""
    needed = {value}
    for inner in reversed(list(op.walk())[1:]):
        if not needed.isdisjoint(inner.results):
            needed.update(each for each in inner.uses() if isinstance(each.type, ElementType))
    return [each for each in op.uses() if each in needed]


def _work(context: Planning, step: Step) -> int:
    """A loop accounts for itself, and an update in place costs no more than what it inserts."""
    return WORK_OF_AN_OP + (0 if step.result in context.in_place else step.kernel.work)
