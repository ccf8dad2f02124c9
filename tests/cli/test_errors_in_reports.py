"""No report of an earlier, green run outlives a run that failed."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tosa_verify

REPORTS = ["--junit", "r.xml", "--html", "r.html"]


@pytest.fixture
def green(cli):
    assert cli("check", "before.mlir", "before.mlir", *REPORTS).status == 0


def junit_error():
    root = ElementTree.parse("r.xml").getroot()
    assert (root.get("tests"), root.get("errors")) == ("1", "1")
    return root.find(".//error").text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check before.mlir gone.mlir", "gone.mlir"),
        ("check before.mlir", "give two files"),
        ("check before.mlir after.mlir --timeout soon", "--timeout"),
        ("check before.mlir after.mlir --no-such-option", "--no-such-option"),
        ("prove gone.py", "gone.py"),
        ("prove right.py --save after.mlir/x", "is not a folder"),
        ("audit --out findings --opt no-such-opt", "no-such-opt"),
        ("audit --out findings", "--opt"),
        ("mutate gone.py", "gone.py"),
        ("replay gone", "gone"),
        ("run before.mlir gone.npy -o out.npy", "gone.npy"),
    ],
)
def test_each_requested_report_shows_the_error(cli, green, arguments, words):
    has_page = arguments.split()[0] in ("check", "prove", "audit")
    more = [*REPORTS, "--github-annotations"] if has_page else REPORTS[:2]
    done = cli(*arguments.split(), *more, "--format", "json")
    report = json.loads(done.out)
    assert done.status == report["exit_status"] == 2
    assert words in report["results"][0]["reason"] and words in junit_error()
    if has_page:
        assert "FAILED" in Path("r.html").read_text() and "::error" in done.err


@pytest.mark.parametrize(
    ("error", "words"), [(KeyboardInterrupt, "interrupted"), (KeyError, "internal error")]
)
def test_so_does_an_interrupt_or_a_bug(cli, green, monkeypatch, error, words):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(tosa_verify, "load_rules", fail, raising=False)
    try:
        assert cli("prove", "right.py", *REPORTS).status == 130
    except KeyError:
        assert error is KeyError
    assert words in junit_error() and words in Path("r.html").read_text()


@pytest.mark.parametrize("name", ["model.mlirbc", "model.bin"])
def test_a_mistyped_command_line_costs_no_input(cli, name):
    Path(name).write_bytes(b"ML\xefR")
    assert cli("check", "--junit", name, "after.mlir").status == 2
    assert Path(name).read_bytes() == b"ML\xefR"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_a_report_that_cannot_be_written_does_not_stop_the_others(cli):
    done = cli(
        "check", "before.mlir", "after.mlir", "--junit", "/dev/full", "--html", "r.html", "--save", "faults"
    )
    assert done.status == 2 and "cannot write /dev/full" in done.err and done.out.startswith("refuted")
    assert "but should be" in Path("r.html").read_text() and Path("faults/f/case.json").exists()


def test_a_destination_that_is_refused_shows_in_the_others(cli):
    assert cli("check", "before.mlir", "before.mlir", "--html", ".", "--junit", "r.xml").status == 2
    assert "it is a folder" in junit_error()
