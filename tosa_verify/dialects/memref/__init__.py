"""Buffers: `memref`, `bufferization`, and Linalg on memrefs.

These ops have no meanings of their own. `translation` turns a function that has them into one on tensors, before
the prover or the executor sees it. Read `views` first.
"""

from __future__ import annotations

from tosa_verify.ir import ElementType, Graph, Op, OpaqueType, Value

# How the names of such ops start, as they are written.
BUFFER_OPS = ("memref.", "bufferization.", "affine.load", "affine.store")

# The reader's form of any Linalg op that writes to memrefs. Its region takes the contents of each operand, and
# yields the new contents of the last ones.
LINALG_ON_BUFFERS = "linalg.on_buffers"

# The attributes of a `tensor.empty` in a function that is compared with one on buffers. Bufferisation makes a new
# buffer of each, so it promises no more than unwritten memory does.
UNWRITTEN_MEMORY = {"in_memory": True}

# The ops that have a translation, each with the attributes that it may have.
TRANSLATED: dict[str, tuple[str, ...]] = {
    "memref.alloc": ("alignment",),
    "memref.alloca": ("alignment",),
    "memref.dealloc": (),
    # The reader gives it the global's alignment, and its elements as an operand.
    "memref.get_global": ("global", "alignment"),
    "memref.cast": (),
    "memref.subview": ("offsets", "sizes", "strides"),
    "memref.collapse_shape": ("reassociation",),
    "memref.expand_shape": ("reassociation", "output_shape"),
    "memref.dim": (),
    "memref.load": (),
    "memref.store": (),
    "memref.copy": (),
    "bufferization.clone": (),
    "bufferization.to_buffer": ("read_only",),
    "bufferization.to_tensor": ("restrict", "writable"),
    "bufferization.materialize_in_destination": ("restrict", "writable"),
    LINALG_ON_BUFFERS: (),
}


def is_buffer(value: Value) -> bool:
    """Whether it is a memref of any kind, modelled or not."""
    return isinstance(value.type, OpaqueType) and value.type.text.startswith("memref<")


def is_written_for_buffers(op: Op) -> bool:
    if op.name.startswith("linalg."):
        return (
            bool(op.operands) and not op.results and op.name != "linalg.yield" and is_buffer(op.operands[-1])
        )
    return op.name.startswith(BUFFER_OPS)


def may_return_its_stack(graph: Graph) -> bool:
    gives_memory = not all(isinstance(value.type, ElementType) for value in graph.outputs)
    return gives_memory and any(inner.name == "memref.alloca" for op in graph.ops for inner in op.walk())


def has_buffers(graph: Graph) -> bool:
    ops = (inner for op in graph.ops for inner in op.walk())
    return any(map(is_buffer, (*graph.inputs, *graph.outputs))) or any(op.name in TRANSLATED for op in ops)
