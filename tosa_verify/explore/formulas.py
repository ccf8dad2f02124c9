"""A rule's named formulas in their shortest form: simplified by the source's legality, and written with each other."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from tosa_verify.errors import InputError
from tosa_verify.explore.chains import Abbreviations
from tosa_verify.explore.domain import Domain
from tosa_verify.rules.formula import as_expr
from tosa_verify.rules.rule import Case
from tosa_verify.symbolic.rewrite import Substitution


class ShortFormulas:
    def __init__(self, case: Case) -> None:
        self.narrowed = Substitution({})
        with suppress(InputError):
            self.narrowed = Domain(replace(case.problem, assumptions=())).narrowed
        formulas = {name: self.narrowed(as_expr(formula)) for name, formula in case.formulas.items()}
        self.names = Abbreviations(formulas)
        self.definitions = {name: self.names.definition(formula) for name, formula in formulas.items()}
