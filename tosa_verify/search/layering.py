"""Guesses where both programs can be divided into layers, from the shape of their graphs alone.

A layer ends at a *bottleneck*: a value that is all that later ops need of the ops before it, such as the result of a
residual block. Values that a large part of the network uses, such as an attention mask, are handed on beside it.

Nothing here is trusted. If a guess is wrong, a layer is not proved, and the programs are then compared as a whole.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import accumulate

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Graph, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.identity import may_reduce
from tosa_verify.kernel.layers import Pair, has_a_fixed_shape, has_no_choice
from tosa_verify.kernel.problem import Problem

_SAMPLED_ELEMENTS = 64
# A value that stays in use for more than this share of the ops belongs to no single layer.
_LONGEST_LAYER = 1 / 3


def _weights(graph: Graph) -> dict[Hashable, list[Value]]:
    """The finite float constants whose elements differ, by their type and a sample of their elements.

    Constants that look alike stay inside their layers, which can then see whether they are equal.
    """
    found: dict[Hashable, list[Value]] = defaultdict(list)
    for op in graph.ops:
        arrays = op.attributes.values() if BUILT_IN.role(op) is Role.CONSTANT else ()
        for array in (each for each in arrays if isinstance(each, np.ndarray) and each.dtype.kind == "f"):
            sample = array.flat[:: array.size // _SAMPLED_ELEMENTS + 1]
            if np.isfinite(sample).all() and (sample != sample[:1]).any():
                found[op.results[0].type, sample.tobytes()].append(op.results[0])
    return {kind: values for kind, values in found.items() if len(values) == 1}


def _paired(source: Mapping[Hashable, list[Value]], target: Mapping[Hashable, list[Value]]) -> list[Pair]:
    """Pairs the values of each kind in order, if both programs have as many of that kind."""
    alike = (kind for kind, olds in source.items() if len(olds) == len(target.get(kind, ())))
    return [pair for kind in alike for pair in zip(source[kind], target[kind], strict=True)]


class _Outline:
    """Where each value of a program is used, and what it depends on. `leaves` are its arguments and its weights."""

    def __init__(self, graph: Graph, leaves: Iterable[Value]) -> None:
        self._length = len(graph.ops)
        self._leaves_behind = {leaf: 1 << number for number, leaf in enumerate(leaves)}  # a bit for each leaf
        self.depths: dict[Value, int] = defaultdict(int)  # the most reductions on a path to the value
        self.made_at: dict[Value, int] = {}
        self._used_at: dict[Value, list[int]] = defaultdict(list)
        for position, op in enumerate(graph.ops):
            behind = depth = 0
            # Each layer may have a copy of a constant, but what is computed from constants must be handed on.
            is_computed = bool(op.operands) and not has_no_choice(op)
            for value in dict.fromkeys(op.uses()):
                if value in self._leaves_behind:
                    behind, depth = behind | self._leaves_behind[value], max(depth, self.depths[value])
                    self._used_at[value].append(position)
                    is_computed = True
            for value in op.results if is_computed else ():
                self._leaves_behind[value], self.made_at[value] = behind, position
                self.depths[value] = depth + may_reduce(op)

    def fingerprint(self, value: Value) -> Hashable:
        """What a value is likely to have in common with the one that replaces it."""
        return value.type, self._leaves_behind[value], self.depths[value]

    def bottlenecks(self) -> list[Value]:
        spans = {}
        for value, uses in self._used_at.items():
            # A reshaped weight may be made long before its use, and is then no part of the layers in between.
            start = self.made_at[value] if self.depths[value] else uses[0]
            if self._leaves_behind[value] and uses[-1] - start <= _LONGEST_LAYER * self._length:
                spans[value] = range(start, uses[-1])
        changes = [0] * (self._length + 1)
        for span in spans.values():
            changes[span.start] += 1
            changes[span.stop] -= 1
        in_use = list(accumulate(changes))
        return [
            value
            for value, position in self.made_at.items()
            if spans.get(value)
            and in_use[position] == (position in spans[value])
            and has_a_fixed_shape(value)
        ]

    def used_across(self, ends: Iterable[Value]) -> dict[Hashable, list[Value]]:
        """The computed values that several layers use, by fingerprint, if the layers end at these values."""
        positions, found = sorted(self.made_at[end] for end in ends), defaultdict(list)
        for value in self.made_at:
            if len({bisect_left(positions, use) for use in self._used_at[value]}) > 1:
                found[self.fingerprint(value)].append(value)
        return found


def boundaries(problem: Problem) -> list[list[Pair]]:
    """Boundaries for `kernel.layers`. The weights come first, so that each later layer takes them as inputs."""
    weights = _paired(_weights(problem.source), _weights(problem.target))
    source = _Outline(problem.source, [*problem.source.inputs, *(old for old, _ in weights)])
    target = _Outline(problem.target, [*problem.target.inputs, *(new for _, new in weights)])
    rivals = {target.fingerprint(new): new for new in target.bottlenecks()}
    # Elementwise ops make a row of bottlenecks. Only the last one before the next reduction ends a layer.
    by_depth = {
        source.depths[old]: (old, rivals[source.fingerprint(old)])
        for old in source.bottlenecks()
        if source.fingerprint(old) in rivals
    }
    ends = sorted(by_depth.values(), key=lambda pair: source.made_at[pair[0]])
    positions = [source.made_at[old] for old, _ in ends]
    long_lived = _paired(
        source.used_across(old for old, _ in ends), target.used_across(new for _, new in ends)
    )
    results = zip(problem.source.outputs, problem.target.outputs, strict=False)
    layers: list[list[Pair]] = [[] for _ in range(len(ends) + 1)]
    for old, new in dict.fromkeys([*ends, *long_lived, *results]):
        layers[bisect_left(positions, source.made_at.get(old, len(problem.source.ops)))].append((old, new))
    return [boundary for boundary in (weights, *layers) if boundary]
