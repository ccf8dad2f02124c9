"""The source's checks are assumed, and the target's are proved from them."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress

from tosa_verify.ir import Op
from tosa_verify.kernel.comparison import Comparison
from tosa_verify.kernel.goals import Claim, Excused
from tosa_verify.ops.context import Meaning
from tosa_verify.ops.tensors import Index, Tensor, Unfolding
from tosa_verify.scalar import build
from tosa_verify.scalar.ring import summed
from tosa_verify.scalar.terms import NO, YES, Check, Kind, Term
from tosa_verify.scalar.undefined import Poison, checks_in, conjuncts
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import all_of, any_of, below
from tosa_verify.symbolic.rewrite import Capture
from tosa_verify.symbolic.terms import TRUE, ZERO


def _is_garbage(node: Term) -> Term:
    """Where a simplified term is nothing but an element that was never written."""
    if node.kind is Kind.SELECT and node.args[0].kind is Kind.TEST:
        return build.select(node.args[0], *map(_is_garbage, node.args[1:]))
    return YES if node.kind is Kind.READ and node.data.garbage else NO


def _covers(tensor: Tensor, index: Index) -> bool:
    """Whether the index stands for every element."""
    variables = [(i.atom, size) for i, size in zip(index, tensor.shape, strict=True) if size.value != 1]
    are_whole = all(
        atom is not None and atom.kind == "var" and atom.args == (size,) for atom, size in variables
    )
    return are_whole and len({atom for atom, _ in variables}) == len(variables)


class Definedness:
    def __init__(self, comparison: Comparison, unfolding: Unfolding) -> None:
        self._comparison, self._simplify, self._unfolding = comparison, comparison.simplify, unfolding
        self.poison = Poison(self._simplify, surely=False)
        self._sure_poison = Poison(self._simplify, surely=True)

    def assumed(self, element: Term, since: int = 1) -> dict[Term, None]:
        """What holds in any run of the source that is defined. The element's index must be in bounds."""
        passed = (each for each in checks_in(element, self._simplify, since) if not each.carried)
        facts = (build.or_(build.not_(each.path), each.node.args[0]) for each in passed)
        return {part: None for fact in facts for part in conjuncts(self._simplify(fact))}

    def matters(self, element: Term, *, is_result: bool) -> list[Term]:
        """Conditions without which anything may replace this element of the source."""
        is_void = [self._sure_poison(element), _is_garbage(self._simplify(element)) if is_result else NO]
        return conjuncts(self._simplify(build.not_(build.some(is_void))))

    def may_be_garbage(self, element: Term) -> bool:
        return self._simplify(_is_garbage(self._simplify(element))) is not NO

    def is_sound(self, element: Term, given: dict[Term, None]) -> bool:
        """Whether an element of the target is no poison."""
        claim = self._simplify(build.not_(self.poison(element)))
        proved = self._comparison.follows(claim, given, Claim.NO_POISON)
        self._comparison.steps += [Claim.NO_POISON] * (proved and claim is not YES)
        return proved

    def watch_overflows(self, element: Term, source: Term) -> None:
        """Tell the comparison which of the target's terms a matched sum would excuse.

        An op is excused as a whole, so each of its elements must be in a sum on one side at least.
        """
        comparison = self._comparison
        comparison.wrapping = {}
        for passed in checks_in(element, self._simplify):
            if passed.check.overflow:
                node = self._simplify(passed.node)
                is_a_term = not node.variables <= element.variables
                if is_a_term or comparison.holds(any_of(map(summed, (node, source))), TRUE, Claim.SAME_INDEX):
                    comparison.wrapping.setdefault(node, set()).add(Excused(passed.check.op, node))

    def needed_excuses(self, element: Term) -> set[Excused]:
        passed = (each for each in checks_in(element, self._simplify) if each.check.overflow)
        parts = ((each, self._simplify(each.node)) for each in passed)
        # A sum of some of these values says nothing of those that a maximum runs over.
        return {
            Excused(each.check.op, NO if each.compared and not part.reduces else part) for each, part in parts
        }

    def _instances(self, claim: Term, path: Sequence[Term], sources: Iterable[Meaning]) -> Iterator[Term]:
        comparison = self._comparison
        guard = all_of(part.args[0] for part in path if part.kind is Kind.TEST)
        for meaning in sources:
            for tensor in meaning.computed:
                index = tuple(index_variable(f"#any{axis}", size) for axis, size in enumerate(tensor.shape))
                box = [i.atoms[0] for i in index if i is not ZERO]
                for fact in self.assumed(tensor.function(index), meaning.order):
                    if fact.variables.isdisjoint(box):
                        yield fact
                        continue
                    for point in comparison.guesses.instances(box, fact, claim):
                        if comparison.holds(
                            all_of(below(point[v], v.args[0]) for v in box), guard, Claim.SAME_INDEX
                        ):
                            with suppress(Capture):  # then this instance is not known
                                yield from conjuncts(self._simplify.at(fact, point))

    def broken_check(
        self, meaning: Meaning, given: dict[Term, None], sources: Sequence[Meaning], may_wrap: Container[Op]
    ) -> Check | None:
        """The first check of a target op that is not proved. `sources` are source ops whose own checks may help."""
        comparison = self._comparison
        for tensor in meaning.computed:
            known = self._unfolding.known.get(tensor, {})
            element = next((term for index, term in known.items() if _covers(tensor, index)), None)
            element = tensor.function(tensor.anywhere()) if element is None else element
            for check, way, node, carried, _ in checks_in(element, self._simplify, meaning.order):
                if check.overflow and check.op in may_wrap:
                    continue
                claim = self._simplify(build.and_(node.args[0], build.not_(self.poison(node.args[0]))))
                if carried:  # a fold's state does not show whether it is poison
                    claim = self._simplify(build.and_(claim, build.not_(self.poison(element))))
                path, name = conjuncts(way), f"{check.op.label.removeprefix('tosa.')}: {check.text}"
                facts = {**given, **dict.fromkeys(path)} if path else given
                if not comparison.follows(claim, facts, name):
                    more = dict.fromkeys(self._instances(claim, path, sources))
                    if more.keys() <= facts.keys() or not comparison.follows(claim, {**facts, **more}, name):
                        return check
                comparison.steps.append(name)
        return None
