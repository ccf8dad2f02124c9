"""The verdict on one function: legality as a whole, values segment by segment, and a replay of any fault."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from tosa_verify.checking.attempts import FINITE_HINT, Attempts, Mapper
from tosa_verify.checking.confirming import confirm, sample_parameters, seems_equal, source_fault
from tosa_verify.checking.folding import with_folds_of
from tosa_verify.checking.identity import Identities
from tosa_verify.checking.matching import Matcher
from tosa_verify.checking.outline import argument_shapes, legality_problem, outline, parameters_in
from tosa_verify.checking.segments import Segment, as_problem
from tosa_verify.ir import Graph, Spec, UnsupportedOp, Value
from tosa_verify.kernel.problem import Floats, Problem
from tosa_verify.prover.engine import conds_of, decide, source_conditions
from tosa_verify.prover.precision import NARROW_OP, computes_narrower
from tosa_verify.prover.replay import signature_mismatch
from tosa_verify.results import Counterexample, Obligation, Result, Verdict
from tosa_verify.smt.options import Options
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.terms import TRUE
from tosa_verify.workers import Lost, Progress

_ROUNDS = 3


def _here(
    function: Callable[..., Any],
    work: Sequence[tuple[str, tuple[Any, ...]]],
    progress: Progress | None = None,
) -> list[Any]:
    outcomes: list[Any] = []
    for name, arguments in work:
        if progress:
            progress(len(outcomes), len(work), name)
        outcomes.append(function(*arguments))
    return outcomes


def _legality(problem: Problem, options: Options) -> tuple[Result, dict[str, int] | None]:
    result = decide(problem, options, compare_values=False)
    return result, sample_parameters(problem, options) if result.verdict == "proved" else None


class _Check:
    def __init__(
        self,
        source: Graph,
        target: Graph,
        spec: Spec,
        options: Options,
        assume_finite: bool,
        run: Mapper,
        floats: Floats = "ieee",
    ) -> None:
        self.name, self.spec, self.options, self.run = source.name, spec, options, run
        self.identities = Identities()
        self.arguments = argument_shapes(source)
        shapes = tuple(shape for shape in self.arguments if shape is not None)
        self.whole = Problem(
            self.name, source, target, shapes, spec, parameters_in(shapes), (), assume_finite, floats=floats
        )
        self.obligations: list[Obligation] = []
        self.attempts = Attempts(options, self.identities, run)

    def result(self, verdict: Verdict, **details: Any) -> Result:
        return Result(
            self.name, verdict, obligations=tuple(self.obligations), spec=self.spec.version, **details
        )

    def confirmed(
        self, parameters: Any, local: Counterexample | None = None, suspects: Sequence[Segment] = ()
    ) -> Counterexample | None:
        """A fault of the whole function, if the executor finds one."""
        # An op without a model may forbid the very sizes at which the fault shows.
        sizes = (
            size for op in self.source.opaque for v in op.uses() for size in self.source.shapes.get(v, ())
        )
        if None in self.arguments or parameters is None or any(size.value is None for size in sizes):
            return None
        (found,) = self.run(
            confirm, [(f"{self.name}: replay", (self.whole, parameters, local, self.places(suspects)))]
        )
        return None if isinstance(found, Lost) else found

    def places(self, suspects: Sequence[Segment]) -> list[tuple[Value, Value, Any, list[int | None]]]:
        arguments = {value: position for position, value in enumerate(self.whole.source.inputs)}
        return [
            (s.source.value, s.target.value, s.subject, [arguments.get(v) for v in s.inputs.values()])
            for s in suspects
        ]

    def refuted(self, found: Counterexample, **details: Any) -> Result:
        return self.result("refuted", counterexample=found, location=found.location, **details)

    def verdict(self) -> Result:
        whole = self.whole
        names: dict[Hashable, str] = {}
        folded = with_folds_of(whole.target, whole.source, self.spec, self.identities)
        self.source = outline(folded, self.arguments, self.spec, self.identities, names)
        mismatch = signature_mismatch(whole.source, whole.target) or _changed_arguments(whole, self.arguments)
        # Against itself, the source is still checked for legality.
        other = folded if mismatch else whole.target
        self.target = outline(other, self.arguments, self.spec, self.identities, names)
        self.legal = legality_problem(self.name, self.source, self.target, self.spec)
        (outcome,) = self.run(_legality, [(f"{self.name}: legality", (self.legal, self.options))])
        if isinstance(outcome, Lost):
            return self.result("unknown", reason=outcome.reason)
        legality, self.sample = outcome
        if (fault := source_fault(whole)) is not None:
            return self.result("invalid", reason=str(fault), location=fault.op.location)
        if mismatch and legality.verdict == "proved":
            found = self.confirmed(self.sample)
            self.obligations = [
                Obligation("inputs and results keep their types", "refuted" if found else "unknown")
            ]
            return (
                self.refuted(found)
                if found
                else self.result("unknown", reason=mismatch, location=whole.target.location)
            )
        self.obligations += legality.obligations
        if legality.counterexample is not None:
            return self.illegal(legality.counterexample)
        if legality.verdict != "proved":
            return self.result(legality.verdict, reason=legality.reason, location=legality.location)
        try:
            return self.values()
        except UnsupportedOp as changed:
            if (found := self.confirmed(self.sample)) is not None:
                return self.refuted(found)
            return self.result("unsupported", reason=str(changed), location=changed.op.location)

    def illegal(self, fault: Counterexample) -> Result:
        """A fault in an op or a shape of the target, traced back to the source op that it stands for."""
        found = self.confirmed(fault.parameters)
        if found is None:
            reason = "an op is illegal for sizes that an op without a model may never produce"
            return self.result("unknown", reason=reason, location=fault.location, local_counterexample=fault)
        result = self.refuted(replace(found, obligation=fault.obligation))
        self.sample = fault.parameters
        try:
            segments = self.cut(set(), set())
        except UnsupportedOp:
            return result
        for segment in segments:
            subject = segment.subject
            if (
                subject
                and subject.location
                and any(op.location == found.location for op in segment.target.ops)
            ):
                debug = f" loc({subject.location.loc})" if subject.location.loc else ""
                alone = [] if self.is_whole(segment) else self.attempts.results([self.posed(segment)])
                return replace(
                    result,
                    reason=f"the fault is in what replaces {subject.label} at {subject.location}{debug}",
                    location=subject.location,
                    local_counterexample=alone[0].counterexample if alone else None,
                )
        return result

    def is_whole(self, segment: Segment) -> bool:
        function = self.source.graph
        outputs = [self.source.resolve(value) for value in function.outputs]
        return outputs == [segment.source.value] and set(segment.inputs.values()) <= set(function.inputs)

    @cached_property
    def template(self) -> Problem:
        """What every segment may assume: the source's conditions on the dynamic sizes."""
        conditions = conds_of(source_conditions(self.legal)) if self.legal.parameters else []
        assumptions = tuple(cond for cond in conditions if cond is not TRUE and not cond.reads)
        return replace(self.whole, parameters=self.legal.parameters, assumptions=assumptions)

    @cached_property
    def unbounded(self) -> set[Value]:
        return self.source.unbounded() if self.whole.assume_finite else set()

    def problem(self, segment: Segment) -> Problem:
        for program, cone in ((self.source, segment.source), (self.target, segment.target)):
            for op in cone.ops:
                if op in program.opaque:
                    raise program.opaque[op]
        if not all(value in self.source.shapes for value in segment.inputs.values()):
            raise UnsupportedOp(
                segment.subject or self.whole.source.ops[0], "a value has no modelled type or rank"
            )
        return as_problem(segment, self.source, self.target, self.template, self.unbounded)

    def cut(self, banned: set[Value], transparent: set[Value]) -> list[Segment]:
        at = Evaluator(self.sample or {})

        def fits(old: Value, new: Value) -> bool:
            before, after = self.source.shapes[old], self.target.shapes[new]
            return before == after or (self.sample is not None and [*map(at, before)] == [*map(at, after)])

        def probe(segment: Segment) -> bool:
            try:
                return self.sample is not None and seems_equal(self.problem(segment), self.sample)
            except UnsupportedOp:
                return False

        return Matcher(self.source, self.target, fits, probe, banned, transparent).segments()

    def posed(self, segment: Segment) -> Problem | Result:
        try:
            return self.problem(segment)
        except UnsupportedOp as fault:
            return Result(self.name, "unsupported", reason=str(fault), location=fault.op.location)

    def values(self) -> Result:
        banned: set[Value] = set()
        transparent: set[Value] = set()
        first: Result | None = None
        legality = list(self.obligations)
        for _ in range(_ROUNDS):
            segments = self.cut(banned, transparent)
            results = self.attempts.results(list(map(self.posed, segments)))
            self.obligations = legality + _obligations(segments, results)
            failures = [(s, r) for s, r in zip(segments, results, strict=True) if r.verdict != "proved"]
            if not failures and computes_narrower(self.whole.source, self.whole.target):
                return self.narrowed()
            if not failures:
                relied = {reliance: None for result in results for reliance in result.relies_on}
                return self.result("proved", relies_on=tuple(relied))
            failures.sort(key=lambda failure: failure[1].reason == FINITE_HINT)
            first = first or self.blame(failures)
            if first.verdict == "refuted" or not self.widen(failures, banned, transparent):
                break
        assert first is not None
        return first

    def narrowed(self) -> Result:
        """Each segment is right over the reals, but a cut may part a narrow op from the wide one it replaces."""
        found = self.confirmed(self.sample)
        self.obligations.append(Obligation(NARROW_OP, "refuted" if found else "unknown"))
        if found is not None:
            return self.refuted(replace(found, obligation=NARROW_OP))
        return self.result("unknown", reason=f"could not prove: {NARROW_OP}")

    def widen(
        self, failures: Sequence[tuple[Segment, Result]], banned: set[Value], transparent: set[Value]
    ) -> bool:
        """A cut may have been a bad guess, or hide what a segment relies on. False if there is none to undo."""
        before = len(banned), len(transparent)
        for segment, result in failures:
            if result.reason == FINITE_HINT or not self.attempts.is_worth_another_try(result):
                return False
            banned.add(segment.source.value)
            for value in segment.inputs.values():
                op = self.source.producers.get(value)
                if op is not None and self.source.has_meaning(op) and op not in self.source.reducing:
                    transparent.add(value)
        return before != (len(banned), len(transparent))

    def blame(self, failures: Sequence[tuple[Segment, Result]]) -> Result:
        """Refuted if the whole function shows a fault; else as the first segment that failed."""
        suspects = [segment for segment, _ in failures]
        local = failures[0][1].counterexample
        found = self.confirmed(local.parameters, local, suspects) if local else None
        if found is None and (local is None or self.legal.parameters):
            found = self.confirmed(self.sample, None, suspects)
        located = [f for f in failures if found and f[0].subject and f[0].subject.location == found.location]
        segment, result = (located or failures)[0]
        local, subject = result.counterexample, segment.subject
        if local is not None and local.kind == "value" and subject is not None:
            local = replace(local, op=subject.label, location=subject.location)
        hint = result.reason if result.reason == FINITE_HINT else None
        if found is not None:
            found = replace(found, obligation=local.obligation if local else None)
            return self.refuted(
                found, local_counterexample=None if self.is_whole(segment) else local, reason=hint
            )
        if result.verdict == "unsupported":
            return self.result("unsupported", reason=result.reason, location=result.location)
        why = hint or (
            "alone it is wrong, but no input of the function was found to show it" if local else result.reason
        )
        place = subject.location if subject else None
        return self.result(
            "unknown", reason=f"{segment.title}: {why}", location=place, local_counterexample=local
        )


