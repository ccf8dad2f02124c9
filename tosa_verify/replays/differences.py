"""Runs two concrete programs on the same inputs, and finds a result of the target that the source cannot give.

The target has no leeway: each of its runs settles what is left open as some implementation may. The source is run
once more, for bounds on all its results, if its plain run gives another result than the target's.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, partial
from random import Random
from typing import Any, NamedTuple

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.arith.rewrites import allowed_rewrites, rewrite_flags
from tosa_verify.executor import (
    Bounding,
    Dense,
    Mode,
    Pattern,
    Program,
    UndefinedResult,
    Unsettled,
    infer_shapes,
)
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, Spec, UnsupportedOp, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.identity import may_reduce
from tosa_verify.kernel.problem import Floats
from tosa_verify.kernel.programs import element_of
from tosa_verify.numeric.limits import check_deadline
from tosa_verify.numeric.numerics import Array, Disputed
from tosa_verify.numeric.poison import split
from tosa_verify.replays.allowed import Allowed, may_overflow
from tosa_verify.replays.reals import Departures, OverTheReals, unequal
from tosa_verify.replays.ways import OTHER_CHOICES, PLAIN, Way
from tosa_verify.replays.wrapping import StrayOverflow, Wrapping

__all__ = ["DENSE_LIMIT", "Difference", "Inputs", "Runner", "Shape", "sample_points", "unequal"]

Shape = tuple[int, ...]
Inputs = Sequence[Pattern | Dense]
# Above this many elements in any tensor, single elements are evaluated instead.
DENSE_LIMIT = 1 << 22
_PROBES = 24
_TRIPS = 2048  # most inputs would keep a loop that counts up to one of them running for ever
_LOOP_WORK = 1 << 30  # of one loop, which then takes some seconds
_MOST_TERMS_OF_A_SMALL_PROGRAM = 1 << 18  # bounds are slow, and so is a sum that rounds after each step
_MOST_TERMS_TO_BOUND = 1 << 28
_SUMS_OF_A_NETWORK = 8
_FEW_ROUNDINGS = 16


class Difference(NamedTuple):
    """`rounding_alone` says that over the reals there is none. For a variable's last contents, `output` is None.

    `choice` says how the target settles something that is left open, if the difference needs that.
    """

    output: int | None
    index: Shape  # type: ignore[assignment]
    expected: int | float
    actual: int | float
    rounding_alone: bool = False
    variable: str | None = None
    choice: str = ""

    @property
    def message(self) -> str:
        what = f"result {self.output}" if self.variable is None else f"the variable {self.variable!r}"
        text = f"{what} at {list(self.index)} is {self.actual}, but should be {self.expected}"
        if self.choice:
            text += f" (if in the target {self.choice})"
        if self.rounding_alone:
            cause = (
                "rounding"
                if math.isfinite(self.expected - self.actual)
                else "rounding or IEEE special values"
            )
            text += f"; the difference comes from {cause} alone, which --floats real leaves out"
        return text


def sample_points(shape: Shape, hint: Shape | None = None, count: int = _PROBES) -> tuple[Any, ...]:
    """A few indices: the hinted one, the corners' neighbourhoods, and some anywhere."""
    if 0 in shape:
        return tuple(np.zeros(0, np.int64) for _ in shape)
    chance, columns = Random(0), []
    for axis, size in enumerate(shape):
        near = [chance.randrange(min(size, 3)) for _ in range(count // 2)]
        edges = [chance.choice((step, size - 1 - step)) for step in near]
        anywhere = [chance.randrange(size) for _ in range(count // 2)]
        start = min(size - 1, max(0, hint[axis])) if hint and len(hint) == len(shape) else 0
        columns.append(np.array([start, size - 1, *edges, *anywhere], np.int64))
    return tuple(columns)


def is_float_network(graph: Graph) -> bool:
    """To tell a fault from rounding in such a program, a replay must bound each element of it several times."""
    sums = (op for op in graph.ops if op.results and may_reduce(op))
    elements = (element_of(op.results[0].type) for op in sums)
    return sum(element is not None and element.is_float for element in elements) >= _SUMS_OF_A_NETWORK


def _written(graph: Graph) -> set[str]:
    ops = (inner for op in graph.ops for inner in op.walk())
    return {op.attributes.get("name", "") for op in ops if BUILT_IN.role(op) is Role.VARIABLE_WRITE}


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
        wraps_generously: bool = False,
        loop_work: int | None = None,
        deadline: float | None = None,
    ) -> None:
        """With `points`, one index for each output, only those elements are evaluated.

        `Mode` explains `whole_powers`, `loop_work` and `deadline`, and `Wrapping` what it is to wrap generously.
        """
        self._wraps_generously = wraps_generously
        self.most_read = float("inf")  # elements of the inputs, for a run of a few elements
        self._spec, self._points, self._finite = spec, points, assume_finite
        self._real = floats == "real" or bool(rewrite_flags(source))  # those flags let it round otherwise
        written = sorted(_written(source) | _written(target)) if points is None else []
        self._variables = [
            name
            for name in written
            if name in source.variables and name in target.variables
            if source.variables[name][0] == target.variables[name][0]
        ]
        self._source, self._target = _returning(source, self._variables), _returning(target, self._variables)
        self._mode = Mode(
            trips=_TRIPS, whole_powers=whole_powers, loop_work=loop_work or _LOOP_WORK, deadline=deadline
        )
        self._bounding = Bounding(finite=assume_finite)
        self._departures = Departures()
        self._programs: dict[tuple[Graph, str], Program] = {}
        self._arrays: tuple[Inputs | None, list[Array]] = None, []

    @cached_property
    def wrapping(self) -> Wrapping:
        return Wrapping(self._source, self._target, generously=self._wraps_generously)

    @cached_property
    def _reals(self) -> OverTheReals:
        return OverTheReals(self._source, self._target)

    @cached_property
    def _rewritten_targets(self) -> dict[str, Graph]:
        # An op that may wrap is known by its identity, which a rewrite does not keep.
        return allowed_rewrites(self._target) if rewrite_flags(self._target) and not self.wrapping.ops else {}

    @cached_property
    def _tells_zeros_apart(self) -> bool:
        names = (inner.name for op in self._target.ops for inner in op.walk())
        return any(name not in BUILT_IN or BUILT_IN[name].traits.tells_zeros_apart for name in names)

    def _program(self, graph: Graph, inputs: Inputs | Sequence[Shape], **mode: Any) -> Program:
        """`mode` has the fields of `Mode` that are not as in a plain run."""
        if mode.get("choices") is PLAIN:
            del mode["choices"]
        key = graph, repr(mode.get("choices")) + " ".join(mode)
        if key not in self._programs:
            wrapping = self.wrapping.ops if graph is self._target else False
            shapes = [each if isinstance(each, tuple) else each.shape for each in inputs]
            self._programs[key] = Program(
                graph, shapes, self._spec, self._mode._replace(wrapping=wrapping, **mode)
            )
        return self._programs[key]

    @property
    def loop_work(self) -> int:
        """What the loops of all runs so far have cost."""
        return sum(program.loop_work for program in self._programs.values())

    def result_shapes(self, inputs: Inputs, *, of_target: bool) -> list[Shape]:
        """Raises what `infer_shapes` raises. The plan then serves the runs."""
        return self._program(self._target if of_target else self._source, inputs).result_shapes

    def shapes(self, input_shapes: Sequence[Shape], *, of_target: bool) -> dict[Value, Shape]:
        """As `infer_shapes` with `skip_unsupported`. If all ops are supported, the plan then serves the runs."""
        graph = self._target if of_target else self._source
        try:
            return self._program(graph, input_shapes).shapes
        except UnsupportedOp:
            return infer_shapes(graph, input_shapes, self._spec, skip_unsupported=True)

    def at(self, points: Sequence[Any]) -> Runner:
        """One that shares this one's plans, but evaluates only these elements of each output."""
        other = copy(self)
        other._points, other._variables = points, []
        return other

    def _run(self, graph: Graph, inputs: Inputs, **mode: Any) -> list[Array]:
        program = self._program(graph, inputs, **mode)
        if self._points is not None:
            return [
                program.probe(inputs, output, index, most_read=self.most_read)
                for output, index in enumerate(self._points)
            ]
        if self._arrays[0] is not inputs:
            self._arrays = inputs, list(map(self._array, inputs))
        return program.run(self._arrays[1])

    def _array(self, tensor: Pattern | Dense) -> Array:
        check_deadline(self._mode.deadline)
        return tensor.array()

    def expected(self, inputs: Inputs) -> list[Array]:
        """The source's results. Raises IllegalOp or UndefinedResult if it has none on these inputs."""
        return self._run(self._source, inputs)

    def _is_large(self, inputs: Inputs) -> bool:
        return self._program(self._target, inputs).work > _MOST_TERMS_OF_A_SMALL_PROGRAM

    def _ways(self, inputs: Inputs, *, thorough: bool) -> Iterator[Way]:
        """The plain way, and after that has been run, the others that may give another result."""
        yield Way()
        if self._real:
            return
        plain = self._program(self._target, inputs)
        met = set(plain.choices_met)
        plain.choices_met.clear()
        if not self._tells_zeros_apart:
            met -= {"zero", "signless_zero"}
        if "order" in met and (not thorough or self._is_large(inputs)):
            met.remove("order")
        if "poison_garbage" in met and not thorough and (plain.loop_work or self._is_large(inputs)):
            met.remove("poison_garbage")  # it would double the cost of the run after each proof
        for field, ways in OTHER_CHOICES.items():
            if field in met:
                yield from (Way(choices, field, words) for choices, words in ways)
        for words, rewritten in self._rewritten_targets.items():
            yield Way(PLAIN, "fastmath", words, rewritten)

    def _allowed(self, inputs: Inputs, expected: list[Array]) -> Callable[[], Allowed]:
        """Computed when it is first needed, which on most inputs is never."""
        run = partial(self._run, self._source, inputs, bounding=self._bounding)
        is_huge = self._points is None and self._program(self._source, inputs).work > _MOST_TERMS_TO_BOUND
        samples_only = is_huge and is_float_network(self._source)
        return cache(partial(Allowed, run, self._bounding, expected, samples_only=samples_only))

    def difference(
        self, inputs: Inputs, expected: list[Array], *, thorough: bool = True
    ) -> Difference | None:
        """Raises IllegalOp or UndefinedResult if the target's run is undefined, or poison reaches its result.

        Unless it is `thorough`, the target's float sums run in one order only, and in a large program a difference
        of a few roundings passes without bounds.
        """
        allowed, judged = self._allowed(inputs, expected), [expected]
        for way in self._ways(inputs, thorough=thorough):
            try:
                actual = self._run(way.rewritten or self._target, inputs, choices=way.choices)
                if not way.field:
                    self._check_wrapping(inputs)
            except Disputed:
                return None
            except (IllegalOp, UndefinedResult):
                if self._is_a_fault_to_fail(inputs, expected, allowed):
                    raise
                return None
            if not thorough and self._is_large(inputs) and all(map(_is_close, expected, actual)):
                continue
            if all(any(map(_may_differ, earlier, actual)) for earlier in judged):
                judged.append(actual)
                masks, rounding_alone = self._wrong(inputs, actual, allowed(), way)
                if any(mask.any() for mask in masks):
                    seen = self._first(inputs, expected, actual, masks, way)
                    return seen._replace(rounding_alone=rounding_alone, choice=way.words)
        return None

    def compare(self, inputs: Inputs) -> list[tuple[Array, Array, Array]]:
        """For each result: the source's, the target's, and where they really differ. Either may hold poison.

        The target's are those of its plain run, unless only another of its choices is wrong.
        """
        expected = self.expected(inputs)
        allowed, shown = self._allowed(inputs, expected), None
        for way in self._ways(inputs, thorough=True):
            try:
                actual = self._run(way.rewritten or self._target, inputs, choices=way.choices)
            except (IllegalOp, UndefinedResult):
                if way.field:
                    continue
                raise
            masks = self._wrong(inputs, actual, allowed(), way, narrowed=False)[0]
            is_wrong = any(mask.any() for mask in masks)
            if shown is None or is_wrong:
                shown = list(zip(expected, actual, masks, strict=True))
            if is_wrong:
                break
        assert shown is not None
        return shown[: len(shown) - len(self._variables)]

    def _check_wrapping(self, inputs: Inputs) -> None:
        """Raises if an op that is taken to wrap overflows in an element that is in no sum."""
        if self.wrapping.needs_watching and self._points is None:
            try:
                self.wrapping.check(*self._run(self._target, inputs, watch=self.wrapping.watch))
            except (OpFault, Unsettled) as error:
                if isinstance(error, StrayOverflow):
                    raise

    def _overflows(self, inputs: Inputs) -> bool:
        """Whether the target breaks the assumption that no float overflows. For the source, its bounds say so."""
        run = partial(self._run, self._target, inputs, bounding=self._bounding)
        return self._finite and may_overflow(run, self._bounding)

    def _is_a_fault_to_fail(
        self, inputs: Inputs, expected: list[Array], allowed: Callable[[], Allowed]
    ) -> bool:
        # The source's poison may stand for the very value on which the target fails.
        if any(split(result)[1].any() for result in expected):
            return False
        if not allowed().is_always_defined or self._overflows(inputs):
            return False
        if not (self._real and self._reals.has_floats):
            return True
        with suppress(IllegalOp, UndefinedResult):
            self._run(self._source, inputs, exact=True)
            try:
                self._run(self._target, inputs, exact=True)
            except (IllegalOp, UndefinedResult):
                return True
        return False

    def _wrong(
        self, inputs: Inputs, actual: list[Array], allowed: Allowed, way: Way, *, narrowed: bool = True
    ) -> tuple[list[Array], bool]:
        """The wrong elements of each result, and whether all are right over the reals.

        If `narrowed`, and some are wrong over the reals too, only those are given.
        """
        with np.errstate(all="ignore"):
            masks = allowed.excludes(actual)
            is_certain = any(mask.any() for mask in masks)
            needs_samples = (
                allowed.is_loose and not way.field and not all(map(_is_close, allowed.plain, actual))
            )
            if not (is_certain or needs_samples):
                return masks, False
            real = self._over_the_reals(inputs, actual)
            if not is_certain and any(mask.any() for mask in real):
                masks = [a & b for a, b in zip(allowed.is_far_from(actual), real, strict=True)]
            if not any(mask.any() for mask in masks) or self._overflows(inputs):
                return [np.zeros_like(mask) for mask in masks], False
        both = [np.asarray(a & b) for a, b in zip(masks, real, strict=True)]
        is_real = any(mask.any() for mask in both)
        if self._real or (is_real and narrowed):
            return both, False
        return masks, not is_real and way.field not in ("zero", "signless_zero", "nan_garbage")

    def _over_the_reals(self, inputs: Inputs, actual: list[Array]) -> list[Array]:
        if not self._reals.has_floats:
            return [np.ones(result.shape, np.bool_) for result in actual]
        nowhere, seen = [np.zeros(result.shape, np.bool_) for result in actual], self._departures
        seen.clear()
        try:
            runs = [
                self._run(graph, inputs, exact=True, watch=seen.watch)
                for graph in (self._source, self._target)
            ]
        except (IllegalOp, UndefinedResult):
            return nowhere
        if seen.may_mislead(inputs):
            return nowhere
        # A run of single elements is not watched.
        nan_counts = self._points is None and seen.only_left_a_domain(inputs)
        pairs = zip(*runs, strict=True)
        return [self._reals.differences(inputs, *results, nan_counts=nan_counts) for results in pairs]

    def _first(
        self, inputs: Inputs, expected: list[Array], actual: list[Array], masks: list[Array], way: Way
    ) -> Difference:
        output, mask = next((n, mask) for n, mask in enumerate(masks) if mask.any())
        first = tuple(int(i) for i in np.unravel_index(int(mask.argmax()), mask.shape))
        index = first if self._points is None else tuple(int(axis[first]) for axis in self._points[output])
        (wanted, _), (given, cause) = (split(np.asarray(each[output][first])) for each in (expected, actual))
        if cause:
            program = self._program(way.rewritten or self._target, inputs, choices=way.choices)
            fault = program.poisoned(int(cause))
            raise UndefinedResult(
                fault.op, f"{fault.reason}: result {output} at {list(index)} should be {wanted.item()}"
            )
        seen = Difference(output, index, wanted.item(), given.item())
        place = output - len(expected) + len(self._variables)
        return seen if place < 0 else seen._replace(output=None, variable=self._variables[place])


def _is_close(expected: Array, actual: Array) -> bool:
    """Whether the two differ by so few roundings that samples of the source would be further apart."""
    (wanted, _), (given, poison) = split(expected), split(actual)
    if wanted.dtype.kind != "f" or poison.any():
        return not _may_differ(expected, actual)
    noise = _FEW_ROUNDINGS * np.finfo(wanted.dtype).eps * np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    with np.errstate(all="ignore"):
        return bool(np.all(~unequal(wanted, given) | (np.abs(wanted - given) <= noise)))


def _may_differ(earlier: Array, actual: Array) -> bool:
    (wanted, free), (given, poisoned) = split(earlier), split(actual)
    return bool(np.any((unequal(wanted, given) & (free == 0)) | (poisoned != free)))
