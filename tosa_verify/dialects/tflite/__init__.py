"""What TFLite's builtin ops compute, following LiteRT's reference kernels (`tflite/kernels`).

Each op is an expansion into TOSA, `arith` and Linalg ops. A TOSA op with a REQUIRE is used only where the
condition cannot fail, or where LiteRT's kernel is undefined too. Otherwise a proof would assume the very
condition that the converter's output has to meet.
"""

from tosa_verify.dialects.tflite import (
    activations,
    arithmetic,
    conversions,
    convolutions,
    movement,
    reductions,
    resize,
    softmax,
)
from tosa_verify.dialects.tflite.declaring import DECLARATIONS, TFL

__all__ = [
    "DECLARATIONS",
    "TFL",
    "activations",
    "arithmetic",
    "conversions",
    "convolutions",
    "movement",
    "reductions",
    "resize",
    "softmax",
]
