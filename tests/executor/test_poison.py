import numpy as np
import pytest

from tests.executor.programs import SPEC, Builder, function
from tosa_verify.executor import Dense, Mode, Program, UndefinedResult, execute, probing
from tosa_verify.ir import element_type
from tosa_verify.numeric.poison import split

pytestmark = pytest.mark.filterwarnings("error")
KEEP = {"nan_mode": "PROPAGATE"}
POOL = {"kernel": (1, 2), "stride": (1, 1), "pad": (0, 0, 1, 0)}


def zero(b):
    return b.const("i32", 0)


def poison_of(name, element, *operands, result=None, **attributes):
    b = Builder()
    b.op(name, *(b.input(element, len(values)) for values in operands), result=result, **attributes)
    arrays = [np.array(values, element_type(element).dtype) for values in operands]
    (values,) = Program(b.graph(), [array.shape for array in arrays], SPEC, Mode()).run(arrays)
    return np.broadcast_to(split(values)[1] != 0, values.shape).tolist()


@pytest.mark.parametrize(
    ("name", "build", "poisoned"),
    [
        ("reverse", lambda b, x: b.op("reverse", x, axis=2), [0, 0, 0, 1]),
        ("tile", lambda b, x: b.op("tile", x, multiples=(1, 1, 2, 1)), [1, 0, 0, 0] * 2),
        ("concat", lambda b, x: b.op("concat", b.inputs[0], x, axis=2), [0] * 4 + [1, 0, 0, 0]),
        ("pad", lambda b, x: b.op("pad", x, zero(b), padding=(0, 0, 0, 0, 1, 0, 0, 0)), [0, 1, 0, 0, 0]),
        ("add", lambda b, x: b.op("add", x, b.op("reverse", x, axis=2)), [1, 0, 0, 1]),
        ("and", lambda b, x: b.op("bitwise_and", x, b.const("i32", 0, (1,) * 4)), [1, 0, 0, 0]),
        (
            "select",
            lambda b, x: b.op("select", b.const("i1", 0, (1,) * 4), x, b.inputs[0], result="i32"),
            [0] * 4,
        ),
        ("sum", lambda b, x: b.op("reduce_sum", x, axis=2), [1]),
        ("max", lambda b, x: b.op("reduce_max", x, axis=3, **KEEP), [1, 0, 0, 0]),
        ("max_pool", lambda b, x: b.op("max_pool2d", x, **POOL, **KEEP), [1, 1, 0, 0]),
        (
            "avg_pool",
            lambda b, x: b.op("avg_pool2d", x, zero(b), zero(b), acc_type=element_type("i32"), **POOL),
            [1, 1, 0, 0],
        ),
        (
            "conv",  # its padding lies at the far end, and must not stand for the first element
            lambda b, x: b.convolution(
                "conv2d", x, b.const("i32", 1, (1, 1, 2, 1)), zero(b), pad=(0, 0, 0, 1)
            ),
            [1, 0, 0, 0],
        ),
    ],
)
def test_poison_reaches_just_the_elements_that_depend_on_it(monkeypatch, name, build, poisoned):
    monkeypatch.setattr(probing, "_SMALL", 0)
    b = Builder()
    build(b, b.op("arith.shli", b.input("i32", 1, 1, 4, 1), b.input("i32", 1, 1, 4, 1)))
    inputs = [np.array(values, np.int32).reshape(1, 1, 4, 1) for values in ([1, 2, 3, 4], [32, 1, 1, 1])]
    program = Program(b.graph(), [each.shape for each in inputs], SPEC, Mode())
    (whole,) = program.run(inputs)
    assert np.broadcast_to(split(whole)[1] != 0, whole.shape).ravel().tolist() == poisoned
    for place, is_poison in zip(np.ndindex(whole.shape), poisoned, strict=True):
        values, causes = split(
            program.probe(list(map(Dense, inputs)), 0, tuple(np.array([i]) for i in place))
        )
        assert (values.item(), causes.any()) == (split(whole)[0][place], is_poison)


