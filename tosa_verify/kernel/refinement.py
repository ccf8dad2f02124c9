"""A proof that one program may replace another. The search proposes each step, and this checks it."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from tosa_verify.errors import Location
from tosa_verify.ir import IllegalOp, Op, UnsupportedOp, Value
from tosa_verify.kernel import loops
from tosa_verify.kernel.comparison import Comparison, Question, Step
from tosa_verify.kernel.conditions import computable, conditions_of, conds_of, input_tensors, lost_assertion
from tosa_verify.kernel.definedness import Definedness
from tosa_verify.kernel.equalities import Equalities
from tosa_verify.kernel.excuses import Excuses
from tosa_verify.kernel.goals import Claim, Excused, Goal, Guesses, Reliance, Undecided
from tosa_verify.kernel.identity import makes_garbage, makes_poison
from tosa_verify.kernel.legality import demands
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Naming, Program
from tosa_verify.ops.context import Meaning, Setting, evident
from tosa_verify.ops.movement import reshaped
from tosa_verify.ops.tensors import Index, Tensor, unknown_source
from tosa_verify.results import Obligation
from tosa_verify.scalar.ranges import sign_of
from tosa_verify.scalar.terms import NO, Term
from tosa_verify.smt.facts import Facts, defined, narrow
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.graphs import map_graph
from tosa_verify.symbolic.logic import all_of, eq
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import FALSE, TRUE, product

_SEAL = object()


class Theorem:
    """That the problem's target may replace its source. Only `Refinement.conclude` makes one."""

    def __init__(self, seal: object, problem: Problem, reliances: Sequence[Reliance]) -> None:
        assert seal is _SEAL
        self.problem, self.reliances = problem, tuple(reliances)


class Unmatched(Exception):
    """Ops without a meaning, for which the other program has no counterpart."""

    def __init__(self, faults: Sequence[UnsupportedOp]) -> None:
        super().__init__(*faults)
        self.faults = faults


class Subject(NamedTuple):
    """How the report names the obligations of one step."""

    prefix: str = ""
    location: Location | None = None


