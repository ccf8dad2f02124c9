"""Proves a rule wrong for *every* legal choice of parameters in a region.

At each choice either the target is illegal or of another shape, or its values differ. For the values, an
element is read as a polynomial in the inputs' elements, as the prover reads it: over the reals, or without
overflow. Two polynomials differ on some input if one has a monomial that the other lacks. Where to find that
monomial is guessed at one choice, written as formulas in the parameters, and then checked for all.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tosa_verify.dialects import BUILT_IN
from tosa_verify.explore.domain import Domain, Point
from tosa_verify.ir import IllegalOp, UnsupportedOp
from tosa_verify.kernel.assumptions import input_tensors
from tosa_verify.kernel.legality import signature_mismatch
from tosa_verify.kernel.polynomials import cases
from tosa_verify.kernel.problem import Problem, input_name
from tosa_verify.kernel.programs import TARGET_START, Elaboration, Naming
from tosa_verify.kernel.rule import Rejected
from tosa_verify.ops.context import Setting
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar.ring import Ring, Summand, fresh_names
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import Kind, Term
from tosa_verify.smt.facts import Facts, defined
from tosa_verify.smt.models import name_of, smallest
from tosa_verify.smt.solver import Model, Solver
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import formulas_in, map_graph
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import all_of, any_of, below, conjuncts, eq, negate
from tosa_verify.symbolic.rewrite import Substitution, substitute
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, Expr, lift, split_by

_MOST_WITNESSES = 16


def _meanings(
    problem: Problem, domain: Domain, solver: Solver
) -> tuple[list[Cond], list[tuple[Tensor, Tensor]], Simplifier]:
    """The target's requirements, and each result of both sides."""
    source, target = (map_graph(graph, domain.narrowed) for graph in (problem.source, problem.target))
    inputs = input_tensors(problem, [list(map(domain.narrowed, shape)) for shape in problem.shapes])
    setting = Setting(
        problem.spec, BUILT_IN, problem.assume_finite, Facts(solver, domain.conds, domain.free).holds
    )
    before, after = (
        Elaboration(source, inputs, setting, Naming()),
        Elaboration(target, inputs, setting, Naming(), TARGET_START),
    )
    list(before.requirements())
    required = [requirement.cond for requirement in after.requirements()]
    for fault in (*before.opaque.values(), *after.opaque.values()):
        raise fault
    results = zip(source.outputs, target.outputs, strict=True)
    return required, [(before.tensors[a], after.tensors[b]) for a, b in results], setting.simplify


def fitting(problem: Problem, solver: Solver) -> list[Cond]:
    """On legal parameters: unless all these hold, the target is illegal or has another shape or type."""
    if signature_mismatch(problem.source, problem.target):
        return [FALSE]
    domain = Domain(problem)
    try:
        conds, pairs, _ = _meanings(problem, domain, solver)
    except IllegalOp:
        return [FALSE]
    except UnsupportedOp:
        return []
    if any(old.rank != new.rank for old, new in pairs):
        return [FALSE]
    conds += [eq(*sizes) for old, new in pairs for sizes in zip(old.shape, new.shape, strict=True)]
    computable = [defined(formula) for op in problem.target.ops for formula in formulas_in(op)]
    return [cond for cond in dict.fromkeys([*computable, *map(domain.widened, conds)]) if cond is not TRUE]


@dataclass(frozen=True, slots=True)
class _Monomial:
    """`weight` times the product of `reads`, at each point of `box` that meets `guard`."""

    box: tuple[Atom, ...]
    guard: Cond
    reads: tuple[Term, ...]
    weight: Expr

    @property
    def tensors(self) -> list[str]:
        return [read.data.name for read in self.reads]

    @property
    def key(self) -> list[Expr]:
        return [index for read in self.reads for index in read.args]

    def may_cancel(self, other: _Monomial) -> bool:
        weight, other_weight = self.weight.value, other.weight.value
        return self.tensors == other.tensors and (
            weight is None or other_weight is None or weight * other_weight < 0
        )


def _monomials(element: Term, sign: int, inputs: set[str], names: Iterator[str]) -> list[_Monomial] | None:
    """None unless `element` is a polynomial in elements of the inputs, which are free to take any value."""
    linear, found = Ring((), names)(element), []
    for summand in (*linear.summands, Summand((), TRUE, linear.rest)):
        for guard, body in cases(summand.body, summand.guard):
            values = {atom for atom in body.atoms if atom.kind == "value"}
            if guard.reads or any(v.args for bound in summand.box for v in bound.args[0].variables):
                return None
            if any(atom.reads or atom.real for atom in body.atoms if atom not in values):
                return None
            for read in (atom.args[0] for atom in values):
                is_free = read.kind is Kind.READ and read.data.name in inputs and read.sort.bits >= 8
                if not is_free or any(index.reads for index in read.args):
                    return None
            for factors, weight in split_by(body, values).items():
                reads = tuple(sorted((atom.args[0] for atom in factors), key=lambda read: read.data.name))
                found.append(_Monomial(summand.box, guard, reads, weight * sign))
    return found


