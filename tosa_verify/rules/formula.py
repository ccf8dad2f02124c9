"""Integer formulas and conditions, as a rule's author writes them."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import reduce
from typing import Any, NoReturn, SupportsIndex, TypeAlias, overload

from tosa_verify.errors import InputError
from tosa_verify.rules.branching import NO_TRUTH, refuse, refuse_key
from tosa_verify.smt.facts import defined
from tosa_verify.symbolic import graphs, integers, logic, permutations
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.terms import FALSE, TRUE, Cond, Expr, Node, lift, product

# A Formula, an int, or a SymPy expression over the names of declared parameters.
Integer: TypeAlias = Any
# A Condition, a bool, or a SymPy condition.
Truth: TypeAlias = Any

DYNAMIC = graphs.DYNAMIC
# The parameters of the rule that is being built, by which SymPy's symbols are looked up.
declared: ContextVar[Mapping[str, Expr]] = ContextVar("declared")


def _from_sympy(value: Any) -> Expr | Cond:
    if not type(value).__module__.startswith("sympy."):
        raise InputError(f"expected an integer formula or a condition, not {type(value).__name__} {value!r}")
    from tosa_verify.symbolic.sympy_bridge import from_sympy

    return from_sympy(value, declared.get({}))


def as_expr(value: Integer) -> Expr:
    node = (
        value._node
        if isinstance(value, _Symbolic)
        else lift(int(value))
        if isinstance(value, numbers.Integral)
        else _from_sympy(value)
    )
    if not isinstance(node, Expr):
        raise InputError("a condition is not a number; write where(condition, 1, 0)")
    return node


def as_cond(value: Truth) -> Cond:
    node = (
        value._node
        if isinstance(value, _Symbolic)
        else (TRUE if value else FALSE)
        if isinstance(value, bool)
        else _from_sympy(value)
    )
    if not isinstance(node, Cond):
        raise InputError("a number is not a condition; write formula != 0")
    return node


class _Symbolic:
    __slots__ = ("_node",)
    # Makes SymPy and numpy leave `symbol + formula` to this class.
    _op_priority = 100.0
    __array_ufunc__ = None

    def __init__(self, node: Node) -> None:
        self._node = node

    @property
    def _constant(self) -> int | None:
        """The value, if it is evidently the same for all parameters."""
        if isinstance(self._node, Expr):
            return None if self._node.value is None else int(self._node.value)
        return self._node is TRUE if self._node in (TRUE, FALSE) else None

    def __bool__(self) -> bool:
        if self._constant is None:
            refuse(NO_TRUTH)
        return bool(self._constant)

    def __hash__(self) -> int:
        if self._constant is not None:
            return hash(self._constant)
        refuse_key()
        return hash(self._node)

    def __repr__(self) -> str:
        return repr(self._node)

    def sympy(self) -> Any:
        """The same as a SymPy expression, in which each parameter is `Symbol(name, integer=True)`."""
        from tosa_verify.symbolic.sympy_bridge import to_sympy

        return to_sympy(self._node)

    _sympy_ = sympy

    def _repr_latex_(self) -> str:
        return str(self.sympy()._repr_latex_())

    def evaluate(self, parameters: Mapping[str, int]) -> Any:
        """The int, or for a condition the bool, that this comes to at the named parameters."""
        try:
            return Evaluator(parameters)(self._node)
        except Unevaluable as error:
            raise InputError(str(error)) from None


def _demands(node: Node, needed: Cond) -> bool:
    """Whether it evidently divides by zero unless `needed` holds."""
    return needed is TRUE or {*logic.conjuncts(needed)} <= {*logic.conjuncts(defined(node))}


def _only_where(needed: Cond, value: Expr) -> Formula:
    """`value`, which divides by zero unless `needed` holds, even if its own divisions were simplified away."""
    if _demands(value, needed):
        return Formula(value)
    return Formula(logic.ite(needed, value, integers.floor_div(lift(1), lift(0))))


def _computed(function: Callable[..., Expr], *operands: Integer) -> Formula:
    exprs = list(map(as_expr, operands))
    return _only_where(logic.all_of(map(defined, exprs)), function(*exprs))


def _divided(function: Callable[[Expr, Expr], Expr], dividend: Integer, divisor: Integer) -> Formula:
    left, right = as_expr(dividend), as_expr(divisor)
    return _only_where(
        logic.all_of([defined(left), defined(right), logic.ne(right, 0)]), function(left, right)
    )


def _operator(
    function: Callable[[Expr, Expr], Expr], apply: Callable[..., Formula] = _computed
) -> tuple[Callable[[Formula, Integer], Formula], Callable[[Formula, Integer], Formula]]:
    """The method, and its reflection."""
    return lambda self, other: apply(function, self, other), lambda self, other: apply(function, other, self)


def _compared(function: Callable[[Expr, Expr], Cond], first: Integer, second: Integer) -> Condition:
    left, right = as_expr(first), as_expr(second)
    cond, needed = function(left, right), logic.all_of([defined(left), defined(right)])
    if _demands(cond, needed):
        return Condition(cond)
    return Condition(logic.eq(as_expr(_only_where(needed, logic.ite(cond, 1, 0))), 1))


def _relation(function: Callable[[Expr, Expr], Cond]) -> Callable[[Formula, Integer], Condition]:
    return lambda self, other: _compared(function, self, other)


class Formula(_Symbolic):
    """An integer that depends on a rule's parameters. `//` and `%` round down, as they do in Python."""

    __slots__ = ()
    __add__, __radd__ = _operator(Expr.__add__)
    __mul__, __rmul__ = _operator(Expr.__mul__)
    __sub__, __rsub__ = _operator(Expr.__sub__)
    __floordiv__, __rfloordiv__ = _operator(integers.floor_div, _divided)
    __mod__, __rmod__ = _operator(integers.floor_mod, _divided)
    __lt__, __le__, __gt__, __ge__ = (
        _relation(logic.lt),
        _relation(logic.le),
        _relation(logic.gt),
        _relation(logic.ge),
    )

    def __eq__(self, other: Integer) -> Condition:  # type: ignore[override]
        return _compared(logic.eq, self, other)

    def __ne__(self, other: Integer) -> Condition:  # type: ignore[override]
        return ~self.__eq__(other)

    __hash__ = _Symbolic.__hash__

    def __neg__(self) -> Formula:
        return Formula(-as_expr(self))

    def __pos__(self) -> Formula:
        return self

    def __abs__(self) -> Formula:
        return maximum(self, -self)

    def __pow__(self, exponent: int) -> Formula:
        if not isinstance(exponent, int) or not 0 <= exponent <= 16:
            raise InputError("an exponent must be a number from 0 to 16")
        return _computed(lambda base: product([base] * exponent), self)

    def __truediv__(self, other: Integer) -> NoReturn:
        raise InputError(
            "/ does not say how to round. Write trunc_div(a, b) as in C++, a // b, ceil_div(a, b) or euclid_div(a, b)"
        )

    __rtruediv__ = __truediv__

    def __and__(self, other: Any) -> NoReturn:
        raise InputError(
            "& and | join conditions, and bind tighter than a comparison. Write (a > 0) & (b > 1)"
        )

    __rand__ = __or__ = __ror__ = __and__

    def __index__(self) -> int:
        if self._constant is None:
            refuse(
                f"{self} is symbolic, so Python cannot count, index or convert with it. "
                "To index a list with it, write PerAxis(list)[position]"
            )
        return self._constant


