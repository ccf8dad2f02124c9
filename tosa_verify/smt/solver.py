"""Decides conditions: linear arithmetic with lemmas first, then the solver's own nonlinear search."""

from __future__ import annotations

import itertools
import math
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from tosa_verify.frozen import frozen
from tosa_verify.scalar.enumeration import NotEnumerable, grid
from tosa_verify.scalar.enumeration import Values as Enumerated
from tosa_verify.scalar.terms import Kind, Source
from tosa_verify.smt.backend import INDEX_LOGIC, Backend, open_backend
from tosa_verify.smt.encoding import Encoding, parse_integer, parse_values
from tosa_verify.smt.lemmas import Values, lemmas_for, product_lemmas, wrap_lemmas
from tosa_verify.smt.options import Options
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.logic import all_of, conjuncts, negate
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, Expr

# Limits are counted in the solver's steps and in rounds, not in seconds, so that a verdict is repeatable.
LINEAR_EFFORT = 5_000_000
NONLINEAR_EFFORT = 1_000_000
# The name of a query that serves a simplification, not an obligation.
_STEP = "a step"
_ROUNDS = 80
# A step of the search is about a millisecond's work. This is what one round of a query counts as.
_STEPS_OF_A_ROUND = 4
_GUESSING_ROUNDS = 6
_CORRECTING_ROUNDS = 16
# Conditions on variables that have at most this many combinations of values are decided by trying each.
_MOST_POINTS = 1 << 17


class OutOfTime(Exception):
    pass


class Stalled(OutOfTime):
    """A hurried search has used up its steps. Unlike the time limit, that happens alike on every machine."""


@frozen
class Model:
    variables: dict[str, int]
    elements: dict[Source, dict[tuple[int, ...], int | float]]


def _model(values: Values) -> Model:
    model = Model({}, {})
    for (atom, *others), value in values.items():
        if not others and atom.kind == "var":
            model.variables[atom.data] = int(value)
        elif not others and atom.kind == "value" and (read := atom.args[0]).kind is Kind.READ:
            index = tuple(int(sum(c * (values[m] if m else 1) for m, c in arg.terms)) for arg in read.args)
            model.elements.setdefault(read.data, {})[index] = int(value)
    return model


class Query:
    """A set of conditions whose satisfiability is asked, perhaps several times as more are added."""

    def __init__(self, backend: Backend, deadline: float) -> None:
        self._backend, self._deadline = backend, deadline
        self._encoding = Encoding()
        self._nonlinear, self.checks = False, 0
        self.script: list[str] = []
        self.model = Model({}, {})

    def add(self, conds: Iterable[Cond]) -> None:
        for cond in conds:
            self._encoding.add(cond)

    def mention(self, formulas: Iterable[Expr]) -> None:
        """Have models give values to the variables in these, even if no condition has them."""
        for formula in formulas:
            self._encoding.expr(formula)

    def _flush(self) -> None:
        self.script.append(self._encoding.take())
        self._backend.send(self.script[-1])

    def _check(self, trial: Cond) -> tuple[str, Values]:
        text = self._encoding.cond(trial)
        self.checks += 1
        self._flush()
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise OutOfTime
        if trial is not TRUE:
            self._backend.send(f"(push 1)(assert {text})")
        answer = self._backend.check(
            NONLINEAR_EFFORT if self._nonlinear else LINEAR_EFFORT, math.ceil(remaining * 1000)
        )
        names = self._encoding.names
        numbers = (
            parse_values(self._backend.send(f"(get-value ({' '.join(names.values())}))"))
            if answer == "sat" and names
            else []
        )
        if trial is not TRUE:
            self._backend.send("(pop 1)")
        if answer == "unknown" and time.monotonic() >= self._deadline:
            raise OutOfTime
        return answer, dict(zip(names, map(parse_integer, numbers), strict=False))

    def go_nonlinear(self) -> None:
        if not self._nonlinear:
            self._nonlinear = True
            self._encoding.define_products()

    def solve(self, trial: Cond = TRUE) -> str:
        """sat (and `model` is set), unsat or unknown. `trial` holds for this call alone."""
        rounds = guesses = corrections = 0
        while True:
            answer, values = self._check(trial)
            if answer == "unsat" or (answer == "unknown" and self._nonlinear):
                return answer
            lemmas, guessing = product_lemmas(values)
            # Facts about wraps bring moduli of 2**32, which are slow, so those about products go first.
            correcting = (guessing or not lemmas) and corrections < _CORRECTING_ROUNDS
            if correcting and (wrong := wrap_lemmas(values)):
                lemmas, corrections = lemmas + wrong, corrections + 1
            if answer == "sat" and not lemmas:
                self.model = _model(values)
                return answer
            rounds, guesses = rounds + 1, guesses + guessing
            self.add(lemmas)
            if answer == "unknown" or rounds > _ROUNDS or guesses > _GUESSING_ROUNDS:
                if self._nonlinear and rounds > 2 * _ROUNDS:
                    return "unknown"
                self.go_nonlinear()


