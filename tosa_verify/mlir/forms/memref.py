"""Custom forms of `memref` and `bufferization`, and of `affine`'s loads and stores."""

from __future__ import annotations

from tosa_verify.ir import Type, Value
from tosa_verify.ir.types import MemRefType, OpaqueType
from tosa_verify.mlir.attributes import I32, UNIT, Attribute, NumberArray, String
from tosa_verify.mlir.forms.syntax import affine_expressions, form, index_operand, map_of_symbols, type_of
from tosa_verify.mlir.parse_ops import OpParser, Parts
from tosa_verify.mlir.scanner import WORD
from tosa_verify.mlir.versions import SEGMENTS


def _indices(parser: OpParser, bracket: str) -> list[Value]:
    return parser.bracketed(bracket, lambda: index_operand(parser))


def _flags(parser: OpParser, *words: str) -> dict[str, Attribute]:
    return {word: UNIT for word in words if parser.accept_word(word)}


@form("memref", "alloc alloca")
def _allocate(parser: OpParser, name: str) -> Parts:
    sizes = _indices(parser, "(")
    symbols = _indices(parser, "[") if parser.at("[") else []
    segments: dict[str, Attribute] = {SEGMENTS: NumberArray((len(sizes), len(symbols)), I32)}
    attributes = parser.merged(segments, parser.optional_dictionary())
    return Parts([*sizes, *symbols], (type_of(parser, ()),), attributes)


@form("bufferization", "alloc_tensor")
def _allocate_tensor(parser: OpParser, name: str) -> Parts:
    sizes = _indices(parser, "(")
    copied = parser.bracketed("(", parser.operand) if parser.accept_word("copy") else []
    hints = []
    if parser.accept_word("size_hint"):
        parser.expect("=")
        hints.append(index_operand(parser))
    segments: dict[str, Attribute] = {SEGMENTS: NumberArray((len(sizes), len(copied), len(hints)), I32)}
    attributes = parser.merged(segments, parser.optional_dictionary())
    return Parts([*sizes, *copied, *hints], (type_of(parser, copied),), attributes)


@form("memref", "dealloc")
def _deallocate(parser: OpParser, name: str) -> Parts:
    operands, attributes = [parser.operand()], parser.optional_dictionary()
    type_of(parser, operands)
    return Parts(operands, (), attributes)


@form("memref", "global")
def _global(parser: OpParser, name: str) -> Parts:
    attributes: dict[str, Attribute] = {"sym_visibility": String(parser.string())} if parser.at('"') else {}
    attributes |= _flags(parser, "constant")
    attributes["sym_name"] = String(parser.symbol_name())
    attributes["type"] = declared = type_of(parser, ())
    if parser.accept("=") and not parser.accept_word("uninitialized"):
        elements = parser.elements_of(declared.tensor) if isinstance(declared, MemRefType) else None
        if elements is not None:
            attributes["initial_value"] = elements
        else:
            parser.require(WORD, "the global's elements")
            parser.skip_group()
    return Parts((), (), parser.merged(attributes, parser.optional_dictionary()))


@form("memref", "get_global")
def _get_global(parser: OpParser, name: str) -> Parts:
    symbol, declared = parser.symbol_reference(), type_of(parser, ())
    return Parts((), (declared,), parser.merged({"name": symbol}, parser.optional_dictionary()))


@form("memref", "cast")
@form("bufferization", "clone")
def _convert(parser: OpParser, name: str) -> Parts:
    operands, attributes = [parser.operand()], parser.optional_dictionary()
    type_of(parser, operands)
    parser.expect_word("to")
    return Parts(operands, (parser.type(),), attributes)


@form("memref", "copy")
def _copy(parser: OpParser, name: str) -> Parts:
    source = parser.operand()
    parser.expect(",")
    destination, attributes = parser.operand(), parser.optional_dictionary()
    type_of(parser, [source])
    parser.expect_word("to")
    start = parser.position
    parser.check_types([destination], [parser.type()], start)
    return Parts([source, destination], (), attributes)


def _affine_indices(parser: OpParser) -> tuple[list[Value], dict[str, Attribute]]:
    """`[%i + 1, symbol(%n)]`, as the operands and the map that the generic form has."""
    values, results = affine_expressions(parser, "[")
    return values, {"map": map_of_symbols(len(values), results)}


@form("memref", "load store")
@form("affine", "load store")
def _access(parser: OpParser, name: str) -> Parts:
    stored = []
    if name.endswith("store"):
        stored.append(parser.operand())
        parser.expect(",")
    buffer = parser.operand()
    indices, attributes = (
        _affine_indices(parser) if name.startswith("affine") else (_indices(parser, "["), {})
    )
    attributes = parser.merged(attributes, parser.optional_dictionary())
    start, declared = parser.position, type_of(parser, [buffer])
    element: Type = OpaqueType("unknown")
    if isinstance(declared, MemRefType):
        element = declared.tensor.element
        parser.check_types(stored, [element] * len(stored), start)
    results = () if stored else (element,)
    return Parts(
        [*stored, buffer, *indices], results, attributes, types_guessed=isinstance(element, OpaqueType)
    )


@form("bufferization", "to_buffer to_memref to_tensor")
def _between_worlds(parser: OpParser, name: str) -> Parts:
    """Before LLVM 20, only the memref's type is written."""
    operand = parser.operand()
    flags = _flags(parser, "read_only", "restrict", "writable")
    attributes = parser.merged(flags, parser.optional_dictionary())
    parser.expect(":")
    start, first = parser.position, parser.type()
    states_both = parser.accept_word("to")
    if states_both or name.endswith("to_tensor"):
        parser.check_types([operand], [first], start)
    if states_both:
        return Parts([operand], (parser.type(),), attributes)
    if not name.endswith("to_tensor"):
        return Parts([operand], (first,), attributes)
    if isinstance(first, MemRefType):
        return Parts([operand], (first.tensor,), attributes)
    return Parts([operand], (OpaqueType("unknown"),), attributes, types_guessed=True)


@form("bufferization", "materialize_in_destination")
def _materialize(parser: OpParser, name: str) -> Parts:
    source = parser.operand()
    parser.expect_word("in")
    flags = _flags(parser, "restrict", "writable")
    operands = [source, parser.operand()]
    attributes = parser.merged(flags, parser.optional_dictionary())
    return Parts(operands, parser.signature(operands).results, attributes)
