"""Everything that a user can choose about the detection of one recording."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from stillscene.io import Selection
from stillscene.io.results.ownership import FILES
from stillscene.jobs.clock import ClockSettings
from stillscene.models import DEFAULT_METHOD, model_class
from stillscene.objects.events import EventSettings
from stillscene.objects.questions import TrackQuestions
from stillscene.objects.regions import RegionSettings
from stillscene.parameters import Parameter, Parameters, declarations, parameter, unknown_name
from stillscene.subtractor.options import option_groups, require_known, resolve

NOT_OFFERED = ("cameras", "track")
"""Options of `Subtractor` that a job decides for itself."""

_HOLD_MARGIN = 2.0  # A resting object is held for this many times as long as a question needs.


@dataclass(frozen=True, kw_only=True)
class OutputSettings(Parameters):
    """What to save."""

    save: tuple[str, ...] = parameter(
        ("objects", "events", "clips", "page"), f"Any of: {', '.join(FILES)}; or all."
    )
    overwrite: bool = parameter(False, "Replace earlier results in the output folder.")

    def __post_init__(self) -> None:
        given: Any = self.save
        kinds = given.replace(",", " ").split() if isinstance(given, str) else given
        object.__setattr__(self, "save", sorted(kinds) if isinstance(kinds, set) else kinds)
        super().__post_init__()
        for kind in self.save:
            if kind not in (*FILES, "all"):
                raise ValueError(unknown_name("output", kind, [*FILES, "all"]))
        chosen = tuple(kind for kind in FILES if kind in self.save or "all" in self.save)
        object.__setattr__(self, "save", chosen)


@dataclass(frozen=True, kw_only=True)
class LearningSettings(Parameters):
    """What to learn from before the first frame."""

    two_pass: bool = parameter(
        False, "First learn from the whole recording, not only from its opening seconds."
    )
    background: str | None = parameter(
        None, "Start from this picture of the empty scene.", unit="path"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.two_pass and self.background is not None:
            raise ValueError("Give two_pass or background, not both.")


GROUPS = (
    OutputSettings,
    Selection,
    ClockSettings,
    LearningSettings,
    RegionSettings,
    EventSettings,
    TrackQuestions,
)


@dataclass(frozen=True)
class Settings:
    """Checked settings, which can be pickled and used for any number of recordings.

    Attributes
    ----------
    output, selection, clock, learning, regions, events, questions
        The job's own options, in their groups.
    method, detector
        The method and the options for `Subtractor`, with sizes in source pixels.
    """

    output: OutputSettings
    selection: Selection
    clock: ClockSettings
    learning: LearningSettings
    regions: RegionSettings
    events: EventSettings
    questions: TrackQuestions
    method: Any
    detector: Mapping[str, Any]

    @classmethod
    def from_options(cls, method: Any = DEFAULT_METHOD, **options: Any) -> Self:
        """Check keyword options; raise `TypeError` or `ValueError` for a wrong one."""
        own = [name for group in GROUPS for name in declarations(group)]
        known = offered(GROUPS, method)
        require_known(options, known)
        given = {name: value for name, value in options.items() if name not in own}
        detector = resolve(model_class(method), getattr(method, "__name__", method), given)
        output, questions = OutputSettings.pick(options), TrackQuestions.pick(options)
        events = EventSettings.pick(options)
        if events.max_area and events.max_area < detector["min_area"]:
            raise ValueError("max_area is less than min_area, so nothing could be found.")
        if questions.line:
            output = replace(output, save=(*output.save, "crossings"))
        if detector["refine"] and detector["hold"] < _HOLD_MARGIN * questions.longest_rest:
            if detector["hold"] <= questions.longest_rest and "hold" in given:
                raise ValueError("hold must be longer than dwell and left_for, or nothing stays.")
            detector["hold"] = given.get("hold", _HOLD_MARGIN * questions.longest_rest) * 1.0
        return cls(
            output,
            Selection.pick(options),
            ClockSettings.pick(options),
            LearningSettings.pick(options),
            RegionSettings.pick(options),
            events,
            questions,
            method,
            {option: detector[option] for option in known if option not in own},
        )

    @property
    def threads(self) -> int | None:
        """The most threads to keep busy; None for one on each core."""
        return self.detector.get("threads")

    @property
    def files(self) -> list[Path]:
        """The pictures that the settings name."""
        return [Path(name) for name in (*self.regions.images, self.learning.background) if name]

    def resolved(self) -> dict[str, Any]:
        """Return every setting by name, defaults included."""
        method = self.method
        name = method if isinstance(method, str) else f"{method.__module__}:{method.__name__}"
        groups = self.output, self.selection, self.clock, self.learning, self.regions, self.events
        own = {
            option: value
            for group in (*groups, self.questions)
            for option, value in vars(group).items()
        }
        return {"method": name, **own, **self.detector}

    def scaled_detector(self) -> dict[str, Any]:
        """Return the options for `Subtractor`, with sizes in the pixels that it is given."""
        options = dict(self.detector)
        powers = {"pixels": 1, "square pixels": 2}
        for name, declared in _detector_parameters(self.method).items():
            size = options.get(name)
            if declared.unit in powers and size and isinstance(size, int | float):
                scaled = max(
                    size * self.selection.scale ** powers[declared.unit], declared.low or 0
                )
                options[name] = int(scaled + 0.5) if isinstance(size, int) else scaled
        return options


def offered(groups: Iterable[type[Parameters]], method: Any) -> list[str]:
    """Return the names of a job's options: those of its own groups, and its subtractor's."""
    own = (name for group in groups for name in declarations(group))
    return list(dict.fromkeys([*own, *_detector_parameters(method)]))


def _detector_parameters(method: Any) -> dict[str, Parameter]:
    return {
        name: declared
        for group in option_groups(method)
        for name, declared in declarations(group).items()
        if name not in NOT_OFFERED
    }
