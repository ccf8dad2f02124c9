"""The verdict on one model and its conversion: runs that choose each op's rounding, and then a proof."""

from __future__ import annotations

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tosa_verify.checking.function import function_problem
from tosa_verify.checking.tflite.aligning import Aligner, Alignment, distances
from tosa_verify.checking.tflite.faults import Fault, find_fault
from tosa_verify.checking.tflite.trials import Trial, trials
from tosa_verify.dialects.tables import outside_tables
from tosa_verify.dialects.tflite.declaring import Way
from tosa_verify.dialects.tflite.graphs import ModelGraph, NoMeaning, declared_type, model_graph, op_label
from tosa_verify.executor import TooLarge
from tosa_verify.ir import Graph, Spec, TensorType, UnsupportedOp, Value
from tosa_verify.results import REAL_ARITHMETIC, Counterexample, Result, Verdict
from tosa_verify.search.engine import Progress, decide
from tosa_verify.smt.options import Options
from tosa_verify.symbolic.logic import ge
from tosa_verify.tflite.model import Model, Operator, Tensor

REAL_FUNCTIONS = (
    "TFLite fixes no rounding for its float ops, so they are taken as functions of real numbers, "
    "on the inputs for which no op of the model gives an infinity or NaN"
)
ERRORS_ADD_UP = "the tolerance holds for each op on equal inputs; along the model, the errors can add up"
ONE_STEP_HINT = "the op was seen to be off by one step at most; --tolerance 1 allows that"
ROUNDS_BADLY = (
    "both are equal over the reals, but rounding moves a result by more than 1e-4 on ordinary inputs"
)
# One alignment runs as many trials as have this many elements in all, within the two limits.
_ELEMENTS, _FEWEST_TRIALS, _MOST_TRIALS = 200_000, 3, 12
_LARGEST_ORDINARY = 16  # on larger inputs, even a good formula may lose digits
_SEARCHES = 4  # further alignments, where a proof has failed
_SHARE_OF_THE_PROOF = 0.8  # of the time that is left


@dataclass(frozen=True, slots=True)
class Conversion:
    """`data` is the file of `model`, or None if LiteRT would run another subgraph of that file."""

    model: Model
    data: bytes | None
    target: Graph
    spec: Spec
    tolerance: int = 0
    any_types: bool = False


class _Mismatch(Exception):
    def __init__(self, verdict: Verdict, message: str) -> None:
        super().__init__(message)
        self.verdict = verdict


def _input_types(model: Model, target: Graph) -> list[TensorType]:
    """The model's, but for an open size that the conversion has fixed."""
    for what, tensors, values in (
        ("input", model.inputs, target.inputs),
        ("output", model.outputs, target.outputs),
    ):
        if len(tensors) != len(values):
            raise _Mismatch(
                "refuted", f"the model has {len(tensors)} {what}s, and its conversion {len(values)}"
            )
        for tensor, value in zip(tensors, values, strict=True):
            if not isinstance(value.type, TensorType) or value.type.element != declared_type(tensor).element:
                # A signless byte could hold a uint8's bits, or its value less 128.
                verdict: Verdict = "unsupported" if tensor.dtype == "uint8" else "refuted"
                raise _Mismatch(verdict, f"the {what} {tensor} has become {value.type}")
    kinds = []
    for tensor, value in zip(model.inputs, target.inputs, strict=True):
        assert isinstance(value.type, TensorType)
        own = declared_type(tensor).shape or ()
        given = own if value.type.shape is None else value.type.shape
        if len(given) != len(own) or any(
            a and b is not None and a != b for a, b in zip(own, given, strict=True)
        ):
            raise _Mismatch("refuted", f"the input {tensor} has become {value.type}")
        kinds.append(TensorType(value.type.element, tuple(a or b for a, b in zip(own, given, strict=True))))
    return kinds


