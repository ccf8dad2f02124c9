"""Lets an object of any layer show as HTML in a notebook, though the views stand above it."""

from collections.abc import Callable

_render: Callable[[object], str]


def set_renderer(render: Callable[[object], str]) -> None:
    """The top-level package calls this when it is imported."""
    global _render
    _render = render


class ShownAsHtml:
    __slots__ = ()

    def _repr_html_(self) -> str:
        return _render(self)
