"""Runs a model beside its conversion, op by op, to find the TOSA value that stands for each tensor.

Each op is run on the values that the TOSA program has for its inputs. So a difference is that op's own, and does
not carry over into later ops. The run also shows which of LiteRT's roundings the TOSA follows. No proof rests on it.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tosa_verify.checking.tflite.trials import Trial
from tosa_verify.dialects.tflite.declaring import Way
from tosa_verify.dialects.tflite.graphs import NoMeaning, held, model_graph
from tosa_verify.executor import Mode, Program, UndefinedResult
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, Spec, Value
from tosa_verify.numeric.poison import split
from tosa_verify.tflite.model import Array, Model, Operator, Tensor, one_op_model

FLOAT_AGREEMENT = 1e-4
_MOST_GUESSES = 4  # at the counterpart of a tensor that no value agrees with


def distances(expected: Array, actual: Array) -> Array:
    """In steps, for each element. Floats are 0 apart if they agree, or if no real number is expected."""
    with np.errstate(all="ignore"):
        gap = np.abs(expected.astype(np.float64) - actual.reshape(expected.shape))
        if expected.dtype.kind != "f":
            return np.asarray(gap)
        finite = np.isfinite(expected)
        size = np.abs(np.where(finite, expected, 0).astype(np.float64))
        allowed = FLOAT_AGREEMENT * (size + min(size.mean(), 16 * np.median(size) + 1)) + 1e-7
        return np.asarray(np.where(finite & ~(gap <= allowed), np.nan_to_num(gap, nan=np.inf), 0))


@dataclass(slots=True)
class Run:
    """One trial. `tensors` has the model's values as they are held, and `values` the TOSA program's.

    If the TOSA program is illegal or undefined, `failure` says why, and `values` ends before that op.
    """

    trial: Trial
    tensors: dict[Tensor, Array]
    values: dict[Value, Array]
    failure: OpFault | None = None


@dataclass(frozen=True, slots=True)
class Step:
    """An operator, computed in `way`. Its results are at most `distance` from the values in `counterparts`.

    Unless it `agrees`, the way is the reference kernel's, and the counterparts are guesses.
    """

    operator: Operator
    way: Way | None
    counterparts: tuple[Value | None, ...]
    distance: float
    agrees: bool
    results: Sequence[Sequence[Array]] = field(repr=False)  # for each run


class _SourceUndefined(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


@dataclass(slots=True)
class Alignment:
    runs: list[Run]
    steps: list[Step] = field(default_factory=list)
    # For each tensor, the values of the TOSA program that it is known to follow from.
    anchors: dict[Tensor, frozenset[Value]] = field(default_factory=dict)

    @property
    def ways(self) -> dict[Operator, Way | None]:
        return {step.operator: step.way for step in self.steps}

    def culprit(self, outputs: Iterable[Tensor]) -> Step | None:
        """The first op that disagrees, of those whose difference reaches `outputs`."""
        reaching, found = set(outputs), None
        for step in reversed(self.steps):
            if not step.agrees and not reaching.isdisjoint(step.operator.outputs):
                reaching.update(step.operator.variable_inputs)
                found = step
        return found

    def anchors_of(self, operator: Operator) -> frozenset[Value]:
        return frozenset().union(*(self.anchors[tensor] for tensor in operator.variable_inputs))


class Aligner:
    """Raises UnsupportedOp if the TOSA program cannot be run, and TooLarge."""

    def __init__(
        self,
        model: Model,
        target: Graph,
        spec: Spec,
        tolerance: int,
        offered: Mapping[Operator, Sequence[Way]],
    ) -> None:
        """`offered` has the ways of each operator, its reference kernel's first."""
        self._offered = offered
        self._users: dict[Value, list[Op]] = defaultdict(list)
        for op in target.ops:
            for value in op.uses():
                self._users[value].append(op)
        self.model, self.target, self.spec, self.tolerance = model, target, spec, tolerance
        self._operators: dict[object, Program] = {}
        self._targets: dict[object, Program] = {}

    def allowed(self, tensor: Tensor) -> int:
        """An index or a truth value has no steps."""
        return self.tolerance if tensor.quantization else 0

    def align(self, trials: Iterable[Trial], preferred: Way | None = None) -> Alignment:
        """Without the trials on which the model is undefined. Of the ways that fit best, `preferred` is taken."""
        runs = list(map(self._run, trials))
        while runs:
            try:
                return self._aligned(runs, preferred)
            except _SourceUndefined as undefined:
                runs = [run for run in runs if run is not undefined.run]
        return Alignment([])

    def _run(self, trial: Trial) -> Run:
        arrays = [pattern.array() for pattern in trial]
        run = Run(trial, dict(zip(self.model.inputs, map(held, arrays), strict=True)), {})
        graph, shapes = self.target, tuple(array.shape for array in arrays)
        while True:
            try:
                if (shapes, len(graph.ops)) not in self._targets:
                    self._targets[shapes, len(graph.ops)] = Program(graph, shapes, self.spec, Mode())
                program = self._targets[shapes, len(graph.ops)]
                values = program.values(arrays, keep_all=True)
                for output in graph.outputs:
                    program.sound(values[output])
                run.values = {value: held(split(array)[0]) for value, array in values.items()}
                return run
            except (IllegalOp, UndefinedResult) as fault:
                run.failure = fault
                count = next((n for n, op in enumerate(graph.ops) if fault.op in op.walk()), None)
                if count is None:
                    return run
                graph = replace(graph, ops=graph.ops[:count], outputs=())

    def _aligned(self, runs: list[Run], preferred: Way | None) -> Alignment:
        alignment = Alignment(runs)
        alignment.anchors = {
            t: frozenset([v]) for t, v in zip(self.model.inputs, self.target.inputs, strict=True)
        }
        for operator in self.model.operators:
            anchors = alignment.anchors_of(operator)
            step = self._step(operator, runs, self._candidates(anchors), preferred)
            alignment.steps.append(step)
            for position, (tensor, value) in enumerate(zip(operator.outputs, step.counterparts, strict=True)):
                counterpart = value if step.agrees else None
                alignment.anchors[tensor] = frozenset([counterpart]) if counterpart else anchors
                for run, results in zip(runs, step.results, strict=True):
                    own = results[position]
                    run.tensors[tensor] = (
                        run.values.get(counterpart, own).reshape(own.shape) if counterpart else own
                    )
        return alignment

    def _following(self, anchors: frozenset[Value]) -> list[Value]:
        """These values, and all that is computed from them, in order. Without any, all values."""
        reached = dict.fromkeys(anchors)
        for op in self.target.ops:
            if not anchors or not reached.keys().isdisjoint(op.uses()):
                reached.update(dict.fromkeys(op.results))
        return list(reached)

    def _candidates(self, anchors: frozenset[Value]) -> list[Value]:
        """What is computed from each of these values, in order. An op may also leave its input as it is."""
        each = [set(self._following(frozenset([anchor]))) for anchor in anchors]
        found = [value for value in self._following(anchors) if all(value in values for values in each)]
        return sorted((v for v in found if len(anchors) < 2 or v not in anchors), key=anchors.__contains__)

    def _program(self, operator: Operator, run: Run, way: Way | None) -> Program:
        shapes = tuple(run.tensors[tensor].shape for tensor in operator.variable_inputs)
        if (operator, shapes, way) not in self._operators:
            alone = one_op_model(self.model.file, operator)
            (copy,) = alone.operators
            meaning = model_graph(alone, shapes, {copy: way}, as_held=True)
            program = Program(meaning.graph, shapes, Spec(), Mode())
            self._operators[operator, shapes, way] = program
        return self._operators[operator, shapes, way]

    def _results(self, operator: Operator, runs: Sequence[Run], way: Way | None) -> Iterator[list[Array]]:
        for run in runs:
            try:
                program = self._program(operator, run, way)
                yield list(
                    map(program.sound, program.run([run.tensors[t] for t in operator.variable_inputs]))
                )
            except (IllegalOp, UndefinedResult, NoMeaning):
                raise _SourceUndefined(run) from None

    def _step(self, operator: Operator, runs: list[Run], values: list[Value], preferred: Way | None) -> Step:
        offered = self._offered[operator]
        steps: list[Step] = []
        ways: list[Way | None] = [way for way in (preferred, *Way) if way in offered]
        for way in dict.fromkeys(ways or [None]):
            if not steps or steps[-1].distance > 0:
                steps.append(self._attempt(operator, runs, values, way))
        best = min(steps, key=lambda step: step.distance)
        return best if best.agrees or not offered else next(step for step in steps if step.way is offered[0])

    def _attempt(self, operator: Operator, runs: list[Run], values: list[Value], way: Way | None) -> Step:
        results = list(self._results(operator, runs, way))
        found = [
            self._counterpart(tensor, [each[position] for each in results], runs, values)
            for position, tensor in enumerate(operator.outputs)
        ]
        agrees = all(gap <= self.allowed(t) for t, (_, gap) in zip(operator.outputs, found, strict=True))
        return Step(operator, way, tuple(v for v, _ in found), max(gap for _, gap in found), agrees, results)

    def _counterpart(
        self, tensor: Tensor, expected: Sequence[Array], runs: Sequence[Run], values: Sequence[Value]
    ) -> tuple[Value | None, float]:
        """The value that is closest to `expected` in all runs, and by how much it differs."""
        if tensor in self.model.outputs:
            values = [self.target.outputs[self.model.outputs.index(tensor)]]
        best: tuple[Value | None, float] = None, math.inf
        guesses: dict[Value, float] = {}
        for value in values:
            pairs = [
                (own, run.values[value])
                for own, run in zip(expected, runs, strict=True)
                if value in run.values
            ]
            if not pairs or any(own.size != other.size or own.dtype != other.dtype for own, other in pairs):
                continue
            gaps = distances(*pairs[0])
            if len(guesses) < _MOST_GUESSES:
                guesses[value] = float(gaps.mean())
            if gaps.max() <= self.allowed(tensor):
                gap = max(float(distances(*pair).max()) for pair in pairs)
                if gap == 0:
                    return self._last_copy(value, expected[0], runs), 0
                if gap < best[1]:
                    best = value, gap
        if best[0] is None and guesses:
            best = min(guesses, key=guesses.__getitem__), math.inf
        return best[0] and self._last_copy(best[0], expected[0], runs), best[1]

    def _last_copy(self, value: Value, expected: Array, runs: Sequence[Run]) -> Value:
        """Ops that change nothing, such as a clamp to the whole range, or that only give the shape, belong to it."""
        found = value
        while len(self._users[value]) == 1 and value not in self.target.outputs:
            later = next(iter(self._users[value][0].results), value)
            pairs = [(run.values[value], run.values[later]) for run in runs if later in run.values]
            if later is value or not pairs or not all(np.array_equal(a.ravel(), b.ravel()) for a, b in pairs):
                break
            value = later
            found = value if pairs[0][1].shape == expected.shape else found
        return found

    def is_located(self, alignment: Alignment, step: Step) -> bool:
        """Whether the guessed counterpart of its result is right: given that value, the next op agrees exactly."""
        (tensor, *others), (guess, *_) = step.operator.outputs, step.counterparts
        user = next((each for each in self.model.operators if tensor in each.inputs), None)
        if others or guess is None or user is None or any(run.failure for run in alignment.runs):
            return False
        runs = [
            replace(run, tensors=run.tensors | {tensor: run.values[guess].reshape(run.tensors[tensor].shape)})
            for run in alignment.runs
        ]
        try:
            later = self._step(user, runs, self._following(frozenset([guess]))[1:], None)
        except _SourceUndefined:
            return False
        return later.distance == 0

    def replacing_ops(self, ends: Iterable[Value | None], anchors: frozenset[Value]) -> list[Op]:
        """The TOSA ops between the values `anchors` and the values `ends`."""
        needed, following, ops = set(ends) - anchors, set(self._following(anchors)), []
        for op in reversed(self.target.ops):
            if not needed.isdisjoint(op.results) and not following.isdisjoint(op.results):
                needed.update(set(op.uses()) - anchors)
                ops.append(op)
        return ops[::-1]
