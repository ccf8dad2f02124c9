"""Each feature of buffers, with a right use that is proved and wrong ones that are not."""

import re
import subprocess

import numpy as np
import pytest

from tests.mlir.helpers import only_graph
from tosa_verify import check, run
from tosa_verify.checking.function import function_problem
from tosa_verify.dialects.memref.translation import on_tensors
from tosa_verify.ir import Spec
from tosa_verify.kernel.assumptions import Assumptions
from tosa_verify.results import SEPARATE_BUFFERS
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver

ALIASES = {
    "T": "tensor<4xi32>",
    "M": "memref<4xi32>",
    "ANY": "memref<4xi32, strided<[?], offset: ?>>",
    "LOW": "memref<2xi32, strided<[1]>>",
    "MIDDLE": "memref<2xi32, strided<[1], offset: 1>>",
    "HIGH": "memref<2xi32, strided<[1], offset: 2>>",
    "SQUARE": "memref<2x2xi32>",
}
CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(6))


def function(signature, body, before=""):
    text = f"{before}\nfunc.func @main{signature} {{\n{CONSTANTS}{body.replace('; ', chr(10))}\n}}"
    return re.sub(r"!(\w+)", lambda found: ALIASES[found[1]], text)


@pytest.fixture
def checked(tmp_path):
    def verdict(before, after):
        paths = tmp_path / "before.mlir", tmp_path / "after.mlir"
        for path, text in zip(paths, (before, after), strict=True):
            path.write_text(text)
        return check(*paths, jobs=1)["main"]

    return verdict


DOUBLED = function("(%x: !T) -> !T", "%r = arith.addi %x, %x : !T; return %r : !T")
ADD = "linalg.add ins(%x, %x : !M, !M) outs(%a : !M)"
ALLOC = "%a = memref.alloc() : !M"
RETURN = "return %a : !M"
LOW = "%low = memref.subview %a[0] [2] [1] : !M to !LOW"
HIGH = "%high = memref.subview %a[2] [2] [1] : !M to !HIGH"
MIDDLE = "%middle = memref.subview %a[1] [2] [1] : !M to !MIDDLE"
COPY = "memref.copy %x, %a : !M to !M"
TWICE = "%w = arith.addi %v, %v : i32"
LOOP = f"scf.for %i = %c0 to %c4 step %c1 {{; %v = memref.load %x[%i] : !M; {TWICE}; memref.store %w, %a[%i] : !M; }}"


def on_memrefs(*lines):
    return function("(%x: !M) -> !M", "; ".join(lines))


def in_place(view, declared):
    return f"linalg.add ins({view}, {view} : {declared}, {declared}) outs({view} : {declared})"


def loop_over(view, declared, end=2):
    body = f"%v = memref.load {view}[%i] : {declared}; {TWICE}; memref.store %w, {view}[%i] : {declared}"
    return f"scf.for %i = %c0 to %c{end} step %c1 {{; {body}; }}"


