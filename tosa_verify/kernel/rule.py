"""How the kernel's rules are written: each is marked with `rule`, and checks its side conditions with `require`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Rejected(Exception):
    """A side condition of a rule does not hold, so the rule concludes nothing."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def require(holds: bool, reason: str) -> None:
    """One side condition of a rule."""
    if not holds:
        raise Rejected(reason)


def rule(function: Function) -> Function:
    """Marks a rule, so that tools can list the rules. The function is returned unchanged."""
    return function
