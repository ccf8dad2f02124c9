"""The last rule of a proof, which gathers all hypotheses and discharges them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tosa_verify import results
from tosa_verify.ir import Op
from tosa_verify.kernel.choices import require_one_value
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.identity import is_pure
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import TARGET_START
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Derivation, Judgement, ancestry, require, rule
from tosa_verify.kernel.statements import Chosen, Defined, Refines, Replaces, SameOp, Theorem, stated
from tosa_verify.kernel.stopping import may_stop


def must_stay(context: Context) -> Iterator[Op]:
    """The source's effects, and its assertions that may fail. They need a counterpart even if no result uses them."""
    source, first = context.source, context.assumptions
    for original, op in zip(context.problem.source.ops, source.graph.ops, strict=True):
        is_assertion = op in source.orders and not is_pure(op)
        if op in source.effects or (is_assertion and not first.always_holds(original)):
            yield op


def shows_defined(context: Context, pair: SameOp) -> bool:
    """The same op is defined in the target too, unless it has moved ahead of an op that may stop the run."""
    return may_stop(context.source, pair.old) or context.source.numbers[pair.old] < context.horizon(pair.new)


def _keep_to_horizons(pairs: Sequence[SameOp], context: Context) -> bool:
    """Whether the horizons, which were set before any op was paired, suit these pairs."""
    source, ops = context.source, context.target.graph.ops
    before = dict(zip(ops[1:], ops, strict=False))
    stops = (pair for pair in pairs if pair.new in before and may_stop(source, pair.old))
    earliest: dict[Op, int] = {}
    for old, new, _, _ in stops:
        earliest[new] = min(earliest.get(new, TARGET_START), source.numbers[old])
    return all(context.horizon(before[new]) <= number for new, number in earliest.items())


def _kept(pairs: Sequence[SameOp], context: Context) -> set[Op]:
    """The source's ops that have a counterpart in the target, or are the same as an earlier op that has."""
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
) -> Derivation[Replaces]:
    """The target may replace the source if each result refines the source's, each of its ops is defined, and it has
    each effect and assertion of the source.

    The source's choices must agree, and `theorems` must prove each problem that a judgement has as a hypothesis.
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
    about_ops = [stated(each, object) for each in ops]
    pairs = [each for each in about_ops if isinstance(each, SameOp)]
    defined = {each.op for each in about_ops if isinstance(each, Defined)}
    defined.update(pair.new for pair in pairs if shows_defined(context, pair))
    require(defined >= set(target.graph.ops), "each op of the target is defined")
    require(_keep_to_horizons(pairs, context), "no op relies on what follows an op that may stop the run")
    require(_kept(pairs, context).issuperset(must_stay(context)), "each effect and assertion is kept")

    hypotheses = [hypothesis for each in ancestry([*outputs, *ops]) for hypothesis in each.hypotheses]
    require_one_value(context, (each for each in hypotheses if isinstance(each, Chosen)))
    inner = {shown.problem: shown.reliances for shown in (stated(each, Replaces) for each in theorems)}
    problems = [each for each in hypotheses if isinstance(each, Problem)]
    require(all(each in inner for each in problems), "each inner problem is proved")

    reliances = [each for each in hypotheses if isinstance(each, str)]
    reliances += [reliance for each in problems for reliance in inner.get(each, ())]
    if up_to_zero_sign:
        reliances.append(results.ONE_ZERO)
    if context.took_sizes_as_small:
        reliances.append(results.SMALL_SIZES)
    if problem.assume_finite and (source.has_floats() or target.has_floats()):
        reliances.append(results.FINITE_INPUTS)
    return Derivation(Replaces(problem, tuple(dict.fromkeys(reliances))), stands_alone=True)
