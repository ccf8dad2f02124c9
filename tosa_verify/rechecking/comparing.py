"""Asks the solver whether two concrete programs can differ."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from tosa_verify.executor import infer_shapes
from tosa_verify.ir import Graph, IllegalOp, Spec
from tosa_verify.rechecking.numbers import Numbers
from tosa_verify.rechecking.running import Interpreter
from tosa_verify.rechecking.site import Cell, Cells, Index, Run, TooMuch, element_of, tabulate
from tosa_verify.rechecking.terms import FALSE, Term, both, either, holds, no, script
from tosa_verify.results import FINITE_INPUTS, NO_OVERFLOW, REAL_ARITHMETIC, REAL_SUMS
from tosa_verify.smt.backend import Z3Tactics
from tosa_verify.smt.solver import OutOfTime

_MOST_ELEMENTS = 1_500  # of one tensor
_MOST_STEPS = 12_000  # reads of an element, in one program
_EFFORT = 6_000_000
_SUBSTITUTE = "(then simplify solve-eqs simplify default)"
_MULTIPLY_OUT = (
    "(then simplify (using-params simplify :som true :som_blowup 1000000 :sort_sums true) fail-if-undecided)"
)


class Agreement(Enum):
    AGREES = "agrees"
    UNDECIDED = "undecided"
    DISAGREES = "disagrees"


class Finding(NamedTuple):
    agreement: Agreement
    why: str = ""


class Instance(NamedTuple):
    """Two concrete programs, of which the source is legal."""

    source: Graph
    target: Graph
    shapes: Sequence[Index]
    spec: Spec


def _small_inputs(numbers: Numbers, source: Graph, inputs: Sequence[Cells]) -> list[Term]:
    """Where the solver cannot search, it can still compute. Float sums of these seldom round."""
    chance = random.Random(0)
    return [
        holds("=", cell.value, numbers.constant(chance.randint(2, 7), element_of(value)))
        for value, cells in zip(source.inputs, inputs, strict=True)
        for cell in cells.ravel().tolist()
    ]


class Comparer:
    """It remembers its answers, since most elements pose the same question."""

    def __init__(self, deadline: float) -> None:
        self._solver, self._deadline = Z3Tactics(), deadline
        self._answers: dict[tuple[str, str], str] = {}

    def compare(self, instance: Instance, reliances: Collection[str]) -> Finding:
        """Raises TooMuch, Unencodable and OutOfTime."""

        def attempt(*, reals: bool) -> tuple[Finding, bool]:
            numbers = Numbers(reals=reals, finite=FINITE_INPUTS in reliances)
            return self._compare(instance, numbers, NO_OVERFLOW in reliances), numbers.has_open_order

        reals = REAL_ARITHMETIC in reliances or REAL_SUMS in reliances
        first, has_open_order = attempt(reals=reals)
        if first.agreement is not Agreement.DISAGREES or REAL_ARITHMETIC in reliances:
            return first
        if not reals and not has_open_order:
            return first
        # The reals are not what is claimed outside of sums, nor is one order of a sum. A fault shows in both.
        second, _ = attempt(reals=not reals)
        if second.agreement is Agreement.AGREES and not reals:
            return Finding(
                Agreement.UNDECIDED, "the two agree over the reals, but not in its order of summing"
            )
        return second

    def _compare(self, instance: Instance, numbers: Numbers, wraps: bool) -> Finding:
        source, target, shapes, spec = instance
        try:
            inferred = [infer_shapes(graph, shapes, spec) for graph in (source, target)]
        except IllegalOp as illegal:
            return Finding(Agreement.DISAGREES, f"the replacement is illegal: {illegal}")
        old_types, new_types = (
            [(element_of(value).storage, sizes[value]) for value in graph.outputs]
            for graph, sizes in zip((source, target), inferred, strict=True)
        )
        if old_types != new_types:
            return Finding(Agreement.DISAGREES, "the results differ in shape or type")
        if any(math.prod(shape) > _MOST_ELEMENTS for sizes in inferred for shape in sizes.values()):
            raise TooMuch

        def unknowns(position: int) -> Cells:
            element = element_of(source.inputs[position])
            return tabulate(shapes[position], lambda _: Cell(numbers.unknown(element, is_input=True)))

        inputs = list(map(unknowns, range(len(shapes))))
        old, new = Run(numbers, spec, _MOST_STEPS, True), Run(numbers, spec, _MOST_STEPS, False, wraps)
        expected = Interpreter(old, inferred[0]).outputs(source, inputs)
        actual = Interpreter(new, inferred[1]).outputs(target, inputs)

        def faults() -> Iterator[tuple[Term, str]]:
            for output, (before, after) in enumerate(zip(expected, actual, strict=True)):
                for at, wanted in np.ndenumerate(before):
                    given = after.item(*at)
                    alike = numbers.alike(wanted.value, given.value, old_types[output][0])
                    differs = both(no(wanted.poison), either(given.poison, no(alike)))
                    yield differs, f"element {list(at)} of result {output} can differ"
            for cond, op in new.required.items():
                if cond not in old.required:
                    yield no(cond), f"{op.label} of the replacement can be undefined"

        assumed = list(dict.fromkeys([*old.required, *numbers.assumed]))
        for fault, text in faults():
            answer = "unsat" if fault is FALSE else self._is_possible(fault, assumed)
            if answer == "sat" and not numbers.is_loose:
                return Finding(Agreement.DISAGREES, text)
            if answer == "sat":
                return Finding(Agreement.UNDECIDED, "it knows too little of an inexact op or an infinity")
            if answer != "unsat":
                pins = _small_inputs(numbers, source, inputs)
                anywhere = script([either(*(fault for fault, _ in faults())), *assumed, *pins])
                if not numbers.is_loose and self._ask(anywhere, _SUBSTITUTE) == "sat":
                    return Finding(Agreement.DISAGREES, "the two differ on small whole numbers")
                return Finding(Agreement.UNDECIDED, f"the solver did not decide whether {text}")
        return Finding(Agreement.AGREES)

    def _is_possible(self, fault: Term, assumed: Sequence[Term]) -> str:
        """The cheap questions go first. Each assumes less than the last, so only its `unsat` counts."""
        if self._ask(script([fault]), _MULTIPLY_OUT) == "unsat":
            return "unsat"
        near = [cond for cond in assumed if not cond.variables & ~fault.variables]
        if self._ask(script([fault, *near], abstract=True)) == "unsat":
            return "unsat"
        answer = self._ask(script([fault, *near]))
        return self._ask(script([fault, *assumed])) if answer == "sat" else answer

    def _ask(self, text: str, tactic: str = "default") -> str:
        if (text, tactic) not in self._answers:
            milliseconds = math.ceil((self._deadline - time.monotonic()) * 1000)
            answer = (
                self._solver.solve(text, tactic, _EFFORT, milliseconds) if milliseconds > 0 else "unknown"
            )
            if answer == "unknown" and time.monotonic() >= self._deadline:
                raise OutOfTime
            self._answers[text, tactic] = answer
        return self._answers[text, tactic]