# A right target for DOUBLED, then changes to it: the old text, the new one, the verdict, and words of its message.
TARGETS = {
    "linalg": (
        on_memrefs(ALLOC, ADD, RETURN),
        ("ins(%x, %x", "ins(%x, %a", "refuted", "should be"),
        ("memref.alloc(", "memref.alloca(", "refuted", "on the stack"),
        ("return", "memref.dealloc %a : !M\nreturn", "refuted", "has freed it"),
        ("return", "memref.dealloc %x : !M\nreturn", "refuted", "frees only"),
        ("return", '"my.op"(%a) : (!M) -> ()\nreturn', "unsupported", "my.op"),
        ("alloc() :", "alloc() {my.flag} :", "unsupported", "my.flag"),
    ),
    "loads and stores": (
        on_memrefs(ALLOC, LOOP, RETURN),
        ("to %c4", "to %c3", "refuted", "at [3]"),
        ("to %c4", "to %c5", "refuted", "memref.load"),
    ),
    "affine": (
        on_memrefs(
            ALLOC,
            "affine.for %i = 1 to 5 {; %v = affine.load %x[%i - symbol(%c1)] : !M",
            f"{TWICE}; affine.store %w, %a[%i - 1] : !M; }}",
            RETURN,
        ),
        ("%a[%i - 1]", "%a[4 - %i]", "refuted", "should be"),
    ),
    "subviews": (
        on_memrefs(ALLOC, COPY, LOW, HIGH, in_place("%low", "!LOW"), loop_over("%high", "!HIGH"), RETURN),
        ("to %c2", "to %c1", "refuted", "at [3]"),
        ("%a[2] [2]", "%a[1] [2]", "unsupported", "layout"),
    ),
    "the bounds of a view": (
        on_memrefs(ALLOC, ADD, LOW, "%v = memref.load %low[%c1] : !LOW", RETURN),
        ("%low[%c1]", "%low[%c2]", "refuted", "memref.load"),
    ),
    "a temporary": (
        on_memrefs(
            "%t = bufferization.clone %x : !M to !M",
            ALLOC,
            "linalg.add ins(%t, %x : !M, !M) outs(%a : !M)",
            "memref.dealloc %t : !M",
            RETURN,
        ),
        ("outs(%a", "outs(%t", "unsupported", "bufferization.clone"),
        ("linalg.add", "memref.dealloc %t : !M\nlinalg.add", "refuted", "linalg.add"),
        ("return", "memref.dealloc %t : !M\nreturn", "refuted", "memref.dealloc"),
    ),
    "reshapes": (
        on_memrefs(
            f"%s = memref.alloc() : !SQUARE; %a = memref.collapse_shape %s [[0, 1]] : !SQUARE into !M; {COPY}",
            "%e = memref.expand_shape %a [[0, 1]] output_shape [2, 2] : !M into !SQUARE",
            "linalg.add ins(%s, %s : !SQUARE, !SQUARE) outs(%s : !SQUARE)",
            RETURN,
        ),
        (
            "return",
            "%v = memref.load %a[%c0] : !M\nmemref.store %v, %e[%c1, %c0] : !SQUARE\nreturn",
            "refuted",
            "at [2]",
        ),
    ),
    "overlap": (
        on_memrefs(ALLOC, COPY, LOW, HIGH, MIDDLE, "memref.copy %low, %high : !LOW to !HIGH", ADD, RETURN),
        ("%high : !LOW to !HIGH", "%middle : !LOW to !MIDDLE", "unsupported", "may overlap"),
    ),
    "a read in another order": (
        on_memrefs(
            "%s = memref.alloc() : !SQUARE; %t = memref.alloc() : !SQUARE",
            "%a = memref.collapse_shape %s [[0, 1]] : !SQUARE into !M",
            ADD,
            "linalg.transpose ins(%s : !SQUARE) outs(%t : !SQUARE) permutation = [1, 0]",
            "linalg.transpose ins(%t : !SQUARE) outs(%s : !SQUARE) permutation = [1, 0]",
            RETURN,
        ),
        ("%t : !SQUARE)", "%s : !SQUARE)", "unsupported", "may overlap"),
    ),
    "a carried memref": (
        on_memrefs(
            "%b = memref.alloc() : !M",
            "%r = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %b) -> !M {",
            f"%v = memref.load %x[%i] : !M; {TWICE}; memref.store %w, %a[%i] : !M; scf.yield %a : !M; }}",
            "return %r : !M",
        ),
        ("yield %a", "yield %x", "unsupported", "scf.for"),
    ),
    "branches": (
        on_memrefs(
            "%k = arith.cmpi eq, %c0, %c1 : index",
            f"%r = scf.if %k -> !M {{; {ALLOC}; {ADD}; scf.yield %a : !M; }} else {{",
            "%b = memref.alloc() : !M; memref.copy %x, %b : !M to !M",
            in_place("%b", "!M"),
            "scf.yield %b : !M; }; return %r : !M",
        ),
        (in_place("%b", "!M"), "", "refuted", "should be"),
        ("yield %b", "yield %x", "unsupported", "chooses between buffers"),
    ),
    "a race": (
        on_memrefs(
            ALLOC,
            "scf.forall (%i, %j) in (4, 1) {",
            f"%v = memref.load %x[%i] : !M; {TWICE}; memref.store %w, %a[%i] : !M; }}",
            RETURN,
        ),
        ("(4, 1)", "(4, 2)", "refuted", "two write"),
        (
            "memref.store %w, %a[%i] : !M",
            "%s = memref.alloca() : !M\nmemref.copy %a, %s : !M to !M\n"
            "memref.store %w, %s[%i] : !M\nmemref.copy %s, %a : !M to !M",
            "refuted",
            "parallel loop",
        ),
    ),
    "any layout": (
        function("(%x: !ANY) -> !ANY", f"{in_place('%x', '!ANY')}; return %x : !ANY"),
        ("return", "%d = memref.cast %x : !ANY to !M\nreturn", "unsupported", "layout"),
        ("?], offset: ?", "0]", "unsupported", "overlaps itself"),
    ),
    "a result in an argument": (
        function("(%x: !M, %a: !M)", f"{ADD}; return"),
        ("ins(%x, %x", "ins(%x, %a", "refuted", "should be"),
        ("%a: !M)", "%a: !M, %b: !M)", "unsupported", "number of arguments"),
    ),
    "tensors outside": (
        function(
            "(%t: !T) -> !T",
            f"%x = bufferization.to_buffer %t : !T to !M; {ALLOC}; {ADD}; "
            "%r = bufferization.to_tensor %a : !M to !T; return %r : !T",
        ),
        ("return", f"{COPY}\nreturn", "unsupported", "a write after"),
        ("%r =", "memref.copy %a, %x : !M to !M\n%r =", "refuted", "result 1"),
        ("memref.alloc(", "memref.alloca(", "unsupported", "on the stack"),
    ),
    "materialised": (
        function(
            "(%x: !M, %a: !M)",
            "%t = bufferization.to_tensor %x restrict : !M to !T; %e = bufferization.alloc_tensor() : !T; "
            "%r = linalg.add ins(%t, %t : !T, !T) outs(%e : !T) -> !T; "
            "bufferization.materialize_in_destination %r in writable %a : (!T, !M) -> (); return",
        ),
        ("destination %r", "destination %t", "refuted", "should be"),
    ),
}


