"""A small language of integer programs, with its interpreter and its MLIR text.

An expression is a number, the name of an argument, or a tuple of an op and its operands. A value is a byte
(`i8`), a size (`index`), a truth value (`i1`) or a list of bytes (`tensor<?xi8>`). An op whose name starts with
`@` calls that function.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fuzzing.pair import Undefined, Unsure

Expression = int | str | tuple[Any, ...]
BYTE, SIZE, TRUTH, LIST = "i8", "index", "i1", "tensor<?xi8>"


@dataclass(frozen=True, slots=True)
class Function:
    arguments: Mapping[str, str]  # the type of each
    body: Expression
    is_private: bool = False


Module = Mapping[str, Function]


class Op(NamedTuple):
    """In `text`, {0} and so on are the operands and {r} is the result. Its other names start with {r}."""

    operands: tuple[str, ...]
    result: str
    run: Callable[..., Any]
    text: str


def _byte(value: int) -> int:
    return (value + 128) % 256 - 128


def _require(condition: bool, what: str) -> None:
    if not condition:
        raise Undefined(what)


def _divsi(left: int, right: int) -> int:
    _require(right != 0 and (left, right) != (-128, -1), "a division by zero, or one that overflows")
    return int(left / right)


def _unsigned(left: int, right: int, bits: int) -> tuple[int, int]:
    """The quotient and the remainder."""
    _require(right != 0, "a division by zero")
    return divmod(left % (1 << bits), right % (1 << bits))


def _fill(size: int, value: int) -> list[int]:
    _require(size >= 0, "a negative size")
    return [value] * size


def _pad(items: list[int], low: int, high: int, value: int) -> list[int]:
    if low < 0 or high < 0:  # MLIR's documentation does not say
        raise Unsure
    return [value] * low + items + [value] * high


def _slice(items: list[int], start: int, size: int) -> list[int]:
    if size == 0 and not 0 <= start <= len(items):  # nor does it say where an empty slice may lie
        raise Unsure
    _require(start >= 0 and size >= 0 and start + size <= len(items), "a slice out of bounds")
    return items[start : start + size]


def _insert(part: list[int], items: list[int], start: int) -> list[int]:
    _slice(items, start, len(part))
    return items[:start] + part + items[start + len(part) :]


def _at(items: list[int], position: int) -> int:
    _require(0 <= position < len(items), "a read out of bounds")
    return items[position]


def _arith(name: str, kind: str, run: Callable[[int, int], int]) -> Op:
    wrapped = (lambda left, right: _byte(run(left, right))) if kind == BYTE else run
    return Op((kind, kind), kind, wrapped, f"{{r}} = arith.{name} {{0}}, {{1}} : {kind}")


def _reduction(name: str, run: Callable[[list[int], int], int]) -> Op:
    text = f"""{{r}}_start = tensor.from_elements {{1}} : tensor<i8>
{{r}}_all = linalg.reduce {{{{ arith.{name} }}}} ins({{0}} : {LIST}) outs({{r}}_start : tensor<i8>) dimensions = [0]
{{r}} = tensor.extract {{r}}_all[] : tensor<i8>"""
    return Op((LIST, BYTE), BYTE, run, text)


def _select(kind: str) -> Op:
    text = f"{{r}} = arith.select {{0}}, {{1}}, {{2}} : {kind}"
    return Op(
        (TRUTH, kind, kind), kind, lambda condition, then, otherwise: then if condition else otherwise, text
    )


_LENGTH = f"{{r}}_axis = arith.constant 0 : index\n{{r}}_size = tensor.dim {{0}}, {{r}}_axis : {LIST}"
_FILL = f"""{{r}}_empty = tensor.empty({{0}}) : {LIST}
{{r}} = linalg.fill ins({{1}} : i8) outs({{r}}_empty : {LIST}) -> {LIST}"""
_PAD = f"""{{r}} = tensor.pad {{0}} low[{{1}}] high[{{2}}] {{{{
^bb0({{r}}_position: index):
  tensor.yield {{3}} : i8
}}}} : {LIST} to {LIST}"""
_SHIFTED = f"""{{r}} = linalg.generic {{{{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}}}
  outs({{0}} : {LIST}) {{{{
^bb0({{r}}_old: i8):
  {{r}}_new = arith.addi {{r}}_old, {{1}} : i8
  linalg.yield {{r}}_new : i8
}}}} -> {LIST}"""

OPS = {
    "add": _arith("addi", BYTE, lambda a, b: a + b),
    "sub": _arith("subi", BYTE, lambda a, b: a - b),
    "mul": _arith("muli", BYTE, lambda a, b: a * b),
    "mask": _arith("andi", BYTE, lambda a, b: a & b),
    "ori": _arith("ori", BYTE, lambda a, b: a | b),
    "xor": _arith("xori", BYTE, lambda a, b: a ^ b),
    "maxsi": _arith("maxsi", BYTE, max),
    "maxui": _arith("maxui", BYTE, lambda a, b: max(a % 256, b % 256)),
    "divsi": _arith("divsi", BYTE, _divsi),
    "divui": _arith("divui", BYTE, lambda a, b: _unsigned(a, b, 8)[0]),
    "remui": _arith("remui", BYTE, lambda a, b: _unsigned(a, b, 8)[1]),
    "same": Op((BYTE, BYTE), TRUTH, lambda a, b: a == b, "{r} = arith.cmpi eq, {0}, {1} : i8"),
    "pick": _select(BYTE),
    "plus": _arith("addi", SIZE, lambda a, b: a + b),
    "minus": _arith("subi", SIZE, lambda a, b: a - b),
    "least": _arith("minsi", SIZE, min),
    "most": _arith("maxsi", SIZE, max),
    "over": _arith("divui", SIZE, lambda a, b: _unsigned(a, b, 64)[0]),
    "modulo": _arith("remui", SIZE, lambda a, b: _unsigned(a, b, 64)[1]),
    "below": Op((SIZE, SIZE), TRUTH, lambda a, b: a < b, "{r} = arith.cmpi slt, {0}, {1} : index"),
    "length": Op((LIST,), SIZE, len, _LENGTH.replace("{r}_size", "{r}")),
    "fill": Op((SIZE, BYTE), LIST, _fill, _FILL),
    "pad": Op((LIST, SIZE, SIZE, BYTE), LIST, _pad, _PAD),
    "shifted": Op((LIST, BYTE), LIST, lambda items, step: [_byte(item + step) for item in items], _SHIFTED),
    "at": Op((LIST, SIZE), BYTE, _at, f"{{r}} = tensor.extract {{0}}[{{1}}] : {LIST}"),
    "total": _reduction("addi", lambda items, start: _byte(sum(items, start))),
    "largest": _reduction("maxsi", lambda items, start: max([start, *items])),
    "concat": Op(
        (LIST, LIST),
        LIST,
        lambda a, b: a + b,
        f"{{r}} = tensor.concat dim(0) {{0}}, {{1}} : ({LIST}, {LIST}) -> {LIST}",
    ),
    "slice": Op(
        (LIST, SIZE, SIZE),
        LIST,
        _slice,
        f"{{r}} = tensor.extract_slice {{0}}[{{1}}] [{{2}}] [1] : {LIST} to {LIST}",
    ),
    "insert": Op(
        (LIST, LIST, SIZE),
        LIST,
        _insert,
        f"{_LENGTH}\n{{r}} = tensor.insert_slice {{0}} into {{1}}[{{2}}] [{{r}}_size] [1] : {LIST} into {LIST}",
    ),
}


def parsed(text: str) -> Expression:
    """From Python's syntax for calls."""

    def convert(node: ast.expr) -> Expression:
        match node:
            case ast.Call(func=ast.Name(id=name), args=operands):
                return (name, *map(convert, operands))
            case ast.Name(id=name):
                return name
        return int(ast.literal_eval(node))

    return convert(ast.parse(text.strip(), mode="eval").body)


def substituted(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    if isinstance(expression, tuple):
        return (expression[0], *(substituted(operand, values) for operand in expression[1:]))
    return values.get(expression, expression) if isinstance(expression, str) else expression


def run(module: Module, name: str, arguments: Sequence[Any]) -> Any:
    """Raises Undefined and Unsure. Every operand is computed, whether it is needed or not."""
    values = dict(zip(module[name].arguments, arguments, strict=True))

    def value_of(expression: Expression) -> Any:
        if not isinstance(expression, tuple):
            return values[expression] if isinstance(expression, str) else expression
        op, operands = expression[0], [value_of(operand) for operand in expression[1:]]
        return run(module, op[1:], operands) if op[0] == "@" else OPS[op].run(*operands)

    return value_of(module[name].body)


def _function_text(name: str, function: Function) -> str:
    lines: list[str] = []
    names: dict[tuple[Expression, str], str] = {}

    def emit(expression: Expression, kind: str) -> str:
        if isinstance(expression, str):
            return f"%{expression}"
        if (expression, kind) not in names:
            if isinstance(expression, int):
                text, operands = f"{{r}} = arith.constant {expression} : {kind}", []
            elif expression[0][0] == "@":
                operands = [emit(operand, BYTE) for operand in expression[1:]]
                types = ", ".join([BYTE] * len(operands))
                text = f"{{r}} = func.call {expression[0]}({', '.join(operands)}) : ({types}) -> {BYTE}"
            else:
                op = OPS[expression[0]]
                text, operands = (
                    op.text,
                    [emit(*each) for each in zip(expression[1:], op.operands, strict=True)],
                )
            names[expression, kind] = f"%v{len(names)}"
            lines.extend(text.format(*operands, r=names[expression, kind]).splitlines())
        return names[expression, kind]

    body = function.body
    if isinstance(body, str):
        kind = function.arguments[body]
    else:
        kind = OPS[body[0]].result if isinstance(body, tuple) and body[0] in OPS else BYTE
    lines.append(f"return {emit(body, kind)} : {kind}")
    arguments = ", ".join(f"%{argument}: {each}" for argument, each in function.arguments.items())
    head = f"func.func {'private ' * function.is_private}@{name}({arguments}) -> {kind} {{\n"
    return head + "".join(f"  {line}\n" for line in lines) + "}\n"


def text_of(module: Module) -> str:
    return "".join(_function_text(name, function) for name, function in module.items())
