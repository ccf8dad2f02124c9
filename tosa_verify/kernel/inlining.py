"""A call means what the callee's body means, with the call's operands for its arguments."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.memref import may_return_its_stack
from tosa_verify.ir import Block, Graph, Op, Value
from tosa_verify.kernel.calls import meaningful_attributes
from tosa_verify.kernel.rule import Rejected, require, rule
from tosa_verify.kernel.uses import callee_of
from tosa_verify.mlir import Module


def _types(values: Sequence[Value]) -> list[object]:
    return [value.type for value in values]


@rule
def called_body(call: Op, module: Module, scope: str) -> Graph:
    """The function whose body may take the place of `call`.

    Its types must be those of the call. Neither the call nor the function may have an attribute that affects a run.
    With `llvm.noundef`, for example, the call is undefined on a poison operand, and the body alone is not.
    """
    name = callee_of(call, module, scope)
    require(name is not None, "it is no call of a function with a body")
    callee = module.functions[name or ""]
    require(call.attributes.keys() <= {"callee", "no_inline"} and not call.regions, "the call is not plain")
    require(not meaningful_attributes(module.symbol(callee.name)), "the callee has attributes")
    require(
        (_types(call.operands), _types(call.results)) == (_types(callee.inputs), _types(callee.outputs)),
        "the call does not suit its callee",
    )
    require(not may_return_its_stack(callee), "the callee may return memory that ends with the call")
    return callee


def body_if_inlinable(op: Op, module: Module, scope: str) -> Graph | None:
    try:
        return called_body(op, module, scope)
    except Rejected:
        return None


class _Frame(NamedTuple):
    """One body that is being copied. When it ends, the copies of its `outputs` stand for the call's `results`."""

    ops: Iterator[Op]
    copies: dict[Value, Value]
    outputs: tuple[Value, ...] = ()
    results: tuple[Value, ...] = ()


def _fresh(values: Sequence[Value], copies: dict[Value, Value]) -> tuple[Value, ...]:
    copies.update((value, Value(value.type, value.name)) for value in values)
    return _copied(values, copies)


def _copied(values: Sequence[Value], copies: dict[Value, Value]) -> tuple[Value, ...]:
    return tuple(copies[value] for value in values)


@rule
def inlined(function: Graph, module: Module, callees: Container[str]) -> Graph:
    """A function that means the same, in which each call of one of `callees` is replaced by its `called_body`.

    `callees` must not call each other in a circle, or this does not end. Calls inside an op without a model stay.
    """
    scope = module.symbol(function.name).scope

    def block(old: Block, copies: dict[Value, Value], callees: Container[str]) -> Block:
        arguments, ops = _fresh(old.arguments, copies), []
        frames = [_Frame(iter(old.ops), copies)]  # not by recursion, since a chain of calls may be long
        while frames:
            frame = frames[-1]
            op = next(frame.ops, None)
            if op is None:
                frames.pop()
                if frames:
                    returned = _copied(frame.outputs, frame.copies)
                    frames[-1].copies.update(zip(frame.results, returned, strict=True))
                continue
            operands, callee = _copied(op.operands, frame.copies), body_if_inlinable(op, module, scope)
            if callee is not None and callee.name in callees:
                given = dict(zip(callee.inputs, operands, strict=True))
                frames.append(_Frame(iter(callee.ops), given, callee.outputs, op.results))
                continue
            inside = callees if op.name in BUILT_IN else ()
            regions = tuple(block(region, frame.copies, inside) for region in op.regions)
            results = _fresh(op.results, frame.copies)
            ops.append(replace(op, operands=operands, results=results, regions=regions))
        return Block(arguments, tuple(ops), _copied(old.results, copies))

    body = block(Block(function.inputs, function.ops, function.outputs), {}, callees)
    return replace(function, inputs=body.arguments, ops=body.ops, outputs=body.results)
