"""Syntax of types."""

from __future__ import annotations

import re
from dataclasses import replace

from tosa_verify.ir import ElementType, OpaqueType, TensorType, Type, element_type
from tosa_verify.ir.microscaling import MXINT8
from tosa_verify.ir.shapes import LONGEST_SHAPE, shape_type
from tosa_verify.ir.types import Layout, MemRefType
from tosa_verify.mlir import limits
from tosa_verify.mlir.attributes import FunctionType
from tosa_verify.mlir.numbers import decimal_text
from tosa_verify.mlir.parse_text import SIGIL_NAME, TextParser
from tosa_verify.mlir.scanner import SPACE, WORD, token

SCALAR_TYPE = re.compile(r"[su]?i[0-9]+|index|bf16|tf32|f(?:16|32|64|80|128)|f[468]E[0-9]M[0-9][A-Z0-9]*")
TYPE_WORDS = ("tensor", "vector", "memref", "complex", "tuple", "none")
SIGIL = token(f"({SIGIL_NAME})")

# Most types recur, so the common spellings are looked up whole.
_PLAIN = r"tensor<[\w?*]++>|!tosa\.shape<[0-9]++>|(?:[if][0-9]++|index)(?![\w$.])"
_PLAIN_TYPE = token(f"({_PLAIN})")
_PLAIN_FUNCTION_TYPE = token(rf"(\([\w?*<>!., ]*+\) -> (?:{_PLAIN}))")
_SIZE = token(rf"([0-9]{{1,19}}+|\?){SPACE}x")
_OPEN_NUMBER = r"\?|-?[0-9]{1,19}+"
_MEMREF = (
    r"memref<(?P<sizes>(?:(?:\?|[0-9]{1,19}+)x)*+)(?P<element>\w++)"
    rf"(?:,strided<\[(?P<strides>(?:(?:{_OPEN_NUMBER}),?)*+)\](?:,offset:(?P<offset>{_OPEN_NUMBER}))?>)?"
    r"(?:,[0-9]++(?::i[0-9]++)?)?>"
)
_QUANTIZED = r"!quant\.(?:uniform|any)<([su]?i|u)([0-9]+)"
_SCALE = r"([0-9]++\.[0-9]*+(?:[eE][-+]?[0-9]++)?)(?::0(?![0-9]))?|[0-9]++"


class TypeParser(TextParser):
    def __init__(self, text: str, file: str, first_line: int) -> None:
        super().__init__(text, file, first_line)
        self._types: dict[str, Type] = {}
        self._function_types: dict[str, FunctionType] = {}

    def type(self) -> Type:
        plain = _PLAIN_TYPE.compiled.match(self.text, self.position)
        if not plain:
            return self._type()
        if plain[1] not in self._types:
            self._types[plain[1]] = self._type()
        self.position = plain.end()
        return self._types[plain[1]]

    def function_type(self) -> FunctionType:
        plain = _PLAIN_FUNCTION_TYPE.compiled.match(self.text, self.position)
        if plain and plain[1] in self._function_types:
            self.position = plain.end()
            return self._function_types[plain[1]]
        inputs = tuple(self.bracketed("(", self.type))
        self.expect("->")
        function_type = FunctionType(inputs, self.result_types())
        if plain:
            self._function_types[plain[1]] = function_type
        return function_type

    def result_types(self) -> tuple[Type, ...]:
        return tuple(self.bracketed("(", self.type)) if self.at("(") else (self.type(),)

    def _type(self) -> Type:
        start = self.position
        if self.at("("):
            return OpaqueType(str(self.function_type()))
        if self.at("!"):
            return self._dialect_type()
        word = self.require(WORD, "a type")[1]
        if SCALAR_TYPE.fullmatch(word):
            return element_type(word)
        if word == "mxi8":  # LLVM 24's name
            return element_type(MXINT8)
        if word not in TYPE_WORDS:
            self.position = start
            raise self.expected("a type")
        if word == "none":
            return OpaqueType(word)
        if word == "tensor":
            return self._tensor_type()
        if not self.at("<"):
            raise self.expected("'<'")
        text = self.canonical(start, self.skip_group())
        if word == "memref":
            return _memref_type(text)
        return element_type(text) if word == "complex" else OpaqueType(text)

    def _tensor_type(self) -> Type:
        opening = self.position
        self.enter("<")
        sizes: list[int | None] = []
        unranked = self.accept("*")
        if unranked:
            self.expect("x")
        while not unranked and (size := self.match(_SIZE)):
            sizes.append(None if size[1] == "?" else int(size[1]))
        if len(sizes) > limits.MAX_RANK:
            raise self.error(f"this tensor has more axes than the limit of {limits.MAX_RANK}", opening)
        element = self.type()
        if isinstance(element, TensorType):
            raise self.error("a tensor cannot hold tensors", opening)
        if isinstance(element, OpaqueType):
            element = ElementType(element.text, "other", 0)
        tensor = TensorType(element, None if unranked else tuple(sizes))
        if self.at(","):  # an encoding changes what the tensor means
            start, end = self.position, self.group_end(opening) - 1
            self.position = end
            self.leave(">")
            return OpaqueType(f"{str(tensor)[:-1]}{self.canonical(start, end)}>")
        self.leave(">")
        return tensor

    def _dialect_type(self) -> Type:
        start = self.position
        name = self.require(SIGIL, "a type")[1]
        if not self.at("<"):
            if "." in name:
                return OpaqueType(name)
            aliased = self.alias(name, start)
            assert isinstance(aliased, Type)
            return aliased
        end = self.skip_group()
        written = self.text[start:end]
        if written not in self._types:
            self._types[written] = _type_of_dialect(self.canonical(start, end))
        return self._types[written]


def _open_numbers(text: str) -> tuple[int | None, ...]:
    return tuple(None if entry == "?" else int(entry) for entry in re.findall(_OPEN_NUMBER, text))


def _memref_type(text: str) -> OpaqueType:
    """One that is unranked, or has an affine layout or a named memory space, is known by its text alone."""
    found = re.fullmatch(_MEMREF, text.replace(" ", ""))
    if not found or not SCALAR_TYPE.fullmatch(found["element"]):
        return OpaqueType(text)
    shape, layout = _open_numbers(found["sizes"]), None
    if found["strides"] is not None:
        layout = Layout(_open_numbers(found["offset"] or "0")[0], _open_numbers(found["strides"]))
    if len(shape) > limits.MAX_RANK or (layout and len(layout.strides) != len(shape)):
        return OpaqueType(text)
    return MemRefType(text, TensorType(element_type(found["element"]), shape), layout)


def _type_of_dialect(text: str) -> Type:
    if (shape := re.fullmatch(r"!tosa\.shape<([0-9]{1,2})>", text)) and int(shape[1]) <= LONGEST_SHAPE:
        return shape_type(int(shape[1]))
    quantized = re.match(_QUANTIZED, text)
    storage = quantized and element_type(("ui" if quantized[1][0] == "u" else "i") + quantized[2])
    if not storage or not storage.is_integer:
        return OpaqueType(text)
    # Spelt as `mlir-opt` would compare it: scales by value, and no default range or zero point.
    text = text.replace("<{}:{}>".format(*storage.limits), "", 1)
    text = re.sub(_SCALE, lambda number: decimal_text(float(number[1])) if number[1] else number[0], text)
    return replace(storage, quantization=text)
