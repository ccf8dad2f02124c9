"""Ops on scalars, for the body of `linalg.generic`. They have MLIR's names and keep their real widths."""

from __future__ import annotations

from collections.abc import Callable

from tosa_verify.rules.builder import Tensor, current_builder, known_element
from tosa_verify.rules.formula import Integer
from tosa_verify.rules.tosa import element_value


def constant(value: Integer | float, dtype: str) -> Tensor:
    element = known_element(dtype)
    return current_builder()._op("arith.constant", (), element, {"value": element_value(value, element)})


def _same_type(name: str) -> Callable[..., Tensor]:
    return lambda *operands: current_builder()._op(
        name, operands, current_builder()._value_of(operands[-1]).type
    )


def _conversion(name: str) -> Callable[[Tensor, str], Tensor]:
    return lambda operand, dtype: current_builder()._op(f"arith.{name}", [operand], known_element(dtype))


def _comparison(name: str) -> Callable[[str, Tensor, Tensor], Tensor]:
    return lambda predicate, lhs, rhs: current_builder()._op(
        name, [lhs, rhs], known_element("i1"), {"predicate": predicate}
    )


addi, subi, muli = map(_same_type, ("arith.addi", "arith.subi", "arith.muli"))
divsi, divui, remsi, remui = map(_same_type, ("arith.divsi", "arith.divui", "arith.remsi", "arith.remui"))
maxsi, minsi = map(_same_type, ("arith.maxsi", "arith.minsi"))
shli, shrsi, shrui = map(_same_type, ("arith.shli", "arith.shrsi", "arith.shrui"))
addf, subf, mulf, divf = map(_same_type, ("arith.addf", "arith.subf", "arith.mulf", "arith.divf"))
maximumf, minimumf = map(_same_type, ("arith.maximumf", "arith.minimumf"))
select, ctlz = map(_same_type, ("arith.select", "math.ctlz"))
cmpi, cmpf = map(_comparison, ("arith.cmpi", "arith.cmpf"))
extsi, extui, trunci, index_cast = map(_conversion, ("extsi", "extui", "trunci", "index_cast"))
sitofp, extf, truncf = map(_conversion, ("sitofp", "extf", "truncf"))
