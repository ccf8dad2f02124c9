"""Makes a pytest item of each rule in a proofs folder, and of each saved counterexample.

pytest loads this file in every project, so the prover is imported only once a rule file is found.
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tosa_verify.rules.rule import Rule

_USES_RULES = pytest.StashKey[dict[Path, bool]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("tosa_verify_folders", "names of folders that hold rules", type="args", default=["proofs"])
    parser.addini("tosa_verify_spec", "version of the TOSA specification", default="1.0")
    parser.addini("tosa_verify_solver", "z3 or cvc5", default="z3")
    parser.addini("tosa_verify_timeout", "seconds for each case of a rule", default="60")


def _holds_rules(folder: Path, config: pytest.Config) -> bool:
    """Another project's `proofs` folder is none of our business, and its files must not be run."""
    known = config.stash.setdefault(_USES_RULES, {})
    if folder not in known:
        files = filter(Path.is_file, folder.rglob("*.py"))
        known[folder] = any(b"tosa_verify" in file.read_bytes() for file in files)
    return known[folder]


def _is_rule_file(path: Path, config: pytest.Config) -> bool:
    if path.suffix != ".py" or path.name in ("conftest.py", "__init__.py"):
        return False
    names, above_project = config.getini("tosa_verify_folders"), config.rootpath.parents
    folders = [folder for folder in path.parents if folder.name in names and folder not in above_project]
    if not folders or any(fnmatch(path.name, pattern) for pattern in config.getini("python_files")):
        return False
    return _holds_rules(folders[-1], config)


def _is_saved_case(path: Path) -> bool:
    """By its neighbour, so that a damaged manifest fails and another project's file is left alone."""
    if path.name != "case.json" or not path.with_name("before.mlir").exists():
        return False
    return not (path.parent.name == "segment" and (path.parent.parent / path.name).exists())


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if _is_saved_case(file_path):
        return _CaseFile.from_parent(parent, path=file_path)
    # For a file that is named on the command line, pytest calls the hook below.
    return None if parent.session.isinitpath(file_path) else _collector(file_path, parent)


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return _collector(module_path, parent)


def _collector(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return _RuleFile.from_parent(parent, path=path) if _is_rule_file(path, parent.config) else None


def _timeout(config: pytest.Config) -> float:
    text = config.getini("tosa_verify_timeout")
    try:
        return float(text)
    except ValueError:
        from tosa_verify.errors import InputError

        raise InputError(f"tosa_verify_timeout must be a number of seconds, not {text!r}") from None


class _CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield _CaseItem.from_parent(self, name="replay")


class _CaseItem(pytest.Item):
    def runtest(self) -> None:
        from tosa_verify.errors import InputError
        from tosa_verify.regression.replaying import replay
        from tosa_verify.report.text import counterexample_lines
        from tosa_verify.report.wording import printable_lines

        try:
            found = replay(self.path.parent)
            failure = counterexample_lines(found) if found else []
        except InputError as error:
            failure = printable_lines(str(error))
        if failure:
            pytest.fail("\n".join(failure), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"saved case {self.path.parent.name}"


class _RuleFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from tosa_verify.errors import InputError
        from tosa_verify.report.wording import printable, printable_lines
        from tosa_verify.rules.loading import rules_in_file

        try:
            rules = rules_in_file(self.path, _timeout(self.config))
        except InputError as error:
            raise self.CollectError("\n".join(printable_lines(str(error)))) from None
        for rule in rules:
            yield _RuleItem.from_parent(self, name=printable(rule.name), rule=rule)


class _RuleItem(pytest.Item):
    def __init__(self, *, rule: Rule, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._rule = rule

    def runtest(self) -> None:
        if failure := self._failure():
            pytest.fail(failure, pytrace=False)

    def _failure(self) -> str | None:
        from tosa_verify.errors import InputError
        from tosa_verify.report.text import detail_lines
        from tosa_verify.report.wording import printable_lines
        from tosa_verify.rules.proving import prove

        spec, solver = (self.config.getini(f"tosa_verify_{key}") for key in ("spec", "solver"))
        jobs = 1 if hasattr(self.config, "workerinput") else None  # xdist fills the cores by itself
        try:
            report = prove(self._rule, spec=spec, solver=solver, timeout=_timeout(self.config), jobs=jobs)
        except InputError as error:
            return "\n".join(printable_lines(str(error)))
        if report.interrupted:
            raise KeyboardInterrupt
        (result,) = report
        return None if result.as_expected else "\n".join([result.verdict, *detail_lines(result)])

    def reportinfo(self) -> tuple[Path, int, str]:
        location = self._rule._location
        return self.path, location.line - 1 if location.file == str(self.path) else 0, f"rule {self.name}"
