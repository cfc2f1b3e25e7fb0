"""What a frame's objects are doing in each zone, as `EventFinder` wants it."""

from collections.abc import Callable, Sequence
from typing import Any

from stillscene.objects.events import Activity, Cause, EventSettings, Kind
from stillscene.objects.questions import TrackQuestions
from stillscene.objects.regions import Regions
from stillscene.objects.tracking.tables import TrackRow

MOST_UNNOTICED = 5.0  # seconds by which an event may begin before its object was confirmed

Presence = list[tuple[TrackRow, int]]
"""The objects that touch a zone, each with its pixels there."""


def presence(rows: Sequence[TrackRow], runs: Any, regions: Regions) -> dict[str, Presence]:
    """Return the confirmed objects in each zone."""
    areas = regions.areas(runs, [row.area for row in rows]).round().tolist()
    return {
        zone: [(row, int(area)) for row, area in zip(rows, own, strict=True) if area and row.id]
        for zone, own in zip(regions.zones, areas, strict=True)
    }


def activity(
    present: dict[str, Presence],
    settings: EventSettings,
    questions: TrackQuestions,
    snapshot_of: Callable[[str], Any],
) -> dict[Cause, Activity]:
    """Return the motion in each zone, and each object's stay there if that is asked about."""
    active: dict[Cause, Activity] = {}

    def note(kind: Kind, zone: str, owner: int, objects: Presence) -> None:
        unnoticed = min(max(row.proving_seconds for row, _ in objects), MOST_UNNOTICED)
        area, ids = sum(area for _, area in objects), [row.id for row, _ in objects]
        active[Cause(kind, zone, owner)] = Activity(area, ids, unnoticed, snapshot_of(zone))

    for zone, objects in present.items():
        # Without a look ahead, what has arrived is already at rest when it is confirmed.
        moving = [
            (r, area)
            for r, area in objects
            if r.moving or settings.counts_still or r.proving_seconds
        ]
        if moving:
            note("motion", zone, 0, moving)
        for row, area in objects:
            if questions.dwell is not None:
                note("dwell", zone, row.id, [(row, area)])
            if questions.left_for is not None and row.was_left:
                note("left-object", zone, row.id, [(row, area)])
    return active
