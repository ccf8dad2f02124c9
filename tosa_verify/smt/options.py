"""The limits within which the solver works."""

from __future__ import annotations

import math
from pathlib import Path

from tosa_verify.errors import InputError
from tosa_verify.frozen import frozen

SOLVERS = ("z3", "cvc5")
DEFAULT_TIMEOUT = 60.0


@frozen
class Options:
    """`timeout` is in seconds, for one problem. `dump_smt` is a folder for the solver's queries.

    `most_steps` cuts a search short in the same place on any machine. A step takes about a millisecond.
    """

    timeout: float = DEFAULT_TIMEOUT
    solver: str = "z3"
    dump_smt: Path | None = None
    most_steps: float = math.inf

    @classmethod
    def checked(cls, timeout: float, solver: str, dump_smt: str | Path | None) -> Options:
        """Options as a user gave them."""
        from importlib.util import find_spec

        if not 0 < timeout <= 1e6:
            raise InputError(f"the time limit must be between 0 and 1000000 seconds, not {timeout}")
        if solver not in SOLVERS:
            raise InputError(f"unknown solver {solver!r}; choose from {', '.join(SOLVERS)}")
        if find_spec(solver) is None:
            raise InputError(
                f"{solver} is not installed; run: pip install {'z3-solver' if solver == 'z3' else solver}"
            )
        folder = None if dump_smt is None else Path(dump_smt)
        if folder is not None:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                if any(folder.iterdir()):
                    raise InputError(f"{folder} is not empty, and nothing is overwritten")
            except OSError as error:
                raise InputError(f"cannot write to {folder}: {error.strerror}") from None
        return cls(timeout, solver, folder)
