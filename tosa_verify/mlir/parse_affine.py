"""Syntax of affine maps."""

from __future__ import annotations

from typing import Any

from tosa_verify.ir import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap
from tosa_verify.mlir import limits
from tosa_verify.mlir.scanner import WORD, Scanner, token

_INTEGER = token(r"([0-9]{1,19}+)(?![0-9])")
_SUM = token(r"([-+])")
_PRODUCT = token(r"(\*|(?:floordiv|ceildiv|mod)\b)")


def affine_map(scanner: Scanner, *, with_symbols: bool = False) -> AffineMap | None:
    """Parses `<(d0) -> (d0)>`. `with_symbols`, those count as further dimensions.

    Otherwise a map that has any gives None, and the scanner is then anywhere in it.
    """
    scanner.expect("<")
    start = scanner.position
    names = scanner.bracketed("(", lambda: scanner.require(WORD, "a dimension")[1])
    symbols = scanner.bracketed("[", lambda: scanner.require(WORD, "a symbol")[1]) if scanner.at("[") else []
    if symbols and not with_symbols:
        return None
    names += symbols
    positions = {name: position for position, name in enumerate(names)}
    if len(positions) != len(names):
        raise scanner.error("two dimensions of this map have the same name", start)
    scanner.expect("->")
    results = scanner.bracketed("(", lambda: _Expression(scanner, positions, bool(symbols)).sum())
    scanner.expect(">")
    return AffineMap(len(names), tuple(results))


class _Expression:
    def __init__(self, scanner: Scanner, positions: dict[str, int], has_symbols: bool) -> None:
        self.has_symbols = has_symbols
        self.scanner = scanner
        self.positions = positions
        self.operators = 0

    def sum(self) -> AffineExpr:
        left = self.product()
        while sign := self.scanner.match(_SUM):
            right = self.product()
            left = self.binary("+", left, right if sign[1] == "+" else self.negated(right))
        return left

    def product(self) -> AffineExpr:
        left = self.operand()
        while operator := self.scanner.match(_PRODUCT):
            right = self.operand()
            if not (self.has_symbols or _is_constant(right) or (operator[1] == "*" and _is_constant(left))):
                raise self.scanner.error("this expression is not affine", operator.start())
            left = self.binary(operator[1], left, right)
        return left

    def operand(self) -> AffineExpr:
        scanner = self.scanner
        negative = False
        while scanner.accept("-"):
            negative = not negative
        start = scanner.position
        if scanner.at("("):
            scanner.enter("(")
            operand = self.sum()
            scanner.leave(")")
        elif integer := scanner.match(_INTEGER):
            operand = AffineConstant(int(integer[1]))
        elif (name := scanner.require(WORD, "a dimension or a number")[1]) in self.positions:
            operand = AffineDim(self.positions[name])
        else:
            raise scanner.error(f"{name} is not a dimension of this map", start)
        return self.negated(operand) if negative else operand

    def negated(self, operand: AffineExpr) -> AffineExpr:
        if isinstance(operand, AffineConstant):
            return AffineConstant(-operand.value)
        return self.binary("*", operand, AffineConstant(-1))

    def binary(self, operator: Any, left: AffineExpr, right: AffineExpr) -> AffineExpr:
        self.operators += 1
        if self.operators > limits.MAX_AFFINE_OPERATORS:
            raise self.scanner.error(
                f"this index passes the limit of {limits.MAX_AFFINE_OPERATORS} operators"
            )
        return AffineBinary(operator, left, right)


def _is_constant(expression: AffineExpr) -> bool:
    if isinstance(expression, AffineBinary):
        return _is_constant(expression.left) and _is_constant(expression.right)
    return isinstance(expression, AffineConstant)
