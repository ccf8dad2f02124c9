"""The scalar body of a region, evaluated on arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from tosa_verify.executor import scalars
from tosa_verify.executor.kernel import Kernel, Site, element_of
from tosa_verify.executor.numerics import Array
from tosa_verify.ir import ElementType, IllegalOp, Op, UnsupportedOp, Value


class Body:
    """The one region of an op. `loops` is how many loops `linalg.index` may ask about."""

    def __init__(self, site: Site, argument_types: Sequence[ElementType], loops: int = 0) -> None:
        context, block = site.context, site.op.regions[0]
        given = [argument.type for argument in (*block.arguments, *block.results)]
        found = [each.storage if isinstance(each, ElementType) else each for each in given]
        if len(block.results) != 1 or found != [*argument_types, site.result]:
            takes, yields = (
                ", ".join(map(str, part)) for part in (argument_types, found[len(block.arguments) :])
            )
            site.illegal(
                f"the body takes ({takes}) and yields {site.result}",
                f"it takes ({', '.join(map(str, found[: len(block.arguments)]))}) and yields ({yields})",
            )
        self.arguments, self.result = block.arguments, block.results[0]
        self.indices: dict[Value, int] = {}
        self.definitions: dict[Value, tuple[Op, Kernel]] = {}
        context.shapes.update(dict.fromkeys(block.arguments, ()))
        for op in block.ops:
            if op.name == "linalg.index":
                if not 0 <= op.attributes["dim"] < loops or element_of(op.results[0]).name != "index":
                    raise IllegalOp(
                        op, f"it gives the index of one of {loops} loops, but dim = {op.attributes['dim']}"
                    )
                self.indices[op.results[0]] = op.attributes["dim"]
                context.shapes[op.results[0]] = ()
            elif op.name == "tensor.dim" or (
                op.name in scalars.PLANNERS and isinstance(op.results[0].type, ElementType)
            ):
                self.definitions[op.results[0]] = op, context.plan(context, op)
            else:
                raise UnsupportedOp(op, "only scalar ops are modelled inside a region")
        self.constants = {value: context.known[value] for value in self.definitions if value in context.known}
        local = {*self.arguments, *self.indices, *self.definitions}
        self.needed = self.cone([self.result])
        outer = self.needed - local
        self.captured = tuple(value for value in dict.fromkeys(site.op.uses()) if value in outer)

    def cone(self, roots: Iterable[Value]) -> set[Value]:
        """`roots` and every value that they are computed from."""
        reached = set(roots)
        for value, (op, _) in reversed(self.definitions.items()):
            if value in reached and value not in self.constants:
                reached.update(op.operands)
        return reached

    def evaluate(self, given: dict[Value, Array], roots: Sequence[Value]) -> list[Array]:
        """`given` holds the arguments, loop indices and captured values that `roots` need."""
        values, cone = {**self.constants, **given}, self.cone(roots)
        for value, (op, kernel) in self.definitions.items():
            if value in cone and value not in values:
                values[value] = np.asarray(kernel.dense(*(values[operand] for operand in op.operands)))
        return [values[root] for root in roots]
