import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tosa_verify as tv
from tests.explore.outputs import with_images_inline
from tosa_verify import explore, mlir, tosa
from tosa_verify.explore import instances as instances_module
from tosa_verify.explore.drawing import BAD, GOOD, OPEN, figure, hue
from tosa_verify.explore.grids import Window
from tosa_verify.explore.instances import Instances
from tosa_verify.explore.markup import unstyled_output
from tosa_verify.explore.point_proofs import PointProof
from tosa_verify.explore.sliders import frame
from tosa_verify.ir import Spec
from tosa_verify.kernel.problem import Problem
from tosa_verify.replays.replaying import replay
from tosa_verify.symbolic.terms import lift

STRIDED = "transpose_conv2d/strided"
EXAMPLE = {"IH": 2, "IW": 2, "KH": 3, "KW": 3, "stride_y": 2, "stride_x": 2, "out_pad_top": -1}


def parsed(thing):
    return ElementTree.fromstring(
        with_images_inline(thing if isinstance(thing, str) else thing._repr_html_())
    )


def texts(thing):
    """Without the numbers of rows and columns."""
    root = parsed(thing)
    for group in root.iterfind(".//g[@class='rulers']"):
        group.clear()
    return list(root.itertext())


def after(shown, title, count):
    """The cells of the tensor of that title."""
    rest = shown[shown.index(title) + 1 :]
    return rest[2 if rest[0].startswith("of ") else 1 :][:count]


def fills(thing):
    return {path.get("fill") for path in parsed(thing).iter("path")}


def explored(rule, parameters=None):
    instances = Instances(rule, parameters, "1.0", None)
    return unstyled_output(frame(instances, instances.start).content(figure))


@pytest.fixture(scope="module")
def strided():
    return Instances(STRIDED, EXAMPLE, "1.0", None)


@given(st.integers(1, 5), st.integers(1, 5), st.integers(1, 4), st.integers(-4, 3), st.integers(0, 3))
def test_taps_follow_the_definition(strided, size, kernel, stride, top, bottom):
    top = max(top, 1 - kernel)
    changes = {"IH": size, "KH": kernel, "stride_y": stride, "out_pad_top": top, "out_pad_bottom": bottom}
    feeds = strided.convolution({**strided.start, **changes}).feeds(0)
    position, output, tap = np.indices(feeds.shape)
    assert (feeds == (output == position * stride + tap + top)).all()


def test_taps_of_a_depthwise_convolution():
    @tv.rule("depthwise")
    def depthwise(r):
        x, w, b = (
            r.tensor("x", [1, 5, 1, 2], "f32"),
            r.tensor("w", [2, 1, 2, 1], "f32"),
            r.tensor("b", [2], "f32"),
        )
        result = tosa.depthwise_conv2d(x, w, b, dilation=[2, 1])
        return result, result

    feeds = Instances(depthwise, None, "1.0", None).convolution({}).feeds(0)
    position, output, tap = np.indices((5, 3, 2))
    assert (feeds == (position == output + 2 * tap)).all()


@pytest.mark.parametrize("dtype", ["f32", "i8"])
def test_stages_are_the_rules_ops(dtype):
    shown = texts(explore.stages(STRIDED, EXAMPLE, case={"dtype": dtype}))
    titles = ["weight", "reshape, transpose, reshape", "reverse, reverse", "conv2d", "slice", "add"]
    assert [shown.index(title) for title in titles] == sorted(shown.index(title) for title in titles)
    phases = shown[shown.index("reshape, transpose, reshape") + 2 :][:16]
    assert "".join(phases) == "1379" + "2080" + "4600" + "5000"
    assert "differs from the source" not in shown


@pytest.mark.parametrize("dtype", ["f32", "i8"])
def test_stages_draw_operands_of_one_element(dtype):
    shown = texts(explore.stages(STRIDED, {"IH": 2, "stride_y": 2}, case={"dtype": dtype}))
    assert after(shown, "weight", 1) == after(shown, "bias", 1) == ["1"]
    assert "reverse, reverse" in shown
    assert shown[shown.index("conv2d") + 1] == "of #1, #2, #4, 0, 0"


