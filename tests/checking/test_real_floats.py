"""What `--floats real` allows of functions that have no value at some numbers."""

import pytest

TIMES_ZERO = "%n = arith.mulf %p, %zero : f32\n%r = arith.addf %y, %n : f32"
LESS_ITSELF = "%n = arith.subf %p, %p : f32\n%r = arith.addf %y, %n : f32"
PARTIAL = [f"%p = math.{name} %x : f32" for name in ("log", "sqrt", "rsqrt")] + [
    "%p = arith.divf %x, %x : f32"
]


def function(*lines):
    body = "\n".join(lines)
    return f"func.func @main(%x: f32, %y: f32) -> f32 {{\n%zero = arith.constant 0.0 : f32\n{body}\nreturn %r : f32\n}}"


JUST_Y = function("%r = arith.addf %y, %zero : f32")


@pytest.mark.parametrize("cancelled", [TIMES_ZERO, LESS_ITSELF])
@pytest.mark.parametrize("partial", PARTIAL)
def test_a_partial_function_may_go_but_not_come(checked, partial, cancelled):
    assert checked(function(partial, cancelled), JUST_Y, floats="real").verdict == "proved"
    assert checked(JUST_Y, function(partial, cancelled), floats="real").verdict == "refuted"


def test_a_total_function_may_come(checked):
    assert checked(JUST_Y, function("%p = math.exp %y : f32", TIMES_ZERO), floats="real").verdict == "proved"


def test_an_infinity_does_not_cancel(checked):
    infinite = function(
        "%p = arith.constant 0x7F800000 : f32", "%s = arith.addf %y, %p : f32", "%r = arith.subf %s, %p : f32"
    )
    assert checked(JUST_Y, infinite, floats="real").verdict == "refuted"


def test_an_addend_that_float64_loses_refutes_nothing(checked):
    def choosing(left, right):
        return function(
            "%one = arith.constant 1.0 : f32\n%a = arith.addf %x, %one : f32\n%b = arith.addf %y, %one : f32",
            f"%c = arith.cmpf ogt, {left}, {right} : f32\n%r = arith.select %c, %one, %zero : f32",
        )

    assert checked(choosing("%x", "%y"), choosing("%a", "%b")).verdict == "refuted"
    assert checked(choosing("%x", "%y"), choosing("%a", "%b"), floats="real").verdict != "refuted"