def changed(text, old, new):
    old, new = (re.sub(r"!(\w+)", lambda found: ALIASES[found[1]], each) for each in (old, new))
    assert old in text
    return text.replace(old, new)


def message(result):
    found = result.counterexample
    return f"{found.op}: {found.message}" if found else result.reason


@pytest.mark.parametrize("name", TARGETS)
def test_a_right_target_is_proved_and_its_twins_are_not(checked, name):
    target, *changes = TARGETS[name]
    result = checked(DOUBLED, target)
    assert result.verdict == "proved", message(result)
    assert (SEPARATE_BUFFERS in result.relies_on) == (name != "tensors outside")
    for old, new, verdict, words in changes:
        result = checked(DOUBLED, changed(target, old, new))
        assert (result.verdict, words in (message(result) or "")) == (verdict, True), (new, message(result))


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [("%i", "%i", "proved"), ("%i", "%c0", "refuted"), ("%c0", "%c0", "refuted")],
)
def test_a_loop_in_place_sees_its_own_writes(checked, source, target, verdict):
    """Each trip loads `%a[source]`, and stores twice that at `%a[target]`."""
    loop = LOOP.replace("%a[%i]", f"%a[{target}]").replace("%x[%i]", f"%a[{source}]")
    result = checked(DOUBLED, on_memrefs(ALLOC, COPY, loop, RETURN))
    assert result.verdict == verdict and (verdict == "proved" or "at [0]" in message(result))


