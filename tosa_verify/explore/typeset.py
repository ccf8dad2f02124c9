"""Formulas as mathematics, through SymPy: LaTeX for a notebook, and MathML for a page that has no scripts."""

from __future__ import annotations

import html
from collections.abc import Callable
from functools import cache
from typing import Any

from tosa_verify.explore.markup import Markup, tag
from tosa_verify.symbolic.terms import Node

Typesetter = Callable[[Node], Markup]
# A formula's name may be any text.
_LATEX_ESCAPES = str.maketrans(
    {**{c: "\\" + c for c in "_$%&#{} "}, "\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim "}
)


def _to_sympy(node: Node) -> Any:
    from tosa_verify.symbolic.sympy_bridge import to_sympy

    return to_sympy(node)


def as_text(node: Node) -> str:
    import sympy

    def text(part: Any) -> str:
        if part.is_Relational:
            return f"{part.lhs} {part.rel_op} {part.rhs}"
        if isinstance(part, sympy.And | sympy.Or):
            operands = sorted(text(arg) if arg.is_Relational else f"({text(arg)})" for arg in part.args)
            return f" {type(part).__name__.lower()} ".join(operands)
        return str(part)

    return text(_to_sympy(node))


def latex(node: Node) -> str:
    import sympy

    formula = _to_sympy(node)
    # Left alone, SymPy would turn the tail of out_pad_top into a subscript.
    names = {
        symbol: r"\mathrm{" + symbol.name.translate(_LATEX_ESCAPES) + "}" for symbol in formula.free_symbols
    }
    return str(sympy.latex(formula, symbol_names=names, mul_symbol="dot"))


def as_latex(node: Node) -> Markup:
    return tag("span", rf"\({latex(node)}\)", class_="mathjax_process tex2jax_process")


@cache
def _mathml_printer() -> Any:
    from sympy.printing.mathml import MathMLPresentationPrinter

    class Printer(MathMLPresentationPrinter):  # type: ignore[misc]
        def node(self, name: str, *children: Any) -> Any:
            made = self.dom.createElement(name)
            for child in children:
                made.appendChild(self.dom.createTextNode(child) if isinstance(child, str) else child)
            return made

        def _print_Symbol(self, symbol: Any, style: str = "plain") -> Any:
            return self.node("mtext", symbol.name)

        def _print_Piecewise(self, choice: Any) -> Any:
            rows = []
            for value, test in choice.args:
                when = [self.node("mtext", "if\xa0"), self._print(test)]
                last = test is choice.args[-1].cond
                cells = [self._print(value)], [self.node("mtext", "otherwise")] if last else when
                rows.append(self.node("mtr", *(self.node("mtd", *cell) for cell in cells)))
            return self.node("mrow", self.node("mo", "{"), self.node("mtable", *rows))

    return Printer({"mul_symbol": "dot"})


def _from_dom(node: Any) -> Markup | str:
    """SymPy's own serialiser leaves `<` bare, and its tree holds entities as text."""
    if node.nodeType == node.TEXT_NODE:
        return html.unescape(str(node.data))
    return tag(node.tagName, map(_from_dom, node.childNodes), **dict(node.attributes.items()))


def as_mathml(node: Node) -> Markup:
    return tag("math", _from_dom(_mathml_printer()._print(_to_sympy(node))), displaystyle="true")
