"""An op of the graph form on its way to one LLVM's text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tosa_verify.ir import ElementType, Op, Opaque, TensorType, UnsupportedOp, Value
from tosa_verify.ir.microscaling import is_microscaling
from tosa_verify.ir.shapes import is_computed, shape_type, split_operands
from tosa_verify.mlir import microscaling, numbers
from tosa_verify.mlir.attributes import I64, INDEX, Array, Attribute, Dense, Number, NumberArray
from tosa_verify.mlir.draft import element_of, shape_of
from tosa_verify.mlir.versions import CONST_SHAPE


class Spelling:
    """Attributes move from `pending` to `attributes` as they are spelt. `before` holds new constants."""

    def __init__(self, op: Op, llvm: int, constants: Mapping[Value, Any]) -> None:
        self.op = op
        self.llvm = llvm
        self.name = op.name
        operands, self.computed = split_operands(op)
        self.operands, self.results = list(operands), op.results
        self.attributes: dict[str, Attribute] = {
            key: value
            for key, value in op.attributes.items()
            if isinstance(value, Opaque) and not is_computed(value)
        }
        self.pending = {key: value for key, value in op.attributes.items() if key not in self.attributes}
        self.before: list[Op] = []
        self.absorbed: list[Value] = []  # constant operands that became attributes
        self._constants = constants

    def cannot(self, what: str) -> UnsupportedOp:
        return UnsupportedOp(self.op, f"LLVM {self.llvm} cannot express {what}")

    def array(self, values: Iterable[Any], element: ElementType = I64) -> Attribute:
        items = tuple(self.number(value, element).value for value in values)
        if self.llvm < 16:
            return Array(tuple(Number(item, element) for item in items))
        return NumberArray(items, element)

    def number(self, value: Any, element: ElementType) -> Number:
        if element.kind == "other" or not isinstance(value, int | float | np.number | np.bool_):
            raise self.cannot(f"{value} as a number of type {element}")
        if element.is_float:
            return Number(numbers.round_float(float(value), element), element)
        lowest, highest = element.limits
        if not lowest <= value <= highest or value != int(value):
            raise self.cannot(f"{value} as a value of {element}")
        return Number(int(value), element)

    def dense(self, values: Any, result: Value) -> Attribute:
        element, shape = element_of(result), shape_of(result)
        if shape is None or None in shape:
            raise self.cannot(f"a constant of type {result.type}")
        if is_microscaling(element):
            if self.llvm < 22 or not (text := microscaling.encoded(values, TensorType(element, shape))):
                raise self.cannot(f"a constant of type {result.type}")
            return text
        if not isinstance(values, np.ndarray):
            return Dense(self.number(values, element).value, TensorType(element, shape))
        if values.shape != shape:
            raise self.cannot(f"values of shape {list(values.shape)} as a {result.type}")
        if values.size and not element.is_float:
            self.number(values.min(), element)
            self.number(values.max(), element)
        return Dense(numbers.compact(values.astype(element.dtype, order="C")), TensorType(element, shape))

    def new_constant(self, values: Any, element: ElementType, shape: tuple[int, ...]) -> Value:
        result = Value(TensorType(element, shape))
        self.before.append(Op("tosa.const", (), (result,), {"values": values}))
        return result

    def new_shape(self, sizes: Iterable[Any]) -> Value:
        values = tuple(self.number(size, INDEX).value for size in sizes)
        result = Value(shape_type(len(values)))
        self.before.append(Op(CONST_SHAPE, (), (result,), {"values": values}))
        return result

    def is_constant(self, value: Value) -> bool:
        return value in self._constants

    def absorb(self, value: Value, what: str) -> list[Any]:
        """The elements of a constant operand of rank 1 that this version takes as an attribute."""
        shape = shape_of(value)
        if value not in self._constants or shape is None or len(shape) != 1:
            raise self.cannot(f"{what} that is not a constant of rank 1")
        self.absorbed.append(value)
        return list(np.broadcast_to(self._constants[value], shape).tolist())

    def absorb_scalar(self, value: Value, element: ElementType, what: str) -> Any:
        if (element_of(value), shape_of(value)) != (element, (1,)):
            raise self.cannot(f"{what} of type {value.type}")
        return self.absorb(value, what)[0]
