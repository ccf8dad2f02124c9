"""How the body of a loop changes what the loop carries."""

from __future__ import annotations

from collections.abc import Mapping

from tosa_verify.ir import Block, Op, Value
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.numerics import Shape

_READS = ("tensor.extract", "tensor.extract_slice")
_WRITES = ("tensor.insert", "tensor.insert_slice")
_RESHAPES = ("tensor.cast", "tensor.collapse_shape", "tensor.expand_shape")
_FLOAT_ADDITIONS = ("arith.addf", "arith.subf", "math.fma")


class _NeedsCopies(Exception):
    """The body uses a tensor after it has been updated, or in a way that is not followed here."""


def versions_in_place(body: Block, position: int) -> set[Value] | None:
    """The values that one array can stand for, in turn, if each insertion into it overwrites it.

    They start at the carried tensor of this position and end where it is yielded. None if one array will not do.
    """
    versions: set[Value] = set()
    try:
        _follow_loop(body, position, versions)
    except _NeedsCopies:
        return None
    return versions


def _follow_loop(body: Block, position: int, versions: set[Value]) -> None:
    versions.add(start := body.arguments[1 + position])
    if _yielded_at(body, _follow(body, {start}, versions), versions) != position:
        raise _NeedsCopies


def _yielded_at(block: Block, current: set[Value], versions: set[Value]) -> int | None:
    positions = [position for position, value in enumerate(block.results) if value in versions]
    if len(positions) > 1 or any(block.results[position] not in current for position in positions):
        raise _NeedsCopies
    return positions[0] if positions else None


def _follow(block: Block, current: set[Value], versions: set[Value]) -> set[Value]:
    """`current` are the values that the array holds before the block, in one shape or another. Gives those after."""
    for op in block.ops:
        used = [value for value in op.uses() if value in versions]
        if not used or op.name == "tensor.dim":
            continue
        if not current.issuperset(used):
            raise _NeedsCopies
        if op.name in _RESHAPES:
            versions.add(op.results[0])
            current = current | {op.results[0]}
        elif (updated := _updated_by(op, used, current, versions)) is not None:
            versions.add(updated)
            current = {updated}
    return current


def _updated_by(op: Op, used: list[Value], current: set[Value], versions: set[Value]) -> Value | None:
    """The result that is the array's next version. None if the op only reads the array."""
    if op.name in _READS:
        return None
    if op.name in _WRITES and op.operands[0] not in versions:
        return op.results[0]
    positions = [position for position, value in enumerate(op.operands) if value in versions]
    if op.name == "scf.for" and len(positions) == len(used) == 1:
        _follow_loop(op.regions[0], positions[0] - 3, versions)
        return op.results[positions[0] - 3]
    if not op.regions or (positions and not _gives_only_sizes(op, positions)):
        raise _NeedsCopies
    ends = [_follow(block, current, versions) for block in op.regions]
    yielded = {_yielded_at(block, end, versions) for block, end in zip(op.regions, ends, strict=True)}
    if yielded == {None} and all(end >= current for end in ends):
        return None
    position, *others = yielded
    if op.name != "scf.if" or others or position is None:
        raise _NeedsCopies
    return op.results[position]


def _gives_only_sizes(op: Op, positions: list[int]) -> bool:
    """Whether the op is one of Linalg that reads no element of these operands."""
    if op.name != "linalg.generic":
        return False
    (body,) = op.regions
    read = {*body.results, *(value for inner in body.ops for value in inner.uses())}
    return read.isdisjoint(body.arguments[position] for position in positions)


def is_replaced_whole(body: Block, position: int, shapes: Mapping[Value, Shape]) -> bool:
    """Whether each trip surely writes every element of the carried tensor of this position."""
    value = body.results[position]
    for op in reversed(body.ops):
        if value in op.results:
            if op.name == "scf.if":
                return False
            if op.name == "tensor.insert_slice" and shapes.get(op.operands[0]) == shapes.get(value, object()):
                return True
            if op.name == "scf.for":
                value = op.operands[3 + op.results.index(value)]
            elif op.name in (*_WRITES, *_RESHAPES):
                value = op.operands[op.name in _WRITES]
            else:
                return True
    return value is not body.arguments[1 + position]


def is_added_to(body: Block, position: int) -> bool:
    """Whether the body adds floats to the carried value of this position, or to elements of it."""
    reached = {body.arguments[1 + position]}
    return stored_element(body.results[position]).is_float and _adds_to(body, reached)


def _adds_to(block: Block, reached: set[Value]) -> bool:
    for op in block.ops:
        if reached.isdisjoint(op.uses()) or op.name == "tensor.dim":
            continue
        for inner in op.regions:  # the last operands of a loop or a Linalg op are its last arguments
            pairs = zip(reversed(op.operands), reversed(inner.arguments), strict=False)
            reached.update(argument for operand, argument in pairs if operand in reached)
        if op.name in _FLOAT_ADDITIONS or any(_adds_to(inner, reached) for inner in op.regions):
            return True
        reached.update(op.results)
    return False
