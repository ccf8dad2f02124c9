"""Goes through any graph without cycles, without recursion, since a network's graph may be thousands of nodes deep."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def post_order(roots: Iterable[Node], children: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """The roots and all that lies below them, each once and after its children."""
    found: list[Node] = []
    seen: set[Node] = set()
    pending = [(root, False) for root in roots][::-1]
    while pending:
        node, is_finished = pending.pop()
        if is_finished:
            found.append(node)
        elif node not in seen:
            seen.add(node)
            if below := children(node):
                pending.append((node, True))
                pending += [(child, False) for child in reversed(below)]
            else:
                found.append(node)
    return found
