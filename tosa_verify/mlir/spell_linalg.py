"""How each LLVM spells the linalg, tensor and arith ops of the graph form."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tosa_verify.ir import AffineBinary, AffineConstant, AffineExpr, Opaque, TensorType
from tosa_verify.mlir.attributes import (
    DYNAMIC,
    I32,
    I64,
    Array,
    Attribute,
    Dense,
    Number,
    NumberArray,
    String,
)
from tosa_verify.mlir.draft import element_of, shape_of
from tosa_verify.mlir.spelling import Spelling
from tosa_verify.mlir.versions import OLD_SEGMENTS, PREDICATES, SEGMENTS


def _segments(spelling: Spelling, *sizes: int) -> None:
    if spelling.llvm < 16:
        spelling.attributes[OLD_SEGMENTS] = Dense(np.array(sizes), TensorType(I32, (len(sizes),)), "vector")
    else:
        spelling.attributes[OLD_SEGMENTS if spelling.llvm < 17 else SEGMENTS] = NumberArray(sizes, I32)


def _sizes(spelling: Spelling, sizes: Iterable[Any]) -> Attribute:
    dynamic = -1 if spelling.llvm < 16 else DYNAMIC
    if dynamic in (sizes := tuple(sizes)):
        raise spelling.cannot(f"a size of {dynamic}")
    return spelling.array(dynamic if size is None else size for size in sizes)


def _constant(spelling: Spelling) -> None:
    value = spelling.pending.pop("value")
    spelling.attributes["value"] = spelling.number(value, element_of(spelling.op.results[0]))


def _compare(spelling: Spelling) -> None:
    position = PREDICATES[spelling.name].index(spelling.pending.pop("predicate"))
    spelling.attributes["predicate"] = Number(position, I64)


def _index(spelling: Spelling) -> None:
    spelling.attributes["dim"] = spelling.number(spelling.pending.pop("dim"), I64)


def _empty(spelling: Spelling) -> None:
    if spelling.llvm < 16:
        spelling.attributes["static_sizes"] = _sizes(spelling, shape_of(spelling.op.results[0]) or ())


def _collapse(spelling: Spelling) -> None:
    groups = spelling.pending.pop("reassociation")
    spelling.attributes["reassociation"] = Array(
        tuple(Array(tuple(spelling.number(axis, I64) for axis in group)) for group in groups)
    )


def _expand(spelling: Spelling) -> None:
    _collapse(spelling)
    declared = shape_of(spelling.op.results[0]) or ()
    sizes = spelling.pending.pop("output_shape", None)
    if spelling.llvm < 19:
        if sizes is not None and (None in sizes or tuple(sizes) != declared):
            raise spelling.cannot("an output_shape that says more than the type")
    elif sizes is None and None in declared:
        raise spelling.cannot("a dynamic size that is to be inferred")
    else:
        spelling.attributes["static_output_shape"] = _sizes(spelling, declared if sizes is None else sizes)


def _pad(spelling: Spelling) -> None:
    low, high = tuple(spelling.pending.pop("low")), tuple(spelling.pending.pop("high"))
    spelling.attributes.update(static_low=_sizes(spelling, low), static_high=_sizes(spelling, high))
    _segments(spelling, 1, low.count(None), high.count(None))


def _generic(spelling: Spelling) -> None:
    def check_concrete(expression: AffineExpr) -> None:
        if isinstance(expression, AffineConstant):
            spelling.number(expression.value, I64)
        elif isinstance(expression, AffineBinary):
            check_concrete(expression.left)
            check_concrete(expression.right)

    maps = tuple(spelling.pending.pop("indexing_maps"))
    for affine_map in maps:
        for result in affine_map.results:
            check_concrete(result)
    iterators = [
        String(case) if spelling.llvm < 16 else Opaque(f"#linalg.iterator_type<{case}>")
        for case in spelling.pending.pop("iterator_types")
    ]
    spelling.attributes.update(indexing_maps=Array(maps), iterator_types=Array(tuple(iterators)))
    _segments(spelling, len(spelling.operands) - 1, 1)


SPELLERS: dict[str, Callable[[Spelling], None]] = {
    "arith.constant": _constant,
    "arith.cmpi": _compare,
    "arith.cmpf": _compare,
    "linalg.index": _index,
    "linalg.generic": _generic,
    "tensor.empty": _empty,
    "tensor.collapse_shape": _collapse,
    "tensor.expand_shape": _expand,
    "tensor.pad": _pad,
}
