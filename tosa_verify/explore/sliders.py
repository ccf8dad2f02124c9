"""A rule with a slider for each parameter. A redraw uses the executor alone, never the solver."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.explore.domain import Point, by_name, parameters_of
from tosa_verify.explore.drawing import figure
from tosa_verify.explore.instances import Instances
from tosa_verify.explore.markup import STYLE, Content, badge, tag, unstyled_output
from tosa_verify.explore.questions import formula_values
from tosa_verify.explore.stage_picture import stage_drawing
from tosa_verify.explore.tap_picture import tap_drawing
from tosa_verify.explore.views import assignments
from tosa_verify.ir import OpFault
from tosa_verify.rules.loading import Selector
from tosa_verify.symbolic.evaluate import Unevaluable
from tosa_verify.symbolic.terms import Expr

_REACH = 4
_EFFORT = 0.1  # a redraw must keep up with a slider
_TONES = {"agrees": "good", "allowed": "open", "wrong": "bad"}


def _status(word: str, tone: str, message: Content) -> Content:
    return tag("p", badge(word, tone), " ", message)


def _frame(instances: Instances, point: Point) -> Content:
    objection = instances.objection(point)
    if objection and objection[0] == "illegal":
        return _status("illegal", "bad", ["This choice breaks ", tag("b", objection[1])])
    convolution = instances.convolution(point)
    taps = (
        figure(tap_drawing(convolution), "kernel taps") if convolution and convolution.is_drawable else None
    )
    if objection:
        return [_status("excluded", "open", f"The source is legal, but {objection[1]}."), taps]
    run = instances.run(point, _EFFORT)
    word, message = run.outcome()
    return [
        _status(word, _TONES[word], message),
        tag("p", assignments(formula_values(instances.case, point))),
        taps,
        figure(stage_drawing(run), "stages"),
    ]


def frame(instances: Instances, point: Point) -> str:
    try:
        return unstyled_output(_frame(instances, point))
    except (InputError, OpFault, Unevaluable) as error:
        return unstyled_output(_status("not drawn", "open", str(error)))


def _default_range(parameter: Expr, start: int) -> range:
    low, high = parameter.range
    start = int(max(low, min(high, start)))
    return range(int(max(low, start - _REACH)), int(min(high, start + _REACH)) + 1)


def explorer(
    rule: Selector,
    parameters: Point | None = None,
    *,
    sliders: Mapping[str, range] | None = None,
    spec: str = "1.0",
    case: Mapping[str, Any] | None = None,
) -> Any:
    """A widget that redraws `taps` and `stages` as sliders move, or names the condition that the choice breaks.

    It starts at `parameters`. `sliders` gives the range of each that may move; without it, all may.
    """
    try:
        import ipywidgets as widgets
    except ImportError:
        raise InputError("the sliders need ipywidgets: pip install 'tosa-verify[notebook]'") from None
    instances = Instances(rule, parameters, spec, case, by_name(sliders, "sliders", "{'KH': range(1, 6)}"))
    start = instances.start
    if sliders is None:
        sliders = {
            name: _default_range(p, start[name]) for name, p in parameters_of(instances.problem).items()
        }
    controls = {}
    for name, span in sliders.items():
        if not isinstance(span, range) or not span or span.step < 0:
            raise InputError(f"the slider for {name} needs a rising range such as range(1, 6), not {span!r}")
        controls[name] = widgets.IntSlider(
            start[name],
            min=span[0],
            max=span[-1],
            step=span.step,
            description=name,
            style={"description_width": "9em"},
            layout={"width": "auto"},
        )
    picture = widgets.HTML()

    def redraw(_change: object = None) -> None:
        picture.value = frame(
            instances, {**start, **{name: slider.value for name, slider in controls.items()}}
        )

    for slider in controls.values():
        slider.observe(redraw, "value")
    redraw()
    columns = {"grid_template_columns": "repeat(auto-fill, minmax(min(100%, 24em), 1fr))"}
    # Apart from the picture, since a browser restyles the whole notebook whenever a style sheet is replaced.
    style = widgets.HTML(tag("style", STYLE).text, layout={"display": "none"})
    return widgets.VBox([widgets.GridBox(list(controls.values()), layout=columns), picture, style])
