"""The two places where a view is shown. They need different markup for formulas and for pictures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from tosa_verify.explore.drawing import Drawing, figure, image
from tosa_verify.explore.markup import Markup
from tosa_verify.explore.typeset import Typesetter, as_latex, as_mathml


@dataclass(frozen=True, slots=True)
class Medium:
    typeset: Typesetter
    picture: Callable[[Drawing, str], Markup]


NOTEBOOK = Medium(as_latex, image)
PAGE = Medium(as_mathml, figure)
