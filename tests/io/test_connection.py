"""Connections to servers on loopback: whom they trust, and what they send before they do."""

import base64
import contextlib
import errno
import http.server
import shutil
import socket
import ssl
import subprocess
import threading
from types import SimpleNamespace

import av
import pytest
from cameras import MEDIAMTX, Publisher, Server, free_port
from footage import COUNT, encode

from stillscene.cli import watch as command
from stillscene.cli.terminal import Parser, UsageError
from stillscene.io.streams import connection
from stillscene.io.streams.address import Address
from stillscene.io.streams.tls import Relay, Trust

LOGIN = "viewer:secret@"
PLAYLIST = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.8,\n{}\n#EXT-X-ENDLIST\n"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Files by name: an authority, what it has signed, and cameras' own."""
    if shutil.which("openssl") is None:
        pytest.skip("the openssl command is not installed")
    folder = tmp_path_factory.mktemp("certificates")

    def make(name, subject, *extensions, signed=False):
        words = f"req -x509 -nodes -newkey ec -keyout {name}.key -out {name}.pem -subj {subject}"
        words += " -pkeyopt ec_paramgen_curve:prime256v1"
        words += " -CA authority.pem -CAkey authority.key" if signed else ""
        words += "".join(f" -addext {each}" for each in extensions)
        subprocess.run(["openssl", *words.split()], cwd=folder, check=True, capture_output=True)

    leaf = "basicConstraints=CA:FALSE"
    make("authority", "/CN=Authority")
    make("signed", "/CN=a", leaf, "subjectAltName=DNS:localhost,IP:127.0.0.1", signed=True)
    make("misnamed", "/CN=b", leaf, "subjectAltName=DNS:other.test,IP:192.0.2.1", signed=True)
    make("own", "/CN=IPCamera", leaf)
    make("lookalike", "/CN=IPCamera", leaf, "subjectAltName=IP:127.0.0.1")
    make("numbered", "/CN=192.0.2.64")
    make("nameless", "/O=Maker")
    expire = "x509 -in own.pem -key own.key -days -1 -out expired.pem"
    if (
        subprocess.run(["openssl", *expire.split()], cwd=folder, capture_output=True).returncode
        == 0
    ):
        shutil.copy(folder / "own.key", folder / "expired.key")
    return {path.stem: path for path in folder.glob("*.pem")}


@pytest.fixture(autouse=True)
def system(monkeypatch, tmp_path):
    """Give the system no proxy and no authorities."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none"))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("video") / "a.ts")


@pytest.fixture
def serve(certificates, video):
    """Start a web camera, which notes each request. `routes` hold playlists and redirects."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append((self.path, self.headers))
            route = self.server.routes.get(self.path, "")
            login = f"Basic {base64.b64encode(LOGIN[:-1].encode()).decode()}"
            body, status = route.encode() or video.read_bytes(), 200
            if route and not route.startswith("#"):
                status = 302
            elif self.path.startswith("/private") and self.headers["Authorization"] != login:
                status = 401
            self.send_response(status)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", str(len(body)))
            if status == 302:
                self.send_header("Location", route)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def start(certificate=None):
        server = running.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.requests, server.routes, server.handle_error = [], {}, lambda *_: None
        server.place = f"127.0.0.1:{server.server_port}"
        if certificate:
            context = presenting(certificates[certificate])
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        running.callback(server.shutdown)
        return server

    with contextlib.ExitStack() as running:
        yield start


def presenting(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


def receive(url, certificate=None, most=COUNT, timeout=20):
    """Return how many packets come, up to `most`, and why no more did."""
    link, count = connection.Connection(Address(url), Trust(certificate), timeout), 0
    with contextlib.suppress(EOFError):
        while count < most:
            assert link.backlog.take(60)
            count += 1
    assert link.close(60)
    return count, link.failure


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("trusted_by", ["system", "user"])
def test_a_signed_certificate_must_be_for_the_host(
    serve, certificates, monkeypatch, host, trusted_by
):
    given = certificates["authority"] if trusted_by == "user" else None
    if trusted_by == "system":
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates["authority"]))
    right, wrong = serve("signed"), serve("misnamed")
    assert receive(f"https://{LOGIN}{host}:{right.server_port}/private.ts", given)[0] == COUNT
    assert right.requests[-1][1]["Host"] == f"{host}:{right.server_port}"
    count, failure = receive(f"https://{LOGIN}{host}:{wrong.server_port}/private.ts", given)
    assert (count, wrong.requests) == (0, [])
    assert "mismatch" in failure
    assert host not in failure


