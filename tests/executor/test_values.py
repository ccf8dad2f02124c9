import tracemalloc

import numpy as np
import pytest

from tests.executor.programs import SPEC, Builder, function, patterns
from tosa_verify.errors import InputError
from tosa_verify.executor import Dense, Pattern, TooLarge, UndefinedResult, execute, probe, probing, trace
from tosa_verify.ir import Spec, element_type

pytestmark = pytest.mark.filterwarnings("error")
MAX, MIN, INF, NAN = 2**31 - 1, -(2**31), np.inf, np.nan


def dot(element, result, length, acc=None):
    b = Builder()
    operands = b.input(element, 1, 1, 1, length), b.input(element, 1, 1, 1, length), b.const(result, 0)
    b.convolution("conv2d", *operands, acc=acc)
    return b


def apply(name, element, *operands, result=None, options=None, **attributes):
    b = Builder()
    b.op(name, *(b.input(element, len(values)) for values in operands), result=result, **attributes)
    return b.run(*operands, **options or {}).tolist()


@pytest.mark.parametrize(("element", "large"), [("f16", 2048), ("bf16", 256)])
def test_a_narrow_accumulator_rounds_at_every_step_in_order(element, large):
    assert dot(element, element, 3).run([large, 1, 1], [1, 1, 1]).item() == large
    assert dot(element, element, 3).run([1, 1, large], [1, 1, 1]).item() == large + 2
    assert dot(element, element, 3, acc="f32").run([large, 1, 1], [1, 1, 1]).item() == large + 2
    exact = dot(element, element, 2).run([large, 1], [1, 1], exact=True)
    assert (exact.item(), exact.dtype) == (large + 1, np.float64)


def test_a_linalg_reduction_rounds_at_every_step():
    graph = function("""func.func @f(%a: tensor<1x3xf16>, %b: tensor<3x1xf16>, %c: tensor<1x1xf16>) -> tensor<1x1xf16> {
      %r = linalg.matmul ins(%a, %b : tensor<1x3xf16>, tensor<3x1xf16>) outs(%c : tensor<1x1xf16>) -> tensor<1x1xf16>
      return %r : tensor<1x1xf16>
    }""")
    inputs = [np.ones((1, 3)), np.ones((3, 1)), np.full((1, 1), 2048)]
    assert execute(graph, inputs, SPEC)[0].item() == 2048
    assert execute(graph, inputs, SPEC, exact=True)[0].item() == 2051


def test_casts():
    assert apply("cast", "f32", [257, 259, 3.4e38], result="bf16") == [256, 260, INF]
    assert apply("cast", "f32", [2049], result="f16", options={"exact": True}) == [2049]
    assert apply("cast", "f32", [0.5, 1.5, -INF, 1e30], result="i64") == [0, 2, -(2**63), 2**63 - 1]
    assert apply("cast", "i32", [7, 8, 31], result="i4") == [7, -8, -1]
    assert apply("cast", "ui8", [200], result="i32") == [200]
    assert apply("cast", "i32", [2**24 + 2**16 + 1], result="bf16") == [2**24 + 2**17]  # no double rounding


@pytest.mark.parametrize("bits", [8, 32, 48, 64])
def test_an_overflowing_sum_is_undefined_unless_it_may_wrap(bits):
    low, high = element_type(f"i{bits}").limits
    assert apply("add", f"i{bits}", [high - 1, low], [1, high]) == [high, -1]
    assert apply("add", f"i{bits}", [high], [1], options={"wrapping": True}) == [low]
    with pytest.raises(UndefinedResult, match=str(high + 1)):
        apply("add", f"i{bits}", [high], [1])
    with pytest.raises(UndefinedResult, match=str(low - 1)):
        apply("sub", f"i{bits}", [low], [1])


def test_every_partial_sum_must_fit_the_accumulator():
    assert dot("i32", "i32", 3).run([MAX, -5, 5], [1, 1, 1]).item() == MAX
    assert dot("i32", "i32", 3).run([MAX, 5, -5], [1, 1, 1], wrapping=True).item() == MAX
    with pytest.raises(UndefinedResult):
        dot("i32", "i32", 3).run([MAX, 5, -5], [1, 1, 1])


@pytest.mark.parametrize(("element", "value", "length"), [("i8", 127, 1101), ("i32", 2**27 + 1, 3)])
def test_integer_sums_stay_exact_past_what_a_float_holds(element, value, length):
    assert dot(element, "i64", length).run([value] * length, [value] * length).item() == length * value**2


