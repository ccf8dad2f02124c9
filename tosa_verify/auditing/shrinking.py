"""Shrinks a case against the real compiler: first to the features that its symptom needs, then to small sizes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tosa_verify.auditing.cases import Case
from tosa_verify.auditing.compiler import Compiler
from tosa_verify.auditing.judging import Symptom, Trial, judge, try_cases
from tosa_verify.auditing.planning import small
from tosa_verify.smt.models import preferring, smallest
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Model, OutOfTime, Solver
from tosa_verify.symbolic.logic import all_of, eq, ge, le, negate
from tosa_verify.symbolic.terms import Cond

# How many times the limit for one check a whole shrinking may take.
PATIENCE = 6


@dataclass(frozen=True, slots=True)
class Witness:
    """A case that shows the symptom when it is compiled alone, with its text."""

    case: Case
    symptom: Symptom
    source: str


class _Shrinker:
    def __init__(self, compiler: Compiler, case: Case, symptom: Symptom, options: Options) -> None:
        self._compiler, self._symptom, self._options = compiler, symptom, options
        self._solver = Solver(Options(PATIENCE * options.timeout))
        self._tried: set[object] = set()
        self.case = case
        self.witness: Witness | None = None

    def accept(self, case: Case | None) -> bool:
        """Moves on to `case` if it has the symptom."""
        if case is None or case.identity in self._tried:
            return case == self.case
        self._solver.check_time()
        self._tried.add(case.identity)
        (trial,) = try_cases(self._compiler, [case])
        for seen in judge(case, trial, self._options).symptoms:
            if isinstance(trial, Trial) and seen.cause == self._symptom.cause:
                self.case, self.witness = case, Witness(case, seen, trial.source)
                return True
        return False

    def _equal(self, values: Mapping[str, int]) -> Cond:
        return all_of(eq(self.case.template.parameters[name], value) for name, value in values.items())

    def _at(self, model: Model | str) -> Case | None:
        if isinstance(model, str):
            return None
        return replace(self.case, point={name: model.variables[name] for name in self.case.point})

    def _with(self, values: Mapping[str, int], *conds: Cond) -> Case | None:
        """The legal case with these values that is nearest to the present one."""
        case = replace(self.case, point={**self.case.point, **values})
        if case.is_legal:
            return case
        wishes = {case.template.parameters[name]: value for name, value in case.point.items()}
        return self._at(
            preferring(self._solver, [*small(case.template), self._equal(values), *conds], wishes)
        )

    def _absent(self) -> dict[str, int]:
        template, present = self.case.template, self.case.attribute_features
        return template.least(n for f, names in template.features.items() if f not in present for n in names)

    def drop_features(self) -> None:
        for variant in self.case.variant.lineage[:-1]:
            if self.accept(self.case.as_variant(variant)):
                break
        if not self.accept(replace(self.case, open_axes=frozenset())):
            for axis in sorted(self.case.open_axes):
                self.accept(replace(self.case, open_axes=self.case.open_axes - {axis}))
        features = list(self.case.attribute_features.values())
        every = {name: value for least in features for name, value in least.items()}
        if not self.accept(self._with({**self._absent(), **every})):
            for least in features:
                self.accept(self._with({**self._absent(), **least}))

    def drop_leftovers(self) -> None:
        """Small sizes may show what large ones left undecided. Flags stay: at size 1, one may change nothing."""
        for feature, least in self.case.attribute_features.items():
            if feature not in self.case.template.flags and self.accept(
                self._with({**self._absent(), **least})
            ):
                self.drop_sizes()

    def drop_sizes(self) -> None:
        template = self.case.template
        present = [negate(self._equal(least)) for least in self.case.attribute_features.values()]
        conds = [*small(template), self._equal(self._absent()), *present]
        if self.accept(self._at(smallest(self._solver, conds, list(template.parameters.values())))):
            return
        for distance in range(4):
            self._lower(list(template.parameters), distance)

    def _lower(self, names: Sequence[str], distance: int) -> None:
        """Brings as many as it can of these to `distance` from their least values, by halves."""
        template, point = self.case.template, self.case.point
        least = template.least(template.parameters)
        names = [name for name in names if abs(point[name] - least[name]) > distance]
        if not names:
            return
        values = {
            name: least[name] + (distance if point[name] > least[name] else -distance) for name in names
        }
        no_larger = all_of(
            relation(template.parameters[name], end(least[name], value))
            for name, value in point.items()
            for relation, end in ((ge, min), (le, max))
        )
        case = self._with(values, no_larger)
        if not (case and case.features == self.case.features and self.accept(case)) and len(names) > 1:
            self._lower(names[: len(names) // 2], distance)
            self._lower(names[len(names) // 2 :], distance)


def shrink(compiler: Compiler, case: Case, symptom: Symptom, options: Options) -> Witness | None:
    """None if the case does not show the symptom alone. When time runs out, the smallest so far."""
    shrinker = _Shrinker(compiler, case, symptom, options)
    with suppress(OutOfTime):
        if shrinker.accept(case):
            shrinker.drop_features()
            shrinker.drop_sizes()
            shrinker.drop_leftovers()
    return shrinker.witness
