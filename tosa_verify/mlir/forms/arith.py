"""Custom forms of `arith` and `math`, and of ops that are read as theirs."""

from __future__ import annotations

from tosa_verify.ir import Opaque, OpaqueType, TensorType
from tosa_verify.mlir.attributes import (
    I1,
    I32,
    I64,
    INDEX,
    UNIT,
    Attribute,
    Dense,
    Number,
)
from tosa_verify.mlir.forms.syntax import form, index_operand, integer, map_operands, type_of
from tosa_verify.mlir.parse_ops import OpParser, Parts
from tosa_verify.mlir.parse_types import TypeParser
from tosa_verify.mlir.scanner import QUOTED, WORD
from tosa_verify.mlir.versions import ROUNDING_MODES, UNIT_FLAGS, predicates

_FLAG_ATTRIBUTES = {"fastmath": "fastmath", "overflow": "overflowFlags"}


def _flags(parser: OpParser) -> dict[str, Attribute]:
    """Such as `overflow<nsw>` and `exact`, and then the dictionary."""
    flags: dict[str, Attribute] = {}
    while word := parser.match(WORD):
        if parser.at("<"):
            text = parser.canonical(word.start(), parser.skip_group())
            flags[_FLAG_ATTRIBUTES.get(word[1], word[1])] = Opaque(f"#arith.{text}")
        elif word[1] in UNIT_FLAGS:
            flags[UNIT_FLAGS[word[1]]] = UNIT
        elif word[1] in ROUNDING_MODES:
            flags["roundingmode"] = Number(ROUNDING_MODES.index(word[1]), I32)
        else:
            # A dictionary entry of this name would not mean the same.
            flags[word[1]] = Opaque(f"#arith.keyword<{word[1]}>")
    return parser.merged(flags, parser.optional_dictionary())


@form("arith", "constant")
def _constant(parser: OpParser, name: str) -> Parts:
    attributes = parser.optional_dictionary()
    start = parser.position
    value = parser.attribute()
    attributes = parser.merged({"value": value}, attributes)
    if isinstance(value, Number) or (isinstance(value, Dense) and value.container == "tensor"):
        return Parts((), (value.type,), attributes)
    _, colon, type_text = str(value).rpartition(" : ")
    if not colon or not isinstance(value, Dense | Opaque):
        raise parser.error("expected a constant with a type", start)
    return Parts((), (TypeParser(type_text, parser.file, 1).type(),), attributes)


@form(
    "arith",
    "addi subi muli divsi divui remsi remui floordivsi ceildivsi ceildivui maxsi minsi maxui minui andi ori "
    "xori shli shrsi shrui addf subf mulf divf remf negf maxf minf maximumf minimumf maxnumf minnumf",
)
@form(
    "math",
    "abs absf absi ceil copysign cos ctlz ctpop cttz erf exp floor fma log powf round roundeven rsqrt sin "
    "sqrt tanh trunc",
)
def _same_type(parser: OpParser, name: str) -> Parts:
    operands = parser.separated(parser.operand)
    attributes = _flags(parser)
    return Parts(operands, (type_of(parser, operands),), attributes)


@form("ub", "poison")
def _poison(parser: OpParser, name: str) -> Parts:
    attributes = parser.optional_dictionary()
    if parser.accept("<"):
        attributes = parser.merged(attributes, {"value": parser.attribute()})
        parser.expect(">")
    return Parts((), (type_of(parser, ()),), attributes)


@form("index", "constant")
def _index_constant(parser: OpParser, name: str) -> Parts:
    attributes = parser.optional_dictionary()
    return Parts((), (INDEX,), parser.merged(attributes, {"value": Number(integer(parser), INDEX)}))


@form(
    "index",
    "add sub mul and or xor shl divs divu ceildivs ceildivu floordivs remu maxs maxu mins minu shrs shru",
)
def _on_indices(parser: OpParser, name: str) -> Parts:
    return Parts(parser.separated(lambda: index_operand(parser)), (INDEX,), parser.optional_dictionary())


@form("affine", "apply min max")
def _apply(parser: OpParser, name: str) -> Parts:
    applied = {"map": parser.attribute()}
    operands = map_operands(parser)
    return Parts(operands, (INDEX,), parser.merged(applied, parser.optional_dictionary()))


@form("arith", "mulsi_extended mului_extended addui_extended")
def _extended(parser: OpParser, name: str) -> Parts:
    operands = parser.separated(parser.operand)
    attributes = parser.optional_dictionary()
    shared = type_of(parser, operands)
    return Parts(operands, (shared, parser.type() if parser.accept(",") else shared), attributes)


@form("arith", "extsi extui trunci index_cast index_castui sitofp uitofp fptosi fptoui extf truncf bitcast")
@form("tensor", "bitcast cast")
def _cast(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand()]
    attributes = _flags(parser)
    type_of(parser, operands)
    parser.expect_word("to")
    return Parts(operands, (parser.type(),), attributes)


@form("arith", "scaling_extf scaling_truncf")
def _scaling_cast(parser: OpParser, name: str) -> Parts:
    operands = parser.separated(parser.operand)
    attributes = _flags(parser)
    parser.expect(":")
    start = parser.position
    parser.check_types(operands, parser.separated(parser.type), start)
    parser.expect_word("to")
    return Parts(operands, (parser.type(),), attributes)


@form("arith", "cmpi cmpf")
def _compare(parser: OpParser, name: str) -> Parts:
    word = parser.match(QUOTED) or parser.require(WORD, "a predicate")
    predicate = word[1].strip('"')
    if predicate not in predicates(name):
        raise parser.error(f"{predicate[:40]!r} is not a predicate of {name}", word.start())
    parser.expect(",")
    operands = parser.separated(parser.operand)
    attributes = parser.merged({"predicate": Number(predicates(name).index(predicate), I64)}, _flags(parser))
    compared = type_of(parser, operands)
    result = TensorType(I1, compared.shape) if isinstance(compared, TensorType) else I1
    return Parts(operands, (result,), attributes, types_guessed=isinstance(compared, OpaqueType))


@form("arith", "select")
def _select(parser: OpParser, name: str) -> Parts:
    operands = parser.separated(parser.operand)
    attributes = parser.optional_dictionary()
    parser.expect(":")
    start = parser.position
    *condition, chosen = parser.separated(parser.type)
    parser.check_types(operands, [*(condition or [I1]), chosen, chosen], start)
    return Parts(operands, (chosen,), attributes)
