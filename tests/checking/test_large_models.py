"""Models of many ops: what is proved of them, and what the report says of the rest."""

from dataclasses import replace

import pytest

from tosa_verify.checking.function import function_problem
from tosa_verify.ir import Spec
from tosa_verify.mlir import parse
from tosa_verify.replays import confirming
from tosa_verify.search import after_proof, prefix
from tosa_verify.search.engine import decide
from tosa_verify.smt import solver
from tosa_verify.smt.options import Options

KIND = "tensor<4xi32>"


def function(*lines, arguments=f"%x: {KIND}", kind=KIND):
    text = "\n".join([f"func.func @f({arguments}) -> {kind} {{", *lines, f"return %r : {kind}", "}"])
    return parse(text, "model.mlir").functions["f"]


def chain(middle):
    """`middle` makes %c of %b, at line 4."""
    before = (f"%a = arith.xori %x, %y : {KIND}", f"%b = arith.andi %a, %z : {KIND}")
    after = (f"%d = arith.ori %c, %x : {KIND}", f"%r = arith.addi %d, %z : {KIND}")
    return function(*before, *middle, *after, arguments=", ".join(f"%{name}: {KIND}" for name in "xyz"))


def with_an_undecided_op():
    """The target has `(b - y) * y + y * y` for `b * y`."""
    source = chain([f"%c = arith.muli %b, %y : {KIND}"])
    steps = (
        "%n = arith.subi %b, %y",
        "%p = arith.muli %n, %y",
        "%q = arith.muli %y, %y",
        "%c = arith.addi %p, %q",
    )
    target = chain([f"{step} : {KIND}" for step in steps])
    return function_problem(source, target, Spec())


@pytest.fixture
def no_proof_of_products(monkeypatch):
    """Stands for a query that is too hard, without its cost."""
    from tosa_verify.scalar.terms import Kind, subterms
    from tosa_verify.search.comparison import Comparison

    def decide_unless_a_product(self, goal, name, original=Comparison.decide):
        has_product = any(node.kind is Kind.MUL for node in subterms([goal.source]))
        return None if has_product and goal.source is not goal.target else original(self, goal, name)

    monkeypatch.setattr(Comparison, "decide", decide_unless_a_product)


def test_one_undecided_op_costs_only_itself(no_proof_of_products):
    result = decide(with_an_undecided_op(), Options())
    assert result.verdict == "unknown"
    assert result.reason.splitlines()[1:] == [
        "4 of 5 ops are proved, each on equal operands. Not proved:",
        "arith.muli at line 4: a run agrees with the target, but no proof was found",
    ]
    assert [each.location.line for each in result.obligations if each.verdict != "proved"] == [4]


def test_a_fault_after_an_undecided_op_is_still_refuted(no_proof_of_products):
    problem = with_an_undecided_op()
    *others, last = problem.target.ops
    target = replace(problem.target, ops=(*others, replace(last, name="arith.subi")))
    assert decide(replace(problem, target=target), Options()).verdict == "refuted"


def test_a_time_out_says_how_far_the_proof_got(monkeypatch):
    def progress(done, total, name):
        if done == 2:
            monkeypatch.setattr(solver.time, "monotonic", lambda: float("inf"))

    reason = decide(with_an_undecided_op(), Options(7), progress).reason
    assert "the time limit of 7 s ran out at: arith.muli at line 4" in reason
    assert "2 of 5 ops were proved by then. --timeout raises the limit" in reason


def test_a_search_stalls_by_steps_and_not_by_the_clock():
    hurried = solver.Solver(Options())
    hurried.hurry(2, anew=True)
    hurried.check_time()
    hurried.check_time()
    with pytest.raises(solver.Stalled):
        hurried.check_time()
    hurried.relax()
    hurried.check_time()


def test_only_the_first_ops_are_run_if_the_arguments_are_too_large(monkeypatch):
    for module in (confirming, prefix):
        monkeypatch.setattr(module, "MOST_INPUT_ELEMENTS", 10)
    monkeypatch.setattr(confirming, "_DENSE_LIMIT", 1)
    runs, confirm = [], after_proof.confirm
    monkeypatch.setattr(after_proof, "confirm", lambda *a, **k: runs.append(confirm(*a, **k)) or runs[-1])
    model = chain([f"%c = arith.muli %b, %y : {KIND}"])
    result = decide(function_problem(model, chain([f"%c = arith.muli %y, %b : {KIND}"]), Spec()), Options())
    assert result.verdict == "proved"
    assert [run.is_defined for run in runs] == [False, True]
    assert result.notes[0].endswith("ends at arith.xori at line 2")
