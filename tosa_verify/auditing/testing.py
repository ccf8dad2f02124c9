"""Runs a program and the compiler's output on edge values. Only `replay` may call a difference a fault."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.executor import Pattern, TooLarge, UndefinedResult, trace
from tosa_verify.expansion import expand
from tosa_verify.generating.builder import Shape, element_of
from tosa_verify.generating.inputs import Inputs, edge_inputs, other_shapes
from tosa_verify.generating.samples import Sample
from tosa_verify.ir import Graph, IllegalOp, Op, Spec, TensorType, UnsupportedOp, Value, element_type
from tosa_verify.ir.dialect import Dialect
from tosa_verify.kernel.legality import signature_mismatch
from tosa_verify.kernel.problem import Problem
from tosa_verify.mlir.passes import Stage
from tosa_verify.replays.differences import Runner
from tosa_verify.replays.replaying import Hints, replay
from tosa_verify.results import Counterexample
from tosa_verify.symbolic.terms import lift


@dataclass(frozen=True, slots=True)
class Test:
    """`runs` counts those on which the source was defined. `obstacle` is what kept the output from running."""

    runs: int = 0
    counterexample: Counterexample | None = None
    obstacle: str = ""


def with_signs_of(source: Graph, target: Graph) -> Graph:
    """`target` between casts that keep the bits, so that its signature has the signedness of `source`."""

    def retyped(value: Value, like: Value) -> Value:
        element, wanted = element_of(value), element_of(like)
        if element == wanted or not (
            element.is_integer and wanted.is_integer and element.bits == wanted.bits
        ):
            return value
        return Value(replace(value.type, element=wanted)) if isinstance(value.type, TensorType) else value

    def casts(pairs: Iterable[tuple[Value, Value]]) -> list[Op]:
        return [Op("builtin.unrealized_conversion_cast", (a,), (b,)) for a, b in pairs if a is not b]

    if (len(source.inputs), len(source.outputs)) != (len(target.inputs), len(target.outputs)):
        return target
    inputs = tuple(map(retyped, target.inputs, source.inputs))
    outputs = tuple(map(retyped, target.outputs, source.outputs))
    before, after = (
        casts(zip(inputs, target.inputs, strict=True)),
        casts(zip(target.outputs, outputs, strict=True)),
    )
    return replace(target, inputs=inputs, ops=(*before, *target.ops, *after), outputs=outputs)


def _fits(source: Graph, inputs: Inputs, spec: Spec, wide: str, narrow: str) -> bool:
    """Whether the narrow type holds each value that the source computes in the wide one."""
    kept, arrays = element_type(narrow).dtype, [pattern.array() for pattern in inputs]
    with np.errstate(all="ignore"):
        return all(
            np.array_equal(array.astype(kept), array, equal_nan=True)
            for value, array in trace(source, arrays, spec).items()
            if element_of(value).name == wide
        )


def _without_nan(pattern: Pattern) -> Pattern:
    palette = pattern.palette or ()
    if not any(map(math.isnan, palette)):
        return pattern
    return replace(pattern, palette=tuple(1.0 if math.isnan(value) else value for value in palette))


class Tester:
    def __init__(
        self, stage: Stage, source: Graph, target: Graph, spec: Spec, dialects: Sequence[Dialect] = ()
    ) -> None:
        self._stage, self._source, self._spec, self._dialects = stage, source, spec, dialects
        self._written = self._target = target  # the second is expanded for the shapes that are being tried
        self._runs = 0

    def _replay(self, shapes: Sequence[Shape], inputs: Inputs = ()) -> Counterexample | None:
        sizes = tuple(tuple(map(lift, shape)) for shape in shapes)
        problem = Problem(self._source.name, self._source, self._target, sizes, self._spec)
        return replay(problem, {}, Hints(inputs=dict(enumerate(inputs))), effort=0)

    def _differs(self, runner: Runner, inputs: Inputs) -> bool:
        try:
            expected = runner.expected(inputs)
        except (IllegalOp, UndefinedResult):
            return False
        if self._stage.narrows and not _fits(self._source, inputs, self._spec, *self._stage.narrows):
            return False
        self._runs += 1
        try:
            return runner.difference(inputs, expected) is not None
        except (IllegalOp, UndefinedResult):
            return True

    def _at(self, shapes: Sequence[Shape], runs: Iterable[Inputs]) -> Counterexample | None:
        self._target = expand(self._written, shapes, self._spec, self._dialects).graph
        runner, runs = Runner(self._source, self._target, self._spec), list(runs)
        try:
            wanted = runner.result_shapes(runs[0], of_target=False)
        except (IllegalOp, UndefinedResult):
            return None
        try:
            is_alike = runner.result_shapes(runs[0], of_target=True) == wanted
        except (IllegalOp, UndefinedResult, InputError):  # the last if an argument's type no longer fits
            is_alike = False
        if not is_alike or signature_mismatch(self._source, self._target):
            return self._replay(shapes)
        for inputs in runs:
            if self._differs(runner, inputs) and (found := self._replay(shapes, inputs)):
                # A NaN that plays no part would make a fault of infinities look like another.
                plainer = tuple(map(_without_nan, inputs))
                return (plainer != inputs and self._replay(shapes, plainer)) or found
        return None

    def test(self, sample: Sample, seed: int, rounds: int, first: Sequence[Inputs] = ()) -> Test:
        """`first` are inputs to try before those at the edges."""
        try:
            runs = chain(first, edge_inputs(sample, sample.shapes, seed, rounds))
            # Inferring shapes changes no value, unless by a mistake that any input shows.
            found = self._at(sample.shapes, islice(runs, 2 if self._stage.infers else None))
            for shapes in () if found else other_shapes(sample):
                found = found or self._at(shapes, [next(edge_inputs(sample, shapes, seed))])
        except (UnsupportedOp, TooLarge) as error:
            return Test(obstacle=str(error))
        return Test(self._runs, found)
