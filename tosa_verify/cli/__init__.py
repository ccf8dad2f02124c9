"""The command line. This file imports next to nothing, so that Ctrl-C is handled from the start."""

from __future__ import annotations

import gc
import os
import signal
import sys

INTERRUPTED = 128 + signal.SIGINT
# At Python's 700, the collector would go through the modules again and again while they are imported.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    stopped_by = 0

    def stop(number: int, frame: object) -> None:
        """SIGTERM, with which CI cancels a job, is taken as Ctrl-C is. A second one ends us at once."""
        nonlocal stopped_by
        stopped_by = number
        if number == signal.SIGTERM:
            signal.signal(number, signal.SIG_DFL)
        raise KeyboardInterrupt

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        from tosa_verify.cli.app import invoke

        status = invoke(sys.argv[1:])
    except KeyboardInterrupt:
        stopped_by = stopped_by or signal.SIGINT
    except Exception:
        # An extension module that is interrupted while it loads raises an error of its own.
        if not stopped_by:
            sys.excepthook(*sys.exc_info())
            print("tosa-verify: internal error, please report it", file=sys.stderr)
        status = 3  # Python's own 1 would read as "refuted"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if stopped_by:
        print("tosa-verify: interrupted", file=sys.stderr)
        status = 128 + stopped_by
    if sys.argv[1:2] == ["check"]:
        # Taking the interpreter apart is a tenth of a small check, and no user's code can need it here.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)
    gc.freeze()  # spares the collections at exit
    sys.exit(status)
