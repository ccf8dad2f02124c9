"""Values, ops and functions. Values and ops compare by identity and are not changed once built."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from tosa_verify.display import ShownAsHtml
from tosa_verify.errors import Location
from tosa_verify.ir.types import TensorType, Type


@dataclass(frozen=True, slots=True)
class Opaque:
    """An attribute that is known only by its text, with aliases resolved."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(eq=False, slots=True)
class Value:
    """`type` is what the program declares. What an op really computes may contradict it."""

    type: Type
    name: str = ""


@dataclass(eq=False, slots=True)
class Block:
    """A region's body. Its ops may use outer values; `results` are its terminator's operands."""

    arguments: tuple[Value, ...]
    ops: tuple[Op, ...]
    results: tuple[Value, ...]


@dataclass(eq=False, slots=True)
class Op:
    """One operation. `dialects` declares the operands and attributes of those that have a meaning.

    `spelling` is the name that the author wrote, where it differs: a named Linalg op, for one. An op
    `in_expansion` is one of those that together stand for the op of that name.
    """

    name: str
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    regions: tuple[Block, ...] = ()
    location: Location | None = None
    spelling: str | None = None
    in_expansion: bool = False

    @property
    def label(self) -> str:
        return self.spelling or self.name

    def walk(self) -> Iterator[Op]:
        """This op and every op nested in it."""
        yield self
        for block in self.regions:
            for op in block.ops:
                yield from op.walk()

    def uses(self) -> tuple[Value, ...]:
        """The operands, then the outer values that the regions capture."""
        captured: dict[Value, None] = {}
        for block in self.regions:
            local = {*block.arguments, *(result for op in block.ops for result in op.results)}
            used = [*(value for op in block.ops for value in op.uses()), *block.results]
            captured.update((value, None) for value in used if value not in local)
        return (*self.operands, *captured)


@dataclass(eq=False, slots=True)
class Graph(ShownAsHtml):
    """A function: its ops in order of execution.

    `variables` gives the type of each `tosa.variable` that it sees, and its initial value (as `tosa.const`'s
    `values`) or None. `spec` is the version of the specification that its module states, if that is a later one
    than the default. `read_only` has the positions of the inputs that bufferisation may not overwrite, and
    `stated_unwritten` of those that callers are told it does not write.
    """

    name: str
    inputs: tuple[Value, ...]
    ops: tuple[Op, ...]
    outputs: tuple[Value, ...]
    location: Location | None = None
    variables: Mapping[str, tuple[TensorType, Any]] = field(default_factory=dict)
    spec: str | None = None
    read_only: frozenset[int] = frozenset()
    stated_unwritten: frozenset[int] = frozenset()

    @property
    def input_names(self) -> list[str]:
        """For reports, which number the ops: so an input whose name is a number is named by its position."""
        return [
            value.name if value.name.lstrip("%").isidentifier() else f"%arg{position}"
            for position, value in enumerate(self.inputs)
        ]
