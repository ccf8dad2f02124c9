"""Custom forms of the parallel loops of `scf`, and of the loops and the branch of `affine`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tosa_verify.ir import AffineConstant, AffineDim, AffineMap, Block, Op, Value
from tosa_verify.mlir.attributes import I32, I64, INDEX, Array, Attribute, Number, NumberArray, joined
from tosa_verify.mlir.forms.control import assignments, named_region, result_list
from tosa_verify.mlir.forms.syntax import (
    affine_expressions,
    form,
    index_operand,
    integer,
    map_of_symbols,
    map_operands,
    sizes,
    type_of,
)
from tosa_verify.mlir.parse_ops import OpParser, Parts


def _body(
    parser: OpParser,
    name: str,
    counters: Sequence[str],
    carried: Sequence[str] = (),
    inits: Sequence[Value] = (),
) -> Block:
    return named_region(parser, name, [*counters, *carried], [*(Value(INDEX) for _ in counters), *inits])


def _ending_in(block: Block, terminator: Op) -> Block:
    """A terminator that does nothing is left out."""
    if not block.ops or block.ops[-1].name not in (terminator.name, "scf.yield"):
        block.ops = (*block.ops, terminator)
    return block


@form("scf", "forall")
def _forall(parser: OpParser, name: str) -> Parts:
    counters = parser.bracketed("(", parser.new_name)
    operands: list[Value] = []
    if parser.accept_word("in"):
        lower, step = (NumberArray((value,) * len(counters), I64) for value in (0, 1))
        upper = sizes(parser, operands, "(")
    else:
        parser.expect("=")
        lower = sizes(parser, operands, "(")
        parser.expect_word("to")
        upper = sizes(parser, operands, "(")
        parser.expect_word("step")
        step = sizes(parser, operands, "(")
    start = parser.position
    names, inits = assignments(parser) if parser.accept_word("shared_outs") else ([], [])
    results = result_list(parser)
    parser.check_types(inits, results, start)
    nothing = Op("scf.forall.in_parallel", (), (), {}, (Block((), (), ()),))
    body = _ending_in(_body(parser, name, counters, names, inits), nothing)
    bounds: dict[str, Attribute] = {"staticLowerBound": lower, "staticUpperBound": upper, "staticStep": step}
    return Parts([*operands, *inits], results, parser.merged(bounds, parser.optional_dictionary()), (body,))


@form("scf", "forall.in_parallel")
def _in_parallel(parser: OpParser, name: str) -> Parts:
    body = named_region(parser, name)
    return Parts((), (), parser.optional_dictionary(), (body,))


@form("scf", "parallel")
def _parallel(parser: OpParser, name: str) -> Parts:
    counters = parser.bracketed("(", parser.new_name)
    parser.expect("=")
    operands = parser.bracketed("(", lambda: index_operand(parser))
    for word in ("to", "step"):
        parser.expect_word(word)
        operands += parser.bracketed("(", lambda: index_operand(parser))
    if parser.accept_word("init"):
        operands += parser.bracketed("(", parser.operand)
    results = result_list(parser)
    body = _ending_in(_body(parser, name, counters), Op("scf.reduce", (), ()))
    return Parts(operands, results, parser.optional_dictionary(), (body,))


@form("scf", "reduce")
def _reduce(parser: OpParser, name: str) -> Parts:
    if not parser.accept("("):
        return Parts((), (), parser.optional_dictionary())
    operands = parser.operands()
    if parser.accept(")"):  # up to LLVM 17
        type_of(parser, operands)
    else:
        parser.expect(":")
        start = parser.position
        parser.check_types(operands, parser.separated(parser.type), start)
        parser.expect(")")
    regions = tuple(parser.separated(lambda: named_region(parser, name)))
    return Parts(operands, (), parser.optional_dictionary(), regions)


def _affine_bound(parser: OpParser, prefix: str, operands: list[Value]) -> Attribute:
    """A number, a value, or a map with its operands. The values are added to `operands`."""
    parser.accept_word(prefix)
    if parser.at("%"):
        operands.append(index_operand(parser))
        return AffineMap(1, (AffineDim(0),))
    if parser.peek() in "-0123456789":
        return AffineMap(0, (AffineConstant(integer(parser)),))
    bound = parser.attribute()
    operands += map_operands(parser)
    return bound


@form("affine", "for")
def _affine_for(parser: OpParser, name: str) -> Parts:
    counter = parser.new_name()
    parser.expect("=")
    operands: list[Value] = []
    bounds = {"lowerBoundMap": _affine_bound(parser, "max", operands)}
    parser.expect_word("to")
    bounds["upperBoundMap"] = _affine_bound(parser, "min", operands)
    bounds["step"] = Number(integer(parser) if parser.accept_word("step") else 1, INDEX)
    start = parser.position
    names, inits = assignments(parser) if parser.accept_word("iter_args") else ([], [])
    results = result_list(parser)
    parser.check_types(inits, results, start)
    body = _ending_in(_body(parser, name, [counter], names, inits), Op("affine.yield", (), ()))
    return Parts([*operands, *inits], results, parser.merged(bounds, parser.optional_dictionary()), (body,))


def _items(text: str) -> list[str]:
    """The parts between the commas that are in no parentheses."""
    items, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def _parallel_bounds(
    parser: OpParser, side: str, joining: str, operands: list[Value]
) -> dict[str, Attribute]:
    """`(0, max(%n, 1))`, as one map and the number of its results for each counter."""
    values, text = affine_expressions(parser, "(")
    operands += values
    groups = [
        _items(several[1]) if (several := re.fullmatch(rf"{joining}\s*\((.*)\)", item)) else [item]
        for item in _items(text)
    ]
    return {
        f"{side}BoundsMap": map_of_symbols(len(values), joined(each for group in groups for each in group)),
        f"{side}BoundsGroups": NumberArray(tuple(map(len, groups)), I32),
    }


@form("affine", "parallel")
def _affine_parallel(parser: OpParser, name: str) -> Parts:
    counters = parser.bracketed("(", parser.new_name)
    parser.expect("=")
    operands: list[Value] = []
    attributes = _parallel_bounds(parser, "lower", "max", operands)
    parser.expect_word("to")
    attributes |= _parallel_bounds(parser, "upper", "min", operands)
    steps = (
        parser.bracketed("(", lambda: integer(parser)) if parser.accept_word("step") else [1] * len(counters)
    )
    kinds = parser.bracketed("(", parser.attribute) if parser.accept_word("reduce") else []
    attributes |= {"steps": NumberArray(tuple(steps), I64), "reductions": Array(tuple(kinds))}
    results = result_list(parser)
    body = _ending_in(_body(parser, name, counters), Op("affine.yield", (), ()))
    return Parts(operands, results, parser.merged(attributes, parser.optional_dictionary()), (body,))


@form("affine", "if")
def _affine_if(parser: OpParser, name: str) -> Parts:
    condition = {"condition": parser.attribute()}
    operands, results = map_operands(parser), result_list(parser)
    then = _ending_in(named_region(parser, name), Op("affine.yield", (), ()))
    otherwise = Block((), (), ())
    if parser.accept_word("else"):
        otherwise = _ending_in(named_region(parser, name), Op("affine.yield", (), ()))
    return Parts(operands, results, parser.merged(condition, parser.optional_dictionary()), (then, otherwise))
