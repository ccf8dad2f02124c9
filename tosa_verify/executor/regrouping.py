"""Which ops of two programs count as parts of a sum that the other program may have regrouped."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from tosa_verify.executor.kernel import element_of
from tosa_verify.executor.slack import precision
from tosa_verify.ir import ElementType, Graph, Op, Value, element_type


def _named(dialect: str, names: str) -> frozenset[str]:
    return frozenset(f"{dialect}.{name}" for name in names.split())


MOVING = _named("tosa", "concat gather identity pad reshape reverse slice tile transpose") | _named(
    "tensor", "cast collapse_shape concat expand_shape extract_slice insert_slice pad"
)
_SUMS = _named("tosa", "conv2d conv3d depthwise_conv2d transpose_conv2d fully_connected matmul") | _named(
    "tosa", "avg_pool2d reduce_sum fft2d rfft2d"
)
_ADDS = _named("tosa", "add sub")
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
    sums = [_sums(graph, numbers) for graph in (source, target)]
    shared = set(sums[0].values()).intersection(sums[1].values())
    before, after = ({op for op, number in each.items() if number not in shared} for each in sums)
    in_target = _around(target, after)
    if before and not after:  # the sum may have been written out as single adds
        in_target = frozenset(op for op in _all_ops(target) if op.name in _ADDS and _is_integer(op))
    due, narrowest = (min(_accumulators(graph), key=precision, default=None) for graph in (source, target))
    narrows = due is not None and narrowest is not None and precision(narrowest) < precision(due)
    return Regrouping(_around(source, before), in_target, due if narrows else None)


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


def _accumulators(graph: Graph) -> Iterator[ElementType]:
    """The float ones. An add of two sums is one too."""
    summed: set[Value] = set()
    for op in _all_ops(graph):
        accumulator = _accumulator(op)
        if op.name in _ADDS and summed.issuperset(op.operands):
            accumulator = element_of(op.results[0])
        if accumulator is not None or (op.name in _LINEAR and not summed.isdisjoint(op.operands)):
            summed.update(op.results)
        if accumulator is not None and accumulator.is_float:
            yield accumulator


def _digest(attribute: Any) -> Hashable:
    if isinstance(attribute, np.ndarray):
        return attribute.shape, crc32(np.ascontiguousarray(attribute).data)
    return repr(attribute)


def _sums(graph: Graph, numbers: dict[Hashable, int]) -> dict[Op, int]:
    """Each sum, with a number that is the same for sums that are computed alike from the inputs."""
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
        if _accumulator(op) is not None:
            sums[op] = found
        return found

    sums: dict[Op, int] = {}
    if any(_accumulator(op) is not None for op in _all_ops(graph)):
        for op in graph.ops:
            number(op)
    return sums


def _around(graph: Graph, sums: set[Op]) -> frozenset[Op]:
    """`sums`, the linear ops that follow them, and the integer adds that make their operands."""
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
    feeding = {value for op in found for value in op.operands}
    for op in reversed(ops):
        if op.name in _LINEAR and not feeding.isdisjoint(op.results) and _is_integer(op):
            feeding.update(op.operands)
            found.add(op)
    return frozenset(found)
