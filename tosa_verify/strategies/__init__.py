"""A Hypothesis strategy for legal programs of one op. It needs `hypothesis`, which nothing else here imports."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hypothesis import reject
from hypothesis import strategies as st

from tosa_verify.errors import InputError
from tosa_verify.generating.builder import Style, element_of
from tosa_verify.generating.recipes import OPS
from tosa_verify.generating.samples import Sample, Step, generate, type_rows
from tosa_verify.ir import OpFault, Spec
from tosa_verify.mlir import write

__all__ = ["OPS", "Program", "programs"]


@dataclass(frozen=True)
class Program:
    """A function `@main` around one legal op. `parameters` holds its sizes, numeric attributes and zero points."""

    op: str
    dtype: str
    parameters: Mapping[str, int]
    _sample: Sample = field(repr=False, compare=False)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis would otherwise print the private fields too."""
        printer.text(repr(self))

    @property
    def inputs(self) -> list[tuple[tuple[int, ...], str]]:
        """The shape and the element type of each argument."""
        elements = (str(element_of(value)) for value in self._sample.graph.inputs)
        return list(zip(self._sample.shapes, elements, strict=True))

    def mlir(self, llvm: int = 22) -> str:
        """The text for that LLVM's `mlir-opt`. Raises InputError if that version cannot express the op."""
        try:
            return write(self._sample.graph, llvm)
        except OpFault as fault:
            raise InputError(str(fault)) from None


@st.composite
def _programs(draw: st.DrawFn, ops: Sequence[str], style: Style) -> Program:
    name = draw(st.sampled_from(ops))
    sample = generate([Step(name)], lambda _, positions: draw(st.sampled_from(positions)), style)
    if sample is None:
        reject()
    return Program(name, str(sample.types.operand), sample.parameters, sample)


def _can_express(llvm: int, program: Program) -> bool:
    try:
        return bool(program.mlir(llvm))
    except InputError:
        return False


def programs(
    *ops: str,
    spec: str = "1.0",
    dtypes: Sequence[str] | None = None,
    max_size: int = 4,
    llvm: int | None = None,
) -> st.SearchStrategy[Program]:
    """Legal programs of one of `ops`, such as "tosa.conv2d"; without any, of any op in `OPS`.

    `dtypes` limits the element type of the first input. Sizes and attributes are drawn up to `max_size`, and go
    above it only as far as the op's conditions need. With `llvm`, only programs that this version can express
    are drawn. An op on scalars comes in a `linalg.generic`.
    """
    edition = Spec(spec)
    if max_size < 1:
        raise InputError(f"max_size must be at least 1, not {max_size}")
    for name in ops:
        if name not in OPS:
            nearest = difflib.get_close_matches(name, OPS, 1, 0)[0]
            raise InputError(f"no op that can be drawn is called {name!r}; did you mean {nearest!r}?")
    legal = [
        name
        for name in ops or OPS
        if any(dtypes is None or str(element) in dtypes for element in type_rows(name, edition, True))
    ]
    if not legal:
        raise InputError(
            f"{', '.join(ops) or 'any op'} is not legal on {', '.join(dtypes or ()) or 'no type'}"
        )
    style = Style(edition, max_size, None if dtypes is None else tuple(dtypes), listed=True, plain=True)
    drawn = _programs(legal, style)
    return drawn if llvm is None else drawn.filter(partial(_can_express, llvm))
