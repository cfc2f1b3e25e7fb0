"""Other people's detectors: OpenCV's, BGSLibrary's, and any class with an ``apply`` method.

None of these libraries is a dependency. Each is imported only when one of its methods is asked for.
"""

import contextlib
import importlib.util
import pkgutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from stillscene.io.frames import Pixels
from stillscene.io.images import with_channels
from stillscene.parameters import unknown_name

# OpenCV's main methods, each with the property that holds its threshold on squared distance.
_THRESHOLDS = {"MOG2": "VarThreshold", "KNN": "Dist2Threshold"}
_BGSEGM = ("MOG", "GMG", "CNT", "GSOC", "LSBP")  # in the contrib wheels only
# What the bare word "bgslibrary" stands for. Any other class of pybgs can be named in full.
_BGSLIBRARY = ("FrameDifference", "SigmaDelta", "KDE", "LOBSTER", "SuBSENSE", "PAWCS")

LIBRARIES = {"opencv": "cv2", "bgslibrary": "pybgs"}
"""The prefix of each library's methods, and the module that it needs."""

_PACKAGES = {"opencv": "opencv-contrib-python-headless", "bgslibrary": "pybgs"}


def library_methods(name: str) -> list[str]:
    """Check a name such as ``opencv:MOG2``; expand a bare ``opencv`` to its installed methods."""
    library, _, member = name.partition(":")
    if importlib.util.find_spec(LIBRARIES[library]) is None:
        raise ValueError(f"{name} needs a package that is not installed: {_PACKAGES[library]}")
    module = importlib.import_module(LIBRARIES[library])
    if library == "opencv":
        usual = known = [*_THRESHOLDS, *(_BGSEGM if hasattr(module, "bgsegm") else ())]
    else:
        known = [key for key, value in vars(module).items() if hasattr(value, "apply")]
        usual = [key for key in _BGSLIBRARY if key in known]
    chosen = [key for key in known if key.lower() == member.lower()] if member else usual
    if not chosen:
        raise ValueError(unknown_name(f"{library} method", member, known))
    return [f"{library}:{key}" for key in chosen]


def has_threshold(name: str) -> bool:
    """Tell whether a peer's threshold can be moved."""
    library, _, member = name.partition(":")
    return library == "opencv" and member in _THRESHOLDS


class Peer:
    """A detector of another library, or the user's class, at `factor` times its usual threshold."""

    def __init__(self, name: str, options: dict[str, Any], factor: float, threads: int) -> None:
        library, _, member = name.partition(":")
        self._wants_bgr = library in LIBRARIES
        if library == "opencv":
            self._detector = _from_opencv(member, options, factor, threads)
        elif library == "bgslibrary":
            # Each class writes its defaults to ./config, or takes the settings that it finds there.
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                Path("config").mkdir()
                self._detector = pkgutil.resolve_name(f"pybgs:{member}")(**options)
        else:
            self._detector = pkgutil.resolve_name(name)(**options)

    def prepare(self, frame: Pixels) -> Pixels:
        """Return the frame as the detector expects it; a copy, since some write into it."""
        return (with_channels(frame, 3)[..., ::-1] if self._wants_bgr else frame).copy()

    def apply(self, prepared: Pixels) -> Pixels:
        """Return an HxW uint8 mask."""
        answer = self._detector.apply(prepared)
        if self._wants_bgr and (answer is None or not answer.size):  # it is still training
            return np.zeros(prepared.shape[:2], np.uint8)
        mask: Pixels = np.asarray(answer)
        if mask.dtype == bool:
            mask = mask * np.uint8(255)
        if mask.dtype != np.uint8 or mask.ndim not in (2, 3):
            raise TypeError(f"apply must return a uint8 or bool mask, not {mask.dtype}{mask.shape}")
        return mask if mask.ndim == 2 else mask[..., 0]


def _from_opencv(member: str, options: dict[str, Any], factor: float, threads: int) -> Any:
    import cv2

    cv2.setNumThreads(threads)
    home = cv2.bgsegm if member in _BGSEGM else cv2
    detector = getattr(home, f"createBackgroundSubtractor{member}")(**options)
    if threshold := _THRESHOLDS.get(member):
        usual = getattr(detector, f"get{threshold}")()
        getattr(detector, f"set{threshold}")(usual * factor**2)
    return detector
