"""A goal: what the solver is asked to show about the elements of a result."""

from __future__ import annotations

from dataclasses import dataclass

from tosa_verify.symbolic.terms import TRUE, Cond


@dataclass(frozen=True, slots=True)
class Goal:
    """`claim` holds wherever `guard` does."""

    name: str
    claim: Cond
    guard: Cond = TRUE
