"""A rule can build every TOSA op that the prover models."""

import inspect

import numpy as np
import pytest

from tosa_verify import DYNAMIC, InputError, arith, linalg, prove, rule, scf, tensor, tosa
from tosa_verify.dialects import BUILT_IN

POINTWISE = {
    "f32": "abs ceil cos erf exp floor log negate pow reciprocal rsqrt sigmoid sin tanh equal greater greater_equal",
    "i32": "clz bitwise_not bitwise_and bitwise_or bitwise_xor intdiv arithmetic_right_shift logical_left_shift "
    "logical_right_shift",
    "i1": "logical_not logical_and logical_or logical_xor",
}


def test_each_proved_op_has_a_builder():
    """The others have no formula: they are only compared with their counterparts in a function."""
    declared = {op.removeprefix("tosa.") for op in BUILT_IN if op.startswith("tosa.")}
    assert {name for name in declared - set(tosa.__all__) if "block_scaled" not in name} == {
        "variable_read",
        "variable_write",
        "while_loop",
    }


def verdict_on_moving_a_reverse(apply, dtype, axis):
    @rule("test/reverse")
    def moved(r):
        x = r.tensor("x", r.sizes("m n"), dtype)
        return apply(tosa.reverse(x, 0)), tosa.reverse(apply(x), axis)

    return prove(moved, jobs=1)[0].verdict


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for dtype, names in POINTWISE.items() for name in names.split()]
)
def test_a_pointwise_op_commutes_with_a_reverse(name, dtype):
    build = getattr(tosa, name)
    second = {"f32": 2, "i32": 3, "i1": name == "logical_and"}[dtype]

    def apply(x):
        if "input2" in inspect.signature(build).parameters:
            return build(x, tosa.const(int(second), [1, 1], dtype))
        return build(x)

    assert verdict_on_moving_a_reverse(apply, dtype, axis=0) == "proved"
    assert verdict_on_moving_a_reverse(apply, dtype, axis=1) == "refuted"


@pytest.mark.parametrize(("swapped", "verdict"), [(True, "proved"), (False, "refuted")])
def test_a_negated_condition_swaps_the_choices(swapped, verdict):
    @rule("test/select")
    def select(r):
        shape = r.sizes("n")
        test, a, b = r.tensor("test", shape, "i1"), r.tensor("a", shape, "f32"), r.tensor("b", shape, "f32")
        return tosa.select(tosa.logical_not(test), a, b), tosa.select(test, *((b, a) if swapped else (a, b)))

    assert prove(select, jobs=1)[0].verdict == verdict


@pytest.mark.parametrize("other", ["reduce_all", "reduce_any"])
@pytest.mark.parametrize("name", ["reduce_all", "reduce_any"])
def test_the_order_of_a_boolean_reduction_is_free(name, other):
    @rule("test/all")
    def reversed_first(r):
        x = r.tensor("x", r.sizes("n"), "i1")
        return getattr(tosa, name)(tosa.reverse(x, 0), 0), getattr(tosa, other)(x, 0)

    assert prove(reversed_first, jobs=1)[0].verdict == ("proved" if name == other else "refuted")


@pytest.mark.parametrize(("swapped", "verdict"), [(False, "refuted"), (True, "proved")])
def test_a_negation_adds_its_zero_points(swapped, verdict):
    @rule("test/negate")
    def negate(r):
        x, a, b = r.tensor("x", [1], "i8"), r.zero_point("a", "i8"), r.zero_point("b", "i8")
        return tosa.negate(x, input_zp=a, output_zp=b), tosa.negate(
            x, input_zp=b, output_zp=a if swapped else 0
        )

    assert prove(negate, jobs=1)[0].verdict == verdict


@pytest.mark.parametrize(("rounds", "verdict"), [(True, "proved"), (False, "refuted")])
def test_a_rounding_shift_is_no_plain_one(rounds, verdict):
    @rule("test/shift")
    def shift(r):
        x, one = r.tensor("x", [4], "i32"), tosa.const(1, [1], "i32")
        return tosa.arithmetic_right_shift(x, one, round=True), tosa.arithmetic_right_shift(
            x, one, round=rounds
        )

    assert prove(shift, jobs=1)[0].verdict == verdict


