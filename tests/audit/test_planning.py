from functools import cache

import pytest

from tosa_verify import InputError
from tosa_verify.auditing.planning import plan
from tosa_verify.auditing.subjects import SUBJECTS, select
from tosa_verify.executor import infer_shapes
from tosa_verify.ir import Spec


@cache
def planned(name, version="1.0"):
    return plan(select([name])[0], Spec(version), 600)


def points(name):
    return [case.point for case in planned(name).cases]


@pytest.mark.parametrize("name", {s.program.name: s.name for s in SUBJECTS}.values())
def test_the_executor_finds_every_case_legal_and_every_target_is_reached(name):
    found = planned(name)
    assert found.targets and all(found.targets.values())
    assert {case.variant for case in found.cases} == set(select([name])[0].program.variants)
    for case in found.cases:
        assert infer_shapes(case.graph("main"), case.input_shapes, Spec(), strict_types=True)


def test_the_branches_of_a_rule_are_reached():
    strided = [p for p in points("decompose/transpose_conv2d") if p["stride_y"] > 1]
    assert {p["KH"] % p["stride_y"] == 0 for p in strided} == {True, False}
    assert any(p["KH"] < p["stride_y"] for p in strided)
    for side, kernel in (("top", "KH"), ("bottom", "KH"), ("left", "KW"), ("right", "KW")):
        pads = [(p[f"out_pad_{side}"], p[kernel]) for p in strided]
        assert {(pad > 0) - (pad < 0) for pad, _ in pads} == {-1, 0, 1}
        assert any(pad == 1 - size for pad, size in pads)


def test_the_boundaries_of_the_specification_are_reached():
    found = points("linalg/avg_pool2d")
    assert any(p["pad_top"] == p["KH"] - 1 > 0 for p in found)
    assert any(p["IW"] + p["pad_left"] + p["pad_right"] == p["KW"] for p in found)
    assert {p.get("zp_input") for p in found} >= {-128, 0, 127}


def test_a_typical_case_has_no_two_sizes_alike():
    sizes = [value for name, value in points("linalg/conv3d")[0].items() if name.isupper()]
    assert len(set(sizes)) == len(sizes) == 9 and min(sizes) > 1


def test_each_dimension_is_dynamic_by_itself():
    alone = {
        axis for case in planned("linalg/matmul").cases if len(case.open_axes) == 1 for axis in case.open_axes
    }
    assert alone == {(tensor, axis) for tensor in ("a", "b", "result") for axis in range(3)}


def test_the_older_specification_gets_only_what_it_allows():
    found = [case.point for case in planned("shape/transpose_conv2d", "0.30").cases]
    assert min(p["out_pad_top"] for p in found) == 0
    assert not any(p["broadcast_bias"] and p["OC"] > 1 for p in found)


def test_planning_is_repeatable():
    assert plan(select(["linalg/avg_pool2d"])[0], Spec(), 600) == planned("linalg/avg_pool2d")


def test_a_whole_name_selects_one_subject_and_a_prefix_several():
    assert [s.name for s in select(["canonicalize/slice"])] == ["canonicalize/slice"]
    assert len(select(["canonicalize/slice-"])) == 2
    with pytest.raises(InputError, match=r"no subject begins with 'conv'.*linalg/conv2d"):
        select(["conv"])
