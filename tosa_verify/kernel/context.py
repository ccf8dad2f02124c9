"""The two programs that judgements are about. Making a `Context` proves that the target is legal."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Graph, Op, UnsupportedOp, Value
from tosa_verify.kernel.assumptions import Assumptions, computable, poison_from_outside, read_source
from tosa_verify.kernel.legality import Demand, demands, type_demands
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import SOURCE_START, TARGET_START, Elaboration, Program
from tosa_verify.kernel.rule import Goal, Immutable, require
from tosa_verify.kernel.stopping import horizons, likely_counterparts, may_stop, stops_that_narrow
from tosa_verify.ops.context import Meaning, Setting
from tosa_verify.ops.tensors import Tensor
from tosa_verify.results import FINITE_OPERAND, ONE_ZERO, ZERO_SUM
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import Freedom, Term
from tosa_verify.smt.facts import Facts
from tosa_verify.symbolic.graphs import map_graph
from tosa_verify.symbolic.logic import all_of, ge
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE, Atom, Cond, Expr, Node


def described(op: Op) -> str:
    """How a reliance names an op."""
    return f"{op.label} at line {op.location.line}" if op.location else op.label


def is_of_source(freedom: Freedom) -> bool:
    return SOURCE_START <= freedom.order < TARGET_START


def _have_a_part_in_common(source: Graph, target: Graph) -> bool:
    in_source = {*source.inputs, *source.ops, *(value for op in source.ops for value in op.results)}
    return not in_source.isdisjoint(
        (*target.inputs, *target.ops, *(value for op in target.ops for value in op.results))
    )


class Context(Immutable):
    """The source and the target, once the target is proved legal.

    Legal means that each op meets its conditions on sizes and types, and that the results keep their shapes. If that
    is not proved, the constructor raises Rejected. It calls `watch` with each such demand before it tries to prove
    it.
    """

    problem: Problem
    assumptions: Assumptions
    facts: Facts
    source: Program
    target: Program
    simplify: Simplifier
    needless: frozenset[Op]  # the source's assertions that cannot fail
    stops_that_narrow: frozenset[int]
    _horizons: dict[Op, int]
    _setting: Setting
    _tensors: dict[Value, Tensor]
    _meanings: dict[Op, Meaning]

    def __init__(self, assumptions: Assumptions, watch: Callable[[Demand], None] = lambda _: None) -> None:
        problem, graph, divisors = assumptions.problem, assumptions.problem.target, []
        self._set(problem=problem, assumptions=assumptions, facts=assumptions.facts)
        setting, source = assumptions._setting, assumptions._source
        if problem.parameters:
            setting, source = self._source_under_its_conditions()
            narrowed = Substitution(assumptions.narrowed)
            # The divisors are collected before narrowing, which may simplify a division away.
            graph, divisors = map_graph(graph, narrowed), list(map(narrowed, computable(graph)))
        elif _have_a_part_in_common(source.graph, graph):
            graph = map_graph(graph, lambda formula: formula)  # each value and each op belongs to one program
        inputs = [source.tensors[value] for value in source.graph.inputs]
        target = Elaboration(
            graph, inputs, setting, assumptions._naming, TARGET_START, poison_from_outside(problem, graph)
        )
        types = () if problem.any_types else type_demands(source.graph, graph, problem.spec)
        for demand in itertools.chain(demands(source, target, divisors), types):
            watch(demand)
            self.require_proved(Goal(demand.name, demand.cond))
        self._set(source=Program(source), target=Program(target))
        self._set(simplify=setting.simplify, _setting=setting)
        self._set(_tensors=source.tensors | target.tensors, _meanings=source.meanings | target.meanings)
        copies = zip(problem.source.ops, source.graph.ops, strict=True)
        assertions = ((old, op) for old, op in copies if op in source.meanings and may_stop(self.source, op))
        self._set(needless=frozenset(op for old, op in assertions if assumptions.always_holds(old)))
        counterparts = likely_counterparts(self.source, self.target, self.needless)
        stops = {self.source.numbers[op] for op in counterparts.values()}
        self._set(_horizons=horizons(self.source, self.target, counterparts))
        self._set(stops_that_narrow=stops_that_narrow(assumptions, stops))

    def horizon(self, op: Op | None) -> int:
        """An op of the target may rely on the checks of the source's ops with a lower number. See `stopping`."""
        return TARGET_START if op is None else self._horizons.get(op, TARGET_START)

    def _source_under_its_conditions(self) -> tuple[Setting, Elaboration]:
        """Elaborates the source a second time. The first time gave its conditions, which now simplify its formulas."""
        problem, first = self.problem, self.assumptions.source
        narrowed = Substitution(self.assumptions.narrowed)
        shapes = [tuple(map(narrowed, shape)) for shape in problem.shapes]
        graph, naming = map_graph(problem.source, narrowed), self.assumptions._naming
        setting, source = read_source(problem, graph, shapes, naming, self.facts.holds)
        opaque = {n: first.opaque[op] for n, op in enumerate(problem.source.ops) if op in first.opaque}
        for _ in source.requirements(opaque):
            self.facts.solver.check_time()
        for position, op in enumerate(graph.ops):
            if (
                op in source.opaque and position not in opaque
            ):  # its conditions are assumed, so it needs a meaning
                raise UnsupportedOp(op, source.opaque[op].reason)
        return setting, source

    def program_of(self, item: Value | Op) -> Program:
        is_sources = item in self.source.places if isinstance(item, Value) else item in self.source.keys
        return self.source if is_sources else self.target

    def holds(self, cond: Cond, guard: Cond = TRUE, name: str = "a step") -> bool:
        """Whether the solver proves a condition on indices and parameters. False means only that it did not."""
        return self.facts.solver.proves(cond, self.facts.conds, guard, name)

    def require_proved(self, goal: Goal) -> None:
        require(self.holds(goal.claim, goal.guard, goal.name), goal.name, goal)

    def not_empty(self, extents: Iterable[Expr]) -> Cond:
        """The condition that a box with these extents has a point. It is TRUE if that is proved."""
        conds = (ge(extent, 1) for extent in extents)
        return all_of(cond for cond in conds if not self.holds(cond))

    def has_values(self, nodes: Iterable[Node], scope: Collection[Atom], guard: Cond) -> bool:
        """Whether each index variable in `nodes` has at least one value, given `guard` and that those in `scope` have
        one.

        Rules need this because a premise about all values of a variable says nothing if its range is empty. For `N =
        0`, "for all `i < N`, 1 = 2" is true.
        """
        others = {variable for node in nodes for variable in node.variables} - set(scope)
        have_ranges = all(variable.range[0] <= variable.range[1] for variable in others)
        return have_ranges and self.has_a_point((variable for variable in others if variable.args), guard)

    def has_a_point(self, box: Iterable[Atom], guard: Cond) -> bool:
        """Whether the box is proved not to be empty where `guard` holds.

        Each extent is proved positive by itself. One extent may mention another variable of the box, and a single
        query about both would take for granted that this variable has a value.
        """
        return all(self.holds(self.not_empty([variable.args[0]]), guard) for variable in box)

    def finite_operand(self, freedom: Freedom, position: int) -> str:
        """The reliance that an operand of a float sum is finite."""
        op = self._setting.sums[freedom].op
        port = BUILT_IN[op.name].operands[min(position, len(BUILT_IN[op.name].operands) - 1)]
        return f"{FINITE_OPERAND}: {f'operand {position}' if port.variadic else port.name} of {described(op)}"

    def padded_operand(self, freedom: Freedom) -> int | None:
        """The position of the operand that the op of this float sum may multiply by zero padding."""
        return self._setting.sums[freedom].padded

    def any_operand_element(self, freedom: Freedom, position: int) -> Term:
        """An arbitrary element of an operand of the op that forms this float sum, followed back to the inputs."""
        operand = self._setting.sums[freedom].operands[position]
        return operand.at(*operand.anywhere())

    def leaves_zero_sign_open(self, freedom: Freedom) -> bool:
        """Whether this float sum may give a zero either sign. A TOSA sum may; other dialects add as IEEE 754 does."""
        return BUILT_IN.follows_tosa(self._setting.sums[freedom].op)

    def local_bound(self, freedom: Freedom) -> bool | None:
        """The `local_bound` of the op that forms this float sum. None if that kind of op has no such attribute."""
        op = self._setting.sums[freedom].op
        is_declared = "local_bound" in BUILT_IN[op.name].attributes
        return bool(op.attributes.get("local_bound")) if is_declared else None

    @property
    def may_tell_zeros_apart(self) -> bool:
        """Whether an op of the source can, or one that follows an inner problem may."""
        return self.source.tells_zeros_apart or self.problem.is_inner

    @property
    def reliance_on_zero_sums(self) -> str:
        """For a sum whose zero may change its sign, as Replace and Pad can cause. A TOSA sum needs none."""
        return ZERO_SUM if self.may_tell_zeros_apart else ONE_ZERO

    @property
    def ignored_signs_in_an_ieee_sum(self) -> bool:
        """Whether a sum of the source outside TOSA may have been taken to ignore the signs of its zero terms."""
        simplifiers = self.simplify, self.assumptions._setting.simplify
        sums = filter(is_of_source, self._setting.sums)
        return any(each.ignored_signs_in_a_sum for each in simplifiers) and not all(
            map(self.leaves_zero_sign_open, sums)
        )

    def operand_shapes(self, freedom: Freedom) -> list[tuple[Expr, ...]]:
        """The shapes of the operands of the op that forms this float sum."""
        return [operand.shape for operand in self._setting.sums[freedom].operands]

    @property
    def took_sizes_as_small(self) -> bool:
        return self.simplify.took_sizes_as_small or self.assumptions._setting.simplify.took_sizes_as_small
