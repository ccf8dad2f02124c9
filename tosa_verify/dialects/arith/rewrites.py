"""The `fastmath` flags that let a compiler rewrite an expression, and the rewrites that they allow.

LLVM's language reference gives such a flag no meaning for one op alone. An expression may be rewritten if each of its
ops has the flag, and the new ops get the rewrite flags that the old ones had in common. So each rewrite here makes a
program that may stand for the given one. A source may choose any of them, and a target must be right under all.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Block, ElementType, Graph, Op, Value
from tosa_verify.ir.opdefs import Role

REWRITE_FLAGS = frozenset(("reassoc", "arcp", "contract", "afn"))
FREEDOMS = REWRITE_FLAGS | {"nsz"}  # the other flags are promises
# The operand that leaves the other one as it is.
_NEUTRAL = {"arith.addf": 0.0, "arith.subf": 0.0, "arith.mulf": 1.0, "arith.divf": 1.0}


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


def ungranted_op(source: Graph, target: Graph) -> Op | None:
    """An op of the target that has rewrite flags which no such op of the source has."""
    granted = {(op.name, REWRITE_FLAGS.intersection(_flags(op))) for op in _ops_in(source)}
    for op in _ops_in(target):
        if (flags := REWRITE_FLAGS.intersection(_flags(op))) and (op.name, flags) not in granted:
            return op
    return None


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
    """Makes the ops that replace an expression, whose last op is `root`.

    They do not inherit `ninf` or `nnan`: a new op may overflow where no old one does, and infinities may then give NaN.
    The exception is an expression that is `nan_as_before`, whose new ops meet a NaN only where an old one does.
    """

    def __init__(self, root: Op, *others: Op, nan_as_before: bool = False) -> None:
        self._root, self._ops = root, list[Op]()
        inherited = FREEDOMS | {"nnan"} if nan_as_before else FREEDOMS
        common = inherited.intersection(*map(_flags, others))
        self._flags = tuple(flag for flag in _flags(root) if flag in common)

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
            build = _Builder(op, producers[product], nan_as_before=True)
            return build.giving(build.op("math.fma", *producers[product].operands, addend))
    return None


def _fuse_sum_or_difference(op: Op, producers: Mapping[Value, Op]) -> _Replacement | None:
    if not _is_flagged(op, "contract", "arith.subf"):
        return _fuse_sum(op, producers)
    left, right = op.operands
    if _is_flagged(producers.get(left), "contract", "arith.mulf"):
        build = _Builder(op, producers[left], nan_as_before=True)
        return build.giving(build.op("math.fma", *producers[left].operands, build.op("arith.negf", right)))
    if _is_flagged(producers.get(right), "contract", "arith.mulf"):
        build, (a, b) = _Builder(op, producers[right], nan_as_before=True), producers[right].operands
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


def _regroup(op: Op, producers: Mapping[Value, Op], *, swapped: bool = False) -> _Replacement | None:
    """`(a + b) + c` and `c + (a + b)` become `a + (b + c)`, or `b + (a + c)` if `swapped`. So does a product."""
    is_associative = _is_flagged(op, "reassoc", "arith.addf", "arith.mulf")
    for inner, c in (op.operands, op.operands[::-1]) if is_associative else ():
        if _is_flagged(producers.get(inner), "reassoc", op.name):
            build, (a, b) = _Builder(op, producers[inner]), producers[inner].operands[:: -1 if swapped else 1]
            return build.giving(build.op(op.name, a, build.op(op.name, b, c)))
    return None


# Each with its words for a report.
_PATTERNS: dict[str, _Pattern] = {
    "a product is fused with a sum, as fastmath<contract> allows": _fuse_sum,
    "a product is fused with a difference, as fastmath<contract> allows": _fuse_sum_or_difference,
    "a rounding is skipped, as fastmath<contract> allows": _skip_rounding,
    "a division uses the reciprocal, as fastmath<arcp> allows": _use_reciprocal,
    "a sum or a product is regrouped, as fastmath<reassoc> allows": _regroup,
    "a sum or a product is reordered, as fastmath<reassoc> allows": partial(_regroup, swapped=True),
}


def allowed_rewrites(graph: Graph) -> dict[str, Graph]:
    """Some programs that a compiler may make of `graph`, by what it does. Each does that wherever it can."""
    rewrites = {words: _rewritten(graph, pattern) for words, pattern in _PATTERNS.items()}
    return {words: rewritten for words, rewritten in rewrites.items() if rewritten is not graph}


def _keeping(graph: Graph, kept: Callable[[Op], Collection[str]]) -> Graph:
    """With only those rewrite flags of each op that `kept` gives for it. If any is left, the same goes for `nsz`."""

    def strip(op: Op, producers: Mapping[Value, Op]) -> _Replacement | None:
        wanted = set(_flags(op)).intersection(kept(op))
        dropped = (REWRITE_FLAGS if REWRITE_FLAGS.isdisjoint(wanted) else FREEDOMS) - wanted
        flags = tuple(flag for flag in _flags(op) if flag not in dropped)
        if flags == _flags(op):
            return None
        attributes = {**op.attributes, "fastmath": flags}
        if not flags:
            del attributes["fastmath"]
        return _Replacement([replace(op, attributes=attributes)], op.results[0])

    return _rewritten(graph, strip)


def without_exact_rewrites(graph: Graph) -> Graph:
    """For a proof over the reals, where only the approximation of a function or a quotient changes a value."""
    return _keeping(graph, lambda op: ("afn", "nsz") if op.name.startswith(("math.", "arith.divf")) else ())


def _arithmetic(graph: Graph) -> dict[tuple[str, bool], list[Op]]:
    """The ops that can have flags, by their name and by whether a compiler is likely to fold them."""
    constants: dict[Value, object] = {}
    groups = defaultdict(list)
    for op in _ops_in(graph):
        if BUILT_IN.role(op) is Role.CONSTANT and op.results:
            constants[op.results[0]] = op.attributes.get("value", op.attributes.get("values"))
        elif op.name in BUILT_IN and "fastmath" in BUILT_IN[op.name].attributes and op.results:
            known = [constants[operand] for operand in op.operands if operand in constants]
            if is_constant := len(known) == len(op.operands):
                constants[op.results[0]] = None
            has_neutral = any(isinstance(each, float) and each == _NEUTRAL.get(op.name) for each in known)
            groups[op.name, is_constant or has_neutral].append(op)
    return groups


def _with_the_flags_of(source: Graph, target: Graph) -> Graph:
    """Each op gives up the rewrite flags that its counterpart in the target lacks.

    Any op may give up any flag, so a wrong guess at a counterpart only makes a proof fail.
    """
    kept: dict[Value, Collection[str]] = {}
    counterparts = _arithmetic(target)
    for kind, ops in _arithmetic(source).items():
        theirs = [_flags(op) for op in counterparts.get(kind, ())]
        if len(theirs) != len(ops):
            theirs = [tuple({flag for flags in theirs for flag in flags})] * len(ops)
        kept.update((op.results[0], flags) for op, flags in zip(ops, theirs, strict=True))
    return _keeping(source, lambda op: kept.get(op.results[0], FREEDOMS))


def _count_arithmetic(graph: Graph) -> Counter[str]:
    return Counter(op.name for ops in _arithmetic(graph).values() for op in ops)


def possible_sources(source: Graph, target: Graph) -> list[Graph]:
    """Programs that may stand for the source, with the one that is most like the target first."""
    wanted = _count_arithmetic(target)

    def distance(graph: Graph) -> int:
        found = _count_arithmetic(graph)
        return (wanted - found).total() + (found - wanted).total()

    choices = sorted((source, *allowed_rewrites(source).values()), key=distance)
    return [_with_the_flags_of(each, target) for each in choices]
