"""How many threads FFmpeg gets. It counts the cores itself, but overlooks a container's quota."""

import os

import loky

_AUTOMATIC = 0
_MOST_THREADS = 16  # FFmpeg's own limit for decoders


def codec_threads(wanted: int | None) -> int:
    """Return the thread count for a decoder, an encoder or a scaler."""
    if wanted:
        return wanted
    usable: int = loky.cpu_count()
    has_quota = hasattr(os, "sched_getaffinity") and usable < len(os.sched_getaffinity(0))
    return min(usable, _MOST_THREADS) if has_quota else _AUTOMATIC
