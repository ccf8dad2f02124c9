"""What the symbolic meanings of ops are written with, and `elaborate`, which gives an op its meaning."""
