"""Tensors as functions from an index to a term."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from tosa_verify.ir import ElementType
from tosa_verify.scalar.terms import Source, Term, read, sort_of
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.terms import ZERO, Expr

Index = tuple[Expr, ...]


class Unfolding:
    """How far elements are followed back: to the tensors that are `cut`, but for those that are `open`."""

    def __init__(self) -> None:
        self.stands_for: dict[Tensor, Tensor] = {}
        self.cut: dict[Tensor, Source] = {}
        self.open: frozenset[Tensor] = frozenset()
        self.known: dict[Tensor, dict[Index, Term]] = {}

    def representative(self, tensor: Tensor) -> Tensor:
        while tensor in self.stands_for:
            tensor = self.stands_for[tensor]
        return tensor


class Tensor:
    """A scalar is a tensor of rank 0. The function means something only for indices in bounds."""

    __slots__ = ("element", "function", "shape", "sort", "unfolding")

    def __init__(
        self,
        shape: Sequence[Expr],
        element: ElementType,
        function: Callable[[Index], Term],
        unfolding: Unfolding | None = None,
    ) -> None:
        self.shape, self.element, self.sort = tuple(shape), element, sort_of(element)
        self.function, self.unfolding = function, unfolding

    @property
    def rank(self) -> int:
        return len(self.shape)

    def at(self, *index: Expr) -> Term:
        index = tuple([ZERO if size.value == 1 else i for i, size in zip(index, self.shape, strict=True)])
        unfolding = self.unfolding
        if unfolding is None:
            return self.function(index)
        if self in unfolding.stands_for:
            return unfolding.representative(self).at(*index)
        if self in unfolding.cut and self not in unfolding.open:
            return read(unfolding.cut[self], index)
        known = unfolding.known.setdefault(self, {})
        if index not in known:
            known[index] = self.function(index)
            assert known[index].sort is self.sort, (known[index].sort, self.sort)
        return known[index]

    def only(self) -> Term:
        """The element of a tensor that has just one."""
        return self.at(*[ZERO] * self.rank)

    def anywhere(self) -> Index:
        """An index that stands for every element."""
        return tuple(index_variable(f"#i{axis}", size) for axis, size in enumerate(self.shape))


def unknown_source(name: str, element: ElementType, shape: Sequence[Expr], **traits: Any) -> Source:
    return Source(name, sort_of(element), single=all(size.value == 1 for size in shape), **traits)


def unknown_tensor(name: str, element: ElementType, shape: Sequence[Expr], **traits: bool) -> Tensor:
    source = unknown_source(name, element, shape, **traits)
    return Tensor(shape, element.storage, lambda index: read(source, index))


def scalar(element: ElementType, value: Term) -> Tensor:
    return Tensor((), element, lambda _: value)


def box(extents: Sequence[Expr], around: Index) -> Index:
    """Variables to reduce over, unlike those of the index `around` them, and alike in both programs."""
    taken = {variable.data for formula in around for variable in formula.variables}
    choices = ([f"#k{level}.{axis}" for axis in range(len(extents))] for level in itertools.count(1))
    names = next(names for names in choices if taken.isdisjoint(names))
    return tuple(map(index_variable, names, extents))
