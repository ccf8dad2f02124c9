"""`ub.poison`, which MLIR's folders leave in place of an op whose result is poison."""

from __future__ import annotations

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.ir import TensorType
from tosa_verify.ir.opdefs.model import POISONS, Elements, Form, Port
from tosa_verify.numeric.kernel import Kernel, generated
from tosa_verify.numeric.site import Site
from tosa_verify.numeric.sizes import declared_numbers, with_dynamic_sizes
from tosa_verify.ops.context import Context
from tosa_verify.ops.sizes import declared_formulas
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import YES, constant

family = Family("ub")


# --- Signatures


family.declare("poison", [], [Port("result", Form.EITHER, "T", Elements.ANY)], POISONS)
family.mark("poison", shaped_by_type=True)


# --- Symbolic meanings


@family.meaning("ub.poison")
def poison(context: Context) -> Tensor:
    declared = declared_formulas(context) if isinstance(context.op.results[0].type, TensorType) else []
    shape = [size for size in declared if size is not None]
    if len(shape) < len(declared):
        context.unsupported("poison without a static shape is not modelled")
    return context.result(shape, lambda _: build.poison_if(YES, constant(0, context.sort)))


# --- Numpy kernels


@family.kernel("ub.poison")
def plan_poison(site: Site) -> Kernel:
    declared = declared_numbers(site) if isinstance(site.op.results[0].type, TensorType) else ()
    if None in declared:
        site.unsupported("poison without a static shape is not modelled")
    shape = with_dynamic_sizes(site, declared, 0)
    element = site.poison("it is replaced")(np.zeros((), site.numerics.dtype(site.result)), np.False_)
    return generated(shape, lambda: np.broadcast_to(element, shape), lambda _: element)