def test_stages_draw_constants():
    @tv.rule("constants")
    def constants(r):
        x = r.tensor("x", [3], "i32")
        result = tosa.sub(tosa.const(50, [1], "i32"), tosa.add(x, tosa.const(7, [3], "i32")))
        return result, result

    shown = texts(explore.stages(constants))
    assert after(shown, "const", 3) == ["7"] * 3 and after(shown, "sub", 3) == ["42", "41", "40"]
    assert "of x, #1" in shown and "of 50, #2" in shown


def test_the_first_notebooks_element_is_37():
    shown = texts(explore.stages(STRIDED, EXAMPLE | {"out_pad_right": 2}))
    assert after(shown, "conv2d", 9)[1 * 3 + 1] == "36" and after(shown, "bias", 1) == ["1"]
    assert after(shown, "add", 28)[1 * 7 + 2] == after(shown, "expected", 28)[1 * 7 + 2] == "37"


@pytest.mark.parametrize("size", [2, 12])
def test_every_phase_is_drawn_in_a_colour_of_its_own(size):
    picture = explore.stages(
        STRIDED, {"IH": size, "IW": size, "KH": 4, "KW": 4, "stride_y": 4, "stride_x": 4}
    )
    assert {f"[0,:,:,{phase}]" for phase in range(16)} <= set(parsed(picture).itertext())
    assert {hue(phase, 16) for phase in range(16)} <= fills(picture)


def test_no_colour_repeats():
    assert all(len({hue(number, count) for number in range(count)}) == count for count in range(1, 65))


def test_the_window_moves_to_the_first_wrong_element():
    @tv.rule("far")
    def far(r):
        x = r.tensor("x", [40, 3], "i32")
        return x, tosa.pad(tosa.slice(x, [0, 0], [39, 3]), [0, 1, 0, 0])

    picture = explore.stages(far)
    assert texts(picture).count("[32:40, 0:3] of 40x3") == 2 and BAD in fills(picture)
    assert after(texts(picture), "expected", 24)[-3:] == ["19", "20", "21"]
    rulers = [list(group.itertext()) for group in parsed(picture).iterfind(".//g[@class='rulers']")]
    assert rulers[-1] == [*map(str, range(32, 40)), "0", "1", "2"]


def scaled(dtype, factor):
    @tv.rule("scaled")
    def rule(r):
        x = r.tensor("x", [3], dtype)
        return x, tosa.mul(x, tosa.const(factor, [1], dtype))

    return rule


@pytest.mark.parametrize(("dtype", "factor"), [("f16", 1 + 2**-10), ("bf16", 1 + 2**-7), ("f32", 1 + 2**-23)])
def test_a_fault_in_the_last_bit_is_shown_as_one(dtype, factor):
    rule = scaled(dtype, factor)
    (result,) = tv.prove(rule)
    assert result.verdict == "refuted" and "refuted" in texts(explored(rule))
    for picture, title in ((explore.stages(rule), "mul"), (result.counterexample, "actual")):
        assert BAD in fills(picture) and OPEN not in fills(picture)
        assert after(texts(picture), title, 1) != after(texts(picture), "expected", 1)
    assert "proved" in texts(explored(scaled(dtype, 1)))


def test_a_sum_in_another_order_differs_but_is_no_fault():
    @tv.rule("reordered")
    def reordered(r):
        x = r.tensor("x", [99, 3], "f16")
        halves = [tosa.reduce_sum(tosa.slice(x, [at, 0], [n, 3]), axis=0) for at, n in ((0, 70), (70, 29))]
        return tosa.reduce_sum(x, axis=0), tosa.add(*halves)

    shown = texts(explored(reordered))
    assert after(shown, "add", 3) != after(shown, "expected", 3)
    assert "proved" in shown and "differs, but only in a way that is allowed" in shown
    assert OPEN in fills(explored(reordered)) and BAD not in fills(explored(reordered))


