import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tosa_verify as tv
from tosa_verify import explore, tosa
from tosa_verify.explore.grids import Window
from tosa_verify.explore.instances import Instances

STRIDED = "transpose_conv2d/strided"
EXAMPLE = {"IH": 2, "IW": 2, "KH": 3, "KW": 3, "stride_y": 2, "stride_x": 2, "out_pad_top": -1}


def texts(thing):
    return [node.text for node in ElementTree.fromstring(thing._repr_html_()).iter("text")]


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
    assert "agrees" in picture.value and "1x4x5x1" in picture.value
    sliders["IH"].value = 3
    assert "1x6x5x1" in picture.value
    sliders["out_pad_top"].value = -3
    assert "transpose_conv2d: out_pad_top &gt; -KH" in picture.value and "<svg" not in picture.value
    sliders["out_pad_top"].value = 0
    sliders["stride_y"].value = sliders["stride_x"].value = 1
    assert "the rule assumes" in picture.value


def test_sliders_start_inside_a_parameters_range():
    pytest.importorskip("ipywidgets", reason="the notebook extra is not installed")
    controls, *_ = explore.explorer(STRIDED, {"KH": -9}).children
    assert next(slider.value for slider in controls.children if slider.description == "KH") == 1


def test_only_sliders_need_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    assert "<svg" in explore.stages(STRIDED, EXAMPLE)._repr_html_()
    with pytest.raises(tv.InputError, match=r"tosa-verify\[notebook\]"):
        explore.explorer(STRIDED)
