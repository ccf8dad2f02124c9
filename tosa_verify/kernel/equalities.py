"""Which values are known to be equal, and in which of them the sign of a zero matters."""

from __future__ import annotations

from tosa_verify.ir import Op
from tosa_verify.kernel.programs import Program
from tosa_verify.ops.tensors import Tensor, Unfolding


class Equalities:
    def __init__(self, source: Program, target: Program, unfolding: Unfolding, *, exact_zeros: bool) -> None:
        self._source, self._target, self._unfolding = source, target, unfolding
        self._values = {tensor: value for value, tensor in source.handles.items()}
        self.signed = {t for each in (source, target) for t in each.telling_zeros_apart(outputs=exact_zeros)}
        self.standing_in: set[Tensor] = set()
        self.loose: set[Tensor] = set()  # these gave way, up to the sign of a zero

    def stand_in(self, tensor: Tensor, other: Tensor) -> None:
        """From now on `other` is read in place of `tensor`."""
        if tensor is not self._unfolding.representative(other):
            self._unfolding.stands_for.setdefault(tensor, other)
            self.standing_in.add(other)
            self._unfolding.known.clear()
            self.keep_signs([other] * (tensor in self.signed))

    def keep_signs(self, pending: list[Tensor]) -> None:
        """The sign of a zero now matters in these values of the source, and so in all behind them."""
        while pending:
            if (tensor := pending.pop()) not in self.signed:
                self.signed.add(tensor)
                op = self._source.producers.get(self._values[tensor]) if tensor in self._values else None
                pending += [self._source.handles[value] for value in self._source.uses[op]] if op else ()

    def are_one(self, left: Tensor, right: Tensor) -> bool:
        return self._unfolding.representative(left) is self._unfolding.representative(right)

    def same_operands(self, old: Op, program: Program, new: Op) -> bool:
        """The source may choose its garbage, so it takes the target's, once."""
        if len(self._source.uses[old]) != len(program.uses[new]):
            return False
        for ours, theirs in zip(old.results, new.results, strict=True):
            results = {self._source.handles[ours], program.handles[theirs]}
            if not results.isdisjoint(self.loose) and not results.isdisjoint(self.signed):
                return False
        for ours, theirs in zip(self._source.uses[old], program.uses[new], strict=True):
            left, right = self._source.handles[ours], program.handles[theirs]
            are_empty = self._source.is_empty(ours) and program.is_empty(theirs) and program is self._target
            is_own = self._unfolding.representative(right) is right  # else it may stand for poison
            if are_empty and is_own and (left.shape, left.sort) == (right.shape, right.sort):
                self.stand_in(left, right)
            if not self.are_one(left, right):
                return False
        return True
