"""Makes a pytest item of each rule in a proofs folder, and of each saved counterexample.

pytest loads this file in every project, so the prover is imported only once a rule file is found. For the same
reason it must load under any version of pytest, though collecting needs pytest 7.
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tosa_verify.rules.rule import Rule

_COLLECT_THE_RULE = (
    "--rule is an option of `tosa-verify replay`. Under pytest, keep the rule in a `proofs` folder "
    "and collect that in the same run: pytest proofs faults"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("tosa_verify_folders", "names of folders that hold rules", type="args", default=["proofs"])
    parser.addini("tosa_verify_spec", "version of the TOSA specification", default="1.0")
    parser.addini("tosa_verify_solver", "z3 or cvc5", default="z3")
    parser.addini("tosa_verify_timeout", "seconds for each case of a rule", default="60")


def pytest_configure(config: pytest.Config) -> None:
    is_recent = hasattr(pytest, "version_tuple")  # new in pytest 7, as are the arguments of the hooks below
    config.pluginmanager.register(_Collection(config) if is_recent else _UpgradeAdvice(config))


def _is_saved_case(path: Path) -> bool:
    """By its neighbour, so that a damaged manifest fails and another project's file is left alone."""
    if path.name != "case.json" or not path.with_name("before.mlir").exists():
        return False
    return not (path.parent.name == "segment" and (path.parent.parent / path.name).exists())


class _RuleFolders:
    """Tells which Python files hold rules."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._mentions_us: dict[Path, bool] = {}

    def _holds_rules(self, folder: Path) -> bool:
        """Another project's `proofs` folder is none of our business, and its files must not be run."""
        if folder not in self._mentions_us:
            files = filter(Path.is_file, folder.rglob("*.py"))
            self._mentions_us[folder] = any(b"tosa_verify" in file.read_bytes() for file in files)
        return self._mentions_us[folder]

    def __contains__(self, path: Path) -> bool:
        if path.suffix != ".py" or path.name in ("conftest.py", "__init__.py"):
            return False
        names, above_project = self._config.getini("tosa_verify_folders"), self._config.rootpath.parents
        folders = [folder for folder in path.parents if folder.name in names and folder not in above_project]
        if not folders or any(fnmatch(path.name, pattern) for pattern in self._config.getini("python_files")):
            return False
        return self._holds_rules(folders[-1])


class _Collection:
    """The hooks that collect. They note the rules of each file, which saved cases then replay against."""

    def __init__(self, config: pytest.Config) -> None:
        self._rule_folders = _RuleFolders(config)
        self._rules: dict[Path, list[Rule]] = {}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if _is_saved_case(file_path):
            return _CaseFile.from_parent(parent, path=file_path, collected=self._rules)
        if parent.session.isinitpath(file_path):
            return None  # for a file that is named on the command line, pytest calls the hook below
        return self.pytest_pycollect_makemodule(file_path, parent)

    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Collector | None:
        if module_path not in self._rule_folders:
            return None
        return _RuleFile.from_parent(parent, path=module_path, collected=self._rules)


class _UpgradeAdvice:
    """Under pytest 6, a run that has rules or saved cases must not pass without them. Others are left alone."""

    def __init__(self, config: pytest.Config) -> None:
        self._rule_folders = _RuleFolders(config)

    def pytest_collect_file(self, path: Any) -> None:
        if _is_saved_case(Path(path)) or Path(path) in self._rule_folders:
            raise pytest.UsageError(
                f"tosa-verify needs pytest 7 or later to collect {path}; upgrade, or pass -p no:tosa_verify"
            )


def _timeout(config: pytest.Config) -> float:
    text = config.getini("tosa_verify_timeout")
    try:
        return float(text)
    except ValueError:
        from tosa_verify.errors import InputError

        raise InputError(f"tosa_verify_timeout must be a number of seconds, not {text!r}") from None


class _File(pytest.File):
    def __init__(self, *, collected: dict[Path, list[Rule]], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.collected = collected


class _CaseFile(_File):
    def collect(self) -> Iterator[pytest.Item]:
        yield _CaseItem.from_parent(self, name="replay")


class _CaseItem(pytest.Item):
    parent: _CaseFile

    def runtest(self) -> None:
        from tosa_verify.errors import InputError
        from tosa_verify.regression.against_rule import MissingRule
        from tosa_verify.regression.replaying import replay_case
        from tosa_verify.report.text import counterexample_lines
        from tosa_verify.report.wording import printable_lines

        rules = [rule for of_file in self.parent.collected.values() for rule in of_file]
        try:
            found = replay_case(self.path.parent, rules=rules)
            failure = counterexample_lines(found) if found else []
        except MissingRule as error:
            failure = [*printable_lines(str(error)), _COLLECT_THE_RULE]
        except InputError as error:
            failure = printable_lines(str(error))
        if failure:
            pytest.fail("\n".join(failure), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"saved case {self.path.parent.name}"


class _RuleFile(_File):
    def collect(self) -> Iterator[pytest.Item]:
        from tosa_verify.errors import InputError
        from tosa_verify.report.wording import printable, printable_lines
        from tosa_verify.rules.loading import rules_in_file

        try:
            rules = rules_in_file(self.path, _timeout(self.config))
        except InputError as error:
            raise self.CollectError("\n".join(printable_lines(str(error)))) from None
        self.collected[self.path] = rules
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
        (result,) = report
        return None if result.as_expected else "\n".join([result.verdict, *detail_lines(result)])

    def reportinfo(self) -> tuple[Path, int, str]:
        location = self._rule._location
        return self.path, location.line - 1 if location.file == str(self.path) else 0, f"rule {self.name}"
