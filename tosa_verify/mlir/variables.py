"""`tosa.variable` and its uses, in each LLVM's spelling."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tosa_verify.ir import ElementType, Op, Opaque, TensorType
from tosa_verify.ir.opdefs.declared import compatible
from tosa_verify.mlir.attributes import INDEX, Attribute, Dense, String, name_text
from tosa_verify.mlir.draft import Draft, integers, string

Variables = Mapping[str, tuple[TensorType, Any]]
VARIABLE_USES = ("tosa.variable_read", "tosa.variable_write")


def declaration(op: Op) -> tuple[str, TensorType, Any] | None:
    """The name, type and initial value of a `tosa.variable`, if all of it is understood."""
    draft = Draft(op)
    name = draft.take("name", string) or draft.take("sym_name", string)
    declared, initial = draft.written.pop("type", None), draft.written.pop("initial_value", None)
    if isinstance(declared, ElementType) and (shape := draft.take("var_shape", integers)) is not None:
        declared = TensorType(declared, tuple(None if size < 0 else size for size in shape))
    if name is None or draft.written or not isinstance(declared, TensorType):
        return None
    if initial is None:
        return name, declared, None
    return (
        (name, declared, initial.values) if isinstance(initial, Dense) and initial.type == declared else None
    )


def declaration_attributes(name: str, declared: TensorType, initial: Any, llvm: int) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {"name" if llvm < 22 else "sym_name": String(name), "type": declared}
    if llvm >= 21:
        sizes = np.array([-1 if size is None else size for size in declared.shape or ()], np.int64)
        attributes.update(type=declared.element, var_shape=Dense(sizes, TensorType(INDEX, sizes.shape)))
    if initial is not None:
        attributes["initial_value"] = Dense(initial, declared)
    return attributes


def upgrade_use(draft: Draft, variables: Variables) -> None:
    name = draft.take("name", string)
    if name is None:
        return
    if name not in variables:
        draft.attributes["name"] = Opaque(
            f"@{name_text(name)}, which has no readable declaration in the module"
        )
        return
    draft.attributes["name"], declared = name, variables[name][0]
    for value in (*draft.operands, *draft.op.results):
        if isinstance(value.type, TensorType) and not compatible(value.type, declared):
            draft.malformed(f"@{name_text(name)} is a {declared}, but it is used as a {value.type}")
