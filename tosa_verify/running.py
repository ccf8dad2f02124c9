"""What the spec says that a program computes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tosa_verify.dialects.memref import has_buffers
from tosa_verify.dialects.memref.translation import for_a_run
from tosa_verify.errors import InputError, Location
from tosa_verify.executor import UndefinedResult, execute, infer_shapes
from tosa_verify.ir import ElementType, Graph, IllegalOp, OpFault, Spec, TensorType, UnsupportedOp, Value
from tosa_verify.ir.microscaling import NARROW_TYPES, has_narrow_floats, held_as, nearest
from tosa_verify.ir.spec import VERSIONS, chosen_version
from tosa_verify.mlir import read_text
from tosa_verify.mlir.blobs import holding_blobs
from tosa_verify.mlir.reader import parse_chunks
from tosa_verify.search.inlining import with_calls_inlined
from tosa_verify.symbolic.graphs import with_constant_arguments
from tosa_verify.tflite import is_tflite_file

if TYPE_CHECKING:
    from tosa_verify.rules.python_files import DialectSource
# For the tool that turns bytecode into text. The only limit is `run --timeout`, which ends the whole run.
_NO_TIME_LIMIT = 1e6


class UnsupportedProgram(InputError):
    """The program may be valid, but it holds an op, an attribute or a type that is not modelled."""


def _unsupported(fault: UnsupportedOp) -> UnsupportedProgram:
    return UnsupportedProgram(f"{fault.op.label} is unsupported: {fault.reason}", fault.op.location)


def run(
    file: str | Path,
    inputs: Sequence[NDArray[Any] | str | Path],
    *,
    function: str | None = None,
    spec: str | None = None,
    opt: str | Path | None = None,
    any_types: bool = False,
    dialects: Sequence[DialectSource] = (),
) -> list[NDArray[Any]]:
    """The results of a function of the MLIR `file` on `inputs`, which are arrays or `.npy` files.

    Without `function`, that is the file's only function or else `main`. Raises InputError for anything
    that keeps the program from running, such as a broken ERROR_IF or REQUIRE. `opt` is an `mlir-opt`, to read
    bytecode with. With `any_types`, ops may have element types that the specification does not list for them.
    `dialects` define ops of your own, as for `check`. Without `spec`, the version of the specification is 1.0,
    or a later one that the file states. A `.tflite` file is run as LiteRT's reference kernels do it.
    """
    return run_and_name_version(file, inputs, function, spec, opt, any_types, dialects)[0]


def run_and_name_version(
    file: str | Path,
    inputs: Sequence[NDArray[Any] | str | Path],
    function: str | None,
    spec: str | None,
    opt: str | Path | None,
    any_types: bool,
    dialects: Sequence[DialectSource],
) -> tuple[list[NDArray[Any]], str]:
    """What `run` gives, and the version of the specification that it followed."""
    Spec(chosen_version(spec))  # an unknown version is reported before the file is read
    if is_tflite_file(file):
        if function is not None or dialects:
            raise InputError("--function and --dialect do not apply to a TFLite model")
        return _run_model(file, inputs), chosen_version(spec)
    graph = _choose_function(file, function, opt)
    try:
        graph = for_a_run(graph) if has_buffers(graph) else graph
    except UnsupportedOp as fault:
        raise _unsupported(fault) from None
    edition = Spec(spec := chosen_version(spec, graph.spec))
    arrays = _input_arrays(graph, inputs)
    graph = with_known_integers(graph, {n: array for n, array in enumerate(arrays) if not array.shape})
    if has_narrow_floats(graph):
        from tosa_verify.dialects.arith.narrow_floats import for_a_run_on_codes

        graph, arrays = for_a_run_on_codes(graph, arrays)
    if dialects:
        from tosa_verify.expansion import expand
        from tosa_verify.rules.python_files import load_dialects

        graph = expand(graph, [array.shape for array in arrays], edition, load_dialects(dialects)).graph
    try:
        return execute(graph, arrays, edition, strict_types=not any_types, whole_powers=any_types), spec
    except UnsupportedOp as fault:
        raise _unsupported(fault) from None
    except UndefinedResult as fault:
        message = f"{fault.op.label} has no defined result on these inputs. Required: {fault.reason}"
        raise InputError(message, fault.op.location) from None
    except IllegalOp as fault:
        message = f"{fault.op.label} is invalid under spec {spec}. Required: {fault.reason}"
        raise InputError(
            message + _way_out(graph, arrays, edition, not any_types), fault.op.location
        ) from None


def with_known_integers(graph: Graph, scalars: Mapping[int, NDArray[Any]]) -> Graph:
    """A run is planned before it starts, so an integer argument that may give a size is made a constant.

    `scalars` has inputs by position. One that is not of its argument's type is left for the run to refuse.
    """
    constants = {}
    for position, value in enumerate(graph.inputs):
        kind, given = value.type, scalars.get(position)
        if given is None or not (isinstance(kind, ElementType) and kind.is_signless):
            continue
        if given.dtype.kind in "biu" and kind.limits[0] <= int(given) <= kind.limits[1]:
            constants[position] = int(given)
    return with_constant_arguments(graph, constants)


def _run_model(file: str | Path, inputs: Sequence[NDArray[Any] | str | Path]) -> list[NDArray[Any]]:
    from tosa_verify.dialects.tflite.graphs import NoMeaning, declared_type, model_graph
    from tosa_verify.tflite.reader import read_model

    model, place = read_model(file), Location(str(file), 0)
    signature = Graph("main", tuple(Value(declared_type(tensor)) for tensor in model.inputs), (), (), place)
    arrays = _input_arrays(signature, inputs)
    shapes = [array.shape for array in arrays]
    infer_shapes(signature, shapes, Spec())  # refuses a shape that the model does not declare
    try:
        return execute(model_graph(model, shapes).graph, arrays, Spec())
    except NoMeaning as error:
        raise (InputError if error.is_invalid else UnsupportedProgram)(str(error), place) from None
    except OpFault as fault:
        raise InputError(
            f"{fault.op.label} has no result on these inputs. Required: {fault.reason}", place
        ) from None


def _input_arrays(graph: Graph, inputs: Sequence[NDArray[Any] | str | Path]) -> list[NDArray[Any]]:
    if len(inputs) != len(graph.inputs):
        types = ", ".join(str(value.type) for value in graph.inputs)
        wanted = f"{len(graph.inputs)} input{'s' * (len(graph.inputs) != 1)} ({types})"
        raise InputError(f"@{graph.name} takes {wanted}, but got {len(inputs)}", graph.location)
    return [_input_array(graph, position, given) for position, given in enumerate(inputs)]


def _choose_function(file: str | Path, name: str | None, opt: str | Path | None) -> Graph:
    with holding_blobs():
        chunks = parse_chunks(*read_text(file, opt, timeout=_NO_TIME_LIMIT))
    unreadable = [chunk for chunk in chunks if isinstance(chunk, InputError)]
    modules = [chunk for chunk in chunks if not isinstance(chunk, InputError)]
    homes = {graph: module for module in modules for graph in module.functions.values()}
    graphs = list(homes)
    if name is None and len(graphs) == 1 and not unreadable:
        return graphs[0]
    wanted = "main" if name is None else name.removeprefix("@")
    matches = [graph for graph in graphs if graph.name == wanted]
    if len(matches) == 1:
        return with_calls_inlined(matches[0], homes[matches[0]])
    if matches:
        raise InputError(f"{len(matches)} parts of the file have a function @{wanted}", matches[1].location)
    if unreadable:
        raise unreadable[0]
    names = ", ".join(graph.name for graph in graphs)
    raise InputError(f"{file} has no function @{wanted}; choose one with --function: {names}")


def _input_array(graph: Graph, position: int, given: NDArray[Any] | str | Path) -> NDArray[Any]:
    from_file = isinstance(given, str | Path)
    array = _load(given) if isinstance(given, str | Path) else np.asarray(given)
    declared = graph.inputs[position].type
    name = f"input {position} of @{graph.name} is {declared}"
    element = declared.element if isinstance(declared, TensorType) else declared
    if not isinstance(element, ElementType) or held_as(element).kind == "other":
        raise UnsupportedProgram(f"{name}, which is not modelled", graph.location)
    if array.dtype.newbyteorder("=") != (wanted := held_as(element).dtype):
        source = given if from_file else "the array"
        raise InputError(f"{name} and needs {wanted}, but {source} holds {array.dtype}", graph.location)
    return nearest(array, element.name) if element.name in NARROW_TYPES else array


def _load(path: str | Path) -> NDArray[Any]:
    """Mapped, not read, so that a tensor beyond the executor's limit is refused before it takes memory."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, OverflowError, SyntaxError, TypeError, TokenError) as error:
        raise InputError(f"{path} is not a complete .npy file of numbers: {error}") from None


def _way_out(graph: Graph, arrays: Sequence[NDArray[Any]], current: Spec, strict_types: bool) -> str:
    """A sentence that names the option under which an invalid program would run, if there is one."""

    def is_valid(spec: Spec, strict: bool) -> bool:
        try:
            infer_shapes(graph, [array.shape for array in arrays], spec, strict_types=strict)
        except OpFault:
            return False
        return True

    if is_valid(current, strict_types):  # so the fault is in the values
        return ""
    others = [version for version in reversed(VERSIONS) if is_valid(Spec(version), strict_types)]
    hints = [f". The program is valid under spec {version}: try --spec {version}" for version in others[:1]]
    if is_valid(current, False):
        hints.append(". To run it beyond the specification's type tables, add --any-types")
    return "".join(hints)
