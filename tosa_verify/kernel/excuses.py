"""Which ops of the target may overflow, since they compute part of a matched sum."""

from __future__ import annotations

from collections.abc import Iterable

from tosa_verify.ir import Op
from tosa_verify.ir.opdefs import OPDEFS
from tosa_verify.kernel.comparison import Comparison, Step
from tosa_verify.kernel.goals import Excused
from tosa_verify.scalar.ring import is_sum
from tosa_verify.scalar.terms import Term, subterms


class Excuses:
    def __init__(self) -> None:
        self.granted: set[Op] = set()
        self.kept_sums: set[Op] = set()  # these form a sum that the source has too
        self._outside_sums: set[Op] = set()  # some element of these is in no matched sum

    def grant(self, steps: Iterable[Step]) -> None:
        self.granted.update(step.op for step in steps if isinstance(step, Excused))

    def note_element(self, comparison: Comparison, source: Term, needed: set[Excused]) -> None:
        """An element that `needed` these was just proved equal to `source`."""
        self._outside_sums.update(excuse.op for excuse in needed.difference(comparison.steps))
        kept = set(subterms([source])) if comparison.wrapping and source.reduces else set()
        sums = (each for node in filter(is_sum, kept) for each in comparison.wrapping.get(node, ()))
        self.kept_sums.update(each.op for each in sums if OPDEFS[each.op.name].reduces)

    def withdraw(self, indexing: set[Op]) -> set[Op]:
        """Takes back, and returns, those that also serve outside a sum or are behind an index."""
        withdrawn = self.granted & (self._outside_sums | indexing)
        self.granted -= withdrawn
        return withdrawn