@pytest.mark.parametrize(("floats", "word"), [("ieee", "refuted"), ("real", "proved")])
def test_an_added_rounding_is_judged_as_the_rule_asks(floats, word):
    @tv.rule("rounded", floats=floats)
    def rounded(r):
        x, large = r.tensor("x", [3], "f16"), tosa.const(2048, [1], "f16")
        return x, tosa.sub(tosa.add(x, large), large)

    assert word in texts(explored(rounded))


def test_a_counterexample_over_the_reals_does_not_blame_rounding():
    @tv.rule("rounded", floats="real")
    def rounded(r):
        x, large = r.tensor("x", [6], "f16"), tosa.const(32768, [1], "f16")
        return x, tosa.pad(tosa.slice(tosa.sub(tosa.add(x, large), large), [0], [5]), [0, 1])

    found = tv.prove(rounded)[0].counterexample
    assert found.index == (5,) and {BAD, OPEN} <= fills(found)


def test_a_convolution_that_rounds_midway_is_wrong():
    @tv.rule("split")
    def split(r):
        x, w = r.tensor("x", [1, 1, 1, 64], "f16"), r.tensor("w", [1, 1, 1, 64], "f16")

        def part(start, size):
            sliced = (tosa.slice(each, [0, 0, 0, start], [1, 1, 1, size]) for each in (x, w))
            return tosa.conv2d(*sliced, tosa.const(0, [1], "f16"), acc_type="f32")

        return part(0, 64), tosa.add(part(0, 32), part(32, 32))

    assert "refuted" in texts(explored(split))


def checked(folder, before, after):
    for name, body in (("before", before), ("after", after)):
        (folder / name).write_text(
            f"func.func @f(%x: tensor<2xi8>) -> tensor<2xi8> {{\n{body}\nreturn %y : tensor<2xi8>\n}}"
        )
    source, target = (mlir.read(folder / name)[0].functions["f"] for name in ("before", "after"))
    return replay(Problem("f", source, target, ((lift(2),),), Spec()), {})


def test_poison_is_drawn_as_poison(tmp_path):
    shift = "%n = arith.constant dense<[1, 9]> : tensor<2xi8>\n%y = arith.shli %x, %n : tensor<2xi8>"
    shown = texts(checked(tmp_path, "%y = arith.addi %x, %x : tensor<2xi8>", shift))
    assert after(shown, "arith.shli", 2)[1] == "poison" and "differs from the source" in shown
    shown = texts(checked(tmp_path, shift, "%y = arith.subi %x, %x : tensor<2xi8>"))
    assert (
        after(shown, "expected", 2)[1] == "poison" and "differs, but only in a way that is allowed" in shown
    )


def test_a_source_that_counting_would_overflow_is_drawn_on_other_inputs():
    @tv.rule("large")
    def large(r):
        result = tosa.add(r.tensor("x", [3], "i32"), tosa.const(2**31 - 2, [1], "i32"))
        return result, result

    assert all(int(x) <= 1 for x in after(texts(explore.stages(large)), "x", 3))


def test_a_fault_that_counting_hides_is_drawn_on_another_input():
    @tv.rule("abs")
    def dropped(r):
        x = r.tensor("x", [4], "i32")
        return tosa.abs(x), x

    assert "refuted" in texts(explored(dropped)) and BAD in fills(explore.stages(dropped))


def test_stages_say_when_a_shape_or_a_type_is_wrong():
    @tv.rule("unfit", cases={"fault": ["shape", "type"]})
    def unfit(r, fault):
        x = r.tensor("x", [2], "i8")
        return x, tosa.pad(x, [0, 1]) if fault == "shape" else tosa.cast(x, "i32")

    for fault, words in (("shape", "is 3, but should be 2"), ("type", "result 0 was")):
        assert any(words in text for text in texts(explore.stages(unfit, case={"fault": fault})))


