"""Custom forms. Each gives the operands and attributes that the op's generic form would."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify.ir import Block, Opaque, OpaqueType, TensorType, Type, Value
from tosa_verify.mlir.attributes import (
    DYNAMIC,
    I1,
    I32,
    I64,
    INDEX,
    UNIT,
    Array,
    Attribute,
    Dense,
    Dictionary,
    FunctionType,
    Number,
    NumberArray,
    String,
)
from tosa_verify.mlir.parse_attributes import tosa_enum
from tosa_verify.mlir.parse_ops import FUNCTION, MODULE, OpParser, Parts
from tosa_verify.mlir.parse_types import TypeParser
from tosa_verify.mlir.parse_unknown import unknown_op
from tosa_verify.mlir.scanner import QUOTED, WORD, token
from tosa_verify.mlir.versions import NAMED_LINALG, PREDICATES, SEGMENTS

Form = Callable[[OpParser, str], Parts]

_FORMS: dict[str, Form] = {}
_IRREGULAR_TOSA = ("tosa.cond_if", "tosa.while_loop", "tosa.variable")
_INTEGER = token(r"(-?[0-9]{1,19}+)")
_HIDDEN = token(r"(?:private|nested)\b")
_FLAG_ATTRIBUTES = {"fastmath": "fastmath", "overflow": "overflowFlags"}


def custom_form(parser: OpParser, name: str, result_count: int) -> Parts:
    form = _FORMS.get(name)
    if form:
        return form(parser, name)
    if name.startswith("tosa."):
        parser.after_llvm_16 = True
        if not name.startswith(_IRREGULAR_TOSA):
            return _tosa(parser)
    return unknown_op(parser, result_count)


def _form(dialect: str, names: str) -> Callable[[Form], Form]:
    def register(form: Form) -> Form:
        _FORMS.update((f"{dialect}.{name}", form) for name in names.split())
        return form

    return register


def _tosa(parser: OpParser) -> Parts:
    operands = parser.operands()
    attributes: dict[str, Attribute] = {}
    while parser.peek() not in "{:":  # LLVM 24 writes `kernel([2, 2]) nan_mode<IGNORE>`
        key = parser.require(WORD, "an attribute or ':'")[1]
        if parser.accept("<"):
            value: Attribute = tosa_enum(key, parser.require(WORD, "a case of an enum")[1])
            parser.expect(">")
        else:
            parser.expect("(")
            value = parser.attribute()
            parser.expect(")")
        if attributes.setdefault(key, value) is not value:
            raise parser.error(f"the attribute {key!r} is given twice")
    attributes = parser.merged(attributes, parser.optional_dictionary())
    return Parts(operands, parser.signature(operands).results, attributes)


@_form("builtin", "module")
def _module(parser: OpParser, name: str) -> Parts:
    named: dict[str, Attribute] = {"sym_name": String(parser.symbol_name())} if parser.at("@") else {}
    attributes = parser.merged(named, parser.dictionary() if parser.accept_word("attributes") else {})
    with parser.scope_of(MODULE):
        return Parts((), (), attributes, (parser.region(),))


@_form("func", "func")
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
        attributes = parser.merged(
            {"sym_name": symbol, "function_type": function_type},
            parser.dictionary() if parser.accept_word("attributes") else {},
        )
        named = [argument for argument in arguments if argument.name]
        if parser.at("{") and not parser.at("{-#"):
            return Parts((), (), attributes, (parser.region(named),))
        if not is_hidden:  # MLIR has no public declarations
            raise parser.expected("the body of the function")
        return Parts((), (), attributes, (Block((), (), ()),))


@_form("func", "call")
def _call(parser: OpParser, name: str) -> Parts:
    callee = parser.symbol_reference()
    operands = parser.bracketed("(", parser.operand)
    attributes = parser.merged({"callee": callee}, parser.optional_dictionary())
    return Parts(operands, parser.signature(operands).results, attributes)


@_form("func", "return")
@_form("linalg", "yield")
@_form("tensor", "yield")
@_form("tosa", "yield")
@_form("scf", "yield")
def _terminator(parser: OpParser, name: str) -> Parts:
    attributes = parser.optional_dictionary()
    operands = parser.operands()
    attributes = parser.merged(attributes, parser.optional_dictionary())
    if operands:
        parser.expect(":")
        start = parser.position
        parser.check_types(operands, parser.separated(parser.type), start)
    return Parts(operands, (), attributes)


def _type_of(parser: OpParser, operands: Sequence[Value]) -> Type:
    """`: type`, which all these operands have."""
    parser.expect(":")
    start = parser.position
    shared = parser.type()
    parser.check_types(operands, [shared] * len(operands), start)
    return shared


def _flags(parser: OpParser) -> dict[str, Attribute]:
    """Such as `overflow<nsw>` and `exact`, and then the dictionary."""
    flags: dict[str, Attribute] = {}
    while word := parser.match(WORD):
        if parser.at("<"):
            text = parser.canonical(word.start(), parser.skip_group())
            flags[_FLAG_ATTRIBUTES.get(word[1], word[1])] = Opaque(f"#arith.{text}")
        else:
            flags[word[1]] = UNIT
    return parser.merged(flags, parser.optional_dictionary())


@_form("arith", "constant")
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


@_form(
    "arith",
    "addi subi muli divsi divui remsi remui floordivsi ceildivsi ceildivui maxsi minsi maxui minui andi ori "
    "xori shli shrsi shrui addf subf mulf divf remf negf maxf minf maximumf minimumf maxnumf minnumf",
)
@_form(
    "math",
    "abs absf absi ceil copysign cos ctlz ctpop cttz erf exp floor fma log powf round roundeven rsqrt sin "
    "sqrt tanh",
)
def _same_type(parser: OpParser, name: str) -> Parts:
    operands = parser.separated(parser.operand)
    attributes = _flags(parser)
    return Parts(operands, (_type_of(parser, operands),), attributes)


@_form("arith", "extsi extui trunci index_cast index_castui sitofp uitofp fptosi fptoui extf truncf bitcast")
@_form("tensor", "cast")
def _cast(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand()]
    attributes = _flags(parser)
    _type_of(parser, operands)
    parser.expect_word("to")
    return Parts(operands, (parser.type(),), attributes)


@_form("arith", "cmpi cmpf")
def _compare(parser: OpParser, name: str) -> Parts:
    word = parser.match(QUOTED) or parser.require(WORD, "a predicate")
    predicate = word[1].strip('"')
    if predicate not in PREDICATES[name]:
        raise parser.error(f"{predicate[:40]!r} is not a predicate of {name}", word.start())
    parser.expect(",")
    operands = parser.separated(parser.operand)
    attributes = parser.merged({"predicate": Number(PREDICATES[name].index(predicate), I64)}, _flags(parser))
    compared = _type_of(parser, operands)
    result = TensorType(I1, compared.shape) if isinstance(compared, TensorType) else I1
    return Parts(operands, (result,), attributes, types_guessed=isinstance(compared, OpaqueType))


@_form("arith", "select")
def _select(parser: OpParser, name: str) -> Parts:
    operands = parser.separated(parser.operand)
    attributes = parser.optional_dictionary()
    parser.expect(":")
    start = parser.position
    *condition, chosen = parser.separated(parser.type)
    parser.check_types(operands, [*(condition or [I1]), chosen, chosen], start)
    return Parts(operands, (chosen,), attributes)


def _integer(parser: OpParser) -> int:
    return int(parser.require(_INTEGER, "an integer")[1])


def _index(parser: OpParser) -> Value:
    start = parser.position
    value = parser.operand()
    parser.check_types([value], [INDEX], start)
    return value


def _sizes(parser: OpParser, operands: list[Value]) -> NumberArray:
    """`[1, %n]`. The values among them are added to `operands`."""

    def size() -> int:
        if not parser.at("%"):
            return _integer(parser)
        operands.append(_index(parser))
        return DYNAMIC

    return NumberArray(tuple(parser.bracketed("[", size)), I64)


@_form("tensor", "dim")
def _dim(parser: OpParser, name: str) -> Parts:
    attributes = parser.optional_dictionary()
    source = parser.operand()
    parser.expect(",")
    index = _index(parser)
    _type_of(parser, [source])
    return Parts((source, index), (INDEX,), attributes)


@_form("tensor", "empty")
def _empty(parser: OpParser, name: str) -> Parts:
    operands = parser.bracketed("(", lambda: _index(parser))
    attributes = parser.optional_dictionary()
    return Parts(operands, (_type_of(parser, ()),), attributes)


@_form("linalg", "init_tensor")
def _init_tensor(parser: OpParser, name: str) -> Parts:
    operands: list[Value] = []
    attributes = parser.merged({"static_sizes": _sizes(parser, operands)}, parser.optional_dictionary())
    return Parts(operands, (_type_of(parser, ()),), attributes)


@_form("tensor", "collapse_shape expand_shape")
def _reassociate(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand()]
    attributes = {"reassociation": parser.attribute()}
    if parser.accept_word("output_shape"):
        attributes["static_output_shape"] = _sizes(parser, operands)
    attributes = parser.merged(attributes, parser.optional_dictionary())
    _type_of(parser, operands[:1])
    parser.expect_word("into")
    return Parts(operands, (parser.type(),), attributes)


@_form("tensor", "pad")
def _pad(parser: OpParser, name: str) -> Parts:
    operands = [parser.operand()]
    parser.accept_word("nofold")
    attributes: dict[str, Attribute] = {}
    for side in ("low", "high"):
        parser.expect_word(side)
        attributes[f"static_{side}"] = _sizes(parser, operands)
    with parser.scope_of(name):
        body = parser.region()
    attributes = parser.merged(attributes, parser.optional_dictionary())
    _type_of(parser, operands[:1])
    parser.expect_word("to")
    return Parts(operands, (parser.type(),), attributes, (body,))


@_form("linalg", "index")
def _loop_index(parser: OpParser, name: str) -> Parts:
    attributes = parser.merged({"dim": Number(_integer(parser), I64)}, parser.optional_dictionary())
    return Parts((), (_type_of(parser, ()),), attributes)


def _ins_and_outs(parser: OpParser) -> tuple[list[Value], dict[str, Attribute]]:
    groups = []
    for keyword in ("ins", "outs"):
        group = []
        if parser.accept_word(keyword):
            parser.expect("(")
            group = parser.typed_operands()
            parser.expect(")")
        groups.append(group)
    return [*groups[0], *groups[1]], {SEGMENTS: NumberArray(tuple(map(len, groups)), I32)}


def _arrow_types(parser: OpParser) -> Sequence[Type]:
    if not parser.accept("->"):
        return ()
    return parser.result_types() if parser.at("(") else parser.separated(parser.type)


@_form("linalg", "generic")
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
    return Parts(operands, _arrow_types(parser), attributes, (body,))


def _named(parser: OpParser, name: str) -> Parts:
    def keyword_attribute(key: str) -> dict[str, Attribute]:
        if not parser.accept_word(key):
            return {}
        parser.expect("=")
        return {key: parser.attribute()}

    attributes = parser.merged(keyword_attribute("indexing_maps"), parser.optional_dictionary())
    operands, segments = _ins_and_outs(parser)
    axes = NAMED_LINALG[name]
    for more in (segments, keyword_attribute(axes or "indexing_maps"), parser.optional_dictionary()):
        attributes = parser.merged(attributes, more)
    if axes:
        return Parts(operands, [o.type for o in operands[-1:] if isinstance(o.type, TensorType)], attributes)
    results = _arrow_types(parser)
    return Parts(operands, results, parser.merged(attributes, keyword_attribute("indexing_maps")))


_FORMS.update(dict.fromkeys(NAMED_LINALG, _named))
