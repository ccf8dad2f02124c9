"""Has the executor confirm a counterexample. Whatever it cannot reproduce is none."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import PastDeadline, Pattern, TooLarge, UndefinedResult
from tosa_verify.ir import (
    IllegalOp,
    OpFault,
)
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.problem import Problem
from tosa_verify.numeric.limits import check_deadline
from tosa_verify.replays.assertions import is_assertion, without_assertions
from tosa_verify.replays.differences import DENSE_LIMIT, Runner, is_float_network
from tosa_verify.replays.pair import (
    Hints,
    NoInstance,
    Pair,
    element_of,
    left_tables,
    producer,
)
from tosa_verify.replays.trials import FIRST_KINDS, Trials
from tosa_verify.results import Counterexample
from tosa_verify.symbolic.evaluate import Unevaluable
from tosa_verify.symbolic.graphs import instantiate

__all__ = ["Hints", "element_of", "left_tables", "producer", "replay"]

# The work that one replay may do, counted as `Pair.work` does.
_WORK = 10_000_000
# Any program gets the first kinds of input, but a float network only as many as fit into this much work.
_WORK_OF_A_NETWORK = 1 << 28
_LOOP_WORK = 100_000_000  # after so much in loops, only the first kinds of input are still tried
_MOST_TRIALS = 400
_MOST_DRAWS = 3  # for each trial that is due
_TRIALS_OF_ASSERTIONS = 100
_THOROUGH_TRIALS = 60
_WHOLE_POWERS = (
    "with tosa.pow of a negative base, which the specification leaves undefined, as LLVM lowers it"
)


def _fails_at_a_power(runner: Runner, trials: Trials) -> bool:
    """Even on small positive inputs."""
    try:
        runner.expected(next(iter(trials)))
    except (IllegalOp, UndefinedResult) as fault:
        return BUILT_IN.role(fault.op) is Role.POWER
    return False


def replay(
    problem: Problem,
    parameters: Mapping[str, int],
    hints: Hints | None = None,
    *,
    deadline: float | None = None,
    effort: float = 1.0,
    whole_powers: bool = False,
) -> Counterexample | None:
    """The fault that the executor sees at these parameters, if the source is legal there and there is one.

    No trial goes on after `deadline`, a value of `time.monotonic()`. `effort` scales the number of trials that
    follow the hinted ones; at 0 there are none.

    Some real models square negative numbers with tosa.pow, and so are undefined on ordinary inputs. With
    `whole_powers`, if the target keeps each power, such a source is judged as LLVM runs it.
    """
    try:
        pair = Pair(problem, parameters, deadline=deadline)
    except IllegalOp as fault:
        return _weakened_assertion(problem, parameters, hints or Hints()) if is_assertion(fault.op) else None
    except (Unevaluable, OpFault, TooLarge, NoInstance):
        return None
    try:
        found = pair.fault_of_sizes() or pair.fault_of_types()
        if found is None:
            return _search(pair, hints or Hints(), effort, whole_powers)
        # Such a fault is seen without a run, perhaps at sizes at which the source reads out of bounds.
        return None if parameters and pair.is_never_defined() else found
    except (OpFault, TooLarge, NoInstance, PastDeadline):
        return None


def _weakened_assertion(
    problem: Problem, parameters: Mapping[str, int], hints: Hints
) -> Counterexample | None:
    """At parameters at which an assertion stops the source, whatever its inputs hold."""
    try:
        pair = Pair(replace(problem, source=without_assertions(problem.source)), parameters)
        source, target = (instantiate(graph, parameters) for graph in (problem.source, problem.target))
    except (Unevaluable, OpFault, TooLarge, NoInstance):
        return None
    if max(map(math.prod, pair.source_shapes.values()), default=0) > DENSE_LIMIT:
        return None
    trials = [*pair.hinted(hints, 0), *islice(pair.inputs, len(FIRST_KINDS))]
    pair.source, pair.target = source, target
    return next(filter(None, map(pair.fault_of_assertions, trials)), None)


def _may_be_tolerated(problem: Problem, found: Counterexample) -> bool:
    """A tolerance is for each inexact value. The errors of several can add up to any difference."""
    if not problem.tolerance or found.expected is None or found.actual is None:
        return False
    is_one_op = problem.inexact_values <= {*problem.source.outputs}
    return not is_one_op or abs(found.expected - found.actual) <= problem.tolerance


def _search(pair: Pair, hints: Hints, effort: float, whole_powers: bool) -> Counterexample | None:
    fewest = len(FIRST_KINDS)
    if is_float_network(pair.source):
        fewest = min(fewest, max(1, _WORK_OF_A_NETWORK // pair.work))
    count = math.ceil(effort * max(fewest, min(_MOST_TRIALS, _WORK // pair.work)))
    runner = pair.runner(hints)
    lenient = whole_powers and pair.keeps_powers
    if lenient := lenient and _fails_at_a_power(runner, pair.inputs):
        runner = pair.runner(hints, whole_powers=True)
    found = _first_fault(pair, runner, _trials(pair, hints, count))
    if found and _is_a_last_bit(
        found
    ):  # a narrow accumulator loses far more than that, which is plainer to see
        found = _first_fault(pair, runner, pair.inputs.swamping()) or found
    if found and _may_be_tolerated(pair.problem, found):
        return None
    return replace(found, message=f"{found.message} ({_WHOLE_POWERS})") if found and lenient else found


def _is_a_last_bit(found: Counterexample) -> bool:
    expected, actual = found.expected, found.actual
    is_float = isinstance(expected, float) and isinstance(actual, float)
    return (
        is_float
        and "--floats real" in found.message
        and math.isclose(expected or 0, actual or 0, rel_tol=0.01)
    )


def _trials(pair: Pair, hints: Hints, count: int) -> Iterator[tuple[Pattern, ...]]:
    """The hinted ones, and then as many as it takes for the source to be defined on `count`."""
    yield from pair.hinted(hints, count)
    series = iter(pair.inputs)
    all_kinds = chain(
        pair.inputs.like_trained_weights(),
        islice(series, len(FIRST_KINDS)),
        pair.inputs.designed(hints.planted),
        series,
    )
    # A trial on which the source is undefined shows nothing, and seldom runs to its end.
    enough = pair.defined + count
    for tried, trial in enumerate(islice(all_kinds, _MOST_DRAWS * count if pair.shapes else 1), 1):
        yield trial
        if pair.defined >= enough or (tried >= len(FIRST_KINDS) and pair.loop_work > _LOOP_WORK):
            return


def _first_fault(pair: Pair, runner: Runner, trials: Iterator[tuple[Pattern, ...]]) -> Counterexample | None:
    too_large = stopped = 0
    for inputs in trials:
        check_deadline(pair.deadline)
        if too_large > 2:
            break
        found = None
        try:
            found = pair.judged(
                runner, inputs, runner.expected(inputs), thorough=pair.defined < _THOROUGH_TRIALS
            )
        except (IllegalOp, UndefinedResult) as fault:  # the source's, which rules these inputs out
            stopped += is_assertion(fault.op)
            if is_assertion(fault.op) and stopped <= _TRIALS_OF_ASSERTIONS:
                found = pair.fault_of_assertions(inputs)
        except TooLarge:  # a loop may end sooner on other inputs
            too_large += 1
        if found:
            return found
    return None
