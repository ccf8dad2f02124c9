import json
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sympy

from tests.cli.samples import HEADER, reversal, reversing, script
from tosa_verify.cli.app import app
from tosa_verify.cli.progress import working
from tosa_verify.ir.spec import VERSIONS
from tosa_verify.smt.options import DEFAULT_TIMEOUT, SOLVERS


def test_version(cli):
    assert cli("--version").out == f"tosa-verify {version('tosa-verify')}\n"


@pytest.mark.parametrize("command", app.list_commands(None))
def test_help(cli, command):
    done = cli(command, "--help")
    assert done.status == 0 and f"Usage: tosa-verify {command}" in done.out


def test_choices_are_those_of_the_library():
    options = {option.name: option for option in app.get_command(None, "prove").params}
    assert tuple(options["spec"].type.choices) == VERSIONS
    assert tuple(options["solver"].type.choices) == SOLVERS
    assert options["timeout"].default == DEFAULT_TIMEOUT


@pytest.mark.parametrize(
    ("times", "expect", "status", "words"),
    [
        (2, "proved", 0, "ok: 1 proved"),
        (1, "proved", 1, "FAILED: 1 refuted"),
        (1, "refuted", 0, "ok: 1 refuted as expected"),
        (2, "refuted", 1, "FAILED: 1 proved unexpectedly"),
    ],
)
def test_prove_exit_status(cli, times, expect, status, words):
    Path("mine.py").write_text(HEADER + reversal("mine", times, f"expect={expect!r}"))
    done = cli("prove", "mine.py")
    assert done.status == status and words in done.out


def test_json_stands_alone_though_a_rule_prints(cli):
    Path("loud.py").write_text(HEADER + "print('noise')\n" + reversal("loud", 1))
    done = cli("prove", "loud.py", "right.py", "--format", "json", "--github-annotations")
    refuted, proved = json.loads(done.out)["results"]
    assert (refuted["verdict"], proved["verdict"], done.status) == ("refuted", "proved", 1)
    assert refuted["counterexample"]["parameters"] == {"N": 2} and refuted["counterexample"]["replayed"]
    assert "noise" in done.err and "[2/2]" in done.err and "::error file=loud.py,line=" in done.err


def test_expected_refutations_are_brief_only_among_many(cli):
    rules = [reversal(f"known/{n}", 1, "expect='refuted'") for n in range(9)]
    Path("many.py").write_text(HEADER + "".join(rules))
    Path("one.py").write_text(HEADER + rules[0])
    assert "N=2" in cli("prove", "one.py").out
    assert "N=2" not in cli("prove", "many.py").out
    assert cli("prove", "many.py", "wrong.py").out.count("N=2") == 1
    assert cli("prove", "many.py", "-v").out.count("N=2") == 9


def test_listing_proves_nothing(cli):
    done = cli("prove", "wrong.py", "--list")
    assert (done.status, done.out) == (0, "mine/wrong  Reversing changes nothing.\n")
    assert "last = N - 1" in cli("prove", "wrong.py", "--formulas").out
    (listed,) = json.loads(cli("prove", "wrong.py", "--formulas", "--format", "json").out)["rules"]
    size = sympy.Symbol("N")
    assert sympy.sympify(listed["formulas"]["last"], {"N": size}) == size - 1


def test_formulas_are_short_as_text_and_exact_as_json(cli):
    assert "OH = trunc((IH - " in cli("prove", "shape/conv2d", "--formulas").out
    (listed,) = json.loads(cli("prove", "shape/conv2d", "--formulas", "--format", "json").out)["rules"]
    sizes = {"IH": 9, "KH": 3, "dilation_y": 1, "pad_top": 0, "pad_bottom": 0, "stride_y": 2}
    assert sympy.sympify(listed["formulas"]["OH"]).subs(sizes) == 4


def test_check_shows_the_fault_and_its_place(cli):
    done = cli("check", "before.mlir", "after.mlir")
    assert done.status == 1
    assert "tosa.reverse at before.mlir:2" in done.out and 'loc("layer 7")' in done.out
    assert "axis=0 : 2x3xi8" in done.out and "axis=1 : 2x3xi8" in done.out
    assert cli("check", "before.mlir", "before.mlir").status == 0


def test_check_hands_flags_to_the_compiler_untouched(cli):
    body = f"open('flags', 'w').write(repr(sys.argv)); sys.stdin.read(); print({reversing(1)!r})"
    done = cli("check", "before.mlir", "--opt", script(Path("opt"), body), "--", "--pass=$(a b)", "-v")
    assert done.status == 1 and done.out.startswith("refuted")
    assert "'--pass=$(a b)', '-v'" in Path("flags").read_text()


def test_check_warns_that_no_pass_was_named(cli):
    done = cli("check", "before.mlir", "--opt", script(Path("opt"), "print(sys.stdin.read())"))
    assert done.status == 0 and "no pass flag" in done.err


def test_check_says_how_to_write_a_pass_on_functions(cli, tool):
    done = cli("check", "before.mlir", "--opt", tool("mlir-opt-22"), "--", "--tosa-to-linalg-named")
    assert done.status == 2 and "builtin.module(func.func(PASS))" in done.err


