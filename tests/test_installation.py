"""The product as it reaches users: a wheel, and the lines that docs/ci.md gives for lit."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.cli.samples import DATA, PROGRAM, script

ROOT = Path(__file__).parent.parent


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_works_from_any_folder(tmp_path):
    source, environment = tmp_path / "source", tmp_path / "environment"
    for folder in ("tosa_verify", "proofs"):
        shutil.copytree(
            ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    modules = {path.relative_to(source).as_posix() for path in source.glob("tosa_verify/**/*.py")}
    modules |= {path.relative_to(source).as_posix() for path in source.glob("tosa_verify/examples/*")}
    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index")
    output_of(*pip, "wheel", *offline, "--no-build-isolation", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert modules <= set(archive.namelist())

    venv.create(environment, symlinks=True)
    output_of(*pip, "--python", environment / "bin/python", "install", *offline, "--no-compile", wheel)
    # This lends the dependencies, but not the editable install, whose own .pth file is not followed.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    program = environment / "bin/tosa-verify"
    assert "ok: 1 proved" in output_of(program, "prove", "transpose_conv2d/unit-stride", cwd=tmp_path)
    assert str(packages) in output_of(program, "prove", "--list", "--format", "json", cwd=tmp_path)


@pytest.mark.parametrize(("corruption", "outcome"), [("", "PASS"), ("axis = 2", "FAIL")])
@pytest.mark.parametrize("line", [0, 1])
def test_lit_run_lines(tmp_path, tool, line, corruption, outcome):
    run_line = [text for text in (ROOT / "docs/ci.md").read_text().split("\n") if "// RUN:" in text][line]
    chunk = (DATA / "cases/decompose/004-transpose_conv2d-f32-llvm22.before.mlir").read_text()
    (tmp_path / "test.mlir").write_text(f"{run_line}\n{chunk}// -----\n{chunk}")
    script(
        tmp_path / "mlir-opt",
        f"""import subprocess
text = subprocess.check_output([{tool("mlir-opt-22")!r}, *sys.argv[1:]], text=True)
print(text.replace("axis = 1", {corruption or "axis = 1"!r}))""",
    )
    (tmp_path / "lit.cfg.py").write_text(
        "import lit.formats\nconfig.name = 'guard'\nconfig.suffixes = ['.mlir']\n"
        f"config.test_format = lit.formats.ShTest()\nconfig.substitutions.append(('tosa-verify', {PROGRAM!r}))\n"
    )
    done = subprocess.run(
        [Path(PROGRAM).with_name("lit"), "--show-all", tmp_path],
        env=os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert f"{outcome}: guard :: test.mlir" in done.stdout
    assert ("2 refuted" if corruption else "2 proved") in done.stdout
