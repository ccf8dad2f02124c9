"""Tactics that match two sums: they guess the keys, the equal factors, and how far to take each sum apart."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator

from tosa_verify.kernel import balance, equality, float_sums, polynomials, tiled_sums
from tosa_verify.kernel.float_sums import Multiset, Opening
from tosa_verify.kernel.polynomials import Multiplied, Split
from tosa_verify.kernel.rule import Goal, Judgement
from tosa_verify.kernel.statements import Balanced, Claim, Equal, FiniteOperand, Vanishes, is_implied
from tosa_verify.scalar.build import covers
from tosa_verify.scalar.ring import is_sum
from tosa_verify.scalar.terms import Kind, Term, sources_in, subterms
from tosa_verify.search import witness
from tosa_verify.search.tactics import Proved, Tactics
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import all_of, eq, negate
from tosa_verify.symbolic.terms import FALSE, TRUE, ZERO, Cond

_MOST_COMPARISONS = 2500


class _Balancing:
    """Looks for a proof that two sums have the same terms.

    With `coincidences`, it also splits on whether two reads of one tensor are of the same element. A resize needs
    that at a border, where two neighbours become one.
    """

    def __init__(self, tactics: Tactics, *, coincidences: bool = False) -> None:
        self._tactics, self._context, self._coincidences = tactics, tactics.context, coincidences
        self._steps_left = _MOST_COMPARISONS

    def balanced(self, goal: Balanced, *, by_constants: bool = True) -> Judgement[Balanced] | None:
        keys = [witness.keyed(each.box, each.body, by_constants) for each in (*goal.source, *goal.target)]
        proofs = []
        for name, cancels, _ in balance.cancellations(goal, keys):
            proof = self._vanishes(cancels, name)
            if proof is None:
                return None
            proofs.append(proof)
        return self._tactics.attempt(balance.by_keys, goal, keys, proofs)

    def _has_steps_left(self, guard: Cond) -> bool:
        self._steps_left -= 1
        if self._steps_left == 0:
            self._tactics.failed.append(Goal(Claim.FEW_CASES, FALSE, guard))
        return self._steps_left > 0

    def _vanishes(self, goal: Vanishes, name: str) -> Judgement[Vanishes] | None:
        if not self._has_steps_left(goal.guard):
            return None
        if (cond := polynomials.choice_of_values(goal.polynomial)) is not None:
            return self._by_cases(goal, cond, name)
        proof = self._tactics.attempt(
            balance.vanishes_by_weights, goal, list(self._equal_factors(goal)), name
        )
        if proof is None and self._coincidences and (cond := self._coincidence(goal)) is not None:
            return self._by_cases(goal, cond, name)
        return proof

    def _by_cases(self, goal: Vanishes, cond: Cond, name: str) -> Judgement[Vanishes] | None:
        surely = next(
            (way for way in (True, False) if self._context.holds(_way(cond, way), goal.guard, name)), None
        )
        proofs = {}
        for way in (False, True) if surely is None else (surely,):
            proofs[way] = self._vanishes(balance.in_case(goal, cond, way), name)
            if proofs[way] is None:
                return None
        return self._tactics.attempt(
            balance.vanishes_by_cases, goal, cond, (proofs.get(True), proofs.get(False))
        )

    def _factors(self, goal: Vanishes) -> list[Term]:
        factors = (self._tactics.simplify(atom.args[0]) for atom in balance.values_in(goal.polynomial))
        return [
            node for node in dict.fromkeys(factors) if goal.ring is None or node.kind is not Kind.CONSTANT
        ]

    def _equal_factors(self, goal: Vanishes) -> Iterator[Proved]:
        known: list[Term] = []
        for node in self._factors(goal):
            alike = (
                each for each in known if each.sort is node.sort and sources_in(each) == sources_in(node)
            )
            rivals = itertools.takewhile(lambda _: self._has_steps_left(goal.guard), alike)
            proofs = (self._tactics.same(each, node, goal.guard, up_to_zero_sign=True) for each in rivals)
            if proof := next(filter(None, proofs), None):
                yield proof
            else:
                known.append(node)

    def _coincidence(self, goal: Vanishes) -> Cond | None:
        """A condition to split on: that two reads of one tensor have the same index on an axis, if that can go either
        way.
        """
        reads = [read for node in self._factors(goal) for read in witness.reads_in(node)]
        pairs = ((a, b) for a, b in itertools.combinations(reads, 2) if a.data == b.data)
        conds = dict.fromkeys(
            eq(i, j) for a, b in pairs for i, j in zip(a.args, b.args, strict=True) if i is not j
        )
        is_open = (
            c
            for c in conds
            if not any(self._context.holds(_way(c, way), goal.guard) for way in (True, False))
        )
        return next(is_open, None)


def _way(cond: Cond, holds: bool) -> Cond:
    return cond if holds else negate(cond)


def _is_worth_writing_out(tactics: Tactics, goal: Balanced) -> bool:
    """Whether to unroll sums that did not pair off. Two long sums seldom agree that way, so a guess does not try
    them.
    """
    are_long = [any(each.box for each in side) for side in (goal.source, goal.target)]
    return any(are_long) and not (tactics.is_guessing and all(are_long))


def same_polynomial(tactics: Tactics, goal: Equal, closed: Collection[Term]) -> Proved | None:
    """Proves two terms equal as polynomials. This is for integers, and for floats that are taken as reals."""
    tried: list[tuple[Balanced, bool]] = []
    for split, by_constants in (
        (Split.CASES, True),
        (Split.PRODUCTS, True),
        (Split.CASES, False),
        (Split.POINTS, True),
    ):
        if split is Split.POINTS and not (tried and _is_worth_writing_out(tactics, tried[0][0])):
            break
        how = Multiplied(frozenset(closed), split)
        sums = tactics.trying(polynomials.multiplied_out, goal.source, goal.target, goal.known, how)
        if sums is None or (sums, by_constants) in tried or not (by_constants or _reads_constants(sums)):
            continue
        tried.append((sums, by_constants))
        if proof := _Balancing(tactics).balanced(sums, by_constants=by_constants):
            return tactics.attempt(polynomials.same_polynomial, goal, how, proof)
    return None


def _reads_constants(sums: Balanced) -> bool:
    atoms = (atom for each in (*sums.source, *sums.target) if each.box for atom in each.body.atoms)
    return any(atom.reads and not sources_in(atom) for atom in atoms)


def same_interpolation(tactics: Tactics, goal: Equal) -> Proved | None:
    formula = goal.target.args[0] if goal.target.kind is Kind.OPEN else goal.target
    if formula is goal.source.args[0]:
        return tactics.attempt(float_sums.same_order, goal)
    sums = tactics.trying(polynomials.as_interpolations, goal._replace(target=formula))
    proof = None if sums is None else _Balancing(tactics, coincidences=True).balanced(sums)
    return None if proof is None else tactics.trying(polynomials.interpolated, tactics.reader, goal, proof)


def _finite_operand(
    tactics: Tactics, source: Multiset, value: Term, guard: Cond
) -> Judgement[FiniteOperand] | None:
    """Looks for `value` among the elements of the operands of the source's sums."""
    reader = tactics.reader
    for freedom in dict.fromkeys(choice.data for choice, _ in source.sums):
        for position, shape in enumerate(tactics.context.operand_shapes(freedom)):
            anywhere = tuple(index_variable(f"#operand{axis}", size) for axis, size in enumerate(shape))
            element = tactics.simplify(reader.operand_element(freedom, position, anywhere))
            if not element.sort.is_float:
                continue
            operand, box = (
                FiniteOperand(freedom, value, guard),
                [at.atoms[0] for at in anywhere if at is not ZERO],
            )
            for point in witness.instances(box, element, value):
                index = tuple(ZERO if at is ZERO else point[at.atoms[0]] for at in anywhere)
                same = float_sums.operand_goal(reader, operand, position, index)
                proof = same.source.sort is value.sort and tactics.prove(same._replace(up_to_zero_sign=True))
                if proof and (
                    found := tactics.trying(
                        float_sums.finite_operand, reader, operand, position, index, proof
                    )
                ):
                    return found
    return None


