"""Both sides of a rewrite, run on one small input, with every value of the replacement kept."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from tosa_verify.executor import Dense, Pattern, TooLarge, UndefinedResult, execute, infer_shapes, trace
from tosa_verify.explore.comparison import Comparison, compare
from tosa_verify.explore.grids import Shape, shape_text
from tosa_verify.ir import Graph, IllegalOp, Spec, Value
from tosa_verify.prover.replay import signature_mismatch

_MOST_ELEMENTS = 100_000


def check_drawable(shapes: Iterable[Shape]) -> None:
    for shape in shapes:
        if math.prod(shape) > _MOST_ELEMENTS:
            raise TooLarge(
                f"stages are drawn up to {_MOST_ELEMENTS:,} elements, and one is {shape_text(shape)}"
            )


@dataclass(frozen=True, slots=True)
class Run:
    """With a `fault`, `target` ends before the op that has it.

    A `mismatch` says how the results differ in number, type or shape. With either there are no `comparisons`.
    """

    target: Graph
    spec: Spec
    expected: Sequence[Any]
    values: dict[Value, Any]
    fault: IllegalOp | UndefinedResult | None = None
    mismatch: str | None = None
    comparisons: Sequence[Comparison] = ()

    @classmethod
    def of(cls, source: Graph, target: Graph, inputs: Sequence[Dense | Pattern], spec: Spec) -> Run:
        shapes, fault = [tensor.shape for tensor in inputs], None
        check_drawable(infer_shapes(source, shapes, spec).values())
        arrays = [tensor.array() for tensor in inputs]
        expected = execute(source, arrays, spec)
        while True:
            try:
                check_drawable(infer_shapes(target, shapes, spec).values())
                run = cls(target, spec, expected, trace(target, arrays, spec, wrapping=True), fault)
                break
            except (IllegalOp, UndefinedResult) as error:
                fault = error
                stop = next(n for n, op in enumerate(target.ops) if error.op in op.walk())
                target = replace(target, ops=target.ops[:stop], outputs=())
        if fault:
            return run
        if mismatch := signature_mismatch(source, target) or run._shape_mismatch():
            return replace(run, mismatch=mismatch)
        return replace(run, comparisons=compare(source, target, inputs, spec))

    def _shape_mismatch(self) -> str | None:
        for expected, value in zip(self.expected, self.target.outputs, strict=True):
            if (shape := self.values[value].shape) != expected.shape:
                return (
                    f"its result's shape is {shape_text(shape)}, but should be {shape_text(expected.shape)}"
                )
        return None

    def outcome(self) -> tuple[Literal["agrees", "allowed", "wrong"], str]:
        """For this one input, in a word and in a sentence."""
        if self.fault:
            return "wrong", f"The replacement is illegal: {self.fault}."
        if self.mismatch:
            return "wrong", f"The replacement does not fit: {self.mismatch}."
        size = sum(each.wrong.size for each in self.comparisons)
        if wrong := sum(each.wrong.sum() for each in self.comparisons):
            return "wrong", f"It is wrong in {wrong} of {size} elements."
        if allowed := sum(each.allowed.sum() for each in self.comparisons):
            return "allowed", f"It differs in {allowed} of {size} elements, as the specification allows."
        return "agrees", "The replacement gives the source's result on this input."
