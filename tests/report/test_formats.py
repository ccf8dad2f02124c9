import json
import math
import os
import stat
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.cli.samples import DATA, reversing
from tosa_verify import Counterexample, InputError, Location, Obligation, Report, Result, check, load_report
from tosa_verify.report.files import replacing, write_text
from tosa_verify.report.github import workflow_commands
from tosa_verify.report.json_report import to_json
from tosa_verify.report.junit import to_junit
from tosa_verify.report.text import to_text

ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=12)


def everywhere(text, expected=1, actual=2):
    """A report with `text` in each field that a user's text can reach."""
    at = Location(text, 3, 4, text, text)
    found = Counterexample({text: 1}, "value", text, text, text, at, 0, (1, 2), expected, actual, text)
    found = replace(found, replacement_op=text, replacement_location=at, inputs=(text, text))
    obligations = (Obligation(text, "refuted", 0.5, at),)
    refuted = Result(text, "refuted", "proved", 1.5, obligations, found, found, text, at, notes=(text,))
    return Report([refuted, Result(text, "proved", relies_on=(text,)), Result(text, "unknown", reason=text)])


def reloaded(report, folder):
    text = to_json(report)
    json.loads(text, parse_constant=pytest.fail)
    (folder / "r.json").write_text(text)
    return load_report(folder / "r.json")


@given(text=st.text(max_size=12), expected=st.integers() | st.booleans(), actual=st.floats(allow_nan=False))
@example(text="inf", expected=2**70, actual=-math.inf)
def test_json_round_trips(tmp_path, text, expected, actual):
    report = replace(everywhere(text, expected, actual), spec="0.30", interrupted=True)
    assert reloaded(report, tmp_path) == report


def test_nan_round_trips(tmp_path):
    assert math.isnan(reloaded(everywhere("x", math.nan), tmp_path)[0].counterexample.expected)


