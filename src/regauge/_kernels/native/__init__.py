"""The compiler, SIMD, LAPACK and threads: the only users of the insides of numba and OpenBLAS."""
