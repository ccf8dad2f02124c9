"""A graph as a table of ops, each with its attributes and the shape that it computes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.explore.markup import Content, Markup, faint, joined, separated, table, tag, unbroken
from tosa_verify.explore.typeset import Typesetter, fitted
from tosa_verify.ir import Graph, Op, OpFault, Spec, TensorType, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.ops.context import Setting
from tosa_verify.ops.elaborate import elaborate
from tosa_verify.ops.tensors import Tensor, unknown_tensor
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.rewrite import Substitution, rebuild, rebuild_cond
from tosa_verify.symbolic.terms import Cond, Expr, lift

_MOST_OPS = 60
_LONGEST_TEXT = 90
_COLUMN_WIDTH = 42  # in characters, for each of the two columns that hold formulas


class Abbreviations:
    """Writes the names that a rule gave to formulas, wherever those occur in others."""

    def __init__(self, formulas: Mapping[str, Expr]) -> None:
        named = {f: variable(name, *f.range) for name, f in formulas.items() if f.value is None}
        atoms = {f.atom: name for f, name in named.items() if f.atom is not None and f.atom.kind != "var"}
        self._inner = Substitution(atoms)
        self._whole = {f: name for f, name in named.items() if f.atom is None}

    def __call__(self, formula: Expr) -> Expr:
        return self._whole[formula] if formula in self._whole else self._inner(formula)

    def in_condition(self, cond: Cond) -> Cond:
        """`cond`, if it compares a named formula with a number, with the name in the formula's place."""
        if cond.kind not in ("ge", "eq"):
            return rebuild_cond(cond, tuple(map(self.in_condition, cond.args)))
        for formula, name in self._whole.items():
            for sign in (1, -1):
                rest = cond.args[0] - formula * sign
                if rest.value is not None and len(formula.terms) > 2:
                    return rebuild_cond(cond, (name * sign + rest,))
        return self._inner(cond)

    def definition(self, formula: Expr) -> Expr:
        """`formula` in terms of the other names, but not of its own."""
        if formula.atom is None:
            return self._inner(formula)
        atom = formula.atom
        return formula if atom.kind == "var" else rebuild(atom, tuple(map(self._inner, atom.args)))


def _declared(value: Value) -> tuple[Any, ...] | None:
    return value.type.shape if isinstance(value.type, TensorType) else ()


def shapes_of(graph: Graph, ops: Sequence[Op], spec: Spec) -> dict[Value, tuple[Any, ...] | None]:
    """The declared shapes. Where an op declares none, as in a rule, the one that it computes."""
    shapes = {value: _declared(value) for value in (*graph.inputs, *(v for op in ops for v in op.results))}
    if None not in shapes.values():
        return shapes
    meanings: dict[Value, Tensor] = {
        value: unknown_tensor(f"input {position}", kind.element, list(map(lift, kind.shape)))
        for position, value in enumerate(graph.inputs)
        if isinstance(kind := value.type, TensorType) and kind.shape is not None and None not in kind.shape
    }
    for op in ops:
        try:
            results = elaborate(op, meanings, Setting(spec, BUILT_IN)).results
        except OpFault:
            continue
        for value, meaning in zip(op.results, results, strict=True):
            meanings[value] = meaning
            if shapes[value] is None:
                shapes[value] = meaning.shape
    return shapes


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


class _Chain:
    def __init__(self, graph: Graph, typeset: Typesetter, names: Abbreviations) -> None:
        self._typeset, self._abbreviated = typeset, names
        values = (*graph.inputs, *(value for op in graph.ops for value in op.results))
        self._names = {value: value.name or f"%{number}" for number, value in enumerate(values)}
        # Zero points and pad values would otherwise take a third of the rows.
        self.inlined = {
            op.results[0]: op.attributes["values"]
            for op in graph.ops
            if BUILT_IN.role(op) is Role.CONSTANT
            and isinstance(op.results[0].type, TensorType)
            and _declared(op.results[0]) == (1,)
            and isinstance(op.attributes.get("values"), int | float | Expr)
        }

    def name(self, value: Value) -> str:
        return _clipped(str(self.inlined.get(value, self._names.get(value, value.name))))

    def item(self, item: Any) -> Content:
        if isinstance(item, Expr):
            if item.value is not None:
                return str(item.value)
            return fitted(self._abbreviated(item), self._typeset, _COLUMN_WIDTH)
        if isinstance(item, tuple):
            return self.listed(item)
        if isinstance(item, np.ndarray):
            return str(item.ravel().tolist()) if item.size <= 4 else f"{item.size:,} values"
        return "?" if item is None else _clipped(str(item))

    def listed(self, items: tuple[Any, ...]) -> Content:
        """A line breaks only after a comma, and not at all in a short list of numbers."""
        if len(items) <= 8 and all(isinstance(item, int | None) for item in items):
            return unbroken("[", separated(map(self.item, items), ", "), "]")
        ends = [","] * (len(items) - 1) + ["]"]
        parts = [[None if n else "[", self.item(item), ends[n]] for n, item in enumerate(items)]
        return separated(
            (
                unbroken(part) if isinstance(item, Expr) else part
                for item, part in zip(items, parts, strict=True)
            ),
            " ",
        )

    def result(self, value: Value, shape: tuple[Any, ...] | None) -> Content:
        if not isinstance(value.type, TensorType):
            return _clipped(str(value.type))
        return [self.item(shape), "\N{NO-BREAK SPACE}", faint(value.type.element.name)]

    def attributes(self, op: Op, shapes: Mapping[Value, Any]) -> Content:
        """Without a `new_shape` that the next column repeats."""
        return (
            tag("div", faint(f"{name} "), self.item(value))
            for name, value in op.attributes.items()
            if name != "new_shape" or repr(value) != repr(shapes[op.results[0]])
        )


def op_chain(
    graph: Graph,
    spec: Spec,
    typeset: Typesetter,
    names: Abbreviations | None = None,
    culprit: Op | None = None,
) -> Markup:
    """The row of `culprit` is marked. Of a long graph only the ops round it, or the first ones, are listed."""
    chain = _Chain(graph, typeset, names or Abbreviations({}))
    listed = [op for op in graph.ops if op is culprit or chain.inlined.keys().isdisjoint(op.results)]
    start = max(0, listed.index(culprit) - _MOST_OPS // 2) if culprit and culprit in listed else 0
    ops = listed[start : start + _MOST_OPS]
    shapes = shapes_of(graph, graph.ops[: graph.ops.index(ops[-1]) + 1] if ops else (), spec)
    rows: list[Sequence[Content]] = [
        (tag("code", chain.name(value)), faint("input"), None, chain.result(value, shapes[value]))
        for value in graph.inputs[:_MOST_OPS]
    ]
    marked = len(rows) + ops.index(culprit) if culprit in ops and culprit else None
    rows += [
        (
            tag("code", ", ".join(map(chain.name, op.results))),
            [tag("code", tag("b", op.label)), " ", faint(_clipped(", ".join(map(chain.name, op.operands))))],
            chain.attributes(op, shapes),
            separated((chain.result(value, shapes[value]) for value in op.results), "; "),
        )
        for op in ops
    ]
    hidden = len(listed) - len(ops)
    ending = f"Returns {', '.join(map(chain.name, graph.outputs)) or 'nothing'}."
    return joined(
        [
            table(("Value", "Op", "Attributes", "Shape"), rows, marked),
            tag("p", faint(f"{hidden:,} more ops are not listed. " if hidden else None, ending)),
        ]
    )
