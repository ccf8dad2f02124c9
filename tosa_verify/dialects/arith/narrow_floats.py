"""`arith`'s casts to and from the narrow floats of the OCP Microscaling formats, such as f4E2M1FN and f8E8M0FNU.

No term has such a type. So a function is translated into one that holds each narrow float as an unsigned integer, its
*code*, and that spells out each cast with ordinary ops. A result is widened to f32, so that it is compared as a number.

| Cast | Meaning |
|---|---|
| `extf` | The value of the code, rounded to the result's type if it has to be. |
| `truncf` to 4 or 6 bits | The nearest value, with ties to even. It saturates, and NaN is poison. |
| `truncf` to f8E8M0FNU | The exponent of the value as an f32, which is what LLVM lowers it to. |
| `scaling_extf`, `scaling_truncf` | The casts and the product or quotient that their documentation lists. |
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.arith.rewrites import REWRITE_FLAGS, without_exact_rewrites
from tosa_verify.ir import (
    AffineDim,
    AffineMap,
    Block,
    ElementType,
    Graph,
    Op,
    Opaque,
    TensorType,
    Type,
    Value,
)
from tosa_verify.ir import element_type as named
from tosa_verify.ir.microscaling import MXINT8, SCALE, codes_of, nearest, values_by_code

_WIDTHS = {"f4E2M1FN": 4, "f6E2M3FN": 6, "f6E3M2FN": 6, SCALE: 8}
_BOOL, _I32, _INDEX, _F32 = map(named, ("i1", "i32", "index", "f32"))
_CASTS = ("arith.extf", "arith.truncf", "arith.bitcast", "arith.scaling_extf", "arith.scaling_truncf")
_NO_FLAGS = Opaque("#arith.fastmath<none>")
_F32_FRACTION_BITS = 23


class _NotModelled(Exception):
    """The function has another op on a narrow float, or a cast that is not well formed."""


def _element(kind: Type) -> ElementType:
    element = kind.element if isinstance(kind, TensorType) else kind
    return element if isinstance(element, ElementType) else named(element.text)


def _is_narrow(value: Value) -> bool:
    return _element(value.type).name in _WIDTHS


def _width(element: ElementType) -> int:
    return _WIDTHS.get(element.name, element.bits)


def _stored(kind: Type) -> Type:
    if (name := _element(kind).name) not in _WIDTHS:
        return kind
    code = named(f"ui{_WIDTHS[name]}")
    return replace(kind, element=code) if isinstance(kind, TensorType) else code


class _Expansion:
    """The ops that stand for `op`. Its casts take and give scalars, and a narrow one is its code."""

    def __init__(self, op: Op) -> None:
        self.op, self.ops = op, list[Op]()

    def emit(
        self, name: str, result: Type, *operands: Value, body: Sequence[Block] = (), **given: Any
    ) -> Value:
        name, op = name if "." in name else f"arith.{name}", self.op
        self.ops.append(Op(name, operands, (Value(result),), given, tuple(body), op.location, op.label))
        return self.ops[-1].results[0]

    def constant(self, number: float, element: ElementType) -> Value:
        if element.is_float:
            return self.emit("constant", element, value=float(number))
        return self.emit(
            "constant", element, value=int(number) - (number > element.limits[1]) * 2**element.bits
        )

    def same_bits(self, value: Value, element: ElementType) -> Value:
        return self.emit("builtin.unrealized_conversion_cast", element, value)

    def _compared(self, value: Value, predicate: str, number: float) -> Value:
        element = _element(value.type)
        name = "cmpf" if element.is_float else "cmpi"
        return self.emit(name, _BOOL, value, self.constant(number, element), predicate=predicate)

    def _unless(self, value: Value, condition: Value, number: float) -> Value:
        """`value`, but `number` where the condition holds."""
        return self.emit("select", value.type, condition, self.constant(number, _element(value.type)), value)

    def _resized(self, value: Value, element: ElementType) -> Value:
        """From one ordinary float to another."""
        if value.type == element:
            return value
        return self.emit("extf" if element.bits > _element(value.type).bits else "truncf", element, value)

    def decoded(self, code: Value, name: str) -> Value:
        """As an f32, which holds every such value."""
        bits = self.same_bits(code, named(f"i{_WIDTHS[name]}"))
        table = values_by_code(name).tolist()
        if name == SCALE:
            shift = self.constant(_F32_FRACTION_BITS, _I32)
            value = self.emit("bitcast", _F32, self.emit("shli", _I32, self.emit("extui", _I32, bits), shift))
            listed: Sequence[int] = (0, 255)  # as the exponent of an f32, these would give 0 and infinity
        else:
            value, listed = self.constant(0, _F32), range(1, len(table))
        for number in listed:
            value = self._unless(value, self._compared(bits, "eq", number), table[number])
        return value

    def _exponent(self, value: Value) -> Value:
        bits = self.emit("bitcast", _I32, self._resized(value, _F32))
        return self.emit(
            "trunci", named("i8"), self.emit("shrui", _I32, bits, self.constant(_F32_FRACTION_BITS, _I32))
        )

    def _nearest(self, value: Value, name: str) -> Value:
        """The codes below the sign bit are the magnitudes in order."""
        value = value if _element(value.type).bits > 32 else self._resized(value, _F32)
        wide, integer = _element(value.type), named(f"i{_WIDTHS[name]}")
        magnitudes = values_by_code(name)[: 2 ** (integer.bits - 1)].tolist()
        size, code = self.emit("math.absf", wide, value), self.constant(0, integer)
        for number in range(1, len(magnitudes)):
            halfway = (magnitudes[number - 1] + magnitudes[number]) / 2
            code = self._unless(code, self._compared(size, "ogt" if number % 2 else "oge", halfway), number)
        sign = self.emit("math.copysign", wide, self.constant(1, wide), value)
        negated = self.emit("ori", integer, code, self.constant(len(magnitudes), integer))
        code = self.emit("select", integer, self._compared(sign, "olt", 0), negated, code)
        return self.emit(
            "select", integer, self._compared(value, "uno", 0), self.emit("ub.poison", integer), code
        )

    def converted(self, value: Value, source: ElementType, target: ElementType, **flags: Any) -> Value:
        """`extf` or `truncf`. The flags go on a product by 1, on the side that is not narrow."""
        if source.name in _WIDTHS:
            value = self.decoded(value, source.name)
        if target.name not in _WIDTHS:
            value = self._resized(value, target)
        if flags:
            value = self.emit("mulf", value.type, value, self.constant(1, _element(value.type)), **flags)
        if target.name not in _WIDTHS:
            return value
        code = self._exponent(value) if target.name == SCALE else self._nearest(value, target.name)
        return self.same_bits(code, _element(_stored(target)))

    def _scaled(self, value: Value, scale: Value) -> Value:
        source, scale_type, target = (_element(each.type) for each in (*self.op.operands, *self.op.results))
        widens = self.op.name == "arith.scaling_extf"
        wide = target if widens else source
        if wide.name in _WIDTHS or (scale_type.name != SCALE and scale_type.bits < 16):
            raise _NotModelled
        if scale_type.name != SCALE:
            scale = self.converted(scale, scale_type, named(SCALE))
        scale = self.converted(scale, named(SCALE), wide)
        if widens:
            return self.emit("mulf", wide, self.converted(value, source, wide), scale)
        return self.converted(self.emit("divf", wide, value, scale), wide, target)

    def cast(self, value: Value, *scale: Value) -> Value:
        """What `op` gives for one element."""
        op = self.op
        source, target = _element(op.operands[0].type), _element(op.results[0].type)
        if scale:
            return self._scaled(value, *scale)
        if op.name != "arith.bitcast":
            return self.converted(value, source, target, **op.attributes)
        integer = named(f"i{_width(source)}")
        bits = self.emit("bitcast", integer, value) if source.is_float else self.same_bits(value, integer)
        return (
            self.emit("bitcast", target, bits)
            if target.is_float
            else self.same_bits(bits, _element(_stored(target)))
        )

    def on_each_element(
        self, compute: Callable[..., Value], operands: Sequence[Value], result: Type
    ) -> Value:
        if not isinstance(result, TensorType):
            return compute(*operands)
        if result.shape is None:
            raise _NotModelled
        open_axes = [self.constant(axis, _INDEX) for axis, size in enumerate(result.shape) if size is None]
        sizes = [self.emit("tensor.dim", _INDEX, operands[0], axis) for axis in open_axes]
        operands = [*operands, self.emit("tensor.empty", result, *sizes)]
        arguments = tuple(Value(_element(each.type)) for each in operands)
        outer, self.ops = self.ops, []
        yielded = compute(*arguments[:-1])
        body, self.ops = Block(arguments, tuple(self.ops), (yielded,)), outer
        rank = len(result.shape)
        maps = (AffineMap(rank, tuple(map(AffineDim, range(rank)))),) * len(operands)
        return self.emit(
            "linalg.generic",
            result,
            *operands,
            body=[body],
            indexing_maps=maps,
            iterator_types=("parallel",) * rank,
        )


def _is_well_formed_cast(op: Op) -> bool:
    scales = "scaling" in op.name
    if len(op.operands) != 1 + scales or len(op.results) != 1 or op.regions:
        return False
    values = (*op.operands, *op.results)
    shapes = {value.type.shape if isinstance(value.type, TensorType) else "scalar" for value in values}
    elements = [_element(value.type) for value in values]
    growth = _width(elements[-1]) - _width(elements[0])
    if op.name == "arith.bitcast":
        has_bits = all(each.name in _WIDTHS or each.is_float or each.is_signless for each in elements)
        return len(shapes) == 1 and has_bits and not growth and not op.attributes
    # A cast that may be rewritten is not spelled out, since that would hide it from the rewrites.
    flags = op.attributes.get("fastmath", _NO_FLAGS)
    return (
        len(shapes) == 1
        and all(each.name in _WIDTHS or each.is_float for each in elements)
        and (growth > 0 if op.name.endswith("extf") else growth < 0)
        and op.attributes.keys() <= {"fastmath"}
        and (
            flags == _NO_FLAGS
            or (isinstance(flags, tuple) and not scales and REWRITE_FLAGS.isdisjoint(flags))
        )
    )


def _codes(numbers: Any, name: str) -> Any:
    """Those of a constant, whose text may have rounded its values."""
    return codes_of(nearest(numbers, name), name)


def _scalar_code(op: Op) -> int:
    name = _element(op.results[0].type).name
    literal, _, stated = str(op.attributes.get("value")).partition(" : ")
    if stated != name or len(op.attributes) != 1:
        raise _NotModelled
    return int(literal, 16) if literal.startswith("0x") else int(_codes(float(literal), name))


def _only_moves(op: Op) -> bool:
    moves = op.name.startswith(("tensor.", "linalg.", "scf.")) and op.name != "tensor.bitcast"
    return op.name in BUILT_IN and (moves or op.name in ("arith.select", "ub.poison"))


def _translated(graph: Graph) -> Graph:
    copies: dict[Value, Value] = {}

    def define(values: Sequence[Value]) -> tuple[Value, ...]:
        copies.update((value, Value(_stored(value.type), value.name)) for value in values)
        return use(values)

    def use(values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(copies[value] for value in values)

    def translate(op: Op) -> list[Op]:
        if not any(map(_is_narrow, (*op.operands, *op.results))) or _only_moves(op):
            bodies = tuple(map(block, op.regions))
            return [replace(op, operands=use(op.operands), regions=bodies, results=define(op.results))]
        expansion = _Expansion(op)
        if op.name in _CASTS and _is_well_formed_cast(op):
            made = expansion.on_each_element(expansion.cast, use(op.operands), _stored(op.results[0].type))
        elif op.name == "arith.constant":
            code = _element(_stored(op.results[0].type))
            made = expansion.same_bits(expansion.constant(_scalar_code(op), named(f"i{code.bits}")), code)
        elif op.label == "arith.constant" and isinstance(op.attributes.get("values"), np.ndarray | float):
            codes = _codes(op.attributes["values"], _element(op.results[0].type).name)
            attributes = {**op.attributes, "values": codes if codes.shape else int(codes)}
            return [replace(op, attributes=attributes, results=define(op.results))]
        else:
            raise _NotModelled
        copies[op.results[0]] = made
        return expansion.ops

    def block(old: Block) -> Block:
        arguments = define(old.arguments)
        return Block(arguments, tuple(new for op in old.ops for new in translate(op)), use(old.results))

    body = block(Block(graph.inputs, graph.ops, graph.outputs))
    ops, outputs = list(body.ops), list(body.results)
    producers = {result: op for op in graph.ops for result in op.results}
    for position, value in enumerate(graph.outputs):
        if _is_narrow(value):
            wide = replace(value.type, element=_F32) if isinstance(value.type, TensorType) else _F32
            widening = Op("arith.extf", (value,), (Value(wide),), location=graph.location)
            if value in producers:  # a report blames the op that made the result
                widening.location, widening.spelling = producers[value].location, producers[value].label
            ops += translate(widening)
            outputs[position] = copies[widening.results[0]]
    return replace(graph, inputs=body.arguments, ops=tuple(ops), outputs=tuple(outputs))


def _values_in(graph: Graph) -> Iterator[Value]:
    yield from graph.inputs
    for op in (inner for outer in graph.ops for inner in outer.walk()):
        yield from (*op.results, *(value for region in op.regions for value in region.arguments))


def with_codes(*graphs: Graph) -> Sequence[Graph] | None:
    """The translation of each graph. None if one cannot be translated, or if that would hide a change of a type."""
    elements = {_element(value.type) for graph in graphs for value in _values_in(graph)}
    signatures = {tuple(_element(value.type) for value in graph.outputs) for graph in graphs}
    if any(element.name == MXINT8 for element in elements):
        return None
    if len(set(map(_stored, elements))) < len(elements) or len(signatures) > 1:
        return None
    try:
        return list(map(_translated, graphs))
    except _NotModelled:
        return None


def for_a_run_on_codes(graph: Graph, inputs: list[NDArray[Any]]) -> tuple[Graph, list[NDArray[Any]]]:
    """The translation, with the codes of its narrow inputs. If there is none, both are left as they are."""
    if not (coded := with_codes(without_exact_rewrites(graph))):  # a run rewrites nothing
        return graph, inputs
    return coded[0], [
        codes_of(array, _element(value.type).name) if _is_narrow(value) else array
        for value, array in zip(graph.inputs, inputs, strict=True)
    ]
