"""The ops that move elements without computing with them."""

from __future__ import annotations

from math import prod

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import (
    BLOCKS,
    DRAFT,
    EVERY_TYPE,
    INPUT,
    MOVED,
    OUTPUT,
    PER_AXIS,
    combinations,
    single_port,
    type_table,
    with_an_axis,
)
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import INTEGER, PLAIN, SIZES, variadic
from tosa_verify.numeric.kernel import Kernel, Pull, moved
from tosa_verify.numeric.movement import (
    complete_sizes,
    embed,
    locate,
    padded_shape,
    plan_concat,
    plan_identity,
    reshaping_kernel,
)
from tosa_verify.numeric.numerics import ArrayIndex
from tosa_verify.numeric.poison import choose
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context
from tosa_verify.ops.movement import concat, digit_groups, fill_in, identity, padded, reindex
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar.terms import Term
from tosa_verify.symbolic.integers import divide
from tosa_verify.symbolic.logic import eq, ge, le
from tosa_verify.symbolic.permutations import is_permutation, permuted, unpermuted
from tosa_verify.symbolic.terms import FALSE, product

family = Family("tosa")


# --- Signatures


_SOURCE, _MOVED = with_an_axis("input"), [with_an_axis("output")]
_TABLE = type_table("in_out_t", f"i1 {MOVED}")
# LLVM uses reshape and transpose at any type: for older releases' shapes, and around its lowerings.
_OPEN_TABLE = _TABLE._replace(binding=False)
_PAD_CONST = single_port("pad_const", "in_out_t")._replace(ranks=(0, 1))  # of rank 0 before spec 1.0
family.declare("identity", [INPUT], [OUTPUT], PLAIN, EVERY_TYPE)
# Low and high for each axis in turn.
family.declare("pad", [_SOURCE, _PAD_CONST], _MOVED, PLAIN, _TABLE, padding=PER_AXIS._replace(per_axis=2))
# An open size runs to the end.
family.declare("slice", [_SOURCE], _MOVED, PLAIN, _TABLE, start=PER_AXIS, size=SIZES._replace(per_axis=1))
# One size may be open, to be inferred.
family.declare("reshape", [INPUT], [OUTPUT], PLAIN, _OPEN_TABLE, new_shape=SIZES)
family.declare("transpose", [_SOURCE], _MOVED, PLAIN, _OPEN_TABLE, perms=PER_AXIS)
family.declare("reverse", [_SOURCE], _MOVED, PLAIN, _TABLE, axis=INTEGER)
family.declare("concat", [variadic(with_an_axis("inputs"))], _MOVED, PLAIN, _TABLE, axis=INTEGER)
family.declare("tile", [_SOURCE], _MOVED, PLAIN, _TABLE, multiples=PER_AXIS)
family.revise(DRAFT, "pad", combinations("i64"))
family.revise(DRAFT, "concat identity reshape reverse slice tile transpose", combinations(f"i64 {BLOCKS}"))
family.mark("identity", Role.COPY)
family.mark("reshape", Role.RESHAPE)
family.mark("transpose", Role.TRANSPOSE)
family.mark("pad reverse slice tile", Role.MOVE)
family.mark("concat", Role.JOIN, swappable=0)


# --- Symbolic meanings


family.meaning("tosa.identity")(identity)
family.meaning("tosa.concat")(concat)


@family.meaning("tosa.pad")
def pad(context: Context) -> Tensor:
    source, fill = context.operands
    context.same_element(source, context.single("pad_const", fill))
    padding = context.sizes("padding", 2 * source.rank)
    return padded(context, source, padding[0::2], padding[1::2], lambda _: fill.only())


@family.meaning("tosa.slice")
def slice_(context: Context) -> Tensor:
    (source,) = context.operands
    context.same_element(source)
    starts, shape = context.sizes("start", source.rank), []
    for axis, given in enumerate(context.open_sizes("size", source.rank)):
        size = source.shape[axis] - starts[axis] if given is None else given
        context.require(f"start >= 0 (axis {axis})", ge(starts[axis], 0))
        context.require(f"size >= 1 (axis {axis})", ge(size, 1))
        context.require(f"start + size <= extent (axis {axis})", le(starts[axis] + size, source.shape[axis]))
        shape.append(size)
    return context.result(
        shape, lambda index: source.at(*(i + s for i, s in zip(index, starts, strict=True)))
    )


@family.meaning("tosa.reshape")
def reshape(context: Context) -> Tensor:
    (source,) = context.operands
    context.same_element(source)
    shape = fill_in(context, context.open_sizes("new_shape"), product(source.shape))
    groups = digit_groups(source.shape, shape, context.setting.holds)
    # The other groups have equal, positive sizes, which cancel.
    old_axes, new_axes = groups[-1]
    kept = eq(product(source.shape[a] for a in old_axes), product(shape[a] for a in new_axes))
    context.require("the element count stays the same", kept)
    return context.result(shape, reindex(source, shape, groups))