def _corner(variables: Sequence[Atom], guard: Cond, values: Point, direction: int) -> dict[Atom, Expr]:
    """Slides each variable down (1) or up (-1) to the bound that it meets first at `values`."""
    at, corner = Evaluator(values), dict[Atom, Expr]()
    limits = [part.args[0] for part in conjuncts(guard) if part.kind in ("ge", "eq")]
    limits += [-part.args[0] for part in conjuncts(guard) if part.kind == "eq"]
    limits += [limit for v in variables for limit in (lift(v), v.args[0] - 1 - lift(v))]
    for variable in variables:
        rests = [limit - lift(variable) * direction for limit in limits]
        bounds = [rest * -direction for rest in rests if variable not in rest.variables]
        move = Substitution({variable: max(bounds, key=lambda bound: at(bound) * direction)})
        limits = list(map(move, limits))
        corner = {**{v: move(formula) for v, formula in corner.items()}, variable: move(lift(variable))}
    return corner


@dataclass(frozen=True, slots=True)
class _Difference:
    """The source's element at `index` less the target's."""

    index: tuple[Atom, ...]
    monomials: Sequence[_Monomial]

    def doubt(self, own: _Monomial, corner: Mapping[Atom, Expr], label: str) -> Cond:
        """Can be met unless `own` occurs at `corner` and nothing cancels it."""
        move = Substitution(corner)
        present = all_of([move(own.guard), *(below(formula, v.args[0]) for v, formula in corner.items())])
        cancelled = []
        for other in filter(own.may_cancel, self.monomials):
            anywhere = {v: index_variable(f"{label}{v.data}", v.args[0]) for v in other.box}
            there = Substitution({**{v: corner[v] for v in self.index}, **anywhere})
            same = (eq(there(a), move(b)) for a, b in zip(other.key, own.key, strict=True))
            cancelled.append(all_of([there(other.guard), *same]))
        return any_of([negate(present), *cancelled])

    def doubts(self, solver: Solver, here: Mapping[Atom, Expr], values: Point, label: str) -> Iterator[Cond]:
        """One for each guess at the place of a difference, made at the parameters `here`."""
        for own in sorted(self.monomials, key=lambda monomial: -len(monomial.reads)):
            # Any other weight might vanish in a fixed width, and equal tensors' factors might be swapped.
            if own.weight.value not in (1, -1) or len(set(own.tensors)) < len(own.tensors):
                continue
            variables = [*self.index, *own.box]
            fixed = [eq(lift(atom), value) for atom, value in here.items()]
            model = smallest(solver, [*fixed, own.guard], list(map(lift, variables)))
            for direction in (1, -1) if isinstance(model, Model) else ():
                assert isinstance(model, Model)
                try:
                    corner = _corner(variables, own.guard, {**values, **model.variables}, direction)
                except Unevaluable:
                    continue
                yield self.doubt(own, corner, label)


def _differences(problem: Problem, domain: Domain, solver: Solver) -> Iterator[_Difference]:
    if any(cond.reads for cond in domain.conds):
        return
    inputs = {input_name(position) for position in range(len(problem.shapes))}
    try:
        (_, pairs, simplify), names = _meanings(problem, domain, solver), fresh_names()
        for old, new in pairs:
            index = old.anywhere()
            in_source, in_target = (
                _monomials(simplify(t.at(*index)), s, inputs, names) for t, s in ((old, 1), (new, -1))
            )
            if in_source is not None and in_target is not None:
                yield _Difference(
                    tuple(i.atom for i in index if i.atom is not None), [*in_source, *in_target]
                )
    except (IllegalOp, UnsupportedOp, Rejected):
        return


@dataclass(frozen=True, slots=True)
class Wrongness:
    """If it is `proved`, whether the values had to be looked at. If not, a choice at which the proof failed."""

    proved: bool
    by_values: bool = False
    open_at: Point | None = None


def wrong_throughout(problem: Problem, region: Cond, fits: Sequence[Cond], solver: Solver) -> Wrongness:
    """`fits` is what `fitting` gave."""
    domain = Domain(problem, [region, *fits])
    doubts: list[Cond] = []
    differences: list[_Difference] | None = None
    while True:
        model = smallest(solver, [*domain.conds, *doubts], domain.free)
        if not isinstance(model, Model):
            return Wrongness(model == "unsat", bool(doubts))
        if differences is None:
            differences = list(_differences(problem, domain, solver))
        values = {name_of(free): model.variables[name_of(free)] for free in domain.free}
        here = {free.atoms[0]: lift(values[name_of(free)]) for free in domain.free}
        guesses = (d for each in differences for d in each.doubts(solver, here, values, f"#w{len(doubts)}"))
        settled = (doubt for doubt in guesses if smallest(solver, [substitute(doubt, here)], ()) == "unsat")
        doubt = next(settled, None) if len(doubts) < _MOST_WITNESSES else None
        if doubt is None:
            return Wrongness(False, open_at=domain.point(model))
        doubts.append(doubt)
