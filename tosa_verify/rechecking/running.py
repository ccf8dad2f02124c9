"""Runs a concrete graph on arrays of terms."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tosa_verify.executor import execute
from tosa_verify.ir import (
    AffineConstant,
    AffineDim,
    AffineExpr,
    Block,
    Graph,
    Op,
    TensorType,
    Value,
    element_type,
)
from tosa_verify.rechecking.loops import LOOPS, looked_up
from tosa_verify.rechecking.numbers import equals, exactly, integer, resized
from tosa_verify.rechecking.scalars import SCALARS
from tosa_verify.rechecking.site import Cell, Cells, Index, Run, Site, chosen, tabulate
from tosa_verify.rechecking.terms import FALSE, TRUE, Term, Unencodable, either, holds, is_float, no, same

_I32 = element_type("i32")
MOVES = frozenset(
    [
        f"tosa.{name}"
        for name in ("identity", "reshape", "transpose", "slice", "reverse", "tile", "concat", "pad")
    ]
    + [f"tensor.{name}" for name in ("cast", "collapse_shape", "expand_shape", "concat")]
    + ["tensor.extract_slice", "tensor.insert_slice"]
)


def _affine(expression: AffineExpr, point: Index) -> int:
    if isinstance(expression, AffineDim):
        return point[expression.position]
    if isinstance(expression, AffineConstant):
        return int(expression.value)
    left, right = _affine(expression.left, point), _affine(expression.right, point)
    match expression.operator:
        case "+":
            return left + right
        case "*":
            return left * right
        case "floordiv":
            return left // right
        case "ceildiv":
            return -(-left // right)
        case "mod":
            return left % right


def _scalar(cell: Cell) -> Cells:
    return np.array(cell, object)


def _size(site: Site, operand: Cells) -> int:
    if (number := site.sound(operand.item()).number) is None:
        raise Unencodable(f"a size of {site.op.label} depends on the inputs")
    return number


def _elementwise(site: Site, operands: list[Term]) -> Term:
    """A float op of the source on constants may be folded to any value that the specification allows."""
    name, result = site.op.name, SCALARS[site.op.name](site, *operands)
    floats = [value for value in (*operands, result) if is_float(value)]
    if floats and site.run.is_source and name.startswith("tosa.") and result.is_literal:
        is_inexact = name in ("tosa.cast", "tosa.reciprocal")
        has_subnormal = either(*(holds("fp.isSubnormal", value) for value in floats))
        site.numbers.without_choice.append(FALSE if is_inexact else no(has_subnormal))
    return result


def _without_accumulation(body: Block) -> tuple[Block, str | None]:
    """If it only adds to a float or multiplies one, a body that gives the other operand, and the sign."""
    if len(body.results) == 1 and body.ops and body.ops[-1].results == body.results:
        *ops, last = body.ops
        sign, total = {"arith.addf": "+", "arith.mulf": "*"}.get(last.name), body.arguments[-1]
        others = tuple(value for value in last.operands if value is not total)
        if sign and len(others) == 1 and not any(total in op.uses() for op in ops):
            return Block(body.arguments, tuple(ops), others), sign
    return body, None


class Interpreter:
    """`shapes` are those of the graph's own values, as the executor infers them."""

    def __init__(self, run: Run, shapes: Mapping[Value, Index]) -> None:
        self._run, self._shapes = run, shapes
        self._values: dict[Value, Cells] = {}

    def outputs(self, graph: Graph, inputs: Sequence[Cells]) -> list[Cells]:
        return self._block(Block(graph.inputs, graph.ops, graph.outputs), inputs, ())

    def _block(self, block: Block, arguments: Sequence[Cells], point: Index) -> list[Cells]:
        self._values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            operands = [self._values[value] for value in op.operands]
            self._values.update(zip(op.results, self._op(Site(self._run, op), operands, point), strict=True))
        return [self._values[value] for value in block.results]

    def _op(self, site: Site, operands: list[Cells], point: Index) -> list[Cells]:
        if site.numbers.sums and (site.op.name in LOOPS or site.op.name == "linalg.generic"):
            site.numbers.sums.note_operands(cell.value for cells in operands for cell in cells.flat)
        match site.op.name:
            case "linalg.generic":
                return self._generic(site, operands)
            case "arith.mulsi_extended" | "arith.mului_extended":
                return self._halves(site, *operands)
            case _ if len(site.op.results) == 1:
                return [self._result(site, operands, self._shapes.get(site.op.results[0], ()), point)]
        raise Unencodable(f"it has no encoding of {site.op.label}")

    def _result(self, site: Site, operands: list[Cells], shape: Index, point: Index) -> Cells:
        name, numbers = site.op.name, site.numbers

        def spread(at: Index) -> list[Cell]:
            return [
                cells[
                    tuple(i % size for i, size in zip(at[len(at) - cells.ndim :], cells.shape, strict=True))
                ]
                if cells.size > 1
                else cells.item()
                for cells in operands
            ]

        def selected(condition: Cell, then: Cell, otherwise: Cell) -> Cell:
            return site.cell(site.read(chosen(equals(site.read(condition), 1), then, otherwise)))

        if name in SCALARS:
            return site.each(shape, lambda at: _elementwise(site, list(map(site.read, spread(at)))))
        if name in LOOPS:
            return site.each(shape, lambda at: LOOPS[name](site, at, *operands))
        if name in MOVES:
            return self._moved(site, operands)
        match name:
            case "tosa.const" | "arith.constant":
                given = np.asarray(site.attributes["values" if name == "tosa.const" else "value"])
                values = given.reshape(shape) if given.size > 1 else np.broadcast_to(given.reshape(()), shape)
                return site.each(shape, lambda at: numbers.constant(values[at], site.result))
            case "tosa.select" | "arith.select":
                return tabulate(shape, lambda at: selected(*spread(at)))
            case "linalg.index":
                return _scalar(Cell(integer(point[site.attributes["dim"]], 64)))
            case "tensor.dim":
                return _scalar(Cell(integer(operands[0].shape[_size(site, operands[1])], 64)))
            case "tensor.empty":  # anything may replace the source's, as it may poison
                poison = TRUE if self._run.is_source else FALSE
                return tabulate(shape, lambda _: Cell(numbers.unknown(site.result), poison))
            case "tensor.splat":
                return tabulate(shape, lambda _: operands[0].item())
            case "tensor.from_elements":
                return np.stack(operands).reshape(shape)
            case "tensor.extract":
                return _scalar(looked_up(site, operands[0], [site.sound(i.item()) for i in operands[1:]]))
            case "tensor.pad":
                return self._padded(site, shape, *operands)
        raise Unencodable(f"it has no encoding of {site.op.label}")

    def _halves(self, site: Site, left: Cells, right: Cells) -> list[Cells]:
        bits, signed = site.result.bits, site.op.name == "arith.mulsi_extended"

        def half(shift: int, at: Index) -> Cell:
            product = exactly("bvmul", left[at].value, right[at].value, signed=signed)
            value = resized(same("bvlshr", product, integer(shift, 2 * bits)), bits)
            return Cell(value, either(left[at].poison, right[at].poison))

        return [tabulate(left.shape, lambda at: half(0, at)), tabulate(left.shape, lambda at: half(bits, at))]

    def _moved(self, site: Site, operands: list[Cells]) -> Cells:
        """The executor moves the elements' numbers."""
        op, declared = site.op, site.op.results[0].type
        assert isinstance(declared, TensorType)
        pool: list[Cell] = []
        inputs, sizes, uses = {}, [], []
        for value, cells in zip(op.operands, operands, strict=True):
            if isinstance(value.type, TensorType):
                uses.append(Value(TensorType(_I32, value.type.shape)))
                inputs[uses[-1]] = np.arange(cells.size, dtype=np.int32).reshape(cells.shape) + len(pool)
                pool += cells.ravel().tolist()
            else:
                uses.append(Value(value.type))
                sizes.append(Op("arith.constant", (), (uses[-1],), {"value": _size(site, cells)}))
        moved = replace(op, operands=tuple(uses), results=(Value(TensorType(_I32, declared.shape)),))
        graph = Graph(op.name, tuple(inputs), (*sizes, moved), moved.results)
        (origins,) = execute(graph, list(inputs.values()), self._run.spec)
        return tabulate(origins.shape, lambda at: pool[origins[at]])

    def _padded(self, site: Site, shape: Index, source: Cells, *sizes: Cells) -> Cells:
        dynamic = (_size(site, size) for size in sizes)
        lows = [next(dynamic) if low is None else low for low in site.attributes["low"]]

        def element(at: Index) -> Cell:
            inner = tuple(i - low for i, low in zip(at, lows, strict=True))
            if all(0 <= i < size for i, size in zip(inner, source.shape, strict=True)):
                cell: Cell = source[inner]
            else:
                cell = self._block(site.op.regions[0], [_scalar(Cell(integer(i, 64))) for i in at], ())[
                    0
                ].item()
            return cell

        return tabulate(shape, element)

    def _generic(self, site: Site, operands: list[Cells]) -> list[Cells]:
        maps, count = site.attributes["indexing_maps"], len(site.op.results)
        extents = {
            result.position: size
            for indexing, cells in zip(maps, operands, strict=True)
            for result, size in zip(indexing.results, cells.shape, strict=True)
            if isinstance(result, AffineDim)
        }
        results = [cells.copy() for cells in operands[-count:]]
        current = [*operands[:-count], *results]
        loops = [extents[loop] for loop in range(len(extents))]
        site.numbers.has_open_order |= math.prod(loops) > results[0].size and site.result.is_float
        is_reduction = "reduction" in site.attributes["iterator_types"]
        body, sign = _without_accumulation(site.op.regions[0]) if is_reduction else (site.op.regions[0], None)
        gathered: dict[Index, list[Cell]] = defaultdict(list)
        for point in np.ndindex(*loops):
            site.step()
            places = [tuple(_affine(result, point) for result in indexing.results) for indexing in maps]
            arguments = [_scalar(cells[place]) for cells, place in zip(current, places, strict=True)]
            yielded = self._block(body, arguments, point)
            if sign:
                gathered[places[-1]].append(yielded[0].item())
                continue
            for cells, place, value in zip(results, places[-count:], yielded, strict=True):
                cells[place] = value.item()
        for place, parts in gathered.items():
            values = [site.read(part) for part in (results[0][place], *parts)]
            results[0][place] = site.cell(site.numbers.folded(str(sign), values, site.result))
        return results
