"""Evaluates the symbolic meaning of a program and holds it against the executor."""

import math
from fractions import Fraction

import numpy as np

from tosa_verify.executor import Pattern, UndefinedResult, execute
from tosa_verify.ops import SHAPE_ONLY
from tosa_verify.ops.arithmetic import Arithmetic
from tosa_verify.ops.context import Setting, evident
from tosa_verify.ops.elaborate import elaborate, unknown_tensor
from tosa_verify.ops.scaling import apply_scale
from tosa_verify.smt.encoding import SPECIAL_VALUES
from tosa_verify.strategies.fitting import hold
from tosa_verify.symbolic.elements import Source, number
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.terms import Cond, atoms_in, lift

# Of these the prover knows only that equal arguments give equal results, for some or all of their types.
BY_NAME = {
    *(
        f"tosa.{n}"
        for n in ("ceil", "cos", "erf", "exp", "floor", "log", "pow", "reciprocal", "rsqrt", "sigmoid")
    ),
    *(f"tosa.{n}" for n in ("sin", "tanh", "bitwise_and", "bitwise_or", "bitwise_xor")),
}
PARTLY_BY_NAME = {
    *("tosa.abs", "tosa.cast", "tosa.arithmetic_right_shift", "tosa.avg_pool2d", "tosa.apply_scale"),
    *("arith.andi", "arith.ori", "arith.xori", "arith.fptosi"),
}
# These are undefined on some operands, such as a shift by more than the width.
PARTIAL = ("divf", "shift", "shl", "shr", "apply_scale", "log", "rsqrt", "pow", "reciprocal", "gather")


class AsTheSolverSees(Evaluator):
    """Compares floats as the encoding does, where each infinity and NaN is a number that equals itself."""

    def _compute(self, node):
        if isinstance(node, Cond) and node.kind in ("ge", "eq") and node.args[0].real:
            terms = node.args[0].terms
            value = sum(weight * math.prod(self._ordered(atom) for atom in atoms) for atoms, weight in terms)
            return value >= 0 if node.kind == "ge" else value == 0
        return super()._compute(node)

    def _ordered(self, atom):
        value = self(atom)
        return (
            SPECIAL_VALUES[str(value)]
            if isinstance(value, float) and not math.isfinite(value)
            else Fraction(value)
        )


def meaning(graph, shapes, setting):
    values = {
        value: unknown_tensor(Source(str(position), value.type.element), shape)
        for position, (value, shape) in enumerate(zip(graph.inputs, shapes, strict=True))
    }
    for op in graph.ops:
        values[op.results[0]] = elaborate(op, values, setting)[0]
    return values[graph.outputs[0]]


def views(program):
    """The result as `check` sees it, from numbers, and as `prove` does: from symbols, knowing nothing or all."""
    problem = program._problem
    sizes = [[lift(size) for size in shape] for shape, _ in program.inputs]
    yield meaning(program._graph, sizes, Setting(problem.spec))
    yield meaning(problem.source, problem.shapes, Setting(problem.spec))
    known = Setting(problem.spec, holds=lambda cond: hold([cond], program.parameters))
    yield meaning(problem.source, problem.shapes, known)


def palette(op, position, element, flavour):
    low, high = element.limits
    if op == "tosa.apply_scale":
        return ((-70000, -3, 0, 5, 99999), (1 << 30, 1518500250), (20, 31, 32, 40))[position]
    if op == "tosa.gather" and position:
        return (0,)
    if any(word in op for word in PARTIAL) and (position or element.is_float):
        return (0,) if element.bits == 1 else (1, 2, 3, 7)
    if element.is_float:
        specials = (math.inf, -math.inf, math.nan) if flavour == "special" else ()
        return (-3, -1.5, -1, 0, 0.5, 1, 2, 7, *specials)
    if flavour == "small" or element.bits == 1:
        return tuple({min(high, max(low, value)) for value in (-100, -7, -2, -1, 0, 1, 2, 5, 90)})
    return (low, low + 1, -1, 0, 1, high - 1, high) if flavour == "extreme" else None


def run(program, flavour, seed):
    """Inputs of that flavour and the result, with small inputs instead where the specification defines none."""
    for attempt in (flavour, "small"):
        inputs = [
            Pattern(
                v.type.element, v.type.shape, seed + n, palette(program.op, n, v.type.element, attempt)
            ).array()
            for n, v in enumerate(program._graph.inputs)
        ]
        try:
            return inputs, execute(program._graph, inputs, program._problem.spec, exact=True, wrapping=True)[
                0
            ]
        except UndefinedResult:
            continue
    return None, None


def same(symbolic, executed):
    if isinstance(executed, float):
        return (symbolic != symbolic and executed != executed) or math.isclose(
            symbolic, executed, abs_tol=1e-12
        )
    return symbolic == executed


def compare(program, flavour, seed):
    """Asserts that shapes and elements agree, and counts the elements that could be compared."""
    inputs, expected = run(program, flavour, seed)
    if expected is None:
        return 0

    def reader(source, index):
        array = inputs[int(source.name)]
        assert all(0 <= i < n for i, n in zip(index, array.shape, strict=True)), "a read is out of bounds"
        value = array[index].item()
        return Fraction(value) if isinstance(value, float) and math.isfinite(value) else value

    points = list(np.ndindex(*expected.shape))
    chosen = {points[0], points[-1], *(points[n] for n in np.random.default_rng(seed).choice(len(points), 4))}
    compared = 0
    for result in views(program):
        assert tuple(map(Evaluator(program.parameters), result.shape)) == expected.shape
        if program.op in SHAPE_ONLY:
            compared += 1
            continue
        index = [index_variable(f"#{axis}", size) for axis, size in enumerate(result.shape)]
        element = Arithmetic(result.element, False, evident).settle(result.at(*index))
        for point in sorted(chosen):
            values = {**program.parameters, **{f"#{axis}": i for axis, i in enumerate(point)}}
            try:
                value = AsTheSolverSees(values, reader)(element)
            except Unevaluable:
                assert program.op in BY_NAME | PARTLY_BY_NAME
                compared += check_by_name(program, element, point, inputs, expected, values, reader)
            else:
                assert same(value, expected[point].item()), f"at {point}: {element}"
                compared += 1
    return compared


def check_by_name(program, element, point, inputs, expected, values, reader):
    """A function without a formula must at least be applied to the elements that the executor used."""
    function = next(atom for atom in reversed(list(atoms_in(element))) if atom.kind == "apply")
    if program.op in ("tosa.avg_pool2d", "tosa.apply_scale"):
        args = [number(AsTheSolverSees(values, reader)(arg)) for arg in function.args]
        at = AsTheSolverSees(values, reader)
        at._done[function] = apply_scale(*args, function.data.endswith("True")).value
        assert at(element) == expected[point].item()
    else:
        used = [np.broadcast_to(array, expected.shape)[point].item() for array in inputs]
        assert sorted(map(AsTheSolverSees(values, reader), function.args)) == sorted(used)
    return 1
