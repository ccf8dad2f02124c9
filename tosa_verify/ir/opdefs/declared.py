"""Questions about declared types, which the rules of several ops share.

In a rule, a size may be a formula and a rank may be open. What cannot be told is then accepted.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from tosa_verify.ir.faults import IllegalOp
from tosa_verify.ir.graph import Op, Value
from tosa_verify.ir.types import ElementType, TensorType, Type

Sizes = tuple[int | None, ...]


def illegal(op: Op, condition: str, found: str) -> NoReturn:
    raise IllegalOp(op, f"{condition}, but {found}")


def declared_element(declared: Type) -> ElementType:
    element = declared.element if isinstance(declared, TensorType) else declared
    return element if isinstance(element, ElementType) else ElementType(element.text, "other", 0)


def rank_of(value: Value) -> int | None:
    if not isinstance(value.type, TensorType):
        return 0
    return None if value.type.shape is None else len(value.type.shape)


def are_numbers(sizes: Iterable[Any]) -> bool:
    return all(size is None or isinstance(size, int) for size in sizes)


def sizes_of(declared: Type) -> Sizes | None:
    """The shape as MLIR would see it, if it has a rank and no formula."""
    shape = declared.shape if isinstance(declared, TensorType) else ()
    return shape if shape is not None and are_numbers(shape) else None


def elements_agree(left: ElementType, right: ElementType) -> bool:
    """To MLIR, the storage of a quantised type is signless."""
    if left.quantization or right.quantization:
        return left.is_integer and right.is_integer and left.bits == right.bits
    return left.name == right.name


def shapes_may_agree(left: Type, right: Type) -> bool:
    if not isinstance(left, TensorType) or not isinstance(right, TensorType):
        return isinstance(left, TensorType) == isinstance(right, TensorType)
    if left.shape is None or right.shape is None:
        return True
    return len(left.shape) == len(right.shape) and not any(
        isinstance(a, int) and isinstance(b, int) and a != b
        for a, b in zip(left.shape, right.shape, strict=True)
    )


def compatible(left: Type, right: Type) -> bool:
    return elements_agree(declared_element(left), declared_element(right)) and shapes_may_agree(left, right)


def same(left: Type, right: Type) -> bool:
    if left is right:
        return True
    shapes = sizes_of(left), sizes_of(right)
    return compatible(left, right) and (None in shapes or shapes[0] == shapes[1])


def types_of(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


def listed(types: Iterable[Type]) -> str:
    return f"({', '.join(map(str, types))})"


def expect_types(
    op: Op, what: str, values: Sequence[Value], wanted: Sequence[Type], *, exactly: bool = True
) -> None:
    """`what` is the start of a sentence, such as `the body takes`."""
    found = types_of(values)
    if len(found) != len(wanted) or not all(map(same if exactly else compatible, found, wanted)):
        illegal(op, f"{what} {listed(wanted)}", f"the types are {listed(found)}")


def element_types(op: Op) -> tuple[ElementType, ElementType]:
    return declared_element(op.operands[0].type), declared_element(op.results[0].type)
