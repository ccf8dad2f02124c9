import os
import signal
import sys
import time

import pytest

from tests.mlir.helpers import VERSIONS, opt
from tosa_verify.errors import InputError
from tosa_verify.mlir import OptResult, llvm_version, pipeline_flags, run_opt, split_pipeline
from tosa_verify.mlir.opt import complaint


def python(code, text="", timeout=30):
    return run_opt(sys.executable, text, ["-c", code], timeout)


def test_text_goes_in_and_comes_out():
    result = python("import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())", "größe" * 100_000)
    assert (result.outcome, result.output) == ("ok", "größe" * 100_000)


def test_flags_reach_no_shell():
    result = run_opt(sys.executable, "", ["-c", "import sys; print(sys.argv[1])", "$HOME; a"], 30)
    assert result.output == "$HOME; a\n"


@pytest.mark.parametrize(
    ("code", "outcome", "returncode"),
    [
        ("raise SystemExit('no')", "failed", 1),
        ("import os; os.kill(os.getpid(), 9)", "crashed", -9),
        ("raise SystemExit(134)", "crashed", -6),
    ],
)
def test_outcomes(code, outcome, returncode):
    result = python(code, "unread" * 100_000)
    assert (result.outcome, result.returncode) == (outcome, returncode)


def spawning(fifo, then):
    """A program whose child holds `fifo` open for as long as it lives."""
    child = f"subprocess.Popen(['sleep', '60'], stdout=open({str(fifo)!r}, 'w'))"
    return f"import os, subprocess, sys, time; {child}; {then}; time.sleep(60)"


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "alive")
    descriptor = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    yield tmp_path / "alive", descriptor
    os.close(descriptor)


def assert_no_writer_is_left(descriptor):
    start = time.monotonic()
    os.set_blocking(descriptor, True)
    assert os.read(descriptor, 1) == b""
    assert time.monotonic() - start < 30


def test_a_time_out_ends_the_children_too(fifo):
    result = python(spawning(fifo[0], "print('slow', file=sys.stderr, flush=True)"), timeout=2)
    assert (result.outcome, result.stderr) == ("timed out", "slow\n")
    assert_no_writer_is_left(fifo[1])


def test_an_interrupt_ends_the_children_too(fifo):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        python(spawning(fifo[0], f"sys.stdin.read(); os.kill({os.getpid()}, {signal.SIGINT:d})"))
    signal.signal(signal.SIGINT, previous)
    assert_no_writer_is_left(fifo[1])


def test_endless_output_is_cut_off(fifo, monkeypatch):
    monkeypatch.setattr("tosa_verify.mlir.limits.MAX_FILE_BYTES", 100_000)
    assert python("print('x' * 99_999)").outcome == "ok"
    result = python(spawning(fifo[0], "[print('x' * 999) for _ in iter(int, 1)]"))
    assert (result.outcome, result.output) == ("printed too much", "") and "100,000 bytes" in result.stderr
    assert_no_writer_is_left(fifo[1])


def test_only_the_start_and_the_end_of_a_long_message_are_kept(monkeypatch):
    monkeypatch.setattr("tosa_verify.mlir.opt._MESSAGE_BYTES", 10)
    result = python("import sys; print('first', 'x' * 10**6, 'last', file=sys.stderr); print('done')")
    assert (result.outcome, result.output) == ("ok", "done\n")
    assert result.stderr.startswith("first") and result.stderr.endswith("last\n") and len(result.stderr) <= 20


WARNINGS = "<stdin>:1:1: warning: old\n  op\n  ^\n" * 30
DUMP = "// -----// IR Dump After A (a) //----- //\nmodule {\n" + '  cf.assert %c, "error: no"\n' * 50 + "}\n"


@pytest.mark.parametrize(
    "cause",
    [
        "/models/a.py:3:8: error: failed to legalize\n  %0 = tosa.add\n       ^",
        f"loc({'a' * 5000}): error: failed to legalize",
        "LLVM ERROR: out of memory",
        "opt: Casting.h:578: auto cast(): Assertion `isa<To>(Val)' failed.",
    ],
    ids=["diagnostic", "long location", "fatal", "assertion"],
)
@pytest.mark.parametrize("noise", [WARNINGS, DUMP], ids=["warnings", "dump"])
def test_nothing_hides_the_cause_of_a_failure(cause, noise):
    shown = complaint(OptResult("failed", "", f"{noise}{cause}\n{noise}", 1), "a.mlir").splitlines()
    assert len(shown) == len(cause.splitlines()) + 1 and "more lines" in shown[-1]
    assert shown[0].endswith(cause.splitlines()[0][-25:]) and len(shown[0]) < 1000


