"""Decorators that make Python functions into kernels, and the identity of a compiled one."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

from stillscene.compute.disk_cache import DiskCache
from stillscene.compute.fingerprint import fingerprint
from stillscene.compute.layout import Group

Function = TypeVar("Function", bound=Callable[..., Any])
Style = Literal["lockstep", "scalar", "row"]

JIT_OPTIONS = {"error_model": "numpy", "_nrt": False}
_STYLES: dict[Callable[..., Any], Style] = {}


def helper(function: Function) -> Function:
    """Let kernels call a function. It is inlined, and can still be called from Python."""
    # A wrapper for C would have the whole function compiled a second time.
    register_jitable(forceinline=True, no_cfunc_wrapper=True, **JIT_OPTIONS)(function)
    return function


def kernel(function: Function) -> Function:
    """Declare a kernel that runs for every pixel, in lockstep: see `compute.lanes`."""
    _STYLES[function] = "lockstep"
    return helper(function)


def scalar_kernel(function: Function) -> Function:
    """Declare a kernel that runs for one pixel at a time, on plain integers and floats.

    It may branch and loop freely, and is ten to thirty times slower on the CPU.
    """
    _STYLES[function] = "scalar"
    return helper(function)


def row_kernel(function: Function) -> Function:
    """Declare a kernel that runs once for each row, with views from the row's first pixel.

    It walks along the row with `view.near(0, x)` and `view.step`, or works on tables alone.
    """
    _STYLES[function] = "row"
    return helper(function)


def host_loop(function: Function, nogil: bool = False) -> Function:
    """Compile a function of NumPy arrays, for a short loop on the host that is about no pixel."""
    loop = njit(nogil=nogil, error_model="numpy")(function)
    loop._cache = DiskCache(function)
    return cast("Function", loop)


def host_helper(function: Function) -> Function:
    """Let a `host_loop` call a function, which may make arrays. Python can still call it too."""
    register_jitable(no_cfunc_wrapper=True, error_model="numpy")(function)
    return function


class Variant(NamedTuple):
    """A kernel together with the kinds of its arguments: the unit of compilation."""

    kernel: Callable[..., None]
    arguments: Group

    @property
    def style(self) -> Style:
        """How the kernel is driven."""
        if self.kernel not in _STYLES:
            raise TypeError(f"{self.kernel.__name__} is not declared as a kernel")
        return _STYLES[self.kernel]

    def register(self) -> tuple[int, str]:
        """Return a number that stands for this variant in compiled drivers, and a driver's name.

        Both change with anything that the kernel depends on.
        """
        digits = fingerprint(self.kernel, self.arguments, self.style)
        REGISTERED[int(digits, 16)] = self
        return int(digits, 16), f"{self.kernel.__name__}_{digits}"


REGISTERED: dict[int, Variant] = {}
