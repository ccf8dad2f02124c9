"""The lowerings of matmul, fully_connected and transpose in LLVM's TosaToLinalgNamed.cpp."""

from __future__ import annotations

from itertools import permutations

from tosa_verify import RuleBuilder, Tensor, linalg, rule, tensor, tosa
from tosa_verify.proofs.lowering import broadcast_bias, filled, result_sizes, zero_point_operands
from tosa_verify.proofs.operands import FLOAT_AND_QUANTISED, operands


@rule("linalg/matmul", cases=FLOAT_AND_QUANTISED)
def matmul(r: RuleBuilder, dtype: str, plain: bool = False) -> tuple[Tensor, Tensor]:
    """A batch_matmul onto zeros."""
    n, h, c, w = r.sizes("N H C W")
    a, b = r.tensor("a", [n, h, c], dtype), r.tensor("b", [n, c, w], dtype)
    a_zp, b_zp = r.zero_point("a_zp", dtype), r.zero_point("b_zp", dtype)
    source = tosa.matmul(a, b, a_zp=a_zp, b_zp=b_zp)

    zeros = filled(0, result_sizes(r, source, [a.shape[0], a.shape[1], b.shape[2]]), source.dtype)
    zero_points = zero_point_operands(r, dtype == "i8" and not plain, a_zp, b_zp)
    name = "quantized_batch_matmul" if zero_points else "batch_matmul"
    return source, linalg.named(name, [a, b, *zero_points], zeros)


@rule("linalg/matmul-plain-i8")
def matmul_plain_i8(r: RuleBuilder) -> tuple[Tensor, Tensor]:
    """LLVM 22 takes the plain named op for integers whose zero points are both 0."""
    source, lowered = matmul.function(r, "i8", plain=True)
    return source, lowered


@rule("linalg/fully_connected", cases=FLOAT_AND_QUANTISED)
def fully_connected(r: RuleBuilder, dtype: str) -> tuple[Tensor, Tensor]:
    """A matmul with the transposed weight, onto the broadcast bias."""
    n, ic, oc = r.sizes("N IC OC")
    op = operands(r, dtype, [n, ic], [oc, ic])
    source = tosa.fully_connected(op.input, op.weight, op.bias, **op.zero_points)

    weight = tosa.transpose(op.weight, [1, 0])
    init = broadcast_bias(op.bias, result_sizes(r, source, [op.input.shape[0], op.weight.shape[0]]))
    zero_points = zero_point_operands(r, dtype == "i8", op.input_zp, op.weight_zp)
    name = "quantized_matmul" if zero_points else "matmul"
    return source, linalg.named(name, [op.input, weight, *zero_points], init)


@rule("linalg/transpose", cases={"rank": (1, 2, 3, 4)})
def transpose(r: RuleBuilder, rank: int) -> tuple[list[Tensor], list[Tensor]]:
    """linalg.transpose into an empty tensor of the permuted sizes, for every permutation up to rank 4."""
    input = r.tensor("input", [r.integer(f"D{axis}", 1) for axis in range(rank)], "f32")
    sources, lowered = [], []
    for perms in permutations(range(rank)):
        sources.append(tosa.transpose(input, perms))
        init = tensor.empty([input.shape[axis] for axis in perms], input.dtype)
        lowered.append(linalg.transpose(input, init, perms))
    return sources, lowered
