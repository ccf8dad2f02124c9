"""The operands and attributes of an op that the reader does not know, for a definition that does."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.ir import ElementType, Op, Opaque
from tosa_verify.mlir.attributes import (
    UNIT,
    UNPARSED,
    Array,
    Attribute,
    Dense,
    Dictionary,
    Number,
    NumberArray,
    String,
)
from tosa_verify.mlir.parse_attributes import AttributeParser

# The reader has numbered the operands, and left out the spaces that it could.
_OPERANDS = re.compile(r"\((%[0-9]+(, %[0-9]+)*)?\)|(%[0-9]+(, %[0-9]+)*)?")


def in_generic_form(op: Op) -> Op | None:
    """None if it has a custom syntax other than `operands {attributes} : types -> types`."""
    if UNPARSED not in op.attributes:
        return op
    text = op.attributes[UNPARSED].text
    listed = _OPERANDS.match(text)
    assert listed is not None
    parser = AttributeParser(text[listed.end() :], "", 1)
    try:
        properties = {}
        if parser.accept("<"):
            properties = parser.dictionary()
            parser.expect(">")
        attributes = parser.merged(properties, parser.optional_dictionary())
        parser.expect(":")
        if parser.at("("):
            parser.function_type()
        else:
            parser.separated(parser.type)
            parser.expect("->")
            parser.result_types()
    except InputError:
        return None
    if parser.peek():
        return None
    operands = tuple(op.operands[int(number)] for number in re.findall("[0-9]+", listed[0]))
    return replace(op, operands=operands, attributes={k: Opaque(str(v)) for k, v in attributes.items()})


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
