"""The meaning of a counted loop with any bounds. Its body is read once, so the number of trips costs nothing.

`ops/recurrence.py` states the law that makes an element of a result from that one reading.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from functools import cache, partial

from tosa_verify.ir import Op, TensorType, Value
from tosa_verify.ops.context import BOOLEAN, Context, Meaning, Requirement
from tosa_verify.ops.elaborate import declared_sizes, nested
from tosa_verify.ops.recurrence import Member, NoSummary, Recurrence, Write
from tosa_verify.ops.stand_ins import Filling, stand_in, with_own_variables, without_checks
from tosa_verify.ops.tensors import Element, Index, Tensor, box, scalar
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import YES, Kind, Open, Source, Term, formula, sources_in
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import all_of, any_of, eq, ge, implies, negate
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import TRUE, Atom, Cond, Expr


def _only_inserts(ops: Sequence[Op], carried: Value, yielded: Value) -> bool:
    """Whether these ops make `yielded` by inserting into `carried`. Any other op on the way writes every element."""
    makers = {result: op for op in ops for result in op.results}
    while yielded is not carried:
        op = makers.get(yielded)
        if op is None:
            return False
        position = op.results.index(yielded)
        if op.name in ("tensor.insert", "tensor.insert_slice"):
            yielded = op.operands[1]
        elif op.name == "scf.for" and _only_inserts(
            op.regions[0].ops, op.regions[0].arguments[1 + position], op.regions[0].results[position]
        ):
            yielded = op.operands[3 + position]
        else:
            arms = op.regions if op.name == "scf.if" else ()
            return bool(arms) and all(
                _only_inserts((*ops, *arm.ops), carried, arm.results[position]) for arm in arms
            )
    return True


def _point(generic: Index, index: Index) -> dict[Atom, Expr]:
    return {axis.atoms[0]: at for axis, at in zip(generic, index, strict=True) if axis.atoms}


class Summary:
    """Raises NoSummary if the law does not cover the loop. `context` is then as it was."""

    def __init__(self, context: Context, lower: Expr, step: Expr, count: Expr) -> None:
        self._context, self._name = context, f"#trip{context.number}"
        self._trip = index_variable(self._name, count)
        context.setting.loop_variables.add(self._name)
        if context.attributes.get("parallel"):
            context.setting.parallel_bodies[self._trip] = []
        self._real: dict[Source, Element] = {}
        self._stand_ins: dict[Source, Value] = {}
        self._found: dict[
            Source, Element
        ] = {}  # what a trip finds in the carried tensors, where that is known
        self._requirements: list[Requirement] = []
        self._initials: dict[int, Tensor] = {}
        counter, (block,) = context.operands[0], context.op.regions
        self._trips, self._starts = (*context.trips, self._trip), context.operands[3:]
        carried = [stand_in(f"{self._name} carries {n}", t, self._trips) for n, t in enumerate(self._starts)]
        self._carried, self._before = [source for source, _ in carried], [tensor for _, tensor in carried]
        position = scalar(counter.element, formula(lower + self._trip * step, counter.sort))
        captured = {value for op in block.ops for value in op.uses()}.union(block.results)
        outer = [value for value in context.op.uses() if value in captured]
        given = {value: self._outer(context.values[value], value) for value in outer}
        given.update(zip(block.arguments, [position, *self._before], strict=True))
        self._values = ChainMap(given, context.values)  # type: ignore[arg-type]
        self._meanings = self._read_body()
        self._computed = [tensor for meaning in self._meanings for tensor in meaning.computed]
        for trip in context.setting.parallel_bodies.keys() & context.trips:
            context.setting.parallel_bodies[trip] += self._computed
        self._reduces = any(meaning.reduces for meaning in self._meanings)
        self._elements = [self._element(position) for position in range(len(block.results))]

    def _outer(self, tensor: Tensor, value: Value) -> Tensor:
        """A scalar may be a size, so it is read as it is. Inside another loop, tensors have stand-ins already."""
        if self._context.trips or not isinstance(value.type, TensorType):
            return tensor
        source, unknown = stand_in(f"{self._name} reads {len(self._real)}", tensor)
        self._real[source], self._stand_ins[source] = lambda index: tensor.at(*index), value
        return unknown

    def _require(self, text: str, cond: Cond, *, is_assertion: bool = False) -> None:
        if cond is not TRUE:
            runs = ge(self._trip.atoms[0].args[0], 1)
            self._requirements.append(Requirement(self._context.op, text, implies(runs, cond), is_assertion))

    def _read_body(self) -> list[Meaning]:
        context, (block,), meanings = self._context, self._context.op.regions, []
        for declared, tensor in zip(block.arguments[1:], self._before, strict=True):
            for what, cond in declared_sizes(tensor, declared.type) if tensor.rank else ():  # type: ignore[arg-type]
                self._require(f"a region's argument has the declared {what}", cond)
        for op in block.ops:
            meanings.append(meaning := nested(context, op, self._values, context.loop, self._trips))
            self._values.update(zip(op.results, meaning.results, strict=True))
            for each in meaning.requirements:
                # The innermost op says most about a fault.
                text = each.text if op.regions and ": " in each.text else each.name
                self._require(text, each.cond, is_assertion=each.is_assertion)
        return meanings

    def _initial(self, position: int) -> Tensor:
        if position not in self._initials:
            self._initials[position] = self._outer(
                self._starts[position], self._context.op.operands[3 + position]
            )
        return self._initials[position]

    def _have_one_shape(self, first: Tensor, second: Tensor) -> bool:
        sizes = zip(first.shape, second.shape, strict=True)
        return first.rank == second.rank and all(self._context.setting.holds(eq(a, b)) for a, b in sizes)

    def _member(self, position: int, index: Index) -> Member:
        """What the trips do to one element of a carried tensor."""
        context, before, (block,) = self._context, self._before[position], self._context.op.regions
        yielded = block.results[position]
        after = self._values[yielded]
        if not self._have_one_shape(before, after):
            raise NoSummary("a size may change from trip to trip")
        start = self._with_own_variables(self._initial(position).at(*index))
        trip, holds = self._trip.atoms[0], context.setting.holds
        recurrence = Recurrence(
            trip, before.at(*index), self._carried, context.simplify, holds, self._may_race
        )
        element = self._with_own_variables(without_checks(after.at(*index)))
        if self._may_race and not _only_inserts(block.ops, block.arguments[1 + position], yielded):
            return Member(recurrence, [Write(TRUE, element)], start)
        return Member(recurrence, recurrence.writes(element), start)

    @property
    def _may_race(self) -> bool:
        return any(trip in self._context.setting.parallel_bodies for trip in self._trips)

    def _group(self, position: int, index: Index) -> list[Member]:
        """The element, and then those at its index in the carried tensors of its shape on which it depends."""
        group, positions = [], [position]
        for each in positions:  # the list grows
            group.append(member := self._member(each, index))
            read = frozenset[Source]().union(*(sources_in(write.value) for write in member.writes))
            positions += [
                other
                for other, source in enumerate(self._carried)
                if other not in positions
                and source in read
                and self._have_one_shape(self._before[position], self._before[other])
            ]
        return group

    def _element(self, position: int) -> tuple[Index, Term]:
        """An index that stands for every element of a result, and the element there."""
        context, shape = self._context, self._before[position].shape
        index = tuple(index_variable(f"{self._name}.i{axis}", size) for axis, size in enumerate(shape))
        group = self._group(position, index)
        recurrence, writes, start = group[0]
        if not writes:
            return index, start
        if self._may_race:
            self._require_own_slices(position, index, any_of(write.cond for write in writes))
        all_writes = [write for member in group for write in member.writes]
        if (owner := recurrence.owner(all_writes)) is not None:
            initial = self._initial(position)
            self._found[self._carried[position]] = partial(self._found_at, position, initial, index, owner)
            return index, recurrence.by_owner_of(group, owner)
        if context.attributes.get("parallel"):
            if len(group) > 1:
                raise NoSummary("a trip reads an element that another trip may have written")
            self._require("no two iterations write the same element", recurrence.has_one_writer(writes))
        self._reduces, states = True, context.states([member.start.sort for member in group])
        if len(group) > 1:
            return index, recurrence.by_fold_of(group, states)
        return index, recurrence.by_fold(writes, states[0], start, partial(self._tiled, position, index))

    def _with_own_variables(self, node: Term) -> Term:
        return with_own_variables(node, self._name, self._context.setting.loop_variables)

    def _found_at(self, position: int, initial: Tensor, generic: Index, owner: Expr, place: Index) -> Term:
        """An element of a carried tensor before a trip. Until its owner has run, it is the initial one."""
        index = place[len(self._trips) :]
        if self._context.setting.holds(ge(substitute(owner, _point(generic, index)), self._trip)):
            return initial.at(*index)
        return self._before[position].at(*index)

    def _require_own_slices(self, position: int, index: Index, written: Cond) -> None:
        """An iteration of a parallel loop may take from a shared tensor only the elements that it writes.

        That holds even if their values are never used: once it is bufferised, an op computes in the slice that it took.
        """
        for tensor in (*self._computed, *self._context.setting.parallel_bodies.get(self._trip, ())):
            element = self._context.simplify(tensor.at(*box(tensor.shape, ())))
            runs = all_of(ge(size, 1) for size in tensor.shape)  # an empty slice takes nothing
            while element.chooses_by_index and element.args[2].number is not None:  # an op in a branch
                element, runs = element.args[1], all_of([runs, element.args[0].args[0]])
            # A part may also be taken after an insert, which keeps the old element in its second arm.
            while element.chooses_by_index and tensor.shape != self._before[position].shape:
                element, runs = element.args[2], all_of([runs, negate(element.args[0].args[0])])
            if element.kind is Kind.READ and element.data == self._carried[position]:
                taken = element.args[len(self._trips) :]
                if not self._context.setting.holds(implies(runs, substitute(written, _point(index, taken)))):
                    raise NoSummary("an iteration takes an element that another may write")

    def _tiled(self, position: int, index: Index, fold: Term) -> Term:
        """If an op in the body may choose the order of its part of a float sum, the whole has some of the orders."""
        context = self._context
        context.point = (*context.trips, *(context.loop or ()), *index)
        return context.in_any_order(fold, position, what=Open.TILED_SUM)

    def _checks(self) -> Term:
        """All that the body checks, on every trip. What an earlier trip may have written is unknown in it."""
        found, filling = [], Filling(self._found, self._context.simplify)
        for tensor in self._computed:
            index = box(tensor.shape, ())
            if (element := tensor.at(*index)).latest:
                found.append(
                    build.reduction(Kind.AND, index, build.after([filling.in_conditions(element)], YES), YES)
                )
        return build.reduction(Kind.AND, [self._trip], build.after(found, YES), YES) if found else YES

    def _ignored(self) -> frozenset[Value]:
        """The tensors that no result reads, such as the old contents of a buffer that the loop overwrites."""
        read = (sources_in(self._context.simplify(element)) for _, element in self._elements)
        needed = map(self._stand_ins.get, frozenset().union(*read))
        return frozenset(self._stand_ins.values()).difference(needed)

    def results(self) -> Sequence[Tensor]:
        """Adds the loop's conditions and checks to its context."""
        context, checks = self._context, cache(self._checks)
        context.requirements += self._requirements
        context.reduces |= self._reduces
        if self._elements and not context.trips:
            context.ignored = self._ignored()

        def filled(node: Term) -> Term:
            return Filling(self._real, context.simplify)(node)

        def result(position: int) -> Tensor:
            generic, element = self._elements[position]

            def at(index: Index) -> Term:
                return filled(substitute(element, _point(generic, index)))

            return context.result(self._starts[position].shape, at, position)

        context.also_computed.append(Tensor((), BOOLEAN, lambda _: filled(checks())))
        return list(map(result, range(len(self._elements))))
