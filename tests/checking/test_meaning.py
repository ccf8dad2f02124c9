"""Small rewrites, each right one beside a wrong twin."""

import pytest


def function(arguments, result, *lines):
    listed = ", ".join(f"%{name}: {kind}" for name, kind in arguments.items())
    body = "\n".join(lines)
    return f"func.func @f({listed}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def const(name, value, kind):
    return f'%{name} = "tosa.const"() <{{values = dense<{value}> : {kind}}}> : () -> {kind}'


def op(result, name, operands, kind, *kinds, attributes=""):
    names = ", ".join(f"%{operand}" for operand in operands.split())
    types = ", ".join(kinds or [kind] * len(operands.split()))
    return f'%{result} = "{name}"({names}) {{{attributes}}} : ({types}) -> {kind}'


def vector(element, size=4):
    return f"tensor<{size}x{element}>"


F, H, I, B, S = (vector(element) for element in ("f32", "f16", "i32", "i8", "i16"))  # noqa: E741
SAME = "tosa.identity"
SHIFT = const("s", 0, vector("i8", 1))


def through(kind, middle):
    return function(
        {"x": kind}, kind, op("m", "tosa.cast", "x", middle, kind), op("r", "tosa.cast", "m", kind, middle)
    )


def unchanged(kind):
    return function({"x": kind}, kind, op("r", SAME, "x", kind))


def plus(value, kind):
    return function({"x": kind}, kind, const("c", value, kind), op("r", "tosa.add", "x c", kind))


def padded(value):
    fill, wide = vector("f32", 1), vector("f32", 5)
    padding = const("p", "[[1, 0]]", "tensor<1x2xi32>")
    return function(
        {"x": F},
        wide,
        padding,
        const("c", value, fill),
        op("r", "tosa.pad", "x p c", wide, F, "tensor<1x2xi32>", fill),
    )


def larger(name, operands="x y", mode="PROPAGATE"):
    return function({"x": F, "y": F}, F, op("r", name, operands, F, attributes=f'nan_mode = "{mode}"'))


def clamped(*bounds):
    lines = [
        op(
            "r" if n == len(bounds) - 1 else f"v{n}",
            "tosa.clamp",
            f"v{n - 1}" if n else "x",
            B,
            attributes=f"min_val = {low} : i8, max_val = {high} : i8",
        )
        for n, (low, high) in enumerate(bounds)
    ]
    return function({"x": B}, B, *lines)


def product(kind, wide, widen_first):
    shift = vector("i8", 1)
    if widen_first:
        casts = op("a", "tosa.cast", "x", wide, kind), op("b", "tosa.cast", "y", wide, kind)
        return function(
            {"x": kind, "y": kind}, wide, SHIFT, *casts, op("r", "tosa.mul", "a b s", wide, wide, wide, shift)
        )
    return function(
        {"x": kind, "y": kind},
        wide,
        SHIFT,
        op("m", "tosa.mul", "x y s", kind, kind, kind, shift),
        op("r", "tosa.cast", "m", wide, kind),
    )


def weights(values, shape="4"):
    kind = f"tensor<{shape}xi32>"
    reshape = op("w", "tosa.reshape", "c", I, kind, attributes="new_shape = array<i64: 4>")
    return function({"x": I}, I, const("c", values, kind), reshape, op("r", "tosa.add", "x w", I))


def reversed_weights(values):
    return function(
        {"x": I},
        I,
        const("c", values, I),
        op("w", "tosa.reverse", "c", I, attributes="axis = 0 : i32"),
        op("r", "tosa.add", "x w", I),
    )


def spelt_out_sum(last):
    one = vector("i32", 1)
    slices = [
        op(
            f"e{n}",
            "tosa.slice",
            "x",
            one,
            vector("i32", 3),
            attributes=f"start = array<i64: {at}>, size = array<i64: 1>",
        )
        for n, at in enumerate((0, 1, last))
    ]
    return function(
        {"x": vector("i32", 3)},
        one,
        *slices,
        op("t", "tosa.add", "e0 e1", one),
        op("r", "tosa.add", "t e2", one),
    )


