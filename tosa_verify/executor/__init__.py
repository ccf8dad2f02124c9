"""Runs concrete graphs with numpy. It is written from the spec alone, as a witness beside the prover."""

from tosa_verify.executor.elements import Dense, Elements, Pattern
from tosa_verify.executor.evaluation import Program, execute, probe, trace
from tosa_verify.executor.kernel import Mode
from tosa_verify.executor.limits import ELEMENT_LIMIT, GATHER_LIMIT, TRIP_LIMIT, TooLarge
from tosa_verify.executor.numerics import UndefinedResult
from tosa_verify.executor.planning import EXECUTED_OPS, infer_shapes
from tosa_verify.executor.slack import Slack, Unsettled

__all__ = [
    "ELEMENT_LIMIT",
    "EXECUTED_OPS",
    "GATHER_LIMIT",
    "TRIP_LIMIT",
    "Dense",
    "Elements",
    "Mode",
    "Pattern",
    "Program",
    "Slack",
    "TooLarge",
    "UndefinedResult",
    "Unsettled",
    "execute",
    "infer_shapes",
    "probe",
    "trace",
]
