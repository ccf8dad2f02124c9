"""What one run of the pass on one case comes to."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tosa_verify.auditing.cases import Case
from tosa_verify.auditing.compiler import Compiled, Compiler
from tosa_verify.auditing.drift import compare
from tosa_verify.auditing.outcome import Kind, Status
from tosa_verify.checking.function import check_function
from tosa_verify.errors import InputError
from tosa_verify.ir import Graph, OpFault, UnsupportedOp, Value
from tosa_verify.mlir import parse, write
from tosa_verify.report.wording import cause
from tosa_verify.results import Counterexample, Result
from tosa_verify.smt.options import Options

SOURCE_FILE, OUTPUT_FILE = "<source>", "<output>"
# What changes from case to case in a message: a type, a bracketed list, a number.
_TYPE = re.compile(r"'?tensor<[^>]*>'?")
_NUMBERS = re.compile(r"\[[^\]]*\]|(?<!LLVM )-?\b[0-9][0-9x.]*\b")


@dataclass(frozen=True, slots=True)
class Symptom:
    """Cases with one `signature` may have one cause. It holds nothing that differs from case to case."""

    kind: Kind
    signature: str
    message: str
    rule: str | None = None
    counterexample: Counterexample | None = None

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
    return " ".join(_NUMBERS.sub("N", _TYPE.sub("T", head)).split())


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


def _spelled_out(graph: Graph) -> object:
    """All that a function computes, whatever the order of its ops and however it shares its constants."""
    terms: dict[Value, object] = {value: (n, value.type) for n, value in enumerate(graph.inputs)}
    for op in graph.ops:
        attributes = {name: repr(attribute) for name, attribute in op.attributes.items()}
        term = (op.name, attributes, op.regions, [terms[value] for value in op.operands])
        terms.update((value, (term, n, value.type)) for n, value in enumerate(op.results))
    return [terms[value] for value in (*graph.inputs, *graph.outputs)]


def _malformed(case: Case, trial: Trial, options: Options) -> Symptom:
    """The verifier's word is enough. The executor's is added where it has one."""
    symptom = Symptom("verifier failure", general(trial.compiled.message), trial.compiled.message)
    try:
        output = _function(trial.compiled.output, OUTPUT_FILE)
    except InputError:
        return symptom
    result = check_function(_function(trial.source, SOURCE_FILE), output, case.spec, options)
    return replace(symptom, counterexample=result.counterexample)


def _judge_refuted(
    case: Case, graphs: tuple[Graph, Graph], result: Result, options: Options
) -> tuple[Symptom, bool]:
    """The symptom, and whether the output is proved for finite inputs.

    A fault that needs an infinity is told apart, or it would hide every other wrong value of the same op.
    """
    found = result.counterexample
    assert found is not None
    if found.kind == "illegal":
        return Symptom(
            "illegal op", f"{found.op}: {general(found.message)}", cause(result), counterexample=found
        ), False
    if found.kind == "shape":
        return Symptom("wrong shape", "", cause(result), counterexample=found), False
    if all(math.isfinite(value or 0) for value in (found.expected, found.actual)):
        return Symptom("wrong value", "", cause(result), counterexample=found), False
    finite = check_function(*graphs, case.spec, options, assume_finite=True)
    if finite.counterexample:
        return Symptom("wrong value", "", cause(finite), counterexample=finite.counterexample), False
    return Symptom(
        "wrong value", "on infinity or NaN", cause(result), counterexample=found
    ), finite.verdict == "proved"


def _checked(case: Case, source: Graph, output: Graph, options: Options) -> Judgement:
    if _spelled_out(source) == _spelled_out(output):
        return Judgement("left alone")
    result = check_function(source, output, case.spec, options)
    symptoms: list[Symptom] = []
    if result.verdict == "refuted":
        symptom, right_if_finite = _judge_refuted(case, (source, output), result, options)
        symptoms.append(symptom)
        if not right_if_finite:
            return Judgement("faulty", symptoms=(symptom,))
    elif result.verdict != "proved":
        return Judgement("unsupported" if result.verdict == "unsupported" else "unknown", cause(result))
    status: Status = "faulty" if symptoms else "proved"
    try:
        comparison = compare(case, output)
    except OpFault:  # an op that the executor lacks may still have been proved
        return Judgement(status, symptoms=tuple(symptoms))
    if drift := comparison.drift:
        symptoms.append(Symptom("drift", f"{drift.where} in rule {drift.rule}", drift.detail, drift.rule))
    return Judgement(status, symptoms=tuple(symptoms), matched=comparison.matched)


def judge(case: Case, trial: Trial | Judgement, options: Options) -> Judgement:
    if isinstance(trial, Judgement):
        return trial
    outcome, message = trial.compiled.outcome, trial.compiled.message
    if outcome == "rejected" or outcome == "refused":
        return Judgement(outcome, message)
    if outcome == "skipped":
        return Judgement("unknown", message)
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