def _is_volume(cond: Cond) -> bool:
    return cond.kind in ("ge", "eq") and len(cond.args[0].terms[-1][0]) > 2


def limits_a_volume(cond: Cond) -> bool:
    """A level's limit on a tensor's bytes, say. It seldom matters, and makes every search slow."""
    factors, limit = cond.args[0].terms[0] if cond.kind == "ge" else ((), 0)
    return not factors and limit > 1 << 24 and _is_volume(cond)


def _by_bounds(cond: Cond) -> str | None:
    """sat or unsat, if all that the condition does is bound one variable of a fixed range."""
    if len(cond.variables) != 1:
        return None
    (only,) = cond.variables
    low, high = only.range
    for part in conjuncts(cond):
        terms = dict(part.args[0].terms) if part.kind == "ge" else {}
        offset, weight = terms.pop((), 0), terms.pop((only,), 0)
        if terms or abs(weight) != 1:
            return None
        low, high = (max(low, int(-offset)), high) if weight == 1 else (low, min(high, int(offset)))
    return "sat" if low <= high else "unsat"


def _grows_from_zero(cond: Cond) -> bool:
    """Whether a product such as `(H - 1) * (W - 2)` is not negative, with each factor counted from its least value."""
    if cond.kind != "ge" or len(cond.args[0].terms[-1][0]) < 2:
        return False
    lows = {a: int(a.range[0]) for a in cond.args[0].atoms if isinstance(a.range[0], int)}
    counted = {atom: variable(f"#above{n}", 0) + low for n, (atom, low) in enumerate(lows.items())}
    return len(lows) <= 8 and substitute(cond.args[0], counted).range[0] >= 0


def relevant(goal: Cond, hypotheses: Collection[Cond]) -> list[Cond]:
    """The hypotheses that share a variable with the goal, directly or through each other."""
    reached: set[Atom] = set(goal.variables)
    hypotheses = hypotheses if _is_volume(goal) else [h for h in hypotheses if not limits_a_volume(h)]
    chosen = {h for h in hypotheses if not h.variables or (h.reads and goal.reads)}
    while fresh := [h for h in hypotheses if h not in chosen and not reached.isdisjoint(h.variables)]:
        chosen.update(fresh)
        reached.update(*(h.variables for h in fresh))
    return [h for h in hypotheses if h in chosen]


