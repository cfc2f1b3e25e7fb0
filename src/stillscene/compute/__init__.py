"""The only package that knows about tiles, threads and CUDA.

A kernel is a Python function about one pixel, written with the operations in `compute.lanes`. A
`Grid` holds the buffers and runs kernels over them, on vector units or on a GPU.
"""

from stillscene.compute.base import DeviceError
from stillscene.compute.buffers import Buffer
from stillscene.compute.device import open_device
from stillscene.compute.grid import Grid
from stillscene.compute.kernels import (
    helper,
    host_helper,
    host_loop,
    kernel,
    row_kernel,
    scalar_kernel,
)
from stillscene.compute.views import View

__all__ = [
    "Buffer",
    "DeviceError",
    "Grid",
    "View",
    "helper",
    "host_helper",
    "host_loop",
    "kernel",
    "open_device",
    "row_kernel",
    "scalar_kernel",
]
