"""No run refutes a proved rule about float sums, even on a mix of infinities, huge values and tiny ones."""

from tosa_verify import load_rules
from tosa_verify.mutation.judging import legal_choices
from tosa_verify.replays.pair import Hints, Pair
from tosa_verify.smt.options import Options

WORDS = ("conv", "avg_pool", "matmul", "sum", "resize")
RULES = [r for r in load_rules() if r.expected() == "proved" and any(word in r.name for word in WORDS)]
KINDS = (*["edges"] * 8, "special", "extreme", "cancelling", "tiny")


def instances():
    for rule in RULES:
        problems = (case.problem for case in rule._build())
        if problem := next((p for p in problems if any("xf" in str(x.type) for x in p.source.inputs)), None):
            yield rule.name, Pair(problem, legal_choices(problem, Options(), 2)[-1])


def test_edge_values_accuse_no_proved_rule():
    pairs = dict(instances())
    assert "transpose_conv2d/strided" in pairs
    for name, pair in pairs.items():
        assert pair.fault_of_sizes() is None, name
        runner = pair.runner(Hints())
        for number, kind in enumerate(KINDS):
            inputs = pair.inputs.of_kind(kind, number)
            assert pair.judged(runner, inputs, runner.expected(inputs), thorough=True) is None, name
