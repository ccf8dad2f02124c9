"""What is known of the parameters: the source's conditions and the author's assumptions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tosa_verify.smt.models import generic, name_of
from tosa_verify.smt.solver import Model, Solver
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.logic import all_of, any_of, conjuncts, ge, implies, le, ne, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, Expr, Node, lift

_SAMPLES = 3


def defined(node: Node, known: dict[Node, Cond] | None = None) -> Cond:
    """The condition under which computing a formula divides by no zero."""
    known = {} if known is None else known
    if node not in known:
        parts = [defined(child, known) for child in node.children()]
        if isinstance(node, Atom) and node.kind == "ite":
            test = node.args[0]
            parts = [parts[0], implies(test, parts[1]), implies(negate(test), parts[2])]
        elif isinstance(node, Atom) and node.kind in ("div", "mod", "trunc_div", "trunc_rem"):
            parts.append(ne(node.args[1], 0))
        elif isinstance(node, Cond) and node.kind in ("and", "or") and all_of(parts) is not TRUE:
            decisive = [arg if node.kind == "or" else negate(arg) for arg in node.args]
            parts = [any_of([all_of(parts), *(all_of(pair) for pair in zip(parts, decisive, strict=True))])]
        known[node] = all_of(parts)
    return known[node]


def _narrowing(cond: Cond, parameters: Sequence[Expr]) -> dict[Atom, Expr]:
    """What one condition says about one parameter: its bound, its value, or that it is another parameter."""
    if cond.kind not in ("ge", "eq"):
        return {}
    (expr,) = cond.args
    terms = [(monomial[0], weight) for monomial, weight in expr.terms if len(monomial) == 1]
    if any(len(monomial) > 1 for monomial, _ in expr.terms) or any(
        lift(a) not in parameters for a, _ in terms
    ):
        return {}
    atom, weight = max(terms, key=lambda term: parameters.index(lift(term[0])))
    value = (lift(atom) * weight - expr) * weight
    if abs(weight) != 1:
        return {}
    if cond.kind == "eq":
        return {atom: value} if value.value is not None or value.atom is not None else {}
    if value.value is None:
        return {}
    low, high = (int(value.value), atom.range[1]) if weight > 0 else (atom.range[0], int(value.value))
    tighter = value if low == high else variable(atom.data, low, high)
    return {atom: tighter} if tighter.range == (low, high) else {}


def narrow(conds: Iterable[Cond], parameters: Sequence[Expr]) -> tuple[list[Cond], dict[Atom, Expr]]:
    """Move simple conditions into the parameters themselves, where every simplification sees them.

    Returns the remaining conditions, and for each parameter the formula that now stands for it.
    """
    remaining = list(conjuncts(all_of(conds)))
    current = {parameter.atom: parameter for parameter in parameters if parameter.atom is not None}
    while True:
        free = [formula for formula in dict.fromkeys(current.values()) if formula.atom is not None]
        # Bounds on different parameters are moved in all at once, since each step rewrites every condition.
        bounds = (_narrowing(cond, free) for cond in remaining if cond.kind == "ge")
        step = {atom: formula for each in bounds for atom, formula in each.items()}
        step = step or next(filter(None, (_narrowing(cond, free) for cond in remaining)), {})
        if not step:
            return remaining, current
        declared = [
            relation(formula, end)
            for atom, formula in step.items()
            for relation, end in zip((ge, le), atom.range, strict=True)
            if isinstance(end, int)
        ]
        replace = Substitution(step)
        remaining = list(conjuncts(all_of([*map(replace, remaining), *declared])))
        current = {original: replace(now) for original, now in current.items()}


class Facts:
    def __init__(self, solver: Solver, conds: Sequence[Cond], parameters: Sequence[Expr]) -> None:
        self._solver, self._conds, self._parameters = solver, tuple(conds), tuple(parameters)
        self._samples: dict[int, Model | str] = {}
        self._evaluators: dict[int, Evaluator] = {}

    @property
    def solver(self) -> Solver:
        return self._solver

    @property
    def conds(self) -> tuple[Cond, ...]:
        return self._conds

    @property
    def parameters(self) -> tuple[Expr, ...]:
        return self._parameters

    def sample(self, number: int) -> Model | str:
        """Parameters that meet the facts, or else `unsat` or `unknown`."""
        if number not in self._samples:
            self._samples[number] = found = generic(self.solver, self.conds, self.parameters, number)
            if isinstance(found, Model):
                self._evaluators[number] = Evaluator(
                    {name_of(p): found.variables[name_of(p)] for p in self.parameters}
                )
        return self._samples[number]

    def holds(self, cond: Cond) -> bool:
        """Whether `cond` is proved. A sample on which it fails saves asking the solver."""
        if cond in (TRUE, FALSE):
            return cond is TRUE
        for number in range(_SAMPLES if self.parameters else 0):
            try:
                if isinstance(self.sample(number), Model) and not self._evaluators[number](cond):
                    return False
            except Unevaluable:
                break
        return self.solver.proves(cond, self.conds)
