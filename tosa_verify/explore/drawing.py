"""Small SVG drawings: text and grids of cells, set in rows and columns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tosa_verify.explore.markup import Content, Markup, cell_output, joined, scrolling, tag
from tosa_verify.report.files import check_destinations, write_text

# Okabe and Ito's hues, which most colour-blind readers tell apart.
_HUES = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#f0e442", "#8c6bd6")
GOOD, BAD, OPEN, NEUTRAL = "#1fa36366", "#e5484d77", "#e6a10077", "#88888833"
_FONT_SIZE = 12
_LETTER_WIDTH = 0.61  # of a monospaced font, as a share of its size
CELL_SIZE = 22


def hue(number: int) -> str:
    return _HUES[number % len(_HUES)] + "77"


@dataclass(frozen=True, slots=True)
class Drawing:
    width: int
    height: int
    content: Content = None


@dataclass(frozen=True, slots=True)
class Cell:
    """Without a `fill` it is drawn faintly; a `bare` one has no box. `tip` shows under the pointer."""

    text: str = ""
    fill: str | None = None
    marked: bool = False
    bare: bool = False
    tip: str | None = None


def _text_width(text: str, size: int) -> int:
    return math.ceil(len(text) * size * _LETTER_WIDTH)


def label(text: str, *, bold: bool = False, dim: bool = False) -> Drawing:
    weight, opacity = "bold" if bold else None, 0.7 if dim else None
    return Drawing(
        _text_width(text, _FONT_SIZE), 16, tag("text", text, y=12, font_weight=weight, opacity=opacity)
    )


def _moved(drawing: Drawing, x: int, y: int) -> Markup:
    return tag("g", drawing.content, transform=f"translate({x} {y})")


def row(parts: Iterable[Drawing], gap: int = 14) -> Drawing:
    x, height, content = 0, 0, []
    for part in parts:
        content.append(_moved(part, x, 0))
        x, height = x + part.width + gap, max(height, part.height)
    return Drawing(max(0, x - gap), height, content)


def column(parts: Iterable[Drawing], gap: int = 2) -> Drawing:
    y, width, content = 0, 0, []
    for part in parts:
        content.append(_moved(part, 0, y))
        y, width = y + part.height + gap, max(width, part.width)
    return Drawing(width, max(0, y - gap), content)


def wrapped(parts: Iterable[Drawing], width: int = 940, gap: int = 14) -> Drawing:
    """A row that goes on below itself when it has reached `width`."""
    lines: list[list[Drawing]] = [[]]
    for part in parts:
        if lines[-1] and sum(earlier.width + gap for earlier in lines[-1]) + part.width > width:
            lines.append([])
        lines[-1].append(part)
    return column((row(line, gap) for line in lines), min(gap, 14))


def grid(cells: Sequence[Sequence[Cell]]) -> Drawing:
    size = _FONT_SIZE - 1
    width = max(CELL_SIZE, 6 + max(_text_width(cell.text, size) for line in cells for cell in line))
    # One path for each fill is quicker to write, to send and to show than a rectangle for each cell.
    outlines: dict[str | None, list[str]] = {}
    marks, texts, tips = [], [], []
    for down, line in enumerate(cells):
        for across, cell in enumerate(line):
            x, y = across * width, down * CELL_SIZE
            box = f"M{x} {y}h{width}v{CELL_SIZE}h-{width}z"
            if not cell.bare:
                outlines.setdefault(cell.fill, []).append(box)
            if cell.marked:
                marks.append(box)
            if cell.tip:
                tips.append(tag("path", tag("title", cell.tip), d=box))
            if cell.text:
                opacity = 0.7 if cell.bare else None if cell.fill else 0.45
                texts.append(tag("text", cell.text, x=x + width // 2, y=y + 15, opacity=opacity))
    content: Content = [
        (
            tag("path", d="".join(boxes), fill=fill or "none", stroke="#888a")
            for fill, boxes in outlines.items()
        ),
        tag("g", texts, text_anchor="middle", font_size=size),
        tag("path", d="".join(marks), fill="none", stroke="currentColor", stroke_width=2) if marks else None,
        tag("g", tips, fill="#0000") if tips else None,
    ]
    return Drawing(width * len(cells[0]), CELL_SIZE * len(cells), joined(content))


def legend(entries: Iterable[tuple[Cell, str]]) -> Drawing:
    return wrapped(row([grid([[cell]]), column([Drawing(0, 1), label(text)])], 6) for cell, text in entries)


def svg(drawing: Drawing, description: str, *, on_paper: bool = False) -> Markup:
    """`on_paper` adds a white ground, for a file that is seen outside any page that sets its colours."""
    margin = 10 if on_paper else 2
    width, height = drawing.width + 2 * margin, drawing.height + 2 * margin
    return tag(
        "svg",
        tag("rect", width=width, height=height, rx=6, fill="#fff") if on_paper else None,
        _moved(drawing, margin, margin),
        xmlns="http://www.w3.org/2000/svg" if on_paper else None,
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        aria_label=description,
        color="#1b1b1f" if on_paper else None,
        fill="currentColor",
        font_family="ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace",
        font_size=_FONT_SIZE,
    )


def figure(drawing: Drawing, description: str) -> Markup:
    return scrolling(svg(drawing, description))


def save_markup(path: str | Path, markup: str) -> None:
    check_destinations([Path(path)])
    write_text(Path(path), markup + "\n")


class Picture:
    """Shows itself in a notebook."""

    def __init__(self, drawing: Drawing, description: str) -> None:
        self._drawing, self._description = drawing, description

    def save(self, path: str | Path) -> None:
        """Writes it as an SVG file."""
        save_markup(path, svg(self._drawing, self._description, on_paper=True).text)

    def _repr_html_(self) -> str:
        return cell_output(figure(self._drawing, self._description))

    def __repr__(self) -> str:
        return f"<Picture: {self._description}>"
