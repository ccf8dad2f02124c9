"""Asks the solver whether two concrete programs can differ."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import infer_shapes
from tosa_verify.ir import Graph, IllegalOp, Spec
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import REARRANGING
from tosa_verify.rechecking.cells import Cell, Cells, Index, TooMuch, element_of, tabulate
from tosa_verify.rechecking.encoding import Run
from tosa_verify.rechecking.numbers import Numbers
from tosa_verify.rechecking.running import Interpreter
from tosa_verify.rechecking.sums import Sums
from tosa_verify.rechecking.terms import FALSE, Term, both, either, holds, no, script
from tosa_verify.results import FINITE_INPUTS, REAL_ARITHMETIC, WRAPPING_SUM
from tosa_verify.smt.backend import Z3Tactics
from tosa_verify.smt.solver import OutOfTime

_MOST_ELEMENTS = 1_500  # of one tensor
_MOST_READS = 12_000  # of an element, in one program
_SMALL_RUNS = 3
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


_ON_SMALL_INPUTS = Finding(Agreement.DISAGREES, "the two differ on small whole numbers")


class Instance(NamedTuple):
    """Two concrete programs, of which the source is legal."""

    source: Graph
    target: Graph
    shapes: Sequence[Index]
    spec: Spec


def _small_inputs(numbers: Numbers, source: Graph, inputs: Sequence[Cells], seed: int) -> list[Term]:
    """Where the solver cannot search, it can still compute. Float sums of these seldom round."""
    chance = random.Random(seed)
    return [
        holds("=", cell.value, numbers.constant(chance.randint(2, 7), element_of(value)))
        for value, cells in zip(source.inputs, inputs, strict=True)
        for cell in cells.ravel().tolist()
    ]


def _only_interpolates(source: Graph) -> bool:
    """Whether all its float arithmetic is a bilinear resize, which alone may be matched over the reals."""
    computing = [
        op
        for op in source.ops
        if BUILT_IN.role(op) not in (*REARRANGING, Role.CONSTANT)
        and any(element_of(value).is_float for value in op.results)
    ]
    return [(BUILT_IN.role(op), op.attributes.get("mode")) for op in computing] == [
        (Role.INTERPOLATION, "BILINEAR")
    ]


def _have_the_same_sums(sums: Sums, expected: Sequence[Cells], actual: Sequence[Cells]) -> bool:
    """If not, the solver could only find that an unknown total differs from another, and slowly."""
    return all(
        wanted.value is given.value or sums.totals_in(wanted.value) == sums.totals_in(given.value)
        for before, after in zip(expected, actual, strict=True)
        for wanted, given in zip(before.flat, after.flat, strict=True)
        if wanted.poison is FALSE
    )


class Comparer:
    """It remembers its answers, since most elements pose the same question."""

    def __init__(self, deadline: float) -> None:
        self._solver, self._deadline = Z3Tactics(), deadline
        self._answers: dict[tuple[str, str], str] = {}

    def compare(self, instance: Instance, reliances: Collection[str]) -> Finding:
        """Raises TooMuch, Unencodable and OutOfTime."""
        finite = FINITE_INPUTS in reliances
        wraps = any(reliance.startswith(WRAPPING_SUM) for reliance in reliances)
        numbers = Numbers(
            reals=REAL_ARITHMETIC in reliances or _only_interpolates(instance.source), finite=finite
        )
        finding = self._compare(instance, numbers, wraps)
        if finding.agreement is Agreement.AGREES or numbers.sums is None or not numbers.has_open_order:
            return finding
        # A sum that is not matched may still be right, as where equal terms are written differently.
        on_whole_numbers = self._compare(instance, Numbers(reals=False, finite=finite, whole=True), wraps)
        return on_whole_numbers if on_whole_numbers.agreement is Agreement.DISAGREES else finding

    def _compare(self, instance: Instance, numbers: Numbers, wraps: bool) -> Finding:
        source, target, shapes, spec = instance
        try:
            inferred = [infer_shapes(graph, shapes, spec) for graph in (source, target)]
        except IllegalOp as illegal:
            return Finding(Agreement.DISAGREES, f"the target is illegal: {illegal}")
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
        old = Interpreter(Run(numbers, _MOST_READS, is_source=True), spec)
        new = Interpreter(Run(numbers, _MOST_READS, is_source=False, wraps=wraps), spec)
        expected = old.outputs(source, inputs)
        if numbers.sums:
            numbers.sums.begin_target()
        actual = new.outputs(target, inputs)

        def faults() -> Iterator[tuple[Term, str]]:
            for output, (before, after) in enumerate(zip(expected, actual, strict=True)):
                for at, wanted in np.ndenumerate(before):
                    given = after.item(*at)
                    alike = numbers.alike(wanted.value, given.value, old_types[output][0])
                    differs = both(no(wanted.poison), either(given.poison, no(alike)))
                    yield differs, f"element {list(at)} of result {output} can differ"
            for cond, op in new.required.items():
                if cond not in old.required:
                    yield no(cond), f"{op.label} of the target can be undefined"

        assumed = list(dict.fromkeys([*old.required, *numbers.assumed]))
        sure = [*assumed, *numbers.without_choice]

        def differ_on_small_inputs() -> bool:
            anywhere = either(*(fault for fault, _ in faults()))
            pinned = (_small_inputs(numbers, source, inputs, seed) for seed in range(_SMALL_RUNS))
            return not numbers.is_loose and any(
                self._ask(script([anywhere, *sure, *pins]), _SUBSTITUTE) == "sat" for pins in pinned
            )

        if numbers.is_whole:
            return _ON_SMALL_INPUTS if differ_on_small_inputs() else Finding(Agreement.UNDECIDED)
        if numbers.sums and not _have_the_same_sums(numbers.sums, expected, actual):
            return Finding(Agreement.UNDECIDED, "it cannot match the sums by their laws")
        for fault, text in faults():
            answer = "unsat" if fault is FALSE else self._is_possible(fault, assumed)
            if answer == "unsat":
                continue
            if numbers.has_open_order and not numbers.reals:
                return Finding(Agreement.UNDECIDED, f"it could not rule out that {text}")
            if answer == "sat" and numbers.is_loose:
                return Finding(Agreement.UNDECIDED, "it knows too little of an inexact op or an infinity")
            if answer == "sat" and self._is_possible(fault, sure) == "sat":
                return Finding(Agreement.DISAGREES, text)
            if answer == "sat":
                return Finding(Agreement.UNDECIDED, f"{text}, but only where the source has a choice")
            if differ_on_small_inputs():
                return _ON_SMALL_INPUTS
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