def test_poison_is_a_fault_in_a_result_a_divisor_and_an_index():
    def shifted():
        b = Builder()
        return b, b.op("arith.shrui", b.input("i32", 1, 2), b.const("i32", [[0, 32]]))

    b, value = shifted()
    with pytest.raises(UndefinedResult, match=r"arith\.shrui: .* unless 0 <= shift <= 31.*reaches a result"):
        b.run([1, 1])
    b.op("slice", b.op("intdiv", value, b.inputs[0]), start=(0, 0), size=(1, 1))
    assert b.run([1, 1]).item() == 1
    for what, use in (
        ("a divisor", lambda b, value: b.op("intdiv", b.inputs[0], value)),
        ("an index", lambda b, value: b.op("gather", b.const("i32", 0, (1, 2, 1)), value)),
    ):
        b, value = shifted()
        use(b, value)
        b.op("identity", b.inputs[0])
        with pytest.raises(UndefinedResult, match=f"{what} is poison"):
            b.run([1, 1])


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_overflow_flags_make_poison(bits):
    t, (low, high) = f"i{bits}", element_type(f"i{bits}").limits
    for name, left, right, signed, unsigned in (
        ("addi", [high, -1, 1], [1, 1, 1], [1, 0, 0], [0, 1, 0]),
        ("subi", [low, 0, 1], [1, 1, 1], [1, 0, 0], [0, 1, 0]),
        ("muli", [high, -1, 1], [2, 2, 2], [1, 0, 0], [0, 1, 0]),
        ("shli", [1, -1, 1], [bits - 1, 1, bits - 2], [1, 0, 0], [0, 1, 0]),
    ):
        assert poison_of(f"arith.{name}", t, left, right) == [0, 0, 0]
        assert poison_of(f"arith.{name}", t, left, right, overflow=("nsw",)) == signed
        assert poison_of(f"arith.{name}", t, left, right, overflow=("nuw",)) == unsigned
        assert poison_of(f"arith.{name}", t, left, right, overflow=("nsw", "nuw")) == [1, 1, 0]
    assert poison_of("arith.trunci", t, [8, -8, 7], result="i4", overflow=("nsw",)) == [1, 0, 0]
    assert poison_of("arith.trunci", t, [8, -8, 16], result="i4", overflow=("nuw",)) == [0, 1, 1]


def test_a_float_that_does_not_fit_becomes_poison():
    values = [-129, -128.5, -0.5, 127.5, 128, 256, np.nan]
    assert poison_of("arith.fptosi", "f32", values, result="i8") == [1, 0, 0, 0, 1, 1, 1]
    assert poison_of("arith.fptoui", "f32", values, result="i8") == [1, 1, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("iterator", ["parallel", "reduction"])
def test_a_division_by_zero_counts_in_a_dead_op_of_a_body(iterator):
    written, shape = ("i", "2x") if iterator == "parallel" else ("", "")
    graph = function(f"""func.func @f(%x: tensor<2xi32>, %init: tensor<{shape}i32>) -> tensor<{shape}i32> {{
      %r = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ({written})>],
        iterator_types = ["{iterator}"]}} ins(%x : tensor<2xi32>) outs(%init : tensor<{shape}i32>) {{
      ^bb0(%a: i32, %b: i32):
        %dead = arith.divsi %a, %a : i32
        %s = arith.addi %a, %b : i32
        linalg.yield %s : i32
      }} -> tensor<{shape}i32>
      return %r : tensor<{shape}i32>
    }}""")
    start = np.zeros(graph.inputs[1].type.shape, np.int32)
    assert execute(graph, [np.array([1, 2], np.int32), start], SPEC)[0].sum() == 3
    with pytest.raises(UndefinedResult, match="a divisor is not 0"):
        execute(graph, [np.array([1, 0], np.int32), start], SPEC)
