"""Two recipes for one task, and their judge."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from fuzzing.pair import Arrays, Pair, Undefined
from fuzzing.reliances import may_wrap, needs_finite_operands
from fuzzing.sums.allowed import FloatProgram, Inputs, Number, Results, Term, in_order, integer_results
from fuzzing.sums.arithmetic import FORMATS, rounded
from fuzzing.sums.recipes import Cook, Recipe, Task, random_recipe, random_task, rewritten


@cache
def _palettes(element: str) -> list[Sequence[Number]]:
    """The values of one run come from one palette, so that they meet others of their kind."""
    if element not in FORMATS:
        high = (1 << (int(element[1:]) - 1)) - 1
        ends, halves = (high, -high - 1, -high, 0, 1, -1), (high // 2 + 1, -(high // 2) - 1, 0, 1, -1)
        return [range(-9, 10), range(-128, 128), *[ends, ends, halves, (high, 0, 0, -1)] * 5]
    form = FORMATS[element]
    whole, step, large, tiny = 2.0**form.precision, 2.0 ** (1 - form.precision), form.largest, form.smallest
    rounding = (1, 1 + step, -1 - 3 * step, 3, whole, -whole, 0.1, 0.7)
    overflow = (large, -large, large / 2, 1, -1, 2, 0.5)
    ordinary = [n * 0.37 for n in range(-40, 41)]
    palettes = [
        (1, 2, 3, -5, 7),
        *[rounding, ordinary, overflow] * 3,
        (large, -large, 1, 0.25, tiny),
        (tiny, 3 * tiny, 0.5, 0.25, -1, math.sqrt(large)),
        (0.0, -0.0),
        (0.0, -0.0, -0.0, 1, -1),
        *[(math.inf, -math.inf, 1, 2, -1, 0.0)] * 2,
        *[(math.inf, 1, 2, 3)] * 2,
        (math.nan, 1, 2, 3),
    ]
    return [[rounded(float(value), element) for value in palette] for palette in palettes]


def _outputs(cook: Cook) -> list[Term]:
    return [term for result in cook.results for term in result.terms.flat]


def _shown(results: Results) -> str:
    return " or ".join(sorted(str(list(result)) for result in results)[:6])


class SumPair(Pair):
    def __init__(self, task: Task, source: Recipe, target: Recipe, origin: str = "") -> None:
        self.origin, self._task = origin, task
        self._source, self._target = Cook(task, source), Cook(task, target)
        self._readings: dict[tuple[Cook, bool, bool], FloatProgram] = {}

    def texts(self) -> tuple[str, str]:
        source, target = self._source, self._target
        return source.function.text(source.results), target.function.text(target.results)

    def inputs(self, chance: random.Random) -> Iterator[Arrays]:
        arguments = self._source.function.arguments
        for palettes in zip(*(_palettes(each.element) for each in arguments), strict=True):
            yield [
                np.array(chance.choices(palette, k=argument.terms.size))
                for argument, palette in zip(arguments, palettes, strict=True)
            ]

    def _floats(self, cook: Cook, inputs: Inputs, *, is_source: bool, generous: bool) -> Results:
        if (key := (cook, is_source, generous)) not in self._readings:
            self._readings[key] = FloatProgram(_outputs(cook), is_source=is_source, generous=generous)
        return self._readings[key].results(inputs)

    @cached_property
    def _summed(self) -> list[FloatProgram]:
        """Each value that goes into a sum of the source, or into one of its terms."""
        terms = in_order(self._source.function.summed)
        return [FloatProgram([term], is_source=False, generous=True) for term in terms]

    def _integer_fault(self, inputs: Inputs, reliances: Sequence[str]) -> str | None:
        source, target = self._source, self._target
        expected = integer_results(source.function.computed, _outputs(source), inputs, lambda _: False)
        try:
            actual = integer_results(
                target.function.computed, _outputs(target), inputs, lambda op: may_wrap(op, reliances)
            )
        except Undefined as fault:
            return f"the target is undefined: {fault}"
        return None if actual == expected else f"the result is {_shown(actual)}, not {_shown(expected)}"

    def fault(self, function: str, inputs: Arrays, reliances: Sequence[str]) -> str | None:
        values = [array.ravel().tolist() for array in inputs]
        if not self._task.is_float:
            return self._integer_fault(values, reliances)
        actual = self._floats(self._target, values, is_source=False, generous=False)
        # What the source gives without widening or joining is cheap to list, and mostly enough.
        if actual <= self._floats(self._source, values, is_source=False, generous=False):
            return None
        allowed = self._floats(self._source, values, is_source=True, generous=True)
        if actual <= allowed:
            return None
        if needs_finite_operands(reliances) and not all(
            math.isfinite(value) for term in self._summed for (value,) in term.results(values)
        ):
            return None
        return f"the target may give {_shown(actual - allowed)}, but the source only {_shown(allowed)}"

    def is_right(self, function: str, inputs: Arrays) -> bool:
        if not self._task.is_float:
            return super().is_right(function, inputs)
        values = [array.astype(float).ravel().tolist() for array in inputs]
        actual = self._floats(self._target, values, is_source=False, generous=True)
        return actual <= self._floats(self._source, values, is_source=True, generous=False)


def around_a_sum(chance: random.Random) -> SumPair:
    while True:
        task = random_task(chance)
        source = random_recipe(task, chance)
        how, target = rewritten(task, source, chance)
        if chance.random() < 0.25:
            source, target, how = target, source, f"undo {how}"
        pair = SumPair(task, source, target, f"{task.element} sum, {how}")
        if len(set(pair.texts())) == 2:
            return pair
