"""Matrix products. `matmul_t` takes its second matrix transposed."""

from __future__ import annotations

import numpy as np

from tosa_verify.executor.convolution import Products
from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site, dense_by_pulling
from tosa_verify.executor.numerics import Array, Index, Shape
from tosa_verify.ir.spec import BROADCAST_BATCHES


def _batch(site: Site) -> Shape:
    if not site.context.spec.has(BROADCAST_BATCHES):
        site.equal("a's N", site.ranked(0, "a", 3)[0], "b's N", site.ranked(1, "b", 3)[0])
    left, right = site.shapes[:2]
    site.at_least("the rank of a and b", min(len(left), len(right)), 2)
    rank = max(len(left), len(right))
    pairs = list(zip(*((1,) * (rank - len(shape)) + shape[:-2] for shape in (left, right)), strict=True))
    if any(len({*pair, 1}) > 2 for pair in pairs):
        site.illegal("the batch sizes are equal or 1", f"they are {list(left[:-2])} and {list(right[:-2])}")
    return tuple(map(max, pairs))


def _matmul(site: Site) -> Kernel:
    batch, products = _batch(site), Products(site, ("a", "b"))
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

    def pull(index: Index) -> Pull:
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


PLANNERS: dict[str, Planner] = {"tosa.matmul": _matmul, "tosa.matmul_t": _matmul}
