"""`prove`: rules in, a report out."""

from __future__ import annotations

import textwrap
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from tosa_verify.ir import Spec
from tosa_verify.kernel.problem import Floats
from tosa_verify.results import Report, Result, worst
from tosa_verify.rules.loading import Selector, load_rules
from tosa_verify.rules.origin import RuleReproducer
from tosa_verify.rules.python_files import DialectSource
from tosa_verify.rules.rule import Case, Rule, UnfinishedRule, checked_floats, label_of
from tosa_verify.search.engine import decide
from tosa_verify.smt.options import DEFAULT_TIMEOUT, Options
from tosa_verify.workers import Lost, Progress, Workers

# At a rank or an axis with such a verdict the rule does not apply, so there is nothing to prove.
_INAPPLICABLE = ("invalid", "vacuous")


def _decide_each(name: str, cases: Sequence[Case], options: Options) -> list[Result]:
    """The ranks and axes of one case share a worker and a time limit. The first fault ends it."""
    results: list[Result] = []
    deadline = time.monotonic() + options.timeout
    for case in cases:
        left = replace(options, timeout=deadline - time.monotonic()) if results else options
        result = decide(replace(case.problem, name=f"{name} {case.label}".strip()), left)
        is_late = result.verdict == "unknown" and time.monotonic() >= deadline
        if is_late and results:  # its own reason would name only what was left of the limit
            result = replace(result, reason=f"the time limit of {options.timeout:g} s ran out")
        results.append(result)
        if is_late or result.verdict == "refuted":
            break
    return results


def _labelled(label: str, result: Result) -> Result:
    if not label:
        return result
    found = result.counterexample
    return replace(
        result,
        obligations=tuple(replace(o, name=f"{o.name} [{label}]") for o in result.obligations),
        counterexample=found and replace(found, case=label),
        reason=result.reason and f"{result.reason} [{label}]",
    )


def _traced(rule: Rule, case: Case, result: Result, assume_finite: bool, floats: Floats) -> Result:
    """With the rule's name in its counterexample, for when that is saved."""
    found = result.counterexample
    if found is None or found.reproducer is None:
        return result
    traced = RuleReproducer(
        **{field.name: getattr(found.reproducer, field.name) for field in fields(found.reproducer)},
        rule=rule.name,
        home=rule._home,
        arguments={name: str(value) for name, value in case.arguments.items()},
        assume_finite=assume_finite,
        floats=floats,
    )
    return replace(result, counterexample=replace(found, reproducer=traced))


def _proved_ranks(cases: Sequence[Case]) -> Iterator[str]:
    for name in dict.fromkeys(name for case in cases for name in case.ranks):
        ranks = sorted({case.ranks[name] for case in cases if name in case.ranks})
        is_run = len(ranks) > 2 and ranks[-1] - ranks[0] == len(ranks) - 1
        listed = f"{ranks[0]} to {ranks[-1]}" if is_run else " or ".join(map(str, ranks))
        yield f"{name} is {listed}; each was proved"


def _skipped_options(proved: Sequence[Case], tried: Sequence[Case]) -> Iterator[str]:
    """The axes and other choices at which the rule never applies."""
    covered = {(name, str(option)) for case in proved for name, option in case.arguments.items()}
    ranks = {name for case in tried for name in case.ranks}
    skipped: dict[str, dict[str, None]] = {}
    for arguments in (each for case in tried for each in (case.arguments, *case.skipped)):
        for name, option in arguments.items():
            if name not in ranks and (name, str(option)) not in covered:
                skipped.setdefault(name, {})[str(option)] = None
    for name, options in skipped.items():
        listed = textwrap.shorten(" or ".join(options), 120, placeholder=" ...")
        yield f"{name} is not {listed}, where the source is illegal or an assumption fails"


