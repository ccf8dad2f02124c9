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
    import sympy

    from tosa_verify.symbolic.sympy_bridge import to_sympy

    # SymPy makes an ITE of a conditional within a condition, and has no notation for it.
    formula = to_sympy(node, for_reading=True).replace(sympy.ITE, lambda test, a, b: (test & a) | (~test & b))
    return formula.reversed if formula.is_Relational and formula.lhs.is_number else formula


@cache
def _text_printer() -> Any:
    from sympy.printing.str import StrPrinter

    class Printer(StrPrinter):  # type: ignore[misc]
        def _print_Relational(self, relation: Any) -> str:
            return f"{self._print(relation.lhs)} {relation.rel_op} {self._print(relation.rhs)}"

        def _print_And(self, both: Any) -> str:
            texts = (self._print(arg) if arg.is_Relational else f"({self._print(arg)})" for arg in both.args)
            return f" {type(both).__name__.lower()} ".join(sorted(texts))

        _print_Or = _print_And

        def _print_Piecewise(self, choice: Any) -> str:
            *pieces, last = choice.args
            tests = "".join(f"{self._print(value)} if {self._print(test)} else " for value, test in pieces)
            return f"({tests}{self._print(last.expr)})"

    return Printer()


def as_text(node: Node) -> str:
    return str(_text_printer().doprint(_to_sympy(node)))


def latex(node: Node) -> str:
    import sympy

    formula = _to_sympy(node)
    # Left alone, SymPy would turn the tail of out_pad_top into a subscript.
    names = {
        symbol: r"\mathrm{" + symbol.name.translate(_LATEX_ESCAPES) + "}" for symbol in formula.free_symbols
    }
    return str(sympy.latex(formula, symbol_names=names, mul_symbol="dot"))


def fitted(node: Node, typeset: Typesetter, room: int = 90) -> Markup:
    """Typeset mathematics cannot break into lines, so a formula of more than `room` characters is shown as text."""
    text = as_text(node)
    return tag("code", text, class_="formula") if len(text) > room else typeset(node)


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
        return "\N{MINUS SIGN}" if node.data == "-" else html.unescape(str(node.data))
    return tag(node.tagName, map(_from_dom, node.childNodes), **dict(node.attributes.items()))


def as_mathml(node: Node) -> Markup:
    return tag("math", _from_dom(_mathml_printer()._print(_to_sympy(node))), displaystyle="true")
