"""Gives the ops of a graph their meaning, in order."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tosa_verify.ir import Block, ElementType, Op, TensorType, UnsupportedOp, Value
from tosa_verify.ir.opdefs import check_declaration
from tosa_verify.ops.context import LEVEL_8K_RANK, SEMANTICS, Context, Index, Requirement, Setting, Tensor
from tosa_verify.symbolic.elements import Source, read
from tosa_verify.symbolic.graphs import DYNAMIC
from tosa_verify.symbolic.logic import any_of, eq, ge
from tosa_verify.symbolic.terms import FALSE, TRUE, Cond, Expr, lift

SCALAR_DIALECTS = ("arith.", "math.", "linalg.index", "tensor.dim", "tosa.apply_scale")


def unknown_tensor(source: Source, shape: Sequence[Expr]) -> Tensor:
    source = replace(source, single=all(size.value == 1 for size in shape))
    return Tensor(tuple(shape), source.element, lambda index: read(source, index))


def scalar(element: ElementType, value: Expr, depth: int = 0) -> Tensor:
    return Tensor((), element, lambda _: value, depth)


def _check_known_form(op: Op) -> None:
    if len(op.results) != 1 or "overflow" in op.attributes:
        raise UnsupportedOp(op, "this form of the op has no symbolic meaning")
    for declared in (*(value.type for value in (*op.operands, *op.results)), op.attributes.get("acc_type")):
        element = declared.element if isinstance(declared, TensorType) else declared
        if isinstance(element, ElementType) and element.is_float and element.bits == 8:
            raise UnsupportedOp(op, f"the type {element} is not modelled")


def _check_kinds(op: Op) -> None:
    """Scalars and tensors of rank 0 share a representation, so the ops that take each are told apart here."""
    if op.name.startswith(SCALAR_DIALECTS):
        tensors = op.operands[:1] if op.name == "tensor.dim" else ()
    elif op.name == "linalg.generic":
        return
    elif op.name.startswith("tensor."):
        tensors = (*op.operands[: op.name != "tensor.empty"], *op.results)
    else:
        tensors = (*op.operands, *op.results)
    for value in (*op.operands, *op.results):
        if isinstance(value.type, TensorType) != (value in tensors):
            raise UnsupportedOp(op, f"this op is not modelled on {value.type}")


def declared_sizes(tensor: Tensor, declared: TensorType) -> Iterator[tuple[str, Cond]]:
    """The conditions under which `tensor` has the declared shape."""
    if declared.shape is not None and len(declared.shape) != tensor.rank:
        yield f"rank, {tensor.rank}", FALSE
        return
    for axis, size in enumerate(declared.shape or ()):
        if size is not None:
            left_open = eq(size, DYNAMIC) if _may_be_dynamic(size) else FALSE
            yield f"size (axis {axis})", any_of([eq(size, tensor.shape[axis]), left_open])


def _may_be_dynamic(size: int | Expr) -> bool:
    """Only a conditional that names DYNAMIC counts: a formula that merely reaches that number is wrong."""
    atom = None if isinstance(size, int) else size.atom
    if atom is None or atom.kind != "ite":
        return False
    return any(branch.value == DYNAMIC or _may_be_dynamic(branch) for branch in atom.args[1:])


def elaborate(
    op: Op, values: Mapping[Value, Tensor], setting: Setting, loop: Index | None = None
) -> tuple[Tensor, list[Requirement]]:
    """The result of `op` and the conditions under which it is legal. Each may rely on earlier ones."""
    for inner in op.walk():
        check_declaration(inner, setting.spec)
        _check_known_form(inner)
        if inner.name not in SEMANTICS:
            raise UnsupportedOp(inner, "this op has no symbolic meaning")
        _check_kinds(inner)
    if any(value not in values for value in op.uses()):
        raise UnsupportedOp(op, "an operand has no known rank")
    context = Context(op, values, setting, loop)
    result = SEMANTICS[op.name](context)
    for axis, size in enumerate(result.shape):
        if ge(size, 1) is not TRUE:
            context.require(f"result size >= 1 (axis {axis})", ge(size, 1))
    if setting.spec.level and op.name.startswith("tosa."):
        ranks = [tensor.rank for tensor in (result, *context.operands)]
        context.insist(f"rank <= {LEVEL_8K_RANK} (level {setting.spec.level})", max(ranks) <= LEVEL_8K_RANK)
    if isinstance(context.declared, TensorType):
        for what, cond in declared_sizes(result, context.declared):
            context.require(f"the declared result has the computed {what}", cond)
        if context.declared.shape is not None and len(context.declared.shape) == result.rank:
            # A static size says the same as the computed one, more simply.
            pairs = zip(context.declared.shape, result.shape, strict=True)
            result.shape = tuple(lift(n) if isinstance(n, int) and n >= 1 else size for n, size in pairs)
    return result, context.requirements


def run_block(
    context: Context, block: Block, arguments: Sequence[Tensor], loop: Index | None = None
) -> Tensor:
    """The scalar that a region's body yields."""
    context.insist(
        "the body has one argument for each value given to it", len(block.arguments) == len(arguments)
    )
    for value, argument in zip(block.arguments, arguments, strict=True):
        agrees = isinstance(value.type, ElementType) and value.type.storage == argument.element
        context.insist("the body's arguments have the types given to it", agrees)
    values = ChainMap(dict(zip(block.arguments, arguments, strict=True)), context.values)  # type: ignore[arg-type]
    for op in block.ops:
        if not op.name.startswith(SCALAR_DIALECTS):
            raise UnsupportedOp(op, "this op is not modelled inside a region")
        values[op.results[0]], requirements = elaborate(op, values, context.setting, loop)
        for requirement in requirements:
            if not context.setting.holds(requirement.cond):
                raise UnsupportedOp(op, f"'{requirement.text}' is not evident inside a region")
    context.insist("the body yields one value", len(block.results) == 1)
    result = values[block.results[0]]
    agrees = isinstance(block.results[0].type, ElementType) and result.element == context.element
    context.insist("the body yields the result's element type", agrees)
    return result
