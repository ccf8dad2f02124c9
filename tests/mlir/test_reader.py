import io
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mlir.helpers import DATA, function, last_op, only_graph, opt, structure
from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError, Location
from tosa_verify.ir import IllegalOp, Opaque, OpaqueType, Spec, UnsupportedOp
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.mlir import Module, limits, parse, read, read_text, split_chunks, write

SIMPLE = """\
func.func @f(%a: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tosa.abs %a : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
"""
CASES = sorted(DATA.glob("cases/*/*.mlir"))


def saved(tmp_path, data):
    path = tmp_path / "saved.mlir"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def test_every_stored_op_is_in_the_graph_form():
    ill_formed = []
    for path in [*CASES, *DATA.glob("models/*.mlir")]:
        (module,) = read(path)
        for op in (each for graph in module.functions.values() for top in graph.ops for each in top.walk()):
            try:
                BUILT_IN.check(op, Spec())
            except IllegalOp:
                ill_formed.append(path.name)
    assert set(ill_formed) == {
        f"{name}.after.mlir"
        for name in (
            "depthwise1x1-i8-pad-type",
            "matmul-dynamic-result",
            "rank-0-transpose",
            "select-fold-broadcast-llvm21",
            "infer-shapes-stale-use-llvm19",
            "clamp-unsigned-llvm17",
        )
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " // note\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(", ", ' , // größe } " >\n\t'),
        lambda text: text.replace("\n", " "),
    ],
)
def test_files_as_people_save_them(tmp_path, save):
    for path in CASES[::12]:
        (module,) = read(saved(tmp_path, save(path.read_text())))
        assert list(map(structure, module.functions.values())) == [structure(only_graph(path.read_text()))]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SIMPLE.encode())))
    assert read_text("-") == ("<stdin>", SIMPLE)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file is empty"),
        (b"// a comment\nmodule {}\n// -----\n", "no func.func"),
        (b"func.func private @f(i32) -> i32", "no func.func"),
        (b"ML\xefR\x0d", "bytecode; turn it into text with `mlir-opt"),
        (b"\x7fELF\x00", "binary file"),
        (SIMPLE.encode("utf-16"), "UTF-8"),
        (b"\n// gr\xf6\xdfe", r"saved.mlir:2: .*UTF-8"),
    ],
)
def test_a_file_that_is_of_no_use(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, data))


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "missing")
    with pytest.raises(InputError, match="Is a directory"):
        read(tmp_path)


def test_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SIMPLE.encode())))
    for path in (saved(tmp_path, SIMPLE), "-"):
        with pytest.raises(InputError, match="limit of 10 bytes"):
            read(path)


def test_a_chunk_that_fails_leaves_the_others(tmp_path):
    text = f"// RUN: x\n// -----\n{SIMPLE.replace('%a :', '%b :')}  // -----\n// ----------\n{SIMPLE}"
    assert [chunk.first_line for chunk in split_chunks(text)] == [1, 3, 8]
    header, broken, sound = read(saved(tmp_path, text))
    assert header == Module({})
    assert (broken.location.line, broken.location.column) == (4, 17)
    assert sound.functions["f"].ops[0].location.line == 10


def test_an_error_has_a_caret_and_a_clipped_line():
    with pytest.raises(InputError) as raised:
        parse(" " * 500 + SIMPLE.replace("\n", "").replace("%a :", "%b :") + " " * 500, "x.mlir")
    headline, line, caret = str(raised.value).splitlines()
    assert headline == "x.mlir:1:567: %b is not defined"
    assert line[caret.index("^") :].startswith("%b")
    assert len(line) < 130


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "(tensor<2xf32>) ->",
            "(tensor<3xf32>) ->",
            "used as tensor<3xf32>, but is defined as tensor<2xf32>",
        ),
        ("%0 = ", "%a = ", "%a is defined twice"),
        ("%0 = ", "%0:2 = ", "1 results, but 2 are named"),
        ("%a :", "%a, %a :", "2 operands, but 1 types"),
        ("%a :", "%a {x, x} :", "given twice"),
        ("%a :", "%a {x = #y} :", "#y is not defined"),
        ("return %0 : tensor<2xf32>", "", "does not end in its one return"),
        ("tosa.abs", "abs", "expected an op"),
        ("tosa.abs %a :", "x.op %b :", "--mlir-print-op-generic"),
        ("}", "}\n" + SIMPLE, "'f' is defined twice"),
        ("}", "} loc(#loc1)", "#loc1 is not defined"),
        ("}", "", "cut short"),
        ("  %0", "\xa0%0", "found a no-break space"),
        ("  %0", "\x1b[1m%0", "colour code"),
    ],
)
def test_syntax_errors(old, new, message):
    with pytest.raises(InputError, match=message):
        parse(SIMPLE.replace(old, new), "x.mlir")