def test_a_long_message_without_an_error_is_shown_by_its_end():
    assert "gave up" in complaint(OptResult("failed", "", f"{WARNINGS}gave up", 1), "a.mlir")


def test_a_program_that_cannot_run(tmp_path):
    (tmp_path / "plain").write_text("text")
    with pytest.raises(InputError, match="No such file"):
        run_opt(tmp_path / "missing", "", [], 1)
    with pytest.raises(InputError, match="Permission denied"):
        run_opt(tmp_path / "plain", "", [], 1)
    with pytest.raises(InputError, match="names no LLVM version"):
        llvm_version(sys.executable)


@pytest.mark.parametrize("llvm", VERSIONS)
def test_passes_one_by_one_equal_the_pipeline(tool, llvm):
    program = tool(f"mlir-opt-{llvm}")
    assert llvm_version(program) == llvm
    text = """func.func @f(%a: tensor<2xf32>) -> tensor<2xf32> {
      %0 = "tosa.abs"(%a) : (tensor<2xf32>) -> tensor<2xf32>
      return %0 : tensor<2xf32>
    }"""
    flags = pipeline_flags("tosa-to-linalg,canonicalize{max-iterations=3 top-down=true}", llvm)
    whole = opt(program, text, *flags)
    steps = split_pipeline(flags)
    assert len(steps) == 2
    for step in steps:
        text = opt(program, text, *step)
    assert "linalg.generic" in text
    assert text == whole


@pytest.mark.parametrize(
    ("flags", "steps"),
    [
        ([], []),
        (
            ["--cse", "--verify-each=0", "-a=b=1"],
            [["--cse", "--verify-each=0"], ["-a=b=1", "--verify-each=0"]],
        ),
        (["--load-pass-plugin", "x.so", "--a"], [["--a", "--load-pass-plugin", "x.so"]]),
        (
            ["-p", "m(a, f(b{x=1,2 y={p(q)}}, c), d)"],
            [
                [f"--pass-pipeline={single}"]
                for single in ("m(a)", "m(f(b{x=1,2 y={p(q)}}))", "m(f(c))", "m(d)")
            ],
        ),
        (
            ["--transform-preload-library=x", "--cse", "--transform-interpreter"],
            [["--cse"], ["--transform-preload-library=x", "--transform-interpreter"]],
        ),
        (
            ["-p", "m(transform-preload-library{x}, transform-interpreter)"],
            [["--pass-pipeline=m(transform-preload-library{x},transform-interpreter)"]],
        ),
        (['--pass-pipeline=m(a{x="},"})'], [['--pass-pipeline=m(a{x="},"})']]),
    ],
)
def test_split_pipeline(flags, steps):
    assert split_pipeline(flags) == steps


@pytest.mark.parametrize("pipeline", ["m(a", "m(a))", "m(a{)", "m(a})"])
def test_an_unbalanced_pipeline(pipeline):
    with pytest.raises(InputError, match="do not balance"):
        split_pipeline([f"--pass-pipeline={pipeline}"])


MODULE = "module {\n  func.func @f() {\n    return\n  }\n}\n"


def test_notices_around_the_output_are_left_out():
    chatty = (
        "import sys; print('INFO: version 2'); sys.stdout.flush()\n"
        "print(sys.stdin.read(), file=open(sys.argv[2], 'w') if sys.argv[1:] else sys.stdout); print('done.')"
    )
    assert python(chatty, MODULE).output == MODULE


def test_a_file_never_replaces_what_a_script_made_of_the_output():
    filtering = (
        "import sys; text = sys.stdin.read(); print('INFO: version 2')\n"
        "open(sys.argv[2], 'w').write(text) if sys.argv[1:] else print(text.replace('@f', '@g'))"
    )
    assert "@g" in python(filtering, MODULE).output