class Condition(_Symbolic):
    """A statement about a rule's parameters. Combine conditions with `&`, `|` and `~`."""

    __slots__ = ()

    def __and__(self, other: Truth) -> Condition:
        return Condition(logic.all_of([as_cond(self), as_cond(other)]))

    def __or__(self, other: Truth) -> Condition:
        return Condition(logic.any_of([as_cond(self), as_cond(other)]))

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Condition:
        return Condition(logic.negate(as_cond(self)))

    def __eq__(self, other: Truth) -> Condition:  # type: ignore[override]
        that = Condition(as_cond(other))
        return (self & that) | (~self & ~that)

    def __ne__(self, other: Truth) -> Condition:  # type: ignore[override]
        return ~self.__eq__(other)

    __hash__ = _Symbolic.__hash__


class PerAxis(tuple[Formula, ...]):
    """A tuple of formulas, one for each axis. An entry of `r.permutation()` may index it."""

    __slots__ = ()

    def __new__(cls, items: Iterable[Integer] = ()) -> PerAxis:
        return super().__new__(cls, (Formula(as_expr(item)) for item in items))

    def __eq__(self, other: object) -> bool:
        """Python takes any list as unequal to any tuple, which would decide a branch in silence."""
        return super().__eq__(tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return super().__ne__(tuple(other) if isinstance(other, list) else other)

    __hash__ = tuple.__hash__

    @overload
    def __getitem__(self, position: SupportsIndex) -> Formula: ...

    @overload
    def __getitem__(self, position: slice) -> PerAxis: ...

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return PerAxis(super().__getitem__(position))
        if not isinstance(position, Formula) or position._constant is not None:
            return super().__getitem__(position)
        low, high = as_expr(position).range
        if low < 0 or high >= len(self):
            raise InputError(f"the position {position} is not evidently from 0 to {len(self) - 1}")
        return Formula(permutations.entry([as_expr(item) for item in self], as_expr(position)))

    def replace(self, axis: int, value: Integer) -> PerAxis:
        """The same with another entry for one axis."""
        items = list(self)
        items[axis] = value
        return PerAxis(items)


class Permutation(PerAxis):
    __slots__ = ()

    def inverse(self) -> Permutation:
        axes = [lift(axis) for axis in range(len(self))]
        return Permutation(map(Formula, permutations.unpermuted(axes, [as_expr(axis) for axis in self])))


def where(condition: Truth, if_true: Integer, if_false: Integer) -> Formula:
    """C++'s `condition ? if_true : if_false`."""
    test, first, second = as_cond(condition), as_expr(if_true), as_expr(if_false)
    return _only_where(defined(test), logic.ite(test, first, second))


def minimum(first: Integer, *others: Integer) -> Formula:
    return _computed(lambda *exprs: reduce(integers.minimum, exprs), first, *others)


def maximum(first: Integer, *others: Integer) -> Formula:
    return _computed(lambda *exprs: reduce(integers.maximum, exprs), first, *others)


def trunc_div(dividend: Integer, divisor: Integer) -> Formula:
    """C++'s `/`, which rounds towards zero."""
    return _divided(integers.trunc_div, dividend, divisor)


def trunc_rem(dividend: Integer, divisor: Integer) -> Formula:
    """C++'s `%`, which has the sign of the dividend."""
    return _divided(integers.trunc_rem, dividend, divisor)


def ceil_div(dividend: Integer, divisor: Integer) -> Formula:
    return _divided(integers.ceil_div, dividend, divisor)


def euclid_div(dividend: Integer, divisor: Integer) -> Formula:
    """SMT-LIB's `div`, whose remainder is never negative."""
    return _divided(integers.euclid_div, dividend, divisor)


def wrap(value: Integer, bits: int, *, signed: bool = True) -> Formula:
    """`value` as a C++ integer of that width holds it: `wrap(x, 32)` is `int32_t(x)`."""
    return _computed(lambda expr: integers.wrap(expr, bits, signed), value)
