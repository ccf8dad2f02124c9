"""Runs the search on a deep stack. Building an element's term recurses through each op behind it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable

from tosa_verify.results import Result
from tosa_verify.smt.solver import Solver

_LEAST_STACK, _STACK_FOR_AN_OP, _MOST_STACK, _STACK_FOR_A_FRAME = 1 << 27, 1 << 16, 1 << 30, 1 << 10


def with_deep_stack(work: Callable[[], Result], solver: Solver, ops: int) -> Result:
    outcome: list[Result | BaseException] = []

    def run() -> None:
        try:
            outcome.append(work())
        except BaseException as error:
            outcome.append(error)

    stack = min(_LEAST_STACK + ops * _STACK_FOR_AN_OP, _MOST_STACK)
    frames, size = sys.getrecursionlimit(), threading.stack_size(stack)
    sys.setrecursionlimit(stack // _STACK_FOR_A_FRAME)
    thread = threading.Thread(target=run, daemon=True)
    try:
        try:
            thread.start()
        except RuntimeError as error:  # there is no room for its stack
            raise MemoryError from error
        thread.join()
    finally:
        solver.stop()  # after Ctrl-C, the thread ends at its next step
        threading.stack_size(size)
        sys.setrecursionlimit(frames)
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    return outcome[0]
