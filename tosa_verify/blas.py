"""Keeps numpy's BLAS to one thread in the workers, which already fill the cores.

Its threads would multiply with the workers, and the rounding of a large product depends on their number.
"""

from __future__ import annotations

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

_THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")
_starts_with_one = False


def start_with_one_thread() -> None:
    """For a process that is ours alone, before it imports numpy.

    Otherwise BLAS starts a thread for each core as it loads. That is a tenth of a small check, and on a large
    machine their buffers alone pass a `ulimit -v` of 1 GB.
    """
    global _starts_with_one
    if "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
        _starts_with_one = True


def one_thread() -> AbstractContextManager[object]:
    """Processes that are forked within this block have one thread. After it, the caller has its own back."""
    return nullcontext() if _starts_with_one else _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    import numpy  # noqa: F401 - the controller sees only the libraries that are loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
