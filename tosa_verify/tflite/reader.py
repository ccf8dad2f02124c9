"""Reads a `.tflite` file. What is not understood is marked as `unmodelled`, never dropped."""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.tflite import MAGIC
from tosa_verify.tflite.model import DTYPES, Array, Model, Operator, Quantization, Tensor
from tosa_verify.tflite.schema import ENUM_OPTIONS, enum_name, litert, snake_case

MAX_FILE_BYTES = 1 << 31  # the most that a flatbuffer can address
_SCHEMA_VERSION = 3


class _Damaged(Exception):
    pass


def read_bytes(path: str | Path) -> bytes:
    try:
        if os.stat(path).st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_model(path: str | Path) -> Model:
    return parse_model(read_bytes(path), str(path))


def parse_model(data: bytes, file: str, subgraph: int = 0) -> Model:
    schema = litert()
    if data[4:8] != MAGIC:
        raise InputError(f"{file} is not a TFLite model: it lacks the mark {MAGIC.decode()} at byte 4")
    try:
        return _model(schema.Model.GetRootAs(data, 0), data, file, subgraph)
    except _Damaged as fault:
        raise InputError(f"{file} is damaged: {fault}") from None
    except (struct.error, IndexError, TypeError, ValueError, OverflowError):
        raise InputError(f"{file} is cut off or damaged: an offset in it leads outside the file") from None


def _listed(vector: Any) -> list[Any]:
    """A vector that the file leaves out is an empty one."""
    return [] if vector is None else vector.tolist() if isinstance(vector, np.ndarray) else list(vector)


def _item(items: Sequence[Any], index: int, what: str) -> Any:
    if not 0 <= index < len(items):
        raise _Damaged(f"it refers to {what} {index}, but has only {len(items)}")
    return items[index]


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def _model(root: Any, data: bytes, file: str, subgraph: int) -> Model:
    stored = litert().ModelT.InitFromObj(root)
    if stored.version != _SCHEMA_VERSION:
        raise InputError(f"{file} has schema version {stored.version}, and only {_SCHEMA_VERSION} is known")
    graph = _item(_listed(stored.subgraphs), subgraph, "subgraph")
    buffers, codes = _listed(stored.buffers), _listed(stored.operatorCodes)
    tensors = [_tensor(each, buffers, data) for each in _listed(graph.tensors)]

    def chosen(indices: Any) -> tuple[Tensor, ...]:
        return tuple(_item(tensors, index, "tensor") for index in _listed(indices))

    operators = []
    for position, each in enumerate(_listed(graph.operators)):
        inputs = tuple(None if n == -1 else _item(tensors, n, "tensor") for n in _listed(each.inputs))
        code, table = (
            _item(codes, each.opcodeIndex, "operator code"),
            root.Subgraphs(subgraph).Operators(position),
        )
        operators.append(_operator(each, table, code, inputs, chosen(each.outputs)))
    names = tuple(_text(each.name) for each in stored.subgraphs)
    model = Model(file, chosen(graph.inputs), tuple(operators), chosen(graph.outputs), names)
    _check_order(model)
    return model


def _contents(buffer: Any, data: bytes) -> Array:
    if buffer.offset > 1:  # the bytes follow the flatbuffer
        return np.frombuffer(data, np.uint8, buffer.size, buffer.offset)
    return np.asarray([] if buffer.data is None else buffer.data, np.uint8)


def _tensor(stored: Any, buffers: Sequence[Any], data: bytes) -> Tensor:
    name, shape = _text(stored.name), tuple(_listed(stored.shape))
    dtype = enum_name("TensorType", stored.type).lower()
    if min(shape, default=0) < 0:
        raise _Damaged(f"the tensor {name!r} has the shape {list(shape)}")
    oddities = {
        f"has the type {dtype}": dtype not in DTYPES,
        "is sparse": stored.sparsity is not None,
        "is a variable": stored.isVariable,
        "is stored in another file": getattr(stored, "externalBuffer", 0),
        "has a custom quantisation": stored.quantization is not None and stored.quantization.detailsType,
        "has no elements": 0 in shape,
    }
    unmodelled = next((text for text, applies in oddities.items() if applies), None)
    raw = _contents(_item(buffers, stored.buffer, "buffer"), data) if stored.buffer else np.empty(0)
    values = None
    if raw.size and not unmodelled:
        if raw.size != math.prod(shape) * np.dtype(dtype).itemsize:
            raise _Damaged(f"the tensor {name!r} of the shape {list(shape)} has {raw.size} bytes of {dtype}")
        values = (raw != 0 if dtype == "bool" else raw.view(dtype)).reshape(shape).copy()
    dynamic = tuple(axis for axis, size in enumerate(_listed(stored.shapeSignature)) if size < 0)
    quantization = None if unmodelled else _quantization(stored.quantization, name, dtype, shape)
    return Tensor(name, dtype, shape, quantization, values, dynamic, unmodelled)


