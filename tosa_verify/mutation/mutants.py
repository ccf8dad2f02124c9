"""Lists the mutants of a rule's target. Each keeps the top-level ops in their places."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.named import is_fill
from tosa_verify.errors import Location
from tosa_verify.ir import Block, Graph, Op, TensorType, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.mutation import variants
from tosa_verify.replays.replaying import element_of
from tosa_verify.rules.formula import as_expr
from tosa_verify.rules.rule import Case
from tosa_verify.symbolic.graphs import formulas_in, map_graph
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import Atom, atoms_in, lift


@dataclass(frozen=True, slots=True)
class Change:
    """`target` is the rule's target with the change made. `location` is that of the first op that it touches."""

    description: str
    location: Location | None
    target: Graph


def _rewired(ops: tuple[Op, ...], old: Value, new: Value) -> tuple[Op, ...]:
    def moved(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(new if value is old else value for value in values)

    return tuple(
        replace(
            op,
            operands=moved(op.operands),
            regions=tuple(
                Block(b.arguments, _rewired(b.ops, old, new), moved(b.results)) for b in op.regions
            ),
        )
        for op in ops
    )


def _spliced(block: Block, position: int, op: Op | None, result: Value) -> Block:
    """`block` with `op`, or nothing, at `position`, and `result` used in place of the old op's first."""
    old = block.ops[position].results[0]
    ops = (*block.ops[:position], *([op] if op else []), *_rewired(block.ops[position + 1 :], old, result))
    return Block(block.arguments, ops, tuple(result if value is old else value for value in block.results))


def _changed_ops(op: Op) -> Iterator[tuple[str, Op]]:
    # A fill writes one value everywhere, in whatever order its map says.
    for name, value in () if is_fill(op) else op.attributes.items():
        for words, changed in variants.of_attribute(name, value):
            yield words, replace(op, attributes={**op.attributes, name: changed})
    kind = op.results[0].type
    if isinstance(kind, TensorType) and kind.shape is not None:
        for axis, size in enumerate(kind.shape):
            for words, changed in variants.of_attribute(f"result size[{axis}]", size):
                shape = (*kind.shape[:axis], changed, *kind.shape[axis + 1 :])
                yield words, replace(op, results=(Value(replace(kind, shape=shape)), *op.results[1:]))
    traits = BUILT_IN[op.name].traits
    if traits.mistaken_for:
        yield f"{traits.mistaken_for} in its place", replace(op, name=traits.mistaken_for)
    at = len(op.operands) if traits.swappable is None else traits.swappable
    pair = op.operands[at : at + 2]
    if len(set(pair)) == 2:
        operands = (*op.operands[:at], *reversed(pair), *op.operands[at + 2 :])
        yield f"operands {at} and {at + 1} swapped", replace(op, operands=operands)


def _stand_in(op: Op) -> Value | None:
    """The operand that takes the place of the result if the op is dropped."""
    result = op.results[0].type
    alike = (
        v for v in op.operands if type(v.type) is type(result) and element_of(v.type) == element_of(result)
    )
    return None if BUILT_IN.role(op) is Role.COPY or len(op.results) > 1 else next(alike, None)


def _changed_blocks(block: Block, fixed: frozenset[Op]) -> Iterator[tuple[str, Location | None, Block]]:
    for position, op in enumerate(block.ops):
        if op in fixed:
            continue
        for words, changed in _changed_ops(op):
            yield f"{op.label}: {words}", op.location, _spliced(block, position, changed, changed.results[0])
        if (operand := _stand_in(op)) is not None:
            copy = None
            if isinstance(operand.type, TensorType):
                result = Value(replace(operand.type, shape=None))
                copy, operand = Op("tosa.identity", (operand,), (result,), location=op.location), result
            yield f"{op.label}: dropped", op.location, _spliced(block, position, copy, operand)
        for number, region in enumerate(op.regions):
            for words, location, body in _changed_blocks(region, fixed):
                changed = replace(op, regions=(*op.regions[:number], body, *op.regions[number + 1 :]))
                yield f"in {op.label}, {words}", location, _spliced(block, position, changed, op.results[0])


def _changed_formulas(case: Case, own: list[Op]) -> Iterator[Change]:
    """A part of a formula is changed wherever it is used, so that the sizes computed from it follow."""
    problem = case.problem
    given = [size for shape in problem.shapes for size in shape]
    seen = set(atoms_in(*given, *(formula for op in problem.source.ops for formula in formulas_in(op))))
    names: Mapping[Atom | None, str] = {
        as_expr(formula).atom: name for name, formula in case.formulas.items()
    }
    for op in own:
        for atom in atoms_in(*formulas_in(op)):
            if atom.kind != "var" and atom not in seen:
                seen.add(atom)
                name = names.get(atom) or variants.short(lift(atom))
                for words, changed in variants.of_atom(atom):
                    if changed.atom is not atom:
                        target = map_graph(problem.target, Substitution({atom: changed}))
                        yield Change(f"{name}: {words}", op.location, target)


def changes(case: Case) -> Iterator[Change]:
    """Every mutant of one case, in a fixed order. Ops that the source has too are left alone."""
    target, shared = case.problem.target, frozenset(case.problem.source.ops)
    for words, location, body in _changed_blocks(Block(target.inputs, target.ops, target.outputs), shared):
        yield Change(words, location, replace(target, ops=body.ops, outputs=body.results))
    yield from _changed_formulas(case, [op for op in target.ops if op not in shared])
