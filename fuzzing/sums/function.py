"""Builds a function as MLIR text and as scalar terms at once, so that the judge needs no MLIR reader."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzing.sums.allowed import Number, Term
from fuzzing.sums.arithmetic import FORMATS, holds_all_of, rounded


@dataclass(frozen=True, slots=True)
class Tensor:
    name: str
    element: str
    terms: NDArray[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.terms.shape

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join([*map(str, self.shape), self.element])}>"


def _array(terms: Sequence[Term], shape: Sequence[int]) -> NDArray[Any]:
    return np.array(terms, object).reshape(shape)


def _constant(value: Number, element: str) -> Term:
    return Term(
        "constant", element, value=rounded(float(value), element) if element in FORMATS else int(value)
    )


def _literal(term: Term) -> str:
    return f"{term.value:.17e}" if term.element in FORMATS else str(term.value)


class Function:
    """Tensors have rank 2 outside of single methods, and each sum runs along the rows."""

    def __init__(self) -> None:
        self.arguments: list[Tensor] = []
        self.computed: list[Term] = []
        self.summed: list[Term] = []  # the elements of the operands of all sums
        self._lines: list[str] = []
        self._constants: dict[str, Tensor] = {}

    def text(self, results: Sequence[Tensor]) -> str:
        arguments = ", ".join(f"{each.name}: {each.type}" for each in self.arguments)
        names, types = ", ".join(each.name for each in results), ", ".join(each.type for each in results)
        body = "".join(f"  {line}\n" for line in self._lines)
        return f"func.func @main({arguments}) -> ({types}) {{\n{body}  return {names} : {types}\n}}\n"

    def argument(self, name: str, element: str, rows: int, columns: int) -> Tensor:
        terms = [Term("input", element, place=(len(self.arguments), n)) for n in range(rows * columns)]
        self.arguments.append(Tensor(f"%{name}", element, _array(terms, (rows, columns))))
        return self.arguments[-1]

    def _emit(self, element: str, terms: NDArray[Any], text: Callable[[str], str]) -> Tensor:
        """`text` gives the op for the type of its result."""
        result = Tensor(f"%{len(self._lines)}", element, terms)
        self._lines.append(f"{result.name} = {text(result.type)}")
        self.computed.extend(terms.flat)
        return result

    def _tosa(
        self,
        op: str,
        operands: Sequence[Tensor | str],
        element: str,
        terms: NDArray[Any],
        attributes: str = "",
    ) -> Tensor:
        """An operand that is a string is a shape, as `_shape` gives it."""
        typed = [each.split(" ") if isinstance(each, str) else (each.name, each.type) for each in operands]
        names, types = (", ".join(column) for column in zip(*typed, strict=True))
        head = f"tosa.{op} {names} {{{attributes}}}" if attributes else f"tosa.{op} {names}"
        return self._emit(element, terms, lambda result: f"{head} : ({types}) -> {result}")

    def _shape(self, *sizes: int) -> str:
        name, kind = f"%{len(self._lines)}", f"!tosa.shape<{len(sizes)}>"
        values = f"dense<{list(sizes)}> : tensor<{len(sizes)}xindex>"
        self._lines.append(f"{name} = tosa.const_shape {{values = {values}}} : () -> {kind}")
        return f"{name} {kind}"

    def constant(self, values: Sequence[Number], element: str, shape: Sequence[int]) -> Tensor:
        """One value fills the shape. Several make its one row."""
        terms = [_constant(value, element) for value in values]
        dense = _literal(terms[0]) if len(terms) == 1 else f"[[{', '.join(map(_literal, terms))}]]"
        if (key := f"{dense} {element} {shape}") not in self._constants:
            self._constants[key] = self._emit(
                element,
                np.broadcast_to(np.array(terms, object), shape),
                lambda result: f'"tosa.const"() <{{values = dense<{dense}> : {result}}}> : () -> {result}',
            )
        return self._constants[key]

    def _zero(self, element: str) -> Tensor:
        return self.constant([0], element, (1,))

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        if x.shape == shape:
            return x
        return self._tosa("reshape", [x, self._shape(*shape)], x.element, x.terms.reshape(shape))

    def columns(self, x: Tensor, start: int, stop: int) -> Tensor:
        if (start, stop) == (0, x.shape[1]):
            return x
        operands: list[Tensor | str] = [x, self._shape(0, start), self._shape(x.shape[0], stop - start)]
        return self._tosa("slice", operands, x.element, x.terms[:, start:stop])

    def reverse(self, x: Tensor) -> Tensor:
        return self._tosa("reverse", [x], x.element, x.terms[:, ::-1], "axis = 1 : i32")

    def with_rows(self, x: Tensor, rows: int) -> Tensor:
        if x.shape[0] == rows:
            return x
        return self._tosa("tile", [x, self._shape(rows, 1)], x.element, np.tile(x.terms, (rows, 1)))

    def concat(self, *parts: Tensor) -> Tensor:
        rows = max(part.shape[0] for part in parts)
        tiled = [self.with_rows(part, rows) for part in parts]
        terms = np.concatenate([part.terms for part in tiled], axis=1)
        return self._tosa("concat", tiled, parts[0].element, terms, "axis = 1 : i32")

    def pad(self, x: Tensor, value: Number) -> Tensor:
        """With one more column."""
        filler = self.constant([value], x.element, (1,))
        terms = np.concatenate([x.terms, np.broadcast_to(filler.terms, (x.shape[0], 1))], axis=1)
        return self._tosa("pad", [x, self._shape(0, 0, 0, 1), filler], x.element, terms)

    def cast(self, x: Tensor, element: str) -> Tensor:
        if x.element == element:
            return x
        if {x.element, element} == {"f16", "bf16"}:  # TOSA has no such cast
            x = self.cast(x, "f32")
        return self.elementwise("cast", x, element=element)

    def elementwise(self, op: str, *operands: Tensor, element: str | None = None) -> Tensor:
        result = element or ("i1" if op == "equal" else operands[0].element)
        spread = np.broadcast(*(operand.terms for operand in operands))
        terms = _array([Term(op, result, each, f"tosa.{op}") for each in spread], spread.shape)
        extra = [self._zero("i8")] if op == "mul" else [self._zero(result)] * 2 if op == "negate" else []
        return self._tosa(op, [*operands, *extra], result, terms)

    def _products(self, x: Tensor, weights: Tensor, element: str) -> list[list[Term]]:
        self.summed += [*x.terms.flat, *weights.terms.flat]
        return [
            [Term("product", element, pair) for pair in zip(row, weights.terms[0], strict=True)]
            for row in x.terms
        ]

    def reduce_sum(self, x: Tensor) -> Tensor:
        self.summed.extend(x.terms.flat)
        zero, accumulator = _constant(0, x.element), "f32" if x.element == "bf16" else x.element
        sums = [
            Term("sum", x.element, (zero, *row), "tosa.reduce_sum", accumulator=accumulator)
            for row in x.terms
        ]
        return self._tosa("reduce_sum", [x], x.element, _array(sums, (-1, 1)), "axis = 1 : i32")

    def matmul(self, x: Tensor, weights: Tensor, element: str) -> Tensor:
        rows, size = x.shape
        sums = [
            Term("sum", element, (_constant(0, element), *row), "tosa.matmul", accumulator=element)
            for row in self._products(x, weights, element)
        ]
        operands = [
            self.reshape(x, 1, rows, size),
            self.reshape(weights, 1, size, 1),
            *[self._zero(x.element)] * 2,
        ]
        return self.reshape(self._tosa("matmul", operands, element, _array(sums, (1, rows, 1))), rows, 1)

    def convolution(self, layout: str, x: Tensor, weights: Tensor, bias: Tensor, accumulator: str) -> Tensor:
        """The `layout` is "channels", "width" or "depthwise". Weights past the end of `x` fall on padding."""
        (rows, size), taps, element = x.shape, weights.shape[1], bias.element
        op = "depthwise_conv2d" if layout == "depthwise" else "conv2d"
        self.summed.extend(weights.terms.flat)
        read = Tensor("", weights.element, weights.terms[:, :size])
        zero, start = _constant(0, accumulator), bias.terms.item()
        sums = [
            Term("sum", element, (zero, *row, start), f"tosa.{op}", accumulator=accumulator, has_bias=True)
            for row in self._products(x, read, accumulator)
        ]
        image, kernel = {
            "channels": ((rows, 1, 1, size), (1, 1, 1, taps)),
            "width": ((rows, 1, size, 1), (1, 1, taps, 1)),
            "depthwise": ((rows, 1, size, 1), (1, taps, 1, 1)),
        }[layout]
        operands = [self.reshape(x, *image), self.reshape(weights, *kernel), self.reshape(bias, 1)]
        attributes = (
            f"acc_type = {accumulator}, dilation = array<i64: 1, 1>, "
            f"pad = array<i64: 0, 0, 0, {taps - size}>, stride = array<i64: 1, 1>"
        )
        terms = _array(sums, (rows, 1, 1, 1))
        result = self._tosa(op, [*operands, *[self._zero(x.element)] * 2], element, terms, attributes)
        return self.reshape(result, rows, 1)

    def generic(self, x: Tensor, weights: Tensor | None, start: Tensor) -> Tensor:
        """A `linalg.generic` that widens and multiplies in its body, and adds to `start`."""
        element, inputs = start.element, [x, weights] if weights else [x]
        is_float = element in FORMATS
        assert not is_float or holds_all_of(element, x.element)
        start, suffix = self.with_rows(start, x.shape[0]), "f" if is_float else "i"
        body, factors = [], [f"%in{n}" for n in range(len(inputs))]
        if x.element != element:
            widen = "arith.extf" if is_float else "arith.extsi"
            body += [f"{name}_wide = {widen} {name} : {x.element} to {element}" for name in factors]
            factors = [f"{name}_wide" for name in factors]
        rows: Any = x.terms
        self.summed.extend(x.terms.flat)
        if weights:
            body.append(f"%product = arith.mul{suffix} {', '.join(factors)} : {element}")
            rows = [
                [Term("mul", element, t.operands) for t in row] for row in self._products(x, weights, element)
            ]
        body.append(f"%sum = arith.add{suffix} %total, {'%product' if weights else factors[0]} : {element}")
        sums = [
            Term("sum", element, (first, *row), "linalg.generic", accumulator=element)
            for first, row in zip(start.terms.flat, rows, strict=True)
        ]
        flat = [x, self.reshape(weights, weights.shape[1])] if weights else [x]
        outs = self.reshape(start, x.shape[0])
        indices = [*("i, k", "k")[: len(flat)], "i"]
        maps = ", ".join(f"affine_map<(i, k) -> ({index})>" for index in indices)
        arguments = ", ".join(f"%in{n}: {x.element}" for n in range(len(flat)))
        lines = [
            f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "reduction"]}}',
            f"ins({', '.join(t.name for t in flat)} : {', '.join(t.type for t in flat)})",
            f"outs({outs.name} : {outs.type}) {{",
            f"^bb0({arguments}, %total: {element}):",
            *body,
            f"linalg.yield %sum : {element}",
        ]
        text = "\n    ".join(lines)
        result = self._emit(element, _array(sums, (-1,)), lambda kind: f"{text}\n  }} -> {kind}")
        return self.reshape(result, x.shape[0], 1)
