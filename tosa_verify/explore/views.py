"""How rules, graphs and results look, in a notebook and on the page."""

from __future__ import annotations

import linecache
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import singledispatch
from pathlib import Path
from typing import Any

from tosa_verify.errors import Location
from tosa_verify.executor import TooLarge, UndefinedResult, infer_shapes
from tosa_verify.explore.chains import Abbreviations, op_chain
from tosa_verify.explore.drawing import figure
from tosa_verify.explore.fault_picture import can_run_target, fault_drawing
from tosa_verify.explore.formulas import ShortFormulas
from tosa_verify.explore.markup import Content, badge, cell_output, faint, folded, separated, table, tag
from tosa_verify.explore.stage_picture import MOST_OPS, Run, stage_drawing
from tosa_verify.explore.tap_picture import first_convolution, tap_drawing
from tosa_verify.explore.typeset import Typesetter, as_latex
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, Spec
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


def facts_table(facts: Mapping[str, Content]) -> Content:
    """Those that are empty are left out."""
    rows = [(faint(title), fact) for title, fact in facts.items() if fact]
    return table((), rows) if rows else None


def rule_body(rule: Rule, spec: str, typeset: Typesetter, opened: bool) -> Content:
    """The first case."""
    case = rule._build(spec)[0]
    problem, short = case.problem, ShortFormulas(case)
    facts = {
        "For all": ", ".join(map(str, problem.parameters)),
        "Assuming": separated(map(typeset, problem.assumptions), ", "),
        "Cases": "; ".join(f"{key} in {', '.join(map(str, values))}" for key, values in rule.cases.items()),
        "Shown for": case.label,
    }
    definitions = ((tag("code", name), typeset(formula)) for name, formula in short.definitions.items())
    return [
        rule.description and tag("p", rule.description),
        facts_table(facts),
        folded("Formulas", table((), definitions), opened=opened) if case.formulas else None,
        [
            folded(
                title,
                op_chain(map_graph(graph, short.narrowed), problem.spec, typeset, short.names),
                opened=opened,
            )
            for title, graph in (("Source", problem.source), ("Replacement", problem.target))
        ],
    ]


def _illegal_op(reproducer: Reproducer) -> Op | None:
    try:
        shapes = [pattern.shape for pattern in reproducer.inputs]
        infer_shapes(reproducer.target, shapes, reproducer.spec, skip_unsupported=True)
    except IllegalOp as fault:
        return fault.op
    return None


def _workings(reproducer: Reproducer) -> list[Content]:
    """The taps and the stages, where they are small enough to read."""
    source, target, spec = reproducer.source, reproducer.target, reproducer.spec
    parts: list[Content] = []
    if max(len(source.ops), len(target.ops)) > MOST_OPS:
        return parts
    with suppress(*_CANNOT_RUN):
        convolution = first_convolution(source, [pattern.shape for pattern in reproducer.inputs], spec)
        if convolution is not None and convolution.is_drawable:
            parts.append(folded("What feeds each output", figure(tap_drawing(convolution), "kernel taps")))
        run = Run.of(source, target, reproducer.inputs, spec)
        parts.append(folded("The replacement, stage by stage", figure(stage_drawing(run), "stages")))
    return parts


def _reproduced(found: Counterexample, reproducer: Reproducer, typeset: Typesetter) -> Content:
    try:
        picture = figure(fault_drawing(found, reproducer), "expected and actual result")
    except _CANNOT_RUN as error:
        picture = tag("p", faint(f"The tensors are not drawn: {error}"))
    runs = can_run_target(reproducer, found)
    culprit = _illegal_op(reproducer) if runs else None
    return [
        picture,
        _workings(reproducer) if runs else None,
        folded("Source", op_chain(reproducer.source, reproducer.spec, typeset)),
        folded("Replacement", op_chain(reproducer.target, reproducer.spec, typeset, culprit=culprit)),
    ]


@singledispatch
def view(thing: Any, typeset: Typesetter) -> Content:
    raise TypeError(f"there is no view of {type(thing).__name__}")


