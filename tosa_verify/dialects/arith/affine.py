"""The arithmetic that the reader makes of affine maps.

MLIR's documentation does not say what an overflow in a map does. LLVM's lowering makes a product poison and lets a sum
wrap, but LLVM's simplifier rewrites maps as if nothing could overflow. So a run on which a map overflows refutes
nothing, and a proof is made twice: with the overflow as poison, and then for one of the `wrapping_pairs`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import gcd, inf

from tosa_verify.ir import Graph, Op, Value, element_type

_ARITHMETIC = ("arith.addi", "arith.muli")
_DIVISIONS = ("arith.floordivsi", "arith.ceildivsi")
_INDEX = element_type("index")
_LIMIT = 1 << 63
_NSW = {"overflow": ("nsw",)}

Sum = dict[Value | None, int]  # the factor of each value. That of None is the constant term.


def is_in_a_map(op: Op) -> bool:
    return op.name in _ARITHMETIC and op.label.startswith("affine.")


def is_ceildiv_of_a_map(op: Op) -> bool:
    """LLVM lowers it by negating a negative dividend, so at the lowest index the quotient gets the wrong sign."""
    return op.name == "arith.ceildivsi" and op.label.startswith("affine.")


def _index_constant(op: Op) -> int | None:
    is_one = op.name == "arith.constant" and [result.type for result in op.results] == [_INDEX]
    return value if is_one and isinstance(value := op.attributes.get("value"), int) else None


def may_overflow_in_a_map(graph: Graph) -> bool:
    """False if constants and constant loop bounds plainly rule it out, as in the tiles of a static shape."""
    magnitudes: dict[Value, float] = {}
    for op in (op for outer in graph.ops for op in outer.walk()):
        operands = [magnitudes.get(operand, inf) for operand in op.operands]
        if (constant := _index_constant(op)) is not None:
            magnitudes[op.results[0]] = abs(constant)
        elif op.name == "scf.for" and len(operands) >= 3 and not op.attributes.get("unsigned"):
            for block in op.regions:
                magnitudes.update(dict.fromkeys(block.arguments[:1], max(operands[:2])))
        elif len(operands) == 2 and len(op.results) == 1:
            magnitude = _magnitude(op.name, *operands)
            if magnitude < _LIMIT:
                magnitudes[op.results[0]] = magnitude
            elif is_in_a_map(op) and "overflow" in op.attributes:
                return True
    return False


def _magnitude(name: str, left: float, right: float) -> float:
    if name in ("arith.addi", "arith.subi"):
        return left + right
    if name in ("arith.minsi", "arith.maxsi"):
        return max(left, right)
    if name == "arith.muli" and inf not in (left, right):
        return left * right
    return left if name in _DIVISIONS else inf


def _rewritten(graph: Graph, rewrite: Callable[[Op], Sequence[Op]]) -> Graph:
    def changed(ops: Sequence[Op]) -> Iterator[Op]:
        for op in ops:
            if op.regions:
                yield replace(op, regions=tuple(replace(b, ops=tuple(changed(b.ops))) for b in op.regions))
            else:
                yield from rewrite(op)

    return replace(graph, ops=tuple(changed(graph.ops)))


def with_maps_that_wrap(graph: Graph) -> Graph:
    return _rewritten(graph, lambda op: [replace(op, attributes={}) if is_in_a_map(op) else op])


def _with_indices_that_wrap(graph: Graph) -> Graph:
    """Also in the ops that a map may have been lowered to. That gives them `nsw`, and never `nuw`."""

    def wrapping(op: Op) -> list[Op]:
        is_on_indices = op.name in _ARITHMETIC and [result.type for result in op.results] == [_INDEX]
        return [replace(op, attributes={}) if is_on_indices and op.attributes == _NSW else op]

    return _rewritten(graph, wrapping)


class _Cancelling:
    """Composes maps and cancels their divisions, as MLIR may.

    For example, `(d * 8 + e * 2) floordiv 4` becomes `d * 2 + e floordiv 2`.
    """

    def __init__(self) -> None:
        self._sums: dict[Value, Sum] = {}

    def __call__(self, op: Op) -> Sequence[Op]:
        if (constant := _index_constant(op)) is not None:
            self._sums[op.results[0]] = {None: constant}
        if not op.label.startswith("affine.") or len(op.operands) != 2 or len(op.results) != 1:
            return [op]
        left, right = (self._sums.get(operand, {operand: 1}) for operand in op.operands)
        if op.name == "arith.muli" and left.keys() <= {None}:
            left, right = right, left
        number = right.get(None, 0) if right.keys() <= {None} else None
        if op.name in ("arith.addi", "arith.subi"):
            self._note(op.results[0], _plus(left, right, 1 if op.name == "arith.addi" else -1))
        elif op.name == "arith.muli" and number is not None:
            self._note(op.results[0], _plus({}, left, number))
        elif op.name == "arith.maxsi" and number is not None and left.keys() <= {None}:
            self._note(op.results[0], {None: max(left.get(None, 0), number)})
        elif op.name in _DIVISIONS and number is not None and number > 0:
            return self._division(op, left, number)
        return [op]

    def _note(self, value: Value, terms: Sum) -> None:
        if all(abs(factor) < _LIMIT for factor in terms.values()):
            self._sums[value] = terms

    def _division(self, op: Op, dividend: Sum, divisor: int) -> list[Op]:
        ops: list[Op] = []

        def emit(name: str, *operands: Value, **attributes: int) -> Value:
            ops.append(Op(name, operands, (Value(_INDEX),), attributes, (), op.location, op.label))
            return ops[-1].results[0]

        def total(terms: Sum) -> Value:
            result = emit("arith.constant", value=terms.get(None, 0))
            for value, factor in terms.items():
                if value is not None:
                    product = emit("arith.muli", value, emit("arith.constant", value=factor))
                    result = emit("arith.addi", result, product)
            return result

        rounding = divisor - 1 if op.name == "arith.ceildivsi" else 0
        whole, remainder = divmod(dividend.get(None, 0) + rounding, divisor)
        variables = {value: factor for value, factor in dividend.items() if value is not None}
        quotient: Sum = {value: n // divisor for value, n in variables.items() if n % divisor == 0}
        if rest := {value: n for value, n in variables.items() if n % divisor}:
            common = gcd(divisor, *rest.values())
            reduced = total({None: remainder // common, **{value: n // common for value, n in rest.items()}})
            quotient[emit("arith.floordivsi", reduced, emit("arith.constant", value=divisor // common))] = 1
        self._note(op.results[0], quotient | {None: whole})
        operands = total(quotient), emit("arith.constant", value=whole)
        return [*ops, replace(op, name="arith.addi", operands=operands, attributes={})]


def _plus(left: Sum, right: Sum, factor: int) -> Sum:
    total = {value: left.get(value, 0) + factor * right.get(value, 0) for value in left | right}
    return {value: n for value, n in total.items() if n}


def wrapping_pairs(source: Graph, target: Graph) -> Iterator[tuple[Graph, Graph]]:
    """Both programs with maps that wrap: as they are written, and then with their divisions cancelled."""
    source, target = with_maps_that_wrap(source), _with_indices_that_wrap(target)
    yield source, target
    ops = (op for graph in (source, target) for outer in graph.ops for op in outer.walk())
    if any(op.name in _DIVISIONS and op.label.startswith("affine.") for op in ops):
        yield _rewritten(source, _Cancelling()), _rewritten(target, _Cancelling())
