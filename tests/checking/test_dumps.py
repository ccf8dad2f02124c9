"""`check` on what --mlir-print-ir-after-all and its kin print."""

import subprocess

import pytest

from tosa_verify import InputError, check
from tosa_verify.cli.app import invoke

PROGRAM = """
func.func private @outside(i32)
func.func private @twice(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %same = arith.muli %x, %one : i32
  %r = arith.addi %same, %x : i32
  return %r : i32
}
func.func @main(%x: i32, %y: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %a = arith.subi %x, %y : i32
  %b = arith.subi %x, %y : i32
  %c = arith.addi %a, %zero : i32
  %d = arith.xori %b, %y : i32
  %e = call @twice(%d) : (i32) -> i32
  %r = arith.andi %c, %e : i32
  return %r : i32
}
"""
PASSES = "func.func(cse,canonicalize),symbol-dce"
AFTER, BEFORE = "--mlir-print-ir-after-all", "--mlir-print-ir-before-all"
MODULE_SCOPE = ["--mlir-print-ir-module-scope", "--mlir-disable-threading"]


@pytest.fixture
def dump(tool):
    def run(*flags, text=PROGRAM, passes=PASSES, llvm=22):
        """Standard error and standard output together, as `2>&1` gives them."""
        pipeline = f"--pass-pipeline={passes if llvm < 16 else f'builtin.module({passes})'}"
        command = [tool(f"mlir-opt-{llvm}"), pipeline, *flags]
        done = subprocess.run(
            command, input=text, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        return done.stdout

    return run


def broken(text, old, new):
    """As if `canonicalize` had put `new` for `old`, which the passes after it then keep."""
    listings = text.split("// -----// ")
    name = "main" if old == "xori" else "twice"
    start = next(
        n
        for n, each in enumerate(listings)
        if each.startswith("IR Dump After Canonicalizer") and name in "".join(each.splitlines()[:2])
    )
    return "// -----// ".join([*listings[:start], *(each.replace(old, new) for each in listings[start:])])


def listing(when, name, *functions):
    return f"// -----// IR Dump {when} {name.title()} ({name}) //----- //\n" + "\n".join(functions) + "\n\n"


def function(name, op):
    return f"func.func @{name}(%x: i32) -> i32 {{\n  %r = arith.{op} %x, %x : i32\n  return %r : i32\n}}"


def outcomes(report):
    return {result.name: (result.verdict, result.stage) for result in report}


@pytest.mark.parametrize(
    ("llvm", "flags"),
    [
        *((llvm, [AFTER]) for llvm in (15, 16, 19, 22)),
        (22, [AFTER, BEFORE]),
        (22, [AFTER, "--mlir-print-op-generic", "--mlir-print-debuginfo"]),
        (22, [AFTER, "--mlir-print-debuginfo", *MODULE_SCOPE]),
        (15, [AFTER, BEFORE, *MODULE_SCOPE]),
        (22, [AFTER, BEFORE, "--mlir-print-ir-after-change"]),
    ],
)
def test_a_real_dump_is_proved_and_a_fault_in_it_is_put_down_to_its_pass(llvm, flags, dump, file):
    text = dump(*flags, llvm=llvm)
    assert outcomes(check(file(text), jobs=1)) == dict.fromkeys(["twice", "main"], ("proved", None))
    main = check(file(broken(text, "xori", "ori")), jobs=1)["main"]
    assert (main.verdict, main.stage) == ("refuted", "canonicalize")


def test_a_fault_in_a_private_function_shows_in_its_caller(dump, file):
    text = broken(dump(AFTER), "arith.addi %arg0, %arg0", "arith.muli %arg0, %arg0")
    report = check(file(text), jobs=1)
    assert outcomes(report) == {"twice": ("unknown", "canonicalize"), "main": ("refuted", "canonicalize")}


def test_a_pass_with_no_listing_on_one_side_is_named(dump, file):
    after, before = (file(dump(flag)) for flag in (AFTER, BEFORE))
    assert "starts after cse, which is not checked" in check(after, jobs=1)["main"].notes[0]
    assert "ends before symbol-dce, which is not checked" in check(before, jobs=1)["main"].notes[0]
    assert check(file(PROGRAM), after, jobs=1)["main"].notes == ()


def test_with_the_input_the_first_pass_is_checked_too(file):
    text = file(
        listing("After", "first", function("f", "muli")) + listing("After", "second", function("f", "muli"))
    )
    assert invoke(["check", str(text)]) == 0
    assert outcomes(check(file(function("f", "addi")), text, jobs=1)) == {"f": ("refuted", "first")}


def test_threads_that_take_turns_and_warnings_between_listings(file):
    warning = "a.mlir:3:1: warning: slow\nfunc.func @f(%x: i32) -> i32 {\n^\n"
    parts = [
        listing("Before", "a", function("f", "andi")),
        listing("Before", "b", function("f", "ori")),
        listing("Before", "a", function("g", "andi")),
        listing("Before", "c", function("f", "ori")),
        listing("Before", "b", function("g", "andi")),
        listing("Before", "c", function("g", "xori")),
    ]
    report = check(file(warning.join(parts).replace("\n", "\r\n")), jobs=1)
    assert outcomes(report) == {"f": ("proved", None), "g": ("refuted", "b")}


def test_a_function_that_is_listed_once_is_not_proved(file):
    parts = [listing("After", name, function(f, "andi")) for name, f in (("a", "f"), ("b", "f"), ("b", "g"))]
    assert [result.verdict for result in check(file("".join(parts)), jobs=1)] == ["proved", "unknown"]
    with pytest.raises(InputError, match="no two listings"):
        check(file(parts[0]))


def test_a_function_listed_alone_has_the_resources_and_variables_of_its_module(dump, file):
    kind = "tensor<2xi32>"
    text = f"""tosa.variable @v = dense<1> : {kind}
    func.func @main() -> {kind} {{
      %w = "tosa.const"() <{{values = dense_resource<w> : {kind}}}> : () -> {kind}
      %v = tosa.variable_read @v : {kind}
      %i = tosa.identity %w : ({kind}) -> {kind}
      %r = tosa.bitwise_or %v, %i : ({kind}, {kind}) -> {kind}
      return %r : {kind}
    }}
    {{-# dialect_resources: {{ builtin: {{ w: "0x040000000100000002000000" }} }} #-}}"""
    for passes in ("cse,func.func(canonicalize),cse", "func.func(cse,canonicalize),cse"):
        assert check(file(dump(AFTER, text=text, passes=passes)), jobs=1).exit_status == 0


def test_a_pass_that_failed_or_was_cut_short_is_not_proved(file):
    start = listing("After", "a", function("f", "andi")) + listing("After", "b", function("f", "andi"))
    failed = listing("After", "c", function("f", "xori")).replace("C (c)", "C Failed (c)")
    assert outcomes(check(file(start + failed), jobs=1)) == {"f": ("unknown", "c")}
    report = check(file(start + listing("After", "c", function("f", "andi"))[:-30]), jobs=1)
    assert [result.verdict for result in report] == ["proved", "invalid"]


def test_nested_modules_need_module_scope(dump, file):
    text = f"module @a {{ {function('f', 'andi')} }} module @b {{ {function('f', 'xori')} }}"
    passes = "cse,builtin.module(func.func(canonicalize))"
    with pytest.raises(InputError, match="module-scope"):
        check(file(dump(AFTER, text=text, passes=passes)))
    assert check(file(dump(AFTER, *MODULE_SCOPE, text=text, passes=passes)), jobs=1).exit_status == 0


def test_two_listings_cut_out_of_a_dump_are_plain_files(checked):
    before, after = (listing("After", name, function("f", op)) for name, op in (("a", "andi"), ("b", "xori")))
    result = checked(before, after)
    assert (result.verdict, result.stage) == ("refuted", None)