@family.meaning("tosa.transpose")
def transpose(context: Context) -> Tensor:
    (source,) = context.operands
    context.same_element(source)
    perms = context.sizes("perms", source.rank)  # a rule's may be formulas
    context.expect("perms names each axis once", is_permutation(perms) is not FALSE)
    if any(axis.value is None for axis in perms):
        context.require("perms names each axis once", is_permutation(perms))
    return context.result(permuted(source.shape, perms), lambda index: source.at(*unpermuted(index, perms)))


@family.meaning("tosa.reverse")
def reverse(context: Context) -> Tensor:
    (source,) = context.operands
    context.same_element(source)
    axis = context.axis(source.rank)
    return context.result(
        source.shape,
        lambda index: source.at(*index[:axis], source.shape[axis] - 1 - index[axis], *index[axis + 1 :]),
    )


@family.meaning("tosa.tile")
def tile(context: Context) -> Tensor:
    (source,) = context.operands
    context.same_element(source)
    multiples = context.sizes("multiples", source.rank)

    def element(index: Index) -> Term:
        return source.at(
            *(divide(i, size, positive=True)[1] for i, size in zip(index, source.shape, strict=True))
        )

    return context.result(
        [size * count for size, count in zip(source.shape, multiples, strict=True)], element
    )


# --- Numpy kernels


family.kernel("tosa.identity")(plan_identity)
family.kernel("tosa.concat")(plan_concat)


@family.kernel("tosa.pad")
def plan_pad(site: Site) -> Kernel:
    site.single(1, "pad_const")
    padding = site.integers("padding", 2 * len(site.shapes[0]))
    lows = padding[0::2]
    shape = padded_shape(site, lows, padding[1::2])

    def pull(index: ArrayIndex) -> Pull:
        source, inside = locate(index, lows, site.shapes[0])
        values, background = yield [source, ...]
        return choose(inside, values, background.reshape(()))

    return Kernel(shape, lambda values, background: embed(values, lows, shape, background.reshape(())), pull)


@family.kernel("tosa.slice")
def plan_slice(site: Site) -> Kernel:
    extents = site.shapes[0]
    starts, sizes = site.integers("start", len(extents)), list(site.integers("size", len(extents)))
    for axis, (start, extent) in enumerate(zip(starts, extents, strict=True)):
        size = sizes[axis] = extent - start if sizes[axis] is None else sizes[axis]
        site.at_least(f"start[{axis}]", start, 0)
        site.at_least(f"size[{axis}]", size, 1)
        if start + size > extent:
            site.illegal(f"start + size <= extent on axis {axis}", f"{start} + {size} > {extent}")
    box = tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))
    return moved(
        tuple(sizes),
        lambda values: values[box],
        lambda index: tuple(axis + start for axis, start in zip(index, starts, strict=True)),
    )


@family.kernel("tosa.reshape")
def plan_reshape(site: Site) -> Kernel:
    source = site.shapes[0]
    return reshaping_kernel(source, complete_sizes(site, tuple(site.attributes["new_shape"]), prod(source)))


@family.kernel("tosa.transpose")
def plan_transpose(site: Site) -> Kernel:
    source = site.shapes[0]
    perms = site.integers("perms", len(source))
    if sorted(perms) != list(range(len(source))):
        site.illegal(f"perms holds each of the {len(source)} axes once", f"perms = {list(perms)}")
    return moved(
        tuple(source[axis] for axis in perms),
        lambda values: values.transpose(perms),
        lambda index: tuple(index[perms.index(axis)] for axis in range(len(source))),
    )


@family.kernel("tosa.reverse")
def plan_reverse(site: Site) -> Kernel:
    shape, axis = site.shapes[0], site.axis()
    return moved(
        shape,
        lambda values: np.flip(values, axis),
        lambda index: (*index[:axis], shape[axis] - 1 - index[axis], *index[axis + 1 :]),
    )


@family.kernel("tosa.tile")
def plan_tile(site: Site) -> Kernel:
    source = site.shapes[0]
    multiples = site.integers("multiples", len(source))
    for axis, multiple in enumerate(multiples):
        site.at_least(f"multiples[{axis}]", multiple, 1)
    return moved(
        tuple(size * multiple for size, multiple in zip(source, multiples, strict=True)),
        lambda values: np.tile(values, multiples),
        lambda index: tuple(axis % size for axis, size in zip(index, source, strict=True)),
    )
