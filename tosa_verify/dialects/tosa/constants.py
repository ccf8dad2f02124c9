"""`const`."""

from __future__ import annotations

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import BLOCKS, DRAFT, EVERY_TYPE, NARROW, OUTPUT, combinations
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import ELEMENTS, SHAPED_BY_TYPE
from tosa_verify.numeric.movement import constant_kernel
from tosa_verify.ops.movement import const

family = Family("tosa")


# --- Signatures


family.declare("const", [], [OUTPUT], SHAPED_BY_TYPE, EVERY_TYPE._replace(binding=False), values=ELEMENTS)
family.revise(DRAFT, "const", combinations(f"i64 {NARROW} {BLOCKS}"))
family.mark("const", Role.CONSTANT)


# --- Symbolic meanings


family.meaning("tosa.const")(const)


# --- Numpy kernels


family.kernel("tosa.const")(lambda site: constant_kernel(site, site.attributes["values"]))
