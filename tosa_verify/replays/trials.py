"""Inputs on which a faulty rewrite is likely to show, and on which the source is likely to be defined."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import Pattern
from tosa_verify.ir import ElementType, Graph, Op, Value
from tosa_verify.ir.edges import Number, more_edges
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import REARRANGING, Domain
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.numerics import epsilon, least_normal

Shape = tuple[int, ...]
Palette = tuple[Number, ...]
# Turns an input into one that an op accepts as its operand.
Need = Callable[[Pattern, Random], Pattern]

# The kinds of the first trials, each the same for all inputs: the easiest to read first, and as many as even a
# whole network gets.
FIRST_KINDS = (
    "small",
    "signed",
    "any",
    "halves",
    "negative",
    "uneven",
    "any",
    "extreme",
    "lowest",
    "special",
)
_LATER_KINDS = (
    "ones",
    "zeros",
    "highest",
    "cancelling",
    "bottom",
    "top",
    "tiny",
    "edges",
    "exp overflows",
    "exp underflows",
)
_LARGE_ARGUMENT = 1 << 16  # elements
_MOST_PLANTED = 1024
_LARGEST_TILE = 512
_MOST_VARIED = 4  # inputs that get trials of their own


def _fitting(numbers: Sequence[Number], element: ElementType) -> Palette:
    low, high = element.limits
    if element.is_float:
        clipped = [float(min(high, max(low, x))) if math.isfinite(x) else x for x in numbers]
        return tuple(element.round(clipped).tolist())
    return tuple(int(min(high, max(low, x))) for x in numbers if math.isfinite(x)) or (0,)


@cache
def _palettes(element: ElementType) -> dict[str, Palette | None]:
    """None stands for all of an integer type, or for the floats from -2 to 2."""
    low, high = element.limits
    named: dict[str, Sequence[Number]] = {
        "small": (1, 2, 3, 4, 5),
        "signed": (-7, -5, -3, -2, -1, 1, 2, 3, 5, 7),
        "ones": (1,),
        "extreme": (low, -1, 1, high),
    }
    if element.is_float:
        low_f, high_f, least, whole = (
            float(low),
            float(high),
            least_normal(element),
            1 / epsilon(element),
        )
        above, below = math.log(high_f) + 1, math.log(least) + math.log(epsilon(element)) - 1
        named |= {
            "extreme": (low_f, -1, 1, high_f),
            "halves": (-2.5, -1.5, -0.5, -0.25, 0.25, 0.5, 0.75, 1.5, 2.5, 3.5),
            "negative": (-1, -2, -300),
            "uneven": (1, 1, 1, 1, 32, 64),
            "lowest": (-math.inf,),
            "bottom": (-math.inf, low_f, math.nan),
            "top": (math.inf, high_f, math.nan),
            "special": (-math.inf, math.inf, math.nan, -1, 1),
            "zeros": (-0.0, 0.0, -0.0, 1),
            "highest": (300, 1000, high_f * 0.75),
            "cancelling": (2 * whole, -2 * whole, 1, 1, 0.5),
            "exp overflows": (above, above * 1.2, 1),
            "exp underflows": (-above, below, below * 1.2),
            "tiny": (least / whole, -3 * least / whole, least, -least / 2, 1),
        }
    else:
        named |= {
            "halves": (-100, -33, -16, -8, -1, 0, 4, 8, 17, 32, 64, 100),
            "negative": (-1, -2, -100),
            "uneven": (0, 0, 0, 1),
            "lowest": (low,),
            "bottom": (low, low + 1),
            "top": (high - 1, high),
            "special": (low, -1, 0, 1, high),
            "zeros": (0,),
            "highest": (high,),
            "cancelling": (high - 1, low + 2, high // 2 + 1, 1, -1),
            "exp overflows": (0, 1, high),
            "exp underflows": (low, -1, 0),
            "tiny": (0, 1),
        }
    named["edges"] = [*itertools.chain(*named.values()), *more_edges(element)]
    palettes: dict[str, Palette | None] = {name: _fitting(each, element) for name, each in named.items()}
    wide = element.is_integer and element.bits > 16  # all of such a type would overflow the first add
    palettes["any"] = _fitting((*range(-4000, 4000, 37), -30011, 70001), element) if wide else None
    return palettes


def constants_in(graphs: Sequence[Graph]) -> list[Number]:
    """The numbers that the programs mention. A fault often shows just beside one."""
    found: dict[Number, None] = {}
    for op in (inner for graph in graphs for outer in graph.ops for inner in outer.walk()):
        for name in ("value", "values", "min_val", "max_val"):
            given = op.attributes.get(name)
            numbers = given.flat[:4].tolist() if isinstance(given, np.ndarray) else [given]
            found.update((x, None) for x in numbers if isinstance(x, int | float) and abs(x) < 2**1000)
    return list(found)


def sizes_past_a_tile(graphs: Sequence[Graph]) -> list[int]:
    """Dynamic sizes at which a tiled loop is likely to have several trips, of which the last is partial."""
    ops = [inner for graph in graphs for outer in graph.ops for inner in outer.walk()]
    if not any(BUILT_IN.role(op) is Role.COUNTED_LOOP for op in ops):
        return []
    indices = (op for op in ops if op.results and stored_element(op.results[0]).name == "index")
    numbers = (op.attributes.get("value") for op in indices)
    tiles = [abs(n) for n in numbers if isinstance(n, int) and abs(n) <= _LARGEST_TILE]
    largest = max([2, *tiles])
    return sorted({min(largest, 8) + 1, largest + 1, 2 * largest + 1})


def _drawn(element: ElementType, constants: Sequence[Number], chance: Random) -> Palette | None:
    """Few distinct values make it likelier that no element breaks a REQUIRE."""
    palettes, style, count = _palettes(element), chance.randrange(7), chance.choice((1, 1, 2, 3, 8))
    if style < 2:
        return chance.choice(list(palettes.values()))
    if style < 4:
        pool = palettes[chance.choice(("edges", "edges", "special", "cancelling", "extreme", "bottom"))] or ()
        return tuple(chance.choices(pool, k=count))
    if style == 4 and constants:
        steps = (-1, -0.5, 0, 0, 0.5, 1) if element.is_float else (-1, 0, 1)
        near = [
            chance.choice((1, 1, -1)) * x + chance.choice(steps) for x in chance.choices(constants, k=count)
        ]
        return _fitting(near, element)
    if element.is_float:
        scale = 2.0 ** chance.choice((0, 0, 3, 7, -8, chance.uniform(-1, 1) * math.log2(element.limits[1])))
        return _fitting([chance.uniform(-1, 1) * scale for _ in range(4 * count)], element)
    reach = 1 << chance.choice((element.bits - 1, chance.randrange(element.bits)))
    return _fitting(
        [chance.randint(-reach, reach + reach * (element.kind == "uint")) for _ in range(4 * count)], element
    )


def _among(choices: Sequence[Number]) -> Need:
    def need(pattern: Pattern, chance: Random) -> Pattern:
        chosen = choices if chance.random() < 0.5 else chance.choices(choices, k=chance.choice((1, 2)))
        return replace(pattern, palette=_fitting(chosen, pattern.element))

    return need


def _only(accepts: Callable[[Number], bool]) -> Need:
    def need(pattern: Pattern, _: Random) -> Pattern:
        palette = pattern.palette or _fitting((*range(-120, 120, 7), 0.3, 0.8, 1.7), pattern.element)
        return replace(pattern, palette=tuple(filter(accepts, palette)) or (1,))

    return need


def _distinct(count: int) -> Need:
    def need(pattern: Pattern, chance: Random) -> Pattern:
        size = math.prod(pattern.shape)
        if size > _MOST_PLANTED or not pattern.shape or pattern.shape[-1] > count:
            return replace(pattern, palette=(0,))
        rows = (chance.sample(range(count), pattern.shape[-1]) for _ in range(size // pattern.shape[-1]))
        places = itertools.product(*map(range, pattern.shape))
        return replace(pattern, palette=(0,), planted=dict(zip(places, itertools.chain(*rows), strict=True)))

    return need


def _need(domain: Domain) -> Need:
    if domain.distinct is not None:
        return _distinct(domain.distinct)
    return _only(domain.accepts) if domain.accepts else _among(domain.among)


def _operand_needs(op: Op, shapes: Mapping[Value, Shape]) -> Iterator[tuple[Value, Need]]:
    """What the specification requires of single operands."""
    if op.name not in BUILT_IN:
        return
    opdef = BUILT_IN[op.name]
    for port, value in opdef.ports(op):
        element = stored_element(value)
        if port.name.endswith("_zp") and (element.is_float or element.bits != 8):
            yield value, _among((0,))
    if opdef.domains and all(value in shapes for value in op.operands):
        for position, domain in opdef.domains(op, shapes).items():
            yield op.operands[position], _need(domain)


def _needs(source: Graph, shapes: Mapping[Value, Shape]) -> dict[Value, Need]:
    needs: dict[Value, Need] = {}
    for op in reversed([inner for outer in source.ops for inner in outer.walk()]):
        role = BUILT_IN.role(op)
        if (role in REARRANGING or role in (Role.LOOKUP, Role.CONVERSION)) and op.results[0] in needs:
            for operand in op.operands if role is Role.JOIN else op.operands[:1]:
                needs.setdefault(operand, needs[op.results[0]])
        if op.results and all(value in shapes for value in op.results):  # so it has passed its declaration
            needs.update(_operand_needs(op, shapes))
    return needs


def is_large_float(pattern: Pattern) -> bool:
    return pattern.element.is_float and math.prod(pattern.shape) > _LARGE_ARGUMENT


def _as_weights(pattern: Pattern) -> Pattern:
    sizes = np.linspace(0.25, 2, 128) / math.sqrt(max(pattern.shape))
    return replace(pattern, palette=_fitting([*sizes.tolist(), *(-sizes).tolist()], pattern.element))


class Trials:
    """An endless, repeatable series of inputs for `source`. Those at the positions in `finite` stay finite."""

    def __init__(
        self,
        source: Graph,
        target: Graph,
        shapes: Mapping[Value, Shape],
        finite: frozenset[int] = frozenset(),
    ) -> None:
        self.source, self.target, self.shapes, self.finite = source, target, shapes, finite
        self._needs = _needs(source, shapes)

    def _trial(self, number: int, palettes: Sequence[Palette | None], chance: Random) -> tuple[Pattern, ...]:
        inputs, patterns = self.source.inputs, []
        for position, (value, palette) in enumerate(zip(inputs, palettes, strict=True)):
            element = stored_element(value)
            if palette is not None and position in self.finite:
                lowest = _fitting((float(element.limits[0]),), element)
                palette = tuple(filter(math.isfinite, palette)) or lowest
            pattern = Pattern(element, self.shapes[value], number * len(inputs) + position, palette)
            patterns.append(self._needs[value](pattern, chance) if value in self._needs else pattern)
        return tuple(patterns)

    def of_kind(self, kind: str, number: int = 0, chance: Random | None = None) -> tuple[Pattern, ...]:
        """All inputs from the palette of that name. `number` varies which element gets which value."""
        elements = map(stored_element, self.source.inputs)
        palettes = [(0,) if element.kind == "other" else _palettes(element)[kind] for element in elements]
        return self._trial(number, palettes, chance or Random(number))

    def like_trained_weights(self) -> Iterator[tuple[Pattern, ...]]:
        """If there are large float arguments, one trial in which they are as small as a network's weights are.

        With larger weights each softmax and tanh saturates, and rounding alone then changes the result entirely.
        """
        trial = self.of_kind("any")
        scaled = tuple(
            _as_weights(each) if is_large_float(each) and each.palette is None else each for each in trial
        )
        if scaled != trial:
            yield scaled

    def __iter__(self) -> Iterator[tuple[Pattern, ...]]:
        chance, kinds = Random(0), (*FIRST_KINDS, *_LATER_KINDS)
        for number, kind in enumerate(kinds):
            yield self.of_kind(kind, number, chance)
        yield from self.drawn(len(kinds), chance)

    def drawn(self, first: int, chance: Random) -> Iterator[tuple[Pattern, ...]]:
        """Each input from a palette of its own, drawn at random."""
        constants = constants_in((self.source, self.target))
        elements = [stored_element(value) for value in self.source.inputs]
        for number in itertools.count(first):
            palettes: list[Palette | None] = []
            for position, element in enumerate(elements):
                palettes.append((0,) if element.kind == "other" else _drawn(element, constants, chance))
                if position and elements[position - 1] == element and chance.random() < 0.2:
                    palettes[-1] = palettes[-2]  # for ties
            yield self._trial(number, palettes, chance)

    def _filled(self, numbers: Sequence[Number]) -> tuple[Pattern, ...]:
        """Each input full of one number."""
        elements = map(stored_element, self.source.inputs)
        palettes = [
            (0,) if e.kind == "other" else _fitting([x], e) for e, x in zip(elements, numbers, strict=True)
        ]
        return self._trial(0, palettes, Random(0))

    def _planted(self, position: int, fill: Number, place: Shape, value: Number) -> tuple[Pattern, ...]:
        """One input is `fill` but for one element, and the others are all ones."""
        trial = list(self._filled([fill if n == position else 1 for n in range(len(self.source.inputs))]))
        trial[position] = replace(trial[position], planted={place: value})
        return tuple(trial)

    @property
    def _floats(self) -> list[int]:
        """The positions of the first float inputs."""
        return [n for n, value in enumerate(self.source.inputs) if stored_element(value).is_float][
            :_MOST_VARIED
        ]

    def swamping(self) -> Iterator[tuple[Pattern, ...]]:
        """All ones, but for a first element so large that a narrow accumulator loses the ones added to it."""
        for position, large in itertools.product(self._floats[:2], (2048, 256, 1 << 24)):
            value = self.source.inputs[position]
            if large <= stored_element(value).limits[1]:
                yield self._planted(position, 1, (0,) * len(self.shapes[value]), large)

    def designed(self, hinted: Mapping[int, Iterable[Shape]]) -> Iterator[tuple[Pattern, ...]]:
        """Inputs on which a float sum is exact, cancels or overflows, so that its error hides no fault.

        `hinted` has elements of each input that are suspected to matter.
        """
        inputs, floats = self.source.inputs, self._floats
        if not floats:
            return
        element = stored_element(inputs[floats[0]])
        whole, largest = 2 / epsilon(element), float(element.limits[1])

        # One element alone, as a whole number and with all its digits.
        for position in floats:
            shape = self.shapes[inputs[position]]
            if 0 not in shape:
                ends = [tuple(size - 1 for size in shape), (0,) * len(shape), *hinted.get(position, ())]
                for place, value in itertools.product(list(dict.fromkeys(ends))[:3], (1, 1 / 3)):
                    yield self._planted(position, 0, place, value)
        # Two elements that cancel, unless each is scaled first and overflows.
        for position in floats:
            shape = self.shapes[inputs[position]]
            first = (0,) * len(shape)
            for axis in (axis for axis, size in enumerate(shape) if size > 1 and 0 not in shape):
                trial = self._planted(position, 0, first, largest * 0.75)
                second = tuple(int(each == axis) for each in range(len(shape)))
                planted = dict(
                    zip(
                        (first, second),
                        _fitting((largest * 0.75, -largest * 0.75), trial[position].element),
                        strict=True,
                    )
                )
                yield (*trial[:position], replace(trial[position], planted=planted), *trial[position + 1 :])
        yield from self.swamping()
        # Equal inputs cancel, and large ones overflow a product or a total.
        exp_overflows = math.log(largest) + 1
        for fill in (100.2, -exp_overflows, exp_overflows, largest**0.5 * 1.25, largest / 2, 1 / whole):
            yield self._filled([fill] * len(inputs))
        # One input against the others, as a bias that undoes a total just past the largest float.
        for position in floats if len(inputs) > 1 else ():
            for own, others in ((-exp_overflows, 1), (-largest / 2, largest**0.5 * 1.125), (1 / whole, 300)):
                yield self._filled([own if n == position else others for n in range(len(inputs))])
        # Nearly equal inputs.
        if len(floats) > 1:
            near = [[x * (1 + 4 * n / whole) for x in (6.3, 17.5, 100.2)] for n in range(len(inputs))]
            trial = self.of_kind("small")
            yield tuple(
                replace(pattern, seed=0, palette=_fitting(near[n], pattern.element))
                if n in floats
                else pattern
                for n, pattern in enumerate(trial)
            )