def _quantization(stored: Any, name: str, dtype: str, shape: tuple[int, ...]) -> Quantization | None:
    scales = tuple(_listed(stored and stored.scale))
    if not scales or "int" not in dtype:
        return None
    zero_points = tuple(_listed(stored.zeroPoint))
    if len(zero_points) == 1:
        zero_points *= len(scales)
    axis = stored.quantizedDimension if len(scales) > 1 and len(shape) > 1 else 0
    fits_axis = len(scales) == 1 or (0 <= axis < len(shape) and shape[axis] == len(scales))
    if len(zero_points) != len(scales) or not fits_axis:
        raise _Damaged(
            f"the tensor {name!r} of the shape {list(shape)} has {len(scales)} scales "
            f"and {len(zero_points)} zero points on axis {axis}"
        )
    return Quantization(scales, zero_points, axis)


def _has_newer_fields(table: Any, name: str) -> bool:
    """Whether the file sets a field that the installed schema lacks, which its reader would skip in silence."""
    counts: list[int] = []
    getattr(litert(), f"{name}Start")(SimpleNamespace(StartObject=counts.append))
    # A vtable holds its own size, the table's size, and then the offset of each field.
    (distance,) = struct.unpack_from("<i", table.Bytes, table.Pos)
    (size,) = struct.unpack_from("<H", table.Bytes, table.Pos - distance)
    return any(table.Offset(slot) for slot in range(4 + 2 * counts[0], size, 2))


def _option(name: str, value: Any) -> Any:
    if name in ENUM_OPTIONS:
        return enum_name(ENUM_OPTIONS[name], value)
    return tuple(value.tolist()) if isinstance(value, np.ndarray) else value


def _operator(
    stored: Any, table: Any, code: Any, inputs: tuple[Tensor | None, ...], outputs: tuple[Tensor, ...]
) -> Operator:
    name = enum_name("BuiltinOperator", max(code.builtinCode, code.deprecatedBuiltinCode))
    options, options_table, unmodelled = {}, None, None
    if stored.builtinOptions is not None:
        options_table = enum_name("BuiltinOptions", stored.builtinOptionsType)
        given = {snake_case(key): v for key, v in vars(stored.builtinOptions).items() if v is not None}
        options = {key: _option(key, value) for key, value in given.items()}
        if _has_newer_fields(table.BuiltinOptions(), options_table):
            unmodelled = f"its {options_table} have a field that the installed LiteRT does not know"
    elif stored.builtinOptionsType and table.BuiltinOptions() is not None:
        unmodelled = f"its options have the unknown type {stored.builtinOptionsType}"
    if stored.builtinOptions2Type:
        unmodelled = f"its {enum_name('BuiltinOptions2', stored.builtinOptions2Type)} are not modelled"
    if code.customCode:
        unmodelled = f"the custom op {_text(code.customCode)!r} has no known meaning"
    return Operator(name, inputs, outputs, options, options_table, code.version, unmodelled)


def _check_order(model: Model) -> None:
    written: set[Tensor] = set()

    def write(tensor: Tensor, writer: str) -> None:
        if tensor in written or tensor.data is not None:
            raise _Damaged(f"{writer} writes the tensor {tensor.name!r}, which already has a value")
        written.add(tensor)

    def read(tensor: Tensor, reader: str) -> None:
        if tensor not in written and tensor.data is None and not tensor.unmodelled:
            raise _Damaged(f"{reader} reads the tensor {tensor.name!r}, which has no value yet")

    for tensor in model.inputs:
        write(tensor, "an input")
    for index, operator in enumerate(model.operators):
        for tensor in operator.variable_inputs:
            read(tensor, f"op {index}")
        for tensor in operator.outputs:
            write(tensor, f"op {index}")
    for tensor in model.outputs:
        read(tensor, "an output")
