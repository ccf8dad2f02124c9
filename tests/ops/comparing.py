"""The symbolic meaning of a graph, evaluated on arrays, beside what the executor makes of them."""

import numpy as np

from tests.scalar.values import assert_same, kept
from tosa_verify import executor
from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import IllegalOp, Spec
from tosa_verify.kernel.programs import Elaboration, Naming, element_of
from tosa_verify.numeric.poison import split
from tosa_verify.ops.context import Setting
from tosa_verify.ops.tensors import unknown_tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.enumeration import Values, grid
from tosa_verify.scalar.terms import Kind
from tosa_verify.scalar.undefined import Poison, checks_in
from tosa_verify.symbolic.terms import lift

SPEC = Spec()


class Meaning:
    """Of a graph whose inputs are these arrays, which no simplification gets to see."""

    def __init__(self, graph, arrays):
        inputs = [
            unknown_tensor(str(n), element_of(value.type), list(map(lift, array.shape)))
            for n, (value, array) in enumerate(zip(graph.inputs, arrays, strict=True))
        ]
        setting = Setting(SPEC, BUILT_IN)
        self.arrays, self.simplify = arrays, setting.simplify
        self.program = Elaboration(graph, inputs, setting, Naming())
        self.is_legal = all(self.everywhere(each.cond).all() for each in self.program.requirements())
        assert not self.program.opaque
        self.poison = Poison(self.simplify, surely=False)

    def contents(self, source):
        # The contents of tensor.empty, at any index.
        return (
            np.broadcast_to(77, (1,) * self.garbage_rank(source))
            if source.garbage
            else self.arrays[int(source.name)]
        )

    def garbage_rank(self, source):
        empties = (each.results[0] for op, each in self.program.meanings.items() if op.name == "tensor.empty")
        return next(t.rank for t in empties if t.at(*t.anywhere()).data == source)

    def everywhere(self, node):
        return Values(grid(node.variables, 1 << 22), self.contents)(node)

    def over(self, tensor, node):
        """`node` at each index of the tensor."""
        shape = [size.value for size in tensor.shape]
        axes = zip(tensor.anywhere(), np.indices(shape, sparse=True), strict=True)
        given = {index.atom: axis for index, axis in axes if index.value is None}
        return np.broadcast_to(Values(given, self.contents)(node), shape)

    def failures(self):
        """For each check, a tensor and the condition under which it fails at an element."""
        for meaning in self.program.meanings.values():
            for tensor in meaning.computed:
                for passed in checks_in(tensor.at(*tensor.anywhere()), self.simplify, meaning.order):
                    condition = passed.node.args[0]
                    if (
                        condition.kind is Kind.ACCUMULATES
                    ):  # that a sum fits at every step, which has no formula
                        continue
                    fails = build.or_(build.not_(condition), self.poison(condition))
                    yield tensor, self.simplify(build.and_(passed.path, fails))

    def is_defined(self):
        return self.is_legal and not any(self.everywhere(fails).any() for _, fails in self.failures())

    def results(self):
        for tensor in map(self.program.tensors.get, self.program.graph.outputs):
            element = tensor.at(*tensor.anywhere())
            yield (
                tensor.sort,
                self.over(tensor, self.simplify(element)),
                self.over(tensor, self.poison(element)) != 0,
            )


def executed(graph, arrays):
    """Each result with its poison, or None if the run is undefined."""
    try:
        program = executor.Program(graph, [array.shape for array in arrays], SPEC, executor.Mode())
        return [split(result) for result in program.run(arrays)]
    except (executor.UndefinedResult, IllegalOp):
        return None


def is_loose(graph):
    """Whether a float in it may round in more than one way."""
    ops = [inner for op in graph.ops for inner in op.walk()]
    return any(
        BUILT_IN[op.name].traits.inexact or BUILT_IN[op.name].traits.reduces or op.name == "tosa.resize"
        for op in ops
    )


def assert_agree(graph, arrays):
    """On whether the run is defined, which it returns, and then on poison and values."""
    meaning, run = Meaning(graph, arrays), executed(graph, arrays)
    assert meaning.is_defined() == (run is not None)
    for (sort, values, poison), (expected, causes) in zip(meaning.results(), run, strict=True) if run else ():
        assert values.shape == expected.shape
        assert_same(causes != 0, poison, "poison")
        if sort.is_float and is_loose(graph):
            error = {"f64": 1e-12, "f32": 1e-5}.get(sort.name, 2e-2)
            np.testing.assert_allclose(values[~poison], kept(expected, sort)[~poison], rtol=error, atol=error)
        elif sort.is_float and any("nan_mode" in op.attributes for op in graph.ops):
            # The specification leaves open which of two zeros is the larger.
            assert_same(
                kept(expected, sort), values, "value", where=~poison & ((values != 0) | (expected != 0))
            )
        else:
            assert_same(kept(expected, sort), values, "value", where=~poison)
    return run is not None


def assert_agree_on_each(graph, columns, shared=()):
    """For a graph that maps the `columns` element by element. Returns how many elements are defined."""
    meaning = Meaning(graph, [*columns, *shared])
    broken = np.full(len(columns[0]), not meaning.is_legal)
    for tensor, fails in meaning.failures() if meaning.is_legal else ():
        broken |= meaning.over(tensor, fails) != 0
    if not broken.all():
        assert assert_agree(graph, [*(column[~broken] for column in columns), *shared])
    # One undefined element spoils a whole run. Those next to a defined one say most.
    rows = np.flatnonzero(broken & ~(np.roll(broken, 1) & np.roll(broken, -1)))
    rows = rows if rows.size else np.flatnonzero(broken)
    for row in rows[:: max(1, len(rows) // 12)]:
        alone = [column[row : row + 1] for column in columns]
        assert executed(graph, [*alone, *shared]) is None, alone
    return int((~broken).sum())
