"""Replaces each op that a dialect defines by its expansion, so that a graph can be proved or run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError
from tosa_verify.expansion.binding import describable, keyword_arguments
from tosa_verify.ir import Block, Graph, IllegalOp, Op, OpFault, Spec, TensorType, UnsupportedOp, Value
from tosa_verify.ir.definition import Definition
from tosa_verify.ir.dialect import Dialect
from tosa_verify.ir.opdefs import MALFORMED, UNMODELLED
from tosa_verify.ir.opdefs.declared import declared_element, elements_agree
from tosa_verify.kernel.problem import Problem
from tosa_verify.ops.context import Setting
from tosa_verify.ops.elaborate import elaborate
from tosa_verify.ops.tensors import Tensor as Meaning
from tosa_verify.ops.tensors import unknown_tensor
from tosa_verify.rules.branching import SymbolicBranch, watching
from tosa_verify.rules.builder import RuleBuilder, Tensor
from tosa_verify.rules.rule import blame
from tosa_verify.symbolic.graphs import formulas_in
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.terms import Atom, Expr, lift


class Expanded(NamedTuple):
    """`reliances` has a sentence for each user's definition that went into `graph`."""

    graph: Graph
    reliances: tuple[str, ...]


def expand(
    graph: Graph, shapes: Sequence[Sequence[int | Expr]], spec: Spec, dialects: Iterable[Dialect]
) -> Expanded:
    """`graph` for inputs of these `shapes`, with only ops that the prover and the executor know.

    The ops of an expansion have the location of the op that they replace, and its name as their spelling. Its
    tensor results stay the same values. An op that its definition does not cover stays, marked with the reason.
    """
    definitions = BUILT_IN.extended(dialects).definitions
    if not definitions or not any(inner.name in definitions for op in graph.ops for inner in op.walk()):
        return Expanded(graph, ())
    expander = _Expander(definitions, spec)
    for position, (value, shape) in enumerate(zip(graph.inputs, shapes, strict=False)):
        if _has_shape(value):
            sizes = [lift(size) for size in shape]
            expander.meanings[value] = unknown_tensor(f"arg{position}", declared_element(value.type), sizes)
    body = expander.block(Block((), graph.ops, graph.outputs))
    return Expanded(replace(graph, ops=body.ops, outputs=body.results), tuple(expander.reliances))


def expand_problem(problem: Problem, dialects: Sequence[Dialect]) -> tuple[Problem, tuple[str, ...]]:
    """The problem with both programs expanded, and what a proof of it relies on."""
    source, target = (
        expand(graph, problem.shapes, problem.spec, dialects) for graph in (problem.source, problem.target)
    )
    reliances = tuple(dict.fromkeys((*source.reliances, *target.reliances)))
    return replace(problem, source=source.graph, target=target.graph), reliances


def _has_shape(value: Value) -> bool:
    is_unranked = isinstance(value.type, TensorType) and value.type.shape is None
    return not is_unranked and declared_element(value.type).kind != "other"


