"""Keeps Python from deciding, in silence, a question whose answer depends on a rule's parameters."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from tosa_verify.errors import InputError, Location

NO_TRUTH = (
    "a symbolic value is neither true nor false, so Python's if, and, or, not, min, max and chained comparisons "
    "cannot use it. Write where(condition, a, b), the operators &, | and ~, minimum(a, b) or maximum(a, b); "
    "to restrict the rule, r.assume(condition)"
)
_NO_KEY = (
    "a symbolic value cannot be put in a set or a dict, or looked up in one, since Python would compare its "
    "spelling and not its value. Write where(condition, a, b), and (k == 0) | (k == 1) for k in {0, 1}"
)
_NO_SYMPY_EQUALITY = (
    "SymPy's == and != compare spellings, not values. Write sympy.Eq(a, b) or sympy.Ne(a, b), and choose with "
    "where(condition, a, b)"
)
_SYMPY_QUERIES = frozenset(
    f"is_{fact}"
    for fact in [
        "zero",
        "nonzero",
        "positive",
        "nonpositive",
        "negative",
        "nonnegative",
        "even",
        "odd",
        "integer",
        "prime",
    ]
)

_ON_POLYNOMIALS = frozenset(["gcd", "lcm", "gcd_list", "lcm_list", "cofactors", "div", "rem", "quo"])


@dataclass
class _Watch:
    """`folder` is that of a file that is being loaded. It is None while a rule is being built."""

    folder: Path | None
    refusals: list[InputError] = field(default_factory=list)
    # SymPy expressions that the author hashed. That is harmless only in a dict that goes to `subs`.
    keys: list[tuple[Any, Location]] = field(default_factory=list)


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


class SymbolicBranch(InputError):
    """Python asked a question whose answer depends on a parameter."""


def refuse(message: str, kind: type[InputError] = SymbolicBranch) -> NoReturn:
    """Raises, and does so again at the end of the rule if the rule catches it."""
    error, watch = kind(message), _watch.get()
    if watch is not None:
        watch.refusals.append(error)
    raise error


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_ours(frame: FrameType) -> bool:
    return _module(frame).startswith("tosa_verify.") and not _module(frame).startswith("tosa_verify.proofs")


def _author(depth: int = 2) -> FrameType | None:
    """The frame that asks the question, unless that is this package or SymPy at work."""
    asking, watch = sys._getframe(depth), _watch.get()
    if watch is None or _is_ours(asking):
        return None
    frame: FrameType | None = asking
    while frame is not None and not _is_ours(frame):
        if _module(frame).startswith("sympy."):
            return None
        frame = frame.f_back
    return asking if watch.folder in (None, Path(asking.f_code.co_filename).resolve().parent) else None


def _is_building() -> bool:
    watch = _watch.get()
    return watch is not None and watch.folder is None


def refuse_key() -> None:
    """For the `__hash__` of a symbolic value."""
    if _is_building() and _author(depth=3):
        refuse(_NO_KEY)


def _sympy_comparison(original: Callable[..., Any], when_alike: bool) -> Callable[..., Any]:
    def method(self: Any, other: Any, **options: Any) -> Any:
        if _author() and hasattr(other, "_node"):  # a formula answers with a condition
            return other == self if when_alike else other != self
        answer = original(self, other, **options)
        is_value = hasattr(other, "free_symbols") or hasattr(other, "__float__")
        if answer is not when_alike and is_value and _author() and _varies(self, other):
            refuse(_NO_SYMPY_EQUALITY)
        return answer

    return method


def _varies(*expressions: Any) -> bool:
    return any(getattr(expression, "free_symbols", None) for expression in expressions)


def _sympy_truth(self: Any) -> bool:
    if _author() and _varies(self):
        refuse(NO_TRUTH)
    return len(self) > 0 if hasattr(self, "__len__") else True


def _sympy_attribute(self: Any, name: str) -> Any:
    """A query such as `is_zero` answers None where it depends, which Python takes for no."""
    value = object.__getattribute__(self, name)
    if value is None and name in _SYMPY_QUERIES and _author() and _varies(self):
        refuse(f"SymPy cannot tell {name} for all parameters. Write a comparison, and where(condition, a, b)")
    return value


def _sympy_hash(original: Callable[[Any], int]) -> Callable[[Any], int]:
    def method(self: Any) -> int:
        if _is_building() and (frame := _author()) and (watch := _watch.get()) and _varies(self):
            watch.keys.append((self, Location(frame.f_code.co_filename, frame.f_lineno)))
        return original(self)

    return method


def _sympy_substitution(original: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Any, *arguments: Any, **options: Any) -> Any:
        if _author() and (watch := _watch.get()) and arguments and isinstance(arguments[0], Mapping):
            for key in arguments[0]:
                if places := [n for n, (hashed, _) in enumerate(watch.keys) if hashed is key]:
                    del watch.keys[places[-1]]
        return original(self, *arguments, **options)

    return method


def _sympy_predicate(original: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Any, *arguments: Any) -> Any:
        if _author() and _varies(*map(sys.modules["sympy"].sympify, arguments)):
            refuse(
                "SymPy's ask answers None where it depends. Write a comparison, and where(condition, a, b)"
            )
        return original(self, *arguments)

    return method


def _sympy_polynomial(original: Any) -> Any:
    """Each function on polynomials makes one this way, in frames of SymPy's own."""

    def method(kind: type, *arguments: Any) -> Any:
        frame, called, depth = sys._getframe(1), "", 2
        while _module(frame).startswith("sympy.") and frame.f_back is not None:
            frame, called, depth = frame.f_back, frame.f_code.co_name, depth + 1
        if called in _ON_POLYNOMIALS and _author(depth):
            refuse(f"SymPy's {called} is that of polynomials, not of the integers that they stand for")
        return original.__func__(kind, *arguments)

    return classmethod(method)


