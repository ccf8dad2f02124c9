"""From MLIR text to graphs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tosa_verify.errors import InputError, Location
from tosa_verify.ir import Graph, Op, Opaque, TensorType, Value
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.mlir.attributes import UNPARSED, FunctionType, String, dictionary_text, joined
from tosa_verify.mlir.forms import custom_form
from tosa_verify.mlir.parse_ops import FUNCTION, MODULE, RETURN, OpParser
from tosa_verify.mlir.source import read_text, split_chunks
from tosa_verify.mlir.upgrade import Upgrade, shows_llvm_after_16
from tosa_verify.mlir.variables import Variables, declaration, declaration_attributes
from tosa_verify.mlir.versions import VARIABLE


@dataclass(frozen=True, slots=True)
class Module:
    """`functions` are those with a body. `surroundings` is the canonical text of globals and the like."""

    functions: dict[str, Graph]
    surroundings: tuple[str, ...]
    private: frozenset[str] = frozenset()


def read(path: str | Path) -> list[Module | InputError]:
    return parse_chunks(*read_text(path))


def parse_chunks(file: str, text: str) -> list[Module | InputError]:
    """One entry for each chunk. A chunk may have no function, but a whole file may not."""
    entries: list[Module | InputError] = []
    for chunk in split_chunks(text):
        try:
            entries.append(parse(chunk.text, file, chunk.first_line, allow_empty=True))
        except InputError as error:
            entries.append(error.with_traceback(None))
    if all(isinstance(entry, Module) and not entry.functions for entry in entries):
        raise _no_function(text, Location(file, 1))
    return entries


def parse(text: str, file: str, first_line: int = 1, *, allow_empty: bool = False) -> Module:
    """Read one chunk. Text with no function in it is an error, unless `allow_empty`."""
    parser = OpParser(text, file, first_line, custom_form)
    ops: Sequence[Op] = parser.top_level()
    collector = _Collector(parser, ops)
    collector.collect(_body(ops[0]) if len(ops) == 1 and ops[0].name == MODULE else ops, "")
    if not collector.functions and not allow_empty:
        raise _no_function(text, Location(file, first_line))
    surroundings = (*collector.surroundings, *sorted(parser.dialect_resources))
    return Module(collector.functions, surroundings, frozenset(collector.private))


def _no_function(text: str, location: Location) -> InputError:
    is_empty = not text or text.isspace()
    return InputError("the file is empty" if is_empty else "there is no func.func with a body", location)


def _body(module: Op) -> list[Op]:
    return [op for region in module.regions for op in region.ops]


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


class _Collector:
    def __init__(self, parser: OpParser, ops: Sequence[Op]) -> None:
        self.functions: dict[str, Graph] = {}
        self.surroundings: list[str] = []
        self.private: set[str] = set()
        self._parser = parser
        self._symbols: set[str] = set()
        self._ranks_broadcast = not parser.after_llvm_16 and not any(
            shows_llvm_after_16(nested) for op in ops for nested in op.walk()
        )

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
        for op in ops:
            if op.name == FUNCTION:
                self._function(op, prefix, variables, signatures)
            elif op in declared:
                text = dictionary_text(declaration_attributes(*declared[op], llvm=20))
                self.surroundings.append(f"{prefix}{VARIABLE} {text}")
            elif op.name != MODULE:
                self.surroundings.append(prefix + self._parser.text_of(op))
            elif "sym_name" in op.attributes:
                self.collect(_body(op), f"{self._declare(op, prefix)}::")
            else:
                self.collect(_body(op), f"{prefix}{unnamed_modules}::")
                unnamed_modules += 1

    def _error(self, op: Op, message: str) -> InputError:
        return self._parser.error(message, self._parser.spans[op][0])

    def _declare(self, op: Op, prefix: str) -> str:
        symbol = op.attributes.get("sym_name")
        if not isinstance(symbol, String):
            raise self._error(op, f"this {op.name} has no sym_name")
        name = prefix + symbol.value.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
        if name in self._symbols:
            raise self._error(op, f"the name {name!r} is defined twice")
        self._symbols.add(name)
        return name

    def _function(self, op: Op, prefix: str, variables: Variables, signatures: Mapping[str, object]) -> None:
        name = self._declare(op, prefix)
        if op.attributes.get("sym_visibility") == String("private"):
            self.private.add(name)
        signature = op.attributes.get("function_type")
        if not isinstance(signature, FunctionType) or len(op.regions) != 1:
            raise self._error(op, "a func.func needs a function_type and one region")
        body = op.regions[0]
        if not body.ops and not body.arguments and op not in self._parser.branching:
            return
        inputs = body.arguments
        if tuple(value.type for value in inputs) != signature.inputs:
            raise self._error(op, f"the arguments of this function are not ({joined(signature.inputs)})")
        if op in self._parser.branching:
            outputs = tuple(map(Value, signature.results))
            text = {UNPARSED: Opaque(self._parser.text_of(op))}
            whole = Op(FUNCTION, inputs, outputs, text, (), op.location, "a function of several blocks")
            self.functions[name] = Graph(name, inputs, (whole,), outputs, op.location)
            return
        returns = [nested for nested in body.ops if nested.name == RETURN]
        if not returns or returns[0] is not body.ops[-1] or returns[0].results:
            raise self._error(op, "this function does not end in its one return")
        *ops, terminator = Upgrade(self._ranks_broadcast, variables).block(body).ops
        for call in (inner for outer in ops for inner in outer.walk() if inner.name == "func.call"):
            if reason := _mismatch(call, signatures):
                call.attributes = {**call.attributes, MALFORMED: reason}
        outputs = terminator.operands
        returned = tuple(value.type for value in outputs)
        if returned != signature.results:
            # Faulty passes emit this, and that is a verdict on them rather than unreadable input.
            outputs = tuple(map(Value, signature.results))
            reason = f"returns ({joined(returned)}), but the function declares ({joined(signature.results)})"
            ops.append(Op(RETURN, terminator.operands, outputs, {MALFORMED: reason}, (), terminator.location))
        self.functions[name] = Graph(name, inputs, tuple(ops), outputs, op.location, variables)
