"""SMT-LIB terms, as they are written. Equal ones are shared, and the solver folds those without a variable."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from weakref import WeakValueDictionary

from tosa_verify.smt.backend import Backend, open_backend

BOOL, REAL = "Bool", "Real"
_COMMUTATIVE = frozenset({"bvadd", "bvmul", "fp.add RNE", "fp.mul RNE", "+", "*"})
# What is slow to take apart into bits. A proof often needs only that equal operands give equal results.
_COSTLY = frozenset({"bvmul", "bvsdiv", "bvudiv", "fp.add RNE", "fp.sub RNE", "fp.mul RNE", "fp.div RNE"})
_CHEAP_WITH_LITERAL = frozenset({"bvmul", "fp.add RNE", "fp.sub RNE"})


class Unencodable(Exception):
    """The recheck has no encoding for this."""


class Term:
    """`variables` has a bit for each variable in it. An `unknown` is a variable or an uninterpreted function."""

    __slots__ = ("__weakref__", "age", "args", "head", "sort", "unknown", "variables")

    def __init__(self, head: str, sort: str, args: tuple[Term, ...] = (), *, unknown: bool = False) -> None:
        self.head, self.sort, self.args, self.unknown, self.age = head, sort, args, unknown, next(_ages)
        self.variables = 0
        for arg in args:
            self.variables |= arg.variables

    @property
    def is_literal(self) -> bool:
        return not self.args and not self.unknown

    @property
    def bits(self) -> int:
        return int(self.sort.removeprefix("(_ BitVec ")[:-1])

    @property
    def number(self) -> int | None:
        """The signed value of a literal bit vector."""
        if not self.is_literal or self.head[0] != "#":
            return None
        value = int(f"0{self.head[1:]}", 0)
        return value - (value >> (self.bits - 1) << self.bits)


_ages = itertools.count()
_shared: WeakValueDictionary[tuple[str, str, tuple[Term, ...]], Term] = WeakValueDictionary()


def _term(head: str, sort: str, args: tuple[Term, ...] = (), *, unknown: bool = False) -> Term:
    if (found := _shared.get((head, sort, args))) is None:
        found = _shared[head, sort, args] = Term(head, sort, args, unknown=unknown)
    return found


TRUE, FALSE = _term("true", BOOL), _term("false", BOOL)


@cache
def _calculator() -> Backend:
    return open_backend("z3")


@lru_cache(maxsize=1 << 16)
def _folded(text: str) -> str:
    return _calculator().send(f"(simplify {text})").strip()


def literal(text: str, sort: str) -> Term:
    return _term(_folded(text), sort)


def variable(number: int, sort: str) -> Term:
    made = Term("", sort, unknown=True)
    made.variables = 1 << number
    return made


def function(name: str, sort: str, *args: Term) -> Term:
    """Of which nothing is known."""
    return _term(name, sort, args, unknown=True)


def apply(head: str, sort: str, *args: Term) -> Term:
    if all(arg.is_literal for arg in args):
        return literal(f"({head} {' '.join(arg.head for arg in args)})", sort)
    return _term(head, sort, tuple(in_order(args)) if head in _COMMUTATIVE else args)


def is_float(term: Term) -> bool:
    return term.sort.startswith("(_ FloatingPoint ")


def in_order(terms: Iterable[Term]) -> list[Term]:
    """The same terms come out in the same order."""
    return sorted(terms, key=lambda term: term.age)


def same(head: str, *args: Term) -> Term:
    """An operation whose result has the sort of its operands."""
    return apply(head, args[0].sort, *args)


def holds(head: str, *args: Term) -> Term:
    return apply(head, BOOL, *args)


def _joined(head: str, neutral: Term, absorbing: Term, args: Sequence[Term]) -> Term:
    kept = [arg for arg in dict.fromkeys(args) if arg is not neutral]
    if absorbing in kept:
        return absorbing
    return holds(head, *kept) if len(kept) > 1 else next(iter(kept), neutral)


def both(*args: Term) -> Term:
    return _joined("and", TRUE, FALSE, args)


def either(*args: Term) -> Term:
    return _joined("or", FALSE, TRUE, args)


def no(cond: Term) -> Term:
    return holds("not", cond)


def ite(cond: Term, then: Term, otherwise: Term) -> Term:
    if cond is TRUE or then is otherwise:
        return then
    return otherwise if cond is FALSE else apply("ite", then.sort, cond, then, otherwise)


def script(assertions: Sequence[Term], *, abstract: bool = False) -> str:
    """Names go by first use, so questions that differ only in their variables have one text.

    With `abstract`, costly arithmetic is uninterpreted, and only `unsat` means anything.
    """
    names: dict[Term, str] = {}
    functions: dict[tuple[str, ...], str] = {}
    declarations, bindings = [], []
    pending = list(reversed(assertions))
    while pending:
        term = pending[-1]
        if missing := [arg for arg in term.args if arg not in names]:
            pending += reversed(missing)
            continue
        if pending.pop() in names:
            continue
        names[term] = term.head if term.is_literal else f"t{len(names)}"
        if term.args:
            head, sorts = term.head, " ".join(arg.sort for arg in term.args)
            is_cheap = head in _CHEAP_WITH_LITERAL and any(arg.is_literal for arg in term.args)
            if term.unknown or (abstract and head in _COSTLY and not is_cheap):
                if (key := (head, sorts, term.sort)) not in functions:
                    functions[key] = f"f{len(functions)}"
                    declarations.append(f"(declare-fun {functions[key]} ({sorts}) {term.sort})")
                head = functions[key]
            bindings.append(f"(let (({names[term]} ({head} {' '.join(names[a] for a in term.args)})))")
        elif term.unknown:
            declarations.append(f"(declare-const {names[term]} {term.sort})")
    body = f"(and true {' '.join(names[term] for term in assertions)})"
    return "\n".join([*declarations, "(assert", *bindings, body + ")" * (len(bindings) + 1)])
