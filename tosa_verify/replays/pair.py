"""Both programs of a problem at concrete parameters, and the counterexamples that runs of them give."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.tables import counts_booleans, outside_tables
from tosa_verify.executor import Pattern, TooLarge, UndefinedResult
from tosa_verify.executor.planning import byte_size
from tosa_verify.frozen import frozen
from tosa_verify.ir import (
    ElementType,
    Graph,
    IllegalOp,
    Op,
    OpFault,
    Spec,
    TensorType,
    Type,
    UnsupportedOp,
    Value,
)
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.legality import signature_mismatch
from tosa_verify.kernel.problem import Problem
from tosa_verify.numeric.limits import WORK_OF_AN_OP
from tosa_verify.replays.assertions import dropped_assertion
from tosa_verify.replays.differences import DENSE_LIMIT, Difference, Runner, Shape, sample_points
from tosa_verify.replays.trials import Trials
from tosa_verify.results import Counterexample, Reproducer
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import instantiate

_HINTED_TRIALS = 6
_TRIALS_OF_THE_SOURCE = 40


@frozen
class Hints:
    """Where a difference is suspected. The keys are positions of inputs, or in `indices` of results.

    An input is taken whole from `inputs`, or is filled with its value in `fills`; `planted` elements go on top.
    """

    planted: Mapping[int, Mapping[Shape, int | float]] = field(default_factory=dict)
    indices: Mapping[int, Shape] = field(default_factory=dict)
    inputs: Mapping[int, Pattern] = field(default_factory=dict)
    fills: Mapping[int, int | float] = field(default_factory=dict)

    def applied(self, trial: Sequence[Pattern], *, filled: bool) -> tuple[Pattern, ...]:
        patterns = []
        for position, pattern in enumerate(trial):
            if filled and position in self.fills:
                pattern = replace(pattern, palette=(self.fills[position],), planted={})
            if filled and position in self.inputs and self.inputs[position].shape == pattern.shape:
                pattern = self.inputs[position]
            inside = {
                at: value
                for at, value in self.planted.get(position, {}).items()
                if len(at) == len(pattern.shape)
                and all(0 <= i < n for i, n in zip(at, pattern.shape, strict=True))
            }
            patterns.append(replace(pattern, planted={**pattern.planted, **inside}))
        return tuple(patterns)


def element_of(kind: Type) -> Any:
    return kind.element if isinstance(kind, TensorType) else kind


def producer(graph: Graph, value: Value) -> Op | None:
    return next((op for op in reversed(graph.ops) if value in op.results), None)


def _fits(shape: Shape, kind: Type) -> bool:
    declared = kind.shape if isinstance(kind, TensorType) else None
    return declared is None or (
        len(declared) == len(shape) and all(d in (None, n) for d, n in zip(declared, shape, strict=True))
    )


def _shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "a scalar"


def _is_admitted(problem: Problem, at: Evaluator) -> bool:
    ranges = all(p.range[0] <= at(p) <= p.range[1] for p in problem.parameters)
    return ranges and all(at(cond) for cond in problem.assumptions if not cond.reads)


def _powers(graph: Graph) -> int:
    return sum(BUILT_IN.role(inner) is Role.POWER for op in graph.ops for inner in op.walk())


def _on_booleans(graph: Graph, shapes: Mapping[Value, Shape]) -> list[str]:
    """Arithmetic on i1 has no agreed meaning, so a change to it accuses nobody."""
    return sorted(
        op.name for op in graph.ops if op.results and op.results[0] in shapes and counts_booleans(op)
    )


def _can_exist(shapes: Mapping[Value, Shape]) -> bool:
    return all(byte_size(value, shape) < 2**63 for value, shape in shapes.items())


def left_tables(source: Graph, target: Graph, spec: Spec) -> OpFault | None:
    """The first op of the target that is outside the specification's type tables, unless one of the source is."""

    def faults(graph: Graph) -> Iterator[OpFault]:
        for op in (inner for outer in graph.ops for inner in outer.walk() if BUILT_IN.follows_tosa(inner)):
            with suppress(OpFault):  # an op without a model is in no table
                BUILT_IN.check(op, spec)
                if reason := outside_tables(op, spec):
                    yield OpFault(op, f"{reason}; --any-types allows that")

    found = next(faults(target), None)
    return None if found is None or any(faults(source)) else found


class NoInstance(Exception):
    """The parameters are not admitted, or the executor has nothing to compare at them."""


