"""A Hypothesis strategy for legal programs of one op. It needs `hypothesis`, which nothing else here imports."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from hypothesis import reject
from hypothesis import strategies as st

from tosa_verify.errors import InputError
from tosa_verify.executor import infer_shapes
from tosa_verify.ir import Graph, OpFault, Spec, TensorType
from tosa_verify.kernel.problem import Problem
from tosa_verify.mlir import write
from tosa_verify.rules.rule import Rule
from tosa_verify.smt.models import name_of, smallest_value
from tosa_verify.strategies.fitting import fit
from tosa_verify.strategies.templates import OPS, VALUE, Template, Types, candidate_types
from tosa_verify.symbolic.graphs import instantiate
from tosa_verify.symbolic.terms import Expr

__all__ = ["OPS", "Program", "programs"]


@dataclass(frozen=True)
class Program:
    """A function `@main` around one legal op. `parameters` holds its sizes, numeric attributes and zero points."""

    op: str
    dtype: str
    parameters: Mapping[str, int]
    _problem: Problem = field(repr=False, compare=False)
    _graph: Graph = field(repr=False, compare=False)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis would otherwise print the private fields too."""
        printer.text(repr(self))

    @property
    def inputs(self) -> list[tuple[tuple[int, ...], str]]:
        """The shape and the element type of each argument."""
        types = [value.type for value in self._graph.inputs]
        return [(kind.shape or (), str(kind.element)) for kind in types if isinstance(kind, TensorType)]

    def mlir(self, llvm: int = 22) -> str:
        """The text for that LLVM's `mlir-opt`. Raises InputError if that version cannot express the op."""
        try:
            return write(self._graph, llvm)
        except OpFault as fault:
            raise InputError(str(fault)) from None


def _general(name: str, types: Types, spec: Spec, pick: Callable[[Sequence[Any]], Any]) -> Problem:
    def both_sides(r: Any) -> tuple[Any, Any]:
        result = Template(r, name, types, pick).build()
        return result, result

    return Rule("main", both_sides)._case({}, spec, False).problem


def _concrete(problem: Problem, parameters: Mapping[str, int]) -> Graph:
    """With every shape declared. Raises OpFault for types that the specification does not list."""
    graph = instantiate(problem.source, parameters)
    given = [value.type.shape or () for value in graph.inputs if isinstance(value.type, TensorType)]
    for value, shape in infer_shapes(graph, given, problem.spec, strict_types=True).items():
        if isinstance(value.type, TensorType):
            value.type = replace(value.type, shape=shape)
    return graph


@cache
def _legal_types(name: str, spec: Spec) -> list[Types]:
    def is_legal(types: Types) -> bool:
        try:
            problem = _general(name, types, spec, lambda options: options[0])
            parameters = fit(problem, {name_of(p): smallest_value(p) for p in problem.parameters})
            return parameters is not None and bool(_concrete(problem, parameters))
        except OpFault:
            return False

    return list(filter(is_legal, candidate_types(name)))


def _wishes(parameter: Expr, max_size: int) -> st.SearchStrategy[int]:
    low, high = (
        parameter.range if name_of(parameter).startswith(VALUE) else (max(parameter.range[0], -2), max_size)
    )
    return st.integers(int(low), int(high))


@st.composite
def _programs(
    draw: st.DrawFn, choices: Sequence[tuple[str, Sequence[Types]]], spec: Spec, max_size: int
) -> Program:
    name, legal = draw(st.sampled_from(choices))
    types = draw(st.sampled_from(legal))
    problem = _general(name, types, spec, lambda options: draw(st.sampled_from(options)))
    parameters = fit(problem, {name_of(p): draw(_wishes(p, max_size)) for p in problem.parameters})
    if parameters is None:
        reject()
    return Program(name, types.operand, parameters, problem, _concrete(problem, parameters))


def _can_express(llvm: int, program: Program) -> bool:
    try:
        return bool(write(program._graph, llvm))
    except OpFault:
        return False


def programs(
    *ops: str,
    spec: str = "1.0",
    dtypes: Sequence[str] | None = None,
    max_size: int = 4,
    llvm: int | None = None,
) -> st.SearchStrategy[Program]:
    """Legal programs of one of `ops`, such as "tosa.conv2d"; without any, of any op in `OPS`.

    `dtypes` limits the element type of the first input. Sizes and attributes are drawn up to `max_size`, and go
    above it only as far as the op's conditions need. With `llvm`, only programs that this version can express
    are drawn. An op on scalars comes in a `linalg.generic`.
    """
    edition = Spec(spec)
    if max_size < 1:
        raise InputError(f"max_size must be at least 1, not {max_size}")
    for name in ops:
        if name not in OPS:
            nearest = difflib.get_close_matches(name, OPS, 1, 0)[0]
            raise InputError(f"no op with a symbolic meaning is called {name!r}; did you mean {nearest!r}?")
    choices = [
        (name, legal)
        for name in ops or OPS
        if (
            legal := [
                types for types in _legal_types(name, edition) if dtypes is None or types.operand in dtypes
            ]
        )
    ]
    if not choices:
        raise InputError(
            f"{', '.join(ops) or 'any op'} is not legal on {', '.join(dtypes or ()) or 'no type'}"
        )
    drawn = _programs(choices, edition, max_size)
    return drawn if llvm is None else drawn.filter(partial(_can_express, llvm))
