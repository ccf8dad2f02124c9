"""Which integer overflows of the target are taken to wrap.

Terms use wrapping arithmetic, so a proof that two values are equal holds even if the target overflows on the way. But
in TOSA an overflow is undefined, and a sum in another order may overflow where the source's does not:

    (MAX - 1) + 1 is defined    (MAX + 1) - 1 is not

Only an overflow inside such a regrouped sum is allowed, and a reliance then names the op.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tosa_verify.ir import Op
from tosa_verify.kernel.context import described
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.refinement import elements
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import MayWrap, Refines, stated
from tosa_verify.ops.tensors import Index
from tosa_verify.results import WRAPPING_SUM
from tosa_verify.scalar.ring import is_sum, summed
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import Kind, Source, Term, sources_in, subterms
from tosa_verify.scalar.undefined import checks_in
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import all_of, any_of, below, eq, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE, Atom, Cond, Expr

_IN_A_SUM = "each element of the op is part of a regrouped sum"


def _summed_tensors(simplify: Simplifier, source: Term) -> frozenset[Source]:
    """The tensors that go into those sums of a source's element that the source checks for overflow."""
    checked = (each.node for each in checks_in(source, simplify) if each.check.overflow)
    sums = [node for node in checked if node.reduces]
    require(bool(sums), "the source has a sum that must not overflow")
    return frozenset().union(*map(sources_in, sums))


@rule
def sum_may_wrap(reader: Reader, refines: Judgement[Refines], op: Op) -> Derivation[MayWrap]:
    """A summing op of the target, such as a convolution, may wrap if it regroups a sum of the source.

    The op must help to compute a value that `refines` has proved right. It must also read a tensor that the source's
    sum reads, unless it adds up constants.
    """
    simplify, link = reader.context.simplify, stated(refines, Refines)
    _, source, target = elements(reader, link.old, link.new)
    checks = (each.node for each in checks_in(target, simplify) if each.check.op is op)
    sums = [node for node in checks if node.args[0].kind is Kind.ACCUMULATES]
    require(bool(sums), "the op forms a sum on the way to that value")
    unchanged = set(subterms([simplify(source)]))
    are_regrouped = all(simplify(node.args[0].args[0]) not in unchanged for node in sums)
    require(are_regrouped, "the sum is not just the source's own, computed where the source does not")
    summed_tensors, read = _summed_tensors(simplify, source), [sources_in(simplify(node)) for node in sums]
    require(
        all(each & summed_tensors or not each for each in read), "the op adds up terms of the source's sum"
    )
    return Derivation(MayWrap(op), (f"{WRAPPING_SUM}: {described(op)}",))


class Occurrence(NamedTuple):
    """A use of an op's element in a sum. The element at index `place`, whose term is `node`, is used at each point of
    `box` that meets `guard`.
    """

    node: Term
    place: Index
    box: tuple[Atom, ...]
    guard: Cond


def _linear_parts(
    simplify: Simplifier, node: Term, box: tuple[Atom, ...], guard: Cond
) -> Iterator[tuple[Term, tuple[Atom, ...], Cond]]:
    """The checked terms from which `node` is made by adding and multiplying alone."""
    if not node.latest:
        return
    parts = []
    if node.kind in (Kind.CHECKED, Kind.AFTER):
        yield node, box, guard
        parts = [(node.args[1], box, guard)]
    elif node.kind in (Kind.ADD, Kind.SUB, Kind.MUL):
        parts = [(arg, box, guard) for arg in node.args]
    elif node.kind in (Kind.BRANCH, Kind.SELECT) and node.args[0].kind is Kind.TEST:
        (cond,) = node.args[0].args
        parts = [
            (arm, box, all_of([guard, way]))
            for arm, way in zip(node.args[1:], (cond, negate(cond)), strict=True)
        ]
    elif node.kind in (Kind.REDUCE, Kind.FOLD) and is_sum(simplify(node)):
        parts = [(node.args[0], box + node.box, guard), (node.args[1], box, guard)]
    for part in parts:
        yield from _linear_parts(simplify, *part)


def occurrences(reader: Reader, link: Refines, op: Op) -> list[Occurrence]:
    """Where the elements of an elementwise op go into a value that equals a sum of the source."""
    simplify = reader.context.simplify
    index, source, target = elements(reader, link.old, link.new)
    box = tuple(at.atom for at in index if at.atom is not None)
    indices = {node: at for at, node in reader.elements_read(op, 0).items()}
    parts = dict.fromkeys(_linear_parts(simplify, target, box, summed(simplify(source))))
    return [Occurrence(node, indices[node], box, guard) for node, box, guard in parts if node in indices]


def any_element(reader: Reader, op: Op) -> Index:
    return tuple(
        index_variable(f"#element{axis}", size) for axis, size in enumerate(reader.computed_shapes(op)[0])
    )


@rule
def addition_may_wrap(
    reader: Reader, refines: Judgement[Refines], op: Op, points: Sequence[Mapping[Atom, Expr]]
) -> Derivation[MayWrap]:
    """An elementwise op of the target may wrap if each of its elements is a term or a partial sum of a source's sum.

    That must be shown for an arbitrary element, `any_element`. The witness `points` has an entry for each of the op's
    `occurrences`: the point at which that occurrence uses this element.
    """
    context, link = reader.context, stated(refines, Refines)
    require(
        op in context.target.orders and len(op.results) == 1, "it is an op of the target, and in no region"
    )
    source, wanted, ways = elements(reader, link.old, link.new)[1], any_element(reader, op), []
    for (node, index, box, guard), point in zip(occurrences(reader, link, op), points, strict=True):
        is_of_the_sum = sources_in(context.simplify(node)) <= _summed_tensors(context.simplify, source)
        require(is_of_the_sum, "the op works on terms of the source's sum alone")
        move, scope = (
            Substitution({variable: point[variable] for variable in box}),
            {at.atom for at in wanted},
        )
        require(context.has_values(point.values(), scope, TRUE), "each index variable has a value")  # type: ignore[arg-type]
        inside = (below(point[variable], variable.args[0]) for variable in box)
        ways.append(all_of([*inside, move(guard), *map(eq, map(move, index), wanted)]))
    context.require_proved(Goal(_IN_A_SUM, any_of(ways)))
    return Derivation(MayWrap(op), (f"{WRAPPING_SUM}: {described(op)}",))
