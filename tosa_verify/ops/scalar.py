"""`arith` and `math`: ops on scalars, or on each element of tensors."""

from __future__ import annotations

from collections.abc import Callable

from tosa_verify.ir import TensorType
from tosa_verify.ops.context import SCALAR_SEMANTICS, Context, ScalarSemantics, Site, defines, provided
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.build import and_, binary, convert, equal, less, not_, or_, select, unary
from tosa_verify.scalar.terms import BOOL, NO, Kind, Open, Term, constant, sort_named, term
from tosa_verify.symbolic.logic import eq


def _on_tensors(context: Context) -> list[Tensor]:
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
            made = SCALAR_SEMANTICS[context.op.name](context, *operands)
            return made[position] if isinstance(made, tuple) else made  # type: ignore[no-any-return]

        return context.result(shape, element, position)

    return list(map(result, range(len(context.op.results))))


def scalar_op(*names: str) -> Callable[[ScalarSemantics], ScalarSemantics]:
    def register(function: ScalarSemantics) -> ScalarSemantics:
        SCALAR_SEMANTICS.update(dict.fromkeys(names, function))
        defines(*names)(_on_tensors)
        return function

    return register


def _plain(name: str, function: Callable[..., Term]) -> None:
    scalar_op(name)(lambda _, *operands: function(*operands))


def rounding(direction: str) -> Callable[[Term], Term]:
    return lambda value: unary(Kind.FROUND, value, direction)


def named(name: str) -> Callable[..., Term]:
    return lambda *operands: build.function(name, operands)


def _one(kind: Kind) -> Callable[[Term], Term]:
    return lambda value: unary(kind, value)


def _trailing_zeros(value: Term) -> Term:
    return unary(Kind.POPCOUNT, and_(not_(value), build.sub(value, 1)))


_PLAIN: dict[str, Callable[..., Term]] = {
    "arith.andi": and_,
    "arith.ori": or_,
    "arith.xori": build.xor,
    "arith.maxsi": build.maximum,
    "arith.minsi": build.minimum,
    "arith.maxui": binary(Kind.UMAX),
    "arith.minui": binary(Kind.UMIN),
    "arith.addf": build.add,
    "arith.subf": build.sub,
    "arith.mulf": build.mul,
    "arith.divf": build.divide,
    "arith.remf": named("remainder"),
    "arith.negf": _one(Kind.FNEG),
    "arith.maximumf": build.maximum,
    "arith.minimumf": build.minimum,
    "arith.select": select,
    "math.absi": lambda value: build.maximum(value, build.sub(0, value)),
    "math.absf": _one(Kind.FABS),
    "math.ctlz": _one(Kind.CLZ),
    "math.cttz": _trailing_zeros,
    "math.ctpop": _one(Kind.POPCOUNT),
    "math.ceil": rounding("RTP"),
    "math.floor": rounding("RTN"),
    "math.round": rounding("RNA"),
    "math.roundeven": rounding("RNE"),
    "math.trunc": rounding("RTZ"),
    "math.powf": named("pow"),
    **{f"math.{n}": named(n) for n in ("sqrt", "rsqrt", "exp", "log", "tanh", "sin", "cos", "erf")},
    "math.fma": named("fma"),
}
for _name, _function in _PLAIN.items():
    _plain(_name, _function)


def _preferring_numbers(kind: Kind) -> ScalarSemantics:
    """Of +0 and -0 it may give either."""

    def extremum(site: Site, a: Term, b: Term) -> Term:
        are_both_zeros = and_(equal(a, b), not_(term(Kind.EQ, BOOL, (a, b))))
        return site.either_zero(binary(kind, kind)(a, b), are_both_zeros)

    return extremum


scalar_op("arith.maxnumf")(_preferring_numbers(Kind.FMAXNUM))
scalar_op("arith.minnumf")(_preferring_numbers(Kind.FMINNUM))


def _flagged(site: Site, value: Term, *, nsw: Callable[[], Term], nuw: Callable[[], Term]) -> Term:
    """Each flag says that the result is exact, and makes it poison if it is not."""
    for flag in site.attributes.get("overflow", ()):
        value = build.poison_if(not_({"nsw": nsw, "nuw": nuw}[flag]()), value)
    return value


