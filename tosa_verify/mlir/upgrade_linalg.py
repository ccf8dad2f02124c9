"""Brings each era's linalg, tensor and arith ops to the form that `dialects` declares."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tosa_verify.dialects.linalg.named import (
    ELEMENTWISE_KINDS,
    ELEMENTWISE_OPS,
    NAMED_OPS,
    expand_broadcast,
    expand_contract,
    expand_dot,
    expand_elementwise,
    expand_map,
    expand_named,
    expand_random_fill,
    expand_reduce,
    expand_transpose,
)
from tosa_verify.ir import (
    AffineBinary,
    AffineConstant,
    AffineExpr,
    AffineMap,
    Op,
    Opaque,
)
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.mlir.attributes import DYNAMIC, UNIT, Array, Attribute
from tosa_verify.mlir.draft import (
    Draft,
    affine_maps,
    each,
    element_of,
    enum,
    integer,
    integers,
    number,
    shape_of,
    string,
)
from tosa_verify.mlir.versions import IN_MEMORY, NAMED_LINALG, OLD_SEGMENTS, SEGMENTS, predicates

_ITERATOR = enum("linalg.iterator_type", "parallel reduction")
_SIGNED_CAST = enum("linalg.type_fn", "cast_signed")
_CAST = enum("linalg.type_fn", "cast_signed cast_unsigned")
_KINDS = " ".join(ELEMENTWISE_KINDS)
# Up to LLVM 20 these two took the place of `linalg.elementwise`. Each has its enum, and its default function.
_ELEMWISE = {
    "linalg.elemwise_unary": (enum("linalg.unary_fn", _KINDS), "exp"),
    "linalg.elemwise_binary": (enum("linalg.binary_fn", _KINDS), "add"),
}
_MATMULS = ("linalg.matmul", "linalg.batch_matmul", "linalg.batch_reduce_matmul")
# Any other op ignores `cast`. So does LLVM 22's `batch_reduce_matmul`, although it declares it.
_TAKE_A_CAST = {
    "linalg.matmul",
    "linalg.batch_matmul",
    *_ELEMWISE,
    "linalg.contract",
    "linalg.copy",
    "linalg.matmul_transpose_a",
    "linalg.matmul_transpose_b",
}
_MEMOIZED_MAPS = "linalg.memoized_indexing_maps"


def _has_tensor_outs(draft: Draft) -> bool:
    """Whether it is a linalg op on tensors, whose last operands are the initial values of its results."""
    op, outs = draft.op, len(draft.op.results)
    if any(element_of(value).kind == "other" for value in op.operands):  # a memref, say
        return False
    segments = _segments(draft)
    if not outs or outs > len(op.operands) or segments not in (None, (len(op.operands) - outs, outs)):
        draft.malformed(f"it has {outs} results, but not as many outs")
        return False
    return True


def _segments(draft: Draft) -> tuple[int, ...] | None:
    return draft.take(SEGMENTS, integers) or draft.take(OLD_SEGMENTS, integers)


def _offsets(attribute: Attribute, dynamic: int = DYNAMIC) -> tuple[int | None, ...] | None:
    entries = integers(attribute)
    return None if entries is None else tuple(None if entry == dynamic else entry for entry in entries)


def _sizes(attribute: Attribute) -> tuple[int | None, ...] | None:
    return _offsets(attribute, -1 if isinstance(attribute, Array) else DYNAMIC)  # only LLVM 15 has lists


def _constant(draft: Draft) -> None:
    if value := draft.take("value", number):
        draft.attributes["value"] = value.value
        if value.type != draft.op.results[0].type:
            draft.malformed(
                f"its value is of type {value.type}, but its result of {draft.op.results[0].type}"
            )


def _compare(draft: Draft) -> None:
    names: dict[int | None, str] = dict(enumerate(predicates(draft.op.name)))
    draft.move("predicate", lambda attribute: names.get(integer(attribute)))


def _empty(draft: Draft) -> None:
    draft.move(IN_MEMORY, lambda attribute: attribute == UNIT or None, "in_memory")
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
        draft.malformed("its operands contradict its open sizes")
    _check_open_sizes(draft, low + high)


def _slice(draft: Draft) -> None:
    tensors = (1,) if draft.op.name == "tensor.extract_slice" else (1, 1)
    for key, convert in (("offsets", _offsets), ("sizes", _sizes), ("strides", _offsets)):
        draft.move(f"static_{key}", convert, key)
    counts = (draft.attributes.get(key, ()).count(None) for key in ("offsets", "sizes", "strides"))
    if _segments(draft) not in (None, (*tensors, *counts)):
        draft.malformed("its operands contradict its open offsets, sizes and strides")


def _check_open_sizes(draft: Draft, count: int) -> None:
    if not draft.written and len(draft.operands) != 1 + count:
        draft.malformed(f"it leaves {count} sizes open, but has {len(draft.operands) - 1} operands for them")


def _generic(draft: Draft) -> None:
    if not _has_tensor_outs(draft):
        return
    draft.take("doc", string)
    draft.take(
        "library_call", string
    )  # a function that a back end may call, and that must do what the body says
    draft.take(_MEMOIZED_MAPS, affine_maps)  # left over from a named op; a generic never reads it
    draft.move("indexing_maps", affine_maps)
    draft.move("iterator_types", lambda iterators: each(iterators, _ITERATOR))


def _become(draft: Draft, generic: Op) -> None:
    op = draft.op
    draft.attributes.update(generic.attributes)
    op.name, op.spelling, op.regions = generic.name, op.name, generic.regions


def _with_body(draft: Draft) -> None:
    op = draft.op
    if len(op.regions) != 1 or not _has_tensor_outs(draft):
        return
    if op.name == "linalg.map":
        _become(draft, expand_map(op.operands, op.results, op.regions[0], op.location))
    elif (axes := draft.take("dimensions", integers)) is not None:
        _become(draft, expand_reduce(op.operands, op.results, axes, op.regions[0], op.location))


def _expansion(draft: Draft) -> Op | None:
    """That of a named op. None if its attributes do not say which."""
    op, result = draft.op, draft.op.results[0]
    unsigned = draft.take("cast", _CAST if op.name in _TAKE_A_CAST else _SIGNED_CAST) == "cast_unsigned"
    if named := NAMED_OPS.get(op.name):
        window: dict[str, Any] = {}
        if named.windows and named.strided:
            window = {key: draft.take(key, integers) for key in ("strides", "dilations")}
        return expand_named(op.name, op.operands, result, unsigned=unsigned, location=op.location, **window)
    if op.name in ELEMENTWISE_OPS:
        return expand_elementwise(op.name, op.operands, result, op.location)
    if op.name == "linalg.elementwise":
        kind = draft.take("kind", enum("linalg.elementwise_kind", _KINDS))
        return expand_elementwise(op.name, op.operands, result, op.location, kind=kind) if kind else None
    if op.name in _ELEMWISE:
        functions, default = _ELEMWISE[op.name]
        if not (kind := draft.take("fun", functions) if "fun" in draft.written else default):
            return None
        return expand_elementwise(
            op.name, op.operands, result, op.location, kind=kind, cast_signed=not unsigned
        )
    if op.name == "linalg.contract":
        maps = draft.take("indexing_maps", affine_maps)
        return expand_contract(op.operands, result, maps, op.location, unsigned=unsigned) if maps else None
    if op.name == "linalg.fill_rng_2d":
        return expand_random_fill(op.operands, result, op.location)
    if op.name == "linalg.dot":
        return expand_dot(op.operands, result, op.location)
    axes = draft.take(NAMED_LINALG[op.name], integers)
    if axes is None or len(op.operands) != 2:
        draft.malformed(f"takes two operands and the attribute '{NAMED_LINALG[op.name]}'")
        return None
    expand = expand_transpose if op.name == "linalg.transpose" else expand_broadcast
    return expand(op.operands[0], op.operands[1], result, axes, op.location)


def _named(draft: Draft) -> None:
    op = draft.op
    if not _has_tensor_outs(draft) or len(op.results) != 1 or (generic := _expansion(draft)) is None:
        return
    draft.attributes.update(generic.attributes)
    if op.name == "linalg.elementwise":
        draft.move("indexing_maps", affine_maps)
    elif op.name in _MATMULS:  # from LLVM 20 on these may choose their maps
        draft.move("indexing_maps", affine_maps)
        maps = zip(*(each.attributes.get("indexing_maps", ()) for each in (draft, generic)), strict=False)
        if not all({*chosen.results} <= {*usual.results} for chosen, usual in maps):
            draft.malformed("an indexing map names a loop that is not its operand's")
    memoized = draft.take(_MEMOIZED_MAPS, affine_maps)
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


UPGRADES: dict[str, Callable[[Draft], object]] = {
    "arith.constant": _constant,
    "arith.cmpi": _compare,
    "arith.cmpf": _compare,
    "ub.poison": lambda draft: draft.take("value", lambda value: value == Opaque("#ub.poison") or None),
    "tensor.empty": _empty,
    "tensor.collapse_shape": _reassociate,
    "tensor.expand_shape": _reassociate,
    "tensor.pad": _pad,
    "tensor.extract_slice": _slice,
    "tensor.insert_slice": _slice,
    "tensor.parallel_insert_slice": _slice,
    "tensor.concat": lambda draft: draft.move("dim", integer, "axis"),
    "cf.assert": lambda draft: draft.move("msg", string),
    "linalg.map": _with_body,
    "linalg.reduce": _with_body,
    "linalg.index": lambda draft: draft.move("dim", integer),
    "linalg.generic": _generic,
    **dict.fromkeys(NAMED_LINALG, _named),
}
