"""What a comparison runs: each method, in each of its variants."""

import ast
import hashlib
import inspect
import pkgutil
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

from stillscene.evaluation.comparison import peers
from stillscene.models import methods
from stillscene.models.base import Method
from stillscene.subtractor import Subtractor

PUBLISHED: Final = "published"
REFINED: Final = "refined"
STANDARD_MEAN_SHIFT = "meanshift-standard"

_DECIDING_PACKAGES = ("compute", "imaging", "models", "scene", "subtractor")


@dataclass(frozen=True)
class Entry:
    """A method in one variant.

    Attributes
    ----------
    label, variant
        What tables call it.
    method, options
        What to run.
    ours
        Whether it runs in a `Subtractor`, and so has a score map and a known size.
    tunable
        Whether other thresholds are tried.
    code
        A digest of the code that makes its masks.
    """

    label: str
    variant: str
    method: str
    options: dict[str, Any] = field(hash=False)
    ours: bool
    tunable: bool
    code: str

    @property
    def slug(self) -> str:
        """A name for files."""
        return re.sub(r"[^\w.=+-]+", "_", self.label).strip("_") + "-" + self.variant


def choose_entries(names: Iterable[str], variants: Iterable[str]) -> list[Entry]:
    """Check the names of methods, and return their entries in order.

    A name is a built-in method, "all", "opencv", "bgslibrary", a member of those such as
    "opencv:MOG2", or "module:Class". Options may follow it, as in "kde(samples=20)".
    """
    labels = dict.fromkeys(label for name in _rejoin(names) for label in _expand(name))
    code, variants = _own_code(), list(dict.fromkeys(variants))
    entries = [entry for label in labels for entry in _entries(label, variants, code)]
    for entry in entries:
        if entry.ours:  # Find a mistyped method or option now, not an hour into the run.
            Subtractor(entry.method, **entry.options)
    return entries


def _entries(label: str, variants: list[str], code: str) -> list[Entry]:
    method, options = _parse(label)
    if method == STANDARD_MEAN_SHIFT:
        # Its modes are those of `meanshift`, so only its cost differs.
        options |= {"algorithm": "standard", "refine": False}
        return [Entry(label, PUBLISHED, "meanshift", options, True, False, code)]
    if (library := method.partition(":")[0]) in peers.LIBRARIES:
        tunable, version = peers.has_threshold(method), _version(peers.LIBRARIES[library])
        return [Entry(label, PUBLISHED, method, options, False, tunable, version)]
    is_model, user_code = _inspect_class(method) if ":" in method else (True, "")
    if not is_model:
        return [Entry(label, PUBLISHED, method, options, False, False, user_code)]
    if "refine" in options:
        raise ValueError(f"{label}: the variant decides refine; leave it out")
    code += user_code
    return [
        Entry(label, variant, method, options | {"refine": variant == REFINED}, True, True, code)
        for variant in variants
    ]


def _rejoin(names: Iterable[str]) -> list[str]:
    """Undo a split at the commas inside brackets, as a command line's list has had."""
    joined: list[str] = []
    for name in names:
        if joined and joined[-1].count("(") > joined[-1].count(")"):
            joined[-1] += f",{name}"
        else:
            joined.append(name.strip())
    return joined


def _expand(name: str) -> list[str]:
    method, bracket, rest = name.partition("(")
    if method == "all":
        found = [*methods(), STANDARD_MEAN_SHIFT]
    elif method.partition(":")[0] in peers.LIBRARIES:
        found = peers.library_methods(method)
    else:
        found = [method]
    return [each + bracket + rest for each in found]


def _parse(label: str) -> tuple[str, dict[str, Any]]:
    """Split ``name(option=value, ...)``. A value is a Python literal or a bare word."""
    method, bracket, rest = label.partition("(")
    words = {"true": True, "false": False, "none": None, "inf": float("inf")}
    try:
        call = ast.parse(f"method({rest if bracket else ')'}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError
        return method.strip(), {
            str(keyword.arg): words.get(keyword.value.id.lower(), keyword.value.id)
            if isinstance(keyword.value, ast.Name)
            else ast.literal_eval(keyword.value)
            for keyword in call.keywords
        }
    except (SyntaxError, ValueError):
        raise ValueError(f"Cannot read {label!r}; write it as name(option=value, ...)") from None


def _inspect_class(name: str) -> tuple[bool, str]:
    """Tell whether the user's class is a `Model`, and return a digest of its file."""
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code
        raise ValueError(f"Cannot load the method {name!r}: {error}") from error
    is_model = inspect.isclass(found) and issubclass(found, Method)
    if not is_model and not hasattr(found, "apply"):
        raise ValueError(f"{name} must be a subclass of Model, or a class with apply(frame)")
    file = getattr(inspect.getmodule(found), "__file__", None)
    return is_model, _digest([Path(file)] if file else [])


def _own_code() -> str:
    root = Path(__file__).parents[2]
    files = [file for name in _DECIDING_PACKAGES for file in (root / name).rglob("*")]
    return _digest(sorted(file for file in files if file.suffix in (".py", ".npz")))


def _version(module: str) -> str:
    return str(getattr(pkgutil.resolve_name(module), "__version__", ""))


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
