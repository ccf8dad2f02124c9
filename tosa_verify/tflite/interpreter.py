"""Runs a model on LiteRT's reference kernels."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.tflite.model import Array
from tosa_verify.tflite.schema import litert


class Refused(Exception):
    """LiteRT does not run this model on these inputs."""


def interpret(data: bytes, inputs: Sequence[Array]) -> list[Array]:
    """The outputs of the model whose file holds `data`. Some kernels abort, so call it in a worker process."""
    module = litert("interpreter")
    try:
        interpreter = module.Interpreter(
            model_content=data, experimental_op_resolver_type=module.OpResolverType.BUILTIN_REF, num_threads=1
        )
        slots = [each["index"] for each in interpreter.get_input_details()]
        for slot, array in zip(slots, inputs, strict=True):
            interpreter.resize_tensor_input(slot, array.shape)
        interpreter.allocate_tensors()
        for slot, array in zip(slots, inputs, strict=True):
            interpreter.set_tensor(slot, array)
        interpreter.invoke()
        return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]
    except (RuntimeError, ValueError) as error:
        raise Refused(str(error).strip()) from None
