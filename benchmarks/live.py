"""How soon `stillscene watch` reports an event, and how many 720p cameras this machine holds.

Usage: python benchmarks/live.py [VIDEO] [flags for stillscene watch]

VIDEO is H.264 at 1280x720 and 25 frames a second; without it a synthetic scene is used. It needs
MediaMTX, which runs on the same cores, and Linux. A number of cameras is held if fewer than one
frame in a hundred is dropped.
"""

import contextlib
import os
import re
import statistics
import sys
import tempfile
import threading
import time
from fractions import Fraction
from pathlib import Path

import av
import loky

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from cameras import FPS, Command, Publisher, Server

from stillscene.evaluation.synthetic import named_scene

TRIAL_SECONDS, MOST_TRIALS = 8, 4


def latencies(server, flags):
    """Return how long after its object's first frame each event was heard of."""
    found = []
    with (
        Publisher(server.url("one"), (1280, 720), group=25) as camera,
        Command(server.url("one"), "--quiet-time", 0.3, *flags) as command,
    ):
        command.wait_until_watching()
        for _ in range(8):
            time.sleep(0.4)
            camera.moving = True
            heard = command.next("event-start")["heard"]
            found.append(heard - camera.motion_began)
            camera.moving = False
            command.next("event-end")
    return found


def synthetic_video(path):
    scene = named_scene("demo", 640, 360)
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "g": "50", "bf": "0", "b": "3M"}
        stream = container.add_stream("libx264", FPS, options, width=1280, height=720)
        for index in range(125, 275):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene.render(index)[0])))
        container.mux(stream.encode())
    return path


@contextlib.contextmanager
def looping(video, url):
    """Publish a file again and again in real time, without encoding it."""
    stop = threading.Event()

    def publish():
        with (
            av.open(str(video)) as source,
            av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as output,
        ):
            stream = output.add_stream_from_template(source.streams.video[0])
            began, sent = time.monotonic(), 0
            while not stop.is_set():
                source.seek(0)
                for packet in filter(bytes, source.demux(video=0)):
                    if stop.wait(began + sent / FPS - time.monotonic()):
                        return
                    delay = round((packet.pts - packet.dts) * packet.time_base * FPS)
                    packet.stream, packet.time_base, packet.duration = stream, Fraction(1, FPS), 1
                    packet.pts, packet.dts = sent + delay, sent
                    output.mux(packet)
                    sent += 1

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def usage(process):
    """Return a process's CPU seconds and resident megabytes."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def trial(url, count, flags):
    """Return the share of frames dropped, the cores used, and the megabytes."""
    with Command(*(f"camera{number}={url}" for number in range(count)), *flags) as command:
        command.wait_until_watching(count)
        before, _ = usage(command.process)
        time.sleep(TRIAL_SECONDS)
        after, megabytes = usage(command.process)
        command.stop()
    counts = re.findall(r"dropped ([\d,]+),", "".join(command.notes[-count:]))
    dropped = sum(int(number.replace(",", "")) for number in counts)
    return dropped / (count * FPS * TRIAL_SECONDS), (after - before) / TRIAL_SECONDS, megabytes


def main():
    flags = sys.argv[1:]
    cores = loky.cpu_count()
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        given = flags and not flags[0].startswith("-")
        video = flags.pop(0) if given else synthetic_video(Path(folder, "scene.mp4"))
        late = latencies(server, flags)
        print("| Seconds from first frame to line, 720p | Median | Worst |\n|---|---|---|")
        print(f"| {len(late)} events | {statistics.median(late):.2f} | {max(late):.2f} |\n")

        print(f"| 720p cameras on {cores} cores | Dropped | Cores used | MB |\n|---|---|---|---|")
        count, held, too_many = 2, 0, 1000
        with looping(video, server.url("many")):
            for _ in range(MOST_TRIALS):
                dropped, used, megabytes = trial(server.url("many"), count, flags)
                print(f"| {count} | {dropped:.1%} | {used:.2f} | {megabytes:.0f} |", flush=True)
                if dropped < 0.01:
                    held, count = count, max(count + 1, int(0.85 * cores * count / used))
                else:
                    too_many, count = count, count - 1 - (count - held) // 4
                count = min(count, too_many - 1)
                if count <= held:
                    break
        print(f"\nThe most cameras held: {held}")


if __name__ == "__main__":
    main()
