"""The solver knows of a function such as tanh only its values at zeros, infinities and NaN."""

import pytest

from tosa_verify.scalar import build
from tosa_verify.scalar.terms import BOOL, F32, Kind, Source, read, term
from tosa_verify.smt import scalars
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver


def test_a_law_of_tanh_that_the_solver_does_not_know_costs_no_query(monkeypatch):
    monkeypatch.setattr(scalars, "_solve", lambda *_: pytest.fail("samples show that no proof can be found"))
    monkeypatch.setattr(scalars, "_remembered", {})
    x = read(Source("x", F32), [])
    odd = build.negated(term(Kind.FUNCTION, F32, (build.negated(x),), "tanh"))
    differs = term(Kind.FLT, BOOL, (term(Kind.FUNCTION, F32, (x,), "tanh"), odd))
    assert scalars.satisfy(Solver(Options()), [differs], "a law").status == "sat"
