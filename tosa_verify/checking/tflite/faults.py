"""From an alignment to a counterexample in the model's own terms, confirmed by LiteRT's interpreter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tosa_verify.checking.tflite.aligning import Aligner, Alignment, Run, Step, distances
from tosa_verify.checking.tflite.witness import litert_outputs
from tosa_verify.dialects.tflite.graphs import held, model_graph, op_label, stored
from tosa_verify.errors import Location
from tosa_verify.executor import Mode, Program, execute
from tosa_verify.ir import Graph, OpFault, Spec
from tosa_verify.replays.reals import Departures
from tosa_verify.results import Counterexample, Reproducer
from tosa_verify.tflite.model import Array, Model, Tensor, one_op_model
from tosa_verify.tflite.writer import model_bytes

_MOST_LISTED = 12


@dataclass(frozen=True, slots=True)
class Fault:
    """`steps` is the largest difference of a quantised result, and infinite for any other fault.

    `doubt` says why LiteRT does not bear the counterexample out, if it does not.
    """

    counterexample: Counterexample
    steps: float = math.inf
    doubt: str | None = None


def _shape_text(array: Array) -> str:
    return "x".join(map(str, array.shape)) or "a scalar"


def _wrong_value(tensor: Tensor, expected: Array, actual: Array) -> Counterexample:
    """At the element that differs most."""
    index = tuple(map(int, np.unravel_index(distances(expected, actual).argmax(), expected.shape)))
    right, wrong = (stored(array, tensor)[index] for array in (expected, actual))
    message = f"{tensor.name!r} at {list(index)} is {wrong!s}, but should be {right!s}"
    return Counterexample({}, "value", message, index=index, expected=right.item(), actual=wrong.item())


def _input_lines(model: Model, run: Run) -> tuple[str, ...]:
    lines = []
    for tensor, pattern in zip(model.inputs, run.trial, strict=True):
        array = pattern.array()
        if array.size <= _MOST_LISTED:
            lines.append(f"{tensor.name!r} is [{', '.join(map(str, array.ravel()))}]")
        else:
            lines.append(
                f"{tensor.name!r} holds {_shape_text(array)} values from {array.min()!s} to {array.max()!s}"
            )
    return tuple(lines)


class _Judge:
    """Looks at one run of an alignment."""

    def __init__(
        self, aligner: Aligner, alignment: Alignment, number: int, data: bytes | None, timeout: float
    ) -> None:
        self._aligner, self._alignment, self._number = aligner, alignment, number
        self._model, self._target, self._run = aligner.model, aligner.target, alignment.runs[number]
        self._data, self._timeout = data, timeout

    @property
    def _arrays(self) -> list[Array]:
        return [pattern.array() for pattern in self._run.trial]

    def _source(self) -> Graph:
        return model_graph(self._model, [each.shape for each in self._run.trial], self._alignment.ways).graph

    def fault(self) -> Fault | None:
        if failure := self._run.failure:
            found = Counterexample({}, "illegal", f"{failure.op.label} requires: {failure.reason}")
            culprit = self._alignment.culprit(self._model.outputs)
            # Other runs may have got further, so that every op agrees in them.
            return self._confirmed(found, self._step_around(failure) or culprit)
        for output, (tensor, value) in enumerate(zip(self._model.outputs, self._target.outputs, strict=True)):
            expected = self._run.tensors[tensor] if tensor.data is None else held(tensor.data)
            actual, culprit = self._run.values[value], self._alignment.culprit([tensor])
            if expected.shape != actual.shape:
                sizes = f"{_shape_text(actual)}, but should be {_shape_text(expected)}"
                message = f"the shape of {tensor.name!r} is {sizes}"
                return self._confirmed(Counterexample({}, "shape", message, output=output), culprit)
            gaps = distances(expected, actual)
            if gaps.max() > self._aligner.allowed(tensor) and self._differs_over_the_reals(output):
                return self._confirmed(
                    replace(_wrong_value(tensor, expected, actual), output=output), culprit
                )
        suspects = (step for step in self._alignment.steps if not step.agrees and self._aligner.tolerance)
        return next(filter(None, map(self._beyond_the_tolerance, suspects)), None)

    def _beyond_the_tolerance(self, step: Step) -> Fault | None:
        """The tolerance is for each op, so later ops that shrink its error do not excuse it, unless none is left."""
        inner, value = step.operator.outputs[0], step.counterparts[0]
        if not inner.quantization or value is None or not self._aligner.is_located(self._alignment, step):
            return None
        right = self._run.tensors[inner]
        wrong = self._run.values[value].reshape(right.shape)
        if distances(right, wrong).max() <= self._aligner.tolerance:
            return None
        for output, expected in enumerate(map(held, execute(self._source(), self._arrays, Spec()))):
            actual = self._run.values[self._target.outputs[output]]
            if distances(expected, actual).any():
                found = _wrong_value(self._model.outputs[output], expected, actual)
                message = f"{_wrong_value(inner, right, wrong).message}; and {found.message}"
                return self._confirmed(replace(found, message=message, output=output), step)
        return None

    def _step_around(self, failure: OpFault) -> Step | None:
        """The first op whose results the TOSA program did not get to."""
        for step in self._alignment.steps:
            anchors = self._alignment.anchors_of(step.operator)
            if failure.op in self._aligner.replacing_ops(step.counterparts, anchors):
                return step
        return None

    def _differs_over_the_reals(self, output: int) -> bool:
        """A difference that comes from the rounding of floats alone is no fault."""
        if not any(array.dtype.kind == "f" for array in self._run.tensors.values()):
            return True
        seen, arrays = Departures(), self._arrays
        shapes, mode = [array.shape for array in arrays], Mode(exact=True, watch=seen.watch)
        try:
            programs = (
                Program(graph, shapes, self._aligner.spec, mode) for graph in (self._source(), self._target)
            )
            expected, actual = (program.sound(program.run(arrays)[output]) for program in programs)
        except OpFault:
            return False
        if seen.may_mislead(self._run.trial):
            return False
        if seen.left_the_range:
            actual = np.where(np.isfinite(actual), actual, expected)
        return bool(distances(expected, actual).max() > self._aligner.allowed(self._model.outputs[output]))

    def _confirmed(self, found: Counterexample, culprit: Step | None) -> Fault:
        attachments: dict[str, bytes | Array] = {}
        doubt, steps = self._doubt(found), math.inf
        if culprit is not None:
            found = self._blaming(found, culprit)
            attachments, own_doubt = self._op_alone(culprit)
            doubt = doubt or own_doubt
            steps = self._steps(culprit) if found.kind == "value" else steps
        elif self._run.failure:
            found = replace(found, op=self._run.failure.op.label, location=self._run.failure.op.location)
        reproducer = Reproducer(
            self._source(),
            self._target,
            self._run.trial,
            self._aligner.spec,
            over_reals=True,
            source_is_described=culprit is not None,
            attachments=attachments,
        )
        inputs = () if found.kind == "shape" else _input_lines(self._model, self._run)
        return Fault(replace(found, reproducer=reproducer, inputs=inputs), steps, doubt)

    def _steps(self, culprit: Step) -> float:
        """The most by which the op differs from its likely counterpart, in any run."""
        (tensor, *others), (value, *_) = culprit.operator.outputs, culprit.counterparts
        if others or value is None or not tensor.quantization:
            return math.inf
        pairs = zip(culprit.results, self._alignment.runs, strict=True)
        return max(
            float(distances(own, run.values[value]).max()) for (own,), run in pairs if value in run.values
        )

    def _blaming(self, found: Counterexample, culprit: Step) -> Counterexample:
        operator, failure = culprit.operator, self._run.failure
        ends: Sequence[Any] = [*culprit.counterparts, *(failure.op.results if failure else ())]
        ops = self._aligner.replacing_ops(ends, self._alignment.anchors_of(operator))
        names = [op.label for op in ops[:_MOST_LISTED]] + [f"{len(ops) - _MOST_LISTED} more"] * (
            len(ops) > _MOST_LISTED
        )
        shown = failure.op if failure else ops[0] if ops else None
        return replace(
            found,
            op=op_label(self._model, operator),
            location=Location(self._model.file, 0, text=operator.describe()),
            replacement_op=", ".join(names) or None,
            replacement_location=shown.location if shown else None,
        )

    def _doubt(self, found: Counterexample) -> str | None:
        outputs = litert_outputs(self._data or model_bytes(self._model), self._arrays, self._timeout)
        if isinstance(outputs, str):
            return f"LiteRT does not run the model: {outputs}"
        if found.output is None:
            return None
        from_litert, actual = (
            held(outputs[found.output]),
            self._run.values[self._target.outputs[found.output]],
        )
        agrees = from_litert.shape == actual.shape and not distances(from_litert, actual).any()
        return "LiteRT's interpreter gives what the TOSA gives" if agrees else None

    def _op_alone(self, culprit: Step) -> tuple[dict[str, bytes | Array], str | None]:
        """The files of a bug report, and what is amiss if LiteRT computes the op otherwise than its definition does."""
        operator = culprit.operator
        arrays = {tensor: stored(self._run.tensors[tensor], tensor) for tensor in operator.variable_inputs}
        results = [stored(a, t) for a, t in zip(culprit.results[self._number], operator.outputs, strict=True)]
        data = model_bytes(
            one_op_model("op.tflite", operator, arrays | dict(zip(operator.outputs, results, strict=True)))
        )
        outputs = litert_outputs(data, list(arrays.values()), self._timeout)
        if isinstance(outputs, str):
            return {}, f"LiteRT does not run this op: {outputs}"
        if any(a.shape != b.shape or distances(a, b).any() for a, b in zip(results, outputs, strict=True)):
            return (
                {},
                "LiteRT computes this op otherwise than tosa-verify does",
            )
        files: dict[str, bytes | Array] = {"op.tflite": data}
        files |= {f"op_input_{n}.npy": array for n, array in enumerate(arrays.values())}
        files |= {f"op_litert_{n}.npy": array for n, array in enumerate(outputs)}
        return files, None


def find_fault(aligner: Aligner, alignment: Alignment, data: bytes | None, timeout: float) -> Fault | None:
    """The first that LiteRT bears out, or else the first. `data` is the model's file, if it has one."""
    doubted = None
    for number in range(len(alignment.runs)):
        fault = _Judge(aligner, alignment, number, data, timeout).fault()
        if fault and not fault.doubt:
            return fault
        doubted = doubted or fault
    return doubted
