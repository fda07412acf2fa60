"""Kernels: plain loops that numba compiles, and the vectors and array types that they use."""
