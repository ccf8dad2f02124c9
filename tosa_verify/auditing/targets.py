"""The branches and boundaries that the cases of a subject are to reach."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from tosa_verify.auditing.cases import Template, is_flag
from tosa_verify.auditing.models import Model
from tosa_verify.symbolic.logic import all_of, conjuncts, eq, gt, lt, ne, negate
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, Expr, Node, lift

# A boundary past this, such as the width of a C++ integer, is not for small programs.
_FAR = 1024


@dataclass(frozen=True)
class Target:
    """`cond`, within the part `region` of the parameters. One that stands `alone` shares its case with none."""

    cond: Cond
    region: Cond = TRUE
    alone: bool = False

    @cached_property
    def whole(self) -> Cond:
        return all_of([self.cond, self.region])

    def __str__(self) -> str:
        return f"{self.cond}" + ("" if self.region is TRUE else f", where {self.region}")


def _signs(formula: Expr) -> tuple[Cond, ...]:
    return eq(formula, 0), gt(formula, 0), lt(formula, 0)


def _branches(node: Node) -> Iterable[Cond]:
    if isinstance(node, Cond):
        if node.kind == "ge":
            return (*_signs(node.args[0])[:2], eq(node.args[0], -1), lt(node.args[0], -1))
        if node.kind == "eq":
            return _signs(node.args[0])
        if node.kind == "or":
            return [all_of(c if c is only else negate(c) for c in node.args) for only in node.args]
    if isinstance(node, Atom):
        if node.kind in ("min", "max"):
            return _signs(node.args[0] - node.args[1])
        if node.kind in ("mod", "trunc_rem"):
            remainder = lift(node)
            divides = all_of([eq(remainder, 0), gt(node.args[1], 1)])
            return divides, ne(remainder, 0), gt(remainder, 1), lt(node.args[0], node.args[1])
    return ()


def _branches_within(roots: Iterable[Node]) -> Iterator[Cond]:
    pending, seen = list(roots)[::-1], set()
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield from _branches(node)
            pending += node.children()


def _ends(parameter: Expr) -> Iterator[Cond]:
    low, high = parameter.range
    if isinstance(low, int):
        yield from (eq(parameter, low), gt(parameter, low))
    if isinstance(high, int):
        yield eq(parameter, high)
    if low < 0:
        yield from _signs(parameter)


def _plain_attributes(template: Template) -> Iterator[Cond]:
    """Compilers have special cases for such things as a 1x1 kernel with a stride of 1, modelled or not."""
    groups = [names for names in template.features.values() if not is_flag(template.parameters[names[0]])]
    groups.append([name for name in template.parameters if name.startswith("K")])
    plain = [
        all_of(eq(template.parameters[name], value) for name, value in template.least(names).items())
        for names in groups
        if names
    ]
    yield from plain
    yield from map(all_of, combinations(plain, 2))


def targets_of(template: Template, models: Sequence[Model]) -> list[Target]:
    ends = [cond for parameter in template.parameters.values() for cond in _ends(parameter)]
    boundaries = [*ends, *_branches_within(template.legal)]
    targets = [Target(TRUE, alone=True), *(Target(cond, alone=True) for cond in _plain_attributes(template))]
    targets += map(Target, boundaries)
    for model in models:
        region = region_of(model)
        inside = [*boundaries, *(cond for formula in model.named for cond in _signs(formula))]
        inside += _branches_within(model.formulas)
        targets += [Target(TRUE, region, alone=True), *(Target(cond, region) for cond in inside)]
        # The pass must also be right just outside the rule, whether or not it declines there.
        for part in conjuncts(region):
            rest = all_of(other for other in conjuncts(region) if other is not part)
            targets += [Target(cond, rest) for cond in _branches_within([part])]
    distinct: dict[Cond, Target] = {}
    for target in targets:
        if target.whole is not FALSE and not _is_far(target.cond):
            distinct.setdefault(target.whole, target)
    return list(distinct.values())


def _is_far(node: Node) -> bool:
    if isinstance(node, Cond) and node.kind in ("ge", "eq"):
        return any(abs(weight) > _FAR for monomial, weight in node.args[0].terms if not monomial)
    return any(_is_far(child) for child in node.children())


def region_of(model: Model) -> Cond:
    """Its guard, without the upper bounds that every small program keeps."""
    return all_of(part for part in conjuncts(model.guard) if not (part.kind == "ge" and _is_far(part)))
