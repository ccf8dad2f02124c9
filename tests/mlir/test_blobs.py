"""Large constants are held apart from the text, and nothing else can tell."""

import numpy as np
import pytest

from tosa_verify import check
from tosa_verify.checking.unchanged import is_unchanged
from tosa_verify.errors import InputError
from tosa_verify.mlir import blobs, parse, read, read_text, run_opt

COUNT = 1200
VALUES = np.frombuffer(np.random.default_rng(0).bytes(COUNT), np.int8)
DIGITS, NUMBERS = VALUES.tobytes().hex().upper(), str(VALUES.tolist())
KIND = f"tensor<{COUNT}xi8>"


def module(constant, resources=""):
    body = f"%c = arith.constant {constant} : {KIND}\nreturn %c : {KIND}"
    return f'func.func @f() -> {KIND} attributes {{tag = "0x{DIGITS.lower()}"}} {{\n{body}\n}}\n{resources}'


DENSE = module(f'dense<"0x{DIGITS}">')
LIST = module(f"dense<{NUMBERS}>")
RESOURCE = module(
    "dense_resource<w>", f'{{-# dialect_resources: {{builtin: {{w: "0x01000000{DIGITS}"}}}} #-}}\n'
)


@pytest.mark.parametrize("size", [1, 7, 1 << 20])
@pytest.mark.parametrize("text", [DENSE, RESOURCE, LIST], ids=["dense", "resource", "list"])
def test_a_stub_reads_as_its_digits_however_the_text_arrives(text, size):
    with blobs.holding_blobs():
        condenser, data = blobs.Condenser(), text.encode()
        for start in range(0, len(data), size):
            condenser.add(data[start : start + size])
        short = condenser.finish().decode()
        assert DIGITS not in short and NUMBERS not in short and blobs.spelled_out(short) == text
        assert is_unchanged(parse(short, "a").functions["f"], parse(DENSE, "b").functions["f"])


def test_a_tool_is_given_the_digits(tmp_path):
    (path := tmp_path / "model.mlir").write_text(DENSE)
    with blobs.holding_blobs():
        _, short = read_text(path)
        assert run_opt("tee", short, [str(tmp_path / "seen")], 30).output == short
    assert (tmp_path / "seen").read_text() == DENSE


def test_one_changed_byte_is_refuted_and_a_bad_digit_is_an_error(tmp_path):
    before, after = tmp_path / "before.mlir", tmp_path / "after.mlir"
    before.write_text(DENSE)
    after.write_text(module(f'dense<"0x{int(DIGITS[:2], 16) ^ 1:02X}{DIGITS[2:]}">'))
    assert check(before, after)[0].verdict == "refuted"
    after.write_text(module(f'dense<"0xZ{DIGITS[1:]}">'))
    with pytest.raises(InputError, match="hexadecimal"):
        check(before, after)


@pytest.mark.parametrize("separator", [",\r\n", ", // 7, 7\n"], ids=["crlf", "comments"])
def test_a_list_over_many_lines_keeps_its_values_and_the_lines_after_it(tmp_path, separator):
    numbers = NUMBERS[:3000] + NUMBERS[3000:].replace(", ", separator)
    text = module(f"dense<{numbers}>").replace("return", f"%d = arith.addi %c, %c : {KIND}\nreturn")
    (path := tmp_path / "model.mlir").write_bytes(b"\xef\xbb\xbf" + text.encode())
    held, plain = read(path)[0].functions["f"], parse(text, str(path)).functions["f"]
    assert is_unchanged(held, plain) and held.ops[-1].location == plain.ops[-1].location


@pytest.mark.parametrize(
    ("constant", "message"),
    [
        (f"{NUMBERS[:-1]}, 1]", "does not have the shape"),
        (f"{NUMBERS[:-1]}000]", "out of range"),
        (f"{NUMBERS[:-1]}q]", "not a number"),
        (f'"0x{DIGITS}A"', "hexadecimal"),
        (f'"0x{DIGITS[:-2]}ZZ"', "hexadecimal"),
    ],
    ids=["too long", "too large", "letter", "odd", "no digit"],
)
def test_a_fault_at_the_end_of_a_long_constant_is_an_error(tmp_path, constant, message):
    (path := tmp_path / "model.mlir").write_text(module(f"dense<{constant}>"))
    with pytest.raises(InputError, match=f"model.mlir:2:.*{message}"):
        check(path, path)


def test_a_list_in_an_op_without_a_model_is_compared_by_its_numbers(tmp_path):
    text = LIST.replace("return", f'"my.op"() {{a = #my.a<dense<{NUMBERS}>>}} : () -> ()\nreturn')
    (path := tmp_path / "model.mlir").write_text(text.replace(", ", " ,  "))
    assert is_unchanged(read(path)[0].functions["f"], parse(text, "b").functions["f"])
    path.write_text(text.replace(f"<{NUMBERS}>>", f"<{NUMBERS.replace('12', '1 2')}>>"))
    assert not is_unchanged(read(path)[0].functions["f"], parse(text, "b").functions["f"])


def test_a_function_in_a_dump_is_given_its_large_resource(tmp_path):
    function = module("dense_resource<w>").replace("\n%", "\n  %").replace("\nreturn", "\n  return")
    (tmp_path / "in.mlir").write_text(RESOURCE)
    (tmp_path / "dump").write_text(f"// -----// IR Dump After CSE (cse) //----- //\n{function}" * 2)
    assert check(tmp_path / "in.mlir", tmp_path / "dump")[0].verdict == "proved"


@pytest.mark.parametrize("size", [5, 1 << 20])
@pytest.mark.parametrize(
    "text",
    [
        f"// was dense<{NUMBERS[:-1]}\nexact : i32",
        f"// was dense<{NUMBERS}\n> {{",
        f'"a" // "b dense<{NUMBERS}>\n',
        f'{{note = "dense<{NUMBERS}>"}}',
        f'{{note = "\\" dense<{NUMBERS}>"}}',
        f'#my.tag<name: "0x{DIGITS.lower()}">',
        f'{{-# #-}} // {{-#\n#my.tag<name: "0x{DIGITS.lower()}">',
        f"dense<{NUMBERS[:-1]},\n\n 1, // why\n 2]>",
    ],
    ids=[
        "unclosed",
        "closed below",
        "comment",
        "string",
        "escape",
        "tag",
        "tag after resources",
        "cut short",
    ],
)
def test_what_is_no_whole_constant_stays_exactly_as_it_is(text, size):
    with blobs.holding_blobs():
        condenser, data = blobs.Condenser(), f"{text}\n{LIST}".encode()
        for start in range(0, len(data), size):
            condenser.add(data[start : start + size])
        short = condenser.finish().decode()
    assert short.startswith(text) and NUMBERS not in short[len(text) :]