def _combined(rule: Rule, spec: str, groups: Sequence[Sequence[tuple[Case, Result]]]) -> Result:
    counted = [
        pair
        for group in groups
        for pair in [pair for pair in group if pair[1].verdict not in _INAPPLICABLE] or group[-1:]
    ]
    results = [result for _, result in counted]
    deciding = worst(results)
    reliances = [r for result in results for r in result.relies_on]
    proved = [case for case, _ in counted]
    reliances += (definition for case in proved for definition in case.definitions)
    reliances += _proved_ranks(proved)
    reliances += _skipped_options(proved, [case for group in groups for case, _ in group])
    notes = [note for result in results for note in result.notes]
    return replace(
        deciding,
        name=rule.name,
        expected=rule.expected(spec),
        seconds=sum(result.seconds for group in groups for _, result in group),
        obligations=tuple(obligation for result in results for obligation in result.obligations),
        location=deciding.location or rule._location,
        relies_on=tuple(dict.fromkeys(reliances)) if deciding.verdict == "proved" else (),
        notes=tuple(dict.fromkeys(notes)) if deciding.verdict == "proved" else deciding.notes,
        spec=rule.spec or spec,
    )


def _verdict(
    rule: Rule,
    groups: Sequence[tuple[Mapping[str, Any], list[Case]]],
    outcomes: Sequence[list[Result] | Lost],
    settings: tuple[str, bool, Floats],
) -> Result:
    paired = []
    for (arguments, cases), outcome in zip(groups, outcomes, strict=True):
        if isinstance(outcome, Lost):
            lost = Result(rule.name, "unknown", reason=outcome.reason)
            paired.append([(cases[0], _labelled(label_of(arguments), lost))])
        else:
            paired.append(
                [
                    (case, _traced(rule, case, _labelled(case.label, result), *settings[1:]))
                    for case, result in zip(cases, outcome, strict=False)
                ]
            )
    result = _combined(rule, settings[0], paired)
    # A crash is not the prover's answer, so no expectation excuses it.
    crashed = result.expected == "unknown" and any(isinstance(outcome, Lost) for outcome in outcomes)
    return replace(result, expected="proved") if crashed else result


def prove(
    *rules: Selector,
    spec: str = "1.0",
    assume_finite: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    solver: str = "z3",
    dump_smt: str | Path | None = None,
    progress: Progress | None = None,
    floats: Floats = "ieee",
    recheck: bool = False,
    any_types: bool = False,
    dialects: Sequence[DialectSource] = (),
) -> Report:
    """Proves rules for all valid parameters and tensor values, or finds a smallest counterexample.

    Each of `rules` is a Rule or what `load_rules` takes; none means the catalogue. `timeout` is in seconds,
    for each of a rule's `cases`. `progress` is called with the steps done, their total and the last one's name.
    `floats="real"` takes the float arithmetic of every rule over the reals. With `recheck`, each proved rule is
    proved again at small sizes from a naive encoding, and becomes `unknown` if the two disagree. A rule's file
    can import each file of `dialects` by its name.
    `any_types` lets each target use element types that the specification does not list for an op.
    """
    Spec(spec)
    settings = spec, assume_finite, checked_floats(floats)
    chosen, built, results = load_rules(*rules, timeout=timeout, dialects=dialects), {}, {}
    for rule in chosen:
        try:
            built[rule] = rule._groups(*settings, timeout, any_types)
        except UnfinishedRule as error:
            results[rule] = Result(
                rule.name, "unknown", reason=error.message, location=error.location, spec=rule.spec or spec
            )
    options = Options.checked(timeout, solver, dump_smt)
    work = [
        (f"{rule.name} {label_of(arguments)}".strip(), (rule.name, cases, options))
        for rule, groups in built.items()
        for arguments, cases in groups
    ]
    with Workers(jobs, timeout, progress) as workers:
        outcomes = iter(workers.map(_decide_each, work))
        decided = {rule: [next(outcomes) for _ in groups] for rule, groups in built.items()}
        results |= {rule: _verdict(rule, built[rule], decided[rule], settings) for rule in built}
        if recheck:
            from tosa_verify.rules.second_proof import rechecked

            results |= rechecked(results, built, decided, options, workers)
    return Report([results[rule] for rule in chosen], spec, workers.interrupted)