def _sign(value: Term) -> Term:
    return build.ashr(value, value.sort.bits - 1)


@scalar_op("arith.addi")
def addi(site: Site, a: Term, b: Term) -> Term:
    total = build.add(a, b)
    return _flagged(
        site, total, nsw=lambda: build.add_fits(a, b), nuw=lambda: not_(build.unsigned_less(total, a))
    )


@scalar_op("arith.subi")
def subi(site: Site, a: Term, b: Term) -> Term:
    return _flagged(
        site, build.sub(a, b), nsw=lambda: build.sub_fits(a, b), nuw=lambda: not_(build.unsigned_less(a, b))
    )


def _wide_product(a: Term, b: Term, *, signed: bool) -> tuple[Term, Term]:
    """The low and the high half. Where there is a sort for the whole, other ops may share that product."""
    sort = a.sort
    if sort.bits > 32:
        return build.mul(a, b), binary(Kind.SMULHI if signed else Kind.UMULHI)(a, b)
    wide = sort_named(f"i{2 * sort.bits}")
    whole = build.mul(convert(a, wide, signed=signed), convert(b, wide, signed=signed))
    return convert(whole, sort), convert(build.lshr(whole, sort.bits), sort)


@scalar_op("arith.muli")
def muli(site: Site, a: Term, b: Term) -> Term:
    low = build.mul(a, b)
    return _flagged(
        site,
        low,
        nsw=lambda: equal(_wide_product(a, b, signed=True)[1], _sign(low)),
        nuw=lambda: equal(_wide_product(a, b, signed=False)[1], 0),
    )


scalar_op("arith.mulsi_extended")(lambda _, a, b: _wide_product(a, b, signed=True))
scalar_op("arith.mului_extended")(lambda _, a, b: _wide_product(a, b, signed=False))
scalar_op("arith.addui_extended")(lambda _, a, b: (build.add(a, b), build.unsigned_less(build.add(a, b), a)))


def shifted(move: build.Binary, value: Term, amount: Term) -> Term:
    """A shift by the width or more is poison."""
    return build.poison_if(build.unsigned_less(value.sort.bits - 1, amount), move(value, amount))


_plain("arith.shrsi", lambda a, b: shifted(build.ashr, a, b))
_plain("arith.shrui", lambda a, b: shifted(build.lshr, a, b))


@scalar_op("arith.shli")
def shli(site: Site, a: Term, b: Term) -> Term:
    value = shifted(build.shl, a, b)
    return _flagged(
        site, value, nsw=lambda: equal(build.ashr(value, b), a), nuw=lambda: equal(build.lshr(value, b), a)
    )


def divided(site: Site, value: Term, a: Term, b: Term, *, signed: bool) -> Term:
    """`value`, which divides `a` by `b`."""
    if signed:
        overflows = select(equal(b, -1), equal(a, a.sort.limits[0]), NO)
        value = site.checked("the quotient does not overflow", not_(overflows), value)
    return site.checked("the divisor is not 0", not_(equal(b, 0)), value)


def _rounded_up(quotient: Kind, remainder: Kind) -> build.Binary:
    def function(a: build.Operand, b: build.Operand) -> Term:
        down = binary(quotient)(a, b)
        return select(equal(binary(remainder)(a, b), 0), down, build.add(down, 1))

    return function


def _division(name: str, function: build.Binary, *, signed: bool) -> None:
    scalar_op(f"arith.{name}")(lambda site, a, b: divided(site, function(a, b), a, b, signed=signed))


_division("divsi", build.divide, signed=True)
_division("floordivsi", binary(Kind.FLOORDIV), signed=True)
_division("ceildivsi", _rounded_up(Kind.FLOORDIV, Kind.SREM), signed=True)
_division("divui", binary(Kind.UDIV), signed=False)
_division("remui", binary(Kind.UREM), signed=False)
_division("ceildivui", _rounded_up(Kind.UDIV, Kind.UREM), signed=False)


