import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tosa_verify import InputError, audit
from tosa_verify.auditing.planning import Planner
from tosa_verify.cli.app import invoke

FAULTY, SOUND = "canonicalize/negate-of-negate", "shape/transpose"


@pytest.fixture
def briefly(monkeypatch):
    """Leaves out the random waves, which these tests of what is done with a finding do not need."""
    for wave in ("survey", "variations"):
        monkeypatch.setattr(Planner, wave, lambda _: [])


@pytest.fixture
def command(briefly, tool, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = invoke(["audit", "--opt", tool("mlir-opt-22"), "--out", "out", "-j1", *words])
        return status, *capsys.readouterr()

    return run


def test_every_format_names_the_fault(command):
    status, output, _ = command(FAULTY, "--format", "json", "--junit", "junit.xml", "--html", "page.html")
    report = json.loads(output)
    (fault,) = report["faults"]
    assert (status, report["exit_status"], report["format_version"], report["llvm"]) == (1, 1, 1, 22)
    assert fault["counterexample"]["replayed"] and Path(fault["file"]).is_file()
    assert (report["results"][0]["name"], report["results"][0]["verdict"]) == (fault["key"], "refuted")
    assert [case.get("name") for case in ElementTree.parse("junit.xml").iterfind(".//failure/..")] == [
        fault["key"]
    ]
    assert FAULTY in Path("page.html").read_text()


def test_a_notebook_shows_findings_and_coverage_as_text(briefly, tool, tmp_path):
    report = audit(tool("mlir-opt-22"), tmp_path / "<script>", subjects=[FAULTY], jobs=1)
    shown = report._repr_html_()
    assert "1 fault and 0 drifts" in shown and "not covered" in shown
    assert "&lt;script&gt;" in shown and "<script>" not in shown


def test_a_sound_subject_passes_and_the_report_claims_no_proof(command):
    status, output, _ = command(SOUND)
    assert status == 0 and "evidence, not proof" in output and output.splitlines()[-1].startswith("ok:")
    assert not Path("out").exists()
    assert json.loads(command(SOUND, "--format", "json", "--html", "page.html")[1])["results"] == []
    page = Path("page.html").read_text()
    assert "evidence, not proof" in page and SOUND in page and '">proved</span>' not in page


def test_a_baseline_accepts_what_it_lists_and_changes_only_on_request(command):
    baseline, others = Path("known.json"), [f"{FAULTY}: crash", "linalg/conv2d: crash"]
    baseline.write_text(json.dumps({"format_version": 1, "accepted": others}))
    before = baseline.read_text()
    status, output, _ = command(FAULTY, "--baseline", "known.json")
    assert (status, baseline.read_text()) == (1, before)
    assert f"but not found\n  {others[0]}\n\n" in output

    assert command(FAULTY, "--baseline", "known.json", "--update-baseline")[0] == 0
    found, *_, kept = json.loads(baseline.read_text())["accepted"]
    assert found.startswith(f"{FAULTY}: wrong value") and kept == others[1]
    status, output, _ = command(FAULTY, "--baseline", "known.json")
    assert status == 0 and f"accepted  {found}" in output
    assert len(list(Path("out").iterdir())) == 1


def coverage(command, *words):
    return json.loads(command("--format", "json", *words)[1])["coverage"]


def test_shards_together_do_what_one_run_does(command):
    whole = coverage(command, "shape/logical_and", "shape/logical_or", "scf/abs")
    parts = [
        coverage(command, "shape/logical_and", "shape/logical_or", "scf/abs", "--shard", f"{n}/2")
        for n in (1, 2)
    ]
    assert all(parts) and sorted(parts[0] + parts[1], key=str) == sorted(whole, key=str)


def test_a_seed_gives_other_cases_and_a_budget_more(command):
    (plain,), (seeded,) = coverage(command, "scf/abs"), coverage(command, "canonicalize/abs", "--seed", "1")
    assert seeded != coverage(command, "canonicalize/abs")[0]
    (longer,) = coverage(command, "scf/abs", "--budget", "4")
    assert sum(longer["cases"].values()) > sum(plain["cases"].values())


def test_a_baseline_of_the_first_release_accepts_what_it_accepted(tool, tmp_path):
    sample = Path(__file__).parents[1] / "data/formats/baseline-1.json"
    subjects = ["canonicalize/slice-of-concat", "linalg/avg_pool2d", "shape/transpose_conv2d"]
    report = audit(tool("mlir-opt-22"), tmp_path, subjects=subjects, baseline=sample, jobs=1)
    assert not report.stale
    assert {fault.subject for fault in report.faults if fault.accepted} == set(subjects)
    # That release did not try this type.
    assert [fault.needs for fault in (*report.faults, *report.drift) if not fault.accepted] == [("i64",)]


def test_an_incomplete_audit_leaves_the_baseline_alone(command):
    status, _, errors = command("linalg/fully_connected", "--baseline", "known.json", "--update-baseline")
    assert status == 3 and "not updated" in errors and not Path("known.json").exists()


def test_no_file_in_the_folder_is_overwritten(briefly, tool, tmp_path):
    first = Path(audit(tool("mlir-opt-22"), tmp_path, subjects=[FAULTY], jobs=1).faults[0].file)
    text = first.read_text()
    first.write_text("my notes")
    second = Path(audit(tool("mlir-opt-22"), tmp_path, subjects=[FAULTY], jobs=1).faults[0].file)
    assert (first.read_text(), second.read_text()) == ("my notes", text)


@pytest.mark.parametrize(
    ("words", "content", "message"),
    [
        (["--baseline", "missing.json"], "", "cannot read missing.json"),
        (["--baseline", "file", "--update-baseline"], "my notes", "file:1:1: not valid JSON"),
        (["--baseline", "file"], '{"format_version": 2, "accepted": []}', "upgrade tosa-verify"),
        (["--baseline", "file"], '{"format_version": 1, "accepted": [1]}', "accepted[0] cannot be 1"),
        (["--baseline", "file", "--junit", "file"], "{}", "not overwritten"),
        (["--update-baseline"], "", "no baseline to update"),
        (["--out", "file"], "my notes", "is not a folder"),
        (["--opt", "./missing"], "", "cannot run ./missing"),
        (["--pass", "no-such-pass"], "", "cannot run no-such-pass"),
        (["--pass", "--cse 'a"], "", "cannot split the flags"),
        (["--shard", "3/2"], "", "I from 1 to N"),
        (["--shard", "half"], "", "not of the form I/N"),
        (["--shard", "2/2", SOUND], "", "nothing to audit"),
        (["--budget", "nan"], "", "a positive number of seconds"),
        (["lineage/"], "", "no subject begins with 'lineage/'"),
    ],
)
def test_bad_input_is_refused_before_any_work(command, words, content, message):
    Path("file").write_text(content)
    status, output, errors = command(*words)
    assert (status, output, Path("file").read_text()) == (2, "", content)
    assert message in errors


def test_a_build_older_than_the_writer_knows_is_refused(tmp_path):
    opt = tmp_path / "old-opt"
    opt.write_text("#!/bin/sh\necho 'LLVM version 14.0.6'\n")
    opt.chmod(0o755)
    with pytest.raises(InputError, match="the oldest that can be audited is 15"):
        audit(opt, tmp_path / "out")


@pytest.mark.parametrize(("meaning", "faults"), [("tosa.ceil(x)", 0), ("tosa.floor(x)", 1)])
def test_a_pass_to_a_dialect_of_ones_own(briefly, wrapped, tmp_path, meaning, faults):
    file = tmp_path / "npu.py"
    lines = "from tosa_verify import Dialect, tosa", 'npu = Dialect("npu")', "@npu.op"
    file.write_text("\n".join([*lines, f"def up(x): return {meaning}"]))
    opt = wrapped('output = output.replace("tosa.ceil", "npu.up")')
    report = audit(opt, tmp_path / "out", passes=["cse"], subjects=["cse/ceil"], jobs=1, dialects=[file])
    assert len(report.faults) == faults
    for fault in report.faults:
        assert f"tosa-verify check --dialect {file} %s -" in Path(fault.file).read_text()
    assert faults or report.coverage[0].cases["proved"]
