"""Questions about a rule's legal parameters: is there one with a property, and do two formulas agree on all."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from tosa_verify.errors import InputError
from tosa_verify.executor import TooLarge, infer_shapes
from tosa_verify.explore.domain import (
    Domain,
    Point,
    chosen_cases,
    defined_and_true,
    in_worker,
    input_shapes,
    parameters_of,
    unknown_name,
)
from tosa_verify.explore.markup import Content, badge, cell_output, facts_table, tag
from tosa_verify.explore.views import assignments
from tosa_verify.ir import OpFault
from tosa_verify.kernel.problem import Problem
from tosa_verify.rules.formula import Formula, as_cond, as_expr, declared
from tosa_verify.rules.loading import Selector
from tosa_verify.rules.rule import Case
from tosa_verify.smt.facts import defined
from tosa_verify.smt.options import DEFAULT_TIMEOUT
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import instantiate
from tosa_verify.symbolic.logic import any_of, ne, negate
from tosa_verify.symbolic.terms import Cond, Expr
from tosa_verify.workers import Lost

_TONES = {"yes": "good", "no": "bad", "unknown": "open"}


@dataclass(frozen=True, slots=True)
class Answer:
    """`parameters` are the example that bears it out, if any, and `formulas` the named formulas' values there."""

    verdict: Literal["yes", "no", "unknown"]
    message: str
    parameters: Mapping[str, int] | None = None
    formulas: Mapping[str, int] = field(default_factory=dict)
    case: str | None = None

    def __bool__(self) -> bool:
        if self.verdict == "unknown":
            raise InputError(f"the answer is neither yes nor no: {self.message}")
        return self.verdict == "yes"

    def _content(self, question: str | None = None) -> Content:
        facts = {
            "Case": self.case,
            "Parameters": assignments(self.parameters or {}),
            "Formulas": assignments(self.formulas),
        }
        verdict = badge(self.verdict, _TONES[self.verdict])
        return [tag("p", question, verdict, " ", self.message), facts_table(facts)]

    def _repr_html_(self) -> str:
        return cell_output(self._content())


def formula_values(case: Case, point: Point) -> dict[str, int]:
    """Those that divide by no zero there."""
    at, values = Evaluator(point), {}
    for name, formula in case.formulas.items():
        with suppress(Unevaluable):
            values[name] = int(at(as_expr(formula)))
    return values


def example(verdict: Literal["yes", "no"], message: str, case: Case, point: Point) -> Answer:
    return Answer(verdict, message, point, formula_values(case, point), case.label or None)


class _Names:
    """What a question's function is given: the parameters and the named formulas, as attributes or items."""

    def __init__(self, known: Mapping[str, Expr], case: Case) -> None:
        self.__known, self.__owner = known, f"the case {case.label}" if case.label else "the rule"

    def __getitem__(self, name: str) -> Formula:
        if name not in self.__known:
            raise unknown_name(name, self.__known, "parameter or formula", self.__owner)
        return Formula(self.__known[name])

    __getattr__ = __getitem__


def _called(function: Callable[[_Names], Any], names: _Names) -> Any:
    try:
        return function(names)
    except InputError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(
            f"a function such as lambda p: p.KH + 1 is needed, and this one fails with {cause}"
        ) from error


def _stated(statement: Any, case: Case, convert: Any) -> Any:
    """A function of the names, one name, or a formula or condition that may be SymPy's."""
    own = parameters_of(case.problem)
    known = {**{name: as_expr(formula) for name, formula in case.formulas.items()}, **own}
    names, token = _Names(known, case), declared.set(known)
    try:
        if isinstance(statement, str):
            if statement not in known and not statement.isidentifier():
                raise InputError(
                    f"text is not parsed; write {statement!r} as a function such as lambda p: p.KH + 1"
                )
            statement = names[statement]
        elif callable(statement) and not hasattr(statement, "free_symbols"):
            statement = _called(statement, names)
        node = convert(statement)
    finally:
        declared.reset(token)
    for atom in node.variables - {parameter.atom for parameter in own.values()}:
        raise InputError(f"{atom.data} is a parameter of another rule or case")
    return node


