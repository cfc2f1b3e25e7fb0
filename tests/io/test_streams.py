"""The parts of a live connection that need no camera."""

import sys

import av
import numpy as np
import pytest
from footage import COUNT, MJPEG, X265, encode, pictures, x264

from stillscene.io import read
from stillscene.io.streams import clips, connection
from stillscene.io.streams.address import Address, without_secrets
from stillscene.io.video.packets import Coded, Demuxer, on_one_clock


@pytest.mark.parametrize(
    ("typed", "opened", "label"),
    [
        ("RTSP://cam.test:554/a/", "rtsp://cam.test:554/a/", "cam.test:554/a"),
        ("rtsp://me:s@c/r#t?@cam.test/a", "rtsp://me:s%40c%2Fr%23t%3F@cam.test/a", "cam.test/a"),
        ("rtsp://me:s%40c%E9@cam.test/a", "rtsp://me:s%40c%E9@cam.test/a", "cam.test/a"),
        ("rtsp://me:50%off@cam.test", "rtsp://me:50%25off@cam.test", "cam.test"),
        ("rtsp://me:123/45@cam.test/a", "rtsp://me:123%2F45@cam.test/a", "cam.test/a"),
        ("rtsp://me:${KEY}@[::1]:554/a", "rtsp://me:s%2540%20%26@[::1]:554/a", "[::1]:554/a"),
        ("http://cam.test/v?pwd=${KEY}", "http://cam.test/v?pwd=s%2540%20%26", "cam.test/v"),
        ("http://cam.test/v?pwd=s@c&x", "http://cam.test/v?pwd=s@c&x", "cam.test"),
        ("rtsp://cam.test/pw=x_channel=2", "rtsp://cam.test/pw=x_channel=2", "cam.test/channel=2"),
        ("${WHOLE}", "rtsps://cam.test/token", "WHOLE"),
    ],
)
def test_an_address_is_opened_with_its_password_and_shown_without(
    monkeypatch, typed, opened, label
):
    monkeypatch.setenv("KEY", "s%40 &")
    monkeypatch.setenv("WHOLE", "rtsps://cam.test/token")
    address = Address(typed)
    assert (address.reveal(), address.label, repr(address)) == (opened, label, f"<Address {label}>")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("me:secret@cam.test/a", "must begin with"),
        ("ftp://me:secret@cam.test/a", "must begin with"),
        ("secret.mp4", "stillscene detect"),
        ("rtsp://me:secret", "single quotes"),
        ("rtsp://secret:${NOT_SET_ANYWHERE}@cam.test", "NOT_SET_ANYWHERE is not set"),
    ],
)
def test_a_wrong_address_is_not_quoted(typed, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        Address(typed)
    assert "secret" not in str(refusal.value)


def test_messages_lose_passwords_and_nothing_else():
    assert without_secrets("not 'rtsp://me:a b'c@cam.test/x'") == "not 'rtsp://..."
    assert without_secrets("rtsp:/me:secret@cam.test: no such file") == "rtsp:/..."
    assert without_secrets("begin with rtsp:// or http://") == "begin with rtsp:// or http://"


@pytest.mark.parametrize(
    ("system", "typed", "expected"),
    [
        ("linux", "2", ("v4l2", "/dev/video2")),
        ("darwin", "0", ("avfoundation", "0")),
        ("win32", "video=USB Camera", ("dshow", "video=USB Camera")),
    ],
)
def test_devices_are_named_as_each_system_does(monkeypatch, system, typed, expected):
    monkeypatch.setattr(sys, "platform", system)
    address = Address(typed)
    assert (address.device_format, address.reveal()) == expected


@pytest.mark.parametrize(("interval", "size", "kept"), [(0.25, 1, 9), (0.001, 400, 2)])
def test_the_backlog_is_bounded_in_age_and_size_and_counts(monkeypatch, interval, size, kept):
    monkeypatch.setattr(connection, "BACKLOG_BYTES", 1000)
    backlog = connection.Backlog()
    assert backlog.take(0) is None
    for number in range(50):
        backlog.put(Coded(av.Packet(size), order=number), number * interval)
    backlog.end()
    taken = [backlog.take(0) for _ in range(kept)]
    assert [arrival.coded.order for arrival in taken] == list(range(50 - kept, 50))
    assert [arrival.dropped for arrival in taken] == [50 - kept] + [0] * (kept - 1)
    with pytest.raises(EOFError):
        backlog.take(0)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("h264.ts", x264(3)),
        ("hevc.ts", X265),
        ("mjpeg.avi", MJPEG),
        ("webcam.nut", {"codec": "rawvideo", "pixel_format": "yuyv422"}),
    ],
)
def test_a_clip_is_an_exact_copy_that_plays_before_it_is_closed(tmp_path, name, kind):
    path = encode(tmp_path / name, **kind)
    (tmp_path / "clip.mp4").write_text("earlier")
    with av.open(str(path)) as source:
        stream = source.streams.video[0]
        pieces = list(
            map(clips.History(1).add, on_one_clock(Demuxer(source, stream), stream, 20, True))
        )
        clip = clips.start_clip(tmp_path / "clip", stream)
    for piece in pieces:
        clip.write(piece)
    assert len(list(read(clip.path))) >= COUNT // 2
    clip.close()
    for copy, frame in zip(read(clip.path), read(path), strict=True):
        assert np.array_equal(copy, frame)
        assert copy.time == pytest.approx(frame.time)
    assert (tmp_path / "clip.mp4").read_text() == "earlier"
    assert (b"hvc1" in clip.path.read_bytes()) == (kind is X265)


@pytest.mark.parametrize("kind", [x264(), X265], ids=["h264", "hevc"])
def test_a_clip_plays_when_the_size_has_changed_since_connecting(tmp_path, kind):
    sizes = {"before.ts": pictures(), "after.ts": pictures(width=96, height=64)}
    before, after = (encode(tmp_path / name, frames, **kind) for name, frames in sizes.items())
    (tmp_path / "camera.ts").write_bytes(before.read_bytes() + after.read_bytes())
    with av.open(str(tmp_path / "camera.ts")) as source:
        stream = source.streams.video[0]
        packets = list(on_one_clock(Demuxer(source, stream), stream, 20, True))
        pieces = list(map(clips.History(1).add, packets[COUNT:]))
        for coded in packets:
            stream.decode(coded.packet)
        clip = clips.start_clip(tmp_path / "clip", stream)
    for piece in pieces:
        clip.write(piece)
    clip.close()
    assert np.array_equal(list(read(clip.path)), list(read(after)))


def one_byte(time, is_keyframe):
    packet = av.Packet(b"x")
    packet.is_keyframe = is_keyframe
    return Coded(packet, time=time, period=1)


def test_history_reaches_back_to_a_keyframe_and_no_further():
    history = clips.History(seconds=12)
    for second in range(3, 100):
        history.add(one_byte(second, is_keyframe=second % 10 == 0))
    assert [piece.time for piece in history.since(95)] == list(range(90, 100))
    assert history.since(89)[0].time == history.since(0)[0].time == 80


def test_history_is_bounded_without_keyframes(monkeypatch):
    monkeypatch.setattr(clips, "_MOST_BYTES", 10)
    history = clips.History(seconds=5)
    for second in range(50):
        history.add(one_byte(second, is_keyframe=second == 0))
    assert history.since(0) == []
