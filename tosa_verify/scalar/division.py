"""True facts about integer quotients, which a solver takes too long to derive from the circuit of a wide division."""

from __future__ import annotations

from collections.abc import Iterator

from tosa_verify.scalar import build
from tosa_verify.scalar.build import binary, equal, not_, or_
from tosa_verify.scalar.terms import Kind, Term


def _of_a_product(quotient: Term) -> Iterator[Term]:
    """`a * b / b` is `a`, unless `b` is 0 or the product overflows."""
    product, divisor = quotient.args
    if product.kind is not Kind.MUL or divisor not in product.args:
        return
    other = product.args[product.args[0] is divisor]
    is_signed = quotient.kind is Kind.SDIV
    high_half = binary(Kind.SMULHI if is_signed else Kind.UMULHI)
    extension = build.ashr(product, product.sort.bits - 1) if is_signed else 0
    for factors in ((other, divisor), (divisor, other)):
        overflows = not_(equal(high_half(*factors), extension))
        yield build.some([equal(divisor, 0), overflows, equal(quotient, other)])


def _of_a_predecessor(quotient: Term) -> Iterator[Term]:
    """Unsigned, `(a - 1) / b` is `a / b`, or one less if `b` divides `a`. Neither may be 0."""
    dividend, divisor = quotient.args
    step = {Kind.SUB: 1, Kind.ADD: -1}.get(dividend.kind)
    if quotient.kind is not Kind.UDIV or step is None or dividend.args[1].number != step:
        return
    successor = dividend.args[0]
    whole, rest = (binary(kind)(successor, divisor) for kind in (Kind.UDIV, Kind.UREM))
    expected = build.select(equal(rest, 0), build.sub(whole, 1), whole)
    yield or_(or_(equal(successor, 0), equal(divisor, 0)), equal(quotient, expected))


def facts_about(node: Term) -> list[Term]:
    """Conditions that hold for all values. There are none unless `node` is a quotient of one of the forms above."""
    if node.kind not in (Kind.SDIV, Kind.UDIV):
        return []
    return [*_of_a_product(node), *_of_a_predecessor(node)]
