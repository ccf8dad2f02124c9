"""The ops of `arith` and `math`, under MLIR's names and at their real widths. They act on scalars or tensors.

All but `constant` derive from the declarations. A comparison takes its predicate first, a conversion takes its
result's `dtype`, and `overflow` lists "nsw" and "nuw".
"""

from __future__ import annotations

from collections.abc import Callable

from tosa_verify.rules.builder import Tensor, current_builder, known_element
from tosa_verify.rules.constants import Constant, element_value, is_array, typed_constant
from tosa_verify.rules.deriving import derived_builders


def constant(value: Constant, dtype: str) -> Tensor:
    """A scalar, or from a list or an array a tensor."""
    element = known_element(dtype)
    kind, held = (
        typed_constant(value, None, dtype) if is_array(value) else (element, element_value(value, element))
    )
    return current_builder()._op("arith.constant", (), kind, {"value": held})


_DERIVED = derived_builders("arith") | derived_builders("math")
__all__ = ["constant"]
__all__ += list(_DERIVED)

# A type checker needs to be told which ones give two results.
addui_extended: Callable[..., list[Tensor]]
mulsi_extended: Callable[..., list[Tensor]]
mului_extended: Callable[..., list[Tensor]]


def __getattr__(name: str) -> Callable[..., Tensor]:
    if name not in _DERIVED:
        raise AttributeError(f"module 'arith' has no op {name!r}")
    return _DERIVED[name]


def __dir__() -> list[str]:
    return __all__
