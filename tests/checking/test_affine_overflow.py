"""A rewrite that depends on what an overflow in an affine map does is neither proved nor refuted."""

import pytest

from tests.mlir.helpers import opt
from tosa_verify import check
from tosa_verify.results import WRAPPING_MAPS


def applied(*expressions):
    lines = (f"%v{n + 1} = affine.apply affine_map<(d) -> ({e})>(%v{n})" for n, e in enumerate(expressions))
    return "\n".join([*lines, f"return %v{len(expressions)} : index"])


def by_arith(op, flags="", constant=4):
    return (
        f"%c = arith.constant {constant} : index\n%r = arith.{op} %v0, %c {flags} : index\nreturn %r : index"
    )


@pytest.fixture
def judged(file):
    def result(*bodies):
        return check(*(file(f"func.func @f(%v0: index) -> index {{\n{body}\n}}") for body in bodies), jobs=1)[
            0
        ]

    return result


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (applied("d * 4"), by_arith("muli", "overflow<nsw>"), "proved"),
        (by_arith("muli", "overflow<nsw>"), applied("d * 4"), "proved"),
        (by_arith("addi"), applied("d + 4"), "proved"),
        (applied("d * 4", "d floordiv 4"), "return %v0 : index", "proved"),
        (by_arith("muli"), applied("d * 4"), "unknown"),
        (by_arith("muli", constant=-1), applied("-d"), "unknown"),
        (by_arith("muli"), by_arith("muli", "overflow<nsw>"), "refuted"),
        (by_arith("muli"), applied("d * 5"), "refuted"),
    ],
)
def test_a_map_and_plain_arithmetic(judged, source, target, verdict):
    result = judged(source, target)
    assert (result.verdict, result.relies_on) == (verdict, ())


def test_maps_that_are_multiplied_out_are_proved_with_a_reliance(judged):
    source = applied("d + 1", "d * 4")
    result = judged(source, applied("d * 4 + 4"))
    assert (result.verdict, result.relies_on) == ("proved", (WRAPPING_MAPS,))
    assert judged(source, applied("d * 4 + 1")).verdict == "refuted"


def planted(body):
    """The same, but for a result of 100 at the highest index."""
    computed, result = body.removesuffix(" : index").split("return ")
    return f"""{computed}%highest = arith.constant {2**63 - 1} : index
      %other = arith.constant 100 : index
      %is_highest = arith.cmpi eq, %v0, %highest : index
      %planted = arith.select %is_highest, %other, {result} : index
      return %planted : index"""


@pytest.mark.parametrize("maps", [["d * 2"], ["(d + 1) floordiv 2"], ["d + 1", "d mod 4"]])
def test_an_overflow_in_the_source_does_not_allow_any_result(judged, maps):
    assert judged(applied(*maps), planted(applied(*maps))).verdict == "unknown"


def test_a_later_division_leaves_an_addition_as_it_is_for_other_users(judged):
    source = applied("d + 1", "d floordiv 2").replace("return %v2", "return %v1")
    assert judged(source, by_arith("addi", constant=1)).verdict == "proved"
    assert judged(source, by_arith("addi", "overflow<nsw>", constant=1)).verdict != "proved"


@pytest.mark.parametrize(
    ("maps", "flag"),
    [
        (["d * 3 + 1"], "--lower-affine"),
        (["d + 4", "d floordiv 4"], "--canonicalize"),
        (["d * 8", "d floordiv 4"], "--canonicalize"),
        (["d * 4 + 1", "d mod 2"], "--canonicalize"),
    ],
)
def test_what_llvm_makes_of_maps_is_proved(file, maps, flag):
    source = f"func.func @f(%v0: index) -> index {{\n{applied(*maps)}\n}}"
    assert check(file(source), file(opt("mlir-opt-22", source, flag)), jobs=1)[0].verdict == "proved"


@pytest.mark.parametrize(
    "comparing",
    [
        "affine.min affine_map<(d) -> (d + 1, d + 2)>(%v0)",
        "affine.min affine_map<(d, e) -> (d, e + 2)>(%next, %v0)",
        "affine.if affine_set<(d) : (d - 5 >= 0, 3 - d >= 0)>(%v0) -> index "
        "{ affine.yield %v0 : index } else { affine.yield %next : index }",
    ],
)
def test_a_comparison_that_is_simplified_as_if_nothing_wrapped_is_not_refuted(judged, comparing):
    source = f"%next = affine.apply affine_map<(d) -> (d + 1)>(%v0)\n%r = {comparing}\nreturn %r : index"
    assert judged(source, applied("d + 1")).verdict == "unknown"
    assert judged(source, applied("d + 2")).verdict == "refuted"


@pytest.mark.parametrize("factor", [-128, -7, -1, 1, 2, 7, 127])
def test_the_range_in_which_a_product_by_a_constant_fits(file, factor):
    """The source is poison exactly where the wide product does not survive its truncation."""
    head = f"func.func @f(%x: i8) -> i8 {{\n%c = arith.constant {factor} : i8\n"
    narrow = file(f"{head}%r = arith.muli %x, %c overflow<nsw> : i8\nreturn %r : i8\n}}")
    wide = file(
        f"{head}%a = arith.extsi %x : i8 to i16\n%b = arith.extsi %c : i8 to i16\n%p = arith.muli %a, %b : i16\n"
        "%r = arith.trunci %p overflow<nsw> : i16 to i8\nreturn %r : i8\n}"
    )
    assert [check(*pair, jobs=1)[0].verdict for pair in ((narrow, wide), (wide, narrow))] == ["proved"] * 2


@pytest.mark.parametrize(
    ("operator", "verdict"), [("ceildiv", "unknown"), ("floordiv", "proved"), ("mod", "proved")]
)
def test_only_a_lowered_ceildiv_differs_from_its_map(file, operator, verdict):
    source = f"func.func @f(%v0: index) -> index {{\n{applied(f'd {operator} 4')}\n}}"
    pair = file(source), file(opt("mlir-opt-22", source, "--lower-affine"))
    assert [check(*each, jobs=1)[0].verdict for each in (pair, pair[::-1])] == [verdict] * 2


def test_a_ceildiv_is_disputed_only_at_the_lowest_index(judged):
    assert judged(applied("d ceildiv 4"), by_arith("ceildivsi")).verdict == "unknown"
    assert judged(applied("d ceildiv 4"), applied("d ceildiv 4", "d")).verdict == "proved"
    assert judged(applied("d ceildiv 4"), applied("d floordiv 4")).verdict == "refuted"
    spelt_out = by_arith("ceildivsi").replace(
        "return %r", "%zero = arith.constant 0 : index\n%s = arith.addi %r, %zero : index\nreturn %s"
    )
    assert judged(spelt_out, applied("d ceildiv 4")).verdict == "unknown"