def test_a_released_report_still_loads_and_keeps_its_fields():
    def paths(item):
        parts = item.items() if isinstance(item, dict) else enumerate(item) if isinstance(item, list) else ()
        return {(key, *rest) for key, part in parts for rest in {(), *paths(part)}}

    file = DATA / "formats/report-1.json"
    report = load_report(file)
    found = report["f"].counterexample
    assert (report.exit_status, found.kind, found.expected, found.location.line) == (1, "value", -math.inf, 2)
    assert paths(json.loads(file.read_text())) <= paths(json.loads(to_json(report)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"format_version": 2, "results": 0}', "format_version 2.*upgrade"),
        ("[]", "no valid format_version"),
        ('{"format_version": 1,\n', "r.json:2:1: not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"format_version": 1}', "results is missing"),
        ('{"format_version": 1, "results": [{"name": "a", "verdict": "ok"}]}', r"results\[0\].verdict"),
        ('{"format_version": 1, "results": [{"name": null, "verdict": "proved"}]}', "name cannot be null"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_reports_are_refused(tmp_path, text, words):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(InputError, match=words):
        load_report(tmp_path / "r.json")


def test_added_fields_and_a_bom_are_passed_over(tmp_path):
    text = '{"format_version": 1, "new": 1, "results": [{"name": "a", "verdict": "proved", "new": []}]}'
    (tmp_path / "r.json").write_text(text, encoding="utf-8-sig")
    assert load_report(tmp_path / "r.json") == Report([Result("a", "proved")])


@given(text=ANY_TEXT)
@example(text="\x1b[2J\r\x00\ud800\ufffe\u202e]]>")
@example(text="x\n::error::forged\nproved")
def test_users_text_stays_text(text):
    report = everywhere(text)
    lines = to_text(report, verbose=True).split("\n")
    assert all(line.isprintable() and not line.strip().startswith("::error") for line in lines)
    assert sum(line.strip().startswith("proved") for line in lines) == 1
    assert len(ElementTree.fromstring(to_junit(report, "check").encode()).findall(".//testcase")) == 3
    assert [line.isprintable() for line in workflow_commands(report)] == [True, True]


def test_junit_tells_failures_from_errors():
    known = Result("known", "refuted", "refuted")
    root = ElementTree.fromstring(to_junit(Report([*everywhere("<script>"), known]), "check"))
    cases = root.findall("testsuite/testcase")
    assert [[part.tag for part in case] for case in cases] == [["failure"], ["system-out"], ["error"], []]
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("4", "1", "1")
    assert cases[0].get("name") == "<script>" and root.find(".//script") is None


def test_junit_has_only_the_attributes_of_the_strict_schema_and_still_names_the_place():
    result = Result("f", "proved", expected="refuted", location=Location("rules.py", 7))
    case = ElementTree.fromstring(to_junit(Report([result]), "prove")).find("testsuite/testcase")
    assert set(case.attrib) == {"name", "classname", "time"} and "rules.py:7" in case.find("failure").text


def test_annotation_marks_the_line_relative_to_the_checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    (tmp_path / "a,b.mlir").touch()
    result = Result(
        "x::y", "invalid", reason="50%\nmore", location=Location(str(tmp_path / "a,b.mlir"), 7, 2)
    )
    (line,) = workflow_commands(Report([result, Result("fine", "proved")]))
    assert line.startswith("::error file=a%2Cb.mlir,line=7,col=2,title=x%3A%3Ay%3A invalid::reason")
    assert "50%25%0A" in line


def test_every_format_shows_the_replacement_its_line_the_inputs_and_the_notes():
    at = Location("<a.mlir after --cse>", 7, 3, text="the line itself")
    found = Counterexample(
        {}, "value", "wrong", replacement_op="tosa.abs", replacement_location=at, inputs=("input 0 is -inf",)
    )
    hollow = Result("g", "proved", notes=("a remark",), unchanged=True, returns_nothing=True)
    report = Report([Result("f", "refuted", counterexample=found), hollow])
    for text in (to_text(report, brief=True), to_junit(report, "check"), "".join(workflow_commands(report))):
        for words in ("tosa.abs at ", "| the line itself", "input 0 is -inf", "a remark"):
            assert words in text
        assert "unchanged" in text and "returns nothing" in text


def test_annotations_stop_at_ten_and_say_so():
    results = [*(Result(f"u{n}", "unknown") for n in range(11)), Result("r", "refuted")]
    *errors, last = workflow_commands(Report(results))
    assert len(errors) == 10 and errors[0].startswith("::error title=r%3A refuted")
    assert last.startswith("::warning") and "10 of 12 failures" in last
    assert len(list(workflow_commands(Report(results[:10])))) == 10


def test_text_marks_a_segment_and_what_a_proof_relied_on():
    refuted, proved, unknown = everywhere("words")
    local = replace(refuted.counterexample, message="result 0 at [1, 2] is 2, but should be 1")
    text = to_text(Report([proved, replace(unknown, local_counterexample=local)]))
    assert "[1] relies on: words" in text and text.endswith("FAILED: 1 proved, 1 unknown (spec 1.0)")
    assert text.index("the segment alone") < text.index("at [1, 2] is 2, but should be 1")
    assert "may never bring these values about" in text


def report_on(folder, before, after):
    (folder / "a.mlir").write_text(before)
    (folder / "b.mlir").write_text(after)
    return to_text(check(folder / "a.mlir", folder / "b.mlir"))


def test_text_prints_tiny_tensors_only(tmp_path):
    text = report_on(tmp_path, reversing(0, "2x1"), reversing(1, "2x1"))
    given, expected, actual = (
        line.split("[")[1].strip("]").split() for line in text.split("\n") if line[-1:] == "]"
    )
    assert given == actual == expected[::-1] != expected
    text = report_on(tmp_path, reversing(0, "90000x90000"), reversing(1, "90000x90000"))
    assert "axis=1 : 90000x90000xi8" in text and len(text) < 1500


def test_text_points_at_the_illegal_op(tmp_path):
    assert "axis=2 : 2x3xi8   <- illegal" in report_on(tmp_path, reversing(0), reversing(2))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "r.xml"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_links_modes_and_pipes_survive_a_write(tmp_path):
    real, link, pipe = (tmp_path / name for name in ("real", "link", "pipe"))
    real.touch(0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert link.is_symlink() and real.read_text() == "new" and stat.S_IMODE(real.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "new")
        assert reader.read() == "new" and pipe.is_fifo()
