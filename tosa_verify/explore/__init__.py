"""Pictures of a rule, and questions about it for the solver. Only `explorer` needs the `notebook` extra.

Each function takes a Rule, or the name or file of exactly one. `case={"dtype": "i8"}` keeps to some of its cases.
"""

from tosa_verify.explore.drawing import Picture
from tosa_verify.explore.instances import stages, taps
from tosa_verify.explore.page import write_html
from tosa_verify.explore.preconditions import Precondition, when_right
from tosa_verify.explore.questions import Answer, always_equal, smallest
from tosa_verify.explore.sliders import explorer
from tosa_verify.explore.verdict_maps import VerdictMap, verdict_map

__all__ = [
    "Answer",
    "Picture",
    "Precondition",
    "VerdictMap",
    "always_equal",
    "explorer",
    "smallest",
    "stages",
    "taps",
    "verdict_map",
    "when_right",
    "write_html",
]
