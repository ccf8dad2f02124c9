"""The five laws of float sums, for concrete programs.

A sum of the source is a multiset of terms in a format. Its value is an unknown function of those terms. A value
of the target stands for it if it adds up the same multiset, never in a narrower format:

- Reindex: a multiset has no order.
- Regroup: partial sums are taken apart into their terms, and one addend may join a sum of the source.
- Replace: a term is known by its factors, without casts that widen them and without factors of 1.
- Pad: zeros are left out, and so is `0 * v` if `v` is in an operand of a sum of the source.
- One value: only one value of the target may stand for each sum.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from tosa_verify.rechecking.terms import Term, apply, function, in_order, is_float, literal, same

_DOUBLE, _TO_DOUBLE = "(_ FloatingPoint 11 53)", "(_ to_fp 11 53) RNE"
_Factors = tuple[Term, ...]
_Multiset = tuple[str, frozenset[tuple[_Factors, int]]]  # the format, and how often each term occurs


def _is_at_least(sort: str, other: str) -> bool:
    """In both exponent and precision."""
    widths, others = (map(int, each.rstrip(")").split()[2:]) for each in (sort, other))
    return all(own >= least for own, least in zip(widths, others, strict=True))


def _is_cast(term: Term) -> bool:
    return term.head.startswith("(_ to_fp ") and len(term.args) == 1 and is_float(term.args[0])


def _unwidened(term: Term) -> Term:
    """The same term for one number in any format."""
    while _is_cast(term) and _is_at_least(term.sort, term.args[0].sort):
        term = term.args[0]
    return apply(_TO_DOUBLE, _DOUBLE, term) if term.is_literal and term.sort != _DOUBLE else term


def _is_zero(term: Term) -> bool:
    return term.head.startswith(("(_ +zero ", "(_ -zero "))


def _addends(term: Term) -> Sequence[Term]:
    """The two of an addition or a subtraction, and none of anything else."""
    if term.head == "fp.sub RNE":
        return term.args[0], same("fp.neg", term.args[1])
    return term.args if term.head == "fp.add RNE" else ()


class Sums:
    """The source runs first, and tells of its sums. After `begin_target`, values are matched with those."""

    def __init__(self) -> None:
        self._in_source = True
        self._parts: dict[Term, Sequence[Term]] = {}  # what each unknown total adds up
        self._totals: set[Term] = set()  # of the source's sums
        self._terms: set[Term] = set()  # of the source's sums; the target must keep each in one piece
        self._operands: set[Term] = set()
        self._by_multiset: dict[_Multiset, Term] = {}
        self._by_choice: dict[Term, Term] = {}  # for a narrowed convolution, from each place of its bias
        self._taken_by: dict[Term, Term] = {}  # the target's value that stands for each of the source's

    def begin_target(self) -> None:
        self._in_source = False

    def note_operands(self, elements: Iterable[Term]) -> None:
        if self._in_source:
            self._operands.update(_unwidened(element) for element in elements if is_float(element))

    def _pieces(self, term: Term, sort: str) -> Sequence[Term]:
        """What `term` adds up, if it is a partial sum of a sum in the format `sort`."""
        if term in self._terms or not _is_at_least(term.sort, sort):
            return ()
        if self._in_source:
            return self._parts.get(term, ()) if term.sort == sort else ()
        return term.args if _is_cast(term) else self._parts.get(term) or _addends(term)

    def _summands(self, term: Term, sort: str) -> Iterator[_Factors]:
        if pieces := self._pieces(term, sort):
            for piece in pieces:
                yield from self._summands(piece, sort)
            return
        bare = _unwidened(term)
        is_product = bare.head == "fp.mul RNE" and _is_at_least(bare.sort, sort)
        factors = in_order(map(_unwidened, bare.args)) if is_product else [bare]
        if self._in_source:
            self._terms.update((term, bare))
            self._operands.update(factors)
        if any(map(_is_zero, factors)) and all(_is_zero(each) or each in self._operands for each in factors):
            return
        one = literal(f"({_TO_DOUBLE} 1.0)", _DOUBLE)
        yield tuple(factor for factor in factors if factor is not one)

    def _multiset(self, terms: Iterable[Term], sort: str) -> _Multiset:
        counts = Counter(factors for term in terms for factors in self._summands(term, sort))
        return sort, frozenset(counts.items())

    def total(self, terms: Sequence[Term]) -> Term:
        """A sum in any order, in the format of its terms. The target's is not yet `matched`."""
        sort = terms[0].sort
        kept = in_order(term for term in terms if list(self._summands(term, sort)))
        if len(kept) < 2:
            total = kept[0] if kept else literal(sort.replace("FloatingPoint", "+zero"), sort)
        elif not self._in_source and len(kept) == 2 and all(term.head != "fp.mul RNE" for term in kept):
            total = same("fp.add RNE", *kept)  # which has only one order
        else:
            total = function("source's sum" if self._in_source else "target's sum", sort, *kept)
            self._parts[total] = kept
        if self._in_source:
            total = self._by_multiset.setdefault(self._multiset(kept, sort), total)
            self._totals.add(total)
        return total

    def _counterpart(self, value: Term) -> Term | None:
        """The value of the source that this one of the target may stand for."""
        if value in self._by_choice:
            return self._by_choice[value]
        if self._by_multiset and self._pieces(value, value.sort):
            return self._by_multiset.get(self._multiset([value], value.sort))
        return None

    def matched(self, value: Term) -> Term:
        """To be called on each sum, addition and cast. In the target it may give a value of the source."""
        if self._in_source:
            if not self._totals.isdisjoint(_addends(value)):
                self._by_multiset.setdefault(self._multiset(_addends(value), value.sort), value)
            return value
        found = self._counterpart(value)
        if found is None:
            return value
        has_one_term = found in self._totals and found not in self._parts
        if has_one_term or found in value.args:  # no order was chosen
            return found
        return found if self._taken_by.setdefault(found, value) is value else value

    def totals_in(self, value: Term) -> set[Term]:
        """The unknown totals, and the open places of a bias, that a value is computed from."""
        seen, pending = {value}, [value]
        while pending:
            if (term := pending.pop()) not in self._parts:
                pending += set(term.args) - seen
                seen.update(term.args)
        return {term for term in seen if term in self._parts or term.head == "either"}

    def either(self, early: Term, late: Term) -> Term:
        """A narrowed convolution, from its value with the bias before and after the narrowing."""
        if self._in_source:
            value = function("either", early.sort, early, late)
            self._by_choice.update({early: value, late: value})
            return value
        # Each has been matched, but only the first could take the source's value.
        early, late = (self._counterpart(each) or each for each in (early, late))
        return early if early is late else function("either", early.sort, early, late)
