"""Watching, in real time: over RTSP from MediaMTX, and over HTTP from a server of our own."""

import contextlib
import http.server
import io
import socket
import sys
import threading
import time
from urllib.parse import quote

import numpy as np
import pytest
from cameras import FPS, MEDIAMTX, Command, Publisher, Scene, Server, free_port, moment, wait_until
from PIL import Image

import stillscene
from stillscene.io import read
from stillscene.io.streams import connection
from stillscene.jobs.live import Camera, watch
from stillscene.jobs.live.analysis import Analysis
from stillscene.subtractor import Subtractor

# With no minimum length, a single wrong frame shows as an event.
QUICK = {"method": "frame-difference", "min_length": 0, "quiet_time": 0.2, "max_retry": 0.25}
PASSWORD = "p@ss#w(o)rd&"


@pytest.fixture(scope="module", autouse=True)
def compiled():
    """Compile the kernels now, so that it is not done while a camera runs."""
    subtractor = Subtractor("frame-difference")
    for picture in (0, 99):
        len(subtractor.process(np.full((64, 96, 3), picture, np.uint8)).blobs)
    subtractor.background()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def server(tmp_path):
    if MEDIAMTX is None:
        pytest.skip("MediaMTX is not installed: put mediamtx on PATH or in .tools/bin")
    with Server(tmp_path, PASSWORD) as running:
        yield running


def secured(server, path):
    return server.url(path, f"viewer:{PASSWORD}@")


class Watching:
    """`watch` in a thread. Leaving the block stops it."""

    def __init__(self, *cameras):
        self.lines, self.notes, self.tallies, self._read = [], [], {}, 0
        self._stop = threading.Event()
        arguments = cameras, self.lines.append, self._stop, self.notes.append
        self._thread = threading.Thread(target=lambda: self.tallies.update(watch(*arguments)))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def ready(self, times=1):
        wait_until(lambda: sum(": watching" in note for note in self.notes) >= times)

    def next(self, kind):
        """Return the next line, which must be of this kind."""
        wait_until(lambda: len(self.lines) > self._read)
        self._read += 1
        assert self.lines[self._read - 1]["type"] == kind, self.lines
        return self.lines[self._read - 1]

    def event(self, scene):
        scene.moving = True
        start = self.next("event-start")
        scene.moving = False
        return start, self.next("event-end")


@contextlib.contextmanager
def mjpeg_camera(scene):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with contextlib.suppress(OSError):
                while True:
                    Image.fromarray(scene.picture()).save(jpeg := io.BytesIO(), "JPEG", quality=95)
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}"
                    self.wfile.write(f"{head}\r\n\r\n".encode() + jpeg.getvalue() + b"\r\n")
                    time.sleep(1 / FPS)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/video"
        finally:
            server.shutdown()


def has_square(frame):
    return frame.pixels[..., 0].max() > 200


@pytest.mark.parametrize("x264", ["tune=zerolatency", "bf=2"], ids=["plain", "b-frames"])
def test_an_event_has_wall_clock_times_and_a_clip_that_starts_before_it(server, tmp_path, x264):
    camera = Camera(secured(server, "yard"), clips=tmp_path / "clips", padding=0.5, **QUICK)
    with Publisher(server.url("yard"), x264=x264) as scene, Watching(camera) as watching:
        watching.ready()
        time.sleep(0.7)
        start, end = watching.event(scene)
    assert start["camera"] == f"127.0.0.1:{server.port}/yard"
    assert scene.motion_began - 0.2 < moment(start) <= moment(end) < time.time()
    assert (end["event"], end["start"]) == (1, start["time"])
    clip = read(end["clip"])
    frames = list(clip)
    assert clip.gaps == []
    assert 0.5 <= next(filter(has_square, frames)).time < 1
    assert np.diff([frame.time for frame in frames[:-3]]) == pytest.approx(1 / FPS, abs=0.002)


