"""Puts ops together into a function. Each op takes an earlier result as its first operand."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.tables import outside_tables
from tosa_verify.generating.builder import (
    Builder,
    Domain,
    Draft,
    Shape,
    Style,
    Types,
    declared_shape,
    element_of,
)
from tosa_verify.generating.choices import (
    RANK,
    RARE,
    SHARING,
    SIZE,
    TAME,
    TYPE,
    VALUE,
    Choices,
    Fill,
    Misfit,
    Rates,
    Swarm,
    plainest,
)
from tosa_verify.generating.declared import I1, axes_of
from tosa_verify.generating.elements import ELEMENTS, name_of
from tosa_verify.generating.recipes import RECIPES
from tosa_verify.ir import ElementType, Graph, Op, Spec, TensorType, Value
from tosa_verify.ir.opdefs import Role

TYPE_CHOICES = ("type", "result type")
LONG_AXIS = "long axis"
_LONG = 300  # ones in a bf16 stop adding up at 256
_SUMMING = (Role.SUM, Role.CONVOLUTION)
_TILE_SIZES = (0, 2, 3, 1, 4, 8)  # 0 leaves a loop whole
TypeRows = Mapping[ElementType, Sequence[Types]]


@dataclass(frozen=True, slots=True)
class Step:
    """An op, with as many of its choices as are settled. See Choices for the rest."""

    op: str
    choices: Mapping[str, int] = field(default_factory=dict)
    features: Mapping[str, str] = field(default_factory=dict, compare=False)
    offered: Mapping[tuple[str, int], str] = field(default_factory=dict, compare=False)
    topics: Mapping[str, str] = field(default_factory=dict, compare=False)

    def choices_on(self, topic: str) -> list[str]:
        return [name for name, each in self.topics.items() if each == topic]

    def but(self, changes: Mapping[str, int]) -> Step:
        return replace(self, choices={**self.choices, **changes})


@dataclass(frozen=True, slots=True)
class Sample:
    """A legal function, and the steps that make it again.

    `shapes` are those of its inputs at run time. Where `domains` lists values for an input, it may be undefined
    on others. `parameters` has its sizes and numeric attributes by name. `implied` has the features that its ops
    inherit from one another.
    """

    steps: tuple[Step, ...]
    style: Style
    graph: Graph
    shapes: tuple[Shape, ...]
    domains: tuple[Domain, ...]
    parameters: Mapping[str, int]
    types: Types
    implied: frozenset[str]

    @property
    def ops(self) -> tuple[str, ...]:
        return tuple(step.op for step in self.steps)

    @property
    def tile_sizes(self) -> list[int]:
        """For each loop of its one Linalg op, in a `tiled` style."""
        return [size for name, size in self.parameters.items() if name.startswith("tile_size_")]

    @property
    def features(self) -> frozenset[str]:
        return frozenset(feature for step in self.steps for feature in step.features.values())

    @property
    def identity(self) -> tuple[object, ...]:
        return tuple(
            (step.op, *sorted(item for item in step.choices.items() if item[1])) for step in self.steps
        )


def _listed(name: str, types: Types, spec: Spec, listed: bool) -> bool | None:
    """Whether the specification's tables have these types. None if no op has them."""
    recipe, style = RECIPES[name], Style(spec, listed=listed, plain=True)
    for rank in recipe.ranks[:2]:
        builder = Builder(Draft(), name, types, Choices({}, plainest), style)
        builder.shape = (2,) * rank
        builder.main = builder.first(recipe.port, builder.shape, ())
        with suppress(Misfit):
            op = recipe.build(builder)
            odd = any(each.kind == "uint" or each.quantization for each in (types.operand, types.result))
            return not odd and outside_tables(op) is None
    return None


@cache
def type_rows(name: str, spec: Spec, listed: bool) -> TypeRows:
    """The types with which the op is legal, by that of its first operand. Those in the tables come first."""
    tried = [(types, _listed(name, types, spec, listed)) for types in RECIPES[name].candidates()]
    tried.sort(key=lambda pair: (ELEMENTS.index(pair[0].operand), pair[0].result != pair[0].operand))
    rows: dict[ElementType, list[Types]] = {}
    for wanted in (True,) if listed and name in tosa_tables() else (True, False):
        for types, is_listed in tried:
            if is_listed is wanted:
                rows.setdefault(types.operand, []).append(types)
    return rows


