"""When is a rule right? Guess a condition from examples, prove it sufficient, then try to prove it necessary.

Each proof that fails gives an example that corrects the next guess. No verdict rests on an example alone,
except that one at which the rule is proved right shows a condition not to be necessary.
"""

from __future__ import annotations

import itertools
import math
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from tosa_verify.explore.chains import Abbreviations
from tosa_verify.explore.domain import (
    Domain,
    Point,
    chosen_cases,
    defined_and_true,
    in_worker,
    parameters_of,
    pinned,
)
from tosa_verify.explore.guessing import Guesser, shortened
from tosa_verify.explore.markup import Content, cell_output, separated, tag
from tosa_verify.explore.necessity import fitting, wrong_throughout
from tosa_verify.explore.questions import Answer, example
from tosa_verify.explore.typeset import as_latex, as_text
from tosa_verify.kernel.problem import Problem
from tosa_verify.replays.replaying import replay
from tosa_verify.results import Result
from tosa_verify.rules.formula import Condition, as_expr
from tosa_verify.rules.loading import Selector
from tosa_verify.rules.rule import Case
from tosa_verify.search.engine import decide
from tosa_verify.smt.models import preferring, smallest_value
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options
from tosa_verify.smt.solver import Model, OutOfTime, Solver
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.logic import conjuncts, negate
from tosa_verify.symbolic.terms import FALSE, TRUE, Cond, Expr
from tosa_verify.workers import Lost

_SAMPLES = 24
# An equation shows only in several right points, so up to this many times as many samples are drawn.
_PATIENCE, _ENOUGH_RIGHT = 5, 8
_MOST_GUESSES = 40


@dataclass(frozen=True, slots=True, eq=False)
class Precondition:
    """What `when_right` finds. `condition` is None unless it is proved sufficient.

    It is `necessary` if at every legal choice of parameters outside it, in every case, the rule is wrong.
    """

    condition: Condition | None
    sufficient: Answer
    necessary: Answer
    _clauses: tuple[Cond, ...] = field(default=(), repr=False)

    def _headline(self, clauses: Content) -> Content:
        if self.condition is None:
            return "No condition was found."
        if self._clauses in ((), (FALSE,)):
            return f"The rule is {'never' if self._clauses else 'always'} right."
        return [f"The rule is right {'exactly when' if self.necessary.verdict == 'yes' else 'if'} ", clauses]

    def _enclosed(self, clause: Cond) -> bool:
        """Whether it needs parentheses between two `and`s."""
        return clause.kind == "or" and len(self._clauses) > 1

    def __str__(self) -> str:
        texts = (f"({as_text(c)})" if self._enclosed(c) else as_text(c) for c in self._clauses)
        return " and ".join(texts) or ("unknown" if self.condition is None else "True")

    def _repr_html_(self) -> str:
        clauses: list[Content] = [
            ["(", as_latex(c), ")"] if self._enclosed(c) else as_latex(c) for c in self._clauses
        ]
        return cell_output(
            tag("p", tag("b", self._headline(separated(clauses, " and ")))),
            self.sufficient._content("Sufficient? "),
            self.necessary._content("Necessary? "),
        )


def _undecided(reason: str) -> Precondition:
    return Precondition(None, Answer("unknown", f"Undecided: {reason}."), Answer("unknown", "Not tried."))


def _samples(solver: Solver, domain: Domain, count: int) -> Iterator[Point]:
    """Small points, with each parameter at its least about half of the time, since rules tend to be right there."""
    chance = random.Random(0)
    for number in range(count):
        wishes = {}
        for parameter in chance.sample(domain.free, len(domain.free)):
            step = chance.choice((-2, -1, 1, 2, 3) if parameter.range[0] < 0 else (1, 1, 2, 3, 4))
            wishes[parameter] = smallest_value(parameter) + step * (number > 0 and chance.random() < 0.55)
        model = preferring(solver, domain.conds, wishes)
        if not isinstance(model, Model):
            return
        yield domain.point(model)


def _shared_formulas(cases: Sequence[Case]) -> dict[str, Expr]:
    """Only a name that has one meaning, the same in every case, may stand in a condition."""
    named = []
    for case in cases:
        domain = Domain(case.problem)
        # In the form that they take in the target's requirements.
        named.append({name: domain.widened(domain.narrowed(as_expr(f))) for name, f in case.formulas.items()})
    taken = {name for case in cases for name in parameters_of(case.problem)}
    return {
        name: formula
        for name, formula in named[0].items()
        if name not in taken and all(other.get(name) is formula for other in named)
    }