def _renamed(op: Op, names: Mapping[Value, Value]) -> Op:
    def each(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(names.get(value, value) for value in values)

    regions = tuple(
        Block(block.arguments, tuple(_renamed(inner, names) for inner in block.ops), each(block.results))
        for block in op.regions
    )
    return replace(op, operands=each(op.operands), results=each(op.results), regions=regions)


class _Expander:
    """Walks a graph in order. It tracks each value's shape, since a definition may compute with sizes."""

    def __init__(self, definitions: Mapping[str, Definition], spec: Spec) -> None:
        self._definitions, self._spec, self._setting = definitions, spec, Setting(spec, BUILT_IN)
        self.meanings: dict[Value, Meaning] = {}
        self.reliances: dict[str, None] = {}
        self._scalars: dict[Value, Value] = {}  # what an expansion computed for each scalar result
        self._unknown_sizes: set[Atom] = set()  # stand-ins for sizes that do not follow from the inputs'

    def block(self, block: Block) -> Block:
        self._trust_declared_shapes(block.arguments)
        ops = [new for op in block.ops for new in self._replacement(op)]
        return Block(block.arguments, tuple(ops), self._current(block.results))

    def _current(self, values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(self._scalars.get(value, value) for value in values)

    def _replacement(self, op: Op) -> list[Op]:
        op = replace(op, operands=self._current(op.operands), regions=tuple(map(self.block, op.regions)))
        if op.name in self._definitions:
            try:
                return self._expansion(describable(op), self._definitions[op.name])
            except OpFault as fault:
                mark = MALFORMED if isinstance(fault, IllegalOp) else UNMODELLED
                op = replace(op, attributes={**op.attributes, mark: fault.reason})
        elif not all(isinstance(result.type, TensorType) and result.type.is_static for result in op.results):
            with suppress(OpFault):  # the prover or the executor reports it
                computed = elaborate(op, self.meanings, self._setting).results
                self.meanings.update(zip(op.results, computed, strict=True))
        self._trust_declared_shapes(op.results)
        return [op]

    def _trust_declared_shapes(self, values: Sequence[Value]) -> None:
        """For those of `values` that have no computed shape."""
        for value in values:
            if value not in self.meanings and _has_shape(value):
                declared = value.type.shape or () if isinstance(value.type, TensorType) else ()
                sizes = [self._unknown_size() if size is None else lift(size) for size in declared]
                name = f"value {len(self.meanings)}"
                self.meanings[value] = unknown_tensor(name, declared_element(value.type), sizes)

    def _unknown_size(self) -> Expr:
        size = variable(f"#size{len(self._unknown_sizes)}", 0)
        self._unknown_sizes.update(size.atoms)
        return size

    def _expansion(self, op: Op, definition: Definition) -> list[Op]:
        builder = RuleBuilder(self._spec)
        made = self._call(op, definition, builder)
        ops = builder._needed(made, op.operands)
        formulas = (formula for each in ops for formula in formulas_in(each))
        if any(not formula.variables.isdisjoint(self._unknown_sizes) for formula in formulas):
            raise UnsupportedOp(op, "its definition needs a size that does not follow from the inputs' sizes")
        _check_results(op, made)
        self.reliances |= builder._reliances
        # A TOSA op leaves its shape open, so it can give the declared result itself. Else a cast checks the shape.
        open_results = {result for each in ops if not each.regions for result in each.results}
        taken: dict[Value, Value] = {}
        for value, result in zip(made, op.results, strict=True):
            if not isinstance(value.type, TensorType):
                self._scalars[result] = value
            elif value.type.shape is None and value in open_results and value not in taken:
                taken[value] = result
            else:
                ops.append(Op("tensor.cast", (value,), (result,), {}, (), op.location, op.name, True))
        ops = [_renamed(each, taken) for each in ops]
        for value, result in zip(made, op.results, strict=True):
            is_static = isinstance(result.type, TensorType) and result.type.is_static
            if value in builder._meanings and not is_static:
                self.meanings[self._scalars.get(result, result)] = builder._meanings[value]
        self._trust_declared_shapes(self._current(op.results))
        return ops

    def _call(self, op: Op, definition: Definition, builder: RuleBuilder) -> list[Value]:
        """The values that the definition returns for `op`."""
        attributes = keyword_arguments(op, definition)
        if any(operand not in self.meanings for operand in op.operands):
            raise UnsupportedOp(op, "an operand has no known rank")
        builder._meanings.update((operand, self.meanings[operand]) for operand in op.operands)
        try:
            with builder._active(), builder._expanding(op.name, op.location), watching():
                made = definition(*(Tensor(builder, operand) for operand in op.operands), **attributes)
                if made is None:
                    raise InputError("it returns nothing; end it with `return` and the op's result")
                return list(map(builder._value_of, made if isinstance(made, list | tuple) else [made]))
        except NotImplementedError as error:
            reason = str(error) or "its definition does not cover this case"
            raise UnsupportedOp(op, reason) from None
        except SymbolicBranch:
            raise UnsupportedOp(op, "its definition needs a static size where this one is dynamic") from None
        except (Exception, SystemExit) as error:
            for fault in builder._illegal.values():  # the shapes after an illegal op are made up
                raise IllegalOp(op, fault.reason) from None
            context = f"in the definition of {op.name}" + (f", used at {op.location}" if op.location else "")
            failure = blame(error, definition.location.file, context)
            failure.location = failure.location or definition.location
            raise failure from error


def _check_results(op: Op, made: Sequence[Value]) -> None:
    """Shapes are checked with the ops that compute them."""
    if len(made) != len(op.results):
        raise UnsupportedOp(op, f"it has {len(op.results)} results, but its definition gives {len(made)}")
    for value, result in zip(made, op.results, strict=True):
        same_form = isinstance(value.type, TensorType) == isinstance(result.type, TensorType)
        computed = declared_element(value.type)
        if not same_form or not elements_agree(computed, declared_element(result.type)):
            form = "a tensor" if isinstance(value.type, TensorType) else "a scalar"
            raise IllegalOp(
                op, f"the result is {form} of {computed.name}, but it is declared as {result.type}"
            )
