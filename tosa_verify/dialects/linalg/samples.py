"""How the generator makes Linalg ops, and wraps ops on scalars in them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.named import (
    LOWERING_OPS,
    NAMED_OPS,
    expand_broadcast,
    expand_named,
    expand_transpose,
)
from tosa_verify.generating.builder import Builder, Shape, Types, element_of
from tosa_verify.generating.choices import KERNEL, RANK
from tosa_verify.generating.declared import I1, attribute, main_port, permutation
from tosa_verify.generating.recipe import RANKS, Recipe, keeping_type, on_any_bits
from tosa_verify.ir import AffineDim, AffineMap, Block, ElementType, Op, TensorType, Value, element_type
from tosa_verify.ir.edges import edges
from tosa_verify.ir.opdefs import Elements, Port

INDEX = element_type("index")
_WINDOW_LOOPS = {"D": "z", "H": "y", "W": "x"}
_MATMULS = ("linalg.matmul", "linalg.batch_matmul")  # these choose their maps and their cast
Body = Callable[..., tuple[list[Op], Sequence[Value]]]


def single_op(name: str, operands: Sequence[Value], kind: Any, **attributes: Any) -> Op:
    return Op(name, tuple(operands), (Value(kind),), attributes)


def scalar_constant(b: Builder, value: Any, element: ElementType) -> Value:
    return b.helper("arith.constant", [], element, value=value)


def empty_tensor(b: Builder, shape: Shape, element: ElementType) -> Value:
    return b.helper("tensor.empty", [], TensorType(element, shape))


def block_of(kinds: Sequence[Any], body: Body) -> Block:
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
    block = block_of([element_of(operand) for operand in operands], body)
    return b.add(
        Op("linalg.generic", operands, tuple(Value(init.type) for init in inits), attributes, (block,))
    )


def mapping_op(b: Builder, inputs: Sequence[Value], results: Sequence[ElementType], body: Body) -> Op:
    inits = [empty_tensor(b, b.shape, element) for element in results]
    loops = [range(len(b.shape))] * (len(inputs) + len(inits))
    return _generic(b, inputs, inits, loops, lambda *arguments: body(*arguments[: len(inputs)]))


def on_scalars(b: Builder, operand: Callable[[Port, ElementType], Value | Op]) -> Op:
    """The op inside a `linalg.generic`. `operand` gives an input for each port but the first, or a constant's op."""
    opdef = BUILT_IN[b.name]
    first, inputs, constants = main_port(opdef), [], []
    for port in opdef.operands:
        made = b.main if port is first else operand(port, I1 if port.elements is Elements.BOOL else b.element)
        if isinstance(made, Op):
            constants.append(made)
        else:
            inputs.append(made)
    attributes = {name: attribute(b, name, opdef.attributes[name]) for name in opdef.required}
    if "overflow" in opdef.attributes and not b.style.plain:
        flags = b.pick("overflow", ((), ("nsw",), ("nuw",), ("nsw", "nuw")), label="overflow")
        attributes.update({"overflow": flags} if flags else {})
    results = [I1 if port.elements is Elements.BOOL else b.types.result for port in opdef.results]

    def body(*arguments: Value) -> tuple[list[Op], Sequence[Value]]:
        operands = (*arguments, *(constant.results[0] for constant in constants))
        op = Op(b.name, operands, tuple(map(Value, results)), attributes)
        return [*constants, op], op.results

    return mapping_op(b, inputs, results, body)


def combiner(b: Builder) -> str:
    if b.element.is_float:
        return b.pick("combine", ("arith.addf", "arith.maximumf", "arith.minimumf", "arith.mulf"))
    return b.pick("combine", ("arith.addi", "arith.maxsi", "arith.minsi", "arith.ori", "arith.maxui"))


def yielding(*ops: Op) -> tuple[list[Op], Sequence[Value]]:
    return list(ops), ops[-1].results


