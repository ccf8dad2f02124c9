"""Counted loops in the executor: nests in lanes, partial tiles, races, limits, and the source's leeway."""

from contextlib import suppress
from itertools import product
from random import Random

import numpy as np
import pytest

from tests.mlir.helpers import only_graph
from tosa_verify.checking.function import check_function, function_problem
from tosa_verify.executor import Dense, Mode, Program, TooLarge, UndefinedResult, execute
from tosa_verify.ir import Spec
from tosa_verify.replays.confirming import confirm
from tosa_verify.replays.replaying import replay
from tosa_verify.smt.options import Options

pytestmark = pytest.mark.filterwarnings("error")
INDICES = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(9))


def graph(arguments, result, body):
    return only_graph(
        f"func.func @f({arguments}) -> {result} {{\n{INDICES}\n{body}\nreturn %r : {result}\n}}"
    )


def run(program, *inputs):
    return execute(program, inputs, Spec())[0]


def mapped(name, expression, op="apply"):
    return f"%{name} = affine.{op} affine_map<(i, j, k) -> ({expression})>(%i, %j, %k)"


PLACES = [
    "i",
    "j",
    "k",
    "0",
    "i + j",
    "i * 4 + j",
    "j * 4 + k",
    "k * 4 + i",
    "i * 4 + 3 - k",
    "(i + j) mod 2",
]
UPDATES = {
    "%new = arith.addf %old, %v : f32": lambda old, v: old + v,
    "%new = arith.subf %v, %old : f32": lambda old, v: v - old,
    "%new = arith.negf %v : f32": lambda old, v: -v,
    "%new = arith.addi %old, %v : i8": lambda old, v: old + v,
    "%p = arith.muli %old, %v : i8\n%new = arith.addi %p, %v : i8": lambda old, v: old * v + v,
}


@pytest.mark.parametrize("seed", range(6))
def test_a_drawn_nest_does_what_its_trips_do_one_by_one(seed, monkeypatch):
    """Some of these run in lanes, some in several batches, and the rest fall back."""
    monkeypatch.setattr("tosa_verify.dialects.scf.nests._MOST_LANES", 20 if seed % 2 else 100)
    chance = Random(seed)
    for _ in range(40):
        update, written, source = chance.choice(list(UPDATES)), *chance.choices(PLACES, k=2)
        read = written if chance.random() < 0.7 else chance.choice(PLACES)
        ends = [
            chance.choice(each) for each in (["3", "4"], ["4", "4", "i + 1", "5 - i * 2"], ["3", "3", "j"])
        ]
        ends[1] = f"{ends[1]}, 4"
        step, element = chance.choice((1, 1, 2)), update.rpartition(" ")[2]
        t = f"tensor<16x{element}>"
        program = graph(
            f"%x: {t}, %y: {t}",
            t,
            f"""%r = affine.for %i = 0 to {ends[0]} iter_args(%a = %y) -> {t} {{
              %s = affine.for %j = 0 to min affine_map<(i) -> ({ends[1]})>(%i) step {step} iter_args(%b = %a) -> {t} {{
                %t = affine.for %k = 0 to affine_map<(j) -> ({ends[2]})>(%j) iter_args(%c = %b) -> {t} {{
                  {mapped("source", source)}
                  {mapped("read", read)}
                  {mapped("written", written)}
                  %v = tensor.extract %x[%source] : {t}
                  %old = tensor.extract %c[%read] : {t}
                  {update}
                  %d = tensor.insert %new into %c[%written] : {t}
                  affine.yield %d : {t}
                }}
                affine.yield %t : {t}
              }}
              affine.yield %s : {t}
            }}""",
        )
        dtype = np.float32 if element == "f32" else np.int8
        x, y = np.random.default_rng(seed).uniform(-100, 100, (2, 16)).astype(dtype)
        expected = y.copy()
        for i, j, k in product(range(int(ends[0])), range(0, 4, step), range(4)):
            point = {"i": i, "j": j, "k": k}
            if j < eval(f"min({ends[1]})", point) and k < eval(ends[2], point):
                to, old, v = (eval(each.replace("mod", "%"), point) for each in (written, read, source))
                expected[to : to + 1] = UPDATES[update](expected[old : old + 1], x[v : v + 1])
        assert run(program, x, y).tolist() == expected.tolist(), (update, written, read, source, ends)
        planned, at = Program(program, [x.shape, y.shape], Spec(), Mode()), chance.randrange(16)
        loop, values = planned._region.steps[-1], planned.values([x, y], keep_all=True)
        with suppress(TooLarge), np.errstate(all="ignore"):  # if a trip needs one that was skipped
            found = loop.kernel.focused((np.array([at]),), *(values[value] for value in loop.reads))
            assert found.tolist() == [expected[at]], (update, written, read, source, ends, at)