class Pair:
    """Both programs of a problem, at concrete parameters. Raises what the source raises if it is not legal there."""

    def __init__(
        self,
        problem: Problem,
        parameters: Mapping[str, int],
        *,
        wraps_generously: bool = False,
        loop_work: int | None = None,
        deadline: float | None = None,
    ) -> None:
        self.problem, self.parameters = problem, parameters
        at = Evaluator(parameters)
        self.shapes = [tuple(int(at(size)) for size in shape) for shape in problem.shapes]
        if not _is_admitted(problem, at) or any(size < 0 for shape in self.shapes for size in shape):
            raise NoInstance
        self.source = instantiate(problem.source, parameters)
        self._unevaluable: Unevaluable | None = None
        try:
            self.target = instantiate(problem.target, parameters)
        except Unevaluable as error:
            self.target, self._unevaluable = self.source, error
        self._wraps_generously, self._loop_work, self.deadline = wraps_generously, loop_work, deadline
        self._runner = self._new_runner()
        self.source_shapes = self._runner.shapes(self.shapes, of_target=False)
        if not _can_exist(self.source_shapes):
            raise NoInstance
        self.target_shapes: Mapping[Value, Shape] = {}
        self.defined = 0  # the trials on which the source has been so
        self.elements: list[ElementType] = [element_of(value.type) for value in self.source.inputs]

    def found(
        self, kind: Any, message: str, op: Op | None, inputs: tuple[Pattern, ...] | None = None
    ) -> Counterexample:
        if inputs is None:
            inputs = tuple(
                Pattern(e, shape, 0, (0, 1)) for e, shape in zip(self.elements, self.shapes, strict=True)
            )
        return Counterexample(
            self.parameters,
            kind,
            message,
            op=op.label if op else None,
            location=op.location if op else self.target.location,
            reproducer=Reproducer(
                self.source,
                self.target,
                inputs,
                self.problem.spec,
                over_reals=self.problem.floats == "real",
                any_types=self.problem.any_types,
            ),
        )

    def fault_of_sizes(self) -> Counterexample | None:
        """What is wrong with the target whatever the inputs hold. This comes before any run."""
        if self._unevaluable is not None:
            return Counterexample(self.parameters, "illegal", str(self._unevaluable))
        source, target, source_shapes = self.source, self.target, self.source_shapes
        if len(source.inputs) == len(target.inputs):
            for position, (shape, old, new) in enumerate(
                zip(self.shapes, source.inputs, target.inputs, strict=True)
            ):
                if not _fits(shape, new.type) or element_of(old.type) != element_of(new.type):
                    given = TensorType(self.elements[position], shape)
                    return self.found(
                        "shape", f"input {position} is now {new.type}, which {given} does not fit", None
                    )
            try:
                target_shapes = self._runner.shapes(self.shapes, of_target=True)
            except (IllegalOp, UndefinedResult) as fault:
                return self.found("illegal", fault.reason, fault.op)
            if not _can_exist(target_shapes):
                raise NoInstance
            self.target_shapes = target_shapes
        if mismatch := signature_mismatch(source, target):
            return self.found("shape", mismatch, None)
        for output, (old, new) in enumerate(zip(source.outputs, target.outputs, strict=True)):
            if old not in source_shapes or new not in target_shapes:
                raise NoInstance
            if source_shapes[old] != target_shapes[new]:
                sizes = f"{_shape_text(target_shapes[new])}, but should be {_shape_text(source_shapes[old])}"
                message = f"the shape of result {output} is {sizes}"
                return replace(self.found("shape", message, producer(target, new)), output=output)
        if _on_booleans(source, source_shapes) != _on_booleans(target, target_shapes):
            raise NoInstance
        return None

    def fault_of_types(self) -> Counterexample | None:
        fault = None if self.problem.any_types else left_tables(self.source, self.target, self.problem.spec)
        return None if fault is None else self.found("illegal", fault.reason, fault.op)

    def fault_of_assertions(self, inputs: tuple[Pattern, ...]) -> Counterexample | None:
        fault = dropped_assertion(self.source, self.target, inputs, self.problem.spec)
        if fault is None:
            return None
        return replace(
            self.found("illegal", fault.reason, fault.op, inputs), inputs=self.culprits(inputs, None)
        )

    @cached_property
    def _counts(self) -> list[int]:
        return [math.prod(shape) for shape in (*self.source_shapes.values(), *self.target_shapes.values())]

    @cached_property
    def work(self) -> int:
        """What one run of both programs costs, in elements, if each loop had one trip."""
        ops = sum(1 for graph in (self.source, self.target) for op in graph.ops for _ in op.walk())
        return (ops + len(self.shapes) + 1) * WORK_OF_AN_OP + sum(self._counts)

    @property
    def loop_work(self) -> int:
        """What the loops of the runs so far have cost."""
        return self._runner.loop_work

    @property
    def keeps_powers(self) -> bool:
        """Whether the source has powers, and the target as many, so that both may be run with `whole_powers`."""
        return 0 < _powers(self.source) == _powers(self.target)

    def _new_runner(self, **options: Any) -> Runner:
        problem = self.problem
        return Runner(
            self.source,
            self.target,
            problem.spec,
            floats=problem.floats,
            assume_finite=problem.assume_finite,
            wraps_generously=self._wraps_generously,
            loop_work=self._loop_work,
            deadline=self.deadline,
            **options,
        )

    def runner(self, hints: Hints, dense_limit: int = DENSE_LIMIT, *, whole_powers: bool = False) -> Runner:
        """One that computes only a few elements, if some tensor has more than `dense_limit`."""
        runner = self._new_runner(whole_powers=True) if whole_powers else self._runner
        if max(self._counts, default=0) <= dense_limit:
            return runner
        outputs = enumerate(self.source.outputs)
        return runner.at(
            [sample_points(self.source_shapes[value], hints.indices.get(n)) for n, value in outputs]
        )

    @cached_property
    def inputs(self) -> Trials:
        finite = frozenset(range(len(self.shapes)) if self.problem.assume_finite else ())
        return Trials(self.source, self.target, self.source_shapes, finite)

    def is_never_defined(self) -> bool:
        if max(map(math.prod, self.source_shapes.values()), default=0) > DENSE_LIMIT:
            return False
        runner = Runner(self.source, self.source, self.problem.spec, whole_powers=True)
        with suppress(UnsupportedOp, TooLarge):
            for inputs in islice(self.inputs, _TRIALS_OF_THE_SOURCE):
                with suppress(IllegalOp, UndefinedResult):
                    runner.expected(inputs)
                    return False
            return True
        return False

    def hinted(self, hints: Hints, count: int) -> Iterator[tuple[Pattern, ...]]:
        """The trials that follow from `hints`, ahead of `count` others."""
        trials, positions, finite = self.inputs, frozenset(range(len(self.shapes))), self.inputs.finite
        hinted: list[tuple[Pattern, ...]] = []
        if hints.fills or hints.inputs:
            varied = (
                1 if positions <= {*hints.fills, *hints.inputs} else min(_HINTED_TRIALS, max(2, count // 4))
            )
            hinted += (hints.applied(trial, filled=True) for trial in islice(trials, varied))
        if hints.planted:
            hinted += (hints.applied(trial, filled=False) for trial in islice(trials, 2))
        for trial in hinted:
            given = (x for n in finite for x in (*(trial[n].palette or ()), *trial[n].planted.values()))
            if all(map(math.isfinite, given)):
                yield trial

    def judged(
        self, runner: Runner, inputs: tuple[Pattern, ...], expected: list[Any], *, thorough: bool
    ) -> Counterexample | None:
        self.defined += 1
        try:
            seen = runner.difference(inputs, expected, thorough=thorough)
        except (IllegalOp, UndefinedResult) as fault:
            found = self.found("illegal", fault.reason, fault.op, inputs)
            return replace(found, inputs=self.culprits(inputs, None))
        return None if seen is None else self.wrong_value(seen, inputs)

    def culprits(self, inputs: tuple[Pattern, ...], seen: Difference | None) -> tuple[str, ...]:
        from tosa_verify.replays.culprits import (
            inputs_that_matter,
        )  # a run that confirms a proof has no use for it

        return inputs_that_matter(self.source, self.target, inputs, self.problem.spec, seen)

    def wrong_value(self, seen: Difference, inputs: tuple[Pattern, ...]) -> Counterexample:
        old, new = (
            None if seen.output is None else producer(graph, graph.outputs[seen.output])
            for graph in (self.source, self.target)
        )
        return replace(
            self.found("value", seen.message, old, inputs),
            output=seen.output,
            index=seen.index,
            expected=seen.expected,
            actual=seen.actual,
            replacement_op=new.label if new else None,
            replacement_location=new.location if new else None,
            inputs=self.culprits(inputs, seen),
        )
