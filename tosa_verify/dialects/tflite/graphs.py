"""A TFLite model as a graph that the prover and the executor understand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tosa_verify.dialects.tflite.declaring import DECLARATIONS, HELD_AS, TFL, UINT8_OFFSET, Call, Way
from tosa_verify.errors import Location
from tosa_verify.expansion.expanding import expand
from tosa_verify.ir import Graph, Op, Spec, TensorType, Value, element_type
from tosa_verify.ir.opdefs import MALFORMED, UNMODELLED
from tosa_verify.rules import builder, tosa
from tosa_verify.tflite.model import Array, Model, Operator, Tensor

_SPEC = Spec()
_ONE, _ONE_SHIFT = 1 << 30, 30


class NoMeaning(Exception):
    """`reasons` has a line for each op that is not modelled. If `is_invalid`, the model is wrong in itself."""

    def __init__(self, reasons: Sequence[str], *, is_invalid: bool = False) -> None:
        super().__init__("\n".join(reasons))
        self.is_invalid = is_invalid


@dataclass(frozen=True, slots=True)
class ModelGraph:
    """`values` gives each tensor's value as it is held, and `ways` those that each operator offers."""

    graph: Graph
    values: Mapping[Tensor, Value]
    ways: Mapping[Operator, tuple[Way, ...]]


@TFL.op
def from_uint8(x: builder.Tensor) -> builder.Tensor:
    return tosa.rescale(x, _ONE, _ONE_SHIFT, "i8", output_zp=-UINT8_OFFSET, input_unsigned=True)


@TFL.op
def to_uint8(x: builder.Tensor) -> builder.Tensor:
    return tosa.rescale(x, _ONE, _ONE_SHIFT, "ui8", input_zp=-UINT8_OFFSET, output_unsigned=True)


def held(array: Array) -> Array:
    """An array as a graph holds it."""
    return (array ^ UINT8_OFFSET).view(np.int8) if array.dtype == np.uint8 else array


def stored(array: Array, tensor: Tensor) -> Array:
    """The opposite of `held`."""
    return array.view(np.uint8) ^ UINT8_OFFSET if tensor.dtype == "uint8" else array


def declared_type(tensor: Tensor) -> TensorType:
    """As an argument or a result of the model's graph."""
    element = element_type("ui8" if tensor.dtype == "uint8" else HELD_AS.get(tensor.dtype, tensor.dtype))
    shape = (None if axis in tensor.dynamic_axes else size for axis, size in enumerate(tensor.shape))
    return TensorType(element, tuple(shape))


def op_label(model: Model, operator: Operator) -> str:
    return f"op {model.operators.index(operator)} ({operator.name})"


def _obstacle(operator: Operator) -> str | None:
    """Why no definition applies."""
    declaration = DECLARATIONS.get(operator.name)
    if operator.unmodelled or declaration is None:
        return operator.unmodelled or "this op is not modelled"
    if operator.options_table not in (None, declaration.table):
        return f"it has {operator.options_table}, which are those of another op"
    inputs = _given_inputs(operator)
    if len(inputs) <= declaration.main or None in operator.inputs[: len(inputs)] or not operator.outputs:
        return "an input or its output is missing"
    for tensor in (*inputs, *operator.outputs):
        if tensor.unmodelled:
            return f"the tensor {tensor.name!r} {tensor.unmodelled}"
    dtype = inputs[declaration.main].dtype
    dtypes = {dtype, *(tensor.dtype for tensor in operator.outputs)}
    if not declaration.converts and len(dtypes) > 1:
        return f"it mixes {' and '.join(sorted(dtypes))}"
    return None if dtype in declaration.dtypes else f"it is not modelled on {dtype}"


def _given_inputs(operator: Operator) -> list[Tensor]:
    return [tensor for tensor in operator.inputs if tensor is not None]


def _held_value(tensor: Tensor, shape: tuple[Any, ...] | None) -> Value:
    return Value(TensorType(element_type(HELD_AS[tensor.dtype]), shape), tensor.name)


