"""A counterexample's two programs as MLIR text with concrete shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.func import is_return
from tosa_verify.errors import InputError
from tosa_verify.ir import Graph, Op, Spec, TensorType, Type, UnsupportedOp, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.mlir import write
from tosa_verify.mlir.versions import follows_spec
from tosa_verify.report.programs import Shape, legal_shapes
from tosa_verify.results import Reproducer
from tosa_verify.symbolic.graphs import map_graph

# Those that Debian packages come first.
_VERSIONS = (22, 19, 16, 15, 21, 20, 18, 17, 24)


def _filled(kind: Type, shape: Shape | None) -> Type:
    """A size that is declared stays, since a wrong one may be the fault."""
    if not isinstance(kind, TensorType) or shape is None:
        return kind
    declared = shape if kind.shape is None else kind.shape
    if len(declared) != len(shape):
        return kind
    sizes = (size if given is None else given for given, size in zip(declared, shape, strict=True))
    return TensorType(kind.element, tuple(sizes))


def _takes_precise_types(op: Op) -> bool:
    is_constant_tensor = BUILT_IN.role(op) is Role.CONSTANT and isinstance(op.results[0].type, TensorType)
    return BUILT_IN.follows_tosa(op) or is_constant_tensor or BUILT_IN.role(op) is Role.TYPE_CAST


def _specialised(graph: Graph, sizes: Sequence[Shape], spec: Spec) -> Graph:
    graph = replace(map_graph(graph, lambda formula: formula), name="main")  # a copy, free to be changed
    if graph.ops and is_return(graph.ops[-1]):
        # It contradicts its function's type. The copy declares what is really returned, which is still wrong.
        graph = replace(graph, ops=graph.ops[:-1], outputs=graph.ops[-1].operands)
    shapes: Mapping[Value, Shape] = {}
    with suppress(InputError):  # the fault may be that the inputs do not fit
        shapes, _ = legal_shapes(graph, sizes, spec)
    # TOSA takes a more precise type anywhere. Other dialects tie their types together, `?` for `?`.
    is_tosa = all(not op.regions and _takes_precise_types(op) for op in graph.ops)
    for value in (result for op in graph.ops for result in op.results):
        if is_tosa or (isinstance(value.type, TensorType) and value.type.shape is None):
            value.type = _filled(value.type, shapes.get(value))
    inputs, casts = [], []
    for value in graph.inputs:
        argument = Value(_filled(value.type, shapes.get(value)), value.name)
        if is_tosa or argument.type == value.type:
            value.type, argument = argument.type, value
        else:
            casts.append(Op("tensor.cast", (argument,), (value,)))
        inputs.append(argument)
    return replace(graph, inputs=tuple(inputs), ops=(*casts, *graph.ops))


def as_mlir(case: Reproducer) -> tuple[int, str, str | UnsupportedOp | InputError]:
    """An LLVM version and the two texts for it; in place of the second, why no version can spell it."""
    sizes = [pattern.shape for pattern in case.inputs]
    source, target = (_specialised(graph, sizes, case.spec) for graph in (case.source, case.target))
    versions = sorted(_VERSIONS, key=lambda llvm: not follows_spec(llvm, case.spec))
    refusals, halves = [], []
    for llvm in versions:
        try:
            before = write(source, llvm)
        except UnsupportedOp as refusal:
            refusals.append(refusal)
            continue
        try:
            return llvm, before, write(target, llvm)
        except (UnsupportedOp, InputError) as refusal:
            halves.append((llvm, before, refusal))
    if not halves:
        raise InputError(f"the source cannot be written as MLIR: {refusals[0]}", refusals[0].op.location)
    return halves[0]
