"""Has the solver pick small legal parameters for each target, then varies types and dynamic sizes."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from tosa_verify.auditing.cases import (
    RESULT,
    SLICE_SIZE,
    Axis,
    Case,
    Point,
    Template,
    holds,
    is_flag,
    template_of,
)
from tosa_verify.auditing.models import models_of
from tosa_verify.auditing.programs import F32, I8, Variant
from tosa_verify.auditing.subjects import Subject
from tosa_verify.auditing.targets import Target, region_of, targets_of
from tosa_verify.ir import Spec
from tosa_verify.smt.models import smallest_value
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Query, Solver
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.logic import all_of, any_of, conjuncts, eq, ge, gt, le
from tosa_verify.symbolic.terms import TRUE, Cond, Expr

LARGEST = 24
# With more boundaries in one case, a size of 1 or a pad of 0 for one would hide a fault at another.
_TARGETS_IN_A_CASE = 3
_COMPANIONS_TRIED = 6
_SLACK = 6


@dataclass(frozen=True)
class Plan:
    """`targets` gives the positions of the cases that reach each one. The impossible ones are left out."""

    cases: tuple[Case, ...] = ()
    targets: dict[str, tuple[int, ...]] = field(default_factory=dict)
    rules: tuple[str, ...] = ()


def small(template: Template) -> list[Cond]:
    """The conditions on a legal program that is small enough to replay."""
    unbounded = [p for p in template.parameters.values() if not isinstance(p.range[1], int)]
    return [*template.legal, *(all_of([ge(p, -LARGEST), le(p, LARGEST)]) for p in unbounded)]


def _wishes(template: Template, chance: random.Random) -> dict[str, int]:
    """Values that differ within each feature, and among all sizes. Earlier ones count for more."""
    wishes: dict[str, int] = {}
    for names in template.features.values():
        steps = chance.sample(range(1, len(names) + 1), len(names))
        for name, step in zip(names, steps, strict=True):
            parameter = template.parameters[name]
            sign = chance.choice((1, 1, -1)) if parameter.range[0] < 0 else 1
            wishes[name] = smallest_value(parameter) + (0 if is_flag(parameter) else sign * step)
    sizes = [name for name in template.parameters if name.isupper()]
    # Neighbours swap now and then, so that neither of two sizes is always the larger.
    ranked = sorted(sizes, key=lambda name: sizes.index(name) + 2 * chance.random())
    return wishes | {name: 2 + ranked.index(name) for name in sizes}


class _Picker:
    """Narrows a satisfiable query down to one point, by conditions that it keeps for as long as they can be met."""

    def __init__(self, template: Template, query: Query, conds: Sequence[Cond]) -> None:
        self._template, self._query, self._conds = template, query, list(conds)
        self._values = dict(query.model.variables)

    def _keep(self, cond: Cond) -> None:
        self._conds.append(cond)
        self._query.add([cond])

    def grant(self, cond: Cond) -> bool:
        if not holds(cond, Evaluator(self._values)):
            if self._query.solve(cond) != "sat":
                return False
            self._values = dict(self._query.model.variables)
        self._keep(cond)
        return True

    def _assign(self, name: str, values: Sequence[int]) -> bool:
        """Gives a parameter one of these values. Mostly no other need change, which spares the solver."""
        parameter = self._template.parameters[name]
        affected = [cond for cond in self._conds if cond.variables & parameter.variables]
        values = [value for value in values if parameter.range[0] <= value <= parameter.range[1]]
        for value in values:
            at = Evaluator({**self._values, name: value})
            if all(holds(cond, at) for cond in affected):
                self._values[name] = value
                return True
        return bool(values) and self.grant(any_of(eq(parameter, value) for value in values))

    def settle(self, wishes: Point) -> Point:
        """Where a wish cannot be granted, the next best is a value that still coincides with no other."""
        for size in self._template.ends[RESULT]:
            self.grant(gt(size, 1))
        sizes: set[int] = set()
        for name, wish in wishes.items():
            parameter = self._template.parameters[name]
            near = sorted(range(wish - _SLACK, wish + _SLACK + 1), key=lambda value: abs(value - wish))
            present = [value for value in near if value != smallest_value(parameter)]
            if not name.isupper():
                choices = [[wish], present]
            else:
                choices = [[value for value in present if value not in sizes], present]
            any(self._assign(name, choice) for choice in choices)
            self._keep(eq(parameter, self._values[name]))
            sizes.update([self._values[name]] * name.isupper())
        return {name: self._values[name] for name in self._template.parameters}


class _Cover:
    """The points for one variant."""

    def __init__(self, subject: Subject, variant: Variant, spec: Spec, solver: Solver) -> None:
        self.subject, self.variant, self.spec, self._solver = subject, variant, spec, solver
        self.template = template_of(subject, variant, spec)
        self._small = small(self.template)
        self.models = models_of(subject, variant, spec)
        self.targets = targets_of(self.template, self.models)
        self.cases: list[Case] = []
        self._chance = random.Random(f"{subject.name} {variant.name}")
        self._pending = list(self.targets)

    def pick(self, cond: Cond, companions: Sequence[Target] = ()) -> Case | None:
        conds = [*self._small, *conjuncts(cond)]
        with self._solver.query(conds) as query:
            query.mention(self.template.parameters.values())
            if query.solve() != "sat":
                return None
            picker, room = _Picker(self.template, query, conds), _TARGETS_IN_A_CASE - 1
            for target in companions:
                room -= room > 0 and picker.grant(target.whole)
            point = picker.settle(_wishes(self.template, self._chance))
        return Case(self.subject, self.variant, self.spec, point)

    def adopt(self, case: Case) -> None:
        at = Evaluator(case.point)
        self.cases.append(case)
        self._pending = [target for target in self._pending if not holds(target.whole, at)]

    def _drop_impossible(self) -> None:
        with self._solver.query(self._small) as query:
            impossible = {target for target in self._pending if query.solve(target.whole) == "unsat"}
        self.targets = [target for target in self.targets if target not in impossible]
        self._pending = [target for target in self._pending if target not in impossible]

    def complete(self) -> None:
        self._drop_impossible()
        while self._pending:
            first = self._pending.pop(0)
            others = [t for t in self._pending if t.region is first.region and not (t.alone or first.alone)]
            self._chance.shuffle(others)
            if case := self.pick(first.whole, others[:_COMPANIONS_TRIED]):
                self.adopt(case)

    def typical(self, cond: Cond = TRUE) -> list[Case]:
        """For the subject and for each rule's region, a case that meets `cond` and has no other coincidence."""
        cases: list[Case] = []
        for region in dict.fromkeys([TRUE, *map(region_of, self.models)]):
            if not any(holds(region, Evaluator(case.point)) for case in cases):
                cases += filter(None, [self.pick(all_of([region, cond]))])
        return cases


