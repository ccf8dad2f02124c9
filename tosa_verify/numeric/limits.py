"""How much the executor holds in memory, and how long its loops run."""

from __future__ import annotations

import time
from math import prod

from tosa_verify.errors import InputError, Location

ELEMENT_LIMIT = 2**27  # elements of one whole tensor
GATHER_LIMIT = 2**23  # elements that `probe` pulls from one tensor
FOCUS_LIMIT = 2**25  # elements of a whole tensor that `probe` hands to a loop of which it runs a few trips
CHUNK = 2**20  # elements of a temporary array, where an op is computed piece by piece
TRIP_LIMIT = 2**16  # trips of all the loops of one run whose length depends on data
LOOP_WORK_LIMIT = 2**35  # operations on elements, by one loop and those in it: a few minutes
WORK_OF_AN_OP = 2_000  # what it costs to run an op at all, in operations on elements


class TooLarge(InputError):
    """The work needs a tensor beyond the executor's limits."""


class PastDeadline(Exception):
    """A run was given up between two ops, since the time limit had run out. It says nothing of the program."""


def check_deadline(deadline: float | None) -> None:
    """`deadline` is a value of `time.monotonic()`."""
    if deadline is not None and time.monotonic() > deadline:
        raise PastDeadline


def check_size(shape: tuple[int, ...], what: str, location: Location | None = None) -> None:
    if prod(shape) > ELEMENT_LIMIT:
        raise TooLarge(
            f"{what} has shape {list(shape)}, which is {prod(shape):,} elements; "
            f"the executor's limit is {ELEMENT_LIMIT:,}",
            location,
        )
