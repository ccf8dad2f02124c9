"""Makes a parameter of each `index` argument that gives a tensor's size, as each `?` of a type is one.

A shape may depend on parameters, but not on data. The price is a bound on the argument, which the report lists.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Graph, Op, TensorType, Value, element_type
from tosa_verify.ir.opdefs import Elements
from tosa_verify.kernel.identity import is_pure
from tosa_verify.kernel.problem import Problem
from tosa_verify.results import SIZE_ARGUMENTS, Result
from tosa_verify.search.engine import Progress, decide
from tosa_verify.smt.options import Options
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.terms import Expr

_INDEX = element_type("index")
_LARGEST = 2**29 - 1


def _size_arguments(graph: Graph, ops: Sequence[Op]) -> list[int]:
    """The positions of those from which these ops compute a size, an offset or a stride, outside of any region."""
    sizes: set[Value] = set()
    for op in reversed(ops):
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


def _with_constants(graph: Graph, parameters: dict[int, Expr], poisoned: Collection[int]) -> Graph:
    """The arguments stay in the signature. Those at the positions `poisoned` still pass on their poison."""
    inputs, ops = list(graph.inputs), list[Op]()

    for position, value in enumerate(graph.inputs):
        if position not in parameters or value.type != _INDEX:
            continue
        given = inputs[position] = Value(_INDEX, value.name)
        number = Value(_INDEX) if position in poisoned else value
        ops.append(Op("arith.constant", (), (number,), {"value": parameters[position]}, (), graph.location))
        if position in poisoned:
            is_any = Value(element_type("i1"))
            ops.append(Op("arith.cmpi", (given, given), (is_any,), {"predicate": "eq"}, (), graph.location))
            ops.append(Op("arith.select", (is_any, number, number), (value,), {}, (), graph.location))
    return replace(graph, inputs=tuple(inputs), ops=(*ops, *graph.ops))


def _with_parameters(problem: Problem, positions: list[int], poisoned: Collection[int] = ()) -> Problem:
    parameters = {position: variable(_name(position), -_LARGEST, _LARGEST) for position in positions}
    source, target = (_with_constants(g, parameters, poisoned) for g in (problem.source, problem.target))
    return replace(
        problem, source=source, target=target, parameters=(*problem.parameters, *parameters.values())
    )


def _about_arguments(result: Result, positions: list[int]) -> Result:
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


def decide_with_size_parameters(
    problem: Problem, options: Options, progress: Progress | None
) -> Result | None:
    """None if the source takes no size from an argument.

    Poison in a size leaves the source undefined, so a plain number may stand for it. But the source may stop, at an
    assertion or a call, before it uses the size. Then a second proof follows the poison of that argument. It is not the
    first, since the executor cannot run it, and so could not refute it.
    """
    source = problem.source
    if not (positions := _size_arguments(source, source.ops)):
        return None
    result = decide(_with_parameters(problem, positions), options, progress)
    always_run = list(takewhile(is_pure, source.ops))
    if result.verdict == "proved" and (late := set(positions) - set(_size_arguments(source, always_run))):
        remaining = replace(options, timeout=max(options.timeout - result.seconds, 1))
        result = decide(_with_parameters(problem, positions, late), remaining, progress)
    return _about_arguments(result, positions)
