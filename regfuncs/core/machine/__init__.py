"""The toolkit that kernels are written with: the compiler, raw pointers, vectors and double-doubles."""
