"""A range for each value of a program, and the rules that prove a claim from those. This is trusted.

Range:   the elements of a value lie within the enclosure of its op's meaning, given the ranges of the operands.
Cases:   an integer element lies in one of the pieces of its range. What holds for each piece, with the values that
         are computed from that element computed anew, holds.
Maximum: `x - reduce_max(x)` is at most 0, and is 0 somewhere along the reduced axis. A sum along that axis has a
         term at which it is 0.
Solver:  a condition on integers holds if no values within the ranges break it.

No rule takes an earlier claim for granted, so the ranges hold even where a claim is not proved.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import OPAQUE, REDUCTIONS, Kind, Source, Term, constant, variable
from tosa_verify.smt.scalars import GUESS_EFFORT, Answer, satisfy
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.terms import Node
from tosa_verify.validating import intervals
from tosa_verify.validating.enclosure import Enclosure, Known, enclose, extent, has_fixed_box, nodes_in
from tosa_verify.validating.intervals import Bounds, exactly
from tosa_verify.validating.reading import Claim, Reading, last_variable

_MOST_UNFOLDED = 64  # elements that are computed anew, or values whose ranges are narrowed, for one term
_MOST_TRIED = 12  # elements on which cases are tried
_PIECES, _SPLIT, _MOST_ROUNDS = 4096, 16, 64


def _bare(node: Term) -> Term:
    while node.kind in (Kind.CHECKED, Kind.AFTER):
        node = node.args[1]
    return node


def reads_in(root: Node) -> list[Term]:
    """The elements of values that it reads outside of any reduction."""
    found, pending, seen = [], [root], {root}
    while pending:
        node = pending.pop()
        if isinstance(node, Term) and node.kind is Kind.READ and node.data.values is None:
            found.append(node)
        if not (isinstance(node, Term) and node.kind in REDUCTIONS):
            pending += (fresh := [child for child in dict.fromkeys(node.children()) if child not in seen])
            seen.update(fresh)
    return found


def _common(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(np.maximum(a.low, b.low), np.minimum(a.high, b.high), a.nan & b.nan).map(np.asarray)


def _pieces(whole: Bounds, count: int) -> Bounds:
    """Each of the intervals `whole`, cut into at most `count`."""
    lows: list[int] = []
    highs: list[int] = []
    for low, high in zip(np.ravel(whole.low).tolist(), np.ravel(whole.high).tolist(), strict=True):
        starts = range(low, high + 1, (high - low) // count + 1)
        lows += starts
        highs += [*(start - 1 for start in starts[1:]), high]
    return Bounds(np.array(lows, np.int64), np.array(highs, np.int64))


class Upstream:
    """The elements from which a term is computed without a reduction, as far back as the limit allows."""

    def __init__(self, root: Term, reading: Reading) -> None:
        self.root = root
        self.formulas: dict[Term, Term] = {}
        self._operands = {root: reads_in(root)}
        found, pending = dict.fromkeys(reads_in(root)), deque(reads_in(root))
        while pending and len(self.formulas) < _MOST_UNFOLDED:
            element = pending.popleft()
            if element.data in reading.definitions and not element.sort.is_float:
                formula = reading.definitions[element.data].tensor.at(*element.args)
                if not formula.reduces:
                    self.formulas[element], self._operands[element] = formula, reads_in(formula)
                    pending += [each for each in self._operands[element] if each not in found]
                    found |= dict.fromkeys(self._operands[element])
        position = {source: number for number, source in enumerate(reading.shapes)}
        self.elements = sorted(
            found, key=lambda element: position.get(element.data, -1)
        )  # in order of computing

    def worth_splitting(self) -> list[Term]:
        """Those that reach the term on several paths, where intervals forget that it is one value, and its own."""
        own = reads_in(self.root)
        paths = Counter(own)
        for element in reversed(self.elements):
            for operand in self._operands[element] if element in self.formulas else ():
                paths[operand] += paths[element]
        wanted = (each for each in self.elements if paths[each] > 1 or each in own)
        return [each for each in wanted if not each.sort.is_float][:_MOST_TRIED]

    def given(self, element: Term, bounds: Bounds, enclosure: Enclosure) -> Bounds:
        """Bounds on the term if `element` lies within `bounds`. `enclosure` must be a new one."""
        enclosure.done[element], changed = bounds, {element}
        with np.errstate(all="ignore"):
            for each in self.elements:
                if (
                    each not in changed
                    and each in self.formulas
                    and not changed.isdisjoint(self._operands[each])
                ):
                    enclosure.done[each] = enclosure(self.formulas[each])
                    changed.add(each)
            return enclosure(self.root)


class Ranges:
    """Give it the steps of `reading` in order. With `assume_finite`, float inputs are finite and none overflows."""

    def __init__(self, reading: Reading, solver: Solver, *, assume_finite: bool) -> None:
        self._reading, self._solver = reading, solver
        self.ranges: dict[Source, Bounds] = {}
        self.known = Known(self.ranges, may_overflow=not assume_finite)
        self._narrowed: set[Source] = set()
        self._axis_with_zero: dict[Source, int] = {}
        for source in reading.inputs:
            if assume_finite and source.sort.is_float:
                self.ranges[source] = Bounds(*map(float, source.sort.element.limits)).map(np.atleast_1d)

    def _element(self, source: Source) -> Term:
        tensor = self._reading.definitions[source].tensor
        return tensor.at(*tensor.anywhere())

    def add(self, source: Source) -> None:
        """The rule Range, and the first half of Maximum."""
        op, tensor = self._reading.definitions[source]
        found = enclose(self._element(source), self.known, last_variable(tensor))
        if source.sort.is_float and any(BUILT_IN[inner.name].traits.inexact for inner in op.walk()):
            with np.errstate(all="ignore"):
                found = intervals.widened(
                    found, intervals.INEXACT, source.sort, may_overflow=self.known.may_overflow
                )
        if (axis := self._axis_of_subtracted_maximum(source)) is not None:
            self._axis_with_zero[source] = axis
            found = _common(found, Bounds(found.low, 0))
        self.ranges[source] = _common(found, self.ranges.get(source, found))

    def _axis_of_subtracted_maximum(self, source: Source) -> int | None:
        difference, index = _bare(self._element(source)), self._reading.definitions[source].tensor.anywhere()
        if difference.kind is not Kind.SUB:
            return None
        x, peak = difference.args
        if not (
            x.kind is peak.kind is Kind.READ and x.args == index and peak.data in self._reading.definitions
        ):
            return None
        maximum = _bare(self._reading.definitions[peak.data].tensor.at(*peak.args))
        is_maximum = maximum.kind is Kind.REDUCE and maximum.data is Kind.SMAX
        if not is_maximum or maximum.args[1].number != source.sort.limits[0]:
            return None
        body, axis = maximum.args[0], self._axis_along(maximum, maximum.args[0])
        if (
            axis is None
            or body.data != x.data
            or body.args[:axis] + body.args[axis + 1 :] != index[:axis] + index[axis + 1 :]
        ):
            return None
        does_not_wrap = enclose(build.sub_fits(x, peak), self.known)
        return (
            axis
            if intervals.holds(does_not_wrap).all()
            and self._reading.shapes[source] == self._reading.shapes[x.data]
            else None
        )

    def _axis_along(self, reduction: Term, element: Term) -> int | None:
        """The axis of which `element` visits each position once in `reduction`, if it moves along no other."""
        if (
            element.kind is not Kind.READ
            or element.data not in self._reading.shapes
            or len(reduction.box) != 1
        ):
            return None
        (along,) = reduction.box
        moving = [axis for axis, index in enumerate(element.args) if along in index.variables]
        if len(moving) != 1 or element.args[moving[0]].atom is not along or not has_fixed_box(reduction):
            return None
        return moving[0] if self._reading.shapes[element.data][moving[0]] is along.args[0] else None

    def _narrow_sum(self, source: Source) -> None:
        """The second half of Maximum."""
        total = _bare(self._element(source))
        if total.kind is not Kind.REDUCE or total.data is not Kind.ADD:
            return
        upstream = Upstream(total.args[0], self._reading)
        for element in upstream.elements:
            axis = self._axis_along(total, element)
            if (
                axis is not None
                and axis == self._axis_with_zero.get(element.data)
                and self._stays_inside(element)
            ):
                at_zero = upstream.given(element, exactly(np.int64(0)), Enclosure(self.known))
                each, start = (enclose(part, self.known) for part in total.args[:2])
                count = int(extent(total.box[0]))
                low = int(start.low[0]) + int(at_zero.low) + (count - 1) * int(each.low[0])
                high = int(start.high[0]) + count * int(each.high[0])
                if source.sort.limits[0] <= low and high <= source.sort.limits[1]:
                    self.ranges[source] = _common(self.ranges[source], Bounds(low, high))

    def _stays_inside(self, element: Term) -> bool:
        """Behind padding, an index may leave its tensor."""
        sizes = self._reading.shapes[element.data]
        return all(
            index.value == 0
            or (index.atom is not None and index.atom.kind == "var" and index.atom.args == (size,))
            for index, size in zip(element.args, sizes, strict=True)
        )

    def _narrow_by_cases(self, source: Source) -> None:
        upstream = Upstream(self._element(source), self._reading)
        for element in upstream.worth_splitting():
            found = upstream.given(
                element, _pieces(enclose(element, self.known), _PIECES), Enclosure(self.known)
            )
            self.ranges[source] = _common(self.ranges[source], Bounds(np.min(found.low), np.max(found.high)))

    def ancestors(self, root: Term) -> list[Source]:
        """The nearest values from which `root` is computed, in the order of the program."""
        found: dict[Source, None] = {}
        pending = deque([root])
        while pending and len(found) < _MOST_UNFOLDED:
            for node in nodes_in(pending.popleft()):
                if (
                    isinstance(node, Term)
                    and node.kind is Kind.READ
                    and node.data in self._reading.definitions
                ):
                    pending += [] if node.data in found else [self._element(node.data)]
                    found[node.data] = None
        return [source for source in self._reading.definitions if source in found]

    def open_values(self, upstream: Upstream, element: Term) -> list[int] | None:
        """None if the term holds by Cases on `element`. Otherwise some of its values for which the term may fail.

        A piece for which it may fail is cut further, until it is a single value.
        """
        pending = [_pieces(enclose(element, self.known), _PIECES)]
        for _ in range(_MOST_ROUNDS):
            self._solver.check_time()
            pieces = pending.pop()
            holds = intervals.holds(upstream.given(element, pieces, Enclosure(self.known)))
            is_open = ~np.broadcast_to(holds, pieces.low.shape)
            low, high = pieces.low[is_open], pieces.high[is_open]
            if np.any(low == high):
                return list(low[low == high].tolist())
            at_once = _PIECES // _SPLIT
            starts = range(0, len(low), at_once)
            pending += [_pieces(Bounds(low[n : n + at_once], high[n : n + at_once]), _SPLIT) for n in starts]
            if not pending:
                return None
        return []

    def open_channels(self, claim: Claim) -> Any:
        """For each channel, or for all at once, whether the ranges alone leave the claim open."""
        return ~intervals.holds(enclose(claim.condition, self.known, claim.channel))

    def proves(self, claim: Claim) -> bool:
        """By the ranges, by narrower ranges, or by Cases."""
        if not self.open_channels(claim).any():
            return True
        for source in self.ancestors(claim.condition):
            if source not in self._narrowed and not source.sort.is_float:
                self._solver.check_time()
                self._narrowed.add(source)
                self.add(source)
                self._narrow_sum(source)
                if not self._element(source).reduces:
                    self._narrow_by_cases(source)
        if not self.open_channels(claim).any():
            return True
        upstream = Upstream(claim.condition, self._reading)
        return any(self.open_values(upstream, element) is None for element in upstream.worth_splitting())

    def ask_solver(self, claim: Claim) -> Answer:
        """`unsat` proves the claim. With `sat`, the values of elements that may break it."""
        upstream, done = Upstream(claim.condition, self._reading), dict[Term, Term]()
        leaves: dict[Term, Term] = {}

        def of_integers(node: Term) -> Term:
            """What is read, reduced or made of floats becomes a variable."""
            if node not in done:
                if node in upstream.formulas:
                    done[node] = of_integers(upstream.formulas[node])
                elif node.kind is Kind.CONSTANT:
                    done[node] = node
                elif (
                    node.kind in OPAQUE
                    or node.kind in (Kind.FUNCTION, Kind.ACCUMULATES)
                    or node.args[0].sort.is_float
                ):
                    done[node] = leaves[node] = variable(f"leaf{len(leaves)}", node.sort)
                elif node.kind in (Kind.CHECKED, Kind.AFTER, Kind.POISON):
                    done[node] = of_integers(node.args[1])
                else:
                    done[node] = node.with_children(tuple(map(of_integers, node.args)))
            return done[node]

        for element in upstream.elements:  # in this order, so that the recursion stays shallow
            if element in upstream.formulas:
                of_integers(element)
        conds = [build.not_(of_integers(claim.condition)), *self._within_ranges(leaves)]
        simplified = list(map(self._reading.setting.simplify, conds))
        status, values = satisfy(self._solver, simplified, claim.text, GUESS_EFFORT)
        return Answer(status, {leaf: values[each] for leaf, each in leaves.items() if each in values})

    def _within_ranges(self, leaves: dict[Term, Term]) -> Iterator[Term]:
        for leaf, each in leaves.items():
            low, high, _ = enclose(leaf, self.known)
            yield build.between(constant(int(low[0]), leaf.sort), each, constant(int(high[0]), leaf.sort))
