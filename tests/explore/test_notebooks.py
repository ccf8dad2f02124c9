import json
import os
import re
import sys
import tempfile
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
# The verdicts and answers that each notebook's prose counts on, in order.
EXPECTED = {
    "1-decomposition": ["good>proved", "good>yes", "good>yes", "bad>no"],
    "2-sign-fault": ["bad>refuted", "exactly when", "good>proved"],
    "3-your-own-rule": ["bad>refuted", "exactly when", "good>proved", "bad>refuted"],
    "4-compilers": ["bad>refuted", "good>proved", "2 faults and 1 drift", "[out_pad]"],
    "5-quantised-arithmetic": [
        "good>proved",
        "bad>refuted",
        "good>proved",
        *["bad>refuted"] * 2,
        "good>proved",
    ],
    "6-tflite": ["good>proved", "MAX_POOL_2D", "op.tflite", "good>proved"],
}


def executed(cells=None, name=None):
    if not os.environ.get("CI"):
        pytest.importorskip("nbclient", reason="the notebook extra is not installed")
    import nbclient
    import nbformat

    if name:
        notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    else:
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    with tempfile.TemporaryDirectory() as outside_the_clone:
        return nbclient.execute(notebook, cwd=outside_the_clone, timeout=300, allow_errors=not name)


def outputs_of(name):
    notebook = executed(name=name)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    return [output.get("text") or output["data"].get("text/html", "").replace('"', "") for output in outputs]


def test_every_notebook_is_listed_and_has_no_outputs():
    assert sorted(path.stem for path in FOLDER.glob("*.ipynb")) == sorted(EXPECTED)
    for path in FOLDER.glob("*.ipynb"):
        assert not any(cell.get("outputs") for cell in json.loads(path.read_text("utf-8"))["cells"])


@pytest.mark.parametrize("name", EXPECTED)
def test_notebook_shows_what_its_prose_says(name, tool):
    if name == "4-compilers":
        tool("mlir-opt-15"), tool("mlir-opt-22")
    if name == "6-tflite":
        tool("tosa-converter-for-tflite")
    outputs = iter(outputs_of(name))
    for wanted in EXPECTED[name]:
        assert any(wanted in output for output in outputs), wanted


def test_compiler_cells_say_when_there_is_no_compiler(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    assert "".join(outputs_of("4-compilers")).count("This cell is skipped") == 2


def test_a_long_proof_shows_progress_and_an_interrupt_ends_the_whole_cell():
    cell = """import signal, time
import tosa_verify as tv
from tosa_verify.rules import proving

lines, publisher = [], get_ipython().display_pub
publish = publisher.publish
publisher.publish = lambda data, **options: lines.append(data["text/plain"]) or publish(data, **options)
proving.decide = lambda *_: time.sleep(60)
rules = tv.load_rules("transpose_conv2d/unit-stride")
signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT) if lines else signal.alarm(1))
signal.alarm(1)
for rule in rules * 2:
    tv.prove(rule)
"""
    stopped, shown = executed([cell, "print(lines)"]).cells
    assert stopped.outputs[-1].ename == "KeyboardInterrupt"
    assert re.fullmatch(r"\['░+ 0 of \d+ done, \d+ s',.* ''\]\n", shown.outputs[0].text)


def test_an_ordinary_mistake_shows_its_message_alone():
    rule = """import tosa_verify as tv
from tosa_verify import explore

@tv.rule("mine")
def mine(r):
    n, m = r.sizes("n m")
    r.assume(n > 1 and m > 1)
"""
    in_rule = "line 7 of its cell: in rule mine: a symbolic value is neither true nor false"
    mistakes = {
        "mine": in_rule,
        "tv.prove(mine)": in_rule,
        "explore.stages(mine)": in_rule,
        "tv.prove(mine.function)": "expected a rule made with @rule",
        "explore.smallest('transpose_conv2d/strided', lambda p: KH > 1)": "name 'KH' is not defined",
    }
    for cell, message in zip(executed([rule, *mistakes]).cells[1:], mistakes.values(), strict=True):
        (shown,) = ["\n".join(output.traceback) for output in cell.outputs if output.output_type == "error"]
        assert message in shown and len(shown.splitlines()) <= 2
