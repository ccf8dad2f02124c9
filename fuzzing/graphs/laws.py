"""Algebraic laws, true and false, and how one is spliced into a graph.

A side is written as calls of ops. `x` is a value of the graph, `y` and `z` are new arguments of its type, `p` is a
new condition, and `c` and `d` are constants at the edges of the type.
"""

from __future__ import annotations

import ast
import random
from dataclasses import dataclass, replace
from typing import Any

from fuzzing.graphs.editing import replace_uses
from tosa_verify.dialects import BUILT_IN
from tosa_verify.generating.builder import element_of
from tosa_verify.generating.choices import Misfit
from tosa_verify.ir import ElementType, Graph, Op, TensorType, Value, element_type
from tosa_verify.ir.edges import edges, within
from tosa_verify.ir.opdefs import AttributeKind, Elements

_I1 = element_type("i1")
_WIDER = {"i1": "i8", "i8": "i32", "i16": "i32", "i32": "i64", "f16": "f32", "bf16": "f32", "f32": "f64"}
_NARROWER = {
    "i16": "i8",
    "i32": "i16",
    "i64": "i32",
    "f16": "bf16",
    "bf16": "f16",
    "f32": "f16",
    "f64": "f32",
}


@dataclass(frozen=True, slots=True)
class Law:
    """For the kinds of element in `holds`, each side may replace the other."""

    left: str
    right: str
    holds: tuple[str, ...]


def _laws(holds: str, text: str) -> list[Law]:
    sides = (line.split(" = ") for line in text.strip().splitlines())
    return [Law(left.strip(), right, tuple(holds.split())) for left, right in sides]


LAWS = (
    *_laws(
        "int float",
        """
        x = identity(x)
        x = reverse(reverse(x))
        x = back(wide(x))
        x = mul(x, 1)
        x = sub(x, 0)
        x = maximum(x, x)
        x = select(p, x, x)
        add(x, y) = add(y, x)
        add(x, c) = add(c, x)
        mul(x, y) = mul(y, x)
        abs(abs(x)) = abs(x)
        select(p, x, y) = select(logical_not(p), y, x)
        select(equal(x, y), x, z) = select(equal(y, x), x, z)
        reverse(add(x, y)) = add(reverse(x), reverse(y))
        add(reduce_sum(x), y) = add(y, reduce_sum(x))
        x = bitwise_not(bitwise_not(x))
        bitwise_not(bitwise_and(x, y)) = bitwise_or(bitwise_not(x), bitwise_not(y))
        bitwise_xor(bitwise_xor(x, y), y) = x
        addi(addi(x, y), z) = addi(x, addi(y, z))
        muli(x, addi(y, c)) = addi(muli(x, y), muli(x, c))
        subi(addi(x, c), c) = x
        xori(x, x) = 0
        maxsi(maxsi(x, c), d) = maxsi(x, maxsi(c, d))
        addi(x, x) = muli(x, 2)
        subf(x, y) = addf(x, negf(y))
        negf(negf(x)) = x
        addf(x, x) = mulf(x, 2)
        divf(x, 2) = mulf(x, 0.5)
        absf(negf(x)) = absf(x)
        floor(floor(x)) = floor(x)
        floor(ceil(x)) = ceil(x)
        """,
    ),
    *_laws(
        "int",
        """
        x = add(x, 0)
        mul(x, 0) = 0
        sub(x, x) = 0
        maximum(x, y) = select(greater(x, y), x, y)
        maximum(maximum(x, y), z) = maximum(x, maximum(y, z))
        minimum(maximum(x, c), c) = c
        select(greater(x, y), x, z) = select(greater_equal(y, x), z, x)
        select(equal(x, x), x, y) = x
        select(equal(x, c), c, x) = x
        reduce_max(reverse(x)) = reduce_max(x)
        reduce_max(maximum(x, y)) = maximum(reduce_max(x), reduce_max(y))
        """,
    ),
    *_laws(
        "",
        """
        x = back(narrow(x))
        x = back(other(x))
        add(add(x, y), z) = add(x, add(y, z))
        add(add(x, c), d) = add(x, add(c, d))
        mul(mul(x, c), d) = mul(x, mul(c, d))
        mul(mul(x, y), z) = mul(x, mul(y, z))
        mul(add(x, y), c) = add(mul(x, c), mul(y, c))
        sub(add(x, c), c) = x
        sub(add(x, y), y) = x
        add(x, x) = mul(x, 2)
        sub(x, y) = add(x, negate(y))
        sub(x, y) = negate(sub(y, x))
        negate(negate(x)) = x
        negate(x) = sub(0, x)
        abs(x) = maximum(x, negate(x))
        abs(mul(x, x)) = mul(x, x)
        abs(back(narrow(x))) = back(abs(narrow(x)))
        add(x, y) = back(add(wide(x), wide(y)))
        mul(x, y) = back(mul(wide(x), wide(y)))
        add(add(x, y), z) = back(add(add(wide(x), wide(y)), wide(z)))
        add(mul(x, 0.5), mul(y, 0.5)) = mul(add(x, y), 0.5)
        reciprocal(add(x, 0)) = reciprocal(x)
        reciprocal(sub(0, x)) = reciprocal(negate(x))
        reciprocal(reciprocal(x)) = x
        reciprocal(maximum(x, 0)) = reciprocal(maximum(0, x))
        exp(log(x)) = x
        log(exp(x)) = x
        exp(add(x, y)) = mul(exp(x), exp(y))
        tanh(negate(x)) = negate(tanh(x))
        pow(x, 2) = mul(x, x)
        floor(x) = negate(ceil(negate(x)))
        minimum(maximum(x, c), d) = maximum(minimum(x, d), c)
        intdiv(mul(x, c), c) = x
        intdiv(x, 2) = arithmetic_right_shift(x, 1)
        select(equal(y, 0), x, x) = select(equal(y, 0), x, add(x, mul(intdiv(x, y), 0)))
        mul(x, 2) = logical_left_shift(x, 1)
        logical_right_shift(logical_left_shift(x, 1), 1) = x
        reduce_sum(reverse(x)) = reduce_sum(x)
        reduce_sum(add(x, y)) = add(reduce_sum(x), reduce_sum(y))
        reduce_sum(mul(x, c)) = mul(reduce_sum(x), reduce_max(c))
        reduce_sum(x) = back(reduce_sum(narrow(x)))
        reduce_sum(x) = back(reduce_sum(wide(x)))
        sub(add(reduce_sum(x), y), y) = add(reduce_sum(x), mul(y, 0))
        add(add(reduce_sum(x), c), d) = add(reduce_sum(x), add(c, d))
        sub(reduce_sum(x), reduce_sum(x)) = reduce_max(0)
        reduce_max(x) = negate(reduce_min(negate(x)))
        reduce_product(reverse(x)) = reduce_product(x)
        select(p, x, x) = select(p, x, addi(x, andi(shli(x, y), 0)))
        shrsi(shli(x, y), y) = x
        divsi(x, c) = floordivsi(x, c)
        remsi(x, y) = subi(x, muli(divsi(x, y), y))
        divui(x, 2) = shrui(x, 1)
        divf(x, c) = mulf(x, divf(1, c))
        divf(x, x) = 1
        maximumf(x, y) = maxnumf(x, y)
        addf(mulf(x, y), z) = fma(x, y, z)
        roundeven(x) = floor(addf(x, 0.5))
        copysign(1, addf(x, 0)) = copysign(1, x)
        sqrt(mulf(x, x)) = absf(x)
        """,
    ),
)


