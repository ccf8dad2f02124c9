"""What the symbolic meanings of ops on scalars share."""

from __future__ import annotations

from collections.abc import Callable

from tosa_verify.ir import TensorType
from tosa_verify.ops.context import Context, ScalarSemantics, ScalarSite
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.build import equal, not_, select, unary
from tosa_verify.scalar.terms import BOOL, NO, Kind, Term, constant
from tosa_verify.symbolic.logic import eq


def on_tensors(context: Context, meaning: ScalarSemantics) -> list[Tensor]:
    pairs = zip(context.operands, context.op.operands, strict=True)
    shaped = [operand for operand, value in pairs if isinstance(value.type, TensorType)]
    shape = shaped[0].shape if shaped else ()
    for operand in shaped[1:]:
        context.expect("all operands have one rank", operand.rank == len(shape))
        for axis, sizes in enumerate(zip(shape, operand.shape, strict=True)):
            context.require(f"all operands have one size (axis {axis})", eq(*sizes))

    def result(position: int) -> Tensor:
        def element(index: Index) -> Term:
            operands = (t.at(*index) if t in shaped else t.only() for t in context.operands)
            made = meaning(context, *operands)
            return made[position] if isinstance(made, tuple) else made  # type: ignore[no-any-return]

        return context.result(shape, element, position)

    return list(map(result, range(len(context.op.results))))


def of_operands_alone(function: Callable[..., Term]) -> ScalarSemantics:
    return lambda _, *operands: function(*operands)


def rounding(direction: str) -> Callable[[Term], Term]:
    return lambda value: unary(Kind.FROUND, value, direction)


def named(name: str) -> Callable[..., Term]:
    return lambda *operands: build.function(name, operands)


def one_operand(kind: Kind) -> Callable[[Term], Term]:
    return lambda value: unary(kind, value)


def shifted(move: build.Binary, value: Term, amount: Term) -> Term:
    """A shift by the width or more is poison."""
    return build.poison_if(build.unsigned_less(value.sort.bits - 1, amount), move(value, amount))


def divided(site: ScalarSite, value: Term, a: Term, b: Term, *, signed: bool) -> Term:
    """`value`, which divides `a` by `b`."""
    if signed:
        overflows = select(equal(b, -1), equal(a, a.sort.limits[0]), NO)
        value = site.checked("the quotient does not overflow", not_(overflows), value)
    return site.checked("the divisor is not 0", not_(equal(b, 0)), value)


def truth(value: Term) -> Term:
    """Whether it is not zero."""
    return value if value.sort is BOOL else not_(equal(value, constant(0, value.sort)))
