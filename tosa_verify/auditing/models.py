"""Holds a sample against the sources of the catalogue's rules, to find those that speak of it."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from tosa_verify.generating.builder import Shape, declared_shape, element_of
from tosa_verify.generating.samples import Sample
from tosa_verify.ir import Graph, Op, Spec, TensorType, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.rules.loading import load_rules
from tosa_verify.smt.models import name_of
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import instantiate
from tosa_verify.symbolic.logic import conjuncts
from tosa_verify.symbolic.terms import Expr

# The flag by which a rule asks whether a size is static.
_STATIC_FLAG = re.compile(r"(\w+)_([0-9]+)_static")


@dataclass(frozen=True, eq=False)
class Model:
    """One result of one case of a rule."""

    rule: str
    problem: Problem
    output: int


@dataclass(frozen=True)
class Match:
    """`distance` counts the ways in which the sample is not the rule's source. At 0, the rule applies.

    `inputs` gives the sample's argument for each of the rule's.
    """

    model: Model
    distance: int
    parameters: Mapping[str, int]
    inputs: Mapping[Value, Value]

    @property
    def target(self) -> Graph:
        target, output = self.model.problem.target, self.model.output
        return instantiate(replace(target, outputs=target.outputs[output : output + 1]), self.parameters)


def producer(graph: Graph, value: Value) -> Op | None:
    return next((op for op in graph.ops if value in op.results), None)


class _Unifier:
    def __init__(self, source: Graph, sample: Sample) -> None:
        self._source, self._graph = source, sample.graph
        self._shapes: dict[Value, Shape] = dict(zip(sample.graph.inputs, sample.shapes, strict=True))
        self.pairs: list[tuple[Expr, int]] = []
        self.inputs: dict[Value, Value] = {}
        self.clashes = 0

    def values(self, theirs: Value, ours: Value) -> None:
        their_op, our_op = producer(self._source, theirs), producer(self._graph, ours)
        self.clashes += element_of(theirs) != element_of(ours)
        if isinstance(theirs.type, TensorType) and theirs.type.shape is not None:
            self._items(theirs.type.shape, self._shapes.get(ours, declared_shape(ours)))
        if their_op is None and our_op is None:
            self.clashes += self.inputs.setdefault(theirs, ours) is not ours
        elif not (
            their_op
            and our_op
            and (their_op.name, len(their_op.operands)) == (our_op.name, len(our_op.operands))
        ):
            self.clashes += 1
        else:
            for name in {*their_op.attributes, *our_op.attributes}:
                self._items(their_op.attributes.get(name), our_op.attributes.get(name))
            for pair in zip(their_op.operands, our_op.operands, strict=True):
                self.values(*pair)

    def _items(self, theirs: Any, ours: Any) -> None:
        if isinstance(ours, float) and math.isfinite(ours) and ours == int(ours) and repr(ours) != "-0.0":
            ours = int(ours)
        if isinstance(theirs, tuple) and isinstance(ours, tuple) and len(theirs) == len(ours):
            for pair in zip(theirs, ours, strict=True):
                self._items(*pair)
        elif isinstance(theirs, Expr) and isinstance(ours, int):
            self.pairs.append((theirs, ours))
        else:
            self.clashes += isinstance(theirs, Expr) or hasattr(ours, "shape") or theirs != ours


def match(model: Model, sample: Sample) -> Match:
    problem = model.problem
    unifier = _Unifier(problem.source, sample)
    unifier.values(problem.source.outputs[model.output], sample.graph.outputs[0])
    ours = {theirs.name: value for theirs, value in unifier.inputs.items()}
    distance = (
        unifier.clashes + len(problem.source.inputs) - len({*ours.values()}) + len(sample.graph.outputs) - 1
    )
    bound, values = dict(unifier.pairs), {}
    for parameter in problem.parameters:
        value, flag = bound.get(parameter), _STATIC_FLAG.fullmatch(name_of(parameter))
        if flag:
            declared = declared_shape(ours.get(flag[1], sample.graph.outputs[0]))
            value = int(declared[int(flag[2]) :][:1] != (None,))
        distance += value is None or not parameter.range[0] <= value <= parameter.range[1]
        values[name_of(parameter)] = 1 if value is None else value
    at = Evaluator(values)
    try:
        distance += sum(at(theirs) != value for theirs, value in unifier.pairs)
        distance += sum(not at(part) for cond in problem.assumptions for part in conjuncts(cond))
    except Unevaluable:
        distance += 1
    return Match(model, distance, values, unifier.inputs)


def _chain(graph: Graph, value: Value) -> tuple[str, ...]:
    op = producer(graph, value)
    return (*_chain(graph, op.operands[0]), op.name) if op and op.operands else ()


@cache
def _models(families: tuple[str, ...], spec: Spec) -> dict[tuple[str, ...], list[Model]]:
    """A rule that is expected to be refuted records a fault, and is nothing for a build to match."""
    found: dict[tuple[str, ...], list[Model]] = {}
    for rule in load_rules() if families else ():
        if rule.name.partition("/")[0] in families and rule.expected(spec.version) == "proved":
            for problem in (case.problem for case in rule._build(spec.version) if case.problem.spec == spec):
                for output, value in enumerate(problem.source.outputs):
                    found.setdefault(_chain(problem.source, value), []).append(
                        Model(rule.name, problem, output)
                    )
    return found


def models_of(families: tuple[str, ...], ops: tuple[str, ...], spec: Spec) -> list[Model]:
    """Those whose source is this chain of ops."""
    return _models(families, spec).get(ops, []) if ops else []
