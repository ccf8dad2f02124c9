from pathlib import Path

import pytest

import tosa_verify
from tests.cli.samples import HEADER, reversal
from tosa_verify import prove, save_counterexample


@pytest.fixture
def project(pytester):
    pytester.makeini("[pytest]")
    rules = reversal("a/right", 2) + reversal("a/wrong", 1) + reversal("a/known", 1, "expect='refuted'")
    pytester.makepyfile(**{"proofs/mine": HEADER + "import neighbour\n" + rules, "proofs/neighbour": "x = 1"})
    return pytester


@pytest.mark.parametrize("arguments", [["proofs/"], ["proofs/mine.py"], ["-n", "2"]])
def test_each_rule_is_an_item(project, arguments):
    done = project.runpytest_subprocess(*arguments)
    done.assert_outcomes(passed=2, failed=1)
    done.stdout.fnmatch_lines(
        ["*rule a/wrong*", "*but should be*", "*N=2", "FAILED proofs/mine.py::a/wrong*"]
    )


@pytest.mark.parametrize("arguments", [["-k", "right"], ["proofs/mine.py::a/right"]])
def test_selection(project, arguments):
    project.runpytest_subprocess(*arguments).assert_outcomes(passed=1)


def test_time_limit(project):
    done = project.runpytest_subprocess("-k", "wrong", "-o", "tosa_verify_timeout=0.000001")
    done.assert_outcomes(failed=1)
    done.stdout.fnmatch_lines(["*time limit*"])


def test_broken_rules_give_short_errors(project):
    project.makepyfile(**{"proofs/broken": "x = 1\n1 / 0", "proofs/mine": HEADER + reversal("a", "None")})
    done = project.runpytest_subprocess("--continue-on-collection-errors")
    done.assert_outcomes(errors=1, failed=1)
    done.stdout.fnmatch_lines(["*broken.py:2: *ZeroDivisionError*", "*mine.py:*in rule a: TypeError*"])
    done.stdout.no_fnmatch_line("*runpy*")


def test_other_folders_are_named_in_the_configuration(project):
    (project.path / "proofs").rename(project.path / "rules")
    assert project.runpytest_subprocess("--co").ret == pytest.ExitCode.NO_TESTS_COLLECTED
    project.runpytest_subprocess("--co", "-o", "tosa_verify_folders=rules").stdout.fnmatch_lines(
        ["*3 tests*"]
    )


def test_a_saved_case_is_an_item_that_passes_once_its_rule_is_mended(project):
    (result,) = (each for each in prove(project.path / "proofs/mine.py") if each.name == "a/wrong")
    save_counterexample(result.counterexample, project.path / "faults/wrong")
    project.makefile(".json", **{"faults/other/case": "{}"})
    done = project.runpytest_subprocess("faults", "proofs", "-k", "replay")
    done.assert_outcomes(failed=1)
    done.stdout.fnmatch_lines(["*saved case wrong*", "*but should be*"])
    project.makepyfile(**{"proofs/mine": HEADER + reversal("a/wrong", 2)})
    project.runpytest_subprocess().assert_outcomes(passed=2)


def test_a_saved_case_runs_no_file_that_pytest_has_not_collected(pytester):
    rule = pytester.makepyfile(**{"download/rule": HEADER + reversal("a/wrong", 1)})
    save_counterexample(prove(rule)[0].counterexample, pytester.path / "download/case")
    rule.write_text("open('was-run', 'w')")
    done = pytester.runpytest_subprocess()
    done.assert_outcomes(failed=1)
    done.stdout.fnmatch_lines(["*--rule FILE.py*", "*pytest proofs faults"])
    assert not (pytester.path / "was-run").exists()


def test_a_saved_case_tells_apart_two_collected_rules_of_one_name(pytester):
    pytester.makepyfile(**{"proofs/a": HEADER + reversal("same", 2)})
    wrong = pytester.makepyfile(**{"proofs/b": HEADER + reversal("same", 1)})
    save_counterexample(prove(wrong)[0].counterexample, pytester.path / "faults/same")
    pytester.runpytest_subprocess("-k", "replay").stdout.fnmatch_lines(["*but should be*"])


def test_pytest_6_runs_other_tests_and_does_not_skip_rules_in_silence(project, tool, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(tosa_verify.__file__).parents[1]))
    # An editable install leaves its entry point in that folder, and the plugin must not be loaded twice.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytest_6 = [tool("pytest-6"), "-p", "tosa_verify.pytest_plugin"]
    project.makepyfile(**{"tests/test_other": "def test_other(): pass"})
    project.run(*pytest_6, "tests").assert_outcomes(passed=1)
    done = project.run(*pytest_6)
    assert done.ret != 0 and "needs pytest 7 or later" in str(done.stdout) + str(done.stderr)


def test_an_unrelated_project_is_left_alone(pytester):
    test = """
        import sys
        def test_light():
            ours = {m for m in sys.modules if m.startswith("tosa")}
            assert ours == {"tosa_verify", "tosa_verify.display", "tosa_verify.pytest_plugin"}
    """
    pytester.makepyfile(test_light=test, **{"proofs/theorem": "raise SystemExit('was run')"})
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