def _confirmed(problem: Problem, cond: Cond, point: Point) -> bool:
    try:
        infer_shapes(instantiate(problem.source, point), input_shapes(problem, point), problem.spec)
        return bool(Evaluator(point)(cond))
    except (OpFault, TooLarge, Unevaluable):
        return False


def _search(solver: Solver, questions: Sequence[tuple[Problem, Cond]]) -> tuple[int, Point] | str:
    """The first case that has an example, and its smallest. Else `unsat`, `vacuous` or `unknown`."""
    answers = set()
    for position, (problem, cond) in enumerate(questions):
        point = Domain(problem, [cond]).smallest(solver)
        if isinstance(point, dict) and _confirmed(problem, cond, point):
            return position, point
        vacuous = point == "unsat" and Domain(problem).smallest(solver) == "unsat"
        answers.add("vacuous" if vacuous else "unsat" if point == "unsat" else "unknown")
    return next(answer for answer in ("unknown", "unsat", "vacuous") if answer in answers)


def _find(cases: Sequence[Case], conds: Sequence[Cond], timeout: float) -> tuple[Case, Point] | Answer | None:
    """An example, or None if it is proved that there is none, or else the answer that says why it is open."""
    outcome = in_worker(_search, timeout, [(c.problem, cond) for c, cond in zip(cases, conds, strict=True)])
    if isinstance(outcome, tuple):
        return cases[outcome[0]], outcome[1]
    if outcome == "vacuous":
        raise InputError("no parameters at all meet the rule's assumptions and make its source legal")
    if outcome == "unsat":
        return None
    reason = (
        outcome.reason if isinstance(outcome, Lost) else "the solver found neither an example nor a proof"
    )
    return Answer("unknown", f"Undecided: {reason}.")


def smallest(
    rule: Selector,
    having: Any = True,
    *,
    spec: str = "1.0",
    case: Mapping[str, Any] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Answer:
    """Are there legal parameters with this property? If so, ones of which none can be brought nearer to zero.

    `having` is a function such as `lambda p: (p.slice_top > 0) & (p.KH == 2)`, over the parameters and the
    named formulas, or a SymPy condition over the same names.
    """
    _, cases = chosen_cases(rule, spec, case)
    wanted = [_stated(having, each, as_cond) for each in cases]
    found = _find(cases, list(map(defined_and_true, wanted)), timeout)
    if found is None:
        return Answer("no", "No legal parameters have this property: proved.")
    return found if isinstance(found, Answer) else example("yes", "The smallest such parameters:", *found)


def always_equal(
    rule: Selector,
    left: Any,
    right: Any,
    *,
    spec: str = "1.0",
    case: Mapping[str, Any] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Answer:
    """Are two formulas equal on all legal parameters? If not, the smallest on which they differ.

    Each is the name of a parameter or formula, a function such as `lambda p: p.KH - 1`, or a SymPy expression.
    """
    _, cases = chosen_cases(rule, spec, case)
    pairs = [(_stated(left, each, as_expr), _stated(right, each, as_expr)) for each in cases]
    found = _find(
        cases, [any_of([negate(defined(a)), negate(defined(b)), ne(a, b)]) for a, b in pairs], timeout
    )
    if found is None:
        return Answer("yes", "They are equal on all legal parameters: proved.")
    if isinstance(found, Answer):
        return found
    pair = next(pair for each, pair in zip(cases, pairs, strict=True) if each is found[0])
    try:
        message = "The first is {} and the second {} at:".format(*map(Evaluator(found[1]), pair))
    except Unevaluable:
        message = "One of them divides by zero at:"
    return example("no", message, *found)
