"""A real RTSP server on loopback, and a make-believe camera that publishes to it in real time."""

import contextlib
import json
import os
import queue
import shutil
import socket
import subprocess
import sys
import threading
import time
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

FPS = 25
MEDIAMTX = shutil.which("mediamtx") or shutil.which(
    "mediamtx", path=Path(__file__).parents[1] / ".tools" / "bin"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)
    return found


def moment(line, key="time"):
    return datetime.fromisoformat(line[key]).timestamp()


class Server:
    """MediaMTX with RTSP over TCP on 127.0.0.1. Reading may need a `password`.

    With a `certificate`, it listens for RTSPS too, at `secure_port`. `more` are its own settings.
    """

    def __init__(self, folder, password=None, certificate=None, **more):
        self.port, self._settings = free_port(), Path(folder, "mediamtx.yml")
        reader = {"user": "viewer", "pass": password} if password else {"user": "any"}
        settings = {
            **dict.fromkeys(
                ["api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"], False
            ),
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "30s",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if certificate:
            self.secure_port = free_port()
            settings |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{self.secure_port}",
                "rtspServerCert": str(certificate),
                "rtspServerKey": str(certificate.with_suffix(".key")),
            }
        self._settings.write_text(json.dumps(settings | more))

    def url(self, path, login=""):
        return f"rtsp://{login}127.0.0.1:{self.port}/{path}"

    def start(self):
        # Later versions have one more listener, whose setting earlier ones would refuse in a file.
        environment = os.environ | {"MTX_MOQ": "no"}
        self.process = subprocess.Popen(
            [MEDIAMTX, self._settings], env=environment, stdout=subprocess.DEVNULL
        )
        wait_until(self._is_listening)
        return self

    def stop(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, stop

    def _is_listening(self):
        if self.process.poll() is not None:
            raise RuntimeError("MediaMTX did not start")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Scene:
    """A still, slightly noisy view. While `moving`, a bright square crosses it."""

    def __init__(self, size=(96, 64)):
        self.size, self.moving, self.grey = size, False, False
        self.motion_began = None
        self._count = self._moved = 0
        self._views = {}

    def picture(self):
        width, height = size = self.size
        if self.grey:
            return np.full((height, width, 3), 128, np.uint8)
        if size not in self._views:
            y, x = np.mgrid[:height, :width]
            view = (70 + 25 * np.sin(x / 6) * np.cos(y / 9))[..., None] + (0, 10, 20)
            noise = np.random.default_rng(0).normal(0, 1, (7, height, width, 1))
            self._views[size] = (view + noise).astype(np.uint8)
        self._count += 1
        picture = self._views[size][self._count % 7].copy()
        if self.moving:
            self.motion_began = self.motion_began if self._moved else time.time()
            side = height // 4
            left = self._moved * side // 4 % (width - side)
            picture[side : 2 * side, left : left + side] = (250, 230, 60)
        self._moved = self._moved + 1 if self.moving else 0
        return picture


class Publisher(Scene):
    """Sends the scene as H.264, and connects again if the server goes or the size changes.

    While `silent` it stays connected and sends nothing. `lose` packets go missing on the way.
    """

    def __init__(self, url, size=(96, 64), group=10, x264="tune=zerolatency"):
        super().__init__(size)
        self.silent, self.lose, self.connected = False, 0, threading.Event()
        self._url, self._stopping = url, threading.Event()
        self._options = {"preset": "superfast", "crf": "16", "g": str(group), "sc_threshold": "0"}
        self._options |= dict([x264.split("=")])
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        assert self.connected.wait(60)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def _run(self):
        while not self._stopping.is_set():
            with contextlib.suppress(av.FFmpegError):
                self._publish()
            self._stopping.wait(0.05)

    def _publish(self):
        with av.open(self._url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as output:
            stream = output.add_stream("libx264", FPS, dict(self._options))
            encoder = stream.codec_context
            encoder.width, encoder.height = size = self.size
            encoder.thread_count = 1
            began, number = time.monotonic(), 0
            while not self._stopping.wait(began + number / FPS - time.monotonic()):
                picture = self.picture()
                if picture.shape[1::-1] != size:
                    return
                frame = av.VideoFrame.from_ndarray(picture)
                frame.pts, frame.time_base = number, Fraction(1, FPS)
                number += 1
                for packet in stream.encode(frame):
                    if self.lose and not packet.is_keyframe:
                        self.lose -= 1
                    elif not self.silent:
                        output.mux(packet)
                        self.connected.set()


class Command:
    """`stillscene watch` in a process of its own. Each line gains the time when it was `heard`."""

    def __init__(self, *arguments, **environment):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "stillscene", "watch", *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )
        self.lines, self.notes, self._unread = [], [], queue.Queue()
        self._readers = [threading.Thread(target=each) for each in (self._read, self._read_notes)]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.stop()

    def wait_until_watching(self, cameras=1):
        wait_until(lambda: sum(": watching" in note for note in self.notes) >= cameras, 180)

    def next(self, kind):
        while (line := self._unread.get(timeout=60))["type"] != kind:
            pass
        return line

    def stop(self):
        self.process.terminate()
        for reader in self._readers:
            reader.join()
        return self.process.wait()

    def _read(self):
        with self.process.stdout:
            for text in self.process.stdout:
                self.lines.append(json.loads(text) | {"heard": time.time()})
                self._unread.put(self.lines[-1])

    def _read_notes(self):
        with self.process.stderr:
            for text in self.process.stderr:
                self.notes.append(text)
