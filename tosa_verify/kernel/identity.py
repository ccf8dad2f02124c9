"""When two ops are the same op, so that equal operands give equal results."""

from __future__ import annotations

import itertools
import re
import struct
from collections.abc import Hashable
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.arith.affine import is_ceildiv_of_a_map
from tosa_verify.dialects.poison import may_make_poison, mentions_poison
from tosa_verify.ir import Block, Graph, Op, Opaque, OpaqueType, TensorType, Type, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.mlir.attributes import UNPARSED

# Matches a constant whose elements are unknown. Inside longer text, a resource whose data was found has been replaced
# by a digest, so one that still has its quoted name is unknown too.
_HIDDEN = re.compile(r'^dense_resource|^opaque<|dense_resource<"|__elided__')


def is_pure(op: Op) -> bool:
    """Whether it surely has no effect but its results, and so may be moved, merged or dropped."""
    for inner in op.walk():
        opdef = BUILT_IN.get(inner.name)
        # Text that was not parsed may hold any op, and a value of an unknown type may be memory.
        if opdef is None or not opdef.traits.pure or UNPARSED in inner.attributes:
            return False
        if any(isinstance(value.type, OpaqueType) for value in (*inner.operands, *inner.results)):
            return False
    return bool(op.results)


def has_effects(op: Op) -> bool:
    """Whether it, or an op in it, may have an effect. An assertion does not count, since it is modelled as a check."""
    inside = (inner for inner in op.walk() if not inner.regions)
    return any(not is_pure(inner) and BUILT_IN.role(inner) is not Role.ASSERTION for inner in inside)


def may_reduce(op: Op) -> bool:
    """Whether an element of its results may combine many elements of an operand."""
    iterators = op.attributes.get("iterator_types")
    if isinstance(iterators, tuple):
        return "reduction" in iterators
    return op.name in BUILT_IN and BUILT_IN[op.name].traits.reduces


def tells_zeros_apart(op: Op) -> bool:
    """Whether the sign of a zero operand may change more than the sign of a zero result."""
    return any(
        inner.name not in BUILT_IN or BUILT_IN[inner.name].traits.tells_zeros_apart for inner in op.walk()
    )


def reads_bits_of_nans(op: Op) -> bool:
    """Whether it, or an op in it, can see the sign or payload of a NaN. An unknown op is judged by its name."""
    return any(
        BUILT_IN[inner.name].traits.reads_bits
        if inner.name in BUILT_IN
        else inner.name.endswith(("bitcast", "copysign"))
        for inner in op.walk()
    )


def makes_poison(op: Op) -> bool:
    """Whether it, or an op in it, may give poison even if no operand is poison."""

    return any(
        may_make_poison(inner)
        or (UNPARSED in inner.attributes and mentions_poison(str(inner.attributes[UNPARSED])))
        for inner in op.walk()
    )


def makes_garbage(op: Op) -> bool:
    """Whether it is or holds a `tensor.empty`, so that two runs of it may give different elements."""
    return any(BUILT_IN.role(inner) is Role.UNWRITTEN for inner in op.walk())


def hides_content(text: str) -> bool:
    """Whether the text has a constant without its elements. Two such constants may print alike and still differ."""
    return _HIDDEN.search(text) is not None


def has_hidden_content(op: Op) -> bool:
    texts = (
        value.text for inner in op.walk() for value in inner.attributes.values() if isinstance(value, Opaque)
    )
    return any(map(hides_content, texts))


class _Names:
    """Numbers the values in an op's regions: outer ones by their position, and the regions' own from -1 down."""

    def __init__(self, outer: dict[Value, int]) -> None:
        self._numbers, self._own = outer, itertools.count(-1, -1)

    def define(self, values: tuple[Value, ...]) -> None:
        self._numbers.update(zip(values, self._own, strict=False))

    def of(self, values: tuple[Value, ...]) -> tuple[int, ...]:
        return tuple(self._numbers[value] for value in values)


class Identities:
    """Computes the keys of ops. Ops with equal keys do the same. Each constant's array is hashed only once."""

    def __init__(self) -> None:
        self._digests: dict[int, tuple[Any, bytes]] = {}
        self._texts: dict[int, tuple[Any, Hashable]] = {}
        self._keys: dict[tuple[Op, bool], Hashable] = {}

    def content(self, array: Any) -> bytes:
        """A hash of an array's elements in order, whatever its shape."""
        if id(array) not in self._digests:
            import hashlib  # it loads OpenSSL, which a program of splats does not need

            digest = hashlib.sha256(np.ascontiguousarray(array).data).digest() + array.dtype.str.encode()
            self._digests[id(array)] = array, digest
        return self._digests[id(array)][1]

    def key(self, op: Op, *, with_types: bool) -> Hashable:
        """The op's key. Without `with_types`, it leaves out declared shapes and quantisation, which no meaning
        depends on.
        """
        if (op, with_types) not in self._keys:
            outer = {value: position for position, value in enumerate(op.uses())} if op.regions else {}
            typed = with_types or BUILT_IN[op.name].traits.shaped_by_type
            self._keys[op, with_types] = self._op(op, _Names(outer), typed)
        return self._keys[op, with_types]

    def of_graph(self, graph: Graph) -> Hashable:
        return self._block(Block(graph.inputs, graph.ops, graph.outputs), _Names({}))

    def _op(self, op: Op, names: _Names, with_types: bool) -> Hashable:
        attributes = tuple(sorted((name, self._attribute(value)) for name, value in op.attributes.items()))
        results = tuple(value.type if with_types else _element(value.type, True) for value in op.results)
        operands = tuple(_element(value.type, not with_types) for value in op.operands)
        # The reader turns several spellings into one op. An attribute that is not understood may mean something else
        # in each, so the key then has the name that was written.
        is_doubtful = any(isinstance(v, Opaque) for name, v in op.attributes.items() if name != "values")
        return (
            op.label if is_doubtful else op.name,
            is_ceildiv_of_a_map(op),  # it is lowered differently from `arith.ceildivsi`
            attributes,
            operands,
            results,
            tuple(self._block(block, names) for block in op.regions),
        )

    def _block(self, block: Block, names: _Names) -> Hashable:
        names.define(block.arguments)
        steps = []
        for op in block.ops:
            steps.append((names.of(op.operands), self._op(op, names, True)))
            names.define(op.results)
        return tuple(value.type for value in block.arguments), tuple(steps), names.of(block.results)

    def _attribute(self, value: Any) -> Hashable:
        if isinstance(value, np.ndarray):
            return value.shape, self.content(value)
        if isinstance(value, tuple | list):
            return tuple(map(self._attribute, value))
        if isinstance(value, float):  # by its bits, since 0.0 == -0.0, and all NaNs have one text
            return "float", struct.pack("d", value)
        # By its text, since 1 == True. Thousands of ops may share one affine map, whose text is slow to make.
        if id(value) not in self._texts:
            self._texts[id(value)] = value, (type(value).__name__, repr(value))
        return self._texts[id(value)][1]


def _element(kind: Type, as_storage: bool) -> Hashable:
    if isinstance(kind, TensorType):
        return "tensor", kind.element.storage if as_storage else kind.element
    return kind
