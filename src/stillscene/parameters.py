"""Parameters, each declared once with its default, range, unit and meaning.

Validation, command-line flags, settings files and the reference page all read these declarations.
"""

import dataclasses
import functools
import numbers
import os
import types
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from stillscene.hints import correction, option_hint

T = TypeVar("T")


def parameter(
    default: T, meaning: str, *, unit: str = "", low: float | None = None, high: float | None = None
) -> T:
    """Declare a field of a `Parameters` dataclass; `low` and `high` are inclusive."""
    about = {"meaning": meaning, "unit": unit, "low": low, "high": high}
    return dataclasses.field(default=default, metadata=about)


@dataclass(frozen=True)
class Parameter:
    """One declaration. `type` may be a scalar type, a `Literal`, a tuple, or a union of these."""

    name: str
    type: Any
    default: Any
    meaning: str
    unit: str
    low: float | None
    high: float | None

    def check(self, value: object) -> Any:
        """Return the value as a plain Python object, or raise `TypeError` or `ValueError`."""
        value = value.tolist() if hasattr(value, "tolist") else value  # from NumPy
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        try:
            value = _conform(value, self.type)
        except TypeError:
            named = isinstance(value, str) and "'" in self.accepts
            error = ValueError if named else TypeError
            raise error(f"{self.name} must be {self.accepts}, not {value!r}") from None
        for number in value if isinstance(value, tuple) else (value,):
            if isinstance(number, int | float) and not self._in_range(number):
                raise ValueError(f"{self.name} must be {self.range or 'a number'}, not {value!r}")
        return value

    @property
    def accepts(self) -> str:
        """The type, in words."""
        return _describe(self.type)

    @property
    def range(self) -> str:
        """The limits, in words; empty if there are none."""
        if self.low is not None and self.high is not None:
            return f"from {self.low:g} to {self.high:g}"
        if self.low is not None:
            return f"at least {self.low:g}"
        return "" if self.high is None else f"at most {self.high:g}"

    def _in_range(self, number: float) -> bool:
        low = -float("inf") if self.low is None else self.low
        high = float("inf") if self.high is None else self.high
        return low <= number <= high  # false for NaN


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Base of frozen dataclasses whose fields are declared with `parameter`."""

    def __post_init__(self) -> None:
        for name, declared in declarations(type(self)).items():
            object.__setattr__(self, name, declared.check(getattr(self, name)))

    @classmethod
    def pick(cls, options: Mapping[str, Any]) -> Self:
        """Build from those options that this class declares, ignoring the others."""
        return cls(**{name: options[name] for name in declarations(cls) if name in options})


def declarations(group: type[Parameters]) -> dict[str, Parameter]:
    """Return the parameters of a `Parameters` class by name, in the order declared."""
    return _declarations(cast(Any, group))


@functools.cache
def _declarations(group: Any) -> dict[str, Parameter]:
    hints = get_type_hints(group)
    return {
        field.name: Parameter(field.name, hints[field.name], field.default, **field.metadata)
        for field in dataclasses.fields(group)
    }


def unknown_name(kind: str, name: str, known: Iterable[str], owners: Sequence[str] = ()) -> str:
    """Return the message for a name that is not among `known`, with a hint if there is one.

    `owners` are the methods that do have an option of this name.
    """
    known = list(known)
    is_option = kind.endswith(("option", "setting"))
    meant, remark = option_hint(name, known) if is_option else (correction(name, known), "")
    sentences = [f"Unknown {kind} {name!r}."]
    if meant:
        sentences.append(f"Did you mean {meant!r}{f' ({remark})' if remark else ''}?")
    elif remark:
        sentences.append(f"{remark.capitalize()}.")
    if owners:
        sentences.append(f"It belongs to other methods: {', '.join(owners)}.")
    return " ".join([*sentences, f"Choose from: {', '.join(known)}."])


_SCALARS: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "text"),
    types.NoneType: (types.NoneType, "None"),
}


def _conform(value: Any, kind: Any) -> Any:
    """Return `value` as the declared type, or raise `TypeError`."""
    origin, members = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        for member in members:
            try:
                return _conform(value, member)
            except TypeError:
                continue
    elif origin is Literal:
        if isinstance(value, str) and value in members:
            return value
    elif origin is tuple:
        if isinstance(value, tuple | list):
            members = members[:1] * len(value) if members[-1] is ... else members
            if len(members) == len(value):
                return tuple(map(_conform, value, members))
    elif isinstance(value, _SCALARS[kind][0]) and isinstance(value, bool) == (kind is bool):
        return None if value is None else kind(value)
    raise TypeError


def _describe(kind: Any) -> str:
    origin, members = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return " or ".join(map(_describe, members))
    if origin is Literal:
        return " or ".join(map(repr, members))
    if origin is tuple:
        count = "a list" if members[-1] is ... else f"{len(members)} values"
        return f"{count}, each {_describe(members[0])}"
    return _SCALARS[cast(type, kind)][1]
