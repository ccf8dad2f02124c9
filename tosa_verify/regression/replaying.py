"""Runs a saved counterexample again, with the executor alone."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tosa_verify.checking.buffers import in_place_of
from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.arith.narrow_floats import with_codes
from tosa_verify.dialects.memref import has_buffers
from tosa_verify.errors import InputError
from tosa_verify.executor import Dense, UndefinedResult, execute, infer_shapes
from tosa_verify.expansion import expand
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, UnsupportedOp, element_type
from tosa_verify.ir.dialect import Dialect
from tosa_verify.ir.microscaling import has_narrow_floats
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.legality import signature_mismatch
from tosa_verify.kernel.problem import Problem
from tosa_verify.mlir import read_text
from tosa_verify.mlir.reader import parse_chunks
from tosa_verify.regression.manifest import AFTER, BEFORE, MANIFEST, Input, Manifest, load_manifest
from tosa_verify.replays.assertions import dropped_assertion, is_assertion
from tosa_verify.replays.differences import DENSE_LIMIT, Runner, sample_points
from tosa_verify.replays.replaying import element_of, left_tables, producer
from tosa_verify.replays.replaying import replay as search
from tosa_verify.results import Counterexample, Reproducer
from tosa_verify.rules.python_files import DialectSource, load_dialects
from tosa_verify.running import UnsupportedProgram, _load, with_known_integers
from tosa_verify.search.inlining import with_calls_inlined
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.graphs import instantiate

if TYPE_CHECKING:
    from tosa_verify.rules.loading import Selector
    from tosa_verify.rules.rule import Rule


def replay(
    folder: str | Path,
    after: str | Path | None = None,
    *,
    rule: Selector | None = None,
    dialects: Sequence[DialectSource] = (),
) -> Counterexample | None:
    """The fault that a saved counterexample's inputs show now, or None. That is a test, not a proof.

    The counterexample of a rule is replayed against the rule as it is now. Unless the rule is in the catalogue,
    pass it as `rule`: the Rule itself, or the file or folder that defines it. `after` is an MLIR file to try in
    place of the saved one, such as a mended compiler's output. `dialects` define your own ops in either.
    """
    if after is not None and rule is not None:
        raise InputError("replay a case against a program or against a rule, not both")
    folder = Path(folder)
    if rule is None:
        return replay_case(folder, after, dialects=load_dialects(dialects))
    from tosa_verify.rules.loading import load_rules

    rules = load_rules(rule, dialects=dialects)
    if isinstance(rule, str | os.PathLike):
        return replay_case(folder, rules=rules)
    return _replay_rule(load_manifest(folder), folder, rules[0])  # whatever its name is


def replay_case(
    folder: Path,
    after: str | Path | None = None,
    rules: Sequence[Rule] = (),
    dialects: Sequence[Dialect] = (),
) -> Counterexample | None:
    """`replay` with rules that are loaded already. A case takes the one of its own name, and ignores the rest."""
    manifest = load_manifest(folder)
    if manifest.rule is not None and after is None:
        from tosa_verify.regression.against_rule import find_rule

        if rule := find_rule(manifest, folder, rules):
            return _replay_rule(manifest, folder, rule)
    return replay_manifest(manifest, folder, after, dialects)


def _replay_rule(manifest: Manifest, folder: Path, rule: Rule) -> Counterexample | None:
    from tosa_verify.regression.against_rule import problems_now

    inputs = tuple(_tensor(folder, saved) for saved in manifest.inputs)
    faults = (_rule_fault(manifest, problem, inputs) for problem in problems_now(manifest, rule))
    return next(filter(None, faults), None)


def replay_manifest(
    manifest: Manifest, folder: Path, after: str | Path | None = None, dialects: Sequence[Dialect] = ()
) -> Counterexample | None:
    source = _function(folder / BEFORE, manifest.function)
    target = _function(folder / AFTER if after is None else after, manifest.function, is_output=bool(after))
    if has_buffers(target):
        with _explaining("the target"):
            target = in_place_of(source, target)
    if has_narrow_floats(target):
        (target,) = with_codes(target) or (target,)
    if not _has_saved_types(source, manifest):
        raise InputError(f"{folder / MANIFEST} is damaged: its inputs are not those of {BEFORE}")
    inputs = tuple(_tensor(folder, saved) for saved in manifest.inputs)
    scalars = {n: tensor.array() for n, tensor in enumerate(inputs) if not tensor.shape}
    source, target = (with_known_integers(graph, scalars) for graph in (source, target))
    target = expand(target, [tensor.shape for tensor in inputs], manifest.spec, dialects).graph
    with _explaining("the saved source"):
        if manifest.alone:
            return _fault_alone(manifest, target, inputs)
        return _fault(
            manifest, Reproducer(source, target, inputs, manifest.spec, any_types=manifest.any_types)
        )


def _fault_alone(manifest: Manifest, program: Graph, inputs: Sequence[Any]) -> Counterexample | None:
    """There is no source whose regrouped sums would excuse an overflow."""
    try:
        execute(program, [tensor.array() for tensor in inputs], manifest.spec)
    except (IllegalOp, UndefinedResult) as fault:
        parameters, op = manifest.counterexample.parameters, fault.op
        return Counterexample(parameters, "illegal", fault.reason, op=op.label, location=op.location)
    return None


@contextmanager
def _explaining(source: str) -> Iterator[None]:
    try:
        yield
    except UnsupportedOp as fault:
        raise UnsupportedProgram(f"cannot replay {fault}", fault.op.location) from None
    except OpFault as fault:
        raise InputError(f"{source} is invalid: {fault}", fault.op.location) from None


def _has_saved_types(source: Graph, manifest: Manifest) -> bool:
    return [element_of(value.type).name for value in source.inputs] == [i.element for i in manifest.inputs]


def _rule_fault(manifest: Manifest, problem: Problem, inputs: tuple[Any, ...]) -> Counterexample | None:
    saved = manifest.counterexample
    at = Evaluator(saved.parameters)
    try:
        shapes = [tuple(map(at, shape)) for shape in problem.shapes]
        source, target = (instantiate(graph, saved.parameters) for graph in (problem.source, problem.target))
    except Unevaluable:
        return search(problem, saved.parameters)  # which tells the source's fault from the target's
    fits = shapes == [tensor.shape for tensor in inputs] and _has_saved_types(source, manifest)
    with _explaining("at the saved parameters and inputs, the rule's source"):
        if fits and (not problem.assume_finite or all(map(_is_finite, inputs))):
            case = Reproducer(source, target, inputs, problem.spec, any_types=problem.any_types)
            return _fault(manifest, case, problem)
        infer_shapes(source, shapes, problem.spec, skip_unsupported=True)
    found = search(problem, saved.parameters)  # the rule has other inputs now, so these are made up
    return found and replace(found, case=saved.case)


def _is_finite(tensor: Any) -> bool:
    values = (
        tensor.values if isinstance(tensor, Dense) else [*(tensor.palette or ()), *tensor.planted.values()]
    )
    return bool(np.isfinite(np.asarray(values, float)).all())


def _function(file: str | Path, name: str, *, is_output: bool = False) -> Graph:
    """The one called `name`, or the only one."""
    chunks = parse_chunks(*read_text(file), is_output=is_output)
    errors = [chunk for chunk in chunks if isinstance(chunk, InputError)]
    modules = [chunk for chunk in chunks if not isinstance(chunk, InputError)]
    homes = {graph: module for module in modules for graph in module.functions.values()}
    graphs = list(homes)
    named = [graph for graph in graphs if graph.name == name]
    if errors and not named:
        raise errors[0]
    if len(named or graphs) != 1:
        raise InputError(f"{file} must have one function, or exactly one called @{name}")
    (function,) = named or graphs
    return with_calls_inlined(function, homes[function])


def _tensor(folder: Path, saved: Input) -> Any:
    if saved.file is None:
        return saved.pattern()
    if Path(saved.file).name != saved.file:
        raise InputError(f"{folder / MANIFEST} names a file outside its folder: {saved.file}")
    values = _load(folder / saved.file)
    if (values.shape, values.dtype) != (saved.shape, element_type(saved.element).dtype):
        raise InputError(f"{folder / saved.file} does not have the shape and type that {MANIFEST} gives it")
    return Dense(values)


def _fault(manifest: Manifest, case: Reproducer, problem: Problem | None = None) -> Counterexample | None:
    saved, source, target = manifest.counterexample, case.source, case.target

    def found(kind: Any, message: str, op: Op | None = None, **element: Any) -> Counterexample:
        label, location = (op.label, op.location) if op else (None, target.location)
        fault = Counterexample(saved.parameters, kind, message, op=label, location=location, case=saved.case)
        return replace(fault, **element)

    sizes = [tensor.shape for tensor in case.inputs]
    is_of_assertion = saved.op in BUILT_IN and BUILT_IN[saved.op or ""].traits.role is Role.ASSERTION
    if is_of_assertion and (dropped := dropped_assertion(source, target, case.inputs, case.spec)):
        return found("illegal", dropped.reason, dropped.op)
    try:
        before = infer_shapes(source, sizes, case.spec, skip_unsupported=True)
    except IllegalOp as fault:
        if is_assertion(fault.op) and saved.op == fault.op.name:  # it now stops the target too
            return None
        raise
    try:
        after = infer_shapes(target, sizes, case.spec, skip_unsupported=True)
    except IllegalOp as fault:
        return found("illegal", fault.reason, fault.op)
    except InputError as misfit:
        return found("shape", misfit.message)
    if mismatch := signature_mismatch(source, target):
        return found("shape", mismatch)
    for output, (old, new) in enumerate(zip(source.outputs, target.outputs, strict=True)):
        if old in before and new in after and before[old] != after[new]:
            message = f"result {output} has the shape {list(after[new])}, but should have {list(before[old])}"
            return found("shape", message, producer(target, new), output=output)
    if not case.any_types and (left := left_tables(source, target, case.spec)):
        return found("illegal", left.reason, left.op)

    points = None
    if max(map(math.prod, (*before.values(), *after.values())), default=0) > DENSE_LIMIT:
        points = [
            sample_points(before.get(value, ()), saved.index if output == saved.output else None)
            for output, value in enumerate(source.outputs)
        ]
    floats, finite = (problem.floats, problem.assume_finite) if problem else ("ieee", False)
    runner = Runner(source, target, case.spec, points, floats=floats, assume_finite=finite)
    try:
        expected = runner.expected(case.inputs)
    except (IllegalOp, UndefinedResult):
        # Where the fault needed no values, the saved ones are arbitrary, and the source may reject them.
        if manifest.expected or saved.kind == "value":
            raise
        return None
    try:
        seen = runner.difference(case.inputs, expected)
    except (IllegalOp, UndefinedResult) as fault:
        return found("illegal", fault.reason, fault.op)
    if seen is None:
        return None
    return found(
        "value",
        seen.message,
        output=seen.output,
        index=seen.index,
        expected=seen.expected,
        actual=seen.actual,
    )
