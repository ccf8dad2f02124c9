"""What the symbolic meanings of maxima and sums share."""

from __future__ import annotations

import math

from tosa_verify.ops.context import Context
from tosa_verify.scalar.terms import BOOL, Kind, Sort, Term, constant, term


def selection(context: Context, *, largest: bool, sort: Sort | None = None) -> Kind:
    """The maximum or minimum that the op's type and nan_mode ask for."""
    if context.element.limits[0] == 0 and sort is None:
        return Kind.UMAX if largest else Kind.UMIN
    if not (sort or context.sort).is_float:
        return Kind.SMAX if largest else Kind.SMIN
    if context.attributes["nan_mode"] == "IGNORE":
        return Kind.FMAXNUM if largest else Kind.FMINNUM
    return Kind.FMAX if largest else Kind.FMIN


_FLOAT_STARTS = {Kind.FMAX: -math.inf, Kind.FMIN: math.inf, Kind.FMAXNUM: math.nan, Kind.FMINNUM: math.nan}


def neutral(context: Context, kind: Kind, among: Term) -> Term:
    """A value that `kind` never prefers to `among`, which makes it a harmless start for a reduction."""
    sort = among.sort
    if kind in _FLOAT_STARTS:
        is_in_format = sort.element.has_infinity or math.isnan(_FLOAT_STARTS[kind])
        if is_in_format and not context.simplify.is_finite(among):
            return constant(_FLOAT_STARTS[kind], sort)
        return constant(sort.element.limits[kind in (Kind.FMIN, Kind.FMINNUM)], sort)
    starts = {Kind.SMAX: sort.limits[0], Kind.SMIN: sort.limits[1], Kind.UMIN: -1, Kind.AND: -1}
    return constant(starts.get(kind, 0), sort)


def checked_sum(context: Context, total: Term) -> Term:
    """An integer sum must not overflow at any step."""
    if total.sort.is_float:
        return total
    fits = term(Kind.ACCUMULATES, BOOL, (total,))
    return context.checked("the sum does not overflow", fits, total, overflow=True)
