"""How rules, graphs and results look, in a notebook and on the page."""

from __future__ import annotations

import linecache
from collections.abc import Mapping
from contextlib import suppress
from functools import singledispatch
from typing import Any

from tosa_verify.errors import Location, in_notebook
from tosa_verify.executor import TooLarge, UndefinedResult, infer_shapes
from tosa_verify.explore.chains import Abbreviations, op_chain
from tosa_verify.explore.comparison import runner_of
from tosa_verify.explore.fault_picture import can_run_target, fault_drawing, is_in_a_variable
from tosa_verify.explore.formulas import ShortFormulas
from tosa_verify.explore.markup import (
    Content,
    badge,
    cell_output,
    facts_table,
    faint,
    folded,
    separated,
    table,
    tag,
)
from tosa_verify.explore.media import NOTEBOOK, Medium
from tosa_verify.explore.runs import Run
from tosa_verify.explore.stage_picture import MOST_OPS, stage_drawing
from tosa_verify.explore.tap_picture import first_convolution, tap_drawing
from tosa_verify.explore.typeset import fitted
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, Spec
from tosa_verify.report.wording import hollowness, place, summary
from tosa_verify.results import Counterexample, Report, Reproducer, Result
from tosa_verify.rules.builder import Tensor
from tosa_verify.rules.formula import as_expr
from tosa_verify.rules.rule import Rule
from tosa_verify.symbolic.graphs import map_graph

_MOST_OBLIGATIONS = 200
_TONES = {"proved": "good", "refuted": "bad", "invalid": "bad"}
_CANNOT_RUN = (OpFault, TooLarge, UndefinedResult)


def verdict_badge(verdict: str) -> Content:
    return badge(verdict, _TONES.get(verdict, "open"))


def assignments(values: Mapping[str, Any]) -> Content:
    return separated((tag("code", f"{name}={n}", class_="unbroken") for name, n in values.items()), ", ")


def rule_body(rule: Rule, spec: str, medium: Medium, opened: bool) -> Content:
    """The first case."""
    case = rule._build(spec)[0]
    problem, short = case.problem, ShortFormulas(case)
    facts = {
        "For all": ", ".join(map(str, problem.parameters)),
        "Assuming": separated((fitted(each, medium.typeset) for each in problem.assumptions), ", "),
        "Cases": "; ".join(f"{key} in {', '.join(map(str, values))}" for key, values in rule.cases.items()),
        "Shown for": case.label,
    }
    definitions = (
        (tag("code", name), fitted(formula, medium.typeset)) for name, formula in short.definitions.items()
    )
    return [
        rule.description and tag("p", rule.description),
        facts_table(facts),
        folded("Formulas", table((), definitions), opened=opened) if case.formulas else None,
        [
            folded(
                title,
                op_chain(map_graph(graph, short.narrowed), problem.spec, medium.typeset, short.names),
                opened=opened,
            )
            for title, graph in (("Source", problem.source), ("Target", problem.target))
        ],
    ]


def _illegal_op(reproducer: Reproducer) -> Op | None:
    try:
        shapes = [pattern.shape for pattern in reproducer.inputs]
        infer_shapes(reproducer.target, shapes, reproducer.spec, skip_unsupported=True)
    except IllegalOp as fault:
        return fault.op
    return None


def _workings(reproducer: Reproducer, medium: Medium) -> list[Content]:
    """The taps and the stages, where they are small enough to read."""
    source, target, spec = reproducer.source, reproducer.target, reproducer.spec
    parts: list[Content] = []
    if max(len(source.ops), len(target.ops)) > MOST_OPS:
        return parts
    with suppress(*_CANNOT_RUN):
        convolution = first_convolution(source, [pattern.shape for pattern in reproducer.inputs], spec)
        if convolution is not None and convolution.is_drawable:
            parts.append(
                folded("What feeds each output", medium.picture(tap_drawing(convolution), "kernel taps"))
            )
        run = Run.of(source, target, reproducer.inputs, spec, runner_of(reproducer))
        parts.append(folded("The target, stage by stage", medium.picture(stage_drawing(run), "stages")))
    return parts


def _reproduced(found: Counterexample, reproducer: Reproducer, medium: Medium) -> Content:
    try:
        picture = medium.picture(fault_drawing(found, reproducer), "expected and actual result")
    except _CANNOT_RUN as error:
        picture = tag("p", faint(f"The tensors are not drawn: {error}"))
    runs = can_run_target(reproducer, found)
    culprit = _illegal_op(reproducer) if runs else None
    return [
        picture,
        _workings(reproducer, medium) if runs and not is_in_a_variable(found) else None,
        folded("Source", op_chain(reproducer.source, reproducer.spec, medium.typeset)),
        folded("Target", op_chain(reproducer.target, reproducer.spec, medium.typeset, culprit=culprit)),
    ]


@singledispatch
def view(thing: Any, medium: Medium) -> Content:
    raise TypeError(f"there is no view of {type(thing).__name__}")


