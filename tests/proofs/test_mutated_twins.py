"""Each proved rule has a broken twin that is refuted: itself with one op, attribute or formula changed."""

from dataclasses import replace

import pytest

from tests.proofs.test_twins import WITH_WRITTEN_TWINS
from tosa_verify import load_rules
from tosa_verify.mutation.judging import legal_choices
from tosa_verify.mutation.mutants import changes
from tosa_verify.replays.replaying import replay
from tosa_verify.search.engine import decide
from tosa_verify.smt.options import Options

RULES = [rule for rule in load_rules() if rule.expected() == "proved" and rule.name not in WITH_WRITTEN_TWINS]
MOST_MUTANTS = 60


def twins(case):
    """Changes to the replacement, and then, since many replacements have no op, to the source."""
    problem = case.problem
    for change in changes(case):
        yield replace(problem, target=change.target)
    bare = replace(problem, source=replace(problem.source, ops=(), outputs=()), target=problem.source)
    for change in changes(replace(case, problem=bare)):
        yield replace(problem, source=change.target)


def broken_twin(rule):
    """One that the executor sees fail, by a wrong value if possible, since that is the hardest to refute."""
    case = min(rule._build(), key=lambda case: abs(case.ranks.get("rank", 2) - 2))
    points, fallback = legal_choices(case.problem, Options(), 2), None
    for _, twin in zip(range(MOST_MUTANTS), twins(case), strict=False):
        for fault in filter(None, (replay(twin, point, effort=0.05) for point in points)):
            if fault.kind == "value":
                return twin
            fallback = fallback or twin
    return fallback


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_twin_is_refuted(rule):
    twin = broken_twin(rule)
    assert twin is not None
    result = decide(twin, Options())
    assert result.verdict == "refuted", result.reason
