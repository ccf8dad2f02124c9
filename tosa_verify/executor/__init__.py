"""Runs concrete graphs with numpy. It is written from the spec alone, as a witness beside the prover."""

from tosa_verify.executor.elements import Dense, Elements, Pattern
from tosa_verify.executor.evaluation import execute, trace
from tosa_verify.executor.limits import ELEMENT_LIMIT, GATHER_LIMIT, TooLarge
from tosa_verify.executor.numerics import UndefinedResult
from tosa_verify.executor.planning import EXECUTED_OPS, infer_shapes
from tosa_verify.executor.probing import probe

__all__ = [
    "ELEMENT_LIMIT",
    "EXECUTED_OPS",
    "GATHER_LIMIT",
    "Dense",
    "Elements",
    "Pattern",
    "TooLarge",
    "UndefinedResult",
    "execute",
    "infer_shapes",
    "probe",
    "trace",
]
