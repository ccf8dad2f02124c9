"""What a proof may assume: that the parameters make the source legal, and that certain inputs are not poison."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Graph, Op, TensorType, Value
from tosa_verify.kernel.identity import may_reduce
from tosa_verify.kernel.problem import Problem, input_name
from tosa_verify.kernel.programs import SOURCE_START, Elaboration, Naming, Program, element_of, with_poison
from tosa_verify.kernel.rule import Immutable
from tosa_verify.ops.context import BOOLEAN, BrokenCondition, Requirement, Setting, evident
from tosa_verify.ops.tensors import Tensor, unknown_tensor
from tosa_verify.smt.facts import Facts, defined, narrow
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.graphs import formulas_in
from tosa_verify.symbolic.logic import all_of, ge
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import FALSE, TRUE, ZERO, Atom, Cond, Expr, product

Condition = Requirement | Cond


def _reduced(graph: Graph) -> set[Value]:
    """The tensors that go into a reduction."""
    found: set[Value] = set()
    for op in reversed(graph.ops):
        if any(map(may_reduce, op.walk())) or not found.isdisjoint(op.results):
            found.update(op.uses())
    return {value for value in found if isinstance(value.type, TensorType)}


def poison_from_outside(problem: Problem, graph: Graph) -> Callable[[Value], bool]:
    """Returns a test for whether an argument of the graph, or a result of an opaque op, may be poison.

    TOSA has no poison, so a source with a TOSA op is never given any. If the source has no ops, the target's ops
    decide.

    In other programs any such value may be poison, except a tensor that goes into a reduction. A pass may pad a
    reduction, which then reads more of the tensor's elements, and that would be wrong if they could be poison.
    """
    if problem.takes_poison is not None:
        return lambda _: bool(problem.takes_poison)
    ops = problem.source.ops or problem.target.ops
    if any(BUILT_IN.follows_tosa(inner) for op in ops for inner in op.walk()):
        return lambda _: False
    reduced = _reduced(graph)
    return lambda value: value not in reduced


def input_tensors(problem: Problem, shapes: Sequence[Sequence[Expr]]) -> list[Tensor]:
    tensors, may_be_poison = [], poison_from_outside(problem, problem.source)
    for position, (value, shape) in enumerate(zip(problem.source.inputs, shapes, strict=True)):
        name, element = input_name(position), element_of(value.type) or BOOLEAN
        tensor = unknown_tensor(name, element, shape, finite=problem.assume_finite)
        tensors.append(with_poison(tensor, name) if may_be_poison(value) else tensor)
    return tensors


def read_source(
    problem: Problem,
    graph: Graph,
    shapes: Sequence[Sequence[Expr]],
    naming: Naming,
    holds: Callable[[Cond], bool],
) -> tuple[Setting, Elaboration]:
    """Prepares the `Elaboration` of the source. With `floats="real"` nothing rounds, so no op gets a choice."""
    counts, with_freedoms = list(map(product, shapes)), problem.floats == "ieee"
    setting = Setting(
        problem.spec, BUILT_IN, problem.assume_finite, holds, counts, with_freedoms=with_freedoms
    )
    inputs = input_tensors(problem, shapes)
    return setting, Elaboration(
        graph, inputs, setting, naming, SOURCE_START, poison_from_outside(problem, graph)
    )


def computable(graph: Graph) -> list[Cond]:
    """For each op, the condition that no formula in it divides by zero."""
    return [all_of(map(defined, formulas_in(op))) for op in graph.ops]


def _at_both_ends(cond: Cond) -> Cond:
    """Turns a condition on all the iterations of a loop into one on the first and the last iteration.

    An assumption cannot have a quantifier, so only these two instances are assumed.
    """
    return all_of([_at_one_end(cond, is_last=False), _at_one_end(cond, is_last=True)])


def _at_one_end(cond: Cond, *, is_last: bool) -> Cond:
    """The condition in the first, or the last, iteration of each loop.

    Outer loops are fixed first, since the length of an inner loop may depend on them, as that of a partial tile
    does.
    """
    while loops := {variable for variable in cond.variables if variable.args}:
        outermost = (loop for loop in loops if loops.isdisjoint(loop.args[0].variables))
        cond = Substitution({loop: loop.args[0] - 1 if is_last else ZERO for loop in outermost})(cond)
    return cond


def _conditions(problem: Problem, source: Elaboration) -> list[Condition]:
    """Elaborates `source`, and returns the conditions under which it is legal. Raises IllegalOp if one is plainly
    false.
    """
    conditions: list[Condition] = [ge(size, 0) for shape in problem.shapes for size in shape]
    if problem.parameters:
        conditions += [defined(size) for shape in problem.shapes for size in shape]
        conditions += computable(source.graph)
    for requirement in source.requirements():
        if requirement.cond is FALSE:
            raise BrokenCondition(requirement.op, requirement.text)
        if requirement.cond is not TRUE:
            conditions.append(requirement._replace(cond=_at_both_ends(requirement.cond)))
    return conditions


def source_conditions(problem: Problem) -> list[Condition]:
    """The conditions under which the source is legal. Raises OpFault if one of its ops is illegal or has no meaning."""
    source = read_source(problem, problem.source, problem.shapes, Naming(), evident)[1]
    conditions = _conditions(problem, source)
    for fault in source.opaque.values():
        raise fault
    return conditions


def conds_of(conditions: Sequence[Condition]) -> list[Cond]:
    return [c.cond if isinstance(c, Requirement) else c for c in conditions]


class Assumptions(Immutable):
    """The source's `conditions` and the assumptions of the rule's author, as `facts` for the solver.

    Raises IllegalOp if a condition of the source is plainly false.

    A simple condition such as `N >= 1` is not kept as a fact. It is built into the parameter, as its range.
    `narrowed` maps each parameter of the problem to the formula that stands for it in the facts.
    """

    problem: Problem
    source: Program
    conditions: tuple[Condition, ...]
    facts: Facts
    narrowed: Mapping[Atom, Expr]
    _naming: Naming
    _setting: Setting
    _source: Elaboration

    def __init__(self, problem: Problem, solver: Solver) -> None:
        naming = Naming()
        holds = evident if problem.parameters else Facts(solver, (), ()).holds
        setting, source = read_source(problem, problem.source, problem.shapes, naming, holds)
        conditions = _conditions(problem, source)
        assumed = [*problem.assumptions, *map(defined, problem.assumptions)]
        conds, narrowed = narrow([*conds_of(conditions), *assumed], problem.parameters)
        free = [formula for formula in dict.fromkeys(narrowed.values()) if formula.value is None]
        self._set(problem=problem, source=Program(source), conditions=tuple(conditions))
        self._set(facts=Facts(solver, conds, free), narrowed=MappingProxyType(narrowed))
        self._set(_naming=naming, _setting=setting, _source=source)

    def always_holds(self, assertion: Op) -> bool:
        """Whether the condition of an assertion simplifies to true, without any assumption."""
        meaning = self._source.meanings[assertion]
        return not meaning.computed and all(each.cond is TRUE for each in meaning.requirements)
