"""Brings each era's TOSA ops to the form that `dialects` declares."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import ElementType, Op, Opaque, TensorType, Value
from tosa_verify.ir.shapes import COMPUTED, shape_length
from tosa_verify.mlir import microscaling, numbers
from tosa_verify.mlir.attributes import (
    DYNAMIC,
    I8,
    I16,
    I32,
    INDEX,
    NOT_CONSTANT,
    Attribute,
    Dense,
    Dictionary,
)
from tosa_verify.mlir.draft import (
    Draft,
    boolean,
    element_of,
    enum,
    integer,
    integers,
    number,
    scalar_type,
    shape_of,
)
from tosa_verify.mlir.upgrade_resize import upgrade_strided_resize
from tosa_verify.mlir.versions import LAST_SHAPE_OPERANDS, SHAPE_OPERANDS, ZERO_POINTS, default_accumulator


def _block_size(attribute: Attribute) -> str | None:
    """It may be followed by the type of its number, which adds nothing."""
    case = enum("tosa.block_size", "BLOCK_SIZE_1 BLOCK_SIZE_32")
    return case(Opaque(str(attribute).removesuffix(" : i32")))


_CONVERTERS: dict[str, Callable[[Attribute], Any]] = {
    **dict.fromkeys(["pad", "stride", "dilation", "kernel", "out_pad", "out_shape"], integers),
    **dict.fromkeys((key for keys in SHAPE_OPERANDS.values() for key in keys), integers),
    **dict.fromkeys(
        ["local_bound", "inverse", "round", "scale32", "per_channel", "input_unsigned", "output_unsigned"],
        boolean,
    ),
    "allow_broadcast": boolean,
    "axis": integer,
    "block_size": _block_size,
    "acc_type": scalar_type,
    "nan_mode": enum("tosa.nan_mode", "PROPAGATE IGNORE"),
    "rounding_mode": enum("tosa.rounding_mode", "SINGLE_ROUND INEXACT_ROUND DOUBLE_ROUND"),
    "mode": enum("tosa.resize_mode", "NEAREST_NEIGHBOR BILINEAR"),
}
_QUANTIZATION = r"#tosa\.\w+_quant<(\w+=-?[0-9]{1,19}(?:, \w+=-?[0-9]{1,19})?)>"
_OPEN_SIZES = ("new_shape", "size", "out_shape")


class TosaUpgrade:
    """One function's state. The constants that an op needs are appended to `ops`, the block being built."""

    def __init__(self) -> None:
        self.ops: list[Op] = []
        self.constants: dict[Value, Dense] = {}
        self.faults: dict[Value, str] = {}  # of ill-formed shapes, which their users inherit
        self.absorbed: set[Value] = set()  # constants that go once nothing else uses them

    def upgrade(self, draft: Draft) -> None:
        name = draft.op.name
        opdef = BUILT_IN[name]
        for key in tuple(draft.written):
            if key in _CONVERTERS and key in opdef.attributes:
                draft.move(key, _CONVERTERS[key])
        attributes = draft.attributes
        if "nan_mode" in opdef.required:
            attributes.setdefault("nan_mode", "PROPAGATE")
        if not attributes.get("local_bound", True):
            del attributes["local_bound"]
        if name == "tosa.cast" and "input_unsigned" in draft.written:  # LLVM 24 spells out this default
            draft.move("input_unsigned", boolean)
            if attributes.get("input_unsigned") is False:
                del attributes["input_unsigned"]
        if not draft.operands and name != "tosa.const":
            return
        if "acc_type" in opdef.required and "acc_type" not in attributes:
            attributes["acc_type"] = default_accumulator(name, element_of(draft.op.results[0]))
        computed = self._shape_operands(draft) if name in SHAPE_OPERANDS else []
        if name in ZERO_POINTS:
            self._zero_points(draft)
        if name in _SPECIAL:
            _SPECIAL[name](self, draft)
        draft.operands += computed

    def constant(self, draft: Draft, values: Any, element: ElementType, size: int = 1) -> Value:
        result = Value(TensorType(element, (size,)))
        self.ops.append(Op("tosa.const", (), (result,), {"values": values}, (), draft.op.location))
        return result

    def const(self, draft: Draft) -> None:
        key = "values" if "values" in draft.written else "value"
        value = draft.written.pop(key, None)
        result = draft.op.results[0]
        if (elements := microscaling.decoded(value, result.type)) is not None:
            draft.attributes["values"] = elements
            return
        if not isinstance(value, Dense):
            if value is not None:
                draft.written["values"] = value
            stated = str(value).rpartition(" : ")[2]
            if str(value).startswith("dense") and re.match(r"tensor<(\*|[0-9x]*\?)", stated):
                draft.malformed(f"a constant needs a static shape, which {stated} lacks")
            return
        given, declared = value.type.element.storage, element_of(result)
        values = value.values
        is_quantized = isinstance(result.type, TensorType) and result.type.element.quantization
        if is_quantized and given != declared and given.is_integer and given.bits == declared.bits:
            given, values = declared, _reinterpreted(values, declared)
        if given != declared or value.type.shape != shape_of(result):
            draft.malformed(f"its value is a {value.type}, but its result a {result.type}")
        else:
            self.constants[result] = value
        draft.attributes["values"] = values

    def const_shape(self, draft: Draft) -> None:
        if "values" not in draft.written and "value" in draft.written:
            draft.written["values"] = draft.written.pop("value")
        value, result = draft.written.get("values"), draft.op.results[0]
        if not isinstance(value, Dense) or len(draft.written) > 1 or draft.operands:
            return
        shape = value.type.shape or ()
        # Before it had empty constants, LLVM gave a shape of rank 0 one element.
        if str(result.type) == "!tosa.shape<0>" and shape == (1,):
            value, shape = Dense(0, TensorType(INDEX, (0,))), (0,)
        if value.type.element == INDEX and len(shape) == 1 and str(result.type) == f"!tosa.shape<{shape[0]}>":
            self.constants[result] = value
            self.absorbed.add(result)
            draft.move("values", lambda _: integers(value))
        else:
            self.faults[result] = f"a {value.type} is not a value of {result.type}"
            draft.malformed(self.faults[result])

    def _shape_operands(self, draft: Draft) -> list[Value]:
        """Makes attributes of the constant ones, and gives those that ops compute."""
        keys = SHAPE_OPERANDS[draft.op.name]
        if len(draft.operands) <= len(keys):
            for key in _OPEN_SIZES:
                _open_sizes(draft, key, (-1, DYNAMIC))
            return []
        first = len(draft.operands) - len(keys) if draft.op.name in LAST_SHAPE_OPERANDS else 1
        kept, computed = [], {}
        for key, operand in zip(keys, draft.operands[first:], strict=False):
            if key in draft.attributes:
                draft.leave(key)
            constant = self.constants.get(operand)
            values = constant and integers(constant)
            if constant is None or values is None:
                if operand in self.faults:
                    draft.malformed(self.faults[operand])
                if shape_length(operand):
                    draft.attributes[key], computed[key] = COMPUTED, operand
                else:
                    draft.attributes[key] = NOT_CONSTANT
                    kept.append(operand)
                continue
            shape = constant.type.shape or ()
            if len(shape) != 1 and not (key == "padding" and shape[1:] == (2,)):
                draft.malformed(f"'{key}' cannot have the shape {list(shape)}")
            draft.attributes[key] = values
            self.absorbed.add(operand)
            if key in _OPEN_SIZES:
                _open_sizes(draft, key, (-1,))
        draft.operands[first : first + len(keys)] = kept
        return [computed[key] for key in sorted(computed)]

    def _zero_points(self, draft: Draft) -> None:
        fields = ZERO_POINTS[draft.op.name].fields
        given = _take_zero_points(draft, [name for name, _ in fields])
        if len(draft.operands) == len(BUILT_IN[draft.op.name].operands) - len(fields):
            for name, position in fields:
                element = element_of(draft.op.results[0] if position is None else draft.operands[position])
                draft.operands.append(self.constant(draft, given.get(name) or _zero(element), element))
        elif given:
            draft.leave("quantization_info")

    def pad(self, draft: Draft) -> None:
        padding = draft.attributes.get("padding")
        rank = shape_of(draft.operands[0])
        if isinstance(padding, tuple) and rank is not None and len(padding) != 2 * len(rank):
            draft.malformed(f"'padding' has {len(padding)} values, but the input has {len(rank)} axes")
        # LLVM's own canonicalisation leaves the zero point beside the `pad_const` that overrules it.
        given = _take_zero_points(draft, ["input_zp"])
        if len(draft.operands) == 1 + (padding == NOT_CONSTANT):
            element = element_of(draft.operands[0])
            draft.operands.append(self.constant(draft, given.get("input_zp") or _zero(element), element))
        elif (value := draft.operands[-1]) in self.constants and shape_of(value) == ():
            element = element_of(value)
            values = _reinterpreted(self.constants[value].values, element)
            draft.operands[-1] = self.constant(draft, values, element)
            self.absorbed.add(value)

    def mul(self, draft: Draft) -> None:
        shift = draft.take("shift", integer)
        if len(draft.operands) == 2:
            draft.operands.append(self.constant(draft, shift or 0, I8))
        elif shift is not None:
            draft.leave("shift")

    def transpose_conv2d(self, draft: Draft) -> None:
        _open_sizes(draft, "out_shape", (-1, DYNAMIC))
        sizes = draft.attributes.get("out_shape")
        declared = shape_of(draft.op.results[0]) or (None,) * 4
        if sizes and len(sizes) == len(declared):
            pairs = zip(sizes, declared, strict=True)
            if all(size is None or size == known for size, known in pairs):
                del draft.attributes["out_shape"]
        if draft.attributes.get("dilation") == (1, 1):
            del draft.attributes["dilation"]

    def clamp(self, draft: Draft) -> None:
        element = element_of(draft.operands[0])
        if element.kind == "other":
            return
        if "min_val" in draft.written or "max_val" in draft.written:
            for key in ("min_val", "max_val"):
                if bound := draft.take(key, number):
                    are_integers = (
                        bound.type.is_integer and element.is_integer and bound.type.bits == element.bits
                    )
                    if not are_integers and bound.type.name != element.name:
                        draft.malformed(f"'{key}' is of type {bound.type}, but the input of {element}")
                    draft.attributes[key] = _reinterpreted(bound.value, element)
            return
        # The old form has bounds for both kinds of type, as wide as i64 and f32 whatever the input is.
        for side, limit, tighter in zip(("min", "max"), element.limits, (max, min), strict=True):
            for_integers, for_floats = draft.take(f"{side}_int", integer), draft.take(f"{side}_fp", number)
            if element.is_float and for_floats:
                draft.attributes[f"{side}_val"] = numbers.round_float(float(for_floats.value), element)
            elif element.is_integer and for_integers is not None:
                draft.attributes[f"{side}_val"] = tighter(for_integers, limit)

    def resize(self, draft: Draft) -> None:
        if "output_size" in draft.written:
            upgrade_strided_resize(draft)

    def row_gather_block_scaled(self, draft: Draft) -> None:
        draft.operands[1:] = *draft.operands[-2:], *draft.operands[1:-2]

    def apply_scale(self, draft: Draft) -> None:
        if "rounding_mode" not in draft.attributes:
            double = draft.take("double_round", boolean)
            if double is not None:
                draft.attributes["rounding_mode"] = "DOUBLE_ROUND" if double else "SINGLE_ROUND"

    def rescale(self, draft: Draft) -> None:
        self.apply_scale(draft)
        attributes, operands = draft.attributes, draft.operands
        is_old = len(operands) < len(BUILT_IN["tosa.rescale"].operands)
        if len(operands) == 1:
            for key, element in (("multiplier", I32 if attributes.get("scale32") else I16), ("shift", I8)):
                values = draft.take(key, integers)
                if values is not None:
                    operands.append(self.constant(draft, _array(values, element), element, len(values)))
        for side, value in (("input", operands[0]), ("output", draft.op.results[0])):
            element, flag = element_of(value), f"{side}_unsigned"
            attributes[flag] = attributes.get(flag, False) or (is_old and element.kind == "uint")
            zero_point = draft.take(f"{side}_zp", integer)
            if zero_point is not None and not is_old:
                draft.leave(f"{side}_zp")
            elif zero_point is not None:
                if attributes[flag] and element.is_integer and 0 <= zero_point < 1 << element.bits:
                    zero_point = numbers.wrap(zero_point, element)
                operands.append(self.constant(draft, zero_point, element))