@view.register(Rule)
def _rule_view(rule: Rule, medium: Medium) -> Content:
    return [tag("p", faint("Rule "), tag("b", rule.name)), rule_body(rule, "1.0", medium, opened=True)]


@view.register(Graph)
def _graph_view(graph: Graph, medium: Medium) -> Content:
    return [tag("p", faint("Function "), tag("b", graph.name)), op_chain(graph, Spec(), medium.typeset)]


@view.register(Tensor)
def _tensor_view(tensor: Tensor, medium: Medium) -> Content:
    builder = tensor._builder
    names = Abbreviations({name: as_expr(formula) for name, formula in builder._formulas.items()})
    return op_chain(builder._graph("", [tensor], None), builder._setting.spec, medium.typeset, names)


def _placed(op: str | None, location: Location | None) -> Content:
    """With the text of the line, for compiler output that is not kept and for a cell, which has no name."""
    if location is None:
        return op
    line = location.text
    if not line and location.file.endswith(".py"):
        line = linecache.getline(location.file, location.line).strip()
    where = in_notebook(location) if location.loc is None else place(location)
    return [op and f"{op} at ", where, tag("div", faint(tag("code", line))) if line else None]


@view.register(Counterexample)
def _counterexample_view(found: Counterexample, medium: Medium) -> Content:
    facts = {
        "Fault": tag("b", found.message),
        "When": [tag("div", line) for line in found.inputs],
        "Op" if found.op else "At": _placed(found.op, found.location),
        "Replaced by": _placed(found.replacement_op, found.replacement_location),
        "Obligation": found.obligation,
        "Case": found.case,
        "Parameters": assignments(found.parameters),
    }
    return [
        facts_table(facts),
        _reproduced(found, found.reproducer, medium) if found.reproducer else None,
    ]


def _obligations(result: Result, opened: bool) -> Content:
    listed = sorted(result.obligations, key=lambda obligation: obligation.verdict == "proved")
    proved = sum(obligation.verdict == "proved" for obligation in listed)
    rows = ((verdict_badge(o.verdict), o.name, faint(f"{o.seconds:.2f}")) for o in listed[:_MOST_OBLIGATIONS])
    hidden = len(listed) - _MOST_OBLIGATIONS
    return folded(
        f"{proved:,} of {len(listed):,} obligations proved",
        table(("Verdict", "Obligation", "Seconds"), rows),
        tag("p", faint(f"{hidden:,} more are not listed.")) if hidden > 0 else None,
        opened=opened and len(listed) <= 12,
    )


def result_badge(result: Result) -> Content:
    """Green only for a proof that was expected. A known fault is grey, and a proof of one is red."""
    if result.as_expected:
        return badge(result.verdict, "good" if result.verdict == "proved" else "neutral")
    return badge(result.verdict, "bad") if result.verdict == "proved" else verdict_badge(result.verdict)


def headline(result: Result) -> Content:
    note = ""
    if result.expected != "proved":
        note = "as expected, " if result.as_expected else f"but expected to be {result.expected}, "
    return [
        result_badge(result),
        " ",
        tag("b", result.name),
        " ",
        [[badge(remark, "open"), " "] for remark in hollowness(result)],
        faint(f"{note}spec {result.spec}", f", {result.seconds:.2f} s" if result.seconds else None),
    ]


def result_body(result: Result, medium: Medium) -> Content:
    found, local = result.counterexample, result.local_counterexample
    repeated = found is not None and (result.reason or "").endswith(found.message)
    elsewhere = found is not None and result.location not in (None, found.location)
    return [
        tag("p", "In ", in_notebook(result.location)) if result.location and elsewhere else None,
        result.stage and tag("p", "In the pass ", tag("code", result.stage)),
        tag("p", result.reason, class_="lines") if result.reason and not repeated else None,
        facts_table({"At": _placed(None, result.location)}) if result.reason and not found else None,
        [tag("p", faint("Note: "), note, class_="lines") for note in result.notes],
        tag("p", faint("Relies on: ", "; ".join(result.relies_on), ".")) if result.relies_on else None,
        view(found, medium) if found else None,
        folded("The faulty segment, taken alone", view(local, medium), opened=not found) if local else None,
        _obligations(result, opened=not found) if result.obligations else None,
    ]


@view.register(Result)
def _result_view(result: Result, medium: Medium) -> Content:
    return [tag("p", headline(result)), result_body(result, medium)]


def status_line(line: str, exit_status: int) -> Content:
    """The terminal's last line, such as `FAILED: 1 refuted`."""
    word, _, rest = line.partition(": ")
    return tag("p", badge(word, {0: "good", 1: "bad"}.get(exit_status, "open")), " ", rest)


def tally(report: Report) -> Content:
    return status_line(summary(report), report.exit_status)


@view.register(Report)
def _report_view(report: Report, medium: Medium) -> Content:
    if len(report) == 1 and not report.interrupted:
        return view(report[0], medium)
    first = next((result for result in report if not result.as_expected), None)
    return [[folded(headline(r), result_body(r, medium), opened=r is first) for r in report], tally(report)]


def notebook_html(thing: Any) -> str:
    return cell_output(view(thing, NOTEBOOK))
