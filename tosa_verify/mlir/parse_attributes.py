"""Syntax of attributes, and of the aliases that name them."""

from __future__ import annotations

import math
import re
from functools import partial

from tosa_verify.errors import InputError
from tosa_verify.ir import ElementType, Opaque, OpaqueType, TensorType, Type, element_type
from tosa_verify.mlir import blobs, limits, numbers
from tosa_verify.mlir.attributes import (
    F64,
    I1,
    I64,
    UNIT,
    Array,
    Attribute,
    Dense,
    Dictionary,
    Number,
    NumberArray,
    String,
    name_text,
)
from tosa_verify.mlir.parse_affine import affine_map
from tosa_verify.mlir.parse_types import SCALAR_TYPE, SIGIL, TYPE_WORDS, TypeParser
from tosa_verify.mlir.scanner import WORD, token

_NUMBER = token(f"({numbers.NUMBER})")
_ARRAY_ELEMENT = token(f"({numbers.NUMBER}|true|false)")
_SYMBOL = token(r"@([A-Za-z_][\w$.]*+)")
# Most dictionaries recur, so short ones are looked up whole.
_PLAIN_DICTIONARY = token(r'(\{[^{}"/]{0,400}+\})')
_PLAIN_ARRAY = token(r"<i(32|64): (-?[0-9]{1,9}+(?:, -?[0-9]{1,9}+){0,16})>")
_PLAIN_ELEMENTS = token(r'([^<>"/]*+)>')
_COMMENT = r"//.*"
_VECTOR = r"vector<([0-9]{1,9})x(i[0-9]+)>"
_KEPT_AS_TEXT = ("affine_set", "sparse", "opaque", "strided", "distinct")
_ALIGNMENT_BYTES = 4