def _changed_arguments(whole: Problem, shapes: Sequence[Any]) -> str | None:
    """An argument without a modelled shape cannot be shown to take all that it took, unless it is unchanged."""
    for position, (old, new) in enumerate(zip(whole.source.inputs, whole.target.inputs, strict=True)):
        if shapes[position] is None and old.type != new.type:
            return f"input {position} was {old.type} and is now {new.type}"
    return None


def _obligations(segments: Sequence[Segment], results: Sequence[Result]) -> list[Obligation]:
    """A segment's legality repeats the function's, so only what it adds is listed."""
    listed = (
        [] if segments else [Obligation("the same ops compute the results from the same inputs", "proved")]
    )
    for segment, result in zip(segments, results, strict=True):
        prefix = f"{segment.title}: " if len(segments) > 1 else ""
        place = segment.subject.location if segment.subject else None
        own = [
            o
            for o in result.obligations
            if o.verdict != "proved" or not (o.location or " keeps its " in o.name)
        ]
        if result.verdict != "proved" and all(obligation.verdict == "proved" for obligation in own):
            own.append(Obligation("the values are equal", result.verdict))
        listed += [replace(o, name=prefix + o.name, location=o.location or place) for o in own]
    return listed


def check_function(
    source: Graph,
    target: Graph,
    spec: Spec,
    options: Options,
    assume_finite: bool = False,
    run: Mapper = _here,
    floats: Floats = "ieee",
    progress: Progress | None = None,
) -> Result:
    """Whether `target` keeps the meaning of `source`. `run` does the solver's and the executor's share."""
    start = time.perf_counter()
    run = partial(_here, progress=progress) if progress else run
    result = _Check(source, target, spec, options, assume_finite, run, floats).verdict()
    if result.verdict == "invalid" and spec.version != "0.30":
        older = _Check(
            source, source, replace(spec, version="0.30"), replace(options, dump_smt=None), False, run
        )
        if older.verdict().verdict == "proved":
            result = replace(result, reason=f"{result.reason}. It is valid under spec 0.30: try --spec 0.30")
    return replace(result, seconds=time.perf_counter() - start)