def _plain(cover: _Cover) -> Iterator[Case]:
    """Types and dynamic sizes with no attribute in play, lest a fault of an attribute hide one of theirs."""
    template = cover.template
    least = template.least(name for names in template.features.values() for name in names)
    for base in cover.typical(all_of(eq(template.parameters[name], value) for name, value in least.items())):
        yield from map(base.as_variant, base.subject.program.variants)
        yield _with_zero_points(base, I8)
        yield from (replace(base, open_axes=frozenset([axis])) for axis in _axes(base))


def _with_zero_points(case: Case, variant: Variant) -> Case:
    """The same sizes and attributes, with zero points other than 0 where `variant` has any."""
    moved = case.as_variant(variant)
    fresh = [name for name in moved.point if name not in case.point]
    return replace(moved, point={**moved.point, **{name: (-7, 5)[n % 2] for n, name in enumerate(fresh)}})


def _axes(case: Case) -> dict[Axis, Expr]:
    """Those that may be dynamic or static, with their sizes."""
    return {
        (tensor, axis): size
        for tensor, shape in case.template.ends.items()
        for axis, size in enumerate(shape)
        if tensor != RESULT or not case.subject.infers
    }


def _variations(base: Case) -> Iterator[Case]:
    template, axes = base.template, _axes(base)
    operands = [axis for axis in axes if axis[0] != RESULT]
    results = frozenset(axes.keys() - operands)
    singly = [frozenset([axis]) for axis in axes]
    # As a program has it when one quantity, such as the batch size, is not known.
    by_size = [
        frozenset(axis for axis, size in axes.items() if axes[operand].variables & size.variables)
        for operand in operands
    ]
    choices = [*singly, *by_size, results, frozenset(operands), frozenset(axes)]
    if any(SLICE_SIZE in op.attributes for op in template.graph.ops):
        for axis in range(len(template.ends[RESULT])):
            alone = frozenset([(SLICE_SIZE, axis)])
            choices += [alone | more for more in (frozenset[Axis](), results, *by_size)]
    yield from (_with_zero_points(base, variant) for variant in base.subject.program.variants)
    yield from (replace(base, open_axes=choice) for choice in choices)
    yield from (replace(_with_zero_points(base, I8), open_axes=choice) for choice in by_size)
    for flag in template.flags:
        flipped = replace(base, point={**base.point, flag: 1 - base.point[flag]})
        yield from (replace(flipped, open_axes=choice) for choice in singly)


def plan(subject: Subject, spec: Spec, timeout: float) -> Plan:
    solver = Solver(Options(timeout))
    floats, integers = (_Cover(subject, variant, spec, solver) for variant in (F32, I8))
    typical = floats.typical()
    for case in typical:
        floats.adopt(case)
    floats.complete()
    for case in floats.cases:
        integers.adopt(_with_zero_points(case, I8))
    integers.complete()
    varied = [case for base in typical for case in _variations(base) if case.is_legal]
    varied += _plain(floats)
    cases = tuple({case.identity: case for case in (*floats.cases, *integers.cases, *varied)}.values())
    targets = {}
    for cover in (floats, integers):
        static = {
            n: Evaluator(c.point)
            for n, c in enumerate(cases)
            if c.variant == cover.variant and not c.open_axes
        }
        for target in cover.targets:
            reached = tuple(n for n, at in static.items() if holds(target.whole, at))
            targets[f"{cover.variant.name}: {target}"] = reached
    rules = {
        model.rule for variant in subject.program.variants for model in models_of(subject, variant, spec)
    }
    return Plan(cases, targets, tuple(sorted(rules)))
