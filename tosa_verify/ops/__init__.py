"""The symbolic meaning of ops: for each its legality, its shape and its elements, one family a file."""

# Importing a family registers its ops.
from tosa_verify.ops import convolution, elementwise, linalg, movement, pooling, reduction, scalar, tensor  # noqa: F401
from tosa_verify.ops.context import SEMANTICS
from tosa_verify.ops.shape_only import SHAPE_ONLY

__all__ = ["SEMANTICS", "SHAPE_ONLY"]
