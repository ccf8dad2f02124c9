import shutil
from pathlib import Path

import numpy as np

from tosa_verify.mlir import parse, run_opt

DATA = Path(__file__).parent.parent / "data"
# Debian's builds are required; any other that is installed is tested too.
VERSIONS = [n for n in range(15, 23) if n in (15, 16, 19, 22) or shutil.which(f"mlir-opt-{n}")]


def only_graph(text):
    (graph,) = parse(text, "test.mlir").functions.values()
    return graph


def function(body, arguments=""):
    """The graph of a function that returns nothing."""
    return only_graph(f"func.func @f({arguments}) {{\n{body}\nreturn\n}}")


def last_op(body, arguments=""):
    return function(body, arguments).ops[-1]


def splats(graph, values):
    constants = {op.results[0]: op.attributes["values"] for op in graph.ops if op.name == "tosa.const"}
    return [(constants[value], str(value.type)) for value in values]


def opt(program, text, *flags):
    result = run_opt(program, text, ["--allow-unregistered-dialect", *flags], 60)
    assert result.outcome == "ok", result.stderr[:1500]
    return result.output


def structure(graph):
    """Equal for graphs that differ only in names, locations and where their constants stand."""

    def plain(value):
        return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else repr(value)

    def block(arguments, ops, results):
        for argument in arguments:
            names[argument] = next(numbers)
        described = []
        for op in ops:
            attributes = {key: plain(value) for key, value in op.attributes.items()}
            types = [str(result.type) for result in op.results]
            if op.name == "tosa.const":
                names[op.results[0]] = (attributes, types)
                continue
            regions = [block(region.arguments, region.ops, region.results) for region in op.regions]
            described.append((op.name, [names[value] for value in op.operands], attributes, types, regions))
            names.update((result, next(numbers)) for result in op.results)
        return [str(argument.type) for argument in arguments], described, [names[value] for value in results]

    names, numbers = {}, iter(range(10**9))
    return graph.name, block(graph.inputs, graph.ops, graph.outputs)
