"""Syntax of ops and regions: the generic form, and the names of values.

The ops built here are as written: attributes are those of `mlir.attributes`, and terminators are still ops.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.ir import Block, ElementType, Op, OpaqueType, TensorType, Type, Value
from tosa_verify.ir.types import MemRefType
from tosa_verify.mlir import limits
from tosa_verify.mlir.attributes import Attribute, FunctionType
from tosa_verify.mlir.parse_attributes import AttributeParser
from tosa_verify.mlir.scanner import IDENTIFIER, SPACE, VALUE_NAME, WORD, IllTyped, token

FUNCTION, MODULE, RETURN = "func.func", "builtin.module", "func.return"

_USE = rf"{VALUE_NAME}(?:#[0-9]++)?"
_ONE_USE = token(f"({_USE})")
_PLAIN_USES = token(rf"({_USE}(?:, {_USE}){{0,16}})(?!{SPACE},|#)")
_PLAIN_HEAD = token(rf'({VALUE_NAME}) = (?:({IDENTIFIER})|"({IDENTIFIER})")')
# One line, with no value after its first operands, that another op plainly follows.
_PLAIN_LINE = re.compile(
    rf'({VALUE_NAME}) = ("?[\w.]++(?:"\(| \w++,)?) ?((?:{VALUE_NAME}(?:, {VALUE_NAME})*+)?+)([^%\n]{{0,300}}+)'
    r"\n *+(?=%|linalg\.yield )",
    re.ASCII,
)
_RESULT = token(rf"({VALUE_NAME})(?:{SPACE}:{SPACE}([0-9]{{1,9}}+))?")
_DEFINITION = token(f"({VALUE_NAME})")
_HAS_PLACE = re.compile(r"\bloc\b|elided|\^")  # a location, an elided constant or a successor
_LABEL = token(r"\^[\w$.-]++")
_SHORT_NAMES = {
    "module": MODULE,
    "unrealized_conversion_cast": "builtin.unrealized_conversion_cast",
    **{name: f"func.{name}" for name in ("return", "call", "call_indirect", "constant")},
}


class Parts(NamedTuple):
    """What the syntax of one op gives."""

    operands: Sequence[Value]
    result_types: Sequence[Type]
    attributes: dict[str, Attribute]
    regions: tuple[Block, ...] = ()
    types_guessed: bool = False


class OpParser(AttributeParser):
    def __init__(
        self, text: str, file: str, first_line: int, custom_form: CustomForm, *, is_output: bool = False
    ) -> None:
        """In a compiler's output, an ill-typed function is no error.

        Its body is skipped, and noted in `ill_typed_bodies`.
        """
        super().__init__(text, file, first_line)
        self.is_output = is_output
        self.ill_typed_bodies: dict[Block, IllTyped] = {}
        self._awaits_body = False
        self.values: dict[str, Value] = {}
        self.after_llvm_16 = False
        self.name_end = 0  # of the op whose custom form is being parsed
        self.spans: dict[Op, tuple[int, int]] = {}  # of the ops directly in a module
        self.branching: set[Op] = set()  # those of them that hold a region of several blocks
        self._custom_form = custom_form
        self._in_module = True
        self._branches = 0
        self._lines: dict[tuple[str, str], tuple[Op, list[Type]]] = {}
        self._guessed: set[Value] = set()
        self._debug_locations: list[tuple[Op, tuple[int, int]]] = []

    def top_level(self) -> list[Op]:
        self.find_resources()
        ops = []
        while first := self.peek():
            if first in "#!":
                self.alias_definition()
            elif self.at("{-#"):
                self.metadata()
            else:
                ops.append(self._module_op())
        for op, span in self._debug_locations:
            text = self.location_text(*span)
            if op.location and text != "unknown":
                op.location = replace(op.location, loc=text)
        return ops

    def _module_op(self) -> Op:
        start, branches = self.position, self._branches
        op = self._op()
        self.spans[op] = (start, self.position)
        if self._branches != branches:
            self.branching.add(op)
        return op

    def _op(self) -> Op:
        """Most lines differ from an earlier one only in their values, and are not parsed again."""
        start = self.position
        line = _PLAIN_LINE.match(self.text, start)
        if not line or self._guessed:
            return self._new_op()
        key = line[2], line[4]
        found = [self.values.get(name) for name in line[3].split(", ")] if line[3] else []
        operands = tuple(filter(None, found))
        if len(operands) < len(found):
            return self._new_op()
        like, types = self._lines.get(key, (None, None))
        if like and types == [value.type for value in operands]:
            result = Value(like.results[0].type, line[1])
            self.define(result, start)
            self.position = line.end()
            return Op(like.name, operands, (result,), like.attributes, (), self.location(start))
        op = self._new_op()
        is_whole = self.position == line.end() and op.operands == operands and not op.regions
        if is_whole and not self._guessed and not _HAS_PLACE.search(line[4]):
            self._lines[key] = op, [value.type for value in operands]
        return op

    def _new_op(self) -> Op:
        start = self.position
        location = self.location(start)
        if plain := self.match(_PLAIN_HEAD):
            names, name, is_generic = [plain[1]], plain[2] or plain[3], not plain[2]
            self.name_end = plain.end(2)
        else:
            names = self._result_names()
            is_generic = self.at('"')
            name_start = self.position
            name = self.string() if is_generic else self.require(WORD, "an op")[1]
            self.name_end = name_start + len(name)
        if not is_generic:
            name = _SHORT_NAMES.get(name, name)
            if "." not in name:
                raise self.error(f"expected an op such as func.func or tosa.add, found {name[:40]!r}", start)
        try:
            parts = self._generic(name) if is_generic else self._custom_form(self, name, len(names))
            if names and len(names) != (count := len(parts.result_types)):
                raise self.ill_typed(f"{name} has {count} results, but {len(names)} are named", start)
        except IllTyped as fault:
            fault.op = fault.op or name
            raise
        results = tuple(map(Value, parts.result_types, names) if names else map(Value, parts.result_types))
        if names:
            for result in results:
                self.define(result, start)
        if parts.types_guessed:
            self._guessed.update(results)
        op = Op(name, tuple(parts.operands), results, parts.attributes, parts.regions, location)
        if self.text.startswith("loc", self.position) and (span := self.skip_location()):
            self._debug_locations.append((op, span))
        return op

    def _result_names(self) -> list[str]:
        if not self.at("%"):
            return []
        names: list[str] = []
        for group in self.separated(lambda: self.require(_RESULT, "the name of a result")):
            count = int(group[2] or 1)
            if not 0 < count <= limits.MAX_RESULTS - len(names):
                raise self.error(f"an op may name 1 to {limits.MAX_RESULTS} results", group.start())
            names += [f"{group[1]}#{number}" for number in range(count)] if count > 1 else [group[1]]
        self.expect("=")
        return names

    def _generic(self, name: str) -> Parts:
        self.expect("(")
        operands = self.operands()
        self.expect(")")
        if self.at("["):
            self.skip_group()
            self._branches += 1
        properties: dict[str, Attribute] = {}
        if self.accept("<"):
            self.after_llvm_16 = True
            properties = self.dictionary() if self.at("{") else {"<properties>": self.attribute()}
            self.expect(">")
        regions: tuple[Block, ...] = ()
        if self.at("("):
            with self.scope_of(name):
                regions = tuple(self.bracketed("(", self.region))
        attributes = self.merged(properties, self.optional_dictionary())
        return Parts(operands, self.signature(operands).results, attributes, regions)

    def signature(self, operands: Sequence[Value]) -> FunctionType:
        """`: (types) -> types`, which must agree with the operands."""
        self.expect(":")
        start = self.position
        function_type = self.function_type()
        self.check_types(operands, function_type.inputs, start)
        return function_type

    def operand(self) -> Value:
        found = self.require(_ONE_USE, "a value such as %0")
        value = self.lookup(found[1])
        if value is None:
            raise self.error(f"{found[1]} is not defined", found.start())
        return value

    def operands(self) -> list[Value]:
        """Any number of values, between commas."""
        if plain := _PLAIN_USES.compiled.match(self.text, self.position):
            try:
                values = [self.values[name] for name in plain[1].split(", ")]
            except KeyError:
                pass
            else:
                self.position = plain.end()
                return values
        return self.separated(self.operand) if self.at("%") else []

    def typed_operands(self) -> list[Value]:
        """`%a, %b : A, B`, or nothing."""
        operands = self.operands()
        if operands:
            self.expect(":")
            start = self.position
            self.check_types(operands, self.separated(self.type), start)
        return operands

    def lookup(self, name: str) -> Value | None:
        return self.values.get(name) or self.values.get(name[:-2] if name.endswith("#0") else f"{name}#0")

    def define(self, value: Value, position: int) -> None:
        if self.lookup(value.name):
            raise self.error(f"{value.name} is defined twice", position)
        self.values[value.name] = value

    def check_types(self, values: Sequence[Value], types: Sequence[Type], position: int) -> None:
        if len(values) != len(types):
            raise self.ill_typed(f"there are {len(values)} operands, but {len(types)} types", position)
        for value, used in zip(values, types, strict=True):
            if value in self._guessed:
                self._guessed.remove(value)
                value.type = used
            elif value.type is not used and value.type != used:
                describe = self.ill_typed if surely_differ(value.type, used) else self.error
                raise describe(f"{value.name} is used as {used}, but is defined as {value.type}", position)

    def new_name(self) -> str:
        return self.require(_DEFINITION, "an argument such as %arg0")[1]

    def argument(self) -> Value:
        """`%name: type`, which it defines."""
        return self.argument_with_attributes()[0]

    def argument_with_attributes(self) -> tuple[Value, dict[str, Attribute]]:
        start, name = self.position, self.new_name()
        self.expect(":")
        value = Value(self.type(), name)
        self.define(value, start)
        attributes = self.optional_dictionary()
        self.skip_location()
        return value, attributes

    @contextmanager
    def scope_of(self, name: str) -> Iterator[None]:
        """For the regions of the op `name`. Functions and modules see no outer value."""
        outer = self.values, self._in_module
        self._awaits_body = self.is_output and self._in_module and name == FUNCTION
        self._in_module = self._in_module and name == MODULE
        if name in (FUNCTION, MODULE):
            self.values = {}
        try:
            yield
        finally:
            (self.values, self._in_module), self._awaits_body = outer, False

    def region(self, arguments: Sequence[Value] = ()) -> Block:
        """The first block. Any others are skipped, and noted in `branching`.

        `arguments` are the values defined last, and go out of scope with the block's own.
        """
        opening, visible = self.position, len(self.values) - len(arguments)
        self.enter("{")
        if self.match(_LABEL):
            if self.at("(") and not arguments:
                arguments = self.bracketed("(", self.argument)
            self.expect(":")
        ops, fault, depth = [], None, self.depth
        may_skip, self._awaits_body = self._awaits_body, False
        try:
            while self.peek() not in ("}", "^", ""):
                ops.append(self._module_op() if self._in_module else self._op())
        except IllTyped as error:
            if not may_skip:
                raise
            fault, self.depth, self.position = error, depth, self.group_end(opening) - 1
            self._guessed.clear()
        if self.peek() == "^":
            if self._in_module:
                raise self.error("a module has only one block")
            self._branches += 1
            self.position = self.group_end(opening) - 1
        self.leave("}")
        while len(self.values) > visible:
            self.values.popitem()
        block = Block(tuple(arguments), tuple(ops), ())
        if fault:
            self.ill_typed_bodies[block] = fault
        return block

    def text_of(self, op: Op, *, keep_stubs: bool = False) -> str:
        """The canonical text of an op directly in a module, with its values numbered in order."""
        numbers: dict[str, int] = {}
        return self.canonical(
            *self.spans[op], lambda name, _: renumbered(name, "%", numbers), keep_stubs=keep_stubs
        )


def surely_differ(first: Type, second: Type) -> bool:
    """A type that is known only by its text may have several spellings."""
    if isinstance(first, MemRefType) and isinstance(second, MemRefType):
        first, second = first.tensor, second.tensor
    if isinstance(first, TensorType) and isinstance(second, TensorType):
        return first.shape != second.shape or surely_differ(first.element, second.element)
    if isinstance(first, ElementType) and isinstance(second, ElementType):
        return first.storage != second.storage and "other" not in (first.kind, second.kind)
    return type(first) is not type(second) and OpaqueType not in (type(first), type(second))


def renumbered(name: str, prefix: str, numbers: dict[str, int]) -> str:
    group, mark, result = name.partition("#")
    return f"{prefix}{numbers.setdefault(group, len(numbers))}{mark}{result}"


# Parses what follows the name of an op, given that name and the number of results.
CustomForm = Callable[[OpParser, str, int], Parts]
