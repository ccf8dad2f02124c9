"""Expressions on f16, and the results that their flags allow, as LLVM's language reference describes them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import ml_dtypes
import numpy as np

ARGUMENTS = ("a", "b", "c")
REWRITING = frozenset(("reassoc", "arcp", "contract"))
POISON = "poison"


class Node(NamedTuple):
    op: str
    flags: frozenset[str]
    operands: tuple[Expression, ...]


Expression = Node | str | float  # an op, an argument or a constant

# Float64 is wide enough that rounding its result to f16 gives the correctly rounded result.
_COMPUTE: Mapping[str, Callable[..., float]] = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.negf": np.negative,
    "math.floor": np.floor,
    "math.fma": lambda a, b, c: a * b + c,
    "narrowed": lambda a: float(ml_dtypes.float8_e5m2(a)),  # a `truncf` and an `extf`
}


def nodes_in(expression: Expression) -> Iterator[Node]:
    if isinstance(expression, Node):
        yield expression
        for operand in expression.operands:
            yield from nodes_in(operand)


def text_of(expression: Expression) -> str:
    lines: list[str] = []

    def emit(op: str) -> str:
        lines.append(f"  %{len(lines)} = {op}\n")
        return f"%{len(lines) - 1}"

    def value(each: Expression) -> str:
        if not isinstance(each, Node):
            return f"%{each}" if isinstance(each, str) else emit(f"arith.constant {each} : f16")
        operands = ", ".join(map(value, each.operands))
        flags = f" fastmath<{','.join(sorted(each.flags))}>" if each.flags else ""
        if each.op != "narrowed":
            return emit(f"{each.op} {operands}{flags} : f16")
        narrow = emit(f"arith.truncf {operands}{flags} : f16 to f8E5M2")
        return emit(f"arith.extf {narrow}{flags} : f8E5M2 to f16")

    result = value(expression)
    arguments = ", ".join(f"%{name}: f16" for name in ARGUMENTS)
    return f"func.func @main({arguments}) -> f16 {{\n{''.join(lines)}  return {result} : f16\n}}\n"


def _rewrites_of_two(outer: Node, side: int, inner: Node) -> Iterator[tuple[str, Expression]]:
    """`inner` is the operand on that side of `outer`."""
    other, (a, b) = outer.operands[1 - side], inner.operands
    common = outer.flags & inner.flags

    def new(op: str, *operands: Expression) -> Node:
        # The promise that there is no NaN or infinity was made of the old values alone.
        return Node(op, common - {"nnan", "ninf"}, operands)

    if outer.op == inner.op in ("arith.addf", "arith.mulf"):
        yield "reassoc", new(outer.op, a, new(outer.op, b, other))
        yield "reassoc", new(outer.op, b, new(outer.op, a, other))
    if (outer.op, side, inner.op, b) == ("arith.subf", 0, "arith.addf", other):
        yield "reassoc", a
    if outer.op in ("arith.addf", "arith.subf") and inner.op == "arith.mulf":
        if outer.op == "arith.subf":
            a, other = (new("arith.negf", a), other) if side else (a, new("arith.negf", other))
        yield "contract", Node("math.fma", common - {"ninf"}, (a, b, other))


def rewrites(expression: Expression, *, heed_flags: bool = True) -> Iterator[Expression]:
    """What one rewrite, anywhere in it, makes of it."""
    if not isinstance(expression, Node):
        return
    op, flags, operands = expression
    if op == "arith.mulf" and 1.0 in operands:
        yield operands[operands[0] == 1.0]
    if op == "narrowed" and ("contract" in flags or not heed_flags):
        yield operands[0]
    if op == "arith.divf" and operands[0] != 1.0 and ("arcp" in flags or not heed_flags):
        kept = flags - {"nnan", "ninf"}
        yield Node("arith.mulf", kept, (operands[0], Node(op, kept, (1.0, operands[1]))))
    for side, inner in enumerate(operands):
        if isinstance(inner, Node) and len(operands) == len(inner.operands) == 2:
            for needed, result in _rewrites_of_two(expression, side, inner):
                if needed in flags & inner.flags or not heed_flags:
                    yield result
        for result in rewrites(inner, heed_flags=heed_flags):
            yield Node(op, flags, (*operands[:side], result, *operands[side + 1 :]))


def forms_of(expression: Expression) -> set[Expression]:
    """It, and all that any number of rewrites make of it."""
    found, fresh = set[Expression](), {expression}
    while fresh:
        found |= fresh
        fresh = {result for each in fresh for result in rewrites(each)} - found
    return found


def _results_of_op(node: Node, operands: Sequence[str]) -> set[str]:
    if POISON in operands:
        return {POISON}
    numbers = list(map(float, operands))
    with np.errstate(all="ignore"):
        result = float(np.float16(_COMPUTE[node.op](*numbers)))
    for flag, is_ruled_out in (("nnan", math.isnan), ("ninf", math.isinf)):
        if flag in node.flags and any(map(is_ruled_out, (*numbers, result))):
            return {POISON}
    return {repr(result)}


def results(expression: Expression, arguments: Mapping[str, float]) -> set[str]:
    """What it may give as it is written. Numbers are held as text, which tells the zeros apart and equates NaNs."""
    if not isinstance(expression, Node):
        return {repr(arguments[expression] if isinstance(expression, str) else expression)}

    def with_either_zero(values: set[str]) -> set[str]:
        zeros = {"0.0", "-0.0"}
        return values | zeros if "nsz" in expression.flags and values & zeros else values

    choices = itertools.product(*(with_either_zero(results(each, arguments)) for each in expression.operands))
    return with_either_zero({each for operands in choices for each in _results_of_op(expression, operands)})
