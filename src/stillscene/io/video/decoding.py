"""Decoding, with a verdict on every frame.

Damage spreads in decoding order, from a broken frame to the next keyframe, while frames come out
in display order. So each frame is held back until all that were decoded before it are accounted
for. Without B-frames that costs no delay.
"""

from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import av

from stillscene.io.frames import MAX_PIXELS
from stillscene.io.video.packets import DAMAGED, JUMP, Coded, h264_headers
from stillscene.io.video.threads import codec_threads

MISSING = "missing data"
NO_KEYFRAME = "no keyframe to start from"

_MOST_REORDERING = 16
_MOST_PENDING = 256
_PLACEHOLDER_BYTES = 32  # a smaller packet may only say that nothing has changed
_LEAST_STEP = 1e-6


class Shown(NamedTuple):
    """A frame in display order, or `frames` of them that have a `fault`, or one not decoded."""

    time: float
    period: float
    frame: av.VideoFrame | None
    fault: str
    frames: int = 1


@dataclass(slots=True, eq=False)
class _Ticket:
    coded: Coded
    frame: av.VideoFrame | None = None
    place: int | None = None  # in display order, once the frame has come or never will
    judged: bool = False
    out_of_turn: bool = False


class Decoder:
    """Turns `Coded` packets into `Shown` frames."""

    def __init__(self, stream: av.VideoStream, threads: int | None) -> None:
        self._codec = stream.codec_context
        # Threads on slices would switch off the search for damage in H.264.
        self._codec.thread_type = "FRAME" if self._codec.name == "h264" else "AUTO"
        self._codec.thread_count = codec_threads(threads)
        # Strictness would cost other codecs whole keyframes, over a camera's odd metadata.
        checks = "crccheck+explode" if self._codec.name == "mjpeg" else "crccheck"
        self._codec.options = {"max_pixels": str(2 * MAX_PIXELS), "err_detect": checks}
        self._headers = h264_headers(stream)
        # With an index of every frame, damage cannot make one vanish.
        self._is_indexed = stream.container.format.name.startswith(("mov", "avi"))

        self._pending: dict[int, _Ticket] = {}
        self._unjudged: deque[_Ticket] = deque()
        self._unreleased: deque[_Ticket] = deque()
        self._losses: deque[int] = deque(maxlen=_MOST_REORDERING)
        self._previous: Coded | None = None
        self._times_are_reordered = self._interlaced = self._busy = self._in_gap = False
        self._last_error = self._places = -1
        self._spoilt, self._spoilt_before_key, self._key_place = NO_KEYFRAME, "", -1
        self._time: float | None = None

    def feed(self, coded: Coded) -> list[Shown]:
        """Take the next packet, and return the frames that are now certain."""
        previous, self._previous = self._previous, coded
        if previous is not None:
            self._times_are_reordered |= coded.time < previous.time
            if coded.packet.is_keyframe and (coded.fault or not previous.wanted):
                self._drain()
        if coded.after_loss:
            self._losses.append(coded.order)
        ticket = _Ticket(coded)
        self._unjudged.append(ticket)
        if coded.packet.is_discard:  # cut off by an edit list, but others are built on it
            ticket.place = self._places
        else:
            self._pending[coded.order] = ticket
        if coded.wanted and not coded.fault:
            self._send(coded)
        elif coded.fault:
            self._last_error = coded.order
            if not self._codec.has_b_frames and len(self._pending) == 1:
                self._pass_over(list(self._pending.values()))
        if coded.wanted and len(self._pending) > _MOST_PENDING:  # nothing at all comes out
            self._pass_over(list(self._pending.values())[: -_MOST_PENDING // 2])
        return self._release()

    def finish(self, cut_short: bool = False) -> list[Shown]:
        """Return the frames that are still inside the decoder."""
        if cut_short and self._previous is not None:
            self._losses.append(self._previous.order)
        self._drain()
        return self._release()

    def _send(self, coded: Coded) -> None:
        # The decoder hands a packet's time on to its frame, which makes it a name tag.
        pts, coded.packet.pts = coded.packet.pts, coded.order
        self._busy = True
        try:
            frames = self._codec.decode(coded.packet)
        except av.FFmpegError:
            frames, self._last_error = [], coded.order
        coded.packet.pts = pts
        for frame in frames:
            self._receive(frame)

    def _drain(self) -> None:
        if self._busy:
            try:
                frames = self._codec.decode(None)
            except av.FFmpegError:
                frames, self._last_error = [], max(self._pending, default=-1)
            for frame in frames:
                self._receive(frame)
            self._codec.flush_buffers()
            self._busy = False
        for ticket in self._pending.values():
            # PyAV keeps quiet about an error that follows a frame.
            if ticket.coded.packet.size > _PLACEHOLDER_BYTES and not self._interlaced:
                self._last_error = max(self._last_error, ticket.coded.order)
        self._pass_over(list(self._pending.values()))

    def _receive(self, frame: av.VideoFrame) -> None:
        ticket = self._pending.pop(frame.pts, None) if frame.pts is not None else None
        if ticket is None:  # a second frame from one packet, or one that was given up
            if (frame.pts or 0) <= self._last_error:
                return
            assert self._previous is not None
            time = self._previous.time if self._time is None else self._time
            coded = replace(self._previous, time=time, fault="", after_loss=False)
            ticket = _Ticket(coded, out_of_turn=True)
            self._unjudged.append(ticket)
        self._interlaced |= frame.interlaced_frame
        self._pass_over(self._overtaken_by(ticket.coded, frame.key_frame))
        ticket.frame = frame
        if frame.is_corrupt:
            ticket.coded.fault = DAMAGED
        self._place(ticket)

    def _overtaken_by(self, coded: Coded, is_key: bool) -> list[_Ticket]:
        """Return the packets that can give no frame, now that this one's has come."""
        waiting = self._pending.values()
        if not self._codec.has_b_frames:
            return [other for other in waiting if other.coded.order < coded.order]
        if self._times_are_reordered or self._interlaced:
            return [other for other in waiting if other.coded.time < coded.time]
        # These may be decoding times, as in AVI. If so, frames take them in turn as they come.
        oldest = coded.order - (0 if is_key else _MOST_REORDERING)
        lost = [other for other in waiting if other.coded.order < oldest]
        others = [other.coded for other in waiting]
        takers = [*others[: len(lost)], coded, *others[len(lost) :]]
        for taker, time in zip(takers, sorted(taker.time for taker in takers), strict=True):
            taker.time = time
        return lost

    def _pass_over(self, tickets: list[_Ticket]) -> None:
        for ticket in sorted(tickets, key=lambda ticket: ticket.coded.time):
            coded = ticket.coded
            del self._pending[coded.order]
            if (
                self._headers
                and coded.wanted
                and self._headers.is_only_headers(bytes(coded.packet))
            ):
                ticket.place = self._places
                continue
            if coded.wanted and coded.order <= self._last_error:
                coded.fault = coded.fault or DAMAGED
            self._place(ticket)

    def _place(self, ticket: _Ticket) -> None:
        ticket.place = self._places = self._places + 1
        self._unreleased.append(ticket)

    def _judge(self, ticket: _Ticket, place: int) -> None:
        coded, frame = ticket.coded, ticket.frame
        if coded.after_loss:
            self._spoilt = self._spoilt or MISSING
        if frame is None:
            is_key = coded.packet.is_keyframe and coded.packet.is_discard
        else:
            is_first = self._spoilt == NO_KEYFRAME
            is_key = frame.key_frame or (is_first and coded.packet.is_keyframe)
        if coded.fault:
            self._spoilt = coded.fault if coded.packet.is_keyframe else self._spoilt or coded.fault
            if not self._is_indexed:
                self._losses.append(coded.order)
        elif is_key and not ticket.out_of_turn:
            self._spoilt, self._spoilt_before_key, self._key_place = "", self._spoilt, place
        if coded.wanted:
            # Frames that are shown before their keyframe lean on the frames before it too.
            leads = place < self._key_place
            coded.fault = self._spoilt or (self._spoilt_before_key if leads else "")
        ticket.judged = True

    def _release(self) -> list[Shown]:
        while self._unjudged and (place := self._unjudged[0].place) is not None:
            self._judge(self._unjudged.popleft(), place)
        shown = []
        while self._unreleased and self._unreleased[0].judged:
            ticket = self._unreleased.popleft()
            coded, frame = ticket.coded, ticket.frame
            if frame is None and coded.wanted and not coded.fault:
                continue  # half of an interlaced frame, or a picture that is not for showing
            time, period = coded.time, coded.period
            if self._time is not None:
                near_loss = any(abs(coded.order - at) <= _MOST_REORDERING for at in self._losses)
                if near_loss and time - self._time < period / 2 and (coded.fault or self._in_gap):
                    continue  # out of turn after the loss, and counted already
                if near_loss and time - self._time > JUMP * period:
                    lost = round((time - self._time) / period) - 1
                    shown.append(Shown(self._time + period, period, None, MISSING, lost))
                time = max(time, self._time + min(_LEAST_STEP, period))
            self._time, self._in_gap = time, bool(coded.fault)
            shown.append(Shown(time, period, None if coded.fault else frame, coded.fault))
        return shown
