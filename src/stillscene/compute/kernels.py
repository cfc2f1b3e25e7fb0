"""Decorators that make Python functions into rules, and the identity of a compiled rule."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, Literal, NamedTuple, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

from stillscene.compute.layout import Group

Function = TypeVar("Function", bound=Callable[..., Any])
Style = Literal["lockstep", "scalar", "row"]

JIT_OPTIONS = {"error_model": "numpy", "_nrt": False}
_STYLES: dict[Callable[..., Any], Style] = {}


def helper(function: Function) -> Function:
    """Let rules call a function. It is inlined, and can still be called from Python."""
    # A wrapper for C would have the whole function compiled a second time.
    register_jitable(forceinline=True, no_cfunc_wrapper=True, **JIT_OPTIONS)(function)
    return function


def kernel(rule: Function) -> Function:
    """Declare a rule that runs for every pixel, in lockstep: see `compute.lanes`."""
    _STYLES[rule] = "lockstep"
    return helper(rule)


def scalar_kernel(rule: Function) -> Function:
    """Declare a rule that runs for one pixel at a time, on plain integers and floats.

    It may branch and loop freely, and is ten to thirty times slower on the CPU.
    """
    _STYLES[rule] = "scalar"
    return helper(rule)


def row_kernel(rule: Function) -> Function:
    """Declare a rule that runs once for each row, with views from the row's first pixel.

    It walks along the row with `view.near(0, x)` and `view.step`, or works on tables alone.
    """
    _STYLES[rule] = "row"
    return helper(rule)


def host_loop(function: Function) -> Function:
    """Compile a function of NumPy arrays, for a short loop on the host that is about no pixel."""
    return cast("Function", njit(cache=True, error_model="numpy")(function))


class Variant(NamedTuple):
    """A rule together with the kinds of its arguments: the unit of compilation."""

    rule: Callable[..., None]
    arguments: Group

    @property
    def style(self) -> Style:
        """How the rule is driven."""
        if self.rule not in _STYLES:
            raise TypeError(f"{self.rule.__name__} is not declared as a kernel")
        return _STYLES[self.rule]

    @property
    def name(self) -> str:
        """A name that is the same in every process."""
        identity = f"{self.rule.__module__}.{self.rule.__qualname__}{self.arguments}"
        return f"{self.rule.__name__}_{_digest(identity)}"

    def register(self) -> int:
        """Return a number that stands for this variant in compiled drivers.

        It changes with any source that the rule depends on. Numba's disk cache looks only at the
        driver's own file and closure, and would miss an edit to a helper.
        """
        key = int(_digest(self.name + self.style + _own_source() + _dependencies(self.rule)), 16)
        REGISTERED[key] = self
        return key


REGISTERED: dict[int, Variant] = {}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:15]


@functools.cache
def _own_source() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return _digest("".join(file.read_text("utf-8") for file in files))


@functools.cache
def _dependencies(rule: Callable[..., Any]) -> str:
    """Describe a rule, the helpers it calls and the constants they read."""
    functions, facts = [rule], set()
    for function in functions:
        code = function.__code__
        constants = [value for value in code.co_consts if not inspect.iscode(value)]
        facts.add(f"{code.co_name}{code.co_code!r}{code.co_names}{constants}")
        facts.add(f"{code.co_name}{function.__defaults__}")
        used = inspect.getclosurevars(function)
        for name, value in {**used.globals, **used.nonlocals}.items():
            if isinstance(value, FunctionType):
                functions += [value] * (value not in functions)
            elif isinstance(value, type):
                facts.add(f"{name}{getattr(value, '_fields', '')}")
            elif not inspect.ismodule(value):
                facts.add(f"{name}={value.tobytes() if hasattr(value, 'tobytes') else value!r}")
    return "".join(sorted(facts))