def test_a_broken_requirement_is_not_worded_as_a_fact():
    @rule("test/pad")
    def short_padding(r):
        x = r.tensor("x", [1, 1], "i32")
        return tosa.pad(x, [0, 0]), x

    result = prove(short_padding, jobs=1)[0]
    assert result.verdict == "invalid" and "padding has 4 entries, but padding = [0, 0]" in result.reason


def test_two_inputs_may_not_share_a_name():
    @rule("test/names")
    def namesakes(r):
        return r.tensor("x", [1], "i32"), r.tensor("x", [1], "i32")

    with pytest.raises(InputError, match="the input x is declared twice"):
        prove(namesakes)


def test_each_scalar_op_and_tensor_op_has_a_builder():
    modules = {"arith": arith, "math": arith, "tensor": tensor}
    declared = [name.split(".") for name in BUILT_IN]
    assert [op for dialect, op in declared if dialect in modules and not hasattr(modules[dialect], op)] == []


@pytest.mark.parametrize(("is_right", "verdict"), [(True, "proved"), (False, "refuted")])
def test_a_reshape_and_a_bitcast_may_change_places(is_right, verdict):
    @rule("test/reshape")
    def swapped(r):
        n, m = r.sizes("n m")
        x = r.tensor("x", [n, m], "i32")
        moved = tensor.reshape(x, [m, n]) if is_right else tosa.transpose(x, [1, 0])
        return tensor.reshape(tensor.bitcast(x, "f32"), [m, n]), tensor.bitcast(moved, "f32")

    assert prove(swapped, jobs=1)[0].verdict == verdict


def moved_scatter(r, k):
    base, rows = r.tensor("base", [1, 3, 2], "i32"), r.tensor("rows", [1, 1, 2], "i32")
    return tosa.scatter(base, tosa.const([[1]], dtype="i32"), rows), tensor.insert_slice(
        rows, base, [0, 1 + k, 0]
    )


def branching(r, k):
    test, a, b = r.tensor("test", [1], "i1"), r.tensor("a", [3], "f32"), r.tensor("b", [3], "f32")
    arms = [lambda: tosa.abs(a), lambda: b]
    lowered = scf.if_(tensor.extract(test, [0]), lambda: tosa.abs(a), lambda: tosa.identity(a if k else b))
    return [*tosa.cond_if(test, *arms), *lowered], [tosa.select(test, tosa.abs(a), b)] * 2


def looping(r, k):
    x = r.tensor("x", [3], "i8")

    def mirror(i, y):
        return tensor.insert(tensor.extract(x, [i]), y, [arith.subi(arith.constant(2, "index"), i)])

    return tosa.reverse(x, 0), scf.for_(0, 3 - k, 1, [x], mirror)


def assembling(r, k):
    x = r.tensor("x", [4], "i8")
    ends = tensor.from_elements([tensor.extract(x, [0]), tensor.extract(x, [3 - k])])
    return tensor.concat([tensor.extract_slice(x, [0], [2], [3]), x], 0), tosa.concat([ends, x], 0)


def on_tensors(r, k):
    x = r.tensor("x", [2], "i8")
    low, _ = arith.mulsi_extended(x, arith.constant([2, 3 + k], "i8"))
    return tosa.cast(tosa.mul(x, tosa.const(np.array([2, 3], np.int8))), "i8"), low


def overflowing(r, k):
    x = r.tensor("x", [2], "i8")
    return arith.addi(x, x), arith.addi(x, x, overflow=["nsw"] * k)


def listed_table(r, k):
    x = tosa.const([-5, 7], dtype="i8")
    return tosa.clamp(x, 0, 127), tosa.table(x, [max(value, k) for value in range(-128, 128)])


def listed_scales(r, k):
    x = tosa.const([5, 7], dtype="i8")
    return tosa.const([10, 21], dtype="i32"), tosa.rescale(
        x, [1 << 30, 3 << 29], [29, 29 + k], "i32", per_channel=True
    )


