"""`arith.constant`."""

from __future__ import annotations

from tosa_verify.dialects.family import Family
from tosa_verify.ir import ElementType, Op
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import illegal
from tosa_verify.ir.opdefs.model import ELEMENTS, SHAPED_BY_TYPE, Elements, Form, Port
from tosa_verify.numeric.movement import constant_kernel
from tosa_verify.ops.movement import const

family = Family("arith")


# --- Signatures


def _check_constant(op: Op) -> None:
    declared = op.results[0].type
    if isinstance(declared, ElementType) and not (declared.is_float or declared.is_signless):
        illegal(op, "the type is a float, a signless integer or an index", f"it is {declared}")


family.declare(
    "constant",
    [],
    [Port("result", Form.EITHER, "T", Elements.ANY)],
    SHAPED_BY_TYPE,
    rule=_check_constant,
    value=ELEMENTS,
)
family.mark("constant", Role.CONSTANT)


# --- Symbolic meanings


family.meaning("arith.constant")(const)


# --- Numpy kernels


family.kernel("arith.constant")(lambda site: constant_kernel(site, site.attributes["value"]))
