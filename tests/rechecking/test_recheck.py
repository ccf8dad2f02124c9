"""The second proof agrees with right proofs, and contradicts wrong ones."""

import os
import time

import pytest

from tosa_verify import load_rules, prove, rule, tosa
from tosa_verify.cli.app import invoke
from tosa_verify.rechecking.comparing import Agreement, Comparer
from tosa_verify.rechecking.rechecking import _choices, _instance, recheck
from tosa_verify.replays.confirming import Confirmation
from tosa_verify.report.wording import summary
from tosa_verify.results import REAL_ARITHMETIC, WRAPPING_SUM
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import Kind
from tosa_verify.search import after_proof
from tosa_verify.search.engine import decide
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver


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
    assert "a run contradicts the proof" in prove(wrong, jobs=1)[0].reason
    monkeypatch.setattr(after_proof, "confirm", lambda *_, **__: Confirmation(ran=False))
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


@pytest.mark.parametrize(
    ("dtype", "reliance"), [("f16", REAL_ARITHMETIC), ("i32", f"{WRAPPING_SUM}: tosa.add")]
)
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

    assert agreement(wrong) is Agreement.DISAGREES


def total(x):
    return tosa.reduce_sum(x, 0)


def part(x, start, size):
    return tosa.slice(x, [start], [size])


def dot(x, w, bias, acc_type):
    image, weight = (tosa.reshape(each, [1, 1, 1, *each.shape]) for each in (x, w))
    return tosa.reshape(tosa.conv2d(image, weight, bias, acc_type=acc_type), [1])


def wide(x):
    return tosa.cast(x, "f32")


def half(x):
    return tosa.cast(x, "f16")


def halves(x, through=lambda partial: partial):
    return tosa.add(through(total(part(x, 0, 2))), total(part(x, 2, 2)))


def wide_dot(x, w):
    return total(tosa.mul(wide(x), wide(w)))


# Each takes two f16 vectors of four elements, and two of one.
LAWFUL = {
    "reindex": lambda x, w, b, c: (total(x), total(tosa.reverse(x, 0))),
    "split": lambda x, w, b, c: (total(x), halves(x)),
    "merge": lambda x, w, b, c: (halves(x), total(x)),
    "widen": lambda x, w, b, c: (total(x), half(total(wide(x)))),
    "one addend": lambda x, w, b, c: (tosa.add(total(x), b), total(tosa.concat([b, x], 0))),
    "fuse": lambda x, w, b, c: (tosa.add(total(tosa.mul(x, w)), b), dot(x, w, b, "f32")),
    "bias early": lambda x, w, b, c: (dot(x, w, b, "f32"), half(tosa.add(wide_dot(x, w), wide(b)))),
    "bias late": lambda x, w, b, c: (dot(x, w, b, "f32"), tosa.add(half(wide_dot(x, w)), b)),
    "either bias": lambda x, w, b, c: (dot(x, w, b, "f32"), dot(w, x, b, "f32")),
    "pad": lambda x, w, b, c: (
        dot(x, w, b, "f16"),
        dot(tosa.concat([x, part(x, 0, 1)], 0), tosa.pad(w, [0, 1]), b, "f16"),
    ),
}
UNLAWFUL = {
    "narrow": lambda x, w, b, c: (half(total(wide(x))), total(x)),
    "narrow partial sum": lambda x, w, b, c: (total(wide(x)), halves(wide(x), lambda s: wide(half(s)))),
    "two addends": lambda x, w, b, c: (tosa.add(tosa.add(total(x), b), c), total(tosa.concat([b, c, x], 0))),
    "bias may be late": lambda x, w, b, c: (half(tosa.add(wide_dot(x, w), wide(b))), dot(x, w, b, "f32")),
    "scale": lambda x, w, b, c: (tosa.mul(total(x), b), total(tosa.mul(x, b))),
    "distribute": lambda x, w, b, c: (total(tosa.add(x, w)), tosa.add(total(x), total(w))),
    "pad with a stranger": lambda x, w, b, c: (
        dot(x, w, b, "f16"),
        dot(tosa.concat([x, c], 0), tosa.pad(w, [0, 1]), b, "f16"),
    ),
    "two values": lambda x, w, b, c: ([total(x), total(x)], [total(x), halves(x)]),
}


@pytest.mark.parametrize("name", [*LAWFUL, *UNLAWFUL])
def test_a_sum_is_rechecked_only_by_its_laws(name):
    """The unlawful ones agree over the reals, and so on small whole numbers."""

    @rule("sums")
    def sums(r):
        sizes = {"x": 4, "w": 4, "b": 1, "c": 1}
        return (LAWFUL | UNLAWFUL)[name](*(r.tensor(name, [size], "f16") for name, size in sizes.items()))

    assert agreement(sums) is (Agreement.AGREES if name in LAWFUL else Agreement.UNDECIDED)


def test_the_zero_that_a_maximum_picks_contradicts_no_proof():
    def chooses(right):
        @rule("maximum")
        def made(r):
            x, zero = r.tensor("x", [1], "f16"), tosa.const(0, [1], "f16")
            chosen = tosa.select(tosa.greater(zero, x), zero, x if right else tosa.negate(x))
            return tosa.reciprocal(tosa.maximum(x, zero)), tosa.reciprocal(chosen)

        return made

    assert agreement(chooses(right=True)) is Agreement.UNDECIDED
    assert agreement(chooses(right=False)) is Agreement.DISAGREES


def test_a_cast_that_is_folded_towards_zero_contradicts_no_proof():
    @rule("fold")
    def fold(r):
        return tosa.cast(tosa.const(2063, [1], "i32"), "bf16"), tosa.const(2048, [1], "bf16")

    assert agreement(fold) is Agreement.UNDECIDED


def test_the_command_takes_the_flag(capfd, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())  # commands set thread counts
    assert invoke(["prove", "fold/sub-zero", "--recheck", "-j", "1"]) == 0
    assert "; rechecked: 1" in capfd.readouterr().out


@pytest.mark.parametrize(
    "name", ["history/spec-0.30/strided", "linalg/matmul", "back-end/im2col", "lower/resize-bilinear-float"]
)
def test_sums_of_the_catalogue_are_rechecked(name):
    report = prove(load_rules(name)[0], recheck=True, jobs=1)
    assert summary(report).endswith("; rechecked: 1")


@pytest.mark.parametrize(
    "name", ["lower/gather", "lower/argmax", "lower/rescale", "lower/resize", "linalg/avg_pool2d"]
)
def test_the_simplifier_takes_no_part(name, monkeypatch):
    (case, *_) = load_rules(name)[0]._build()
    proof = decide(case.problem, Options(30))
    instance = next(
        filter(None, (_instance(case.problem, at) for at in _choices(case.problem, Solver(Options(30)))))
    )
    monkeypatch.delattr(Simplifier, "__call__")
    monkeypatch.delattr(Simplifier, "integer")
    assert Comparer(time.monotonic() + 30).compare(instance, proof.relies_on).agreement is Agreement.AGREES
