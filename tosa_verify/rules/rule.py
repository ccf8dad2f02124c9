"""A rule: a function that builds a source and a target, and what is expected of it."""

from __future__ import annotations

import inspect
import itertools
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from types import FrameType
from typing import Any, get_args

from tosa_verify.display import ShownAsHtml
from tosa_verify.errors import InputError, Location
from tosa_verify.ir import Spec, TensorType
from tosa_verify.ir.spec import EXTENDS
from tosa_verify.kernel.problem import Floats, Problem
from tosa_verify.results import Verdict
from tosa_verify.rules.branching import watching
from tosa_verify.rules.builder import RuleBuilder, Tensor
from tosa_verify.rules.choices import Choices, for_each_choice
from tosa_verify.rules.containment import Overdue, contained
from tosa_verify.rules.formula import Formula
from tosa_verify.rules.origin import CATALOGUE, Home
from tosa_verify.smt.options import DEFAULT_TIMEOUT
from tosa_verify.symbolic.terms import FALSE, lift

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


def checked_floats(floats: Floats) -> Floats:
    if floats not in get_args(Floats):
        raise InputError(f"floats is 'ieee' or 'real', not {floats!r}")
    return floats


class UnfinishedRule(InputError):
    """The rule's own Python ran past the time limit."""


def blame(error: BaseException, file: str, context: str) -> InputError:
    """`error` as a message about the innermost line of `file` that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    kind = UnfinishedRule if isinstance(error, Overdue) else InputError
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, InputError | Overdue):
        cause = error.args[0]
    if isinstance(error, AttributeError) and error.name:
        offered = getattr(error.obj, "__all__", None) or [n for n in dir(error.obj) if not n.startswith("_")]
        cause += "".join(f". Did you mean {name}?" for name in get_close_matches(error.name, offered, n=1))
    if not frames:
        return kind(f"{context}: {cause}", error.location if isinstance(error, InputError) else None)
    return kind(
        f"{context}: {cause}",
        Location(file, frames[-1].lineno or 1),
        frames[-1].line and f"    {frames[-1].line}",
    )


def label_of(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in arguments.items())


@dataclass(frozen=True)
class Case:
    """A rule, built for one choice of its `cases`, ranks and axes. `arguments` has them all."""

    arguments: Mapping[str, Any]
    problem: Problem
    formulas: Mapping[str, Formula]
    ranks: Mapping[str, int] = field(default_factory=dict)
    may_apply: bool = True  # unless the source is evidently illegal, or an assumption evidently false
    skipped: tuple[Mapping[str, Any], ...] = ()  # on a group's first case: the arguments of those left out
    definitions: tuple[str, ...] = ()  # a reliance for each user's op that the rule calls

    @property
    def label(self) -> str:
        return label_of(self.arguments)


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
    floats: Floats = "ieee"
    any_types: bool = False
    _home: Home | None = field(default=None, repr=False)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    def expected(self, spec: str = "1.0") -> Verdict:
        if isinstance(self.expect, str):
            return self.expect
        version = self.spec or spec
        return self.expect.get(version) or self.expect.get(EXTENDS.get(version, version), "proved")

    def formulas(self, spec: str = "1.0") -> dict[str, Formula]:
        """The formulas that the rule names with `r.formula`, in its first case."""
        return dict(self._build(spec)[0].formulas)

    @property
    def _location(self) -> Location:
        code = inspect.unwrap(getattr(self.function, "func", self.function)).__code__
        return Location(code.co_filename, code.co_firstlineno)

    def _build(
        self,
        spec: str = "1.0",
        assume_finite: bool = False,
        floats: Floats = "ieee",
        timeout: float = DEFAULT_TIMEOUT,
        any_types: bool = False,
    ) -> list[Case]:
        groups = self._groups(spec, assume_finite, floats, timeout, any_types)
        return [case for _, cases in groups for case in cases]

    def _groups(
        self,
        spec: str,
        assume_finite: bool,
        floats: Floats,
        timeout: float = DEFAULT_TIMEOUT,
        any_types: bool = False,
    ) -> list[tuple[Mapping[str, Any], list[Case]]]:
        """Each combination of `cases`, with what it comes to at each rank and axis."""
        settings = (
            Spec(self.spec or spec, self.level, self.extensions),
            assume_finite or self.assume_finite,
            self.floats if floats == "ieee" else floats,
            any_types or self.any_types,
        )
        combinations = [
            dict(zip(self.cases, c, strict=True)) for c in itertools.product(*self.cases.values())
        ]
        try:
            return [(arguments, self._group(arguments, timeout, *settings)) for arguments in combinations]
        except (Exception, SystemExit, Overdue) as error:
            failure = blame(error, self._location.file, f"in rule {self.name}")
            failure.location = failure.location or self._location
            raise failure from error

    def _group(
        self, arguments: Mapping[str, Any], timeout: float, *settings: *tuple[Spec, bool, Floats, bool]
    ) -> list[Case]:
        had_sympy = "sympy" in sys.modules
        with contained(timeout), watching():
            cases = list(for_each_choice(lambda choices: self._case(arguments, *settings, choices)))
        if not had_sympy and "sympy" in sys.modules:  # the function imported it, and used it unwatched
            return self._group(arguments, timeout, *settings)
        if not cases:
            raise InputError("there is no rank that has all the axes that it asks for")
        first, *others = [case for case in cases if case.may_apply] or cases[-1:]
        return [
            replace(first, skipped=tuple(case.arguments for case in cases if not case.may_apply)),
            *others,
        ]

    def _case(
        self,
        arguments: Mapping[str, Any],
        spec: Spec,
        assume_finite: bool,
        floats: Floats = "ieee",
        any_types: bool = False,
        choices: Choices | None = None,
    ) -> Case:
        choices = choices or Choices()
        builder = RuleBuilder(spec, choices)
        with builder._active():
            pair = self.function(builder, **arguments)
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError("a rule ends with `return source, target`")
        sides = [[side] if isinstance(side, Tensor) else side for side in pair]
        if not all(isinstance(side, list | tuple) and side for side in sides):
            raise InputError("the source and the target are each a tensor, or a list of tensors")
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
            assume_finite,
            floats=floats,
            is_rule=True,
            any_types=any_types,
        )
        if clash := arguments.keys() & choices.made.keys():
            raise InputError(f"{min(clash)} is in `cases` too; give one of the two another name")
        may_apply = FALSE not in problem.assumptions and builder._illegal.keys().isdisjoint(source.ops)
        return Case(
            {**arguments, **choices.made},
            problem,
            builder._formulas,
            choices.ranks,
            may_apply,
            definitions=tuple(builder._reliances),
        )


def _is_loading(frame: FrameType) -> bool:
    """Whether it runs a file's top level. Code that a launcher passes to `exec` is no file of its own."""
    return frame.f_code.co_name == "<module>" and frame.f_globals.get("__file__") == frame.f_code.co_filename


