"""The ops of `func` that a graph may hold. They have no meaning of their own."""

from tosa_verify.ir import Op


def is_call(op: Op) -> bool:
    return op.name == "func.call"


def is_return(op: Op) -> bool:
    """One stays in a graph only if it contradicts its function's type."""
    return op.name == "func.return"
