"""Reads what a proof says that it relies on."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.results import WRAPPING_SUM


def may_wrap(op: str, reliances: Sequence[str]) -> bool:
    """Whether an integer overflow in an op of this name in the target is excused."""
    wrapping = [reliance for reliance in reliances if reliance.startswith(WRAPPING_SUM)]
    return any(op in reliance or "tosa." not in reliance for reliance in wrapping)


def needs_finite_operands(reliances: Sequence[str]) -> bool:
    """Whether a term `0 * v` was added or dropped, which is only harmless if `v` is finite."""
    return any("finite" in reliance for reliance in reliances)
