"""What MLIR's verifier asks of the declared shapes in the `tensor` dialect."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, NoReturn

from tosa_verify.ir.graph import Op, Value
from tosa_verify.ir.opdefs.declared import (
    Sizes,
    are_numbers,
    element_of,
    expect_types,
    illegal,
    rank_of,
    same,
    shapes_may_agree,
    sizes_of,
)
from tosa_verify.ir.types import TensorType, element_type


def _mistyped(op: Op, what: str, value: Value, shape: Sequence[Any] | None) -> NoReturn:
    wanted = TensorType(element_of(value.type), None if shape is None else tuple(shape))
    illegal(op, f"the {what} must have the type {wanted}", f"it is declared as {value.type}")


def _takes_sizes(op: Op, first: int, sizes: Sequence[Any] | None) -> None:
    given = len(op.operands) - first
    if sizes is not None and given != (wanted := sum(size is None for size in sizes)):
        illegal(op, f"the number of size operands is {wanted}, one for each open size", f"it is {given}")


def _keeps_type(op: Op, dest: Value) -> None:
    if not same(dest.type, op.results[0].type):
        _mistyped(op, "result", op.results[0], getattr(dest.type, "shape", None))


def cast(op: Op) -> None:
    if not shapes_may_agree(op.operands[0].type, op.results[0].type):
        _mistyped(op, "result", op.results[0], getattr(op.operands[0].type, "shape", None))


def empty(op: Op) -> None:
    _takes_sizes(op, 0, sizes_of(op.results[0].type))


def splat(op: Op) -> None:
    _takes_sizes(op, 1, sizes_of(op.results[0].type))


def from_elements(op: Op) -> None:
    shape = sizes_of(op.results[0].type)
    if shape is not None and _product(shape) != len(op.operands):
        illegal(
            op,
            f"the result has a static shape of {len(op.operands)} elements",
            f"it is a {op.results[0].type}",
        )


def _sum(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else sum(size or 0 for size in sizes)


def _product(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else prod(size or 0 for size in sizes)


def _reassociated(op: Op, expanded: Value, collapsed: Value, what: str) -> None:
    groups, rank = op.attributes["reassociation"], rank_of(expanded)
    axes, shape = [axis for group in groups for axis in group], sizes_of(expanded.type)
    if rank is None:
        return
    if groups and (axes != list(range(rank)) or not all(groups)):
        illegal(
            op, f"reassociation splits {rank} axes into runs", f"it is {[list(group) for group in groups]}"
        )
    if shape is not None:
        wanted = tuple(_product([shape[axis] for axis in group]) for group in groups)
        if sizes_of(collapsed.type) not in (None, wanted):
            _mistyped(op, what, collapsed, wanted)


def collapse(op: Op) -> None:
    _reassociated(op, op.operands[0], op.results[0], "result")


def expand(op: Op) -> None:
    result, given = op.results[0], op.attributes.get("output_shape")
    _takes_sizes(op, 1, given or ())
    if given is not None and rank_of(result) not in (None, len(given)):
        _mistyped(op, "result", result, given)
    _reassociated(op, result, op.operands[0], "source")


def pad(op: Op) -> None:
    low, high, body, result = op.attributes["low"], op.attributes["high"], op.regions[0], op.results[0]
    _takes_sizes(op, 1, (*low, *high))
    expect_types(op, "the body takes", body.arguments, [element_type("index")] * len(low))
    expect_types(op, "the body yields", body.results, [element_of(result.type)])
    source, declared = sizes_of(op.operands[0].type), sizes_of(result.type)
    if source is None or declared is None or not are_numbers((*low, *high)):
        return
    wanted = [_sum(parts) for parts in zip(low, source, high, strict=True)]
    if len(declared) != len(wanted) or any(a not in (None, b) for a, b in zip(wanted, declared, strict=True)):
        _mistyped(op, "result", result, wanted)


def _indexed(op: Op, position: int) -> None:
    rank, given = rank_of(op.operands[position]), len(op.operands) - position - 1
    if rank not in (None, given):
        illegal(op, f"there is an index for each of {rank} axes", f"there are {given}")


def extract(op: Op) -> None:
    _indexed(op, 0)


def insert(op: Op) -> None:
    _indexed(op, 1)
    _keeps_type(op, op.operands[1])


def _drops_only_ones(sizes: Sizes, smaller: Sizes) -> bool:
    kept = 0
    for size in sizes:
        if kept < len(smaller) and smaller[kept] == size:
            kept += 1
        elif size != 1:
            return False
    return kept == len(smaller)


def _sliced(op: Op, position: int, part: Value, what: str) -> None:
    lists = {name: op.attributes[name] for name in ("offsets", "sizes", "strides")}
    rank = rank_of(op.operands[position])
    for name, entries in lists.items():
        if rank not in (None, len(entries)):
            illegal(op, f"{name} has {rank} entries", f"it has {len(entries)}")
    _takes_sizes(op, position + 1, [entry for entries in lists.values() for entry in entries])
    declared = sizes_of(part.type)
    if (
        declared is not None
        and are_numbers(lists["sizes"])
        and not _drops_only_ones(lists["sizes"], declared)
    ):
        _mistyped(op, what, part, lists["sizes"])


def extract_slice(op: Op) -> None:
    _sliced(op, 0, op.results[0], "result")


def insert_slice(op: Op) -> None:
    _sliced(op, 1, op.operands[0], "source")
    _keeps_type(op, op.operands[1])


def concat(op: Op) -> None:
    if not op.operands:
        illegal(op, "it has an input", "it has none")
    axis, result = op.attributes["axis"], op.results[0]
    shapes = [shape for value in op.operands if (shape := sizes_of(value.type)) is not None]
    if len(shapes) < len(op.operands):
        return
    if len(set(map(len, shapes))) > 1:
        illegal(op, "the inputs have one rank", f"their ranks are {list(map(len, shapes))}")
    if not 0 <= axis < len(shapes[0]):
        illegal(op, "0 <= dim < rank", f"dim = {axis} and rank = {len(shapes[0])}")
    wanted: list[int | None] = []
    for position, sizes in enumerate(zip(*shapes, strict=True)):
        static = [size for size in sizes if size is not None]
        if position == axis:
            wanted.append(_sum(sizes))
        elif len(set(static)) > 1:
            illegal(op, f"the inputs differ only on axis {axis}", f"on axis {position} they have {static}")
        else:
            wanted.append(static[0] if static else None)
    if not shapes_may_agree(result.type, TensorType(element_of(result.type), tuple(wanted))):
        _mistyped(op, "result", result, wanted)
