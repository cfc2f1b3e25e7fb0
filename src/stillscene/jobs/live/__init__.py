"""Watching live cameras. Each has threads of its own, so that none can hold up another."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from stillscene.jobs.live.camera import Camera, LiveSettings
from stillscene.jobs.live.reporting import Line, Reporter, Tally
from stillscene.jobs.live.watcher import Watcher

__all__ = ["Camera", "Line", "LiveSettings", "Tally", "check_names", "watch"]


def watch(
    cameras: Sequence[Camera],
    report: Callable[[Line], None],
    stop: threading.Event | None = None,
    note: Callable[[str], None] = lambda text: None,
) -> dict[str, Tally]:
    """Watch cameras, as `stillscene watch` does, until `stop` is set or Ctrl-C is pressed.

    Open events are then ended, and models are saved.

    Parameters
    ----------
    cameras
        What to watch, and how.
    report
        Called with each line, as a dictionary. Calls come from the cameras' threads, one at a
        time, so it should be quick. If it raises, watching stops and the error is raised here.
    stop
        Set it from any thread.
    note
        Called likewise with remarks for people.

    Returns
    -------
    dict
        Each camera's `Tally`, by name.
    """
    check_names(cameras)
    for camera in cameras:
        for folder in filter(None, (camera.live.state, camera.live.clips)):
            Path(folder).mkdir(parents=True, exist_ok=True)
    stopping = stop or threading.Event()
    one_at_a_time = threading.Lock()
    errors: list[Exception] = []

    def guarded(tell: Callable[..., None]) -> Callable[..., None]:
        def call(message: object) -> None:
            with one_at_a_time:
                try:
                    tell(message)
                except Exception as error:
                    errors.append(error)
                    stopping.set()

        return call

    reporters = [Reporter(camera, guarded(report), guarded(note)) for camera in cameras]
    watchers = [Watcher(each, stopping, alone=len(cameras) == 1) for each in reporters]
    try:
        for watcher in watchers:
            watcher.start()
        for watcher in watchers:
            while not watcher.done.wait(1):  # an endless wait cannot be interrupted on Windows
                pass
    except KeyboardInterrupt:
        pass
    finally:
        stopping.set()
        for watcher in watchers:
            if watcher.is_alive():
                watcher.join()
    if errors:
        raise errors[0]
    return {reporter.camera.name: reporter.tally for reporter in reporters}


def check_names(cameras: Sequence[Camera]) -> None:
    """Refuse an empty list of cameras, or one in which two could not be told apart."""
    if not cameras:
        raise ValueError("There is no camera to watch.")
    name, count = Counter(camera.name for camera in cameras).most_common(1)[0]
    if count > 1:
        raise ValueError(f"Two cameras are called {name!r}. Name them, as in NAME=ADDRESS.")
