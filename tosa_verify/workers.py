"""Runs work in forked processes, which is what makes a time limit hold when a solver ignores its own.

A worker inherits the list of work and is sent only positions in it. So work need not be picklable, but
outcomes must be. Importing `multiprocessing` and a pool built on it would be a third of a small check.
"""

from __future__ import annotations

import gc
import os
import selectors
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import field
from types import TracebackType
from typing import Any, NamedTuple, TypeVar

from tosa_verify import blas
from tosa_verify.channel import Channel
from tosa_verify.display import NotebookProgress
from tosa_verify.errors import InputError
from tosa_verify.frozen import frozen
from tosa_verify.lifeline import Lifeline

Outcome = TypeVar("Outcome")
Work = Sequence[tuple[str, tuple[Any, ...]]]
# Told the number of finished steps, the number known so far, and the name of the last one finished.
Progress = Callable[[int, int, str], None]
# A worker gets this long past its limit to say by itself where it was.
_GRACE_SECONDS = 1.0
# A piece of work shows its own steps after this long, and then no more often than this.
_STEP_SECONDS = 0.5
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# A proof makes many small objects that all stay alive, so frequent collections would only go through them again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
OUT_OF_MEMORY = "ran out of memory; give it more, or try fewer --jobs"
_WORDS_FOR_NO_MEMORY = ("Cannot allocate memory", "failed to map segment", "out of memory")
# While it waits for a worker, the parent redraws a notebook's progress this often.
_TICK_SECONDS = 1.0
_keeps_partial_results = ContextVar("keeps_partial_results", default=False)


@contextmanager
def keeping_partial_results() -> Iterator[None]:
    """Within this block, Ctrl-C makes `prove`, `check` and the like return a report that is `interrupted`.

    The command line wants that, to print what was finished. Elsewhere Ctrl-C raises KeyboardInterrupt as usual,
    so that it also stops the caller's loop or a notebook's Run All.
    """
    token = _keeps_partial_results.set(True)
    try:
        yield
    finally:
        _keeps_partial_results.reset(token)


def pass_on_interrupt() -> None:
    """For code that has caught KeyboardInterrupt: raises it again, unless the caller keeps partial results."""
    if not _keeps_partial_results.get():
        raise KeyboardInterrupt from None


@frozen
class Lost:
    """Stands for the outcome of work that did not finish."""

    reason: str
    seconds: float = field(default=0.0, compare=False)  # how long it ran


class _Step(NamedTuple):
    done: int
    total: int
    name: str


