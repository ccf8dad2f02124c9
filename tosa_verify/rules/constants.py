"""Constants as a program holds them: a number, a formula or an array."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from math import prod
from typing import Any, TypeAlias

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.ir import ElementType, TensorType
from tosa_verify.rules.builder import formulas, known_element, number_or_formula
from tosa_verify.rules.formula import Integer

# A number, a formula, a nested list of numbers or a numpy array.
Constant: TypeAlias = Any


def element_value(value: Integer | float, element: ElementType) -> Any:
    """A float is rounded to its type."""
    if not isinstance(value, numbers.Real) or not element.is_float:
        held = number_or_formula(value)
        return element_value(held, element) if element.is_float and isinstance(held, int) else held
    return float(element.round(float(value)))


def is_array(value: Constant) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _array(value: Constant, element: ElementType) -> np.ndarray[Any, Any]:
    items = np.array(value, object)
    if not items.size or not all(isinstance(item, numbers.Real | np.bool_) for item in items.flat):
        raise InputError(
            "a constant's list holds plain numbers, in rows of one length; "
            "join constants that hold formulas with tosa.concat"
        )
    if element.is_float:
        return element.round(items.astype(np.float64))
    low, high = element.limits
    for item in items.flat:
        if not low <= item <= high or item != int(item):
            raise InputError(f"{item} is not a value of {element}")
    return items.astype(element.dtype)


def typed_constant(
    value: Constant, shape: Sequence[Integer] | None, dtype: str | None
) -> tuple[TensorType, Any]:
    """An array gives its own shape, unless `shape` lays it out anew, and a numpy array its own type."""
    if dtype is None and isinstance(value, np.ndarray):
        kind, bits = value.dtype.kind, 8 * value.dtype.itemsize
        dtype = {"b": "i1", "i": f"i{bits}", "u": f"ui{bits}", "f": f"f{bits}"}.get(kind)
    if dtype is None:
        raise InputError("say which type this constant has, as in dtype='f32'")
    element = known_element(dtype)
    if not is_array(value):
        if shape is None:
            raise InputError("a constant of one value needs a shape")
        return TensorType(element, formulas(shape)), element_value(value, element)
    array = _array(value, element)
    sizes: Any = array.shape if shape is None else formulas(shape)
    if not all(isinstance(size, int) and size > 0 for size in sizes) or prod(sizes) != array.size:
        raise InputError(f"{array.size} values do not make a constant of the shape {list(sizes)}")
    return TensorType(element, sizes), array.reshape(sizes)
