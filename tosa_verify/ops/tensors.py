"""Tensors as functions from an index to a term."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tosa_verify.ir import ElementType
from tosa_verify.scalar.terms import Source, Term, read, sort_of
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.terms import ZERO, Expr

Index = tuple[Expr, ...]
Element = Callable[[Index], Term]


class Unfolding:
    """Follows elements back through the ops that compute them, and remembers those that it has built."""

    def __init__(self) -> None:
        self._replacements: Mapping[Tensor, Element] = {}
        self._known: dict[Tensor, dict[Index, Term]] = {}

    def element(self, tensor: Tensor, index: Index) -> Term:
        if tensor in self._replacements:
            return self._replacements[tensor](index)
        known = self._known.setdefault(tensor, {})
        if index not in known:
            known[index] = tensor.function(index)
            assert known[index].sort is tensor.sort, (known[index].sort, tensor.sort)
        return known[index]

    @contextmanager
    def replacing(
        self, replacements: Mapping[Tensor, Element], known: dict[Tensor, dict[Index, Term]]
    ) -> Iterator[None]:
        """Inside, these tensors have other elements, and `known` collects the elements of all the rest."""
        before = self._replacements, self._known
        self._replacements, self._known = replacements, known
        try:
            yield
        finally:
            self._replacements, self._known = before


class Tensor:
    """A scalar is a tensor of rank 0. The function means something only for indices in bounds."""

    __slots__ = ("element", "function", "shape", "sort", "unfolding")

    def __init__(
        self,
        shape: Sequence[Expr],
        element: ElementType,
        function: Element,
        unfolding: Unfolding | None = None,
    ) -> None:
        self.shape, self.element, self.sort = tuple(shape), element, sort_of(element)
        self.function, self.unfolding = function, unfolding

    @property
    def rank(self) -> int:
        return len(self.shape)

    def at(self, *index: Expr) -> Term:
        index = tuple([ZERO if size.value == 1 else i for i, size in zip(index, self.shape, strict=True)])
        return self.function(index) if self.unfolding is None else self.unfolding.element(self, index)

    def only(self) -> Term:
        """The element of a tensor that has just one."""
        return self.at(*[ZERO] * self.rank)

    def anywhere(self) -> Index:
        return anywhere(self.shape)


def anywhere(shape: Sequence[Expr]) -> Index:
    """An index that stands for every element."""
    return tuple(index_variable(f"#i{axis}", size) for axis, size in enumerate(shape))


def unknown_source(name: str, element: ElementType, shape: Sequence[Expr], **traits: Any) -> Source:
    return Source(name, sort_of(element), single=all(size.value == 1 for size in shape), **traits)


def unknown_tensor(name: str, element: ElementType, shape: Sequence[Expr], **traits: Any) -> Tensor:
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
