"""Large constants are held apart from the text, and nothing else can tell."""

import numpy as np
import pytest

from tosa_verify import check
from tosa_verify.checking.unchanged import is_unchanged
from tosa_verify.errors import InputError
from tosa_verify.mlir import blobs, parse, read_text, run_opt

COUNT = 9000
DIGITS = np.random.default_rng(0).bytes(COUNT).hex().upper()
KIND = f"tensor<{COUNT}xi8>"


def module(constant, resources=""):
    body = f"%c = arith.constant {constant} : {KIND}\nreturn %c : {KIND}"
    return f'func.func @f() -> {KIND} attributes {{tag = "0x{DIGITS.lower()}"}} {{\n{body}\n}}\n{resources}'


DENSE = module(f'dense<"0x{DIGITS}">')
RESOURCE = module(
    "dense_resource<w>", f'{{-# dialect_resources: {{builtin: {{w: "0x01000000{DIGITS}"}}}} #-}}\n'
)


@pytest.mark.parametrize("size", [1, 7, 1 << 20])
@pytest.mark.parametrize("text", [DENSE, RESOURCE], ids=["dense", "resource"])
def test_a_stub_reads_as_its_digits_however_the_text_arrives(text, size):
    with blobs.holding_blobs():
        condenser, data = blobs.Condenser(), text.encode()
        for start in range(0, len(data), size):
            condenser.add(data[start : start + size])
        short = condenser.data.decode()
        assert DIGITS not in short and blobs.spelled_out(short) == text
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
