"""The `arith` and `math` dialects. Their ops act on scalars, or on each element of tensors."""

from __future__ import annotations

from functools import partial

from tosa_verify.ir.opdefs import type_rules
from tosa_verify.ir.opdefs.model import (
    ELEMENTS,
    INEXACT,
    INEXACT_PARTIAL,
    INEXACT_WITH_POLE,
    PLAIN,
    POISONS,
    SHAPED_BY_TYPE,
    Attribute,
    AttributeKind,
    Elements,
    Form,
    Port,
    declare,
    enum,
)

_arith, _math = partial(declare, "arith"), partial(declare, "math")


def _ports(names: str, elements: Elements, variable: str | None = "T") -> list[Port]:
    return [Port(name, Form.MAPPED, variable, elements) for name in names.split()]


def _uniform(operands: str, elements: Elements) -> tuple[list[Port], list[Port]]:
    return _ports(operands, elements), _ports("result", elements)


def _cast(source: Elements, target: Elements) -> tuple[list[Port], list[Port]]:
    return _ports("operand", source, "in_t"), _ports("result", target, "out_t")


_FLOAT, _SIGNLESS, _FIXED = Elements.FLOAT, Elements.SIGNLESS, Elements.FIXED_WIDTH
_INTEGERS, _INTEGER = _uniform("lhs rhs", _SIGNLESS), _uniform("operand", _SIGNLESS)
_FLOATS, _ONE_FLOAT = _uniform("lhs rhs", _FLOAT), _uniform("operand", _FLOAT)
_TRUTH = _ports("result", Elements.BOOL, None)
_OVERFLOW = Attribute(AttributeKind.ENUMS, cases=("nsw", "nuw")).optional  # never empty
_PARTIAL = PLAIN._replace(makes_infinities=True)
_SEES_SIGNS = _PARTIAL._replace(tells_zeros_apart=True)

DECLARED = [
    *_arith(
        "constant",
        [],
        [Port("result", Form.EITHER, "T", Elements.ANY)],
        SHAPED_BY_TYPE,
        rule=type_rules.constant,
        value=ELEMENTS,
    ),
    *_arith("addi subi muli", *_INTEGERS, PLAIN, overflow=_OVERFLOW),
    *_arith("shli", *_INTEGERS, POISONS, overflow=_OVERFLOW),
    *_arith("shrsi shrui", *_INTEGERS, POISONS),
    *_arith("divsi divui remsi remui floordivsi ceildivsi ceildivui", *_INTEGERS, PLAIN),
    *_arith("maxsi minsi maxui minui andi ori xori", *_INTEGERS, PLAIN),
    *_arith("mulsi_extended mului_extended", _INTEGERS[0], _ports("low high", _SIGNLESS), PLAIN),
    *_arith(
        "addui_extended",
        _INTEGERS[0],
        [*_ports("sum", _SIGNLESS), *_ports("overflow", Elements.BOOL, None)],
        PLAIN,
    ),
    *_arith("addf subf mulf maximumf minimumf maxnumf minnumf", *_FLOATS, PLAIN),
    *_arith("divf", *_FLOATS, _SEES_SIGNS),
    *_arith("remf", *_FLOATS, _PARTIAL),
    *_arith("negf", *_ONE_FLOAT, PLAIN),
    # The cases are in the order of their numbers in MLIR's generic form.
    *_arith(
        "cmpi",
        _INTEGERS[0],
        _TRUTH,
        PLAIN,
        predicate=enum("eq ne slt sle sgt sge ult ule ugt uge")._replace(leads=True),
    ),
    *_arith(
        "cmpf",
        _FLOATS[0],
        _TRUTH,
        PLAIN,
        predicate=enum("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true")._replace(
            leads=True
        ),
    ),
    *_arith(
        "select",
        [Port("condition", Form.EITHER, None, Elements.BOOL), *_ports("on_true on_false", Elements.ANY)],
        _ports("result", Elements.ANY),
        PLAIN,
        rule=type_rules.select,
    ),
    *_arith("extsi extui", *_cast(_FIXED, _FIXED), PLAIN, rule=type_rules.widens),
    *_arith("trunci", *_cast(_FIXED, _FIXED), PLAIN, rule=type_rules.narrows, overflow=_OVERFLOW),
    *_arith("extf", *_cast(_FLOAT, _FLOAT), PLAIN, rule=type_rules.widens),
    *_arith("truncf", *_cast(_FLOAT, _FLOAT), PLAIN, rule=type_rules.narrows),
    *_arith("sitofp uitofp", *_cast(_FIXED, _FLOAT), PLAIN),
    *_arith("fptosi fptoui", *_cast(_FLOAT, _FIXED), POISONS),
    *_arith("index_cast index_castui", *_cast(_SIGNLESS, _SIGNLESS), PLAIN, rule=type_rules.index_cast),
    *_arith("bitcast", *_cast(Elements.BITS, Elements.BITS), _SEES_SIGNS, rule=type_rules.bitcast),
    *_math("absi ctlz cttz ctpop", *_INTEGER, PLAIN),
    *_math("absf ceil floor round roundeven trunc", *_ONE_FLOAT, PLAIN),
    *_math("sqrt", *_ONE_FLOAT, _PARTIAL),
    *_math("exp tanh sin cos erf", *_ONE_FLOAT, INEXACT),
    *_math("log", *_ONE_FLOAT, INEXACT_PARTIAL),
    *_math("rsqrt", *_ONE_FLOAT, INEXACT_WITH_POLE),
    *_math("powf", *_FLOATS, INEXACT_WITH_POLE),
    *_math("copysign", *_FLOATS, PLAIN._replace(tells_zeros_apart=True)),
    *_math("fma", *_uniform("a b c", _FLOAT), PLAIN),
]
