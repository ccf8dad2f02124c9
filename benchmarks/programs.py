"""Programs of a chosen size, in the syntax of LLVM 22."""

from __future__ import annotations

from functools import cache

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


def transformer(blocks: int, tokens: int = 32, width: int = 768, heads: int = 12) -> str:
    """Blocks of GPT-2's shape, as torch-mlir writes them. The weights are arguments."""

    def tensor(*shape: int) -> str:
        return f"tensor<{'x'.join(map(str, shape))}xf32>"

    f, depth = _Function(tensor(1, tokens, width), tensor(1, 1, tokens, tokens)), width // heads

    def weight(*shape: int) -> str:
        f.arguments.append(f"%arg{len(f.arguments)}")
        f.types[f.arguments[-1]] = tensor(*shape)
        return f.arguments[-1]

    @cache
    def constant(value: float, kind: str = tensor(1, 1, 1)) -> str:
        return f.op("const", attributes=f"values = dense<{value:.8e}> : {kind}", kind=kind)

    @cache
    def sizes(*values: int) -> str:
        content = f"values = dense<{list(values)}> : tensor<{len(values)}xindex>"
        return f.op("const_shape", attributes=content, kind=f"!tosa.shape<{len(values)}>")

    no_shift = f.op("const", attributes="values = dense<0> : tensor<1xi8>", kind="tensor<1xi8>")

    def mul(left: str, right: str) -> str:
        return f.op("mul", left, right, no_shift)

    def matmul(left: str, right: str, *shape: int) -> str:
        return f.op("matmul", left, right, *[constant(0, tensor(1))] * 2, kind=tensor(*shape))

    def reshape(value: str, *shape: int) -> str:
        return f.op("reshape", value, sizes(*shape), kind=tensor(*shape))

    def transpose(value: str, perms: str, *shape: int) -> str:
        return f.op("transpose", value, attributes=f"perms = array<i32: {perms}>", kind=tensor(*shape))

    def mean(value: str) -> str:
        total = f.op("reduce_sum", value, attributes="axis = 2 : i32", kind=tensor(1, tokens, 1))
        return mul(total, constant(1 / width))

    def normalised(value: str) -> str:
        centred = f.op("sub", value, mean(value))
        scale = f.op("rsqrt", f.op("add", mean(mul(centred, centred)), constant(1e-5)))
        return f.op("add", mul(mul(centred, scale), weight(1, 1, width)), weight(1, 1, width))

    def linear(value: str, before: int, after: int) -> str:
        rows = reshape(matmul(value, weight(1, before, after), 1, tokens, after), tokens, after)
        return reshape(f.op("add", rows, weight(1, after)), 1, tokens, after)

    def softmax(value: str) -> str:
        along = {"attributes": "axis = 3 : i32", "kind": tensor(1, heads, tokens, 1)}
        powers = f.op("exp", f.op("sub", value, f.op("reduce_max", value, **along)))
        return mul(powers, f.op("reciprocal", f.op("reduce_sum", powers, **along)))

    def attention(value: str) -> str:
        joined, parts = linear(value, width, 3 * width), []
        for start in range(0, 3 * width, width):
            part = f.op("slice", joined, sizes(0, 0, start), sizes(1, tokens, width), kind=f.types[value])
            parts.append(transpose(reshape(part, tokens, heads, depth), "1, 0, 2", heads, tokens, depth))
        keys = transpose(parts[1], "0, 2, 1", heads, depth, tokens)
        scores = reshape(matmul(parts[0], keys, heads, tokens, tokens), 1, heads, tokens, tokens)
        shares = softmax(f.op("add", mul(scores, constant(depth**-0.5, tensor(1, 1, 1, 1))), "%arg1"))
        mixed = matmul(reshape(shares, heads, tokens, tokens), parts[2], heads, tokens, depth)
        rows = reshape(transpose(mixed, "1, 0, 2", tokens, heads, depth), 1, tokens, width)
        return linear(rows, width, width)

    def gelu(value: str) -> str:
        inner = f.op("add", value, mul(mul(mul(value, value), value), constant(0.044715)))
        gate = f.op("add", f.op("tanh", mul(inner, constant(0.7978846))), constant(1))
        return mul(mul(value, constant(0.5)), gate)

    value = "%arg0"
    for _ in range(blocks):
        value = f.op("add", attention(normalised(value)), value)
        hidden = gelu(linear(normalised(value), width, 4 * width))
        value = f.op("add", value, linear(hidden, 4 * width, width))
    return f.text(value)


def faulty_calls(count: int) -> tuple[str, str]:
    """A chain of calls, and the same with another op in the last callee."""
    kind = "tensor<4xi32>"

    def function(number: int, body: str) -> str:
        head = f"func.func {'private ' * (number > 0)}@f{number}(%x: {kind}) -> {kind}"
        return f"{head} {{\n  %y = {body} : ({kind}) -> {kind}\n  return %y : {kind}\n}}\n"

    callers = "".join(function(n, f"func.call @f{n + 1}(%x)") for n in range(count))
    right, wrong = (callers + function(count, f"tosa.{name} %x") for name in ("bitwise_not", "clz"))
    return right, wrong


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


def square_matmul(size: int) -> str:
    matrix = f"tensor<{size}x{size}xf32>"
    return f"""func.func @main(%a: {matrix}, %b: {matrix}, %c: {matrix}) -> {matrix} {{
  %r = linalg.matmul ins(%a, %b : {matrix}, {matrix}) outs(%c : {matrix}) -> {matrix}
  return %r : {matrix}
}}
"""


def tiling_script(names: str, sizes: list[int], loop: str) -> str:
    """A script for `--transform-interpreter` that tiles the ops with these quoted names by `for` or `forall`."""
    handle = "!transform.any_op"
    count = 2 if loop == "forall" else 1 + sum(map(bool, sizes))
    return f"""module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: {handle} {{transform.readonly}}) {{
    %ops = transform.structured.match ops{{[{names}]}} in %root : ({handle}) -> {handle}
    %made:{count} = transform.structured.tile_using_{loop} %ops tile_sizes {sizes}
      : ({handle}) -> ({", ".join([handle] * count)})
    transform.yield
  }}
}}
"""
