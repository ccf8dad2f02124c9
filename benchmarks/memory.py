"""The peak memory of a command of tosa-verify: all of its processes together, but not a compiler that it runs."""

from __future__ import annotations

import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

_SAMPLING_SECONDS = 0.02


def own_peak(command: Sequence[str]) -> tuple[float, float, str]:
    """Its seconds, its peak in bytes, and its output.

    A worker is forked, so it has the command's own program. A page that processes share counts once (Linux's PSS).
    """
    peak, start = 0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        main = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        while main.poll() is None:
            with suppress(psutil.Error):  # a process has just ended
                workers = [child for child in main.children() if child.exe() == main.exe()]
                peak = max(peak, sum(each.memory_full_info().pss for each in (main, *workers)))
            time.sleep(_SAMPLING_SECONDS)
        output.seek(0)
        return time.perf_counter() - start, peak, output.read()
