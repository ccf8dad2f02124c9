"""Ops that read or write at an index that may be known only when they run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site
from tosa_verify.executor.numerics import Array, Index, Shape, UndefinedResult, wide
from tosa_verify.executor.poison import alike, choose
from tosa_verify.ir import IllegalOp, OpFault, TensorType, UnsupportedOp


def _in_bounds(site: Site, indices: Array, size: int) -> Array:
    indices = wide(site.sound(indices, "an index"))
    site.require((indices >= 0) & (indices < size), f"0 <= index < {size}", indices)
    return indices


def _point(site: Site, indices: Sequence[Array], shape: Shape) -> Index:
    return tuple(_in_bounds(site, index, size) for index, size in zip(indices, shape, strict=True))


def _gather(site: Site) -> Kernel:
    batch, rows, channels = site.ranked(0, "values", 3)
    index_batch, width = site.ranked(1, "indices", 2)
    site.equal("the values' N", batch, "the indices' N", index_batch)

    def pull(index: Index) -> Pull:
        _, indices = yield [None, index[:2]]
        return (yield [(index[0], _in_bounds(site, indices, rows), index[2]), None])[0]

    return Kernel(
        (batch, width, channels),
        lambda values, indices: values[np.arange(batch)[:, None], _in_bounds(site, indices, rows)],
        pull,
    )


def _scatter(site: Site) -> Kernel:
    shape = batch, rows, channels = site.ranked(0, "values_in", 3)
    index_batch, width = site.ranked(1, "indices", 2)
    site.equal("the values' N", batch, "the indices' N", index_batch)
    site.equal("the input's shape", list(site.ranked(2, "input", 3)), "[N, W, C]", [batch, width, channels])

    def distinct(indices: Array) -> Array:
        indices = _in_bounds(site, indices, rows)
        ordered = np.sort(indices, axis=-1)
        site.require(ordered[:, 1:] != ordered[:, :-1], "no index occurs twice", ordered[:, 1:])
        return indices

    def dense(values: Array, indices: Array, updates: Array) -> Array:
        values, updates = alike(values, updates)
        result = values.copy()
        result[np.arange(batch)[:, None], distinct(indices)] = updates
        return result

    def pull(index: Index) -> Pull:
        _, indices, _ = yield [None, (index[0][:, None], np.arange(width)), None]
        hits = distinct(indices) == index[1][:, None]
        values, _, updates = yield [index, None, (index[0], hits.argmax(axis=-1), index[2])]
        return choose(hits.any(axis=-1), updates, values)

    return Kernel(shape, dense, pull, width)


def _extract(site: Site) -> Kernel:
    shape = site.ranked(0, "source", len(site.shapes) - 1)

    def pull(index: Index) -> Pull:
        _, *indices = yield [None, *[...] * len(shape)]
        return (yield [_point(site, indices, shape), *[None] * len(shape)])[0]

    return Kernel((), lambda source, *indices: source[_point(site, indices, shape)], pull, may_fail=True)


def _insert(site: Site) -> Kernel:
    shape = site.ranked(1, "dest", len(site.shapes) - 2)

    def dense(scalar: Array, destination: Array, *indices: Array) -> Array:
        scalar, destination = alike(scalar, destination)
        result = destination.copy()
        result[_point(site, indices, shape)] = scalar
        return result

    def pull(index: Index) -> Pull:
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


class _Slice:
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
        return np.ix_(*(run.positions for run in self.runs(operands)))


def _extract_slice(site: Site) -> Kernel:
    declared = site.op.results[0].type
    part = _Slice(site, site.shapes[0], 1, declared.shape if isinstance(declared, TensorType) else ())
    count = len(site.shapes) - 1

    def pull(index: Index) -> Pull:
        _, *operands = yield [None, *[...] * count]
        steps = dict(zip(part.kept, index, strict=True))
        at = (wide(run.offset + steps.get(n, 0) * run.stride) for n, run in enumerate(part.runs(operands)))
        return (yield [tuple(at), *[None] * count])[0]

    return Kernel(
        part.shape, lambda source, *operands: np.asarray(source[part.box(operands)]).reshape(part.shape), pull
    )


def _insert_slice(site: Site) -> Kernel:
    part = _Slice(site, site.shapes[1], 2, site.shapes[0])
    site.equal("the source's shape", list(site.shapes[0]), "the slice's", list(part.shape))
    count = len(site.shapes) - 2

    def dense(source: Array, destination: Array, *operands: Array) -> Array:
        source, destination = alike(source, destination)
        result = destination.copy()
        result[part.box(operands)] = source.reshape(part.sizes)
        return result

    def pull(index: Index) -> Pull:
        _, _, *operands = yield [None, None, *[...] * count]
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


PLANNERS: dict[str, Planner] = {
    "tensor.extract": _extract,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert": _insert,
    "tensor.insert_slice": _insert_slice,
    "tosa.gather": _gather,
    "tosa.scatter": _scatter,
}