class AttributeParser(TypeParser):
    def __init__(self, text: str, file: str, first_line: int) -> None:
        super().__init__(text, file, first_line)
        self._dictionaries: dict[str, dict[str, Attribute]] = {}
        self._decoded: dict[tuple[str, Type], Attribute] = {}

    def alias_definition(self) -> None:
        start, expansion = self.position, self.expansion
        name = self.require(SIGIL, "an alias")[1]
        if name in self.aliases:
            raise self.error(f"the alias {name} is defined twice", start)
        self.expect("=")
        self.aliases[name] = self.type() if name[0] == "!" else self.attribute()
        if self.expansion - expansion > limits.MAX_ALIAS_GROWTH:
            raise self.error(
                f"{name} expands past the limit of {limits.MAX_ALIAS_GROWTH:,} characters", start
            )

    def dictionary(self) -> dict[str, Attribute]:
        """The result may be shared, so it must not be changed."""
        plain = _PLAIN_DICTIONARY.compiled.match(self.text, self.position)
        if plain and plain[1] in self._dictionaries:
            self.position = plain.end()
            return self._dictionaries[plain[1]]
        entries: dict[str, Attribute] = {}
        self.bracketed("{", lambda: self._entry(entries))
        if plain and "dense_resource" not in plain[1]:
            self._dictionaries[plain[1]] = entries
        return entries

    def optional_dictionary(self) -> dict[str, Attribute]:
        return self.dictionary() if self.at("{") else {}

    def merged(self, first: dict[str, Attribute], second: dict[str, Attribute]) -> dict[str, Attribute]:
        if not first or not second:
            return first or second
        for key in first.keys() & second.keys():
            raise self.error(f"the attribute {key!r} is given twice")
        return first | second

    def _entry(self, entries: dict[str, Attribute]) -> None:
        start = self.position
        key = self.string() if self.at('"') else self.require(WORD, "the name of an attribute")[1]
        if key in entries:
            raise self.error(f"the attribute {key!r} is given twice", start)
        if not self.accept("="):
            entries[key] = UNIT
        elif "A" <= self.peek() <= "Z":  # TOSA's custom form prints an enum bare
            entries[key] = tosa_enum(key, self.require(WORD, "an attribute")[1])
        else:
            entries[key] = self.attribute()

    def attribute(self) -> Attribute:
        start, first = self.position, self.peek()
        if number := self.match(_NUMBER):
            return self._number(number[1], start)
        if first == '"':
            string = String(self.string())
            return Opaque(f"{string} : {self.type()}") if self.accept(":") else string
        if first == "[":
            return Array(tuple(self.bracketed("[", self.attribute)))
        if first == "{":
            return Dictionary(self.dictionary())
        if first == "#":
            return self._dialect_attribute()
        if first == "@":
            return self.symbol_reference()
        if first == "(":
            return self.function_type()
        if first == "!":
            return self.type()
        if span := self.skip_location():
            return Opaque(f"loc({self.location_text(*span)})")
        return self._keyword_attribute(self.require(WORD, "an attribute")[1], start)

    def _keyword_attribute(self, word: str, start: int) -> Attribute:
        if word == "array":
            return self._number_array()
        if word == "dense":
            return self._dense(start)
        if word in ("true", "false"):
            return Number(int(word == "true"), I1)
        if word == "unit":
            return UNIT
        if word == "dense_resource":
            return self._dense_resource(start)
        if word == "affine_map":
            opening = self.position
            if parsed := affine_map(self):
                return parsed
            self.position = opening
        elif word not in _KEPT_AS_TEXT:
            self.position = start
            if word in TYPE_WORDS or SCALAR_TYPE.fullmatch(word):
                return self.type()
            raise self.expected("an attribute")
        if word == "distinct" and self.at("["):
            self.skip_group()
        if not self.at("<"):
            raise self.expected("'<'")
        return self._with_type(self.canonical(start, self.skip_group()))

    def _with_type(self, text: str) -> Opaque:
        return Opaque(f"{text} : {self.type()}" if self.accept(":") else text)

    def symbol_name(self) -> str:
        if self.at('@"'):
            self.position += 1
            return self.string()
        return self.require(_SYMBOL, "a name such as @main")[1]

    def symbol_reference(self) -> Opaque:
        names = [self.symbol_name()]
        while self.accept("::"):
            names.append(self.symbol_name())
        return Opaque("::".join(f"@{name_text(name)}" for name in names))

    def _dialect_attribute(self) -> Attribute:
        start = self.position
        name = self.require(SIGIL, "an attribute")[1]
        if self.at("<"):
            return self._with_type(self.canonical(start, self.skip_group()))
        return self._with_type(name) if "." in name else self.alias(name, start)

    def _number(self, literal: str, start: int) -> Attribute:
        element = self.type() if self.accept(":") else F64 if "." in literal else I64
        if not isinstance(element, ElementType) or element.kind == "other":
            return Opaque(f"{literal} : {element}")
        return Number(self._scalar(literal, element, start), element)

    def _scalar(self, literal: str, element: ElementType, position: int) -> int | float:
        try:
            return numbers.scalar(literal, element)
        except ValueError as error:
            raise self._bad_constant(error, position) from None

    def _bad_constant(self, error: ValueError, position: int) -> InputError:
        describe = self.ill_typed if isinstance(error, numbers.NotOfItsType) else self.error
        return describe(str(error), position)

    def _number_array(self) -> Attribute:
        if plain := self.match(_PLAIN_ARRAY):
            return NumberArray(tuple(map(int, plain[2].split(","))), element_type(f"i{plain[1]}"))
        opening = self.position
        self.enter("<")
        element = self.type()
        literals = []
        if self.accept(":"):
            literals = self.separated(lambda: self.require(_ARRAY_ELEMENT, "a number"))
        self.leave(">")
        if not isinstance(element, ElementType) or element.kind == "other":
            return Opaque("array" + self.canonical(opening, self.position))
        return NumberArray(tuple(self._scalar(each[1], element, each.start()) for each in literals), element)

    def elements_of(self, implied: TensorType) -> Attribute | None:
        """A dense constant that is written without its type. None if something else comes next."""
        start = self.position
        if self.accept_word("dense_resource"):
            return self._dense_resource(start, implied)
        return self._dense(start, implied) if self.accept_word("dense") else None

    def _stated_type(self) -> Type:
        self.expect(":")
        return self.type()

    def _dense(self, start: int, implied: Type | None = None) -> Attribute:
        opening = self.position
        self.expect("<")
        if self.at("tensor<"):  # from LLVM 24 on, the type may come first
            self.position = opening
            return Opaque(self.canonical(start, self.skip_group()))
        digits = self.hex_string() if self.at('"0x') else None
        literal = ""
        if digits and self.accept(">"):
            pass
        elif not digits and (plain := self.match(_PLAIN_ELEMENTS)):
            literal = plain[1].rstrip()
        else:
            self.position = opening
            literal = re.sub(_COMMENT, "", self.text[opening + 1 : self.skip_group() - 1]).strip()
            digits = None
        end = self.position
        written = implied or self._stated_type()
        tensor, container = self._constant_type(written, start)
        if tensor is None:
            return Opaque(f"{self.canonical(start, end)} : {written}")
        assert tensor.shape is not None
        try:
            if digits:
                self._check_count(tensor, digits[1] - digits[0] > 16, start)
                data = self.hex_data(digits)
                if numbers.is_read_two_ways(data, tensor.shape, tensor.element):
                    return Opaque(f'dense<"0x{data.hex().upper()}"> : {written}')
                read = partial(numbers.from_bytes, data, tensor.shape, tensor.element)
                return Dense(self.shared(digits, ("dense", tensor), read), tensor, container)
            if held := blobs.blob(literal):
                self._check_count(tensor, True, start)
                read = partial(numbers.from_list, held, tensor.shape, tensor.element)
                return Dense(held.read_as(tensor, read), tensor, container)
            if literal.startswith("[") or (not literal and 0 in tensor.shape):
                self._check_count(tensor, True, start)
                return Dense(numbers.from_list(literal, tensor.shape, tensor.element), tensor, container)
            return Dense(numbers.scalar(literal, tensor.element), tensor, container)
        except ValueError as error:
            raise self._bad_constant(error, start) from None

    def _dense_resource(self, start: int, implied: Type | None = None) -> Attribute:
        self.expect("<")
        name = self.string() if self.at('"') else self.require(WORD, "the name of a resource")[1]
        self.expect(">")
        written = implied or self._stated_type()
        tensor, container = self._constant_type(written, start)
        if name not in self.resources or tensor is None:
            return Opaque(f"{self.resource_text(name, start)} : {written}")
        if (name, written) not in self._decoded:
            self._check_count(tensor, True, start)
            assert tensor.shape is not None
            first, last = self.resources[name]
            element = tensor.element
            try:
                data = self.hex_data((first, last))
            except ValueError as error:
                raise self.error(str(error), first) from None
            size, needed = len(data) - _ALIGNMENT_BYTES, (element.bits + 7) // 8
            needed *= math.prod(tensor.shape)
            if size != needed and element.bits != 8 * element.dtype.itemsize and element.is_integer:
                return Opaque(f"{self.resource_text(name, start)} : {written}")  # packed in its own way
            if size != needed:
                raise self.error(
                    f"the resource {name!r} has {size} bytes, but its type needs {needed}", start
                )
            read = partial(numbers.from_bytes, data[_ALIGNMENT_BYTES:], tensor.shape, element)
            values = self.shared((first, last), ("resource", tensor), read)
            self._decoded[name, written] = Dense(values, tensor, container)
        return self._decoded[name, written]

    def _constant_type(self, written: Type, position: int) -> tuple[TensorType | None, str]:
        """The shape and elements to decode, if they can be."""
        if isinstance(written, OpaqueType):
            vector = re.fullmatch(_VECTOR, written.text)
            if not vector:
                return None, ""
            tensor, container = TensorType(element_type(vector[2]), (int(vector[1]),)), "vector"
        elif isinstance(written, TensorType) and written.is_static:
            tensor, container = written, "tensor"
        elif isinstance(written, TensorType):
            return None, ""  # faulty folders print such constants, so the op is illegal and the text is not
        else:
            raise self.ill_typed(f"a constant needs a static shape, which {written} lacks", position)
        return None if tensor.element.kind == "other" else tensor, container

    def _check_count(self, tensor: TensorType, is_listed: bool, position: int) -> None:
        if is_listed and math.prod(tensor.shape or ()) > limits.MAX_CONSTANT_ELEMENTS:
            limit = f"{limits.MAX_CONSTANT_ELEMENTS:,}"
            raise self.error(f"this constant is larger than the limit of {limit} elements", position)


def tosa_enum(key: str, case: str) -> Opaque:
    """The generic spelling of a case of the attribute `key`."""
    return Opaque(f"#tosa.{'resize_mode' if key == 'mode' else key}<{case}>")
