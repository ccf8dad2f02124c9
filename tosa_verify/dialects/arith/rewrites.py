"""The `fastmath` flags that let a compiler rewrite an expression, and the rewrites that they allow.

LLVM's language reference gives such a flag no meaning for one op alone. An expression may be rewritten if each of its
ops has the flag, and the new ops get the flags that the old ones had in common. So each rewrite here makes a program
that may stand for the given one. A source may choose any of them, and a target must be right under all.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Block, ElementType, Graph, Op, TensorType, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import REARRANGING

REWRITE_FLAGS = frozenset(("reassoc", "arcp", "contract", "afn"))
_WITHOUT_ARITHMETIC = REARRANGING | {Role.PACKING, Role.CONSTANT, Role.UNWRITTEN}


class _Replacement(NamedTuple):
    ops: Sequence[Op]
    result: Value


# Takes an op, and the op that made each earlier value. Gives None to leave the op as it is.
_Pattern = Callable[[Op, Mapping[Value, Op]], _Replacement | None]


def _ops_in(graph: Graph) -> Iterator[Op]:
    return (inner for op in graph.ops for inner in op.walk())


def _flags(op: Op) -> tuple[str, ...]:
    flags = op.attributes.get("fastmath", ())
    return flags if isinstance(flags, tuple) else ()


def rewrite_flags(graph: Graph) -> frozenset[str]:
    """Those that any op has."""
    return REWRITE_FLAGS.intersection(flag for op in _ops_in(graph) for flag in _flags(op))


def _is_float(value: Value) -> bool:
    element = value.type.element if isinstance(value.type, TensorType) else value.type
    return isinstance(element, ElementType) and element.is_float


def _computes_with_floats(op: Op) -> bool:
    if op.name not in BUILT_IN or "fastmath" in BUILT_IN[op.name].attributes:
        return True
    only_passes_on = bool(op.regions) or op.name == "arith.select" or BUILT_IN.role(op) in _WITHOUT_ARITHMETIC
    return not only_passes_on and any(map(_is_float, op.results))


def _common_flags(graph: Graph) -> frozenset[str]:
    """The `fastmath` flags that all float arithmetic of the graph has."""
    flags = [frozenset(_flags(op)) for op in _ops_in(graph) if _computes_with_floats(op)]
    return frozenset.intersection(*flags) if flags else frozenset()


def _rewritten(graph: Graph, pattern: _Pattern) -> Graph:
    """`graph` itself, if the pattern matches nowhere."""
    producers: dict[Value, Op] = {}
    replaced: dict[Value, Value] = {}

    def current(values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(replaced.get(value, value) for value in values)

    def visit(block: Block) -> Block:
        ops: list[Op] = []
        for old in block.ops:
            op = replace(old, operands=current(old.operands), regions=tuple(map(visit, old.regions)))
            replacement = pattern(op, producers) if _flags(op) and op.results else None
            if replacement:
                replaced[op.results[0]] = replacement.result
            for new in replacement.ops if replacement else [op]:
                producers.update(dict.fromkeys(new.results, new))
                ops.append(new)
        return Block(block.arguments, tuple(ops), current(block.results))

    body = visit(Block(graph.inputs, graph.ops, graph.outputs))
    return replace(graph, ops=body.ops, outputs=body.results) if replaced else graph


def _is_flagged(op: Op | None, flag: str, *names: str) -> bool:
    """Whether it is one of these ops, in its usual form, with that flag and no attribute but `fastmath`."""
    if op is None or op.name not in names or flag not in _flags(op) or len(op.attributes) > 1:
        return False
    is_cast = op.name in ("arith.extf", "arith.truncf")
    types = {value.type for value in (*op.operands, *op.results)}
    return len(op.results) == 1 and (len(op.operands), len(types)) == ((1, 2) if is_cast else (2, 1))


class _Builder:
    """Makes the ops that replace an expression, whose last op is `root`."""

    def __init__(self, root: Op, *others: Op) -> None:
        self._root, self._ops = root, list[Op]()
        self._flags = tuple(flag for flag in _flags(root) if all(flag in _flags(op) for op in others))

    def op(self, name: str, *operands: Value, **attributes: object) -> Value:
        result, root = Value(self._root.results[0].type), self._root
        attributes = attributes or {"fastmath": self._flags}
        self._ops.append(Op(name, operands, (result,), attributes, (), root.location, root.label))
        return result

    def giving(self, result: Value) -> _Replacement:
        return _Replacement(self._ops, result)


def _fuse_sum(op: Op, producers: Mapping[Value, Op]) -> _Replacement | None:
    """`a * b + c` with one rounding."""
    for product, addend in (
        (op.operands, op.operands[::-1]) if _is_flagged(op, "contract", "arith.addf") else ()
    ):
        if _is_flagged(producers.get(product), "contract", "arith.mulf"):
            build = _Builder(op, producers[product])
            return build.giving(build.op("math.fma", *producers[product].operands, addend))
    return None


def _fuse_sum_or_difference(op: Op, producers: Mapping[Value, Op]) -> _Replacement | None:
    if not _is_flagged(op, "contract", "arith.subf"):
        return _fuse_sum(op, producers)
    left, right = op.operands
    if _is_flagged(producers.get(left), "contract", "arith.mulf"):
        build = _Builder(op, producers[left])
        return build.giving(build.op("math.fma", *producers[left].operands, build.op("arith.negf", right)))
    if _is_flagged(producers.get(right), "contract", "arith.mulf"):
        build, (a, b) = _Builder(op, producers[right]), producers[right].operands
        return build.giving(build.op("math.fma", build.op("arith.negf", a), b, left))
    return None


def _skip_rounding(op: Op, producers: Mapping[Value, Op]) -> _Replacement | None:
    """`extf(truncf(x))` becomes `x`."""
    narrowing = producers.get(op.operands[0]) if _is_flagged(op, "contract", "arith.extf") else None
    if narrowing is None or not _is_flagged(narrowing, "contract", "arith.truncf"):
        return None
    (wide,) = narrowing.operands
    return _Replacement((), wide) if wide.type == op.results[0].type else None


def _use_reciprocal(op: Op, producers: Mapping[Value, Op]) -> _Replacement | None:
    """`a / b` becomes `a * (1 / b)`."""
    if not _is_flagged(op, "arcp", "arith.divf") or not isinstance(op.results[0].type, ElementType):
        return None
    build, (dividend, divisor) = _Builder(op), op.operands
    reciprocal = build.op("arith.divf", build.op("arith.constant", value=1.0), divisor)
    return build.giving(build.op("arith.mulf", dividend, reciprocal))


def _regroup(op: Op, producers: Mapping[Value, Op]) -> _Replacement | None:
    """`(a + b) + c` becomes `a + (b + c)`, and the other way round. So does a product."""
    if not _is_flagged(op, "reassoc", "arith.addf", "arith.mulf"):
        return None
    left, right = op.operands
    if _is_flagged(producers.get(left), "reassoc", op.name):
        build, (a, b) = _Builder(op, producers[left]), producers[left].operands
        return build.giving(build.op(op.name, a, build.op(op.name, b, right)))
    if _is_flagged(producers.get(right), "reassoc", op.name):
        build, (b, c) = _Builder(op, producers[right]), producers[right].operands
        return build.giving(build.op(op.name, build.op(op.name, left, b), c))
    return None


# Each with its words for a report.
_PATTERNS: dict[str, _Pattern] = {
    "a product is fused with a sum, as fastmath<contract> allows": _fuse_sum,
    "a product is fused with a difference, as fastmath<contract> allows": _fuse_sum_or_difference,
    "a rounding is skipped, as fastmath<contract> allows": _skip_rounding,
    "a division uses the reciprocal, as fastmath<arcp> allows": _use_reciprocal,
    "a sum or a product is regrouped, as fastmath<reassoc> allows": _regroup,
}


def allowed_rewrites(graph: Graph) -> dict[str, Graph]:
    """Some programs that a compiler may make of `graph`, by what it does. Each does that wherever it can."""
    rewrites = {words: _rewritten(graph, pattern) for words, pattern in _PATTERNS.items()}
    return {words: rewritten for words, rewritten in rewrites.items() if rewritten is not graph}


def _without_flags(graph: Graph, dropped: frozenset[str]) -> Graph:
    def strip(op: Op, producers: Mapping[Value, Op]) -> _Replacement | None:
        if dropped.isdisjoint(_flags(op)):
            return None
        attributes = {**op.attributes, "fastmath": tuple(f for f in _flags(op) if f not in dropped)}
        if not attributes["fastmath"]:
            del attributes["fastmath"]
        return _Replacement([replace(op, attributes=attributes)], op.results[0])

    return _rewritten(graph, strip)


def _cannot_cancel(graph: Graph) -> bool:
    """Whether it only adds and multiplies, with positive constants. Algebra then removes no operand that may be NaN."""
    for op in _ops_in(graph):
        if _computes_with_floats(op) and op.name not in ("arith.addf", "arith.mulf"):
            return False
        if BUILT_IN.role(op) is Role.CONSTANT and any(map(_is_float, op.results)):
            value = op.attributes.get("value")
            if not (isinstance(value, float) and value > 0):
                return False
    return True


class Sufficient(NamedTuple):
    """Two programs. If the second may replace the first, then the target may replace the source."""

    source: Graph
    target: Graph
    over_the_reals: bool = False


def _unshared_ops(source: Graph, target: Graph) -> int:
    ours, theirs = (
        Counter(op.name for op in _ops_in(g) if _computes_with_floats(op)) for g in (source, target)
    )
    return (ours - theirs).total() + (theirs - ours).total()


def sufficient_pairs(source: Graph, target: Graph) -> list[Sufficient]:
    """The ways in which the source's flags may account for the target, with the likeliest first.

    If all float arithmetic of the source has a flag, so may any op that replaces it, and the flag is left out of both
    programs. The source also gives up each flag that the target no longer has.
    """
    common = _common_flags(source)
    target = _without_flags(target, common & REWRITE_FLAGS)
    given_up = REWRITE_FLAGS - rewrite_flags(target)
    sources = [_without_flags(each, given_up) for each in (source, *allowed_rewrites(source).values())]
    pairs = [Sufficient(each, target) for each in sorted(sources, key=lambda g: _unshared_ops(g, target))]
    if "reassoc" in common and ("nnan" in common or (_cannot_cancel(source) and _cannot_cancel(target))):
        pairs.insert(1, Sufficient(sources[0], target, over_the_reals=True))
    return pairs
