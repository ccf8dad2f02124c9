"""The settings of a run: its `Mode`, and its `Choices` where the specification leaves a result open."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

from tosa_verify.ir import (
    Op,
)
from tosa_verify.numeric.bounding import Bounding
from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.limits import LOOP_WORK_LIMIT, TRIP_LIMIT


class Choices(NamedTuple):
    """One way to settle what the specification leaves open. A real implementation may behave so.

    `zero` is what a maximum, minimum or clamp gives if that is zero. With `early_bias`, a convolution adds its bias
    before it narrows the sum. `order` is that of float sums, as in `Numerics`. With `nan_garbage`, a float
    `tensor.empty` holds NaN. `signless_zero` is what an op with `fastmath<nsz>` takes each zero for.
    `tensor.empty` holds NaN. With `poison_garbage`, memory holds poison until it is written.
    """

    zero: float | None = None
    early_bias: bool = False
    order: int = 0
    nan_garbage: bool = False
    signless_zero: float | None = None
    poison_garbage: bool = False


class Mode(NamedTuple):
    """How a graph runs.

    With `exact`, floats are float64 and are never rounded to their type. `wrapping` says in which ops, or
    whether in all, an integer sum that overflows wraps. With `strict_types`, element types must be among those
    that the spec lists. `trips` limits the loops whose length depends on the inputs' values, and
    `loop_work` what one `scf.for` may cost with the loops in it, as `Kernel.work` counts. With
    `whole_powers`, tosa.pow takes a negative base to a whole exponent, as LLVM's lowering does. With
    `bounding`, each result holds all that the program may give, and not only what it gives under `choices`.
    `watch` may put a kernel of its own around each op's. After `deadline`, a run raises PastDeadline.
    Without `microscaling`, an op on such a type is unsupported, since no leeway models its accuracy.
    """

    exact: bool = False
    wrapping: bool | Container[Op] = False
    strict_types: bool = False
    bounding: Bounding | None = None
    trips: int = TRIP_LIMIT
    whole_powers: bool = False
    microscaling: bool = False
    choices: Choices = Choices()
    watch: Callable[[Op, Kernel], Kernel] | None = None
    loop_work: int = LOOP_WORK_LIMIT
    deadline: float | None = None