def _sympy_remainder(original: Any) -> Any:
    """SymPy 1.14 simplifies `2 * (a % 3) % 5` to `2 * (a % 3)**2 % 5`."""
    return classmethod(lambda kind, p, q: None if p.has(kind) else original.__func__(kind, p, q))


@contextmanager
def _sympy_watched() -> Iterator[None]:
    """SymPy answers `==`, `in` and `if` with a plain bool, which nothing later could tell from any other."""
    from sympy import Basic, Expr, Integer, Mod, Number, Poly, Predicate, Rational
    from sympy.core.cache import clear_cache

    wrappers: dict[str, Callable[[Any], Any]] = {
        "__eq__": lambda original: _sympy_comparison(original, True),
        "equals": lambda original: _sympy_comparison(original, True),
        "__ne__": lambda original: _sympy_comparison(original, False),
        "__hash__": _sympy_hash,
        "subs": _sympy_substitution,
        "xreplace": _sympy_substitution,
    }
    patches = [
        (kind, name, wrapper)
        for kind in (Basic, Expr, Number, Rational, Integer)
        for name, wrapper in wrappers.items()
        if name in vars(kind)
    ]
    patches += [
        (Predicate, "__call__", _sympy_predicate),
        (Poly, "new", _sympy_polynomial),
        (Mod, "eval", _sympy_remainder),
    ]
    originals = {(kind, name): vars(kind)[name] for kind, name, _ in patches}
    clear_cache()  # of what was worked out unwatched
    try:
        Basic.__bool__, Basic.__getattribute__ = _sympy_truth, _sympy_attribute
        for kind, name, wrapper in patches:
            setattr(kind, name, wrapper(originals[kind, name]))
        yield
    finally:
        del Basic.__bool__, Basic.__getattribute__
        for (kind, name), original in originals.items():
            setattr(kind, name, original)


def _is_sympy_unwatched() -> bool:
    return "sympy" in sys.modules and "__bool__" not in vars(sys.modules["sympy"].Basic)


@contextmanager
def watching(folder: Path | None = None) -> Iterator[None]:
    """Around a rule's function, or the loading of a file in `folder`. SymPy is watched if it is imported."""
    watch = _Watch(folder)
    token = _watch.set(watch)
    try:
        if _is_sympy_unwatched():
            with _sympy_watched():
                yield
        else:
            yield
    finally:
        _watch.reset(token)
    if watch.refusals:
        raise watch.refusals[0]
    if watch.keys:
        raise InputError(_NO_KEY, watch.keys[0][1])
