"""The verdict on one function and what a compiler made of it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tosa_verify.dialects.arith.affine import may_overflow_in_a_map, with_maps_that_wrap, wrapping_pairs
from tosa_verify.dialects.arith.rewrites import (
    possible_sources,
    rewrite_flags,
    ungranted_op,
    without_exact_rewrites,
)
from tosa_verify.dialects.memref import has_buffers
from tosa_verify.ir import Graph, IllegalOp, Spec
from tosa_verify.ir.microscaling import has_narrow_floats
from tosa_verify.ir.spec import VERSIONS
from tosa_verify.kernel.problem import Floats, Problem
from tosa_verify.kernel.programs import declared_shape
from tosa_verify.results import WRAPPING_MAPS, Result
from tosa_verify.search.engine import Progress, decide
from tosa_verify.smt.options import Options

if TYPE_CHECKING:
    from tosa_verify.ir.dialect import Dialect

_LEAST_SECONDS = 0.1
_UNDECIDED = ("unknown", "unsupported")
_ONLY_WITHOUT_OVERFLOW = (
    "proved only for inputs on which no affine map of the source overflows. "
    "MLIR's documentation and its lowering disagree on the others"
)
_AS_CODES = "an input of a narrow float type, such as f4E2M1FN, is given as its bits"


def function_problem(
    source: Graph, target: Graph, spec: Spec, assume_finite: bool = False, floats: Floats = "ieee"
) -> Problem:
    """Each dynamic size of an argument is a parameter."""
    shapes = tuple(declared_shape(value.type, f"arg{n}") or () for n, value in enumerate(source.inputs))
    parameters = tuple(size for shape in shapes for size in shape if size.atom is not None)
    return Problem(source.name, source, target, shapes, spec, parameters, (), assume_finite, floats)


def _why_invalid(problem: Problem, result: Result, options: Options) -> Result:
    """The executor can give the numbers that break a condition."""
    from tosa_verify.executor import infer_shapes

    if not problem.parameters and all(declared_shape(v.type, "") is not None for v in problem.source.inputs):
        try:
            shapes = [[int(size.value or 0) for size in shape] for shape in problem.shapes]
            infer_shapes(problem.source, shapes, problem.spec, skip_unsupported=True)
        except IllegalOp as fault:
            result = replace(result, reason=str(fault), location=fault.op.location)

    def verdict_on_itself(version: str) -> str:
        alone = replace(problem, target=problem.source, spec=replace(problem.spec, version=version))
        return decide(alone, replace(options, dump_smt=None)).verdict

    # An op without any meaning equals itself under every version.
    if verdict_on_itself(problem.spec.version) == "invalid":
        for version in reversed(VERSIONS):
            if version != problem.spec.version and verdict_on_itself(version) == "proved":
                hint = f"It is valid under spec {version}: try --spec {version}"
                return replace(result, reason=f"{result.reason}. {hint}")
    return result


def _remaining(options: Options, result: Result) -> Options | None:
    """The options for another attempt after this result. None if the time is used up."""
    left = options.timeout - result.seconds
    return replace(options, timeout=left) if left > 0 else None


def _with_sizes_as_parameters(problem: Problem, options: Options, progress: Progress | None) -> Result:
    """Arguments are first taken as data, since a proof then covers all their values."""
    result = decide(problem, options, progress)
    if result.verdict not in _UNDECIDED or not (remaining := _remaining(options, result)):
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


def _decided(problem: Problem, options: Options, progress: Progress | None) -> Result:
    """An overflow in a map of the source is poison only by LLVM's lowering, so a proof must also hold if it wraps."""
    result = _where_no_map_overflows(problem, options, progress)
    if result.verdict != "proved" or not may_overflow_in_a_map(problem.source):
        return result
    for source, target in wrapping_pairs(problem.source, problem.target):
        seconds = max(options.timeout - result.seconds, _LEAST_SECONDS)
        wrapping = replace(problem, source=source, target=target)
        second = _with_sizes_as_parameters(wrapping, replace(options, timeout=seconds), progress)
        result = replace(result, seconds=result.seconds + second.seconds)
        if second.verdict == "proved":
            return replace(result, relies_on=tuple(dict.fromkeys((*result.relies_on, *second.relies_on))))
    return replace(result, verdict="unknown", reason=_ONLY_WITHOUT_OVERFLOW, relies_on=())


