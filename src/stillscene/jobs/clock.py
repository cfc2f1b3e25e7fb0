"""When a recording began, as given by the user or read from its name."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

from stillscene.io import InputError
from stillscene.parameters import Parameters, parameter

_TIME_CODES = dict.fromkeys("ymdHIMS", r"\d\d") | {
    "Y": r"\d{4}",
    "j": r"\d{3}",
    "f": r"\d{1,6}",
    "b": "[A-Za-z]{3}",
    "p": "[AaPp][Mm]",
    "z": r"(?:Z|[+-]\d\d:?\d\d)",
}


@dataclass(frozen=True, kw_only=True)
class ClockSettings(Parameters):
    """Time."""

    fps: float | None = parameter(
        None,
        "Frames a second of input without timestamps; otherwise its header's rate, or else 25.",
        low=1e-6,
        high=1e6,
    )
    start_time: str | None = parameter(
        None, "Wall-clock time of the first frame, such as 2026-03-01T14:30:00+01:00."
    )
    time_pattern: str | None = parameter(
        None, "Read that time from the input's name, with strptime codes such as %Y%m%d_%H%M%S."
    )

    def __post_init__(self) -> None:
        given: Any = self.start_time
        if isinstance(given, date):
            object.__setattr__(self, "start_time", given.isoformat())
        super().__post_init__()
        if self.start_time is not None and self.time_pattern is not None:
            raise ValueError("Give start_time or time_pattern, not both.")
        if self.time_pattern is not None:
            _time_finder(self.time_pattern)
        if self.start_time is not None:
            try:
                datetime.fromisoformat(self.start_time)
            except ValueError:
                raise ValueError(
                    f"start_time must be like '2026-03-01 14:30:00', not {self.start_time!r}. "
                    "To read it from the input's name, use time_pattern; to skip footage, start."
                ) from None

    def start_of(self, path: Path) -> datetime | None:
        """Return the wall-clock time at which a recording starts, if the settings give one."""
        if self.time_pattern is None:
            return None if self.start_time is None else datetime.fromisoformat(self.start_time)
        # A pattern with slashes reaches into the names of the folders above.
        name = "/".join(path.absolute().parts[-1 - self.time_pattern.count("/") :])
        for match in _time_finder(self.time_pattern).finditer(name):
            try:
                return datetime.strptime(match[1], self.time_pattern)
            except ValueError:
                continue
        raise InputError(f"{path}: the name holds no time of the form {self.time_pattern}")


def _time_finder(pattern: str) -> re.Pattern[str]:
    """Return an expression whose first group is each part of a name that may fit the pattern."""
    pieces = re.split("%(.?)", pattern)
    codes = pieces[1::2]
    if not set(codes) <= set(_TIME_CODES) or len(set(codes)) < len(codes):
        known = " ".join(f"%{code}" for code in _TIME_CODES)
        raise ValueError(f"time_pattern may hold each of {known} once, unlike {pattern!r}.")
    if not {"Y", "y"} & set(codes):
        raise ValueError(f"time_pattern must include the year, as %Y or %y, unlike {pattern!r}.")
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = [_TIME_CODES[code] for code in codes]
    return re.compile(rf"(?<!\d)(?=({''.join(pieces)}))")
