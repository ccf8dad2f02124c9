"""Custom forms of `tensor`, some of which `memref` shares."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ir import TensorType, Type, Value
from tosa_verify.ir.opdefs.declared import declared_element
from tosa_verify.mlir.attributes import (
    I64,
    INDEX,
    Attribute,
    Number,
)
from tosa_verify.mlir.forms.syntax import form, index_operand, integer, sizes, type_of
from tosa_verify.mlir.parse_ops import OpParser, Parts


@form("memref", "dim")
@form("tensor", "dim")
def _dim(parser: OpParser, name: str) -> Parts:
    attributes = parser.optional_dictionary()
    source = parser.operand()
    parser.expect(",")
    index = index_operand(parser)
    type_of(parser, [source])
    return Parts((source, index), (INDEX,), attributes)


@form("tensor", "rank")
def _rank(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand()]
    attributes = parser.optional_dictionary()
    type_of(parser, operands)
    return Parts(operands, (INDEX,), attributes)


@form("tensor", "reshape")
def _reshape(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand(), *parser.bracketed("(", parser.operand)]
    attributes = parser.optional_dictionary()
    return Parts(operands, parser.signature(operands).results, attributes)


@form("tensor", "empty")
def _empty(parser: OpParser, name: str) -> Parts:
    operands = parser.bracketed("(", lambda: index_operand(parser))
    attributes = parser.optional_dictionary()
    return Parts(operands, (type_of(parser, ()),), attributes)


@form("linalg", "init_tensor")
def _init_tensor(parser: OpParser, name: str) -> Parts:
    operands: list[Value] = []
    attributes = parser.merged({"static_sizes": sizes(parser, operands)}, parser.optional_dictionary())
    return Parts(operands, (type_of(parser, ()),), attributes)


@form("memref", "collapse_shape expand_shape")
@form("tensor", "collapse_shape expand_shape")
def _reassociate(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand()]
    attributes = {"reassociation": parser.attribute()}
    if parser.accept_word("output_shape"):
        attributes["static_output_shape"] = sizes(parser, operands)
    attributes = parser.merged(attributes, parser.optional_dictionary())
    type_of(parser, operands[:1])
    parser.expect_word("into")
    return Parts(operands, (parser.type(),), attributes)


@form("tensor", "pad")
def _pad(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand()]
    parser.accept_word("nofold")
    attributes: dict[str, Attribute] = {}
    for side in ("low", "high"):
        parser.expect_word(side)
        attributes[f"static_{side}"] = sizes(parser, operands)
    with parser.scope_of(name):
        body = parser.region()
    attributes = parser.merged(attributes, parser.optional_dictionary())
    type_of(parser, operands[:1])
    parser.expect_word("to")
    return Parts(operands, (parser.type(),), attributes, (body,))


@form("tensor", "generate")
def _generate(parser: OpParser, name: str) -> Parts:
    operands = parser.separated(lambda: index_operand(parser)) if parser.at("%") else []
    with parser.scope_of(name):
        body = parser.region()
    attributes = parser.optional_dictionary()
    return Parts(operands, (type_of(parser, ()),), attributes, (body,))


def _indices(parser: OpParser) -> list[Value]:
    return parser.bracketed("[", lambda: index_operand(parser))


def _holder_of(parser: OpParser, scalars: Sequence[Value], tensors: Sequence[Value]) -> Type:
    """`: type`, which is that of `tensors` and has elements like `scalars`."""
    start = parser.position
    declared = type_of(parser, tensors)
    if isinstance(declared, TensorType) and declared.element.kind != "other":
        parser.check_types(scalars, [declared.element] * len(scalars), start)
    return declared


@form("tensor", "extract")
def _extract(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand(), *_indices(parser)]
    attributes = parser.optional_dictionary()
    element = declared_element(type_of(parser, operands[:1]))
    return Parts(operands, (element,), attributes, types_guessed=element.kind == "other")


@form("tensor", "insert")
def _insert(parser: OpParser, name: str) -> Parts:
    scalar = parser.operand()
    parser.expect_word("into")
    operands = [scalar, parser.operand(), *_indices(parser)]
    attributes = parser.optional_dictionary()
    return Parts(operands, (_holder_of(parser, [scalar], operands[1:2]),), attributes)


@form("tensor", "from_elements splat")
def _from_scalars(parser: OpParser, name: str) -> Parts:
    scalars = parser.operands()
    operands = [*scalars, *(_indices(parser) if parser.at("[") else ())]
    attributes = parser.optional_dictionary()
    return Parts(operands, (_holder_of(parser, scalars, ()),), attributes)


def _window(parser: OpParser, operands: list[Value]) -> dict[str, Attribute]:
    lists: dict[str, Attribute] = {
        f"static_{key}": sizes(parser, operands) for key in ("offsets", "sizes", "strides")
    }
    return parser.merged(lists, parser.optional_dictionary())


@form("memref", "subview")
@form("tensor", "extract_slice")
def _extract_slice(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand()]
    attributes = _window(parser, operands)
    type_of(parser, operands[:1])
    parser.expect_word("to")
    return Parts(operands, (parser.type(),), attributes)


@form("tensor", "insert_slice parallel_insert_slice")
def _insert_slice(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand()]
    parser.expect_word("into")
    operands.append(parser.operand())
    attributes = _window(parser, operands)
    type_of(parser, operands[:1])
    parser.expect_word("into")
    start, result = parser.position, parser.type()
    parser.check_types(operands[1:2], [result], start)
    return Parts(operands, (result,) if name == "tensor.insert_slice" else (), attributes)


@form("tensor", "concat")
def _concat(parser: OpParser, name: str) -> Parts:
    parser.expect_word("dim")
    parser.expect("(")
    axis = Number(integer(parser), I64)
    parser.expect(")")
    operands = parser.operands()
    attributes = parser.merged({"dim": axis}, parser.optional_dictionary())
    return Parts(operands, parser.signature(operands).results, attributes)
