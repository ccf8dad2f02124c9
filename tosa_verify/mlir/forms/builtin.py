"""Custom forms of modules, functions and terminators."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ir import Block, Type, Value
from tosa_verify.mlir.attributes import (
    Attribute,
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
    def bare_type() -> Type:
        declared = parser.type()
        parser.optional_dictionary()
        parser.skip_location()
        return declared

    is_hidden = parser.match(_HIDDEN)
    parser.accept_word("public")
    symbol = String(parser.symbol_name())
    with parser.scope_of(FUNCTION):
        arguments = parser.bracketed("(", lambda: parser.argument() if parser.at("%") else Value(bare_type()))
        results: Sequence[Type] = ()
        if parser.accept("->"):
            results = parser.bracketed("(", bare_type) if parser.at("(") else (parser.type(),)
        function_type = FunctionType(tuple(argument.type for argument in arguments), tuple(results))
        own: dict[str, Attribute] = {"sym_name": symbol, "function_type": function_type}
        if is_hidden:
            own["sym_visibility"] = String(is_hidden[0].strip())
        attributes = parser.merged(own, parser.dictionary() if parser.accept_word("attributes") else {})
        named = [argument for argument in arguments if argument.name]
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
@form("scf", "yield")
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
