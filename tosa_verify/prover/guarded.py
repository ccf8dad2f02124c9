"""An element as a sum of guarded terms: `sum over a box of [guard] * body`, plus a part without sums."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from tosa_verify.symbolic.logic import all_of, ite, negate
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import FALSE, TRUE, ZERO, Atom, Cond, Expr, Node, polynomial, total

_MOST_CASES = 256


class TooManyCases(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Term:
    """`accumulators` names the types of the sums that it stands in."""

    box: tuple[Atom, ...]
    guard: Cond
    body: Expr
    accumulators: tuple[str, ...] = ()

    @property
    def reads(self) -> list[Atom]:
        """The elements that the body reads, in an order that both programs are likely to share.

        A tensor of one element, such as a zero point, is read at no index and counts as a coefficient.
        """
        found: dict[Atom, None] = {}
        seen: set[Node] = set()

        def visit(node: Node) -> None:
            if node.reads and node not in seen:
                seen.add(node)
                if isinstance(node, Atom) and node.kind == "read":
                    found[node] = None
                else:
                    for child in node.children():
                        visit(child)

        def outer_indices(atom: Atom) -> tuple[str, list[list[str]]]:
            names = [
                sorted(v.data for v in arg.variables if v.args and v not in self.box) for arg in atom.args
            ]
            return atom.data.name, names

        visit(self.body)
        return sorted((atom for atom in found if not atom.data.single), key=outer_indices)


def cases(expr: Expr, guard: Cond, splits: Callable[[Expr], list[Atom]]) -> Iterator[tuple[Cond, Expr]]:
    """The non-zero values of `expr`, each with its condition, branching on the conditionals that `splits` picks."""
    pending, count = [(guard, expr)], 0
    while pending:
        guard, expr = pending.pop()
        if guard is FALSE or expr is ZERO:
            continue
        count += 1
        if count > _MOST_CASES:
            raise TooManyCases
        chosen = splits(expr)
        if not chosen:
            yield guard, expr
            continue
        test = chosen[0].args[0]
        alike = [atom for atom in expr.atoms if atom.kind == "ite" and atom.args[0] is test]
        for branch, cond in ((2, negate(test)), (1, test)):
            pending.append(
                (all_of([guard, cond]), substitute(expr, {atom: atom.args[branch] for atom in alike}))
            )


def _choosing_data(expr: Expr) -> list[Atom]:
    return [
        a
        for a in expr.atoms
        if a.kind == "ite" and not a.args[0].reads and (a.args[1].reads or a.args[2].reads)
    ]


def expand(expr: Expr) -> tuple[list[Term], Expr]:
    """The terms of `expr`, and the rest. Every reduction in it must be a sum, and no product may hold two."""
    terms: list[Term] = []
    rest: list[Expr] = []

    def visit(context: Term) -> None:
        plain = polynomial(term for term in context.body.terms if not any(atom.reduces for atom in term[0]))
        if context.accumulators:
            terms.extend(
                replace(context, guard=g, body=b) for g, b in cases(plain, context.guard, _choosing_data)
            )
        else:
            rest.append(ite(context.guard, plain, 0))
        for monomial, weight in (context.body - plain).terms:
            (holder,) = (atom for atom in monomial if atom.reduces)
            factor = polynomial([(tuple(atom for atom in monomial if atom is not holder), weight)])
            if holder.kind == "sum":
                box, accumulators = context.box + holder.box, (*context.accumulators, holder.data)
                visit(Term(box, context.guard, holder.args[0] * factor, accumulators))
                continue
            test, *branches = holder.args
            for cond, branch in zip((test, negate(test)), branches, strict=True):
                visit(replace(context, guard=all_of([context.guard, cond]), body=branch * factor))

    visit(Term((), TRUE, expr))
    return terms, total(rest)
