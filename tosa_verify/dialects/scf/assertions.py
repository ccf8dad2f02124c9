"""`cf.assert`."""

from __future__ import annotations

from tosa_verify.dialects.family import Family
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import EFFECT, STRING, Elements, scalar_port
from tosa_verify.numeric.kernel import DONE, Kernel, effect_kernel
from tosa_verify.numeric.numerics import Array, UndefinedResult
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar.indexing import as_condition
from tosa_verify.symbolic.terms import FALSE, POISONS

family = Family("cf")


# --- Signatures


family.declare("assert", [scalar_port("condition", None, Elements.BOOL)], [], EFFECT, msg=STRING)
family.mark("assert", Role.ASSERTION)


# --- Symbolic meanings


@family.meaning("cf.assert")
def assertion(context: Context) -> list[Tensor]:
    (flag,) = context.operands
    condition, text = flag.only(), "the assertion holds"
    cond = as_condition(context.simplify(condition))
    if context.loop is not None or cond.reads or cond is FALSE or condition.holds & POISONS:
        context.check_each(text, (), lambda _: flag.only())
    else:
        context.require(text, cond, is_assertion=True)
    return []


# --- Numpy kernels


@family.kernel("cf.assert")
def plan_assert(site: Site) -> Kernel:
    condition, known = f"the assertion {site.attributes.get('msg', '')!r} holds", site.known(0)
    if known is not None and not known.item() and not site.context.conditional:
        site.illegal(condition, "it fails at these sizes")

    def check(holds: Array) -> Array:
        if not site.sound(holds, "a condition").all():
            raise UndefinedResult(site.op, f"{condition}, but it fails")
        return DONE

    return effect_kernel((), check)
