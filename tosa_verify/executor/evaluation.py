"""Runs a graph, on whole tensors or at chosen elements."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from math import inf, prod

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.executor.planning import plan_graph
from tosa_verify.ir import Graph, Spec, Value
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.elements import Elements
from tosa_verify.numeric.limits import check_size
from tosa_verify.numeric.modes import Mode
from tosa_verify.numeric.numerics import Array, ArrayIndex, Numerics, Shape, UndefinedResult, wide, within
from tosa_verify.numeric.poison import split
from tosa_verify.numeric.regions import Region


class Program:
    """A graph that is planned once for these shapes, and may run many times. Its results may hold poison.

    Planning raises what `infer_shapes` raises. A run raises UndefinedResult, TooLarge, and IllegalOp for a
    condition on an operand's values.
    """

    def __init__(self, graph: Graph, shapes: Sequence[Sequence[int]], spec: Spec, mode: Mode) -> None:
        self.graph = graph
        self._context, steps = plan_graph(graph, shapes, spec, mode)
        self._region = Region(steps, graph.outputs, self._context.known)

    @property
    def result_shapes(self) -> list[Shape]:
        return [self._context.shapes[output] for output in self.graph.outputs]

    @property
    def shapes(self) -> dict[Value, Shape]:
        """As `infer_shapes` gives them."""
        values = (*self.graph.inputs, *(result for op in self.graph.ops for result in op.results))
        return {value: self._context.shapes[value] for value in values}

    @property
    def choices_met(self) -> set[str]:
        """The fields of `Choices` that have mattered to a run, since this set was last cleared."""
        return self._context.state.choices_met

    @property
    def loop_work(self) -> int:
        """What the loops of all runs so far have cost, in operations on elements."""
        return self._context.state.loop_work

    @cached_property
    def work(self) -> int:
        """How many terms a run of whole tensors takes, outside loops."""
        return sum(prod(step.kernel.shape) * (step.kernel.terms or 1) for step in self._region.steps)

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        values = self.values(inputs, keep_all=False)
        return [values[output] for output in self.graph.outputs]

    def values(self, inputs: Sequence[Array], *, keep_all: bool) -> dict[Value, Array]:
        graph = self.graph
        for position, value in enumerate(graph.inputs):
            check_size(self._context.shapes[value], f"input {position} of @{graph.name}", graph.location)
        self._context.state.clear()
        with np.errstate(all="ignore"):
            given = {value: self._admit(at, inputs[at]) for at, value in enumerate(graph.inputs)}
            return self._region.values(given, keep_all=keep_all, deadline=self._context.mode.deadline)

    def probe(
        self,
        inputs: Sequence[Elements],
        output: int,
        index: ArrayIndex,
        *,
        sparing: bool = False,
        most_read: float = inf,
    ) -> Array:
        """Raises TooLarge if that takes more than `most_read` elements of the inputs."""
        from tosa_verify.executor.probing import Prober  # most runs are of whole tensors

        value = self.graph.outputs[output]
        shape, index = self._context.shapes[value], tuple(map(wide, index))
        if len(index) != len(shape) or any(
            axis.size and not 0 <= int(axis.min()) <= int(axis.max()) < size
            for axis, size in zip(index, shape, strict=True)
        ):
            raise InputError(f"the index lies outside output {output}, whose shape is {list(shape)}")
        self._context.state.clear()
        prober = Prober(
            self.graph.inputs,
            lambda n, at: self._admit(n, inputs[n].at(at)),
            self._context,
            self._region.steps,
            sparing,
            most_read,
        )
        with np.errstate(all="ignore"):
            return prober.answer(value, index)

    def poisoned(self, cause: int) -> UndefinedResult:
        """The fault of a result that holds poison of this cause."""
        op, condition = self._context.causes[cause - 1]
        return UndefinedResult(op, f"it gives poison unless {condition}, and that poison reaches a result")

    def sound(self, result: Array) -> Array:
        values, causes = split(result)
        if causes.any():
            raise self.poisoned(int(causes.max()))
        return np.require(values, requirements=("C", "W"))

    def _admit(self, position: int, given: Array) -> Array:
        """Elements of an input as the executor stores them, read-only."""
        graph = self.graph
        element, array = stored_element(graph.inputs[position]), np.asarray(given)
        name = f"input {position} of @{graph.name}"
        if element.kind == "other":  # no op accepts it, so it can only be returned
            return array
        if array.dtype.kind not in ("biuf" if element.is_float else "biu"):
            raise InputError(f"{name} holds {element.name}, not {array.dtype}", graph.location)
        may_overflow = array.dtype != element.dtype or element.bits != 8 * array.itemsize
        if element.is_integer and may_overflow and array.size and not within(array, element):
            span = f"{array.min()} to {array.max()}"
            raise InputError(f"{name} holds {element.name}, but its values span {span}", graph.location)
        stored = Numerics(self._context.mode.exact).store(array, element).view()
        stored.flags.writeable = False
        return stored


def execute(
    graph: Graph,
    inputs: Sequence[Array],
    spec: Spec,
    *,
    exact: bool = False,
    wrapping: bool = False,
    strict_types: bool = False,
    whole_powers: bool = False,
) -> list[Array]:
    """The outputs of `graph`. Poison in one is an UndefinedResult. `Mode` explains the options."""
    mode = Mode(exact, wrapping, strict_types, whole_powers=whole_powers, microscaling=True)
    program = Program(graph, list(map(np.shape, inputs)), spec, mode)
    return [program.sound(result) for result in program.run(inputs)]


def trace(
    graph: Graph,
    inputs: Sequence[Array],
    spec: Spec,
    *,
    exact: bool = False,
    wrapping: bool = False,
    strict_types: bool = False,
) -> dict[Value, Array]:
    """As `execute`, but every top-level value, with 0 for poison. The arrays may be shared and read-only."""
    program = Program(graph, list(map(np.shape, inputs)), spec, Mode(exact, wrapping, strict_types))
    values = program.values(inputs, keep_all=True)
    names = (*graph.inputs, *(result for op in graph.ops for result in op.results))
    return {name: split(values[name])[0] for name in names}


def probe(
    graph: Graph,
    inputs: Sequence[Elements],
    output: int,
    index: ArrayIndex,
    spec: Spec,
    *,
    exact: bool = False,
    wrapping: bool = False,
) -> Array:
    """`execute(...)[output][index]`, at a cost that does not depend on the size of the tensors.

    A broken REQUIRE is only noticed in the elements that are computed.
    """
    program = Program(graph, [each.shape for each in inputs], spec, Mode(exact, wrapping))
    return np.array(program.sound(program.probe(inputs, output, index)))
