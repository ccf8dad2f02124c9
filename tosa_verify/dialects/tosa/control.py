"""Control flow and variables. They share their meanings and kernels with `scf`."""

from __future__ import annotations

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.scf.control import I1, conditional, in_lockstep, plan_branch, plan_while
from tosa_verify.dialects.tosa.signatures import INPUT, OUTPUT, type_table
from tosa_verify.ir import Op, TensorType
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import expect_types, illegal, sizes_of, types_of
from tosa_verify.ir.opdefs.model import EFFECT, PLAIN, STRING, Elements, tensor_port, variadic
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.kernel import DONE, Kernel, effect_kernel
from tosa_verify.numeric.numerics import Array, Shape, UndefinedResult
from tosa_verify.numeric.site import Site

family = Family("tosa")


# --- Signatures


def _check_cond_if(op: Op) -> None:
    for name, block in zip(("then", "else"), op.regions, strict=True):
        if block.arguments:
            expect_types(
                op, f"the {name} region takes", block.arguments, types_of(op.operands[1:]), exactly=False
            )
        expect_types(op, f"the {name} region yields", block.results, types_of(op.results), exactly=False)


def _check_while_loop(op: Op) -> None:
    (cond, body), carried = op.regions, types_of(op.operands)
    for what, values in (
        ("the results are", op.results),
        ("the cond region takes", cond.arguments),
        ("the body takes", body.arguments),
        ("the body yields", body.results),
    ):
        expect_types(op, what, values, carried, exactly=False)
    expect_types(op, "the cond region yields", cond.results, [TensorType(I1, None)], exactly=False)
    if any(size not in (1, None) for size in sizes_of(cond.results[0].type) or ()):
        illegal(op, "the condition has one element", f"it is a {cond.results[0].type}")


_INPUTS, _OUTPUTS = variadic(tensor_port("inputs", None)), [variadic(tensor_port("outputs", None))]
_CONDITION = tensor_port("condition", None, Elements.BOOL)._replace(single=True)
_STORED = type_table("in_out_t", "i8 f16 f32", binding=False)
# Each region has an argument for each input, or none.
family.declare(
    "cond_if", [_CONDITION, _INPUTS], _OUTPUTS, PLAIN, regions=("then", "else"), rule=_check_cond_if
)
family.declare("while_loop", [_INPUTS], _OUTPUTS, EFFECT, regions=("cond", "body"), rule=_check_while_loop)
# The declarations are in `Graph.variables`.
family.declare("variable_read", [], [OUTPUT], EFFECT._replace(shaped_by_type=True), _STORED, name=STRING)
family.declare("variable_write", [INPUT], [], EFFECT._replace(tells_zeros_apart=True), _STORED, name=STRING)
family.mark("cond_if while_loop", no_arithmetic=True)
family.mark("while_loop", Role.WHILE_LOOP)
family.mark("variable_write", Role.VARIABLE_WRITE)


# --- Symbolic meanings


family.meaning("tosa.cond_if")(conditional)
family.meaning("tosa.while_loop", "tosa.variable_read", "tosa.variable_write")(in_lockstep)


# --- Numpy kernels


family.kernel("tosa.cond_if")(plan_branch)
family.kernel("tosa.while_loop")(plan_while)


def _variable(site: Site) -> tuple[str, Shape, Array | None]:
    name, accessed = site.attributes["name"], (*site.op.operands, *site.op.results)[0]
    if name not in site.context.variables:
        site.illegal("a variable is declared", f"{name!r} is not")
    declared, initial = site.context.variables[name]
    if not declared.is_static:
        site.unsupported("a variable of dynamic shape is not modelled")
    element, shape = declared.element.storage, tuple(declared.shape or ())
    site.equal("the element type", stored_element(accessed).name, "the variable's", element.name)
    if initial is None:
        return name, shape, None
    return name, shape, np.broadcast_to(site.numerics.store(initial, element), shape)


@family.kernel("tosa.variable_read")
def plan_read_variable(site: Site) -> Kernel:
    name, shape, initial = _variable(site)

    def read() -> Array:
        if (contents := site.context.state.variables.get(name, initial)) is None:
            raise UndefinedResult(site.op, f"a variable is written before it is read, but {name!r} is not")
        return contents

    return effect_kernel(shape, read)


@family.kernel("tosa.variable_write")
def plan_write_variable(site: Site) -> Kernel:
    name, shape, _ = _variable(site)
    site.equal("the input's shape", list(site.shapes[0]), "the variable's", list(shape))

    def write(contents: Array) -> Array:
        site.context.state.variables[name] = contents
        return DONE

    return effect_kernel((), write)