@cache
def tosa_tables() -> frozenset[str]:
    return frozenset(name for name, opdef in BUILT_IN.items() if opdef.table)


def _accepts(name: str | None, element: ElementType, style: Style) -> bool:
    return name is None or element in type_rows(name, style.spec, style.listed)


def _types(
    name: str, choices: Choices, style: Style, given: ElementType | None, following: str | None
) -> Types:
    rows = type_rows(name, style.spec, style.listed)
    elements = list(rows)

    def fits(types: Types) -> bool:
        return _accepts(following, types.result, style)

    def may_start(element: ElementType) -> bool:
        is_wanted = style.elements is None or str(element) in style.elements
        return is_wanted and any(map(fits, rows[element]))

    if given is None:
        given = choices.pick("type", elements, TYPE, name_of, may_start)
    elif given in rows:
        choices.inherit("type", elements.index(given), name_of(given))
    else:
        raise Misfit

    def label(types: Types) -> str:
        differs = types.result != rows[given][0].result or types.accumulator is None
        return f"to {name_of(types.result)}" if differs else f"summed in {types.accumulator}"

    return choices.pick("result type", rows[given], TYPE, label, fits)


def _start(b: Builder, ranks: Sequence[int]) -> None:
    """Gives the op a first operand of its own."""
    recipe, choices = RECIPES[b.name], b.choices
    usable = {*recipe.ranks} & {*ranks} or {*recipe.ranks}
    rank = choices.pick("rank", recipe.ranks, RANK, lambda r: None if r else "rank 0", usable.__contains__)
    b.shape = tuple(b.size(f"size_{axis}") for axis in range(rank))
    if b.style.long_sums and b.name in BUILT_IN and BUILT_IN[b.name].traits.role in _SUMMING:
        long = choices.on_request(LONG_AXIS, (None, *range(rank)), RARE, "long sum")
        if long is not None:
            b.shape = tuple(_LONG if axis == long else 1 for axis in range(rank))
    if recipe.powers_of_two:
        b.shape = (b.shape[0], *(1 << (size.bit_length() - 1) for size in b.shape[1:]))
    if recipe.fed:
        b.main = b.first(recipe.port, b.shape, _axes(b))


def _axes(b: Builder) -> Sequence[str]:
    return axes_of(b.name, len(b.shape)) if b.name in tosa_tables() else ()


def _continue(b: Builder, value: Value) -> None:
    recipe, choices = RECIPES[b.name], b.choices
    b.main, b.shape, b.inherited = value, b.draft.shapes[value], True
    is_unranked = isinstance(value.type, TensorType) and value.type.shape is None
    is_open = is_unranked or None in declared_shape(value)
    if not recipe.fed or len(b.shape) not in recipe.ranks or (is_open and not recipe.dynamic):
        raise Misfit
    if is_unranked and b.name not in tosa_tables():
        raise Misfit
    choices.inherit("rank", recipe.ranks.index(len(b.shape)), None if b.shape else "rank 0")
    for axis, (size, declared) in enumerate(zip(b.shape, declared_shape(value), strict=False)):
        choices.inherit(f"size_{axis}", size - 1)
        feature = f"dynamic {recipe.port} {_axes(b)[axis] if _axes(b) else SIZE}"
        choices.inherit(f"{recipe.port}_{axis}_dynamic", declared is None, feature)
    is_constant = not b.draft.producer(value).operands
    choices.inherit(f"{recipe.port}_source", is_constant, f"constant {recipe.port}")


def _share(b: Builder, op: Op) -> None:
    """A rewrite may be right only if a value has no other use."""
    if b.inherited and not b.style.plain:
        if b.choices.flag("operand returned", SHARING):
            b.draft.outputs.append(b.main)
        if not op.regions and b.choices.flag("used twice", SHARING):
            b.draft.outputs += b.repeat(op, op.operands)


