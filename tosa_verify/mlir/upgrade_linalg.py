"""Brings each era's linalg, tensor and arith ops to the form of `ir.opdefs`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tosa_verify.ir import (
    AffineBinary,
    AffineConstant,
    AffineExpr,
    AffineMap,
    Op,
    Opaque,
    TensorType,
)
from tosa_verify.ir.linalg import NAMED_OPS, expand_broadcast, expand_named, expand_transpose
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.mlir.attributes import DYNAMIC, UNIT, Array, Attribute
from tosa_verify.mlir.draft import Draft, affine_maps, each, enum, integer, integers, number, shape_of
from tosa_verify.mlir.versions import NAMED_LINALG, OLD_SEGMENTS, PREDICATES, SEGMENTS

_ITERATOR = enum("linalg.iterator_type", "parallel reduction")
_SIGNED_CAST = enum("linalg.type_fn", "cast_signed")
_NO_FLAGS = {"fastmath": Opaque("#arith.fastmath<none>"), "overflowFlags": Opaque("#arith.overflow<none>")}


def drop_empty_flags(draft: Draft) -> None:
    for key, nothing in _NO_FLAGS.items():
        if draft.written.get(key) == nothing:
            del draft.written[key]


def has_one_tensor_output(op: Op) -> bool:
    segments = op.attributes.get(SEGMENTS) or op.attributes.get(OLD_SEGMENTS)
    if segments and integers(segments) != (len(op.operands) - 1, 1):
        return False
    return len(op.results) == 1 and isinstance(op.results[0].type, TensorType)


def _segments(draft: Draft) -> tuple[int, ...] | None:
    return draft.take(SEGMENTS, integers) or draft.take(OLD_SEGMENTS, integers)


def _sizes(attribute: Attribute) -> tuple[int | None, ...] | None:
    sizes = integers(attribute)
    dynamic = -1 if isinstance(attribute, Array) else DYNAMIC  # only LLVM 15 has lists
    return None if sizes is None else tuple(None if size == dynamic else size for size in sizes)


def _constant(draft: Draft) -> None:
    if value := draft.take("value", number):
        draft.attributes["value"] = value.value
        if value.type != draft.op.results[0].type:
            draft.malformed(
                f"its value is of type {value.type}, but its result of {draft.op.results[0].type}"
            )


def _compare(draft: Draft) -> None:
    names: dict[int | None, str] = dict(enumerate(PREDICATES[draft.op.name]))
    draft.move("predicate", lambda attribute: names.get(integer(attribute)))


def _empty(draft: Draft) -> None:
    sizes = draft.take("static_sizes", _sizes)
    if sizes is not None and sizes != shape_of(draft.op.results[0]):
        draft.malformed(f"its sizes contradict its type {draft.op.results[0].type}")


def _reassociate(draft: Draft) -> None:
    draft.move("reassociation", lambda groups: each(groups, integers))
    if draft.op.name == "tensor.expand_shape":
        draft.move("static_output_shape", _sizes, "output_shape")
        _check_open_sizes(draft, draft.attributes.get("output_shape", ()).count(None))


def _pad(draft: Draft) -> None:
    draft.take("nofold", lambda attribute: attribute == UNIT or None)
    draft.move("static_low", _sizes, "low")
    draft.move("static_high", _sizes, "high")
    low, high = (draft.attributes.get(side, ()).count(None) for side in ("low", "high"))
    if _segments(draft) not in (None, (1, low, high)):
        draft.malformed("its operand segments contradict its open sizes")
    _check_open_sizes(draft, low + high)


def _check_open_sizes(draft: Draft, count: int) -> None:
    if not draft.written and len(draft.operands) != 1 + count:
        draft.malformed(f"it leaves {count} sizes open, but has {len(draft.operands) - 1} operands for them")


def _generic(draft: Draft) -> None:
    _segments(draft)
    draft.move("indexing_maps", affine_maps)
    draft.move("iterator_types", lambda iterators: each(iterators, _ITERATOR))


def _named(draft: Draft) -> None:
    op = draft.op
    _segments(draft)
    draft.take("cast", _SIGNED_CAST)
    if op.name in NAMED_OPS:
        window: dict[str, Any] = {}
        if NAMED_OPS[op.name].windows:
            window = {key: draft.take(key, integers) for key in ("strides", "dilations")}
        generic = expand_named(op.name, op.operands, op.results[0], location=op.location, **window)
    else:
        axes = draft.take(NAMED_LINALG[op.name], integers)
        if axes is None or len(op.operands) != 2:
            draft.malformed(f"takes two operands and the attribute '{NAMED_LINALG[op.name]}'")
            return
        expand = expand_transpose if op.name == "linalg.transpose" else expand_broadcast
        generic = expand(op.operands[0], op.operands[1], op.results[0], axes, op.location)
    draft.attributes.update(generic.attributes)
    if op.name in ("linalg.matmul", "linalg.batch_matmul"):  # from LLVM 20 on these may choose their maps
        draft.move("indexing_maps", affine_maps)
    memoized = draft.take("linalg.memoized_indexing_maps", affine_maps)
    if memoized is not None and MALFORMED not in draft.attributes:
        maps = draft.attributes["indexing_maps"]
        if list(map(_linear_map, memoized)) != list(map(_linear_map, maps)):
            draft.malformed("its memoized indexing maps contradict its strides and dilations")
    op.name, op.spelling, op.regions = generic.name, op.name, op.regions or generic.regions


def _linear_map(affine_map: AffineMap) -> object:
    return affine_map.dimensions, [_linear(result) for result in affine_map.results]


def _linear(expression: AffineExpr) -> dict[AffineExpr | None, int]:
    """The coefficient of each dimension or other term; None has the constant."""
    terms: dict[AffineExpr | None, int] = {expression: 1}
    if isinstance(expression, AffineConstant):
        terms = {None: expression.value}
    elif isinstance(expression, AffineBinary):
        left, right = _linear(expression.left), _linear(expression.right)
        if expression.operator == "+":
            terms = {term: left.get(term, 0) + right.get(term, 0) for term in left | right}
        elif expression.operator == "*":
            factor, other = (left, right) if left.keys() <= {None} else (right, left)
            terms = {term: coefficient * factor.get(None, 0) for term, coefficient in other.items()}
    return {term: coefficient for term, coefficient in terms.items() if coefficient}


UPGRADES: dict[str, Callable[[Draft], None]] = {
    "arith.constant": _constant,
    "arith.cmpi": _compare,
    "arith.cmpf": _compare,
    "tensor.empty": _empty,
    "tensor.collapse_shape": _reassociate,
    "tensor.expand_shape": _reassociate,
    "tensor.pad": _pad,
    "linalg.index": lambda draft: draft.move("dim", integer),
    "linalg.generic": _generic,
    **dict.fromkeys(NAMED_LINALG, _named),
}
