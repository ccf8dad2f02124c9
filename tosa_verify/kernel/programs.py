"""A graph together with the meaning of each op. An op without a meaning is known only by its text and operands."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import MappingProxyType

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import ElementType, Graph, Op, TensorType, Type, UnsupportedOp, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.identity import (
    Identities,
    has_effects,
    has_hidden_content,
    is_pure,
    makes_poison,
    tells_zeros_apart,
)
from tosa_verify.kernel.rule import Immutable
from tosa_verify.ops.context import BOOLEAN, Meaning, Requirement, Setting
from tosa_verify.ops.elaborate import elaborate
from tosa_verify.ops.tensors import Index, Tensor, unknown_tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import Sort
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.logic import ge
from tosa_verify.symbolic.terms import Atom, Cond, lift

# Each op has a number, and those of the source are lower than those of the target. Neighbours are `_ROOM` apart,
# which leaves numbers for the ops in their regions.
_ROOM = 1 << 32
SOURCE_START, TARGET_START = _ROOM, 1 << 80


def element_of(kind: Type) -> ElementType | None:
    """The element type of a tensor or a scalar. None if it is not modelled."""
    element = kind.element if isinstance(kind, TensorType) else kind
    return element if isinstance(element, ElementType) and element.kind != "other" else None


def declared_shape(kind: Type, name: str, least: int = 0) -> Index | None:
    """The shape of a type, with a parameter for each `?`. None if the type is not modelled, or has no rank."""
    sizes = kind.shape if isinstance(kind, TensorType) else ()
    if element_of(kind) is None or sizes is None:
        return None
    return tuple(
        variable(f"{name}.dim{axis}", least) if n is None else lift(n) for axis, n in enumerate(sizes)
    )


def with_poison(plain: Tensor, name: str) -> Tensor:
    """`plain`, of which any element may be poison."""
    mask = unknown_tensor(f"poison of {name}", BOOLEAN, plain.shape)
    return Tensor(plain.shape, plain.element, lambda i: build.poison_if(mask.function(i), plain.function(i)))


class Naming:
    """What the two programs share, so that the same op has the same key and the same dynamic sizes in both."""

    def __init__(self) -> None:
        self.identities = Identities()
        self.sizes: dict[Hashable, str] = {}


class Elaboration:
    """Gives each op of a graph its meaning in turn.

    `start` is the number of its first op. `may_arrive_poisoned` says which values that come from outside, as
    an argument or from an op without a meaning, may be poison.
    """

    def __init__(
        self,
        graph: Graph,
        inputs: Sequence[Tensor],
        setting: Setting,
        naming: Naming,
        start: int = SOURCE_START,
        may_arrive_poisoned: Callable[[Value], bool] = lambda _: False,
    ) -> None:
        self.graph, self._setting, self._naming = graph, setting, naming
        self._may_arrive_poisoned = may_arrive_poisoned
        self.tensors = dict(zip(graph.inputs, inputs, strict=False))
        self.ranked = {
            v: tensor for v, tensor in self.tensors.items() if declared_shape(v.type, "") is not None
        }
        self.meanings: dict[Op, Meaning] = {}
        self.opaque: dict[Op, UnsupportedOp] = {}
        self.keys: dict[Op, Hashable] = {}
        self.effects: dict[Op, int] = {}
        self.numbers = {op: start + position * _ROOM for position, op in enumerate(graph.ops)}
        self.uses = {op: op.uses() for op in graph.ops}
        self.poisoned = set(filter(may_arrive_poisoned, graph.inputs))
        self._has_stored_poison = False
        self._makers: dict[Atom, UnsupportedOp] = {}
        self._seen: Counter[Hashable] = Counter()

    def requirements(self, opaque: Mapping[int, UnsupportedOp] = {}) -> Iterator[Requirement]:
        """Gives each op its meaning in turn, and yields its conditions on sizes.

        This is a generator so that the caller can assume or prove an op's conditions before the next op relies on
        them. The ops at the positions in `opaque` get no meaning.
        """
        for position, op in enumerate(self.graph.ops):
            # An op's unknowns have the same names each time that the graph is read.
            serial = self.numbers[op]
            self._setting.serial = itertools.count(serial)
            self._follow_poison(op)
            try:
                if position in opaque:
                    raise opaque[position]
                meaning = elaborate(op, self.ranked, self._setting)
                if op.regions and has_effects(op):
                    raise UnsupportedOp(op, "an effect inside a region is not modelled")
            except UnsupportedOp as fault:
                yield from self._operands_are_not_empty(op)
                self._name_only(op, fault, serial)
                continue
            yield from meaning.requirements
            self.meanings[op], self.keys[op] = meaning, self._naming.identities.key(op, with_types=False)
            if not is_pure(op):  # an assertion keeps its place among the effects
                self.keys[op] = len(self.effects), self.keys[op]
            for values in (self.ranked, self.tensors):
                values.update(zip(op.results, meaning.results, strict=True))

    def makers_of_sizes(self, cond: Cond) -> tuple[UnsupportedOp, ...]:
        """For each size in `cond` that comes from an opaque op, the reason why that op has no meaning."""
        return tuple(self._makers[size] for size in cond.variables if size in self._makers)

    def _follow_poison(self, op: Op) -> None:
        # An effect may leave poison in a variable, where any later one may find it.
        may_load_poison = self._has_stored_poison and not is_pure(op)
        if makes_poison(op) or may_load_poison or not self.poisoned.isdisjoint(self.uses[op]):
            self.poisoned.update(op.results)
            self._has_stored_poison |= not is_pure(op)

    def _operands_are_not_empty(self, op: Op) -> Iterator[Requirement]:
        """TOSA forbids empty tensors, so this much is known even of a TOSA op without a meaning."""
        for value in op.operands if BUILT_IN.least_size(op) else ():
            for axis, size in enumerate(self.tensors[value].shape):
                if size.value is None and size.range[0] < 1:
                    yield Requirement(op, f"operand size >= 1 (axis {axis})", ge(size, 1))

    def _name_only(self, op: Op, fault: UnsupportedOp, serial: int) -> None:
        """Treats an op as opaque: its results become unknown tensors, and it gets a key by which it can be paired."""
        self.opaque[op] = fault
        key = self._naming.identities.key(op, with_types=True)
        self._seen[key] += 1
        label: Hashable = (key, self._seen[key])
        if not is_pure(op):
            label = self.effects[op] = len(self.effects)
        is_static = all(not isinstance(v.type, TensorType) or v.type.is_static for v in op.results)
        # An op with hidden content equals no other. If an op has dynamic results or an effect, its key also has its
        # position, so that the nth such op of the source pairs only with the nth of the target.
        self.keys[op] = (
            object() if has_hidden_content(op) else key if is_static and is_pure(op) else (label, key)
        )
        self.poisoned.update(filter(self._may_arrive_poisoned, op.results))
        for position, value in enumerate(op.results):
            name = self._naming.sizes.setdefault((label, position), f"{op.label}#{len(self._naming.sizes)}")
            shape, element = declared_shape(value.type, name, BUILT_IN.least_size(op)), element_of(value.type)
            name = f"result {serial}.{position}"
            unknown = unknown_tensor(name, element or BOOLEAN, shape or ())
            if value in self.poisoned:
                unknown = with_poison(unknown, name)
            unknown.unfolding = self._setting.unfolding
            self.tensors[value] = unknown
            if shape is not None:
                self.ranked[value] = unknown
                self._makers |= {size.atom: fault for size in shape if size.atom is not None}


class Program(Immutable):
    """What is known of a graph, all of whose ops have been elaborated. Its elements are read through a `Reader`."""

    graph: Graph
    shapes: Mapping[Value, Index]  # of the values that have a modelled type and a rank
    sorts: Mapping[Value, Sort]
    places: Mapping[Value, int]  # in the order in which the values are defined
    producers: Mapping[Value, Op]
    uses: Mapping[Op, tuple[Value, ...]]  # with the values that an op's regions capture
    needs: Mapping[
        Op, tuple[Value, ...]
    ]  # the uses that its results seem to depend on. No rule relies on it.
    keys: Mapping[Op, Hashable]  # ops with equal keys give equal results on equal operands
    numbers: Mapping[Op, int]
    orders: Mapping[
        Op, int
    ]  # the numbers of the ops that have a meaning, which their checks and choices carry
    opaque: Mapping[Op, UnsupportedOp]  # the ops that have none, and why
    effects: Mapping[Op, int]  # the place of each op that may have an effect among those
    reducing: frozenset[Op]
    poisoned: frozenset[Value]  # these may be poison
    tells_zeros_apart: bool  # whether any of its ops does

    def __init__(self, read: Elaboration) -> None:
        mappings: dict[str, dict[object, object]] = {
            "shapes": {value: tensor.shape for value, tensor in read.ranked.items()},
            "sorts": {value: tensor.sort for value, tensor in read.tensors.items()},
            "places": {value: place for place, value in enumerate(read.tensors)},
            "producers": {value: op for op in read.graph.ops for value in op.results},
            "orders": {op: meaning.order for op, meaning in read.meanings.items()},
            **{name: dict(getattr(read, name)) for name in ("uses", "keys", "numbers", "opaque", "effects")},
        }
        mappings["needs"] = mappings["uses"] | {
            op: tuple(value for value in read.uses[op] if value not in meaning.ignored)
            for op, meaning in read.meanings.items()
            if meaning.ignored
        }
        self._set(**{name: MappingProxyType(mapping) for name, mapping in mappings.items()})
        reducing = frozenset(op for op, meaning in read.meanings.items() if meaning.reduces)
        self._set(graph=read.graph, reducing=reducing, poisoned=frozenset(read.poisoned))
        self._set(tells_zeros_apart=any(map(tells_zeros_apart, read.graph.ops)))

    def is_unwritten(self, value: Value) -> bool:
        """Whether it is the result of a `tensor.empty`."""
        op = self.producers.get(value)
        return op is not None and BUILT_IN.role(op) is Role.UNWRITTEN and op in self.orders

    def constant(self, value: Value) -> Op | None:
        """The op that makes this value, if it is a constant. `tensor.empty` is not one."""
        op = self.producers.get(value)
        is_constant = op is not None and op in self.orders and not self.uses[op]
        return op if is_constant and not self.is_unwritten(value) else None

    def has_floats(self) -> bool:
        made = (value for op in self.graph.ops for inner in op.walk() for value in inner.results)
        elements = (element_of(value.type) for value in itertools.chain(self.graph.inputs, made))
        return any(element is not None and element.is_float for element in elements)
