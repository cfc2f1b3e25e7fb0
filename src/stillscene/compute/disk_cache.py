"""Keep compiled functions on disk. Whatever is wrong there costs a compilation, and no more."""

import functools
import hashlib
import logging
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, NullCache
from numba.core.serialize import dumps

from stillscene.compute.fingerprint import fingerprint

_TOLD = "STILLSCENE_TOLD_OF_CACHE"  # in the environment, so that child processes know it too
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class DiskCache(NullCache):  # type: ignore[misc]
    """Takes the place of the cache that Numba gives a function with `cache=True`.

    Parameters
    ----------
    function
        The function that is compiled.
    backend
        Numba's cache class for the target. It finds the folder, and serialises compiled code.
    """

    def __init__(self, function: Callable[..., Any], backend: type = FunctionCache) -> None:
        self._function, self._backend = function, backend

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled function, or None."""
        return self._cache.load_overload(signature, context) if self._cache else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store the compiled function, if that is possible."""
        try:
            if self._cache:
                self._cache.save_overload(signature, compiled)
        except OSError as error:
            _tell_once(f"{self._cache.cache_path}: {error.strerror}")

    @functools.cached_property
    def _cache(self) -> Any:
        if not has_cache_folder():
            return None
        cache = self._backend(has_cache_folder)  # Any function of this file gives its folder.
        cache._cache_file = _Entries(Path(cache.cache_path), self._function)
        return cache


def has_cache_folder() -> bool:
    """Tell whether Numba finds a folder that it can write to. If not, tell the user too."""
    try:
        FunctionCache(has_cache_folder)
    except RuntimeError:
        _tell_once("no cache folder is writable")
        return False
    return True


def _tell_once(reason: str) -> None:
    if _TOLD not in os.environ:
        os.environ[_TOLD] = "1"
        logging.getLogger("stillscene").warning(
            "stillscene: Kernels will be compiled again on every run (%s). "
            "To keep them, set NUMBA_CACHE_DIR to a writable folder.",
            reason,
        )


class _Entries:
    """A file for each compiled form of a function: a checksum, then the pickle.

    Numba's own files have no checksum, and LLVM aborts on damaged object code. A file that is half
    written fails its checksum too, so processes need no lock.
    """

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self._folder, self._function = folder, function

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            stored = self._path(key).read_bytes()
            checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(data).digest() == checksum:
                return pickle.loads(data)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        data = dumps(compiled)
        self._path(key).write_bytes(hashlib.sha256(data).digest() + data)

    def _path(self, key: Any) -> Path:
        return self._folder / f"{fingerprint(self._function, key)}.kernel"
