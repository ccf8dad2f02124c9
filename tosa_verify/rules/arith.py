"""The ops of `arith` and `math`, under MLIR's names and at their real widths. They act on scalars or tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.ir import TensorType, Type
from tosa_verify.ir.opdefs import OPDEFS, Elements
from tosa_verify.rules.builder import Tensor, current_builder, known_element
from tosa_verify.rules.constants import Constant, element_value, is_array, typed_constant


def constant(value: Constant, dtype: str) -> Tensor:
    """A scalar, or from a list or an array a tensor."""
    element = known_element(dtype)
    kind, held = (
        typed_constant(value, None, dtype) if is_array(value) else (element, element_value(value, element))
    )
    return current_builder()._op("arith.constant", (), kind, {"value": held})


def _with_element(kind: Type, dtype: str) -> Type:
    return (
        replace(kind, element=known_element(dtype)) if isinstance(kind, TensorType) else known_element(dtype)
    )


def _build(
    name: str, operands: Sequence[Tensor], dtype: str | None = None, /, **attributes: Any
) -> list[Tensor]:
    """Each result is like the last operand, but for the element type that its declaration or `dtype` gives."""
    builder, declared = current_builder(), OPDEFS.get(f"arith.{name}") or OPDEFS[f"math.{name}"]
    if len(operands) != len(declared.operands):
        raise InputError(f"{declared.name} takes {', '.join(port.name for port in declared.operands)}")
    if unknown := attributes.keys() - declared.attributes.keys():
        raise InputError(f"{declared.name} has no attribute {min(unknown)}")
    like = builder._value_of(operands[-1]).type
    dtypes = ["i1" if port.elements is Elements.BOOL else dtype for port in declared.results]
    kinds = [_with_element(like, each) if each else like for each in dtypes]
    return builder._results(declared.name, operands, kinds, attributes)


def _flags(overflow: Sequence[str]) -> dict[str, Any]:
    return {"overflow": (overflow,) if isinstance(overflow, str) else tuple(overflow)} if overflow else {}


def _same_type(name: str) -> Callable[..., Tensor]:
    """`overflow` lists "nsw" and "nuw", for the ops that take them."""
    return lambda *operands, overflow=(): _build(name, operands, **_flags(overflow))[0]


def _conversion(name: str) -> Callable[[Tensor, str], Tensor]:
    return lambda operand, dtype: _build(name, [operand], known_element(dtype).name)[0]


def _comparison(name: str) -> Callable[[str, Tensor, Tensor], Tensor]:
    return lambda predicate, lhs, rhs: _build(name, [lhs, rhs], predicate=predicate)[0]


def _extended(name: str) -> Callable[[Tensor, Tensor], list[Tensor]]:
    return lambda lhs, rhs: _build(name, [lhs, rhs])


def trunci(operand: Tensor, dtype: str, overflow: Sequence[str] = ()) -> Tensor:
    return _build("trunci", [operand], known_element(dtype).name, **_flags(overflow))[0]


addi, subi, muli, andi, ori, xori = map(_same_type, ("addi", "subi", "muli", "andi", "ori", "xori"))
divsi, divui, remsi, remui = map(_same_type, ("divsi", "divui", "remsi", "remui"))
floordivsi, ceildivsi, ceildivui = map(_same_type, ("floordivsi", "ceildivsi", "ceildivui"))
maxsi, minsi, maxui, minui = map(_same_type, ("maxsi", "minsi", "maxui", "minui"))
shli, shrsi, shrui, select = map(_same_type, ("shli", "shrsi", "shrui", "select"))
absi, ctlz, cttz, ctpop = map(_same_type, ("absi", "ctlz", "cttz", "ctpop"))
addf, subf, mulf, divf, remf, negf = map(_same_type, ("addf", "subf", "mulf", "divf", "remf", "negf"))
maximumf, minimumf, maxnumf, minnumf = map(_same_type, ("maximumf", "minimumf", "maxnumf", "minnumf"))
ceil, floor, round, roundeven, trunc = map(_same_type, ("ceil", "floor", "round", "roundeven", "trunc"))
absf, copysign, fma, sqrt, rsqrt, powf = map(_same_type, ("absf", "copysign", "fma", "sqrt", "rsqrt", "powf"))
exp, log, tanh, sin, cos, erf = map(_same_type, ("exp", "log", "tanh", "sin", "cos", "erf"))
cmpi, cmpf = map(_comparison, ("cmpi", "cmpf"))
extsi, extui, index_cast, index_castui = map(_conversion, ("extsi", "extui", "index_cast", "index_castui"))
sitofp, uitofp, fptosi, fptoui = map(_conversion, ("sitofp", "uitofp", "fptosi", "fptoui"))
extf, truncf, bitcast = map(_conversion, ("extf", "truncf", "bitcast"))
mulsi_extended, mului_extended = map(_extended, ("mulsi_extended", "mului_extended"))
addui_extended = _extended("addui_extended")
