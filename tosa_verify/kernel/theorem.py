"""The last rule of a proof. It gathers the hypotheses of all steps, and checks each or reports it as a reliance."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tosa_verify import results
from tosa_verify.ir import Op, Value
from tosa_verify.kernel.choices import require_one_value
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Derivation, Judgement, ancestry, require, rule
from tosa_verify.kernel.statements import (
    Chosen,
    Cut,
    Defined,
    Refines,
    Replaces,
    SameOp,
    Theorem,
    Unproved,
    stated,
)
from tosa_verify.kernel.stopping import may_stop


def must_stay(context: Context) -> Iterator[Op]:
    """The source's effects, and its assertions that may fail. They need a counterpart even if no result uses them."""
    source = context.source
    return (op for op in source.graph.ops if may_stop(source, op) and op not in context.needless)


def must_be_finite(context: Context) -> list[Value]:
    problem, source = context.problem, context.source
    copies = zip(problem.source.outputs, source.graph.outputs, strict=True)
    return [value for old, value in copies if old in problem.finite_results and source.sorts[value].is_float]


def shows_defined(context: Context, pair: SameOp) -> bool:
    """Whether a pair of equal ops shows that the target's op is defined, given that the source's is.

    It does, unless the op has moved ahead of an op that may stop the run.
    """
    only_stops = pair.old in context.source.effects or (
        may_stop(context.source, pair.old) and not pair.old.regions
    )
    return only_stops or context.source.numbers[pair.old] < context.horizon(pair.new)


def _keep_to_horizons(pairs: Sequence[SameOp], context: Context) -> bool:
    """Whether the horizons, which rest on a guess at how the stops pair off, are right for the proved pairs."""
    source, target, ops = context.source, context.target, context.target.graph.ops
    before = dict(zip(ops[1:], ops, strict=False))
    first: dict[Op, Op] = {}  # a run stops at the first copy of an assertion
    stops = (pair for pair in pairs if pair.new in target.keys and may_stop(source, pair.old))
    for old, new, _, _ in sorted(stops, key=lambda pair: target.numbers[pair.new]):
        first.setdefault(old, new)
    needed = ((old, new) for old, new in first.items() if new in before and old not in context.needless)
    return all(context.horizon(before[new]) <= source.numbers[old] for old, new in needed)


def _kept(pairs: Sequence[SameOp], context: Context) -> set[Op]:
    """The source's ops that have a counterpart in the target, or repeat an earlier op that has one."""
    kept = {pair.old for pair in pairs if pair.new in context.target.keys}
    for pair in sorted(pairs, key=lambda pair: context.source.numbers[pair.old]):
        if pair.new in kept:
            kept.add(pair.old)
    return kept


@rule
def conclude(
    context: Context,
    outputs: Sequence[Judgement[Refines]],
    ops: Sequence[Judgement[Defined] | Judgement[SameOp]],
    theorems: Sequence[Theorem] = (),
    cuts: Sequence[Judgement[Cut]] = (),
) -> Derivation[Replaces]:
    """The target may replace the source if each result refines the source's, each of its ops is defined, and it has
    each effect and assertion of the source.

    The source's choices must agree, and `theorems` must prove each problem that a judgement has as a hypothesis.
    `cuts` show that the problem's `finite_results` are finite.
    """
    problem, source, target = context.problem, context.source, context.target
    links = [stated(each, Refines) for each in outputs]
    wanted = list(zip(source.graph.outputs, target.graph.outputs, strict=True))
    require([(link.old, link.new) for link in links] == wanted, "each result is proved")
    require(all(Reader(context).have_one_shape(*pair) for pair in wanted), "each result keeps its shape")
    up_to_zero_sign = any(link.up_to_zero_sign for link in links)
    require(
        not (problem.is_inner and up_to_zero_sign), "a result that is used further keeps the sign of a zero"
    )
    finite = {cut.value for cut in (stated(each, Cut) for each in cuts) if cut.elements.finite}
    require(finite.issuperset(must_be_finite(context)), "each result that must be finite is")
    about_ops = [stated(each, object) for each in ops]
    pairs = [each for each in about_ops if isinstance(each, SameOp)]
    defined = {each.op for each in about_ops if isinstance(each, Defined)}
    defined.update(pair.new for pair in pairs if shows_defined(context, pair))
    require(defined >= set(target.graph.ops), "each op of the target is defined")
    require(_keep_to_horizons(pairs, context), "no op relies on what follows an op that may stop the run")
    paired = {source.numbers[pair.old] for pair in pairs if pair.new in target.keys}
    require(
        context.stops_that_narrow <= paired, "what comes before such an op is proved without later conditions"
    )
    require(_kept(pairs, context).issuperset(must_stay(context)), "each effect and assertion is kept")

    hypotheses = [hypothesis for each in ancestry([*outputs, *ops, *cuts]) for hypothesis in each.hypotheses]
    require(not any(isinstance(each, Unproved) for each in hypotheses), "no value is merely assumed equal")
    require_one_value(context, (each for each in hypotheses if isinstance(each, Chosen)))
    inner = {shown.problem: shown.reliances for shown in (stated(each, Replaces) for each in theorems)}
    problems = [each for each in hypotheses if isinstance(each, Problem)]
    require(all(each in inner for each in problems), "each inner problem is proved")

    reliances = [each for each in hypotheses if isinstance(each, str)]
    reliances += [reliance for each in problems for reliance in inner.get(each, ())]
    if problem.floats == "real" and (source.has_floats() or target.has_floats()):
        reliances.append(
            results.REAL_ARITHMETIC
        )  # over the reals no op has a choice, so even an exact proof needs it
    if up_to_zero_sign:
        reliances.append(results.ONE_ZERO)
    if context.ignored_signs_in_an_ieee_sum:
        reliances.append(context.reliance_on_zero_sums)
    if context.took_sizes_as_small:
        reliances.append(results.SMALL_SIZES)
    if problem.assume_finite and (source.has_floats() or target.has_floats()):
        reliances.append(results.FINITE_INPUTS)
    return Derivation(Replaces(problem, tuple(dict.fromkeys(reliances))), stands_alone=True)
