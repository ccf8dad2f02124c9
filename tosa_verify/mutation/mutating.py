"""`mutate`: rules in, the fate of each of their mutants out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tosa_verify.errors import InputError, Location
from tosa_verify.ir import Graph
from tosa_verify.mutation.judging import Judgement, Parameters, judge, legal_choices
from tosa_verify.mutation.mutants import changes
from tosa_verify.mutation.outcomes import Mutant, MutationReport
from tosa_verify.results import Result
from tosa_verify.rules.loading import Selector, load_rules
from tosa_verify.rules.proving import prove
from tosa_verify.rules.rule import Case
from tosa_verify.search.engine import decide
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options
from tosa_verify.workers import Lost, Progress, Workers

# Choices of the parameters on which a survivor is executed: for a whole rule, and at least for each case.
_CHOICES_A_RULE = 40
_CHOICES_A_CASE = 8
# The first of these that any case of a mutant comes to is the mutant's.
_PRECEDENCE = ("hole", "killed", "unsettled", "unknown", "equivalent")


@dataclass
class _Candidate:
    """One change, as it is made in each case of a rule that has the place for it."""

    rule: Result
    description: str
    location: Location | None
    pending: list[tuple[Case, Graph, Sequence[Parameters]]] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)

    def record(self, outcome: Judgement | Lost) -> None:
        case = self.pending.pop(0)[0]
        judgement = Judgement("unsettled", outcome.reason) if isinstance(outcome, Lost) else outcome
        if judgement.counterexample is not None:
            found = replace(judgement.counterexample, case=case.label or None)
            judgement, self.pending = replace(judgement, counterexample=found), []
        self.judgements.append(judgement)

    def mutant(self) -> Mutant:
        deciding = min(self.judgements, key=lambda judgement: _PRECEDENCE.index(judgement.outcome))
        choices = sum(judgement.choices for judgement in self.judgements)
        return Mutant(
            self.rule.name,
            self.description,
            self.location,
            deciding.outcome,
            deciding.reason,
            deciding.counterexample,
            0 if deciding.counterexample else choices,
        )


def _candidates(rule: Result, cases: Sequence[Case], workers: Workers, options: Options) -> list[_Candidate]:
    count = max(_CHOICES_A_CASE, _CHOICES_A_RULE // len(cases))
    sampled = workers.map(legal_choices, [(rule.name, (case.problem, options, count)) for case in cases])
    found: dict[object, _Candidate] = {}
    for case, choices in zip(cases, sampled, strict=True):
        seen: Counter[object] = Counter()
        for change in changes(case):
            place = (change.description, change.location)
            seen[place] += 1  # one line of a rule may build several ops
            description = change.description + (f" (use {seen[place]})" if seen[place] > 1 else "")
            candidate = found.setdefault((place, seen[place]), _Candidate(rule, description, change.location))
            candidate.pending.append((case, change.target, [] if isinstance(choices, Lost) else choices))
    # One case is enough to kill a mutant. They take turns at being first, so that the proof of each is tested.
    for number, candidate in enumerate(found.values()):
        first = number % len(candidate.pending)
        candidate.pending = candidate.pending[first:] + candidate.pending[:first]
    return list(found.values())


def _settle(candidates: Sequence[_Candidate], workers: Workers, options: Options) -> None:
    while alive := [candidate for candidate in candidates if candidate.pending]:
        work = [
            (candidate.rule.name, (decide, case.problem, target, choices, options))
            for candidate in alive
            for case, target, choices in candidate.pending[:1]
        ]
        for candidate, outcome in zip(alive, workers.map(judge, work), strict=True):
            candidate.record(outcome)


def mutate(
    *rules: Selector,
    spec: str = "1.0",
    assume_finite: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    solver: str = "z3",
    progress: Progress | None = None,
) -> MutationReport:
    """Changes each formula, attribute and op of the rules' replacements in turn, and asks for a proof of each.

    The arguments are those of `prove`. Rules that are expected to be refuted are left out. `timeout` is in
    seconds, for the proof of each case of each mutant; executing it may take as long again.
    """
    chosen = [rule for rule in load_rules(*rules, timeout=timeout) if rule.expected(spec) == "proved"]
    if not chosen:
        raise InputError("there is nothing to mutate: each of these rules is expected to be refuted")
    originals = prove(
        *chosen, spec=spec, assume_finite=assume_finite, timeout=timeout, jobs=jobs, solver=solver
    )
    options = Options.checked(timeout, solver, None)
    candidates: list[_Candidate] = []
    with Workers(jobs, 2 * timeout, progress) as workers:
        workers.interrupted = originals.interrupted
        for rule, original in zip(chosen, originals, strict=True):
            if original.verdict == "proved":
                candidates += _candidates(original, rule._build(spec, assume_finite), workers, options)
        _settle(candidates, workers, options)
    return MutationReport(originals, [candidate.mutant() for candidate in candidates], workers.interrupted)
