"""Disables each side condition of the kernel in turn, and lists those whose loss no test notices.

    python -m benchmarks.side_conditions [--verbose] [TEST ...]

A side condition is a call in `tosa_verify/kernel/` of `require` or of a `require_...`. A condition that is an `and` of
several counts as several, also where a local name or a predicate of the kernel stands for it.

The kernel is imported with a switch around each. Every test runs once with all of them on, which shows the conditions
that it makes fail. Only those tests can notice the loss of a condition, so only they run again with it off. Each run is
a fork of one process, so none sees what another has cached.
"""

from __future__ import annotations

import argparse
import ast
import multiprocessing
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import pytest
from _pytest.runner import runtestprotocol

ROOT = Path(__file__).resolve().parent.parent
KERNEL = ROOT / "tosa_verify" / "kernel"
_SECONDS_FOR_A_TEST = 300


class SideCondition(NamedTuple):
    """`node` is a condition that must have the value `wanted`. With None, it is a call that raises if it rejects."""

    path: Path
    node: ast.expr
    wanted: bool | None

    def __str__(self) -> str:
        text = ast.unparse(ast.UnaryOp(ast.Not(), self.node) if self.wanted is False else self.node)
        return f"{self.path.parent.name}/{self.path.name}:{self.node.lineno}: {text}"


def _called_name(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", None) or getattr(function, "attr", "")


def _definition(name: ast.Name, function: ast.FunctionDef) -> ast.expr | None:
    """The value of a local name that is assigned once, and used nowhere else."""
    nodes = list(ast.walk(function))
    if sum(isinstance(node, ast.Name) and node.id == name.id for node in nodes) != 2:
        return None
    assignments = (node for node in nodes if isinstance(node, ast.Assign))
    return next((each.value for each in assignments if ast.unparse(each.targets[0]) == name.id), None)


def _quantified(node: ast.expr, quantifier: str) -> ast.expr | None:
    """The `c` of `all(c for ...)` or `any(c for ...)`."""
    match node:
        case ast.Call(func=ast.Name(id=name), args=[ast.GeneratorExp(elt=element)]) if name == quantifier:
            return element
    return None


def _conjuncts(node: ast.expr, wanted: bool, function: ast.FunctionDef) -> Iterator[tuple[ast.expr, bool]]:
    """The parts that must each have their value, if `node` is to have the `wanted` one."""
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And if wanted else ast.Or):
        for part in node.values:
            yield from _conjuncts(part, wanted, function)
    elif isinstance(node, ast.BoolOp):
        # `a or (b and c)` is `a or b`, and `a or c`.
        alternatives = [list(_conjuncts(part, wanted, function)) for part in node.values]
        yield from [part for parts in alternatives if len(parts) > 1 for part in parts] or [(node, wanted)]
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield from _conjuncts(node.operand, not wanted, function)
    elif _called_name(node) == "bool":
        yield from _conjuncts(node.args[0], wanted, function)
    elif isinstance(node, ast.Name) and (value := _definition(node, function)):
        yield from _conjuncts(value, wanted, function)
    elif element := _quantified(node, "all" if wanted else "any"):
        yield from _conjuncts(element, wanted, function)
    else:
        yield node, wanted


def find_side_conditions(trees: dict[Path, ast.Module]) -> list[SideCondition]:
    functions = [
        (path, node)
        for path, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
    ]
    predicates = defaultdict(list)
    for path, function in functions:
        if function.returns is not None and ast.unparse(function.returns) == "bool":
            predicates[function.name].append((path, function))
    found: dict[ast.expr, SideCondition] = {}

    def add(path: Path, node: ast.expr, wanted: bool) -> None:
        found[node] = SideCondition(path, node, wanted)
        for home, predicate in predicates.pop(_called_name(node), ()) if wanted else ():
            result = predicate.body[-1].value if isinstance(predicate.body[-1], ast.Return) else None
            parts = list(_conjuncts(result, True, predicate)) if result else []
            for part in parts if len(parts) > 1 else ():
                add(home, *part)

    for path, function in functions:
        for node in ast.walk(function):
            if _called_name(node) == "require":
                for part in _conjuncts(node.args[0], True, function):
                    add(path, *part)
            elif _called_name(node).lstrip("_").startswith("require_"):
                found[node] = SideCondition(path, node, None)
    return sorted(found.values(), key=lambda each: (each.path, each.node.lineno, each.node.col_offset))


class Switches:
    """What the kernel calls in place of each side condition. `failed` has the numbers of those that did not hold."""

    def __init__(self) -> None:
        self.disabled: int | None = None
        self.failed: set[int] = set()

    def __call__(self, number: int, wanted: bool | None, evaluate: Callable[[], Any]) -> Any:
        if number == self.disabled:
            return wanted
        try:
            value = evaluate()
        except Exception:
            self.failed.add(number)
            raise
        if wanted is not None and bool(value) != wanted:
            self.failed.add(number)
        return value


