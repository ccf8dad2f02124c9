"""What the solver is told of each kind of term, against what numpy computes for it."""

import functools
import math

import numpy as np
import pytest
import z3

from tests.scalar.values import (
    BF16,
    E4M3,
    E5M2,
    F16,
    F32,
    F64,
    I1,
    I4,
    I8,
    I16,
    I32,
    I48,
    I64,
    INDEX,
    assert_same,
    combinations,
    edges,
    every,
    kept,
    value,
)
from tosa_verify.scalar import build
from tosa_verify.scalar.bits import SPECIAL_VALUES, Script, _remainder, literal, parse_value, sort_text
from tosa_verify.scalar.division import facts_about
from tosa_verify.scalar.numeric import FUNCTIONS
from tosa_verify.scalar.sampling import exhausted
from tosa_verify.scalar.terms import OPAQUE, Kind, constant, term, variable
from tosa_verify.smt.encoding import parse_values


def kinds(names):
    return [Kind[name] for name in names.split()]


INTEGER = kinds(
    "ADD SUB MUL SMULHI UMULHI SDIV UDIV FLOORDIV SREM UREM AND OR XOR SHL LSHR ASHR SMAX SMIN UMAX UMIN"
)
INTEGER_TESTS, COUNTS = kinds("EQ SLT ULT ADD_FITS SUB_FITS"), kinds("CLZ POPCOUNT")
FLOAT, FLOAT_TESTS = kinds("FADD FSUB FMUL FDIV FMAX FMIN FMAXNUM FMINNUM"), kinds("EQ FEQ FLT")
INTEGERS, FLOATS = (I1, I4, I8, I16, I32, I48, I64), (E5M2, F16, BF16, F32, F64)


def applied(kind, result, *sorts, data=None):
    return term(kind, result, tuple(variable(f"x{n}", sort) for n, sort in enumerate(sorts)), data)


def on_integers(sort):
    yield from (applied(kind, sort, sort, sort) for kind in INTEGER)
    yield from (applied(kind, I1, sort, sort) for kind in INTEGER_TESTS)
    yield from (applied(kind, sort, sort) for kind in COUNTS)
    yield applied(Kind.SELECT, sort, I1, sort, sort)
    for other in (*INTEGERS, INDEX):
        for kind in kinds("TRUNC" if other.bits < sort.bits else "SEXT ZEXT"):
            yield applied(kind, other, sort)
    yield from (applied(kind, other, sort) for other in FLOATS for kind in kinds("SITOFP UITOFP"))


def on_floats(sort):
    yield from (applied(kind, sort, sort, sort) for kind in FLOAT)
    yield from (applied(kind, I1, sort, sort) for kind in FLOAT_TESTS)
    yield from (applied(kind, sort, sort) for kind in kinds("FNEG FABS"))
    yield from (applied(Kind.FROUND, sort, sort, data=way) for way in ("RNE", "RNA", "RTP", "RTN", "RTZ"))
    yield applied(Kind.ISNAN, I1, sort)
    yield applied(Kind.EITHER_ZERO, sort, sort, I1, I1)
    yield from (applied(Kind.FCONVERT, other, sort) for other in FLOATS if other is not sort)
    yield from (applied(kind, other, sort) for other in (I8, I32, I64) for kind in kinds("FPTOSI FPTOUI"))


@functools.cache
def text(number, sort):
    return literal(constant(float.fromhex(number) if sort.is_float else number, sort))


def literals(values, sort):
    return [text(number.hex() if sort.is_float else number, sort) for number in values.tolist()]


def z3_says(commands):
    context = z3.Context()
    return z3.Z3_eval_smtlib2_string(context.ref(), commands)


def function_of(node):
    """The script of one operation, as a function `f` of its variables."""
    script = Script([node])
    head, _, body = script.text.splitlines()[-1].partition(f" () {sort_text(node.sort)} ")
    assert head == f"(define-fun {script.names[node]}"
    parameters = " ".join(f"({script.names[v]} {sort_text(v.sort)})" for v in node.args)
    return f"(define-fun f ({parameters}) {sort_text(node.sort)} {body}"


