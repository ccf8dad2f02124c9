"""Between terms and index formulas: arithmetic on sizes becomes a formula, and data may serve as an index."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from tosa_verify.scalar.ranges import fits, span, unwrapped_span
from tosa_verify.scalar.terms import BOOL, INDEX, Kind, Sort, Term, constant, formula, test
from tosa_verify.symbolic import integers, intervals, logic
from tosa_verify.symbolic.rewrite import Rewritten, substitute
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, Expr, Node, lift, make_atom

# Arithmetic of type `index` is taken not to wrap if it would not with every size and attribute below this.
SIZE_LIMIT = 1 << 29
INDEX_LIKE = frozenset((Kind.CONSTANT, Kind.FORMULA, Kind.TEST))


def value_of(node: Term) -> Expr:
    """A simplified term as a factor of a polynomial."""
    limits = intervals.UNBOUNDED if node.sort.is_float else span(node)
    return lift(make_atom("value", (node,), None, limits, node.sort.is_float))


def as_formula(node: Term) -> Expr:
    """The signed value of a simplified integer term."""
    match node.kind:
        case Kind.CONSTANT:
            return lift(node.data)
        case Kind.FORMULA:
            return node.args[0]  # type: ignore[no-any-return]
        case Kind.TEST:
            return logic.ite(node.args[0], -1, 0)
        case Kind.SEXT:
            return as_formula(node.args[0])
        case Kind.SELECT if node.chooses_by_index:
            return logic.ite(node.args[0].args[0], *map(as_formula, node.args[1:]))
        case Kind.ADD | Kind.SUB if fits(unwrapped_span(node), node.sort.limits):
            left, right = map(as_formula, node.args)
            return left + right if node.kind is Kind.ADD else left - right
    return value_of(node)


def _values_in(root: Node) -> set[Atom]:
    if isinstance(root, Atom) and root.kind == "value":
        return {root}
    return set().union(*(_values_in(child) for child in root.children() if child.reads))


def with_values_changed(root: Rewritten, change: Callable[[Term], Term]) -> Rewritten:
    """A formula or a condition, in which each term that serves as a number is changed to another simplified one."""
    return substitute(root, {atom: as_formula(change(atom.args[0])) for atom in _values_in(root)})


def as_condition(node: Term) -> Cond:
    return node.args[0] if node.kind is Kind.TEST else logic.ne(as_formula(node), 0)


def from_condition(cond: Cond) -> Term:
    return constant(cond is TRUE, BOOL) if cond in (TRUE, FALSE) else test(cond)


_SIGNED: dict[Kind, Callable[[Expr, Expr], Expr]] = {
    Kind.ADD: Expr.__add__,
    Kind.SUB: Expr.__sub__,
    Kind.SDIV: integers.trunc_div,
    Kind.SREM: integers.trunc_rem,
    Kind.FLOORDIV: integers.floor_div,
    Kind.SMAX: integers.maximum,
    Kind.SMIN: integers.minimum,
}
_UNSIGNED: dict[Kind, Callable[[Expr, Expr], Expr]] = {
    Kind.UDIV: integers.floor_div,
    Kind.UREM: integers.floor_mod,
    Kind.UMAX: integers.maximum,
    Kind.UMIN: integers.minimum,
}


def _with_small_sizes(value: Expr) -> Expr:
    """For its range. An index is no size: it takes all the values below its extent, however large that may be."""
    bounded = {}
    for atom in value.variables:
        low, high = atom.range
        if atom.args:
            bounded[atom] = integers.variable(
                atom.data, 0, max(_with_small_sizes(atom.args[0]).range[1] - 1, 0)
            )
        elif low < SIZE_LIMIT and high > -SIZE_LIMIT:
            bounded[atom] = integers.variable(atom.data, max(low, -SIZE_LIMIT), min(high, SIZE_LIMIT))
    return substitute(value, bounded)


class IndexArithmetic:
    """`holds` is True only of what is proved. `counts` are the numbers of elements of tensors that exist."""

    def __init__(self, holds: Callable[[Cond], bool], counts: Sequence[Expr] = ()) -> None:
        self._holds, self._counts = holds, counts
        self._took_sizes_as_small = False

    @property
    def took_sizes_as_small(self) -> bool:
        return self._took_sizes_as_small

    def is_positive(self, extent: Expr) -> bool:
        return self._holds(logic.ge(extent, 1))

    def _is_small(self, value: Expr) -> bool:
        if value.reads:
            return False
        if len(value.terms) == 1:
            ((factors, weight),) = value.terms
            for count in self._counts:
                if len(count.terms) == 1 and 0 < weight <= count.terms[0][1]:
                    all_factors = count.terms[0][0]
                    if Counter(factors) <= Counter(all_factors) and all(f.range[0] >= 1 for f in all_factors):
                        return True
        return fits(_with_small_sizes(value).range, INDEX.limits)

    def stored(self, value: Expr, sort: Sort) -> Term:
        """The simplified term that holds `value`, wrapped to the sort."""
        if sort is INDEX and not fits(logic.bounds(value), sort.limits) and self._is_small(value):
            self._took_sizes_as_small = True
        else:
            value = integers.wrap(value, sort.bits)
        if value.value is not None:
            return constant(int(value.value), sort)
        return from_condition(logic.ne(value, 0)) if sort is BOOL else formula(value, sort)

    def _unsigned(self, node: Term) -> Expr:
        value = as_formula(node)
        if node.sort is not INDEX:
            return integers.wrap(value, node.sort.bits, signed=False)
        negative = logic.lt(value, 0)
        return value if self._holds(logic.negate(negative)) else logic.ite(negative, value + (1 << 64), value)

    def _is_above_the_lowest(self, node: Term) -> bool:
        """Whether an index cannot be the lowest one, if need be because sizes are small."""
        value, lowest = as_formula(node), INDEX.limits[0]
        if value.range[0] > lowest:
            return True
        is_above = not value.reads and _with_small_sizes(value).range[0] > lowest
        self._took_sizes_as_small |= is_above
        return is_above

    def _condition(self, kind: Kind, args: Sequence[Term]) -> Cond | None:
        if kind in (Kind.AND, Kind.OR, Kind.XOR, Kind.SELECT):
            first, *others = map(as_condition, args)
            if kind in (Kind.AND, Kind.OR):
                return (logic.all_of if kind is Kind.AND else logic.any_of)([first, *others])
            on_true, on_false = others if kind is Kind.SELECT else (logic.negate(others[0]), others[0])
            return logic.any_of(
                [logic.all_of([first, on_true]), logic.all_of([logic.negate(first), on_false])]
            )
        if kind is Kind.ULT:
            return logic.lt(*map(self._unsigned, args))
        if (
            kind is Kind.EQ
            and args[1] is constant(INDEX.limits[0], INDEX)
            and self._is_above_the_lowest(args[0])
        ):
            return FALSE
        if kind in (Kind.EQ, Kind.SLT):
            return (logic.eq if kind is Kind.EQ else logic.lt)(*map(as_formula, args))
        if kind in (Kind.ADD_FITS, Kind.SUB_FITS):
            left, right = map(as_formula, args)
            exact, sort = left + right if kind is Kind.ADD_FITS else left - right, args[0].sort
            if sort is INDEX and as_formula(self.stored(exact, sort)) is exact:
                return TRUE
            return logic.below(exact - sort.limits[0], -2 * sort.limits[0])
        return None

    def _formula(self, kind: Kind, args: Sequence[Term]) -> Expr | None:
        match kind:
            case Kind.SEXT | Kind.TRUNC:
                return as_formula(args[0])
            case Kind.ZEXT:
                return self._unsigned(args[0])
            case Kind.SELECT:
                return logic.ite(as_condition(args[0]), *map(as_formula, args[1:]))
            case Kind.MUL:
                left, right = map(as_formula, args)
                if left.value is None and right.value is None:
                    left, right = integers.whole(left), integers.whole(right)
                return left * right
            case Kind.SHL | Kind.ASHR | Kind.LSHR if args[1].number in range(args[1].sort.bits):
                value = self._unsigned(args[0]) if kind is Kind.LSHR else as_formula(args[0])
                power = lift(1 << args[1].number)
                return value * power if kind is Kind.SHL else integers.floor_div(value, power)
        if kind in _UNSIGNED:
            return _UNSIGNED[kind](*map(self._unsigned, args))
        return _SIGNED[kind](*map(as_formula, args)) if kind in _SIGNED else None

    def apply(self, kind: Kind, sort: Sort, args: Sequence[Term]) -> Term | None:
        """The operation on simplified integer terms without data, if a formula can say it."""
        cond = self._condition(kind, args) if sort is BOOL else None
        if cond is not None:
            return from_condition(cond)
        if kind is Kind.SMULHI and (exact := self._formula(Kind.MUL, args)) is not None:
            # The high half of a product that does not wrap is only its sign.
            is_exact = as_formula(self.stored(exact, sort)) is exact
            return (
                self.stored(integers.floor_div(exact, lift(1 << sort.bits - 1)), sort) if is_exact else None
            )
        value = self._formula(kind, args)
        return None if value is None else self.stored(value, sort)
