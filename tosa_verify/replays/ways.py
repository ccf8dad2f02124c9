"""The ways in which a target may settle what is left open. A replay runs it in each, since it must be right in all."""

from __future__ import annotations

from typing import NamedTuple

from tosa_verify.executor import Choices
from tosa_verify.ir import Graph

PLAIN = Choices()
# The target's other ways to settle each field of `Choices`, with their words for a report.
OTHER_CHOICES = {
    "zero": [
        (Choices(zero=-0.0), "a maximum, minimum or clamp that is zero gives -0"),
        (Choices(zero=0.0), "a maximum, minimum or clamp that is zero gives +0"),
    ],
    "signless_zero": [
        (Choices(signless_zero=-0.0), "an op with fastmath<nsz> takes each zero for -0"),
        (Choices(signless_zero=0.0), "an op with fastmath<nsz> takes each zero for +0"),
    ],
    "early_bias": [(Choices(early_bias=True), "a convolution adds its bias before it narrows the sum")],
    "nan_garbage": [(Choices(nan_garbage=True), "tensor.empty holds NaN")],
    "poison_garbage": [(Choices(poison_garbage=True), "unwritten memory is poison")],
    "order": [
        (Choices(order=1), "sums run forwards, rounding each step"),
        (Choices(order=-1), "sums run backwards, rounding each step"),
    ],
}


class Way(NamedTuple):
    """One way to run the target. `field` is the one of `Choices` in which it is not plain.

    Or it is `fastmath`, and what runs is a program into which those flags let the target be `rewritten`.
    """

    choices: Choices = PLAIN
    field: str = ""
    words: str = ""
    rewritten: Graph | None = None
