"""Small drawings: text and grids of cells, set in rows and columns.

In a file or a notebook, a drawing is a single SVG image. On the HTML page a wide one falls into its parts, so that
it can wrap on a narrow screen.
"""

from __future__ import annotations

import base64
import colorsys
import itertools
import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tosa_verify.explore.markup import Content, Markup, cell_output, joined, scrolling, tag
from tosa_verify.report.files import check_destinations, write_text

# A colour means one thing in all pictures. Green, red and amber are verdicts, brown is a kernel tap, and the
# hues, which tell the channels of a convolution apart, keep clear of those four.
GOOD, BAD, OPEN, NEUTRAL, TAP = "#1fa36366", "#e5484d77", "#e6a10077", "#88888833", "#8a5a3c88"
_HUES = ("#56b4e9", "#f0e442", "#8c6bd6", "#00d0c8", "#e377c2", "#0050b2")
_MONOSPACE = "ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace"
_FONT_SIZE = 12
_LETTER_WIDTH = 0.61  # of a monospaced font, as a share of its size
CELL_SIZE = 22
_RULER_SIZE = 9
_FITS_A_PHONE = 280
_OUTLINES = {
    "solid": {"stroke_width": "1"},
    "thick": {"stroke_width": "3"},
    "dashed": {"stroke_dasharray": "3 2"},
}


def hue(number: int, count: int) -> str:
    """One of `count` colours, no two of which are the same."""
    if count <= len(_HUES):
        return _HUES[number] + "77"
    # Neighbours lie far apart in the range from cyan to pink, and like hues differ in lightness.
    step = next(n for n in itertools.count(round(0.38 * count)) if math.gcd(n, count) == 1)
    slot = number * step % count
    parts = colorsys.hls_to_rgb(0.48 + 0.42 * slot / count, (0.62, 0.25, 0.44)[slot % 3], 0.85)
    return "#" + "".join(f"{round(255 * part):02x}" for part in parts) + "77"


@dataclass(frozen=True, slots=True)
class Drawing:
    """`content` is SVG. `reflowed` makes the same as HTML that wraps, for a drawing that can."""

    width: int
    height: int
    content: Content = None
    reflowed: Callable[[], Markup] | None = None


@dataclass(frozen=True, slots=True)
class Cell:
    """Without a `fill` it is drawn faintly; a `bare` one has no box. `tip` shows under the pointer."""

    text: str = ""
    fill: str | None = None
    outline: Literal["solid", "thick", "dashed"] | None = None
    bare: bool = False
    tip: str | None = None


def _text_width(text: str, size: int) -> int:
    return math.ceil(len(text) * size * _LETTER_WIDTH)


def label(text: str, *, bold: bool = False, dim: bool = False) -> Drawing:
    weight, opacity = "bold" if bold else None, 0.7 if dim else None
    return Drawing(
        _text_width(text, _FONT_SIZE),
        16,
        tag("text", text, y=12, font_weight=weight, opacity=opacity),
        lambda: tag("div", tag("b", text) if bold else text, class_="faint" if dim else None),
    )


def _moved(drawing: Drawing, x: int, y: int) -> Markup:
    return tag("g", drawing.content, transform=f"translate({x} {y})")


def _on_page(drawing: Drawing) -> Markup:
    if drawing.width <= _FITS_A_PHONE:
        return _svg(drawing, 1)
    return drawing.reflowed() if drawing.reflowed else scrolling(_svg(drawing, 1))


def _flex(parts: Sequence[Drawing], flow: str, gaps: str) -> Callable[[], Markup]:
    return lambda: tag("div", map(_on_page, parts), class_="flex", style=f"flex-flow:{flow};gap:{gaps}")


def row(parts: Iterable[Drawing], gap: int = 14) -> Drawing:
    x, height, content, listed = 0, 0, [], list(parts)
    for part in listed:
        content.append(_moved(part, x, 0))
        x, height = x + part.width + gap, max(height, part.height)
    return Drawing(max(0, x - gap), height, content, _flex(listed, "row", f"{gap}px"))


def column(parts: Iterable[Drawing], gap: int = 2) -> Drawing:
    y, width, content, listed = 0, 0, [], list(parts)
    for part in listed:
        content.append(_moved(part, 0, y))
        y, width = y + part.height + gap, max(width, part.width)
    return Drawing(width, max(0, y - gap), content, _flex(listed, "column", f"{max(0, gap - 2)}px"))


def wrapped(parts: Iterable[Drawing], width: int = 940, gap: int = 14) -> Drawing:
    """A row that goes on below itself when it has reached `width`, or on a page the edge."""
    lines: list[list[Drawing]] = [[]]
    listed, leading = list(parts), min(gap, 14)
    for part in listed:
        if lines[-1] and sum(earlier.width + gap for earlier in lines[-1]) + part.width > width:
            lines.append([])
        lines[-1].append(part)
    fixed = column((row(line, gap) for line in lines), leading)
    return replace(fixed, reflowed=_flex(listed, "row wrap", f"{leading}px {gap}px"))


def _cell_width(cells: Sequence[Sequence[Cell]]) -> int:
    return max(CELL_SIZE, 6 + max(_text_width(cell.text, _FONT_SIZE - 1) for line in cells for cell in line))


