"""`check_declaration` against MLIR's verifier, on single ops whose types or attributes were changed at random."""

import copy
import os
import random
import re
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from tests.mlir.helpers import only_graph
from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import infer_shapes
from tosa_verify.ir import Graph, IllegalOp, Op, Spec, TensorType, UnsupportedOp, Value, element_type
from tosa_verify.ir.opdefs import Elements, Form
from tosa_verify.mlir import parse, write

VERSIONS = (16, 19, 22)
MUTANTS = 1500
TYPES = [element_type(name) for name in ("i1", "i8", "ui8", "i32", "i64", "index", "f16", "bf16", "f32")]
SEEDS = parse((Path(__file__).parent / "well_typed.mlir").read_text(), "well_typed.mlir").functions


def alone(op, name="f"):
    return Graph(name, tuple(dict.fromkeys(op.uses())), (op,), op.results)


def values_of(op):
    arguments = (value for inner in op.walk() for block in inner.regions for value in block.arguments)
    return list(dict.fromkeys([*op.uses(), *op.results, *arguments]))


def changed_type(declared, choose):
    if not isinstance(declared, TensorType):
        return choose([*TYPES, TensorType(declared, (2,))])
    shape = list(declared.shape)
    axis = choose(range(len(shape) + 1))
    match choose(["size", "size", "size", "rank", "element"]):
        case "size" if axis < len(shape):
            shape[axis] = choose([None, None, 1, 2, 3, 12])
        case "element":
            return replace(declared, element=choose(TYPES))
        case _:
            shape[axis : axis + 1] = choose([[], [1, *shape[axis : axis + 1]]])
    return replace(declared, shape=tuple(shape))


def changed_list(entries, choose):
    entries, position = list(entries), choose(range(len(entries)))
    entry = entries[position]
    if isinstance(entry, tuple) and len(entry) > 1:  # an empty group crashes the verifiers
        entries[position] = changed_list(entry, choose)
    else:
        entries[position : position + 1] = choose(
            [[], [entry, entry], [entry + 1] if type(entry) is int else []]
        )
    return tuple(entries)


def mutant(op, generator):
    op, choose = copy.deepcopy(op), generator.choice
    lists = [key for key, value in op.attributes.items() if isinstance(value, tuple) and value]
    lists = [key for key in lists if key not in ("low", "high")]  # LLVM 16 reads past the end of these
    if lists and generator.random() < 0.25:
        key = choose(lists)
        op.attributes[key] = changed_list(op.attributes[key], choose)
    elif op.operands and generator.random() < 0.1:
        op.operands = changed_list(op.operands, choose)
    else:
        value = choose(values_of(op))
        old, new, everywhere = value.type, changed_type(value.type, choose), generator.random() < 0.4
        for each in values_of(op):
            if each is value or (everywhere and each.type == old):
                each.type = new
    return op


def scalar_ops():
    """Each op of arith and math on types that its declaration admits."""
    for name, opdef in BUILT_IN.items():
        if (
            not opdef.operands
            or (opdef.results[0:1] and opdef.results[0].form is not Form.MAPPED)
            or "tosa" in name
        ):
            continue
        for wide in (False, True):

            def typed(port, wide=wide):
                admitted = [each for each in TYPES[1:] + TYPES[:1] if port.elements.admits(each)]
                return Value(admitted[-2 if wide != (port.variable == "out_t") and len(admitted) > 1 else 0])

            if opdef.results and all(port.elements is not Elements.INDEX for port in opdef.operands):
                attributes = {key: opdef.attributes[key].cases[1] for key in opdef.required}
                yield Op(
                    name, tuple(map(typed, opdef.operands)), tuple(map(typed, opdef.results)), attributes
                )


def accepted(program, texts):
    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
    command = [program, "--split-input-file", "--mlir-disable-threading"]
    done = subprocess.run(
        command, input="// -----\n".join(texts), capture_output=True, text=True, timeout=120, env=environment
    )
    if done.returncode < 0 and len(texts) > 1:  # some ill-typed ops crash a verifier
        step = -(-len(texts) // 4)
        return set().union(*(accepted(program, texts[n : n + step]) for n in range(0, len(texts), step)))
    return set(re.findall(r"func\.func @(\w+)", done.stdout))


def fault_of(graph):
    try:
        for op in graph.ops[-1].walk():
            BUILT_IN.check(op, Spec())
    except IllegalOp as fault:
        return fault
    return None


def has_sizes_that_clash(graph):
    """A generic's sizes are held against each other when shapes are computed."""
    shapes = [[size or 2 for size in getattr(value.type, "shape", ())] for value in graph.inputs]
    try:
        infer_shapes(graph, shapes, Spec())
    except IllegalOp:
        return graph.ops[-1].name == "linalg.generic"
    except UnsupportedOp:
        pass
    return False


@pytest.mark.parametrize("name", SEEDS)
def test_the_seeds_are_legal(name):
    for op in SEEDS[name].ops:
        assert fault_of(alone(op)) is None


def test_an_op_is_illegal_just_if_every_verifier_rejects_it(tool):
    generator = random.Random(0)
    structured, scalar = [op for graph in SEEDS.values() for op in graph.ops], list(scalar_ops())
    seeds = [generator.choice(scalar if n % 3 == 0 else structured) for n in range(MUTANTS)]
    texts = {llvm: {} for llvm in VERSIONS}
    for number, op in enumerate([*scalar, *(mutant(seed, generator) for seed in seeds)]):
        for llvm in VERSIONS:
            with suppress(UnsupportedOp):
                texts[llvm][f"f{number}"] = write(alone(op, f"f{number}"), llvm)
    valid = {llvm: accepted(tool(f"mlir-opt-{llvm}"), [*texts[llvm].values()]) for llvm in VERSIONS}
    wrong, illegal = [], 0
    for name, text in texts[22].items():
        graph = only_graph(text)
        fault, accepting = fault_of(graph), [llvm for llvm in VERSIONS if name in valid[llvm]]
        illegal += fault is not None
        # MLIR does not hold a pad's result to the element type of its source, but nothing says what that would mean.
        changes_a_pad = fault and fault.op.name == "tensor.pad" and "one element type" in fault.reason
        if fault and accepting and not changes_a_pad:
            wrong.append(f"{accepting} accept it, but {fault}\n{text}")
        elif not fault and not accepting and not has_sizes_that_clash(graph):
            wrong.append(f"every verifier rejects it\n{text}")
    assert not wrong, "\n".join(wrong)
    assert MUTANTS / 2 < illegal < MUTANTS * 0.95