@pytest.mark.parametrize(
    ("name", "element", "operands"),
    [
        ("intdiv", "i32", ([1], [0])),
        ("intdiv", "i32", ([MIN], [-1])),
        ("logical_left_shift", "i8", ([1], [8])),
        ("logical_right_shift", "i32", ([1], [-1])),
        ("abs", "i32", ([MIN],)),
        ("pow", "f32", ([-1], [2])),
        ("arith.divui", "i32", ([1], [0])),
    ],
)
def test_a_broken_require_is_undefined(name, element, operands):
    with pytest.raises(UndefinedResult):
        apply(name, element, *operands)


def test_arith_wraps():
    assert apply("arith.addi", "i32", [MAX], [1]) == [MIN]


@pytest.mark.parametrize(
    ("mode", "expected"), [("PROPAGATE", [-INF, NAN, NAN, NAN]), ("IGNORE", [-INF, -INF, NAN, 1])]
)
def test_max_pool_of_infinities_and_nan(mode, expected):
    b = Builder()
    b.op(
        "max_pool2d",
        b.input("f32", 1, 1, 4, 1),
        kernel=(1, 2),
        stride=(1, 1),
        pad=(0, 0, 1, 0),
        nan_mode=mode,
    )
    np.testing.assert_array_equal(b.run([-INF, NAN, NAN, 1]).ravel(), expected)


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_the_padding_of_a_convolution_adds_nothing(element):
    b = Builder()
    operands = b.input(element, 1, 1, 1, 1), b.input(element, 1, 1, 2, 1), b.const(element, 0)
    b.convolution("conv2d", *operands, pad=(0, 0, 1, 0))
    assert b.run([3], [INF, 2]).item() == 6


@pytest.mark.parametrize("element", ["f16", "f32"])  # gathered, and tap by tap
@pytest.mark.parametrize(
    ("spec", "attributes", "expected"),
    [
        (SPEC, {"out_pad": (0, 0, 1, -1)}, [0, 1, 2, 13, 20]),
        (Spec("0.30"), {"out_pad": (0, 0, 1, 0)}, [2, 13, 20, 30]),
        (Spec(extensions=("dilation",)), {"dilation": (1, 3)}, [1, 0, 10, 2, 0, 20, 3, 0, 30]),
    ],
)
def test_transposed_convolution_in_each_edition(element, spec, attributes, expected):
    b = Builder()
    operands = b.input(element, 1, 1, 2, 1), b.input(element, 1, 1, 3, 1), b.const(element, 0)
    b.convolution("transpose_conv2d", *operands, stride=(1, 2), **attributes)
    assert b.run([1, 10], [1, 2, 3], spec=spec).ravel().tolist() == expected


def test_a_window_far_larger_than_its_input_costs_nothing():
    b, huge = Builder(), 2**40
    window = {"kernel": (huge, 1), "stride": (1, 1), "pad": (huge - 1, 0, 0, 0)}
    b.op("max_pool2d", b.input("i8", 1, 3, 1, 1), nan_mode="PROPAGATE", **window)
    assert b.run([2, 1, 3]).ravel().tolist() == [2, 2, 3]


TENSOR_OPS = """func.func @f(%x: tensor<?x6xi32>)
    -> (tensor<?x7xi32>, tensor<?x3x2xi32>, tensor<8x8xi32>, tensor<8x8xi32>) {
  %zero = arith.constant 0 : index
  %rows = tensor.dim %x, %zero : tensor<?x6xi32>
  %padded = tensor.pad %x low[%rows, 0] high[0, 1] {
  ^bb0(%i: index, %j: index):
    %sum = arith.addi %i, %rows : index
    %value = arith.index_cast %sum : index to i32
    tensor.yield %value : i32
  } : tensor<?x6xi32> to tensor<?x7xi32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x6xi32> into tensor<?xi32>
  %cube = tensor.expand_shape %flat [[0, 1, 2]] output_shape [%rows, 3, 2] : tensor<?xi32> into tensor<?x3x2xi32>
  %one = tensor.empty() : tensor<8x8xi32>
  %other = tensor.empty() : tensor<8x8xi32>
  return %padded, %cube, %one, %other : tensor<?x7xi32>, tensor<?x3x2xi32>, tensor<8x8xi32>, tensor<8x8xi32>
}"""


def test_tensor_ops(monkeypatch):
    graph, x = function(TENSOR_OPS), np.arange(12, dtype=np.int32).reshape(2, 6)
    padded, cube, one, other = results = execute(graph, [x], SPEC)
    assert padded.tolist() == [[2] * 7, [3] * 7, [0, 1, 2, 3, 4, 5, 4], [6, 7, 8, 9, 10, 11, 5]]
    assert cube.tolist() == x.reshape(2, 3, 2).tolist()
    assert one.all() and len(set(one.flat)) > 5 and not np.array_equal(one, other)
    monkeypatch.setattr(probing, "_SMALL", 0)
    for output, whole in enumerate(results):
        for index in np.ndindex(whole.shape):
            assert probe(graph, [Dense(x)], output, tuple(map(np.array, index)), SPEC) == whole[index]


