"""The question that the prover answers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from tosa_verify.ir import Graph, Spec, Value
from tosa_verify.symbolic.terms import Cond, Expr

Floats = Literal["ieee", "real"]


def input_name(position: int) -> str:
    """What terms call an input."""
    return f"input {position}"


@dataclass(frozen=True, slots=True, eq=False)
class Problem:
    """May `target` replace `source`, at all `parameters` that make the source legal and meet `assumptions`?

    Inputs pair off by position; `shapes` has the shape of each, with a parameter for each `?`.
    """

    name: str
    source: Graph
    target: Graph
    shapes: tuple[tuple[Expr, ...], ...]
    spec: Spec
    parameters: tuple[Expr, ...] = ()
    assumptions: tuple[Cond, ...] = ()
    assume_finite: bool = False
    floats: Floats = "ieee"
    is_rule: bool = False  # it comes from a rule, so a refutation shows no faulty segment
    any_types: bool = False  # the target may leave the specification's tables of element types
    # By how many steps each of the source's `inexact_values` may differ, given equal operands.
    tolerance: int = 0
    inexact_values: frozenset[Value] = frozenset()
    # An inner problem is part of another, such as the body of a loop. Its results are used further, so they must also
    # keep the sign of a zero and the contents of `tensor.empty`.
    is_inner: bool = False
    # It covers the ops before an assertion or an effect of a larger problem (see `stopping.py`). That problem also
    # has each shorter prefix that is needed, so this one needs no prefixes of its own.
    is_prefix: bool = False
    # Whether all inputs may be poison, or none. By default the source decides.
    takes_poison: bool | None = None
    # Those of the source's results that must also be proved finite, if they are floats.
    finite_results: frozenset[Value] = frozenset()
