"""A proof must not stand because the sizes or the inputs that break it were assumed away."""

from tosa_verify import linalg, prove, rule, tensor, tosa


def padded_to_four(concat, wrong_at_multiples, assume=lambda n: n >= 1):
    @rule("tail")
    def tail(r):
        (n,) = r.sizes("N")
        r.assume(assume(n))
        x = r.tensor("x", [n], "i8")
        zeros = linalg.fill(0, tensor.empty([-n % 4], "i8"))
        return concat([x, zeros], 0), tosa.pad(x, [0, 4 - n % 4 if wrong_at_multiples else -n % 4])

    return prove(tail, jobs=1)[0]


def test_an_empty_tensor_is_a_case_like_any_other():
    assert padded_to_four(tensor.concat, False).verdict == "proved"
    assert padded_to_four(tensor.concat, True).counterexample.parameters == {"N": 4}


def test_a_shape_that_differs_only_where_tosa_gets_an_empty_tensor_is_not_proved():
    result = padded_to_four(tosa.concat, True)
    assert result.verdict == "unknown" and result.reason.startswith("at N=4 ")
    assert padded_to_four(tosa.concat, False).verdict == "proved"
    assert padded_to_four(tosa.concat, True, lambda n: n % 4 != 0).verdict == "proved"


def test_an_unused_input_may_be_empty():
    @rule("unused")
    def unused(r):
        (n,) = r.sizes("N")
        x = r.tensor("x", [n], "i8")
        r.tensor("tail", [n % 4], "i8")
        return tosa.pad(x, [0, -n % 4]), tosa.pad(x, [0, 4 - n % 4])

    assert prove(unused, jobs=1)[0].counterexample.parameters == {"N": 4}


def test_a_source_that_always_breaks_a_require_is_vacuous():
    @rule("never")
    def never(r):
        x = r.tensor("x", r.sizes("N"), "i32")
        return tosa.rescale(x, 1, 0, "i8"), tosa.cast(x, "i8")

    result = prove(never, jobs=1)[0]
    assert result.verdict == "vacuous" and "shift" in result.reason
