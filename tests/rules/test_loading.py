from pathlib import Path

import pytest

from tosa_verify import InputError, load_rules, prove, rule, tosa

RULE = """\
from tosa_verify import rule, tosa

@rule("{name}")
def twice(r):
    x = r.tensor("x", r.sizes("n"), "f32")
    return x, tosa.reverse(tosa.reverse(x, 0), {axis})
"""


def write(folder, name="mine/twice", axis="0", file="rules.py"):
    path = folder / file
    path.parent.mkdir(exist_ok=True)
    path.write_text(RULE.format(name=name, axis=axis))
    return path


def names(*selectors):
    return [found.name for found in load_rules(*selectors)]


def test_catalogue_rules_are_found_by_prefix_and_once():
    assert names("transpose_conv2d", "transpose_conv2d/strided") == [
        "transpose_conv2d/strided",
        "transpose_conv2d/unit-stride",
    ]
    assert set(names("history")) < set(names())


def test_a_file_as_an_editor_on_windows_saves_it_is_proved(tmp_path):
    path = write(tmp_path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert [(result.name, result.verdict) for result in prove(path, jobs=1)] == [("mine/twice", "proved")]


def test_folders_are_searched_and_each_file_imports_its_own_neighbour(tmp_path):
    for folder in ("one", "two"):
        path = write(tmp_path / folder, name='" + NAME + "')
        path.write_text("from neighbour import NAME\n" + path.read_text())
        (path.parent / "neighbour.py").write_text(f"NAME = '{folder}'\n")
    write(tmp_path / ".hidden")
    assert names(tmp_path) == ["one", "two"]


@pytest.mark.parametrize(
    ("text", "message", "line"),
    [
        ("x = 1\ndef broken(:\n", "invalid syntax", 2),
        ("x = 1\n\nraise RuntimeError('boom')\n", "RuntimeError: boom", 3),
        ("import no_such_module_anywhere\n", "ModuleNotFoundError", 1),
        ("import sys\nsys.exit(0)\n", "SystemExit", 2),
        (RULE.format(name="a", axis=0) * 2, "two rules are called a", 9),
        (RULE.format(name="a", axis=0).replace('@rule("a")', "@rule"), "a rule needs a name", 3),
        (RULE.format(name="a", axis=0).replace('"a"', '"a", expect="true"'), "'proved' or 'refuted'", 3),
        (RULE.format(name="a", axis="undefined"), "in rule a: NameError", 6),
        (RULE.format(name="a", axis=0).replace('"f32"', '"float"'), "unknown element type 'float'", 5),
        (RULE.format(name="a", axis=0).replace('"n"', '"n n"'), "n is declared twice", 5),
        (RULE.format(name="a", axis=0).replace("return x,", "return"), "return source, target", 3),
    ],
)
def test_a_faulty_file_is_reported_with_its_line(tmp_path, text, message, line):
    path = tmp_path / "faulty.py"
    path.write_text(text)
    with pytest.raises(InputError, match=message) as raised:
        prove(path)
    assert (raised.value.location.file, raised.value.location.line) == (str(path), line)


def test_what_names_no_rule_is_refused(tmp_path):
    (tmp_path / "empty.py").write_text("")
    (tmp_path / "program.mlir").write_text("")
    for selector, message in [
        ("transpose_conv2d/strides", "did you mean 'transpose_conv2d/strided'"),
        (tmp_path / "missing.py", "no such file"),
        (tmp_path / "empty.py", "defines no rule"),
        (tmp_path / "program.mlir", "use check"),
    ]:
        with pytest.raises(InputError, match=message):
            load_rules(selector)


def test_two_files_may_not_share_a_rules_name(tmp_path):
    with pytest.raises(InputError, match="already that of the rule at") as raised:
        load_rules(write(tmp_path), write(tmp_path, file="more.py"))
    assert Path(raised.value.location.file).name == "more.py"


def test_ops_belong_to_the_rule_that_is_being_built():
    with pytest.raises(InputError, match="inside a function decorated with @rule"):
        tosa.const(0, [1], "f32")
    kept = []

    @rule("test/leak", cases={"run": (1, 2)})
    def leak(r, run):
        kept.append(r.tensor("x", [1], "f32"))
        return kept[-1], tosa.identity(kept[0])

    with pytest.raises(InputError, match="belongs to another rule"):
        prove(leak)