def test_every_kind_of_output_at_once(cli):
    files = ["--junit", "new/r.xml", "--html", "pages/r.html", "--save", "faults", "--dump-smt", "smt"]
    assert cli("prove", "wrong.py", "right.py", *files).status == 1
    assert ElementTree.parse("new/r.xml").getroot().get("failures") == "1"
    page = Path("pages/r.html").read_text()
    assert "mine/wrong" in page and "tosa-verify prove wrong.py right.py --junit" in page
    assert [folder.name for folder in Path("faults").iterdir()] == ["mine-wrong"]
    assert any(Path("smt").iterdir())


def test_replay_tells_a_fault_from_its_fix(cli):
    cli("check", "before.mlir", "after.mlir", "--save", "faults")
    done = cli("replay", "faults", "--junit", "r.xml")
    assert done.status == 1 and "but should be" in done.out
    assert done.out.endswith("FAILED: a fault shows in 1 of 1 saved case\n")
    assert ElementTree.parse("r.xml").getroot().get("failures") == "1"
    done = cli("replay", "faults/f", "--after", "before.mlir", "--format", "json")
    assert (done.status, json.loads(done.out)["cases"][0]["outcome"]) == (0, "passes")
    Path("odd.mlir").write_text(reversing(0, op="my.op"))
    assert cli("replay", "faults/f", "--after", "odd.mlir").status == 3
    assert cli("replay", "faults/f", "--after", "gone.mlir").status == 2
    assert cli("replay", "faults", "--junit", "faults/f/case.json").status == 2


def test_replay_takes_the_rules_of_a_mixed_folder_from_the_command_line(cli):
    cli("check", "before.mlir", "after.mlir", "--save", "faults")
    cli("prove", "wrong.py", "--save", "faults")
    Path("wrong.py").write_text(HEADER + "print('was run')\n" + reversal("mine/wrong", 2))
    done = cli("replay", "faults")
    assert "--rule FILE.py" in done.err and "was run" not in done.out + done.err
    done = cli("replay", "faults", "--rule", "right.py", "--rule", "wrong.py", "--format", "json")
    assert [case["outcome"] for case in json.loads(done.out)["cases"]] == ["fails", "passes"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("prove gone.py", "gone.py: no such file"),
        ("prove transpose_conv2d/stridde", "did you mean 'transpose_conv2d/strided'"),
        ("prove right.py --timeout nan", "--timeout"),
        ("prove right.py --jobs 0", "--jobs"),
        ("prove right.py --spec 2", "--spec"),
        ("prove --list --junit r.xml", "prove nothing"),
        ("prove . --junit right.py", "not overwritten"),
        ("prove right.py --junit r --html r", "two outputs"),
        ("prove right.py --junit r --save r", "two outputs"),
        ("prove right.py --junit .", "it is a folder"),
        ("prove right.py --save after.mlir/x", "is not a folder"),
        ("check before.mlir", "give two files"),
        ("check before.mlir gone.mlir", "gone.mlir"),
        ("check before.mlir after.mlir --each-pass", "need --opt"),
        ("check before.mlir --opt x -- cse", "is not a flag"),
        ("check before.mlir after.mlir --opt x", "but not both"),
        ("check before.mlir --opt x --canonicalize", "go after `--`"),
        ("check before.mlir --opt x -- --cse --html=r.html", "--html goes before `--`"),
        ("check before.mlir --opt x -- --cse -o after.mlir", "leave out -o"),
        ("check before.mlir after.mlir --junit ./after.mlir", "is an input"),
        ("replay .", "no saved counterexample"),
        ("frobnicate", "No such command"),
    ],
)
def test_bad_usage_is_refused_before_any_work(cli, arguments, words):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli(*arguments.split())
    assert (done.status, done.out) == (2, "") and words in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_log_gets_few_lines(capfd):
    with working() as progress:
        for done in range(1, 5001):
            progress(done, 5000, "step\n\x1b")
    lines = capfd.readouterr().err.splitlines()
    assert len(lines) == 10 and lines[-1] == r"[5000/5000] step\n\x1b"


@pytest.mark.parametrize("line", ["::error ::forged", "  ::stop-commands::x", "x ##[error]forged"])
def test_no_quoted_text_is_a_command_to_github(cli, line):
    Path("bad.mlir").write_text(f"{line}\n")
    Path("parts.mlir").write_text(f"{line}\n// -----\n" + Path("before.mlir").read_text())
    opt = script(Path("opt"), f"if sys.stdin.read(): sys.exit({line + chr(10) + line!r})")
    Path("named.py").write_text(HEADER + reversal(line, 2))
    for arguments in (
        ["check", "bad.mlir", "after.mlir"],
        ["check", "parts.mlir", "parts.mlir"],
        ["check", "before.mlir", "--opt", opt, "--", "--cse"],
        ["check", "before.mlir", f"--x\n{line}"],
        ["prove", "named.py", "--list"],
    ):
        done = cli(*arguments)
        text = done.out + done.err
        assert line[-5:] in text and "##[" not in text
        assert not any(each.lstrip().startswith("::") for each in text.splitlines())