def _reduction(b: Builder) -> Op:
    """Along some axes of a permuted input."""
    order, kept = permutation(b), b.pick("kept", range(len(b.shape) + 1), RANK)
    init = b.operand("init", tuple(b.shape[order.index(loop)] for loop in range(kept)))
    name = combiner(b)
    return _generic(
        b, [b.main], [init], [order, range(kept)], lambda *pair: yielding(single_op(name, pair, b.element))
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
    operands, swapped = [], list[int]()
    may_vary = b.name in _MATMULS and not b.style.plain
    for position, letters in enumerate(form.operands):
        name, is_init = f"operand{position}", position == len(form.operands) - 1
        element = b.types.result if is_init else b.element
        if not letters:
            operands.append(scalar_constant(b, b.value(name, edges(element)), element))
        elif position == 0 or not form.operands[0]:
            operands.append(b.main)
        else:
            shape = b.shape if letters == "*" else tuple(sizes[letter] for letter in letters)
            if may_vary and b.choices.flag(f"transposed {name}", "transposed"):
                shape = _last_two_swapped(shape)
                swapped.append(position)
            operands.append(b.operand(name, shape, element))
    unsigned = may_vary and b.element.is_integer and b.choices.flag("unsigned cast", "cast")
    result = Value(operands[-1].type)
    op = expand_named(b.name, operands, result, strides=strides, dilations=dilations, unsigned=unsigned)
    maps = list(op.attributes["indexing_maps"])
    for position in swapped:
        maps[position] = AffineMap(maps[position].dimensions, _last_two_swapped(maps[position].results))
    return b.add(replace(op, attributes={**op.attributes, "indexing_maps": tuple(maps)}))


def _last_two_swapped(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*items[:-2], items[-1], items[-2])


def _transpose(b: Builder) -> Op:
    order = permutation(b)
    init = b.operand("init", tuple(b.shape[axis] for axis in order))
    return b.add(expand_transpose(b.main, init, Value(init.type), order))


def _broadcast(b: Builder) -> Op:
    axis = b.pick("axis", range(len(b.shape) + 1))
    init = b.operand("init", (*b.shape[:axis], b.size("added"), *b.shape[axis:]))
    return b.add(expand_broadcast(b.main, init, Value(init.type), [axis]))


def filled(b: Builder, value: Value, shape: Shape) -> Op:
    """A scalar as a tensor."""
    init = empty_tensor(b, shape, element_of(value))
    return b.add(expand_named("linalg.fill", [value, init], Value(init.type)))


def _index(b: Builder) -> Op:
    dim = b.pick("dim", range(len(b.shape)))
    return mapping_op(b, [], [INDEX], lambda: yielding(single_op(b.name, [], INDEX, dim=dim)))


_WIDENED = {"i8": "i32", "i16": "i48", "f16": "f32"}


def _named_types(name: str) -> Iterator[Types]:
    form = NAMED_OPS[name]
    for types in keeping_type(Elements.BITS)():
        element = types.operand
        if form.combine == "copy" or element.name in ("f32", "f16", "bf16", "i8", "i16", "i32"):
            needs_integers = not form.signed or (form.combine == "dot" and "" in form.operands)
            if element.is_integer or not needs_integers:
                if form.combine == "dot" and element.name in _WIDENED:
                    yield Types(element, element_type(_WIDENED[element.name]))
                yield types


def _named_recipe(name: str) -> Recipe:
    letters = NAMED_OPS[name].operands[0]
    ranks = RANKS[:5] if letters in ("", "*") else (len(letters),)
    return Recipe(named, "operand0" if letters else "operand1", ranks, lambda: _named_types(name))


RECIPES = {
    **{name: _named_recipe(name) for name in LOWERING_OPS},
    "linalg.broadcast": on_any_bits(_broadcast),
    "linalg.generic": on_any_bits(_reduction),
    "linalg.index": Recipe(_index, "input", RANKS[:4], keeping_type(Elements.INDEX), fed=False),
    "linalg.transpose": on_any_bits(_transpose),
}
