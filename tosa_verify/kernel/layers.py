"""Proves a network layer by layer, so that a layer that repeats is proved only once.

The witness is a list of *boundaries*. A boundary pairs some values of the source with the values of the target that
replace them. Its *layer* is the problem whose results are those values. The layer's ops are those that compute them,
from the arguments and from the values of earlier boundaries, which are its inputs.

If each layer is proved for all its inputs, then by induction the two values of each pair are equal in every run.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Graph, Op, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.walking import post_order
from tosa_verify.kernel.assumptions import Assumptions
from tosa_verify.kernel.identity import is_pure, makes_garbage, reads_bits_of_nans
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Program, declared_shape, element_of
from tosa_verify.kernel.rule import Derivation, Immutable, require, rule
from tosa_verify.kernel.statements import Replaces, Theorem, stated
from tosa_verify.results import kind_of

Pair = tuple[Value, Value]

# Such an op has no choice, so it gives the same values in each layer that has a copy of it.
_WITHOUT_A_CHOICE = (Role.CONSTANT, Role.COPY, Role.RESHAPE, Role.TRANSPOSE, Role.MOVE, Role.JOIN)


def has_no_choice(op: Op) -> bool:
    return BUILT_IN.role(op) in _WITHOUT_A_CHOICE


def has_a_fixed_shape(value: Value) -> bool:
    shape = declared_shape(value.type, "")
    return shape is not None and all(size.value is not None for size in shape)


class _Side:
    """One of the two programs, as it is divided."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.pairs: dict[Value, Pair] = {}  # the arguments, and the values of the boundaries so far
        self.unplaced = dict.fromkeys(graph.ops)  # the ops that are in no layer yet
        self.producers = {value: op for op in graph.ops for value in op.results}

    def behind(self, roots: Sequence[Value], inputs: dict[Pair, None]) -> tuple[Op, ...]:
        """The ops that compute `roots` from the paired values. The pairs that they read are added to `inputs`.

        The order follows the operands, and not the text, so that two equal layers get the same order.
        """
        values = post_order(roots, lambda value: () if value in self.pairs else self.producers[value].uses())
        inputs.update((self.pairs[value], None) for value in values if value in self.pairs)
        return tuple(dict.fromkeys(self.producers[value] for value in values if value not in self.pairs))


class Layers(Immutable):
    """A problem, divided at `boundaries`. The constructor raises Rejected if the layers would not add up to it.

    `first_like` maps each layer, in order, to the first one that has the same ops on the same types. A last layer
    without results holds the target's ops that no result needs, since they too must be defined.
    """

    problem: Problem
    first_like: Mapping[Problem, Problem]

    def __init__(self, assumptions: Assumptions, boundaries: Sequence[Sequence[Pair]]) -> None:
        problem, poisoned = assumptions.problem, assumptions.source.poisoned
        require(not problem.tolerance, "the values of a pair are equal, and not merely close")
        ops = (*problem.source.ops, *problem.target.ops)
        require(all(map(is_pure, ops)), "no op has an effect or may stop the run, so their order is free")
        require(
            not any(map(reads_bits_of_nans, ops)), "no op sees the bits of a NaN, which a layer may change"
        )
        graphs = _divided(problem, boundaries)
        require(
            _repeats_stay_together(assumptions.source, [source for source, _ in graphs]),
            "the same op on the same operands is in one layer, where it chooses one way",
        )
        computed = {old for source, _ in graphs for old in source.inputs}.difference(problem.source.inputs)
        require(poisoned.isdisjoint(computed), "no poison passes from one layer to the next")

        firsts: dict[Hashable, Problem] = {}
        first_like, identities = {}, assumptions._naming.identities
        for source, target in graphs:
            layer = _layer(problem, source, target, computed, not poisoned.isdisjoint(source.inputs))
            options = (
                layer.takes_poison,
                *(old in layer.finite_results for old in source.outputs),
            )
            key = identities.of_graph(source), identities.of_graph(target), options
            first_like[layer] = firsts.setdefault(key, layer)
        self._set(problem=problem, first_like=MappingProxyType(first_like))