def _usable_cores() -> int:
    """A container or `taskset` may allow fewer than the machine has. macOS has no such limit."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_out_of_memory(error: BaseException) -> bool:
    """Only Python and numpy raise MemoryError. The system, its loader of libraries and Z3 each have their own words."""
    return isinstance(error, MemoryError) or any(words in str(error) for words in _WORDS_FOR_NO_MEMORY)


def _about_the_limit() -> str:
    """Native code that is refused memory may crash, or fail in any other way."""
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return ""
    return f"; it may have run out of memory, which `ulimit -v` limits to {limit // 10**6:,} MB"


def _internal_error(error: BaseException) -> Lost:
    if is_out_of_memory(error):
        return Lost(OUT_OF_MEMORY)
    return Lost(f"internal error, please report it: {type(error).__name__}: {error}{_about_the_limit()}")


def _death(exit_code: int) -> Lost:
    if exit_code == -signal.SIGKILL:  # which is how Linux ends the largest process when memory runs out
        return Lost(f"the worker process was killed, most likely because it {OUT_OF_MEMORY}")
    return Lost(f"the worker process died (exit code {exit_code}){_about_the_limit()}")


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # it is missing, broken or closed
            stream.flush()


def _steps_to(channel: Channel) -> Progress:
    last = time.monotonic()

    def progress(done: int, total: int, name: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _STEP_SECONDS:
            last = time.monotonic()
            channel.send(_Step(done, total, name))

    return progress


def _serve(channel: Channel, function: Callable[..., Any], work: Work, with_progress: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    gc.freeze()  # a collection would touch, and so copy, every inherited page
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    while True:
        _, arguments = work[channel.receive()]
        try:
            outcome = function(*arguments, **({"progress": _steps_to(channel)} if with_progress else {}))
            _flush()
            channel.send(outcome)
        except InputError as error:
            _flush()
            channel.send(error)
        except BaseException as error:  # one failure must not cost the verdicts of the others
            _flush()
            channel.send(_internal_error(error))


class _Worker:
    """A process, and the position and deadline of the piece of work that it has."""

    def __init__(self, serve: Callable[[Channel], None], inherited: Mapping[int, object]) -> None:
        requests, replies, self._lifeline = os.pipe(), os.pipe(), Lifeline()
        self.channel = Channel(replies[0], requests[1], inherited)
        far_side = Channel(requests[0], replies[1], inherited)
        self.position, self.start, self.deadline, self.last_step = 0, 0.0, 0.0, ""
        _flush()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                self.channel.close()
                self._lifeline.let_go()
                serve(far_side)
            finally:
                os._exit(1)
        self._lifeline.tie(self._pid)
        far_side.close()

    def give(self, position: int, seconds: float) -> None:
        self.position, self.start, self.last_step = position, time.monotonic(), ""
        self.deadline = self.start + seconds
        with suppress(BrokenPipeError):  # its death shows when its reply is read
            self.channel.send(position)

    def end(self) -> int:
        """Its exit code."""
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)
        self.channel.close()
        self._lifeline.close()
        try:
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        except ChildProcessError:  # SIGCHLD is ignored, so nothing was left to wait for
            return -signal.SIGKILL


class Workers:
    """Maps functions over work. Without `progress`, long work shows its own in a notebook.

    Ctrl-C ends the workers. Under `keeping_partial_results` this is then `interrupted`, and further work is lost.
    Each worker has one BLAS thread, unless `with_threads`.
    """

    def __init__(
        self,
        jobs: int | None,
        timeout: float,
        progress: Progress | None = None,
        *,
        with_threads: bool = False,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"the number of jobs must be at least 1, not {jobs}")
        self._jobs = jobs or _usable_cores()
        self._blas_limit = nullcontext if with_threads else blas.one_thread
        self._inherited: dict[int, object] = {}
        self._in_notebook = NotebookProgress()
        self._timeout, self._progress = timeout, progress or self._in_notebook
        self._running: dict[int, _Worker] = {}  # by the descriptor of their replies
        self._finished = self._known = 0
        self.interrupted = False

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._end_all()

    def map(
        self,
        function: Callable[..., Outcome],
        work: Work,
        *,
        with_progress: bool = False,
        inherited: Iterable[object] = (),
    ) -> list[Outcome | Lost]:
        """`function(*arguments)` for each named piece of work, in order.

        With `with_progress`, `function` also gets the keyword `progress`, to tell of its own steps.
        Where an outcome holds one of the `inherited` objects, it gets the caller's own and no copy.
        """
        outcomes: list[Any] = [Lost("interrupted")] * len(work)
        self._known += len(work)
        self._inherited = {id(each): each for each in inherited}
        try:
            if not self.interrupted:
                with self._blas_limit():
                    self._drive(
                        lambda channel: _serve(channel, function, work, with_progress), work, outcomes
                    )
        except KeyboardInterrupt:
            self.interrupted = True
        finally:
            self._end_all()
            self._inherited = {}
            self._in_notebook.clear()
        if self.interrupted:
            pass_on_interrupt()
        for outcome in outcomes:
            if isinstance(outcome, InputError):
                raise outcome
        return outcomes

    def _drive(self, serve: Callable[[Channel], None], work: Work, outcomes: list[Any]) -> None:
        if self._progress is self._in_notebook:
            self._in_notebook(self._finished, self._known, "")
        waiting, allowed = list(reversed(range(len(work)))), self._timeout + _GRACE_SECONDS
        while waiting or self._running:
            while waiting and len(self._running) < self._jobs:
                self._start(serve).give(waiting.pop(), allowed)
            worker, message = self._next_message()
            name = work[worker.position][0]
            if isinstance(message, _Step):
                self._show_step(name, message)
                continue
            if isinstance(message, Lost):
                message = Lost(message.reason, time.monotonic() - worker.start)
            outcomes[worker.position] = message
            if worker in self._running.values():
                if waiting:
                    worker.give(waiting.pop(), allowed)
                else:
                    self._end(worker)
            self._finished += 1
            self._progress(self._finished, self._known, name)

    def _show_step(self, name: str, step: _Step) -> None:
        if self._known == 1:
            self._progress(step.done, step.total, f"{name}: {step.name}")
        else:
            self._progress(self._finished, self._known, f"{name}: {step.done}/{step.total} {step.name}")

    def _next_message(self) -> tuple[_Worker, Any]:
        """A step or an outcome. A worker that has died or run out of time is ended, and its outcome lost."""
        worker = min(self._running.values(), key=lambda each: each.deadline)
        left = worker.deadline - time.monotonic()
        with selectors.PollSelector() as selector:
            for descriptor in self._running if left > 0 else [worker.channel.incoming]:
                selector.register(descriptor, selectors.EVENT_READ)
            while not (ready := selector.select(min(left, _TICK_SECONDS))):
                if (left := worker.deadline - time.monotonic()) <= 0:
                    break
                self._in_notebook.redraw()
        if not ready:
            self._end(worker)
            return worker, Lost(
                f"the time limit of {self._timeout:g} s ran out{worker.last_step}. --timeout raises the limit"
            )
        worker = self._running[ready[0][0].fd]
        try:
            message = worker.channel.receive()
            if isinstance(message, _Step):
                worker.last_step = f" after step {message.done} of {message.total}, {message.name}"
            return worker, message
        except EOFError:
            return worker, _death(self._end(worker))
        except Exception as error:
            return worker, _internal_error(error)

    def _start(self, serve: Callable[[Channel], None]) -> _Worker:
        # Held back until the child has its own handlers, and the parent knows of the child.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            worker = _Worker(serve, self._inherited)
            self._running[worker.channel.incoming] = worker
        except OSError as error:
            raise InputError(f"cannot start a worker process: {error.strerror}; try fewer jobs") from None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return worker

    def _end(self, worker: _Worker) -> int:
        return self._running.pop(worker.channel.incoming).end()

    def _end_all(self) -> None:
        for worker in list(self._running.values()):
            self._end(worker)
