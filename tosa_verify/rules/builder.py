"""Declares a rule's parameters and tensors, and collects the ops that the rule builds from them."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from math import inf
from typing import Any

from tosa_verify.dialects import BUILT_IN
from tosa_verify.display import ShownAsHtml
from tosa_verify.errors import InputError, Location
from tosa_verify.ir import (
    Block,
    ElementType,
    Graph,
    IllegalOp,
    Op,
    Spec,
    TensorType,
    Type,
    UnsupportedOp,
    Value,
    element_type,
)
from tosa_verify.ir.definition import Definition, expanding
from tosa_verify.ir.opdefs import AttributeKind
from tosa_verify.ir.opdefs.declared import declared_element
from tosa_verify.ops.context import Setting
from tosa_verify.ops.elaborate import elaborate
from tosa_verify.ops.tensors import Tensor as Meaning
from tosa_verify.ops.tensors import unknown_tensor
from tosa_verify.rules.branching import refuse
from tosa_verify.rules.choices import Choices, Option
from tosa_verify.rules.formula import (
    Condition,
    Formula,
    Integer,
    PerAxis,
    Permutation,
    Truth,
    as_cond,
    as_expr,
    declared,
)
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.logic import eq
from tosa_verify.symbolic.permutations import is_permutation
from tosa_verify.symbolic.terms import Cond, Expr

_building: ContextVar[RuleBuilder] = ContextVar("building")
_INTERNAL = os.path.dirname(__file__), os.path.dirname(inspect.getfile(Definition))
HIGHEST_RANK = 6  # that level 8K allows


def current_builder() -> RuleBuilder:
    builder = _building.get(None)
    if builder is None:
        raise InputError("ops can only be built inside a function decorated with @rule")
    return builder


def caller() -> Location | None:
    """The innermost line of the rule's own code that is running."""
    frame = inspect.currentframe()
    while frame is not None and os.path.dirname(frame.f_code.co_filename) in _INTERNAL:
        frame = frame.f_back
    return None if frame is None else Location(frame.f_code.co_filename, frame.f_lineno)


def known_element(dtype: str) -> ElementType:
    element = element_type(dtype) if isinstance(dtype, str) else None
    if element is None or element.kind == "other":
        raise InputError(f"unknown element type {dtype!r}; write it as MLIR does, such as 'i8' or 'f32'")
    return element


def number_or_formula(value: Integer) -> int | Expr:
    expr = as_expr(value)
    return expr if expr.value is None else int(expr.value)


def formulas(values: Sequence[Integer | None]) -> tuple[int | Expr | None, ...]:
    if isinstance(values, str) or not isinstance(values, Sequence):
        raise InputError(f"expected a list of integers or formulas, not {values!r}")
    return tuple(None if value is None else number_or_formula(value) for value in values)


class Tensor(ShownAsHtml):
    """A value in a rule: an input, or what an op computes. A scalar is one too, without a shape."""

    def __init__(self, builder: RuleBuilder, value: Value) -> None:
        self._builder, self._value = builder, value

    @property
    def dtype(self) -> str:
        """For a quantised type, that of its stored integers."""
        return declared_element(self._value.type).name

    @property
    def quantization(self) -> Any:
        """The quantised type that a program declares for an operand of a defined op, or None."""
        return declared_element(self._value.type).quantization

    @property
    def shape(self) -> PerAxis:
        """The sizes that the specification computes, whatever the op declares."""
        return PerAxis(map(Formula, self._builder._shape_of(self._value)))

    def __bool__(self) -> bool:
        refuse(
            "a tensor is neither true nor false. Write tosa.select(condition, a, b), or `x is not None`",
            InputError,
        )

    def __eq__(self, other: object) -> bool:
        if other is not self and not isinstance(other, str | None):
            refuse(
                "Python cannot compare tensors. Write tosa.equal(a, b), or `a is b` for the very same one",
                InputError,
            )
        return other is self

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<Tensor {self._value.name}: {self._value.type}>"


