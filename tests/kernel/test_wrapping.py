"""Only what is part of a regrouped integer sum is taken to wrap."""

from tests.kernel.steps import both, context_of, named, nowhere, refines, rejects
from tosa_verify.kernel import wrapping
from tosa_verify.kernel.definedness import defined, target_checks
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.statements import Defined, MayWrap
from tosa_verify.kernel.wrapping import addition_may_wrap, sum_may_wrap
from tosa_verify.ops.tensors import anywhere
from tosa_verify.results import WRAPPING_SUM, kind_of
from tosa_verify.symbolic.terms import ZERO

ROWS, COLUMN = "tensor<3x2xi32>", "tensor<3x1xi32>"


def total(operand, result="%r"):
    return f"{result} = tosa.reduce_sum {operand} {{axis = 1 : i32}} : ({ROWS}) -> {COLUMN}\n"


def binary(name, operands, result="%r"):
    return f"{result} = tosa.{name} {operands} : ({COLUMN}, {COLUMN}) -> {COLUMN}\n"


REVERSED = f"%reversed = tosa.reverse %x {{axis = 1 : i32}} : ({ROWS}) -> {ROWS}\n"
COLUMNS = "".join(
    f"%x{n} = tensor.extract_slice %x[0, {n}] [3, 1] [1, 1] : {ROWS} to {COLUMN}\n" for n in range(2)
)


def regrouping(target, name="r", source=None):
    """A reader, that the results are equal, and the target's op that makes the value `name`."""
    context = context_of(f"%x: {ROWS}, %y: {ROWS}, %z: {COLUMN}", source or total("%x"), target, COLUMN)
    op = context.target.producers[named(context.target, name)]
    return Reader(context), refines(context, *both(context)), op


def definition(reader, op, proof):
    indices = list(map(anywhere, reader.computed_shapes(op)))
    return reader, op, indices, [], [proof] * len(target_checks(reader, op, indices))


def test_a_sum_in_another_order_may_wrap_with_a_reliance():
    reader, link, op = regrouping(REVERSED + total("%reversed"))
    proof = sum_may_wrap(reader, link, op)
    assert proof.statement == MayWrap(op) and list(map(kind_of, proof.hypotheses)) == [WRAPPING_SUM]
    assert defined(*definition(reader, op, proof)).statement == Defined(op)


def test_that_excuses_no_other_op():
    reader, link, op = regrouping(total("%y", "%unused") + REVERSED + total("%reversed"))
    unused = reader.context.target.graph.ops[0]
    rejects(defined, *definition(reader, unused, sum_may_wrap(reader, link, op)))
    rejects(sum_may_wrap, reader, link, unused)


def test_the_sources_own_sum_is_not_regrouped():
    rejects(sum_may_wrap, *regrouping(total("%x")))


def test_a_sum_of_other_terms_may_not_wrap():
    zero = f"%zero = arith.constant dense<0> : {COLUMN}\n"
    nothing = total("%y", "%other") + zero + binary("bitwise_and", "%other, %zero", "%nothing")
    target = total("%x", "%sum") + nothing + binary("bitwise_or", "%sum, %nothing")
    rejects(sum_may_wrap, *regrouping(target, "other"))


def test_a_sum_may_not_wrap_where_the_source_has_none():
    source = f"%r = arith.constant dense<-2> : {COLUMN}"
    target = f"%large = arith.constant dense<2147483647> : {ROWS}\n" + total("%large")
    rejects(sum_may_wrap, *regrouping(target, source=source))


def addition(target, name="r", row=None, **more):
    reader, link, op = regrouping(COLUMNS + target, name)
    row = wrapping.any_element(reader, op)[0] if row is None else row
    found = wrapping.occurrences(reader, link.statement, op)
    return reader, link, op, [dict.fromkeys(each.box, row) for each in found]


ADDED = binary("add", "%x0, %x1")


def test_an_addition_of_two_terms_may_wrap_with_a_reliance():
    step = addition(ADDED)
    proof = addition_may_wrap(*step)
    assert proof.statement == MayWrap(step[2]) and list(map(kind_of, proof.hypotheses)) == [WRAPPING_SUM]


def test_each_element_of_the_addition_is_found_in_the_sum():
    rejects(addition_may_wrap, *addition(ADDED, row=ZERO))


def test_the_point_at_which_it_is_found_exists():
    reader, link, op, points = addition(ADDED)
    rejects(addition_may_wrap, reader, link, op, [{**point, nowhere.atom: nowhere} for point in points])


def test_an_addition_of_something_else_may_not_wrap():
    target = (
        binary("add", "%x0, %z", "%more") + binary("sub", "%more, %z", "%less") + binary("add", "%less, %x1")
    )
    rejects(addition_may_wrap, *addition(target, "more"))


def test_the_addition_is_an_op_of_this_target():
    reader, link, _, points = addition(ADDED)
    rejects(addition_may_wrap, reader, link, addition(ADDED)[2], points)


def test_one_result_does_not_speak_for_an_op_that_has_two():
    each = "affine_map<(m, n) -> (m, n)>"
    copies = f"""%r, %other = linalg.generic
        {{indexing_maps = [{each}, {each}, {each}], iterator_types = ["parallel", "parallel"]}}
        ins(%sum : {COLUMN}) outs(%z, %z : {COLUMN}, {COLUMN}) {{
        ^bb0(%element: i32, %first: i32, %second: i32):
          linalg.yield %element, %second : i32, i32
        }} -> ({COLUMN}, {COLUMN})"""
    rejects(addition_may_wrap, *addition(binary("add", "%x0, %x1", "%sum") + copies))


def test_no_check_but_an_overflow_is_excused():
    target = f"""%one = arith.constant dense<1> : {COLUMN}
        %quotient = tosa.intdiv %sum, %one : ({COLUMN}, {COLUMN}) -> {COLUMN}
        %r = tosa.identity %quotient : ({COLUMN}) -> {COLUMN}"""
    step = addition(binary("add", "%x0, %x1", "%sum") + target, "quotient")
    rejects(defined, *definition(step[0], step[2], addition_may_wrap(*step)))
