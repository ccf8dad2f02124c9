"""The ops that can be generated."""

from __future__ import annotations

from tosa_verify.dialects.arith import samples as arith
from tosa_verify.dialects.linalg import samples as linalg
from tosa_verify.dialects.scf import samples as scf
from tosa_verify.dialects.tensor import samples as tensor
from tosa_verify.dialects.tosa import samples as tosa
from tosa_verify.generating.recipe import Recipe

RECIPES: dict[str, Recipe] = tosa.RECIPES | tensor.RECIPES | linalg.RECIPES | scf.RECIPES | arith.RECIPES
OPS = tuple(sorted(RECIPES))
TOSA_OPS = tuple(sorted(tosa.RECIPES))