class _AddSwitches(ast.NodeTransformer):
    def __init__(self, conditions: Sequence[SideCondition]) -> None:
        self._switches = {
            each.node: f"__switches__({number}, {each.wanted}, lambda: None)"
            for number, each in enumerate(conditions)
        }

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if node not in self._switches:
            return node
        call = ast.parse(self._switches[node], mode="eval").body
        for part in ast.walk(call):
            ast.copy_location(part, node)
        call.args[-1].body = node
        return call


def import_with_switches(
    trees: dict[Path, ast.Module], conditions: Sequence[SideCondition], switches: Switches
) -> None:
    """From now on these files are imported from their changed trees. Nothing is written to disk."""
    add_switches = _AddSwitches(conditions)

    class Loader(SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            tree = add_switches.visit(trees[Path(self.path).resolve()])
            return compile(tree, self.path, "exec", dont_inherit=True)

        def exec_module(self, module: ModuleType) -> None:
            module.__switches__ = switches
            super().exec_module(module)

    class Finder:
        @staticmethod
        def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
            spec = PathFinder.find_spec(name, path)
            if spec is None or spec.origin is None or Path(spec.origin).resolve() not in trees:
                return None
            spec.loader = Loader(name, spec.origin)
            return spec

    sys.meta_path.insert(0, Finder)


class Experiment:
    """A pytest plugin that runs the collected tests in its own way. `noticed_by` goes by a condition's number."""

    def __init__(self, switches: Switches) -> None:
        self._switches = switches
        self.broken_tests: list[str] = []
        self.noticed_by: dict[int, str] = {}

    def _run(self, test: pytest.Item, disabled: int | None) -> tuple[bool, set[int]]:
        """Whether the test passes, and which conditions fail on the way."""
        processes = multiprocessing.get_context("fork")
        receiver, sender = processes.Pipe(duplex=False)

        def run() -> None:
            self._switches.disabled, self._switches.failed = disabled, set()
            test.repr_failure = lambda *_: ""  # describing a failure takes longer than most tests
            reports = runtestprotocol(test, log=False)
            sender.send((not any(report.failed for report in reports), self._switches.failed))

        process = processes.Process(target=run)
        process.start()
        sender.close()
        try:
            if not receiver.poll(_SECONDS_FOR_A_TEST):
                raise TimeoutError(f"{test.nodeid} does not end")
            return receiver.recv()
        finally:
            process.kill()
            process.join()

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.testsfailed:
            return None  # pytest reports the files that it could not collect
        import z3  # noqa: F401  # once, and not in each fork

        failed_in = {}
        for test in session.items:
            passes, failed_in[test] = self._run(test, None)
            if not passes:
                self.broken_tests.append(test.nodeid)
                del failed_in[test]
        for number in set().union(*failed_in.values()):
            # A test in which little else fails is the likeliest to be about this condition.
            tests = sorted((t for t in failed_in if number in failed_in[t]), key=lambda t: len(failed_in[t]))
            if noticing := next((test for test in tests if not self._run(test, number)[0]), None):
                self.noticed_by[number] = noticing.nodeid
        return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tests", nargs="*", default=[str(ROOT / "tests" / "kernel")], metavar="TEST")
    parser.add_argument(
        "--kernel", type=Path, default=KERNEL, help="the folder whose conditions are disabled"
    )
    parser.add_argument("--verbose", action="store_true", help="also name the test that notices each")
    arguments = parser.parse_args()

    paths = sorted(arguments.kernel.resolve().rglob("*.py"))
    trees = {path: ast.parse(path.read_bytes(), path) for path in paths}
    conditions, switches = find_side_conditions(trees), Switches()
    descriptions = list(map(str, conditions))  # before the trees change
    import_with_switches(trees, conditions, switches)
    experiment = Experiment(switches)
    # To rewrite assertions, pytest would import the package of a plugin by itself, without the switches.
    options = ["-qq", "--assert=plain", "-p", "no:cacheprovider"]
    if status := pytest.main([*options, *arguments.tests], [experiment]):
        return status

    for test in experiment.broken_tests:
        print(f"fails with nothing disabled: {test}")
    for number, description in enumerate(descriptions):
        if number not in experiment.noticed_by:
            print(f"not noticed: {description}")
        elif arguments.verbose:
            print(f"{description}\n    noticed by {experiment.noticed_by[number]}")
    print(f"A test notices the loss of {len(experiment.noticed_by)} of {len(conditions)} side conditions.")
    return int(bool(experiment.broken_tests) or len(experiment.noticed_by) < len(conditions))


if __name__ == "__main__":
    sys.exit(main())
