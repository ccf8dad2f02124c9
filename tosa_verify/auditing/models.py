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

    def values(self, in_rule: Value, in_sample: Value) -> None:
        rule_op, sample_op = producer(self._source, in_rule), producer(self._graph, in_sample)
        self.clashes += element_of(in_rule) != element_of(in_sample)
        if isinstance(in_rule.type, TensorType) and in_rule.type.shape is not None:
            self._items(in_rule.type.shape, self._shapes.get(in_sample, declared_shape(in_sample)))
        if rule_op is None and sample_op is None:
            self.clashes += self.inputs.setdefault(in_rule, in_sample) is not in_sample
        elif not (
            rule_op
            and sample_op
            and (rule_op.name, len(rule_op.operands)) == (sample_op.name, len(sample_op.operands))
        ):
            self.clashes += 1
        else:
            for name in {*rule_op.attributes, *sample_op.attributes}:
                self._items(rule_op.attributes.get(name), sample_op.attributes.get(name))
            for pair in zip(rule_op.operands, sample_op.operands, strict=True):
                self.values(*pair)

    def _items(self, in_rule: Any, in_sample: Any) -> None:
        if (
            isinstance(in_sample, float)
            and math.isfinite(in_sample)
            and in_sample == int(in_sample)
            and repr(in_sample) != "-0.0"
        ):
            in_sample = int(in_sample)
        if isinstance(in_rule, tuple) and isinstance(in_sample, tuple) and len(in_rule) == len(in_sample):
            for pair in zip(in_rule, in_sample, strict=True):
                self._items(*pair)
        elif isinstance(in_rule, Expr) and isinstance(in_sample, int):
            self.pairs.append((in_rule, in_sample))
        else:
            self.clashes += isinstance(in_rule, Expr) or hasattr(in_sample, "shape") or in_rule != in_sample


def match(model: Model, sample: Sample) -> Match:
    problem = model.problem
    unifier = _Unifier(problem.source, sample)
    unifier.values(problem.source.outputs[model.output], sample.graph.outputs[0])
    in_sample = {in_rule.name: value for in_rule, value in unifier.inputs.items()}
    distance = (
        unifier.clashes
        + len(problem.source.inputs)
        - len({*in_sample.values()})
        + len(sample.graph.outputs)
        - 1
    )
    bound, values = dict(unifier.pairs), {}
    for parameter in problem.parameters:
        value, flag = bound.get(parameter), _STATIC_FLAG.fullmatch(name_of(parameter))
        if flag:
            declared = declared_shape(in_sample.get(flag[1], sample.graph.outputs[0]))
            value = int(declared[int(flag[2]) :][:1] != (None,))
        distance += value is None or not parameter.range[0] <= value <= parameter.range[1]
        values[name_of(parameter)] = 1 if value is None else value
    at = Evaluator(values)
    try:
        distance += sum(at(in_rule) != value for in_rule, value in unifier.pairs)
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
