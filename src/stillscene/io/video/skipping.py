"""Choosing the packets that need no decoding.

Reading past packets costs about a hundredth of decoding them. Unlike seeking, it works in every
container and keeps the count of frames exact.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence

from stillscene.io.video.packets import Coded

_LONGEST_GROUP = 1000


def skip(packets: Iterable[Coded], start: float, marks: Sequence[float] = ()) -> Iterator[Coded]:
    """Clear `wanted` on packets that are not needed from `start` on.

    With `marks`, one frame from each of those times to the next is enough, and a keyframe is best.
    """
    packets = iter(packets)
    served, unbroken = 0, True
    for group, next_key in _groups(packets):
        needed = len(group)
        # At a cut in an edit list, the next keyframe may be earlier than this group's end.
        times = [coded.time for coded in group if not coded.packet.is_discard]
        if next_key is not None and max([next_key.time, *times]) <= start:
            needed = 0
        elif marks and next_key is not None and group[0].packet.is_keyframe:
            parts = [bisect(marks, coded.time) for coded in group]
            # The next keyframe serves its own part, and this group must serve those before it.
            last = max(parts[0], bisect(marks, next_key.time) - 1)
            firsts = (parts.index(part) + 1 for part in set(parts) if served < part <= last)
            needed = max(firsts, default=0) if last in parts or last <= served else len(group)
            served = max(served, last)
        for number, coded in enumerate(group):
            # Frames that are shown before their keyframe need the group before it.
            coded.wanted = number < needed and (unbroken or coded.time >= group[0].time)
            # Only the first packet names the encoder, whose known faults the decoder allows for.
            coded.wanted |= coded.order == 0
        yield from group
        unbroken = needed == len(group) and all(coded.wanted for coded in group[-1:])
        if needed and not marks:
            yield from [] if next_key is None else [next_key]
            yield from packets
            return


def _groups(packets: Iterable[Coded]) -> Iterator[tuple[list[Coded], Coded | None]]:
    """Give the packets from each keyframe on, with the next keyframe if it is within reach."""
    group: list[Coded] = []
    for coded in packets:
        if group and coded.packet.is_keyframe:
            yield group, coded
            group = []
        group.append(coded)
        if len(group) == _LONGEST_GROUP:
            yield group, None
            group = []
    yield group, None
