"""Teach Numba the values and views that kernels use.

One implementation serves both targets: a value is an LLVM vector on the CPU and a scalar on the
GPU, and the same instructions apply to either.
"""

from stillscene.compute.lowering.arguments import at_column, open_arguments

__all__ = ["at_column", "open_arguments"]
