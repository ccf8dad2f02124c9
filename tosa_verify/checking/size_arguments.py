"""Makes a parameter of each `index` argument that gives a tensor's size, as each `?` of a type is one.

A shape may depend on parameters, but not on data. The price is a bound on the argument, which the report lists.
"""

from __future__ import annotations

from dataclasses import replace

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Graph, Op, TensorType, Value, element_type
from tosa_verify.ir.opdefs import Elements
from tosa_verify.kernel.problem import Problem
from tosa_verify.results import SIZE_ARGUMENTS, Result
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.terms import Expr

_INDEX = element_type("index")
_LARGEST = 2**29 - 1


def size_arguments(graph: Graph) -> list[int]:
    """The positions of those from which a size, an offset or a stride is computed, outside of any region.

    Poison in such an argument leaves the function undefined, so a plain number may stand for it.
    """
    sizes: set[Value] = set()
    for op in reversed(graph.ops):
        if op.name not in BUILT_IN or not op.operands or not (ports := BUILT_IN[op.name].operands):
            continue
        if any(isinstance(result.type, TensorType) for result in op.results):
            if ports[-1].elements is Elements.INDEX:
                sizes.update(op.operands[len(ports) - 1 :])
        elif (
            not op.regions and not sizes.isdisjoint(op.results) and all(x.type == _INDEX for x in op.operands)
        ):
            sizes.update(op.operands)
    return [
        position for position, value in enumerate(graph.inputs) if value in sizes and value.type == _INDEX
    ]


def _name(position: int) -> str:
    return f"arg{position}"


def _with_constants(graph: Graph, parameters: dict[int, Expr]) -> Graph:
    """The arguments stay in the signature, but nothing reads them."""
    inputs, constants = list(graph.inputs), []
    for position, value in enumerate(graph.inputs):
        if position in parameters and value.type == _INDEX:
            inputs[position] = Value(_INDEX, value.name)
            constants.append(
                Op("arith.constant", (), (value,), {"value": parameters[position]}, (), graph.location)
            )
    return replace(graph, inputs=tuple(inputs), ops=(*constants, *graph.ops))


def with_size_parameters(problem: Problem, positions: list[int]) -> Problem:
    parameters = {position: variable(_name(position), -_LARGEST, _LARGEST) for position in positions}
    source, target = (_with_constants(graph, parameters) for graph in (problem.source, problem.target))
    return replace(
        problem, source=source, target=target, parameters=(*problem.parameters, *parameters.values())
    )


def about_arguments(result: Result, positions: list[int]) -> Result:
    """The result for such a problem, as one for the functions. A counterexample passes them its parameters."""
    if result.verdict == "proved":
        return replace(result, relies_on=(*result.relies_on, SIZE_ARGUMENTS))
    found = result.counterexample
    if found is None or found.reproducer is None:
        return result
    inputs = list(found.reproducer.inputs)
    for position in positions:
        inputs[position] = replace(inputs[position], palette=(found.parameters[_name(position)],), planted={})
    return replace(
        result, counterexample=replace(found, reproducer=replace(found.reproducer, inputs=tuple(inputs)))
    )
