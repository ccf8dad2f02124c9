"""A graph with the meaning of each op. An op that has none is known by its name and its operands alone."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence

from tosa_verify.ir import ElementType, Graph, Op, OpFault, TensorType, Type, UnsupportedOp, Value
from tosa_verify.ir.opdefs import OPDEFS, check_declaration
from tosa_verify.kernel.identity import Identities, has_hidden_content, is_pure, makes_poison
from tosa_verify.ops.context import BOOLEAN, Meaning, Requirement, Setting
from tosa_verify.ops.elaborate import elaborate
from tosa_verify.ops.tensors import Index, Tensor, unknown_tensor
from tosa_verify.scalar import build
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.terms import ZERO, lift


def element_of(kind: Type) -> ElementType | None:
    """None if it is not modelled."""
    element = kind.element if isinstance(kind, TensorType) else kind
    return element if isinstance(element, ElementType) and element.kind != "other" else None


def declared_shape(kind: Type, name: str) -> Index | None:
    """With a parameter for each `?`. None for a type that is not modelled, or has no rank."""
    sizes = kind.shape if isinstance(kind, TensorType) else ()
    if element_of(kind) is None or sizes is None:
        return None
    return tuple(variable(f"{name}.dim{axis}", 1) if n is None else lift(n) for axis, n in enumerate(sizes))


def _with_poison(plain: Tensor, name: str) -> Tensor:
    mask = unknown_tensor(f"poison of {name}", BOOLEAN, plain.shape)
    return Tensor(plain.shape, plain.element, lambda i: build.poison_if(mask.function(i), plain.function(i)))


def has_effects(op: Op) -> bool:
    """Other than assertions, which are checks."""
    inside = (inner for inner in op.walk() if not inner.regions)
    return any(not is_pure(inner) and inner.name != "cf.assert" for inner in inside)


class Naming:
    """What the two programs share, so that the same op has the same key and the same dynamic sizes in both."""

    def __init__(self) -> None:
        self.identities = Identities()
        self.sizes: dict[Hashable, str] = {}


class Program:
    """`tensors` has the values of a modelled type and rank. `handles` has every value, for telling which are equal.

    Ops with equal `keys` give equal results on equal operands.
    """

    def __init__(self, graph: Graph, inputs: Sequence[Tensor], setting: Setting, naming: Naming) -> None:
        self.graph, self._setting, self._naming = graph, setting, naming
        self.handles = dict(zip(graph.inputs, inputs, strict=False))
        self.tensors = {
            value: t for value, t in self.handles.items() if declared_shape(value.type, "") is not None
        }
        self.meanings: dict[Op, Meaning] = {}
        self.opaque: dict[Op, UnsupportedOp] = {}
        self.keys: dict[Op, Hashable] = {}
        self.effects: dict[Op, int] = {}
        self.uses = {op: op.uses() for op in graph.ops}
        self.producers = {value: op for op in graph.ops for value in op.results}
        self.sees_poison: set[Op] = set()  # the results of these may be poison
        self.takes_as_not_empty = False  # it computes with a dynamic result of an op without a meaning
        self._seen: Counter[Hashable] = Counter()

    def requirements(self, opaque: Mapping[int, UnsupportedOp] = {}) -> Iterator[Requirement]:
        """Gives each op its meaning, once the requirements of those before it have been dealt with.

        The ops at the positions in `opaque` get none.
        """
        first, has_stored_poison = next(self._setting.serial), False
        for position, op in enumerate(self.graph.ops):
            # An op's unknowns have the same names each time that the graph is read.
            serial = first + (position << 32)
            self._setting.serial = itertools.count(serial + 1)
            # An effect may leave poison in a variable, where any later one may find it.
            may_load_poison = has_stored_poison and not is_pure(op)
            takes_poison = any(self.producers.get(value) in self.sees_poison for value in self.uses[op])
            if makes_poison(op) or may_load_poison or takes_poison:
                self.sees_poison.add(op)
                has_stored_poison |= not is_pure(op)
            try:
                if position in opaque:
                    raise opaque[position]
                meaning = elaborate(op, self.tensors, self._setting)
                if op.regions and has_effects(op):
                    raise UnsupportedOp(op, "an effect inside a region is not modelled")
            except UnsupportedOp as fault:
                self._name_only(op, fault, serial)
                continue
            self.takes_as_not_empty |= any(map(self._may_be_empty, self.uses[op]))
            yield from meaning.requirements
            self.meanings[op], self.keys[op] = meaning, self._naming.identities.key(op, with_types=False)
            if not is_pure(op):  # an assertion keeps its place among the effects
                self.keys[op] = len(self.effects), self.keys[op]
            for values in (self.tensors, self.handles):
                values.update(zip(op.results, meaning.results, strict=True))

    def _name_only(self, op: Op, fault: UnsupportedOp, serial: int) -> None:
        self.opaque[op] = fault
        key = self._naming.identities.key(op, with_types=True)
        self._seen[key] += 1
        label: Hashable = (key, self._seen[key])
        if not is_pure(op):
            label = self.effects[op] = len(self.effects)
        is_static = all(not isinstance(v.type, TensorType) or v.type.is_static for v in op.results)
        # Two ops that are not the same one must not share their dynamic sizes, nor two effects their place.
        self.keys[op] = (
            object() if has_hidden_content(op) else key if is_static and is_pure(op) else (label, key)
        )
        for position, value in enumerate(op.results):
            name = self._naming.sizes.setdefault((label, position), f"{op.label}#{len(self._naming.sizes)}")
            shape, element = declared_shape(value.type, name), element_of(value.type)
            name = f"result {serial}.{position}"
            unknown = unknown_tensor(name, element or BOOLEAN, shape or ())
            if op in self.sees_poison:
                unknown = _with_poison(unknown, name)
            unknown.unfolding = self._setting.unfolding
            self.handles[value] = unknown
            if shape is not None and not any(size is ZERO for size in shape):
                self.tensors[value] = unknown

    def _may_be_empty(self, value: Value) -> bool:
        is_dynamic = isinstance(value.type, TensorType) and not value.type.is_static
        return is_dynamic and self.producers.get(value) in self.opaque

    def has_floats(self) -> bool:
        made = (value for op in self.graph.ops for inner in op.walk() for value in inner.results)
        elements = (element_of(value.type) for value in itertools.chain(self.graph.inputs, made))
        return any(element is not None and element.is_float for element in elements)

    def is_empty(self, value: Value) -> bool:
        op = self.producers.get(value)
        return op in self.meanings and op.name == "tensor.empty"

    def constant(self, value: Value) -> Op | None:
        """The op that makes it out of nothing, if there is one."""
        op = self.producers.get(value)
        return op if op in self.meanings and not self.uses[op] and not self.is_empty(value) else None

    def is_plain(self, op: Op) -> bool:
        """Whether an op without a meaning is at least as it is declared."""
        try:
            check_declaration(op, self._setting.spec)
        except OpFault:
            return False
        return True

    def must_stay(self, op: Op) -> bool:
        """Whether the other program needs its counterpart, even if no result depends on it."""
        return op in self.effects or not (op in self.opaque or is_pure(op))

    def telling_zeros_apart(self, *, outputs: bool) -> set[Tensor]:
        """The values in which the sign of a zero may matter."""
        found = set(self.graph.outputs if outputs else ())
        for op in reversed(self.graph.ops):
            observes = op not in self.meanings or any(
                OPDEFS[inner.name].tells_zeros_apart for inner in op.walk()
            )
            if observes or not found.isdisjoint(op.results):
                found.update(self.uses[op])
        return {self.handles[value] for value in found if value in self.handles}
