import sys
from pathlib import Path

import pytest

from tosa_verify import InputError, check

CASES = Path(__file__).parents[1] / "data/cases/reports"
T = "tensor<2xi32>"


def reversing(name, times=1):
    steps = [f"%{n + 1} = tosa.reverse %{n} {{axis = 0 : i32}} : ({T}) -> {T}" for n in range(times)]
    return "\n".join([f"func.func @{name}(%0: {T}) -> {T} {{", *steps, f"return %{times} : {T}", "}", ""])


def verdicts(report):
    return {result.name: result.verdict for result in report}


def script(tmp_path, body):
    path = tmp_path / "opt"
    path.write_text(f"#!{sys.executable}\nimport os, sys, time\ntext = sys.stdin.read()\n{body}\n")
    path.chmod(0o755)
    return path


def test_functions_are_paired_by_name(file):
    report = check(
        file(reversing("a") + reversing("b") + reversing("c")), file(reversing("b", 2) + reversing("a", 3))
    )
    assert verdicts(report) == {"a": "proved", "b": "refuted", "c": "unknown"}
    assert report.exit_status == 1


def test_a_broken_chunk_is_reported_and_the_rest_go_on(file):
    text = file(
        "// -----\n".join([reversing("f"), "func.func @g(%x: tensor<2x", reversing("f")]).replace(
            "2x//", "2x\n//"
        )
    )
    report = check(text, text)
    assert [result.verdict for result in report] == ["proved", "invalid", "proved"]
    assert len({result.name for result in report}) == 3
    assert report[1].location.line == 6


def test_a_caller_is_not_proved_unless_its_callee_is(file):
    caller = f"func.func @main(%x: {T}) -> {T} {{\n%0 = call @f(%x) : ({T}) -> {T}\nreturn %0 : {T}\n}}\n"
    before = file(caller + reversing("f"))
    assert verdicts(check(before, file(caller + reversing("f", 3)))) == {"main": "proved", "f": "proved"}
    assert verdicts(check(before, file(caller + reversing("f", 2)))) == {"main": "unknown", "f": "refuted"}


def test_a_changed_global_is_not_overlooked(file):
    def program(value):
        return file(
            f'"npu.global"() {{sym_name = "g", value = {value}}} : () -> ()\n'
            f'func.func @f() -> {T} {{\n%0 = "npu.load"() {{name = @g}} : () -> {T}\nreturn %0 : {T}\n}}'
        )

    assert check(program(1), program(1))[0].verdict == "proved"
    assert check(program(1), program(2))[0].verdict == "unknown"


def test_a_source_of_the_old_spec_is_invalid_with_a_hint(checked):
    text = (
        (CASES / "tconv-s1-outpad-sign.before.mlir").read_text().replace("6x4", "4x2").replace("6, 4", "4, 2")
    )
    result = checked(text, text)
    assert (result.verdict, result.location.line) == ("invalid", 2)
    assert "--spec 0.30" in result.reason
    assert checked(text, text, spec="0.30").verdict == "proved"


@pytest.mark.parametrize("text", ["", "module {}", reversing("f")[:60]])
def test_a_file_without_a_whole_function_is_an_error(text, file):
    with pytest.raises(InputError):
        check(file(text), file(reversing("f")))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("if text: sys.exit('the pass gave up')", "failed:\nthe pass gave up"),
        ("if text: os.abort()", "crashed"),
        ("if text: time.sleep(60)", "timed out"),
        ("print('module {}')", "no function of this name"),
    ],
)
def test_a_compiler_that_gives_no_program_proves_nothing(body, words, file, tmp_path):
    (result,) = check(file(reversing("f")), opt=script(tmp_path, body), timeout=2)
    assert result.verdict == "unknown"
    assert words in result.reason


def test_each_pass_names_the_one_that_broke_the_program(file, tmp_path):
    opt = script(
        tmp_path, "print(text.replace('return %1', 'return %0') if '--second' in sys.argv else text)"
    )
    source = file(reversing("f"))
    (result,) = check(source, opt=opt, flags=["--first", "--second", "--third"], each_pass=True)
    assert (result.verdict, result.stage) == ("refuted", "--second")
    assert check(source, opt=opt, flags=["--first", "--third"], each_pass=True)[0].verdict == "proved"


def test_wrong_usage_is_an_error(file):
    source = file(reversing("f"))
    for arguments in (
        {},
        {"after": source, "opt": "x"},
        {"after": source, "each_pass": True},
        {"opt": "/no/such/opt"},
    ):
        with pytest.raises(InputError):
            check(source, **arguments)


def test_a_location_in_the_compilers_output_has_its_line(file, tmp_path):
    opt = script(tmp_path, "print('// moved down'); print(text.replace('axis = 0', 'axis = 5'))")
    (result,) = check(file(reversing("f")), opt=opt, flags=["--x"])
    at = result.counterexample.location
    assert (at.line, at.text) == (3, reversing("f").splitlines()[1].replace("axis = 0", "axis = 5"))


@pytest.mark.parametrize(
    ("op", "verdict"),
    [
        (f"call @f(%x) : ({T}) -> {T}", "proved"),
        (f'call @"\\67"(%x) : ({T}) -> {T}', "unknown"),
        (f'"npu.launch"(%x) {{kernel = "g"}} : ({T}) -> {T}', "unknown"),
        (f'"npu.launch"(%x) {{kernel = 1}} : ({T}) -> {T}', "unknown"),
        (f'"tensor.mystery"(%x) {{with = [@g]}} : ({T}) -> {T}', "unknown"),
        (f'"tensor.mystery"(%x) : ({T}) -> {T}', "unknown"),
        (f"tosa.abs %x : ({T}) -> {T}", "proved"),
    ],
)
def test_only_a_plain_call_or_a_pure_op_is_known_to_leave_a_broken_function_alone(op, verdict, file):
    rest = f"func.func @main(%x: {T}) -> {T} {{\n%0 = {op}\nreturn %0 : {T}\n}}\n" + reversing("f")
    report = check(file(rest + reversing("g")), file(rest + reversing("g", 2)), jobs=1)
    assert verdicts(report) == {"main": verdict, "f": "proved", "g": "refuted"}