def test_a_restart_of_the_server_ends_the_event_and_grey_frames_start_none(server):
    camera = Camera(secured(server, "yard"), **QUICK)
    with Publisher(server.url("yard")) as scene, Watching(camera) as watching:
        watching.ready()
        server.stop()
        lost = watching.next("camera-lost")
        scene.grey = True
        scene.connected.clear()
        server.start()
        assert scene.connected.wait(60)
        time.sleep(1.2)
        assert len(watching.lines) == 1
        scene.grey = False
        back = watching.next("camera-back")
        assert back["seconds"] == pytest.approx(moment(back) - moment(lost), abs=0.01)
        time.sleep(0.3)
        assert len(watching.lines) == 2

        scene.moving = True
        watching.next("event-start")
        server.stop()
        assert watching.next("event-end")["reason"] == "camera lost"
        watching.next("camera-lost")


def test_a_silent_or_dead_camera_is_lost_and_holds_up_no_other(server):
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        Publisher(server.url("silent")) as silent,
        Publisher(server.url("sound")) as sound,
        Watching(
            Camera(f"rtsp://127.0.0.1:{mute.getsockname()[1]}/", "mute", timeout=600, **QUICK),
            Camera(secured(server, "silent"), "silent", timeout=1, **QUICK),
            Camera(secured(server, "sound"), "sound", **QUICK),
        ) as watching,
    ):
        watching.ready(2)
        silent.silent = True
        lost = watching.next("camera-lost")
        assert (lost["camera"], lost["reason"]) == ("silent", "no data for 1 s")
        assert watching.event(sound)[0]["camera"] == "sound"
        silent.silent = False
        watching.next("camera-back")
        assert watching.event(silent)[0]["camera"] == "silent"


def test_frames_smeared_by_lost_packets_raise_no_event(server):
    camera = Camera(secured(server, "yard"), **QUICK)
    with Publisher(server.url("yard"), group=20) as scene, Watching(camera) as watching:
        watching.ready()
        scene.moving = True
        watching.next("event-start")
        scene.lose, scene.moving = 3, False  # the frames that take the square away
        watching.next("event-end")
        time.sleep(1)
    assert watching.tallies[camera.name].damaged >= 3
    # The first sound frame differs from the last one before the loss, and no other does.
    assert all(line["seconds"] == 0 for line in watching.lines[2:] if line["type"] == "event-end")


