"""A subject's symbolic program, and the concrete programs that come from it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from tosa_verify.auditing.programs import Variant
from tosa_verify.auditing.subjects import Subject
from tosa_verify.executor import infer_shapes
from tosa_verify.ir import Graph, Spec, TensorType, Value
from tosa_verify.kernel.conditions import conds_of, source_conditions
from tosa_verify.kernel.problem import Problem
from tosa_verify.prover.replay import element_of
from tosa_verify.rules.builder import RuleBuilder
from tosa_verify.smt.models import name_of, smallest_value
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import instantiate
from tosa_verify.symbolic.terms import Cond, Expr

RESULT = "result"
SLICE_SIZE = "size"
# An axis whose size the program leaves open: of an input, of RESULT, or of SLICE_SIZE.
Axis = tuple[str, int]
Point = Mapping[str, int]


@dataclass(frozen=True)
class Template:
    """`shapes` has the sizes of every value, and `legal` the conditions of the specification."""

    graph: Graph
    shapes: Mapping[Value, tuple[Expr, ...]]
    parameters: Mapping[str, Expr]
    legal: tuple[Cond, ...]

    @property
    def ends(self) -> dict[str, tuple[Expr, ...]]:
        """The shapes of the inputs and of the result, by name."""
        inputs = {value.name: self.shapes[value] for value in self.graph.inputs}
        return {**inputs, RESULT: self.shapes[self.graph.outputs[0]]}

    @property
    def features(self) -> dict[str, list[str]]:
        """The parameters of each feature."""
        groups: dict[str, list[str]] = {}
        for name, parameter in self.parameters.items():
            if not name.isupper():
                groups.setdefault(name if is_flag(parameter) else name.rpartition("_")[0], []).append(name)
        return groups

    @property
    def flags(self) -> list[str]:
        return [name for name, parameter in self.parameters.items() if is_flag(parameter)]

    def least(self, names: Iterable[str]) -> dict[str, int]:
        return {name: smallest_value(self.parameters[name]) for name in names}


def is_flag(parameter: Expr) -> bool:
    return parameter.range == (0, 1)


def holds(cond: Cond, at: Evaluator) -> bool:
    try:
        return bool(at(cond))
    except Unevaluable:
        return False


@cache
def template_of(subject: Subject, variant: Variant, spec: Spec) -> Template:
    builder = RuleBuilder(spec)
    with builder._active():
        graph = builder._graph("main", [subject.program.build(builder, variant)], None)
    values = (*graph.inputs, *(op.results[0] for op in graph.ops))
    shapes = {value: builder._shape_of(value) for value in values}
    problem = Problem(subject.name, graph, graph, tuple(shapes[value] for value in graph.inputs), spec)
    parameters = {name_of(parameter): parameter for parameter in builder._parameters.values()}
    return Template(graph, shapes, parameters, tuple(conds_of(source_conditions(problem))))


@dataclass(frozen=True)
class Case:
    """One concrete program."""

    subject: Subject
    variant: Variant
    spec: Spec
    point: Point
    open_axes: frozenset[Axis] = frozenset()

    @property
    def template(self) -> Template:
        return template_of(self.subject, self.variant, self.spec)

    @property
    def identity(self) -> tuple[object, ...]:
        return self.subject, self.variant, tuple(sorted(self.point.items())), self.open_axes

    @property
    def is_legal(self) -> bool:
        at = Evaluator(self.point)
        return all(holds(cond, at) for cond in self.template.legal)

    def as_variant(self, variant: Variant) -> Case:
        """The same with other types. A zero point that only they have is 0."""
        template = template_of(self.subject, variant, self.spec)
        point = {name: self.point.get(name, low) for name, low in template.least(template.parameters).items()}
        return replace(self, variant=variant, point=point)

    def axis_feature(self, axis: Axis) -> str:
        tensor, position = axis
        if tensor == SLICE_SIZE:
            return "open size"
        return f"dynamic {tensor} {self.subject.program.axes[tensor].split()[position]}"

    @property
    def attribute_features(self) -> dict[str, dict[str, int]]:
        """Each feature of the parameters that the case has, with the values that would take it away."""
        absent = {feature: self.template.least(names) for feature, names in self.template.features.items()}
        return {f: least for f, least in absent.items() if not least.items() <= self.point.items()}

    @property
    def features(self) -> frozenset[str]:
        """All that sets the case apart from a static f32 program with plain attributes."""
        types = (variant.name for variant in self.variant.lineage[1:])
        return frozenset({*types, *map(self.axis_feature, self.open_axes), *self.attribute_features})

    @property
    def description(self) -> tuple[str, ...]:
        """The features without those that another one implies."""
        implied = {variant.name for variant in self.variant.lineage[:-1]}
        return tuple(sorted(self.features - implied))

    @property
    def input_shapes(self) -> list[tuple[int, ...]]:
        at, template = Evaluator(self.point), self.template
        return [tuple(map(at, template.shapes[value])) for value in template.graph.inputs]

    def graph(self, name: str) -> Graph:
        template, graph = self.template, instantiate(self.template.graph, self.point)
        for op in graph.ops:
            if SLICE_SIZE in op.attributes:
                sizes = self._opened(SLICE_SIZE, op.attributes[SLICE_SIZE])
                op.attributes = {**op.attributes, SLICE_SIZE: sizes}
        shapes = infer_shapes(graph, self.input_shapes, self.spec)
        unknown = {
            parameter
            for tensor, axis in self.open_axes
            if tensor not in (RESULT, SLICE_SIZE)
            for parameter in template.ends[tensor][axis].variables
        }

        def declared(value: Value, formulas: tuple[Expr, ...]) -> Iterable[int | None]:
            if value in graph.inputs:
                return self._opened(value.name, shapes[value])
            if value in graph.outputs:
                return [None] * len(formulas) if self.subject.infers else self._opened(RESULT, shapes[value])
            pairs = zip(shapes[value], formulas, strict=True)
            return [None if formula.variables & unknown else size for size, formula in pairs]

        values = (*graph.inputs, *(op.results[0] for op in graph.ops))
        for value, formulas in zip(values, template.shapes.values(), strict=True):
            value.type = TensorType(element_of(value.type), tuple(declared(value, formulas)))
        return replace(graph, name=name)

    def _opened(self, tensor: str, sizes: Iterable[int]) -> tuple[int | None, ...]:
        return tuple(None if (tensor, axis) in self.open_axes else size for axis, size in enumerate(sizes))