def grid(cells: Sequence[Sequence[Cell]], least_width: int = 0) -> Drawing:
    width = max(least_width, _cell_width(cells))
    # One path for each fill is quicker to write, to send and to show than a rectangle for each cell.
    fills: dict[str | None, list[str]] = {}
    outlines: dict[str, list[str]] = {}
    texts, tips = [], []
    for down, line in enumerate(cells):
        for across, cell in enumerate(line):
            x, y = across * width, down * CELL_SIZE
            box = f"M{x} {y}h{width}v{CELL_SIZE}h-{width}z"
            if not cell.bare:
                fills.setdefault(cell.fill, []).append(box)
            if cell.outline:
                outlines.setdefault(cell.outline, []).append(box)
            if cell.tip:
                tips.append(tag("path", tag("title", cell.tip), d=box))
            if cell.text:
                opacity = 0.7 if cell.bare else None if cell.fill else 0.55
                texts.append(tag("text", cell.text, x=x + width // 2, y=y + 15, opacity=opacity))
    content: Content = [
        (tag("path", d="".join(boxes), fill=fill or "none", stroke="#888a") for fill, boxes in fills.items()),
        tag("g", texts, text_anchor="middle", font_size=_FONT_SIZE - 1, class_="cells"),
        (
            tag("path", d="".join(boxes), fill="none", stroke="currentColor", **_OUTLINES[outline])
            for outline, boxes in outlines.items()
        ),
        tag("g", tips, fill="#0000") if tips else None,
    ]
    return Drawing(width * len(cells[0]), CELL_SIZE * len(cells), joined(content))


def numbered_grid(
    cells: Sequence[Sequence[Cell]], rows: Sequence[int], columns: Sequence[int], name: str = ""
) -> Drawing:
    """A grid with the numbers of its rows and columns, either of which may be empty, and `name` below."""
    left, widest = (
        max((4 + _text_width(str(n), _RULER_SIZE) for n in numbers), default=0) for numbers in (rows, columns)
    )
    width, top = max(widest, _cell_width(cells)), 12 * bool(columns)
    body = grid(cells, width)
    bottom = top + body.height
    rulers = [
        (
            tag("text", n, x=left - 3, y=top + at * CELL_SIZE + 14, text_anchor="end")
            for at, n in enumerate(rows)
        ),
        (
            tag("text", n, x=left + at * width + width // 2, y=9, text_anchor="middle")
            for at, n in enumerate(columns)
        ),
        tag("text", name, x=left, y=bottom + 11) if name else None,
    ]
    return Drawing(
        left + max(body.width, _text_width(name, _RULER_SIZE)),
        bottom + 14 * bool(name),
        [_moved(body, left, top), tag("g", rulers, font_size=_RULER_SIZE, opacity=0.7, class_="rulers")],
    )


def paragraph(text: str, *, dim: bool = False) -> Drawing:
    """Text that may need several lines."""
    lines = column((label(line, dim=dim) for line in textwrap.wrap(text, 100)), 0)
    return replace(lines, reflowed=label(text, dim=dim).reflowed)


def legend(entries: Iterable[tuple[Cell, str]]) -> Drawing:
    return wrapped(row([grid([[cell]]), column([Drawing(0, 1), label(text)])], 6) for cell, text in entries)


def _svg(drawing: Drawing, margin: int, ground: Content = None, **attributes: object) -> Markup:
    width, height = drawing.width + 2 * margin, drawing.height + 2 * margin
    content = ground, _moved(drawing, margin, margin)
    return tag("svg", content, width=width, height=height, fill="currentColor", **attributes)


def _svg_file(drawing: Drawing, description: str) -> Markup:
    """With a white ground, as it is seen outside any page that sets its colours."""
    return _svg(
        drawing,
        10,
        tag("rect", width="100%", height="100%", rx=6, fill="#fff"),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {drawing.width + 20} {drawing.height + 20}",
        role="img",
        aria_label=description,
        color="#1b1b1f",
        font_family=_MONOSPACE,
        font_size=_FONT_SIZE,
    )


def figure(drawing: Drawing, description: str) -> Markup:
    """Inline SVG, for markup that reaches the browser as it is: the HTML page, and a live widget."""
    style = f"font:{_FONT_SIZE}px/18px {_MONOSPACE}"
    return tag("div", _on_page(drawing), class_="picture", style=style, role="figure", aria_label=description)


def image(drawing: Drawing, description: str) -> Markup:
    """For a cell's output. JupyterLab strips inline SVG from a notebook that is not trusted, but keeps an `img`."""
    data = base64.b64encode(_svg_file(drawing, description).text.encode()).decode()
    picture = tag("img", src=f"data:image/svg+xml;base64,{data}", alt=description, style="max-width:100%")
    return tag("div", picture, class_="picture")


def save_markup(path: str | Path, markup: str) -> None:
    check_destinations([Path(path)])
    write_text(Path(path), markup + "\n")


class Picture:
    """Shows itself in a notebook."""

    def __init__(self, drawing: Drawing, description: str) -> None:
        self._drawing, self._description = drawing, description

    def save(self, path: str | Path) -> None:
        """Writes it as an SVG file."""
        save_markup(path, self._repr_svg_())

    def _repr_svg_(self) -> str:
        return _svg_file(self._drawing, self._description).text

    def _below(self) -> Content:
        """What a notebook shows under the image."""
        return None

    def _repr_html_(self) -> str:
        return cell_output(image(self._drawing, self._description), self._below())

    def __repr__(self) -> str:
        return f"<Picture: {self._description}>"