def _home(module: FrameType | None) -> Home | None:
    """`module` is the frame of the file that was running when a rule was made."""
    name = "__main__" if module is None else str(module.f_globals.get("__name__"))
    if name.startswith(f"{CATALOGUE}."):
        return Home()
    if module is None or name == "__main__" or not Path(module.f_code.co_filename).is_file():
        return None
    return Home(Path(module.f_code.co_filename).resolve())


def rule(
    name: str,
    *,
    expect: Verdict | Mapping[str, Verdict] = "proved",
    cases: Mapping[str, Sequence[Any]] | None = None,
    spec: str | None = None,
    level: str | None = None,
    extensions: Sequence[str] = (),
    assume_finite: bool = False,
    floats: Floats = "ieee",
    any_types: bool = False,
) -> Callable[[RuleFunction], Rule]:
    """Makes a rule of a function that takes a RuleBuilder and returns `(source, target)`.

    `expect` is "proved", "refuted" for a known fault or "unknown" for what is beyond the prover; or one of them
    for each spec version. `cases` lists values for the function's other arguments, and the rule must hold for
    every combination. `spec` fixes the version, whichever is asked for. `level="8K"` adds that level's limits to
    both sides. `extensions` names departures from the specification: "dilation" and "inexact-division".
    `floats="real"` takes all float arithmetic over the reals. `any_types` lets the target use element types
    that the specification does not list for an op.
    """
    if not isinstance(name, str) or not name:
        raise InputError('a rule needs a name: write @rule("family/name")')
    verdicts = expect if isinstance(expect, Mapping) else {"1.0": expect}
    for version, verdict in verdicts.items():
        Spec(version, level, tuple(extensions))
        if verdict not in ("proved", "refuted", "unknown"):
            raise InputError(
                f"a rule is expected to be 'proved' or 'refuted', or else 'unknown', not {verdict!r}"
            )
    checked_floats(floats)
    Spec(spec or "1.0")
    listed = {
        argument: () if isinstance(each, str) else tuple(each) for argument, each in (cases or {}).items()
    }
    for argument, values in listed.items():
        if not values:
            raise InputError(f"cases[{argument!r}] must list at least one value")

    def decorate(function: RuleFunction) -> Rule:
        frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
        module = next(filter(_is_loading, frames), None)
        options = spec, level, tuple(extensions), assume_finite, floats, any_types
        made = Rule(name, function, expect, listed, *options, _home(module))
        _made.get([]).append((made, module.f_code.co_filename if module else ""))
        return made

    return decorate