def _paddings(
    tactics: Tactics, sides: tuple[Multiset, Multiset], guard: Cond
) -> list[Judgement[FiniteOperand]]:
    found: list[Judgement[FiniteOperand]] = []
    before = len(tactics.failed)
    for each in (*sides[0].terms, *sides[1].terms):
        value, here = each.padded, all_of([guard, each.place.guard])
        if value is None or float_sums.is_surely_zero(tactics.context, each):
            continue
        is_known = any(
            done.statement.value is value and is_implied(done.statement.guard, here) for done in found
        )
        if not is_known and not tactics.context.holds(FALSE, here):
            # Try the wider guard first: one proof then mostly covers all the padded terms.
            proofs = (
                _finite_operand(tactics, sides[0], value, where) for where in dict.fromkeys([guard, here])
            )
            found += itertools.islice(filter(None, proofs), 1)
    del tactics.failed[before:]
    return found


def _starts(node: Term) -> Iterator[Term]:
    """What a sum starts from, then what that starts from if it is a sum too, and so on."""
    while is_sum(node):
        node = (node.args[0] if node.kind is Kind.OPEN else node).args[1]
        yield node


def _is_in_a_loop(node: Term) -> bool:
    """Whether it is a sum whose order a loop fixes, wholly or tile by tile."""
    return is_sum(node) and (node.kind is Kind.REDUCE or bool(node.data and node.data.ordered))


