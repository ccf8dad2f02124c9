"""Each op has one home, in `dialects`. Elsewhere, tools go by an op's traits."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.named import NAMED_OPS
from tosa_verify.dialects.tflite import TFL
from tosa_verify.ir.spec import VERSIONS

PACKAGE = Path(__file__).parent.parent / "tosa_verify"
OUTSIDE = [
    path
    for path in sorted(PACKAGE.rglob("*.py"))
    if path.relative_to(PACKAGE).parts[0] not in ("dialects", "mlir")
]
OPS = {*BUILT_IN, *NAMED_OPS, *TFL.definitions, "func.call", "func.return", "linalg.transpose"}
DIALECTS = {name.partition(".")[0] for name in OPS}
FAMILIES = sorted(set(BUILT_IN._families.values()))
# These take the name of the op that they build.
CONSTRUCTORS = {"Op", "_op", "_results", "helper", "expand_named"}


def is_text(node, among):
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value in among


def reads(node, *attributes):
    return any(isinstance(each, ast.Attribute) and each.attr in attributes for each in ast.walk(node))


def names_of_ops(tree):
    """Where the code spells an op's name, or the start of one, other than to build that op or to shorten a label."""
    harmless = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and node.args:
            called = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            if called in (*CONSTRUCTORS, "removeprefix"):
                harmless.update(ast.walk(node.args[0]))
    prefixes = {f"{dialect}." for dialect in DIALECTS}
    for node in ast.walk(tree):
        if is_text(node, OPS | prefixes) and node not in harmless:
            yield node
        elif isinstance(node, ast.Compare) and reads(node, "name", "label", "mnemonic"):
            yield from (each for each in node.comparators if is_text(each, DIALECTS))


def comparisons_of_versions(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare | ast.MatchValue) or (
            isinstance(node, ast.Call) and reads(node.func, "reaches")
        ):
            yield from (each for each in ast.walk(node) if is_text(each, VERSIONS))


@pytest.mark.parametrize("find", [names_of_ops, comparisons_of_versions])
def test_only_dialects_and_mlir_know_an_op_or_a_version_by_name(find):
    found = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}: {node.value}"
        for path in OUTSIDE
        for node in find(ast.parse(path.read_text()))
    ]
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        'op.name == "tosa.add"',
        'TABLE = {"arith.addi": 1}',
        'op.name.startswith("tosa.")',
        'op.label.partition(".")[0] != "tosa"',
        'NAMES = [f"tosa.{name}" for name in names]',
        'spec.version in ("0.30",)',
        'spec.reaches("1.1")',
    ],
)
def test_that_test_sees_each_way_of_writing_it(code):
    assert [*names_of_ops(ast.parse(code)), *comparisons_of_versions(ast.parse(code))]


@pytest.mark.parametrize("module", FAMILIES)
def test_a_dialect_lists_the_ops_of_each_family(module):
    listed = {name for name, home in BUILT_IN._families.items() if home == module}
    assert set(import_module(module).family.ops) == listed
    assert {BUILT_IN[name].name for name in listed} == listed  # which raises if one lacks a meaning


@pytest.mark.parametrize("module", FAMILIES)
def test_the_two_meanings_of_an_op_share_no_code(module):
    """Neither section of a family's file uses what the other defines, or the other's vocabulary."""
    text = Path(import_module(module).__file__).read_text()
    head, symbolic, numeric = map(
        ast.parse,
        text.replace("# --- Numpy kernels", "# --- Symbolic meanings").split("# --- Symbolic meanings"),
    )

    def imported(*packages):
        imports = (node for node in head.body if isinstance(node, ast.ImportFrom))
        wanted = tuple(f"tosa_verify.{package}" for package in packages)
        return {alias.name for node in imports if node.module.startswith(wanted) for alias in node.names}

    def defined(section):
        assigned = (
            node
            for each in section.body
            if isinstance(each, ast.Assign | ast.AnnAssign)
            for node in ast.walk(each)
        )
        return {node.name for node in section.body if hasattr(node, "name")} | {
            node.id
            for node in assigned
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id[0] == "_"
        }

    def used(section):
        nodes = list(ast.walk(section))
        own = {node.arg for node in nodes if isinstance(node, ast.arg)} | {
            node.name for node in nodes if isinstance(node, ast.FunctionDef)
        }
        own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        return {node.id for node in nodes if isinstance(node, ast.Name)} - own

    assert used(symbolic) & (defined(numeric) | imported("numeric")) == set()
    assert used(numeric) & (defined(symbolic) | imported("ops", "scalar", "symbolic")) == set()


def test_a_check_loads_only_the_families_that_it_meets():
    pair = [
        PACKAGE.parent / f"tests/data/cases/reports/tconv-s1-outpad-sign.{side}.mlir"
        for side in ("before", "after")
    ]
    code = (
        "import sys, tosa_verify; from tosa_verify.checking.function import check_function;"
        "from tosa_verify.ir import Spec; from tosa_verify.mlir import read;"
        "from tosa_verify.smt.options import Options;"
        "graphs = [next(iter(read(file)[0].functions.values())) for file in sys.argv[1:]];"
        "check_function(*graphs, Spec(), Options(30)); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code, *pair], text=True).split())
    assert {name.removeprefix("tosa_verify.dialects.") for name in loaded & set(FAMILIES)} <= {
        "tosa.constants",
        "tosa.convolution",
        "tosa.movement",
    }
