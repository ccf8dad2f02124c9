"""From a graph to the generic form of one LLVM."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.memref import TRANSLATED
from tosa_verify.errors import InputError
from tosa_verify.ir import Block, Graph, Op, TensorType, UnsupportedOp, Value
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.mlir.attributes import (
    ELIDED,
    NOT_CONSTANT,
    UNPARSED,
    FunctionType,
    dictionary_text,
    joined,
    name_text,
    quote,
)
from tosa_verify.mlir.draft import element_of
from tosa_verify.mlir.spell_linalg import SPELLERS, spell_flags
from tosa_verify.mlir.spell_tosa import spell_tosa
from tosa_verify.mlir.spelling import Spelling
from tosa_verify.mlir.upgrade import without_absorbed
from tosa_verify.mlir.variables import declaration_attributes
from tosa_verify.mlir.versions import (
    FIRST_VERSION,
    LAST_VERSION,
    OLD_NAMES,
    OLDEST,
    TERMINATORS,
    VARIABLE,
)


def module_text(graph: Graph, llvm: int) -> str:
    if llvm < OLDEST:
        raise InputError(f"cannot write MLIR for LLVM {llvm}; the oldest supported is {OLDEST}")
    for value in graph.inputs:
        if not _is_concrete(value):
            raise InputError(f"cannot write {graph.name!r}: the type {value.type} holds a formula")
    ops = _Speller(llvm).ops((*graph.ops, Op("func.return", graph.outputs, ())))
    printer = _Printer()
    arguments = printer.arguments(graph.inputs)
    results = f" -> ({joined(value.type for value in graph.outputs)})" if graph.outputs else ""
    header = f"  func.func @{name_text(graph.name)}({arguments}){results} {{"
    variables = [
        Op(VARIABLE, (), (), declaration_attributes(name, declared, initial, llvm))
        for name, (declared, initial) in graph.variables.items()
    ]
    return "\n".join(
        ["module {", *printer.lines(variables, "  "), header, *printer.lines(ops, "    "), "  }", "}", ""]
    )


def _is_concrete(value: Value) -> bool:
    shape = value.type.shape if isinstance(value.type, TensorType) else None
    return all(size is None or (isinstance(size, int) and size >= 0) for size in shape or ())


class _Speller:
    """Gives ops as the version writes them: with its names, its attributes and terminators."""

    def __init__(self, llvm: int) -> None:
        self._llvm = llvm
        self._constants: dict[Value, object] = {}
        self._absorbed: set[Value] = set()
        self._used: set[Value] = set()
        self._stands_for: dict[Value, Value] = {}  # a result that MLIR's op lacks is its first operand

    def ops(self, ops: Sequence[Op]) -> list[Op]:
        spelt = [each for op in ops for each in self._op(op)]
        return without_absorbed(spelt, self._absorbed, self._used)

    def _op(self, op: Op) -> list[Op]:
        if any(value in self._stands_for for value in op.operands):
            op = replace(op, operands=tuple(self._stands_for.get(value, value) for value in op.operands))
        spelling = Spelling(op, self._llvm, self._constants)
        _check_writable(spelling)
        opaque = set(spelling.attributes)
        is_modelled = _is_modelled(spelling)
        if is_modelled and op.name.startswith(("arith.", "math.")):
            spell_flags(spelling)
        if is_modelled and op.name in SPELLERS:
            SPELLERS[op.name](spelling)
        elif is_modelled and op.name.startswith("tosa."):
            spell_tosa(spelling)
        for key in spelling.pending:
            raise spelling.cannot(f"the attribute '{key}'")
        if op.name == "tosa.const" and op.attributes.keys() == {"values"} and "values" not in opaque:
            self._constants[op.results[0]] = op.attributes["values"]
        name = next((old for old, last in OLD_NAMES.get(op.name, ()) if self._llvm <= last), op.name)
        if op.spelling == "arith.constant" and isinstance(op.results[0].type, TensorType):
            name = _as_arith_constant(spelling)
        regions = tuple(self._block(op, position) for position in range(len(op.regions)))
        if op.results and not spelling.results:
            self._stands_for[op.results[0]] = op.operands[0]
        self._absorbed.update(spelling.absorbed)
        self._used.update(spelling.operands)
        before = [each for constant in spelling.before for each in self._op(constant)]
        return [*before, Op(name, tuple(spelling.operands), spelling.results, spelling.attributes, regions)]

    def _block(self, op: Op, position: int) -> Block:
        block, terminators = op.regions[position], TERMINATORS.get(op.name, ())
        terminator = terminators[position] if position < len(terminators) else None
        ops = block.ops
        if terminator and not (ops and ops[-1].name == terminator):
            ops = (*ops, Op(terminator, block.results, ()))
        return replace(block, ops=tuple(self.ops(ops)))


def _check_writable(spelling: Spelling) -> None:
    op = spelling.op
    if MALFORMED in op.attributes:
        raise UnsupportedOp(op, f"an ill-formed op cannot be written: {op.attributes[MALFORMED]}")
    if op.name in TRANSLATED:
        raise UnsupportedOp(op, "an op on buffers cannot be written")
    if UNPARSED in op.attributes:
        raise UnsupportedOp(op, "it was not parsed, so it cannot be written")
    if any(f"<{ELIDED} " in str(value) for value in spelling.attributes.values()):
        raise UnsupportedOp(op, "an elided constant cannot be written")
    if not FIRST_VERSION.get(op.name, OLDEST) <= spelling.llvm <= LAST_VERSION.get(op.name, spelling.llvm):
        raise UnsupportedOp(op, f"LLVM {spelling.llvm} does not have {op.name}")
    for value in op.results:
        element = element_of(value)
        if not _is_concrete(value) or (element.is_float and element.bits == 8 and spelling.llvm < 16):
            raise spelling.cannot(f"the type {value.type}")


def _is_modelled(spelling: Spelling) -> bool:
    """Whether the op has the operands, results and attributes that the spellers count on."""
    op = spelling.op
    opdef = BUILT_IN.get(op.name)
    if opdef is None or (opdef.results and not op.results):
        return False
    if op.name in SPELLERS or not op.name.startswith("tosa."):
        return spelling.pending.keys() >= set(opdef.required)
    count = len(spelling.operands) - list(spelling.attributes.values()).count(NOT_CONSTANT)
    if count != len(opdef.operands) and not any(port.variadic for port in opdef.operands):
        raise UnsupportedOp(op, f"it cannot be written with {len(op.operands)} operands")
    return True


def _as_arith_constant(spelling: Spelling) -> str:
    if "values" in spelling.attributes:
        spelling.attributes["value"] = spelling.attributes.pop("values")
    return "arith.constant"


class _Printer:
    def __init__(self) -> None:
        self._names: dict[Value, str] = {}
        self._arguments = self._results = 0

    def arguments(self, values: Sequence[Value]) -> str:
        for value in values:
            self._names[value] = f"%arg{self._arguments}"
            self._arguments += 1
        return joined(f"{self._names[value]}: {value.type}" for value in values)

    def lines(self, ops: Sequence[Op], indent: str) -> Iterator[str]:
        for op in ops:
            for value in op.results:
                self._names[value] = f"%{self._results}"
                self._results += 1
            line = indent + (f"{self._list(op.results)} = " if op.results else "")
            line += f"{quote(op.name)}({self._list(op.operands)})"
            for number, block in enumerate(op.regions):
                yield line + (", {" if number else " ({")
                if block.arguments:
                    yield f"{indent}^bb0({self.arguments(block.arguments)}):"
                yield from self.lines(block.ops, indent + "  ")
                line = indent + ("})" if number + 1 == len(op.regions) else "}")
            if op.attributes:
                line += f" {dictionary_text(op.attributes)}"
            types = (tuple(value.type for value in values) for values in (op.operands, op.results))
            yield f"{line} : {FunctionType(*types)}"

    def _list(self, values: Sequence[Value]) -> str:
        return joined(self._names[value] for value in values)
