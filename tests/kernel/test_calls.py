"""Each side condition of the rules on calls: a case that meets it, and one that breaks only it."""

from dataclasses import replace

import numpy as np
import pytest

from tosa_verify.executor import execute
from tosa_verify.ir import Block, Spec
from tosa_verify.kernel import calls
from tosa_verify.kernel.inlining import called_body, inlined
from tosa_verify.kernel.rule import Rejected
from tosa_verify.kernel.uses import both_modules, reached_from, uses_of_symbol
from tosa_verify.mlir import parse
from tosa_verify.results import FINITE_INPUTS, ONE_ZERO, SMALL_SIZES, UNWRITTEN, Result

CALL = "call @g(%x) : (i32) -> i32"
DOUBLE, SHIFT = "arith.addi %x, %x : i32", "arith.shli %x, %x : i32"
UNKNOWN = '"npu.launch"(%x) : (i32) -> i32'
GLOBAL = 'memref.global "private" constant @w : memref<2xi32> = dense<1>'


def function(head, op=DOUBLE, argument="", attributes=""):
    return f"func.func {head}(%x: i32 {argument}) -> i32 {attributes} {{\n%r = {op}\nreturn %r : i32\n}}\n"


def module(text):
    return parse(text, "test.mlir", allow_empty=True)


def modules(before, after=None):
    return both_modules(module(before), module(before if after is None else after))


def kept(both, name, *relies_on, verdict="proved"):
    bodies = both.source.functions[name], both.target.functions[name]
    return calls.proved_function(both, *bodies, Result(name, verdict, relies_on=relies_on))


PROGRAM = function("@main", CALL) + function("private @g")


def test_a_function_is_kept_only_with_a_proof():
    assert kept(modules(PROGRAM), "main").uses.names == {"g"}
    with pytest.raises(Rejected, match="not proved"):
        kept(modules(PROGRAM), "main", verdict="unknown")


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (function("@f"), function("private @f"), "now private"),
        (function("@f"), function("nested @f"), "now private"),
        (function("@f", attributes="attributes {llvm.emit_c_interface}"), function("@f"), "has lost"),
        (function("@f"), function("@f", argument="{llvm.noundef}"), "llvm.noundef of argument 0 was added"),
        (function("@f", argument="{llvm.signext}"), function("@f"), "llvm.signext of argument 0 was dropped"),
        (
            function("@f", attributes="attributes {npu.mode = 1}"),
            function("@f", attributes="attributes {npu.mode = 2}"),
            "npu.mode was changed",
        ),
    ],
)
def test_a_function_keeps_its_interface(before, after, reason):
    kept(modules(before), "f")
    with pytest.raises(Rejected, match=reason):
        kept(modules(before, after), "f")


def test_a_function_may_become_public_and_gain_a_wrapper_or_a_description():
    after = function("@f", DOUBLE, '{ml_program.identifier = "x"}', "attributes {llvm.emit_c_interface}")
    assert kept(modules(function("private @f"), after), "f").name == "f"


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("", GLOBAL, "is new"),
        (GLOBAL, "", "has no memref.global"),
        (GLOBAL, GLOBAL.replace("<1>", "<2>"), "changed"),
        ("func.func private @w(i32)", "func.func private @w(i64)", "changed"),
        ("func.func private @w(i32)", "func.func private @w(i32 {llvm.noundef})", "was added"),
    ],
)
def test_another_symbol_is_kept_only_if_it_is_the_same(before, after, reason):
    calls.same_symbol(modules(before or after), "w", False)
    with pytest.raises(Rejected, match=reason):
        calls.same_symbol(modules(before, after), "w", False)


def test_content_that_is_not_in_the_file_is_the_same_only_if_that_is_known():
    both = modules(GLOBAL.replace("dense<1>", "dense_resource<weights>"))
    calls.same_symbol(both, "w", True)
    with pytest.raises(Rejected, match="not in the file"):
        calls.same_symbol(both, "w", False)


@pytest.mark.parametrize("op", [CALL, UNKNOWN])
def test_a_changed_function_may_not_get_poison_from_another(op):
    def program(callee, extra=""):
        return function("@main", op).replace("return", f"{extra}\nreturn") + function("@g", callee)

    change = "%unused = arith.constant 1 : i32"
    kept(modules(program(DOUBLE), program(DOUBLE, change)), "main")
    kept(modules(program(SHIFT)), "main")
    with pytest.raises(Rejected, match="poison"):
        kept(modules(program(SHIFT), program(SHIFT, change)), "main")


def test_a_changed_function_may_not_be_given_poison():
    calls.usable(kept(modules(function("@g", SHIFT)), "g"))
    with pytest.raises(Rejected, match="poison"):
        calls.usable(kept(modules(function("@g", SHIFT), function("@g")), "g"))


@pytest.mark.parametrize("reliance", [FINITE_INPUTS, ONE_ZERO, UNWRITTEN, "one that nobody has thought of"])
def test_only_reliances_that_are_known_to_be_safe_carry_over(reliance):
    both = modules(PROGRAM)
    with pytest.raises(Rejected, match="reliance"):
        calls.usable(kept(both, "g", SMALL_SIZES, reliance))
    with pytest.raises(Rejected, match="not kept"):
        calls.link(both, [kept(both, "main"), kept(both, "g", reliance)])


