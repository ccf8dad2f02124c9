"""Integer programs with empty tensors, calls and undefined runs, judged by their own interpreter."""
