"""How the detection of one recording went: what `detect` returns, and run.json holds."""

from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from stillscene import __version__
from stillscene.io import Gap, Recording
from stillscene.objects.events import Event


@dataclass
class Report:
    """The outcome of `detect`.

    Attributes
    ----------
    input, out : Path
        The recording, and the folder of results.
    settings : dict
        Every setting, defaults included.
    status : {"complete", "partial", "failed"}
        Partial if there are gaps, or the run was interrupted.
    finished : bool
        False while the run lasts, and so also in the run.json of one that was killed.
    error : str or None
        Why the run stopped early.
    frames, objects : int
        How many frames were examined and saved, and how many identities they held.
    last_frame : int or None
        The index of the last of those frames.
    start, end : float
        When the first of them begins and the last of them ends, in seconds.
    paused : float
        The seconds between those in which the recording itself paused.
    gaps : list of Gap
        What could not be read, or came while the model was still starting.
    events : list of Event
        In order of start. run.json holds only their number.
    crossings : dict
        For each line, the number of crossings in each direction.
    width, height, fps, timing
        As in `Recording`; None if the input could not be opened.
    start_time : datetime or None
        The wall-clock time of the recording's first frame.
    assumed : list of str
        What the results rest on, beyond the input and the settings, in words.
    elapsed : float
        Seconds that the run took.
    fingerprint : str
        A digest of the input's size and date and of the settings, which `resume` compares.
    """

    input: Path
    out: Path
    settings: dict[str, Any] = field(repr=False)
    status: Literal["complete", "partial", "failed"] = "partial"
    finished: bool = False
    error: str | None = "The run has not finished."
    frames: int = 0
    objects: int = 0
    last_frame: int | None = None
    start: float = 0.0
    end: float = 0.0
    paused: float = 0.0
    gaps: list[Gap] = field(default_factory=list)
    events: list[Event] = field(default_factory=list, repr=False)
    crossings: dict[str, dict[str, int]] = field(default_factory=dict)
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    timing: str | None = None
    start_time: datetime | None = None
    assumed: list[str] = field(default_factory=list)
    elapsed: float = 0.0
    fingerprint: str = ""

    @property
    def seconds(self) -> float:
        """The seconds of footage that were examined."""
        within = (min(gap.end, self.end) - max(gap.start, self.start) for gap in self.gaps)
        return round(self.end - self.start - self.paused - sum(max(lost, 0) for lost in within), 6)

    def describe(self, recording: Recording, given_fps: float | None) -> None:
        """Note the recording's size and clock."""
        self.width, self.height = recording.width, recording.height
        self.fps, self.timing = recording.fps, recording.timing
        if recording.timing == "assumed":
            self.assumed.append(
                f"The input has no timestamps, so {recording.fps:g} frames a second were assumed; "
                "--fps sets the rate."
            )
        elif recording.timing == "timestamps" and given_fps is not None:
            self.assumed.append("The input has timestamps, so --fps was not used.")

    def conclude(self, error: BaseException | None) -> None:
        """Set the status of a run that has ended, with the exception that ended it, if any."""
        self.finished = True
        if error is None:
            self.status, self.error = "partial" if self.gaps else "complete", None
        elif isinstance(error, Exception):
            self.status, self.error = "failed", str(error) or type(error).__name__
        else:
            self.status, self.error = "partial", "The run was interrupted."

    def record(self) -> dict[str, Any]:
        """Return the contents of run.json."""
        record = {"program": "stillscene", "version": __version__}
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        del own["out"], own["settings"]
        return (record | own) | {
            "input": str(self.input.absolute()),
            "gaps": [asdict(gap) for gap in self.gaps],
            "events": len(self.events),
            "start_time": self.start_time and self.start_time.isoformat(),
            "elapsed": round(self.elapsed, 3),
            "seconds": self.seconds,
            "settings": self.settings,
        }
