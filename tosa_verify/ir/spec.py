"""Which edition of the TOSA specification gives ops their meaning."""

from __future__ import annotations

from dataclasses import dataclass

from tosa_verify.errors import InputError

VERSIONS = ("0.30", "1.0")
LEVELS = ("8K",)
# Departures from the specification that a rule may declare.
DILATION = "dilation"  # transpose_conv2d takes a `dilation`: tap k lies at k * dilation
INEXACT_DIVISION = "inexact-division"  # convolutions and pools round their output size down
EXTENSIONS = (DILATION, INEXACT_DIVISION)


@dataclass(frozen=True, slots=True)
class Spec:
    """`level` adds that level's limits on kernels, strides, pads and ranks to each op's conditions."""

    version: str = "1.0"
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
