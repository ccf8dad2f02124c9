"""Affine maps, and the ops that only apply one, as `arith` ops on indices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from tosa_verify.errors import InputError, Location
from tosa_verify.ir import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    Op,
    Opaque,
    Type,
    Value,
)
from tosa_verify.mlir.attributes import I1, INDEX, Attribute
from tosa_verify.mlir.draft import Draft
from tosa_verify.mlir.parse_affine import affine_map, integer_set
from tosa_verify.mlir.scanner import Scanner

_ARITH = {"+": "arith.addi", "*": "arith.muli", "floordiv": "arith.floordivsi", "ceildiv": "arith.ceildivsi"}
_NSW = {"overflow": ("nsw",)}
# How each op makes one value of its map's results.
APPLYING_OPS = {"affine.apply": None, "affine.min": "arith.minsi", "affine.max": "arith.maxsi"}


def read_map(attribute: Attribute | None) -> AffineMap | None:
    """The map, with its symbols as further dimensions. None if it is no map, or one that is not modelled."""
    if isinstance(attribute, Opaque):
        scanner = Scanner(attribute.text, "", 1)
        try:
            attribute = affine_map(scanner, with_symbols=True) if scanner.accept_word("affine_map") else None
        except InputError:
            return None
    return attribute if isinstance(attribute, AffineMap) and all(map(_fits, attribute.results)) else None


def _fits(expression: AffineExpr) -> bool:
    if isinstance(expression, AffineBinary):
        return _fits(expression.left) and _fits(expression.right)
    return isinstance(expression, AffineDim) or abs(expression.value) < 1 << 63


class IndexArithmetic:
    """Appends `arith` ops to `ops`. They have the place and the name of the op that they stand for.

    An op whose overflow would matter has the flag `nsw`, and `dialects/arith/affine.py` says what that means in a map.
    Those are the products, which LLVM lowers with that flag, and the additions whose result is divided or compared,
    which MLIR simplifies as if nothing wrapped. MLIR also composes maps, so such an addition may be in an earlier
    `affine.apply`. `applied` has the sums and products that those have become.
    """

    def __init__(
        self, ops: list[Op], location: Location | None, spelling: str, applied: dict[Value, Op] | None = None
    ) -> None:
        self._ops, self._location, self._spelling = ops, location, spelling
        self._applied = {} if applied is None else applied
        self._copies: dict[Value, Value] = {}

    def _without_overflow(self, value: Value) -> Value:
        """A copy of what earlier maps computed, with `nsw` on each op. For their other users they still wrap."""
        pending = [value]
        while pending:
            op = self._applied.get(last := pending[-1])
            if op is None or last in self._copies:
                self._copies.setdefault(pending.pop(), last)
            elif missing := [operand for operand in op.operands if operand not in self._copies]:
                pending += missing
            else:
                self._copies[last] = self.emit(op.name, *map(self._copies.__getitem__, op.operands), **_NSW)
        return self._copies[value]

    def emit(self, name: str, *operands: Value, **attributes: object) -> Value:
        return self.emit_typed(name, INDEX, *operands, **attributes)

    def emit_typed(self, name: str, declared: Type, *operands: Value, **attributes: object) -> Value:
        result = Value(declared)
        self._ops.append(Op(name, operands, (result,), attributes, (), self._location, self._spelling))
        return result

    def constant(self, value: int) -> Value:
        return self.emit("arith.constant", value=value)

    def combined(self, name: str, applied: AffineMap, operands: Sequence[Value]) -> Value:
        """The results of the map, joined by the op `name`. Only `affine.apply` has none, and compares nothing."""
        are_compared = bool(name)
        values = [self.value_of(result, operands, exact=are_compared) for result in applied.results]
        return reduce(lambda left, right: self.emit(name, left, right), values)

    def value_of(self, expression: AffineExpr, operands: Sequence[Value], *, exact: bool = False) -> Value:
        """With `exact`, no addition on the way may wrap."""
        if isinstance(expression, AffineDim):
            operand = operands[expression.position]
            return self._without_overflow(operand) if exact else operand
        if isinstance(expression, AffineConstant):
            return self.constant(expression.value)
        divides = expression.operator not in ("+", "*")
        left = self.value_of(expression.left, operands, exact=exact or divides)
        right = self.value_of(expression.right, operands, exact=exact or divides)
        if not divides:
            flags = _NSW if exact or expression.operator == "*" else {}
            result = self.emit(_ARITH[expression.operator], left, right, **flags)
            if not exact:
                self._applied[result] = self._ops[-1]
            return result
        if not (isinstance(expression.right, AffineConstant) and expression.right.value > 0):
            # A divisor must be positive. Any other becomes 0, by which `arith` cannot divide either.
            right = self.emit("arith.maxsi", right, self.constant(0))
        if expression.operator == "mod":
            multiple = self.emit("arith.muli", self.emit("arith.floordivsi", left, right), right)
            return self.emit("arith.subi", left, multiple)
        return self.emit(_ARITH[expression.operator], left, right)


def apply_map(
    attribute: Attribute | None,
    operands: Sequence[Value],
    before: list[Op],
    location: Location | None,
    spelling: str,
) -> list[Value] | None:
    """The results of a map, computed by ops that are appended to `before`. None if it is not modelled."""
    applied = read_map(attribute)
    if applied is None or applied.dimensions != len(operands):
        return None
    arithmetic = IndexArithmetic(before, location, spelling)
    return [arithmetic.value_of(result, operands) for result in applied.results]


def membership(
    attribute: Attribute | None, operands: Sequence[Value], arithmetic: IndexArithmetic
) -> Value | None:
    """Whether the operands lie in an `affine_set`. None if that is no set, or one that is not modelled."""
    scanner = Scanner(attribute.text if isinstance(attribute, Opaque) else "", "", 1)
    try:
        found = integer_set(scanner) if scanner.accept_word("affine_set") else None
    except InputError:
        return None
    if found is None or found.sides.dimensions != len(operands) or not all(map(_fits, found.sides.results)):
        return None
    inside = arithmetic.emit_typed("arith.constant", I1, value=1)
    for side, is_equality in zip(found.sides.results, found.are_equalities, strict=True):
        value, predicate = arithmetic.value_of(side, operands, exact=True), "eq" if is_equality else "sge"
        holds = arithmetic.emit_typed("arith.cmpi", I1, value, arithmetic.constant(0), predicate=predicate)
        inside = arithmetic.emit_typed("arith.andi", I1, inside, holds)
    return inside


def expand_apply(draft: Draft, before: list[Op], earlier: dict[Value, Op]) -> None:
    """One of `APPLYING_OPS` becomes the last of the `arith` ops, and the others are appended to `before`."""
    op, applied = draft.op, read_map(draft.written.get("map"))
    if applied is None or applied.dimensions != len(op.operands) or len(op.results) != 1:
        return
    joining = APPLYING_OPS[op.name]
    if len(draft.written) > 1 or not applied.results or (joining is None and len(applied.results) > 1):
        return
    arithmetic = IndexArithmetic(before, op.location, op.name, earlier)
    draft.operands = [arithmetic.combined(joining or "", applied, op.operands), arithmetic.constant(0)]
    draft.written.clear()
    op.name, op.spelling = "arith.addi", op.name
    earlier[op.results[0]] = op