@scalar_op("arith.remsi")
def remsi(site: Site, a: Term, b: Term) -> Term:
    """MLIR's docs give the lowest value by -1 a remainder of 0, and its lowering leaves that undefined.

    So a target must avoid those operands unless the source has them too, and a source gives 0.
    """
    overflows = select(equal(b, -1), equal(a, a.sort.limits[0]), NO)
    value = site.disputed("the quotient does not overflow", not_(overflows), binary(Kind.SREM)(a, b))
    return divided(site, value, a, b, signed=False)


def _ordering(below: build.Binary) -> dict[str, build.Binary]:
    return {
        "lt": below,
        "gt": lambda a, b: below(b, a),
        "le": lambda a, b: not_(below(b, a)),
        "ge": lambda a, b: not_(below(a, b)),
    }


_INTEGER_PREDICATES: dict[str, build.Binary] = {
    "eq": equal,
    "ne": lambda a, b: not_(equal(a, b)),
    **{f"s{name}": relation for name, relation in _ordering(less).items()},
    **{f"u{name}": relation for name, relation in _ordering(build.unsigned_less).items()},
}
_ORDERED: dict[str, Callable[[Term, Term], Term]] = {
    "false": lambda a, b: provided([a, b], NO),
    "oeq": equal,
    "olt": less,
    "ogt": lambda a, b: less(b, a),
    "ole": build.at_most,
    "oge": lambda a, b: build.at_most(b, a),
    "one": lambda a, b: or_(less(a, b), less(b, a)),
    "ord": lambda a, b: not_(or_(build.is_nan(a), build.is_nan(b))),
}
_OPPOSITES = dict(zip(("true", "une", "uge", "ule", "ugt", "ult", "ueq", "uno"), _ORDERED, strict=True))


@scalar_op("arith.cmpi")
def cmpi(site: Site, a: Term, b: Term) -> Term:
    return _INTEGER_PREDICATES[site.attributes["predicate"]](a, b)


@scalar_op("arith.cmpf")
def cmpf(site: Site, a: Term, b: Term) -> Term:
    predicate = site.attributes["predicate"]
    return _ORDERED[predicate](a, b) if predicate in _ORDERED else not_(_ORDERED[_OPPOSITES[predicate]](a, b))


@scalar_op("arith.extsi", "arith.index_cast", "arith.sitofp", "arith.extf", "arith.truncf")
def signed_cast(site: Site, value: Term) -> Term:
    return convert(value, site.sort)


@scalar_op("arith.extui", "arith.index_castui", "arith.uitofp")
def unsigned_cast(site: Site, value: Term) -> Term:
    return convert(value, site.sort, signed=False)


@scalar_op("arith.trunci")
def trunci(site: Site, value: Term) -> Term:
    narrow = convert(value, site.sort)
    return _flagged(
        site,
        narrow,
        nsw=lambda: equal(convert(narrow, value.sort), value),
        nuw=lambda: equal(convert(narrow, value.sort, signed=False), value),
    )


@scalar_op("arith.fptosi", "arith.fptoui")
def to_integer(site: Site, value: Term) -> Term:
    signed = site.op.name == "arith.fptosi"
    limits = site.sort.limits if signed else (0, (1 << site.sort.bits) - 1)
    inside = build.within_integers(rounding("RTZ")(value), *limits)
    return build.poison_if(not_(inside), term(Kind.FPTOSI if signed else Kind.FPTOUI, site.sort, (value,)))


@scalar_op("arith.bitcast")
def bitcast(site: Site, value: Term) -> Term:
    if value.sort is site.sort:
        return value
    return _reading_bits(site, value, build.function("bitcast", [value], site.sort))


@scalar_op("math.copysign")
def copysign(site: Site, value: Term, sign: Term) -> Term:
    return _reading_bits(site, sign, named("copysign")(value, sign))


def _reading_bits(site: Site, operand: Term, result: Term) -> Term:
    """`result`, which depends on the bits of `operand`. To terms all NaNs are one, so of a NaN nothing is known."""
    bits = site.choice(Open.NAN_BITS) if operand.sort.is_float else None
    if bits is None:
        return result
    return select(build.is_nan(operand), build.function("nan_bits", [bits, result], result.sort), result)


def truth(value: Term) -> Term:
    """Whether it is not zero."""
    return value if value.sort is BOOL else not_(equal(value, constant(0, value.sort)))