def rounded_constant(r, k):
    """Rounding to f32 first would land on a tie, and then go down."""
    above_tie, expected = 1 + 2**-8 + 2**-40, 1 + 2**-7 * (1 - k)
    return [tosa.const(above_tie, [1], "bf16"), tosa.const([above_tie], dtype="bf16")], [
        tosa.const(expected, [1], "bf16")
    ] * 2


@pytest.mark.parametrize(
    "function",
    [
        moved_scatter,
        branching,
        looping,
        assembling,
        on_tensors,
        overflowing,
        listed_table,
        listed_scales,
        rounded_constant,
    ],
)
def test_builders_mean_what_they_say(function):
    rules = [rule(f"test/{k}", cases={"k": [k]})(function) for k in (0, 1)]
    assert [
        (result.verdict, result.reason if not k else None) for k, result in enumerate(prove(*rules, jobs=1))
    ] == [("proved", None), ("refuted", None)]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda r: tosa.const([[1, 2], [3]], dtype="i8"), "rows of one length"),
        (lambda r: tosa.const([r.integer("k")], dtype="i8"), "plain numbers"),
        (lambda r: tosa.const([1, 200], dtype="i8"), "200 is not a value of i8"),
        (lambda r: tosa.const([0.5], dtype="i32"), "0.5 is not a value of i32"),
        (lambda r: tosa.const([1, 2, 3], [2, 2], "f32"), "3 values do not make"),
        (lambda r: tosa.const([1, 2]), "which type"),
        (lambda r: tosa.argmax(r.tensor("x", [2], "f32"), 0, "skip"), "nan_mode is one of PROPAGATE, IGNORE"),
        (lambda r: tosa.const(1, dtype="f32"), "needs a shape"),
        (lambda r: arith.addi(arith.constant(1, "i8")), "arith.addi takes lhs, rhs"),
        (lambda r: arith.negf(arith.constant(1, "f32"), overflow=["nsw"]), "no attribute overflow"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(InputError, match=message):
        prove(rule("test/misuse")(misuse))


@pytest.mark.parametrize(("fill", "verdict"), [(0, "proved"), (1, "refuted")])
def test_named_linalg_ops_take_computed_values(fill, verdict):
    @rule("test/computed")
    def computed(r):
        m, n = r.sizes("m n")
        x = tosa.abs(r.tensor("x", [m, n], "f32"))
        copied = linalg.named("copy", [x], tensor.empty([m, n], "f32"))
        turned = linalg.transpose(copied, linalg.fill(0, tensor.empty([n, m], "f32")), [1, 0])
        return [tosa.transpose(x, [1, 0]), tosa.const(0, [m, n], "f32")], [turned, linalg.fill(fill, x)]

    assert prove(computed, jobs=1)[0].verdict == verdict


@pytest.mark.parametrize("looping", [False, True], ids=["if", "for"])
def test_control_flow_does_not_assume_that_sizes_stay(looping):
    def verdict(amount):
        @rule("test/sizes")
        def growing(r):
            x, k = r.tensor("x", r.sizes("n"), "i8"), r.integer("k", 0)
            if looping:
                (padded,) = scf.for_(0, 1, 1, [x], lambda _, carried: tosa.pad(carried, [0, k]))
            else:
                is_zero = arith.cmpi("eq", arith.constant(k, "index"), arith.constant(0, "index"))
                (padded,) = scf.if_(is_zero, lambda: x, lambda: tosa.pad(x, [0, k]))
            return padded, tosa.pad(x, [0, amount(k)])

        return prove(growing, jobs=1)[0].verdict

    assert verdict(lambda k: k) == "proved"
    assert verdict(lambda k: 0) == ("unknown" if looping else "refuted")


def test_expand_shape_infers_no_size():
    @rule("test/open")
    def opened(r):
        x = r.tensor("x", [4], "i8")
        return tosa.reshape(x, [2, 2]), tensor.expand_shape(x, [[0, 1]], [None, 2])

    with pytest.raises(InputError, match="give a formula for each"):
        prove(opened)


@pytest.mark.parametrize(
    "combine", [arith.divf, lambda x, w: tosa.mul(x, tosa.log(w))], ids=["divide", "log"]
)
@pytest.mark.parametrize("filler", [0, 1])
def test_padding_is_no_zero_term_where_it_makes_a_nan(combine, filler):
    @rule("test/padded")
    def padded(r):
        x, w = (r.tensor(name, [100], "f32") for name in "xw")
        longer = tosa.pad(x, [0, 28], 0), tosa.pad(w, [0, 28], filler)
        return tosa.reduce_sum(combine(x, w), 0), tosa.reduce_sum(combine(*longer), 0)

    assert (prove(padded, jobs=1)[0].verdict == "proved") == bool(filler)


def test_a_cast_may_leave_a_size_open_on_either_side():
    @rule("test/open", cases={"order": (1, -1)})
    def opened(r, order):
        x = r.tensor("x", [3], "f32")
        return (x, tensor.cast(x, [DYNAMIC]))[::order]

    assert prove(opened, jobs=1)[0].verdict == "proved"


def test_a_parameter_is_not_the_number_of_its_name():
    @rule("test/inf")
    def named(r):
        x = r.tensor("x", [2], "f32")
        return tuple(tosa.minimum(x, tosa.const(bound, [1], "f32")) for bound in (r.integer("inf"), np.inf))

    assert prove(named, jobs=1)[0].verdict == "refuted"


@pytest.mark.parametrize(("least", "verdict"), [(0, "refuted"), (1, "proved")])
def test_only_tosa_forbids_an_empty_tensor(least, verdict):
    @rule("test/empty")
    def sliced(r):
        x, size = r.tensor("x", r.sizes("n"), "i8"), r.integer("size", least)
        return tensor.extract_slice(x, [0], [size]), tosa.slice(x, [0], [size])

    (result,) = prove(sliced, jobs=1)
    assert (result.verdict, result.relies_on) == (verdict, ())


def copied(x, wrong):
    return tosa.abs(x), linalg.named("copy", [(tosa.negate if wrong else tosa.abs)(x)], tosa.identity(x))


def transposed(x, wrong):
    return tosa.transpose(x, [1, 0]), linalg.transpose(x, linalg.fill(0, x), [0, 1] if wrong else [1, 0])


def cast_to_an_open_size(x, wrong):
    return x, tensor.cast(x, [DYNAMIC, x.shape[1] + wrong])


def grown_in_a_loop(x, wrong):
    (grown,) = scf.for_(0, 1, 1, [x], lambda _, carried: tosa.pad(carried, [0, 1, 0, 0]))
    return tosa.pad(x, [0, 1, 0, 0]), tosa.pad(x, [1, 0, 0, 0]) if wrong else grown


def summed_after_padding(x, wrong):
    longer = tosa.pad(x, [0, 1, 0, 0], int(wrong)), tosa.pad(tosa.exp(x), [0, 1, 0, 0], 1)
    return tosa.reduce_sum(arith.divf(x, tosa.exp(x)), 0), tosa.reduce_sum(arith.divf(*longer), 0)


@pytest.mark.parametrize(
    "sides", [copied, transposed, cast_to_an_open_size, grown_in_a_loop, summed_after_padding]
)
@pytest.mark.parametrize(("wrong", "verdict"), [(False, "proved"), (True, "refuted")])
def test_a_proof_has_a_refuted_twin(sides, wrong, verdict):
    @rule("test/twin")
    def twin(r):
        return sides(r.tensor("x", r.sizes("n") * 2, "f32"), wrong)

    assert prove(twin, jobs=1)[0].verdict == verdict


@pytest.mark.parametrize(("shift", "verdict"), [(0, "proved"), (1, "refuted")])
def test_a_generated_tensor_has_its_body_at_each_index(shift, verdict):
    @rule("generated")
    def generated(r):
        (n,) = r.sizes("N")
        x = r.tensor("x", [n], "i8")
        last = arith.constant(n - 1 + shift, "index")
        return tosa.reverse(x, 0), tensor.generate([n], lambda i: tensor.extract(x, [arith.subi(last, i)]))

    assert prove(generated, jobs=1)[0].verdict == verdict
