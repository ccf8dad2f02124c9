"""What a proof attempt comes to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Literal

from tosa_verify.display import ShownAsHtml
from tosa_verify.errors import Location
from tosa_verify.frozen import frozen

if TYPE_CHECKING:
    from tosa_verify.ir import Graph, Spec
    from tosa_verify.numeric.elements import Pattern

Verdict = Literal["proved", "refuted", "invalid", "vacuous", "unknown", "unsupported"]
_EXIT_STATUS = {"proved": 0, "refuted": 1, "invalid": 2, "vacuous": 2, "unknown": 3, "unsupported": 3}

# What a proof may rely on, as `Result.relies_on` words it.
REAL_ARITHMETIC = "float sums and products are taken over the reals"
REGROUPED_SUMS = "a float sum may be added up in any order, in a format at least as wide as its accumulator"
INTERPOLATION = "a bilinear float resize is matched over the reals, since only its error is specified"
ZERO_SUM = "a regrouped sum that is zero may have either sign"
ONE_ZERO = "-0 and +0 count as one value where nothing can tell them apart"
UNWRITTEN = "elements of a result that the source never writes may be anything"
SMALL_SIZES = "arithmetic on sizes does not wrap, as it cannot while each size and parameter is below 2**29"
LEGAL_SIZES = "the dynamic sizes are ones for which the program is legal"
FINITE_INPUTS = "no input is infinite or NaN, and no float overflows"
SIZE_ARGUMENTS = "an index argument that gives a size, an offset or a stride is below 2**29 in magnitude"
WRAPPING_MAPS = "an affine map of the target wraps if it overflows"
SEPARATE_BUFFERS = "argument buffers do not overlap, and nothing else uses them during the call"
# These are followed by a colon and the op or the operand that they are about.
WRAPPING_SUM = "a regrouped integer sum wraps if it overflows"
FINITE_OPERAND = "an operand is finite, so that multiplying it by zero padding changes no sum"
WITHIN_TOLERANCE = "an op is within the tolerance on equal inputs, and such errors can add up"
# The obligation that `prove --recheck` adds to a proved rule.
RECHECK = "a naive encoding agrees at small sizes"
FINITE_HINT = "it differs only on infinite or NaN values; --assume-finite leaves those out"


def kind_of(reliance: str) -> str:
    """The reliance without the op or the operand that it names."""
    return reliance.partition(": ")[0]


@frozen
class Obligation:
    """One thing that had to be shown. `location` is that of the op that it is about."""

    name: str
    verdict: Verdict
    seconds: float = 0.0
    location: Location | None = None


@frozen
class Reproducer:
    """Two concrete programs and the inputs on which they differ: all that a replay needs."""

    source: Graph
    target: Graph
    inputs: tuple[Pattern, ...]
    spec: Spec
    over_reals: bool = field(default=False, kw_only=True)  # how the two were compared
    any_types: bool = field(default=False, kw_only=True)  # whether the target could leave the type tables
    source_is_described: bool = field(default=False, kw_only=True)  # so a report need not list its ops
    # Further files to save, by name: bytes or arrays.
    attachments: Mapping[str, object] = field(default_factory=dict, kw_only=True, compare=False)
    alone: bool = field(default=False, kw_only=True)  # whether the source only stands for "any results"


@frozen
class Counterexample(ShownAsHtml):
    """A case in which the target is wrong, as the executor saw it.

    `kind` is `illegal` (an op of the result breaks a condition), `shape` (a result's shape or type differs)
    or `value`. `message` states the fault with its numbers. For a value, `index` is the first differing
    element of result number `output`. `op` and `location` name the op at fault: the illegal one, or else the
    source op that was wrongly rewritten; `replacement_op` and `replacement_location` then name the op of the
    target that gives the wrong value. `inputs` has a line for each input value that matters, such as
    "%arg0 at [1, 2] is -inf". `case` says which of a rule's cases this is.
    """

    parameters: Mapping[str, int]
    kind: Literal["illegal", "shape", "value"]
    message: str
    obligation: str | None = None
    op: str | None = None
    location: Location | None = None
    output: int | None = None
    index: tuple[int, ...] | None = None
    expected: int | float | None = None
    actual: int | float | None = None
    case: str | None = None
    replayed: bool = True
    reproducer: Reproducer | None = field(default=None, repr=False, compare=False)
    replacement_op: str | None = None
    replacement_location: Location | None = None
    inputs: tuple[str, ...] = ()


@frozen
class Result(ShownAsHtml):
    """The verdict on one rule or one function.

    `reason` says why a verdict is `invalid`, `vacuous`, `unknown` or `unsupported`, or adds a hint to
    `refuted`. `local_counterexample` is for the faulty segment of a larger function, taken alone: it does not
    by itself refute the function, whose inputs may never bring those values about. `stage` is the pass at
    fault, where a pipeline was checked pass by pass. `notes` are remarks on any verdict. A proof guards
    little if the compiler left the function `unchanged`, or if the function `returns_nothing`.
    """

    name: str
    verdict: Verdict
    expected: Verdict = "proved"
    seconds: float = 0.0
    obligations: tuple[Obligation, ...] = field(default=(), repr=False)
    counterexample: Counterexample | None = None
    local_counterexample: Counterexample | None = None
    reason: str | None = None
    location: Location | None = None
    relies_on: tuple[str, ...] = ()
    spec: str = "1.0"
    stage: str | None = None
    notes: tuple[str, ...] = ()
    unchanged: bool = False
    returns_nothing: bool = False

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.expected

    @property
    def exit_status(self) -> int:
        if self.as_expected:
            return 0
        return 1 if self.verdict == "proved" else _EXIT_STATUS[self.verdict]


@frozen
class Report(ShownAsHtml):
    """The results of one command. It is `interrupted` if Ctrl-C left some of them `unknown`."""

    results: Sequence[Result]
    spec: str = "1.0"
    interrupted: bool = False

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: int | str) -> Result:
        """A result by its position or by its name."""
        return self.results[key] if isinstance(key, int) else {r.name: r for r in self.results}[key]

    @property
    def exit_status(self) -> int:
        """1 if any result calls for it, else 2, else 3, else 0."""
        return min((result.exit_status for result in self.results if result.exit_status), default=0)


def worst(results: Sequence[Result]) -> Result:
    """The one that decides a verdict made of several. The first wins a tie."""
    return min(results, key=lambda result: _EXIT_STATUS[result.verdict] or len(_EXIT_STATUS))
