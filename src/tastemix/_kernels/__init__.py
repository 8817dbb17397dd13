"""How kernels are compiled, and the vector type that they compute with."""
