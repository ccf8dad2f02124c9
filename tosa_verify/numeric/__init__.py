"""What the numpy kernels of ops are written with. It shares no formula with `ops`."""
