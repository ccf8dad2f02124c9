"""Elements of tensors as typed terms: bit vectors and IEEE floats, with poison and undefined behaviour."""
