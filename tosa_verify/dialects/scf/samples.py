"""How the generator makes the ops of `scf`."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.dialects.linalg.samples import (
    INDEX,
    block_of,
    combiner,
    filled,
    mapping_op,
    scalar_constant,
    single_op,
    yielding,
)
from tosa_verify.dialects.tensor.samples import any_index
from tosa_verify.generating.builder import Builder
from tosa_verify.generating.declared import I1
from tosa_verify.generating.recipe import on_any_bits
from tosa_verify.ir import Block, Op, Value
from tosa_verify.ir.edges import edges


def _if(b: Builder) -> Op:
    name = combiner(b)

    def body(first: Value, second: Value, condition: Value) -> tuple[list[Op], Sequence[Value]]:
        combined = block_of([], lambda: yielding(single_op(name, [first, second], b.element)))
        return yielding(
            Op(b.name, (condition,), (Value(b.element),), {}, (combined, Block((), (), (second,))))
        )

    return mapping_op(
        b, [b.main, b.operand("other", b.shape), b.operand("condition", b.shape, I1)], [b.element], body
    )


def _for(b: Builder) -> Op:
    """Folds a run of elements along the first axis into one."""
    name, (_, *place) = combiner(b), any_index(b)
    bounds = (b.pick("lower", range(b.shape[0] + 1)), b.shape[0], b.pick("step", (1, 2, 3)))
    operands = (
        *(scalar_constant(b, bound, INDEX) for bound in bounds),
        scalar_constant(b, b.value("init", edges(b.element)), b.element),
    )

    def body(counter: Value, carried: Value) -> tuple[list[Op], Sequence[Value]]:
        read = single_op("tensor.extract", [b.main, counter, *place], b.element)
        return yielding(read, single_op(name, [carried, *read.results], b.element))

    loop = b.add(Op(b.name, operands, (Value(b.element),), {}, (block_of([INDEX, b.element], body),)))
    return filled(b, loop.results[0], (1,))


RECIPES = {"scf.for": on_any_bits(_for), "scf.if": on_any_bits(_if)}
