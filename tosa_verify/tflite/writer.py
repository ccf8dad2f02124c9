"""Writes a model as the bytes of a `.tflite` file."""

from __future__ import annotations

from typing import Any

import numpy as np

from tosa_verify.tflite import MAGIC
from tosa_verify.tflite.model import Model, Operator, Tensor
from tosa_verify.tflite.schema import ENUM_OPTIONS, enum_number, litert, snake_case

_ALIGNMENT = 16
_LAST_SHORT_CODE = 127  # the older field for an op's code has one byte


def _tensor(tensor: Tensor, buffers: list[Any]) -> Any:
    schema = litert()
    stored = schema.TensorT()
    stored.name, stored.shape = tensor.name, list(tensor.shape)
    stored.type = enum_number("TensorType", tensor.dtype.upper())
    stored.hasRank = True
    if tensor.dynamic_axes:
        stored.shapeSignature = [
            -1 if n in tensor.dynamic_axes else size for n, size in enumerate(tensor.shape)
        ]
    if tensor.quantization:
        stored.quantization = schema.QuantizationParametersT()
        stored.quantization.scale = list(tensor.quantization.scales)
        stored.quantization.zeroPoint = list(tensor.quantization.zero_points)
        stored.quantization.quantizedDimension = tensor.quantization.axis
    if tensor.data is not None:
        stored.buffer = len(buffers)
        buffers.append(schema.BufferT())
        buffers[-1].data = np.frombuffer(tensor.data.astype(tensor.dtype).tobytes(), np.uint8)
    return stored


def _options(operator: Operator) -> Any:
    stored = getattr(litert(), f"{operator.options_table}T")()
    fields = {snake_case(field): field for field in vars(stored)}
    for name, value in operator.options.items():
        setattr(
            stored, fields[name], enum_number(ENUM_OPTIONS[name], value) if name in ENUM_OPTIONS else value
        )
    return stored


def _code(name: str, version: int) -> Any:
    code = litert().OperatorCodeT()
    code.builtinCode, code.version = enum_number("BuiltinOperator", name), version
    code.deprecatedBuiltinCode = min(code.builtinCode, _LAST_SHORT_CODE)
    return code


def _aligning_builder() -> Any:
    """The schema asks for aligned buffers, which its Python code does not see to."""

    class Builder(litert().flatbuffers.Builder):  # type: ignore[misc]
        def CreateNumpyVector(self, array: Any) -> Any:
            self.Prep(_ALIGNMENT, array.nbytes)
            return super().CreateNumpyVector(array)

    return Builder()


def model_bytes(model: Model) -> bytes:
    schema = litert()
    used = [tensor for op in model.operators for tensor in (*op.inputs, *op.outputs) if tensor is not None]
    numbers = {tensor: n for n, tensor in enumerate(dict.fromkeys([*model.inputs, *used, *model.outputs]))}
    codes = list(dict.fromkeys((op.name, op.version) for op in model.operators))
    stored, graph = schema.ModelT(), schema.SubGraphT()
    stored.version, stored.subgraphs, stored.buffers = 3, [graph], [schema.BufferT()]
    stored.operatorCodes = [_code(*code) for code in codes]
    graph.name, graph.operators = "main", []
    graph.tensors = [_tensor(tensor, stored.buffers) for tensor in numbers]
    graph.inputs = [numbers[tensor] for tensor in model.inputs]
    graph.outputs = [numbers[tensor] for tensor in model.outputs]
    for operator in model.operators:
        each = schema.OperatorT()
        each.opcodeIndex = codes.index((operator.name, operator.version))
        each.inputs = [-1 if tensor is None else numbers[tensor] for tensor in operator.inputs]
        each.outputs = [numbers[tensor] for tensor in operator.outputs]
        if operator.options_table:
            each.builtinOptionsType = enum_number("BuiltinOptions", operator.options_table)
            each.builtinOptions = _options(operator)
        graph.operators.append(each)
    builder = _aligning_builder()
    builder.Finish(stored.Pack(builder), file_identifier=MAGIC)
    return bytes(builder.Output())
