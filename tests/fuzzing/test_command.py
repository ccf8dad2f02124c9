"""`python -m fuzzing`."""

import os
import signal
import sys

import pytest

from fuzzing import __main__ as command
from fuzzing.judging import Outcome, Trouble


@pytest.fixture
def fuzz(monkeypatch, capsys):
    """Runs the command on ten pairs, of which the second is a wrong proof. `at_the_fifth` runs in the worker."""

    def run(at_the_fifth):
        def judge(pair, timeout, number):
            if number == 4:
                at_the_fifth()
            return Outcome(
                pair.origin, "proved", 1, Trouble.WRONG_PROOF if number == 1 else None, "", ("", "")
            )

        monkeypatch.setattr(command, "judge", judge)
        monkeypatch.setattr(
            sys, "argv", ["fuzzing", "--count", "10", "--families", "undefined", "--jobs", "1"]
        )
        return command.main(), capsys.readouterr().out

    before = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, before)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_reports_all_that_it_has_judged(fuzz, stop):
    def interrupt():
        os.kill(os.getppid(), stop)
        signal.pause()

    status, output = fuzz(interrupt)
    assert status == 1
    assert "interrupted" in output and "wrong-proof-0-1" in output and "seed 0, 4 pairs" in output


def test_a_pair_that_kills_its_worker_is_found(fuzz):
    _, output = fuzz(lambda: os._exit(1))
    assert "crash-0-4" in output and "seed 0, 10 pairs" in output
