"""Which ops of two programs count as parts of a sum that the other program may have regrouped."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from tosa_verify.executor.kernel import element_of
from tosa_verify.executor.numerics import Array
from tosa_verify.executor.slack import precision
from tosa_verify.ir import ElementType, Graph, Op, Value, element_type


def _named(dialect: str, names: str) -> frozenset[str]:
    return frozenset(f"{dialect}.{name}" for name in names.split())


MOVING = _named(
    "tosa", "concat gather identity pad reshape reverse row_gather slice tile transpose"
) | _named("tensor", "cast collapse_shape concat expand_shape extract_slice insert_slice pad")
_SUMS = _named("tosa", "conv2d conv3d depthwise_conv2d transpose_conv2d fully_connected matmul") | _named(
    "tosa", "avg_pool2d avg_pool2d_adaptive matmul_t reduce_sum fft2d rfft2d"
)
_MOST_FOLDED = 1 << 16  # larger constants are weights
_ADDS = _named("tosa", "add sub")
_PRODUCTS = ("tosa.mul", "arith.mulf")
_LINEAR = (
    MOVING
    | _ADDS
    | _named("tosa", "cast mul negate")
    | _named("arith", "addf subf mulf divf negf extf truncf")
    | {"math.fma", "tensor.extract"}
)


@dataclass(frozen=True, slots=True)
class Regrouping:
    """`source` and `target` have each program's sums that the other lacks, with the ops that scale or add to them.

    `due` is the source's narrowest float accumulator, if the target has a narrower one.
    """

    source: frozenset[Op]
    target: frozenset[Op]
    due: ElementType | None


def regrouping(source: Graph, target: Graph) -> Regrouping:
    numbers: dict[Hashable, int] = {}
    ours, theirs = (_numbered(graph, numbers) for graph in (source, target))
    shared = set(ours.values()).intersection(theirs.values())

    def own_sums(numbered: dict[Op, int]) -> set[Op]:
        return {op for op, number in numbered.items() if number not in shared and _accumulator(op)}

    def absorbed(graph: Graph, numbered: dict[Op, int]) -> set[Op]:
        """Float ops after a sum that both have, which the other program may have folded into a copy of it."""
        following = _around(graph, set(filter(_accumulator, numbered)))
        return {op for op in following if numbered[op] not in shared and op.results and not _is_integer(op)}

    before, after = own_sums(ours), own_sums(theirs)
    in_source = _around(source, before).union(absorbed(source, ours) if after else ())
    in_target = _around(target, after).union(absorbed(target, theirs) if before else ())
    if before and not after:  # the sum may have been written out as single adds
        in_target |= frozenset(op for op in _all_ops(target) if op.name in _ADDS and _is_integer(op))
    due = min(_accumulators(source, through_any_op=True), key=precision, default=None)
    narrowest = min(_accumulators(target, through_any_op=False), key=precision, default=None)
    narrows = due is not None and narrowest is not None and precision(narrowest) < precision(due)
    return Regrouping(in_source, in_target, due if narrows else None)


def new_constants(source: Graph, target: Graph) -> Array:
    """The finite floats in those constants of the target that the source lacks, in order."""

    def constants(graph: Graph) -> dict[Hashable, Any]:
        ops = (op for op in _all_ops(graph) if op.name in ("tosa.const", "arith.constant"))
        given = (op.attributes.get("values", op.attributes.get("value")) for op in ops if not _is_integer(op))
        return {_digest(each): each for each in given if isinstance(each, float | np.ndarray)}

    known = constants(source)
    parts = (np.ravel(each) for digest, each in constants(target).items() if digest not in known)
    numbers = np.concatenate([np.empty(0), *(part for part in parts if part.size <= _MOST_FOLDED)])
    return np.unique(numbers[np.isfinite(numbers)])


def _all_ops(graph: Graph) -> Iterator[Op]:
    return (inner for op in graph.ops for inner in op.walk())


def _is_integer(op: Op) -> bool:
    return element_of(op.results[0]).is_integer


def _accumulator(op: Op) -> ElementType | None:
    """The type in which `op` adds up its terms, if it is a sum."""
    if op.name == "linalg.generic" and "reduction" in op.attributes.get("iterator_types", ()):
        adding = (inner for inner in op.walk() if inner.name in ("arith.addf", "arith.addi", "math.fma"))
        return next((element_of(inner.results[0]) for inner in reversed(list(adding))), None)
    if op.name not in _SUMS and not (op.name == "tosa.resize" and op.attributes.get("mode") == "BILINEAR"):
        return None
    element: ElementType = op.attributes.get("acc_type") or element_of(op.results[0])
    return element_type("f32") if (op.name, element.name) == ("tosa.reduce_sum", "bf16") else element


def _accumulators(graph: Graph, *, through_any_op: bool) -> Iterator[ElementType]:
    """The float ones. An add of two sums is one too; an op between them may be one that a pass drops."""
    summed: set[Value] = set()
    for op in _all_ops(graph):
        accumulator = _accumulator(op)
        if op.name in _ADDS and summed.issuperset(op.operands):
            accumulator = element_of(op.results[0])
        if accumulator is not None or (
            (through_any_op or op.name in _LINEAR) and not summed.isdisjoint(op.operands)
        ):
            summed.update(op.results)
        if accumulator is not None and accumulator.is_float:
            yield accumulator


def _digest(attribute: Any) -> Hashable:
    if isinstance(attribute, np.ndarray):
        return attribute.shape, crc32(np.ascontiguousarray(attribute).data)
    return repr(attribute)


def _numbered(graph: Graph, numbers: dict[Hashable, int]) -> dict[Op, int]:
    """If there is a sum, each op with a number that is the same for ops that are computed alike from the inputs."""
    of_value: dict[Value, Hashable] = {value: ("input", n) for n, value in enumerate(graph.inputs)}

    def number(op: Op) -> int:
        regions = []
        for block in op.regions:
            of_value.update((value, ("argument", n)) for n, value in enumerate(block.arguments))
            regions.append((*map(number, block.ops), *map(of_value.get, block.results)))
        attributes = tuple((name, _digest(value)) for name, value in sorted(op.attributes.items()))
        operands, elements = tuple(map(of_value.get, op.operands)), tuple(map(element_of, op.results))
        found = numbers.setdefault((op.name, attributes, operands, elements, *regions), len(numbers))
        of_value.update((value, (found, n)) for n, value in enumerate(op.results))
        numbered[op] = found
        return found

    numbered: dict[Op, int] = {}
    if any(_accumulator(op) is not None for op in _all_ops(graph)):
        for op in graph.ops:
            number(op)
    return numbered


def _around(graph: Graph, sums: set[Op]) -> frozenset[Op]:
    """`sums`, the linear ops that follow them, and the products and integer adds that make their terms."""
    ops, following = list(_all_ops(graph)), set[Value]()
    found: set[Op] = set()

    def follow(op: Op) -> None:
        if op.name == "linalg.generic" and op not in sums:
            (body,) = op.regions
            following.update(a for a, x in zip(body.arguments, op.operands, strict=False) if x in following)
            for inner in body.ops:
                follow(inner)
            following.update(r for r, x in zip(op.results, body.results, strict=False) if x in following)
        elif op in sums or ((op.name in _LINEAR or op.regions) and not following.isdisjoint(op.uses())):
            following.update(op.results)
            found.update(op.walk())

    for op in ops if sums else ():
        follow(op)
    feeding, factors = ({value for op in each for value in op.operands} for each in (found, sums))
    for op in reversed(ops):
        if op.name in _LINEAR and not feeding.isdisjoint(op.results) and _is_integer(op):
            feeding.update(op.operands)
            found.add(op)
        elif op.name in _PRODUCTS and not factors.isdisjoint(op.results):
            factors.update(op.operands)
            found.add(op)
    return frozenset(found)
