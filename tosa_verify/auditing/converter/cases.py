"""Converts one drawn model, judges the result, and shrinks a model that shows a fault."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from tosa_verify.auditing.outcome import Kind, Status
from tosa_verify.checking.tflite.files import main_function, run_converter
from tosa_verify.checking.tflite.trials import trials
from tosa_verify.checking.tflite.verdict import ONE_STEP_HINT, Conversion, check_conversion
from tosa_verify.checking.tflite.witness import litert_outputs
from tosa_verify.dialects.tflite import DECLARATIONS, TFL
from tosa_verify.dialects.tflite.recipes import Drawn, draw_model
from tosa_verify.errors import InputError
from tosa_verify.ir import Spec
from tosa_verify.mlir.opt import complaint
from tosa_verify.results import Counterexample, Result
from tosa_verify.smt.options import Options
from tosa_verify.tflite.writer import model_bytes

CONVERSION_FILE = "converted.mlir"
_PROOF_STEPS = 1000  # a case that needs more counts as tested
_KINDS: Mapping[str, Kind] = {"value": "wrong value", "shape": "wrong shape", "illegal": "illegal op"}


class Symptom(NamedTuple):
    """Cases of one op with the same `cause` and the same features are taken to show one fault."""

    kind: Kind
    cause: str
    message: str
    counterexample: Counterexample | None = None


@dataclass(frozen=True, slots=True)
class Case:
    """`remark` says why a case is not covered. `text` is what the converter made of `data`."""

    op: str
    dtype: str
    seed: int
    drawn: Drawn
    data: bytes
    status: Status
    text: str = ""
    remark: str = ""
    symptom: Symptom | None = None

    @property
    def needs(self) -> frozenset[str]:
        """What sets it apart from the op's plainest model."""
        features = {name for name, choice in self.drawn.choices.items() if choice.is_feature}
        return frozenset(features | {self.dtype} - {DECLARATIONS[self.op].dtypes[0]})

    @property
    def key(self) -> str:
        assert self.symptom
        needs = f" [{', '.join(sorted(self.needs))}]" if self.needs else ""
        return f"{self.op.lower()}: {self.symptom.cause}{needs}"


@dataclass(frozen=True, slots=True)
class Converter:
    tool: str | Path
    spec: Spec
    timeout: float
    tolerance: int

    def judge(
        self,
        op: str,
        dtype: str,
        seed: int,
        positions: Mapping[str, int] | None = None,
        *,
        prove: bool = False,
    ) -> Case | None:
        """None if the choices make no model."""
        drawn = draw_model(op, dtype, seed, positions)
        if drawn is None:
            return None
        case = Case(op, dtype, seed, drawn, model_bytes(drawn.model), "tested")
        run = run_converter(self.tool, case.data, self.timeout)
        if run.outcome != "ok":
            return self._unconverted(case, run.outcome, complaint(run, drawn.model.file))
        case = replace(case, text=run.output)
        try:
            target = main_function(run.output, CONVERSION_FILE)
        except InputError as error:
            return replace(
                case, status="unsupported", remark=f"with output that cannot be read: {error.message}"
            )
        if any(each.name.startswith(f"{TFL.name}.") for each in target.ops):
            return replace(case, status="left alone")
        conversion = Conversion(drawn.model, case.data, target, self.spec, self.tolerance)
        if prove:
            result = check_conversion(conversion, Options(self.timeout, most_steps=_PROOF_STEPS))
            if result.verdict != "unknown":
                return _with_result(case, result)
        return _with_result(case, check_conversion(conversion, Options(self.timeout), runs_only=True))

    def _unconverted(self, case: Case, outcome: str, message: str) -> Case:
        """A converter may refuse a model. It must not crash or hang on one that LiteRT runs."""
        if outcome == "failed":
            return replace(case, status="refused", remark="refused by the converter")
        model = case.drawn.model
        inputs = next(trials(model, [tensor.shape for tensor in model.inputs], with_edges=False))
        if isinstance(litert_outputs(case.data, [each.array() for each in inputs], self.timeout), str):
            return replace(case, status="rejected", remark="rejected by LiteRT")
        kind: Kind = "crash" if outcome == "crashed" else "hang"
        return replace(
            case, status="faulty", symptom=Symptom(kind, kind, f"the converter {outcome}: {message}")
        )

    def shrunk(self, case: Case) -> Case:
        """A case with the same cause, in which no single choice can be made plainer."""
        assert case.symptom
        tried: set[object] = set()
        while True:
            for dtype, positions in _plainer(case):
                if (attempt := (dtype, *sorted(positions.items()))) not in tried:
                    tried.add(attempt)
                    smaller = self.judge(case.op, dtype, case.seed, positions)
                    if smaller and smaller.symptom and smaller.symptom.cause == case.symptom.cause:
                        case = smaller
                        break
            else:
                return case


def _plainer(case: Case) -> Iterator[tuple[str, dict[str, int]]]:
    """Types and choices to try in its place, the boldest first. A choice that is left out is the plainest."""
    choices, dtypes = case.drawn.choices, DECLARATIONS[case.op].dtypes
    positions = {name: choice.position for name, choice in choices.items() if choice.position}
    features = {name: position for name, position in positions.items() if choices[name].is_feature}
    for dtype in dtypes[: dtypes.index(case.dtype)]:
        yield dtype, positions
    if features != positions:
        yield case.dtype, features
    for name in sorted(positions, key=lambda name: name not in features):
        yield case.dtype, {other: position for other, position in positions.items() if other != name}
    for name, position in positions.items():
        if position > 1:
            yield case.dtype, {**positions, name: position - 1}


def _with_result(case: Case, result: Result) -> Case:
    if found := result.counterexample:
        kind = _KINDS[found.kind]
        cause = f"{kind}: off by one step" if result.reason == ONE_STEP_HINT else kind
        return replace(case, status="faulty", symptom=Symptom(kind, cause, found.message, found))
    if result.verdict == "proved":
        return replace(case, status="proved")
    if not result.reason:
        return case
    status: Status = "unknown" if result.verdict == "unknown" else "unsupported"
    return replace(case, status=status, remark=f"{status}: {result.reason.splitlines()[0]}")
