"""A product in an affine map is poison if it overflows, as LLVM lowers it, but no run blames a target for that."""

import pytest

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
