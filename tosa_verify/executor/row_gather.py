"""`row_gather`: each index selects that row and those that follow it."""

from __future__ import annotations

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Pull, Site
from tosa_verify.executor.numerics import Array, Index, Shape, wide


def gathered_rows(site: Site, source: Shape) -> Kernel:
    """The kernel that takes a tensor of the shape `source`, and then the op's indices and row count."""
    batch, rows, channels = source
    index_batch, width = site.ranked(1, "indices", 2)
    site.equal("the values' N", batch, "the indices' N", index_batch)
    count = site.known_integer(2)
    site.at_least("row_count", count, 1)

    def first_rows(indices: Array) -> Array:
        first = wide(site.sound(indices, "an index"))
        site.require((first >= 0) & (first <= rows - count), f"0 <= index <= {rows} - {count}", first)
        return first

    def dense(values: Array, indices: Array, _: Array) -> Array:
        chosen = first_rows(indices)[..., None] + np.arange(count)
        return np.asarray(values[np.arange(batch)[:, None], chosen.reshape(batch, -1)])

    def pull(index: Index) -> Pull:
        _, indices, _ = yield [None, (index[0], index[1] // count), None]
        return (yield [(index[0], first_rows(indices) + index[1] % count, index[2]), None, None])[0]

    return Kernel((batch, width * count, channels), dense, pull)


PLANNERS: dict[str, Planner] = {
    "tosa.row_gather": lambda site: gathered_rows(site, site.ranked(0, "values", 3))
}