@pytest.mark.parametrize("size", ["4", "?"])
def test_a_table_lookup_in_place_is_summarised(checked, size):
    """The element that a trip reads is its index into the table, so only the source's own checks keep it in bounds."""

    def sized(text):
        return text.replace("<4xi32>", f"<{size}xi32>").replace("TABLE", "tensor<9xi32>")

    lookup = "%j = arith.index_cast %v : i32 to index; %w = tensor.extract %t[%j] : TABLE"
    mapped = f"%r = linalg.map ins(%x : !T) outs(%x : !T) (%v: i32, %o: i32) {{; {lookup}; linalg.yield %w : i32; }}"
    source = sized(function("(%x: !T, %t: TABLE) -> !T", f"{mapped}; return %r : !T"))
    loop = LOOP.replace(TWICE, lookup).replace("%a[", "%x[").replace("to %c4", "to %n")
    target = sized(
        function("(%x: !M, %t: TABLE) -> !M", f"%n = memref.dim %x, %c0 : !M; {loop}; return %x : !M")
    )
    assert checked(source, target).verdict == "proved"
    assert checked(source, changed(target, "load %x[%i]", "load %x[%c0]")).verdict == "refuted"
    # A second round looks up what the first has written, which may be out of bounds.
    again = target.replace("scf.for %i", "scf.for %k = %c0 to %c2 step %c1 {\nscf.for %i").replace(
        "return", "}\nreturn"
    )
    assert checked(source, again).verdict == "refuted"


def test_a_loop_that_leaves_elements_out_keeps_them(checked):
    assert (
        checked(DOUBLED, on_memrefs(ALLOC, ADD, LOOP.replace("to %c4", "to %c3"), RETURN)).verdict == "proved"
    )


def test_an_argument_is_overwritten_only_where_that_is_allowed(checked):
    target = on_memrefs(in_place("%x", "!M"), "return %x : !M")
    assert checked(DOUBLED, target).verdict == "proved"
    read_only = " {bufferization.writable = false})"
    result = checked(*(text.replace(")", read_only, 1) for text in (DOUBLED, target)))
    assert result.verdict == "refuted" and "writable = false" in message(result)
    assert checked(on_memrefs(ALLOC, ADD, RETURN), target).verdict == "refuted"


def test_what_a_source_leaves_in_a_memref_is_a_result(checked):
    source = function("(%x: !M, %a: !M)", f"{ADD}; return")
    assert checked(source, function("(%x: !M, %a: !M)", f"{LOOP}; return")).verdict == "proved"
    assert checked(source, function("(%x: !M, %a: !M)", "return")).verdict == "refuted"
    assert checked(source, function("(%x: !M, %a: !ANY)", "return")).verdict == "unsupported"


def test_a_memref_that_was_new_does_not_become_an_argument(checked):
    result = checked(on_memrefs(ALLOC, COPY, RETURN), on_memrefs("return %x : !M"))
    assert result.verdict == "unsupported" and "share" in result.reason


def test_a_use_after_a_free_is_a_fault_only_if_it_runs(checked):
    freed = "%b = memref.alloc() : !M; memref.dealloc %b : !M"
    target = on_memrefs(ALLOC, ADD, freed, LOOP.replace("%a", "%b"), RETURN)
    assert "has freed it" in message(checked(DOUBLED, target))
    assert checked(DOUBLED, changed(target, "to %c4", "to %c0")).verdict == "proved"


