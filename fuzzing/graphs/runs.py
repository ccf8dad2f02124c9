"""Judges a run of two graphs with the plain executor, which gives one of the results that each may give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzing.pair import Arrays, Undefined, Unsure
from fuzzing.reliances import may_wrap
from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import Mode, Program, TooLarge, UndefinedResult
from tosa_verify.generating.builder import element_of
from tosa_verify.ir import Graph, IllegalOp, Op, Spec, UnsupportedOp, Value
from tosa_verify.numeric.poison import split

_MAXIMA_AND_MINIMA = ("clamp", "max", "min")  # parts of the names of ops that may give either zero
_SEES_A_ZERO_SIGN = ("tosa.reciprocal", "tosa.rsqrt", "tosa.pow", "arith.divf", "math.rsqrt", "math.powf")
_SEES_ANY_SIGN = ("math.copysign", "arith.bitcast")  # that of a NaN too
_SUMS_BUT_IS_NO_REDUCTION = ("tosa.resize",)
_HAS_SEVERAL_FORMULAS = ("tosa.sigmoid",)
_MOST_TRIPS = 64  # a damaged loop may never end
_LARGEST_EXACT = 2.0**20  # sums of such values do not round in float64, in any order


def all_ops(graph: Graph) -> list[Op]:
    return [inner for op in graph.ops for inner in op.walk()]


def _has_floats(op: Op) -> bool:
    return any(element_of(value).is_float for value in (*op.operands, *op.results))


def _folded_ops(graph: Graph) -> list[Op]:
    """The float ops on constants alone, which a compiler may fold to any value that they may give."""
    constants: set[Value] = set()
    folded = []
    for op in graph.ops:
        if constants.issuperset(op.uses()):
            constants.update(op.results)
            folded += [op] if op.operands and _has_floats(op) else []
    return folded


def _leaves_rounding_open(op: Op) -> bool:
    if op.name not in BUILT_IN or not any(element_of(value).is_float for value in op.results):
        return False
    if "iterator_types" in op.attributes:
        return "reduction" in op.attributes["iterator_types"]
    is_sum = BUILT_IN[op.name].traits.reduces and not any(part in op.name for part in _MAXIMA_AND_MINIMA)
    return is_sum or op.name in (*_SUMS_BUT_IS_NO_REDUCTION, *_HAS_SEVERAL_FORMULAS)


def _differ(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """Where they do, but for the sign of a zero and the kind of a NaN."""
    return np.asarray((left != right) & ((left == left) | (right == right)))


class Runs:
    """Where a program has a choice, a difference counts only on inputs on which no choice can matter."""

    def __init__(self, source: Graph, target: Graph, spec: Spec) -> None:
        self._source, self._target, self._spec = source, target, spec
        self._programs: dict[object, Program] = {}
        ops, folded = [*all_ops(source), *all_ops(target)], _folded_ops(source)
        names = {op.name for op in ops if _has_floats(op)}
        picks_a_zero = any(part in name for name in names for part in _MAXIMA_AND_MINIMA)
        self._rounding_is_open = bool(folded) or any(map(_leaves_rounding_open, ops))
        self._sees_any_sign = not names.isdisjoint(_SEES_ANY_SIGN)
        self._sign_is_open = self._sees_any_sign or (picks_a_zero and not names.isdisjoint(_SEES_A_ZERO_SIGN))
        self._zero_is_open = picks_a_zero or self._rounding_is_open
        self._is_always_open = any(op.name == "tosa.cast" for op in folded) or any(
            op.attributes.get("rounding_mode") == "INEXACT_ROUND" for op in ops
        )

    def _program(self, graph: Graph, inputs: Arrays, mode: Mode) -> Program:
        shapes = tuple(array.shape for array in inputs)
        if (key := (graph, mode, shapes)) not in self._programs:
            self._programs[key] = Program(graph, shapes, self._spec, mode._replace(trips=_MOST_TRIPS))
        return self._programs[key]

    def _run(self, graph: Graph, inputs: Arrays, mode: Mode) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        """Each result, and where it is poison."""
        try:
            results = self._program(graph, inputs, mode).run(inputs)
        except (IllegalOp, UndefinedResult) as fault:
            raise Undefined(str(fault)) from None
        except (UnsupportedOp, TooLarge):
            raise Unsure from None
        return [(values, causes != 0) for values, causes in map(split, results)]

    def difference(
        self, inputs: Arrays, reliances: Sequence[str] = (), *, whole_powers: bool = False
    ) -> str | None:
        """Between the executor's runs of the two, which need not be a fault if either has a choice."""
        expected = self._run(self._source, inputs, Mode(whole_powers=whole_powers))
        wrapping = (
            frozenset(op for op in all_ops(self._target) if may_wrap(op.name, reliances)) if reliances else ()
        )
        try:
            actual = self._run(
                self._target, inputs, Mode(wrapping=wrapping or False, whole_powers=whole_powers)
            )
        except Undefined as fault:
            if any(
                free.any() for _, free in expected
            ):  # the source may fail too, on what its poison stands for
                raise Unsure from None
            return f"the target is undefined: {fault}"
        for (wanted, free), (got, poisoned) in zip(expected, actual, strict=True):
            if wanted.shape != got.shape or np.any((_differ(wanted, got) | poisoned) & ~free):
                seen = np.where(poisoned, "poison", got.astype(object)).tolist()
                return f"the result is {seen}, not {wanted.tolist()}"
        return None

    @property
    def has_choices(self) -> bool:
        return self._is_always_open or self._rounding_is_open or self._sign_is_open

    def is_free_of_choices(self, inputs: Arrays) -> bool:
        """Whether nothing rounds or overflows in either program, and no open sign can be seen."""
        if not self.has_choices:
            return True
        if self._is_always_open or (self._sees_any_sign and self._zero_is_open):
            return False
        return all(self._is_tame(graph, inputs) for graph in (self._source, self._target))

    def _is_tame(self, graph: Graph, inputs: Arrays) -> bool:
        try:
            rounded, exact = (
                self._program(graph, inputs, Mode(exact=exact, wrapping=True)).values(inputs, keep_all=True)
                for exact in (False, True)
            )
        except (IllegalOp, UndefinedResult):
            return graph is self._target and not self._rounding_is_open
        except TooLarge:
            return False
        for value in (*graph.inputs, *(result for op in graph.ops for result in op.results)):
            if element_of(value).is_float:
                held, true = split(rounded[value])[0], split(exact[value])[0]
                if not np.all(np.abs(true) <= _LARGEST_EXACT) or (
                    self._rounding_is_open and np.any(held != true)
                ):
                    return False
        return True
