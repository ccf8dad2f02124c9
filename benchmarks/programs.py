"""Programs of a chosen size, in the syntax of LLVM 22."""

from __future__ import annotations

import numpy as np


def transposed_convolution(size: int, channels: int) -> str:
    """A strided transposed convolution of a `size` x `size` x `channels` input."""
    output = f"tensor<1x{2 * size + 1}x{2 * size}x{channels}xf32>"
    operands = [
        f"tensor<1x{size}x{size}x{channels}xf32>",
        f"tensor<{channels}x3x3x{channels}xf32>",
        f"tensor<{channels}xf32>",
    ]
    return f"""func.func @main(%x: {operands[0]}, %w: {operands[1]}, %b: {operands[2]}) -> {output} {{
  %z = "tosa.const"() <{{values = dense<0.0> : tensor<1xf32>}}> : () -> tensor<1xf32>
  %y = tosa.transpose_conv2d %x, %w, %b, %z, %z {{acc_type = f32, out_pad = array<i64: 1, -1, -1, 0>,
    stride = array<i64: 2, 2>}} : ({", ".join(operands)}, tensor<1xf32>, tensor<1xf32>) -> {output}
  return %y : {output}
}}
"""


def network(layers: int, channels: int) -> str:
    """A quantised chain of conv2d and rescale. The layers differ in weights and zero points, so few proofs repeat."""
    chance = np.random.default_rng(0)
    image, wide = (f"tensor<1x8x8x{channels}x{element}>" for element in ("i8", "i32"))
    weight, bias = f"tensor<{channels}x3x3x{channels}xi8>", f"tensor<{channels}xi32>"
    lines = []

    def constant(name: str, text: object, kind: str) -> None:
        lines.append(f'%{name} = "tosa.const"() <{{values = dense<{text}> : {kind}}}> : () -> {kind}')

    constant("multiplier", 1 << 30, "tensor<1xi32>")
    constant("shift", 36 + (9 * channels).bit_length() // 2, "tensor<1xi8>")
    constant("none", 0, "tensor<1xi32>")
    constant("zero", 0, "tensor<1xi8>")
    for n in range(layers):
        constant(f"w{n}", f'"0x{chance.bytes(9 * channels * channels).hex()}"', weight)
        constant(f"b{n}", chance.integers(-99, 99, channels).tolist(), bias)
        constant(f"xz{n}", n % 23 - 11, "tensor<1xi8>")
        constant(f"wz{n}", n // 23 - 11, "tensor<1xi8>")
        lines.append(
            f"%sum{n} = tosa.conv2d %x{n}, %w{n}, %b{n}, %xz{n}, %wz{n} {{acc_type = i32, "
            "dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>} : "
            f"({image}, {weight}, {bias}, tensor<1xi8>, tensor<1xi8>) -> {wide}"
        )
        lines.append(
            f"%x{n + 1} = tosa.rescale %sum{n}, %multiplier, %shift, %none, %zero {{input_unsigned = false, "
            "output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true} : "
            f"({wide}, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> {image}"
        )
    body = "\n  ".join([*lines, f"return %x{layers} : {image}"])
    return f"func.func @main(%x0: {image}) -> {image} {{\n  {body}\n}}\n"


class _Function:
    def __init__(self, *arguments: str) -> None:
        self.types = {f"%arg{n}": kind for n, kind in enumerate(arguments)}
        self.arguments, self._lines = list(self.types), []

    def op(self, name: str, *operands: str, attributes: str = "", kind: str | None = None) -> str:
        """The result has the first operand's type unless `kind` says otherwise."""
        result = f"%{len(self._lines)}"
        self.types[result] = kind or self.types[operands[0]]
        signature = f"({', '.join(map(self.types.get, operands))}) -> {self.types[result]}"
        self._lines.append(f'{result} = "tosa.{name}"({", ".join(operands)}) {{{attributes}}} : {signature}')
        return result

    def text(self, result: str, name: str = "main") -> str:
        head = ", ".join(f"{argument}: {self.types[argument]}" for argument in self.arguments)
        body = "\n  ".join([*self._lines, f"return {result} : {self.types[result]}"])
        return f"func.func @{name}({head}) -> {self.types[result]} {{\n  {body}\n}}\n"


def transposed_chain(length: int, *, residual: bool = False, name: str = "main") -> str:
    """Elementwise ops between a transpose and its inverse, for `tosa-reduce-transposes`."""
    plain, swap = "tensor<3x5xf32>", "perms = array<i32: 1, 0>"
    function = _Function(plain)
    value = function.op("transpose", "%arg0", attributes=swap, kind="tensor<5x3xf32>")
    for n in range(length):
        step = function.op(("tanh", "abs", "exp")[n % 3], value)
        value = function.op("add", step, value) if residual else step
    return function.text(function.op("transpose", value, attributes=swap, kind=plain), name)


def nested_concats(inputs: int) -> str:
    """A concat of concats, for `canonicalize`."""
    function, axis = _Function(*["tensor<2x3xi32>"] * inputs), "axis = 0 : i32"
    pairs = zip(function.arguments[::2], function.arguments[1::2], strict=True)
    inner = [function.op("concat", *pair, attributes=axis, kind="tensor<4x3xi32>") for pair in pairs]
    return function.text(function.op("concat", *inner, attributes=axis, kind=f"tensor<{2 * inputs}x3xi32>"))


def idle_adds(count: int, *, dynamic: bool = False) -> str:
    """Each step adds 0, for `canonicalize`. With `dynamic`, each also takes an argument of dynamic size."""
    function = _Function(*["tensor<?x?xi32>"] * (count + 1) if dynamic else ["tensor<4x4xi32>"] * 2)
    single = "tensor<1x1xi32>"
    zero = function.op("const", attributes=f"values = dense<0> : {single}", kind=single)
    value = function.op("bitwise_not", "%arg0")
    for n in range(count):
        value = function.op("bitwise_xor", function.op("add", value, zero), f"%arg{1 + n * dynamic}")
    return function.text(value)
