"""Each near miss of a softmax here has a denominator that can be zero or negative."""

import pytest

from tests.kernel.steps import context_of, named
from tosa_verify.kernel import reading, softmax
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Rejected
from tosa_verify.scalar.terms import Sign

LOWEST = "0xFF7FFFFF"
ROWS = "affine_map<(i, k) -> (i, k)>"
EACH_ROW = "affine_map<(i, k) -> (i)>"
EACH_COLUMN = "affine_map<(i, k) -> (k)>"


def reduction(name, start, operands, maps, body, rows):
    values, kinds = (", ".join(each) for each in zip(*operands, strict=True))
    arguments = "".join(f"%in{n}: f32, " for n in range(len(operands)))
    return f"""%{name}0 = arith.constant dense<{start}> : tensor<{rows}xf32>
    %{name} = linalg.generic {{indexing_maps = [{", ".join(maps)}, {EACH_ROW}],
        iterator_types = ["parallel", "reduction"]}} ins({values} : {kinds}) outs(%{name}0 : tensor<{rows}xf32>) {{
      ^bb0({arguments}%carried: f32):
        {body}
        linalg.yield %next : f32
    }} -> tensor<{rows}xf32>
    """


def sign(
    *,
    length=3,
    candidates="%x",
    count=None,
    extremum="maximumf",
    first="0xFF800000",
    where=EACH_ROW,
    exponent="arith.subf %in0, %in1",
    power="math.exp",
    total="addf",
    start="0.0",
    **options,
):
    kind = f"tensor<3x{length}xf32>"
    among, body = (candidates, kind), ""
    if count is not None:
        among = "%wide", f"tensor<3x{count}xf32>"
        body = f"%x = tensor.extract_slice %wide[0, 0] [3, {length}] [1, 1] : {among[1]} to {kind}\n"
    body += reduction("m", first, [among], [ROWS], f"%next = arith.{extremum} %in0, %carried : f32", 3)
    step = f"%d = {exponent} : f32\n%e = {power} %d : f32\n%next = arith.{total} %e, %carried : f32"
    body += reduction("r", start, [("%x", kind), ("%m", "tensor<3xf32>")], [ROWS, where], step, 3)
    arguments = f"%x: {kind}, %y: {kind}" if count is None else f"%wide: {among[1]}"
    context = context_of(arguments, body, results="tensor<3xf32>", **options)
    reader = Reader(context)
    cut = reading.cut(reader, named(context.source, "r"))
    return softmax.positive_denominator(reader, cut).statement.elements.sign


@pytest.mark.parametrize(
    "change", [{}, {"length": 1}, {"extremum": "maxnumf"}, {"first": LOWEST, "assume_finite": True}], ids=str
)
def test_the_denominator_of_a_softmax_is_positive(change):
    assert sign(**change) is Sign.POSITIVE


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"total": "minimumf"}, "a float sum"),
        ({"start": "-9.0"}, "nothing negative"),
        ({"power": "math.sin"}, "an exponential"),
        ({"power": "arith.negf"}, "an exponential"),
        ({"exponent": "arith.addf %in0, %in1"}, "a difference"),
        ({"extremum": "minimumf"}, "is a maximum"),
        ({"where": EACH_COLUMN}, "the same for all terms"),
        ({"count": 4}, "as many points"),
        ({"length": "?"}, "there is a point"),
        ({"length": "?", "exponent": "arith.subf %in0, %in0"}, "one term"),
        ({"candidates": "%y"}, "the candidates"),
        ({"first": LOWEST}, "starts from no more"),
        ({"first": "0.0", "assume_finite": True}, "starts from no more"),
    ],
    ids=str,
)
def test_a_near_miss_is_rejected(change, reason):
    with pytest.raises(Rejected, match=reason):
        sign(**change)
