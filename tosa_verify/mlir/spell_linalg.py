"""How each LLVM spells the linalg, tensor and arith ops of the graph form."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import AffineBinary, AffineConstant, AffineExpr, Opaque, TensorType
from tosa_verify.mlir.attributes import (
    DYNAMIC,
    I32,
    I64,
    UNIT,
    Array,
    Attribute,
    Dense,
    Number,
    NumberArray,
    String,
)
from tosa_verify.mlir.draft import element_of, shape_of
from tosa_verify.mlir.spelling import Spelling
from tosa_verify.mlir.versions import (
    FLAGS_SINCE,
    IN_MEMORY,
    LOOP_FLAGS,
    OLD_SEGMENTS,
    OVERFLOW_SINCE,
    ROUNDING_MODES,
    SEGMENTS,
    UNIT_FLAGS,
    UNSIGNED_LOOPS_SINCE,
    predicates,
)


def _segments(spelling: Spelling, *sizes: int) -> None:
    if spelling.llvm < 16:
        spelling.attributes[OLD_SEGMENTS] = Dense(np.array(sizes), TensorType(I32, (len(sizes),)), "vector")
    else:
        spelling.attributes[OLD_SEGMENTS if spelling.llvm < 17 else SEGMENTS] = NumberArray(sizes, I32)


def _sizes(spelling: Spelling, sizes: Iterable[Any], *, may_be_negative: bool = False) -> Attribute:
    dynamic = -1 if spelling.llvm < 16 and not may_be_negative else DYNAMIC
    if dynamic in (sizes := tuple(sizes)):
        raise spelling.cannot(f"a size of {dynamic}")
    return spelling.array(dynamic if size is None else size for size in sizes)


def _constant(spelling: Spelling) -> None:
    value, result = spelling.pending.pop("value"), spelling.op.results[0]
    if isinstance(result.type, TensorType):
        spelling.attributes["value"] = spelling.dense(value, result)
    else:
        spelling.attributes["value"] = spelling.number(value, element_of(result))


def _overflow(spelling: Spelling) -> None:
    if flags := spelling.pending.pop("overflow", ()):
        if spelling.llvm < OVERFLOW_SINCE[spelling.name]:
            raise spelling.cannot("overflow flags here")
        spelling.attributes["overflowFlags"] = Opaque(f"#arith.overflow<{', '.join(flags)}>")


def spell_flags(spelling: Spelling) -> None:
    """Those of an `arith` or `math` op, other than its overflow flags."""
    for flag, since in FLAGS_SINCE.items():
        if not (value := spelling.pending.pop(flag, None)):
            continue
        if spelling.llvm < since:
            raise spelling.cannot(f"the attribute '{flag}'")
        if flag == "fastmath":
            spelling.attributes[flag] = Opaque(f"#arith.fastmath<{','.join(value)}>")
        elif flag == "rounding":
            spelling.attributes["roundingmode"] = Number(ROUNDING_MODES.index(value), I32)
        else:
            spelling.attributes[UNIT_FLAGS[flag]] = UNIT


def _strings(spelling: Spelling) -> None:
    for key in BUILT_IN[spelling.name].required:
        spelling.attributes[key] = String(spelling.pending.pop(key))


def _compare(spelling: Spelling) -> None:
    position = predicates(spelling.name).index(spelling.pending.pop("predicate"))
    spelling.attributes["predicate"] = Number(position, I64)


def _index(spelling: Spelling) -> None:
    spelling.attributes["dim"] = spelling.number(spelling.pending.pop("dim"), I64)


def _empty(spelling: Spelling) -> None:
    if spelling.pending.pop("in_memory", False):
        spelling.attributes[IN_MEMORY] = UNIT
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


def _slice(spelling: Spelling) -> None:
    lists = {key: tuple(spelling.pending.pop(key)) for key in ("offsets", "sizes", "strides")}
    for key, entries in lists.items():
        spelling.attributes[f"static_{key}"] = _sizes(spelling, entries, may_be_negative=key != "sizes")
    tensors = (1,) if spelling.name == "tensor.extract_slice" else (1, 1)
    _segments(spelling, *tensors, *(entries.count(None) for entries in lists.values()))


def _concat(spelling: Spelling) -> None:
    spelling.attributes["dim"] = spelling.number(spelling.pending.pop("axis"), I64)


def _splat(spelling: Spelling) -> None:
    if spelling.llvm < 18 and len(spelling.operands) > 1:
        raise spelling.cannot("a splat of dynamic size")


def _loop(spelling: Spelling) -> None:
    if spelling.pending.get("unsigned") and spelling.llvm < UNSIGNED_LOOPS_SINCE:
        raise spelling.cannot("an unsigned loop")
    for flag, written in LOOP_FLAGS.items():
        if spelling.pending.pop(flag, False):
            spelling.attributes[written] = UNIT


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
    outs = len(spelling.op.results)
    _segments(spelling, len(spelling.operands) - outs, outs)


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
    "tensor.extract_slice": _slice,
    "tensor.insert_slice": _slice,
    "tensor.concat": _concat,
    "tensor.splat": _splat,
    "scf.for": _loop,
    **dict.fromkeys(OVERFLOW_SINCE, _overflow),
    **dict.fromkeys(("cf.assert", "tosa.variable_read", "tosa.variable_write"), _strings),
}
