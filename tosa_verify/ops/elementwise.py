"""TOSA's elementwise ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.movement import literal
from tosa_verify.ops.scalar import divided, named, rounding, truth
from tosa_verify.ops.scaling import clipped, fits_i32, scaled
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert, select
from tosa_verify.scalar.terms import BOOL, I32, I64, Kind, Sort, Term, constant, term
from tosa_verify.symbolic.integers import maximum
from tosa_verify.symbolic.logic import any_of, eq, ite
from tosa_verify.symbolic.terms import ONE, ZERO, Expr


def _is_free(size: Expr) -> bool:
    """A dynamic size, or what several broadcast to. It is seldom worth asking the solver whether it is 1."""
    return size.atom is not None and size.atom.kind in ("var", "max")


def _broadcast(context: Context, operands: Sequence[Tensor], function: Callable[..., Term]) -> Tensor:
    def agree(size: Expr, full: Expr) -> bool:
        return size is full or (
            not (_is_free(size) and _is_free(full)) and context.setting.holds(eq(size, full))
        )

    rank = max(operand.rank for operand in operands)
    if not context.attributes.get("broadcast_ranks"):
        context.expect("all operands have one rank", all(operand.rank == rank for operand in operands))
    shapes = [(ONE,) * (rank - operand.rank) + operand.shape for operand in operands]
    shape = list(shapes[0])
    for other in shapes[1:]:
        for axis, (a, b) in enumerate(zip(shape, other, strict=True)):
            if a is b:
                continue
            context.require(
                f"sizes are equal, or one is 1 (axis {axis})", any_of([eq(a, b), eq(a, 1), eq(b, 1)])
            )
            if a is ONE or (b is not ONE and b.value is not None):
                shape[axis] = b
            elif b is not ONE and a.value is None and not agree(a, b):
                shape[axis] = maximum(a, b)

    def operand_at(operand: Tensor, index: Index) -> Term:
        skipped = rank - operand.rank
        return operand.at(
            *(
                ZERO if size is ONE else i if agree(size, full) else ite(eq(size, 1), 0, i)
                for i, size, full in zip(index[skipped:], operand.shape, shape[skipped:], strict=True)
            )
        )

    return context.result(shape, lambda index: function(*[operand_at(t, index) for t in operands]))


def _uniform(context: Context, function: Callable[..., Term], *, logical: bool = False) -> Tensor:
    """An op whose operands and result share one type."""
    context.same_element(*context.operands)
    if not logical:
        context.signed(context.element)
    return _broadcast(context, context.operands, function)


def _plain(name: str, function: Callable[..., Term], *, logical: bool = False) -> None:
    defines(f"tosa.{name}")(lambda context: _uniform(context, function, logical=logical))


_LOGICAL: dict[str, Callable[..., Term]] = {
    "and": build.and_,
    "or": build.or_,
    "xor": build.xor,
    "not": build.not_,
}
for _name, _function in _LOGICAL.items():
    _plain(f"bitwise_{_name}", _function, logical=True)
    _plain(f"logical_{_name}", _function, logical=True)
for _name in ("cos", "erf", "exp", "log", "rsqrt", "sin", "tanh"):
    _plain(_name, named(_name))
_plain("ceil", rounding("RTP"))
_plain("floor", rounding("RTN"))
_plain("clz", lambda a: build.unary(Kind.CLZ, a))
_plain("reciprocal", lambda a: build.divide(1, a))
_plain("sigmoid", lambda a: build.divide(1, build.add(named("exp")(build.unary(Kind.FNEG, a)), 1)))


def _added(context: Context, a: Term, b: Term, *, subtract: bool) -> Term:
    value = (build.sub if subtract else build.add)(a, b)
    if a.sort.is_float:
        return value
    fits = (build.sub_fits if subtract else build.add_fits)(a, b)
    return context.checked("the result does not overflow", fits, value, overflow=True)


@defines("tosa.add", "tosa.sub")
def add(context: Context) -> Tensor:
    return _uniform(context, lambda a, b: _added(context, a, b, subtract=context.op.name == "tosa.sub"))


@defines("tosa.mul")
def mul(context: Context) -> Tensor:
    *factors, shifts = context.operands
    element, sort = factors[0].element, context.sort
    context.signed(element, context.element)
    widens = element.is_integer and context.element.is_integer and sort.bits >= element.bits
    agree = factors[1].element == element and (widens or element == context.element)
    context.expect("the operands have one type, which the result holds", agree)
    may_shift = element.name == "i32"
    amount = context.single("shift", shifts).only()
    if may_shift and context.element != element and context.simplify(amount).number != 0:
        context.unsupported(f"a shift into {context.element.name} is not modelled")
    text = "0 <= shift <= 63" if may_shift else "shift == 0 unless the type is i32"
    context.require_value(text, build.between(0, amount, 63) if may_shift else build.equal(amount, 0))

    def times(a: Term, b: Term) -> Term:
        shift = shifts.only()
        if not may_shift or context.simplify(shift).number == 0:
            return build.mul(convert(a, sort), convert(b, sort))
        wide = scaled(a, b, shift)
        # Only the square of the lowest value, rounded for the largest shift, leaves 64 bits.
        rounds = build.some(
            [build.less(shift, 63), build.less(I32.limits[0], a), build.less(I32.limits[0], b)]
        )
        fits = build.or_(build.equal(shift, 0), build.and_(rounds, fits_i32(wide)))
        return context.checked("a shifted product fits i32", fits, convert(wide, sort))

    return _broadcast(context, factors, times)


def selection(context: Context, *, largest: bool, sort: Sort | None = None) -> Kind:
    """The maximum or minimum that the op's type and nan_mode ask for."""
    if context.element.limits[0] == 0 and sort is None:
        return Kind.UMAX if largest else Kind.UMIN
    if not (sort or context.sort).is_float:
        return Kind.SMAX if largest else Kind.SMIN
    if context.attributes["nan_mode"] == "IGNORE":
        return Kind.FMAXNUM if largest else Kind.FMINNUM
    return Kind.FMAX if largest else Kind.FMIN


