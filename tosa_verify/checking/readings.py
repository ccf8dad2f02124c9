"""Decides a function's problem, and asks again if its arguments or its affine maps can be read in a second way."""

from __future__ import annotations

from dataclasses import replace

from tosa_verify.dialects.arith.affine import may_overflow_in_a_map, with_maps_that_wrap, wrapping_pairs
from tosa_verify.kernel.problem import Problem
from tosa_verify.results import WRAPPING_MAPS, Result
from tosa_verify.search.engine import Progress, decide
from tosa_verify.smt.options import Options

LEAST_SECONDS = 0.1
UNDECIDED = ("unknown", "unsupported")
_ONLY_WITHOUT_OVERFLOW = (
    "proved only for inputs on which no affine map of the source overflows. "
    "MLIR's documentation and its lowering disagree on the others"
)


def _remaining(options: Options, result: Result) -> Options | None:
    """The options for another attempt after this result. None if the time is used up."""
    left = options.timeout - result.seconds
    return replace(options, timeout=left) if left > 0 else None


def _with_sizes_as_parameters(problem: Problem, options: Options, progress: Progress | None) -> Result:
    """Arguments are first taken as data, since a proof then covers all their values."""
    result = decide(problem, options, progress)
    if result.verdict not in UNDECIDED or not (remaining := _remaining(options, result)):
        return result
    from tosa_verify.checking.size_arguments import decide_with_size_parameters

    second = decide_with_size_parameters(problem, remaining, progress)
    return replace(second, seconds=result.seconds + second.seconds) if second else result


def _where_no_map_overflows(problem: Problem, options: Options, progress: Progress | None) -> Result:
    """LLVM multiplies out the source's affine maps: `(d + 1) * 4` becomes `d * 4 + 4`, which overflows at another `d`.

    So if the source has such a map, the target's may be taken to wrap, as a reliance.
    """
    result = _with_sizes_as_parameters(problem, options, progress)
    if result.verdict != "unknown" or not (remaining := _remaining(options, result)):
        return result
    if not (may_overflow_in_a_map(problem.source) and may_overflow_in_a_map(problem.target)):
        return result
    wrapping = replace(problem, target=with_maps_that_wrap(problem.target))
    second = _with_sizes_as_parameters(wrapping, remaining, progress)
    if second.verdict != "proved":
        return result
    return replace(second, relies_on=(*second.relies_on, WRAPPING_MAPS))


def decide_in_each_reading(problem: Problem, options: Options, progress: Progress | None) -> Result:
    """An overflow in a map of the source is poison only by LLVM's lowering, so a proof must also hold if it wraps."""
    result = _where_no_map_overflows(problem, options, progress)
    if result.verdict != "proved" or not may_overflow_in_a_map(problem.source):
        return result
    for source, target in wrapping_pairs(problem.source, problem.target):
        seconds = max(options.timeout - result.seconds, LEAST_SECONDS)
        wrapping = replace(problem, source=source, target=target)
        second = _with_sizes_as_parameters(wrapping, replace(options, timeout=seconds), progress)
        result = replace(result, seconds=result.seconds + second.seconds)
        if second.verdict == "proved":
            return replace(result, relies_on=tuple(dict.fromkeys((*result.relies_on, *second.relies_on))))
    return replace(result, verdict="unknown", reason=_ONLY_WITHOUT_OVERFLOW, relies_on=())
