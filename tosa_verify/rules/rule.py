"""A rule: a function that builds a source and its replacement, and what is expected of it."""

from __future__ import annotations

import inspect
import itertools
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tosa_verify.display import ShownAsHtml
from tosa_verify.errors import InputError, Location
from tosa_verify.ir import Spec, TensorType
from tosa_verify.kernel.problem import Problem
from tosa_verify.results import Verdict
from tosa_verify.rules.builder import RuleBuilder, Tensor
from tosa_verify.rules.formula import Formula
from tosa_verify.symbolic.terms import lift

RuleFunction = Callable[..., Any]
_made: ContextVar[list[tuple[Rule, str]]] = ContextVar("made")


@contextmanager
def recording() -> Iterator[list[tuple[Rule, str]]]:
    """Lists each rule that is made, with the file being run. Reusing a function's name thus loses no rule."""
    token = _made.set([])
    try:
        yield _made.get()
    finally:
        _made.reset(token)


def blame(error: BaseException, file: str, context: str) -> InputError:
    """`error` as a message about the innermost line of `file` that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    cause = error.message if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    if isinstance(error, AttributeError) and error.name:
        offered = getattr(error.obj, "__all__", None) or [n for n in dir(error.obj) if not n.startswith("_")]
        cause += "".join(f". Did you mean {name}?" for name in get_close_matches(error.name, offered, n=1))
    if not frames:
        return InputError(f"{context}: {cause}", Location(file, 1))
    return InputError(
        f"{context}: {cause}",
        Location(file, frames[-1].lineno or 1),
        frames[-1].line and f"    {frames[-1].line}",
    )


@dataclass(frozen=True)
class Case:
    """A rule, built for one choice of its `cases`."""

    arguments: Mapping[str, Any]
    problem: Problem
    formulas: Mapping[str, Formula]

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.arguments.items())


@dataclass(frozen=True, eq=False)
class Rule(ShownAsHtml):
    """Made by the `rule` decorator, whose arguments these are."""

    name: str
    function: RuleFunction = field(repr=False)
    expect: Verdict | Mapping[str, Verdict] = "proved"
    cases: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    spec: str | None = None
    level: str | None = None
    extensions: tuple[str, ...] = ()
    assume_finite: bool = False

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    def expected(self, spec: str = "1.0") -> Verdict:
        return self.expect if isinstance(self.expect, str) else self.expect.get(self.spec or spec, "proved")

    def formulas(self, spec: str = "1.0") -> dict[str, Formula]:
        """The formulas that the rule names with `r.formula`, in its first case."""
        return dict(self._build(spec)[0].formulas)

    @property
    def _location(self) -> Location:
        code = inspect.unwrap(getattr(self.function, "func", self.function)).__code__
        return Location(code.co_filename, code.co_firstlineno)

    def _build(self, spec: str = "1.0", assume_finite: bool = False) -> list[Case]:
        edition = Spec(self.spec or spec, self.level, self.extensions)
        choices = itertools.product(*self.cases.values())
        try:
            return [
                self._case(dict(zip(self.cases, c, strict=True)), edition, assume_finite) for c in choices
            ]
        except (Exception, SystemExit) as error:
            failure = blame(error, self._location.file, f"in rule {self.name}")
            if failure.excerpt is None:
                failure.location = self._location
            raise failure from error

    def _case(self, arguments: Mapping[str, Any], spec: Spec, assume_finite: bool) -> Case:
        builder = RuleBuilder(spec)
        with builder._active():
            pair = self.function(builder, **arguments)
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError("a rule ends with `return source, replacement`")
        sides = [[side] if isinstance(side, Tensor) else side for side in pair]
        if not all(isinstance(side, list | tuple) and side for side in sides):
            raise InputError("the source and the replacement are each a tensor, or a list of tensors")
        source, target = (builder._graph(Path(self.name).name, side, self._location) for side in sides)
        types = [value.type for value in source.inputs if isinstance(value.type, TensorType)]
        problem = Problem(
            self.name,
            source,
            target,
            tuple(tuple(map(lift, kind.shape or ())) for kind in types),
            spec,
            tuple(builder._parameters.values()),
            tuple(builder._assumptions),
            assume_finite or self.assume_finite,
        )
        return Case(arguments, problem, builder._formulas)


def rule(
    name: str,
    *,
    expect: Verdict | Mapping[str, Verdict] = "proved",
    cases: Mapping[str, Sequence[Any]] | None = None,
    spec: str | None = None,
    level: str | None = None,
    extensions: Sequence[str] = (),
    assume_finite: bool = False,
) -> Callable[[RuleFunction], Rule]:
    """Makes a rule of a function that takes a RuleBuilder and returns `(source, replacement)`.

    `expect` is "proved" or, for a known fault, "refuted"; or one of them for each spec version. `cases` lists
    values for the function's other arguments, and the rule must hold for every combination. `spec` fixes the
    version, whichever is asked for. `level="8K"` adds that level's limits to both sides. `extensions` names
    departures from the specification: "dilation" and "inexact-division".
    """
    if not isinstance(name, str) or not name:
        raise InputError('a rule needs a name: write @rule("family/name")')
    verdicts = expect if isinstance(expect, Mapping) else {"1.0": expect}
    for version, verdict in verdicts.items():
        Spec(version, level, tuple(extensions))
        if verdict not in ("proved", "refuted"):
            raise InputError(f"a rule is expected to be 'proved' or 'refuted', not {verdict!r}")
    Spec(spec or "1.0")
    for argument, values in (cases or {}).items():
        if isinstance(values, str) or not values:
            raise InputError(f"cases[{argument!r}] must list at least one value")
    listed = {argument: tuple(values) for argument, values in (cases or {}).items()}

    def decorate(function: RuleFunction) -> Rule:
        made = Rule(name, function, expect, listed, spec, level, tuple(extensions), assume_finite)
        frames = (frame.f_code for frame, _ in traceback.walk_stack(inspect.currentframe()))
        _made.get([]).append(
            (made, next((code.co_filename for code in frames if code.co_name == "<module>"), ""))
        )
        return made

    return decorate
