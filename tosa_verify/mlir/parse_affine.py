"""Syntax of affine maps and sets."""

from __future__ import annotations

from typing import Any, NamedTuple

from tosa_verify.ir import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap
from tosa_verify.mlir import limits
from tosa_verify.mlir.scanner import WORD, Scanner, token

_INTEGER = token(r"([0-9]{1,19}+)(?![0-9])")
_RELATION = token(r"([<>=])\s*=")
_SUM = token(r"([-+])")
_PRODUCT = token(r"(\*|(?:floordiv|ceildiv|mod)\b)")


def affine_map(scanner: Scanner, *, with_symbols: bool = False) -> AffineMap | None:
    """Parses `<(d0) -> (d0)>`. `with_symbols`, those count as further dimensions.

    Otherwise a map that has any gives None, and the scanner is then anywhere in it.
    """
    positions, has_symbols = _dimensions(scanner)
    if has_symbols and not with_symbols:
        return None
    scanner.expect("->")
    results = scanner.bracketed("(", lambda: _Expression(scanner, positions, has_symbols).sum())
    scanner.expect(">")
    return AffineMap(len(positions), tuple(results))


class IntegerSet(NamedTuple):
    """The points at which each result of `sides` is 0 if it is an equality, and otherwise at least 0."""

    sides: AffineMap
    are_equalities: list[bool]


def integer_set(scanner: Scanner) -> IntegerSet:
    """Parses `<(d0)[s0] : (d0 >= 1, d0 - s0 == 0)>`. Its symbols count as further dimensions."""
    positions, has_symbols = _dimensions(scanner)

    def constraint() -> tuple[AffineExpr, bool]:
        expression = _Expression(scanner, positions, has_symbols)
        left, relation, right = (
            expression.sum(),
            scanner.require(_RELATION, "a comparison")[1],
            expression.sum(),
        )
        larger, smaller = (right, left) if relation == "<" else (left, right)
        return expression.binary("+", larger, expression.negated(smaller)), relation == "="

    scanner.expect(":")
    constraints = scanner.bracketed("(", constraint)
    scanner.expect(">")
    sides = AffineMap(len(positions), tuple(side for side, _ in constraints))
    return IntegerSet(sides, [is_equality for _, is_equality in constraints])


def _dimensions(scanner: Scanner) -> tuple[dict[str, int], bool]:
    """Parses `<(d0)[s0]`. Gives the position of each name, and whether some are symbols."""
    scanner.expect("<")
    start = scanner.position
    names = scanner.bracketed("(", lambda: scanner.require(WORD, "a dimension")[1])
    symbols = scanner.bracketed("[", lambda: scanner.require(WORD, "a symbol")[1]) if scanner.at("[") else []
    positions = {name: position for position, name in enumerate(names + symbols)}
    if len(positions) != len(names) + len(symbols):
        raise scanner.error("two dimensions of this map have the same name", start)
    return positions, bool(symbols)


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
