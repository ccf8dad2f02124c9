import pytest

from tosa_verify import InputError
from tosa_verify.auditing.planning import Planner, style_of
from tosa_verify.auditing.stages import own_stages
from tosa_verify.auditing.subjects import select, subjects_of
from tosa_verify.ir import Spec
from tosa_verify.mlir.passes import STAGES


def planner(subject, seed="0"):
    return Planner(subject, style_of(subject, Spec(), 22), seed)


@pytest.mark.parametrize("stage", [*STAGES, *own_stages(["my-pass"])], ids=lambda stage: stage.name)
def test_every_kind_of_subject_gets_probes_and_variations(stage):
    by_length = {}
    for subject in subjects_of(stage):
        if stage.ops or set(subject.ops) <= {"tosa.reverse", "tosa.transpose", "tensor.cast"}:
            by_length.setdefault(len(subject.ops), subject)
    for subject in by_length.values():
        if subject.ops or stage.name == "fold":  # graphs are made alike in every stage, and are many
            each = planner(subject)
            each.promising = each.probes()
            assert each.promising
            assert all(sample.ops == subject.ops or not subject.ops for sample in each.variations())


def test_a_sweep_has_each_feature_alone_and_is_repeatable():
    (subject,) = select(STAGES, ["linalg/matmul"])
    first, second = (planner(subject).sweeps() for _ in range(2))
    assert [sample.identity for sample in first] == [sample.identity for sample in second]
    alone = {feature for sample in first if len(sample.features) == 1 for feature in sample.features}
    assert alone >= {"i8", "bf16", "constant b", "dynamic a rows", "dynamic result columns"}


def test_a_whole_name_selects_one_subject_and_a_prefix_several():
    assert [subject.name for subject in select(STAGES, ["canonicalize/slice"])] == ["canonicalize/slice"]
    assert len(select(STAGES, ["canonicalize/slice-of-reduce_"])) == 6
    with pytest.raises(InputError, match=r"no subject begins with 'conv'.*linalg/"):
        select(STAGES, ["conv"])
