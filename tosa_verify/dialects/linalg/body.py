"""The scalar body of a Linalg op or a pad, evaluated on arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from tosa_verify.ir import ElementType, IllegalOp, UnsupportedOp, Value
from tosa_verify.numeric.kernel import Step
from tosa_verify.numeric.numerics import Array
from tosa_verify.numeric.regions import Region
from tosa_verify.numeric.site import Site


class Body:
    """The one region of an op. `loops` is how many loops `linalg.index` may ask about.

    `checks` are the results of the ops that may make the run undefined, whether or not they are used.
    """

    def __init__(self, site: Site, loops: int = 0) -> None:
        context, block = site.context, site.op.regions[0]
        self.arguments, self.results, self._known = block.arguments, block.results, context.known
        self.indices: dict[Value, int] = {}
        for op in (inner for outer in block.ops for inner in outer.walk()):
            if op.name == "linalg.index":
                if not 0 <= (loop := op.attributes["dim"]) < loops:
                    raise IllegalOp(op, f"it gives the index of one of {loops} loops, but dim = {loop}")
                self.indices[op.results[0]] = loop
            elif not all(isinstance(result.type, ElementType) for result in op.results):
                raise UnsupportedOp(op, "only scalar ops are modelled inside this region")
        context.shapes.update(dict.fromkeys((*block.arguments, *self.indices), ()))
        self.steps: dict[Value, Step] = {
            step.result: step for op in block.ops for step in context.plan(context, op)
        }
        self.checks = [
            value
            for value, step in self.steps.items()
            if (step.kernel.may_fail or step.kernel.has_effect) and value not in self._known
        ]
        self._regions: dict[tuple[Value, ...], Region] = {}

    def cone(self, roots: Iterable[Value]) -> set[Value]:
        """`roots` and every value that they are computed from."""
        reached = set(roots)
        for value, step in reversed(self.steps.items()):
            if value in reached and value not in self._known:
                reached.update(step.reads)
        return reached

    def _region(self, roots: Sequence[Value]) -> Region:
        if (key := tuple(roots)) not in self._regions:
            cone = self.cone(roots)
            self._regions[key] = Region([s for v, s in self.steps.items() if v in cone], roots, self._known)
        return self._regions[key]

    def captured(self, roots: Sequence[Value]) -> tuple[Value, ...]:
        """The outer values that `roots` are computed from."""
        reads = self._region(roots).reads
        return tuple(value for value in reads if value not in self.arguments and value not in self.indices)

    def evaluate(self, given: Mapping[Value, Array], roots: Sequence[Value]) -> list[Array]:
        """`given` holds the arguments, loop indices and captured values that `roots` need."""
        return self._region(roots).run(given)
