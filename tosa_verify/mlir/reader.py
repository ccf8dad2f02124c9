"""From MLIR text to graphs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from tosa_verify.errors import InputError, Location
from tosa_verify.frozen import frozen
from tosa_verify.ir import Graph, Op, Opaque, TensorType, Value
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.mlir.attributes import (
    UNIT,
    UNPARSED,
    Array,
    Dictionary,
    FunctionType,
    String,
    dictionary_text,
    joined,
    name_text,
)
from tosa_verify.mlir.blobs import holding_blobs
from tosa_verify.mlir.forms import custom_form
from tosa_verify.mlir.parse_ops import FUNCTION, MODULE, RETURN, OpParser, surely_differ
from tosa_verify.mlir.scanner import STRING, IllTyped
from tosa_verify.mlir.source import read_text, split_chunks
from tosa_verify.mlir.symbols import (
    SYMBOL_NAME,
    THE_MODULE,
    THE_RESOURCES,
    Symbol,
    name_of,
    shown,
    with_plain_floats,
)
from tosa_verify.mlir.upgrade import Upgrade, shows_llvm_after_16
from tosa_verify.mlir.variables import Variables, declaration, declaration_attributes
from tosa_verify.mlir.versions import VARIABLE, stated_spec

# Ops of these dialects tell the compiler what to do. They are no part of the program.
_SCRIPTS = ("transform.", "pdl.")
_PRIVATE = (String("private"), String("nested"))  # either way, all that refers to it is in the file
# How a custom form starts if it defines a symbol, as in `memref.global "private" constant @g`.
_DEFINITION = rf"[\w$.]++((?: ?(?:\w++|{STRING}))*+) ?({SYMBOL_NAME})"


@frozen
class Module:
    """`functions` are the `func.func`s with a body. `symbols` has all that the module holds, by name."""

    functions: dict[str, Graph]
    symbols: Mapping[str, Symbol] = field(default_factory=dict)

    def symbol(self, name: str) -> Symbol:
        """A function that is not listed is public and has no attributes."""
        return self.symbols.get(name) or Symbol(FUNCTION)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.symbols, *self.functions]))


def read(path: str | Path) -> list[Module | InputError]:
    with holding_blobs():
        return parse_chunks(*read_text(path))


def parse_chunks(file: str, text: str, *, is_output: bool = False) -> list[Module | InputError]:
    """One entry for each chunk. A chunk may have no function, but a whole file may not."""
    entries: list[Module | InputError] = []
    for chunk in split_chunks(text):
        try:
            entries.append(parse(chunk.text, file, chunk.first_line, allow_empty=True, is_output=is_output))
        except InputError as error:
            entries.append(error.with_traceback(None))
    if all(isinstance(entry, Module) and not entry.functions for entry in entries):
        raise _no_function(text, Location(file, 1))
    return entries


def parse(
    text: str, file: str, first_line: int = 1, *, allow_empty: bool = False, is_output: bool = False
) -> Module:
    """Read one chunk. Text with no function in it is an error, unless `allow_empty`.

    If the text `is_output` of a compiler, a function whose types contradict each other is read as one illegal op.
    """
    parser = OpParser(text, file, first_line, custom_form, is_output=is_output)
    ops: Sequence[Op] = parser.top_level()
    collector = _Collector(parser, ops)
    if len(ops) == 1 and ops[0].name == MODULE:
        collector.module(ops[0], "")
    else:
        collector.collect(ops, "")
    if not collector.functions and not allow_empty:
        raise _no_function(text, Location(file, first_line))
    if parser.dialect_resources:
        resources = " ".join(sorted(parser.dialect_resources))
        collector.symbols[THE_RESOURCES] = Symbol(
            "resources", text=resources, location=Location(file, first_line)
        )
    return Module(collector.functions, collector.symbols)


def parse_part(text: str, file: str, first_line: int, whole: Module | None) -> Module:
    """Read an op that was printed without the module around it. `whole` is that module, if it is known."""
    parser = OpParser(text, file, first_line, custom_form, is_output=True)
    ops = parser.top_level()
    neighbour = next(iter(whole.functions.values()), None) if whole else None
    collector = _Collector(parser, ops)
    collector.part(ops, neighbour.variables if neighbour else {})
    return Module(collector.functions, collector.symbols)


def _no_function(text: str, location: Location) -> InputError:
    is_empty = not text or text.isspace()
    return InputError("the file is empty" if is_empty else "there is no func.func with a body", location)


def _attributes(op: Op) -> dict[tuple[str, str], str]:
    """Those of a module or a function, and of its arguments and results. Its name and type are not among them."""
    found: dict[tuple[str, str], str] = {}
    for key, value in op.attributes.items():
        place = {"arg_attrs": "argument", "res_attrs": "result"}.get(key)
        items = value.items if place and isinstance(value, Array) else ()
        dictionaries = [item.entries for item in items if isinstance(item, Dictionary)]
        if items and len(dictionaries) == len(items):
            for position, entries in enumerate(dictionaries):
                found |= {(f"{place} {position}", name): str(entry) for name, entry in entries.items()}
        elif key not in ("sym_name", "sym_visibility", "function_type"):
            found["", key] = str(value)
    return found


def _mismatch(call: Op, signatures: Mapping[str, object]) -> str | None:
    """Why a call does not suit its callee."""
    callee = str(call.attributes.get("callee", "")).replace('"', "")
    if "\\" in callee:  # an escape has several spellings
        return None
    declared = signatures.get(callee)
    used = FunctionType(*(tuple(value.type for value in values) for values in (call.operands, call.results)))
    if declared is None:
        return f"the module has no function {callee}"
    return None if declared == used else f"it calls {callee} as {used}, but that is a {declared}"


def _constant_global(op: Op) -> tuple[str, Op] | None:
    """How a `memref.global` is referred to, and the op, if its elements never change."""
    name, elements = op.attributes.get("sym_name"), op.attributes.get("initial_value", UNIT)
    if op.name != "memref.global" or not isinstance(name, String) or elements == UNIT:
        return None
    known = {"sym_name", "sym_visibility", "type", "initial_value", "constant", "alignment"}
    is_constant = "constant" in op.attributes and op.attributes.keys() <= known
    return (f"@{name_text(name.value)}", op) if is_constant else None


def _ill_typed(name: str, function: Op, signature: FunctionType, fault: IllTyped) -> Graph:
    """Faulty passes emit such a function, and that is a verdict on them rather than unreadable input."""
    inputs, outputs = (tuple(map(Value, types)) for types in (signature.inputs, signature.results))
    whole = Op(FUNCTION, inputs, outputs, {MALFORMED: fault.message}, (), fault.location, fault.op)
    return Graph(name, inputs, (whole,), outputs, function.location)


class _Collector:
    def __init__(self, parser: OpParser, ops: Sequence[Op]) -> None:
        self.functions: dict[str, Graph] = {}
        self.symbols: dict[str, Symbol] = {}
        self._parser = parser
        self._spec: str | None = None
        self._constants: dict[str, dict[str, Op]] = {}  # those of each module, by its prefix
        self._declared: set[str] = set()
        self._unnamed: Counter[str] = Counter()
        self._values: dict[Value, int] = {}  # the results of the ops directly in a module, numbered
        self._ranks_broadcast = not parser.after_llvm_16 and not any(
            shows_llvm_after_16(nested) for op in ops for nested in op.walk()
        )

    def module(self, op: Op, prefix: str) -> None:
        if attributes := _attributes(op):
            self.symbols[prefix + THE_MODULE] = Symbol(
                MODULE, prefix, False, attributes, location=op.location
            )
        outer, self._spec = self._spec, stated_spec(op.attributes) or self._spec
        self.collect([inner for region in op.regions for inner in region.ops], prefix)
        self._spec = outer

    def part(self, ops: Sequence[Op], variables: Variables) -> None:
        for op in ops:
            if op.name == FUNCTION:
                self._function(op, "", variables, None)
            elif not op.name.startswith(_SCRIPTS):
                self._other(op, "")

    def collect(self, ops: Sequence[Op], prefix: str) -> None:
        unnamed_modules = 0
        declared = {op: found for op in ops if op.name == VARIABLE and (found := declaration(op))}
        variables: dict[str, tuple[TensorType, Any]] = {}
        for op, (name, kind, initial) in declared.items():
            if name in variables:
                raise self._error(op, f"the name {name!r} is defined twice")
            variables[name] = kind, initial
        signatures = {
            f"@{op.attributes['sym_name'].value}": op.attributes.get("function_type")
            for op in ops
            if op.name == FUNCTION and isinstance(op.attributes.get("sym_name"), String)
        }
        self._constants[prefix] = dict(filter(None, map(_constant_global, ops)))
        for op in ops:
            if op.name == FUNCTION:
                self._function(op, prefix, variables, signatures)
            elif op.name == MODULE and "sym_name" in op.attributes:
                self.module(op, f"{self._declare(op, prefix)}::")
            elif op.name == MODULE:
                self.module(op, f"{prefix}{unnamed_modules}::")
                unnamed_modules += 1
        for op in ops:  # after the functions, so that no guess at a name can take one of theirs
            if op in declared:
                text = dictionary_text(declaration_attributes(*declared[op], llvm=20))
                self._add(shown(declared[op][0]), Symbol(VARIABLE, prefix, text=text, location=op.location))
            elif op.name not in (FUNCTION, MODULE) and not op.name.startswith(_SCRIPTS):
                self._other(op, prefix)

    def _other(self, op: Op, prefix: str) -> None:
        """An op that is known only by its text, such as a global or an `llvm.func`."""
        text, name = with_plain_floats(self._parser.text_of(op, keep_stubs=True)), None
        is_private = op.attributes.get("sym_visibility") in _PRIVATE
        if isinstance(given := op.attributes.get("sym_name"), String):
            name = shown(given.value)
        elif definition := re.match(_DEFINITION, text):
            name, is_private = name_of(definition[2]), "private" in re.findall(r"\w+", definition[1])
        # The text numbers each op's values afresh, so it does not say which earlier op an operand comes from.
        text += "".join(f" // takes {self._values.get(value)}" for value in op.uses())
        for value in op.results:
            self._values[value] = len(self._values)
        self._add(name, Symbol(op.name, prefix, is_private, text=text, location=op.location))

    def _add(self, name: str | None, symbol: Symbol) -> None:
        """An op that has no name, or one that is taken, is known by its kind and its position."""
        while name is None or symbol.scope + name in self.symbols:
            self._unnamed[symbol.scope] += 1
            name = f"<{symbol.kind} {self._unnamed[symbol.scope]}>"
            symbol = replace(symbol, is_private=False)
        self.symbols[symbol.scope + name] = symbol

    def _error(self, op: Op, message: str) -> InputError:
        return self._parser.error(message, self._parser.spans[op][0])

    def _declare(self, op: Op, prefix: str) -> str:
        symbol = op.attributes.get("sym_name")
        if not isinstance(symbol, String):
            raise self._error(op, f"this {op.name} has no sym_name")
        name = prefix + shown(symbol.value)
        if name in self._declared:
            raise self._error(op, f"the name {name!r} is defined twice")
        self._declared.add(name)
        return name

    def _function(
        self, op: Op, prefix: str, variables: Variables, signatures: Mapping[str, object] | None
    ) -> None:
        """Without the `signatures` of the module's functions, its calls are taken to suit them."""
        name = self._declare(op, prefix)
        signature = op.attributes.get("function_type")
        if not isinstance(signature, FunctionType) or len(op.regions) != 1:
            raise self._error(op, "a func.func needs a function_type and one region")
        body = op.regions[0]
        is_private = op.attributes.get("sym_visibility") in _PRIVATE
        self.symbols[name] = Symbol(FUNCTION, prefix, is_private, _attributes(op), location=op.location)
        if fault := self._parser.ill_typed_bodies.get(body):
            self.functions[name] = _ill_typed(name, op, signature, fault)
            return
        if not body.ops and not body.arguments and op not in self._parser.branching:
            self.symbols[name] = replace(self.symbols[name], text=str(signature))
            return
        inputs = body.arguments
        if tuple(value.type for value in inputs) != signature.inputs:
            error = self._error(op, f"the arguments of this function are not ({joined(signature.inputs)})")
            given = [value.type for value in inputs]
            is_sure = len(given) != len(signature.inputs) or any(map(surely_differ, given, signature.inputs))
            if not (self._parser.is_output and is_sure):
                raise error
            self.functions[name] = _ill_typed(name, op, signature, IllTyped(*error.args))
            return
        if op in self._parser.branching:
            outputs = tuple(map(Value, signature.results))
            text = {UNPARSED: Opaque(self._parser.text_of(op))}
            whole = Op(FUNCTION, inputs, outputs, text, (), op.location, "a function of several blocks")
            self.functions[name] = Graph(name, inputs, (whole,), outputs, op.location)
            return
        returns = [nested for nested in body.ops if nested.name == RETURN]
        if not returns or returns[0] is not body.ops[-1] or returns[0].results:
            raise self._error(op, "this function does not end in its one return")
        upgrade = Upgrade(self._ranks_broadcast, variables, self._constants.get(prefix, {}))
        *ops, terminator = upgrade.block(body).ops
        for call in (inner for outer in ops for inner in outer.walk() if inner.name == "func.call"):
            if signatures is not None and (reason := _mismatch(call, signatures)):
                call.attributes = {**call.attributes, MALFORMED: reason}
        outputs = terminator.operands
        returned = tuple(value.type for value in outputs)
        if returned != signature.results:
            # Faulty passes emit this, and that is a verdict on them rather than unreadable input.
            outputs = tuple(map(Value, signature.results))
            reason = f"returns ({joined(returned)}), but the function declares ({joined(signature.results)})"
            ops.append(Op(RETURN, terminator.operands, outputs, {MALFORMED: reason}, (), terminator.location))
        stated = self.symbols[name].attributes

        def marked(attribute: str, *values: str) -> frozenset[int]:
            found = (stated.get((f"argument {n}", attribute), "") for n in range(len(inputs)))
            return frozenset(n for n, value in enumerate(found) if value.strip('"') in values)

        read_only = marked("bufferization.writable", "false")
        unwritten = marked("bufferization.access", "read", "none")
        self.functions[name] = Graph(
            name, inputs, tuple(ops), outputs, op.location, variables, self._spec, read_only, unwritten
        )
