"""`affine.apply`, with which LLVM 19 multiplies sizes, as `arith` ops on indices."""

from __future__ import annotations

from tosa_verify.errors import InputError
from tosa_verify.ir import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap, Op, Opaque, Value
from tosa_verify.mlir.attributes import INDEX, Attribute
from tosa_verify.mlir.draft import Draft
from tosa_verify.mlir.parse_affine import affine_map
from tosa_verify.mlir.scanner import Scanner

_ARITH = {"+": "arith.addi", "*": "arith.muli", "floordiv": "arith.floordivsi", "ceildiv": "arith.ceildivsi"}


def _map_of(attribute: Attribute | None) -> AffineMap | None:
    if not isinstance(attribute, Opaque):
        return attribute if isinstance(attribute, AffineMap) else None
    scanner = Scanner(attribute.text, "", 1)
    try:
        return affine_map(scanner, with_symbols=True) if scanner.accept_word("affine_map") else None
    except InputError:
        return None


def _is_modelled(expression: AffineExpr) -> bool:
    """A divisor must be positive, which `arith` would not ask."""
    if not isinstance(expression, AffineBinary):
        return isinstance(expression, AffineDim) or abs(expression.value) < 1 << 63
    right = expression.right
    if expression.operator not in ("+", "*") and not (isinstance(right, AffineConstant) and right.value > 0):
        return False
    return _is_modelled(expression.left) and _is_modelled(right)


def expand_apply(draft: Draft, before: list[Op]) -> None:
    """The op becomes the last of the `arith` ops, and the others are appended to `before`."""
    op, applied = draft.op, _map_of(draft.written.get("map"))
    if (
        applied is None
        or applied.dimensions != len(op.operands)
        or not len(applied.results) == len(op.results) == 1
    ):
        return
    if len(draft.written) > 1 or not _is_modelled(applied.results[0]):
        return

    def emit(name: str, *operands: Value, **attributes: object) -> Value:
        before.append(Op(name, operands, (Value(INDEX),), attributes, (), op.location, "affine.apply"))
        return before[-1].results[0]

    def value_of(expression: AffineExpr, *, is_divided: bool = False) -> Value:
        if isinstance(expression, AffineDim):
            return op.operands[expression.position]
        if isinstance(expression, AffineConstant):
            return emit("arith.constant", value=expression.value)
        divides = expression.operator not in ("+", "*")
        left, right = (
            value_of(side, is_divided=is_divided or divides) for side in (expression.left, expression.right)
        )
        if is_divided and not divides:  # MLIR cancels factors as if nothing wrapped
            return emit(_ARITH[expression.operator], left, right, overflow=("nsw",))
        if expression.operator == "mod":
            return emit("arith.subi", left, emit("arith.muli", emit("arith.floordivsi", left, right), right))
        return emit(_ARITH[expression.operator], left, right)

    draft.operands = [value_of(applied.results[0]), emit("arith.constant", value=0)]
    draft.written.clear()
    op.name, op.spelling = "arith.addi", op.name
