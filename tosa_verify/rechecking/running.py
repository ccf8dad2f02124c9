"""Runs a concrete graph on arrays of solver terms, one op at a time.

Each op has the meaning that the prover gives it, and operands that stand for the arrays. So the recheck covers the
simplifier, the kernel and the search. It does not cover the ops' meanings, which are tested against the executor.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Graph, Op, Spec, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import REARRANGING
from tosa_verify.ops.context import Setting
from tosa_verify.ops.elaborate import elaborate
from tosa_verify.ops.tensors import Tensor, unknown_source
from tosa_verify.rechecking import terms
from tosa_verify.rechecking.cells import Cell, Cells, element_of, tabulate
from tosa_verify.rechecking.encoding import Encoder, Run
from tosa_verify.rechecking.numbers import bit
from tosa_verify.rechecking.terms import FALSE, TRUE, Unencodable, either, holds, is_float, no
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import BOOL, Term, constant, read, sort_of
from tosa_verify.symbolic.terms import VARIES, Expr, lift, make_atom


class _Verbatim:
    """Takes the simplifier's place. It only works out terms that depend on nothing, such as sizes."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __call__(self, node: Term) -> Term:
        if node.holds & VARIES or node.variables or node.sort.is_float:
            return node
        number = Encoder(self._run).cell(node).value.number
        return node if number is None else constant(number, node.sort)

    def integer(self, node: Term) -> Expr:
        number = self(node).number
        return lift(make_atom("value", (node,), None, node.sort.limits, False) if number is None else number)

    def is_finite(self, node: Term) -> bool:
        return False


class Interpreter:
    """The run is defined if each of `required` holds."""

    def __init__(self, run: Run, spec: Spec) -> None:
        self._run, self._setting = run, Setting(spec, BUILT_IN, with_freedoms=True)
        self._setting.simplify = _Verbatim(run)  # type: ignore[assignment]
        self.required: dict[terms.Term, Op] = {}

    def outputs(self, graph: Graph, inputs: Sequence[Cells]) -> list[Cells]:
        values = dict(zip(graph.inputs, inputs, strict=True))
        for op in graph.ops:
            operands = {value: self._operand(value, values[value]) for value in op.uses()}
            meaning = elaborate(op, operands, self._setting)
            self._require(op, [Encoder(self._run).condition(each.cond) for each in meaning.requirements])
            given = [cell.value for value in op.uses() for cell in values[value].flat]
            if meaning.reduces and self._run.numbers.sums:
                self._run.numbers.sums.note_operands(given)
            computed = [self._cells(op, tensor) for tensor in meaning.computed]
            if self._run.is_source and BUILT_IN.follows_tosa(op):
                self._allow_for_folding(op, given, [cell.value for cells in computed for cell in cells.flat])
            values.update(zip(op.results, computed, strict=False))  # the results come first
        return [values[value] for value in graph.outputs]

    def _allow_for_folding(
        self, op: Op, operands: Sequence[terms.Term], results: Sequence[terms.Term]
    ) -> None:
        """A float op on constants may be folded to any value that the specification allows."""
        traits = BUILT_IN[op.name].traits
        if traits.role in (Role.CONSTANT, *REARRANGING) or not any(each.is_literal for each in results):
            return
        floats = [each for each in (*operands, *results) if each.is_literal and is_float(each)]
        if floats:
            has_subnormal = either(*(holds("fp.isSubnormal", each) for each in floats))
            may_round = traits.inexact or traits.role is Role.CONVERSION
            self._run.numbers.without_choice.append(FALSE if may_round else no(has_subnormal))

    def _require(self, op: Op, conds: Sequence[terms.Term]) -> None:
        for cond in conds:
            if cond is not TRUE:
                self.required.setdefault(cond, op)

    def _operand(self, value: Value, cells: Cells) -> Tensor:
        element, shape = element_of(value).storage, list(map(lift, cells.shape))
        first: Cell = cells.flat[0] if cells.size else Cell(TRUE)
        if (
            cells.size == 1
            and element.is_integer
            and first.poison is FALSE
            and first.value.number is not None
        ):
            return Tensor(shape, element, lambda _: constant(first.value.number or 0, sort_of(element)))
        source = unknown_source(f"operand {len(self._run.tensors)}", element, shape)
        self._run.tensors[source] = cells
        if all(cell.poison is FALSE for cell in cells.flat):
            return Tensor(shape, element, lambda index: read(source, index))
        # An op only guards against poison where a term shows that there may be some.
        mask = unknown_source(f"poison of {source.name}", BOOL.element, shape)
        self._run.tensors[mask] = tabulate(cells.shape, lambda at: Cell(bit(cells[at].poison)))
        return Tensor(shape, element, lambda index: build.poison_if(read(mask, index), read(source, index)))

    def _cells(self, op: Op, tensor: Tensor) -> Cells:
        if any(size.value is None for size in tensor.shape):
            raise Unencodable(f"a size of {op.label} depends on the inputs")
        encoder = Encoder(self._run)

        def element(index: Sequence[int]) -> Cell:
            cell = encoder.cell(tensor.function(tuple(map(lift, index))))
            self._require(op, cell.required)
            return replace(cell, required=())

        return tabulate([int(size.value or 0) for size in tensor.shape], element)