SUMMED = function(
    {"x": vector("i32", 3)},
    vector("i32", 1),
    op("r", "tosa.reduce_sum", "x", vector("i32", 1), vector("i32", 3), attributes="axis = 0 : i32"),
)
GARBAGE = function({"x": F}, F, f"%e = tensor.empty() : {F}", op("r", "tosa.add", "x e", F))
INFINITY_CANCELLED = function(
    {"x": F}, F, const("c", "0x7F800000", F), op("d", "tosa.sub", "c c", F), op("r", "tosa.add", "x d", F)
)

TWINS = {
    "integer round trip": (unchanged(S), through(S, I), through(S, B)),
    "float round trip": (unchanged(H), through(H, F), through(H, S)),
    "rounding is not the identity": (unchanged(F), unchanged(F), through(F, H)),
    "rounding may not be dropped": (through(F, H), through(F, H), unchanged(F)),
    "adding zero": (unchanged(I), plus(0, I), plus(1, I)),
    "garbage": (unchanged(F), plus("0.0", F), GARBAGE),
    "pad value": (padded("0xFF800000"), padded("0xFF800000"), padded("-3.40282347E+38")),
    "maximum commutes": (larger("tosa.maximum"), larger("tosa.maximum", "y x"), larger("tosa.minimum")),
    "nan mode": (
        larger("tosa.maximum"),
        larger("tosa.maximum", "y x"),
        larger("tosa.maximum", mode="IGNORE"),
    ),
    "clamps merge": (clamped((-5, 90), (0, 100)), clamped((0, 90)), clamped((0, 91))),
    "narrow integer product": (product(S, I, True), product(S, I, True), product(S, I, False)),
    "narrow float product": (product(H, F, True), product(H, F, True), product(H, F, False)),
    "folded reshape": (weights("[[1, 2], [3, 4]]", "2x2"), plus("[1, 2, 3, 4]", I), plus("[1, 3, 2, 4]", I)),
    "folded reverse": (reversed_weights("[1, 2, 3, 4]"), plus("[4, 3, 2, 1]", I), plus("[1, 2, 3, 4]", I)),
    "sum spelt out": (SUMMED, spelt_out_sum(2), spelt_out_sum(1)),
}


@pytest.mark.parametrize("name", TWINS)
def test_right_rewrite_is_proved_and_its_twin_refuted(name, checked):
    source, right, wrong = TWINS[name]
    assert checked(source, right).verdict == "proved"
    assert checked(source, wrong).verdict == "refuted"


def test_infinities_do_not_cancel(checked):
    assert checked(unchanged(F), INFINITY_CANCELLED).verdict != "proved"


def test_the_two_zeros_are_different_pad_values_once_an_op_tells_them_apart(checked):
    def inverted(value):
        last = op("q", "tosa.reciprocal", "r", vector("f32", 5))
        return padded(value).replace("return %r", f"{last}\nreturn %q")

    assert checked(padded("0.0"), padded("-0.0")).verdict == "proved"
    assert checked(inverted("0.0"), inverted("-0.0")).verdict == "refuted"


def test_a_fault_at_one_value_in_four_billion_is_found(checked):
    flags = vector("i1")
    odd = function(
        {"x": I},
        I,
        const("c", 123456789, I),
        const("z", 0, I),
        op("e", "tosa.equal", "x c", flags, I, I),
        op("r", "tosa.select", "e z x", I, flags, I, I),
    )
    assert checked(unchanged(I), odd).counterexample.expected == 123456789


def test_an_unknown_attribute_is_not_ignored(checked):
    odd = function({"x": I}, I, op("r", "tosa.reverse", "x", I, attributes="axis = 0 : i32, twice = true"))
    plain = function({"x": I}, I, op("r", "tosa.reverse", "x", I, attributes="axis = 0 : i32"))
    result = checked(plain, odd)
    assert (result.verdict, result.location.line) == ("unsupported", 2)
    assert "twice" in result.reason
    assert checked(odd, odd).verdict == "proved"