def test_a_wide_picture_falls_into_parts_that_fit_a_phone():
    widths = [int(svg.get("width")) for svg in parsed(explored(STRIDED, EXAMPLE)).iter("svg")]
    assert sum(widths) > 1000 and max(widths) < 300


def test_stages_mark_wrong_elements_and_stop_at_an_illegal_op():
    shifted = {"IH": 2, "KH": 2, "out_pad_top": 1, "out_pad_bottom": -1}
    assert "differs from the source" in texts(explore.stages("history/unit-stride", shifted))
    assert any("illegal: tosa.slice" in text for text in texts(explore.stages("history/strided", EXAMPLE)))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"KH": 2, "out_pad_top": -2}, "out_pad_top > -KH"),
        ({"KH": 0}, "KH >= 1"),
        ({"stride_y": 1, "stride_x": 1}, "the rule assumes"),
        ({"kh": 1}, "no parameter called 'kh'"),
        ([1, 2], "parameters must be a dict"),
        ({"KH": 1.5}, "must be an integer"),
        ({"IH": 10**6}, "up to 100,000 elements"),
    ],
)
def test_stages_refuse_what_cannot_be_drawn(parameters, message):
    with pytest.raises(tv.InputError, match=message):
        explore.stages(STRIDED, parameters)


def test_a_rank_is_a_case_to_choose():
    @tv.rule("any-rank")
    def any_rank(r):
        x = r.tensor("x", r.shape("d"), "f32")
        return x, x

    assert "1x1x1" in texts(explore.stages(any_rank, case={"rank": 3}))
    with pytest.raises(tv.InputError, match="has no case rank=9; its cases include"):
        explore.stages(any_rank, case={"rank": 9})


def test_a_picture_saves_as_svg(tmp_path):
    explore.taps(STRIDED, EXAMPLE).save(tmp_path / "taps.svg")
    assert ElementTree.parse(tmp_path / "taps.svg").getroot().tag == "{http://www.w3.org/2000/svg}svg"


@given(st.lists(st.tuples(st.integers(1, 10**9) | st.integers(1, 15), st.integers(0, 10**9)), max_size=6))
def test_a_window_is_small_and_holds_its_focus(axes):
    shape, focus = tuple(size for size, _ in axes), tuple(at % size for size, at in axes)
    window = Window.onto(shape, focus)
    assert all(at in span and span.stop <= n for at, span, n in zip(focus, window.ranges, shape, strict=True))
    assert np.prod([len(span) for span in window.ranges]) <= 9 * 14 * 14


def test_a_huge_counterexample_is_drawn_round_its_difference():
    @tv.rule("huge")
    def huge(r):
        x = r.tensor("x", [100_000, 100_000], "i32")
        kept = tosa.slice(x, [0, 0], [99_999, 100_000])
        return x, tosa.pad(kept, [0, 1, 0, 0])

    found = tv.prove(huge)[0].counterexample
    shown = texts(found)
    assert re.fullmatch(r"\[99992:100000, \d+:\d+\] of 100000x100000", shown[shown.index("difference") + 1])
    assert str(found.actual - found.expected) in shown[shown.index("difference") :]


def test_sliders_redraw_and_name_the_broken_condition():
    pytest.importorskip("ipywidgets", reason="the notebook extra is not installed")
    controls, picture, _ = explore.explorer(STRIDED, EXAMPLE).children
    sliders = {slider.description: slider for slider in controls.children}
    assert "proved" in picture.value and "1x4x5x1" in picture.value
    sliders["IH"].value = 3
    assert "1x6x5x1" in picture.value
    sliders["out_pad_top"].value = -3
    assert "transpose_conv2d: out_pad_top &gt; -KH" in picture.value and "<svg" not in picture.value
    sliders["out_pad_top"].value = 0
    sliders["stride_y"].value = sliders["stride_x"].value = 1
    assert "the rule assumes" in picture.value


