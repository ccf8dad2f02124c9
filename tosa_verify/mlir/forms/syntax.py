"""The table of custom forms, and the pieces of syntax that several dialects share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify.ir import Opaque, Type, Value
from tosa_verify.mlir.attributes import (
    DYNAMIC,
    I64,
    INDEX,
    NumberArray,
    joined,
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


def affine_expressions(parser: OpParser, bracket: str) -> tuple[list[Value], str]:
    """`[%i + 1, symbol(%n)]`: the values in it, and the text between its brackets with `s0`, `s1`, ... for those."""
    positions: dict[Value, int] = {}

    def as_symbol(name: str, position: int) -> str:
        value = parser.lookup(name)
        if value is None:
            raise parser.error(f"{name} is not defined", position)
        parser.check_types([value], [INDEX], position)
        return f"s{positions.setdefault(value, len(positions))}"

    if not parser.at(bracket):
        raise parser.expected(repr(bracket))
    text = parser.canonical(parser.position, parser.skip_group(), as_symbol)[1:-1].replace("symbol(", "(")
    return list(positions), text


def map_of_symbols(count: int, results: str) -> Opaque:
    return Opaque(f"affine_map<()[{joined(f's{position}' for position in range(count))}] -> ({results})>")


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
