"""Finds rules: in the catalogue by the start of their name, and in users' files and folders."""

from __future__ import annotations

import difflib
import importlib
import os
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.rules.origin import CATALOGUE
from tosa_verify.rules.python_files import DialectSource, importable_dialects, run_file
from tosa_verify.rules.rule import Rule, recording
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options

Selector = str | Path | Rule


def _rules_in(namespace: Mapping[str, Any]) -> list[Rule]:
    """Those bound to a name, or listed in a list, tuple or dict that is."""
    found: list[Any] = []
    for item in namespace.values():
        found += (
            item.values() if isinstance(item, dict) else item if isinstance(item, list | tuple) else [item]
        )
    return [item for item in found if isinstance(item, Rule)]


@cache
def _catalogue() -> tuple[Rule, ...]:
    package = importlib.import_module(CATALOGUE)
    modules = [
        importlib.import_module(f"{CATALOGUE}.{found.name}")
        for found in pkgutil.iter_modules(package.__path__)
    ]
    return tuple(
        sorted(
            _distinct(rule for module in modules for rule in _rules_in(vars(module))),
            key=lambda rule: rule.name,
        )
    )


def rules_in_file(path: Path, timeout: float = DEFAULT_TIMEOUT) -> list[Rule]:
    """Runs the file. Every rule made meanwhile by its own code counts."""
    with recording() as made:
        run_file(path, "rule", timeout)
    rules = [rule for rule, origin in made if origin == str(path)]
    if len({rule.name for rule in rules}) < len(rules):
        twin = next(rule for n, rule in enumerate(rules) if rule.name in [other.name for other in rules[:n]])
        raise InputError(f"two rules are called {twin.name}", twin._location)
    return rules


def _select(selector: Selector, loaded: dict[Path, list[Rule]], timeout: float) -> list[Rule]:
    if isinstance(selector, Rule):
        return [selector]
    if not isinstance(selector, str | os.PathLike):
        raise InputError(
            f"expected a rule made with @rule, or its name or file, not a {type(selector).__name__}"
        )
    text, path = str(selector), Path(selector)
    is_path = isinstance(selector, Path) or path.is_file()
    named = [] if is_path else [rule for rule in _catalogue() if rule.name.startswith(text)]
    exact = [rule for rule in named if rule.name == text]
    files = (
        sorted(f for f in path.rglob("*.py") if not any(p.startswith(".") for p in f.relative_to(path).parts))
        if path.is_dir() and text
        else []
    )
    if named and not files:
        return exact or named
    if path.is_file() and path.suffix != ".py":
        raise InputError(f"{text} is not a Python file; to verify MLIR, use check")
    if path.exists():
        rules = []
        for file in filter(Path.is_file, files or [path]):
            if file.resolve() not in loaded:
                loaded[file.resolve()] = rules_in_file(file, timeout)
            rules += loaded[file.resolve()]
        if not rules:
            raise InputError(f"{text} defines no rule; decorate a function with @rule")
        return rules
    if text.endswith(".py") or isinstance(selector, Path):
        raise InputError(f"{text}: no such file")
    names = [rule.name for rule in _catalogue()]
    families = [name.rpartition("/")[0] for name in names]
    nearest = difflib.get_close_matches(text, [*names, *families], 1, 0.4) or [
        name for name in names if text in name
    ]
    raise InputError(
        f"no rule or file is called {text!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else "")
    )


def _distinct(rules: Iterable[Rule]) -> list[Rule]:
    by_name: dict[str, Rule] = {}
    for rule in rules:
        first = by_name.setdefault(rule.name, rule)
        if first is not rule:
            raise InputError(
                f"the name {rule.name} is already that of the rule at {first._location}", rule._location
            )
    return list(by_name.values())


def load_rules(
    *selectors: Selector, timeout: float = DEFAULT_TIMEOUT, dialects: Sequence[DialectSource] = ()
) -> list[Rule]:
    """The rules that these name: a catalogue rule or a prefix of some, a Python file, or a folder of them.

    Without any, the whole catalogue. `timeout` is in seconds, for running each file. A rule's file can import each
    file of `dialects` by its name, wherever that lies.
    """
    Options.checked(timeout, "z3", None)
    loaded: dict[Path, list[Rule]] = {}
    with importable_dialects(dialects, timeout):
        chosen = [rule for selector in selectors for rule in _select(selector, loaded, timeout)]
    return _distinct(chosen) if selectors else list(_catalogue())
