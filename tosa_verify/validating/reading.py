"""Gives each op of one program its meaning in terms of its own operands, and lists what must hold.

This is trusted.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.tables import outside_tables
from tosa_verify.ir import Graph, IllegalOp, Op, Spec, TensorType, UnsupportedOp, Value
from tosa_verify.ir.faults import MeaninglessOp
from tosa_verify.ir.opdefs.declared import compatible
from tosa_verify.kernel.programs import declared_shape, element_of
from tosa_verify.ops.context import BrokenCondition, Meaning, Requirement, Setting
from tosa_verify.ops.elaborate import elaborate
from tosa_verify.ops.tensors import Index, Tensor, unknown_source
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import YES, Source, Term, read, test
from tosa_verify.scalar.undefined import Poison, checks_in
from tosa_verify.symbolic.terms import FALSE, POISONS, REDUCES, TRUE, VARIES, Atom, product


class Claim(NamedTuple):
    """`condition` must hold at every index, whatever the inputs are. `op` is the op that needs it."""

    op: Op
    text: str
    condition: Term
    channel: Atom | None  # the variable of the last axis


class Definition(NamedTuple):
    """What `op` computes, as a function of the tensors that stand for its operands."""

    op: Op
    tensor: Tensor


def last_variable(tensor: Tensor) -> Atom | None:
    return tensor.anywhere()[-1].atom if tensor.rank else None


class Reading:
    """Each value that depends on the inputs' elements is a Source of its own, which later ops only read.

    `steps` are in the order of the program. `conditions` are those on dynamic sizes. Raises IllegalOp.
    """

    def __init__(self, graph: Graph, shapes: Sequence[Index], spec: Spec, *, any_types: bool) -> None:
        self.graph, self.setting = graph, Setting(spec, BUILT_IN, counts=list(map(product, shapes)))
        self.inputs: dict[Source, int] = {}  # with their positions
        self.definitions: dict[Source, Definition] = {}
        self.shapes: dict[Source, Index] = {}
        self.steps: list[Source | Claim] = []
        self.conditions: list[Requirement] = []
        self.unsupported: list[UnsupportedOp] = []
        self._parameters = {each for shape in shapes for size in shape for each in size.variables}
        self._tensors: dict[Value, Tensor] = {}
        self._written = {name for name, (_, initial) in graph.variables.items() if initial is not None}
        for position, (value, shape) in enumerate(zip(graph.inputs, shapes, strict=True)):
            if declared_shape(value.type, "") is not None:
                self.inputs[self._cut(value, shape)] = position
        for op in graph.ops:
            try:
                self._read(op, any_types)
            except MeaninglessOp as fault:
                raise IllegalOp(fault.op, fault.reason) from None
            except UnsupportedOp as fault:
                self.unsupported.append(fault)
                self._any_results(op)

    def _cut(self, value: Value, shape: Index) -> Source:
        element = element_of(value.type)
        assert element is not None
        source = unknown_source(f"value {len(self.shapes)}", element, shape)
        self._tensors[value] = Tensor(shape, element.storage, lambda index: read(source, index))
        self.shapes[source] = shape
        return source

    def _any_results(self, op: Op) -> None:
        for value in op.results:
            shape = declared_shape(value.type, "")
            if shape is not None and all(size.value for size in shape):
                self._cut(value, shape)

    def _read(self, op: Op, any_types: bool) -> None:
        for inner in op.walk():
            BUILT_IN.check(inner, self.setting.spec)
            if not any_types and (reason := outside_tables(inner, self.setting.spec)):
                raise IllegalOp(inner, reason)
        if op.attributes.get("name") in self.graph.variables:
            self._access(op, op.attributes["name"])
            return
        meaning = elaborate(op, self._tensors, self.setting)
        for each in meaning.requirements:
            if each.cond is FALSE:
                raise BrokenCondition(each.op, each.text)
            if each.cond.variables and each.cond.variables <= self._parameters and not each.cond.reads:
                self.conditions.append(each)
            elif each.cond is not TRUE:
                self.steps.append(Claim(each.op, each.text, test(each.cond), None))
        self.steps += list(self._claims(op, meaning))
        for value, tensor in zip(op.results, meaning.results, strict=True):
            if tensor.at(*tensor.anywhere()).holds & (VARIES | REDUCES) or BUILT_IN[op.name].traits.inexact:
                self.steps.append(source := self._cut(value, tensor.shape))
                self.definitions[source] = Definition(op, tensor)
            else:  # constants and sizes stay as they are, since the conditions of later ops look into them
                self._tensors[value] = tensor

    def _claims(self, op: Op, meaning: Meaning) -> Iterator[Claim]:
        simplify = self.setting.simplify
        for tensor in meaning.computed:
            element, channel = tensor.at(*tensor.anywhere()), last_variable(tensor)
            for each in reversed(checks_in(element, simplify, meaning.order)):
                needed = each.node.args[0]
                condition = needed if each.path is YES else build.or_(build.not_(each.path), needed)
                yield Claim(each.check.op, each.check.text, condition, channel)
            if element.holds & POISONS:
                yield Claim(
                    op, "no value is poison", build.not_(Poison(simplify, surely=False)(element)), channel
                )

    def _access(self, op: Op, name: str) -> None:
        """A variable keeps its contents from one run to the next, so a read may give any values."""
        (accessed,), declared = (*op.operands, *op.results), self.graph.variables[name][0]
        kind = accessed.type
        is_same = isinstance(kind, TensorType) and declared.is_static and kind.shape == declared.shape
        if not is_same or not compatible(kind, declared):
            raise UnsupportedOp(
                op, "it is not modelled unless it has the variable's type, and that is static"
            )
        if op.results and name not in self._written:
            self.steps.append(Claim(op, "a variable is written before it is read", test(FALSE), None))
        self._written.add(name)
        self._any_results(op)
