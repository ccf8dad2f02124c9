"""A function under construction, and what a recipe needs to add one op to it."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from math import prod
from typing import Any

import numpy as np

from tosa_verify.executor import UndefinedResult, infer_shapes
from tosa_verify.generating.choices import DYNAMIC, RARE, SOURCE, VALUE, Choices, Label, Misfit, Option
from tosa_verify.generating.elements import small
from tosa_verify.ir import Block, ElementType, Graph, Op, OpFault, Spec, TensorType, Value
from tosa_verify.ir.edges import Number, edges

Shape = tuple[int, ...]
Domain = tuple[Number, ...]
_MOST_ELEMENTS = 1 << 12
_ARRANGEMENTS = 8
ARRANGEMENT = "arrangement"  # the topic of whether a constant is a splat


@dataclass(frozen=True, slots=True)
class Style:
    """What the programs may have.

    `elements` limits the type of the first operand, by name. With `listed`, types and ranks keep to the
    specification's tables. `plain` programs are `static` and take each tensor as an argument. With `open_results`,
    each result's sizes are left to be inferred. `lower_ranks` lets operands broadcast across ranks. With
    `long_sums` a sum may have one axis far above `max_size`. With `tiled`, a Linalg op draws a tile size for each loop.
    """

    spec: Spec = field(default_factory=Spec)
    max_size: int = 5
    elements: tuple[str, ...] | None = None
    listed: bool = False
    plain: bool = False
    static: bool = False
    open_results: bool = False
    lower_ranks: bool = False
    long_sums: bool = False
    tiled: bool = False


@dataclass(frozen=True, slots=True)
class Types:
    """Of the first operand, of the result, and of the accumulator if the op has one."""

    operand: ElementType
    result: ElementType
    accumulator: ElementType | None = None


def element_of(value: Value) -> ElementType:
    element = value.type.element if isinstance(value.type, TensorType) else value.type
    assert isinstance(element, ElementType)
    return element


def declared_shape(value: Value) -> tuple[int | None, ...]:
    return value.type.shape or () if isinstance(value.type, TensorType) else ()


@dataclass
class Draft:
    """`shapes` has the sizes at run time. An argument in `domains` is undefined outside those values."""

    inputs: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    shapes: dict[Value, Shape] = field(default_factory=dict)
    domains: dict[Value, Domain] = field(default_factory=dict)
    results: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)

    def copy(self) -> Draft:
        return Draft(
            [*self.inputs], [*self.ops], {**self.shapes}, {**self.domains}, [*self.results], [*self.outputs]
        )

    def graph(self, outputs: Sequence[Value]) -> Graph:
        return Graph("main", tuple(self.inputs), tuple(self.ops), tuple(outputs))

    def producer(self, value: Value) -> Op:
        return next(op for op in self.ops if value in op.results)


class _Source(Enum):
    ARGUMENT = "variable"
    CONSTANT = "constant"
    EARLIER = "repeated"
    TWIN = "twin"  # a copy of the op that made the first operand, on a new argument
    RESHAPED = "reshaped"


class Builder:
    """Adds the op `name`. Its first operand is `main`, of the sizes `shape`; a recipe fits the rest to it."""

    main: Value
    shape: Shape

    def __init__(self, draft: Draft, name: str, types: Types, choices: Choices, style: Style) -> None:
        self.draft, self.name, self.types, self.choices, self.style = draft, name, types, choices, style
        self.element = types.operand
        self.inherited = self.as_condition = False
        self.next_rank: int | None = None
        self.parameters: dict[str, int] = {}

    def pick(self, name: str, options: Sequence[Option], topic: str = "", label: Label = None) -> Option:
        return self.choices.pick(name, options, topic or name, label)

    def attribute(self, name: str, position: int | str, options: Sequence[Option]) -> Option:
        """One item of an attribute, which is a feature unless all its items are the plainest."""
        return self.choices.pick(f"{name}_{position}", options, name, name)

    def size(self, name: str) -> int:
        return self.choices.size(name, self.style.max_size)

    def up_to(self, low: int, high: int | None = None) -> range:
        """From `low` to the largest size, or to `high` if that is less."""
        return range(
            low, max(low, self.style.max_size if high is None else min(high, self.style.max_size)) + 1
        )

    def declared(self, name: str, shape: Shape, axes: Sequence[str]) -> tuple[int | None, ...]:
        if self.style.plain or self.style.static:
            return shape
        axes = axes if len(axes) == len(shape) else ["size"] * len(shape)
        return tuple(
            None if self.choices.flag(f"{name}_{n}_dynamic", DYNAMIC, f"dynamic {name} {axis}") else size
            for n, (size, axis) in enumerate(zip(shape, axes, strict=True))
        )

    def argument(
        self, name: str, shape: Shape, element: ElementType, axes: Sequence[str] = (), domain: Domain = ()
    ) -> Value:
        return self._input(TensorType(element, self.declared(name, shape, axes)), shape, domain)

    def _input(self, kind: TensorType, shape: Shape, domain: Domain = ()) -> Value:
        if prod(shape) > _MOST_ELEMENTS and not self.style.plain:
            raise Misfit
        value = Value(kind, f"arg{len(self.draft.inputs)}")
        self.draft.inputs.append(value)
        self.draft.shapes[value] = shape
        if domain:
            self.draft.domains[value] = domain
        return value

    def literal(self, values: Any, shape: Shape, element: ElementType) -> Value:
        result = Value(TensorType(element, shape))
        self.draft.ops.append(Op("tosa.const", (), (result,), {"values": values}))
        self.draft.shapes[result] = shape
        return result

    def value(self, name: str, options: Sequence[Number], label: Label = None) -> Number:
        value = self.pick(f"value_{name}", options, VALUE, label)
        if isinstance(value, int):
            self.parameters[f"value_{name}"] = value
        return value

    def values(self, name: str, shape: Shape, element: ElementType, domain: Domain = ()) -> Any:
        """A splat, or an array of small values or of those at the edges."""
        options = range(_ARRANGEMENTS if prod(shape) > 1 else 1)
        arrangement = self.pick(f"{name}_arrangement", options, ARRANGEMENT, f"non-splat {name}")
        if not arrangement:
            return self.value(name, domain or edges(element))
        palette = domain or (small(element) if arrangement % 2 else edges(element))
        chance = random.Random(f"{name} {arrangement} {self.pick(f'value_{name}', range(32), VALUE)}")
        count = prod(shape)
        drawn = chance.sample(palette, count) if count <= len(palette) else chance.choices(palette, k=count)
        return np.array(drawn, element.dtype).reshape(shape)

    def first(self, name: str, shape: Shape, axes: Sequence[str], domain: Domain = ()) -> Value:
        sources = [_Source.ARGUMENT, _Source.CONSTANT][: 1 if self.style.plain else 2]
        return self._operand(name, shape, self.element, axes, domain, sources)

    def operand(
        self,
        name: str,
        shape: Shape,
        element: ElementType | None = None,
        axes: Sequence[str] = (),
        domain: Domain = (),
    ) -> Value:
        sources = list(_Source)[: 1 if self.style.plain else 2 if domain else None]
        return self._operand(name, shape, element or self.element, axes, domain, sources)

    def _operand(
        self,
        name: str,
        shape: Shape,
        element: ElementType,
        axes: Sequence[str],
        domain: Domain,
        sources: Sequence[_Source],
    ) -> Value:
        self.parameters.update((f"{name}_{axis}", size) for axis, size in enumerate(shape))
        draft = self.draft
        earlier = [
            value
            for value in (*reversed(draft.results), *draft.inputs)
            if (draft.shapes[value], element_of(value)) == (shape, element) and value not in draft.domains
        ]
        possible = {
            _Source.EARLIER: bool(earlier),
            _Source.TWIN: self.inherited
            and self.main in earlier
            and bool(draft.producer(self.main).operands),
            _Source.RESHAPED: self.inherited and len(shape) > 1,
        }
        source = self.choices.pick(
            f"{name}_source", sources, SOURCE, lambda s: f"{s.value} {name}", lambda s: possible.get(s, True)
        )
        match source:
            case _Source.ARGUMENT:
                return self.argument(name, shape, element, axes, domain)
            case _Source.CONSTANT:
                return self.literal(self.values(name, shape, element, domain), shape, element)
            case _Source.EARLIER:
                return self.pick(f"{name}_earlier", earlier)
            case _Source.TWIN:
                op = draft.producer(self.main)
                first, *others = op.operands
                if not isinstance(first.type, TensorType):
                    raise Misfit
                return self.repeat(op, (self._input(first.type, draft.shapes[first]), *others))[0]
            case _Source.RESHAPED:
                flat = self._input(TensorType(element, (prod(shape),)), (prod(shape),))
                return self.helper("tosa.reshape", [flat], TensorType(element, shape), new_shape=shape)

    def setting(self, name: str, element: ElementType, options: Domain, label: Label = None) -> Value:
        """An operand of one element that is nearly always a constant, such as a zero point."""
        if not self.style.plain and self.choices.flag(f"variable {name}", RARE):
            return self._input(TensorType(element, (1,)), (1,), options)
        return self.literal(self.value(name, options, label), (1,), element)

    def repeat(self, op: Op, operands: Sequence[Value]) -> tuple[Value, ...]:
        if op.regions:
            raise Misfit
        results = tuple(Value(result.type) for result in op.results)
        self.draft.ops.append(replace(op, operands=tuple(operands), results=results))
        self.draft.shapes.update(zip(results, map(self.draft.shapes.__getitem__, op.results), strict=True))
        return results

    def helper(self, name: str, operands: Sequence[Value], kind: Any, **attributes: Any) -> Value:
        """An op of a static type that only serves the one being built."""
        result = Value(kind)
        self.draft.ops.append(Op(name, tuple(operands), (result,), attributes))
        self.draft.shapes[result] = kind.shape or () if isinstance(kind, TensorType) else ()
        return result

    def emit(
        self,
        operands: Sequence[Value],
        attributes: Mapping[str, Any],
        elements: Sequence[ElementType],
        axes: Sequence[str] = (),
        regions: tuple[Block, ...] = (),
    ) -> Op:
        """A TOSA op. The executor gives the sizes of its results, of which any may be declared dynamic."""
        results = tuple(Value(TensorType(element, None)) for element in elements)
        op = self.add(Op(self.name, tuple(operands), results, attributes, regions))
        for result, element in zip(results, elements, strict=True):
            shape = self.draft.shapes[result]
            if self.style.open_results:
                unranked = self.choices.flag("unranked result", RARE)
                result.type = TensorType(element, None if unranked else (None,) * len(shape))
            else:
                result.type = TensorType(element, self.declared("result", shape, axes))
        return op

    def add(self, op: Op) -> Op:
        """Raises Misfit unless the executor finds `op` legal."""
        draft = self.draft
        draft.ops.append(op)
        given = [draft.shapes[value] for value in draft.inputs]
        try:
            shapes = infer_shapes(
                draft.graph(op.results), given, self.style.spec, strict_types=self.style.listed
            )
        except (OpFault, UndefinedResult) as fault:
            raise Misfit(str(fault)) from None
        draft.shapes.update((result, shapes[result]) for result in op.results)
        if not self.style.plain and any(prod(shapes[result]) > _MOST_ELEMENTS for result in op.results):
            raise Misfit
        for name, attribute in op.attributes.items():
            if isinstance(attribute, tuple):
                self.parameters.update((f"{name}_{n}", x) for n, x in enumerate(attribute) if type(x) is int)
        return op
