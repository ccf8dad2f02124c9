"""Loops that update a copy `y` of the list `x`, whose length is `n`: how they run, and how they are written."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from fuzzing.pair import Undefined

# A number, the name of a counter or `n`, or an op of `arith` with its two operands.
Index: TypeAlias = "int | str | tuple[str, Index, Index]"
OPS: Mapping[str, Callable[[int, int], int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
    "floordivsi": operator.floordiv,
    "xori": operator.xor,
}
LIST, BUFFER = "tensor<?xi8>", "memref<?xi8>"


class Update(NamedTuple):
    """`y[written] = op(y[old], x[read])`. Beside the ops of `arith` there are three more.

    `set` ignores `y[old]`, `cancel` adds and subtracts it, and `look_up` reads `x` at `y[old]` modulo `n`. With a
    `guard`, the update is in an `scf.if` or an `affine.if`, and runs only where that index is at least 0.
    """

    written: Index
    op: str
    old: Index
    read: Index
    guard: Index | None = None


class Loop(NamedTuple):
    counter: str
    lower: Index
    upper: Index
    step: int
    body: Update | Loop
    is_parallel: bool = False
    is_affine: bool = False  # a loop of `affine`, in which a guard on `t` and `j` is an `affine.if`


class _Run:
    """An element of `y` is None if it is unwritten, or computed from an unwritten one."""

    def __init__(self, x: Sequence[int], is_copied: bool) -> None:
        self.x = x
        self.y: list[int | None] = list(x) if is_copied else [None] * len(x)

    def updated(self, op: str, old: int | None, read: int) -> int | None:
        if op == "set":
            return read
        if op == "look_up":
            if old is None:
                raise Undefined("an index is unwritten")
            return self.x[old % 256 % len(self.x)]
        if old is None:
            return None
        return read if op == "cancel" else (OPS[op](old, read) + 128) % 256 - 128

    def value(self, index: Index, counters: Mapping[str, int]) -> int:
        if isinstance(index, tuple):
            return OPS[index[0]](self.value(index[1], counters), self.value(index[2], counters))
        return counters[index] if isinstance(index, str) else index

    def statement(self, each: Update | Loop, counters: Mapping[str, int]) -> tuple[set[int], set[int]]:
        """Gives the places of `y` that it has read, and those that it has written."""
        if isinstance(each, Update):
            if each.guard is not None and self.value(each.guard, counters) < 0:
                return set(), set()
            written, old, read = (self.value(at, counters) for at in (each.written, each.old, each.read))
            if not all(0 <= at < len(self.x) for at in (written, old, read)):
                raise Undefined("an access is out of bounds")
            self.y[written] = self.updated(each.op, self.y[old], self.x[read])
            return {old}, {written}
        reads, writes = set[int](), set[int]()
        for counter in range(self.value(each.lower, counters), self.value(each.upper, counters), each.step):
            new_reads, new_writes = self.statement(each.body, {**counters, each.counter: counter})
            if each.is_parallel and (new_writes & (reads | writes) or new_reads & writes):
                raise Undefined("two iterations race")
            reads, writes = reads | new_reads, writes | new_writes
        return reads, writes


def run(loops: Sequence[Loop], x: Sequence[int], *, is_copied: bool = True) -> list[int | None]:
    state = _Run(x, is_copied)
    for loop in loops:
        state.statement(loop, {"n": len(x)})
    return state.y


class _Text:
    def __init__(self, on_buffers: bool) -> None:
        self.lines: list[str] = []
        self._on_buffers = on_buffers
        self._names: Iterator[str] = (f"%v{number}" for number in itertools.count())

    def emit(self, text: str) -> str:
        name = next(self._names)
        self.lines.append(f"{name} = {text}")
        return name

    def index(self, index: Index) -> str:
        if isinstance(index, tuple):
            return self.emit(f"arith.{index[0]} {self.index(index[1])}, {self.index(index[2])} : index")
        return f"%{index}" if isinstance(index, str) else self.emit(f"arith.constant {index} : index")

    def statement(self, each: Update | Loop, y: str, dialect: str = "scf") -> str:
        """Gives the name of `y` after it. `dialect` is that of the loop around it."""
        if isinstance(each, Loop):
            return self._loop(each, y)
        if each.guard is not None:
            return self._guarded(each.guard, each._replace(guard=None), y, dialect)
        written, old, read = map(self.index, (each.written, each.old, each.read))
        left = (
            f"memref.load {y}[{old}] : {BUFFER}"
            if self._on_buffers
            else f"tensor.extract {y}[{old}] : {LIST}"
        )
        new = self._updated(each.op, self.emit(left), self.emit(f"tensor.extract %x[{read}] : {LIST}"))
        if not self._on_buffers:
            return self.emit(f"tensor.insert {new} into {y}[{written}] : {LIST}")
        self.lines.append(f"memref.store {new}, {y}[{written}] : {BUFFER}")
        return y

    def _guarded(self, guard: Index, update: Update, y: str, dialect: str) -> str:
        if dialect == "affine":
            head = f"affine.if affine_set<(t, j)[n] : ({_affine(guard)} >= 0)>(%t, %j)[%n]"
        else:
            head = "scf.if " + self.emit(f"arith.cmpi sge, {self.index(guard)}, {self.index(0)} : index")
        if self._on_buffers:
            self.lines.append(f"{head} {{")
            self.statement(update, y)
            self.lines.append("}")
            return y
        result = self.emit(f"{head} -> {LIST} {{")
        updated = self.statement(update, y)
        self.lines += [
            f"{dialect}.yield {updated} : {LIST}",
            "} else {",
            f"{dialect}.yield {y} : {LIST}",
            "}",
        ]
        return result

    def _updated(self, op: str, old: str, read: str) -> str:
        if op == "set":
            return read
        if op == "cancel":
            return self._updated("subi", self._updated("addi", old, read), old)
        if op == "look_up":
            unsigned = self.emit(f"arith.index_castui {old} : i8 to index")
            place = self.emit(f"arith.remui {unsigned}, %n : index")
            return self.emit(f"tensor.extract %x[{place}] : {LIST}")
        return self.emit(f"arith.{op} {old}, {read} : i8")

    def _loop(self, loop: Loop, y: str) -> str:
        dialect = "affine" if loop.is_affine else "scf"
        if loop.is_affine:
            lower, upper = (_affine(bound).replace("n", "symbol(%n)") for bound in (loop.lower, loop.upper))
            step = str(loop.step)
            first, last = (
                f"affine_map<()[n] -> ({_affine(bound)})>()[%n]" for bound in (loop.lower, loop.upper)
            )
        else:
            lower, upper, step = map(self.index, (loop.lower, loop.upper, loop.step))
            first, last = lower, upper
        head = f"{dialect}.for %{loop.counter} = {first} to {last} step {step}"
        if self._on_buffers:
            parallel = f"{dialect}.parallel (%{loop.counter}) = ({lower}) to ({upper}) step ({step})"
            self.lines.append(f"{parallel if loop.is_parallel else head} {{")
            self.statement(loop.body, y, dialect)
            self.lines.append("}")
            return y
        carried = next(self._names)
        result = self.emit(f"{head} iter_args({carried} = {y}) -> {LIST} {{")
        self.lines += [f"{dialect}.yield {self.statement(loop.body, carried, dialect)} : {LIST}", "}"]
        return result


def _affine(index: Index) -> str:
    """An index of sums and differences, as an affine expression."""
    if not isinstance(index, tuple):
        return str(index)
    sign = {"addi": "+", "subi": "-"}[index[0]]
    return f"({_affine(index[1])} {sign} {_affine(index[2])})"


def text_of(loops: Sequence[Loop], *, on_buffers: bool, is_copied: bool = True) -> str:
    """Only loops on buffers can be parallel, or start from a `y` that is no copy of `x`."""
    text, y = _Text(on_buffers), "%x"
    text.lines.append(f"%n = tensor.dim %x, {text.index(0)} : {LIST}")
    if on_buffers:
        given = text.emit(f"bufferization.to_buffer %x read_only : {LIST} to {BUFFER}")
        y = text.emit(f"memref.alloc(%n) : {BUFFER}")
        if is_copied:
            text.lines.append(f"memref.copy {given}, {y} : {BUFFER} to {BUFFER}")
    for loop in loops:
        y = text.statement(loop, y)
    result = text.emit(f"bufferization.to_tensor {y} : {BUFFER} to {LIST}") if on_buffers else y
    return "\n".join(
        [f"func.func @main(%x: {LIST}) -> {LIST} {{", *text.lines, f"return {result} : {LIST}", "}\n"]
    )
