"""The translation of buffers against numpy's views, and against code that LLVM compiles and runs."""

import random

import numpy as np
import pytest

from benchmarks.executor import compile_and_run
from tosa_verify.dialects.memref.translation import on_tensors
from tosa_verify.executor import execute
from tosa_verify.ir import Spec
from tosa_verify.mlir.reader import parse

SHAPE = (4, 6, 4)
WHOLE = "4x6x4xi32"


def address(array):
    return array.__array_interface__["data"][0]


class Program:
    """Random ops on the views of two buffers. Each comes with a function that does the same to numpy's arrays."""

    def __init__(self, seed):
        self.random, self.lines, self.count = random.Random(seed), [], 0
        self.buffers = [np.zeros(SHAPE, np.int32) for _ in range(2)]
        self.views = {f"%b{n}": (array, array, f"memref<{WHOLE}>") for n, array in enumerate(self.buffers)}
        self.actions = self.block(14, depth=0)

    def define(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def index(self, number):
        return self.define(f"arith.constant {number} : index")

    def view(self, text, array, buffer, is_dense=False):
        sizes, offset = "".join(f"{size}x" for size in array.shape), (address(array) - address(buffer)) // 4
        layout = f", strided<{[stride // 4 for stride in array.strides]}, offset: {offset}>"
        declared = f"memref<{sizes}i32{'' if is_dense else layout}>"
        self.views[self.define(f"{text} {declared}")] = array, buffer, declared

    def pick(self):
        name = self.random.choice(list(self.views)[-5:])
        return name, *self.views[name]

    def element(self):
        name, array, _, declared = self.pick()
        at = tuple(map(self.random.randrange, array.shape))
        return f"{name}[{', '.join(map(self.index, at))}] : {declared}", array, at

    def subview(self, depth):
        name, array, buffer, declared = self.pick()
        runs = []
        for size in array.shape:
            stride = self.random.choice([1, 1, 2]) if size > 2 else 1
            count = self.random.randint(1 if runs else 2, (size - 1) // stride + 1)
            runs.append((self.random.randrange(size - (count - 1) * stride), count, stride))
        part = array[tuple(o if n == 1 else slice(o, o + (n - 1) * s + 1, s) for o, n, s in runs)]
        lists = " ".join(str(list(entries)) for entries in zip(*runs, strict=True))
        self.view(f"memref.subview {name}{lists} : {declared} to", part, buffer)

    def reshape(self, depth):
        name, array, buffer, declared = self.pick()
        axis, shape, is_dense = self.random.randrange(array.ndim), array.shape, "strided" not in declared

        def groups(rank):
            return [[n] for n in range(axis)] + [[axis, axis + 1]] + [[n] for n in range(axis + 2, rank)]

        if axis + 1 < array.ndim and array.strides[axis] == array.strides[axis + 1] * shape[axis + 1]:
            made = array.reshape(*shape[:axis], -1, *shape[axis + 2 :])
            text = f"memref.collapse_shape {name} {groups(array.ndim)}"
        elif shape[axis] % 2 == 0 and shape[axis] > 2:
            made = array.reshape(*shape[:axis], 2, -1, *shape[axis + 1 :])
            text = f"memref.expand_shape {name} {groups(made.ndim)} output_shape {list(made.shape)}"
        else:
            return
        self.view(f"{text} : {declared} into", made, buffer, is_dense)

    def move(self, depth):
        (source, old, there), (destination, new, here) = self.element(), self.element()
        loaded = self.define(f"memref.load {source}")
        self.lines.append(f"memref.store {self.define(f'arith.addi {loaded}, %c7 : i32')}, {destination}")
        return lambda: new.__setitem__(here, old[there] + 7)

    def in_place(self, depth):
        name, array, _, declared = self.pick()
        self.lines.append(
            f"linalg.add ins({name}, {name} : {declared}, {declared}) outs({name} : {declared})"
        )
        return lambda: np.add(array, array, out=array)

    def copy(self, depth):
        """Fills a view through a new buffer, which has held the view's elements and then one other."""
        name, array, _, declared = self.pick()
        dense = f"memref<{''.join(f'{size}x' for size in array.shape)}i32>"
        spare, at = self.define(f"memref.alloc() : {dense}"), tuple(map(self.random.randrange, array.shape))
        self.lines.append(f"memref.copy {name}, {spare} : {declared} to {dense}")
        self.lines.append(f"memref.store %c7, {spare}[{', '.join(map(self.index, at))}] : {dense}")
        self.lines.append(f"memref.copy {spare}, {name} : {dense} to {declared}")
        self.lines.append(f"memref.dealloc {spare} : {dense}")
        return lambda: array.__setitem__(at, 7)

    def region(self, depth):
        if depth == 2:
            return None
        trips, visible = self.random.randrange(3), dict(self.views)
        if self.random.random() < 0.5:
            bounds = f"{self.index(0)} to {self.index(trips)} step {self.index(1)}"
            self.lines.append(f"scf.for %i{self.count} = {bounds} {{")
        else:
            trips = min(trips, 1)
            self.lines.append(f"scf.if {self.define(f'arith.constant {trips} : i1')} {{")
        actions = self.block(4, depth + 1) * trips
        self.lines.append("}")
        self.views = visible
        return lambda: [action() for action in actions]

    def block(self, length, depth):
        kinds = [self.subview, self.reshape, self.reshape, self.move, self.in_place, self.copy, self.region]
        return [action for _ in range(length) if (action := self.random.choice(kinds)(depth))]

    def text(self):
        tensor, memref = f"tensor<{WHOLE}>", f"memref<{WHOLE}>"
        head = [f"module {{ func.func @main(%x0: {tensor}, %x1: {tensor}) -> ({tensor}, {tensor}) {{"]
        tail = []
        for n in range(2):
            head.append(f"%a{n} = bufferization.to_buffer %x{n} read_only : {tensor} to {memref}")
            head.append(f"%b{n} = memref.alloc() : {memref}")
            head.append(f"memref.copy %a{n}, %b{n} : {memref} to {memref}")
            tail.append(f"%r{n} = bufferization.to_tensor %b{n} restrict : {memref} to {tensor}")
        tail.append(f"return %r0, %r1 : {tensor}, {tensor} }}\n}}")
        return "\n".join([*head, "%c7 = arith.constant 7 : i32", *self.lines, *tail])


INPUTS = list(np.arange(2 * 96, dtype=np.int32).reshape(2, *SHAPE))


def translated_and_run(text):
    function = on_tensors(parse(text, "views.mlir").functions["main"])
    assert not function.faults and not function.overlaps
    return function.graph, execute(function.graph, INPUTS, Spec())


@pytest.mark.parametrize("seed", range(40))
def test_views_alias_as_numpys_do(seed):
    program = Program(seed)
    for buffer, given in zip(program.buffers, INPUTS, strict=True):
        buffer[...] = given
    for action in program.actions:
        action()
    np.testing.assert_array_equal(translated_and_run(program.text())[1], program.buffers)


@pytest.mark.parametrize("seed", range(4))
def test_views_alias_as_llvms_do(tool, seed):
    tool("mlir-runner-22")
    text = Program(seed).text()
    graph, results = translated_and_run(text)
    np.testing.assert_array_equal(results, compile_and_run(text, graph, INPUTS))
