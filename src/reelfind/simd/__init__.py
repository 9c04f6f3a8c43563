"""Vector arithmetic for kernels, where a loop that Numba vectorises by itself is several times slower."""