V = "tensor<?xi32>"


def tiles(read="%i", written="%i", size="n - i, 3"):
    """Adds `%x` to `%y` in tiles of 3."""
    return graph(
        f"%x: {V}, %y: {V}",
        V,
        f"""%n = tensor.dim %x, %c0 : {V}
        %r = scf.forall (%i) = (0) to (%n) step (3) shared_outs(%shared = %y) -> {V} {{
          %size = affine.min affine_map<(i)[n] -> ({size})>(%i)[%n]
          %a = tensor.extract_slice %x[%i] [%size] [1] : {V} to {V}
          %b = tensor.extract_slice %shared[{read}] [%size] [1] : {V} to {V}
          %sum = arith.addi %a, %b : {V}
          scf.forall.in_parallel {{
            tensor.parallel_insert_slice %sum into %shared[{written}] [%size] [1] : {V} into {V}
          }}
        }}""",
    )


def test_a_few_elements_of_a_loop_that_is_too_long_take_only_their_own_trips():
    x, at = np.arange(30_001, dtype=np.int32), np.array([0, 7, 30_000])

    def probed(program):
        planned = Program(program, [x.shape] * 2, Spec(), Mode(loop_work=1_000_000))
        with pytest.raises(TooLarge):
            planned.run([x, x])
        return planned.probe([Dense(x)] * 2, 0, (at,)).tolist()

    assert probed(tiles()) == [0, 14, 60_000]
    with pytest.raises(TooLarge, match="too many trips"):  # each tile reads the first, whose trip is skipped
        at = at[1:]
        probed(tiles(read="%c0"))


@pytest.mark.parametrize("size", [0, 2, 3, 8])
def test_the_last_tile_may_be_partial_and_the_input_is_left_alone(size):
    x, y = np.arange(size, dtype=np.int32), np.full(size, 10, np.int32)
    assert run(tiles(), x, y).tolist() == (x + 10).tolist()
    assert (y == 10).all()


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"read": "0", "written": "0"}, r"one writes and another reads the one at \[0\]"),
        ({"read": "0"}, r"one writes and another reads the one at \[0\]"),
        ({"written": "0"}, r"two write the one at \[0\]"),
        ({"size": "n - i, 4"}, r"another reads the one at \[3\]"),
    ],
)
def test_a_race_makes_the_run_undefined(change, found):
    x = np.arange(8, dtype=np.int32)
    with pytest.raises(UndefinedResult, match=rf"scf\.forall: .*{found}"):
        run(tiles(**change), x, x)


def test_trips_that_each_write_back_a_whole_tensor_race():
    t = "tensor<4xi32>"
    program = graph(
        f"%y: {t}, %v: i32",
        t,
        f"""%r = scf.forall (%i) in (4) shared_outs(%a = %y) -> {t} {{
          %b = tensor.insert %v into %a[%i] : {t}
          scf.forall.in_parallel {{ tensor.parallel_insert_slice %b into %a[0] [4] [1] : {t} into {t} }}
        }}""",
    )
    with pytest.raises(UndefinedResult, match="each writes all"):
        run(program, np.zeros(4, np.int32), np.int32(1))


def windows(stride, reach=2, parallel=""):
    """A nest over scalars in the form of bufferised tiles: element 2 * i + j is read from a slice."""
    t = "tensor<8xi32>"
    return graph(
        f"%x: {t}, %y: {t}",
        t,
        f"""%r = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %y) -> {t} {{
          %from = arith.muli %i, %c2 : index
          %to = arith.muli %i, %c{stride} : index
          %tile = tensor.extract_slice %x[%from] [2] [1] : {t} to tensor<2xi32>
          %s = scf.for %j = %c0 to %c{reach} step %c1 iter_args(%b = %a) -> {t} {{
            %v = tensor.extract %tile[%j] : tensor<2xi32>
            %at = arith.addi %to, %j : index
            %c = tensor.insert %v into %b[%at] : {t}
            scf.yield %c : {t}
          }}
          scf.yield %s : {t}
        }} {parallel}""",
    )


def test_a_nest_in_lanes_keeps_the_bounds_of_a_slice_and_sees_a_race():
    x, y = np.arange(8, dtype=np.int32), np.zeros(8, np.int32)
    assert run(windows(2, parallel="{tosa_verify.parallel}"), x, y).tolist() == x.tolist()
    assert run(windows(1), x, y).tolist() == [0, 2, 4, 6, 7, 0, 0, 0]
    with pytest.raises(UndefinedResult, match="0 <= index < 2, but one is 2"):
        run(windows(1, reach=3), x, y)
    for stride in (0, 1):
        with pytest.raises(UndefinedResult, match="two write"):
            run(windows(stride, parallel="{tosa_verify.parallel}"), x, y)


