"""The table of custom forms, and the pieces of syntax that several dialects share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify.ir import Type, Value
from tosa_verify.mlir.attributes import (
    DYNAMIC,
    I64,
    INDEX,
    NumberArray,
)
from tosa_verify.mlir.parse_ops import OpParser, Parts
from tosa_verify.mlir.scanner import token

Form = Callable[[OpParser, str], Parts]

FORMS: dict[str, Form] = {}
_INTEGER = token(r"(-?[0-9]{1,19}+)")


def form(dialect: str, names: str) -> Callable[[Form], Form]:
    def register(form: Form) -> Form:
        FORMS.update((f"{dialect}.{name}", form) for name in names.split())
        return form

    return register


def type_of(parser: OpParser, operands: Sequence[Value]) -> Type:
    """`: type`, which all these operands have."""
    parser.expect(":")
    start = parser.position
    shared = parser.type()
    parser.check_types(operands, [shared] * len(operands), start)
    return shared


def integer(parser: OpParser) -> int:
    return int(parser.require(_INTEGER, "an integer")[1])


def index_operand(parser: OpParser) -> Value:
    start = parser.position
    value = parser.operand()
    parser.check_types([value], [INDEX], start)
    return value


def map_operands(parser: OpParser) -> list[Value]:
    """`(%i, %j)[%n]`: the dimensions of an affine map, and then any symbols."""
    operands = parser.bracketed("(", lambda: index_operand(parser))
    if parser.at("["):
        operands += parser.bracketed("[", lambda: index_operand(parser))
    return operands


def sizes(parser: OpParser, operands: list[Value], bracket: str = "[") -> NumberArray:
    """`[1, %n]`. The values among them are added to `operands`."""

    def size() -> int:
        if not parser.at("%"):
            return integer(parser)
        operands.append(index_operand(parser))
        return DYNAMIC

    return NumberArray(tuple(parser.bracketed(bracket, size)), I64)


def arrow_types(parser: OpParser) -> Sequence[Type]:
    if not parser.accept("->"):
        return ()
    return parser.result_types() if parser.at("(") else parser.separated(parser.type)
