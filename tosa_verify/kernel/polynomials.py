"""Rules that compare terms as polynomials.

That is exact for integers. Floats are compared so, as reals, only under `--floats real` and for a bilinear `resize`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from tosa_verify.kernel.balance import values_in, where
from tosa_verify.kernel.choices import chosen_element
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.reductions import points_of
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import Balanced, Claim, Equal, stated
from tosa_verify.ops.tensors import anywhere
from tosa_verify.results import INTERPOLATION, REAL_ARITHMETIC
from tosa_verify.scalar.build import covers
from tosa_verify.scalar.indexing import as_formula
from tosa_verify.scalar.ring import Polynomial, Ring, Summand, fresh_names
from tosa_verify.scalar.terms import Kind, Open, Sort, Source, Term
from tosa_verify.symbolic.logic import all_of, ge, negate
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import FALSE, TRUE, ZERO, Atom, Cond, Expr, lift, product, split_by

MOST_CASES = 512
_ALMOST_ONE = 1 + 2**-7  # weights that add up to 1 may each be rounded
_DEEPEST_MIX = 8  # each operation on the way from an element to the result may round once


class Split(Enum):
    """How far the summands of a polynomial are taken apart. Each way keeps their total."""

    CASES = auto()  # wherever an index chooses between values
    PRODUCTS = auto()  # and into one summand for each product of values
    POINTS = auto()  # into one summand for each point


class Multiplied(NamedTuple):
    """A witness: the terms that stay whole, and how the summands are split."""

    closed: frozenset[Term]
    split: Split


def choice_of_values(polynomial: Expr) -> Cond | None:
    """A condition `c` on indices for which the polynomial holds `a if c else b` with values of terms, if there is
    one.
    """

    def chooses(atom: Atom) -> bool:
        return atom.kind == "ite" and any(arm.reads or arm.real or has_values(arm) for arm in atom.args[1:])

    def has_values(expr: Expr) -> bool:
        return any(atom.kind == "value" or chooses(atom) for atom in expr.atoms)

    return next((atom.args[0] for atom in polynomial.atoms if chooses(atom)), None)


def cases(polynomial: Expr, guard: Cond) -> Iterator[tuple[Cond, Expr]]:
    """The non-zero values of a polynomial, each with its condition."""
    pending, count = [(guard, polynomial)], 0
    while pending:
        guard, polynomial = pending.pop()
        if guard is FALSE or polynomial is ZERO:
            continue
        count += 1
        require(count <= MOST_CASES, Claim.FEW_CASES)
        cond = choice_of_values(polynomial)
        if cond is None:
            yield guard, polynomial
        else:
            pending.append((all_of([guard, negate(cond)]), where(polynomial, cond, False)))
            pending.append((all_of([guard, cond]), where(polynomial, cond, True)))


def _summands(polynomial: Polynomial, split: Split) -> Iterator[Summand]:
    yield Summand((), TRUE, polynomial.rest)
    for box, outer, whole in polynomial.summands:
        for guard, body in cases(whole, outer):
            if split is Split.POINTS:
                points = points_of(box)
                require(points is not None, "each sum has only a few points")
                yield from (Summand((), substitute(guard, at), substitute(body, at)) for at in points or ())
            elif split is Split.PRODUCTS and box:
                for factors, weight in split_by(body, set(values_in(body))).items():
                    yield Summand(box, guard, weight * product(map(lift, factors)))
            else:
                yield Summand(box, guard, body)


@lru_cache(16)
def multiplied_out(source: Term, target: Term, guard: Cond, how: Multiplied) -> Balanced:
    """The goal that the two terms are equal as polynomials.

    The first summand of each side collects all that is outside any reduction.
    """
    ring = Ring(how.closed, fresh_names(source, target, guard))
    source_summands, target_summands = (tuple(_summands(ring(side), how.split)) for side in (source, target))
    return Balanced(source_summands, target_summands, guard, source.sort)


@rule
def same_polynomial(
    context: Context, goal: Equal, how: Multiplied, proof: Judgement[Balanced]
) -> Derivation[Equal]:
    """Integer terms are equal if their polynomials are, modulo their width. Under `--floats real`, so are floats."""
    is_float = goal.source.sort.is_float
    require(
        not is_float or context.problem.floats == "real",
        "floats are taken as reals only if that is asked for",
    )
    expected = multiplied_out(goal.source, goal.target, goal.known, how)
    require(stated(proof, Balanced) == expected, "the premise is of these polynomials")
    return Derivation(goal._replace(up_to_zero_sign=False), (REAL_ARITHMETIC,) if is_float else ())


def _whole_number(node: Term) -> Expr | None:
    if node.kind is Kind.CONSTANT:
        return lift(int(node.number)) if float(node.number).is_integer() else None
    if node.kind in (Kind.SITOFP, Kind.UITOFP) and node.args[0].kind is Kind.FORMULA:
        number = as_formula(node.args[0])
        return number if node.kind is Kind.SITOFP or number.range[0] >= 0 else None
    return None


def _is_weight(node: Term, sort: Sort) -> Cond:
    """The condition under which a term is an interpolation weight.

    That is a constant from 0 to 1, a ratio of index formulas from -1 to 1, `1 - w` for such a `w`, or a product of
    weights.
    """
    if not covers(node.sort, sort):
        return FALSE
    match node.kind:
        case Kind.CONSTANT:
            return TRUE if 0 <= node.number <= 1 else FALSE
        case Kind.FCONVERT:
            return _is_weight(node.args[0], sort)
        case Kind.FMUL:
            return all_of(_is_weight(arg, sort) for arg in node.args)
        case Kind.FSUB if node.args[0].number == 1 and node.args[1].kind is not Kind.FSUB:
            return _is_weight(node.args[1], sort)
    numbers = node.args if node.kind is Kind.FDIV else (node,)
    part, *whole = map(_whole_number, numbers)
    size = whole[0] if whole else lift(1)
    if part is None or size is None:
        return FALSE
    return all_of([ge(size, 1), ge(size, part), ge(part, -size), ge(int(sort.element.limits[1]), size)])


def _mixes(node: Term, sort: Sort, depth: int) -> Cond:
    """The condition under which a term is a short weighted sum of elements, in formats at least as wide as `sort`."""
    if depth > _DEEPEST_MIX or not covers(node.sort, sort):
        return FALSE
    if node.kind in (Kind.FADD, Kind.FCONVERT) or node.chooses_by_index:
        return all_of(_mixes(arg, sort, depth + 1) for arg in node.args if arg.sort.is_float)
    if node.kind is Kind.FMUL and not all(arg.reads for arg in node.args):
        weight, mix = sorted(node.args, key=lambda arg: arg.reads)
        return all_of([_is_weight(weight, sort), _mixes(mix, sort, depth + 1)])
    return TRUE if node.reads else FALSE


def _gain(node: Term) -> float:
    """How many times larger than its largest element a weighted sum can become through its constant weights.

    It is infinite if any part can exceed its elements by more than rounding, as `a + b` does in `(a + b) * 0.5`: that
    part may overflow.
    """
    parts = [arg for arg in node.args if isinstance(arg, Term) and arg.sort.is_float and arg.reads]
    if node.kind is Kind.FADD:
        gain = sum(map(_gain, parts))
    elif node.kind is Kind.FMUL and len(parts) == 1:
        weight = next(arg.number for arg in node.args if not arg.reads)
        gain = _gain(parts[0])
        gain = gain if gain == math.inf else gain * (weight or 0)
    else:
        gain = max(map(_gain, parts), default=1)
    return gain if gain <= _ALMOST_ONE else math.inf


def elements_mixed(node: Term) -> frozenset[Term]:
    """The elements of a weighted sum, without their weights: `a` and `b` for `0.25 * a + 0.75 * b`."""
    is_weighted = node.kind is Kind.FMUL and not all(arg.reads for arg in node.args)
    if node.kind in (Kind.FADD, Kind.FCONVERT) or node.chooses_by_index or is_weighted:
        return frozenset().union(
            *(elements_mixed(arg) for arg in node.args if arg.sort.is_float and arg.reads)
        )
    return frozenset([node])


def as_interpolations(goal: Equal) -> Balanced:
    """The goal that the source, a bilinear resize, and the target give each element the same total weight."""
    formula = goal.source.args[0]
    closed = elements_mixed(formula) | elements_mixed(goal.target)
    return multiplied_out(formula, goal.target, goal.known, Multiplied(closed, Split.CASES))


def _operand(reader: Reader, resize: Term) -> Source | None:
    """The tensor that a resize reads, if its operand is an input, a constant or a cut.

    None if the operand is a computed formula, since only the resize itself may be compared over the reals.
    """
    freedom = resize.args[1].data
    index = anywhere(reader.context.operand_shapes(freedom)[0])
    element = reader.context.simplify(reader.operand_element(freedom, 0, index))
    return element.data if element.kind is Kind.READ else None


def _mixes_only(formula: Term, tensor: Source | None) -> bool:
    return all(each.kind is Kind.READ and each.data == tensor for each in elements_mixed(formula))


@rule
def interpolated(reader: Reader, goal: Equal, proof: Judgement[Balanced]) -> Derivation[Equal]:
    """A bilinear float resize may give any weighted sum of its elements that is right over the reals.

    The specification bounds its error, and gives it no formula. So that the target stays within such a bound, it must
    be a short sum in a format no narrower than the source's, with weights that are plain fractions.
    """
    context, source, target, guard = reader.context, goal.source, goal.target, goal.known
    is_resize = source.kind is Kind.OPEN and source.args[1].data.what is Open.INTERPOLATION
    require(is_resize, "the source is a bilinear resize")
    tensor = _operand(reader, source)
    require(_mixes_only(source.args[0], tensor), "the source mixes plain elements of its operand")
    if target.kind is Kind.OPEN and target.args[1].data.what is Open.INTERPOLATION:
        formula = target.args[0]  # it has the same bound as the source
        require(_operand(reader, target) == tensor, "the target's resize takes plain elements too")
    else:
        formula = target
        context.require_proved(Goal(Claim.WEIGHTS, _mixes(target, source.sort, 0), guard))
        require(
            _gain(target) < math.inf, "elements are weighted before they are added, so that no sum overflows"
        )
    require(_mixes_only(formula, tensor), "the target mixes elements of that tensor alone")
    expected = as_interpolations(goal._replace(target=formula))
    require(stated(proof, Balanced) == expected, "the premise is of these polynomials")
    chosen = chosen_element(source.args[1], guard, (target,))
    return Derivation(goal._replace(up_to_zero_sign=False), (chosen, INTERPOLATION))