def _judged_with_fastmath(
    source: Graph, target: Graph, options: Options, judge: Callable[[Graph, Graph, Options], Result]
) -> Result:
    """A proof may start from any program that the source's flags make of it. No other verdict may."""
    deadline = time.perf_counter() + options.timeout

    def judged(chosen: Graph, share: float) -> Result:
        seconds = max(deadline - time.perf_counter(), _LEAST_SECONDS) * share
        result = judge(chosen, target, replace(options, timeout=seconds))
        # The user knows only the limit for all attempts together.
        reason = result.reason and result.reason.replace(f" {seconds:g} s", f" {options.timeout:g} s")
        return replace(result, reason=reason)

    likeliest, *others = possible_sources(source, target)
    if likeliest is not source and (attempt := judged(likeliest, 1 / 2)).verdict == "proved":
        return attempt
    result = judged(source, 1 / 2 if others else 1)
    for chosen in others if result.verdict in _UNDECIDED else ():
        if chosen is source or time.perf_counter() > deadline:
            continue
        if (attempt := judged(chosen, 1 / 2)).verdict == "proved":
            return attempt
    return result


def _naming_flags(result: Result, flags: frozenset[str]) -> Result:
    if not flags or result.verdict not in _UNDECIDED:
        return result
    hint = f"only some of the rewrites that fastmath<{','.join(sorted(flags))}> allows are modelled"
    return replace(result, reason=f"{result.reason}; {hint}")


def check_function(
    source: Graph,
    target: Graph,
    spec: Spec,
    options: Options,
    assume_finite: bool = False,
    floats: Floats = "ieee",
    progress: Progress | None = None,
    dialects: Sequence[Dialect] = (),
    any_types: bool = False,
) -> Result:
    """Whether `target` keeps the meaning of `source`."""
    start = time.perf_counter()

    def judge_as_written(source: Graph, target: Graph, options: Options) -> Result:
        if has_narrow_floats(source) or has_narrow_floats(target):
            from tosa_verify.dialects.arith.narrow_floats import with_codes  # most checks have none

            if coded := with_codes(source, target):
                result = judge_as_written(coded[0], coded[1], options)
                notes = [_AS_CODES] if result.verdict == "refuted" and source.inputs else []
                return replace(result, notes=(*result.notes, *notes))
        problem = replace(function_problem(source, target, spec, assume_finite, floats), any_types=any_types)
        definitions: tuple[str, ...] = ()
        if dialects:
            from tosa_verify.expansion import expand_problem

            problem, definitions = expand_problem(problem, dialects)
        result = _decided(problem, options, progress)
        if result.verdict == "proved" and (op := ungranted_op(problem.source, problem.target)):
            # The proof may have let two such ops cancel, although a compiler may rewrite only one of them.
            reason = f"{op.label}: no such op of the source has the same flags"
            return replace(result, verdict="unknown", reason=reason, location=op.location, relies_on=())
        if result.verdict == "proved":
            return replace(result, relies_on=(*result.relies_on, *definitions))
        return _why_invalid(problem, result, options) if result.verdict == "invalid" else result

    def judge(source: Graph, target: Graph) -> Result:
        if floats == "real" and (rewrite_flags(source) or rewrite_flags(target)):
            source, target = without_exact_rewrites(source), without_exact_rewrites(target)
        if granted := rewrite_flags(source):
            result = _judged_with_fastmath(source, target, options, judge_as_written)
        else:
            result = judge_as_written(source, target, options)
        return _naming_flags(result, granted | rewrite_flags(target))

    if has_buffers(source) or has_buffers(target):
        from tosa_verify.checking.buffers import check_with_buffers  # most checks have none

        result = check_with_buffers(source, target, judge, spec.version)
    else:
        result = judge(source, target)
    return replace(result, seconds=time.perf_counter() - start)
