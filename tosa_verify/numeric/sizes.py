"""The sizes that an op takes from its operands or its type, as numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count

from tosa_verify.ir import TensorType
from tosa_verify.numeric.numerics import Shape
from tosa_verify.numeric.site import Site


def declared_numbers(site: Site) -> tuple[int | None, ...]:
    declared = site.op.results[0].type
    if not isinstance(declared, TensorType) or declared.shape is None:
        site.illegal("the result is a ranked tensor", f"its type is {declared}")
    return declared.shape


def with_dynamic_sizes(site: Site, sizes: Sequence[int | None], first_operand: int) -> Shape:
    """Each open size takes the next operand."""
    open_sizes = sum(size is None for size in sizes)
    site.equal(
        "the number of size operands", len(site.shapes) - first_operand, "the number of `?`", open_sizes
    )
    positions: Iterator[int] = count(first_operand)
    return tuple(site.known_integer(next(positions)) if size is None else size for size in sizes)
