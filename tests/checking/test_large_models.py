"""Models of many ops: what is proved of them, and what the report says of the rest."""

import math
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from tests.checking.test_layers import ROWS, SWAPPED, network
from tosa_verify.checking.function import function_problem
from tosa_verify.executor import Mode, PastDeadline, Program
from tosa_verify.ir import Spec
from tosa_verify.mlir import parse
from tosa_verify.numeric import bounding
from tosa_verify.replays import confirming, differences
from tosa_verify.replays.agreement import Agreement
from tosa_verify.replays.replaying import replay
from tosa_verify.search import after_proof, engine, prefix
from tosa_verify.search.attempt import Attempt
from tosa_verify.search.engine import decide
from tosa_verify.search.surveying import Surveyor
from tosa_verify.smt import scalars, solver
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


def lacking_an_operand():
    """`y - y` is 0, so the target no longer reads `y` there. The two graphs then do not show where they meet."""
    kind = "tensor<4xf32>"
    after = [f"%s{n + 1} = math.{op} %s{n} : {kind}" for n, op in enumerate(["sin", "cos"] * 3)]
    lines = [f"%s0 = arith.addf %x, %zero : {kind}", *after, f"%r = arith.negf %s6 : {kind}"]
    zeros = f"%zero = arith.subf %y, %y : {kind}", f"%zero = arith.constant dense<0.0> : {kind}"
    return (function(zero, *lines, arguments=f"%x: {kind}, %y: {kind}", kind=kind) for zero in zeros)


def test_a_run_finds_the_values_that_agree():
    problem = function_problem(*lacking_an_operand(), Spec())
    found = Agreement(problem, {}, math.inf)
    assert [found.rivals((op, 0)) for op in range(4)] == [[], [(1, 0)], [(2, 0)], [(3, 0)]]
    assert Agreement(problem, {}, 0).rivals((1, 0)) == []


def test_the_ops_after_a_value_that_only_a_run_matches_are_proved():
    attempt = Attempt(function_problem(*lacking_an_operand(), Spec()), solver.Solver(Options()))
    surveyor = Surveyor(attempt.new_proof(), None, Agreement(attempt.problem, {}, math.inf))
    assert surveyor.survey() is None
    assert [(gap.subject, gap.reason[:12]) for gap in surveyor.gaps] == [
        ("arith.subf", "a run agrees"),
        ("arith.addf", "a run agrees"),
    ]
    assert surveyor.proved_count == 7


def test_a_hard_query_waits_until_the_other_ops_are_decided(monkeypatch):
    """The solver stands for one that gives up on each product, and would take all the time at its full effort."""

    def never_answers(asking, script, text, logic, effort):
        if effort > scalars.GUESS_EFFORT:
            asking.stop()
            asking.check_time()
        return "unknown", []

    monkeypatch.setattr(scalars, "_solve", never_answers)
    monkeypatch.setattr(scalars, "_remembered", {})
    source = chain([f"%c = arith.addi %b, %y : {KIND}"])
    steps = "%n = arith.ori %b, %y", "%p = arith.andi %b, %y", "%c = arith.addi %n, %p"
    target = chain([f"{step} : {KIND}" for step in steps])
    lines = decide(function_problem(source, target, Spec()), Options()).reason.splitlines()
    assert lines[0].startswith("the time limit of 60 s ran out at: arith.addi")
    assert lines[1:] == [
        "4 of 5 ops are proved, each on equal operands. Not proved:",
        "arith.addi at line 4: a run agrees with the target, but no proof was found",
    ]


def takes_all_the_time(decision, _):
    decision.solver.stop()
    decision.solver.check_time()


def test_a_fault_that_is_too_slow_to_replay_is_still_located(monkeypatch):
    monkeypatch.setattr(engine, "_MOST_ELEMENTS_TO_REPLAY_FIRST", 0)
    monkeypatch.setattr(engine._Decision, "_counterexample", takes_all_the_time)
    target = network(SWAPPED, {4: {"tosa.tanh": "tosa.sigmoid"}})
    assert decide(function_problem(network(), target, Spec()), Options()).reason.splitlines() == [
        "the time limit of 60 s ran out at: the search for a counterexample. --timeout raises the limit",
        "35 of 36 ops are proved, each on equal operands. Not proved:",
        "tosa.tanh at line 19: on equal operands it differs from the likeliest match, tosa.sigmoid at line 19",
    ]


def test_a_fault_in_a_large_network_is_refuted_after_the_survey(monkeypatch):
    monkeypatch.setattr(engine, "_MOST_ELEMENTS_TO_REPLAY_FIRST", 0)
    target = network(SWAPPED, {4: {"tosa.tanh": "tosa.sigmoid"}})
    result = decide(function_problem(network(), target, Spec()), Options())
    assert (result.verdict, result.location.line) == ("refuted", 19)


