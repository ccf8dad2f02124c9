"""The kernels of ops that compute each element from the same element of their operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.leeway import UNKNOWN, Arithmetic
from tosa_verify.numeric.numerics import Array, Shape
from tosa_verify.numeric.site import Planner, Site


def common_shape(site: Site, shapes: list[Shape]) -> Shape:
    rank = max(map(len, shapes))
    if not site.attributes.get("broadcast_ranks") and any(len(shape) != rank for shape in shapes):
        site.illegal("the operands have one rank", f"their shapes are {[list(shape) for shape in shapes]}")
    result = []
    for axis, sizes in enumerate(zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)):
        if len({*sizes, 1}) > 2:
            site.illegal(f"the sizes on axis {axis} are equal or 1", f"they are {list(sizes)}")
        result.append(max(sizes))
    return tuple(result)


def broadcasting_kernel(
    site: Site, function: Callable[..., Array], count: int | None = None, arithmetic: Arithmetic = UNKNOWN
) -> Kernel:
    """The first `count` operands broadcast against each other; the others are single elements."""
    shapes = site.shapes[:count]
    singles = [None] * (len(site.shapes) - len(shapes))
    return site.elementwise(common_shape(site, shapes), function, [*shapes, *singles], None, arithmetic)


Function = Callable[..., Array]


def one_shape(site: Site, shapes: Sequence[Shape]) -> Shape:
    for other in shapes:
        site.equal("an operand's shape", list(other), "the last operand's", list(shapes[-1]))
    return shapes[-1]


def mapped(build: Callable[[Site], Function], arithmetic: Arithmetic = UNKNOWN) -> Planner:
    """The planner of an op on operands of one shape, which passes poison on."""
    return lambda site: site.elementwise(
        one_shape(site, site.shapes), build(site), site.shapes, None, arithmetic
    )
