"""Files with the ops and types of TOSA 1.1: the version, legality, shapes, values and spelling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tosa_verify import InputError, check, run
from tosa_verify.ir import microscaling
from tosa_verify.mlir import parse, run_opt, write

STATED = '#tosa.target_env<specification_version = "1.1.draft", level = none, profiles = [], extensions = []>'
BLOCKS = "!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f4E2M1FN>"


def shape(name, *sizes):
    values = f"dense<{list(sizes)}> : tensor<{len(sizes)}xindex>"
    return f'%{name} = "tosa.const_shape"() {{values = {values}}} : () -> !tosa.shape<{len(sizes)}>\n'


def function(argument, body, result):
    return f"func.func @main(%x: {argument}) -> {result} {{\n{body}\nreturn %y : {result}\n}}\n"


def regrouped(factor=2, op="mul_shape"):
    body = (
        f"{shape('k', factor)}{shape('open', -1)}"
        "%n = tosa.dim %x {axis = 0 : i32} : (tensor<?x4xi8>) -> !tosa.shape<1>\n"
        f"%m = tosa.{op} %n, %k : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>\n"
        "%s = tosa.concat_shape %m, %open : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>\n"
        "%y = tosa.reshape %x, %s : (tensor<?x4xi8>, !tosa.shape<2>) -> tensor<?x?xi8>"
    )
    return function("tensor<?x4xi8>", body, "tensor<?x?xi8>")


PAIRS = function(
    "tensor<?x4xi8>",
    shape("s", -1, 2) + "%y = tosa.reshape %x, %s : (tensor<?x4xi8>, !tosa.shape<2>) -> tensor<?x?xi8>",
    "tensor<?x?xi8>",
)
UNSIGNED = function(
    "tensor<2xi8>",
    "%y = tosa.cast %x {input_unsigned = true} : (tensor<2xi8>) -> tensor<2xf32>",
    "tensor<2xf32>",
)
WIDE = function("tensor<2xi64>", "%y = tosa.abs %x : (tensor<2xi64>) -> tensor<2xi64>", "tensor<2xi64>")


def through_blocks(size=32, scales=1):
    parts = f"tensor<{size}xf4E2M1FN>, tensor<{scales}xf8E8M0FNU>"
    block = "{block_size = #tosa.block_size<BLOCK_SIZE_32>}"
    body = (
        f"%v, %s = tosa.cast_to_block_scaled %x {block} : (tensor<{size}xf32>) -> ({parts})\n"
        f"%y = tosa.cast_from_block_scaled %v, %s {block} : ({parts}) -> tensor<{size}xf32>"
    )
    return function(f"tensor<{size}xf32>", body, f"tensor<{size}xf32>")


@pytest.fixture
def file(tmp_path):
    def written(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.mlir"
        path.write_text(text)
        return path

    return written


def verdict(file, before, after, **options):
    return check(file(before), file(after), jobs=1, **options)[0]


def test_computed_shapes_are_proved_for_every_size(file):
    assert verdict(file, PAIRS, regrouped(), spec="1.1").verdict == "proved"
    assert verdict(file, regrouped(), PAIRS, spec="1.1").verdict == "proved"
    assert verdict(file, PAIRS, regrouped(1, "add_shape"), spec="1.1").verdict == "refuted"


@pytest.mark.parametrize("attribute", [f"tosa.target_env = {STATED}", 'tosa.fbs_version = "1.1.0d"'])
def test_a_module_chooses_its_version_unless_the_user_does(file, attribute):
    text = f"module attributes {{{attribute}}} {{\n{regrouped()}}}"
    report = check(file(text), file(text), jobs=1)
    assert (report.spec, report[0].verdict) == ("1.1", "proved")
    assert run(file(text), [np.zeros((3, 4), np.int8)])[0].shape == (6, 2)
    assert verdict(file, text, text, spec="1.0").verdict == "invalid"


def test_a_comment_chooses_no_version(file):
    assert check(file(f"// {STATED}\n{PAIRS}"), file(PAIRS), jobs=1).spec == "1.0"


@pytest.mark.parametrize(
    ("text", "argument"),
    [
        (regrouped(), np.zeros((1, 4), np.int8)),
        (UNSIGNED, np.zeros(2, np.int8)),
        (through_blocks(), np.zeros(32, np.float32)),
        (WIDE, np.zeros(2, np.int64)),
    ],
)
def test_what_only_the_draft_has_gets_that_hint(file, text, argument):
    with pytest.raises(InputError, match=r"try --spec 1\.1"):
        run(file(text), [argument])
    run(file(text), [argument], spec="1.1")
    if text is not WIDE:  # a source may be outside the type tables
        result = verdict(file, text, text)
        assert result.verdict == "invalid" and "try --spec 1.1" in result.reason


def test_the_sign_flag_reads_the_bits_of_an_integer(file):
    assert run(file(UNSIGNED), [np.array([-1, 5], np.int8)], spec="1.1")[0].tolist() == [255, 5]
    with pytest.raises(InputError, match="needs an integer"):
        run(file(UNSIGNED.replace("xi8", "xf16")), [np.zeros(2, np.float16)], spec="1.1")


def test_a_shape_op_that_breaks_its_condition_is_illegal(file):
    with pytest.raises(InputError, match="a divisor >= 1"):
        run(file(regrouped(0, "mod_shape")), [np.zeros((1, 4), np.int8)], spec="1.1")
    assert verdict(file, PAIRS, regrouped(0, "mod_shape"), spec="1.1").verdict == "refuted"


def test_blocks_share_the_least_scale_that_holds_them(file):
    x = np.zeros(32, np.float32)
    x[:5] = 13.9, -1.2, 5, 7, 0.4  # in steps of 1, 2 and 4 with the scale 2; a tie goes to the even value
    (y,) = run(file(through_blocks()), [x], spec="1.1")
    assert y[:5].tolist() == [12, -1, 4, 8, 0]
    body = (
        f"%b = tosa.cast %x : (tensor<32xf32>) -> tensor<32x{BLOCKS}>\n"
        f"%y = tosa.cast %b : (tensor<32x{BLOCKS}>) -> tensor<32xf32>"
    )
    (same,) = run(file(function("tensor<32xf32>", body, "tensor<32xf32>")), [x], spec="1.1")
    np.testing.assert_array_equal(same, y)


def test_block_scaled_ops_have_conditions_but_no_values_in_proofs(file):
    with pytest.raises(InputError, match="whole blocks of 32"):
        run(file(through_blocks(48)), [np.zeros(48, np.float32)], spec="1.1")
    right = through_blocks()
    assert verdict(file, right, right, spec="1.1").verdict == "proved"
    assert verdict(file, right, through_blocks(scales=2), spec="1.1").verdict == "refuted"
    assert verdict(file, right, right.replace("f4E2M1FN", "f6E2M3FN"), spec="1.1").verdict == "unsupported"


@pytest.mark.parametrize(
    ("element", "literal", "values"),
    [
        ("f4E2M1FN", "[0.5, -6.0]", [0.5, -6]),
        ("f6E3M2FN", '"0x0121"', [0.0625, -0.0625]),
        ("f8E8M0FNU", "[0xFF, 4.882810e-04]", [np.nan, 2**-11]),
        ("mxi8", "[64, -1]", [1, -1 / 64]),
        ("!tosa.mxint8", '"0x7F80"', [127 / 64, -2]),
    ],
)
def test_narrow_constants_are_read_and_written(file, element, literal, values):
    kind = f"tensor<2x{element}>"
    text = function(
        "tensor<1xi8>", f'%y = "tosa.const"() {{values = dense<{literal}> : {kind}}} : () -> {kind}', kind
    )
    for each in (text, write(parse(text, "a").functions["main"], 22)):
        np.testing.assert_array_equal(run(file(each), [np.zeros(1, np.int8)], spec="1.1")[0], values)


@given(st.floats(-30, 30, width=32), st.sampled_from(["f4E2M1FN", "f6E2M3FN", "f6E3M2FN"]))
def test_rounding_to_a_narrow_float_is_that_of_ml_dtypes(number, name):
    import ml_dtypes

    packed = getattr(ml_dtypes, f"float{name[1]}_{name[2:].lower()}")
    assert microscaling.nearest(number, name) == np.float32(number).astype(packed).astype(np.float32)


EVERY_SPELLING = f"""
func.func @main(%x: tensor<1x?x32xf8E5M2>, %s: tensor<1x?x1xf8E8M0FNU>, %i: tensor<1x2xi32>, %p: tensor<1x?x4x1xi8>)
    -> (tensor<1x2x32xf8E5M2>, tensor<?x?x?x?xi32>) {{
  {shape("one", 1)}{shape("pad", 0, 0, 0, 0)}{shape("stride", 1, 1)}
  %count = "tosa.const"() {{values = dense<1> : tensor<1xi32>}} : () -> tensor<1xi32>
  %g:2 = tosa.row_gather_block_scaled %x, %s, %i, %count block_size<BLOCK_SIZE_32>
    : (tensor<1x?x32xf8E5M2>, tensor<1x?x1xf8E8M0FNU>, tensor<1x2xi32>, tensor<1xi32>)
    -> (tensor<1x2x32xf8E5M2>, tensor<1x2x1xf8E8M0FNU>)
  %h = tosa.dim %p axis(1) : (tensor<1x?x4x1xi8>) -> !tosa.shape<1>
  tosa.assert_equal_shape %h, %one allow_broadcast(true) : (!tosa.shape<1>, !tosa.shape<1>) -> ()
  %k = tosa.concat_shape %h, %one : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %m = tosa.max_pool2d_adaptive %p, %k, %stride, %pad
    : (tensor<1x?x4x1xi8>, !tosa.shape<2>, !tosa.shape<2>, !tosa.shape<4>) -> tensor<?x?x?x?xi8>
  %u = tosa.cast %m input_unsigned(true) : (tensor<?x?x?x?xi8>) -> tensor<?x?x?x?xi32>
  return %g#0, %u : tensor<1x2x32xf8E5M2>, tensor<?x?x?x?xi32>
}}"""


def test_what_is_written_is_what_arms_compiler_reads(tool):
    original = run_opt(tool("tosa-opt"), EVERY_SPELLING, ["--mlir-print-op-generic"], 60)
    written = write(parse(EVERY_SPELLING, "a").functions["main"], 24)
    reprinted = run_opt(tool("tosa-opt"), written, [], 60)
    assert (original.outcome, reprinted.outcome) == ("ok", "ok"), original.stderr + reprinted.stderr
    assert {write(parse(each.output, "b").functions["main"], 24) for each in (original, reprinted)} == {
        written
    }
