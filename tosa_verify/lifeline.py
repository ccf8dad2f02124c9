"""Makes a child process end with this one, even if this one is killed outright."""

from __future__ import annotations

import fcntl
import os
import signal
import sys


class Lifeline:
    """A pipe that is never written to. The child holds `far_end`, and Linux kills it when the pipe closes."""

    def __init__(self) -> None:
        self.far_end, self._near_end = os.pipe()

    def tie(self, process: int) -> None:
        """`process` is as `os.kill` takes it: a negative number stands for a process group."""
        if sys.platform == "linux":
            fcntl.fcntl(self.far_end, fcntl.F_SETOWN, process)
            fcntl.fcntl(self.far_end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(self.far_end, fcntl.F_SETFL, os.O_ASYNC)

    def let_go(self) -> None:
        """For a forked child, whose copy of the near end would keep the pipe open."""
        os.close(self._near_end)

    def close(self) -> None:
        os.close(self._near_end)
        os.close(self.far_end)
