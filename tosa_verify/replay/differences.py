"""Runs two concrete programs on the same inputs and finds an element on which they really differ.

Any difference counts (but -0 equals +0, and there is one NaN), unless the specification leaves it open. To tell,
both programs run again several times with `Slack`, and the element must stay clearly apart in all those runs.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any, Literal

import numpy as np

from tosa_verify.executor import Dense, Mode, Pattern, Program, Slack, UndefinedResult, Unsettled
from tosa_verify.executor.kernel import element_of
from tosa_verify.executor.numerics import Array
from tosa_verify.executor.poison import OPEN, split
from tosa_verify.executor.regrouping import MOVING, Regrouping, new_constants, regrouping
from tosa_verify.ir import Graph, IllegalOp, Op, Spec, Value
from tosa_verify.kernel.problem import Floats
from tosa_verify.replay.trials import constants_in

Shape = tuple[int, ...]
Inputs = Sequence[Pattern | Dense]
_Manner = Literal["plain", "slack", "exact"]
# Above this many elements in any tensor, single elements are evaluated instead.
DENSE_LIMIT = 1 << 22
_PROBES = 24
_NEAR_OVERFLOW = 1e100  # with noise above this, an infinity may be float64's own
_SLACK_RUNS = 16
_SLACK_RUNS_OF_NETWORKS = 5
_NETWORK_OPS = 100
_TRIPS = 2048  # most inputs would keep a loop that counts up to one of them running for ever
# These never round a float, so over the reals they treat infinities and NaN as they do in IEEE 754.
_NO_ARITHMETIC = MOVING | {
    f"{dialect}.{name}"
    for dialect, names in (
        ("tosa", "abs argmax cast ceil clamp cond_if const equal floor greater greater_equal max_pool2d"),
        ("tosa", "maximum minimum negate reduce_max reduce_min scatter select while_loop"),
        ("arith", "cmpf constant extf maximumf maxnumf minimumf minnumf negf select truncf"),
        ("math", "absf ceil floor"),
        ("tensor", "dim empty extract from_elements insert splat"),
        ("linalg", "generic"),
        ("scf", "for if while"),
    )
    for name in names.split()
}


@dataclass(frozen=True, slots=True)
class Difference:
    """`rounding_alone` says that over the reals there is none. For a variable's last contents, `output` is None."""

    output: int | None
    index: Shape
    expected: int | float
    actual: int | float
    rounding_alone: bool = False
    variable: str | None = None

    @property
    def message(self) -> str:
        what = f"result {self.output}" if self.variable is None else f"the variable {self.variable!r}"
        text = f"{what} at {list(self.index)} is {self.actual}, but should be {self.expected}"
        if self.rounding_alone:
            cause = (
                "rounding"
                if math.isfinite(self.expected - self.actual)
                else "rounding or IEEE special values"
            )
            text += f"; the difference comes from {cause} alone, which --floats real leaves out"
        return text


def unequal(expected: Any, actual: Any) -> Any:
    return (expected != actual) & ((expected == expected) | (actual == actual))


def _largest_float(tensor: Pattern | Dense) -> float:
    if isinstance(tensor, Dense):
        values = tensor.values
    else:
        chosen = [*(tensor.palette or ()), *tensor.planted.values()] if tensor.element.is_float else []
        values = np.array(chosen, np.float64)
    return float(np.abs(values[np.isfinite(values)]).max(initial=0)) if values.dtype.kind == "f" else 0.0


def _cancellation(inputs: Inputs, graphs: Sequence[Graph]) -> float:
    """What even float64 may lose when large constants, or the products of the largest inputs, cancel."""
    largest = max(map(_largest_float, inputs), default=0.0)
    # Still larger constants stand for an infinity, in a maximum or a mask.
    constant = max((abs(x) for x in constants_in(graphs) if abs(x) < 1e37), default=0)
    return 1e-14 * (largest * largest + constant)


def beyond_noise(expected: Any, actual: Any, floor: float = 0.0) -> Any:
    """For results computed without rounding, which differ by far less when only the order of a sum does."""
    if expected.dtype.kind != "f":
        return expected != actual
    finite = np.isfinite(expected) & np.isfinite(actual)
    with np.errstate(all="ignore"):
        noise = 1e-9 * np.abs(expected[finite]).max(initial=0) + 1e-11 + floor
        # Over the reals 0 * inf is not NaN, so a NaN from arithmetic shows nothing.
        unbounded = np.isinf(expected - actual) & (floor < _NEAR_OVERFLOW)
        return np.where(finite, np.abs(expected - actual) > noise, unbounded)