def disagreements(node, columns):
    """The rows on which Z3 does not simplify the operation to numpy's value."""
    if node.kind in (Kind.FPTOSI, Kind.FPTOUI):
        low, high = node.sort.limits if node.kind is Kind.FPTOSI else (0, (1 << node.sort.bits) - 1)
        columns = [np.array([x for x in columns[0].tolist() if math.isfinite(x) and low <= int(x) <= high])]
    results = value(node, dict(zip(node.args, columns, strict=True)))
    rows = zip(*map(literals, columns, (arg.sort for arg in node.args)), strict=True)
    claims = [
        f"(= (f {' '.join(row)}) {result})"
        for row, result in zip(rows, literals(results, node.sort), strict=True)
    ]
    assert claims
    define = function_of(node)
    if z3_says(f"{define}(simplify (and {' '.join(claims)}))").strip() == "true":
        return []
    answers = z3_says(define + "".join(f"(simplify {claim})" for claim in claims)).splitlines()
    return [
        ([c[n] for c in columns], results[n])
        for n, answer in enumerate(answers[: len(claims)])
        if answer != "true"
    ]


def test_every_kind_that_computes_is_tried():
    tried = {node.kind for node in (*on_integers(I8), *on_floats(F16))}
    assert set(Kind) - tried == {*OPAQUE, *kinds("FUNCTION BRANCH POISON CHECKED AFTER")}


@pytest.mark.parametrize("sort", INTEGERS + FLOATS, ids=repr)
def test_the_encoding_computes_what_numpy_does(sort):
    """On all values of a sort up to 4 bits, and up to 8 for an operation of one operand. Otherwise on edges."""
    for node in (on_floats if sort.is_float else on_integers)(sort):
        few = sum(arg.sort.bits for arg in node.args) <= 9
        columns = combinations(*((every if few else edges)(arg.sort) for arg in node.args))
        assert not disagreements(node, columns)[:3], (node, node.sort)


@pytest.mark.parametrize("kind", INTEGER + INTEGER_TESTS)
def test_every_byte_against_each_edge(kind):
    node = applied(kind, I8 if kind in INTEGER else I1, I8, I8)
    assert not disagreements(node, combinations(every(I8), np.array([-128, -3, -1, 0, 5, 7, 8])))[:3]


@pytest.mark.parametrize("sort", [BF16, F32, F64], ids=repr)
@pytest.mark.parametrize("kind", kinds("SITOFP UITOFP"))
def test_a_wide_integer_is_rounded_once(kind, sort):
    ties = [
        2**top + 2 ** (top - precision) + off
        for top in (54, 62)
        for precision in (8, 24, 53)
        for off in (-1, 0, 1)
    ]
    assert not disagreements(applied(kind, sort, I64), [np.array([*ties, *(-tie for tie in ties)])])


@pytest.mark.parametrize("sort", [E5M2, F16, BF16], ids=repr)
def test_a_double_is_rounded_once(sort):
    ties = [1 + 2.0**-precision + off for precision in (3, 8, 11) for off in (-(2.0**-40), 0, 2.0**-40)]
    assert not disagreements(applied(Kind.FCONVERT, sort, F64), [np.array(ties)])


def test_the_format_that_smtlib_lacks_allows_the_true_values():
    """Its roundings are unknown functions, and the rest is computed in f16."""
    for node in on_floats(E4M3):
        if Script([node]).has_functions:
            assert "assert" not in Script([node]).text
        else:
            assert not disagreements(node, combinations(*(edges(arg.sort) for arg in node.args)))[:3], node
    assert Script([applied(Kind.FADD, E4M3, E4M3, E4M3)]).has_functions
    assert Script([applied(Kind.FCONVERT, E4M3, F32)]).has_functions