@defines("tosa.maximum", "tosa.minimum")
def extreme(context: Context) -> Tensor:
    kind = selection(context, largest=context.op.name == "tosa.maximum")
    return _uniform(context, lambda a, b: context.either_zero(build.binary(kind, kind)(a, b)))


@defines("tosa.clamp")
def clamp(context: Context) -> Tensor:
    low, high = (literal(context, context.attributes[name]) for name in ("min_val", "max_val"))
    is_unsigned = context.element.limits[0] == 0
    ordered = build.not_(build.unsigned_less(high, low)) if is_unsigned else build.at_most(low, high)
    context.require_value("min_val <= max_val, and neither is NaN", ordered)
    up, down = (build.binary(kind, kind) for kind in (selection(context, largest=x) for x in (True, False)))
    return _uniform(context, lambda a: context.either_zero(down(up(a, low), high)), logical=True)


@defines("tosa.cast")
def cast(context: Context) -> Tensor:
    (source,) = context.operands
    sort, (low, high) = context.sort, context.element.limits

    def converted(value: Term) -> Term:
        if sort is BOOL:
            return truth(value)
        if sort.is_float or not value.sort.is_float:
            is_signed = source.element.limits[0] < 0 and not context.attributes.get("input_unsigned")
            return convert(value, sort, signed=is_signed)
        whole = rounding("RNE")(value)
        exact = term(Kind.FPTOSI if low else Kind.FPTOUI, sort, (whole,))
        nearest_end = select(build.less(whole, 0), constant(low, sort), high)
        result = select(build.within_integers(whole, low, high), exact, nearest_end)
        return context.checked(
            "a float that becomes an integer is a number", build.not_(build.is_nan(value)), result
        )

    return _broadcast(context, [source], converted)


@defines("tosa.equal", "tosa.greater", "tosa.greater_equal")
def comparison(context: Context) -> Tensor:
    left, right = context.operands
    context.signed(left.element)
    context.expect("the operands have one element type", left.element == right.element)
    relations = {"tosa.equal": build.equal, "tosa.greater": build.less, "tosa.greater_equal": build.at_most}
    return _broadcast(context, context.operands, lambda a, b: relations[context.op.name](b, a))


@defines("tosa.select")
def select_(context: Context) -> Tensor:
    context.same_element(*context.operands[1:])
    return _broadcast(context, context.operands, select)


@defines("tosa.negate")
def negate(context: Context) -> Tensor:
    source, element, sort = context.operands[0], context.element, context.sort
    context.same_element(source)
    context.signed(element)
    input_zp = context.zero_point("input_zp", context.operands[1], element)
    output_zp = context.zero_point("output_zp", context.operands[2], element)

    def negated(value: Term) -> Term:
        if sort.is_float:
            return build.unary(Kind.FNEG, value)
        if sort.bits >= 32:
            return _added(context, constant(0, sort), value, subtract=True)
        zeros = build.add(convert(input_zp(), I64), convert(output_zp(), I64))
        return convert(clipped(build.sub(zeros, convert(value, I64)), *sort.limits), sort)

    return _broadcast(context, [source], negated)


@defines("tosa.logical_left_shift", "tosa.logical_right_shift", "tosa.arithmetic_right_shift")
def shift(context: Context) -> Tensor:
    moves = {"tosa.logical_left_shift": build.shl, "tosa.logical_right_shift": build.lshr}
    last = context.sort.bits - 1

    def moved(value: Term, amount: Term) -> Term:
        result = moves.get(context.op.name, build.ashr)(value, amount)
        if context.attributes.get("round"):
            last_out = convert(build.ashr(value, build.sub(amount, 1)), BOOL)
            carry = build.and_(build.less(0, amount), last_out)
            result = build.add(result, convert(carry, value.sort, signed=False))
        return context.checked(f"0 <= shift <= {last}", build.between(0, amount, last), result)

    return _uniform(context, moved)


@defines("tosa.intdiv")
def intdiv(context: Context) -> Tensor:
    return _uniform(context, lambda a, b: divided(context, build.divide(a, b), a, b, signed=True))


@defines("tosa.abs")
def absolute(context: Context) -> Tensor:
    def magnitude(value: Term) -> Term:
        if value.sort.is_float:
            return build.unary(Kind.FABS, value)
        result = build.maximum(value, build.sub(0, value))
        return context.checked("the result does not overflow", build.sub_fits(0, value), result)

    return _uniform(context, magnitude)


@defines("tosa.pow")
def power(context: Context) -> Tensor:
    def raised(base: Term, exponent: Term) -> Term:
        defined = [
            build.is_finite(base),
            build.is_finite(exponent),
            build.at_most(0, base),
            build.or_(build.less(0, base), build.less(0, exponent)),
        ]
        text = "both are finite, base >= 0, and base or exponent > 0"
        return context.checked(text, build.every(defined), named("pow")(base, exponent))

    return _uniform(context, raised)