class Refinement:
    """Raises IllegalOp if no sizes make the source legal. The results of one that `is_inner` are used
    further, so they keep their garbage and the sign of a zero.
    """

    def __init__(self, problem: Problem, solver: Solver, guesses: Guesses, *, is_inner: bool = False) -> None:
        self.problem, self._is_inner = problem, is_inner
        self.obligations: list[Obligation] = []
        self.working_on = "the source's conditions"
        self.facts, self._naming = Facts(solver, (), ()), Naming()
        self.source = self._program(first=True)
        self.conditions = conditions_of(problem, self.source)
        assumed = [*problem.assumptions, *map(defined, problem.assumptions)]
        conds, self.narrowed = narrow([*conds_of(self.conditions), *assumed], problem.parameters)
        self.facts.conds = conds
        self.facts.parameters = [
            formula for formula in dict.fromkeys(self.narrowed.values()) if formula.value is None
        ]
        self._guesses, self._is_legal, self.has_compared_values = guesses, False, False
        self._paired: set[Op] = set()  # of the source
        self._defined: set[Op] = set()  # of the target
        self.viewed: dict[Tensor, Tensor] = {}  # what each view is a view of
        self._given_ranks: dict[Value, Tensor] = {}  # for the unranked results of loops
        self._results: set[int] = set()
        self._has_late_bias = False  # in the last two values that were compared
        self._sealed: set[Tensor] = set()
        self._excuses = Excuses()
        self._reliances: set[Reliance] = set()
        if self._setting.took_as_not_empty:
            self._reliances.add(Reliance.NO_EMPTY_TENSORS)
        if self._setting.simplify.indices.took_sizes_as_small:
            self._reliances.add(Reliance.SMALL_SIZES)

    def _program(self, *, first: bool) -> Program:
        """With parameters, the source is read twice: to learn its conditions, and then to simplify by them."""
        problem, graph, shapes = self.problem, self.problem.source, self.problem.shapes
        if not first:
            narrowed = Substitution(self.narrowed)
            graph, shapes = map_graph(graph, narrowed), tuple(tuple(map(narrowed, shape)) for shape in shapes)
        holds = evident if first and problem.parameters else self.facts.holds
        self._setting = Setting(problem.spec, problem.assume_finite, holds, list(map(product, shapes)))
        self.unfolding = self._setting.unfolding
        return Program(graph, input_tensors(problem, shapes), self._setting, self._naming)

    def check_legality(self) -> None:
        """Raises Undecided at the first condition on sizes and types that is not proved."""
        problem, graph, divisors, solver = self.problem, self.problem.target, [], self.facts.solver
        if problem.parameters:
            opaque = {
                n: self.source.opaque[op]
                for n, op in enumerate(problem.source.ops)
                if op in self.source.opaque
            }
            self.source, narrowed = self._program(first=False), Substitution(self.narrowed)
            for _ in self.source.requirements(opaque):
                solver.check_time()
            if len(self.source.opaque) != len(opaque):
                raise Unmatched(list(self.source.opaque.values()))
            # Before narrowing, which may simplify a division away.
            graph, divisors = map_graph(graph, narrowed), list(map(narrowed, computable(graph)))
        self.target = Program(graph, list(self.source.handles.values()), self._setting, self._naming)
        self.comparison = Comparison(
            self.facts, self._setting.simplify, self._guesses, real=problem.floats == "real"
        )
        self._definedness = Definedness(self.comparison, self.unfolding)
        try:
            for name, cond, location in demands(self.source, self.target, divisors):
                self.working_on, start = name, time.perf_counter()
                if not solver.proves(cond, self.facts.conds, name=name):
                    raise Undecided(name, location, [Goal(name, cond)])
                self.obligations.append(Obligation(name, "proved", time.perf_counter() - start, location))
            self._is_legal = True
        finally:
            self._equal = Equalities(self.source, self.target, self.unfolding, exact_zeros=self._is_inner)
            self._ranks = {tensor: n for n, tensor in enumerate(self.source.handles.values())}

    def merge(self, op: Op, earlier: Op) -> bool:
        """Two ops of the source are the same op on equal operands."""
        source = self.source
        if source.keys[op] != source.keys[earlier] or makes_garbage(op):
            return False
        if not self._equal.same_operands(op, source, earlier):
            return False
        for value, other in zip(op.results, earlier.results, strict=True):
            self._equal.stand_in(source.handles[value], source.handles[other])
        self._paired.update([op] * (earlier in self._paired))
        return True

    def pair(self, old: Op, new: Op) -> bool:
        """An op of the target is that of the source, on equal operands."""
        if old in self._paired and makes_garbage(old):
            return False
        is_same = self.source.keys[old] == self.target.keys[new] and self._equal.same_operands(
            old, self.target, new
        )
        if is_same and not (new.results and self.target.is_empty(new.results[0])):
            self._join(old, new)
            return True
        return False

    def _join(self, old: Op, new: Op) -> None:
        for ours, theirs in zip(old.results, new.results, strict=True):
            self._equal.stand_in(self.target.handles[theirs], self.source.handles[ours])
        self._paired.add(old)
        self._defined.add(new)

    def pair_loops(self, old: Op, new: Op, prove: Callable[[Refinement], Theorem | None]) -> bool:
        """Two `while` loops run in lockstep. `prove` finishes the proof of one of their regions."""
        sides = (self.source, old), (self.target, new)
        problems = loops.in_lockstep(self.problem, sides, self.unfolding, self.viewed, self.facts.holds)
        for problem in problems or ():
            try:
                theorem = prove(Refinement(problem, self.facts.solver, self._guesses, is_inner=True))
            except IllegalOp:
                return False
            if theorem is None or theorem.problem is not problem:
                return False
            self._reliances.update(theorem.reliances, [Reliance.NO_EMPTY_TENSORS] * bool(problem.parameters))
        for ours, theirs in zip(old.results, new.results, strict=True) if problems else ():
            left, right = self.source.handles[ours], self.target.handles[theirs]
            if ours not in self.source.tensors:  # it has no rank there
                self._equal.stand_in(left, right)
                self._given_ranks[ours] = right
            elif left.rank != right.rank:
                return False
        if problems:
            self._join(old, new)
        return bool(problems)

    def cut(self, value: Value) -> None:
        """Forget how a value of the source is computed. Poison cannot be forgotten, so such a value stays."""
        tensor = self.source.tensors.get(value)
        if (
            tensor is None
            or tensor in self.unfolding.stands_for
            or self.source.producers.get(value) in self.source.opaque
        ):
            return
        try:
            element = tensor.at(*tensor.anywhere())
        except UnsupportedOp:  # only its shape is modelled
            element, op = None, self.source.producers[value]
            if makes_poison(op) or not all(self.is_cut(self.source.handles[v]) for v in self.source.uses[op]):
                return
        if tensor.unfolding and (element is None or self._definedness.poison(element) is NO):
            traits: dict[str, object] = {}
            if element is not None and tensor.sort.is_float:
                simplify = self.comparison.simplify
                traits = {"finite": simplify.is_finite(element), "sign": sign_of(simplify(element))}
            source = unknown_source(f"value {self._ranks[tensor]}", tensor.element, tensor.shape, **traits)
            self.unfolding.cut.setdefault(tensor, source)
            self.unfolding.known.clear()

    def is_cut(self, tensor: Tensor) -> bool:
        tensor = self.unfolding.representative(tensor)
        return tensor in self.unfolding.cut or tensor.unfolding is None

    def look_through(self, tensors: Collection[Tensor]) -> None:
        """Remember again how these cut values are computed, and forget it of all others."""
        if self.unfolding.open != (opened := frozenset(tensors) - self._sealed):
            self.unfolding.open = opened
            self.unfolding.known.clear()

    def _record(self, steps: Sequence[Step], subject: Subject, seconds: float) -> None:
        self._excuses.grant(steps)
        self._reliances.update(step for step in steps if isinstance(step, Reliance))
        names = dict.fromkeys(step for step in steps if not isinstance(step, Excused | Reliance))
        self.obligations += [
            Obligation(f"{subject.prefix}{name}", "proved", seconds / len(names), subject.location)
            for name in names
        ]

    def question(
        self, ours: Tensor, theirs: Tensor, *, one_zero: bool, is_result: bool
    ) -> tuple[Question, Term, dict[Term, None]]:
        """Whether two tensors of one shape are equal; the target's element; and what the source's checks give."""
        index, simplify = ours.anywhere(), self.comparison.simplify
        expected, actual = ours.at(*index), theirs.at(*index)
        assumed = self._definedness.assumed(expected)
        given = (*assumed, *self._definedness.matters(expected, is_result=is_result))
        self._definedness.watch_overflows(actual, simplify(expected))
        return (
            Question(simplify(expected), simplify(actual), TRUE, given, one_zero, Claim.SAME_ELEMENT),
            actual,
            assumed,
        )

    def _refines(
        self, ours: Tensor, theirs: Tensor, subject: Subject, nearby: Sequence[Op], **how: bool
    ) -> bool:
        comparison, start = self.comparison, time.perf_counter()
        comparison.steps, comparison.failed = [Claim.SAME_ELEMENT], []
        self.working_on = f"{subject.prefix}the values are equal"
        if ours.sort is not theirs.sort or ours.rank != theirs.rank:
            return False
        if not comparison.prove(Goal("the shapes are equal", all_of(map(eq, ours.shape, theirs.shape)))):
            return False
        comparison.steps.pop()
        question, actual, assumed = self.question(ours, theirs, **how)
        # Garbage may become any value, but not poison.
        unpoisoned = self._definedness.matters(ours.at(*ours.anywhere()), is_result=False)
        given = {**assumed, **dict.fromkeys(unpoisoned)}
        if not comparison.answer(question) or not self._definedness.is_sound(actual, given):
            return False
        self.has_compared_values, self._has_late_bias = True, Claim.LATE_BIAS in comparison.steps
        if how["is_result"] and self._definedness.may_be_garbage(ours.at(*ours.anywhere())):
            self._reliances.add(Reliance.UNWRITTEN)
        self._excuses.note_element(comparison, question.source, self._definedness.needed_excuses(actual))
        self._record(comparison.steps, subject, time.perf_counter() - start)
        sources = [self.source.meanings[op] for op in nearby if op in self.source.meanings]
        for op in nearby:
            self._show_defined(op, assumed, sources)
        return True

    def _show_defined(
        self, op: Op, assumed: dict[Term, None], sources: Sequence[Meaning]
    ) -> Undecided | None:
        meaning, comparison, start = self.target.meanings.get(op), self.comparison, time.perf_counter()
        if meaning is None or op in self._defined:
            return None
        comparison.steps, comparison.failed = [], []
        granted, kept_sums = self._excuses.granted, self._excuses.kept_sums
        check = self._definedness.broken_check(meaning, assumed, sources, granted)
        if check is not None and check.op in kept_sums:  # it also forms sums that are then dropped
            check = self._definedness.broken_check(meaning, assumed, sources, granted | kept_sums)
            comparison.steps.append(Reliance.WRAPPING_SUMS)
        if check is not None:
            return Undecided(
                f"{check.op.label.removeprefix('tosa.')}: {check.text}", check.op.location, comparison.failed
            )
        self._record(comparison.steps, Subject("", op.location), time.perf_counter() - start)
        self._defined.add(op)
        return None

    def equate(self, old: Value, new: Value, subject: Subject, nearby: Sequence[Op]) -> bool:
        """Prove a value of the target equal to one of the source. `nearby` are the ops that compute the two."""
        ours, theirs = (
            self.unfolding.representative(p.handles[v]) for p, v in ((self.source, old), (self.target, new))
        )
        if ours is theirs or old not in self.source.tensors or new not in self.target.tensors:
            return ours is theirs
        if self.is_reshaped(ours, theirs):
            if is_proved := self._equate_reshaped(ours, theirs, subject, nearby):
                self._seal_if_rounded(old)
            return is_proved
        # The target's value gives way, unless it already stands for an earlier one of the source.
        is_earlier = self._ranks.get(theirs, len(self._ranks)) < self._ranks.get(ours, -1)
        replaced, kept = (ours, theirs) if is_earlier else (theirs, ours)
        if replaced.unfolding is None or (theirs in self._ranks and not is_earlier):
            return False
        # The source's own value gives way only to an equal one, and not to one that merely refines it.
        is_sources = is_earlier or theirs in self._equal.standing_in
        if is_sources and self._definedness.poison(ours.at(*ours.anywhere())) is not NO:
            return False
        one_zero = replaced not in self._equal.signed and replaced not in self._equal.standing_in
        if not self._refines(ours, theirs, subject, nearby, one_zero=one_zero, is_result=False):
            return False
        self._equal.stand_in(replaced, kept)
        self._equal.loose.update([replaced] * (one_zero and is_earlier and replaced.sort.is_float))
        self._seal_if_rounded(old)
        return True

    def _seal_if_rounded(self, value: Value) -> None:
        """Its formula would hide that the target has rounded once more, and so let it do that again."""
        if self._has_late_bias:
            self.cut(value)
            self._sealed.add(self.source.handles[value])
            self.look_through(self.unfolding.open)

    def is_reshaped(self, ours: Tensor, theirs: Tensor) -> bool:
        """Whether they have other shapes, but surely as many elements."""
        sizes = zip(ours.shape, theirs.shape, strict=False)
        differ = ours.rank != theirs.rank or any(eq(a, b) is FALSE for a, b in sizes)
        return differ and product(ours.shape) is product(theirs.shape)

    def as_shaped(self, tensor: Tensor, shape: Index) -> Tensor:
        return Tensor(shape, tensor.element, reshaped(tensor, shape, self.facts.holds))

    def _equate_reshaped(self, ours: Tensor, theirs: Tensor, subject: Subject, nearby: Sequence[Op]) -> bool:
        """Fusion moves reshapes, and leaves many a value only in another shape."""
        if theirs in self._ranks or theirs.unfolding is None or theirs in self._equal.standing_in:
            return False
        # In the finer shape, both sides' indices are plain digits.
        shape = max(theirs.shape, ours.shape, key=lambda sizes: sum(size.value != 1 for size in sizes))
        pair = self.as_shaped(ours, shape), self.as_shaped(theirs, shape)
        if not self._refines(
            *pair, subject, nearby, one_zero=theirs not in self._equal.signed, is_result=False
        ):
            return False
        self._equal.standing_in.add(ours)
        self._equal.keep_signs([ours] * (theirs in self._equal.signed))
        self._equal.stand_in(theirs, view := self.as_shaped(ours, theirs.shape))
        self.viewed[view] = ours
        return True

    def check_result(self, position: int, subject: Subject, nearby: Sequence[Op]) -> bool:
        old, new = self.source.graph.outputs[position], self.target.graph.outputs[position]
        ours, theirs = self.source.handles[old], self.target.handles[new]
        ours = self._given_ranks.get(old, ours)
        are_modelled = (old in self.source.tensors or old in self._given_ranks) and new in self.target.tensors
        if self._equal.are_one(ours, theirs) or (
            are_modelled
            and self._refines(
                ours, theirs, subject, nearby, one_zero=not self._is_inner, is_result=not self._is_inner
            )
        ):
            self._results.add(position)
        return position in self._results

    def unmatched(self) -> list[UnsupportedOp]:
        """The ops that need a counterpart and have none."""
        faults = [fault for op, fault in self.target.opaque.items() if op not in self._defined]
        for op in self.source.graph.ops:
            if op not in self._paired and self.source.must_stay(op):
                faults.append(self.source.opaque.get(op) or UnsupportedOp(op, "it may stop the program"))
        return faults

    def conclude(self) -> Theorem:
        """Raises Unmatched or Undecided unless all is shown."""
        if faults := self.unmatched():
            raise Unmatched(faults)
        if not self._is_legal or len(self._results) < len(self.source.graph.outputs):
            raise Undecided("the values are equal", None, [])
        if lost := lost_assertion(self.problem, self.conditions, self._naming, self.facts.solver):
            raise Undecided("the assertion is kept", lost.location, [])
        withdrawn = self._excuses.withdraw(self._setting.indexing)
        sources = list(self.source.meanings.values())
        self._defined -= {
            op for op in self.target.meanings if withdrawn and withdrawn.intersection(op.walk())
        }
        for op in self.target.meanings:
            self.facts.solver.check_time()
            if (undecided := self._show_defined(op, {}, sources)) is not None:
                raise undecided
        if self.source.takes_as_not_empty or self.target.takes_as_not_empty:
            self._reliances.add(Reliance.NO_EMPTY_TENSORS)
        if self._setting.simplify.indices.took_sizes_as_small:
            self._reliances.add(Reliance.SMALL_SIZES)
        if self.problem.assume_finite and (self.source.has_floats() or self.target.has_floats()):
            self._reliances.add(Reliance.FINITE_INPUTS)
        return Theorem(
            _SEAL, self.problem, [reliance for reliance in Reliance if reliance in self._reliances]
        )