def _check_modelled(model: Model) -> None:
    obstacles = [(operator, _obstacle(operator)) for operator in model.operators]
    reasons = [f"{op_label(model, operator)}: {why}" for operator, why in obstacles if why]
    ends = dict.fromkeys((*model.inputs, *model.outputs))
    reasons = reasons or [f"the tensor {each.name!r} {each.unmodelled}" for each in ends if each.unmodelled]
    if reasons:
        raise NoMeaning(reasons)


def model_graph(
    model: Model,
    shapes: Sequence[Sequence[Any]],
    ways: Mapping[Operator, Way | None] | None = None,
    *,
    as_held: bool = False,
) -> ModelGraph:
    """For inputs of these `shapes`, in which a size may be a formula. Raises NoMeaning.

    An operator without an entry in `ways` follows its reference kernel. LiteRT computes the shape of each result
    anew, whatever the file says, and so does this. With `as_held`, uint8 inputs and outputs are int8 too.
    """
    _check_modelled(model)
    ops: list[Op] = []
    values: dict[Tensor, Value] = {}

    def value_of(tensor: Tensor) -> Value:
        if tensor not in values:
            assert tensor.data is not None
            values[tensor] = _held_value(tensor, tensor.shape)
            ops.append(Op("tosa.const", (), (values[tensor],), {"values": held(tensor.data)}))
        return values[tensor]

    def converted(name: str, value: Value, dtype: str) -> Value:
        """It counts as part of the op that computes `value`, if there is one."""
        place = next((op.location for op in ops if value in op.results), None)
        result = Value(TensorType(element_type(dtype), None), value.name)
        ops.append(Op(name, (value,), (result,), {}, (), place))
        return result

    arguments = []
    for tensor, shape in zip(model.inputs, shapes, strict=True):
        sizes = tuple(size if isinstance(size, int) else size.value for size in shape)
        argument = values[tensor] = _held_value(tensor, sizes)
        if tensor.dtype == "uint8" and not as_held:
            argument = Value(TensorType(element_type("ui8"), sizes), tensor.name)
            values[tensor] = converted(from_uint8.name, argument, "i8")
        arguments.append(argument)
    calls = [Call(operator, (ways or {}).get(operator)) for operator in model.operators]
    for index, call in enumerate(calls):
        operator = call.operator
        operands = tuple(map(value_of, _given_inputs(operator)))
        values.update((tensor, _held_value(tensor, None)) for tensor in operator.outputs)
        name, attributes = DECLARATIONS[operator.name].definition.name, {**operator.options, "call": call}
        results = tuple(values[tensor] for tensor in operator.outputs)
        ops.append(Op(name, operands, results, attributes, (), Location(model.file, index)))
    outputs = [
        converted(to_uint8.name, value_of(each), "ui8")
        if each.dtype == "uint8" and not as_held
        else value_of(each)
        for each in model.outputs
    ]
    graph = expand(Graph("main", tuple(arguments), tuple(ops), tuple(outputs)), shapes, _SPEC, [TFL]).graph
    return ModelGraph(_labelled(graph, model), values, {call.operator: call.ways for call in calls})


def _labelled(graph: Graph, model: Model) -> Graph:
    """Each op is named for the operator that it is part of. A model's file has no lines to point at."""
    labels = [f"op {index} ({operator.name})" for index, operator in enumerate(model.operators)]

    def labelled(op: Op) -> Op:
        if op.location is None:
            return op
        regions = tuple(replace(block, ops=tuple(map(labelled, block.ops))) for block in op.regions)
        return replace(op, spelling=labels[op.location.line], location=None, regions=regions)

    ops = list(map(labelled, graph.ops))
    for op in ops:  # what follows an op without a meaning has no shape, so only the first one is of interest
        for mark in (UNMODELLED, MALFORMED):
            if mark in op.attributes:
                raise NoMeaning([f"{op.label}: {op.attributes[mark]}"], is_invalid=mark == MALFORMED)
    return replace(graph, ops=tuple(ops))