def _draw_tile_sizes(b: Builder, op: Op) -> None:
    for loop, kind in enumerate(op.attributes.get("iterator_types", ())):
        name = f"tile_size_{loop}"
        b.parameters[name] = b.pick(name, _TILE_SIZES, "tile", f"tiled {kind} loop")


def _extend(draft: Draft, step: Step, fill: Fill, style: Style, later: Sequence[Step]) -> Builder:
    name, choices, following = step.op, Choices(step.choices, fill), later[0].op if later else None
    # The latest result is the usual operand. Earlier ones make the function a graph.
    value = choices.pick("after", draft.results[::-1], SHARING) if draft.results else None
    given = element_of(value) if value else None
    as_condition = RECIPES[name].takes_condition and given == I1
    types = _types(name, choices, style, None if as_condition else given, following)
    b = Builder(draft, name, types, choices, style if RECIPES[name].dynamic else replace(style, static=True))
    b.as_condition = as_condition
    fixed = [ranks[0] for each in later if len(ranks := RECIPES[each.op].ranks) == 1]
    b.next_rank = fixed[0] if fixed else None
    if value is None:
        _start(b, fixed[:1] or RECIPES[following or name].ranks)
    else:
        _continue(b, value)
    op = RECIPES[name].build(b)
    if style.tiled:
        _draw_tile_sizes(b, op)
    draft.results += op.results[::-1]
    _share(b, op)
    return b


def generate(steps: Sequence[Step], fill: Fill, style: Style, *, skipping: bool = False) -> Sample | None:
    """The function of these steps, with `fill` making the choices that they leave open. None if they do not fit.

    With `skipping`, a step that does not fit is left out.
    """
    draft, built = Draft(), list[Builder]()
    for position, step in enumerate(steps):
        try:
            built.append(_extend(draft.copy(), step, fill, style, () if skipping else steps[position + 1 :]))
        except Misfit:
            if not skipping:
                return None
        else:
            draft = built[-1].draft
    if not built:
        return None
    used = {value for op in draft.ops for value in op.uses()}
    outputs = [*(value for value in reversed(draft.results) if value not in used), *draft.outputs]
    prefixes = [f"{b.name.partition('.')[2]}_" * (len(built) > 1) for b in built]
    return Sample(
        tuple(
            Step(b.name, b.choices.made, b.choices.features, b.choices.offered, b.choices.topics)
            for b in built
        ),
        style,
        draft.graph(outputs),
        tuple(draft.shapes[value] for value in draft.inputs),
        tuple(draft.domains.get(value, ()) for value in draft.inputs),
        {
            prefix + name: value
            for prefix, b in zip(prefixes, built, strict=True)
            for name, value in b.parameters.items()
        },
        built[0].types,
        frozenset(feature for b in built for feature in b.choices.implied),
    )


def random_graph(
    chance: random.Random,
    ops: Sequence[str],
    style: Style,
    *,
    favourite: str | None = None,
    rates: Rates = TAME,
    most: int = 6,
) -> Sample | None:
    """Up to `most` ops out of a few kinds, so that like meets like."""
    kinds = [*chance.choices(ops, k=chance.randint(2, 6)), *([favourite] * 3 if favourite else ())]
    steps = [Step(op) for op in chance.choices(kinds, k=chance.randint(min(3, most), most))]
    return generate(steps, Swarm(chance, rates), style, skipping=True)


def varied(sample: Sample, chance: random.Random, rates: Rates) -> Sample | None:
    """The same ops, with a few choices made anew. Each topic is as likely as another, however many choices it has."""
    steps = list(sample.steps)
    for _ in range(chance.choice((1, 1, 2, 3))):
        position = chance.randrange(len(steps))
        step = steps[position]
        if not step.topics:
            continue
        topic = chance.choice(list(dict.fromkeys(step.topics.values())))
        name = chance.choice(step.choices_on(topic))
        if topic in (SIZE, TYPE, VALUE):
            value = chance.randrange(sample.style.max_size if topic == SIZE else chance.choice((8, 32)))
        else:
            value = chance.choice((0, 1, step.choices[name] + 1, chance.randrange(6)))
        steps[position] = step.but({name: 0 if value == step.choices[name] else value})
    return generate(steps, Swarm(chance, rates), sample.style)
