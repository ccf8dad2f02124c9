"""A proof in the making: the judgements so far, and the steps that add to them."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tosa_verify.errors import Location
from tosa_verify.ir import Op, UnsupportedOp, Value
from tosa_verify.kernel import loops, pairing, reading, refinement, softmax, theorem
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.domains import real_number_goal
from tosa_verify.kernel.identity import is_pure, tells_zeros_apart
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Program
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Goal, Judgement, Rejected
from tosa_verify.kernel.statements import Chosen, Claim, Cut, Defined, Refines, SameOp, Theorem
from tosa_verify.results import Obligation
from tosa_verify.scalar.terms import Sign
from tosa_verify.search import definedness, domains
from tosa_verify.search.comparison import Comparison
from tosa_verify.search.softmax import values_inside


class Undecided(Exception):
    """An obligation was not proved. The `goals` say where it may fail."""

    def __init__(self, name: str, location: Location | None, goals: Sequence[Goal]) -> None:
        super().__init__(name)
        self.name, self.location, self.goals = name, location, goals


class Unmatched(Exception):
    """The proof stopped at ops that have no meaning, and no counterpart in the other program."""

    def __init__(self, faults: Sequence[UnsupportedOp]) -> None:
        super().__init__(*faults)
        self.faults = faults


class Subject(NamedTuple):
    """How the report names the obligations of one step."""

    prefix: str = ""
    location: Location | None = None


class Log:
    """The obligations so far, and the one in hand. The report shows them even if the proof is cut short."""

    def __init__(self) -> None:
        self.obligations: list[Obligation] = []
        self.working_on = "the source's conditions"
        self.location: Location | None = None  # of the op that was last compared


def _observed(program: Program, *, outputs: bool) -> set[Value]:
    """The values in which the sign of a zero may matter, since a later op can tell the two apart."""
    found = set(program.graph.outputs if outputs else ())
    for op in reversed(program.graph.ops):
        if op in program.opaque or tells_zeros_apart(op) or not found.isdisjoint(op.results):
            found.update(program.uses[op])
    return found


class Proof:
    """The links, cuts and other judgements that have been made about one pair of programs.

    Some steps leave another problem to prove, such as the body of a loop. `prove_inner` is called for it, and returns
    its theorem or None.
    """

    def __init__(self, context: Context, log: Log, prove_inner: Callable[[Problem], Theorem | None]) -> None:
        self.context, self.source, self.target = context, context.source, context.target
        self.tactics, self.has_compared_values = Comparison(context), False
        self.links: dict[Value, Judgement[Refines]] = {}  # by the value that is read as another
        self.cuts: dict[Value, Judgement[Cut]] = {}
        self.looked_through: Collection[Value] = ()  # cuts to ignore for now, so that their formulas show
        self.failed_assertions: dict[Op, Problem] = {}
        self._log, self._prove_inner = log, prove_inner
        self._pairs: list[Judgement[SameOp]] = []
        self._paired: set[Op] = set()  # of the source
        self._defined: dict[Op, Judgement[Defined] | Judgement[SameOp]] = {}
        self._outputs: dict[int, Judgement[Refines]] = {}
        self._theorems: list[Theorem] = []
        self._excused: set[Op] = set()  # ops that replace one which is not proved
        self._recorded: set[Judgement[Any]] = set()
        self._inputs = dict(zip(self.target.graph.inputs, self.source.graph.inputs, strict=True))
        is_inner = context.problem.is_inner
        self._observed = _observed(self.source, outputs=is_inner) | _observed(self.target, outputs=is_inner)

    def base(self, value: Value) -> Value:
        """The value that is read in place of this one: the end of its chain of links."""
        value = self._inputs.get(value, value)
        while value in self.links:
            value = self._inputs.get(
                base := reading.direction(self.context, self.links[value].statement)[1], base
            )
        return value

    def is_cut(self, value: Value) -> bool:
        """Whether it is read as an unknown tensor."""
        value = self.base(value)
        return (
            value in self.cuts
            or value not in self.context.program_of(value).producers
            or self._is_opaque(value)
        )

    def _is_opaque(self, value: Value) -> bool:
        program = self.context.program_of(value)
        return program.producers.get(value) in program.opaque

    def reader(self, values: Iterable[Value], *, links_only: bool = False) -> Reader:
        """A reader that has only the links and the cuts that lie between these values and the inputs."""
        links, cuts, pending, seen = [], [], list(values), set()
        while pending:
            value = pending.pop()
            value = self._inputs.get(value, value)
            if value in seen:
                continue
            seen.add(value)
            program = self.context.program_of(value)
            if value in self.links:
                links.append(self.links[value])
                pending.append(reading.direction(self.context, links[-1].statement)[1])
            elif links_only:
                continue
            elif value in self.cuts and value not in self.looked_through:
                cuts.append(self.cuts[value])
            elif program.producers.get(value) in program.orders:
                pending += program.uses[program.producers[value]]
        return Reader(self.context, links, cuts)

    def _record(self, judgement: Judgement[Any], subject: Subject, start: float) -> None:
        """Notes the choices that a new judgement has made, and lists its obligations."""
        names: dict[str, None] = {}
        pending, seen = [judgement], {judgement}
        while pending:
            current = pending.pop()
            names.update(dict.fromkeys(current.obligations))
            for chosen in (each for each in current.hypotheses if isinstance(each, Chosen)):
                self.tactics.chosen.setdefault(chosen.order, set()).add(chosen)
            fresh = [
                each for each in reversed(current.premises) if each not in seen and each not in self._recorded
            ]
            seen.update(fresh)
            pending += fresh
        self._recorded.add(judgement)
        seconds = (time.perf_counter() - start) / max(1, len(names))
        self._log.obligations += [
            Obligation(f"{subject.prefix}{name}", "proved", seconds, subject.location) for name in names
        ]

    def _link(self, link: Judgement[Refines]) -> None:
        self.links.setdefault(reading.direction(self.context, link.statement)[0], link)
        self._recorded.add(link)

    def cut(self, value: Value) -> None:
        """From now on, forget how a value of the source is computed."""
        if value in self.source.shapes and not self.is_cut(value) and value not in self.links:
            cut = reading.cut(self.reader([value]), value)
            self.cuts[value] = self._as_denominator(cut) or cut
            self._recorded.add(self.cuts[value])

    def _as_denominator(self, cut: Judgement[Cut]) -> Judgement[Cut] | None:
        value = cut.statement.value
        if (
            cut.statement.elements.sign is not Sign.NOT_NEGATIVE
            or self.source.producers[value] not in self.source.reducing
        ):
            return None
        before, self.looked_through = self.looked_through, values_inside(self.source, self.base, value)
        try:
            return softmax.positive_denominator(self.reader([value]), cut) if self.looked_through else None
        except (Rejected, UnsupportedOp):
            return None
        finally:
            self.looked_through = before

    def _share_garbage(self, old: Op, new: Op) -> None:
        """Links each `tensor.empty` that `old` uses to the one that `new` uses, so that the two ops can be paired.

        A `tensor.empty` of the source can be linked only once.
        """
        other = self.context.program_of(new)
        for old_operand, new_operand in zip(self.source.uses[old], other.uses[new], strict=False):
            old_operand, new_operand = self.base(old_operand), self.base(new_operand)
            are_unwritten = self.source.is_unwritten(old_operand) and self.context.program_of(
                new_operand
            ).is_unwritten(new_operand)
            if old_operand is new_operand or not are_unwritten:
                continue
            if self.source.places.get(new_operand, -1) > self.source.places[old_operand]:
                old_operand, new_operand = new_operand, old_operand
            if self.source.numbers[self.source.producers[old_operand]] in self.tactics.chosen:
                continue
            if link := self.tactics.quietly(refinement.same_garbage, old_operand, new_operand):
                self._record(link, Subject(), time.perf_counter())
                self._link(link)

    def pair(self, old: Op, new: Op) -> bool:
        """Tries to prove that `new` is the same op as `old` on equal operands. `new` is the target's, or an earlier
        op.
        """
        other = self.context.program_of(new)
        if self.source.keys[old] != other.keys[new] or (new.results and other.is_unwritten(new.results[0])):
            return False
        self._share_garbage(old, new)
        return self._paired_by(pairing.same_op, old, new)

    def pair_loops(self, old: Op, new: Op) -> bool:
        return self._paired_by(loops.in_lockstep, old, new)

    def _paired_by(self, rule: Callable[[Reader, Op, Op], Judgement[SameOp]], old: Op, new: Op) -> bool:
        other = self.context.program_of(new)
        try:
            proof = rule(self.reader([*self.source.uses[old], *other.uses[new]], links_only=True), old, new)
        except Rejected:
            return False
        replaced = old.results if other is self.source else new.results
        if (
            proof.statement.up_to_zero_sign
            and old in self.source.orders
            and not self._observed.isdisjoint(replaced)
        ):
            return False  # comparing the elements may still show the signs to be the same
        earlier = self.tactics.chosen.get(self.source.numbers[old], set())
        if not earlier.issubset(proof.hypotheses) or not self._discharge(proof, old):
            return False
        self._record(proof, Subject(), time.perf_counter())
        self._pairs.append(proof)
        for position in range(len(old.results)):
            self._link(pairing.same_result(self.context, proof, position))
        if other is self.target and theorem.shows_defined(self.context, proof.statement):
            self._defined[new] = proof
        if other is self.target or new in self._paired:
            self._paired.add(old)
        return True

    def _discharge(self, proof: Judgement[SameOp], op: Op) -> bool:
        for problem in (each for each in proof.hypotheses if isinstance(each, Problem)):
            shown = self._prove_inner(problem)
            if shown is None:
                if op in self.source.orders:
                    self.failed_assertions.setdefault(op, problem)
                return False
            self._theorems.append(shown)
        return True

    def _refines(
        self, old: Value, new: Value, subject: Subject, *, up_to_zero_sign: bool, is_result: bool
    ) -> Judgement[Refines] | None:
        tactics, start = self.tactics, time.perf_counter()
        self._log.working_on, self._log.location = f"{subject.prefix}the values are equal", subject.location
        tactics.failed, tactics.reader = [], self.reader([old, new])
        goals = tactics.trying(refinement.element_goals, tactics.reader, old, new, is_result=is_result)
        if goals is None or (goals.may_be_poison and new in self.source.places):
            return None
        equal = is_near = None
        if not goals.skips_unwritten and refinement.may_be_inexact(self.context, old):
            # The solver is slow to give up on an equality that is only nearly true.
            equal = tactics.guess(goals.equal)
            if equal is None:
                is_near = tactics.follows(
                    refinement.nearness(self.context, old, goals.equal), Claim.TOLERANCE
                )
        if not (equal or is_near):
            equal = tactics.prove(goals.equal._replace(up_to_zero_sign=up_to_zero_sign))
        is_sound = (equal or is_near) and tactics.follows(goals.is_sound, Claim.NO_POISON)
        link = is_real = None
        if is_sound and (compared := equal or is_near):
            stays_real = real_number_goal(self.context, goals.equal, compared)
            is_real = stays_real and domains.stays_real(tactics, stays_real)
        if equal and is_sound:
            link = tactics.trying(
                refinement.same_elements,
                tactics.reader,
                old,
                new,
                equal,
                is_sound,
                is_real,
                is_result=is_result,
            )
        elif is_near and is_sound:
            link = tactics.trying(
                refinement.within_tolerance, tactics.reader, old, new, is_near, is_sound, is_real
            )
        if link is not None:
            self.has_compared_values = True
            self._record(link, subject, start)
        return link

    def _show_defined(
        self, op: Op, link: Judgement[Refines] | None, sources: Sequence[Op]
    ) -> Undecided | None:
        if op not in self.target.orders or op in self._defined:
            return None
        start, self.tactics.failed = time.perf_counter(), []
        outcome = definedness.defined(self.tactics, op, link, sources)
        if isinstance(outcome, definedness.Unproved):
            return Undecided(outcome.demanded.name, outcome.demanded.check.op.location, self.tactics.failed)
        if outcome is None:
            return Undecided(f"{op.label} is defined", op.location, self.tactics.failed)
        self._record(outcome, Subject("", op.location), start)
        self._defined[op] = outcome
        return None

    def _show_nearby_defined(self, link: Judgement[Refines], nearby: Sequence[Op]) -> None:
        """Tries to prove the target's `nearby` ops defined now, while the terms that `link` compared are at hand.

        An op that is not proved now is tried again in `conclude`.
        """
        sources = [op for op in nearby if op in self.source.orders]
        for op in nearby:
            if op in self.target.orders and not self._is_read_elsewhere(op):
                self._show_defined(op, link, sources)

    def _is_read_elsewhere(self, op: Op) -> bool:
        """Whether a result of the op is linked. The current reader then stops there, and lacks the op's cuts."""
        return any(value in self.links for value in op.results)

    def equate(self, old: Value, new: Value, subject: Subject, nearby: Sequence[Op]) -> bool:
        """Tries to prove a value of the target equal to one of the source. `nearby` are the ops behind the two."""
        old_base, new_base = self.base(old), self.base(new)
        if (
            old_base is new_base
            or old_base not in self.source.shapes
            or new_base not in self.context.program_of(new_base).shapes
        ):
            return old_base is new_base
        # Normally the target's value is linked to the source's. If it is already linked to an earlier value of the
        # source, `old` is linked to that earlier value.
        is_sources = new_base in self.source.places
        if is_sources and refinement.is_reshaped(self.source.shapes[old], self.target.shapes[new]):
            return False
        is_observed = (old_base if is_sources else new_base) in self._observed or (
            is_sources and new in self._observed
        )
        link = self._refines(old_base, new_base, subject, up_to_zero_sign=not is_observed, is_result=False)
        if link is not None:
            self._show_nearby_defined(link, nearby)
            self._link(link)
        return link is not None

    def assume(self, old: Value, new: Value, nearby: Sequence[Op]) -> None:
        """Go on as if `equate` had worked. No theorem can follow."""
        self._link(refinement.assumed(self.context, self.base(old), new))
        self.excuse(nearby)

    def excuse(self, ops: Sequence[Op]) -> None:
        """Skips the proof that these ops are defined, since the report already lists them as not proved."""
        self._excused.update(ops)

    def check_result(self, position: int, subject: Subject, nearby: Sequence[Op]) -> bool:
        old, new = self.source.graph.outputs[position], self.target.graph.outputs[position]
        is_inner, link = self.context.problem.is_inner, None
        if self.base(old) is self.base(new):
            link = self.tactics.trying(refinement.linked, self.reader([old, new], links_only=True), old, new)
        if link is None:
            link = self._refines(old, new, subject, up_to_zero_sign=not is_inner, is_result=True)
            if link is not None:
                self._show_nearby_defined(link, nearby)
        if link is not None:
            self._outputs[position] = link
        return link is not None

    def must_stay(self, op: Op) -> bool:
        """Whether the target may need a counterpart of this op of the source, even if no result depends on it."""
        return op in self.source.effects or not (op in self.source.opaque or is_pure(op))

    def unmatched(self) -> list[UnsupportedOp]:
        """The ops that need a counterpart and have none."""
        faults = [fault for op, fault in self.target.opaque.items() if op not in self._defined]
        for op in theorem.must_stay(self.context):
            if op not in self._paired:
                faults.append(self.source.opaque.get(op) or UnsupportedOp(op, "it may stop the program"))
        return faults

    def not_shown_defined(self) -> Iterator[Undecided]:
        """Tries the remaining ops of the target, with all the cuts, and yields each failure."""
        sources, whole = list(self.source.orders), None
        for op in (op for op in self.target.orders if op not in self._defined and op not in self._excused):
            self.context.facts.solver.check_time()
            self.tactics.reader = whole = whole or Reader(
                self.context, self.links.values(), self.cuts.values()
            )
            if (undecided := self._show_defined(op, None, sources)) is not None:
                yield undecided

    def conclude(self) -> Theorem:
        """The theorem. Raises Unmatched if an op lacks its counterpart, and Undecided if another step is missing."""
        if lost := next((op for op in self.failed_assertions if op not in self._paired), None):
            raise Undecided("the assertion is kept", lost.location, [])
        if faults := self.unmatched():
            raise Unmatched(faults)
        if undecided := next(self.not_shown_defined(), None):
            raise undecided
        outputs = [self._outputs[position] for position in sorted(self._outputs)]
        try:
            cuts = [
                reading.cut(self.reader([value]), value) for value in theorem.must_be_finite(self.context)
            ]
            ops = [*self._pairs, *self._defined.values()]
            return theorem.conclude(self.context, outputs, ops, self._theorems, cuts)
        except Rejected as rejected:
            raise Undecided(rejected.reason, None, [rejected.goal] if rejected.goal else []) from None
