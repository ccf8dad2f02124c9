"""Proves the segments of one function, each distinct one once."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from tosa_verify.checking.identity import Identities
from tosa_verify.checking.segments import fingerprint, generalised
from tosa_verify.kernel.problem import Problem
from tosa_verify.prover.engine import decide
from tosa_verify.results import Result
from tosa_verify.smt.options import Options
from tosa_verify.workers import Lost

# Like `Workers.map`.
Mapper = Callable[[Callable[..., Any], Sequence[tuple[str, tuple[Any, ...]]]], list[Any]]
FINITE_HINT = "it differs only on infinite or NaN values; --assume-finite leaves those out"
_EXPLAINED_AT_ONCE = 4


def _quickly(problem: Problem, options: Options) -> Result:
    return decide(problem, options, refute=False, unroll=False)


def _explain(problem: Problem, options: Options) -> Result:
    """The full verdict, with a hint where only non-finite values break the segment."""
    result = decide(problem, options)
    found = result.counterexample
    if found is not None and all(math.isfinite(value or 0) for value in (found.expected, found.actual)):
        return result
    if result.verdict not in ("refuted", "unknown") or problem.assume_finite:
        return result
    finite = _quickly(replace(problem, assume_finite=True), replace(options, dump_smt=None))
    return replace(result, reason=FINITE_HINT) if finite.verdict == "proved" else result


class Attempts:
    def __init__(self, options: Options, identities: Identities, run: Mapper) -> None:
        self._options, self._identities, self._run = options, identities, run
        self._known: dict[Hashable, Result] = {}

    def _each(self, function: Callable[..., Result], problems: Sequence[Problem]) -> list[Result]:
        outcomes = self._run(function, [(problem.name, (problem, self._options)) for problem in problems])
        return [
            Result(problem.name, "unknown", reason=outcome.reason, seconds=self._options.timeout)
            if isinstance(outcome, Lost)
            else outcome
            for problem, outcome in zip(problems, outcomes, strict=True)
        ]

    def _for_any_weights(self, problems: dict[int, Problem]) -> dict[int, Result]:
        general = {n: generalised(problem, self._identities) for n, problem in problems.items()}
        keys = {n: fingerprint(problem, self._identities) for n, problem in general.items()}
        fresh = {keys[n]: problem for n, problem in general.items() if keys[n] not in self._known}
        self._known.update(zip(fresh, self._each(_quickly, list(fresh.values())), strict=True))
        return {n: self._known[key] for n, key in keys.items()}

    def is_worth_another_try(self, result: Result) -> bool:
        """Not if it ran out of time, or its worker was lost."""
        return result.verdict != "proved" and result.seconds < self._options.timeout

    def results(self, items: Sequence[Problem | Result]) -> list[Result]:
        """First for any weights. Those that fail are tried with their own, until one shows a fault."""
        problems = {n: item for n, item in enumerate(items) if isinstance(item, Problem)}
        results = {n: item for n, item in enumerate(items) if isinstance(item, Result)}
        if len(problems) > 1:
            results |= self._for_any_weights(problems)
        failed = [n for n in problems if n not in results or self.is_worth_another_try(results[n])]
        for start in range(0, len(failed), _EXPLAINED_AT_ONCE):
            batch = failed[start : start + _EXPLAINED_AT_ONCE]
            results.update(zip(batch, self._each(_explain, [problems[n] for n in batch]), strict=True))
            if any(results[n].verdict != "proved" and results[n].reason != FINITE_HINT for n in batch):
                break
        return [results[n] for n in range(len(items))]
