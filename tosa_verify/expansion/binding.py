"""The arguments with which an op of a program calls its definition."""

from __future__ import annotations

from inspect import Parameter
from typing import Any

from tosa_verify.ir import ElementType, Op, Opaque, TensorType, UnsupportedOp
from tosa_verify.ir.definition import Definition
from tosa_verify.ir.opdefs.declared import declared_element
from tosa_verify.mlir.foreign_ops import in_generic_form, plain_value


def _declared_results(op: Op) -> dict[str, Any]:
    """For an op with several results, each keyword has a tuple."""
    types = [result.type for result in op.results]
    columns: dict[str, list[Any]] = {
        "result_dtype": [declared_element(kind).name for kind in types],
        "result_shape": [kind.shape if isinstance(kind, TensorType) else () for kind in types],
        "result_quantization": [declared_element(kind).quantization for kind in types],
    }
    return {name: column[0] if len(types) == 1 else tuple(column) for name, column in columns.items()}


def describable(op: Op) -> Op:
    """`op` with its operands and attributes apart. Raises UnsupportedOp for what no definition can describe."""
    generic = in_generic_form(op)
    if generic is None:
        raise UnsupportedOp(op, "its custom syntax is not known; print the file with --mlir-print-op-generic")
    if op.regions or not op.results:
        raise UnsupportedOp(op, "a definition cannot describe an op with a region, or without a result")
    for value in (*op.operands, *op.results):
        if (element := declared_element(value.type)).kind == "other":
            raise UnsupportedOp(op, f"the type {element} is not modelled")
    return generic


def _attribute(op: Op, name: str) -> Any:
    value = op.attributes[name]
    if isinstance(value, ElementType):
        return value.name
    if not isinstance(value, Opaque):
        return value
    if (plain := plain_value(value.text)) is None:
        raise UnsupportedOp(op, f"the value of '{name}' is not modelled: {value.text[:60]}")
    return plain


def keyword_arguments(op: Op, definition: Definition) -> dict[str, Any]:
    """Raises UnsupportedOp unless the definition takes every operand and attribute of `op`, and needs no other."""
    parameters = definition.signature.parameters
    keywords = {name for name, each in parameters.items() if each.kind is Parameter.KEYWORD_ONLY}
    declared = _declared_results(op)
    arguments = {name: value for name, value in declared.items() if name in keywords}
    for name in op.attributes:
        if name not in keywords or name in declared:
            hint = "; write it after a `*`" if name in parameters and name not in declared else ""
            raise UnsupportedOp(op, f"its definition does not take the attribute '{name}'{hint}")
        arguments[name] = _attribute(op, name)
    for name in sorted(keywords - arguments.keys()):
        if parameters[name].default is Parameter.empty:
            raise UnsupportedOp(op, f"its definition needs the attribute '{name}'")
    try:
        definition.signature.bind(*op.operands, **arguments)
    except TypeError:
        count = len(op.operands)
        raise UnsupportedOp(op, f"its definition does not take {count} operand{'s' * (count != 1)}") from None
    return arguments
