"""Ops on scalars, as they stand in Linalg bodies and in the computation of dynamic sizes."""

from __future__ import annotations

from collections.abc import Callable

from tosa_verify.ops.arithmetic import Arithmetic
from tosa_verify.ops.context import Context, Tensor, defines
from tosa_verify.ops.movement import literal
from tosa_verify.ops.scaling import apply_scale, bit_length, power_of_two, shift_right
from tosa_verify.symbolic import integers, logic
from tosa_verify.symbolic.elements import special
from tosa_verify.symbolic.logic import all_of, any_of, below, eq, ite, ne, negate
from tosa_verify.symbolic.terms import FALSE, TRUE, ZERO, Cond, Expr, by_digest

Binary = Callable[[Arithmetic, Expr, Expr], Expr]


def _computed(context: Context, function: Callable[..., Expr]) -> Tensor:
    return context.result((), lambda _: function(*(operand.only() for operand in context.operands)))


def _signed(function: Callable[[Expr, Expr], Expr]) -> Binary:
    return lambda math, a, b: function(math.signed(a), math.signed(b))


def _unsigned(function: Callable[[Expr, Expr], Expr]) -> Binary:
    return lambda math, a, b: function(math.unsigned(a), math.unsigned(b))


def shift(name: str) -> Binary:
    """A shift by the width or more has a result of which nothing is known."""

    def shifted(math: Arithmetic, a: Expr, b: Expr) -> Expr:
        amount = math.unsigned(b)
        if name == "shli":
            value = a * power_of_two(amount)
        else:
            value = shift_right(math.signed(a) if name == "shrsi" else math.unsigned(a), amount)
        return ite(below(amount, math.element.bits), value, math.function(name, [math.settle(a), amount]))

    return shifted


def bitwise(name: str) -> Binary:
    def combined(math: Arithmetic, a: Expr, b: Expr) -> Expr:
        a, b = math.settle(a), math.settle(b)
        if math.element.bits > 1:
            return math.function(name, sorted((a, b), key=by_digest))
        flags = [ne(a, 0), ne(b, 0)]
        return ite({"andi": all_of(flags), "ori": any_of(flags), "xori": ne(a, b)}[name], 1, 0)

    return combined


def _selection(kind: str) -> Binary:
    return lambda math, a, b: math.select(kind, a, b)


_INTEGER: dict[str, Binary] = {
    "addi": Arithmetic.add,
    "subi": Arithmetic.sub,
    "muli": Arithmetic.mul,
    "divsi": _signed(integers.trunc_div),
    "remsi": _signed(integers.trunc_rem),
    "floordivsi": _signed(integers.floor_div),
    "ceildivsi": _signed(integers.ceil_div),
    "maxsi": _signed(integers.maximum),
    "minsi": _signed(integers.minimum),
    "divui": _unsigned(integers.floor_div),
    "remui": _unsigned(integers.floor_mod),
    "maxui": _unsigned(integers.maximum),
    "minui": _unsigned(integers.minimum),
    **{name: shift(name) for name in ("shli", "shrsi", "shrui")},
    **{name: bitwise(name) for name in ("andi", "ori", "xori")},
}
_FLOAT: dict[str, Binary] = {
    "addf": Arithmetic.add,
    "subf": Arithmetic.sub,
    "mulf": Arithmetic.mul,
    "divf": lambda math, a, b: math.mul(a, math.reciprocal(b)),
    "maximumf": _selection("max"),
    "minimumf": _selection("min"),
    "maxnumf": _selection("maxnum"),
    "minnumf": _selection("minnum"),
}


@defines(*(f"arith.{name}" for name in (*_INTEGER, *_FLOAT)))
def binary(context: Context) -> Tensor:
    name = context.op.name.removeprefix("arith.")
    context.same_element(*context.operands)
    context.insist("the op suits its type", context.element.kind == ("float" if name in _FLOAT else "int"))
    function = _FLOAT.get(name) or _INTEGER[name]
    math = context.arithmetic()

    def compute(a: Expr, b: Expr) -> Expr:
        if name in _INTEGER and ("div" in name or "rem" in name):
            context.divisor(math.settle(b))
        return function(math, a, b)

    return _computed(context, compute)


@defines("arith.constant")
def constant(context: Context) -> Tensor:
    value = literal(context, context.op.attributes["value"])
    return _computed(context, lambda: value)


@defines("arith.negf")
def negf(context: Context) -> Tensor:
    context.same_element(*context.operands)
    context.insist("the op suits its type", context.element.is_float)
    return _computed(context, lambda a: context.arithmetic().sub(ZERO, a))