@view.register(Rule)
def _rule_view(rule: Rule, typeset: Typesetter) -> Content:
    return [tag("p", faint("Rule "), tag("b", rule.name)), rule_body(rule, "1.0", typeset, opened=True)]


@view.register(Graph)
def _graph_view(graph: Graph, typeset: Typesetter) -> Content:
    return [tag("p", faint("Function "), tag("b", graph.name)), op_chain(graph, Spec(), typeset)]


@view.register(Tensor)
def _tensor_view(tensor: Tensor, typeset: Typesetter) -> Content:
    builder = tensor._builder
    names = Abbreviations({name: as_expr(formula) for name, formula in builder._formulas.items()})
    return op_chain(builder._graph("", [tensor], None), builder._setting.spec, typeset, names)


def _place(location: Location) -> Content:
    """With the line of a rule, since the name that a notebook gives to a cell's file says nothing."""
    line = linecache.getline(location.file, location.line).strip() if location.file.endswith(".py") else ""
    in_cell = Path(location.file).parent.name.startswith("ipykernel_")
    where = f"line {location.line} of its cell" if in_cell else tag("code", str(location))
    return [where, tag("div", faint(line)) if line else None]


@view.register(Counterexample)
def _counterexample_view(found: Counterexample, typeset: Typesetter) -> Content:
    facts = {
        "Fault": tag("b", f"{found.op}: " if found.op else None, found.message),
        "Obligation": found.obligation,
        "At": _place(found.location) if found.location else None,
        "Case": found.case,
        "Parameters": assignments(found.parameters),
    }
    return [
        facts_table(facts),
        _reproduced(found, found.reproducer, typeset) if found.reproducer else None,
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


def headline(result: Result) -> Content:
    note, known_fault = "", result.as_expected and result.verdict != "proved"
    if result.expected != "proved":
        note = "as expected, " if result.as_expected else f"but expected to be {result.expected}, "
    return [
        badge(result.verdict, "neutral") if known_fault else verdict_badge(result.verdict),
        " ",
        tag("b", result.name),
        " ",
        faint(f"{note}spec {result.spec}", f", {result.seconds:.2f} s" if result.seconds else None),
    ]


def result_body(result: Result, typeset: Typesetter) -> Content:
    found, local = result.counterexample, result.local_counterexample
    where = f"{result.location}: " if result.location and not found else None
    repeated = found is not None and (result.reason or "").endswith(found.message)
    elsewhere = found is not None and result.location not in (None, found.location)
    return [
        tag("p", "In ", tag("code", str(result.location))) if elsewhere else None,
        result.stage and tag("p", "In the pass ", tag("code", result.stage)),
        tag("p", where, result.reason, class_="lines") if result.reason and not repeated else None,
        tag("p", faint("Relies on: ", "; ".join(result.relies_on), ".")) if result.relies_on else None,
        view(found, typeset) if found else None,
        folded("The faulty segment, taken alone", view(local, typeset), opened=not found) if local else None,
        _obligations(result, opened=not found) if result.obligations else None,
    ]


@view.register(Result)
def _result_view(result: Result, typeset: Typesetter) -> Content:
    return [tag("p", headline(result)), result_body(result, typeset)]


def tally(report: Report) -> Content:
    counts = Counter(
        result.verdict + (" as expected" if result.as_expected and result.verdict != "proved" else "")
        for result in report
    )
    text = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items()) or "No results"
    return tag("p", text, ". The run was interrupted." if report.interrupted else ".")


@view.register(Report)
def _report_view(report: Report, typeset: Typesetter) -> Content:
    if len(report) == 1 and not report.interrupted:
        return view(report[0], typeset)
    first = next((result for result in report if not result.as_expected), None)
    return [[folded(headline(r), result_body(r, typeset), opened=r is first) for r in report], tally(report)]


def notebook_html(thing: Any) -> str:
    return cell_output(view(thing, as_latex))
