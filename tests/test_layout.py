"""The layers of docs/architecture.md, and what the documentation promises."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tosa_verify

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "tosa_verify"
SOURCES = [
    path
    for path in sorted(PACKAGE.rglob("*.py"))
    if path.name not in ("__main__.py",) and path != PACKAGE / "__init__.py"
]


def layers():
    table = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("## ")[0]
    rows = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`([\w.]+)`", row)}


def imports(node):
    if isinstance(node, ast.ImportFrom):
        yield node.module
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    else:
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def layer_of(module, depth):
    """The longest start of the module's name that the table lists."""
    parts = module.split(".")[1:]
    if parts[0] == "dialects" and parts[-1].endswith("samples"):
        return "generating"
    return next(name for name in (".".join(parts[:2]), parts[0]) if name in depth)


def test_imports_point_down():
    depth, wrong = layers(), []
    for path in SOURCES:
        own = layer_of(".".join(path.relative_to(ROOT).with_suffix("").parts), depth)
        modules = imports(ast.parse(path.read_text()))
        used = {layer_of(name, depth) for name in modules if name.startswith("tosa_verify.")}
        wrong += [
            f"{path.name} of {own} imports {name}" for name in used - {own} if depth[name] <= depth[own]
        ]
    assert wrong == []


def test_one_module_imports_the_solvers():
    users = [path.name for path in SOURCES if {"z3", "cvc5"} & set(imports(ast.parse(path.read_text())))]
    assert users == ["backend.py"]


def test_the_catalogue_uses_the_public_api_alone():
    for path in (ROOT / "proofs").glob("*.py"):
        internal = [
            name
            for name in imports(ast.parse(path.read_text()))
            if re.match(r"tosa_verify\.(?!proofs)", name)
        ]
        assert internal == [], path


def test_check_loads_neither_sympy_nor_rich():
    pair = [
        ROOT / f"tests/data/cases/reports/tconv-s1-outpad-sign.{side}.mlir" for side in ("before", "after")
    ]
    code = "import sys, tosa_verify; tosa_verify.check(*sys.argv[1:]); print({'sympy', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, *pair], text=True).strip() == "set()"


def test_a_result_shows_as_html_and_only_then_loads_the_views():
    code = (
        "import sys, tosa_verify; report = tosa_verify.Report(()); print('tosa_verify.explore' in sys.modules);"
        "print('no results' in report._repr_html_())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "True"]


def test_every_public_name_resolves():
    assert all(getattr(tosa_verify, name) is not None for name in tosa_verify.__all__)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: path.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_rule_in_the_readme_is_refuted_and_its_fix_proved(tmp_path):
    code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    (tmp_path / "wrong.py").write_text(code)
    (tmp_path / "right.py").write_text(code.replace("0, 0], 0)", "0, 0], zp)"))
    parameters = dict(tosa_verify.prove(tmp_path / "wrong.py")[0].counterexample.parameters)
    assert parameters.pop("zp") != 0
    assert set(parameters.values()) == {1}
    assert tosa_verify.prove(tmp_path / "right.py")[0].verdict == "proved"
