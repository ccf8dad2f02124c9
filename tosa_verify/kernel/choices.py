"""Rules that let an op of the source make a choice, and the check that all these choices fit together.

The specification leaves some things open, such as the sign of `maximum(-0, +0)`. The target must be right whichever
way its ops choose, so its choices stay unknown. The source may choose to suit the target. A rule that makes such a
choice records it as a hypothesis. At the end, `require_one_value` checks that no op has chosen in two ways.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable, Iterable, Sequence

from tosa_verify.kernel.context import Context, is_of_source
from tosa_verify.kernel.equality import as_exact_as
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import Chosen, Claim, Equal, settles
from tosa_verify.scalar.ring import fresh_names
from tosa_verify.scalar.terms import (
    BOOL,
    OPAQUE,
    Freedom,
    Kind,
    Open,
    Term,
    freedoms_in,
    subterms,
    variables_in,
)
from tosa_verify.scalar.undefined import conjuncts
from tosa_verify.scalar.zeros import with_ieee_zeros
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import all_of, eq
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import FALSE, Atom, Cond, Expr, Node, by_digest, lift

IEEE_ZEROS = "as IEEE 754 has it"
_FLAGS = (Open.ZERO_SIGN, Open.LATE_BIAS)


def chosen_element(choice: Term, guard: Cond, way: tuple[Node, ...]) -> Chosen:
    """The hypothesis that, where `guard` holds, the source makes this choice for one element.

    `way` lists the nodes that determine the element's value.
    """
    require(is_of_source(choice.data), "only the source may choose")
    require(
        not any(map(variables_in, (*way, guard, choice))), "the choice does not depend on an arbitrary value"
    )
    return Chosen(choice.data.order, choice.data, way, choice.args, guard)


@rule
def chosen_flag(context: Context, flag: Term, value: Term, guard: Cond) -> Derivation[Equal]:
    """The source may settle a two-way choice, `flag`, as any condition `value`.

    There are two such choices: the sign of a zero, and whether a bias is added before or after a sum is narrowed.
    """
    is_flag = flag.kind is Kind.CHOICE and flag.data.what in _FLAGS
    require(is_flag and value.sort is BOOL, "the choice is between two ways")
    require(flag.data not in freedoms_in(value), "the choice does not depend on itself")
    return Derivation(Equal(value, flag, guard), (chosen_element(flag, guard, (value,)),))


def with_plain_zeros(context: Context, goal: Equal, freedoms: Collection[Freedom]) -> Equal:
    source, target, *given = (
        context.simplify(with_ieee_zeros(node, freedoms)) for node in (goal.source, goal.target, *goal.given)
    )
    facts = tuple(part for fact in given for part in conjuncts(fact))
    return Equal(source, target, goal.known, facts, goal.up_to_zero_sign)


@rule
def ieee_zeros(
    context: Context, goal: Equal, freedoms: Collection[Freedom], rest: Judgement[Equal]
) -> Derivation[Equal]:
    """An op of the source may give every zero the sign that IEEE 754 gives it."""
    require(all(map(is_of_source, freedoms)), "only the source may choose")
    require(
        settles(rest, with_plain_zeros(context, goal, freedoms)), "the premise is the goal with those signs"
    )
    chosen = tuple(Chosen(freedom.order, freedom, IEEE_ZEROS) for freedom in sorted(freedoms))
    return Derivation(as_exact_as(goal, rest), chosen)


def _form_and_indices(way: Sequence[Node]) -> tuple[Hashable, list[Expr]]:
    """Splits a way of choosing into its structure and the indices in it.

    Two ways with the same structure give the same value wherever their indices are equal.
    """
    terms = subterms(node for node in way if isinstance(node, Term))
    numbers = {node: number for number, node in enumerate(terms)}
    form: list[Hashable] = [numbers[node] if isinstance(node, Term) else None for node in way]
    indices = [node for node in way if isinstance(node, Expr)]
    for node in terms:
        leaf = node.args[1] if node.kind is Kind.OPEN else node
        if leaf.kind in (Kind.READ, Kind.CHOICE, Kind.FORMULA):
            form.append((node.kind, node.sort, leaf.data, len(leaf.args)))
            indices += leaf.args
        elif node.kind in OPAQUE:
            form.append(node)
            indices += map(lift, sorted(node.variables, key=by_digest))
        else:
            form.append((node.kind, node.sort, node.data, *(numbers[arg] for arg in node.args)))
    return tuple(form), indices


def _agreement(first: Chosen, second: Chosen) -> Goal:
    """The goal that two choices are made in the same way wherever they are for the same element."""
    assert first.place is not None and second.place is not None
    (form, indices), (other_form, others) = (_form_and_indices(each.way) for each in (first, second))  # type: ignore[arg-type]
    nodes: list[Node] = [second.guard, *second.place, *others]
    variables: set[Atom] = {variable for node in nodes for variable in node.variables if variable.args}
    # Each choice holds for all values of its own index variables, so those of the second are renamed. The exception
    # is a variable that is the index of the same axis in both: for one element it has the same value in both.
    shared = {a.atom for a, b in zip(first.place, second.place, strict=False) if a is b}
    names, own = fresh_names(first.guard, *first.place, *indices, *nodes), variables - shared
    apart = Substitution({v: index_variable(next(names), v.args[0]) for v in sorted(own, key=by_digest)})
    same_element = (eq(a, apart(b)) for a, b in zip(first.place, second.place, strict=False))
    agree = (
        all_of(eq(a, apart(b)) for a, b in zip(indices, others, strict=True)) if form == other_form else FALSE
    )
    return Goal(Claim.ONE_VALUE, agree, all_of([first.guard, apart(second.guard), *same_element]))


def _has_circular_flag(choices: Iterable[Chosen]) -> bool:
    """Whether a two-way choice depends on itself, directly, through other choices or through its guard.

    Such choices may be impossible to make: no run has both `a = b` and `b = not a`.
    """
    needs: dict[Freedom, set[Freedom]] = {}
    for _, freedom, way, place, guard in choices:
        if freedom is not None and place is not None:
            needs.setdefault(freedom, set()).update(*map(freedoms_in, (*way, *place, guard)))  # type: ignore[misc]
    for flag in (freedom for freedom in needs if freedom.what in _FLAGS):
        reached, pending = set[Freedom](), [flag]
        while pending:
            fresh = needs.get(pending.pop(), set()) - reached
            reached |= fresh
            pending += fresh
        if flag in reached:
            return True
    return False


def require_one_value(context: Context, hypotheses: Iterable[Chosen]) -> None:
    """Requires that the source can make all these choices in one run.

    No two choices for the same element may disagree. Each is also compared with itself, since one choice may reach
    the same element at two values of its index variables.
    """
    by_op: dict[int, list[Chosen]] = {}
    for chosen in dict.fromkeys(hypotheses):
        by_op.setdefault(chosen.order, []).append(chosen)
    require(not _has_circular_flag(itertools.chain(*by_op.values())), "no choice depends on itself")
    for choices in by_op.values():
        for first, second in itertools.combinations_with_replacement(choices, 2):
            if None not in (first.freedom, second.freedom) and first.freedom != second.freedom:
                continue
            if first.place is None or second.place is None:
                require(first == second, Claim.ONE_VALUE)
            else:
                context.require_proved(_agreement(first, second))