class _Checker:
    def __init__(self, conversion: Conversion, options: Options, progress: Progress | None) -> None:
        self._conversion, self._options, self._progress = conversion, options, progress
        self._model, self._deadline = conversion.model, time.monotonic() + options.timeout
        model, target, spec = conversion.model, conversion.target, conversion.spec
        self._kinds = _input_types(model, target)
        signature = Graph(target.name, tuple(map(Value, self._kinds)), (), ())
        self._question = function_problem(signature, target, spec)
        self._shapes = [
            [size if size.value is None else int(size.value) for size in s] for s in self._question.shapes
        ]
        self._offered = model_graph(model, self._shapes).ways
        self._aligner = Aligner(model, target, spec, conversion.tolerance, self._offered)
        tensors = [*model.inputs, *(tensor for operator in model.operators for tensor in operator.outputs)]
        self._has_floats = any("float" in tensor.dtype for tensor in tensors)
        elements = sum(math.prod(tensor.shape) for tensor in tensors)
        self._count = max(_FEWEST_TRIALS, min(_MOST_TRIALS, _ELEMENTS // max(elements, 1)))
        self._further_batches = itertools.islice(self._batches(with_edges=True), _SEARCHES)

    def _batches(self, *, with_edges: bool) -> Iterator[list[Trial]]:
        series = trials(self._model, [kind.shape or () for kind in self._kinds], with_edges=with_edges)
        while True:
            yield list(itertools.islice(series, self._count))

    def _align(self, chosen: Iterable[Trial], preferred: Way | None = None) -> Alignment:
        try:
            return self._aligner.align(chosen, preferred)
        except TooLarge:
            return Alignment([])

    def _refutation(self, alignment: Alignment) -> Result | None:
        fault = find_fault(self._aligner, alignment, self._conversion.data, self._options.timeout)
        return None if fault is None else _result_of(fault, self._conversion)

    def search(self) -> Result | None:
        """By runs alone. A second call has no trials left."""
        for batch in self._further_batches:
            if time.monotonic() < self._deadline and (refuted := self._refutation(self._align(batch))):
                return refuted
        return None

    def verdict(self) -> Result:
        """A proof may fail because the runs did not tell two roundings apart. It is then tried with another."""
        ordinary = chosen = next(self._batches(with_edges=False))
        # No solver copes with a requantisation in floating point, unless the TOSA does the very same.
        offered = {way for ways in self._offered.values() for way in ways if len(ways) > 1} - {
            Way.FLOATING_POINT
        }
        preferences: list[Way | None] = [None, *(way for way in Way if way in offered)]
        tried: list[dict[Operator, Way | None]] = []
        failures: list[Result] = []
        while preferences and (not failures or time.monotonic() < self._deadline):
            alignment = self._align(chosen, preferences[0])
            if refuted := self._refutation(alignment):
                return refuted
            if alignment.ways in tried:
                preferences.pop(0)
                continue
            tried.append(alignment.ways)
            if not all(step.agrees for step in alignment.steps) and (refuted := self.search()):
                return refuted
            result = self._prove(alignment)
            if result.verdict == "proved" and (output := self._badly_rounded(alignment, ordinary)):
                return Result(
                    result.name, "unknown", reason=f"{ROUNDS_BADLY}: {output.name!r}", spec=result.spec
                )
            if result.verdict not in ("refuted", "unknown"):
                return result
            if refuted := self.search():
                return refuted
            failures.append(result)
            if result.counterexample and result.counterexample.reproducer:
                chosen = [*chosen, result.counterexample.reproducer.inputs]
        return self._unproved(failures[0], self._align(chosen))

    def _badly_rounded(self, alignment: Alignment, ordinary: Sequence[Trial]) -> Tensor | None:
        """A float output on which the runs disagree, as `(x + 1e8) - 1e8` and `x` do."""
        outputs = zip(self._model.outputs, self._conversion.target.outputs, strict=True)
        floats = [
            (tensor, value) for tensor, value in outputs if "float" in tensor.dtype and tensor.data is None
        ]
        for run in alignment.runs if floats else ():
            given = (run.tensors[tensor] for tensor in self._model.inputs if "float" in tensor.dtype)
            if run.failure or not any(run.trial is each for each in ordinary):
                continue
            if all(abs(array).max() <= _LARGEST_ORDINARY for array in given):
                for tensor, value in floats:
                    if distances(run.tensors[tensor], run.values[value]).any():
                        return tensor
        return None

    def _prove(self, alignment: Alignment) -> Result:
        model, tolerance = self._model, self._conversion.tolerance
        meaning = model_graph(model, self._shapes, alignment.ways)
        inexact = self._inexact_values(meaning)
        problem = replace(
            self._question,
            source=meaning.graph,
            floats="real" if self._has_floats else "ieee",
            assume_finite=self._has_floats,
            any_types=self._conversion.any_types,
            assumptions=tuple(ge(size, 1) for size in self._question.parameters),  # TOSA has no empty tensors
            takes_poison=False,
            tolerance=tolerance if inexact else 0,
            inexact_values=inexact,
        )
        seconds = max(0.01, _SHARE_OF_THE_PROOF * (self._deadline - time.monotonic()))
        result = decide(problem, replace(self._options, timeout=seconds), self._progress)
        if result.verdict != "proved":
            return result
        reliances = [each for each in result.relies_on if each != REAL_ARITHMETIC]
        ways = {op: alignment.ways.get(op) or offered[0] for op, offered in self._offered.items() if offered}
        return replace(
            result,
            relies_on=(*reliances, *[REAL_FUNCTIONS] * self._has_floats),
            notes=(
                *self._remarks(ways),
                *result.notes,
                *[ERRORS_ADD_UP] * (len(inexact) > 1),
            ),
        )

    def _inexact_values(self, meaning: ModelGraph) -> frozenset[Value]:
        """One for each quantised result of an op. For an output that no op reads, it is the graph's own result."""
        operators, values = self._model.operators, dict(meaning.values)
        read = {tensor for operator in operators for tensor in operator.variable_inputs}
        outputs = zip(self._model.outputs, meaning.graph.outputs, strict=True)
        values |= {tensor: value for tensor, value in outputs if tensor not in read}
        results = (tensor for operator in operators for tensor in operator.outputs)
        return frozenset(values[tensor] for tensor in results if self._aligner.allowed(tensor))

    def _remarks(self, ways: Mapping[Operator, Way]) -> Iterator[str]:
        users = defaultdict(list)
        for index, operator in enumerate(self._model.operators):
            if operator in ways:
                users[ways[operator]].append(str(index))
        for way, indices in users.items():
            yield f"op{'s' * (len(indices) > 1)} {', '.join(indices)}: computed with {way}"
        for tensor, kind in zip(self._model.inputs, self._kinds, strict=True):
            if kind != declared_type(tensor):
                yield f"the conversion fixes the input {tensor} at {kind}, and is checked for that"

    def _unproved(self, result: Result, alignment: Alignment) -> Result:
        """The prover's own counterexample counts only once the alignment, which knows all that is allowed, sees it."""
        if result.verdict == "refuted" and result.counterexample and result.counterexample.kind == "illegal":
            found = result.counterexample
            if (
                found.reproducer
                and not self._conversion.any_types
                and _only_types_are_wrong(found, self._aligner)
            ):
                return result
        reason = result.reason
        if result.verdict == "refuted":
            reason = "could not prove, and found no input on which it differs by more than TFLite allows"
        notes = [
            f"no value of the conversion agrees with the result of {op_label(self._model, step.operator)}"
            for step in alignment.steps
            if not step.agrees
        ]
        return Result(
            result.name,
            "unknown",
            obligations=tuple(
                replace(o, verdict="unknown") if o.verdict == "refuted" else o for o in result.obligations
            ),
            reason=reason,
            notes=tuple(notes[:1]),
            spec=result.spec,
        )


def _only_types_are_wrong(found: Counterexample, aligner: Aligner) -> bool:
    """An op outside the specification's type tables runs all the same, so no alignment shows it."""
    return any(
        op.location == found.location and outside_tables(op, aligner.spec) for op in aligner.target.ops
    )


def _result_of(fault: Fault, conversion: Conversion) -> Result:
    found = fault.counterexample
    common: dict[str, Any] = {"location": found.location, "spec": conversion.spec.version}
    if fault.doubt:
        return Result(
            conversion.target.name, "unknown", reason=f"{found.message}, but {fault.doubt}", **common
        )
    hint = ONE_STEP_HINT if fault.steps == 1 and not conversion.tolerance else None
    return Result(conversion.target.name, "refuted", counterexample=found, reason=hint, **common)


def check_conversion(
    conversion: Conversion, options: Options, progress: Progress | None = None, *, runs_only: bool = False
) -> Result:
    """With `runs_only`, no proof is tried, and the verdict is `unknown` where no run shows a fault."""
    start, target = time.perf_counter(), conversion.target
    result = Result(target.name, "unknown", spec=conversion.spec.version)
    try:
        checker = _Checker(conversion, options, progress)
        result = (checker.search() or result) if runs_only else checker.verdict()
    except NoMeaning as error:
        result = replace(result, verdict="invalid" if error.is_invalid else "unsupported", reason=str(error))
    except UnsupportedOp as fault:
        reason = f"the conversion holds {fault.op.label}: {fault.reason}"
        result = replace(result, verdict="unsupported", reason=reason, location=fault.op.location)
    except _Mismatch as mismatch:
        result = replace(result, verdict=mismatch.verdict, location=target.location)
        if mismatch.verdict == "refuted":
            result = replace(
                result, counterexample=Counterexample({}, "shape", str(mismatch), location=target.location)
            )
        else:
            result = replace(result, reason=str(mismatch))
    return replace(result, seconds=time.perf_counter() - start)
