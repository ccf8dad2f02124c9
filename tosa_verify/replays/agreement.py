"""Runs both programs once, and finds the values of the target that agree with each value of the source.

Such a pair is a likely cut, wherever in the two programs it lies. Only a *sketch* of each value is kept: a few of its
elements, by their places in row-major order. So a value also agrees with its reshape.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tosa_verify.executor import Mode, Pattern, Program, TooLarge, UndefinedResult
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, Spec
from tosa_verify.kernel.problem import Problem
from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.numerics import Array
from tosa_verify.numeric.poison import split
from tosa_verify.replays.pair import NoInstance, Pair
from tosa_verify.symbolic.evaluate import Unevaluable

_SKETCHED = 64  # elements
_KINDS_OF_INPUT = ("any", "small")
_MOST_DRAWN = 1 << 16  # elements of one float argument; a larger one repeats some
_MOST_TERMS = 1 << 35  # of a run of the source, which then takes some seconds
_LOOP_WORK = 1 << 27
# Sums in another order differ in their last bits, and each layer of a network adds to that.
_ROUNDINGS = 1 << 10
_MOST_RELATIVE_ERROR = 0.02


# A value, by the position of its op in the graph, and its own position among the op's results.
Place = tuple[int, int]


class _Sketch(NamedTuple):
    kind: Hashable  # the number of elements, and their numpy type
    elements: Array

    def agrees_with(self, other: _Sketch) -> bool:
        ours, theirs = self.elements, other.elements
        if ours.dtype.kind != "f":
            return bool(np.array_equal(ours, theirs))
        error = min(_ROUNDINGS * float(np.finfo(ours.dtype).eps), _MOST_RELATIVE_ERROR)
        typical = float(np.median(np.nan_to_num(np.abs(ours), posinf=0)))
        return bool(np.allclose(theirs, ours, rtol=error, atol=error * typical, equal_nan=True))


@cache
def _sketched_places(size: int) -> Array:
    return np.arange(size) if size <= _SKETCHED else np.random.default_rng(0).integers(size, size=_SKETCHED)


def _sketches(graph: Graph, inputs: Sequence[Array], spec: Spec) -> dict[Place, _Sketch]:
    positions, planned, found = {op: n for n, op in enumerate(graph.ops)}, Counter[Op](), {}

    def watch(op: Op, kernel: Kernel) -> Kernel:
        if op not in positions or not op.results:
            return kernel
        place = positions[op], planned[op] % len(op.results)
        planned[op] += 1

        def dense(*operands: Array) -> Array:
            result = kernel.dense(*operands)
            values = split(np.asarray(result))[0]
            found[place] = _Sketch((values.size, values.dtype), values.flat[_sketched_places(values.size)])
            return result

        return replace(kernel, dense=dense)

    mode = Mode(wrapping=True, whole_powers=True, watch=watch, loop_work=_LOOP_WORK)
    program = Program(graph, [each.shape for each in inputs], spec, mode)
    if program.work > _MOST_TERMS:
        raise TooLarge("a run would take too long")
    program.run(inputs)
    return found


def _array(pattern: Pattern) -> Array:
    """The elements of an argument. A large float one is a view of a short list, so that weights take no memory."""
    if not pattern.element.is_float or math.prod(pattern.shape) <= _MOST_DRAWN:
        return pattern.array()
    steps = [2 * axis + 1 for axis in reversed(range(len(pattern.shape)))]
    length = sum(step * size for step, size in zip(steps, pattern.shape, strict=True))
    drawn = Pattern(pattern.element, (length,), pattern.seed, pattern.palette).array()
    # Unscaled weights would drive each softmax and tanh into saturation, where all values look alike.
    drawn = pattern.element.round(drawn / math.sqrt(max(pattern.shape)))
    return as_strided(drawn, pattern.shape, [step * drawn.itemsize for step in steps], writeable=False)


class Agreement:
    """The values that agree in one run at these parameters. There are none if the programs cannot be run."""

    def __init__(self, problem: Problem, parameters: Mapping[str, int]) -> None:
        self._source: dict[Place, _Sketch] = {}
        self._target: dict[Hashable, list[tuple[Place, _Sketch]]] = defaultdict(list)
        with suppress(Unevaluable, OpFault, TooLarge, NoInstance):
            self._run(Pair(problem, parameters))

    def _run(self, pair: Pair) -> None:
        spec = pair.problem.spec
        for kind in _KINDS_OF_INPUT:
            inputs = list(map(_array, pair.inputs.of_kind(kind)))
            with suppress(IllegalOp, UndefinedResult):
                self._source, target = (
                    _sketches(pair.source, inputs, spec),
                    _sketches(pair.target, inputs, spec),
                )
                for place in sorted(target):
                    self._target[target[place].kind].append((place, target[place]))
                return

    def rivals(self, place: Place) -> list[Place]:
        """The target's values that agree with this one of the source, in program order.

        A value whose elements are all alike would agree with many by chance, so it has none.
        """
        ours = self._source.get(place)
        if ours is None or (ours.elements.size > 1 and (ours.elements == ours.elements[0]).all()):
            return []
        with np.errstate(all="ignore"):
            return [each for each, theirs in self._target[ours.kind] if ours.agrees_with(theirs)]
