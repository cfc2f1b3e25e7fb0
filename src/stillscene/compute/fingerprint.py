"""A digest of everything that Numba would compile into a function.

Numba's own cache key has only the function's file and closure. It misses an edit to a helper, or
to a constant, in any other file.
"""

import functools
import hashlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np

_VERSIONED = re.compile(r"(numpy|numba|stillscene\.compute)\b")
"""Modules that `_versions` stands for, and that are therefore not searched."""
_FIRST_VALUES: dict[tuple[Any, str], Any] = {}


def fingerprint(*values: Any) -> str:
    """Return hex digits that change with the values, and with all code and constants they reach.

    They are the same in every process.
    """
    search = _Search()
    while True:  # A module may be passed to a helper, whose names are found only afterwards.
        known = len(search.names)
        facts = [_versions(), search.describe(values)]
        for owner in search.reached:  # which grows meanwhile
            facts.append(search.describe(tuple(search.contents(owner))))
        if len(search.names) == known:
            return hashlib.sha256(repr(facts).encode()).hexdigest()[:15]


@functools.cache
def _versions() -> str:
    source = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))
    libraries = [library.__version__ for library in (llvmlite, numba, np)]
    return f"{hashlib.sha256(source).hexdigest()} {libraries} {sys.version_info}"


class _Search:
    """The functions, modules and classes reached so far, and the names that their code uses."""

    def __init__(self) -> None:
        self.reached: list[Any] = []
        self.names: set[str] = set()

    def describe(self, value: Any) -> str:
        """Return a value as text. Whatever has contents of its own is added to `reached`."""
        match value:
            case tuple():
                return f"{self.describe(type(value))}({','.join(map(self.describe, value))})"
            case set() | frozenset():
                return repr(sorted(map(self.describe, value)))
            case np.ndarray():
                return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
            case CodeType():
                self.names.update(_names(value))
                return _describe_code(value)
            case numba.types.Type():
                return self.describe((type(value), value.key))
            case ModuleType():
                return self._reach(value, value.__name__)
            case FunctionType() | type():
                return self._reach(value, f"{value.__module__}.{value.__qualname__}")
            case object(__wrapped__=function):  # as Numba's own decorators return
                return self.describe((function, getattr(value, "targetoptions", None)))
        return re.sub(r" at 0x\w+>", ">", repr(value))

    def contents(self, owner: Any) -> Iterator[Any]:
        """Yield what compiled code can take from a function, module or class."""
        if isinstance(owner, FunctionType):
            code = owner.__code__
            yield code, owner.__defaults__, tuple((owner.__kwdefaults__ or {}).items())
            read = {name: owner.__globals__.get(name) for name in _names(code)}
            cells = (cell.cell_contents for cell in owner.__closure__ or ())
            read.update(zip(code.co_freevars, cells, strict=True))
        else:
            read = {name: getattr(owner, name, None) for name in {"_fields", *self.names}}
        for name, value in sorted(read.items()):
            if value is not None:
                # A helper that this process has compiled keeps the value that it read then.
                yield name, value, _FIRST_VALUES.setdefault((owner, name), value)

    def _reach(self, owner: Any, name: str) -> str:
        if _VERSIONED.match(name):
            return name
        if owner not in self.reached:
            self.reached.append(owner)
        return f"{name}#{self.reached.index(owner)}"


@functools.cache
def _describe_code(code: CodeType) -> str:
    """Many kernels share helpers, and code reaches nothing that could change."""
    return _Search().describe((code.co_code, code.co_consts, code.co_names, code.co_varnames))


def _names(code: CodeType) -> Iterator[str]:
    """Yield what may name a global or an attribute, in some code and in the functions within it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif isinstance(constant, str) and constant.isidentifier():  # for `getattr`
            yield constant