def test_a_run_ends_at_its_deadline():
    model = chain([f"%c = arith.muli %b, %y : {KIND}"])
    with pytest.raises(PastDeadline):
        Program(model, [(4,)] * 3, Spec(), Mode(deadline=0)).run([np.arange(4)] * 3)


def filled(*offsets, size=4):
    """Constants of two elements each, inserted into an unwritten tensor at these offsets."""
    kind, piece = f"tensor<{size}xi32>", "tensor<2xi32>"
    lines = [f"%t0 = tensor.empty() : {kind}"]
    for n, offset in enumerate(offsets):
        lines.append(f"%p{n} = arith.constant dense<[{offset}, {offset + 1}]> : {piece}")
        lines.append(
            f"%t{n + 1} = tensor.insert_slice %p{n} into %t{n}[{offset}] [2] [1] : {piece} into {kind}"
        )
    return function(
        *lines, f"%r = arith.addi %t{len(offsets)}, %x : {kind}", arguments=f"%x: {kind}", kind=kind
    )


@pytest.mark.parametrize(
    ("offsets", "verdict"),
    [((0, 2), "proved"), ((2, 0), "proved"), ((0,), "refuted"), ((0, 1), "refuted"), ((1, 2), "refuted")],
)
def test_a_tensor_that_is_filled_in_pieces_is_unwritten_wherever_they_leave_a_gap(offsets, verdict):
    source = function(f"%t = arith.constant dense<[0, 1, 2, 3]> : {KIND}", f"%r = arith.addi %t, %x : {KIND}")
    assert decide(function_problem(source, filled(*offsets), Spec()), Options()).verdict == verdict


def with_its_lowering(source, lowered_from, tool):
    passes = "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,tosa-to-arith)"
    command = [tool("mlir-opt-22"), f"--pass-pipeline=builtin.module({passes})"]
    lowered = subprocess.run(command, input=lowered_from, capture_output=True, text=True, check=True)
    return (parse(text, "model.mlir").functions["f"] for text in (source, lowered.stdout))


def causal_mask(tokens, comparison="greater_equal"):
    """As transformers compute it: positions are counted by a running sum, and looked up at a computed index."""
    row, column, square = (
        f"tensor<1x{shape}x{{}}>".format for shape in (f"1x{tokens}", f"{tokens}x1", f"{tokens}x{tokens}")
    )
    one, wider = "tensor<1x1x1x{}>".format, f"tensor<1x{2 * tokens}x1xi32>"
    lines = []

    def constant(name, values, kind):
        lines.append(f'%{name} = "tosa.const"() <{{values = dense<{values}> : {kind}}}> : () -> {kind}')

    def shape(*sizes):
        name, kind = f"%shape{len(lines)}", f"!tosa.shape<{len(sizes)}>"
        lines.append(
            f"{name} = tosa.const_shape {{values = dense<{list(sizes)}> : tensor<{len(sizes)}xindex>}} : () -> {kind}"
        )
        return name, kind

    def op(result, name, kind, *operands, attributes=""):
        names, kinds = (", ".join(each) for each in zip(*operands, strict=True))
        lines.append(f"%{result} = tosa.{name} {names} {attributes} : ({kinds}) -> {kind}")
        return f"%{result}", kind

    constant("zeros", 0, column("i32"))
    constant("steps", [[[1 + n % 2] for n in range(tokens)]], column("i32"))
    constant("places", [list(range(tokens))], f"tensor<1x{tokens}xi32>")
    constant("open", 0.0, one("f32"))
    constant("closed", "-1.0e30", one("f32"))
    total, step = ("%steps", column("i32")), 1
    while step < tokens:
        padded = op(
            f"j{step}", "concat", wider, ("%zeros", column("i32")), total, attributes="{axis = 1 : i32}"
        )
        shifted = op(
            f"s{step}", "slice", column("i32"), padded, shape(0, tokens - step, 0), shape(1, tokens, 1)
        )
        total, step = op(f"t{step}", "add", column("i32"), total, shifted), 2 * step
    down = op("down", "gather", column("i32"), total, ("%places", f"tensor<1x{tokens}xi32>"))
    across = op("across", "reshape", row("i32"), down, shape(1, 1, tokens))
    sees = op("sees", comparison, square("i1"), down, across)
    mask = op("mask", "select", square("f32"), sees, ("%open", one("f32")), ("%closed", one("f32")))
    op("r", "add", square("f32"), ("%x", square("f32")), mask)
    return "\n".join(
        [
            f"func.func @f(%x: {square('f32')}) -> {square('f32')} {{",
            *lines,
            f"return %r : {square('f32')}",
            "}",
        ]
    )


