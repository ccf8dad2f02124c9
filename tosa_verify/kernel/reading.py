"""Gives the term for an element of either program, using what has been proved so far.

With no judgements, a term goes all the way back to the inputs. Two kinds of judgement shorten it:

- A *link* (`Refines`) says that two values are equal. One is then read as the other, so both programs get the same
  term for it.
- A *cut* (`Cut`) lets a value be read as an unknown tensor, so that the terms after it stay small.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from tosa_verify.ir import Op, UnsupportedOp, Value
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.rule import Derivation, Immutable, Judgement, require, rule
from tosa_verify.kernel.statements import Cut, Refines, stated
from tosa_verify.ops.context import BOOLEAN
from tosa_verify.ops.movement import reshaped
from tosa_verify.ops.tensors import Element, Index, Tensor, unknown_source
from tosa_verify.scalar import build
from tosa_verify.scalar.ranges import sign_of, span
from tosa_verify.scalar.terms import NO, Freedom, Open, Term, choice, read
from tosa_verify.scalar.undefined import Poison
from tosa_verify.symbolic.logic import all_of, eq


class Resolved(NamedTuple):
    """Where a chain of links ends, and how exactly `base` equals the value at its start. `Refines` has the flags."""

    base: Value
    up_to_zero_sign: bool
    same_bits: bool


def direction(context: Context, link: Refines) -> tuple[Value, Value]:
    """The two values of a link: first the one that is replaced, then the one that is read in its place.

    A value of the target is read as the source's, and one of the source as an earlier one, so links form no cycle.
    The exception is a loop's result that has no rank in the source. It is read as the target's, which has a rank.
    """
    gains_a_rank = link.old not in context.source.shapes and link.new in context.target.shapes
    is_targets = link.new not in context.source.places
    return (link.new, link.old) if is_targets and not gains_a_rank else (link.old, link.new)


class Reader(Immutable):
    """Reads elements through the given links and cuts, which become premises of each rule that uses the reader.

    For the source, a term is exactly the element. For the target, it equals the element wherever the term is not
    poison.
    """

    context: Context
    premises: tuple[Judgement[Any], ...]
    _links: dict[Value, tuple[Value, Refines]]
    _replacements: dict[Tensor, Element]
    _known: dict[Tensor, dict[Index, Term]]

    def __init__(
        self, context: Context, links: Iterable[Judgement[Refines]] = (), cuts: Iterable[Judgement[Cut]] = ()
    ) -> None:
        links, cuts = tuple(links), tuple(cuts)
        self._set(context=context, premises=(*links, *cuts), _links={}, _replacements={}, _known={})
        for cut in (stated(each, Cut) for each in cuts):
            self._replacements[context._tensors[cut.value]] = _unknown_element(cut)
        for link in (stated(each, Refines) for each in links):
            require(not link.skips_unwritten, "a value that is used further refines all of the source's")
            value, base = direction(context, link)
            self._links[value] = base, link
            self._replacements[context._tensors[value]] = self._linked_element(value, base, link)

    def _linked_element(self, value: Value, base: Value, link: Refines) -> Element:
        context = self.context
        tensor, own = context._tensors[base], context._tensors[value]
        is_ranked = value in context.program_of(value).shapes
        shape = own.shape if is_ranked and not self.have_one_shape(value, base) else tensor.shape
        element = reshaped(tensor, shape, context.facts.holds)
        if not link.up_to_zero_sign or not tensor.sort.is_float:
            return element
        # The link leaves the sign of a zero open. That choice gets the number 0, which no op of the source has, so no
        # rule can settle it.
        part = (int(value in context.source.places), context.program_of(value).places[value])
        sign = Freedom(Open.ZERO_SIGN, 0, part)
        return lambda index: build.either_zero(element(index), choice(sign, index))

    def resolve(self, value: Value) -> Resolved:
        up_to_zero_sign, same_bits, inputs = False, True, self.context.target.graph.inputs
        if self.context.target.places.get(value, len(inputs)) < len(inputs):
            value = self.context.source.graph.inputs[self.context.target.places[value]]
        while value in self._links:
            value, link = self._links[value]
            up_to_zero_sign, same_bits = up_to_zero_sign or link.up_to_zero_sign, same_bits and link.same_bits
        return Resolved(value, up_to_zero_sign, same_bits)

    def _ranked(self, value: Value) -> Value:
        """The value, or if it has no rank, the one that gives it a rank."""
        return value if value in self.context.program_of(value).shapes else self.resolve(value).base

    def shape(self, value: Value) -> Index | None:
        value = self._ranked(value)
        return self.context.program_of(value).shapes.get(value)

    def have_one_shape(self, left: Value, right: Value) -> bool:
        """Whether they have the same sizes, or one has no rank."""
        first, second = (self.context.program_of(value).shapes.get(value) for value in (left, right))
        if first is None or second is None or first == second:
            return True
        return len(first) == len(second) and self.context.facts.holds(all_of(map(eq, first, second)))

    def _read(self, element: Element, index: Index) -> Term:
        with self.context._setting.unfolding.replacing(self._replacements, self._known):
            return element(index)

    def element(self, value: Value, shape: Index, index: Index) -> Term:
        """The element at `index`, if the value is given a `shape` with as many elements."""
        tensor = self.context._tensors[self._ranked(value)]
        return self._read(reshaped(tensor, shape, self.context.facts.holds), index)

    def computed_shapes(self, op: Op) -> list[Index]:
        """The shapes of all the tensors that an op computes: first its results, then helpers that only hold checks."""
        return [tensor.shape for tensor in self.context._meanings[op].computed]

    def computed(self, op: Op, position: int, index: Index) -> Term:
        """An element of the op's computed tensor number `position`, by the op's own formula even if that tensor is
        cut.
        """
        tensor = self.context._meanings[op].computed[position]
        known = self._known.get(tensor, {})
        return known[index] if index in known else self._read(tensor.function, index)

    def elements_read(self, op: Op, position: int) -> dict[Index, Term]:
        """The elements of the op's computed tensor number `position` that this reader has come across so far."""
        return dict(self._known.get(self.context._meanings[op].computed[position], {}))

    def operand_element(self, freedom: Freedom, position: int, index: Index) -> Term:
        """An element of an operand of the op that forms this float sum."""
        operand = self.context._setting.sums[freedom].operands[position]
        return self._read(lambda at: operand.at(*at), index)


