"""How each LLVM spells the TOSA ops of the graph form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import ElementType, Opaque, TensorType
from tosa_verify.mlir.attributes import (
    F32,
    I1,
    I8,
    I16,
    I32,
    I64,
    INDEX,
    NOT_CONSTANT,
    Attribute,
    Dense,
    Number,
    String,
    joined,
)
from tosa_verify.mlir.draft import element_of, shape_of
from tosa_verify.mlir.parse_attributes import tosa_enum
from tosa_verify.mlir.spelling import Spelling
from tosa_verify.mlir.upgrade import ranks_differ
from tosa_verify.mlir.versions import (
    LAST_SHAPE_OPERANDS,
    SHAPE_OPERANDS,
    UNSIGNED_CAST_SINCE,
    ZERO_POINTS,
    default_accumulator,
)

# The first version in which an op takes its shapes as `!tosa.shape` operands, where that is not 21.
_SHAPES_SINCE = {"tosa.pad": 20, "tosa.tile": 20}


def spell_tosa(spelling: Spelling) -> None:
    name, pending = spelling.name, spelling.pending
    if "broadcast_ranks" in BUILT_IN[name].attributes:
        broadcasts = pending.pop("broadcast_ranks", False)
        if ranks_differ(spelling.op) and broadcasts != (spelling.llvm <= 16):
            raise spelling.cannot(
                "operands of different ranks that " + ("broadcast" if broadcasts else "clash")
            )
    if name in ZERO_POINTS:
        _zero_points(spelling)
    if name in _SPECIAL:
        _SPECIAL[name](spelling)
    if name in SHAPE_OPERANDS:
        _shapes(spelling)
    for key in tuple(pending):
        if key in _SPELLERS and (attribute := _SPELLERS[key](spelling, key, pending.pop(key))) is not None:
            spelling.attributes[key] = attribute


def _array(spelling: Spelling, key: str, values: Any) -> Attribute:
    return spelling.array(values)


def _flag(spelling: Spelling, key: str, value: Any) -> Attribute:
    return Number(int(value), I1)


def _axis(spelling: Spelling, key: str, value: Any) -> Attribute:
    return spelling.number(value, I64 if spelling.llvm < 18 else I32)


def _enum(spelling: Spelling, key: str, case: str) -> Attribute:
    return String(case) if spelling.llvm < 22 else tosa_enum(key, case)


def _nan_mode(spelling: Spelling, key: str, case: str) -> Attribute | None:
    if case == "PROPAGATE":
        return None if spelling.llvm < 20 else _enum(spelling, key, case)
    if spelling.llvm < 20:
        raise spelling.cannot(f"nan_mode {case}")
    return _enum(spelling, key, case)


def _local_bound(spelling: Spelling, key: str, value: Any) -> Attribute | None:
    if value and spelling.llvm < 18:
        raise spelling.cannot("local_bound")
    return Number(1, I1) if value else None


def _accumulator(spelling: Spelling, key: str, element: ElementType) -> Attribute | None:
    if spelling.llvm >= (17 if spelling.name == "tosa.avg_pool2d" else 20):
        return element
    if element != default_accumulator(spelling.name, element_of(spelling.op.results[0])):
        raise spelling.cannot(f"an accumulator of type {element} here")
    return None


def _rounding_mode(spelling: Spelling) -> None:
    case = spelling.pending.get("rounding_mode")
    if spelling.llvm < 21 and case:
        if case == "INEXACT_ROUND":
            raise spelling.cannot(case)
        spelling.attributes["double_round"] = Number(
            spelling.pending.pop("rounding_mode") == "DOUBLE_ROUND", I1
        )


_SPELLERS: dict[str, Callable[[Spelling, str, Any], Attribute | None]] = {
    **dict.fromkeys(("pad", "stride", "dilation", "kernel", "out_pad"), _array),
    **dict.fromkeys(
        ("inverse", "round", "scale32", "per_channel", "input_unsigned", "output_unsigned"), _flag
    ),
    "allow_broadcast": _flag,
    "axis": _axis,
    "block_size": _enum,
    "mode": _enum,
    "rounding_mode": _enum,
    "nan_mode": _nan_mode,
    "local_bound": _local_bound,
    "acc_type": _accumulator,
}


def _shapes(spelling: Spelling) -> None:
    name, llvm = spelling.name, spelling.llvm
    first = len(spelling.operands) if name in LAST_SHAPE_OPERANDS else 1
    for position, key in enumerate(SHAPE_OPERANDS[name], first):
        if key in spelling.computed:
            if name == "tosa.transpose" or llvm < _SHAPES_SINCE.get(name, 21):
                raise spelling.cannot(f"a '{key}' that is computed")
            del spelling.pending[key]
            spelling.operands.insert(position, spelling.computed[key])
            continue
        if key not in spelling.pending:
            if spelling.attributes.get(key) == NOT_CONSTANT:  # it is still an operand
                del spelling.attributes[key]
            continue
        sizes = [-1 if size is None else size for size in spelling.pending.pop(key)]
        if name == "tosa.transpose" and llvm >= 21:
            spelling.attributes[key] = spelling.array(sizes, I32)
        elif llvm >= _SHAPES_SINCE.get(name, 21):
            spelling.operands.insert(position, spelling.new_shape(sizes))
        elif name in ("tosa.transpose", "tosa.pad"):
            values = np.array([spelling.number(size, I32).value for size in sizes], np.int32)
            if name == "tosa.pad" and values.size % 2:
                raise spelling.cannot("an odd number of paddings")
            values = values.reshape(values.size // 2, 2) if name == "tosa.pad" else values
            spelling.operands.insert(position, spelling.new_constant(values, I32, values.shape))
        else:
            spelling.attributes[key] = spelling.array(sizes)


def _quantization(spelling: Spelling, mnemonic: str, fields: dict[str, Any], is_integer: bool) -> None:
    if is_integer:
        body = joined(f"{name} = {int(value)}" for name, value in fields.items())
        spelling.attributes["quantization_info"] = Opaque(f"#tosa.{mnemonic}<{body}>")
    elif any(fields.values()):
        raise spelling.cannot("a float zero point other than 0")


def _zero_points(spelling: Spelling) -> None:
    if spelling.llvm >= 21:
        return
    op, zero_points = spelling.op, ZERO_POINTS[spelling.name]
    fields = {}
    for (name, position), value in zip(zero_points.fields, op.operands[-2:], strict=True):
        element = element_of(op.results[0] if position is None else op.operands[position])
        fields[name] = spelling.absorb_scalar(value, element, "a zero point")
    del spelling.operands[-2:]
    element = element_of(op.operands[0])
    # Only i8 may have a zero point, and `negate` is lowered otherwise once it has the attribute.
    is_plain = op.name == "tosa.negate" and element.bits > 8 and not any(fields.values())
    _quantization(spelling, zero_points.attribute, fields, element.is_integer and not is_plain)


def _const(spelling: Spelling) -> None:
    if "values" in spelling.pending:
        spelling.attributes["values"] = spelling.dense(spelling.pending.pop("values"), spelling.op.results[0])
    _rename_values(spelling)


def _const_shape(spelling: Spelling) -> None:
    if "values" in spelling.pending:
        sizes = np.array(
            [spelling.number(size, INDEX).value for size in spelling.pending.pop("values")], np.int64
        )
        spelling.attributes["values"] = Dense(sizes, TensorType(INDEX, sizes.shape))
    _rename_values(spelling)


def _cast(spelling: Spelling) -> None:
    if "input_unsigned" in spelling.pending and spelling.llvm < UNSIGNED_CAST_SINCE:
        raise spelling.cannot("input_unsigned")


def _assert_equal_shape(spelling: Spelling) -> None:
    spelling.results = ()


def _row_gather_block_scaled(spelling: Spelling) -> None:
    spelling.operands[1:] = *spelling.operands[3:], *spelling.operands[1:3]


def _rename_values(spelling: Spelling) -> None:
    if spelling.llvm < 21 and "values" in spelling.attributes:
        spelling.attributes["value"] = spelling.attributes.pop("values")


def _pad(spelling: Spelling) -> None:
    value = spelling.operands[-1]
    if spelling.llvm >= 21 and shape_of(value) == ():
        raise spelling.cannot("a pad value of rank 0")
    if spelling.llvm >= 21 or shape_of(value) == ():
        return
    element = element_of(value)
    scalar = spelling.absorb_scalar(value, element, "a pad value")
    spelling.operands[-1] = spelling.new_constant(scalar, element, ())


def _mul(spelling: Spelling) -> None:
    if spelling.llvm < 20:
        shift = spelling.absorb_scalar(spelling.operands.pop(), I8, "a shift")
        spelling.attributes["shift"] = spelling.number(shift, I32 if spelling.llvm < 18 else I8)


def _transpose_conv2d(spelling: Spelling) -> None:
    if "dilation" in spelling.pending and tuple(spelling.pending.pop("dilation")) != (1, 1):
        raise spelling.cannot("a dilated transpose_conv2d")
    sizes = spelling.pending.pop("out_shape", None)
    if spelling.llvm < 21:
        sizes = sizes or shape_of(spelling.op.results[0]) or (None,) * 4
        spelling.attributes.setdefault("out_shape", spelling.array(-1 if s is None else s for s in sizes))
    elif sizes:
        raise spelling.cannot("out_shape")


def _clamp(spelling: Spelling) -> None:
    element = element_of(spelling.operands[0])
    for side in ("min", "max"):
        if f"{side}_val" not in spelling.pending:
            continue
        bound = spelling.number(spelling.pending.pop(f"{side}_val"), element)
        if spelling.llvm >= 21:
            spelling.attributes[f"{side}_val"] = bound
            continue
        for_floats = spelling.number(bound.value if element.is_float else 0, F32)
        if element.name == "f64" and for_floats.value != bound.value:
            raise spelling.cannot(f"the bound {bound}")
        spelling.attributes[f"{side}_fp"] = for_floats
        spelling.attributes[f"{side}_int"] = spelling.number(0 if element.is_float else bound.value, I64)


def _rescale(spelling: Spelling) -> None:
    _rounding_mode(spelling)
    if spelling.llvm >= 21:
        return
    source, multiplier, shift, *zero_points = spelling.operands
    del spelling.operands[1:]
    if (element_of(multiplier), element_of(shift)) != (I32 if spelling.pending.get("scale32") else I16, I8):
        raise spelling.cannot(f"a multiplier of type {multiplier.type} with a shift of type {shift.type}")
    spelling.attributes["multiplier"] = spelling.array(spelling.absorb(multiplier, "a multiplier"), I32)
    shift_type = I32 if spelling.llvm < 18 else I8
    spelling.attributes["shift"] = spelling.array(spelling.absorb(shift, "a shift"), shift_type)
    sides = zip(("input", "output"), (source, spelling.op.results[0]), zero_points, strict=True)
    for side, value, operand in sides:
        element, flag = element_of(value), f"{side}_unsigned"
        zero_point = spelling.absorb_scalar(operand, element, "a zero point")
        unsigned = spelling.pending.get(flag, False)
        if spelling.llvm < 20 and spelling.pending.pop(flag, False) != (element.kind == "uint"):
            raise spelling.cannot(f"{flag} = {unsigned} on {element}")
        zero_point = zero_point % (1 << element.bits) if unsigned else zero_point
        spelling.attributes[f"{side}_zp"] = spelling.number(zero_point, I32)


def _resize(spelling: Spelling) -> None:
    """LLVM 15 steps by a stride: with a shift for integers, and as a float for floats."""
    if spelling.llvm >= 16 or not spelling.pending.keys() >= {"scale", "offset", "border"}:
        return
    scale, offsets, _ = (spelling.pending.pop(key) for key in ("scale", "offset", "border"))
    if len(scale) != 4:
        raise spelling.cannot(f"a scale of {len(scale)} numbers")
    unit, is_float = spelling.number(scale[0], I32).value, element_of(spelling.operands[0]).is_float
    shift, sizes = int(unit).bit_length() - 1, (shape_of(spelling.op.results[0]) or (None,) * 4)[1:3]
    if unit < (1 if is_float else 2) or unit != 1 << shift or scale[2] != unit or None in sizes:
        raise spelling.cannot("a resize by this ratio")
    spelling.attributes.update(output_size=spelling.array(sizes), shift=Number(0 if is_float else shift, I32))
    for key, values in (("stride", scale[1::2]), ("offset", offsets)):
        spelling.attributes[key] = spelling.array((0, 0) if is_float else values)
        spelling.attributes[f"{key}_fp"] = spelling.array((v / unit if is_float else 0 for v in values), F32)


_SPECIAL: dict[str, Callable[[Spelling], None]] = {
    "tosa.const": _const,
    "tosa.const_shape": _const_shape,
    "tosa.cast": _cast,
    "tosa.assert_equal_shape": _assert_equal_shape,
    "tosa.row_gather_block_scaled": _row_gather_block_scaled,
    "tosa.pad": _pad,
    "tosa.mul": _mul,
    "tosa.transpose_conv2d": _transpose_conv2d,
    "tosa.clamp": _clamp,
    "tosa.rescale": _rescale,
    "tosa.apply_scale": _rounding_mode,
    "tosa.resize": _resize,
}