@pytest.mark.parametrize(("comparison", "verdict"), [("greater_equal", "proved"), ("greater", "refuted")])
def test_a_mask_that_many_ops_compute_from_constants(comparison, verdict, tool):
    source, target = with_its_lowering(causal_mask(16), causal_mask(16, comparison), tool)
    assert decide(function_problem(source, target, Spec()), Options()).verdict == verdict


def test_a_limit_on_steps_ends_a_search_without_a_clock():
    plain = [f"%c = arith.addi %b, %y : {KIND}"]
    doubled = [
        f"%t = arith.addi %b, %b : {KIND}",
        f"%u = arith.subi %t, %b : {KIND}",
        f"%c = arith.addi %u, %y : {KIND}",
    ]
    problem = function_problem(chain(plain), chain(doubled), Spec())
    verdicts = [decide(problem, Options(timeout=1e6, most_steps=steps)).verdict for steps in (0, 1000)]
    assert verdicts == ["unknown", "proved"]


def test_a_lowered_softmax_of_dynamic_size_is_refuted_on_infinities_alone(tool):
    rows, column = "tensor<?x10xf32>", "tensor<?x1xf32>"
    text = f"""func.func @f(%x: {rows}) -> {column} {{
      %m = tosa.reduce_max %x {{axis = 1 : i32}} : ({rows}) -> {column}
      %d = tosa.sub %x, %m : ({rows}, {column}) -> {rows}
      %e = tosa.exp %d : ({rows}) -> {rows}
      %r = tosa.reduce_sum %e {{axis = 1 : i32}} : ({rows}) -> {column}
      return %r : {column}
    }}"""
    source, target = with_its_lowering(text, text, tool)
    result = decide(function_problem(source, target, Spec()), Options())
    assert (result.verdict, result.location.line, result.local_counterexample) == ("refuted", 2, None)
    assert "--assume-finite" in result.reason
    assert decide(function_problem(source, target, Spec(), assume_finite=True), Options()).verdict == "proved"


@pytest.mark.parametrize(("change", "is_wrong"), [({}, False), ({"tosa.tanh": "tosa.sigmoid"}, True)])
def test_samples_alone_tell_a_fault_from_rounding(monkeypatch, change, is_wrong):
    """The right target adds each sum backwards, and the last one has a bias that is folded a last bit too high."""
    monkeypatch.setattr(bounding, "_LARGE_TENSOR", 0)
    monkeypatch.setattr(differences, "_MOST_TERMS_TO_BOUND", 0)
    reverse = f"%b# = tosa.reverse %in {{axis = 1 : i32}} : ({ROWS}) -> {ROWS}"
    backwards = {"%s# = tosa.reduce_sum %in": f"{reverse}\n%s# = tosa.reduce_sum %b#"}
    bias = {"%u# = tosa.add %t#, %w#": "%u# = tosa.add %t#, %bias"}
    one = f"%one = arith.constant dense<1.0> : {ROWS}"
    source = network(at={8: bias}, before=[one, f"%bias = tosa.exp %one : ({ROWS}) -> {ROWS}"])
    target = network(
        backwards, {4: change, 8: bias}, before=[f"%bias = arith.constant dense<2.718282> : {ROWS}"]
    )
    assert (replay(function_problem(source, target, Spec()), {}, effort=0.2) is not None) == is_wrong


def test_an_op_without_a_model_is_named_even_if_the_replay_takes_all_the_time(monkeypatch):
    monkeypatch.setattr(engine._Decision, "_counterexample", takes_all_the_time)
    source, target = (function(f'%r = "my.{name}"(%x) : ({KIND}) -> {KIND}') for name in ("old", "new"))
    result = decide(function_problem(source, target, Spec()), Options())
    assert (result.verdict, result.reason.partition(":")[0]) == ("unsupported", "my.new")


@pytest.mark.parametrize(("exponent", "verdict"), [(3.0, "proved"), (-1.0, "refuted")])
def test_a_power_of_a_finite_base_is_finite_unless_it_divides(exponent, verdict):
    """A minimum with the largest float changes only an infinity, such as 0 to the power -1."""
    power = f"%e = arith.constant {exponent} : f32", "%p = math.powf %x, %e : f32"
    capped = "%largest = arith.constant 0x7F7FFFFF : f32", "%r = arith.minimumf %p, %largest : f32"
    bodies = (power[0], "%r = math.powf %x, %e : f32"), (*power, *capped)
    source, target = (function(*body, arguments="%x: f32", kind="f32") for body in bodies)
    assert decide(function_problem(source, target, Spec(), assume_finite=True), Options()).verdict == verdict
