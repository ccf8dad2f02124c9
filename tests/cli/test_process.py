"""What only a real process shows: signals, pipes, terminals and imports."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.cli.samples import HEADER, PROGRAM, reversal, reversing, script

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def interrupted_after(sign, *arguments, **environment):
    """Presses Ctrl-C, which goes to the whole process group, once a line of standard error holds `sign`."""
    with subprocess.Popen(
        [PROGRAM, *arguments],
        env=os.environ | environment,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **PIPES,
    ) as process:
        assert any(sign in line for line in process.stderr)
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert err.endswith("tosa-verify: interrupted\n") and "Traceback" not in err
    return out


def test_ctrl_c_keeps_finished_verdicts():
    slow = """
from tosa_verify.rules import proving
import time, sys
decide = proving.decide
def dawdle(problem, options):
    time.sleep(100 * (problem.name == "slow"))
    return decide(problem, options)
dawdle.__module__, dawdle.__qualname__ = proving.__name__, "decide"
proving.decide = dawdle
"""
    Path("slow.py").write_text(HEADER + slow + reversal("slow", 2))
    report = json.loads(interrupted_after("[1/2]", "prove", "right.py", "slow.py", "--format", "json"))
    assert report["interrupted"]
    assert [result["verdict"] for result in report["results"]] == ["proved", "unknown"]


@pytest.mark.parametrize("handler", ["raise", "raise ImportError from None"])
def test_ctrl_c_during_an_import(handler):
    Path("site").mkdir()
    Path("site/numpy.py").write_text(
        "import sys, time\ntry:\n    print('importing', file=sys.stderr, flush=True)\n    time.sleep(100)\n"
        f"except KeyboardInterrupt:\n    {handler}\n"
    )
    assert interrupted_after("importing", "check", "before.mlir", "after.mlir", PYTHONPATH="site") == ""


# Holds the pipe `alive` open, as does its child, and gives way to no signal but SIGKILL.
HANG = """
import os, signal, subprocess
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGIO):
    signal.signal(number, signal.SIG_IGN)
alive = os.open("alive", os.O_WRONLY)
{child}
os.write(alive, b"!")
time.sleep(100)
"""
HUNG_COMPILER = HANG.format(child='subprocess.Popen(["sleep", "100"], stdout=alive)')
HUNG_SOLVER = f"""
import time, tosa_verify.cli, tosa_verify.checking.files as files
files.check_function = lambda *_, **__: exec({HANG.format(child="")!r})
tosa_verify.cli.main()
"""


def stopped_while_hung(number, *command):
    """Signals the program alone, as CI does, and waits for all that it started to end."""
    os.mkfifo("alive")
    alive = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **PIPES
    ) as process:
        assert select.select([alive], [], [], 60)[0] and os.read(alive, 1) == b"!"
        process.send_signal(number)
        assert select.select([alive], [], [], 30)[0] and os.read(alive, 1) == b""
        out, err = process.communicate(timeout=30)
    os.close(alive)
    assert "Traceback" not in err
    return process.returncode, out


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("hung", ["compiler", "solver"])
def test_nothing_outlives_a_signal_and_the_report_is_written(number, hung):
    if number == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux ends the children of a process that is killed")
    Path("two.mlir").write_text(reversing(0) + "// -----\n" + reversing(0, name="g"))
    check = ["check", "--format", "json", "-j", "1", "two.mlir"]
    if hung == "compiler":
        command = [PROGRAM, *check, "--opt", script(Path("opt"), HUNG_COMPILER), "--", "--cse"]
    else:
        command = [sys.executable, "-c", HUNG_SOLVER, *check, "two.mlir"]
    status, out = stopped_while_hung(number, *command)
    if number != signal.SIGKILL:
        report = json.loads(out)
        assert status == 128 + number and report["interrupted"]
        found = [(result["name"], result["verdict"], result["reason"]) for result in report["results"]]
        assert found == [("f", "unknown", "interrupted"), ("g", "unknown", "interrupted")]


def test_a_closed_pipe_changes_nothing_else():
    reader, writer = os.pipe()
    os.close(reader)
    command = [PROGRAM, "check", "before.mlir", "before.mlir", "--junit", "r.xml"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"") and Path("r.xml").exists()


def test_a_terminal_gets_a_bar_and_colour():
    Path("odd.py").write_text(HEADER + reversal("[/bold]", 2) + reversal("[/red]", 2))
    screen, terminal = pty.openpty()
    environment = {"TERM": "xterm", "PATH": os.environ["PATH"]}
    with subprocess.Popen(
        [PROGRAM, "prove", "odd.py"], stdout=terminal, stderr=terminal, env=environment
    ) as run:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert run.returncode == 0
    assert b"1/2" in shown and b"[1/2]" not in shown and b"\x1b[1;32mproved" in shown and b"[/bold]" in shown


def imports_of(*arguments, stdin=None):
    command = [sys.executable, "-X", "importtime", "-m", "tosa_verify", *arguments]
    done = subprocess.run(command, input=stdin, **PIPES)
    return done.returncode, {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}


def test_each_command_imports_only_what_it_needs():
    status, modules = imports_of("--help")
    assert status == 0 and "click" in modules and "numpy" not in modules
    status, modules = imports_of(
        "check", "before.mlir", "-", "--save", "x", stdin=Path("after.mlir").read_text()
    )
    assert status == 1 and "numpy" in modules and not modules & {"rich", "sympy", "multiprocessing"}
    status, modules = imports_of("replay", "x")
    assert status == 1 and "numpy" in modules and not modules & {"z3", "cvc5", "sympy"}
