"""Keeps the values that a function never uses alive through a compiler, and finds them again afterwards.

An op that no compiler knows takes them, just before the return. So a pass must keep each value, and the
op's operands say what became of it. Unlike more results, that changes no function's type and no call.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from tosa_verify.ir import ElementType, Graph, Op, TensorType, Value
from tosa_verify.mlir.forms import custom_form
from tosa_verify.mlir.parse_ops import FUNCTION, RETURN, OpParser

KEEPER_FLAG = "--allow-unregistered-dialect"
_KEEPER = "tosa_verify.keep"


def unused_values(ops: Sequence[Op], results: Sequence[Value] = ()) -> dict[Value, Op]:
    """The tensors and scalars that are computed from something and never used, each with its op."""
    used = {*results, *(value for op in ops for value in op.uses())}
    return {
        value: op
        for op in ops
        for value in op.results
        if op.operands and value not in used and isinstance(value.type, TensorType | ElementType)
    }


def _insertions(ops: Sequence[Op]) -> Iterator[tuple[Op, str]]:
    """Text to put in front of some ops of a function's body."""
    unused = unused_values(ops)
    if not unused or ops[-1].name != RETURN:
        return
    names = {value: value.name for value in unused}
    for number, op in enumerate(dict.fromkeys(op for value, op in unused.items() if not value.name)):
        yield op, f"%{_KEEPER}{number}:{len(op.results)} = "
        names |= {value: f"%{_KEEPER}{number}#{n}" for n, value in enumerate(op.results) if value in unused}
    types = ", ".join(str(value.type) for value in names)
    yield ops[-1], f'"{_KEEPER}"({", ".join(names.values())}) : ({types}) -> () '


def keeping_unused(text: str, file: str) -> str:
    """`text` with the keeping op in each function that needs one. No line changes its number."""
    parser = OpParser(text, file, 1, custom_form)
    functions = [
        op
        for top in parser.top_level()
        for op in top.walk()
        if op.name == FUNCTION and op not in parser.branching
    ]
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    insertions = sorted(
        (line_starts[op.location.line - 1] + op.location.column - 1, words)
        for function in functions
        for body in function.regions
        for op, words in _insertions(body.ops)
        if op.location
    )
    pieces, start = [], 0
    for position, words in insertions:
        pieces += [text[start:position], words]
        start = position
    return "".join([*pieces, text[start:]])


def returning_kept(graph: Graph) -> tuple[Graph, tuple[int, ...]]:
    """`graph` with the kept values as further results, and how many each keeping op had."""
    keepers = [op for op in graph.ops if op.name == _KEEPER]
    ops = tuple(op for op in graph.ops if op.name != _KEEPER)
    outputs = (*graph.outputs, *(value for op in keepers for value in op.operands))
    return replace(graph, ops=ops, outputs=outputs), tuple(len(op.operands) for op in keepers)
