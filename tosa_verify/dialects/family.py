"""How a module declares its ops, and gives each its two meanings.

The symbolic meaning is what a proof reasons about, and the numpy kernel is what a run computes. They are two
witnesses: write each from the specification, and never let one call a function that the other calls.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from tosa_verify.ir import Op, Value
from tosa_verify.ir.opdefs import Attribute, OpDef, Port, Role, Table
from tosa_verify.ir.opdefs.model import Domain, Traits
from tosa_verify.numeric.numerics import Shape
from tosa_verify.numeric.site import Planner
from tosa_verify.ops.context import ScalarSemantics, Semantics

Function = TypeVar("Function", bound=Callable[..., Any])
Domains = Callable[[Op, Mapping[Value, Shape]], Mapping[int, Domain]]


class Family:
    """Ops that share code. Methods other than decorators take names without the dialect's, separated by spaces."""

    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self.ops: dict[str, OpDef] = {}

    def _names(self, names: str) -> list[str]:
        return [name if "." in name else f"{self._dialect}.{name}" for name in names.split()]

    def declare(
        self,
        names: str,
        operands: Sequence[Port],
        results: Sequence[Port],
        traits: Traits,
        table: Table | None = None,
        /,
        *,
        regions: tuple[str, ...] = (),
        rule: Callable[[Op], None] | None = None,
        since: str | None = None,
        **attributes: Attribute,
    ) -> None:
        """An op with any other attribute is unsupported. `since` is the version that adds the op."""
        for name in self._names(names):
            ports = tuple(operands), tuple(results)
            self.ops[name] = OpDef(name, *ports, attributes, regions, table, rule, traits, since)

    def revise(
        self,
        version: str,
        names: str,
        rows: Sequence[tuple[str, ...]] = (),
        tolerated: Sequence[tuple[str, ...]] = (),
        **changes: Any,
    ) -> None:
        """From `version` on, the ops' tables have these rows too, and the fields in `changes` are replaced."""
        for name in self._names(names):
            opdef = self.ops[name]
            latest = opdef.newest._replace(**changes, since=version, revisions=())
            if table := latest.table:
                listed = tuple(dict.fromkeys([*table.rows, *rows]))
                table = table._replace(rows=listed, tolerated=(*table.tolerated, *tolerated))
            self.ops[name] = opdef._replace(revisions=(*opdef.revisions, latest._replace(table=table)))

    def mark(self, names: str, role: Role | None = None, **traits: Any) -> None:
        """Gives ops that are declared a role, or other traits."""
        for name in self._names(names):
            opdef = self.ops[name]
            marked = opdef.traits._replace(role=role or opdef.traits.role, **traits)
            self.ops[name] = opdef._replace(traits=marked)

    def confusable(self, *groups: str) -> None:
        """In each group, every op is one that an author may mistake for the next."""
        for names in map(self._names, groups):
            for name, following in zip(names, [*names[1:], names[0]], strict=True):
                self.mark(name, mistaken_for=following)

    def _setting(self, field: str, names: Sequence[str]) -> Callable[[Function], Function]:
        def record(function: Function) -> Function:
            for name in names:
                change: dict[str, Any] = {field: function}
                self.ops[name] = self.ops[name]._replace(**change)
            return function

        return record

    def meaning(self, *names: str) -> Callable[[Semantics], Semantics]:
        """A decorator for the function that states these ops' conditions, and gives their results as formulas."""
        return self._setting("meaning", names)

    def scalar_meaning(self, *names: str) -> Callable[[ScalarSemantics], ScalarSemantics]:
        """In place of `meaning`, for ops that act on scalars, or alike on each element of tensors of one shape."""
        return self._setting("scalar_meaning", names)

    def kernel(self, *names: str) -> Callable[[Planner], Planner]:
        """A decorator for the function that checks these ops at given shapes, and says how numpy computes them."""
        return self._setting("plan", names)

    def domains(self, *names: str) -> Callable[[Domains], Domains]:
        """A decorator for the function that says which values of some operands are likely to meet each REQUIRE."""
        return self._setting("domains", names)

    def opdef(self, name: str) -> OpDef:
        opdef = self.ops[name]
        if not (opdef.plan and (opdef.meaning or opdef.scalar_meaning)):
            raise ImportError(f"{name} needs both a symbolic meaning and a numpy kernel")
        return opdef
