"""TOSA's elementwise ops. Those whose function no rewrite here looks into are known only by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify.ir import element_type
from tosa_verify.ops.context import Context, Index, Tensor, defines
from tosa_verify.ops.movement import literal
from tosa_verify.ops.pooling import selection
from tosa_verify.ops.scalar import bitwise, compare, shift
from tosa_verify.ops.scaling import bit_length, power_of_two, shift_right
from tosa_verify.symbolic.integers import maximum, minimum, trunc_div
from tosa_verify.symbolic.logic import all_of, any_of, eq, ge, ite, le, ne
from tosa_verify.symbolic.terms import ONE, ZERO, Expr


def _broadcast(context: Context, operands: Sequence[Tensor], function: Callable[..., Expr]) -> Tensor:
    holds = context.setting.holds
    rank = max(operand.rank for operand in operands)
    if not ("broadcast_ranks" in context.op.attributes and context.choice("broadcast_ranks", True, False)):
        context.insist("all operands have one rank", all(operand.rank == rank for operand in operands))
    shapes = [(ONE,) * (rank - operand.rank) + operand.shape for operand in operands]
    shape = list(shapes[0])
    for other in shapes[1:]:
        for axis, (a, b) in enumerate(zip(shape, other, strict=True)):
            context.require(
                f"sizes are equal, or one is 1 (axis {axis})", any_of([eq(a, b), eq(a, 1), eq(b, 1)])
            )
            if not holds(any_of([eq(b, 1), eq(a, b)])):
                shape[axis] = b if holds(eq(a, 1)) else ite(eq(a, 1), b, a)

    def operand_at(operand: Tensor, index: Index) -> Expr:
        skipped = rank - operand.rank
        return operand.at(
            *(
                i if holds(eq(size, full)) else ite(eq(size, 1), 0, i)
                for i, size, full in zip(index[skipped:], operand.shape, shape[skipped:], strict=True)
            )
        )

    return context.result(shape, lambda index: function(*(operand_at(t, index) for t in operands)))


def _uniform(context: Context, kinds: str, function: Callable[..., Expr]) -> Tensor:
    """An op whose operands and result share one type, of one of the `kinds` int, float and bool."""
    context.same_element(*context.operands)
    kind = "bool" if context.element.bits == 1 else context.element.kind
    if kind == "uint" and kind not in kinds.split():
        context.signed(context.element)
    context.insist("the op suits its type", kind in kinds.split())
    return _broadcast(context, context.operands, function)


@defines("tosa.add", "tosa.sub")
def add(context: Context) -> Tensor:
    math = context.arithmetic()
    return _uniform(context, "int float", math.add if context.op.name == "tosa.add" else math.sub)


@defines("tosa.mul")
def mul(context: Context) -> Tensor:
    *factors, shift_operand = context.operands
    element, math = factors[0].element, context.arithmetic()
    context.signed(element, context.element)
    widens = element.is_integer and context.element.is_integer and context.element.bits >= element.bits
    agree = factors[1].element == element and (widens or element == context.element)
    context.insist("the operands have one type, which the result holds", agree)
    byte = element_type("i8")
    amount = context.arithmetic(byte).settle(context.single("shift", shift_operand, byte))
    if element.name == "i32" and context.element == element:
        context.require("0 <= shift <= 63", all_of([ge(amount, 0), le(amount, 63)]))
    else:
        context.require("shift == 0 unless the type is i32", eq(amount, 0))
        amount = ZERO
    narrow = context.arithmetic(element)

    def times(a: Expr, b: Expr) -> Expr:
        plain = math.mul(narrow.convert(a, math), narrow.convert(b, math))
        if amount is ZERO:
            return plain
        rounded = shift_right(math.settle(a) * math.settle(b) + power_of_two(amount - 1), amount)
        return ite(eq(amount, 0), plain, rounded)

    return _broadcast(context, factors, times)


@defines("tosa.maximum", "tosa.minimum")
def extreme(context: Context) -> Tensor:
    kind = selection(context, context.op.name[5:8])
    return _uniform(context, "int float", lambda a, b: context.arithmetic().select(kind, a, b))


@defines("tosa.clamp")
def clamp(context: Context) -> Tensor:
    math = context.arithmetic()
    low, high = (literal(context, context.op.attributes[name]) for name in ("min_val", "max_val"))
    ordered = le(low, high) if context.element.is_integer else compare(math, "ole", low, high)
    context.require("min_val <= max_val, and neither is NaN", ordered)
    up, down = selection(context, "max"), selection(context, "min")
    return _uniform(context, "int uint float", lambda a: math.select(down, math.select(up, a, low), high))


@defines("tosa.cast")
def cast(context: Context) -> Tensor:
    (source,) = context.operands
    old, new = context.arithmetic(source.element), context.arithmetic()
    if "uint" in (source.element.kind, context.element.kind):
        context.unsupported("a cast of an unsigned type is not modelled")

    def converted(value: Expr) -> Expr:
        if context.element.bits == 1:
            return ite(ne(old.operand(value), 0), 1, 0)
        return old.convert(value, new)

    return _broadcast(context, [source], converted)


@defines("tosa.equal", "tosa.greater", "tosa.greater_equal")
def comparison(context: Context) -> Tensor:
    left, right = context.operands
    context.signed(left.element)
    context.insist("the op suits its types", left.element == right.element and context.element.name == "i1")
    order = {"tosa.equal": "eq", "tosa.greater": "gt", "tosa.greater_equal": "ge"}[context.op.name]
    predicate, math = ("o" if left.element.is_float else "s") + order, context.arithmetic(left.element)
    return _broadcast(context, context.operands, lambda a, b: ite(compare(math, predicate, a, b), 1, 0))


@defines("tosa.select")
def select(context: Context) -> Tensor:
    condition, *choices = context.operands
    context.same_element(*choices)
    context.insist("the condition has type i1", condition.element.name == "i1")
    flag = context.arithmetic(condition.element)
    return _broadcast(context, context.operands, lambda c, a, b: ite(ne(flag.settle(c), 0), a, b))


@defines("tosa.negate")
def negate(context: Context) -> Tensor:
    source, element, math = context.operands[0], context.element, context.arithmetic()
    context.same_element(source)
    context.signed(element)
    input_zp = context.zero_point("input_zp", context.operands[1], element)
    output_zp = context.zero_point("output_zp", context.operands[2], element)

    def negated(value: Expr) -> Expr:
        if element.is_float or element.bits >= 32:
            return math.sub(ZERO, value)
        return minimum(
            element.limits[1], maximum(element.limits[0], output_zp + input_zp - math.settle(value))
        )

    return _broadcast(context, [source], negated)


_BITWISE = {"and": "andi", "or": "ori", "xor": "xori"}


@defines(*(f"tosa.{family}_{name}" for family in ("bitwise", "logical") for name in _BITWISE))
def bits(context: Context) -> Tensor:
    family, name = context.op.name.removeprefix("tosa.").split("_")
    combine = bitwise(_BITWISE[name])
    return _uniform(
        context, "int" if family == "bitwise" else "bool", lambda a, b: combine(context.arithmetic(), a, b)
    )


@defines("tosa.bitwise_not", "tosa.logical_not")
def complement(context: Context) -> Tensor:
    return _uniform(context, "int" if "bitwise" in context.op.name else "bool", lambda a: -1 - a)


@defines("tosa.logical_left_shift", "tosa.logical_right_shift", "tosa.arithmetic_right_shift")
def shifts(context: Context) -> Tensor:
    name, math = context.op.name, context.arithmetic()
    if "arithmetic" in name and context.choice("round", True, False):
        return _uniform(
            context, "int", lambda a, b: math.function("rounding_shift", [math.settle(a), math.settle(b)])
        )
    move = shift("shli" if "left" in name else "shrsi" if "arithmetic" in name else "shrui")
    return _uniform(context, "int", lambda a, b: move(math, a, b))


@defines("tosa.intdiv")
def intdiv(context: Context) -> Tensor:
    math = context.arithmetic()
    return _uniform(context, "int", lambda a, b: trunc_div(math.settle(a), context.divisor(math.settle(b))))


@defines("tosa.clz")
def clz(context: Context) -> Tensor:
    return _uniform(context, "int", lambda a: context.element.bits - bit_length(a, context.element.bits))


@defines("tosa.abs")
def absolute(context: Context) -> Tensor:
    math = context.arithmetic()

    def magnitude(value: Expr) -> Expr:
        if context.element.is_integer:
            return maximum(math.settle(value), -math.settle(value))
        result = math.function(context.op.name, [math.settle(value)])
        is_one_already = value.atom is not None and value.atom.data == result.atoms[0].data
        return value if is_one_already else result

    return _uniform(context, "int float", magnitude)


_NAMED = ("ceil", "cos", "erf", "exp", "floor", "log", "pow", "reciprocal", "rsqrt", "sigmoid", "sin", "tanh")


@defines(*(f"tosa.{name}" for name in _NAMED))
def named_function(context: Context) -> Tensor:
    math = context.arithmetic()
    return _uniform(context, "float", lambda *args: math.function(context.op.name, [*map(math.settle, args)]))