@pytest.mark.parametrize("name", SPECIAL_VALUES)
def test_the_special_values_of_a_function_are_true_and_all_that_is_known(name):
    arguments, results = np.array(SPECIAL_VALUES[name]).T
    with np.errstate(all="ignore"):
        assert_same(FUNCTIONS[name](arguments), results)
    (x,) = (node := applied(Kind.FUNCTION, F32, F32, data=name)).args
    script = Script([node])

    def may_differ(argument, result):
        pinned = f"(assert (= {script.names[x]} {literal(constant(argument, F32))}))"
        other = f"(assert (distinct {script.names[node]} {literal(constant(result, F32))}))"
        return z3_says(f"{script.text}{pinned}{other}(check-sat)").strip() == "sat"

    assert not may_differ(*SPECIAL_VALUES[name][0])
    assert may_differ(2.0, kept(FUNCTIONS[name](2.0), F32).item())


@pytest.mark.parametrize("sort", [*INTEGERS, *FLOATS, E4M3], ids=repr)
def test_a_value_comes_back_from_the_solver_unchanged(sort):
    values = edges(sort)
    answer = z3_says(f"(check-sat)(get-value ({' '.join(literals(values, sort))}))").removeprefix("sat")
    assert_same(values, np.array([parse_value(item, sort) for item in parse_values(answer)]))


@pytest.mark.parametrize("sort", [I1, I8, I16, E4M3, E5M2, F16, BF16], ids=repr)
def test_going_through_all_values_misses_none(sort):
    (tried,) = exhausted([variable("x", sort)]).values()
    assert {repr(x) for x in tried.tolist()} == {repr(x) for x in every(sort).tolist()}


@pytest.mark.parametrize("source", [E4M3, *FLOATS], ids=repr)
@pytest.mark.parametrize(
    "limits", [I8.limits, I32.limits, I64.limits, (0, 255), (0, 2**32 - 1), (0, 2**64 - 1)]
)
def test_within_integers_is_exact_where_the_bounds_are_no_floats(source, limits):
    near = [
        bound * (1 + step * 2.0**-bits)
        for bound in limits
        for step in (-1, 0, 1)
        for bits in (3, 7, 10, 23, 52)
    ]
    whole, x = np.trunc(kept([*near, *edges(source)], source)), variable("x", source)
    inside = value(build.within_integers(x, *limits), {x: whole}) != 0
    assert inside.tolist() == [limits[0] <= number <= limits[1] for number in whole.tolist()]


@pytest.mark.parametrize("divisor", [None, -1.0, 0.25, -2.0, 2.0**-16, 3.0])
def test_the_true_remainder_is_one_that_the_solver_allows(divisor):
    """With the true magnitude in place of the unknown one, the formula must give `fmod`."""
    x, y = variable("x", E5M2), variable("y", E5M2)
    node = build.function("remainder", [x, y if divisor is None else constant(divisor, E5M2)])
    numbers = every(E5M2)[::5].tolist()
    divisors = [divisor] if divisor else [*numbers[::4], 0.0, -math.inf]
    pairs = [(a, b) for a in (*numbers, math.inf) for b in divisors]
    with np.errstate(all="ignore"):
        rows = [[text(float(n).hex(), E5M2) for n in (a, b, np.fmod(a, b))] for a, b in pairs]
    claims = [f"(= {_remainder(node, [a, b], f'(fp.abs {true})')} {true})" for a, b, true in rows]
    assert z3_says(f"(simplify (and {' '.join(claims)}))").strip() == "true"


@pytest.mark.parametrize("sort", [I1, I4, I8], ids=repr)
def test_each_fact_about_a_quotient_holds_for_all_values(sort):
    a, b = variable("a", sort), variable("b", sort)
    dividends = (build.mul(a, b), build.mul(b, a), build.mul(b, b), build.sub(a, 1), build.add(a, -1))
    quotients = (term(kind, sort, (each, b)) for kind in kinds("SDIV UDIV") for each in dividends)
    facts = [fact for quotient in quotients for fact in facts_about(quotient)]
    assert len(facts) >= 12
    assert value(build.every(facts), exhausted([a, b])).all()
