"""The ops that read or write a part of a tensor."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tensor.signatures import DEST, RESULT, SCALAR, SOURCE, mistyped, takes_sizes
from tosa_verify.ir import IllegalOp, Op, OpFault, TensorType, UnsupportedOp, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import Sizes, are_numbers, illegal, rank_of, same, sizes_of
from tosa_verify.ir.opdefs.model import PLAIN, SHAPED_BY_TYPE, SIZES, index_ports, scalar_port
from tosa_verify.numeric.kernel import Kernel, Pull, Request
from tosa_verify.numeric.movement import require_in_bounds
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape, UndefinedResult, wide
from tosa_verify.numeric.poison import alike, choose
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context, provided
from tosa_verify.ops.sizes import completed
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import Term, test
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import all_of, below, eq, ge, ite
from tosa_verify.symbolic.terms import FALSE, ONE, ZERO, Cond, Expr

family = Family("tensor")


# --- Signatures


def _keeps_type(op: Op, dest: Value) -> None:
    if not same(dest.type, op.results[0].type):
        mistyped(op, "result", op.results[0], getattr(dest.type, "shape", None))


def _indexed(op: Op, position: int) -> None:
    rank, given = rank_of(op.operands[position]), len(op.operands) - position - 1
    if rank not in (None, given):
        illegal(op, f"there is an index for each of {rank} axes", f"there are {given}")


def _check_extract(op: Op) -> None:
    _indexed(op, 0)


def _check_insert(op: Op) -> None:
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
    takes_sizes(op, position + 1, [entry for entries in lists.values() for entry in entries])
    declared = sizes_of(part.type)
    if (
        declared is not None
        and are_numbers(lists["sizes"])
        and not _drops_only_ones(lists["sizes"], declared)
    ):
        mistyped(op, what, part, lists["sizes"])


def _check_extract_slice(op: Op) -> None:
    _sliced(op, 0, op.results[0], "result")


def _check_insert_slice(op: Op) -> None:
    _sliced(op, 1, op.operands[0], "source")
    _keeps_type(op, op.operands[1])


family.declare(
    "extract", [SOURCE, index_ports("indices")], [scalar_port("result", "T")], PLAIN, rule=_check_extract
)
family.declare("insert", [SCALAR, DEST, index_ports("indices")], RESULT, PLAIN, rule=_check_insert)
# The smaller type of a slice shows which axes of size 1 are dropped.
family.declare(
    "extract_slice",
    [SOURCE, index_ports("dynamic")],
    RESULT,
    SHAPED_BY_TYPE,
    rule=_check_extract_slice,
    offsets=SIZES,
    sizes=SIZES,
    strides=SIZES,
)
family.declare(
    "insert_slice",
    [SOURCE, DEST, index_ports("dynamic")],
    RESULT,
    PLAIN,
    rule=_check_insert_slice,
    offsets=SIZES,
    sizes=SIZES,
    strides=SIZES,
)
family.mark("extract_slice insert_slice", Role.MOVE)
family.mark("extract insert", Role.PACKING)


# --- Symbolic meanings


def _in_bounds(index: Sequence[Expr], tensor: Tensor) -> Cond:
    return all_of(map(below, index, tensor.shape))


@family.meaning("tensor.extract")
def extract(context: Context) -> Tensor:
    source, *operands = context.operands
    context.expect("there is one index for each axis", len(operands) == source.rank)

    def element(_: Index) -> Term:
        terms = [operand.only() for operand in operands]
        index = list(map(context.simplify.integer, terms))
        inside = provided(terms, test(_in_bounds(index, source)))
        return context.checked("the index is in bounds", inside, source.at(*index))

    return context.result((), element)


@family.meaning("tensor.insert")
def insert(context: Context) -> Tensor:
    value, destination, *operands = context.operands
    context.expect("there is one index for each axis", len(operands) == destination.rank)
    place = list(map(context.integer, operands))
    context.demand("the index is in bounds", _in_bounds(place, destination))
    return context.result(
        destination.shape,
        lambda index: build.branch(test(all_of(map(eq, index, place))), value.only(), destination.at(*index)),
    )


class _Slice(NamedTuple):
    """`kept` are the axes that the smaller tensor has."""

    offsets: list[Expr]
    sizes: list[Expr]
    strides: list[Expr]
    kept: list[int]


def _kept_axes(context: Context, sizes: Sequence[object], part: Value) -> list[int]:
    if not isinstance(part.type, TensorType) or part.type.shape is None:
        context.unsupported("an unranked slice is not modelled")
    declared, kept = part.type.shape, list[int]()
    for axis, size in enumerate(sizes):
        is_needed = len(sizes) - axis == len(declared) - len(kept)
        if is_needed or size != 1 or declared[len(kept) : len(kept) + 1] == (1,):
            kept.append(axis)
    context.expect("only axes of size 1 are dropped", len(kept) == len(declared))
    return kept


def _slice(context: Context, whole: Tensor, operands: Sequence[Tensor], part: Value) -> _Slice:
    rank = whole.rank
    given = [entry for name in ("offsets", "sizes", "strides") for entry in context.open_sizes(name, rank)]
    entries = completed(context, given, operands)
    offsets, sizes, strides = (entries[n * rank : (n + 1) * rank] for n in range(3))
    if any(entry.reads for entry in (*sizes, *strides)) or not all(
        context.setting.holds(ge(s, 1)) for s in strides
    ):
        context.unsupported(
            "a slice whose sizes depend on data, or whose strides may be below 1, is not modelled"
        )
    for axis, (offset, size, stride) in enumerate(zip(offsets, sizes, strides, strict=True)):
        context.require_size("size", axis, size)
        is_empty = FALSE if size.range[0] >= 1 or context.setting.holds(ge(size, 1)) else eq(size, 0)
        end = ite(is_empty, offset, offset + (size - 1) * stride + 1)
        inside = all_of([ge(offset, 0), ge(whole.shape[axis], end)])
        context.demand(f"the slice is in bounds (axis {axis})", inside)
    return _Slice(offsets, sizes, strides, _kept_axes(context, context.attributes["sizes"], part))


@family.meaning("tensor.extract_slice")
def extract_slice(context: Context) -> Tensor:
    source, *operands = context.operands
    part = _slice(context, source, operands, context.op.results[0])

    def element(index: Index) -> Term:
        steps = dict(zip(part.kept, index, strict=True))
        return source.at(
            *(part.offsets[a] + steps.get(a, ZERO) * part.strides[a] for a in range(source.rank))
        )

    return context.result([part.sizes[axis] for axis in part.kept], element)


@family.meaning("tensor.insert_slice")
def insert_slice(context: Context) -> Tensor:
    source, destination, *operands = context.operands
    part = _slice(context, destination, operands, context.op.operands[0])
    for axis, size in zip(part.kept, source.shape, strict=True):
        context.require(f"the source has the slice's size (axis {axis})", eq(size, part.sizes[axis]))

    def steps(index: Index) -> list[tuple[Expr, Expr]]:
        """For each axis, how many strides the index lies past the offset, and the remainder."""
        distances = [i - offset for i, offset in zip(index, part.offsets, strict=True)]
        return [
            (d, ZERO) if s is ONE else divide(d, s, positive=True)
            for d, s in zip(distances, part.strides, strict=True)
        ]

    def is_inside(index: Index) -> Cond:
        return all_of(
            all_of([eq(step, 0) if size is ONE else below(step, size), eq(rest, 0)])
            for (step, rest), size in zip(steps(index), part.sizes, strict=True)
        )

    def piece(index: Index) -> Term:
        counts = steps(index)
        return source.at(*(counts[axis][0] for axis in part.kept))

    # The summary of a loop reads off each write from the branch that it makes, so in a loop all branches stay.
    shape, filling = destination.shape, None if context.trips else context.setting.fillings.get(destination)
    if filling is not None:
        box = list(zip(part.offsets, part.sizes, part.strides, strict=True))
        filling = filling.continued(shape, box, is_inside, piece)
    if filling is not None and filling.element is not None and filling.is_whole(shape):
        return context.result(shape, filling.element)
    result = context.result(
        shape, lambda index: build.branch(test(is_inside(index)), piece(index), destination.at(*index))
    )
    if filling is not None:
        context.setting.fillings[result] = filling
    return result


# --- Numpy kernels


def _point(site: Site, indices: Sequence[Array], shape: Shape) -> ArrayIndex:
    return tuple(require_in_bounds(site, index, size) for index, size in zip(indices, shape, strict=True))


def _index_operands(site: Site, first: int) -> Generator[Sequence[Request], Sequence[Array], Sequence[Array]]:
    """The operands from `first` on, for a pull. It asks only if it must, since a second request is served alone."""
    known = [site.known(position) for position in range(first, len(site.shapes))]
    if all(each is not None for each in known):
        return [each for each in known if each is not None]
    return (yield [*[None] * first, *[...] * len(known)])[first:]


def _reader(site: Site) -> Callable[[Array, Any], Array]:
    """Gives the elements of the first operand at an index."""
    watching = site.context.in_place.get(site.operands[0])

    def read(source: Array, index: Any) -> Array:
        if watching is None:
            return np.asarray(source[index])
        for accesses in watching:
            accesses.note(source.shape, index, writes=False)
        return np.array(source[index])  # no view, since a loop will overwrite the source

    return read


def _writer(site: Site) -> Callable[[Array, Any, Array], Array]:
    """Gives the second operand with new elements at an index."""
    watching = site.context.in_place.get(site.operands[1])

    def write(destination: Array, index: Any, values: Array) -> Array:
        values, destination = alike(values, destination)
        for accesses in watching or ():
            accesses.note(destination.shape, index, writes=True)
        result = destination.copy() if watching is None else destination
        result[index] = values
        return result

    return write


@family.kernel("tensor.extract")
def plan_extract(site: Site) -> Kernel:
    shape = site.ranked(0, "source", len(site.shapes) - 1)

    def pull(index: ArrayIndex) -> Pull:
        indices = yield from _index_operands(site, 1)
        return (yield [_point(site, indices, shape), *[None] * len(shape)])[0]

    read = _reader(site)
    return Kernel(
        (), lambda source, *indices: read(source, _point(site, indices, shape)), pull, may_fail=True
    )


@family.kernel("tensor.insert")
def plan_insert(site: Site) -> Kernel:
    shape = site.ranked(1, "dest", len(site.shapes) - 2)
    write = _writer(site)

    def dense(scalar: Array, destination: Array, *indices: Array) -> Array:
        return write(destination, _point(site, indices, shape), scalar)

    def pull(index: ArrayIndex) -> Pull:
        scalar, destination, *indices = yield [..., index, *[...] * len(shape)]
        hits = (axis == at for axis, at in zip(index, _point(site, indices, shape), strict=True))
        return choose(np.asarray(reduce(np.logical_and, hits, np.True_)), scalar, destination)

    return Kernel(shape, dense, pull)


class _Run(NamedTuple):
    """The positions that a slice takes from one axis."""

    offset: int
    size: int
    stride: int

    @property
    def positions(self) -> Array:
        return self.offset + np.arange(self.size) * self.stride


class _ArraySlice:
    """A strided box in a tensor of the shape `outer`. The operands from `first` on fill in its attributes."""

    def __init__(self, site: Site, outer: Shape, first: int, inner: Sequence[int | None] | None) -> None:
        self.site, self.outer = site, outer
        rank = len(outer)
        self.entries = sum((site.integers(name, rank) for name in ("offsets", "sizes", "strides")), ())
        dynamic = [place for place, entry in enumerate(self.entries) if entry is None]
        site.equal(
            "the number of index operands", len(site.shapes) - first, "the number of `?`", len(dynamic)
        )
        self.sizes: Shape = tuple(
            site.known_integer(first + dynamic.index(place)) if entry is None else entry
            for place, entry in enumerate(self.entries[rank : 2 * rank], rank)
        )
        self.kept = self._kept_axes(self.sizes if inner is None else inner)
        self.shape = tuple(self.sizes[axis] for axis in self.kept)
        known = [site.known(position) for position in range(first, len(site.shapes))]
        if not site.context.conditional and all(each is not None for each in known):
            self.runs([each for each in known if each is not None], IllegalOp)

    def _kept_axes(self, inner: Sequence[int | None]) -> list[int]:
        """Only a size that is written as 1 may be dropped."""
        rank, kept = len(self.outer), list[int]()
        for axis, written in enumerate(self.entries[rank : 2 * rank]):
            wanted = inner[len(kept) :]
            spare = rank - axis > len(wanted)
            if not (written == 1 and spare and (not wanted or wanted[0] != 1)):
                kept.append(axis)
        if len(kept) != len(inner):
            self.site.illegal(f"the slice has rank {len(inner)}", f"its sizes are {list(self.sizes)}")
        return kept

    def runs(self, operands: Sequence[Array], fault: type[OpFault] = UndefinedResult) -> list[_Run]:
        given = (int(self.site.sound(operand, "an index")) for operand in operands)
        entries = [next(given) if entry is None else entry for entry in self.entries]
        runs = [_Run(*entries[axis :: len(self.outer)]) for axis in range(len(self.outer))]
        for axis, (run, size) in enumerate(zip(runs, self.outer, strict=True)):
            if run.size == 0 and 0 <= run.offset <= size:
                continue
            for end in (run.offset, run.offset + (run.size - 1) * run.stride):
                if not 0 <= end < size:
                    if 0 in self.sizes:  # LLVM's versions disagree on it
                        raise UnsupportedOp(self.site.op, "an empty slice outside its tensor is not modelled")
                    found = f"it reaches {end} on axis {axis}, whose size is {size}"
                    raise fault(self.site.op, f"a slice lies inside its tensor, but {found}")
        return runs

    def box(self, operands: Sequence[Array]) -> Any:
        runs = self.runs(operands)
        if all(run.stride > 0 for run in runs):
            return (*(slice(run.offset, run.offset + run.size * run.stride, run.stride) for run in runs), ...)
        return np.ix_(*(run.positions for run in runs))


@family.kernel("tensor.extract_slice")
def plan_extract_slice(site: Site) -> Kernel:
    declared = site.op.results[0].type
    part = _ArraySlice(site, site.shapes[0], 1, declared.shape if isinstance(declared, TensorType) else ())
    count = len(site.shapes) - 1

    def pull(index: ArrayIndex) -> Pull:
        operands = yield from _index_operands(site, 1)
        steps = dict(zip(part.kept, index, strict=True))
        at = (wide(run.offset + steps.get(n, 0) * run.stride) for n, run in enumerate(part.runs(operands)))
        return (yield [tuple(at), *[None] * count])[0]

    read = _reader(site)
    return Kernel(
        part.shape, lambda source, *operands: read(source, part.box(operands)).reshape(part.shape), pull
    )


@family.kernel("tensor.insert_slice")
def plan_insert_slice(site: Site) -> Kernel:
    # The type says which axes are dropped. At run time a `?` may be 1 as well.
    declared = sizes_of(site.op.operands[0].type)
    part = _ArraySlice(site, site.shapes[1], 2, site.shapes[0] if declared is None else declared)
    site.equal("the source's shape", list(site.shapes[0]), "the slice's", list(part.shape))
    count = len(site.shapes) - 2
    write = _writer(site)

    def dense(source: Array, destination: Array, *operands: Array) -> Array:
        return write(destination, part.box(operands), source.reshape(part.sizes))

    def pull(index: ArrayIndex) -> Pull:
        operands = yield from _index_operands(site, 2)
        if 0 in part.sizes:
            return (yield [None, index, *[None] * count])[1]
        steps, inside = [], np.ones((), np.bool_)
        for axis, run in zip(index, part.runs(operands), strict=True):
            # With a stride of 0 the last write stays.
            step = (axis - run.offset) // run.stride if run.stride else np.full_like(axis, run.size - 1)
            steps.append(np.clip(step, 0, run.size - 1))
            inside = inside & (run.offset + steps[-1] * run.stride == axis)
        source, destination, *_ = yield [tuple(steps[axis] for axis in part.kept), index, *[None] * count]
        return choose(np.asarray(inside), source, destination)

    return Kernel(site.shapes[1], dense, pull)
