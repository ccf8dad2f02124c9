"""Attributes as plain Python values, for the definitions of ops whose attributes the reader does not know."""

from __future__ import annotations

from typing import Any

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.ir import ElementType
from tosa_verify.mlir.attributes import UNIT, Array, Attribute, Dense, Dictionary, Number, NumberArray, String
from tosa_verify.mlir.parse_attributes import AttributeParser


def plain_value(text: str) -> Any:
    """A bool, a number, a string, a tuple, a dict or an array; a type is its name. None for any other attribute."""
    try:
        return _plain(AttributeParser(text, "", 1).attribute())
    except InputError:
        return None


def _plain(attribute: Attribute) -> Any:
    match attribute:
        case Number(value, element):
            return bool(value) if element.bits == 1 else value
        case String(value):
            return value
        case NumberArray():
            return tuple(_plain(Number(value, attribute.type)) for value in attribute.values)
        case Array():
            items = tuple(map(_plain, attribute.items))
            return None if any(item is None for item in items) else items
        case Dictionary():
            entries = {key: _plain(value) for key, value in attribute.entries.items()}
            return None if any(value is None for value in entries.values()) else entries
        case Dense():
            elements = np.asarray(attribute.values, attribute.type.element.dtype)
            return np.broadcast_to(elements, attribute.type.shape or ())
        case ElementType() if attribute.kind != "other" and not attribute.quantization:
            return attribute.name
    return True if attribute == UNIT else None
