"""Several ops in a row, where one hands the next a value that has yet to wrap, or an index in digits."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.comparing import compare
from tosa_verify import arith, linalg, rule, tensor, tosa
from tosa_verify.ir import element_type
from tosa_verify.strategies import Program
from tosa_verify.symbolic.graphs import instantiate

CHANCES = st.randoms(use_true_random=True)
WIDTHS = ("i8", "i16", "i32")


def program(build, parameters):
    problem = rule("chain")(lambda r: (build(r),) * 2)._build()[0].problem
    return Program("chain", "", parameters, problem, instantiate(problem.source, parameters))


def resized(chance, value, dtype):
    old, new = (element_type(name).bits for name in (value.dtype, dtype))
    if old == new:
        return value
    return (chance.choice((arith.extsi, arith.extui)) if new > old else arith.trunci)(value, dtype)


def scalar_step(chance, values):
    a = values[-1]
    b = resized(chance, chance.choice(values), a.dtype)
    small = arith.constant(chance.choice((2, 3, 7)), a.dtype)
    return chance.choice(
        [
            lambda: chance.choice((arith.addi, arith.subi, arith.muli))(a, b),
            lambda: chance.choice((arith.addi, arith.subi, arith.muli))(b, a),
            lambda: chance.choice((arith.maxsi, arith.minsi))(a, b),
            lambda: chance.choice((arith.divsi, arith.divui, arith.remsi, arith.remui))(a, small),
            lambda: chance.choice((arith.shli, arith.shrsi, arith.shrui))(a, small),
            lambda: arith.select(arith.cmpi(chance.choice(("eq", "slt", "uge")), a, b), b, small),
            lambda: arith.ctlz(a),
            lambda: resized(chance, a, chance.choice(WIDTHS)),
        ]
    )()


@settings(max_examples=120)
@given(CHANCES)
def test_integer_arithmetic_wraps_where_the_executors_does(chance):
    def build(r):
        shape, result = r.sizes("n"), chance.choice(WIDTHS)
        inputs = [r.tensor(name, shape, chance.choice(WIDTHS)) for name in "xy"]

        def body(x, y, _):
            values = [x, y]
            for _ in range(chance.randint(2, 5)):
                values.append(scalar_step(chance, values))
            return resized(chance, values[-1], result)

        return linalg.generic(inputs, tensor.empty(shape, result), [lambda i: [i]] * 3, body)

    assert compare(program(build, {"n": 6}), chance.choice(("any", "extreme")), chance.randrange(1000))


def regrouped(chance, x):
    """A reshape that keeps the sizes as factors, in any order and in any runs."""
    sizes = chance.sample(x.shape, len(x.shape)) if chance.random() < 0.5 else x.shape
    shape = [1] if chance.random() < 0.3 else []
    for size in sizes:
        shape += [shape.pop() * size if shape and chance.random() < 0.4 else size]
    return tosa.reshape(x, shape)


def tensor_step(chance, x):
    rank = len(x.shape)
    axis = chance.randrange(rank)

    def along(value, elsewhere):
        return [value if n == axis else other for n, other in enumerate(elsewhere)]

    padded = tosa.pad(x, [chance.randint(0, 1) for _ in range(2 * rank)], 3)
    return chance.choice(
        [
            lambda: padded,
            lambda: regrouped(chance, x),
            lambda: regrouped(chance, x),
            lambda: tosa.transpose(x, chance.sample(range(rank), rank)),
            lambda: tosa.reverse(x, axis),
            lambda: tosa.slice(tosa.tile(x, along(2, [1] * rank)), along(1, [0] * rank), x.shape),
            lambda: tosa.concat([x, tosa.reverse(x, axis)], axis),
            lambda: chance.choice((tosa.sub, tosa.maximum))(x, tosa.reduce_sum(x, axis)),
            lambda: chance.choice((tosa.reduce_sum, tosa.reduce_max))(x, axis),
        ]
    )()


@settings(max_examples=60)
@given(CHANCES)
def test_moved_and_reduced_elements_equal_the_executors(chance):
    def build(r):
        x = r.tensor("x", r.sizes("a b c"), chance.choice(("i32", "f32")))
        for _ in range(chance.randint(2, 4)):
            x = tensor_step(chance, x)
        return x

    sizes = {name: chance.randint(1, 3) for name in "abc"}
    assert compare(program(build, sizes), "small", chance.randrange(1000))