def test_a_tensor_that_is_read_after_its_update_is_not_overwritten():
    t = "tensor<4xi32>"
    program = graph(
        f"%y: {t}, %v: i32",
        t,
        f"""%r = scf.for %i = %c1 to %c4 step %c1 iter_args(%a = %y) -> {t} {{
          %b = tensor.insert %v into %a[%i] : {t}
          %old = tensor.extract %a[%i] : {t}
          %c = tensor.insert %old into %b[%c0] : {t}
          scf.yield %c : {t}
        }}""",
    )
    assert run(program, np.arange(4, dtype=np.int32), np.int32(9)).tolist() == [3, 9, 9, 9]


@pytest.mark.parametrize(("keyword", "expected"), [("unsigned", 100 + 120 + 140), ("", 0)])
def test_an_unsigned_loop_passes_the_highest_signed_value(keyword, expected):
    program = graph(
        "%lower: i8, %upper: i8, %step: i8, %start: i32",
        "i32",
        f"""%r = scf.for {keyword} %i = %lower to %upper step %step iter_args(%a = %start) -> i32 : i8 {{
          %wide = arith.extui %i : i8 to i32
          %b = arith.addi %a, %wide : i32
          scf.yield %b : i32
        }}""",
    )
    assert run(program, np.int8(100), np.int8(150 - 256), np.int8(20), np.int32(0)) == expected


def counting(trips, update):
    return graph(
        "%start: index",
        "index",
        f"""%r = affine.for %i = 0 to {trips} iter_args(%a = %start) -> index {{
          %s = affine.for %j = 0 to {trips} iter_args(%b = %a) -> index {{
            %c = {update} %b, %j : index
            affine.yield %c : index
          }}
          affine.yield %s : index
        }}""",
    )


def test_a_million_trips_of_a_sum_run():
    assert run(counting(1000, "arith.addi"), np.int64(1)) == 1 + 1000 * sum(range(1000))


@pytest.mark.parametrize(
    ("trips", "update"), [(10**6, "arith.addi"), (2**62, "arith.addi"), (10**4, "arith.xori")]
)
def test_a_long_loop_is_declined_at_once(trips, update):
    program = Program(counting(trips, update), [()], Spec(), Mode())
    with pytest.raises(TooLarge, match=r"affine\.for would take about"):
        program.run([np.int64(1)])


def total(position, terms=8):
    t = "tensor<8xf32>"
    return graph(
        f"%x: {t}",
        "f32",
        f"""%zero = arith.constant 0.0 : f32
        %r = affine.for %i = 0 to {terms} iter_args(%a = %zero) -> f32 {{
          %at = affine.apply affine_map<(i) -> ({position})>(%i)
          %v = tensor.extract %x[%at] : {t}
          %b = arith.addf %a, %v : f32
          affine.yield %b : f32
        }}""",
    )


def test_a_sum_in_a_loop_of_the_source_has_the_leeway_of_a_sum():
    forwards, backwards = total("i"), total("7 - i")
    x = np.array([2**24, 1, 1, 1, 1, 1, 1, 1], np.float32)
    assert run(forwards, x) != run(backwards, x)
    problem = function_problem(forwards, backwards, Spec())
    assert confirm(problem, {}).fault is None
    assert replay(problem, {}, effort=0.2) is None
    assert replay(function_problem(forwards, total("i", terms=7), Spec()), {}).kind == "value"


def test_a_loop_that_skips_a_row_is_blamed_on_its_own_op():
    matrix, column = "tensor<4x3xi32>", "tensor<4x1xi32>"
    arguments, negated = f"%x: {matrix}", f"%r = tosa.bitwise_not %sums : ({column}) -> {column}"
    source = graph(
        arguments,
        column,
        f"%sums = tosa.reduce_sum %x {{axis = 1 : i32}} : ({matrix}) -> {column}\n{negated}",
    )
    target = graph(
        arguments,
        column,
        f"""%zeros = arith.constant dense<0> : {column}
        %sums = affine.for %i = 1 to 4 iter_args(%a = %zeros) -> {column} {{
          %row = affine.for %j = 0 to 3 iter_args(%b = %a) -> {column} {{
            %v = tensor.extract %x[%i, %j] : {matrix}
            %old = tensor.extract %b[%i, %c0] : {column}
            %new = arith.addi %old, %v : i32
            %c = tensor.insert %new into %b[%i, %c0] : {column}
            affine.yield %c : {column}
          }}
          affine.yield %row : {column}
        }}
        {negated}""",
    )
    assert check_function(source, target, Spec(), Options()).counterexample.op == "tosa.reduce_sum"
