"""Judgements, and the rules that make them.

A *judgement* is a statement that has been proved. It cannot be changed, and only a function of the kernel that is
marked with `rule` can make one. A rule takes earlier judgements, its *premises*, and *witnesses*: guesses of the
search that it does not trust. It checks its side conditions with `require`, and returns a `Derivation`.

A judgement keeps its premises, so nothing that they assumed is lost. The last rule of a proof, `theorem.conclude`,
collects the hypotheses of all the judgements that the proof rests on, and checks or reports each one.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import wraps
from typing import Any, Generic, NamedTuple, NoReturn, ParamSpec, TypeVar, overload

from tosa_verify.ir.walking import post_order
from tosa_verify.scalar.terms import Term
from tosa_verify.symbolic.terms import TRUE, Cond

Statement = TypeVar("Statement", covariant=True)
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class Goal(NamedTuple):
    """A question for the solver: does `claim` hold wherever `guard` does?

    A goal that was not proved guides the search for a counterexample. `values` then suggests tensor elements to try.
    """

    name: str
    claim: Cond
    guard: Cond = TRUE
    values: Mapping[Term, int | float] = {}


class Rejected(Exception):
    """A side condition of a rule does not hold, so the rule concludes nothing. A `goal` says where it may fail."""

    def __init__(self, reason: str, goal: Goal | None = None) -> None:
        super().__init__(reason)
        self.reason, self.goal = reason, goal


def require(holds: bool, reason: str, goal: Goal | None = None) -> None:
    """States one side condition of a rule, and raises Rejected if it fails. `reason` says what must hold."""
    if not holds:
        raise Rejected(reason, goal)


class Immutable:
    """A base class for objects that rules trust. Each attribute is set once, by `_set`, and can then not be changed."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        if not cls.__module__.startswith(f"{__package__}."):
            raise TypeError("only the kernel has such classes, since its rules trust them")
        super().__init_subclass__()

    def _set(self, **attributes: object) -> None:
        for name, value in attributes.items():
            assert not hasattr(self, name), name
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")


class Derivation(NamedTuple, Generic[Statement]):
    """What a rule concludes.

    `hypotheses` are the assumptions that this step adds to those of its premises. Each is a choice of the source, a
    reliance, or another problem that is still to be proved. `obligations` are the names under which the report lists
    the step. A statement that `stands_alone` is about a whole problem and has no hypotheses left, so it can be used
    in the proof of another problem.
    """

    statement: Statement
    hypotheses: tuple[Hashable, ...] = ()
    obligations: tuple[str, ...] = ()
    stands_alone: bool = False


class Judgement(Immutable, Generic[Statement]):
    """`statement` holds of the two programs of `context`, given its hypotheses and those of all its premises."""

    __slots__ = ("context", "hypotheses", "obligations", "premises", "statement")
    statement: Statement
    context: object
    premises: tuple[Judgement[Any], ...]
    hypotheses: tuple[Any, ...]
    obligations: tuple[str, ...]

    def __init__(self) -> None:
        raise TypeError("only a rule of the kernel makes a judgement")


def ancestry(roots: Iterable[Judgement[Any]]) -> list[Judgement[Any]]:
    """These judgements and all that they rest on, each once and after its premises."""
    return post_order(roots, lambda judgement: judgement.premises)


def _judgements_among(arguments: Iterable[object]) -> Iterator[Judgement[Any]]:
    """Finds each judgement among a rule's arguments. They all become premises, so a rule cannot forget one."""
    for argument in arguments:
        if isinstance(argument, Judgement):
            yield argument
        elif isinstance(argument, Immutable):
            yield from getattr(argument, "premises", ())
        elif isinstance(argument, Iterator):
            raise TypeError("a rule takes no iterator, since it could not be read twice")
        elif isinstance(argument, Iterable) and not isinstance(argument, str):
            yield from _judgements_among(argument)


@overload
def rule(
    function: Callable[Arguments, Derivation[Statement]],
) -> Callable[Arguments, Judgement[Statement]]: ...
@overload
def rule(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]: ...
def rule(function: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a function as a rule, and turns the `Derivation` that it returns into a judgement.

    The function's first argument must be the `Context` of the proof, or a `Reader` for that context. The rules about
    whole modules, in `calls.py` and `inlining.py`, return no `Derivation`, and their results are passed on as they
    are.
    """
    if not function.__module__.startswith(f"{__package__}."):
        raise TypeError("only the kernel has rules")

    @wraps(function)
    def applied(*arguments: Any, **named: Any) -> Any:
        derived = function(*arguments, **named)
        if not isinstance(derived, Derivation):
            return derived
        require(isinstance(arguments[0], Immutable), "the context or the reader is the kernel's own")
        context = getattr(arguments[0], "context", arguments[0])
        premises = tuple(_judgements_among((*arguments, *named.values())))
        are_about_context = all(premise.context is context or premise.context is None for premise in premises)
        require(are_about_context, "each premise is about these two programs")
        judgement: Judgement[Any] = object.__new__(Judgement)
        judgement._set(
            statement=derived.statement,
            context=None if derived.stands_alone else context,
            premises=() if derived.stands_alone else premises,
            hypotheses=derived.hypotheses,
            obligations=derived.obligations,
        )
        return judgement

    return applied