def test_constants_and_inputs_are_shared_and_never_written():
    b = Builder()
    source, constant = b.input("i32", 3), b.const("i32", [1, 2, 3])
    graph = b.graph(b.op("identity", constant), b.op("identity", source))
    stored, given = graph.ops[0].attributes["values"], np.zeros(3, np.int32)
    values = trace(graph, [given], SPEC)
    assert values.keys() == {source, constant, *graph.outputs}
    assert np.shares_memory(values[constant], stored)
    for output in execute(graph, [given], SPEC):
        output[:] = 9
    assert (stored.tolist(), given.tolist()) == ([1, 2, 3], [0, 0, 0])


def test_dead_values_are_freed():
    b = Builder()
    value = b.input("f32", 2**18)
    for _ in range(50):
        value = b.op("abs", value)
    (source,) = (each.array() for each in patterns(b.graph()))
    tracemalloc.start()
    execute(b.graph(), [source], SPEC)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * source.nbytes


def test_a_probe_frees_the_layers_that_it_has_passed():
    b = Builder()
    value = b.input("f32", 2**16)
    for _ in range(50):
        value = b.op("abs", value)
    inputs, everywhere = patterns(b.graph()), (np.arange(2**16),)
    tracemalloc.start()
    found = probe(b.graph(), inputs, 0, everywhere, SPEC)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(found, np.abs(inputs[0].array())) and peak < 25 * found.nbytes


def test_a_tensor_beyond_the_limit_is_refused():
    b = Builder()
    b.const("i8", 1, (10**6, 10**6))
    with pytest.raises(TooLarge, match="1,000,000,000,000 elements"):
        b.run()


def test_an_input_must_fit_its_type():
    with pytest.raises(InputError, match="holds i4, but its values span 1 to 8"):
        apply("identity", "i4", [1, 8])


def test_arith_orders_the_zeros():
    pairs = [0.0, -0.0, -0.0, 0.0], [-0.0, 0.0, -0.0, 0.0]
    assert np.signbit(apply("arith.maximumf", "f32", *pairs)).tolist() == [False, False, True, False]
    assert np.signbit(apply("arith.minimumf", "f32", *pairs)).tolist() == [True, True, True, False]


def test_the_count_of_an_average_is_not_rounded():
    b = Builder()
    operands = b.input("f16", 1, 256, 256, 1), b.const("f16", 0), b.const("f16", 0)
    b.op(
        "avg_pool2d", *operands, kernel=(256, 256), stride=(1, 1), pad=(0,) * 4, acc_type=element_type("f32")
    )
    assert b.run(np.ones(2**16)).item() == 1


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_unsigned_types_keep_their_order(bits):
    top = 2**bits - 1
    bounds = {"min_val": 2, "max_val": top - 1, "nan_mode": "PROPAGATE"}
    assert apply("clamp", f"ui{bits}", [0, 5, top], **bounds) == [2, 5, top - 1]
    assert apply("builtin.unrealized_conversion_cast", f"ui{bits}", [top], result=f"i{bits}") == [-1]
    assert Pattern(element_type(f"ui{bits}"), (1,), 0, (-1,)).array().item() == top


def test_fp8_rounds_and_overflows_without_saturating():
    np.testing.assert_array_equal(
        apply("cast", "f32", [17, 19, 464, 465], result="f8E4M3FN"), [16, 20, 448, NAN]
    )
    assert apply("cast", "f32", [9, 11, 61439, 61440], result="f8E5M2") == [8, 12, 57344, INF]


def test_fma_rounds_once():
    # In float64 the sum would round to a tie of f32, and from there down to even.
    assert apply("math.fma", "f32", [1 + 2**-12], [1 + 2**-12], [2**-80]) == [1 + 2**-11 + 2**-23]
    assert apply("math.fma", "f64", [1 + 2**-30], [1 - 2**-30], [-1]) == [-(2**-60)]


def test_a_product_whose_rounding_overflows_i64_is_undefined():
    def product(left, right, shift):
        b = Builder()
        b.op("mul", b.input("i32", 1), b.input("i32", 1), b.const("i8", shift))
        return b.run([left], [right]).item()

    assert (product(MIN, MIN, 62), product(MIN, MIN + 1, 63), product(MIN, MAX, 63)) == (1, 0, 0)
    with pytest.raises(UndefinedResult, match="fits i64"):
        product(MIN, MIN, 63)