def test_names_and_locations():
    text = '#a = loc("conv/1")\n' + SIMPLE.replace("f32>\n  return", "f32> loc(#b)\n  return")
    op = only_graph(text + '#u = loc(unknown)\n#b = loc(fused[#a, "#a"])').ops[0]
    assert op.location == Location("test.mlir", 3, 3, 'fused["conv/1", "#a"]')
    assert op.results[0].name == "%0"
    assert last_op("%0 = arith.constant 1 : i8 loc(unknown)").location.loc is None


def test_modules_and_their_symbols(tool):
    text = f"""module @root attributes {{x.y = 1}} {{
      memref.global constant @g : memref<2xi8> = dense<[1, 2]> loc("here")
      func.func private @declared(i32) -> i32
      module @inner {{ {SIMPLE} }}
      module {{ {SIMPLE} }}
      {SIMPLE}
    }}"""
    module = parse(text, "x.mlir")
    assert list(module.functions) == ["inner::f", "0::f", "f"]
    printed = parse(opt(tool("mlir-opt-22"), text, "--mlir-print-debuginfo"), "x.mlir")
    assert printed.symbols == module.symbols
    assert parse(text.replace("[1, 2]", "[1, 3]"), "x.mlir").symbols != module.symbols


def test_types():
    written = [
        "tensor<*xbf16>",
        "tensor<? x 0 x index>",
        "!t",
        "tensor<2x!quant.uniform<i8<-128:127>:f32, 5.000000e-01:0>>",
        "tensor<2xf32, #x.sparse<a>>",
        "tensor<2xcomplex<f32>>",
    ]
    arguments = ", ".join(f"%{number}: {each}" for number, each in enumerate(written))
    graph = only_graph(f"!t = tensor<2x!quant.uniform<i8:f32, 0.5>>\nfunc.func @f({arguments}) {{ return }}")
    unranked, spaced, aliased, quantized, encoded, other = (value.type for value in graph.inputs)
    assert (unranked.shape, spaced.shape) == (None, (None, 0))
    assert aliased == quantized
    assert quantized.element.storage.name == "i8"
    assert isinstance(encoded, OpaqueType)
    assert other.element.kind == "other"


@pytest.mark.parametrize("form", [[], ["--mlir-print-op-generic"]])
def test_a_function_of_several_blocks_is_one_opaque_op(tool, form):
    text = "func.func @g(%a: i1) -> i1 {\n cf.br ^b(%a : i1)\n^b(%c: i1):\n return %c : i1\n}\n" + SIMPLE
    functions = parse(opt(tool("mlir-opt-22"), text, *form), "x.mlir").functions
    (whole,) = functions["g"].ops
    assert (whole.operands, whole.results) == (functions["g"].inputs, functions["g"].outputs)
    with pytest.raises(UnsupportedOp, match="several blocks"):
        BUILT_IN.check(whole, Spec())
    assert functions["f"].ops[0].name == "tosa.abs"


def test_calls():
    for call in ("call @g(%a)", 'func.call @"g"(%a)', '"func.call"(%a) <{callee = @g}>'):
        op = last_op(f"%0 = {call} : (i1) -> i8", "%a: i1")
        attributes = {"callee": Opaque("@g"), MALFORMED: "the module has no function @g"}
        assert (op.name, op.attributes) == ("func.call", attributes)


@pytest.mark.parametrize(
    ("declaration", "fault"),
    [
        ("func.func private @g(i1) -> i8", None),
        ('func.func private @"g"(i1) -> i8', None),
        ("func.func private @g(i1) -> i16", "it calls @g as (i1) -> i8, but that is a (i1) -> i16"),
        ("module { func.func private @g(i1) -> i8 }", "the module has no function @g"),
    ],
)
def test_a_call_must_suit_its_callee(declaration, fault):
    text = f"func.func @f(%a: i1) {{\n %0 = call @g(%a) : (i1) -> i8\n return\n}}\n{declaration}"
    (call,) = parse(text, "test.mlir").functions["f"].ops
    assert call.attributes.get(MALFORMED) == fault


LOOP = """%r:2 = loops.for %i = %a to %b step %b
    iter_args(%x = %a, %y = %b) -> (index, index) {
  %s = arith.addi %x, %i : index // sum
  scf.yield %s, %y : index, index
}
%t = arith.addi %r#0, %r#1 : index"""