def test_a_constant_global(checked):
    source = function("() -> !T", "%r = arith.constant dense<[1, 2, 3, 4]> : !T; return %r : !T")
    declaration = 'memref.global "private" constant @g : !M = dense<[1, 2, 3, 4]>'
    target = function("() -> !M", f"%a = memref.get_global @g : !M; {RETURN}", declaration)
    assert checked(source, target).verdict == "proved"
    assert checked(source, changed(target, "3, 4]", "3, 5]")).verdict == "refuted"
    assert checked(source, changed(target, '" constant', '"')).verdict == "unsupported"
    writable = "%t = bufferization.to_tensor %a writable : !M to !T\n%v = tensor.extract %t[%c0] : !T\nreturn"
    assert "constant global writable" in message(checked(source, changed(target, "return", writable)))
    store = "%v = memref.load %a[%c0] : !M\nmemref.store %v, %a[%c0] : !M\nreturn"
    assert "constant global" in message(checked(source, changed(target, "return", store)))


def test_a_returned_buffer_keeps_its_alignment(checked):
    def allocated(alignment):
        return on_memrefs(f"%a = memref.alloc() {{alignment = {alignment}}} : !M", COPY, RETURN)

    def constant(alignment):
        declaration = (
            f'memref.global "private" constant @g{alignment} : !M = dense<1> {{alignment = {alignment}}}'
        )
        return function("() -> !M", f"%a = memref.get_global @g{alignment} : !M; {RETURN}", declaration)

    for aligned in (allocated, constant):
        assert checked(aligned(16), aligned(64)).verdict == "proved"
        assert "aligned to 64 bytes" in message(checked(aligned(64), aligned(16)))
    assert checked(allocated(4), on_memrefs(ALLOC, COPY, RETURN)).verdict == "proved"


def test_the_offset_of_a_returned_view_counts_for_its_alignment(checked):
    def at(offset):
        view, result = (f"memref<4xi32, strided<[1], offset: {each}>>" for each in (offset, "?"))
        return f"""func.func @main(%v: i32) -> {result} {{
          %a = memref.alloc() {{alignment = 16}} : memref<8xi32>
          linalg.fill ins(%v : i32) outs(%a : memref<8xi32>)
          %s = memref.subview %a[{offset}] [4] [1] : memref<8xi32> to {view}
          %r = memref.cast %s : {view} to {result}
          return %r : {result}
        }}"""

    assert [checked(at(old), at(new)).verdict for old, new in ((0, 4), (1, 3), (2, 0))] == ["proved"] * 3
    assert "aligned to 16 bytes" in message(checked(at(0), at(2)))
    assert "aligned to 8 bytes" in message(checked(at(2), at(1)))


@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        ("%copy = memref.alloc() : !M; memref.copy %t, %copy : !M to !M", "proved"),
        ("%unused = arith.addi %u, %u : i32", "proved"),
        ("memref.store %u, %a[%c0] : !M", "proved"),  # it is overwritten
        (
            "%i = arith.index_cast %u : i32 to index; %j = arith.andi %i, %c3 : index; "
            "%v = memref.load %x[%j] : !M",
            "refuted",
        ),
        (
            "%one = arith.constant 1 : i32; %d = arith.maxsi %u, %one : i32; %q = arith.divsi %one, %d : i32",
            "refuted",
        ),
    ],
)
def test_unwritten_memory_may_be_moved_but_may_decide_nothing(checked, use, verdict):
    loaded = "%t = memref.alloc() : !M; %u = memref.load %t[%c0] : !M"
    assert checked(DOUBLED, on_memrefs(ALLOC, loaded, use, ADD, RETURN)).verdict == verdict


def test_a_target_may_use_unwritten_memory_where_the_source_uses_tensor_empty(checked):
    def source(op):
        computed = f"%r = linalg.{op} ins(%x, %e : !T, !T) outs(%e : !T) -> !T"
        return function("(%x: !T) -> !T", f"%e = tensor.empty() : !T; {computed}; return %r : !T")

    def target(op):
        return on_memrefs(ALLOC, f"linalg.{op} ins(%x, %a : !M, !M) outs(%a : !M)", RETURN)

    assert checked(source("max"), target("max")).verdict == "proved"
    assert (
        checked(source("max"), target("min")).verdict == "unknown"
    )  # it is wrong if the memory holds values
    untouched = function("(%x: !T) -> !T", "%e = tensor.empty() : !T; return %e : !T")
    assert checked(untouched, on_memrefs(ALLOC, RETURN)).verdict == "proved"