_SPECIAL: dict[str, Callable[[TosaUpgrade, Draft], None]] = {
    "tosa.const": TosaUpgrade.const,
    "tosa.pad": TosaUpgrade.pad,
    "tosa.mul": TosaUpgrade.mul,
    "tosa.transpose_conv2d": TosaUpgrade.transpose_conv2d,
    "tosa.clamp": TosaUpgrade.clamp,
    "tosa.resize": TosaUpgrade.resize,
    "tosa.apply_scale": TosaUpgrade.apply_scale,
    "tosa.rescale": TosaUpgrade.rescale,
    "tosa.row_gather_block_scaled": TosaUpgrade.row_gather_block_scaled,
}


def _take_zero_points(draft: Draft, names: list[str]) -> dict[str, int]:
    def fields(attribute: Attribute) -> dict[str, Any] | None:
        found: dict[str, int | None] = {}
        if isinstance(attribute, Dictionary):
            found = {name: integer(value) for name, value in attribute.entries.items()}
        elif isinstance(attribute, Opaque) and (body := re.fullmatch(_QUANTIZATION, attribute.text)):
            found = {name: int(value) for name, value in (part.split("=") for part in body[1].split(", "))}
        return found if found.keys() == set(names) and None not in found.values() else None

    return draft.take("quantization_info", fields) or {}


def _open_sizes(draft: Draft, key: str, markers: tuple[int, ...]) -> None:
    if key in draft.attributes:
        draft.attributes[key] = tuple(None if size in markers else size for size in draft.attributes[key])


def _zero(element: ElementType) -> int | float:
    return 0.0 if element.is_float else 0


def _reinterpreted(values: numbers.Elements, element: ElementType) -> numbers.Elements:
    """The same bits, signed or unsigned as `element` is."""
    if isinstance(values, np.ndarray):
        return numbers.from_bits(values.view(f"u{values.itemsize}"), element)
    return numbers.wrap(values, element) if isinstance(values, int) and element.is_integer else values


def _array(values: tuple[int, ...], element: ElementType) -> numbers.Elements:
    """Values that do not fit `element` stay as they are, in a wider array."""
    lowest, highest = element.limits
    if all(lowest <= value <= highest for value in values):
        return numbers.compact(np.array(values, element.dtype))
    return values[0] if len(set(values)) == 1 else np.array(values)
