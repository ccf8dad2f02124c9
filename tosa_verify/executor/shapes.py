"""The ops on shapes. They run while a graph is planned, so a broken REQUIRE makes the op illegal."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Site, generated
from tosa_verify.ir.shapes import LONGEST_SHAPE_AT_8K, SIZE_BITS, SIZE_BITS_AT_8K


def _bits(site: Site) -> int:
    return SIZE_BITS_AT_8K if site.context.spec.level else SIZE_BITS


def _shape(site: Site, sizes: Sequence[int]) -> Kernel:
    site.level_check("a shape's length", len(sizes), LONGEST_SHAPE_AT_8K)
    for size in sizes:
        if not -(1 << _bits(site)) <= size < 1 << _bits(site):
            site.illegal(f"a size fits {_bits(site) + 1} bits", f"one is {size}")
    values = site.context.known[site.op.results[0]] = np.array(sizes, np.int64)
    return generated(values.shape, lambda: values, lambda index: values[index])


def _pairs(site: Site) -> list[tuple[int, int]]:
    first, second = map(site.known_sizes, site.operands)
    site.equal("the length of input1", len(first), "that of input2", len(second))
    return list(zip(first, second, strict=True))


def _concat(site: Site) -> Kernel:
    site.at_least("the number of inputs", len(site.operands), 1)
    return _shape(site, [size for operand in site.operands for size in site.known_sizes(operand)])


def _slice(site: Site) -> Kernel:
    sizes, start, size = site.known_sizes(site.operands[0]), site.known_integer(1), site.known_integer(2)
    site.at_least("start", start, 0)
    site.at_least("size", size, 1)
    if start + size > len(sizes):
        site.illegal("start + size <= length", f"{start} + {size} > {len(sizes)}")
    return _shape(site, sizes[start : start + size])


def _assert_equal(site: Site) -> Kernel:
    pairs, broadcasts = _pairs(site), site.attributes["allow_broadcast"]
    for pair in pairs:
        if pair[0] != pair[1] and not (broadcasts and 1 in pair):
            site.illegal("the sizes are equal" + " or 1" * broadcasts, "two are {} and {}".format(*pair))
    return _shape(site, [first for first, _ in pairs])


def _arithmetic(combine: Callable[[int, int], int]) -> Planner:
    return lambda site: _shape(site, [combine(*pair) for pair in _pairs(site)])


def _division(combine: Callable[[int, int], int]) -> Planner:
    def plan(site: Site) -> Kernel:
        for dividend, divisor in _pairs(site):
            site.at_least("a dividend", dividend, 0)
            site.at_least("a divisor", divisor, 1)
        return _shape(site, [combine(*pair) for pair in _pairs(site)])

    return plan


def _exp2(site: Site) -> Kernel:
    exponents = site.known_sizes(site.operands[0])
    for exponent in exponents:
        if not 0 <= exponent < _bits(site):
            site.illegal(f"0 <= exponent < {_bits(site)}", f"one is {exponent}")
    return _shape(site, [1 << exponent for exponent in exponents])


def _logarithm(of: Callable[[int], int]) -> Planner:
    def plan(site: Site) -> Kernel:
        sizes = site.known_sizes(site.operands[0])
        site.at_least("a size", min(sizes), 1)
        return _shape(site, list(map(of, sizes)))

    return plan


PLANNERS: dict[str, Planner] = {
    "tosa.const_shape": lambda site: _shape(site, site.attributes["values"]),
    "tosa.dim": lambda site: _shape(site, [site.shapes[0][site.axis()]]),
    "tosa.concat_shape": _concat,
    "tosa.slice_shape": _slice,
    "tosa.assert_equal_shape": _assert_equal,
    "tosa.add_shape": _arithmetic(operator.add),
    "tosa.sub_shape": _arithmetic(operator.sub),
    "tosa.mul_shape": _arithmetic(operator.mul),
    "tosa.max_shape": _arithmetic(max),
    "tosa.min_shape": _arithmetic(min),
    "tosa.div_floor_shape": _division(operator.floordiv),
    "tosa.div_ceil_shape": _division(lambda dividend, divisor: -(-dividend // divisor)),
    "tosa.mod_shape": _division(operator.mod),
    "tosa.exp2_shape": _exp2,
    "tosa.log2_floor_shape": _logarithm(lambda size: size.bit_length() - 1),
    "tosa.log2_ceil_shape": _logarithm(lambda size: (size - 1).bit_length()),
}
