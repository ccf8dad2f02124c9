"""Finds parameters that meet conditions: the smallest, or ones without coincidences."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from tosa_verify.smt.solver import Model, Query, Solver, limits_a_volume
from tosa_verify.symbolic.evaluate import Evaluator, Unevaluable
from tosa_verify.symbolic.logic import all_of, eq, ge, le
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, Expr

_BOUNDS = (1, 2, 3, 5, 12, 100, 20_000, 1 << 34)
_MOST_WISHES = 40


def name_of(parameter: Expr) -> str:
    assert parameter.atom is not None
    return str(parameter.atom.data)


def smallest_value(parameter: Expr) -> int:
    """The value nearest to zero that its declared range allows."""
    return int(max(parameter.range[0], min(0, parameter.range[1])))


def _near(parameter: Expr, distance: int) -> Cond:
    centre = smallest_value(parameter)
    return all_of([ge(parameter, centre - distance), le(parameter, centre + distance)])


def _first_model(query: Query, parameters: Sequence[Expr], bounds: Sequence[int]) -> str:
    """Look under growing bounds, and keep the first that has a model."""
    query.mention(parameters)
    for bound in bounds if parameters else ():
        box = all_of(_near(parameter, bound) for parameter in parameters)
        if query.solve(box) == "sat":
            query.add([box])
            return "sat"
    return query.solve()


def _meets(values: Mapping[str, int], conds: Sequence[Cond]) -> bool:
    with suppress(Unevaluable):
        return bool(Evaluator(values)(all_of(conds)))
    return False


def _without_volumes(conds: Sequence[Cond], search: Callable[[list[Cond]], Model | str]) -> Model | None:
    """A model that was found without the limits on volumes, if there are any and it meets them."""
    limits = [cond for cond in conds if limits_a_volume(cond)]
    model = search([cond for cond in conds if cond not in limits]) if limits else None
    return model if isinstance(model, Model) and _meets(model.variables, limits) else None


def has_plain_model(conds: Sequence[Cond], parameters: Sequence[Expr]) -> bool:
    """Whether the smallest values meet the conditions, which is often so and needs no solver."""
    return _meets({name_of(parameter): smallest_value(parameter) for parameter in parameters}, conds)


def smallest(solver: Solver, conds: Sequence[Cond], parameters: Sequence[Expr]) -> Model | str:
    """A model in which no parameter can be brought nearer to zero, or else `unsat` or `unknown`."""
    if all_of(conds) is FALSE:
        return "unsat"
    if all_of(conds) is TRUE:
        return Model({name_of(parameter): smallest_value(parameter) for parameter in parameters}, {})
    if model := _without_volumes(conds, lambda rest: smallest(solver, rest, parameters)):
        return model
    with solver.query(conds) as query:
        answer = _first_model(query, parameters, _BOUNDS)
        if answer != "sat":
            return answer

        def distance(parameter: Expr) -> int:
            return abs(query.model.variables[name_of(parameter)] - smallest_value(parameter))

        # First all that can be at their smallest, so that the rest are searched with few unknowns left.
        pending = []
        for parameter in reversed(parameters):
            if distance(parameter) == 0 or query.solve(_near(parameter, 0)) == "sat":
                query.add([_near(parameter, 0)])
            else:
                pending.append(parameter)
        for parameter in pending:
            too_near = 0
            while distance(parameter) - too_near > 1:
                middle = (too_near + distance(parameter)) // 2
                if query.solve(_near(parameter, middle)) != "sat":
                    too_near = middle
            query.add([eq(parameter, query.model.variables[name_of(parameter)])])
        return query.model


def preferring(solver: Solver, conds: Sequence[Cond], wishes: Mapping[Expr, int]) -> Model | str:
    """A model that grants as many of the wished values as it can, earlier ones first."""
    if all_of(conds) is FALSE:
        return "unsat"
    granted = {name_of(parameter): wish for parameter, wish in wishes.items()}
    are_free = all(p.range[0] <= wish <= p.range[1] and not p.atoms[0].args for p, wish in wishes.items())
    if are_free and _meets(granted, conds):
        return Model(granted, {})
    if model := _without_volumes(conds, lambda rest: preferring(solver, rest, wishes)):
        return model
    with solver.query(conds) as query:
        query.mention(list(wishes))
        if query.solve(all_of(eq(parameter, wish) for parameter, wish in wishes.items())) == "sat":
            return query.model
        answer = _first_model(query, list(wishes), _BOUNDS[4:])
        if answer != "sat":
            return answer
        for parameter, wish in list(wishes.items())[:_MOST_WISHES]:
            if query.solve(eq(parameter, wish)) == "sat":
                query.add([eq(parameter, wish)])
        return query.model


def generic(solver: Solver, conds: Sequence[Cond], parameters: Sequence[Expr], seed: int) -> Model | str:
    """A small model whose values are mostly above 1 and unlike each other, so that few equalities are luck."""
    chance = random.Random(seed)
    wishes = {}
    for parameter in parameters:
        low, high = parameter.range
        wish = smallest_value(parameter) + chance.randint(1, 4) * (
            -1 if low < 0 and chance.random() < 0.3 else 1
        )
        wishes[parameter] = (
            int(max(low, min(high, wish))) if high - low > 1 else chance.randint(int(low), int(high))
        )
    return preferring(solver, conds, wishes)


def parameters_at(model: Model, narrowed: Mapping[Atom, Expr]) -> dict[str, int]:
    """The value of each parameter of a problem. `narrowed` gives each as a formula in the model's variables."""
    at = Evaluator(model.variables)
    return {original.data: int(at(formula)) for original, formula in narrowed.items()}
