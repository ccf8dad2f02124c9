"""Which edition of the TOSA specification gives ops their meaning."""

from __future__ import annotations

from tosa_verify.errors import InputError
from tosa_verify.frozen import frozen

# 1.1 is a draft, and stands for commit cd5acdd of the specification's repository.
VERSIONS = ("0.30", "1.0", "1.1")
DEFAULT_VERSION = "1.0"
LEVELS = ("8K",)
# Departures from the specification that a rule may declare.
DILATION = "dilation"  # transpose_conv2d takes a `dilation`: tap k lies at k * dilation
INEXACT_DIVISION = "inexact-division"  # convolutions and pools round their output size down
EXTENSIONS = (DILATION, INEXACT_DIVISION)
# Where a version departs from 1.0 in the meaning of ops that both have.
ANY_LOWEST_RANK = "any-lowest-rank"  # no op asks for a lowest rank, but for those that fix one
CROPPING_OUT_PAD = "cropping-out-pad"  # the `out_pad` of transpose_conv2d counts what it takes away
WHOLE_BIAS = "whole-bias"  # a bias has an element for each channel, and does not broadcast
MIXED_FLOATS = "mixed-floats"  # the operands, the accumulator and the result of a product may be any floats
BROADCAST_BATCHES = "broadcast-batches"  # a matrix product has any number of batch axes, which broadcast
_FEATURES = {
    "0.30": (ANY_LOWEST_RANK, CROPPING_OUT_PAD, WHOLE_BIAS),
    "1.1": (MIXED_FLOATS, BROADCAST_BATCHES),
}
# In these versions, each program of the earlier one is legal and means the same.
EXTENDS = {"1.1": "1.0"}


@frozen
class Spec:
    """`level` adds that level's limits on kernels, strides, pads and ranks to each op's conditions."""

    version: str = DEFAULT_VERSION
    level: str | None = None
    extensions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for what, given, known in (
            ("spec version", (self.version,), VERSIONS),
            ("level", (self.level,) if self.level else (), LEVELS),
            ("extension", self.extensions, EXTENSIONS),
        ):
            for choice in given:
                if choice not in known:
                    raise InputError(f"unknown {what} {choice!r}; choose from {', '.join(known)}")

    def has(self, feature: str) -> bool:
        return feature in _FEATURES.get(self.version, ())

    def reaches(self, version: str) -> bool:
        """Whether it is that version or a later one."""
        return VERSIONS.index(self.version) >= VERSIONS.index(version)


def chosen_version(given: str | None, *stated: str | None) -> str:
    """The version that the user gives, or else the newest that a file states, or else the default."""
    return given or max(filter(None, (DEFAULT_VERSION, *stated)), key=VERSIONS.index)