def _divided(problem: Problem, boundaries: Sequence[Sequence[Pair]]) -> list[tuple[Graph, Graph]]:
    """The source and the target of each layer."""
    source, target, graphs = _Side(problem.source), _Side(problem.target), []

    def share(pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            old, new = pair
            require(
                old.type == new.type and has_a_fixed_shape(old), "a pair has one type, with a fixed shape"
            )
            is_only = (
                source.pairs.setdefault(old, pair) == pair and target.pairs.setdefault(new, pair) == pair
            )
            require(is_only, "each value has one partner")

    def add_layer(boundary: Sequence[Pair], unneeded: Sequence[Value] = ()) -> None:
        olds, news = tuple(old for old, _ in boundary), tuple(new for _, new in boundary)
        inputs: dict[Pair, None] = {}
        source_ops, target_ops = source.behind(olds, inputs), target.behind((*news, *unneeded), inputs)
        are_placed_once = (op in source.unplaced or has_no_choice(op) for op in source_ops)
        require(all(are_placed_once), "an op of the source that may have a choice is in one layer only")
        for side, placed in ((source, source_ops), (target, target_ops)):
            for op in placed:
                side.unplaced.pop(op, None)
        graphs.append(
            (
                replace(source.graph, inputs=tuple(old for old, _ in inputs), ops=source_ops, outputs=olds),
                replace(target.graph, inputs=tuple(new for _, new in inputs), ops=target_ops, outputs=news),
            )
        )

    require(len(source.graph.inputs) == len(target.graph.inputs), "both have as many arguments")
    require(len(source.graph.outputs) == len(target.graph.outputs), "both have as many results")
    share(zip(source.graph.inputs, target.graph.inputs, strict=False))
    for boundary in boundaries:
        add_layer(boundary)
        share(boundary)
    results = zip(source.graph.outputs, target.graph.outputs, strict=False)
    require(all(source.pairs.get(old) == (old, new) for old, new in results), "each result is in a boundary")
    add_layer((), [op.results[0] for op in target.unplaced])
    return graphs


def _may_be_float(value: Value) -> bool:
    element = element_of(value.type)
    return element is None or element.is_float


def _has_floats(op: Op) -> bool:
    return any(_may_be_float(value) for inner in op.walk() for value in (*inner.operands, *inner.results))


def _repeats_stay_together(source: Program, layers: Sequence[Graph]) -> bool:
    """Whether no float op, which may have a choice, has the same operands as an equal op of another layer."""
    numbers: dict[Value, Hashable] = {}  # equal for the results of the same op on the same operands
    forms: dict[Hashable, tuple[int, Graph]] = {}
    for layer in layers:
        # A layer's proof does not know that two inputs are equal, or that an input equals a value of the layer.
        inputs = [numbers.get(value, value) for value in layer.inputs if _may_be_float(value)]
        if len(set(inputs)) < len(inputs):
            return False
        for op in layer.ops:
            operands = (numbers.get(value, value) for value in source.uses[op])
            form = op if makes_garbage(op) else (source.keys[op], *operands)
            number, first = forms.setdefault(form, (len(forms), layer))
            if first is not layer and not has_no_choice(op) and _has_floats(op):
                return False
            numbers.update((value, (number, position)) for position, value in enumerate(op.results))
            if any(numbers[value] in inputs for value in op.results):
                return False
    return True


def _layer(
    problem: Problem, source: Graph, target: Graph, handed_on: Collection[Value], takes_poison: bool
) -> Problem:
    """`handed_on` are the values that a later layer takes as inputs.

    Under `assume_finite` that layer takes them to be finite, so this one must show that they are.
    """
    used_further = frozenset(old for old in source.outputs if old in handed_on)
    return replace(
        problem,
        source=source,
        target=target,
        shapes=tuple(declared_shape(old.type, "") or () for old in source.inputs),
        parameters=(),
        assumptions=(),
        is_inner=True,  # its inputs may be computed values, and its results are used further
        finite_results=used_further if problem.assume_finite else frozenset(),
        takes_poison=takes_poison,
    )


def names_no_op(reliances: Iterable[str]) -> bool:
    return all(reliance == kind_of(reliance) for reliance in reliances)


@rule
def layer_by_layer(layers: Layers, theorems: Sequence[Theorem]) -> Derivation[Replaces]:
    """The target may replace the source if each layer is proved, or repeats one that is.

    No theorem may have a reliance that names an op, since it would not name that op's repeats.
    """
    proved = {shown.problem: shown.reliances for shown in (stated(each, Replaces) for each in theorems)}
    require(all(first in proved for first in layers.first_like.values()), "each layer is proved")
    require(not layers.problem.finite_results, "the problem asks nothing more of its results")
    reliances = tuple(dict.fromkeys(reliance for each in proved.values() for reliance in each))
    require(names_no_op(reliances), "no reliance names an op")
    return Derivation(Replaces(layers.problem, reliances), stands_alone=True)
