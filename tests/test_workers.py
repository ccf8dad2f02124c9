import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import threadpoolctl

import tosa_verify
from tests.cli.samples import HEADER, reversal, reversing, script
from tosa_verify import InputError
from tosa_verify.workers import Lost, Workers, keeping_partial_results


def act(what):
    if what == "hang":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as a solver in native code would
        time.sleep(600)
    if what == "die":
        os._exit(7)
    if what == "be killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if what == "exhaust":
        return bytearray(1 << 60)
    if what == "raise":
        raise ValueError("no luck")
    if what == "refuse":
        raise InputError("bad input")
    return what


def run(*actions, jobs=1, timeout=30, progress=None):
    with Workers(jobs, timeout, progress) as workers:
        return workers.map(act, [(str(action), (action,)) for action in actions])


def test_outcomes_keep_the_order_of_the_work_and_each_is_reported():
    steps = []
    assert run(*range(6), jobs=2, progress=lambda *step: steps.append(step)) == list(range(6))
    assert [step[:2] for step in steps] == [(done, 6) for done in range(1, 7)]
    assert sorted(step[2] for step in steps) == list("012345")


def test_a_worker_that_hangs_costs_only_its_own_outcome():
    assert run(1, "hang", 2, timeout=0.2) == [
        1,
        Lost("the time limit of 0.2 s ran out. --timeout raises the limit"),
        2,
    ]


def test_a_worker_that_dies_or_raises_costs_only_its_own_outcome():
    died, one, raised, two = run("die", 1, "raise", 2)
    assert (one, two) == (1, 2)
    assert "exit code 7" in died.reason
    assert "ValueError: no luck" in raised.reason


def test_a_worker_that_runs_out_of_memory_says_so():
    killed, refused, one = run("be killed", "exhaust", 1)
    assert "ran out of memory" in killed.reason and "ran out of memory" in refused.reason and one == 1


def test_a_crash_under_a_limit_on_memory_names_the_limit(monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda _: (10**9, 10**9))
    (died,) = run("die")
    assert "exit code 7" in died.reason and "`ulimit -v` limits to 1,000 MB" in died.reason


def test_lost_work_says_how_long_it_ran():
    (lost,) = run("hang", timeout=0.01)
    assert lost.seconds >= 1


def test_an_inherited_object_comes_back_as_itself():
    weights, other = np.arange(9), np.arange(9)
    ((same, copy),) = Workers(1, 30).map(lambda: (weights, other), [("both", ())], inherited=[weights])
    assert same is weights and copy is not other and (copy == other).all()


def blas_threads():
    return {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"}


def test_a_worker_has_one_blas_thread_and_the_caller_keeps_its_own():
    with threadpoolctl.threadpool_limits(2):
        own = blas_threads()
        assert Workers(2, 30).map(blas_threads, [("threads", ())]) == [{1} if own else own]
        assert blas_threads() == own


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_command_line_starts_no_blas_threads(tmp_path):
    """That is what lets a check start under `ulimit -v` however many cores there are."""
    (tmp_path / "a.mlir").write_text(reversing(0))
    count = "len(os.listdir(f'/proc/{os.getppid()}/task'))"
    opt = script(tmp_path / "opt", f"import os, sys; sys.exit('threads: ' + str({count}))")
    command = [sys.executable, "-m", "tosa_verify", "check", tmp_path / "a.mlir", "--opt", opt, "--", "--cse"]
    run = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "64"}
    )
    assert "threads: 1\n" in run.stdout


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="there is no CPU affinity")
def test_the_default_number_of_jobs_follows_cpu_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert len(set(Workers(None, 30).map(os.getpid, [("pid", ())] * 4))) == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_an_input_error_reaches_the_caller():
    with pytest.raises(InputError, match="bad input"):
        run("refuse")


def test_after_an_interrupt_finished_work_is_kept_and_the_rest_is_lost():
    def interrupt(*_):
        raise KeyboardInterrupt

    with keeping_partial_results(), Workers(1, 30, interrupt) as workers:
        first = workers.map(act, [("quick", (1,)), *[("queued", (2,))] * 200])
        later = workers.map(act, [("late", (3,))])
    assert workers.interrupted
    assert (first[0], first[-1], later) == (1, Lost("interrupted"), [Lost("interrupted")])


def test_an_interrupt_reaches_a_caller_in_python(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "rule.py").write_text(HEADER + reversal("mine", 2))
    (tmp_path / "a.mlir").write_text(reversing(0))
    (tmp_path / "b.mlir").write_text(reversing(1))
    opt = script(tmp_path / "opt", "import os; os.kill(os.getppid(), 2); time.sleep(30)")
    for call in (
        lambda: tosa_verify.prove(tmp_path / "rule.py", progress=interrupt),
        lambda: tosa_verify.mutate(tmp_path / "rule.py", progress=interrupt),
        lambda: tosa_verify.check(tmp_path / "a.mlir", tmp_path / "b.mlir", progress=interrupt),
        lambda: tosa_verify.check(tmp_path / "a.mlir", opt=opt, flags=["--cse"]),
    ):
        with pytest.raises(KeyboardInterrupt):
            call()


def test_no_worker_outlives_the_block():
    with Workers(1, 30) as workers:
        (pid,) = workers.map(os.getpid, [("pid", ())])
    assert pid != os.getpid()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_work_is_inherited_and_large_outcomes_come_back_whole():
    with Workers(2, 30) as workers:
        assert workers.map(lambda make: make(), [("big", (lambda: b"x" * 10**7,))]) == [b"x" * 10**7]


@pytest.mark.parametrize("fault", [lambda: lambda: 1, sys.exit], ids=["unpicklable", "exit"])
def test_work_that_gives_nothing_to_send_is_lost(fault):
    with Workers(1, 30) as workers:
        lost, kept = workers.map(lambda call: call(), [("a", (fault,)), ("b", (int,))])
    assert "internal error" in lost.reason and kept == 0


def test_long_work_shows_its_steps_and_still_runs_out_of_time(monkeypatch):
    def endless(progress):
        while True:
            progress(3, 9, "tosa.add")

    monkeypatch.setattr("tosa_verify.workers._STEP_SECONDS", 0.05)
    steps = []
    with Workers(1, 0.1, lambda *step: steps.append(step)) as workers:
        (outcome,) = workers.map(endless, [("main", ())], with_progress=True)
    assert "time limit" in outcome.reason and steps[0] == (3, 9, "main: tosa.add")


def test_no_descriptor_is_left_open():
    before = os.listdir("/dev/fd")
    run(1, "die", 2, jobs=2)
    assert os.listdir("/dev/fd") == before


def test_the_number_of_jobs_is_checked():
    with pytest.raises(InputError, match="at least 1"):
        Workers(0, 1)
