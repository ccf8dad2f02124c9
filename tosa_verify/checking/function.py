"""The verdict on one function and what a compiler made of it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tosa_verify.checking.fastmath import judged_with_fastmath, naming_flags
from tosa_verify.checking.readings import decide_in_each_reading
from tosa_verify.dialects.arith.rewrites import (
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
from tosa_verify.results import Result
from tosa_verify.search.engine import Progress, decide
from tosa_verify.smt.options import Options

if TYPE_CHECKING:
    from tosa_verify.ir.dialect import Dialect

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
        result = decide_in_each_reading(problem, options, progress)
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
            result = judged_with_fastmath(source, target, options, judge_as_written)
        else:
            result = judge_as_written(source, target, options)
        return naming_flags(result, granted | rewrite_flags(target))

    if has_buffers(source) or has_buffers(target):
        from tosa_verify.checking.buffers import check_with_buffers  # most checks have none

        result = check_with_buffers(source, target, judge, spec.version)
    else:
        result = judge(source, target)
    return replace(result, seconds=time.perf_counter() - start)
