"""Runs users' Python files: those with rules, and those with dialects."""

from __future__ import annotations

import importlib
import os
import runpy
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError, Location
from tosa_verify.ir.dialect import Dialect
from tosa_verify.rules.branching import watching
from tosa_verify.rules.containment import Overdue, contained
from tosa_verify.rules.rule import blame
from tosa_verify.smt.options import DEFAULT_TIMEOUT

# A dialect, or a Python file that defines some.
DialectSource = Dialect | str | Path


def run_file(path: Path, what: str, timeout: float) -> dict[str, Any]:
    """The names that the file defines. It may import its neighbours. `what` is its kind, for an error."""
    file, folder = str(path), str(path.parent.resolve())
    loaded = set(sys.modules)
    sys.path.insert(0, folder)
    try:
        if b"sympy" in path.read_bytes():  # it can only be watched once it is there
            importlib.import_module("sympy")
        with contained(timeout), watching(Path(folder)):
            return runpy.run_path(file, run_name=path.stem)
    except SyntaxError as error:
        excerpt = error.text and f"{error.text.rstrip()}\n{' ' * ((error.offset or 1) - 1)}^"
        raise InputError(
            error.msg, Location(error.filename or file, error.lineno or 1, error.offset or 0), excerpt
        ) from None
    except (Exception, SystemExit, Overdue) as error:
        failure = blame(error, file, f"the {what} file failed")
        failure.location = failure.location or Location(file, 1)
        raise failure from error
    finally:
        sys.path.remove(folder)
        # Another folder may have a neighbour of the same name.
        for name in set(sys.modules) - loaded:
            if str(Path(getattr(sys.modules[name], "__file__", None) or "").parent) == folder:
                del sys.modules[name]


def _distinct(sources: Sequence[DialectSource]) -> list[Dialect | Path]:
    if isinstance(sources, Dialect | str | os.PathLike):
        raise InputError("`dialects` is a list, of Dialect values or of Python files")
    found: dict[object, Dialect | Path] = {}
    for source in sources:
        if isinstance(source, Dialect):
            found.setdefault(source, source)
        elif not isinstance(source, str | os.PathLike):
            raise InputError(f"expected a Dialect or its file, not a {type(source).__name__}")
        elif not Path(source).is_file():
            raise InputError(f"{source}: no such file")
        elif Path(source).suffix != ".py":
            raise InputError(f"{source} is not a Python file, which a dialect is defined in")
        else:
            found.setdefault(Path(source).resolve(), Path(source))
    return list(found.values())


def _dialects_in(module: ModuleType) -> list[Dialect]:
    return [item for item in vars(module).values() if isinstance(item, Dialect)]


def _as_module(path: Path, timeout: float) -> ModuleType:
    module = ModuleType(path.stem)
    vars(module).update(run_file(path, "dialect", timeout))
    if not any(dialect.definitions for dialect in _dialects_in(module)):
        raise InputError(f'{path} defines no op; write npu = Dialect("npu"), and @npu.op above a function')
    return module


def _checked(dialects: Iterable[Dialect]) -> tuple[Dialect, ...]:
    distinct = tuple(dict.fromkeys(dialects))
    BUILT_IN.extended(distinct)  # which raises for an op that is defined twice
    return distinct


@contextmanager
def importable_dialects(
    sources: Sequence[DialectSource], timeout: float = DEFAULT_TIMEOUT
) -> Iterator[tuple[Dialect, ...]]:
    """Runs each file once. Meanwhile, other files can import it by its name."""
    dialects: list[Dialect] = []
    added: list[str] = []
    try:
        for source in _distinct(sources):
            if isinstance(source, Dialect):
                dialects.append(source)
                continue
            module = _as_module(source, timeout)
            dialects += _dialects_in(module)
            if sys.modules.setdefault(source.stem, module) is module:
                added.append(source.stem)
        yield _checked(dialects)
    finally:
        for name in added:
            sys.modules.pop(name, None)


def load_dialects(sources: Sequence[DialectSource], timeout: float = DEFAULT_TIMEOUT) -> tuple[Dialect, ...]:
    with importable_dialects(sources, timeout) as dialects:
        return dialects
