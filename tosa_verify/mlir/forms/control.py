"""Custom forms of control flow and of variables."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ir import Block, Op, Type, Value
from tosa_verify.mlir.attributes import (
    I1,
    INDEX,
    UNIT,
    Attribute,
    Dense,
    String,
)
from tosa_verify.mlir.forms.syntax import form, type_of
from tosa_verify.mlir.parse_ops import OpParser, Parts


def assignments(parser: OpParser) -> tuple[list[str], list[Value]]:
    """`(%a = %x, %b = %y)`, or nothing: the names that a region gives to operands, and the operands."""

    def assignment() -> tuple[str, Value]:
        name = parser.new_name()
        parser.expect("=")
        return name, parser.operand()

    pairs = parser.bracketed("(", assignment) if parser.at("(") else []
    return [name for name, _ in pairs], [operand for _, operand in pairs]


def named_region(
    parser: OpParser, name: str, names: Sequence[str] = (), values: Sequence[Value] = ()
) -> Block:
    """Its arguments have `names` and the types of `values`, unless it lists them itself."""
    with parser.scope_of(name):
        arguments = [Value(value.type, given) for given, value in zip(names, values, strict=True)]
        for argument in arguments:
            parser.define(argument, parser.position)
        return parser.region(arguments)


def _yielding(block: Block) -> Block:
    """`scf` leaves out a yield of nothing."""
    if not block.ops or block.ops[-1].name != "scf.yield":
        block.ops = (*block.ops, Op("scf.yield", (), ()))
    return block


def result_list(parser: OpParser) -> Sequence[Type]:
    return parser.result_types() if parser.accept("->") else ()


def _condition(parser: OpParser) -> Value:
    start, condition = parser.position, parser.operand()
    parser.check_types([condition], [I1], start)
    return condition


@form("scf", "if")
def _if(parser: OpParser, name: str) -> Parts:
    condition, results = _condition(parser), result_list(parser)
    then = _yielding(named_region(parser, name))
    otherwise = _yielding(named_region(parser, name)) if parser.accept_word("else") else Block((), (), ())
    return Parts([condition], results, parser.optional_dictionary(), (then, otherwise))


@form("scf", "for")
def _for(parser: OpParser, name: str) -> Parts:
    flags: dict[str, Attribute] = {"unsignedCmp": UNIT} if parser.accept_word("unsigned") else {}
    counter = parser.new_name()
    parser.expect("=")
    bounds = [parser.operand()]
    for word in ("to", "step"):
        parser.expect_word(word)
        bounds.append(parser.operand())
    start = parser.position
    names, inits = assignments(parser) if parser.accept_word("iter_args") else ([], [])
    results = result_list(parser)
    counted = parser.type() if parser.accept(":") else INDEX
    parser.check_types([*bounds, *inits], [counted, counted, counted, *results], start)
    body = _yielding(named_region(parser, name, [counter, *names], [bounds[0], *inits]))
    return Parts([*bounds, *inits], results, parser.merged(flags, parser.optional_dictionary()), (body,))


@form("scf", "while")
@form("tosa", "while_loop")
def _while(parser: OpParser, name: str) -> Parts:
    names, inits = assignments(parser)
    results = parser.signature(inits).results
    before = named_region(parser, name, names, inits)
    parser.expect_word("do")
    regions = before, named_region(parser, name)
    return Parts(inits, results, parser.dictionary() if parser.accept_word("attributes") else {}, regions)


@form("scf", "condition")
def _loop_condition(parser: OpParser, name: str) -> Parts:
    parser.expect("(")
    condition = _condition(parser)
    parser.expect(")")
    attributes = parser.optional_dictionary()
    return Parts([condition, *parser.typed_operands()], (), attributes)


@form("tosa", "cond_if")
def _cond_if(parser: OpParser, name: str) -> Parts:
    condition = parser.operand()
    _, inputs = assignments(parser)  # each region names its arguments again
    if parser.at(":"):  # from LLVM 21 on
        type_of(parser, [condition])
    if parser.at("("):
        start, function_type = parser.position, parser.function_type()
        parser.check_types(inputs, function_type.inputs, start)
        results: Sequence[Type] = function_type.results
    else:
        results = result_list(parser)
    then = named_region(parser, name)
    regions = then, named_region(parser, name) if parser.accept_word("else") else Block((), (), ())
    return Parts([condition, *inputs], results, parser.optional_dictionary(), regions)


@form("cf", "assert")
def _assert(parser: OpParser, name: str) -> Parts:
    condition = _condition(parser)
    parser.expect(",")
    return Parts(
        [condition], (), parser.merged({"msg": String(parser.string())}, parser.optional_dictionary())
    )


def _named_variable(parser: OpParser) -> dict[str, Attribute]:
    return parser.merged({"name": String(parser.symbol_name())}, parser.optional_dictionary())


@form("tosa", "variable")
def _variable(parser: OpParser, name: str) -> Parts:
    attributes = _named_variable(parser)
    if not parser.accept("="):
        return Parts((), (), parser.merged(attributes, {"type": type_of(parser, ())}))
    initial = parser.attribute()
    typed: dict[str, Attribute] = {"type": initial.type} if isinstance(initial, Dense) else {}
    return Parts((), (), parser.merged(attributes, {"initial_value": initial, **typed}))


@form("tosa", "variable_read variable.read")
def _variable_read(parser: OpParser, name: str) -> Parts:
    attributes = _named_variable(parser)
    return Parts((), (type_of(parser, ()),), attributes)


@form("tosa", "variable_write variable.write")
def _variable_write(parser: OpParser, name: str) -> Parts:
    attributes = _named_variable(parser)
    parser.expect(",")
    return Parts(parser.typed_operands(), (), attributes)