_ORDERS = {"eq": logic.eq, "ne": logic.ne, "lt": logic.lt, "le": logic.le, "gt": logic.gt, "ge": logic.ge}
_INTEGER_PREDICATES = ("eq", "ne", *(sign + order for sign in "su" for order in ("lt", "le", "gt", "ge")))
_FLOAT_PREDICATES = ("ord", "uno", *(nan + order for nan in "ou" for order in _ORDERS))


def compare(math: Arithmetic, predicate: str, a: Expr, b: Expr) -> Cond:
    if not math.element.is_float:
        view = math.unsigned if predicate.startswith("u") else math.signed
        return _ORDERS[predicate[-2:]](view(a), view(b))
    a, b = math.operand(a), math.operand(b)
    unordered = any_of(
        eq(value, special("nan")) for value in (a, b) if value.value is None and not math.is_finite(value)
    )
    order = (
        {"ord": TRUE, "uno": FALSE}[predicate]
        if predicate in ("ord", "uno")
        else _ORDERS[predicate[1:]](a, b)
    )
    return any_of([unordered, order]) if predicate.startswith("u") else all_of([negate(unordered), order])


@defines("arith.cmpi", "arith.cmpf")
def comparison(context: Context) -> Tensor:
    left, right = context.operands
    is_float = context.op.name == "arith.cmpf"
    suits = left.element == right.element and left.element.kind == ("float" if is_float else "int")
    context.insist("the op suits its types", suits and context.element.name == "i1")
    predicate = context.choice("predicate", *(_FLOAT_PREDICATES if is_float else _INTEGER_PREDICATES))
    return _computed(
        context, lambda a, b: ite(compare(context.arithmetic(left.element), predicate, a, b), 1, 0)
    )


@defines("arith.select")
def select(context: Context) -> Tensor:
    condition, *choices = context.operands
    context.same_element(*choices)
    context.insist("the condition has type i1", condition.element.name == "i1")
    return _computed(
        context, lambda c, a, b: ite(ne(context.arithmetic(condition.element).settle(c), 0), a, b)
    )


_CASTS = ("extsi", "extui", "trunci", "index_cast", "sitofp", "uitofp", "fptosi", "extf", "truncf")


@defines(*(f"arith.{name}" for name in _CASTS))
def cast(context: Context) -> Tensor:
    name, old, new = context.op.name.removeprefix("arith."), context.operands[0].element, context.element
    kinds = (
        "float" if name in ("fptosi", "extf", "truncf") else "int",
        "float" if name.endswith(("fp", "f")) else "int",
    )
    suits = (old.kind, new.kind) == kinds
    if name.startswith(("ext", "trunc")):
        suits = suits and (new.bits > old.bits if name.startswith("ext") else new.bits < old.bits)
    context.insist("the op suits its types", suits)
    source, target = context.arithmetic(old), context.arithmetic(new)

    def converted(value: Expr) -> Expr:
        if name == "fptosi":
            return target.function(f"truncated_{old}", [source.settle(value)])
        if old.is_float:
            return source.convert(value, target)
        if new.is_integer and new.bits <= old.bits:
            return value
        exact = source.unsigned(value) if name in ("extui", "uitofp") else source.signed(value)
        return target.from_integer(exact) if new.is_float else exact

    return _computed(context, converted)


@defines("math.ctlz")
def ctlz(context: Context) -> Tensor:
    context.same_element(*context.operands)
    context.insist("the op suits its type", context.element.kind == "int")
    return _computed(context, lambda a: context.element.bits - bit_length(a, context.element.bits))


@defines("linalg.index")
def loop_index(context: Context) -> Tensor:
    loop, position = context.loop, context.op.attributes["dim"]
    if loop is None or not isinstance(position, int):
        context.unsupported("this op is modelled only directly inside a Linalg op")
    context.insist("the loop exists", 0 <= position < len(loop) and context.element.name == "index")
    return _computed(context, lambda: loop[position])


@defines("tosa.apply_scale")
def scale(context: Context) -> Tensor:
    types = [tensor.element for tensor in context.operands]
    if [element.name for element in (*types, context.element)] != ["i32", "i32", "i8", "i32"]:
        context.unsupported("only the 32-bit form is modelled")
    double_round = context.choice("rounding_mode", "SINGLE_ROUND", "DOUBLE_ROUND") == "DOUBLE_ROUND"

    def scaled(*values: Expr) -> Expr:
        value, multiplier, amount = (
            context.arithmetic(t).settle(v) for t, v in zip(types, values, strict=True)
        )
        return apply_scale(value, multiplier, amount, double_round)

    return _computed(context, scaled)
