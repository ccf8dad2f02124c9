"""Indexing maps of `linalg.generic`."""

from __future__ import annotations

from typing import Any, Literal

from tosa_verify.frozen import frozen


@frozen
class AffineDim:
    position: int

    def __str__(self) -> str:
        return f"d{self.position}"


@frozen
class AffineConstant:
    """An int, or in a rule a formula, so that a stride can stay symbolic."""

    value: Any

    def __str__(self) -> str:
        return str(self.value)


@frozen
class AffineBinary:
    operator: Literal["+", "*", "floordiv", "ceildiv", "mod"]
    left: AffineExpr
    right: AffineExpr

    def __str__(self) -> str:
        return f"({self.left} {self.operator} {self.right})"


AffineExpr = AffineDim | AffineConstant | AffineBinary


@frozen
class AffineMap:
    dimensions: int
    results: tuple[AffineExpr, ...]

    def __str__(self) -> str:
        names = ", ".join(f"d{position}" for position in range(self.dimensions))
        return f"affine_map<({names}) -> ({', '.join(map(str, self.results))})>"
