"""Runs concrete graphs with numpy. It is written from the spec alone, as a witness beside the prover."""

from tosa_verify.executor.evaluation import Program, execute, probe, trace
from tosa_verify.executor.planning import infer_shapes
from tosa_verify.numeric.bounding import Bounding, Unsettled
from tosa_verify.numeric.elements import Dense, Elements, Pattern
from tosa_verify.numeric.limits import ELEMENT_LIMIT, GATHER_LIMIT, TRIP_LIMIT, PastDeadline, TooLarge
from tosa_verify.numeric.modes import Choices, Mode
from tosa_verify.numeric.numerics import UndefinedResult

__all__ = [
    "ELEMENT_LIMIT",
    "GATHER_LIMIT",
    "TRIP_LIMIT",
    "Bounding",
    "Choices",
    "Dense",
    "Elements",
    "Mode",
    "PastDeadline",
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
