"""What one run of the pass on one case comes to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tosa_verify.auditing.cases import Case
from tosa_verify.auditing.compiler import Compiled, Compiler
from tosa_verify.auditing.drift import compare
from tosa_verify.auditing.outcome import Kind, Status
from tosa_verify.checking.function import check_function
from tosa_verify.errors import InputError
from tosa_verify.ir import Graph, OpFault, UnsupportedOp
from tosa_verify.mlir import parse, write
from tosa_verify.prover.problem import Options
from tosa_verify.prover.replay import element_of
from tosa_verify.report.wording import cause
from tosa_verify.results import Counterexample, Result

SOURCE_FILE, OUTPUT_FILE = "<source>", "<output>"
_CONSTANTS = ("tosa.const", "tosa.const_shape")
# What changes from case to case in a message: a type, a quoted or bracketed list, a number.
_PARTICULARS = re.compile(r"'?tensor<[^>]*>'?|\[[^\]]*\]|-?\b[0-9][0-9x.]*\b")


@dataclass(frozen=True, slots=True)
class Symptom:
    """Cases with one `signature` may have one cause. It holds nothing that differs from case to case."""

    kind: Kind
    signature: str
    message: str
    rule: str | None = None
    result: Result | None = None

    @property
    def cause(self) -> str:
        return f"{self.kind}: {self.signature}" if self.signature else self.kind


@dataclass(frozen=True, slots=True)
class Judgement:
    """`reason` says why a case is not covered. `matched` lists the rules whose replacement the output is."""

    status: Status
    reason: str = ""
    symptoms: tuple[Symptom, ...] = ()
    matched: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Trial:
    """A case as it was written, and what the compiler made of it."""

    source: str
    compiled: Compiled


def general(message: str) -> str:
    """`message` without its particulars."""
    head = re.split(r", but |, got |: got | got |\n", message)[0]
    return " ".join(_PARTICULARS.sub("N", head).split())


def try_cases(compiler: Compiler, cases: Sequence[Case]) -> list[Trial | Judgement]:
    """The cases are of one subject. One that the build cannot express is judged at once."""
    names = [f"case{number}" if len(cases) > 1 else "main" for number in range(len(cases))]
    sources, unwritten = {}, {}
    for name, case in zip(names, cases, strict=True):
        try:
            sources[name] = write(case.graph(name), compiler.llvm)
        except UnsupportedOp as fault:
            unwritten[name] = Judgement("inexpressible", fault.reason)
    compiled = compiler.compile(cases[0].subject.pass_name, sources)
    return [unwritten.get(name) or Trial(sources[name], compiled[name]) for name in names]


def _function(text: str, file: str) -> Graph:
    return next(iter(parse(text, file).functions.values()))


def _outline(graph: Graph) -> list[object]:
    ops = [op for op in graph.ops if op.name not in _CONSTANTS]
    return [(op.label, str(sorted(op.attributes.items())), [v.type for v in op.results]) for op in ops]


def _refutation(result: Result, found: Counterexample, only_if_not_finite: bool) -> Symptom:
    kind: Kind = (
        "illegal op" if found.kind == "illegal" else "wrong shape" if found.kind == "shape" else "wrong value"
    )
    signature = f"{found.op}: {general(found.message)}" if found.kind == "illegal" else ""
    return Symptom(
        kind, "on infinity or NaN" if only_if_not_finite else signature, cause(result), result=result
    )


def _malformed(case: Case, trial: Trial, options: Options) -> Symptom:
    """The verifier's word is enough. The executor's is added where it has one."""
    symptom = Symptom("verifier failure", general(trial.compiled.message), trial.compiled.message)
    try:
        output = _function(trial.compiled.output, OUTPUT_FILE)
    except InputError:
        return symptom
    result = check_function(_function(trial.source, SOURCE_FILE), output, case.spec, options)
    return replace(symptom, result=result if result.verdict == "refuted" else None)


def _checked(case: Case, source: Graph, output: Graph, options: Options) -> Judgement:
    result = check_function(source, output, case.spec, options)
    symptoms: list[Symptom] = []
    if found := result.counterexample:
        # Else a fault that needs an infinity would hide every other in the same op.
        if found.kind == "value" and element_of(source.inputs[0].type).is_float:
            finite = check_function(source, output, case.spec, options, assume_finite=True)
        else:
            finite = result
        shown = finite if finite.counterexample else result
        symptoms.append(_refutation(shown, shown.counterexample or found, finite.verdict == "proved"))
        if finite.verdict != "proved":
            return Judgement("faulty", symptoms=tuple(symptoms))
    elif result.verdict != "proved":
        return Judgement("unsupported" if result.verdict == "unsupported" else "unknown", cause(result))
    elif _outline(source) == _outline(output) and not case.subject.infers:
        return Judgement("left alone")
    status: Status = "faulty" if symptoms else "proved"
    try:
        comparison = compare(case, output)
    except OpFault:  # an op that the executor lacks may still have been proved
        return Judgement(status, symptoms=tuple(symptoms))
    if drift := comparison.drift:
        symptoms.append(Symptom("drift", f"{drift.rule}: {drift.where}", drift.detail, drift.rule))
    return Judgement(status, symptoms=tuple(symptoms), matched=comparison.matched)


def judge(case: Case, trial: Trial | Judgement, options: Options) -> Judgement:
    if isinstance(trial, Judgement):
        return trial
    outcome, message = trial.compiled.outcome, trial.compiled.message
    if outcome == "rejected" or outcome == "refused":
        return Judgement(outcome, message)
    if outcome == "malformed":
        return Judgement("faulty", symptoms=(_malformed(case, trial, options),))
    if outcome != "ok":
        return Judgement(
            "faulty", symptoms=(Symptom("crash" if outcome == "crashed" else "hang", "", message),)
        )
    try:
        output = _function(trial.compiled.output, OUTPUT_FILE)
    except InputError as error:
        return Judgement("unsupported", f"the output cannot be read: {error.message}")
    return _checked(case, _function(trial.source, SOURCE_FILE), output, options)
