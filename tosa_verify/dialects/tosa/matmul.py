"""Matrix products. `matmul_t` takes its second matrix transposed."""

from __future__ import annotations

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.convolution import Contraction, Products
from tosa_verify.dialects.tosa.signatures import (
    ANY_FLOATS,
    DRAFT,
    FLOATS,
    FP8,
    UP_TO_16_BITS,
    combinations,
    for_each,
    single_port,
    type_table,
)
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import REDUCES, Elements, Form, Port, Table, tensor_port
from tosa_verify.ir.spec import BROADCAST_BATCHES
from tosa_verify.numeric.kernel import Kernel, Pull, dense_by_pulling
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context
from tosa_verify.ops.tensors import Index, Tensor, box
from tosa_verify.scalar.terms import Term
from tosa_verify.symbolic.logic import any_of, eq, ite
from tosa_verify.symbolic.terms import ONE, TRUE, Expr

family = Family("tosa")


# --- Signatures


family.declare(
    "matmul",
    [
        *(tensor_port(name, "in_t", rank=3) for name in "ab"),
        single_port("a_zp", "in_t"),
        single_port("b_zp", "in_t"),
    ],
    [tensor_port("output", "out_t", rank=3)],
    REDUCES,
    type_table("in_t out_t", f"i8,i32 i16,i48 {for_each(FP8, '*,f16')} f16,f16 {for_each(FLOATS, '*,f32')}"),
)
# In the draft, the operands may have any number of batch axes, and unlike types.
_A, _B, _PRODUCT = (
    Port(name, Form.TENSOR, variable, Elements.ANY, (2, None))
    for name, variable in (("a", "a_t"), ("b", "b_t"), ("output", "out_t"))
)
_FACTORS = _A, _B, single_port("a_zp", "a_t"), single_port("b_zp", "b_t")


def _product_table(*rows: tuple[str, ...]) -> Table:
    return type_table("a_t b_t out_t", [("i8", "i8", "i32"), ("i16", "i16", "i48"), ("f16",) * 3, *rows])


family.revise(
    DRAFT,
    "matmul",
    operands=_FACTORS,
    results=(_PRODUCT,),
    table=_product_table(
        *combinations(FP8, FP8, "f16 f32"), *((name, name, "f32") for name in FLOATS.split())
    ),
)
_INTO_BF16 = [row for row in combinations(UP_TO_16_BITS, UP_TO_16_BITS, "bf16") if row[:2] != ("f16", "f16")]
family.declare(
    "matmul_t",
    _FACTORS,
    [_PRODUCT],
    REDUCES,
    _product_table(*_INTO_BF16, *combinations(ANY_FLOATS, ANY_FLOATS, "f32")),
    since=DRAFT,
)
family.mark("matmul matmul_t", Role.SUM)
family.mark("matmul", swappable=0)


# --- Symbolic meanings


def _batch(context: Context, a: Tensor, b: Tensor) -> list[Expr]:
    """The sizes of the result's axes but for the last two. An operand with fewer has sizes of 1 in front."""
    if not context.spec.has(BROADCAST_BATCHES):
        context.ranks(a=(a, 3), b=(b, 3))
        context.require("both operands have one batch size", eq(a.shape[0], b.shape[0]))
        return [a.shape[0]]
    context.expect("a and b have rank >= 2", min(a.rank, b.rank) >= 2)
    rank, sizes = max(a.rank, b.rank), []
    for left, right in zip(*((ONE,) * (rank - x.rank) + x.shape[:-2] for x in (a, b)), strict=True):
        context.require(
            "the batch sizes are equal or 1", any_of([eq(left, right), eq(left, 1), eq(right, 1)])
        )
        same = right is ONE or context.setting.holds(eq(left, right))
        sizes.append(left if same else ite(eq(left, 1), right, left))
    return sizes


@family.meaning("tosa.matmul", "tosa.matmul_t")
def matmul(context: Context) -> Tensor:
    a, b = context.operands[:2]
    batch, contraction = _batch(context, a, b), Contraction(context, ("a_zp", "b_zp"))
    transposed = context.op.name == "tosa.matmul_t"
    depth, columns = reversed(b.shape[-2:]) if transposed else b.shape[-2:]
    context.require(f"columns of a == {'columns' if transposed else 'rows'} of b", eq(a.shape[-1], depth))
    extents = context.reducing(a.shape[-1:])
    # For each operand and each of its batch axes, whether it may be 1 where the result's is not.
    may_broadcast = {
        operand: [
            context.spec.has(BROADCAST_BATCHES) and not context.setting.holds(eq(size, full))
            for size, full in zip(operand.shape[:-2], batch[len(batch) + 2 - operand.rank :], strict=True)
        ]
        for operand in (a, b)
    }

    def matrix(operand: Tensor, index: Index) -> Index:
        axes = zip(index[-operand.rank : -2], operand.shape, may_broadcast[operand], strict=False)
        return tuple(ite(eq(size, 1), 0, i) if broadcasts else i for i, size, broadcasts in axes)

    def element(index: Index) -> Term:
        (along,), (row, column) = box(extents, index), index[-2:]
        in_b = (column, along) if transposed else (along, column)
        return contraction.sum((along,), TRUE, (*matrix(a, index), row, along), (*matrix(b, index), *in_b))

    return context.result((*batch, a.shape[-2], columns), element)


# --- Numpy kernels


def _batch_sizes(site: Site) -> Shape:
    if not site.context.spec.has(BROADCAST_BATCHES):
        site.equal("a's N", site.ranked(0, "a", 3)[0], "b's N", site.ranked(1, "b", 3)[0])
    left, right = site.shapes[:2]
    site.at_least("the rank of a and b", min(len(left), len(right)), 2)
    rank = max(len(left), len(right))
    pairs = list(zip(*((1,) * (rank - len(shape)) + shape[:-2] for shape in (left, right)), strict=True))
    if any(len({*pair, 1}) > 2 for pair in pairs):
        site.illegal("the batch sizes are equal or 1", f"they are {list(left[:-2])} and {list(right[:-2])}")
    return tuple(map(max, pairs))


@family.kernel("tosa.matmul", "tosa.matmul_t")
def plan_matmul(site: Site) -> Kernel:
    batch, products = _batch_sizes(site), Products(site, ("a", "b"))
    left, right = site.shapes[:2]
    order = -1 if site.mnemonic == "matmul_t" else 1
    (rows, depth), (other_depth, columns) = left[-2:], right[-2:][::order]
    site.equal("a's C", depth, "b's C", other_depth)

    def multiplied(a: Array, b: Array) -> Array:
        return np.asarray(a @ (b if order == 1 else b.swapaxes(-1, -2)))

    def dense(*operands: Array) -> Array:
        if products.has_leeway:
            return products.bounded(multiplied, operands, whole=True)
        factors = products.factors(operands, depth)
        if factors is None:
            return dense_by_pulling(kernel, operands)
        return site.numerics.store_sum(multiplied(*factors), site.result)

    def pull(index: ArrayIndex) -> Pull:
        *matrices, row, column = (axis[:, None] for axis in index)
        in_left, in_right = (
            [axis % size for axis, size in zip(matrices[len(index) - len(shape) :], shape, strict=False)]
            for shape in (left, right)
        )
        inner = np.arange(depth)
        return products.ordered(
            (yield [(*in_left, row, inner), (*in_right, *(inner, column)[::order]), ..., ...])
        )

    kernel = Kernel((*batch, rows, columns), dense, pull, depth)
    return kernel