class Splice:
    """Writes the sides of a law in place of one value. Both get the same new arguments and constants."""

    def __init__(self, graph: Graph, value: Value, chance: random.Random) -> None:
        assert isinstance(value.type, TensorType)
        self._graph, self._value, self._kind = graph, value, value.type
        self._constants = {name: chance.choice(edges(value.type.element)) for name in "cd"}
        self._axis = chance.randrange(max(1, len(value.type.shape or ())))
        self._ops: list[Op] = []
        self.arguments: dict[str, Value] = {}

    def _emit(self, name: str, operands: list[Value], kind: TensorType, **attributes: Any) -> Value:
        self._ops.append(Op(name, tuple(operands), (Value(kind),), attributes))
        return self._ops[-1].results[0]

    def _constant(self, number: Any, kind: TensorType) -> Value:
        if repr(float(within(kind.element, number)[0])) != repr(float(number)):
            raise Misfit
        return self._emit("tosa.const", [], kind, values=within(kind.element, number)[0])

    def _cast_to(self, name: str) -> ElementType:
        element = self._kind.element
        other = "i32" if element.is_float else "f32"
        wanted = {"back": element.name, "other": other, "wide": _WIDER.get(element.name)}
        if target := wanted.get(name, _NARROWER.get(element.name)):
            return element_type(target)
        raise Misfit

    def _call(self, name: str, operands: list[Value]) -> Value:
        kinds = [operand.type for operand in operands if isinstance(operand.type, TensorType)]
        shape = [max(sizes) for sizes in zip(*(kind.shape or () for kind in kinds), strict=True)]
        if name in ("back", "wide", "narrow", "other"):
            return self._emit("tosa.cast", operands, replace(kinds[0], element=self._cast_to(name)))
        opdef = next(BUILT_IN[full] for d in ("tosa", "arith", "math") if (full := f"{d}.{name}") in BUILT_IN)
        element = element_of(operands[-1])
        for port in opdef.operands[len(operands) :]:
            operands.append(
                self._constant(0, TensorType(element if port.variable else element_type("i8"), (1,)))
            )
        attributes: dict[str, Any] = {}
        for key in opdef.required:
            plainest = {AttributeKind.BOOL: False, AttributeKind.INTEGER: self._axis}
            attributes[key] = plainest.get(
                opdef.attributes[key].kind, next(iter(opdef.attributes[key].cases), None)
            )
        if opdef.traits.reduces and shape:
            shape[self._axis] = 1
        result = _I1 if opdef.results[0].elements is Elements.BOOL else element
        return self._emit(opdef.name, operands, TensorType(result, tuple(shape)), **attributes)

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return self._call(name, [self._evaluate(argument) for argument in arguments])
            case ast.Name(id="x"):
                return self._value
            case ast.Name(id=name) if name in self._constants:
                return self._constant(self._constants[name], self._kind)
            case ast.Name(id=name):
                kind = replace(self._kind, element=_I1) if name == "p" else self._kind
                return self.arguments.setdefault(name, Value(kind))
        return self._constant(ast.literal_eval(node), self._kind)

    def _side(self, text: str) -> Graph:
        """A side that has another shape than the value becomes one more result."""
        self._ops = []
        result, graph = self._evaluate(ast.parse(text, mode="eval").body), self._graph
        if result.type == self._kind:
            return replace_uses(graph, self._value, result, self._ops)
        return replace(graph, ops=(*graph.ops, *self._ops), outputs=(*graph.outputs, result))

    def sides(self, law: Law) -> tuple[Graph, Graph]:
        left, right = self._side(law.left), self._side(law.right)
        inputs = (*self._graph.inputs, *self.arguments.values())
        return replace(left, inputs=inputs), replace(right, inputs=inputs)