class Solver:
    """The solver for one problem, with its deadline."""

    def __init__(self, options: Options, name: str = "query") -> None:
        self.options, self._name = options, name
        self.deadline = time.monotonic() + options.timeout
        self.steps, self._last_step = 0, math.inf
        self.most_effort: int | None = None  # for a query about scalars
        self.effort_before_a_stall: int | None = None  # the same, but giving up raises Stalled
        self.before_hard_query: Callable[[], None] | None = None  # it is called once
        self._answers: dict[tuple[Cond, ...], tuple[str, str]] = {}  # with the script, if it is dumped
        self._dumped = 0
        self._backend = cache(open_backend)

    @cached_property
    def _folder(self) -> Path:
        """A new one, also where problems share a name."""
        assert self.options.dump_smt is not None
        for number in itertools.count(1):
            folder = self.options.dump_smt / f"{_slug(self._name)}-{number}"
            with suppress(FileExistsError):
                folder.mkdir()
                break
        return folder

    def quietly(self) -> Solver:
        """One with the same deadline that dumps nothing, for questions that only explain a verdict."""
        other = Solver(replace(self.options, dump_smt=None, most_steps=self.steps_left))
        other.deadline, other.most_effort = self.deadline, self.most_effort
        other._backend, other._answers = self._backend, dict(self._answers)
        return other

    def hurry(self, steps: int, *, anew: bool) -> None:
        """Stall after that many steps, or at a goal that is too hard. With `anew`, earlier calls no longer count."""
        self._last_step = min(math.inf if anew else self._last_step, self.steps + steps)

    def relax(self) -> None:
        self._last_step = math.inf

    def stop(self) -> None:
        self.deadline = 0
        self._backend.cache_clear()  # a solver's memory is large, and Python's collector does not count it

    @property
    def steps_left(self) -> float:
        return self.options.most_steps - self.steps

    def check_time(self) -> None:
        """Counts one step of the search."""
        if self.steps_left <= 0:
            self.deadline = 0  # so that the runs, which count no steps, end too
        if time.monotonic() >= self.deadline:
            raise OutOfTime
        self.steps += 1
        if self.steps > self._last_step:
            raise Stalled

    @property
    def may_enumerate(self) -> bool:
        """A solver that was asked for as a second opinion gets the small questions too."""
        return self.options.solver == "z3"

    @contextmanager
    def query(self, conds: Iterable[Cond], solver: str = "z3") -> Iterator[Query]:
        """Searches stay with Z3, which is faster at them. What they find is replayed, so needs no second opinion."""
        backend = self._backend(solver)
        backend.send("(push 1)")
        try:
            query = Query(backend, self.deadline)
            query.add(conds)
            yield query
        finally:
            backend.send("(pop 1)")

    def proves(self, goal: Cond, hypotheses: Sequence[Cond], guard: Cond = TRUE, name: str = _STEP) -> bool:
        """Whether `goal` follows from the hypotheses and the guard. False means only that it was not shown."""
        if goal is TRUE or guard is FALSE:
            return self._evidently_refutes([FALSE], name)
        self.check_time()
        given = dict.fromkeys([*hypotheses, *conjuncts(guard)])
        if all(
            self._evidently_refutes([part, negate(part)], name)
            if part in given or _grows_from_zero(part)
            else self._refutes([*relevant(part, given), *lemmas_for(part), negate(part)], name)
            for part in conjuncts(goal)
        ):
            return True
        # The parts of the guard that do not bear on the goal may still contradict each other.
        return guard is not TRUE and self._refutes([*relevant(guard, given)], name)

    def _evidently_refutes(self, conds: list[Cond], name: str) -> bool:
        """True. No solver is needed, but a dump has a file for every obligation."""
        if self.options.dump_smt is not None and name != _STEP:
            self.dump(name, "unsat", self._script("the normal form", conds))
        return True

    def _script(self, method: str, conds: list[Cond]) -> str:
        encoding = Encoding()
        for cond in conds if self.options.dump_smt is not None else ():
            encoding.add(cond)
        encoding.define_products()
        return f"; decided by {method}\n{encoding.take()}"

    def _enumerated(self, conds: list[Cond]) -> tuple[str, str] | None:
        everything = all_of(conds)
        if self.may_enumerate and (answer := _by_bounds(everything)):
            return answer, self._script("the bounds of one variable", conds)
        try:
            met = self.may_enumerate and Enumerated(grid(everything.variables, _MOST_POINTS))(everything)
        except NotEnumerable:
            return None
        if met is False:
            return None
        return "sat" if met.any() else "unsat", self._script("trying every value", conds)

    def _solved(self, conds: list[Cond]) -> tuple[str, str]:
        with self.query(conds, self.options.solver) as query:
            answer = query.solve()
            self.steps += _STEPS_OF_A_ROUND * query.checks
            return answer, "".join(query.script if self.options.dump_smt else ())

    def _refutes(self, conds: list[Cond], name: str) -> bool:
        key = tuple(conds)
        is_new = key not in self._answers
        if is_new:
            if all_of(conds) in (TRUE, FALSE):
                return all_of(conds) is FALSE and self._evidently_refutes(conds, name)
            self._answers[key] = self._enumerated(conds) or self._solved(conds)
        if self.options.dump_smt is not None and (is_new or name != _STEP):
            self.dump(name, *self._answers[key])
        if self._last_step < math.inf and self._answers[key][0] == "unknown":
            raise Stalled
        return self._answers[key][0] == "unsat"

    def dump(self, name: str, answer: str, script: str, logic: str = INDEX_LOGIC) -> None:
        self._dumped += 1
        header = f"; {' '.join(name.split())}\n(set-logic {logic})\n(set-info :status {answer})\n"
        path = self._folder / f"{self._dumped:04}-{_slug(name)}.smt2"
        path.write_text(header + script + "(check-sat)\n", encoding="utf-8")


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[A-Za-z0-9_]+", text))[:80]