def sample_points(shape: Shape, hint: Shape | None = None, count: int = _PROBES) -> tuple[Any, ...]:
    """A few indices: the hinted one, the corners' neighbourhoods, and some anywhere."""
    chance, columns = Random(0), []
    for axis, size in enumerate(shape):
        near = [chance.randrange(min(size, 3)) for _ in range(count // 2)]
        edges = [chance.choice((step, size - 1 - step)) for step in near]
        anywhere = [chance.randrange(size) for _ in range(count // 2)]
        start = min(size - 1, max(0, hint[axis])) if hint and len(hint) == len(shape) else 0
        columns.append(np.array([start, size - 1, *edges, *anywhere], np.int64))
    return tuple(columns)


class _Range:
    """The values that the elements of one result have taken. `cause` is 0 unless one was poison or open."""

    def __init__(self, result: Array) -> None:
        values, self.cause = split(result)
        self.low = self.high = values
        self.all_nan = self.any_nan = values != values

    def add(self, result: Array) -> None:
        values, cause = split(result)
        self.low, self.high = np.fmin(self.low, values), np.fmax(self.high, values)
        self.all_nan, self.any_nan = self.all_nan & (values != values), self.any_nan | (values != values)
        # Each plan numbers the causes of poison in the same way.
        self.cause = np.where(cause == self.cause, cause, OPEN)

    @property
    def width(self) -> Any:
        return np.where(self.low == self.high, 0, self.high.astype(np.float64) - self.low)

    def lacks(self, other: _Range) -> Any:
        """Where `other` is clearly outside this range, or is always poison."""
        margin = self.width + other.width
        gap = np.maximum(self.low.astype(np.float64) - other.high, other.low.astype(np.float64) - self.high)
        apart = np.where(margin == 0, self.low != other.low, gap > margin) & ~self.any_nan & ~other.any_nan
        apart |= (self.all_nan & ~other.any_nan) | (other.all_nan & ~self.any_nan)
        return (self.cause == 0) & np.where(other.cause == 0, apart, other.cause != OPEN)


def _written(graph: Graph) -> set[str]:
    ops = (inner for op in graph.ops for inner in op.walk())
    return {op.attributes.get("name", "") for op in ops if op.name == "tosa.variable_write"}


def _returning(graph: Graph, variables: Sequence[str]) -> Graph:
    reads = [
        Op("tosa.variable_read", (), (Value(graph.variables[name][0]),), {"name": name}) for name in variables
    ]
    return replace(
        graph, ops=(*graph.ops, *reads), outputs=(*graph.outputs, *(op.results[0] for op in reads))
    )


class Runner:
    """Compares two programs on any number of inputs, all of the same shapes."""

    def __init__(
        self,
        source: Graph,
        target: Graph,
        spec: Spec,
        points: Sequence[Any] | None = None,
        *,
        floats: Floats = "ieee",
        assume_finite: bool = False,
        whole_powers: bool = False,
    ) -> None:
        """With `points`, one index for each output, only those elements are evaluated."""
        self._spec, self._points, self._real, self._finite = spec, points, floats == "real", assume_finite
        written = sorted(_written(source) | _written(target)) if points is None else []
        self._variables = [
            name
            for name in written
            if name in source.variables and name in target.variables
            if source.variables[name][0] == target.variables[name][0]
        ]
        self._graphs = _returning(source, self._variables), _returning(target, self._variables)
        self._whole_powers = whole_powers
        self._programs: dict[tuple[int, _Manner], Program] = {}
        self._arrays: tuple[Inputs | None, list[Array]] = None, []

    @cached_property
    def regrouping(self) -> Regrouping:
        return regrouping(*self._graphs)

    @cached_property
    def _slacks(self) -> tuple[Slack, Slack]:
        sums = self.regrouping
        due = None if self._real else sums.due
        folded = new_constants(*self._graphs)
        return Slack(True, sums.source, due, self._finite, folded), Slack(
            False, sums.target, due, self._finite
        )

    def _program(self, side: int, inputs: Inputs, manner: _Manner = "plain") -> Program:
        if (side, manner) not in self._programs:
            slack = self._slacks[side] if manner == "slack" else None
            mode = Mode(
                manner == "exact",
                self.regrouping.target if side else False,
                slack=slack,
                trips=_TRIPS,
                whole_powers=self._whole_powers,
            )
            shapes = [tensor.shape for tensor in inputs]
            self._programs[side, manner] = Program(self._graphs[side], shapes, self._spec, mode)
        return self._programs[side, manner]

    def result_shapes(self, inputs: Inputs, *, of_target: bool) -> list[Shape]:
        """Raises what `infer_shapes` raises. The plan then serves the runs."""
        return self._program(int(of_target), inputs).result_shapes

    def _run(self, side: int, inputs: Inputs, manner: _Manner = "plain") -> list[Array]:
        program = self._program(side, inputs, manner)
        if self._points is not None:
            return [program.probe(inputs, output, index) for output, index in enumerate(self._points)]
        if self._arrays[0] is not inputs:
            self._arrays = inputs, [tensor.array() for tensor in inputs]
        return program.run(self._arrays[1])

    def expected(self, inputs: Inputs) -> list[Array]:
        """The source's results. Raises IllegalOp or UndefinedResult if it has none on these inputs."""
        return self._run(0, inputs)

    def difference(self, inputs: Inputs, expected: list[Array]) -> Difference | None:
        """Raises IllegalOp or UndefinedResult if the target's run is undefined, or poison reaches its result."""
        try:
            actual = self._run(1, inputs)
        except (IllegalOp, UndefinedResult):
            if self._always_fails(inputs):
                raise
            return None
        if not any(_may_differ(*pair) for pair in zip(expected, actual, strict=True)):
            return None
        with np.errstate(all="ignore"):
            masks = self._beyond_slack(inputs, expected, actual)
            if not any(mask.any() for mask in masks):
                return None
            real = [a & b for a, b in zip(masks, self._without_rounding(inputs, masks), strict=True)]
        rounding_alone = not any(mask.any() for mask in real)
        if rounding_alone and self._real:
            return None
        output, mask = next(
            (n, mask) for n, mask in enumerate(masks if rounding_alone else real) if mask.any()
        )
        first = tuple(int(i) for i in np.unravel_index(int(mask.argmax()), mask.shape))
        index = first if self._points is None else tuple(int(axis[first]) for axis in self._points[output])
        (wanted, _), (given, cause) = (split(np.asarray(each[output][first])) for each in (expected, actual))
        if cause:
            fault = self._program(1, inputs).poisoned(int(cause))
            raise UndefinedResult(
                fault.op, f"{fault.reason}: result {output} at {list(index)} should be {wanted.item()}"
            )
        seen = Difference(output, index, wanted.item(), given.item(), rounding_alone)
        place = output - len(expected) + len(self._variables)
        return seen if place < 0 else replace(seen, output=None, variable=self._variables[place])

    def compare(self, inputs: Inputs) -> list[tuple[Array, Array, Array]]:
        """For each result: the source's, the target's, and where they really differ. Either may hold poison."""
        expected, actual = self._run(0, inputs), self._run(1, inputs)
        with np.errstate(all="ignore"):
            masks = self._beyond_slack(inputs, expected, actual)
            if self._real:
                masks = [a & b for a, b in zip(masks, self._without_rounding(inputs, masks), strict=True)]
        return list(zip(expected, actual, masks, strict=True))[: len(masks) - len(self._variables)]

    def _seeds(self) -> Iterator[int]:
        """Restarts both slacks for each run, and ends as soon as a run had no choice to make."""
        is_network = len(self._graphs[0].ops) > _NETWORK_OPS
        for seed in range(_SLACK_RUNS_OF_NETWORKS if is_network else _SLACK_RUNS):
            for slack in self._slacks:
                slack.restart(seed)
            yield seed
            if not any(slack.used for slack in self._slacks):
                return

    def _always_fails(self, inputs: Inputs) -> bool:
        """Whether the source is defined and the target is not, however the open choices are made."""

        def fails(manner: _Manner) -> bool:
            try:
                expected = self._run(0, inputs, manner)
            except (IllegalOp, UndefinedResult, Unsettled):
                return False
            # The poison may stand for the very value on which the source fails too.
            if any(np.any((causes != 0) & (causes != OPEN)) for _, causes in map(split, expected)):
                return False
            try:
                self._run(1, inputs, manner)
            except (IllegalOp, UndefinedResult, Unsettled) as fault:
                return not isinstance(fault, Unsettled)
            return False

        return all(fails("slack") for _ in self._seeds()) and (not self._real or fails("exact"))

    def _beyond_slack(self, inputs: Inputs, expected: list[Array], actual: list[Array]) -> list[Array]:
        ranges = [(_Range(a), _Range(b)) for a, b in zip(expected, actual, strict=True)]
        masks: list[Array] = []
        for _ in self._seeds():
            try:
                runs = zip(self._run(0, inputs, "slack"), self._run(1, inputs, "slack"), strict=True)
            except (IllegalOp, UndefinedResult, Unsettled):
                return [np.zeros(result.shape, np.bool_) for result in expected]
            for (old, new), (wanted, given) in zip(ranges, runs, strict=True):
                old.add(wanted)
                new.add(given)
            masks = [np.asarray(old.lacks(new)) for old, new in ranges]
            if not any(mask.any() for mask in masks):
                break
        return masks

    def _without_rounding(self, inputs: Inputs, masks: list[Array]) -> list[Array]:
        """Where the programs differ over the reals."""
        floating = [
            op.name
            for graph in self._graphs
            for outer in graph.ops
            for op in outer.walk()
            if any(element_of(value).is_float for value in (*op.operands, *op.results))
        ]
        if not floating:
            return masks
        try:
            runs = list(zip(self._run(0, inputs, "exact"), self._run(1, inputs, "exact"), strict=True))
        except (IllegalOp, UndefinedResult):
            return [np.zeros_like(mask) for mask in masks]
        computes, floor, found = (
            not _NO_ARITHMETIC.issuperset(floating),
            _cancellation(inputs, self._graphs),
            [],
        )
        for (wanted, _), (given, cause) in (map(split, pair) for pair in runs):
            differs = beyond_noise(wanted, given, floor) if computes else unequal(wanted, given)
            found.append(np.asarray(differs | (cause != 0)))
        return found


def _may_differ(expected: Array, actual: Array) -> bool:
    (wanted, free), (given, poisoned) = split(expected), split(actual)
    return bool(np.any((unequal(wanted, given) | (poisoned != 0)) & (free == 0)))
