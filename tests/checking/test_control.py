"""Branches, loops and assertions: each right rewrite beside a wrong twin."""

import pytest

from tosa_verify.search.explaining import POISON_HINT

T = "tensor<4xi32>"


def function(body):
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(5))
    return f"""func.func @f(%x: {T}, %y: {T}, %p: i1, %n: i32) -> {T} {{
      {constants}
      %zero = arith.constant 0 : i32
      {body}
      return %r : {T}
    }}"""


def branching(condition, first, second):
    arms = [f"{{\n%v = {op} : {T}\nscf.yield %v : {T}\n}}" for op in (first, second)]
    return f"%r = scf.if {condition} -> {T} {arms[0]} else {arms[1]}"


def selecting(first, second):
    return f"%a = {first} : {T}\n%b = {second} : {T}\n%r = arith.select %p, %a, %b : {T}"


def looping(lower, upper, step):
    return f"""%r = scf.for %i = %c{lower} to %c{upper} step %c{step} iter_args(%t = %x) -> {T} {{
      %e = tensor.extract %y[%i] : {T}
      %u = tensor.insert %e into %t[%i] : {T}
      scf.yield %u : {T}
    }}"""


def counting(step="arith.xori %t, %y", test="slt, %i, %n", start="%x"):
    return f"""%one = arith.constant 1 : i32
    %count, %r = scf.while (%i = %zero, %s = {start}) : (i32, {T}) -> (i32, {T}) {{
      %more = arith.cmpi {test} : i32
      scf.condition(%more) %i, %s : i32, {T}
    }} do {{
    ^bb0(%j: i32, %t: {T}):
      %next = arith.addi %j, %one : i32
      %u = {step} : {T}
      scf.yield %next, %u : i32, {T}
    }}"""


def asserting(predicate, rest=f"%r = arith.addi %x, %y : {T}"):
    return f'%ok = arith.cmpi {predicate}, %n, %zero : i32\ncf.assert %ok, "a limit"\n{rest}'


ADD, SUB, DIVIDE = (f"arith.{name} %x, %y" for name in ("addi", "subi", "divui"))
NEGATED = "%true = arith.constant true\n%q = arith.xori %p, %true : i1\n"
TWINS = {
    "a branch becomes a select": (branching("%p", ADD, SUB), selecting(ADD, SUB), selecting(SUB, ADD)),
    "swapped arms": (
        branching("%p", ADD, SUB),
        NEGATED + branching("%q", SUB, ADD),
        branching("%p", SUB, ADD),
    ),
    "poison may leave its branch": (
        branching("%p", "arith.shli %x, %y", SUB),
        selecting("arith.shli %x, %y", SUB),
        selecting("arith.shli %x, %y", f"{SUB} overflow<nsw>"),
    ),
    "a loop that copies": (looping(0, 4, 1), f"%r = tensor.cast %y : {T} to {T}", looping(0, 3, 1)),
    "a loop's step": (looping(0, 4, 2), looping(0, 3, 2), looping(1, 4, 2)),
    "a while loop's body": (counting(), counting("arith.xori %y, %t"), counting("arith.ori %t, %y")),
    "a while loop's condition": (counting(), counting(test="sgt, %n, %i"), counting(test="sle, %i, %n")),
    "a while loop's start": (
        counting(),
        f"%z = arith.ori %x, %x : {T}\n" + counting(start="%z"),
        counting(start="%y"),
    ),
    "an assertion may not grow stricter": (
        asserting("sgt"),
        asserting("sgt", f"%r = arith.addi %y, %x : {T}"),
        asserting("slt"),
    ),
    "an assertion may not be added": (f"%r = {ADD} : {T}", f"%r = arith.addi %y, %x : {T}", asserting("ne")),
}


@pytest.mark.parametrize("name", TWINS)
def test_the_right_rewrite_is_proved_and_its_twin_refuted(name, checked):
    source, right, wrong = map(function, TWINS[name])
    proved, refuted = checked(source, right), checked(source, wrong)
    assert (proved.verdict, refuted.verdict) == ("proved", "refuted"), (proved.reason, refuted.reason)


def test_a_loop_that_may_not_end_is_neither_added_nor_paired_with_one_that_does(checked):
    endless = counting(test="sge, %i, %i").replace("%count, %r", "%count, %unused") + f"\n%r = {ADD} : {T}"
    assert checked(function(f"%r = {ADD} : {T}"), function(endless), timeout=20).verdict != "proved"
    assert checked(function(endless.replace("sge", "sgt")), function(endless), timeout=20).verdict != "proved"


def test_a_division_may_not_leave_its_branch(checked):
    guarded = function(branching("%p", DIVIDE, ADD))
    assert checked(guarded, function(selecting(DIVIDE, ADD))).verdict == "refuted"
    # A select on poison gives poison, but a branch on it is undefined.
    assert checked(function(selecting(DIVIDE, ADD)), guarded).reason == POISON_HINT


def test_a_loop_whose_types_get_a_rank(checked):
    def loop(carried, step):
        one, scalar = '"tosa.const"() <{values = dense<%d> : tensor<i32>}> : () -> tensor<i32>', "tensor<i32>"
        return f"""func.func @f(%x: {scalar}) -> {carried} {{
          %start = tosa.abs %x : ({scalar}) -> {carried}
          %end = tosa.while_loop (%i = %start) : ({carried}) -> {carried} {{
            %limit = {one % 9}
            %more = tosa.greater %limit, %i : ({scalar}, {carried}) -> tensor<i1>
            tosa.yield %more : tensor<i1>
          }} do {{
          ^bb0(%i: {carried}):
            %step = {one % step}
            %next = tosa.add %i, %step : ({carried}, {scalar}) -> {carried}
            tosa.yield %next : {carried}
          }}
          return %end : {carried}
        }}"""

    assert checked(loop("tensor<*xi32>", 1), loop("tensor<i32>", 1)).verdict == "proved"
    assert checked(loop("tensor<*xi32>", 1), loop("tensor<i32>", 2)).verdict in ("refuted", "unsupported")
