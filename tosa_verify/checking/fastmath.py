"""Checks a function whose source has `fastmath` flags that let a compiler rewrite it."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from tosa_verify.checking.readings import LEAST_SECONDS, UNDECIDED
from tosa_verify.dialects.arith.rewrites import possible_sources
from tosa_verify.ir import Graph
from tosa_verify.results import Result
from tosa_verify.smt.options import Options

# A rewritten source is only a guess at what the compiler did, so its proof may not take all the time.
_STEPS_FOR_A_GUESS = 500  # for each op


def judged_with_fastmath(
    source: Graph, target: Graph, options: Options, judge: Callable[[Graph, Graph, Options], Result]
) -> Result:
    """A proof may start from any program that the source's flags make of it. No other verdict may."""
    deadline = time.perf_counter() + options.timeout

    def judged(chosen: Graph) -> Result:
        seconds = max(deadline - time.perf_counter(), LEAST_SECONDS)
        steps = options.most_steps if chosen is source else _STEPS_FOR_A_GUESS * len(source.ops)
        result = judge(
            chosen, target, replace(options, timeout=seconds, most_steps=min(steps, options.most_steps))
        )
        # The user knows only the limit for all attempts together.
        reason = result.reason and result.reason.replace(f" {seconds:g} s", f" {options.timeout:g} s")
        return replace(result, reason=reason)

    likeliest, *others = possible_sources(source, target)
    if likeliest is not source and (attempt := judged(likeliest)).verdict == "proved":
        return attempt
    result = judged(source)
    for chosen in others if result.verdict in UNDECIDED else ():
        if chosen is source or time.perf_counter() > deadline:
            continue
        if (attempt := judged(chosen)).verdict == "proved":
            return attempt
    return result


def naming_flags(result: Result, flags: frozenset[str]) -> Result:
    if not flags or result.verdict not in UNDECIDED:
        return result
    hint = f"only some of the rewrites that fastmath<{','.join(sorted(flags))}> allows are modelled"
    return replace(result, reason=f"{result.reason}; {hint}")
