"""Inputs for a picture: easy to follow by eye, and such that the source's result is defined."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from tosa_verify.executor import Dense, UndefinedResult
from tosa_verify.explore.grids import Shape
from tosa_verify.ir import ElementType, Graph, IllegalOp, Value
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.replays.differences import Inputs, Runner
from tosa_verify.replays.trials import Trials

_MOST_TRIALS = 200


def _counting(element: ElementType, shape: Shape) -> Dense:
    """1, 2, 3 and so on, so that the eye can follow an element from stage to stage."""
    return Dense((np.arange(math.prod(shape)) % min(99, element.limits[1]) + 1).reshape(shape))


def example_inputs(source: Graph, shapes: Mapping[Value, Shape], runner: Runner) -> Inputs:
    """Each input counts 1, 2, 3, unless that leaves the source undefined, as with a shift or an index.

    If no inputs are found on which the source is defined, these are the counting ones, and a run says why.
    """

    def is_defined(inputs: Inputs) -> bool:
        try:
            runner.expected(inputs)
        except (IllegalOp, UndefinedResult):
            return False
        return True

    counting = [_counting(stored_element(value), shapes[value]) for value in source.inputs]
    if is_defined(counting):
        return counting
    # The prover's trial inputs know what each op requires of its operands.
    trials = islice(Trials(source, source, shapes), _MOST_TRIALS)
    inputs: list[Any] = list(next(filter(is_defined, trials), counting))
    for position, readable in enumerate(counting):
        if is_defined(swapped := [*inputs[:position], readable, *inputs[position + 1 :]]):
            inputs = swapped
    return inputs
