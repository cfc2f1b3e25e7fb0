"""One connection to a camera. A thread of its own takes packets as they come, whatever happens."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from typing import NamedTuple

import av
import av.container
import av.stream

from stillscene.io.frames import ASSUMED_FPS, MAX_PIXELS
from stillscene.io.streams.address import Address
from stillscene.io.streams.tls import PORTS, Relay, Trust, explain, follow_redirects
from stillscene.io.video.opening import ANY_METADATA, main_stream
from stillscene.io.video.packets import Coded, Demuxer, has_timestamps, on_one_clock

BACKLOG_SECONDS = 2.0
BACKLOG_BYTES = 64 << 20

_POLL = 0.005  # seconds; a small part of a frame
_MICROSECOND = Fraction(1, 1_000_000)


class Arrival(NamedTuple):
    """A packet, when it came (by `time.monotonic`), and how many were dropped just before it."""

    coded: Coded
    when: float
    dropped: int = 0


class Backlog:
    """Packets that wait to be decoded. Past a limit on age and on size, the oldest are dropped."""

    def __init__(self) -> None:
        self._waiting: deque[Arrival] = deque()
        self._changed = threading.Condition()
        self._bytes = self._dropped = 0
        self._ended = False

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, coded: Coded, when: float) -> None:
        """Add a packet; this never waits."""
        with self._changed:
            self._waiting.append(Arrival(coded, when))
            self._bytes += coded.packet.size
            while len(self._waiting) > 1 and (
                self._bytes > BACKLOG_BYTES or when - self._waiting[0].when > BACKLOG_SECONDS
            ):
                self._bytes -= self._waiting.popleft().coded.packet.size
                self._dropped += 1
            self._changed.notify()

    def end(self) -> None:
        """Say that no more will come."""
        with self._changed:
            self._ended = True
            self._changed.notify()

    def take(self, wait: float) -> Arrival | None:
        """Return the oldest packet, or None if none comes in time; at the end, raise `EOFError`."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting or self._ended, wait):
                return None
            if not self._waiting:
                raise EOFError
            arrival = self._waiting.popleft()._replace(dropped=self._dropped)
            self._bytes, self._dropped = self._bytes - arrival.coded.packet.size, 0
            return arrival


class Connection:
    """Connects in the background, and fills `backlog` until it fails or is closed.

    Attributes
    ----------
    stream
        The video stream, from the first packet until `close`.
    failure : str
        Why the backlog ended. It never quotes the address.
    refused : bool
        Whether the camera rejected the login.
    """

    stream: av.VideoStream

    def __init__(self, address: Address, trust: Trust, timeout: float) -> None:
        self.backlog = Backlog()
        self.failure, self.refused = "the stream ended", False
        self._address, self._trust, self._timeout = address, trust, timeout
        self._relay: Relay | None = None
        self._last_heard = time.monotonic()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=address.label, daemon=True)
        self._thread.start()

    def close(self, wait: float) -> bool:
        """Hang up, and tell whether that was done within `wait` seconds."""
        self._closing.set()
        self._thread.join(wait)
        return not self._thread.is_alive()

    def _run(self) -> None:
        container = None
        with ExitStack() as cleanup:
            try:
                container = cleanup.enter_context(self._connect(cleanup))
                self._receive(container)
            except Exception as error:  # none may reach a traceback, since they quote the address
                self.refused = isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError)
                self.failure = self._explain(error, connected=container is not None)
            self.backlog.end()
            if container is not None:
                self._closing.wait()  # the reader may still be using the stream

    def _connect(self, cleanup: ExitStack) -> av.container.InputContainer:
        url = self._address.reveal()
        try:
            return self._open(url, cleanup)
        except av.ArgumentError:  # FFmpeg was redirected to a TLS address, which it may not open
            if url.startswith("http"):
                url = follow_redirects(url, self._trust, self._timeout)
            # Some RTSP servers redirect every request that does not say rtsps.
            return self._open(url, cleanup, readdress=True)

    def _open(
        self, url: str, cleanup: ExitStack, readdress: bool = False
    ) -> av.container.InputContainer:
        options = {
            "rtsp_transport": "tcp",  # UDP loses packets, and so smears frames
            "allowed_media_types": "video",
            "protocol_whitelist": "http,tcp,rtp,udp,crypto",  # TLS is left to the relay
            "max_pixels": str(2 * MAX_PIXELS),
            # The decoder finds out the rest, so no frames are held up to study them.
            "analyzeduration": "100000",
            "fpsprobesize": "0",
        }
        if self._address.device_format == "avfoundation":
            options["framerate"] = "30"  # its default of 29.97 suits few cameras
        if url.partition("://")[0] in PORTS:
            relay = self._relay = Relay(url, self._trust, self._timeout, readdress)
            url, options = cleanup.enter_context(relay).url, options | relay.options
        container: av.container.InputContainer = av.open(
            url, "r", self._address.device_format, options, timeout=self._timeout, **ANY_METADATA
        )
        return container

    def _receive(self, container: av.container.InputContainer) -> None:
        stream = main_stream(container)
        if stream is None or stream.codec_context is None:
            self.failure = "the stream has no video that can be decoded"
            return
        for other in container.streams:
            if other is not stream:  # so that sound cannot keep a silent picture from timing out
                other.discard = av.stream.Discard.all
        self.stream, self._last_heard = stream, time.monotonic()

        packets = self._waiting_for(Demuxer(container, stream))
        if not has_timestamps(container):
            packets = _stamped_on_arrival(packets)
        for coded in on_one_clock(packets, stream, ASSUMED_FPS, timed=True):
            if self._closing.is_set():
                return
            now = time.monotonic()
            if now - self._last_heard > self._timeout:  # the scraps that a timeout flushes out
                raise TimeoutError
            self._last_heard = now
            self.backlog.put(coded, now)

    def _waiting_for(self, demuxer: Demuxer) -> Iterator[Coded]:
        """Give the packets of a device that may answer "try again" between them, as on macOS."""
        while True:
            try:
                yield from demuxer
                return
            except av.BlockingIOError:
                if self._closing.wait(_POLL):
                    return
                if time.monotonic() - self._last_heard > self._timeout:
                    raise

    def _explain(self, error: Exception, connected: bool) -> str:
        # FFmpeg reports a timeout as whatever it was trying to do.
        if time.monotonic() - self._last_heard > 0.95 * self._timeout:
            return f"no {'data for' if connected else 'answer in'} {self._timeout:g} s"
        if self.refused:
            return "the user name or password was refused"
        if self._relay is not None and self._relay.error is not None:
            error = self._relay.error
        if isinstance(error, av.ArgumentError) and not self._address.device_format:
            cause = "the camera refers to another address, which cannot be followed"
        elif isinstance(error, av.InvalidDataError) and ".m3u8" in self._address.reveal():
            cause = "the playlist is damaged, or names its parts by whole https:// addresses"
        elif isinstance(error, av.FFmpegError):
            cause = str(error.strerror)
        else:
            cause = explain(error) if isinstance(error, OSError) else type(error).__name__
        return f"{'the connection broke' if connected else 'cannot connect'}: {cause}"


def _stamped_on_arrival(packets: Iterable[Coded]) -> Iterator[Coded]:
    for coded in packets:
        coded.packet.time_base = _MICROSECOND
        coded.packet.pts = coded.packet.dts = time.monotonic_ns() // 1000
        yield coded
