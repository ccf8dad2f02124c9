"""The command line. This file imports next to nothing, so that Ctrl-C is handled from the start."""

from __future__ import annotations

import signal
import sys

INTERRUPTED = 130


def main() -> None:
    interrupted = False

    def on_interrupt(number: int, frame: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, on_interrupt)
    try:
        from tosa_verify.cli.app import invoke

        status = invoke(sys.argv[1:])
    except KeyboardInterrupt:
        interrupted = True
    except Exception:
        # An extension module that is interrupted while it loads raises an error of its own.
        if not interrupted:
            sys.excepthook(*sys.exc_info())
            print("tosa-verify: internal error, please report it", file=sys.stderr)
        status = 3  # Python's own 1 would read as "refuted"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if interrupted:
        print("tosa-verify: interrupted", file=sys.stderr)
    sys.exit(INTERRUPTED if interrupted else status)