@pytest.mark.parametrize("name", ["own", "numbered", "nameless", "expired", "misnamed"])
def test_a_cameras_own_certificate_is_trusted_only_once_it_is_given(serve, certificates, name):
    if name not in certificates:
        pytest.skip("this openssl makes no certificate that has expired")
    camera = serve(name)
    url = f"https://{LOGIN}{camera.place}/private.ts"
    for given in (None, certificates["lookalike"]):
        count, failure = receive(url, given)
        assert (count, camera.requests) == (0, [])
        assert failure.startswith("cannot connect: the certificate is not trusted (")
        assert "--certificate" in failure
    assert receive(url, certificates[name])[0] == COUNT


def test_hls_segments_are_checked_like_their_playlist(serve, certificates):
    camera, stranger = serve("own"), serve("lookalike")
    camera.routes["/private/a.m3u8"] = PLAYLIST.format("1.ts")
    assert receive(f"https://{LOGIN}{camera.place}/private/a.m3u8", certificates["own"])[0] == COUNT
    for scheme, server in ("https", camera), ("http", serve()):
        server.routes["/b.m3u8"] = PLAYLIST.format(f"https://{LOGIN}{stranger.place}/private.ts")
        count, failure = receive(f"{scheme}://{server.place}/b.m3u8", certificates["own"])
        assert (count, stranger.requests) == (0, [])
        assert "whole https:// addresses" in failure


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_redirect_is_followed_only_to_a_trusted_server(serve, certificates, scheme):
    first, trusted, stranger = serve(scheme == "https" and "own"), serve("own"), serve("lookalike")
    first.routes = {
        "/a": "/b",
        "/b": f"https://{trusted.place}/a.ts",
        "/c": f"https://{LOGIN}{stranger.place}/private.ts",
    }
    assert receive(f"{scheme}://{LOGIN}{first.place}/a", certificates["own"])[0] == COUNT
    assert not any(headers["Authorization"] for _, headers in trusted.requests)
    count, failure = receive(f"{scheme}://{LOGIN}{first.place}/c", certificates["own"])
    assert (count, stranger.requests) == (0, [])
    assert "the certificate is not trusted" in failure


def test_a_proxy_is_not_sent_what_was_to_be_encrypted(serve, certificates, monkeypatch):
    camera, proxy = serve("own"), serve()
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("http_proxy", f"http://{proxy.place}")
    camera.routes["/private/a.m3u8"] = PLAYLIST.format("1.ts")
    count, _ = receive(f"https://{LOGIN}{camera.place}/private/a.m3u8", certificates["own"])
    assert (count, proxy.requests) == (COUNT, [])


def test_a_host_may_be_named_like_its_scheme():
    with Relay("rtsps://rtsp/yard?a=1", Trust(), 1) as relay:
        assert relay.url == f"rtsp://127.0.0.1:{relay.server_address[1]}/yard?a=1"


def test_a_relay_that_gets_no_port_fails(monkeypatch):
    def refuse(_):
        raise OSError(errno.EADDRNOTAVAIL, "No loopback")

    monkeypatch.setattr(Relay, "server_bind", refuse)
    assert receive(f"rtsps://127.0.0.1:{free_port()}/") == (0, "cannot connect: No loopback")


def test_other_failures_of_tls_are_named(serve):
    assert receive(f"https://{serve().place}/")[1].startswith("cannot connect: TLS failed (")
    assert "refused" in receive(f"rtsps://127.0.0.1:{free_port()}/")[1]