def test_a_copy_keeps_a_dynamic_size(checked):
    source = function("(%x: tensor<?xi32>) -> tensor<?xi32>", "return %x : tensor<?xi32>")
    body = "%n = memref.dim %x, %c0 : !M; %a = memref.alloc(%n) : !M; " + f"{COPY}; {RETURN}"
    target = on_memrefs(body).replace("4xi32", "?xi32")
    assert checked(source, target).verdict == "proved"
    assert checked(source, changed(target, "alloc(%n)", "alloc(%c4)")).verdict == "refuted"


def test_what_has_no_translation_still_equals_itself(checked):
    text = on_memrefs('"my.op"(%x) : (!M) -> ()', "return %x : !M")
    assert checked(text, text).verdict == "proved"


def test_the_generic_form_means_the_same(checked, tool):
    names = "affine", "subviews", "reshapes", "tensors outside", "materialised"
    text = "\n// -----\n".join(TARGETS[name][0] for name in names)
    command = [tool("mlir-opt-22"), "--split-input-file", "--mlir-print-op-generic"]
    printed = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    assert [checked(DOUBLED, chunk).verdict for chunk in printed.split("// -----")] == ["proved"] * len(names)


def test_run_gives_what_a_function_leaves_in_its_arguments(tmp_path):
    path, given = tmp_path / "f.mlir", np.arange(4, dtype=np.int32)
    path.write_text(function("(%x: !M, %a: !M)", f"{LOOP}; return"))
    np.testing.assert_array_equal(run(path, [given, given]), [2 * given])


@pytest.mark.parametrize(("end", "is_ignored"), [(4, True), (3, False)])
def test_a_nest_that_overwrites_a_buffer_does_not_need_what_it_held(end, is_ignored):
    """Otherwise a reused buffer would tie a layer to earlier ones, and hide the cut between them."""
    loop = LOOP.replace("to %c4", f"to %c{end}")
    text = on_memrefs(ALLOC, ADD, "scf.for %batch = %c0 to %c1 step %c1 {", loop, "}", RETURN)
    graph = on_tensors(only_graph(text)).graph
    source = Assumptions(function_problem(graph, graph, Spec()), Solver(Options())).source
    nest = graph.ops[-1]
    assert (
        graph.inputs[0] in source.needs[nest] and (nest.operands[3] not in source.needs[nest]) == is_ignored
    )


CLONE = "%a = bufferization.clone %x : !M to !M"


def test_a_clone_may_become_a_copy_and_a_private_buffer_may_be_cloned(checked):
    copied = on_memrefs(ALLOC, COPY, RETURN)
    assert checked(on_memrefs(CLONE, RETURN), copied).verdict == "proved"
    private = on_memrefs(ALLOC, COPY, "%b = bufferization.clone %a : !M to !M", "return %b : !M")
    assert checked(copied, private).verdict == "proved"


def test_a_tensor_that_was_a_copy_does_not_move_into_a_memref_argument(checked):
    def returning(buffer, *ops):
        tensor = f"%t = bufferization.to_tensor {buffer} : !M to !T; %u = tensor.cast %t : !T to !T"
        return function("(%x: !M) -> !T", "; ".join([*ops, tensor, "return %u : !T"]))

    copied, shared = returning("%a", ALLOC, COPY), returning("%x")
    assert checked(shared, copied).verdict == "proved"
    for target in (shared, returning("%a", CLONE), on_memrefs("return %x : !M")):
        assert "may now share memory with argument 0" in checked(copied, target).reason