@tv.rule("fuse")
def fuse(r):
    x, shift = r.tensor("x", [1], "i8"), r.integer("shift", 10, 40)
    twice = tosa.rescale(tosa.rescale(x, 1 << 30, shift, "i32"), 1 << 30, 33, "i8")
    return twice, tosa.rescale(x, 1 << 30, shift + 3, "i8")


def test_sliders_are_green_only_where_the_rule_is_proved():
    pytest.importorskip("ipywidgets", reason="the notebook extra is not installed")
    controls, picture, _ = explore.explorer(fuse, {"shift": 30}).children
    assert 'good">proved' in picture.value
    for shift in (31, 33):
        controls.children[0].value = shift
        assert 'bad">refuted' in picture.value and BAD in picture.value and f"shift={shift}" in picture.value


def test_a_rule_is_drawn_as_wrong_at_its_own_counterexample():
    rule = "lower/argmax-from-finite"
    parameters = tv.prove(rule)[0].counterexample.parameters
    assert "refuted" in texts(explored(rule, parameters))
    assert BAD in fills(explore.stages(rule, parameters))


def test_a_fault_in_a_later_case_with_the_same_parameters_is_shown():
    @tv.rule("later", cases={"axis": [0, 1]})
    def later(r, axis):
        x = r.tensor("x", r.sizes("rows columns"), "i8")
        return x, tosa.reverse(x, axis)

    shown = texts(explored(later, {"rows": 1, "columns": 2}))
    assert "refuted" in shown and "axis=1 rows=1 columns=2" in shown
    assert GOOD in fills(explore.stages(later, {"rows": 1, "columns": 2}, case={"axis": 0}))


def test_a_run_that_agrees_is_not_green_without_a_proof(monkeypatch):
    monkeypatch.setattr(instances_module, "prove_at", lambda *_: PointProof("unknown", "it is too hard"))
    shown = explored(scaled("f32", 1))
    assert 'open">not proved' in shown and "it is too hard" in shown and 'good"' not in shown
    assert GOOD not in fills(explore.stages(scaled("f32", 1)))


@pytest.mark.parametrize("name", ["lower/rescale", "lower/gather"])
def test_inputs_are_found_on_which_the_source_is_defined(name):
    assert "expected" in texts(explore.stages(name))


def test_only_the_inputs_that_cannot_count_do_not():
    @tv.rule("gather")
    def gather(r):
        result = tosa.gather(r.tensor("rows", [1, 3, 1], "i32"), r.tensor("indices", [1, 5], "i32"))
        return result, result

    shown = texts(explore.stages(gather))
    assert after(shown, "rows", 3) == ["1", "2", "3"] and set(after(shown, "indices", 5)) <= set("012")


def test_taps_and_stages_share_no_colour():
    blank = {None, "none", "#fff", "#0000"}
    assert fills(explore.taps(STRIDED, EXAMPLE)) & fills(explore.stages(STRIDED, EXAMPLE)) <= blank


def test_a_picture_in_a_notebook_is_an_image():
    picture = explore.taps(STRIDED, EXAMPLE)
    assert "<svg" not in picture._repr_html_() and picture._repr_svg_().startswith("<svg")


def test_sliders_start_inside_a_parameters_range():
    pytest.importorskip("ipywidgets", reason="the notebook extra is not installed")
    controls, *_ = explore.explorer(STRIDED, {"KH": -9}).children
    assert next(slider.value for slider in controls.children if slider.description == "KH") == 1


def test_only_sliders_need_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    assert "<img" in explore.stages(STRIDED, EXAMPLE)._repr_html_()
    with pytest.raises(tv.InputError, match=r"tosa-verify\[notebook\]"):
        explore.explorer(STRIDED)
