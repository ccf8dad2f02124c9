"""Custom forms of modules, functions and terminators."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ir import Block, Value
from tosa_verify.mlir.attributes import (
    Array,
    Attribute,
    Dictionary,
    FunctionType,
    String,
)
from tosa_verify.mlir.forms.syntax import form
from tosa_verify.mlir.parse_ops import FUNCTION, MODULE, OpParser, Parts
from tosa_verify.mlir.scanner import token

_HIDDEN = token(r"(?:private|nested)\b")


@form("builtin", "module")
def _module(parser: OpParser, name: str) -> Parts:
    named: dict[str, Attribute] = {"sym_name": String(parser.symbol_name())} if parser.at("@") else {}
    attributes = parser.merged(named, parser.dictionary() if parser.accept_word("attributes") else {})
    with parser.scope_of(MODULE):
        return Parts((), (), attributes, (parser.region(),))


@form("func", "func")
def _function(parser: OpParser, name: str) -> Parts:
    def unnamed() -> tuple[Value, dict[str, Attribute]]:
        value, attributes = Value(parser.type()), parser.optional_dictionary()
        parser.skip_location()
        return value, attributes

    is_hidden = parser.match(_HIDDEN)
    parser.accept_word("public")
    symbol = String(parser.symbol_name())
    with parser.scope_of(FUNCTION):
        arguments = parser.bracketed(
            "(", lambda: parser.argument_with_attributes() if parser.at("%") else unnamed()
        )
        results: Sequence[tuple[Value, dict[str, Attribute]]] = ()
        if parser.accept("->"):
            results = parser.bracketed("(", unnamed) if parser.at("(") else [(Value(parser.type()), {})]
        function_type = FunctionType(*(tuple(v.type for v, _ in each) for each in (arguments, results)))
        own: dict[str, Attribute] = {"sym_name": symbol, "function_type": function_type}
        for key, values in (("arg_attrs", arguments), ("res_attrs", results)):
            if any(attributes for _, attributes in values):
                own[key] = Array(tuple(Dictionary(attributes) for _, attributes in values))
        if is_hidden:
            own["sym_visibility"] = String(is_hidden[0].strip())
        attributes = parser.merged(own, parser.dictionary() if parser.accept_word("attributes") else {})
        named = [argument for argument, _ in arguments if argument.name]
        if parser.at("{") and not parser.at("{-#"):
            return Parts((), (), attributes, (parser.region(named),))
        if not is_hidden:  # MLIR has no public declarations
            raise parser.expected("the body of the function")
        return Parts((), (), attributes, (Block((), (), ()),))


@form("func", "call")
def _call(parser: OpParser, name: str) -> Parts:
    callee = parser.symbol_reference()
    operands = parser.bracketed("(", parser.operand)
    attributes = parser.merged({"callee": callee}, parser.optional_dictionary())
    return Parts(operands, parser.signature(operands).results, attributes)


@form("func", "return")
@form("linalg", "yield")
@form("tensor", "yield")
@form("tosa", "yield")
@form("scf", "yield reduce.return")
@form("affine", "yield")
def _terminator(parser: OpParser, name: str) -> Parts:
    attributes = parser.optional_dictionary()
    operands = parser.operands()
    attributes = parser.merged(attributes, parser.optional_dictionary())
    if operands:
        parser.expect(":")
        start = parser.position
        parser.check_types(operands, parser.separated(parser.type), start)
    return Parts(operands, (), attributes)


@form("builtin", "unrealized_conversion_cast")
def _conversion_cast(parser: OpParser, name: str) -> Parts:
    operands = parser.typed_operands()
    parser.expect_word("to")
    return Parts(operands, parser.separated(parser.type), parser.optional_dictionary())
