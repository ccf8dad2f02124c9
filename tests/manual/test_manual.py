"""Follows each page of the manual as a reader would: saves its files, types its commands and runs its Python."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tosa_verify
from tests.cli.samples import HEADER, reversal, reversing, script
from tests.manual.pages import Command, Python, SavedFile, steps

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What turns a command that is marked `slow` into a quick one. Each that matches is applied.
QUICKER = {
    r"^make ": f"make --dry-run -C {ROOT} ",
    r"^tosa-verify (prove|mutate)( \w[\w/-]*)*": r"tosa-verify \1 my_proofs",
    r"^tosa-verify audit --converter .*": r"\g<0> round",
    r"^(tosa-verify audit (?!.*--pass|.*--converter).*?)( [\w/-]+/[\w-]*)*$": r"\1 canonicalize/negate-of-negate",
    r"--budget \d+": "--budget 1",
    r"--count \d+": "--count 2",
    r"mobilenet_v2_int8": "unet_int8",
}
SPLIT = """func.func @split(%a: tensor<2x3xi8>, %b: tensor<2x3xi8>) -> (tensor<2x3xi8>, tensor<2x3xi8>) {
  return %b, %a : tensor<2x3xi8>, tensor<2x3xi8>
}
"""


def furnish(folder):
    """Makes the files that the manual takes its reader to have. A page may replace any of them."""
    for name in ("tests", "tosa_verify", "fuzzing"):  # as in a clone
        (folder / name).symlink_to(ROOT / name)
    (folder / "my_proofs").mkdir()
    texts = {
        "net.mlir": reversing(0, name="main"),
        "before.mlir": reversing(0, name="main"),
        "after.mlir": reversing(1, name="main"),
        "ops.mlir": SPLIT,
        "my_rule.py": HEADER + reversal("my/wrong", 1),
        "my_proofs/right.py": HEADER + reversal("my/right", 2),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    (folder / "model.tflite").symlink_to(ROOT / "tosa_verify/examples/small_cnn_int8.tflite")
    (folder / "docs").mkdir()
    (folder / "docs/findings").symlink_to(ROOT / "docs/findings")
    np.save(folder / "image", np.zeros((1, 16, 16, 3), np.int8))
    for name in ("input", "a", "b"):
        np.save(folder / name, np.arange(6, dtype=np.int8).reshape(2, 3))


def install_compilers(folder, llvm):
    """`mlir-opt` is LLVM 22. So is `my-opt`, whose `my-pass` is `canonicalize`."""
    folder.mkdir()
    (folder / "mlir-opt").symlink_to(llvm)
    renamed = "[word.replace('my-pass', 'canonicalize') for word in sys.argv]"
    script(folder / "my-opt", f"import os; os.execv({llvm!r}, {renamed})")


def without_figures(text):
    """Times differ from run to run, and a counterexample's values from one solver to the next."""
    return re.sub(r"-?[0-9][0-9.e+]*( m?s\b)?", "N", " ".join(text.split()))


def type_in(command, where):
    text = command.text
    if command.is_slow:
        for pattern, quicker in QUICKER.items():
            text = re.sub(pattern, quicker, text)
        assert text != command.text, f"{where}: QUICKER has no quick form of this command"
    done = subprocess.run(["bash", "-o", "pipefail", "-c", text], capture_output=True, text=True, timeout=600)
    printed = done.stdout + done.stderr
    if command.is_slow:  # the quick form may find other faults than the real one, or run out of time
        assert done.returncode in (0, 1, 3), f"{where}: {text}\n{printed}"
        assert "Traceback" not in printed and "internal error" not in printed, f"{where}: {text}\n{printed}"
        return
    if not command.output or "exits with" in command.comment:
        assert done.returncode == command.status, f"{where}: {text}\n{printed}"
    for line in command.output:
        assert line.strip() == "..." or without_figures(line) in without_figures(printed), (
            f"{where}\n{printed}"
        )


def run_python(step, page, names):
    """Also calls each test that the block defines, and proves each rule. Blank lines keep the page's numbering."""
    earlier = dict(names)
    exec(compile("\n" * (step.line - 1) + step.code, str(page), "exec"), names)
    for name, value in list(names.items()):
        if earlier.get(name) is value:
            continue
        if name.startswith("test_"):
            value()
        elif isinstance(value, tosa_verify.Rule) and value._location.file == str(page):
            (result,) = tosa_verify.prove(value)
            assert result.as_expected, f"{page.name}:{step.line}: {result}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_reader_can_follow_the_page(page, tmp_path, monkeypatch, tool):
    text, names = page.read_text("utf-8"), {"__name__": "manual"}
    furnish(tmp_path)
    if re.search(r"(mlir|my)-opt", "".join(text.split("```")[1::2])):
        install_compilers(tmp_path / "bin", tool("mlir-opt-22"))
    if "--converter" in "".join(text.split("```")[1::2]):
        tool("tosa-converter-for-tflite")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    for step in steps(text):
        match step:
            case SavedFile():
                if step.name.endswith(".py"):
                    compile(step.text, step.name, "exec")
                Path(step.name).parent.mkdir(parents=True, exist_ok=True)
                Path(step.name).write_text(step.text)
            case Python():
                run_python(step, page, names)
            case Command():
                type_in(step, f"{page.name}:{step.line}")
    for picture in tmp_path.glob("docs/images/*"):
        committed = ROOT / "docs/images" / picture.name
        assert picture.read_bytes() == committed.read_bytes(), f"to update it: cp {picture} {committed}"


def test_the_conventions_are_read():
    page = """Save this as `a.py`:

```python
x = 1
```

```sh
# a remark
one 'two
  three'   # slow
four \\
  five  # exits with 2
```

```console
$ six
seven
```

```text
tosa-verify check BEFORE AFTER
```
"""
    saved, first, second, third = steps(page)
    assert saved == SavedFile("a.py", "x = 1\n")
    assert (first.text, first.is_slow, first.line) == ("one 'two\n  three'", True, 9)
    assert (second.text, second.status, second.is_slow) == ("four \\\n  five", 2, False)
    assert (third.text, third.output) == ("six", ("seven",))
    with pytest.raises(AssertionError, match="known language"):
        list(steps("```bash\nskipped\n```"))


def test_a_command_that_does_not_do_as_the_page_says_fails():
    for command in (Command(1, "false", ""), Command(1, "echo yes", "", ("no",)), Command(1, "true", "slow")):
        with pytest.raises(AssertionError):
            type_in(command, "page:1")