class RuleBuilder:
    """The first argument of a rule's function."""

    def __init__(self, spec: Spec, choices: Choices | None = None) -> None:
        self._choices = choices or Choices()
        self._setting = Setting(spec, BUILT_IN)
        self._parameters: dict[str, Expr] = {}
        self._assumptions: list[Cond] = []
        self._formulas: dict[str, Formula] = {}
        self._inputs: list[Value] = []
        self._illegal: dict[Op, IllegalOp] = {}
        self._scopes: list[list[Op]] = [[]]
        self._meanings: dict[Value, Meaning] = {}
        self._defined_op: tuple[str, Location | None] | None = None  # whose expansion is being built
        self._reliances: dict[str, None] = {}

    @property
    def spec(self) -> str:
        """The version of the specification that the rule is being proved against."""
        return self._setting.spec.version

    def integer(self, name: str, low: int | None = None, high: int | None = None) -> Formula:
        """A parameter that ranges over all integers, or those from `low` to `high`."""
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(f"a parameter's name must be an identifier, not {name!r}")
        if name in self._parameters:
            raise InputError(f"the parameter {name} is declared twice")
        if not all(isinstance(end, int | None) and abs(end or 0) < 1 << 200 for end in (low, high)):
            raise InputError("the bounds of a parameter are plain numbers; state any other with r.assume")
        if low is not None and high is not None and low > high:
            raise InputError(f"the parameter {name} has no value from {low} to {high}")
        self._parameters[name] = variable(name, -inf if low is None else low, inf if high is None else high)
        return Formula(self._parameters[name])

    def integers(self, names: str, low: int | None = None, high: int | None = None) -> list[Formula]:
        """One such parameter for each of the space-separated names."""
        return [self.integer(name, low, high) for name in names.split()]

    def sizes(self, names: str) -> list[Formula]:
        """Parameters that are at least 1."""
        return self.integers(names, 1)

    def rank(self, low: int = 0, high: int = HIGHEST_RANK, name: str = "rank") -> int:
        """Each rank in turn: the rule is built and proved for each. A later call gives the same one again."""
        if not (isinstance(low, int) and isinstance(high, int) and 0 <= low <= high <= HIGHEST_RANK):
            raise InputError(f"ranks are numbers from 0 to {HIGHEST_RANK}, the lower first")
        rank = self._choices.rank(name, range(low, high + 1))
        self._choices.require(low <= rank <= high)
        return rank

    def axis(self, name: str = "axis", rank: int | None = None) -> int:
        """Each axis in turn. Here and below, `rank` is `r.rank()` unless it is given."""
        return self._choices.choose(name, range(self._rank(rank)))

    def choice(self, name: str, options: Iterable[Option]) -> Option:
        """Each of `options` in turn. Unlike those of `cases`, they may depend on the rank."""
        return self._choices.choose(name, list(options))

    def per_axis(
        self, name: str, low: int | None = None, high: int | None = None, rank: int | None = None
    ) -> PerAxis:
        """A parameter for each axis: `name_0`, `name_1` and so on."""
        return PerAxis([self.integer(f"{name}_{axis}", low, high) for axis in range(self._rank(rank))])

    def shape(self, name: str = "dim", rank: int | None = None) -> PerAxis:
        """Any shape."""
        return self.per_axis(name, 1, None, rank)

    def permutation(self, name: str = "perms", rank: int | None = None) -> Permutation:
        """Any permutation of the axes. Its entries are parameters, so one proof covers them all."""
        count = self._rank(rank)
        perms = Permutation(self.per_axis(name, 0, count - 1, count) if count > 1 else range(count))
        self._assumptions.append(is_permutation([as_expr(axis) for axis in perms]))
        return perms

    def _rank(self, given: int | None) -> int:
        if given is not None and (not isinstance(given, int) or given < 0):
            raise InputError(f"a rank is a plain number such as r.rank() gives, not {given!r}")
        return self.rank() if given is None else given

    def flag(self, name: str) -> Condition:
        """A parameter that is true (1) or false (0)."""
        return Condition(eq(as_expr(self.integer(name, 0, 1)), 1))

    def zero_point(self, name: str, dtype: str) -> Integer:
        """Any zero point that the specification allows for `dtype`: a parameter for i8, else 0."""
        return self.integer(name, *known_element(dtype).limits) if dtype == "i8" else 0

    def tensor(self, name: str, shape: Sequence[Integer], dtype: str) -> Tensor:
        """An input, which may hold any values."""
        sizes = formulas(shape)
        if None in sizes:
            raise InputError("an input's size cannot be None; declare a parameter for it with r.sizes")
        if any(value.name == name for value in self._inputs):
            raise InputError(f"the input {name} is declared twice")
        value = Value(TensorType(known_element(dtype), sizes), name)
        self._inputs.append(value)
        self._meanings[value] = unknown_tensor(name, known_element(dtype), [as_expr(s) for s in shape])
        return Tensor(self, value)

    def assume(self, *conditions: Truth) -> None:
        """Prove the rule only where these hold. The source's own conditions need not be stated."""
        self._assumptions += map(as_cond, conditions)

    def formula(self, name: str, value: Integer) -> Formula:
        """Give a formula a name, under which `Rule.formulas` returns it."""
        self._formulas[name] = Formula(as_expr(value))
        return self._formulas[name]

    @contextmanager
    def _active(self) -> Iterator[None]:
        tokens = _building.set(self), declared.set(self._parameters), expanding.set(self._calling)
        try:
            yield
        finally:
            _building.reset(tokens[0])
            declared.reset(tokens[1])
            expanding.reset(tokens[2])

    def _calling(self, definition: Definition) -> AbstractContextManager[None]:
        return self._expanding(definition.name, caller(), definition.reliance)

    @contextmanager
    def _expanding(self, name: str, location: Location | None, reliance: str | None = None) -> Iterator[None]:
        """The ops built meanwhile are reported as the op `name`, unless they are part of another's expansion."""
        if reliance:
            self._reliances[reliance] = None
        outer = self._defined_op
        self._defined_op = outer or (name, location)
        try:
            yield
        finally:
            self._defined_op = outer

    def _value_of(self, tensor: Tensor) -> Value:
        if not isinstance(tensor, Tensor):
            raise InputError(f"expected a tensor, not {type(tensor).__name__} {tensor!r}")
        if tensor._builder is not self:
            raise InputError("this tensor belongs to another rule")
        return tensor._value

    def _shape_of(self, value: Value) -> tuple[Expr, ...]:
        if value not in self._meanings:
            raise InputError("the shape of this value is not known, since its op is not modelled")
        return self._meanings[value].shape

    def _add(self, op: Op) -> list[Tensor]:
        if self._defined_op:
            op.spelling, op.location = self._defined_op
            op.in_expansion = True
        self._scopes[-1].append(op)
        for position, result in enumerate(op.results):
            result.name = f"%{sum(map(len, self._scopes))}" + f"#{position}" * (len(op.results) > 1)
        try:
            if len(self._scopes) == 1:
                meanings = elaborate(op, self._meanings, self._setting).results
                for result, meaning in zip(op.results, meanings, strict=True):
                    self._meanings[result] = meaning
                    if isinstance(result.type, TensorType) and not meaning.shape:
                        # Many ops refuse rank 0, which they can only see in a type.
                        result.type = TensorType(result.type.element, result.type.shape or ())
        except UnsupportedOp:
            pass
        except IllegalOp as fault:
            # That is the prover's to report. Some shape lets the rest of the rule be built.
            self._illegal[op] = fault
            shapes = [self._meanings[value].shape for value in op.operands if value in self._meanings]
            stand_in = unknown_tensor("illegal", element_type("i8"), shapes[0] if shapes else ())
            self._meanings.update(dict.fromkeys(op.results, stand_in))
        return [Tensor(self, result) for result in op.results]

    def _op(
        self,
        name: str,
        operands: Sequence[Tensor],
        kind: Type,
        attributes: Mapping[str, Any] | None = None,
        regions: tuple[Block, ...] = (),
    ) -> Tensor:
        return self._results(name, operands, [kind], attributes or {}, regions)[0]

    def _results(
        self,
        name: str,
        operands: Sequence[Tensor],
        kinds: Sequence[Type],
        attributes: Mapping[str, Any],
        regions: tuple[Block, ...] = (),
    ) -> list[Tensor]:
        for key, attribute in BUILT_IN[name].attributes.items() if name in BUILT_IN else ():
            if (
                attribute.kind is AttributeKind.ENUM
                and key in attributes
                and attributes[key] not in attribute.cases
            ):
                raise InputError(f"{key} is one of {', '.join(attribute.cases)}, not {attributes[key]!r}")
        values = tuple(map(self._value_of, operands))
        return self._add(Op(name, values, tuple(map(Value, kinds)), attributes, regions, caller()))

    def _block(self, dtypes: Sequence[str], body: Any) -> Block:
        """The region that `body` builds from scalar arguments of these types."""
        return self._region([known_element(dtype) for dtype in dtypes], body)

    def _region(self, kinds: Sequence[Type], body: Any) -> Block:
        arguments = tuple(map(Value, kinds))
        self._scopes.append([])
        made = body(*(Tensor(self, argument) for argument in arguments))
        results = tuple(map(self._value_of, made if isinstance(made, list | tuple) else [made]))
        return Block(arguments, tuple(self._scopes.pop()), results)

    def _graph(self, name: str, outputs: Sequence[Tensor], location: Location | None) -> Graph:
        results = tuple(map(self._value_of, outputs))
        return Graph(name, tuple(self._inputs), tuple(self._needed(results, self._inputs)), results, location)

    def _needed(self, results: Sequence[Value], inputs: Sequence[Value]) -> list[Op]:
        """The ops that compute `results` from `inputs`."""
        needed, ops = set(results), []
        for op in reversed(self._scopes[0]):
            if not needed.isdisjoint(op.results):
                needed.update(op.uses())
                ops.append(op)
        if not needed <= {*inputs, *(result for op in ops for result in op.results)}:
            raise InputError("a value from inside a body is used outside it")
        return ops[::-1]
