"""A proved rewrite and a refuted twin for each op of TOSA 1.1."""

import pytest

from tosa_verify import InputError, prove, rule, tosa, where

REWRITES = []


def rewrite(function):
    """`function` takes the rule's builder and `slip`: 0 for the rewrite and 1 for its twin."""
    REWRITES.append(function)
    return function


def verdict(function, slip, spec="1.1"):
    (result,) = prove(rule("test/draft")(lambda r: function(r, slip)), spec=spec, jobs=1)
    return result


@rewrite
def flatten_by_dims(r, slip):
    n, c = r.sizes("n c")
    x = r.tensor("x", [n, c, 3], "i8")
    rows = tosa.mul_shape(tosa.dim(x, 0), tosa.dim(x, 1 + slip))
    return tosa.reshape(x, [n * c, 3]), tosa.reshape(x, tosa.concat_shape([rows, [-1]]))


def sized(computed, expected):
    """A rule that repeats a tensor a number of times that depends on its size."""

    def function(r, slip):
        n = r.integer("n", 2, 40)
        x = r.tensor("x", [n], "i8")
        return tosa.tile(x, [expected(n) + slip]), tosa.tile(x, computed(tosa.dim(x, 0)))

    return function


def powers(n, holds):
    return sum(where(holds(n, 1 << bit), 1, 0) for bit in range(1, 7))


for name, computed, expected in (
    ("add", lambda n: tosa.add_shape(n, [2]), lambda n: n + 2),
    ("sub", lambda n: tosa.sub_shape(n, [1]), lambda n: n - 1),
    ("max", lambda n: tosa.max_shape(n, [1]), lambda n: n),
    ("min", lambda n: tosa.min_shape(n, [2]), lambda n: 2),
    ("div_floor", lambda n: tosa.div_floor_shape(n, [2]), lambda n: n // 2),
    ("div_ceil", lambda n: tosa.div_ceil_shape(n, [3]), lambda n: (n + 2) // 3),
    ("mod", lambda n: tosa.add_shape(tosa.mod_shape(n, [3]), [1]), lambda n: n % 3 + 1),
    ("slice", lambda n: tosa.slice_shape(tosa.concat_shape([[7], n, [9]]), 1, 1), lambda n: n),
    ("exp2", lambda n: tosa.exp2_shape(tosa.mod_shape(n, [2])), lambda n: n % 2 + 1),
    ("log2_floor", tosa.log2_floor_shape, lambda n: powers(n, lambda a, b: a >= b)),
    ("log2_ceil", tosa.log2_ceil_shape, lambda n: 1 + powers(n, lambda a, b: a > b)),
):
    rewrite(sized(computed, expected)).__name__ = f"{name}_shape"


@rewrite
def assert_what_add_needs(r, slip):
    m, n = r.sizes("m n")
    x, y = r.tensor("x", [m], "i32"), r.tensor("y", [n], "i32")
    size = tosa.assert_equal_shape(tosa.dim(x, 0), tosa.dim(y, 0), allow_broadcast=not slip)
    return tosa.add(x, y), tosa.add(tosa.reshape(x, size), y)


@rewrite
def global_max_pool(r, slip):
    h, w = r.sizes("h w")
    x = r.tensor("x", [1, h, w, 2], "i8")
    kernel = tosa.concat_shape([tosa.dim(x, 1), tosa.dim(x, 2 - slip)])
    return tosa.max_pool2d(x, kernel=[h, w]), tosa.max_pool2d_adaptive(x, kernel=kernel)


@rewrite
def adaptive_average_pool(r, slip):
    h, w, k = r.sizes("h w k")
    x = r.tensor("x", [1, h, w, 2], "f32")
    adaptive = tosa.avg_pool2d_adaptive(x, kernel=tosa.const_shape([k, 2]))
    return adaptive, tosa.avg_pool2d(x, kernel=[2, k] if slip else [k, 2])


@rewrite
def matmul_t_is_matmul(r, slip):
    n, h, c = r.sizes("n h c")
    a, b = r.tensor("a", [n, h, c], "i8"), r.tensor("b", [n, c, c], "i8")
    return tosa.matmul_t(a, b, a_zp=3), tosa.matmul(a, b if slip else tosa.transpose(b, [0, 2, 1]), a_zp=3)


@rewrite
def matmul_t_broadcasts(r, slip):
    n, h, w, c = r.sizes("n h w c")
    a, b = r.tensor("a", [n, h, c], "f32"), r.tensor("b", [1, w, c], "f32")
    return tosa.matmul_t(a, b), tosa.matmul_t(a, tosa.tile(tosa.reverse(b, 2 * slip), [n, 1, 1]))


@rewrite
def mixed_operands_widen(r, slip):
    h, w, c = r.sizes("h w c")
    a, b = r.tensor("a", [1, h, c], "f16"), r.tensor("b", [1, w, c], "bf16")
    widened = tosa.cast(tosa.cast(a, "f8E5M2") if slip else a, "f32")
    return tosa.matmul_t(a, b, dtype="f32"), tosa.matmul_t(widened, tosa.cast(b, "f32"))


@rewrite
def the_last_of_the_gathered_rows(r, slip):
    k, c = r.integer("k", 3), r.integer("c", 1)
    values, index = r.tensor("values", [1, k, c], "i8"), r.tensor("index", [1, 1], "i32")
    last = tosa.slice(tosa.row_gather(values, index, 3), [0, 2, 0], [1, 1, c])
    return last, tosa.gather(tosa.slice(values, [0, 2 - slip, 0], [1, k - 2, c]), index)


@rewrite
def unsigned_cast_masks(r, slip):
    x = r.tensor("x", r.sizes("n"), "i8")
    masked = tosa.bitwise_and(tosa.cast(x, "i32"), tosa.const(255, [1], "i32"))
    return masked, tosa.cast(x, "i32", input_unsigned=not slip)


@pytest.mark.parametrize("function", REWRITES, ids=lambda function: function.__name__)
def test_a_rewrite_is_proved_and_its_twin_refuted(function):
    results = [verdict(function, slip) for slip in (0, 1)]
    assert [result.verdict for result in results] == ["proved", "refuted"], results


def test_a_target_may_not_use_an_op_of_a_later_version():
    result = verdict(unsigned_cast_masks, 0, spec="1.0")
    assert result.verdict == "refuted" and "new in spec 1.1" in str(result.counterexample)


def test_a_tensor_is_no_shape():
    def confused(r, slip):
        x = r.tensor("x", [2], "i32")
        return x, tosa.reshape(x, x)

    with pytest.raises(InputError, match="or a shape such as"):
        verdict(confused, 0)
