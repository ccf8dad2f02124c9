"""Runs a graph on whole tensors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.executor.kernel import element_of
from tosa_verify.executor.limits import check_size
from tosa_verify.executor.numerics import Array, Numerics, within
from tosa_verify.executor.planning import plan_graph
from tosa_verify.ir import Graph, Spec, Value


def execute(
    graph: Graph,
    inputs: Sequence[Array],
    spec: Spec,
    *,
    exact: bool = False,
    wrapping: bool = False,
    strict_types: bool = False,
) -> list[Array]:
    """The outputs of `graph`. Raises what `infer_shapes` raises, UndefinedResult and TooLarge.

    With `exact`, floats are float64 and are never rounded to their type. With `wrapping`, an integer sum
    that overflows wraps.
    """
    values = _evaluate(graph, inputs, spec, Numerics(exact, wrapping), strict_types, keep_all=False)
    return [np.require(values[output], requirements=("C", "W")) for output in graph.outputs]


def trace(
    graph: Graph,
    inputs: Sequence[Array],
    spec: Spec,
    *,
    exact: bool = False,
    wrapping: bool = False,
    strict_types: bool = False,
) -> dict[Value, Array]:
    """As `execute`, but every top-level value. The arrays may share memory and be read-only."""
    return _evaluate(graph, inputs, spec, Numerics(exact, wrapping), strict_types, keep_all=True)


def admit_input(graph: Graph, position: int, given: Array, numerics: Numerics) -> Array:
    """Elements of an input as the executor stores them, read-only."""
    element, array = element_of(graph.inputs[position]), np.asarray(given)
    name = f"input {position} of @{graph.name}"
    if element.kind == "other":  # no op accepts it, so it can only be returned
        return array
    if array.dtype.kind not in ("biuf" if element.is_float else "biu"):
        raise InputError(f"{name} holds {element.name}, not {array.dtype}", graph.location)
    may_overflow = array.dtype != element.dtype or element.bits != 8 * array.itemsize
    if element.is_integer and may_overflow and array.size and not within(array, element):
        span = f"{array.min()} to {array.max()}"
        raise InputError(f"{name} holds {element.name}, but its values span {span}", graph.location)
    stored = numerics.store(array, element).view()
    stored.flags.writeable = False
    return stored


def _evaluate(
    graph: Graph, inputs: Sequence[Array], spec: Spec, numerics: Numerics, strict_types: bool, keep_all: bool
) -> dict[Value, Array]:
    context, steps = plan_graph(graph, [np.shape(array) for array in inputs], spec, numerics, strict_types)
    for position, value in enumerate(graph.inputs):
        check_size(context.shapes[value], f"input {position} of @{graph.name}", graph.location)
    for step in steps:
        check_size(step.kernel.shape, f"the result of {step.op.label}", step.op.location)
    last_reader = {value: step for step in steps for value in step.reads}
    outputs = set(graph.outputs)
    with np.errstate(all="ignore"):
        values = {
            value: admit_input(graph, at, inputs[at], numerics) for at, value in enumerate(graph.inputs)
        }
        for step in steps:
            wanted = keep_all or step.result in last_reader or step.result in outputs
            if not wanted and not step.reads:
                continue  # an op that reads something may break a REQUIRE even if nobody reads it
            result = context.known.get(step.result)
            if result is None:
                result = np.asarray(step.kernel.dense(*[values[value] for value in step.reads]))
            if wanted:
                values[step.result] = result
            for value in step.reads:
                if last_reader[value] is step and not keep_all and value not in outputs:
                    values.pop(value, None)
    return values
