"""Models that are slow or fatal, for the tests of many recordings."""

import os
import signal
import time
from pathlib import Path

from crossing import FirstFrame


class Slow(FirstFrame):
    """Leaves time to interrupt it."""

    def learn(self, frame, mask, seconds):
        time.sleep(0.01)


class Fatal(FirstFrame):
    """Kills its process on a black frame; with $FUSE, only until that file has been used up.

    If the file says "parent", the process that started this one is killed instead.
    """

    def learn(self, frame, mask, seconds):
        if frame.get().any():
            return
        if "FUSE" in os.environ:
            fuse = Path(os.environ["FUSE"])
            if not fuse.exists():
                return
            victim = fuse.read_text()
            fuse.unlink()
            if victim == "parent":
                os.kill(os.getppid(), signal.SIGKILL)
                time.sleep(60)
        os.kill(os.getpid(), signal.SIGKILL)
