"""The symbolic meaning of ops: for each its legality, its shape and its elements, one family a file."""

from tosa_verify.ir.opdefs import OPDEFS

# Importing a family registers its ops.
from tosa_verify.ops import (  # noqa: F401
    control,
    convolution,
    elementwise,
    linalg,
    lookup,
    matmul,
    microscaling,
    movement,
    pooling,
    reduction,
    resize,
    scalar,
    scaling,
    shapes,
    slices,
    tensor,
)
from tosa_verify.ops.context import SEMANTICS

if _odd := set(OPDEFS) ^ set(SEMANTICS):
    raise ImportError(f"these ops lack a declaration or a symbolic meaning: {sorted(_odd)}")

__all__ = ["SEMANTICS"]
