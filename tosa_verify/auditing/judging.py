"""What one run of a pass on one sample comes to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from zlib import crc32

import numpy as np

from tosa_verify.auditing.compiler import Compiled, Compiler
from tosa_verify.auditing.drift import compare
from tosa_verify.auditing.outcome import Kind, Status
from tosa_verify.auditing.testing import Tester, with_signs_of
from tosa_verify.checking.function import check_function
from tosa_verify.dialects.memref import has_buffers
from tosa_verify.dialects.tables import counts_booleans
from tosa_verify.errors import InputError
from tosa_verify.generating.builder import element_of
from tosa_verify.generating.inputs import Inputs
from tosa_verify.generating.samples import Sample
from tosa_verify.ir import Block, Graph, OpFault, UnsupportedOp, Value
from tosa_verify.ir.dialect import Dialect
from tosa_verify.ir.opdefs.checks import MALFORMED
from tosa_verify.mlir import parse, write
from tosa_verify.mlir.passes import Stage
from tosa_verify.mlir.scripts import with_script
from tosa_verify.results import Counterexample
from tosa_verify.smt.options import Options

SOURCE_FILE, OUTPUT_FILE = "<source>", "<output>"
NOT_FINITE, ON_NAN = "on infinity or NaN", "on NaN"
_STEPS_FOR_BUFFERS = 2000
# What changes from case to case in a message: a type, a bracketed list, a number.
_TYPE = re.compile(
    r"'?(?:tensor<(?:[^<>]|<[^<>]*>)*>|!quant\.\w+<[^>]*>|\b(?:[su]?i|b?f)[0-9]+(?:E\w+)?\b)'?"
)
_NUMBERS = re.compile(r"(?<=@)\w+|\[[^\]]*\]|(?<!LLVM )-?\b[0-9][0-9x.]*\b")


@dataclass(frozen=True, slots=True)
class Symptom:
    """Cases with one `signature` may have one cause. It holds nothing that differs from case to case.

    One that is `elusive` took the prover to find.
    """

    kind: Kind
    signature: str
    message: str
    rule: str | None = None
    counterexample: Counterexample | None = None
    elusive: bool = False

    @property
    def cause(self) -> str:
        return f"{self.kind}: {self.signature}" if self.signature else self.kind


@dataclass(frozen=True, slots=True)
class Judgement:
    """`reason` says why a case is not covered. `matched` lists the rules whose target the output is."""

    status: Status
    reason: str = ""
    symptoms: tuple[Symptom, ...] = ()
    matched: tuple[str, ...] = ()


def general(message: str) -> str:
    """`message` without its particulars."""
    head = re.split(r", but |, got |: got | got |\n", message)[0]
    return " ".join(_NUMBERS.sub("N", _TYPE.sub("T", head)).split())


def _spelled_out(block: Block, terms: dict[Value, object]) -> object:
    """All that a block computes, whatever the order of its ops and however it shares its constants."""
    terms.update((value, (n, value.type)) for n, value in enumerate(block.arguments))
    for op in block.ops:
        attributes = {
            name: each.tobytes() if hasattr(each, "tobytes") else repr(each)
            for name, each in op.attributes.items()
        }
        regions = [_spelled_out(region, terms) for region in op.regions]
        term = (op.label, attributes, regions, [terms[value] for value in op.operands])
        terms.update((value, (term, n, value.type)) for n, value in enumerate(op.results))
    return [terms[value] for value in (*block.arguments, *block.results)]


def _symptom(found: Counterexample) -> Symptom:
    """A fault that needs an infinity is told apart, or it would hide every other wrong value of the same op."""
    message = f"{found.op}: {found.message}" if found.op else found.message
    if found.kind == "illegal":
        return Symptom("illegal op", f"{found.op}: {general(found.message)}", message, counterexample=found)
    if found.kind == "shape":
        return Symptom("wrong shape", "", message, counterexample=found)
    inputs = [pattern.array() for pattern in found.reproducer.inputs] if found.reproducer else []
    results = np.array([found.expected or 0, found.actual or 0], np.float64)
    finite = all(np.isfinite(values).all() for values in (results, *inputs))
    signature = ON_NAN if any(np.isnan(values).any() for values in inputs) else "" if finite else NOT_FINITE
    return Symptom("wrong value", signature, message, counterexample=found)


@dataclass
class Trial:
    """A sample as it was written, and what the compiler made of it. One that it cannot express has no text."""

    stage: Stage
    sample: Sample
    name: str
    text: str
    compiled: Compiled
    dialects: Sequence[Dialect] = ()

    def _function(self, text: str, file: str) -> Graph:
        functions = parse(text, file).functions
        if self.name not in functions:
            raise InputError("the function is gone")
        return functions[self.name]

    @cached_property
    def source(self) -> Graph:
        return self._function(self.text, SOURCE_FILE)

    @cached_property
    def output(self) -> Graph:
        output = self._function(self.compiled.output, OUTPUT_FILE)
        used = {*output.outputs, *(value for op in output.ops for value in op.uses())}
        # A constant that nothing uses may be empty, which no other tensor may.
        output = replace(
            output, ops=tuple(op for op in output.ops if op.operands or used.intersection(op.results))
        )
        return with_signs_of(self.source, output) if self.stage.drops_signs else output

    @cached_property
    def reading_error(self) -> str | None:
        try:
            _ = self.compiled.outcome == "ok" and self.output
        except InputError as error:
            return error.message
        return None

    @property
    def looks_malformed(self) -> bool:
        """Whether the output has something that the compiler's own parser may reject."""
        if self.compiled.outcome != "ok" or self.reading_error:
            return self.reading_error is not None
        return any(MALFORMED in inner.attributes for op in self.output.ops for inner in op.walk())

    @property
    def skeleton(self) -> object:
        """Outputs with different skeletons came from different paths through the pass."""
        if self.compiled.outcome != "ok" or self.reading_error:
            return self.compiled.outcome, general(self.compiled.message)
        ops = (inner for op in self.output.ops for inner in op.walk())
        return frozenset(op.label for op in ops), element_of(self.sample.graph.outputs[0]).kind

    def _without_running(self) -> Judgement | None:
        outcome, message = self.compiled.outcome, self.compiled.message
        match outcome:
            case "rejected" | "refused" | "inexpressible":
                return Judgement(outcome, message)
            case "skipped":
                return Judgement("unknown", message)
            case "malformed":
                return Judgement("faulty", symptoms=(Symptom("verifier failure", general(message), message),))
            case "crashed" | "timed out":
                return Judgement(
                    "faulty", symptoms=(Symptom("crash" if outcome == "crashed" else "hang", "", message),)
                )
        if self.reading_error:
            return Judgement("unsupported", f"the output cannot be read: {self.reading_error}")
        before, after = (
            _spelled_out(Block(g.inputs, g.ops, g.outputs), {}) for g in (self.source, self.output)
        )
        return Judgement("left alone") if before == after else None

    def test(self, rounds: int = 2, first: Sequence[Inputs] = ()) -> Judgement:
        """Judges by running. The same sample always gets the same inputs."""
        if judgement := self._without_running():
            return judgement
        if has_buffers(self.output):  # only `check` knows how buffers stand for tensors
            undecided = Judgement("unknown", "the output has buffers, and was neither proved nor refuted")
            return self.prove(undecided, Options(most_steps=_STEPS_FOR_BUFFERS))
        seed = crc32(repr(self.sample.identity).encode())
        tester = Tester(self.stage, self.source, self.output, self.sample.style.spec, self.dialects)
        test = tester.test(self.sample, seed, rounds, first)
        if test.obstacle:
            return Judgement("unsupported", test.obstacle)
        if (
            test.counterexample
            and test.counterexample.kind == "value"
            and any(map(counts_booleans, self.source.ops))
        ):
            return Judgement("unsupported", "arithmetic on booleans has no agreed meaning")
        if test.counterexample:
            symptom = _symptom(test.counterexample)
            faulty = Judgement("faulty", symptoms=(symptom,))
            return self._with_drift(faulty) if symptom.signature in (NOT_FINITE, ON_NAN) else faulty
        if not test.runs:
            return Judgement("unknown", "the program was undefined on each input that was tried")
        return self._with_drift(Judgement("tested"))

    def prove(self, tested: Judgement, options: Options) -> Judgement:
        """What a proof adds to a test that found nothing."""
        result = check_function(
            self.source, self.output, self.sample.style.spec, options, dialects=self.dialects
        )
        if result.verdict == "proved":
            return replace(tested, status="proved")
        found = result.counterexample if result.verdict == "refuted" else None
        if (
            found
            and not (self.stage.narrows or any(map(counts_booleans, self.source.ops)))
            and self._within_domains(found)
        ):
            return Judgement("faulty", symptoms=(replace(_symptom(found), elusive=True),))
        return tested

    def _within_domains(self, found: Counterexample) -> bool:
        """Outside them, as for a shift of 0 in `apply_scale`, MLIR defines more than the specification."""
        inputs = found.reproducer.inputs if found.reproducer else ()
        pairs = zip(inputs, self.sample.domains, strict=False)
        return all(np.isin(pattern.array(), domain).all() for pattern, domain in pairs if domain)

    def _with_drift(self, judgement: Judgement) -> Judgement:
        try:
            comparison = compare(self.stage, self.sample, self.output)
        except OpFault:
            return judgement
        symptoms = judgement.symptoms
        if drift := comparison.drift:
            symptoms += (Symptom("drift", f"{drift.where} in rule {drift.rule}", drift.detail, drift.rule),)
        return replace(judgement, symptoms=symptoms, matched=comparison.matched)


def try_samples(compiler: Compiler, stage: Stage, samples: Sequence[Sample]) -> list[Trial]:
    """Compiles them together."""
    names = [f"case{number}" if len(samples) > 1 else "main" for number in range(len(samples))]
    texts, compiled = {}, {}
    for name, sample in zip(names, samples, strict=True):
        try:
            texts[name] = write(replace(sample.graph, name=name), compiler.llvm)
            if stage.script:
                texts[name] = with_script(texts[name], stage.script, sample.tile_sizes)
        except UnsupportedOp as fault:
            compiled[name] = Compiled("inexpressible", message=fault.reason)
    compiled |= compiler.compile(stage.flags, texts)
    trials = {
        name: Trial(stage, sample, name, texts.get(name, ""), compiled[name], compiler.dialects)
        for name, sample in zip(names, samples, strict=True)
    }
    # A build without assertions can print what its own parser rejects.
    strange = {name: trial.compiled.output for name, trial in trials.items() if trial.looks_malformed}
    for name, message in compiler.unreadable(stage.flags, strange).items():
        trials[name].compiled = Compiled("malformed", strange[name], message)
    return list(trials.values())
