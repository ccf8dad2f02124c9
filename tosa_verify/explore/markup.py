"""Builds HTML, SVG and MathML. All markup is made by `tag`, which escapes everything that it did not make."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class Markup:
    text: str


Content: TypeAlias = "Markup | str | int | Iterable[Content] | None"

# Text takes the colour of its surroundings and tints are translucent, which suits light and dark themes alike.
STYLE = Markup("""
.tv{line-height:1.45;max-width:100%;overflow-wrap:anywhere}
.tv p{margin:.4em 0 !important}
.tv .scroll{overflow-x:auto;overflow-y:hidden;margin:.5em 0}
.tv .picture{margin:.8em 0}
.tv .picture svg{display:block;flex:none;max-width:none}
.tv .picture .scroll{margin:0}
.tv .flex{display:flex;align-items:flex-start}
.tv .flex>div{min-width:0;max-width:100%}
.tv .facts{margin:.5em 0 !important;font-size:.92em}
.tv .facts>div{display:flex;flex-wrap:wrap;gap:0 1em;padding:.25em 0;border-bottom:1px solid #8884}
.tv .facts dt{flex:0 0 7em;float:none;width:auto;margin:0;padding:0;font-weight:400;opacity:.7}
.tv .facts dd{flex:1 1 20em;float:none;width:auto;min-width:0;margin:0;padding:0;overflow-x:auto;overflow-y:hidden}
.tv table{overflow-wrap:normal;border-collapse:collapse;margin:0 !important;
 table-layout:auto !important;font-size:.92em !important}
.tv tr{background:none !important}
.tv th,.tv td{text-align:left !important;vertical-align:baseline !important;padding:.25em 1em .25em .3em !important;
 border-bottom:1px solid #8884 !important;max-width:none !important}
.tv code{background:none !important;padding:0 !important;font-size:.95em;overflow-wrap:anywhere}
.tv td code,.tv .unbroken{white-space:nowrap !important}
.tv code.formula{white-space:normal !important}
.tv .mathjax_process{display:inline-block}
.tv .unbroken .mathjax_process{width:max-content}
.tv summary{cursor:pointer;margin:.3em 0;padding-left:1.1em;text-indent:-1.1em}
.tv details>:not(summary){margin-left:min(1.1em,2vw) !important}
.tv .faint{opacity:.7}
.tv .lines{white-space:pre-wrap}
.tv .badge{white-space:nowrap}
.tv tr.bad{background:#e5484d55 !important}
""")
# Written into each element, since a notebook that is not trusted loses its style sheets.
_TINTS = {
    "good": "rgba(31,163,99,0.33)",
    "bad": "rgba(229,72,77,0.33)",
    "open": "rgba(230,161,0,0.4)",
    "neutral": "rgba(136,136,136,0.27)",
}


def _escaped(text: object) -> str:
    if isinstance(text, int):  # most of a picture
        return str(text)
    return html.escape(_NOT_IN_XML.sub("\ufffd", str(text)))


def joined(content: Content) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str | int):
        return Markup(_escaped(content))
    return Markup("".join(joined(part).text for part in content or ()))


def tag(name: str, /, *content: Content, **attributes: object) -> Markup:
    """`class_` is written `class` and `font_size` `font-size`. An attribute that is None is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    if name == "img":  # it has no end tag
        return Markup(f"<img{written}/>")
    return Markup(f"<{name}{written}>{joined(content).text}</{name}>")


def separated(parts: Iterable[Content], separator: str) -> list[Content]:
    return [[separator if position else None, part] for position, part in enumerate(parts)]


def unbroken(*content: Content) -> Markup:
    return tag("span", content, class_="unbroken")


def faint(*content: Content) -> Markup:
    return tag("span", content, class_="faint")


def badge(word: str, tone: str) -> Markup:
    """`tone` is good, bad, open or neutral."""
    style = f"background-color:{_TINTS[tone]};border-radius:0.3em;padding:0.1em 0.5em;font-weight:600"
    return tag("span", word, style=style, class_=f"badge {tone}")


def scrolling(content: Content) -> Markup:
    return tag("div", content, class_="scroll")


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]], marked: int | None = None) -> Markup:
    red = {"style": f"background-color:{_TINTS['bad']}", "class_": "bad"}
    body = (
        tag(
            "tr",
            (tag("td", cell, style="text-align:left") for cell in row),
            **(red if number == marked else {}),
        )
        for number, row in enumerate(rows)
    )
    head = (
        tag("thead", tag("tr", (tag("th", heading, style="text-align:left") for heading in headings)))
        if headings
        else None
    )
    return scrolling(tag("table", head, tag("tbody", body)))


def facts_table(entries: Mapping[str, Content]) -> Content:
    """Each beside its title, or on a narrow screen below it. Those that are empty are left out."""
    rows = [tag("div", tag("dt", title), tag("dd", fact)) for title, fact in entries.items() if fact]
    return tag("dl", rows, class_="facts") if rows else None


def folded(summary: Content, *content: Content, opened: bool = False) -> Markup:
    return tag("details", tag("summary", summary), content, open="" if opened else None)


def unstyled_output(*content: Content) -> str:
    """The classes keep MathJax from reading a `$` in a name as mathematics."""
    return tag("div", content, class_="tv mathjax_ignore tex2jax_ignore").text


def cell_output(*content: Content) -> str:
    """What `_repr_html_` returns."""
    return unstyled_output(tag("style", STYLE), content)
