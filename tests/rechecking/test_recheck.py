"""The second proof agrees with right proofs, and contradicts wrong ones."""

import ast
from pathlib import Path

import pytest
from click.testing import CliRunner

from tosa_verify import load_rules, prove, rechecking, rule, tosa
from tosa_verify.cli.prove import prove as command
from tosa_verify.rechecking.comparing import Agreement
from tosa_verify.rechecking.rechecking import recheck
from tosa_verify.report.wording import summary
from tosa_verify.results import NO_OVERFLOW, REAL_SUMS
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import Kind
from tosa_verify.smt.options import Options


def vector(r, dtype, name="x"):
    return r.tensor(name, r.sizes("N"), dtype)


def round_trip(narrow, wide):
    @rule("round-trip")
    def made(r):
        x = vector(r, narrow)
        return tosa.cast(tosa.cast(x, wide), narrow), x

    return made


def agreement(made, *reliances):
    return recheck([(case.label, case.problem, reliances) for case in made._build()], Options()).agreement


def test_a_right_proof_is_counted():
    report = prove(round_trip("i8", "i32"), recheck=True, jobs=1)
    assert (report[0].verdict, report[0].notes, report.exit_status) == ("proved", (), 0)
    assert summary(report).endswith("; rechecked: 1")


def test_a_fault_planted_in_the_simplifier_is_caught(monkeypatch):
    sound = Simplifier._on_integers

    def faulty(self, node):
        if node.kind is Kind.SEXT and node.args[0].kind is Kind.TRUNC:
            return node.args[0].args[0]
        return sound(self, node)

    monkeypatch.setattr(Simplifier, "_on_integers", faulty)
    wrong = round_trip("i32", "i8")
    assert prove(wrong, jobs=1)[0].verdict == "proved"
    report = prove(wrong, recheck=True, jobs=1)
    assert (report[0].verdict, report.exit_status) == ("unknown", 3)
    assert "contradicts the proof" in report[0].reason
    assert "N=1" in report[0].reason


def test_what_cannot_be_encoded_stays_proved_and_says_so():
    @rule("fp8")
    def fp8(r):
        x = vector(r, "f8E4M3FN")
        return tosa.reverse(tosa.reverse(x, 0), 0), x

    report = prove(fp8, recheck=True, jobs=1)
    assert (report[0].verdict, report[0].notes) == (
        "proved",
        ("not rechecked: it has no encoding of f8E4M3FN",),
    )
    assert summary(report).endswith("; not rechecked: 1")


def test_a_fault_that_the_smallest_size_hides_is_found():
    @rule("reverse")
    def reverse(r):
        x = vector(r, "i8")
        return tosa.reverse(x, 0), x

    assert agreement(reverse) is Agreement.DISAGREES


@pytest.mark.parametrize(("dtype", "reliance"), [("f16", REAL_SUMS), ("i32", NO_OVERFLOW)])
def test_reals_and_wrapping_serve_only_a_proof_that_relies_on_them(dtype, reliance):
    @rule("regroup")
    def regroup(r):
        x, y, z = (r.tensor(name, [1], dtype) for name in "xyz")
        return tosa.add(tosa.add(x, y), z), tosa.add(x, tosa.add(y, z))

    assert agreement(regroup, reliance) is Agreement.AGREES
    assert agreement(regroup) is not Agreement.AGREES


def test_a_fault_in_a_float_sum_is_found():
    @rule("reversed-rows")
    def wrong(r):
        a, b = r.tensor("a", [1, 1, 6], "f32"), r.tensor("b", [1, 6, 1], "f32")
        return tosa.matmul(a, b), tosa.matmul(tosa.reverse(a, 2), b)

    assert agreement(wrong, REAL_SUMS) is Agreement.DISAGREES


def test_the_command_takes_the_flag():
    outcome = CliRunner().invoke(command, ["fold/sub-zero", "--recheck", "-j", "1"])
    assert "; rechecked: 1" in outcome.output


@pytest.mark.parametrize("name", ["history/spec-0.30/strided", "linalg/matmul", "back-end/im2col"])
def test_sums_of_the_catalogue_are_rechecked(name):
    report = prove(load_rules(name)[0], recheck=True, jobs=1)
    assert summary(report).endswith("; rechecked: 1")


def test_no_simplifier_is_shared():
    """The kernel only gives the problem's form, and conditions from which sizes are proposed."""
    allowed = {"tosa_verify.kernel.problem", "tosa_verify.kernel.conditions"}
    imported = {
        node.module
        for path in Path(rechecking.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tosa_verify.")
    }
    assert {
        name for name in imported if name.split(".")[1] in ("scalar", "ops", "kernel", "prover")
    } == allowed
