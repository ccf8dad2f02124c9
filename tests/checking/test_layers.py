"""A network whose layers repeat is proved layer by layer, and a fault in any one of them is still found."""

from dataclasses import replace

import numpy as np
import pytest

from tosa_verify.checking.function import check_function, function_problem
from tosa_verify.ir import Spec
from tosa_verify.mlir import parse
from tosa_verify.search import after_proof
from tosa_verify.search.attempt import Attempt
from tosa_verify.search.by_layers import verdict_by_layers
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver

ROWS, SUMS, BLOCKS = "tensor<2x4xf32>", "tensor<2x1xf32>", 9
BLOCK = [
    f"%s# = tosa.reduce_sum %in {{axis = 1 : i32}} : ({ROWS}) -> {SUMS}",
    f"%t# = tosa.tanh %s# : ({SUMS}) -> {SUMS}",
    f"%u# = tosa.add %t#, %w# : ({SUMS}, {ROWS}) -> {ROWS}",
    f"%out = tosa.add %in, %u# : ({ROWS}, {ROWS}) -> {ROWS}",
]
SWAPPED = {"%in, %u#": "%u#, %in"}


def network(everywhere=None, at=None, *, constants=False, before=(), results=(BLOCKS,)):
    """Residual blocks of four lines. `everywhere` replaces text in each block, and `at[n]` then in block `n`."""
    weights, lines = np.random.default_rng(0).integers(-8, 8, (BLOCKS, 2, 4)) / 4, list(before)
    arguments = ["%x0", *(f"%w{n}" for n in range(BLOCKS) if not constants)]
    for n in range(BLOCKS):
        block = "\n".join(BLOCK)
        if constants:
            block = f"%w# = arith.constant dense<{weights[n].tolist()}> : {ROWS}\n{block}"
        for old, new in (*(everywhere or {}).items(), *(at or {}).get(n, {}).items()):
            block = block.replace(old, new)
        lines.append(block.replace("%in", f"%x{n}").replace("%out", f"%x{n + 1}").replace("#", str(n)))
    kinds = ", ".join([ROWS] * len(results))
    head = f"func.func @f({', '.join(f'{name}: {ROWS}' for name in arguments)}) -> ({kinds}) {{"
    end = f"return {', '.join(f'%x{n}' for n in results)} : {kinds}\n}}"
    return parse("\n".join([head, *lines, end]), "network.mlir").functions["f"]


def check(source, target, **options):
    return check_function(source, target, Spec(), Options(), **options)


def repeats(result):
    return sum(" repeats " in obligation.name for obligation in result.obligations)


@pytest.mark.parametrize("options", [{}, {"constants": True}, {"results": (3, BLOCKS, 3)}], ids=str)
@pytest.mark.parametrize("assume_finite", [False, True])
def test_a_repeated_layer_is_proved_once(options, assume_finite):
    result = check(network(**options), network(SWAPPED, **options), assume_finite=assume_finite)
    assert (result.verdict, repeats(result)) == ("proved", BLOCKS - 1 - assume_finite)


def test_a_value_that_each_layer_uses_is_handed_on():
    options = {"before": [f"%mask = tosa.exp %w0 : ({ROWS}) -> {ROWS}"]}
    masked = {"%t#, %w#": "%t#, %mask"}
    result = check(network(masked, **options), network(masked | SWAPPED, **options))
    assert result.verdict == "proved" and repeats(result) >= BLOCKS - 3


@pytest.mark.parametrize("block", [0, 4, BLOCKS - 1])
@pytest.mark.parametrize(
    ("fault", "line"),
    [({"tosa.tanh": "tosa.sigmoid"}, 3), ({"%t#, %w#": "%t#, %w1"}, 4)],
    ids=["op", "weight"],
)
def test_a_fault_in_one_layer_is_refuted_there(block, fault, line):
    result = check(network(), network(SWAPPED, {block: fault}))
    assert (result.verdict, result.location.line) == ("refuted", len(BLOCK) * block + line)


def test_a_changed_weight_is_refuted():
    target = network(SWAPPED, {5: {"]]>": "9]]>"}}, constants=True)  # one more digit in its last element
    assert check(network(constants=True), target).verdict == "refuted"


@pytest.mark.parametrize(("last", "is_proved"), [("tosa.abs", True), ("tosa.log", False)])
def test_a_layer_hands_on_only_what_it_shows_to_be_finite(last, is_proved):
    """The next layer takes its inputs to be finite, but a logarithm may be infinite even if its operand is not."""
    ending = {BLOCK[-1]: f"{BLOCK[-1].replace('%out', '%v#')}\n%out = {last} %v# : ({ROWS}) -> {ROWS}"}
    problem = function_problem(network(ending), network(ending | SWAPPED), Spec(), assume_finite=True)
    assert (verdict_by_layers(Attempt(problem, Solver(Options()))) is not None) == is_proved


def test_the_notes_count_the_ops_of_each_repeat():
    powers = {f"tosa.tanh %s# : ({SUMS})": f"tosa.pow %m#, %m# : ({SUMS}, {SUMS})"}
    powers["%t# = "] = f"%m# = tosa.sigmoid %s# : ({SUMS}) -> {SUMS}\n%t# = "
    result = check(network(powers), network(powers | SWAPPED))
    assert result.verdict == "proved" and repeats(result)
    assert result.notes[0].startswith(f"assumed of the source's tosa.pow ({BLOCKS} ops)")


def test_over_the_reals_a_layer_does_not_take_its_input_to_be_a_number():
    """`v - v` is 0 for an argument, but the last layer gets a logarithm, which may be infinite."""
    logarithm = f"{BLOCK[-1].replace('%out', '%v#')}\n%out = tosa.log %v# : ({ROWS}) -> {ROWS}"
    zero = [f"%zero = arith.constant dense<0.0> : {ROWS}"]
    lines = {
        "%u# = ": f"%d# = tosa.sub %in, %in : ({ROWS}, {ROWS}) -> {ROWS}\n%u# = ",
        "%in, %u#": "%d#, %u#",
    }
    source, target = (
        network(at={BLOCKS - 2: {BLOCK[-1]: logarithm}, BLOCKS - 1: last}, before=zero)
        for last in ({"%in, %u#": "%zero, %u#"}, lines)
    )
    problem = function_problem(source, target, Spec(), floats="real")
    assert verdict_by_layers(Attempt(problem, Solver(Options()))) is None
    assert verdict_by_layers(Attempt(replace(problem, target=source), Solver(Options()))).verdict == "proved"


def test_an_unused_op_that_is_never_defined_makes_the_proof_vacuous(monkeypatch):
    monkeypatch.setattr(after_proof, "has_many_weights", lambda source: len(source.graph.inputs) > 2)
    unused = ["%zero = arith.constant 0 : i32", "%unused = arith.divui %zero, %zero : i32"]
    assert check(network(before=unused), network(SWAPPED)).verdict == "vacuous"
