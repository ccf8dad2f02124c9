"""Custom forms of `linalg`."""

from __future__ import annotations

from tosa_verify.ir import Block, Op, Opaque, TensorType, Value
from tosa_verify.ir.opdefs.declared import declared_element
from tosa_verify.mlir.attributes import (
    I32,
    I64,
    Array,
    Attribute,
    Dictionary,
    Number,
    NumberArray,
    String,
)
from tosa_verify.mlir.forms.syntax import FORMS, arrow_types, form, integer, sizes, type_of
from tosa_verify.mlir.parse_ops import OpParser, Parts
from tosa_verify.mlir.scanner import WORD
from tosa_verify.mlir.versions import NAMED_LINALG, SEGMENTS


@form("linalg", "index")
def _loop_index(parser: OpParser, name: str) -> Parts:
    attributes = parser.merged({"dim": Number(integer(parser), I64)}, parser.optional_dictionary())
    return Parts((), (type_of(parser, ()),), attributes)


def _group(parser: OpParser, keyword: str) -> list[Value]:
    if not parser.accept_word(keyword):
        return []
    parser.expect("(")
    group = parser.typed_operands()
    parser.expect(")")
    return group


def _ins_and_outs(parser: OpParser) -> tuple[list[Value], dict[str, Attribute]]:
    ins, outs = _group(parser, "ins"), _group(parser, "outs")
    return [*ins, *outs], {SEGMENTS: NumberArray((len(ins), len(outs)), I32)}


@form("linalg", "generic")
def _generic(parser: OpParser, name: str) -> Parts:
    start = parser.position
    traits = parser.attribute()
    if not isinstance(traits, Dictionary):
        raise parser.error("expected the indexing maps and iterator types", start)
    operands, segments = _ins_and_outs(parser)
    attributes = parser.merged(segments, traits.entries)
    if isinstance(iterators := attributes.get("iterator_types"), Array):
        cases = [
            Opaque(f"#linalg.iterator_type<{item.value}>") if isinstance(item, String) else item
            for item in iterators.items
        ]
        attributes["iterator_types"] = Array(tuple(cases))
    if parser.accept_word("attrs"):
        parser.expect("=")
        attributes = parser.merged(attributes, parser.dictionary())
    with parser.scope_of(name):
        body = parser.region()
    return Parts(operands, arrow_types(parser), attributes, (body,))


def _named(parser: OpParser, name: str) -> Parts:
    def keyword_attribute(key: str) -> dict[str, Attribute]:
        if not parser.accept_word(key):
            return {}
        parser.expect("=")
        return {key: parser.attribute()}

    attributes = keyword_attribute("kind")
    if parser.accept("<"):  # how LLVM 24 writes the kind of a `linalg.elementwise`
        attributes["kind"] = Opaque(f"#linalg.elementwise_kind<{parser.require(WORD, 'a kind')[1]}>")
        parser.expect(">")
    for more in (keyword_attribute("indexing_maps"), parser.optional_dictionary()):
        attributes = parser.merged(attributes, more)
    operands, segments = _ins_and_outs(parser)
    axes = NAMED_LINALG[name]
    for more in (segments, keyword_attribute(axes or "indexing_maps"), parser.optional_dictionary()):
        attributes = parser.merged(attributes, more)
    if axes:
        return Parts(operands, [o.type for o in operands[-1:] if isinstance(o.type, TensorType)], attributes)
    results = arrow_types(parser)
    return Parts(operands, results, parser.merged(attributes, keyword_attribute("indexing_maps")))


@form("linalg", "map reduce")
def _with_payload(parser: OpParser, name: str) -> Parts:
    """The short form names the one op of the body, as in `linalg.map { arith.addf } ins(...) outs(...)`."""
    location, payload = parser.location(parser.position), None
    if parser.accept("{"):
        payload = parser.require(WORD, "an op")[1], parser.optional_dictionary()
        parser.expect("}")
    attributes = parser.optional_dictionary()
    ins, outs = _group(parser, "ins"), _group(parser, "outs")
    if name == "linalg.reduce":
        parser.expect_word("dimensions")
        parser.expect("=")
        axes = NumberArray(tuple(parser.bracketed("[", lambda: integer(parser))), I64)
        attributes = parser.merged(attributes, {"dimensions": axes})
    attributes = parser.merged(attributes, parser.optional_dictionary())
    if payload and outs:
        *given, init = arguments = tuple(Value(declared_element(value.type)) for value in (*ins, *outs))
        operands = (init, *given) if name == "linalg.reduce" else tuple(given)
        op = Op(payload[0], operands, (Value(init.type),), payload[1], (), location)
        body = Block(arguments, (op, Op("linalg.yield", op.results, (), location=location)), ())
    else:
        with parser.scope_of(name):
            body = parser.region(parser.bracketed("(", parser.argument))
    return Parts([*ins, *outs], [o.type for o in outs if isinstance(o.type, TensorType)], attributes, (body,))


@form("linalg", "softmax")
def _softmax(parser: OpParser, name: str) -> Parts:
    attributes = parser.optional_dictionary()
    parser.expect_word("dimension")
    parser.expect("(")
    attributes = parser.merged(attributes, {"dimension": Number(integer(parser), I64)})
    parser.expect(")")
    operands = [*_group(parser, "ins"), *_group(parser, "outs")]
    return Parts(operands, arrow_types(parser), attributes)


@form("linalg", "pack unpack")
@form("tensor", "pack unpack")
def _packing(parser: OpParser, name: str) -> Parts:
    source, padding, tiles = parser.operand(), _group(parser, "padding_value"), list[Value]()
    attributes: dict[str, Attribute] = {}
    for key in ("outer_dims_perm", "inner_dims_pos"):
        if parser.accept_word(key):
            parser.expect("=")
            attributes[key] = NumberArray(tuple(parser.bracketed("[", lambda: integer(parser))), I64)
    parser.expect_word("inner_tiles")
    parser.expect("=")
    attributes["static_inner_tiles"] = sizes(parser, tiles)
    parser.expect_word("into")
    dest = parser.operand()
    attributes = parser.merged(attributes, parser.optional_dictionary())
    type_of(parser, [source])
    parser.expect("->")
    start, declared = parser.position, parser.type()
    parser.check_types([dest], [declared], start)
    results = [] if str(declared).startswith("memref") else [declared]
    return Parts([source, dest, *padding, *tiles], results, attributes)


FORMS.update(dict.fromkeys(NAMED_LINALG, _named))
