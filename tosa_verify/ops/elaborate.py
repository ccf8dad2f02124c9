"""Gives an op its meaning, and runs the bodies of regions."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence

from tosa_verify.ir import Block, Op, TensorType, UnsupportedOp, Value
from tosa_verify.ir.opdefs import check_computed_ranks
from tosa_verify.ops.context import Context, Meaning, ScalarSemantics, ScalarSite, Setting, element_of
from tosa_verify.ops.scalar import on_tensors
from tosa_verify.ops.tensors import Index, Tensor, scalar
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import Term
from tosa_verify.symbolic.graphs import DYNAMIC
from tosa_verify.symbolic.logic import any_of, eq, lt
from tosa_verify.symbolic.terms import FALSE, TRUE, Cond, Expr, lift, product

LEVEL_8K_RANK = 6
LEVEL_8K_BYTES = 1 << 31


def declared_sizes(tensor: Tensor, declared: TensorType) -> Iterator[tuple[str, Cond]]:
    """The conditions under which `tensor` has the declared shape."""
    if declared.shape is not None and len(declared.shape) != tensor.rank:
        yield f"rank, {tensor.rank}", FALSE
        return
    for axis, size in enumerate(declared.shape or ()):
        if size is not None:
            left_open = eq(size, DYNAMIC) if _may_be_dynamic(size) else FALSE
            same = TRUE if lift(size) is tensor.shape[axis] else eq(size, tensor.shape[axis])
            yield f"size (axis {axis})", same if left_open is FALSE else any_of([same, left_open])


def _may_be_dynamic(size: int | Expr) -> bool:
    """Only a conditional that names DYNAMIC counts: a formula that merely reaches that number is wrong."""
    atom = None if isinstance(size, int) else size.atom
    if atom is None or atom.kind != "ite":
        return False
    return any(branch.value == DYNAMIC or _may_be_dynamic(branch) for branch in atom.args[1:])


def _check_level(context: Context, tensors: Sequence[Tensor]) -> None:
    level = f"(level {context.spec.level})"
    for tensor in tensors:
        context.expect(f"rank <= {LEVEL_8K_RANK} {level}", tensor.rank <= LEVEL_8K_RANK)
        size = product(tensor.shape) * -(-tensor.element.bits // 8)
        context.require(f"a tensor has fewer than 2**31 bytes {level}", lt(size, LEVEL_8K_BYTES))


def _check_result(context: Context, result: Tensor, declared: Value) -> None:
    for axis, size in enumerate(result.shape):
        if size.reads:
            context.unsupported("a size that depends on data is not modelled")
        context.require_size("result size", axis, size)
    if isinstance(declared.type, TensorType):
        for what, cond in declared_sizes(result, declared.type):
            context.require(f"the declared result has the computed {what}", cond)
        if declared.type.shape is not None and len(declared.type.shape) == result.rank:
            # A static size says the same as the computed one, more simply.
            pairs = zip(declared.type.shape, result.shape, strict=True)
            result.shape = tuple(lift(n) if isinstance(n, int) and n >= 0 else size for n, size in pairs)


def _meaning(
    op: Op,
    values: Mapping[Value, Tensor],
    setting: Setting,
    order: int,
    loop: Index | None,
    trips: Index = (),
) -> Meaning:
    context = Context(op, values, setting, order, loop, trips)
    opdef = setting.dialects[op.name]
    check_computed_ranks(op, opdef, [operand.rank for operand in context.operands], setting.spec)
    for operand in context.operands:
        for axis, size in enumerate(operand.shape):
            context.require_size("operand size", axis, size)
    context.expect("no operand is empty", all(each.cond is not FALSE for each in context.requirements))
    if opdef.scalar_meaning:
        made = on_tensors(context, opdef.scalar_meaning)
    else:
        assert opdef.meaning
        made = opdef.meaning(context)
    results = made if isinstance(made, list) else [made]
    for result, declared in zip(results, op.results, strict=True):
        _check_result(context, result, declared)
    if setting.spec.level and setting.dialects.follows_tosa(op):
        _check_level(context, [*context.operands, *results])
    computed = [*results, *context.also_computed]
    return Meaning(results, context.requirements, computed, order, context.reduces, context.ignored)


def elaborate(op: Op, values: Mapping[Value, Tensor], setting: Setting) -> Meaning:
    """Each of the conditions under which `op` is legal may rely on the earlier ones."""
    for inner in op.walk():
        setting.dialects.check(inner, setting.spec)
        for value in (*inner.operands, *inner.results):
            if isinstance(value.type, TensorType) and value.type.element.kind == "other":
                raise UnsupportedOp(inner, f"proofs do not model values of type {value.type.element}")
    if any(value not in values for value in op.uses()):
        raise UnsupportedOp(op, "an operand has no known rank")
    return _meaning(op, values, setting, next(setting.serial), None)


def nested(
    context: Context, op: Op, values: Mapping[Value, Tensor], loop: Index | None, trips: Index | None = None
) -> Meaning:
    """The meaning of an op in a region of the context's."""
    return _meaning(op, values, context.setting, context.order, loop, trips or context.trips)


def scalar_meaning_of(context: Context, op: Op) -> ScalarSemantics | None:
    """If the op only computes with scalars, and so needs no look before an element is asked for."""
    meaning = context.setting.dialects[op.name].scalar_meaning
    return None if meaning is None or isinstance(op.results[0].type, TensorType) else meaning


def run_body(
    context: Context, block: Block, arguments: Sequence[Term], loop: Index | None = None
) -> list[Term]:
    """The scalars that a body yields. Every op in it runs, also one whose result is unused."""
    terms = dict(zip(block.arguments, arguments, strict=True))
    effects: list[Term] = []

    def term_of(value: Value) -> Term:
        return terms[value] if value in terms else context.values[value].only()

    for position, op in enumerate(block.ops):
        if on_scalars := scalar_meaning_of(context, op):
            part = None if context.part is None else (*context.part, position)
            site = ScalarSite(
                op, context.order, part, context.point if loop is None else (*context.trips, *loop)
            )
            made = on_scalars(site, *map(term_of, op.operands))
            results = computed = made if isinstance(made, tuple) else (made,)
        else:
            local = {value: scalar(element_of(value), terms[value]) for value in op.uses() if value in terms}
            meaning = nested(context, op, ChainMap(local, context.values), loop)  # type: ignore[arg-type]
            if any(isinstance(v.type, TensorType) for inner in op.walk() for v in inner.results):
                raise UnsupportedOp(op, "an op that makes a tensor is not modelled inside this region")
            for requirement in meaning.requirements:
                if not context.setting.holds(requirement.cond):
                    raise UnsupportedOp(op, f"'{requirement.text}' is not evident inside a region")
            results, computed = (
                tuple(t.only() for t in part) for part in (meaning.results, meaning.computed)
            )
        terms.update(zip(op.results, results, strict=True))
        effects += [each for each in computed if each.latest == context.order]
    return [build.after(effects, term_of(value)) for value in block.results]