def test_an_unknown_custom_op_equals_only_itself():
    def described(body):
        return structure(function(body, "%a: index, %b: index"))

    loop, _ = function(LOOP, "%a: index, %b: index").ops
    assert [value.name for value in loop.operands] == ["%a", "%b"]
    assert described(LOOP) == described(LOOP.replace("%s", "%sum").replace("// sum", 'loc("x")'))
    for old, new in [
        ("%x, %i", "%y, %i"),
        ("step %b", "step %a"),
        ("%a to %b", "%b to %a"),
        ("%s, %y", "%y, %s"),
    ]:
        assert described(LOOP) != described(LOOP.replace(old, new))


def test_the_first_use_gives_an_unknown_op_its_type():
    graph = function(
        "%0 = tensor.extract %a[] : tensor<f32>\n%1 = arith.negf %0 : f32\n%2 = x.y %1 : f32 to i8\n%3 = x.z",
        "%a: tensor<f32>",
    )
    assert [str(op.results[0].type) for op in graph.ops] == ["f32", "f32", "i8", "unknown"]


@pytest.mark.parametrize(
    ("first", "second", "equal"),
    [
        ("a = 1 : i32", "a = 1 : i64", False),
        ("a = 0.0", "a = -0.0", False),
        ('a = "\\FE"', 'a = "\\FF"', False),
        ("a = dense<1> : tensor<2xi8>", "a = dense<1> : tensor<3xi8>", False),
        ("a = 0.5 : f32, b", "b = unit, a = 5.0e-01 : f32", True),
        ("a = dense<[1, 2]> : tensor<2xi8>", 'a = dense<"0x0102"> : tensor<2xi8>', True),
        ("a = #m", "a = [3]", True),
    ],
)
def test_attributes_of_an_unknown_generic_op(first, second, equal):
    graph = only_graph(
        f'#m = [3]\nfunc.func @f() {{ "x.y"() {{{first}}} : () -> () "x.y"() {{{second}}} : () -> () return }}'
    )
    assert (graph.ops[0].attributes == graph.ops[1].attributes) == equal


def doubling(first, each):
    return f"#a0 = {first}\n" + "".join(f"#a{n + 1} = {each.replace('#', f'#a{n}')}\n" for n in range(200))


@pytest.mark.parametrize(
    "text",
    [
        "module {" * 5000,
        '"x.y"() ({' * 5000,
        "x.y " + "{" * 5000,
        "#a = " + "[" * 5000,
        "#a = " + "{a = " * 5000,
        "!a = " + "tensor<" * 5000,
        "!a = " + "(" * 5000,
        "#a = affine_map<(i) -> " + "(" * 5000,
        "#a = affine_map<(i) -> (" + "i + " * 5000,
        "!a = tensor<" + "1x" * 5000 + "i8>",
        "{-# " + "a: {" * 5000,
        doubling("1", "[#, #]"),
        doubling("1", "@<#, #>").replace("@", "#x.y"),
    ],
    ids=lambda text: text[:30],
)
def test_past_a_limit(text):
    with pytest.raises(InputError, match="limit"):
        parse(text, "x.mlir")


def test_locations_that_double_are_clipped():
    text = doubling('loc("a")', "loc(callsite(# at #))") + SIMPLE.replace("}", "} loc(#a200)")
    assert len(only_graph(text).location.loc) < 1100


def test_a_truncated_file_is_always_an_error():
    for path in CASES[::40]:
        text = path.read_text()
        for end in range(0, len(text.rstrip()), 7):
            with pytest.raises(InputError):
                parse(text[:end], "x.mlir")


SEEDS = [path.read_text() for path in CASES[::5]] + [
    f"func.func @f(%a: index, %b: index) {{{LOOP}\nreturn }}"
]
PIECES = [
    *'(){}[]<>,:="%#!@^?-x0\\\n',
    "->",
    "//",
    "loc(",
    "{-#",
    "dense<",
    "0x",
    "9" * 30,
    "f32",
    "%0",
    "1.5",
    "é",
]


@settings(max_examples=400)
@given(st.sampled_from(SEEDS), st.randoms(use_true_random=False))
def test_any_damage_gives_a_graph_or_an_input_error(text, random):
    for _ in range(random.randint(1, 3)):
        start, source = random.randrange(len(text)), random.randrange(len(text))
        piece = random.choice(["", random.choice(PIECES), text[source : source + random.randint(1, 40)]])
        text = text[:start] + piece + text[start + random.choice([0, 1, 2, 5, 20]) :]
    try:
        graphs = parse(text, "x.mlir").functions.values()
    except InputError as error:
        assert error.location.line >= 1
        return
    for graph in graphs:
        try:
            written = write(graph)
        except UnsupportedOp:
            continue
        assert len(only_graph(written).inputs) == len(graph.inputs)