def test_a_caller_takes_over_the_reliances_of_all_that_it_reaches():
    both = modules(PROGRAM + function("@other", UNKNOWN) + function("private @alone"))
    judgements = [kept(both, "main"), kept(both, "g", SMALL_SIZES), kept(both, "other"), kept(both, "alone")]
    small = (SMALL_SIZES,)
    assert calls.link(both, judgements) == {"main": small, "g": small, "other": small, "alone": ()}


def test_a_caller_is_linked_only_with_its_callee():
    both = modules(PROGRAM)
    with pytest.raises(Rejected, match="not kept"):
        calls.link(both, [kept(both, "main")])


def test_an_op_without_a_model_needs_every_other_public_symbol():
    both = modules(function("@main", UNKNOWN) + function("@g") + function("private @h"))
    assert "main" in calls.link(both, [kept(both, "main", ONE_ZERO), kept(both, "g")])
    with pytest.raises(Rejected, match="any public symbol"):
        calls.link(both, [kept(both, "main")])


def test_functions_may_call_each_other_in_a_circle():
    both = modules(function("@main", CALL) + function("@g", CALL.replace("@g", "@main")))
    assert calls.link(both, [kept(both, "main"), kept(both, "g")]) == {"main": (), "g": ()}


@pytest.mark.parametrize(
    "op",
    [
        'call @"\\67"(%x) : (i32) -> i32',
        '"npu.launch"(%x) {kernel = @g} : (i32) -> i32',
        '"npu.launch"(%x) {kernel = "g"} : (i32) -> i32',
        "npu.launch @table(%x) : i32",
    ],
)
def test_any_mention_of_a_private_function_reaches_it(op):
    table = '"npu.table"() {sym_name = "table", sym_visibility = "private", entries = [@g]} : () -> ()\n'
    both = modules(function("@main", op) + function("private @g") + function("private @h") + table)
    assert reached_from(both, ["main"]).keys() - {"table"} == {"g"}


def test_a_call_reaches_no_namesake_in_another_module():
    both = modules(f"module @a {{ {PROGRAM} }} module @b {{ {PROGRAM} }}")
    assert uses_of_symbol(both, "a::main").names == {"a::g"}


@pytest.mark.parametrize(
    ("text", "linked", "name", "reason"),
    [
        (function("private @g"), [], "g", "no public function"),
        (PROGRAM, ["main"], "main", "is public"),
        (PROGRAM, [], "g", "caller is not proved"),
    ],
)
def test_only_proved_public_callers_hide_a_private_function(text, linked, name, reason):
    calls.hidden_by_callers(modules(PROGRAM), {"main": ()}, ["g"])
    with pytest.raises(Rejected, match=reason):
        calls.hidden_by_callers(modules(text), dict.fromkeys(linked), [name])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (function("@main", CALL) + "func.func private @g(i32) -> i32", "with a body"),
        (PROGRAM.replace("call @g(%x)", "call @g(%x) {arg_attrs = [{llvm.noundef}]}"), "not plain"),
        (function("@main", CALL) + function("private @g", argument="{llvm.noundef}"), "has attributes"),
        (  # with an escape in the name, the reader leaves the types to be checked here
            function("@main", CALL.replace("@g", '@"\\\\"')) + function('@"\\\\"').replace("i32", "i8"),
            "does not suit",
        ),
    ],
)
def test_only_a_plain_call_is_inlined(text, reason):
    right, wrong = module(PROGRAM), module(text)
    assert called_body(right.functions["main"].ops[0], right, "") is right.functions["g"]
    with pytest.raises(Rejected, match=reason):
        called_body(wrong.functions["main"].ops[0], wrong, "")


def test_a_callee_that_may_return_its_stack_is_not_inlined():
    program = module("""
    func.func private @g() -> memref<i32> {
      %m = memref.alloca() : memref<i32>
      return %m : memref<i32>
    }
    func.func @main() {
      %m = call @g() : () -> memref<i32>
      return
    }""")
    with pytest.raises(Rejected, match="ends with the call"):
        called_body(program.functions["main"].ops[0], program, "")


def test_a_call_with_a_region_is_not_plain():
    program = module(PROGRAM)
    call = replace(program.functions["main"].ops[0], regions=(Block((), (), ()),))
    with pytest.raises(Rejected, match="not plain"):
        called_body(call, program, "")


def test_each_inlined_call_has_values_of_its_own():
    program = module("""
    func.func private @g(%a: i32, %b: i32) -> (i32, i32) {
      %d = arith.subi %a, %b : i32
      return %d, %a : i32, i32
    }
    func.func @main(%x: i32, %y: i32, %c: i1) -> (i32, i32) {
      %p:2 = call @g(%x, %y) : (i32, i32) -> (i32, i32)
      %r = scf.if %c -> i32 {
        %q:2 = func.call @g(%p#0, %p#1) : (i32, i32) -> (i32, i32)
        scf.yield %q#0 : i32
      } else {
        scf.yield %x : i32
      }
      return %r, %p#0 : i32, i32
    }""")
    graph = inlined(program.functions["main"], program, {"g"})
    inputs = [np.array(10, np.int32), np.array(3, np.int32), np.array(True)]
    assert [int(value) for value in execute(graph, inputs, Spec())] == [-3, 7]


def test_a_call_inside_an_op_without_a_model_stays():
    program = module(
        function("private @g") + function("@main", f'"npu.task"() ({{ %y = func.{CALL} }}) : () -> i32')
    )
    (task,) = inlined(program.functions["main"], program, {"g"}).ops
    assert [op.name for op in task.walk()] == ["npu.task", "func.call"]
