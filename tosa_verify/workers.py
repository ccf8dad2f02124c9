"""Runs work in other processes, which is what makes a time limit hold when a solver ignores its own."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import Future, as_completed
from dataclasses import dataclass
from types import TracebackType
from typing import Any, TypeVar

import pebble

from tosa_verify.errors import InputError

Outcome = TypeVar("Outcome")
# Told the number of finished steps, the number known so far, and the name of the last one finished.
Progress = Callable[[int, int, str], None]
# A worker gets this long past its limit to say by itself where it was.
_GRACE_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Lost:
    """Stands for the outcome of work that did not finish."""

    reason: str


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Workers:
    """A pool for the length of a `with` block. After Ctrl-C it is `interrupted`, and all further work is lost."""

    def __init__(self, jobs: int | None, timeout: float, progress: Progress | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"the number of jobs must be at least 1, not {jobs}")
        self._jobs = jobs or os.cpu_count() or 1
        self._timeout, self._progress = timeout, progress
        self._pool: Any = None
        self._finished = self._known = 0
        self.interrupted = False

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._pool is not None:
            self._pool.stop()
            self._pool.join()

    def map(
        self, function: Callable[..., Outcome], work: Sequence[tuple[str, tuple[Any, ...]]]
    ) -> list[Outcome | Lost]:
        """`function(*arguments)` for each named piece of work, in order."""
        futures: dict[Future[Outcome], int] = {}
        self._known += len(work)
        try:
            if work and not self.interrupted:
                self._schedule(function, work, futures)
                for future in as_completed(futures):
                    self._finished += 1
                    if self._progress:
                        self._progress(self._finished, self._known, work[futures[future]][0])
        except KeyboardInterrupt:
            self.interrupted = True
        finished = {position: self._outcome(future) for future, position in futures.items() if future.done()}
        return [finished.get(position, Lost("interrupted")) for position in range(len(work))]

    def supervise(self, function: Callable[..., Outcome], *arguments: Any) -> Outcome | Lost:
        """Runs, in this process, a function that hands its heavy work to `map`."""
        try:
            return Lost("interrupted") if self.interrupted else function(*arguments)
        except KeyboardInterrupt:
            self.interrupted = True
            return Lost("interrupted")

    def _schedule(
        self,
        function: Callable[..., Any],
        work: Sequence[tuple[str, tuple[Any, ...]]],
        futures: dict[Any, int],
    ) -> None:
        if self._pool is None or not self._pool.active:  # a worker that dies while idle can break a pool
            pebble.CONSTS.sleep_unit = 0.01  # its default of 0.1 s would be most of a small check
            self._pool = pebble.ProcessPool(self._jobs, initializer=_ignore_interrupts)
        for position, (_, arguments) in enumerate(work):
            futures[
                self._pool.schedule(function, args=list(arguments), timeout=self._timeout + _GRACE_SECONDS)
            ] = position

    def _outcome(self, future: Future[Outcome]) -> Outcome | Lost:
        try:
            return future.result()
        except TimeoutError:
            return Lost(f"the time limit of {self._timeout:g} s ran out")
        except pebble.ProcessExpired as error:
            return Lost(f"the worker process died (exit code {error.exitcode})")
        except InputError:
            raise
        except Exception as error:  # one failure must not cost the verdicts of the others
            return Lost(f"internal error, please report it: {type(error).__name__}: {error}")
