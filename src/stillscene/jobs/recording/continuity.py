"""What carries over from one file to the next, when they are one camera's footage."""

from dataclasses import dataclass, field
from typing import Any

from stillscene.objects.events import EventFinder
from stillscene.objects.lines import rebased
from stillscene.subtractor import Subtractor


@dataclass
class Continuity:
    """Start with an empty one, and give it to `detect_one` with each file in turn.

    Attributes
    ----------
    subtractor, finder
        The model with its identities; and the open events, timed from the next file's start.
    clock : float
        The camera's time at that start. Each run moves it to its file's end.
    frames : tuple
        The shape and type of the model's frames. A file with others gets a new model.
    following : list of str
        The camera's next few files, from which a new model may go on to learn the scene.
    passages : dict
        The state of the `LineCounter`, likewise timed.
    remarks : list of str
        What the next file's report is to say was assumed.
    """

    subtractor: Subtractor | None = None
    finder: EventFinder | None = None
    clock: float = 0.0
    frames: tuple[tuple[int, ...], str] | None = None
    following: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    passages: dict[str, Any] = field(default_factory=dict)

    def advance(self, seconds: float) -> None:
        """Move the next file's start on: past a file, or past time that no file covers."""
        self.clock += seconds
        self.passages = rebased(self.passages, seconds)
        if self.finder:
            self.finder.rebase(seconds)
