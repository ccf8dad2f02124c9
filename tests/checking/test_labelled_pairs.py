import csv
from pathlib import Path

import pytest

from tosa_verify.checking.function import check_function
from tosa_verify.ir import Spec
from tosa_verify.mlir import read
from tosa_verify.smt.options import Options

CASES = Path(__file__).parents[1] / "data/cases"
ROWS = list(csv.DictReader((CASES / "expected.tsv").read_text().splitlines(), delimiter="\t"))


def verdict(pair, assume_finite=False, version="1.0"):
    before, after = (read(CASES / f"{pair}.{side}.mlir")[0].functions for side in ("before", "after"))
    (name,) = before
    return check_function(before[name], after[name], Spec(version), Options(), assume_finite)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["pair"])
def test_pair_has_its_label(row):
    result = verdict(row["pair"])
    assert result.verdict in row["verdict"].split("|"), result.reason
    assert (result.counterexample is not None) == (result.verdict == "refuted")


def test_a_pool_from_the_lowest_finite_value_is_right_for_finite_inputs():
    assert "--assume-finite" in verdict("reports/maxpool-neg-inf").reason
    result = verdict("reports/maxpool-neg-inf", assume_finite=True)
    assert result.verdict == "proved"
    assert any("infinite" in reliance for reliance in result.relies_on)
    assert verdict("lower/039-max_pool2d-f32-llvm22", assume_finite=True).verdict == "refuted"


def test_a_narrow_accumulator_is_shown_by_more_than_a_last_bit():
    found = verdict("reports/conv-f16-acc-type").counterexample
    assert "accumulator" in found.obligation
    assert found.expected - found.actual >= 2


def test_a_wrongly_inferred_type_is_refuted_at_the_smallest_size():
    found = verdict("reports/conv2d-infer-bias1").counterexample
    assert (found.kind, found.parameters) == ("illegal", {"arg1.dim0": 2})
