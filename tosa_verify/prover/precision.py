"""What a program does with its numbers, as its ops show it, and so what a proof about it relies on."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from itertools import islice

from tosa_verify.ir import ElementType, Graph, Op, TensorType, Value, element_type
from tosa_verify.kernel.problem import Problem
from tosa_verify.ops.arithmetic import covers
from tosa_verify.results import FINITE_INPUTS, NO_OVERFLOW, ONE_ZERO, REAL_ARITHMETIC, SMALL_SIZES

NARROW_OP = "no float op is narrower than the source's"
_COMPARING = {
    *("argmax", "clamp", "cmpf", "equal", "greater", "greater_equal"),
    *("max_pool2d", "reduce_max", "reduce_min"),
    *("maximum", "maximumf", "maxnumf", "minimum", "minimumf", "minnumf"),
}
_EXACT_ON_FLOATS = _COMPARING | {
    *("const", "constant", "identity", "cast", "extf", "truncf", "dim", "empty", "generic"),
    *("concat", "gather", "pad", "reshape", "reverse", "slice", "tile", "transpose"),
    *("collapse_shape", "expand_shape", "abs", "select"),
}
_OVERFLOWING = {
    *("abs", "add", "addi", "mul", "muli", "negate", "shli", "sub", "subi"),
    *("divsi", "remsi", "intdiv", "reduce_sum", "avg_pool2d"),
    *("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d", "fully_connected", "matmul"),
}


def elements_of(op: Op) -> Iterator[ElementType]:
    types = [value.type for value in (*op.operands, *op.results)]
    for kind in (*types, op.attributes.get("acc_type")):
        element = kind.element if isinstance(kind, TensorType) else kind
        if isinstance(element, ElementType):
            yield element


def float_formats(graph: Graph) -> set[str]:
    return {e.name for op in graph.ops for inner in op.walk() for e in elements_of(inner) if e.is_float}


def _arithmetic_types(op: Op) -> set[ElementType]:
    inexact = (inner for inner in op.walk() if inner.name.partition(".")[2] not in _EXACT_ON_FLOATS)
    return {element for inner in inexact for element in elements_of(inner) if element.is_float}


def _rounding_types(op: Op) -> set[ElementType]:
    found = _arithmetic_types(op)
    for inner in op.walk():
        if inner.name in ("tosa.cast", "arith.truncf") and len(list(elements_of(inner))) > 1:
            old, new, *_ = elements_of(inner)
            found |= {new} if new.is_float and not (old.is_float and covers(new, old)) else set()
    return found


def does_float_arithmetic(graph: Graph) -> bool:
    return any(map(_arithmetic_types, graph.ops))


def roundings(graph: Graph) -> set[ElementType]:
    """The float types to which some value is rounded."""
    return {element for op in graph.ops for element in _rounding_types(op)}


def rounds_more(these: set[ElementType], those: set[ElementType]) -> bool:
    return any(not covers(new, old) for new in these - those for old in those or {element_type("f32")})


def _types_by_part(graph: Graph, types_of: Callable[[Op], set[ElementType]]) -> list[set[ElementType]]:
    """The types of all ops, since some feed only an effect; then those of the ops behind each result."""
    everywhere: set[ElementType] = set()
    behind: dict[Value, set[ElementType]] = {}
    for op in graph.ops:
        types = types_of(op).union(*(behind.get(value, ()) for value in op.uses()))
        behind.update(dict.fromkeys(op.results, types))
        everywhere |= types
    return [everywhere, *(behind.get(value, set()) for value in graph.outputs)]


def computes_narrower(source: Graph, target: Graph) -> bool:
    """Whether the target, or one result of it, has arithmetic narrower than each type that the source's rounds to."""
    parts = zip(
        _types_by_part(source, _rounding_types), _types_by_part(target, _arithmetic_types), strict=False
    )
    return any(
        not any(covers(new, old) for old in wanted) for wanted, used in parts if wanted for new in used
    )


def reliances(problem: Problem) -> tuple[str, ...]:
    """Taken from the ops, since a formula no longer shows what was simplified away."""
    graphs = problem.source, problem.target

    def named(names: Container[str]) -> list[Op]:
        ops = (inner for graph in graphs for op in graph.ops for inner in op.walk())
        return [op for op in ops if op.name.partition(".")[2] in names]

    # By the first operand: a float product has an integer shift too.
    integers = {e.name for op in named(_OVERFLOWING) for e in islice(elements_of(op), 1) if not e.is_float}
    applies = {
        REAL_ARITHMETIC: any(map(does_float_arithmetic, graphs)),
        ONE_ZERO: any(element.is_float for op in named(_COMPARING) for element in elements_of(op)),
        SMALL_SIZES: "index" in integers and bool(problem.parameters),
        NO_OVERFLOW: bool(integers - {"index"}),
        FINITE_INPUTS: problem.assume_finite and any(map(float_formats, graphs)),
    }
    return tuple(reliance for reliance, needed in applies.items() if needed)
