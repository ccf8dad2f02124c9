"""The run that follows each proof. It shows that the source can be defined, and would show a wrong proof."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from random import Random
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import PastDeadline, Pattern, TooLarge, UndefinedResult
from tosa_verify.ir import IllegalOp, OpFault
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.problem import Problem
from tosa_verify.numeric.limits import check_deadline
from tosa_verify.numeric.numerics import Disputed
from tosa_verify.replays.pair import Hints, NoInstance, Pair
from tosa_verify.results import Counterexample
from tosa_verify.symbolic.evaluate import Unevaluable

# If a tensor has more elements than this, only a few elements of each result are computed.
_DENSE_LIMIT = 1 << 18
# Work is counted in elements, as `Pair.work` does. A pair that costs more than this gets no edge values.
_MOST_WORK_FOR_EDGES = 1_000_000
_MOST_LOOP_WORK_FOR_EDGES = 10_000_000
# What may go into finding an input on which the source is defined.
_WORK_OF_THE_SEARCH = 4_000_000
# A loop that costs more than this, about half a second, is not run.
_LOOP_WORK = 1 << 27
_MOST_DRAWS = 60
# Making up more elements of the arguments than this would take longer than the proof did.
MOST_INPUT_ELEMENTS = 1 << 22
_HARMLESS_KINDS = ("small", "zeros", "ones", "tiny", "negative")


class Confirmation(NamedTuple):
    """`ran` is False if the executor cannot run the programs; the other fields then say nothing.

    `is_defined` says that the source was defined on some input, and `undefined` why it failed if it always did.
    `fault` is a difference that no freedom of the source explains.
    """

    ran: bool
    is_defined: bool = False
    undefined: OpFault | None = None
    fault: Counterexample | None = None


def confirm(
    problem: Problem,
    parameters: Mapping[str, int],
    hints: Hints | None = None,
    *,
    deadline: float | None = None,
) -> Confirmation:
    """Runs both programs at these parameters, on the hinted inputs, on ordinary ones and on edge values.

    Only while the source has not been defined are more inputs tried. No run goes on after `deadline`, a value of
    `time.monotonic()`; the deadline alone never makes a source count as undefined.
    """
    try:
        # A proof names the ops that it takes to wrap, and only it can tell which sums are regrouped.
        pair = Pair(problem, parameters, wraps_generously=True, loop_work=_LOOP_WORK, deadline=deadline)
    except (IllegalOp, UndefinedResult) as fault:
        return Confirmation(ran=True, undefined=fault)
    except (Unevaluable, OpFault, TooLarge, NoInstance):
        return Confirmation(ran=False)
    try:
        return _run(pair, hints or Hints())
    except (OpFault, TooLarge, NoInstance, PastDeadline):
        return Confirmation(ran=pair.defined > 0, is_defined=pair.defined > 0)


def _run(pair: Pair, hints: Hints) -> Confirmation:
    if fault := pair.fault_of_sizes():
        # It is no fault if the source reads out of bounds at these sizes, say.
        return Confirmation(ran=False) if pair.is_never_defined() else Confirmation(True, True, fault=fault)
    runner, undefined = pair.runner(hints, _DENSE_LIMIT), None
    runner.most_read, fails_at_a_power = MOST_INPUT_ELEMENTS, False
    for inputs in _inputs(pair, hints):
        check_deadline(pair.deadline)
        try:
            expected = runner.expected(inputs)
        except (IllegalOp, UndefinedResult) as failure:
            if isinstance(failure, Disputed):
                return Confirmation(ran=pair.defined > 0, is_defined=pair.defined > 0)
            undefined = undefined or failure
            fails_at_a_power |= BUILT_IN.role(failure.op) is Role.POWER
            continue
        if pair.problem.tolerance:  # it holds for each op, but the errors of several add up
            return Confirmation(ran=True, is_defined=True)
        if fault := pair.judged(runner, inputs, expected, thorough=False):
            return Confirmation(ran=True, is_defined=True, fault=fault)
    if pair.defined:
        return Confirmation(ran=True, is_defined=True)
    if fails_at_a_power and pair.keeps_powers and _agree_on_powers(pair, hints):
        return Confirmation(ran=True, is_defined=True)
    return Confirmation(ran=True, undefined=undefined)


def _agree_on_powers(pair: Pair, hints: Hints) -> bool:
    """Real models square negative numbers with tosa.pow. Such a source counts as defined if it runs as LLVM runs it."""
    runner = pair.runner(hints, _DENSE_LIMIT, whole_powers=True)
    for trial in map(pair.inputs.of_kind, ("any", *_HARMLESS_KINDS)):
        with suppress(IllegalOp, UndefinedResult):
            return pair.judged(runner, trial, runner.expected(trial), thorough=False) is None
    return False


def _inputs(pair: Pair, hints: Hints) -> Iterator[tuple[Pattern, ...]]:
    trials, work = pair.inputs, pair.work
    yield trials.of_kind("any")
    if not pair.shapes:
        return
    yield from pair.hinted(hints, 0)
    if work <= _MOST_WORK_FOR_EDGES and pair.loop_work <= _MOST_LOOP_WORK_FOR_EDGES:
        # The reals have no infinities.
        yield trials.of_kind("halves" if pair.problem.floats == "real" else "special", 1)
    if pair.defined:
        return
    harmless = (trials.of_kind(kind, number) for number, kind in enumerate(_HARMLESS_KINDS, 2))
    drawn = islice(
        trials.drawn(len(_HARMLESS_KINDS) + 2, Random(0)), min(_MOST_DRAWS, _WORK_OF_THE_SEARCH // work)
    )
    for inputs in chain(harmless, drawn):
        yield inputs
        if pair.defined or pair.loop_work > _LOOP_WORK:
            return
