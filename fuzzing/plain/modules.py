"""Modules whose `main` calls a helper, and what a pass may do to them, rightly or wrongly."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import replace

from fuzzing.plain.language import BYTE, Expression, Function, Module, parsed, substituted
from fuzzing.plain.pairs import PlainPair, damaged

_HELPERS = (
    "divsi(a, 3)",
    "maxsi(a, b)",
    "add(a, b)",
    "divui(a, b)",
    "mask(add(a, 1), b)",
    "divsi(a, b)",
    "xor(a, 5)",
)
_FIRST_ARGUMENTS = ("x", "x", "mask(x, 127)", "mask(x, 15)", "maxsi(x, 0)")
_SECOND_ARGUMENTS = ("3", "1", "7", "x", "ori(mask(x, 7), 1)")


def _mapped(expression: Expression, change: Callable[[tuple[Expression, ...]], Expression]) -> Expression:
    """With `change` applied to each op, operands first."""
    if not isinstance(expression, tuple):
        return expression
    return change((expression[0], *(_mapped(operand, change) for operand in expression[1:])))


def _with_calls(module: Module, change: Callable[..., Expression]) -> dict[str, Function]:
    """`change` gives what replaces a call of the helper, from its arguments."""
    return {
        name: replace(each, body=_mapped(each.body, lambda op: change(*op[1:]) if op[0] == "@helper" else op))
        for name, each in module.items()
    }


def _random_module(chance: random.Random) -> tuple[dict[str, Function], Expression]:
    """Also gives the second argument of the first call of the helper."""

    def call() -> tuple[Expression, ...]:
        return ("@helper", parsed(chance.choice(_FIRST_ARGUMENTS)), parsed(chance.choice(_SECOND_ARGUMENTS)))

    first = call()
    module = {"helper": Function({"a": BYTE, "b": BYTE}, parsed(chance.choice(_HELPERS)), is_private=True)}
    body: Expression = chance.choice((first, first, ("add", first, "x"), ("sub", first, call())))
    if chance.random() < 0.3:
        module["middle"] = Function({"x": BYTE}, body, is_private=chance.random() < 0.5)
        body = ("@middle", parsed(chance.choice(_FIRST_ARGUMENTS)))
    if chance.random() < 0.3:
        module["unused"] = Function(
            {"x": BYTE}, chance.choice((call(), ("add", "x", 1))), chance.random() < 0.7
        )
    return {**module, "main": Function({"x": BYTE}, body)}, first[2]


def _changed(way: str, module: dict[str, Function], second: Expression, chance: random.Random) -> Module:
    helper, constant = module["helper"], second if isinstance(second, int) else 3
    specialised = substituted(helper.body, {"b": constant})
    match way:
        case "made unsigned":
            unsigned = {"divsi": "divui", "maxsi": "maxui"}
            body = _mapped(helper.body, lambda op: (unsigned.get(str(op[0]), op[0]), *op[1:]))
            return {**module, "helper": replace(helper, body=body)}
        case "specialised":
            return {**module, "helper": replace(helper, body=specialised)}
        case "argument dropped":
            changed = _with_calls(module, lambda a, _: ("@helper", a))
            return {**changed, "helper": Function({"a": BYTE}, specialised, is_private=True)}
        case "arguments swapped":
            changed = _with_calls(module, lambda a, b: ("@helper", b, a))
            return {**changed, "helper": replace(helper, arguments={"b": BYTE, "a": BYTE})}
        case "renamed":
            changed = _with_calls(module, lambda a, b: ("@other", a, b))
            return {"other" if name == "helper" else name: each for name, each in changed.items()}
        case "inlined" | "inlined and removed" | "inlined and gutted":
            changed = _with_calls(module, lambda a, b: substituted(helper.body, {"a": a, "b": b}))
            if way == "inlined and gutted":
                changed["helper"] = Function({}, 0, is_private=True)
            elif way == "inlined and removed":
                del changed["helper"]
            return changed
    name = chance.choice(list(module))
    return {
        **module,
        name: replace(module[name], body=0 if way == "gutted" else damaged(module[name].body, chance)),
    }


_WAYS = (
    *("made unsigned", "specialised", "argument dropped", "arguments swapped", "renamed"),
    *("inlined", "inlined and removed", "inlined and gutted", "gutted", "damaged", "damaged"),
)


def with_private_functions(chance: random.Random) -> PlainPair:
    while True:
        source, second = _random_module(chance)
        way = chance.choice(_WAYS)
        target = _changed(way, source, second, chance)
        if chance.random() < 0.2:
            name = chance.choice(list(target))
            target = {**target, name: replace(target[name], body=damaged(target[name].body, chance))}
            way += ", then damaged"
        if target != source:
            return PlainPair(f"module, {way}", source, target)
