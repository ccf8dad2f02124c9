"""Makes the ops that TOSA is lowered to. One that acts on scalars comes inside a `linalg.generic`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.named import NAMED_OPS, expand_broadcast, expand_named, expand_transpose
from tosa_verify.generating import tosa
from tosa_verify.generating.builder import Builder, Domain, Shape, declared_shape, element_of
from tosa_verify.generating.choices import KERNEL, RANK, Misfit
from tosa_verify.generating.elements import small
from tosa_verify.ir import AffineDim, AffineMap, Block, ElementType, Op, TensorType, Value, element_type
from tosa_verify.ir.edges import edges
from tosa_verify.ir.opdefs import Elements

INDEX = element_type("index")
_DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
_WINDOW_LOOPS = {"D": "z", "H": "y", "W": "x"}
Body = Callable[..., tuple[list[Op], Sequence[Value]]]


def _op(name: str, operands: Sequence[Value], kind: Any, **attributes: Any) -> Op:
    return Op(name, tuple(operands), (Value(kind),), attributes)


def _number(b: Builder, value: Any, element: ElementType) -> Value:
    return b.helper("arith.constant", [], element, value=value)


def _empty(b: Builder, shape: Shape, element: ElementType) -> Value:
    return b.helper("tensor.empty", [], TensorType(element, shape))


def _block(kinds: Sequence[Any], body: Body) -> Block:
    arguments = tuple(map(Value, kinds))
    ops, results = body(*arguments)
    return Block(arguments, tuple(ops), tuple(results))


def _generic(
    b: Builder, inputs: Sequence[Value], inits: Sequence[Value], loops: Sequence[Sequence[int]], body: Body
) -> Op:
    """`loops` gives those that index each operand. One that does not index the last is a reduction."""
    rank = len(b.shape)
    attributes = {
        "indexing_maps": tuple(AffineMap(rank, tuple(map(AffineDim, each))) for each in loops),
        "iterator_types": tuple("parallel" if loop in loops[-1] else "reduction" for loop in range(rank)),
    }
    operands = (*inputs, *inits)
    block = _block([element_of(operand) for operand in operands], body)
    return b.add(
        Op("linalg.generic", operands, tuple(Value(init.type) for init in inits), attributes, (block,))
    )


def _mapped(b: Builder, inputs: Sequence[Value], results: Sequence[ElementType], body: Body) -> Op:
    inits = [_empty(b, b.shape, element) for element in results]
    loops = [range(len(b.shape))] * (len(inputs) + len(inits))
    return _generic(b, inputs, inits, loops, lambda *arguments: body(*arguments[: len(inputs)]))


def _domain(b: Builder, port: str, element: ElementType) -> Domain:
    mnemonic = b.name.partition(".")[2]
    if mnemonic == "apply_scale":
        return tosa.MULTIPLIERS if port == "multiplier" else tosa.SHIFTS
    if mnemonic in ("shli", "shrsi", "shrui"):
        return tosa.shift_amounts(element)
    return tosa.divisors(element) if mnemonic in _DIVISIONS else ()


def scalar(b: Builder) -> Op:
    """In a plain program a divisor is a constant, so that any input will do."""
    opdef = BUILT_IN[b.name]
    first, inputs, constants = tosa.main_port(opdef), [], []
    for port in opdef.operands:
        element = tosa.I1 if port.elements is Elements.BOOL else b.element
        if b.name == "tosa.apply_scale" and port is not first:
            element = tosa.I8 if port.name == "shift" else tosa.I32
        domain = _domain(b, port.name, element)
        if port is first:
            inputs.append(b.main)
        elif b.style.plain and b.name.partition(".")[2] in _DIVISIONS:
            constants.append(_op("arith.constant", [], element, value=b.value("divisor", domain)))
        else:
            inputs.append(b.operand(port.name, b.shape, element, domain=domain))
    attributes = {name: tosa.attribute(b, name, opdef.attributes[name]) for name in opdef.required}
    if "overflow" in opdef.attributes and not b.style.plain:
        flags = b.pick("overflow", ((), ("nsw",), ("nuw",), ("nsw", "nuw")), label="overflow")
        attributes.update({"overflow": flags} if flags else {})
    results = [tosa.I1 if port.elements is Elements.BOOL else b.types.result for port in opdef.results]

    def body(*arguments: Value) -> tuple[list[Op], Sequence[Value]]:
        operands = (*arguments, *(constant.results[0] for constant in constants))
        op = Op(b.name, operands, tuple(map(Value, results)), attributes)
        return [*constants, op], op.results

    return _mapped(b, inputs, results, body)


def _combiner(b: Builder) -> str:
    if b.element.is_float:
        return b.pick("combine", ("arith.addf", "arith.maximumf", "arith.minimumf", "arith.mulf"))
    return b.pick("combine", ("arith.addi", "arith.maxsi", "arith.minsi", "arith.ori", "arith.maxui"))


def _yielding(*ops: Op) -> tuple[list[Op], Sequence[Value]]:
    return list(ops), ops[-1].results


def _reduction(b: Builder) -> Op:
    """Along some axes of a permuted input."""
    order, kept = tosa.permutation(b), b.pick("kept", range(len(b.shape) + 1), RANK)
    init = b.operand("init", tuple(b.shape[order.index(loop)] for loop in range(kept)))
    name = _combiner(b)
    return _generic(
        b, [b.main], [init], [order, range(kept)], lambda *pair: _yielding(_op(name, pair, b.element))
    )


def named(b: Builder) -> Op:
    """The first operand gives the loops that index it, and the others are free."""
    form, sizes = NAMED_OPS[b.name], dict[str, int]()
    strides, dilations = list[int](), list[int]()
    for letter, size in zip(form.operands[0], b.shape, strict=False):
        if letter.isupper():
            taps = sizes[_WINDOW_LOOPS[letter]] = b.pick(f"kernel_{letter}", b.up_to(1, size), KERNEL)
            axis = len(strides)
            dilations.append(b.attribute("dilation", axis, b.up_to(1, (size - 1) // max(1, taps - 1))))
            strides.append(b.attribute("stride", axis, b.up_to(1)))
            size = (size - 1 - (taps - 1) * dilations[-1]) // strides[-1] + 1
        sizes[letter.lower()] = size
    sizes.update({loop: b.size(loop) for loop in form.loops if loop not in sizes and loop != "*"})
    b.parameters.update({f"stride_{n}": each for n, each in enumerate(strides)})
    b.parameters.update({f"dilation_{n}": each for n, each in enumerate(dilations)})
    operands = []
    for position, letters in enumerate(form.operands):
        name, is_init = f"operand{position}", position == len(form.operands) - 1
        element = b.types.result if is_init else b.element
        if not letters:
            operands.append(_number(b, b.value(name, edges(element)), element))
        elif position == 0 or not form.operands[0]:
            operands.append(b.main)
        else:
            shape = b.shape if letters == "*" else tuple(sizes[letter] for letter in letters)
            operands.append(b.operand(name, shape, element))
    return b.add(
        expand_named(b.name, operands, Value(operands[-1].type), strides=strides, dilations=dilations)
    )


def _transpose(b: Builder) -> Op:
    order = tosa.permutation(b)
    init = b.operand("init", tuple(b.shape[axis] for axis in order))
    return b.add(expand_transpose(b.main, init, Value(init.type), order))


def _broadcast(b: Builder) -> Op:
    axis = b.pick("axis", range(len(b.shape) + 1))
    init = b.operand("init", (*b.shape[:axis], b.size("added"), *b.shape[axis:]))
    return b.add(expand_broadcast(b.main, init, Value(init.type), [axis]))


def _tensor(b: Builder, operands: Sequence[Value], shape: Sequence[int | None], **attributes: Any) -> Op:
    return b.add(_op(b.name, operands, TensorType(b.element, tuple(shape)), **attributes))


def _spread(b: Builder, value: Value, shape: Shape) -> Op:
    """A scalar as a tensor."""
    init = _empty(b, shape, element_of(value))
    return b.add(expand_named("linalg.fill", [value, init], Value(init.type)))


def _place(b: Builder, name: str = "index") -> list[Value]:
    return [_number(b, b.attribute(name, axis, range(size)), INDEX) for axis, size in enumerate(b.shape)]


def _element(b: Builder) -> Value:
    return b.helper("tensor.extract", [b.main, *_place(b)], b.element)


def _groups(b: Builder, rank: int) -> tuple[tuple[int, ...], ...]:
    groups: list[tuple[int, ...]] = []
    for axis in range(rank):
        if axis and not b.pick(f"apart_{axis}", (False, True), "apart"):
            groups[-1] += (axis,)
        else:
            groups.append((axis,))
    if len(groups) == rank > 1:
        groups[-2:] = [groups[-2] + groups[-1]]
    if rank == 1 and b.shape != (1,):
        raise Misfit
    return tuple(groups) if rank > 1 else ()


def _collapse(b: Builder) -> Op:
    groups, sizes = _groups(b, len(b.shape)), declared_shape(b.main)
    parts = [[sizes[axis] for axis in group] for group in groups]
    shape = [None if None in part else prod(size or 0 for size in part) for part in parts]
    return _tensor(b, [b.main], shape, reassociation=groups)


def _expand(b: Builder) -> Op:
    split, added = b.pick("axis", range(len(b.shape))), b.pick("added", (1, 2))
    shape = (*b.shape[:split], *tosa.factors(b, "shape", b.shape[split], 1 + added), *b.shape[split + 1 :])
    axes = iter(range(len(shape)))
    groups = tuple(tuple(next(axes) for _ in range(1 + added * (n == split))) for n in range(len(b.shape)))
    return _tensor(b, [b.main], shape, reassociation=groups, output_shape=shape)


def _pad(b: Builder) -> Op:
    rank = len(b.shape)
    low, high = (
        tuple(b.attribute(side, axis, b.up_to(0, 3)) for axis in range(rank)) for side in ("low", "high")
    )
    value = _number(b, b.value("padding", edges(b.element)), b.element)
    sizes = zip(low, declared_shape(b.main), high, strict=True)
    result = Value(
        TensorType(b.element, tuple(size and before + size + after for before, size, after in sizes))
    )
    body = _block([INDEX] * rank, lambda *_: ([], [value]))
    return b.add(Op(b.name, (b.main,), (result,), {"low": low, "high": high}, (body,)))


def _window(b: Builder) -> dict[str, Shape]:
    offsets, sizes, strides = [], [], []
    for axis, size in enumerate(b.shape):
        offsets.append(b.attribute("offsets", axis, range(size)))
        strides.append(b.attribute("strides", axis, b.up_to(1, 3)))
        sizes.append(
            b.pick(f"sizes_{axis}", range(-((offsets[-1] - size) // strides[-1]), 0, -1), "left out")
        )
    return {"offsets": tuple(offsets), "sizes": tuple(sizes), "strides": tuple(strides)}


def _part(b: Builder, sizes: Shape) -> Shape:
    return tuple(size for size in sizes if size > 1) if b.choices.flag("lower rank", "lower rank") else sizes


def _extract_slice(b: Builder) -> Op:
    window = _window(b)
    return _tensor(b, [b.main], _part(b, window["sizes"]), **window)


def _insert_slice(b: Builder) -> Op:
    window = _window(b)
    return _tensor(b, [b.operand("part", _part(b, window["sizes"])), b.main], b.shape, **window)


def _concat(b: Builder) -> Op:
    parts = tosa.joined(b)
    inputs, axis = parts["inputs"], parts["axis"]
    total = sum(b.draft.shapes[value][axis] for value in inputs)
    return _tensor(b, inputs, (*b.shape[:axis], total, *b.shape[axis + 1 :]), axis=axis)


def _dim(b: Builder) -> Op:
    axis = _number(b, b.pick("axis", range(len(b.shape))), INDEX)
    return _spread(b, b.helper(b.name, [b.main, axis], INDEX), b.shape)


def _from_elements(b: Builder) -> Op:
    elements = [
        _element(b),
        *(_number(b, value, b.element) for value in small(b.element)[: b.size("count") - 1]),
    ]
    return _tensor(b, elements[::-1], [len(elements)])


def _overwritten(b: Builder) -> Op:
    """The elements of an empty tensor are garbage."""
    return b.add(expand_named("linalg.copy", [b.main, _empty(b, b.shape, b.element)], Value(b.main.type)))


def _constant(b: Builder) -> Op:
    if b.style.plain or not b.choices.flag("tensor", RANK):
        return _spread(b, _number(b, b.value("constant", edges(b.element)), b.element), b.shape)
    return _tensor(b, [], b.shape, value=b.values("constant", b.shape, b.element))


def _index(b: Builder) -> Op:
    dim = b.pick("dim", range(len(b.shape)))
    return _mapped(b, [], [INDEX], lambda: _yielding(_op(b.name, [], INDEX, dim=dim)))


def _if(b: Builder) -> Op:
    name = _combiner(b)

    def body(first: Value, second: Value, condition: Value) -> tuple[list[Op], Sequence[Value]]:
        combined = _block([], lambda: _yielding(_op(name, [first, second], b.element)))
        return _yielding(
            Op(b.name, (condition,), (Value(b.element),), {}, (combined, Block((), (), (second,))))
        )

    return _mapped(
        b, [b.main, b.operand("other", b.shape), b.operand("condition", b.shape, tosa.I1)], [b.element], body
    )


def _for(b: Builder) -> Op:
    """Folds a run of elements along the first axis into one."""
    name, (_, *place) = _combiner(b), _place(b)
    bounds = (b.pick("lower", range(b.shape[0] + 1)), b.shape[0], b.pick("step", (1, 2, 3)))
    operands = (
        *(_number(b, bound, INDEX) for bound in bounds),
        _number(b, b.value("init", edges(b.element)), b.element),
    )

    def body(counter: Value, carried: Value) -> tuple[list[Op], Sequence[Value]]:
        read = _op("tensor.extract", [b.main, counter, *place], b.element)
        return _yielding(read, _op(name, [carried, *read.results], b.element))

    loop = b.add(Op(b.name, operands, (Value(b.element),), {}, (_block([INDEX, b.element], body),)))
    return _spread(b, loop.results[0], (1,))


def _conversion(b: Builder) -> Op:
    other = element_type(f"{'i' if b.element.kind == 'uint' else 'ui'}{b.element.bits}")
    return b.add(_op(b.name, [b.main], TensorType(other, b.shape)))


RECIPES: dict[str, Callable[[Builder], Op]] = {
    "arith.constant": _constant,
    "builtin.unrealized_conversion_cast": _conversion,
    "linalg.broadcast": _broadcast,
    "linalg.generic": _reduction,
    "linalg.index": _index,
    "linalg.transpose": _transpose,
    "scf.for": _for,
    "scf.if": _if,
    "tensor.cast": lambda b: _tensor(b, [b.main], b.declared("result", b.shape, ())),
    "tensor.collapse_shape": _collapse,
    "tensor.concat": _concat,
    "tensor.dim": _dim,
    "tensor.empty": _overwritten,
    "tensor.expand_shape": _expand,
    "tensor.extract": lambda b: _spread(b, _element(b), (1,)),
    "tensor.extract_slice": _extract_slice,
    "tensor.from_elements": _from_elements,
    "tensor.insert": lambda b: _tensor(
        b, [_element(b), b.operand("dest", b.shape), *_place(b, "place")], b.shape
    ),
    "tensor.insert_slice": _insert_slice,
    "tensor.pad": _pad,
    "tensor.splat": lambda b: _tensor(b, [_element(b)], b.shape),
}
# These derive their types from the declared ones of their operands. The others are static.
TAKE_DYNAMIC = ("tensor.cast", "tensor.collapse_shape", "tensor.pad")