def _unknown_element(cut: Cut) -> Element:
    def element(index: Index) -> Term:
        value = read(cut.elements, index)
        return value if cut.poison is None else build.poison_if(read(cut.poison, index), value)

    return element


@rule
def cut(reader: Reader, value: Value) -> Derivation[Cut]:
    """A value of the source may be read as an unknown tensor, which forgets how it is computed.

    Three things are still known of it: its range (for floats, its sign), whether it is finite, and whether it may be
    poison.
    """
    context, simplify = reader.context, reader.context.simplify
    require(value in context.source.shapes, "the value is the source's, and has a rank")
    tensor, may_be_poison = context._tensors[value], value in context.source.poisoned
    traits: dict[str, object] = {}
    try:
        element = reader.element(value, tensor.shape, tensor.anywhere())
    except UnsupportedOp:  # only its shape is modelled
        pass
    else:
        may_be_poison = Poison(simplify, surely=False)(element) is not NO
        if tensor.sort.is_float:
            traits = {"finite": simplify.is_finite(element), "sign": sign_of(simplify(element))}
        else:
            traits = {"limits": span(simplify(element))}
    name = f"value {context.source.places[value]}"
    poison = unknown_source(f"poison of {name}", BOOLEAN, tensor.shape) if may_be_poison else None
    return Derivation(Cut(value, unknown_source(name, tensor.element, tensor.shape, **traits), poison))
