"""Says which op of each program a confirmed fault lies in. It decides no verdict."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.ir import Op, TensorType, UnsupportedOp, Value
from tosa_verify.kernel.loops import subgraph
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Program
from tosa_verify.kernel.refinement import Refinement
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar.terms import Term, subterms
from tosa_verify.search.cutting import Cutter, Miss
from tosa_verify.smt.solver import OutOfTime

_SECOND_LOOK = 1.0  # seconds


class Culprits(NamedTuple):
    """An op of the source, the op that replaces it wrongly, and the two values that differ."""

    old: Op | None
    new: Op | None
    miss: Miss


def _main(program: Program, ops: Sequence[Op]) -> Op | None:
    """The op that does the most."""
    computing = [op for op in ops if op in program.meanings and program.uses[op]]
    reducing = [op for op in computing if program.meanings[op].reduces]
    return next(reversed(reducing or computing or ops), None)


def _lacking(proof: Refinement, cutter: Cutter, miss: Miss) -> Culprits | None:
    """The first op behind the miss whose value the other program computes nowhere, even inside a fused body."""
    source, target, comparison = proof.source, proof.target, proof.comparison
    ours, theirs = source.tensors.get(miss.old), target.tensors.get(miss.new)
    if ours is None or theirs is None or ours.sort is not theirs.sort:
        return None
    if proof.is_reshaped(ours, theirs):
        theirs = proof.as_shaped(theirs, ours.shape)
    elif ours.rank != theirs.rank:
        return None
    proof.unfolding.known.clear()
    asked = proof.question(ours, theirs, one_zero=True, is_result=False)[0]
    aligned = comparison.aligned(asked)
    prints = comparison.scalars(aligned).fingerprints([aligned.source, aligned.target], one_zero=True)
    others = {prints.get(node, node) for node in subterms([aligned.target])}
    own = set(subterms([aligned.source]))

    def elements(op: Op) -> list[Term]:
        known = (proof.unfolding.known.get(source.handles[value], {}) for value in op.results)
        return [node for each in known for node in map(comparison.simplify, each.values()) if node.reads]

    ops, replacements = (
        cutter.frontier.ops_behind(source, miss.old),
        cutter.frontier.ops_behind(target, miss.new),
    )
    for op in ops:
        if any(node in own and prints.get(node, node) not in others for node in elements(op)):
            changed = [
                each for each in replacements if target.keys[each] not in source.keys.values()
            ] or replacements
            if not source.meanings[op].reduces:
                changed = [each for each in changed if not target.meanings[each].reduces] or changed
            return Culprits(op, _main(target, [each for each in changed if each.regions] or changed), miss)
    return None


def _if_fused(proof: Refinement, cutter: Cutter, found: Culprits, later: Miss | None) -> Culprits | None:
    """A sum seems to be lacking when its last step was fused with what follows. Then the next miss shows it."""
    behind = cutter.frontier.ops_behind(proof.source, later.old) if later else []
    sums = [op for op in behind if op in proof.source.meanings and proof.source.meanings[op].reduces]
    if later is None or found.old not in behind or any(op is not found.old for op in sums):
        return None
    proof.facts.solver.hurry(_SECOND_LOOK, anew=True)
    try:
        return _lacking(proof, cutter, later)
    except (UnsupportedOp, KeyError, OutOfTime):
        return None
    finally:
        proof.facts.solver.relax()


def culprits(proof: Refinement, cutter: Cutter) -> Culprits | None:
    misses = list(cutter.misses.values())
    for miss, later in itertools.zip_longest(misses[:8], misses[1:9]):
        try:
            found = _lacking(proof, cutter, miss)
        except (UnsupportedOp, KeyError):
            found = None
        if found is not None:
            return _if_fused(proof, cutter, found, later) or found
    if not misses:
        return None
    behind = (
        cutter.frontier.ops_behind(p, value)
        for p, value in zip((proof.source, proof.target), misses[0], strict=True)
    )
    return Culprits(_main(proof.source, next(behind)), _main(proof.target, next(behind)), misses[0])


def first_unmatched(proof: Refinement, cutter: Cutter) -> Op | None:
    """For a target that ends at an illegal op: the op of the source that it was on the way to replace."""
    cutter.match()
    source = proof.source
    shared = [v for v, tensor in source.tensors.items() if v in source.producers and proof.is_cut(tensor)]
    done = {op for value in shared for op in cutter.frontier.ops_behind(source, value)}
    left = [op for op in source.meanings if op not in done and not cutter.is_inline(op)]
    return next((op for op in left[:4] if source.meanings[op].reduces), next(iter(left), None))


def segment(proof: Refinement, cutter: Cutter, miss: Miss) -> Problem | None:
    """The ops behind a miss as a problem of their own. None if that is the whole problem."""
    inputs: dict[Tensor, Value] = {}
    sides = []
    for program, output in zip((proof.source, proof.target), miss, strict=True):
        ops, renamed = cutter.frontier.ops_behind(program, output), {}
        if output not in program.tensors or not all(op in program.meanings for op in ops):
            return None
        made = {value for op in ops for value in op.results}
        for value in (v for v in (*(v for op in ops for v in program.uses[op]), output) if v not in made):
            tensor = proof.unfolding.representative(program.handles[value])
            sizes = tuple(size.value for size in tensor.shape)
            kind = TensorType(value.type.element, sizes) if isinstance(value.type, TensorType) else value.type
            renamed[value] = inputs.setdefault(tensor, Value(kind, value.name))
        sides.append((ops, [output], renamed))
    if all(tensor.unfolding is None for tensor in inputs) and proof.source.graph.outputs == (miss.old,):
        return None
    problem = proof.problem
    source, target = (subgraph(problem.source.name, list(inputs.values()), *side) for side in sides)
    return replace(
        problem,
        source=source,
        target=target,
        shapes=tuple(tensor.shape for tensor in inputs),
        parameters=tuple(formula for formula in proof.facts.parameters if formula.atom is not None),
        assumptions=tuple(cond for cond in proof.facts.conds if not cond.reads),
    )