def test_an_op_of_another_dialect_needs_no_meaning_if_left_alone(checked):
    def program(first, value=0):
        return function({"x": I}, I, const("c", value, I), op("a", *first), op("r", "npu.magic", "a", I))

    source = program(("tosa.add", "x c", I))
    assert checked(source, program((SAME, "x", I))).verdict == "proved"
    result = checked(source, program(("tosa.add", "x c", I), 1))
    assert (result.verdict, result.local_counterexample) == ("unknown", None)


def test_ops_with_effects_may_not_be_dropped_merged_or_swapped(checked):
    def program(*names):
        effects = [f'"npu.{name}"(%x) : ({I}) -> ()' for name in names]
        return function({"x": I}, I, *effects, op("r", SAME, "x", I))

    assert checked(program("a", "b", "b"), program("a", "b", "b")).verdict == "proved"
    for changed in (("a", "b"), ("b", "a", "b"), ("a", "b", "b", "b")):
        assert checked(program("a", "b", "b"), program(*changed)).verdict == "unsupported"


def test_constants_printed_without_their_elements_prove_nothing(checked):
    elided = function(
        {"x": I},
        I,
        const("c", 0, I).replace("dense<0>", "dense_resource<__elided__>"),
        op("r", "tosa.add", "x c", I),
    )
    assert checked(elided, elided).verdict == "unsupported"


def test_a_dynamic_size_is_proved_for_all_its_values(checked):
    open_ended = vector("f32", "?")

    def flipped(times):
        steps = [
            op(
                "r" if n == times - 1 else f"v{n}",
                "tosa.reverse",
                f"v{n - 1}" if n else "x",
                open_ended,
                attributes="axis = 0 : i32",
            )
            for n in range(times)
        ]
        return function({"x": open_ended}, open_ended, *steps)

    assert checked(flipped(2), unchanged(open_ended)).verdict == "proved"
    assert checked(flipped(1), unchanged(open_ended)).counterexample.parameters == {"arg0.dim0": 2}
    assert checked(unchanged(open_ended), unchanged(F)).counterexample.kind == "shape"


def test_a_changed_signature_is_refuted(checked):
    assert checked(unchanged(F), unchanged(I)).verdict == "refuted"
    assert checked(unchanged(F), larger("tosa.maximum")).verdict == "refuted"


def test_assume_finite_does_not_cover_infinities_that_the_program_makes(checked):
    def program(first, clamp):
        bounds = "min_val = -3.40282347E+38 : f32, max_val = 3.40282347E+38 : f32"
        last = op("r", "tosa.clamp", "a", F, attributes=bounds) if clamp else op("r", SAME, "a", F)
        return function({"x": F}, F, op("a", first, "x", F), last)

    assert (
        checked(program("tosa.tanh", True), program("tosa.tanh", False), assume_finite=True).verdict
        == "proved"
    )
    assert (
        checked(program("tosa.log", True), program("tosa.log", False), assume_finite=True).verdict != "proved"
    )


def test_an_op_without_a_model_is_named_when_a_proof_depends_on_it(checked):
    def function(kind, *ops):
        return "\n".join(
            [f"func.func @f(%a: {kind}, %b: {kind}) -> {kind} {{", *ops, f"return %r : {kind} }}"]
        )

    swapped = checked(*(function("f128", f"%r = arith.addf {pair} : f128") for pair in ("%a, %b", "%b, %a")))
    assert swapped.verdict == "unsupported" and swapped.reason.startswith("arith.addf: the type f128")

    kind = "tensor<?xi8>"
    cast = f"%0 = tensor.cast %a : {kind} to tensor<3xi8>"
    opaque = f'%r = "my.needs_three"(%a) : ({kind}) -> {kind}'
    sized = checked(function(kind, opaque), function(kind, cast, opaque))
    assert sized.verdict == "unsupported" and sized.reason.startswith("my.needs_three")

    bounded = '%0 = "my.small"() : () -> i8'
    reduced = checked(
        function("i8", bounded, "%1 = arith.constant 64 : i8", "%r = arith.remui %0, %1 : i8"),
        function("i8", bounded.replace("%0", "%r")),
    )
    assert reduced.verdict == "unknown" and "my.small: this op is not modelled" in reduced.reason