def test_zones_follow_a_change_of_resolution(server):
    zones = {"top": "0,0 96,34", "bottom": "0,36 96,64"}  # unstretched, the square would be in both
    camera = Camera(secured(server, "yard"), zone=zones, **QUICK)
    with Publisher(server.url("yard")) as scene, Watching(camera) as watching:
        watching.ready()
        scene.size = 192, 128
        watching.next("camera-lost")
        watching.next("camera-back")
        assert watching.next("scene-change")["reason"] == "the picture is now 192x128"
        watching.ready(2)
        assert [line["zone"] for line in watching.event(scene)] == ["top", "top"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_the_command_keeps_passwords_secret_and_sigterm_ends_events_and_saves(server, tmp_path):
    wrong, kept = "n0t/the#s3cret", tmp_path / "kept"
    addresses = [
        server.url("yard", "viewer:${YARD_PASSWORD}@"),
        "encoded=" + server.url("yard", f"viewer:{quote(PASSWORD, safe='')}@"),
        "wrong=" + server.url("yard", f"viewer:{wrong}@"),
        f"rtsp://127.0.0.1:{free_port()}/live?user=viewer&password={quote(wrong, safe='')}",
    ]
    flags = ["--method", "frame-difference", "--state", kept, "--clips", kept]
    with (
        Publisher(server.url("yard")) as scene,
        Command(*addresses, *flags, YARD_PASSWORD=PASSWORD, STILLSCENE_DEBUG="1") as command,
    ):
        command.wait_until_watching(2)
        wait_until(lambda: "password was refused" in str(command.lines))
        scene.moving = True
        command.next("event-start"), command.next("event-start")
        assert command.stop() == 3

    ends = [line for line in command.lines if line["type"] == "event-end"]
    assert [line["reason"] for line in ends] == ["stopped", "stopped"]
    assert all(any(map(has_square, read(line["clip"]))) for line in ends)
    assert len(list(kept.glob("*.npz"))) == 2
    told = str([command.lines, command.notes, list(kept.rglob("*"))]).encode()
    stored = b"".join(path.read_bytes() for path in kept.rglob("*") if path.is_file())
    for secret in (b"p@ss", b"p%40ss", b"w(o)rd", b"s3cret", b"viewer"):
        assert secret not in told + stored


def test_a_model_survives_a_restart_and_a_damaged_one_is_set_aside(tmp_path):
    scene = Scene()

    def run(**options):
        with Watching(Camera(url, "a/../b", state=tmp_path, **QUICK, **options)) as watching:
            watching.ready()
        return watching

    with mjpeg_camera(scene) as url:
        scene.moving = True
        run()
        scene.moving = False
        [saved] = tmp_path.iterdir()
        assert run(min_area=2).lines == []  # other settings, so another model
        assert stillscene.load(saved).background()[..., 0].max() > 200  # the square
        assert run().notes[0].endswith(f"carrying on from {saved}")
        saved.write_bytes(b"damaged")
        assert "starting afresh" in run().notes[0]
    assert saved.with_suffix(".unreadable").read_bytes() == b"damaged"


def test_a_slow_computer_drops_and_counts_frames_and_still_reports(monkeypatch, tmp_path):
    examine, delays = Analysis.examine, []

    def slowly(self, frame, when, interval):
        delays.append(time.monotonic() - when)
        time.sleep(5 / FPS)
        return examine(self, frame, when, interval)

    monkeypatch.setattr(Analysis, "examine", slowly)
    scene = Scene()
    with mjpeg_camera(scene) as url, Watching(Camera(url, clips=tmp_path, **QUICK)) as watching:
        wait_until(lambda: len(delays) > 8)
        _, end = watching.event(scene)
    assert end["dropped"] > 20
    assert min(delays[-3:]) - delays[0] < 1  # it would be 1.6 s behind by now
    assert any(map(has_square, read(end["clip"])))


def test_after_a_long_stall_it_carries_on_from_a_keyframe(server, monkeypatch):
    monkeypatch.setattr(connection, "BACKLOG_SECONDS", 0.2)
    examine, stalls = Analysis.examine, []

    def stalling(*arguments):
        if stalls:
            time.sleep(stalls.pop())
        return examine(*arguments)

    monkeypatch.setattr(Analysis, "examine", stalling)
    camera = Camera(secured(server, "yard"), **QUICK)
    with Publisher(server.url("yard")) as scene, Watching(camera) as watching:
        watching.ready()
        stalls.append(0.7)
        time.sleep(1.3)
        assert watching.lines == []
        start, _ = watching.event(scene)
    assert start["dropped"] >= 10
    assert start["damaged"] == 0


def test_a_change_of_size_within_a_connection_starts_a_new_model(tmp_path):
    scene = Scene()
    with mjpeg_camera(scene) as url, Watching(Camera(url, clips=tmp_path, **QUICK)) as watching:
        watching.ready()
        scene.size = 64, 48
        watching.next("scene-change")
        watching.ready(2)
        _, end = watching.event(scene)
    clip = read(end["clip"])
    assert any(map(has_square, clip))
    assert (clip.width, clip.gaps) == (64, [])


def test_a_camera_whose_settings_cannot_work_is_given_up_alone():
    scene = Scene()
    with mjpeg_camera(scene) as url:
        cameras = Camera(url, "bad", include="200,200 300,300", **QUICK), Camera(url, **QUICK)
        with Watching(*cameras) as watching:
            line = watching.next("camera-lost")
            assert (line["camera"], line["final"]) == ("bad", True)
            assert "covers no pixel" in line["reason"]
            watching.ready()
            watching.event(scene)


def test_a_clip_that_cannot_be_saved_does_not_cost_the_event(tmp_path):
    (tmp_path / "yard").write_text("in the way of the camera's folder")
    scene = Scene()
    with (
        mjpeg_camera(scene) as url,
        Watching(Camera(url, "yard", clips=tmp_path, **QUICK)) as watching,
    ):
        watching.ready()
        assert "clip" not in watching.event(scene)[1]
    assert watching.tallies["yard"].errors == 1


def test_an_error_in_the_report_function_stops_the_watch():
    def report(line):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        watch([Camera(f"rtsp://127.0.0.1:{free_port()}/", **QUICK)], report)
