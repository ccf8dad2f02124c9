"""LiteRT's interpreter, in a process of its own."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tosa_verify.tflite.interpreter import Refused, interpret
from tosa_verify.tflite.model import Array
from tosa_verify.tflite.schema import litert
from tosa_verify.workers import Lost, Workers


def _quietly(data: bytes, inputs: Sequence[Array]) -> list[Array] | str:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)  # LiteRT logs there
    try:
        return interpret(data, inputs)
    except Refused as refusal:
        return str(refusal)


def litert_outputs(data: bytes, inputs: Sequence[Array], timeout: float) -> list[Array] | str:
    """The outputs of the model in `data`, or why there are none."""
    litert("interpreter")  # once, and not in each process
    with Workers(1, timeout) as workers:
        (outcome,) = workers.map(_quietly, [("LiteRT", (data, inputs))])
    return outcome.reason if isinstance(outcome, Lost) else outcome
