"""Runs both programs once, and finds the values of the target that agree with each value of the source.

Such a pair is a likely cut, wherever in the two programs it lies. Only a *sketch* of each value is kept: a few of its
elements, by their places in row-major order. So a value also agrees with its reshape.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tosa_verify.executor import Mode, PastDeadline, Pattern, Program, TooLarge, UndefinedResult
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault
from tosa_verify.kernel.problem import Problem
from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.numerics import Array
from tosa_verify.numeric.poison import split
from tosa_verify.replays.pair import NoInstance, Pair
from tosa_verify.replays.trials import is_large_float
from tosa_verify.symbolic.evaluate import Unevaluable

_SKETCHED = 64  # elements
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


def _agreeing_rows(sketch: Array, rows: Array) -> Array:
    """The numbers of the rows that hold about the same elements as `sketch`."""
    if sketch.dtype.kind != "f":
        return np.flatnonzero((rows == sketch).all(axis=1))
    sizes = np.nan_to_num(np.abs(sketch), posinf=0)
    error = min(_ROUNDINGS * float(np.finfo(sketch.dtype).eps), _MOST_RELATIVE_ERROR)
    is_close = partial(np.isclose, rtol=error, atol=error * float(np.median(sizes)), equal_nan=True)
    # One element rules out nearly all rows, which keeps a deep network from taking quadratic time here.
    largest = sizes.argmax()
    likely = np.flatnonzero(is_close(rows[:, largest], sketch[largest]))
    return np.asarray(likely[np.all(is_close(rows[likely], sketch), axis=1)])


@cache
def _sketched_places(size: int) -> Array:
    return np.arange(size) if size <= _SKETCHED else np.random.default_rng(0).integers(size, size=_SKETCHED)


def _sketches(graph: Graph, inputs: Sequence[Array], pair: Pair) -> dict[Place, _Sketch]:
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

    mode = Mode(wrapping=True, whole_powers=True, watch=watch, loop_work=_LOOP_WORK, deadline=pair.deadline)
    program = Program(graph, [each.shape for each in inputs], pair.problem.spec, mode)
    if program.work > _MOST_TERMS:
        raise TooLarge("a run would take too long")
    program.run(inputs)
    return found


def _array(pattern: Pattern) -> Array:
    """The elements of an argument. A large float one is a view of a short list, so that weights take no memory."""
    if not is_large_float(pattern):
        return pattern.array()
    steps = [2 * axis + 1 for axis in reversed(range(len(pattern.shape)))]
    length = sum(step * size for step, size in zip(steps, pattern.shape, strict=True))
    drawn = Pattern(pattern.element, (length,), pattern.seed, pattern.palette).array()
    return as_strided(drawn, pattern.shape, [step * drawn.itemsize for step in steps], writeable=False)


class Agreement:
    """The values that agree in one run at these parameters. There are none if the programs cannot be run."""

    def __init__(self, problem: Problem, parameters: Mapping[str, int], deadline: float) -> None:
        self._source: dict[Place, _Sketch] = {}
        self._target: dict[
            Hashable, tuple[list[Place], Array]
        ] = {}  # the values of each kind, and a row for each
        with suppress(Unevaluable, OpFault, TooLarge, NoInstance, PastDeadline):
            self._run(Pair(problem, parameters, deadline=deadline))

    def _run(self, pair: Pair) -> None:
        ordinary = next(pair.inputs.like_trained_weights(), pair.inputs.of_kind("any"))
        for trial in (ordinary, pair.inputs.of_kind("small")):
            inputs = list(map(_array, trial))
            with suppress(IllegalOp, UndefinedResult):
                self._source, target = (
                    _sketches(pair.source, inputs, pair),
                    _sketches(pair.target, inputs, pair),
                )
                kinds = defaultdict(list)
                for place in sorted(target):
                    kinds[target[place].kind].append(place)
                for kind, places in kinds.items():
                    self._target[kind] = places, np.stack([target[place].elements for place in places])
                return

    def rivals(self, place: Place) -> list[Place]:
        """The target's values that agree with this one of the source, in program order.

        A value whose elements are all alike would agree with many by chance, so it has none.
        """
        sketch = self._source.get(place)
        if sketch is None or sketch.kind not in self._target:
            return []
        if sketch.elements.size != 1 and (sketch.elements == sketch.elements[:1]).all():
            return []
        places, rows = self._target[sketch.kind]
        with np.errstate(all="ignore"):
            return [places[row] for row in _agreeing_rows(sketch.elements, rows)]
