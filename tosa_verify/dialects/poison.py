"""Which ops may give poison, including those that have no model."""

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Op

_DIALECTS_WITH_POISON = ("arith.", "math.", "index.", "llvm.", "ub.", "vector.")


def may_make_poison(op: Op) -> bool:
    """From operands that are none. The ops in its regions do not count."""
    if op.name not in BUILT_IN:
        return op.name.startswith(_DIALECTS_WITH_POISON)
    if op.attributes.get("in_memory"):
        return True
    has_flags = op.name != "arith.constant" and not op.attributes.keys() <= {"predicate"}
    return BUILT_IN[op.name].traits.makes_poison or (has_flags and op.name.startswith(_DIALECTS_WITH_POISON))


def mentions_poison(text: str) -> bool:
    """Whether text that was not parsed may hold such an op."""
    ops = (name for name in BUILT_IN if name in text and BUILT_IN[name].traits.makes_poison)
    return any(dialect in text for dialect in _DIALECTS_WITH_POISON) or any(ops)
