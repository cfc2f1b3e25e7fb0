"""One camera's thread: connecting again and again, and keeping up."""

import threading
import time

from stillscene.io.streams.connection import Arrival, Connection
from stillscene.io.video.decoding import Decoder, Shown
from stillscene.jobs.live.analysis import Analysis
from stillscene.jobs.live.reporting import Reporter

_FIRST_RETRY, _BACK_OFF = 0.25, 1.5
_RETRY_AFTER_REFUSAL = 30.0  # cameras lock out a client that keeps giving a wrong password
_FIRST_KEYFRAME_WAIT = 15.0
_USELESS_CONNECTION = 60.0
_LONGEST_SKIP = 0.5
_PACKETS_TO_LEARN_RATE = 5
_LARGE_FRAME = 1920 * 1088
_POLL = 0.1
_REMARK_INTERVAL = 60.0


class Watcher(threading.Thread):
    """Watches a camera until `stop` is set. A camera that is `alone` may use every core."""

    def __init__(self, reporter: Reporter, stop: threading.Event, alone: bool) -> None:
        super().__init__(name=reporter.camera.name, daemon=True)
        self.done = threading.Event()
        self._reporter, self._camera, self._stopping = reporter, reporter.camera, stop
        self._analysis = Analysis(reporter, threads=None if alone else 1)
        # These are by `time.monotonic`, as is the camera's time at the start of each connection.
        self._last_good = self._last_examined = self._last_remark = time.monotonic()
        self._latest_time = 0.0
        self._usable = self._dropped_at_remark = 0

    def run(self) -> None:
        try:
            self._keep_connected()
        except Exception as error:  # such as a zone outside the picture; other cameras carry on
            self._reporter.failed(self._wall_time_of_last_good(), str(error) or repr(error))
        finally:
            try:
                self._analysis.save()
            finally:
                self.done.set()

    def _keep_connected(self) -> None:
        live, pause = self._camera.live, _FIRST_RETRY
        while not self._stopping.is_set():
            connection = Connection(self._camera.address, self._camera.trust, live.timeout)
            frames = self._usable
            try:
                reason = self._follow(connection)
            finally:
                self._analysis.interrupt("stopped" if self._stopping.is_set() else "camera lost")
                connection.close(_POLL)
            if self._stopping.is_set():
                return
            self._reporter.lost(self._wall_time_of_last_good(), reason)
            pause = _FIRST_RETRY if self._usable > frames else _BACK_OFF * pause
            pause = min(pause, live.max_retry)
            self._stopping.wait(_RETRY_AFTER_REFUSAL if connection.refused else pause)
            while not (connection.close(_POLL) or self._stopping.is_set()):
                pass

    def _follow(self, connection: Connection) -> str:
        """Work through a connection's packets, and return why it ended."""
        timeout, began = self._camera.live.timeout, time.monotonic()
        feed = None
        while not self._stopping.is_set():
            try:
                arrival = connection.backlog.take(_POLL)
            except EOFError:
                return connection.failure
            if arrival is not None:
                feed = feed or self._begin(connection, arrival)
                self._take(arrival, feed, connection)

            now = time.monotonic()
            patience = timeout if self._usable else timeout + _FIRST_KEYFRAME_WAIT
            if feed is None:
                # Connecting has timeouts of its own, but a name server or a driver may ignore them.
                if now - began > 2 * timeout:
                    return f"no answer in {timeout:g} s"
            elif arrival is None and now - feed.last_arrival > timeout:
                return f"no data for {timeout:g} s"
            elif arrival is not None and now - self._last_good > patience:
                self._analysis.interrupt("camera lost")
                self._reporter.lost(self._wall_time_of_last_good(), feed.trouble)
                if now - max(began, self._last_good) > timeout + _USELESS_CONNECTION:
                    return feed.trouble
        return ""

    def _begin(self, connection: Connection, first: Arrival) -> "_Feed":
        self._reporter.connected(connection.stream)
        self._analysis.reconnected()
        codec = connection.stream.codec_context
        # Each further thread holds back a frame.
        threads = 3 if codec.width * codec.height > _LARGE_FRAME else 1
        start = max(first.when, self._latest_time + first.coded.period)
        return _Feed(Decoder(connection.stream, threads), start - first.coded.time)

    def _take(self, arrival: Arrival, feed: "_Feed", connection: Connection) -> None:
        coded = arrival.coded
        coded.time += feed.offset
        self._latest_time = max(self._latest_time, coded.time)
        self._reporter.clock.observe(coded.time, arrival.when)
        feed.last_arrival = arrival.when

        if arrival.dropped:
            self._drop(feed, arrival.dropped + len(feed.decoder.finish()))
            feed.behind, feed.trouble = True, "the computer cannot keep up"
        feed.behind &= not coded.packet.is_keyframe
        if feed.behind:
            self._drop(feed)
            return
        self._reporter.record(coded)
        for shown in feed.decoder.feed(coded):
            if shown.frame is None:
                self._reject(feed, shown.fault, shown.frames)
            elif coded.order >= _PACKETS_TO_LEARN_RATE or self._usable:
                is_late = time.monotonic() - arrival.when > self._camera.live.max_delay
                self._use(shown, feed, hurry=is_late and len(connection.backlog) > 0)

    def _use(self, shown: Shown, feed: "_Feed", hurry: bool) -> None:
        assert shown.frame is not None
        every = self._camera.settings.selection.every
        feed.decoded += 1
        if (feed.decoded - 1) % every:
            if not feed.blank:
                self._last_good = time.monotonic()
        elif hurry and time.monotonic() - self._last_examined < _LONGEST_SKIP:
            self._drop(feed)
        else:
            feed.blank = not self._analysis.examine(shown.frame, shown.time, every * shown.period)
            self._last_examined = time.monotonic()
            if feed.blank:
                self._reject(feed, "the picture is blank")
            else:
                self._last_good, self._usable = self._last_examined, self._usable + 1

    def _reject(self, feed: "_Feed", why: str, frames: int = 1) -> None:
        feed.trouble = why
        if feed.last_arrival > self._analysis.watching_since:
            self._reporter.tally.damaged += frames

    def _drop(self, feed: "_Feed", frames: int = 1) -> None:
        if feed.last_arrival < self._analysis.watching_since:
            return
        tally, now = self._reporter.tally, time.monotonic()
        tally.dropped += frames
        if now - self._last_remark > _REMARK_INTERVAL:
            dropped = tally.dropped - self._dropped_at_remark
            self._reporter.note(f"dropped {dropped:,} frames to keep up; try --scale or --every")
            self._last_remark, self._dropped_at_remark = now, tally.dropped

    def _wall_time_of_last_good(self) -> float:
        return time.time() - (time.monotonic() - self._last_good)


class _Feed:
    """How far one connection has got. `offset` turns its times into the camera's."""

    def __init__(self, decoder: Decoder, offset: float) -> None:
        self.decoder, self.offset = decoder, offset
        self.last_arrival, self.decoded = 0.0, 0
        self.behind = self.blank = False
        self.trouble = "waiting for a keyframe"
