"""Both sides of a rewrite, run on one small input, with every value of the target kept."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from tosa_verify.executor import Mode, Program, TooLarge, UndefinedResult, infer_shapes
from tosa_verify.explore.comparison import Comparison, compare
from tosa_verify.explore.grids import Shape, shape_text
from tosa_verify.ir import Graph, IllegalOp, Spec, Value
from tosa_verify.kernel.legality import signature_mismatch
from tosa_verify.replays.differences import Inputs, Runner

_MOST_ELEMENTS = 100_000


def check_drawable(shapes: Iterable[Shape]) -> None:
    for shape in shapes:
        if math.prod(shape) > _MOST_ELEMENTS:
            raise TooLarge(
                f"stages are drawn up to {_MOST_ELEMENTS:,} elements, and one is {shape_text(shape)}"
            )


@dataclass(frozen=True, slots=True)
class Run:
    """With a `fault`, `target` ends before the op that has it. It is allowed if rounding decides it.

    A `mismatch` says how the results differ in number, type or shape. With either there are no `comparisons`.
    """

    target: Graph
    spec: Spec
    expected: Sequence[Any]
    values: dict[Value, Any]
    fault: IllegalOp | UndefinedResult | None = None
    fault_is_allowed: bool = False
    mismatch: str | None = None
    comparisons: Sequence[Comparison] = ()

    @classmethod
    def of(cls, source: Graph, target: Graph, inputs: Inputs, spec: Spec, runner: Runner) -> Run:
        """`runner` judges the same two programs. Raises what the executor does for the source."""
        shapes, fault = [tensor.shape for tensor in inputs], None
        check_drawable(infer_shapes(source, shapes, spec).values())
        expected, arrays = runner.expected(inputs), [tensor.array() for tensor in inputs]
        while True:
            try:
                check_drawable(infer_shapes(target, shapes, spec).values())
                program = Program(target, shapes, spec, Mode(wrapping=runner.wrapping.ops))
                computed = program.values(arrays, keep_all=True)
                break
            except (IllegalOp, UndefinedResult) as error:
                fault = error
                stop = next(n for n, op in enumerate(target.ops) if error.op in op.walk())
                target = replace(target, ops=target.ops[:stop], outputs=())
        made = (*target.inputs, *(result for op in target.ops for result in op.results))
        run = cls(target, spec, expected[: len(source.outputs)], {v: computed[v] for v in made}, fault)
        if fault:
            with suppress(IllegalOp, UndefinedResult):
                return replace(run, fault_is_allowed=runner.difference(inputs, expected) is None)
            return run
        if mismatch := signature_mismatch(source, target) or run._shape_mismatch():
            return replace(run, mismatch=mismatch)
        return replace(run, comparisons=compare(runner, inputs))

    def _shape_mismatch(self) -> str | None:
        for expected, value in zip(self.expected, self.target.outputs, strict=True):
            if (shape := self.values[value].shape) != expected.shape:
                return (
                    f"its result's shape is {shape_text(shape)}, but should be {shape_text(expected.shape)}"
                )
        return None

    def outcome(self) -> tuple[Literal["agrees", "allowed", "wrong"], str]:
        """For this one input, in a word and in a sentence."""
        if self.fault_is_allowed:
            return "allowed", f"The target stops, but only by a choice that is left open: {self.fault}."
        if self.fault:
            return "wrong", f"The target is illegal: {self.fault}."
        if self.mismatch:
            return "wrong", f"The target does not fit: {self.mismatch}."
        size = sum(each.wrong.size for each in self.comparisons)
        if wrong := sum(each.wrong.sum() for each in self.comparisons):
            return "wrong", f"It is wrong in {wrong} of {size} elements."
        if allowed := sum(each.allowed.sum() for each in self.comparisons):
            return "allowed", f"It differs in {allowed} of {size} elements, in a way that is allowed."
        return "agrees", "The target gives the source's result on this input."