@pytest.mark.parametrize("method", ["basic", "digest"])
def test_rtsps_gives_video_once_the_certificate_is_trusted(tmp_path, certificates, method):
    if MEDIAMTX is None:
        pytest.skip("MediaMTX is not installed: put mediamtx on PATH or in .tools/bin")
    server = Server(tmp_path, "secret", certificates["numbered"], rtspAuthMethods=[method])
    with server, Publisher(server.url("yard")):
        url = f"rtsps://{LOGIN}127.0.0.1:{server.secure_port}/yard"
        assert "the certificate is not trusted (self" in receive(url)[1]
        assert receive(url, certificates["numbered"], most=5)[0] == 5


@contextlib.contextmanager
def rtsp_server(context, answer):
    """Note all that each client says, and reply with the status line and headers from `answer`."""

    def run():
        while True:
            plain, _ = listener.accept()
            if done.is_set():
                return plain.close()
            with contextlib.suppress(OSError), plain:
                client = context.wrap_socket(plain, server_side=True) if context else plain
                with client:
                    while request := client.recv(9999).decode():
                        heard.append(request)
                        number = request.partition("CSeq: ")[2].split()[0]
                        reply = f"RTSP/1.0 {answer(request)}\r\nCSeq: {number}\r\n\r\n"
                        client.sendall(reply.encode())

    heard, done = [], threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=run)).start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}", heard
        finally:
            done.set()
            socket.create_connection(listener.getsockname()).close()
            thread.join()


def demand_login(request):
    return '401 Unauthorized\r\nWWW-Authenticate: Basic realm="camera"'


def test_an_rtsps_server_hears_nothing_until_it_is_trusted(certificates):
    with rtsp_server(presenting(certificates["own"]), demand_login) as (place, heard):
        assert "not trusted" in receive(f"rtsps://{LOGIN}{place}/a")[1]
        with rtsp_server(None, lambda _: f"302 Found\r\nLocation: rtsps://{place}/a") as (first, _):
            assert "refers to another address" in receive(f"rtsp://{LOGIN}{first}/a")[1]
        assert heard == []
        assert (
            "password was refused" in receive(f"rtsps://{LOGIN}{place}/a", certificates["own"])[1]
        )
        assert "Authorization: Basic" in heard[-1]


def test_a_server_that_insists_on_rtsps_in_each_request_is_reached(certificates):
    def answer(request):
        if request.split()[1] == f"rtsps://{place}/a":
            return demand_login(request)
        return f"301 Moved Permanently\r\nLocation: rtsps://{place}/a"

    with rtsp_server(presenting(certificates["own"]), answer) as (place, _):
        assert (
            "password was refused" in receive(f"rtsps://{LOGIN}{place}/a", certificates["own"])[1]
        )


def test_a_certificate_is_given_by_flag_or_file_as_pem_or_der(serve, certificates, tmp_path):
    (tmp_path / "own.der").write_bytes(ssl.PEM_cert_to_DER_cert(certificates["own"].read_text()))
    url, settings = f"https://{serve('own').place}/a.ts", tmp_path / "cameras.toml"
    settings.write_text(f"[cameras]\na = {{url = '{url}', certificate = 'own.der'}}\nb = '{url}'")
    cameras = command._parse(Parser(), [str(settings)])
    cameras += command._parse(Parser(), [url, "--certificate", str(certificates["own"])])
    assert [receive(url, each.live.certificate)[0] for each in cameras] == [COUNT, 0, COUNT]
    for path, cause in (settings, "holds no certificate"), (tmp_path / "none", "No such file"):
        with pytest.raises(UsageError, match=cause):
            command._parse(Parser(), [url, "--certificate", str(path)])


def test_a_device_that_answers_try_again_is_waited_for_until_the_timeout(video, monkeypatch):
    class Webcam(contextlib.AbstractContextManager):
        format, streams = SimpleNamespace(name="avfoundation", flags=0), None

        def demux(self):
            asked.append(packets[:1])
            if len(asked) % 3 == 0 and packets:
                yield packets.pop(0)
            raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

        def __exit__(self, *_):
            pass

    with av.open(str(video)) as source:
        packets, asked = [packet for packet in source.demux() if packet.size], []
        Webcam.streams = source.streams
        monkeypatch.setattr(av, "open", lambda *_, **__: Webcam())
        assert receive("video=Webcam", most=COUNT + 1, timeout=1) == (COUNT, "no data for 1 s")
    assert len(asked) <= 3 * COUNT + 1 / connection._POLL + 2
