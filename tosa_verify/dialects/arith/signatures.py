"""What the signatures of the `arith` and `math` ops share."""

from __future__ import annotations

from tosa_verify.ir import Op
from tosa_verify.ir.opdefs.declared import element_types, illegal
from tosa_verify.ir.opdefs.model import Elements, Form, Port


def mapped_ports(names: str, elements: Elements, variable: str | None = "T") -> list[Port]:
    return [Port(name, Form.MAPPED, variable, elements) for name in names.split()]


def uniform_ports(operands: str, elements: Elements) -> tuple[list[Port], list[Port]]:
    return mapped_ports(operands, elements), mapped_ports("result", elements)


def cast_ports(source: Elements, target: Elements) -> tuple[list[Port], list[Port]]:
    return mapped_ports("operand", source, "in_t"), mapped_ports("result", target, "out_t")


def expect_conversion(op: Op, holds: bool, condition: str) -> None:
    if not holds:
        illegal(op, condition, "it casts {} to {}".format(*element_types(op)))


def check_widens(op: Op) -> None:
    source, target = element_types(op)
    expect_conversion(op, target.bits > source.bits, "it widens")


def check_narrows(op: Op) -> None:
    source, target = element_types(op)
    expect_conversion(op, target.bits < source.bits, "it narrows")