class _Search:
    def __init__(self, solver: Solver, cases: Sequence[Case], timeout: float) -> None:
        self._solver, self._cases, self._deadline = solver, cases, time.monotonic() + timeout
        self._formulas: dict[str, Expr] = {}
        self._fits: list[list[Cond]] = []
        self._proved_guess: Cond | None = None
        self.best = _undecided(f"the time limit of {timeout:g} s ran out")

    def decide(self, problem: Problem, conds: Sequence[Cond]) -> Result:
        self._solver.check_time()
        restricted = replace(problem, assumptions=(*problem.assumptions, *conds))
        result = decide(restricted, Options(self._deadline - time.monotonic()))
        if result.verdict == "unknown":
            self._solver.check_time()
        return result

    def insufficiency(self, cond: Cond) -> Result | None:
        """The first result that is not a proof. A case in which `cond` never holds has nothing to prove."""
        results = (self.decide(case.problem, [cond]) for case in self._cases)
        allowed = ("proved",) if cond is TRUE else ("proved", "vacuous")
        return next((result for result in results if result.verdict not in allowed), None)

    def necessity(self, cond: Cond, suspects: Sequence[Point]) -> Answer:
        """`suspects` are points at which the executor saw no fault."""
        if cond is TRUE:
            return Answer("yes", "No parameters lie outside it.")
        by_values = False
        for case, fits in zip(self._cases, self._fits, strict=True):
            wrongness = wrong_throughout(case.problem, negate(defined_and_true(cond)), fits, self._solver)
            by_values |= wrongness.by_values
            if wrongness.proved:
                continue
            own = [point for point in suspects if len(point) == len(case.problem.parameters)]
            outside = [point for point in own if not Evaluator(point)(defined_and_true(cond))]
            for point in [*filter(None, [wrongness.open_at]), *outside[:3]]:
                if self.decide(case.problem, pinned(case.problem, point)).verdict == "proved":
                    return example("no", "Outside it, the rule is also proved right at:", case, point)
            return Answer("unknown", "Not shown: the rule may be right at some parameters outside it.")
        ways = (
            "is illegal, has another shape or differs on some input"
            if by_values
            else "is illegal or has another shape"
        )
        return Answer("yes", f"Proved: at every legal choice outside it, the target {ways}.")

    def record(self, cond: Cond, necessary: Answer) -> None:
        names, declared = Abbreviations(self._formulas), self._cases[0].problem.parameters

        def place(clause: Cond) -> tuple[int, list[int]]:
            return len(clause.variables), [n for n, p in enumerate(declared) if p.atom in clause.variables]

        clauses = tuple(map(names.in_condition, sorted(conjuncts(cond), key=place)))
        sufficient = Answer("yes", "Proved for all legal parameters that meet it, and all inputs.")
        self.best = Precondition(Condition(cond), sufficient, necessary, clauses)

    def follows(self, clause: Cond, others: Sequence[Cond]) -> bool:
        domains = (Domain(case.problem, others) for case in self._cases)
        return all(self._solver.proves(domain.narrowed(clause), domain.conds) for domain in domains)

    def guesser(self) -> Guesser:
        problems = [case.problem for case in self._cases]
        self._formulas = _shared_formulas(self._cases)
        self._fits = [fitting(problem, self._solver) for problem in problems]
        shared = [p for p in problems[0].parameters if all(p in other.parameters for other in problems)]
        guesser = Guesser(shared, list(self._formulas.values()), (c for fits in self._fits for c in fits))
        for problem, fits in zip(problems, self._fits, strict=True):
            count = max(4, _SAMPLES // len(problems))
            for number, point in enumerate(_samples(self._solver, Domain(problem, fits), _PATIENCE * count)):
                if number >= count and len(guesser.right) >= _ENOUGH_RIGHT:
                    break
                if point not in guesser.right and point not in guesser.wrong:
                    (guesser.wrong if replay(problem, point) else guesser.right).append(point)
        return guesser

    def run(self) -> None:
        failure = self.insufficiency(TRUE)
        if failure is None:
            return self.record(TRUE, self.necessity(TRUE, ()))
        if failure.counterexample is None:
            self.best = _undecided(f"the rule is {failure.verdict} ({failure.reason})")
            return None
        guesser = self.guesser()
        guesser.add_smallest_wrong(failure.counterexample.parameters)
        reason = "no short conjunction separates the right parameters from the wrong ones"
        for guess in itertools.islice(self.promising(guesser), _MOST_GUESSES):
            cond = shortened(guess, self.follows)
            failure = self.insufficiency(cond)
            if failure is None:
                self._proved_guess = guess if cond is not FALSE else self._proved_guess
                if self.settle(cond, guesser):
                    return None
            elif failure.counterexample:
                guesser.add_smallest_wrong(failure.counterexample.parameters)
            else:
                reason = f"could not prove the guess {as_text(cond)} ({failure.reason})"
        if self.best.condition is None:
            self.best = _undecided(reason)
        return None

    def promising(self, guesser: Guesser) -> Iterator[Cond]:
        """Each is made from the examples so far, is new, and is no worse than the one that is proved."""
        tried: set[Cond] = set()
        while True:
            least = -math.inf if self._proved_guess is None else guesser.merit(self._proved_guess)
            fresh = [guess for guess in guesser.guesses() if guess not in tried]
            if not fresh or guesser.merit(fresh[0]) < least:
                return
            tried.add(fresh[0])
            yield fresh[0]

    def settle(self, cond: Cond, guesser: Guesser) -> bool:
        """Records a sufficient condition. False if an example shows that there may be a better one."""
        if cond is not FALSE:
            self.record(cond, Answer("unknown", "Not shown: the time limit ran out."))
        necessary = self.necessity(cond, guesser.right)
        if cond is not FALSE or necessary.verdict == "yes":
            self.record(cond, necessary)
        if necessary.parameters is not None:
            guesser.right.append(necessary.parameters)
        return necessary.verdict == "yes"


def _precondition(solver: Solver, cases: Sequence[Case], timeout: float) -> Precondition:
    search = _Search(solver, cases, timeout)
    with suppress(OutOfTime):
        search.run()
    return search.best


def when_right(
    rule: Selector,
    *,
    spec: str = "1.0",
    case: Mapping[str, Any] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Precondition:
    """A short condition on the parameters under which the rule is proved, and whether it is also necessary."""
    _, cases = chosen_cases(rule, spec, case)
    outcome = in_worker(_precondition, timeout, cases, timeout)
    return _undecided(outcome.reason) if isinstance(outcome, Lost) else outcome
