"""Find what moves in fixed-camera video.

Public names load on first use, so that importing the package costs no time. Type checkers and
editors find them in ``__init__.pyi``.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_HOMES = {
    "BackgroundSubtractor": "opencv",
    "Histogram": "models.meanshift.histogram",
    "Result": "subtractor",
    "Sighting": "subtractor",
    "Subtractor": "subtractor",
    "compare": "evaluation.comparison",
    "detect": "jobs.api",
    "evaluate": "evaluation.scoring",
    "evaluate_tracks": "jobs.track_scoring",
    "inspect": "jobs.inspect",
    "load": "subtractor",
    "methods": "models",
    "read": "io",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stillscene' has no attribute {name!r}")
    return getattr(import_module(f"stillscene.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
