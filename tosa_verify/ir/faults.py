"""What can be wrong with one op."""

from __future__ import annotations

from tosa_verify.ir.graph import Op


class OpFault(Exception):
    def __init__(self, op: Op, reason: str) -> None:
        super().__init__(op, reason)
        self.op = op
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.op.label}: {self.reason}"


class IllegalOp(OpFault):
    """The op breaks an ERROR_IF, reads out of bounds, or declares another type than it computes."""


class UnsupportedOp(OpFault):
    """The op, one of its attributes or one of its types is not modelled."""


class MeaninglessOp(UnsupportedOp):
    """MLIR takes the op on this type, but the specification gives it no meaning there."""
