"""Chooses the samples of one subject, a wave at a time. Later waves vary those that made the pass do something new."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

from tosa_verify.auditing.models import Model, match, models_of
from tosa_verify.auditing.subjects import CHAINED, Subject
from tosa_verify.generating.builder import Style, element_of
from tosa_verify.generating.choices import (
    DYNAMIC,
    RARE,
    SHARING,
    SIZE,
    SOURCE,
    TAME,
    TYPE,
    VALUE,
    WILD,
    Fill,
    Swarm,
    Typical,
    plainest,
)
from tosa_verify.generating.samples import (
    LONG_AXIS,
    TYPE_CHOICES,
    Sample,
    Step,
    generate,
    random_graph,
    type_rows,
    varied,
)
from tosa_verify.ir import Spec

_LAST_WITH_LOWER_RANKS = 16
_PROBES = 6
_ATTEMPTS = 4
# Cases for each choice and feature that a subject's typical sample has, at an effort of 1.
_RANDOM, _VARIED = 0.8, 0.6
_A_PAIR = 6  # in each later wave, for a chain that the pass rewrites
_WALK, _A_RULE = 60, 12
_RESULTS = 8  # of those outside the tables, for one type of operand
_CLEAN = {**WILD, DYNAMIC: (0.0,), SOURCE: (0.0,), RARE: (0.0,), VALUE: (1.0,)}
_EDGES = 8
_OPENED_TYPES = 4
_A_TYPE, _MOST_REFILLED = 3, 400


def style_of(subject: Subject, spec: Spec, llvm: int) -> Style:
    stage = subject.stage
    return Style(
        spec,
        elements=stage.elements,
        open_results=stage.infers,
        lower_ranks=stage.mixes_ranks and llvm <= _LAST_WITH_LOWER_RANKS,
        tiled=stage.script is not None,
        long_sums=True,
    )


def prepare(subjects: Sequence[Subject], spec: Spec) -> None:
    """Fills the caches before workers are forked, so that each need not."""
    for op in {op for subject in subjects for op in subject.ops or CHAINED}:
        type_rows(op, spec, False)
    for subject in subjects:
        models_of(subject.stage.families, subject.ops, spec)


class Planner:
    """It is told of `promising` samples, and of those of one op that were `folded`. No sample is given twice."""

    def __init__(self, subject: Subject, style: Style, seed: str) -> None:
        self._subject, self._style, self._stage = subject, style, subject.stage
        self._chance = random.Random(f"{seed} {subject.name}")
        self._steps = [Step(op) for op in subject.ops]
        self._rates = WILD if len(subject.ops) == 1 else TAME
        self._given: set[object] = set()
        self.models = models_of(subject.stage.families, subject.ops, style.spec)
        self.promising: list[Sample] = []
        self.folded: dict[bool, Sample] = {}

    def _make(self, fill: Fill) -> Sample | None:
        return generate(self._steps, fill, self._style)

    def _random(self) -> Sample | None:
        if not self._steps:
            return random_graph(self._chance, CHAINED, self._style, favourite=self._stage.around)
        return self._make(Swarm(self._chance, self._rates))

    def _new(self, samples: Iterable[Sample | None]) -> Iterator[Sample]:
        for sample in samples:
            if sample and (identity := sample.identity) not in self._given:
                self._given.add(identity)
                yield sample

    def _some_random(self, count: int) -> list[Sample]:
        return list(islice(self._new(self._random() for _ in range(_ATTEMPTS * count)), count))

    def _some_varied(self, count: int) -> list[Sample]:
        bases = self._chance.choices(self.promising, k=_ATTEMPTS * count) if self.promising else []
        return list(islice(self._new(varied(base, self._chance, self._rates) for base in bases), count))

    def _with(self, base: Sample, position: int, changes: Mapping[str, int], fill: Fill) -> Sample | None:
        steps = list(base.steps)
        steps[position] = steps[position].but(changes)
        return generate(steps, fill, self._style)

    def _each_feature(self, base: Sample, topic: str | None = None) -> Iterator[Sample | None]:
        for position, step in enumerate(base.steps):
            for name, option in step.offered:
                if topic in (None, step.topics.get(name)):
                    yield self._with(base, position, {name: option}, Typical())

    def _each_long_sum(self, base: Sample) -> Iterator[Sample | None]:
        """In each listed type. A sum of a few terms seldom shows that its accumulator was narrowed."""
        (step,), spec = base.steps, self._style.spec
        lengths = [option for name, option in step.offered if name == LONG_AXIS]
        listed = (
            {types for row in type_rows(step.op, spec, True).values() for types in row} if lengths else ()
        )
        for first, (element, row) in enumerate(type_rows(step.op, spec, False).items()):
            if self._style.elements and str(element) not in self._style.elements:
                continue
            for (second, types), axis in product(enumerate(row), lengths):
                if types in listed:
                    choices = {**dict(zip(TYPE_CHOICES, (first, second), strict=True)), LONG_AXIS: axis}
                    yield generate([Step(step.op, choices)], Typical(), self._style)

    def _each_value(self, base: Sample) -> Iterator[Sample | None]:
        """The first few edges for each constant, and in all pairs for the two numbers of an op that has no more."""
        for position, step in enumerate(base.steps):
            names = step.choices_on(VALUE)
            for group in [names] if len(names) == 2 else [[name] for name in names]:
                for edges in product(range(_EDGES), repeat=len(group)):
                    yield self._with(base, position, dict(zip(group, edges, strict=True)), Typical())

    def _each_type(self, base: Sample) -> Iterator[Sample | None]:
        """Static samples with random attributes. Listed types get more, and the plainest most."""
        (step,), spec = base.steps, self._style.spec
        listed = {types for row in type_rows(step.op, spec, True).values() for types in row}
        attributes = sum(topic not in WILD or topic == VALUE for topic in step.topics.values())
        for first, row in enumerate(type_rows(step.op, spec, False).values()):
            for second, types in enumerate(row):
                typed = Step(step.op, dict(zip(TYPE_CHOICES, (first, second), strict=True)))
                count = (1 + attributes) * min(1, self._stage.effort) * (1 if types in listed else 0.3)
                count *= 1 if first or second else 5
                for _ in range(
                    int(count + self._chance.random()) if second < _RESULTS or types in listed else 0
                ):
                    yield generate([typed], Swarm(self._chance, _CLEAN), self._style)

    def _each_type_at_edges(self, base: Sample) -> Iterator[Sample | None]:
        """A number in an attribute is converted by other code for each type."""
        for typed in filter(None, self._each_feature(base, TYPE)):
            for name, edge in product(typed.steps[0].choices_on(VALUE)[-1:], range(_EDGES)):
                yield self._with(typed, 0, {name: edge}, Typical())

    def _each_dynamic_size_apart(self, base: Sample) -> Iterator[Sample | None]:
        """With more sizes than there are values for them, the last equals the first, which hides a mix-up."""
        sizes = base.steps[0].choices_on(SIZE)
        if len(sizes) >= self._style.max_size and (other := self._with(base, 0, {sizes[-1]: 2}, Typical())):
            yield from self._each_feature(other, DYNAMIC)

    def _opened(self, base: Sample) -> Sample | None:
        """With every size dynamic."""
        steps = [step.but(dict.fromkeys(step.choices_on(DYNAMIC), 1)) for step in base.steps]
        return generate(steps, plainest, self._style)

    def _refilled(self, base: Sample) -> Iterator[Sample | None]:
        """With other types and other constants, each as likely as another: folders have a branch for each type."""
        (step,) = base.steps
        open_choices = {*step.choices_on(TYPE), *step.choices_on(VALUE), *TYPE_CHOICES}
        kept = Step(step.op, {name: each for name, each in step.choices.items() if name not in open_choices})
        rows = sum(map(len, type_rows(step.op, self._style.spec, False).values()))

        def fill(topic: str, positions: Sequence[int]) -> int:
            return self._chance.choice(positions) if topic in (TYPE, VALUE) else positions[0]

        count = round(self._stage.effort * min(_A_TYPE * rows, _MOST_REFILLED))
        return (generate([kept], fill, self._style) for _ in range(count))

    def _descend(self, model: Model, best: Sample) -> Sample | None:
        """A sample that the rule applies to, which few random ones are. Larger choices are tried before plainer."""
        distance = match(model, best).distance
        places = [
            (n, name, topic) for n, step in enumerate(best.steps) for name, topic in step.topics.items()
        ]
        for position, name, topic in places[::-1] * 2:
            made = best.steps[position].choices.get(name, 0)
            for option in range(_EDGES) if topic == VALUE else (made + 2, made + 1, 0):
                other = self._with(best, position, {name: option}, Typical()) if distance else None
                if other and (nearer := match(model, other).distance) < distance:
                    best, distance = other, nearer
        return None if distance else best

    def _inside(self, model: Model, start: Sample) -> Iterator[Sample]:
        """A random walk among the samples that the rule applies to."""
        sample = self._descend(model, start)
        for _ in range(_WALK if sample else 0):
            assert sample
            yield sample
            other = varied(sample, self._chance, WILD)
            sample = other if other and not match(model, other).distance else sample

    def _starts(self, model: Model) -> list[Sample]:
        """A typical sample of the rule's type, if there is one."""
        wanted = str(element_of(model.problem.source.inputs[0]))
        start = generate(self._steps, Typical(attributes=True), replace(self._style, elements=(wanted,)))
        return [replace(start, style=self._style)] if start else []

    def probes(self) -> list[Sample]:
        """Enough to tell whether the pass does anything with these ops. The first has no op that does nothing."""
        if not self._steps:
            return self._some_random(self._stage.graphs // 2)
        fills: list[Fill] = [Typical(attributes=True)]
        if len(self._steps) > 1 and self._stage.infers:
            fills = [Typical(SHARING, attributes=True)]
        if len(self._steps) == 1:
            fills += [Typical(), plainest, Typical(DYNAMIC), Typical(SOURCE)]
            fills += [Typical(SOURCE, VALUE), Typical(SOURCE, attributes=True)]
        count = _PROBES // len(self._steps) if len(self._steps) != 2 else max(0, self._stage.pairs - 1)
        return [*self._new(map(self._make, fills)), *self._some_random(count)]

    def _breadth(self, share: float) -> int:
        if len(self._steps) != 1:
            is_same = len(self._steps) == 2 and self._steps[0] == self._steps[1]  # the likeliest to be merged
            return _A_PAIR * (self._stage.pairs != 1) * (5 if is_same else 1)
        typical = self._make(Typical())
        options = len(typical.steps[0].choices) + len(typical.steps[0].offered) if typical else 0
        return round(share * self._stage.effort * options)

    def sweeps(self) -> list[Sample]:
        """Each feature by itself, each constant at each of the first edges, and the inside of each rule."""
        found: list[Sample] = []
        for model in self.models:
            for start in self._starts(model):
                inside = list(self._new(self._inside(model, start)))
                found += inside[:: max(1, len(inside) // _A_RULE)]
                self.promising += inside[:1]
        base = self._make(Typical(attributes=len(self._steps) > 1)) if self._steps else None
        if base and len(self._steps) > 1 and not self._stage.infers:
            found += self._new(self._each_feature(base, TYPE))
        if base and (len(self._steps) == 1 or self.models):
            found += self._new(self._each_feature(base))
            found += self._new(self._each_type(base)) if len(self._steps) == 1 else ()
            found += self._new(self._each_long_sum(base)) if len(self._steps) == 1 else ()
            for sweep in (self._each_type_at_edges, self._each_dynamic_size_apart) * (len(self._steps) == 1):
                found += self._new(sweep(base))
            typed = list(islice(filter(None, self._each_feature(base, TYPE)), _OPENED_TYPES))
            found += self._new(map(self._opened, typed))
            if busy := self._make(Typical(attributes=True)):
                found += self._new(self._each_feature(busy, DYNAMIC))
            if self._stage.folds or len(self._steps) > 1:
                constants = [
                    self._with(base, 0, {name: 1}, Typical()) for name in base.steps[0].choices_on(SOURCE)
                ]
                for each in filter(None, [base, *constants * (len(constants) <= 2)]):
                    found += self._new(self._each_value(each))
        return found

    def survey(self) -> list[Sample]:
        """Random samples, and more of those in which the pass got rid of an op on constants."""
        folded = [each for base in self.folded.values() for each in self._new(self._refilled(base))]
        return folded + self._some_random(self._breadth(_RANDOM)) if self._steps else []

    def variations(self) -> list[Sample]:
        opened = list(self._new(map(self._opened, self.promising))) if self._steps else []
        return opened + self._some_varied(self._breadth(_VARIED) if self._steps else self._stage.graphs // 4)


def offered_features(samples: Sequence[Sample]) -> set[str]:
    return {feature for sample in samples for step in sample.steps for feature in step.offered.values()}