def _whole_terms(goal: Equal, shared: Collection[Term]) -> frozenset[Term]:
    """The nodes that count as one term of a float sum, even if they are additions.

    They are those that both sides have, those that the target computes in a narrower format, and the source's bias.
    If the source goes on from the total of a loop, as it does after peeling, so does the target.
    """
    in_source, in_target = subterms([goal.source]), subterms([goal.target])
    starts = [node.args[0].args[1] for node in in_source if node.kind is Kind.OPEN and is_sum(node)]
    narrow = (node for node in in_target if node.sort.is_float and not covers(node.sort, goal.source.sort))
    pairs = zip(_starts(goal.source), _starts(goal.target), strict=False)
    totals = (new for old, new in pairs if _is_in_a_loop(old))
    return frozenset([*shared, *totals, *(node for node in (*subterms(starts), *narrow) if not node.reduces)])


def _tile_by_tile(tactics: Tactics, goal: Equal) -> Proved | None:
    """Tries the target as one loop over the tiles, then as a chain of two, and so on."""
    for count, _ in enumerate(_starts(goal.target), 1):
        steps = tactics.quietly(tiled_sums.tile_goals, goal, count) or ()
        attempts = (tactics.prove(step._replace(up_to_zero_sign=True)) for step in steps)
        proofs = list(filter(None, itertools.takewhile(bool, attempts)))
        if steps and len(proofs) == len(steps):
            return tactics.attempt(tiled_sums.tile_by_tile, goal, count, proofs)
    return None


def same_float_sum(tactics: Tactics, goal: Equal, shared: Collection[Term]) -> Proved | None:
    source, target = goal.source, goal.target
    if _is_in_a_loop(source):
        return _tile_by_tile(tactics, goal)
    if source.kind is target.kind is Kind.OPEN and source.args[0] is target.args[0]:
        return tactics.attempt(float_sums.same_order, goal)
    closed, tried = _whole_terms(goal, shared), list[Balanced]()
    bodies = [node.args[0].args[0] for node in subterms([source]) if node.kind is Kind.OPEN and is_sum(node)]
    adds_in_its_terms = any(node.kind in (Kind.FADD, Kind.FSUB) for node in subterms(bodies))
    ways = ((False, False), (False, True), (True, False))
    for (pointwise, by_cases), nested in itertools.product(ways, (not adds_in_its_terms, adds_in_its_terms)):
        if pointwise and not (tried and _is_worth_writing_out(tactics, tried[0])):
            break
        opening = Opening(closed, nested, pointwise, by_cases)
        sides = tactics.attempt(float_sums.multisets, goal, opening)
        if sides is None or not _is_progress(goal, sides):
            continue
        paddings = _paddings(tactics, sides, goal.known)
        sums = float_sums.as_balance(
            tactics.context, sides, goal.known, [each.statement for each in paddings]
        )
        if sums in tried:
            continue
        tried.append(sums)
        for by_constants in (True, False) if _reads_constants(sums) else (True,):
            if proof := _Balancing(tactics).balanced(sums, by_constants=by_constants):
                return tactics.attempt(float_sums.regrouped, goal, opening, paddings, proof)
    return None


def _is_progress(goal: Equal, sides: tuple[Multiset, Multiset]) -> bool:
    """Whether any sum was taken apart. If none was, comparing the terms would only ask the same question again."""
    return any(side.sums for side in sides)


def as_written(tactics: Tactics, node: Term, guard: Cond = TRUE) -> Proved | None:
    """Lets the source's op add in the order in which its formula is written, so that a sum of constants can be
    computed.
    """
    proof = tactics.attempt(float_sums.same_order, Equal(node, node.args[0], guard))
    return proof and tactics.attempt(equality.symmetric, proof)
