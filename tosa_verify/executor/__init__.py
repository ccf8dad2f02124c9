"""Runs concrete graphs with numpy. It is written from the spec alone, as a witness beside the prover."""

from tosa_verify.executor.elements import Dense, Elements, Pattern
from tosa_verify.executor.evaluation import Program, execute, probe, trace
from tosa_verify.executor.kernel import Choices, Mode
from tosa_verify.executor.leeway import Bounding, Unsettled
from tosa_verify.executor.limits import ELEMENT_LIMIT, GATHER_LIMIT, TRIP_LIMIT, TooLarge
from tosa_verify.executor.numerics import UndefinedResult
from tosa_verify.executor.planning import EXECUTED_OPS, infer_shapes

__all__ = [
    "ELEMENT_LIMIT",
    "EXECUTED_OPS",
    "GATHER_LIMIT",
    "TRIP_LIMIT",
    "Bounding",
    "Choices",
    "Dense",
    "Elements",
    "Mode",
    "Pattern",
    "Program",
    "TooLarge",
    "UndefinedResult",
    "Unsettled",
    "execute",
    "infer_shapes",
    "probe",
    "trace",
]
