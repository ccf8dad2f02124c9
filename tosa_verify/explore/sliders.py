"""A rule with a slider for each parameter. Each position is drawn, and judged by the prover."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.explore.domain import Point, by_name, parameters_of
from tosa_verify.explore.drawing import Drawing, figure, image
from tosa_verify.explore.instances import Instances, captioned
from tosa_verify.explore.markup import STYLE, Content, Markup, badge, cell_output, faint, tag, unstyled_output
from tosa_verify.explore.questions import formula_values
from tosa_verify.explore.stage_picture import stage_drawing
from tosa_verify.explore.tap_picture import Convolution, tap_drawing
from tosa_verify.explore.views import assignments
from tosa_verify.ir import OpFault
from tosa_verify.rules.loading import Selector
from tosa_verify.symbolic.evaluate import Unevaluable
from tosa_verify.symbolic.terms import Expr

_REACH = 4
_SECONDS_A_PROOF = 10.0  # the sliders do not answer meanwhile
_TONES = {"proved": "good", "refuted": "bad", "not proved": "open"}
# Without its kernel, JupyterLab shows a widget as a bare line of text, such as "Error displaying widget".
_HIDE_DEAD_WIDGET = Markup(
    ".jp-OutputArea:has(.tv-still) .lm-Panel.jp-OutputArea-output:not(:has(*)){display:none}"
)


@dataclass(frozen=True, slots=True)
class Frame:
    """What stands below the sliders at one position. The drawings are kept by their descriptions."""

    word: str
    tone: str
    message: str
    values: Mapping[str, Any]
    drawings: Mapping[str, Drawing] = field(default_factory=dict)

    def content(self, picture: Callable[[Drawing, str], Markup]) -> Content:
        return [
            tag("p", badge(self.word, self.tone), " ", self.message),
            tag("p", assignments(self.values)),
            [picture(drawing, description) for description, drawing in self.drawings.items()],
        ]


def _taps(convolution: Convolution | None) -> dict[str, Drawing]:
    return {"kernel taps": tap_drawing(convolution)} if convolution and convolution.is_drawable else {}


def _frame(instances: Instances, point: Point) -> Frame:
    objection = instances.objection(point)
    if objection and objection[0] == "illegal":
        return Frame("illegal", "neutral", f"This choice breaks {objection[1]}.", point)
    if objection:
        message = f"The source is legal, but {objection[1]}."
        return Frame("excluded", "neutral", message, point, _taps(instances.convolution(point)))
    instance = instances.at(point)
    stages = captioned(stage_drawing(instance.run), instance.case, point)
    return Frame(
        instance.status,
        _TONES[instance.status],
        instance.message,
        formula_values(instance.case, point),
        {**_taps(instances.convolution(point, instance.case)), "stages": stages},
    )


def frame(instances: Instances, point: Point) -> Frame:
    try:
        return _frame(instances, point)
    except (InputError, OpFault, Unevaluable) as error:
        return Frame("not drawn", "open", str(error), point)


def _show_with_still(widget: Any, still_class: str, shown: Frame) -> None:
    """Displays `widget`, and then `shown` as plain output, which the widget hides for as long as it is alive.

    A widget needs its kernel. The plain output is what remains in a notebook that is reopened, or seen on GitHub.
    """
    display = sys.modules["IPython.display"].display
    display({**widget._repr_mimebundle_(), "text/plain": ""}, raw=True)
    note = tag("p", faint("This is a still picture. Run the cell to get its sliders."))
    still = tag(
        "div", tag("style", _HIDE_DEAD_WIDGET), note, shown.content(image), class_=f"tv-still {still_class}"
    )
    display({"text/html": cell_output(still), "text/plain": f"{shown.word}: {shown.message}"}, raw=True)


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
    timeout: float = _SECONDS_A_PROOF,
) -> Any:
    """A widget that redraws `taps` and `stages` as sliders move, or names the condition that the choice breaks.

    It starts at `parameters`. `sliders` gives the range of each that may move; without it, all may. The badge is
    green only where the rule is proved. `timeout` is in seconds, for each proof.
    """
    try:
        import ipywidgets as widgets
    except ImportError:
        raise InputError("the sliders need ipywidgets: pip install 'tosa-verify[notebook]'") from None
    names = by_name(sliders, "sliders", "{'KH': range(1, 6)}")
    instances = Instances(rule, parameters, spec, case, names, timeout)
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
    instances.prove_everywhere()
    picture = widgets.HTML()
    shown: Frame

    def redraw(_change: object = None) -> None:
        nonlocal shown
        point = {**start, **{name: slider.value for name, slider in controls.items()}}
        if instances.needs_prover(point):  # the last verdict must not stand beside the new position
            waiting = Frame("proving", "neutral", "The prover is at work on these parameters.", point)
            picture.value = unstyled_output(waiting.content(figure))
        shown = frame(instances, point)
        picture.value = unstyled_output(shown.content(figure))

    for slider in controls.values():
        slider.observe(redraw, "value")
    redraw()
    columns = {"grid_template_columns": "repeat(auto-fill, minmax(min(100%, 24em), 1fr))"}
    still_class = f"tv-still-{picture.model_id}"
    # Apart from the picture, since a browser restyles the whole notebook whenever a style sheet is replaced.
    sheet = tag("style", STYLE, f".{still_class}{{display:none}}")
    style = widgets.HTML(sheet.text, layout={"display": "none"})
    box = widgets.VBox([widgets.GridBox(list(controls.values()), layout=columns), picture, style])
    box._ipython_display_ = lambda: _show_with_still(box, still_class, shown)
    return box
