"""The catalogue's rules for a subject, restated in the subject's parameters by unifying the two sources."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from tosa_verify.auditing.cases import Case, Template, template_of
from tosa_verify.auditing.programs import Variant
from tosa_verify.auditing.subjects import Subject
from tosa_verify.ir import Graph, Spec, TensorType, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.prover.replay import element_of, producer
from tosa_verify.rules.formula import as_expr
from tosa_verify.rules.loading import load_rules
from tosa_verify.rules.rule import Case as RuleCase
from tosa_verify.smt.models import name_of
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.graphs import formulas_in, instantiate
from tosa_verify.symbolic.logic import all_of, eq, ge, le
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import FALSE, ONE, Atom, Cond, Expr, lift

# The flag by which a rule asks whether a size is static.
_STATIC_FLAG = re.compile(r"(\w+)_([0-9]+)_static")


@dataclass(frozen=True)
class Model:
    """A rule that applies where `guard` holds.

    `bindings` gives the rule's parameters as the subject's formulas. `formulas` are those that the replacement
    computes, and `named` those that the rule names. `inputs` gives the subject's name for each of the rule's.
    """

    rule: str
    target: Graph
    inputs: Mapping[str, str]
    bindings: Mapping[str, Expr]
    guard: Cond
    formulas: tuple[Expr, ...]
    named: tuple[Expr, ...]

    def replacement(self, case: Case) -> Graph:
        at = Evaluator(case.point)
        values = {name: at(formula) for name, formula in self.bindings.items()}
        for name in values:
            if flag := _STATIC_FLAG.fullmatch(name):
                values[name] = int((self.inputs.get(flag[1], flag[1]), int(flag[2])) not in case.open_axes)
        return instantiate(self.target, values)


class _Clash(Exception):
    """The two sources differ in an op, a type or a mode."""


class _Unifier:
    def __init__(self, source: Graph, template: Template) -> None:
        self._source, self._graph = source, template.graph
        self.pairs: list[tuple[Expr, Expr]] = []
        self.inputs: dict[str, str] = {}

    def values(self, theirs: Value, ours: Value) -> None:
        their_op, our_op = producer(self._source, theirs), producer(self._graph, ours)
        if element_of(theirs.type) != element_of(ours.type) or (their_op is None) != (our_op is None):
            raise _Clash
        self._items(theirs.type, ours.type)
        if their_op is None or our_op is None:
            self.inputs[theirs.name] = ours.name
            return
        if (their_op.name, len(their_op.operands)) != (our_op.name, len(our_op.operands)):
            raise _Clash
        if their_op.attributes.keys() != our_op.attributes.keys():
            raise _Clash
        for name, attribute in their_op.attributes.items():
            self._items(attribute, our_op.attributes[name])
        for pair in zip(their_op.operands, our_op.operands, strict=True):
            self.values(*pair)

    def _items(self, theirs: Any, ours: Any) -> None:
        theirs, ours = (
            int(x) if isinstance(x, float) and math.isfinite(x) and x == int(x) else x for x in (theirs, ours)
        )
        if isinstance(theirs, TensorType) and isinstance(ours, TensorType):
            if theirs.shape is not None and ours.shape is not None:
                self._items(theirs.shape, ours.shape)
        elif isinstance(theirs, tuple) and isinstance(ours, tuple) and len(theirs) == len(ours):
            for pair in zip(theirs, ours, strict=True):
                self._items(*pair)
        elif isinstance(theirs, int | Expr) and isinstance(ours, int | Expr):
            self.pairs.append((lift(theirs), lift(ours)))
        elif theirs != ours:
            raise _Clash


def _bind(problem: Problem, pairs: list[tuple[Expr, Expr]]) -> dict[Atom, Expr]:
    bound: dict[Atom, Expr] = {}
    for parameter in problem.parameters:
        is_static = ONE if _STATIC_FLAG.fullmatch(name_of(parameter)) else None
        value = next((ours for theirs, ours in pairs if theirs is parameter), is_static)
        if value is None or parameter.atom is None:
            raise _Clash
        bound[parameter.atom] = value
    return bound


def _model(name: str, built: RuleCase, output: int, template: Template) -> Model:
    problem = built.problem
    unifier = _Unifier(problem.source, template)
    unifier.values(problem.source.outputs[output], template.graph.outputs[0])
    if len(unifier.inputs) != len(problem.source.inputs):
        raise _Clash
    bound = _bind(problem, unifier.pairs)
    ours = Substitution(bound)
    ranges = [
        relation(value, end)
        for atom, value in bound.items()
        for relation, end in zip((ge, le), atom.range, strict=True)
        if isinstance(end, int)
    ]
    equal = [eq(ours(theirs), formula) for theirs, formula in unifier.pairs]
    guard = all_of([*ranges, *equal, *map(ours, problem.assumptions)])
    if guard is FALSE:
        raise _Clash
    return Model(
        name,
        replace(problem.target, outputs=problem.target.outputs[output : output + 1]),
        unifier.inputs,
        {atom.data: value for atom, value in bound.items()},
        guard,
        tuple(ours(formula) for op in problem.target.ops for formula in formulas_in(op)),
        tuple(ours(as_expr(formula)) for formula in built.formulas.values()),
    )


@cache
def _proved_rules(families: tuple[str, ...], spec: Spec) -> list[tuple[str, RuleCase]]:
    """A rule that is expected to be refuted records a fault, and is nothing for a build to match."""
    return [
        (rule.name, built)
        for rule in load_rules()
        if rule.name.partition("/")[0] in families and rule.expected(spec.version) == "proved"
        for built in rule._build(spec.version)
        if built.problem.spec == spec
    ]


def _models(subject: Subject, template: Template, spec: Spec) -> Iterator[Model]:
    for name, built in _proved_rules(subject.families, spec):
        for output in range(len(built.problem.source.outputs)):
            try:
                yield _model(name, built, output, template)
            except _Clash:
                continue


@cache
def models_of(subject: Subject, variant: Variant, spec: Spec) -> tuple[Model, ...]:
    return tuple(_models(subject, template_of(subject, variant, spec), spec))
