"""TLS for cameras. Python makes and checks each connection, and FFmpeg reads it over loopback.

FFmpeg's own TLS is never used. It does not hand its settings on to HLS segments, its wheels miss
the trusted roots of most Linux systems, and it cannot trust a certificate whose name is no host's.
"""

import re
import selectors
import socket
import socketserver
import ssl
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urljoin, urlsplit

PORTS = {"rtsps": 322, "https": 443}

_PEM = re.compile(f"(?s){ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}")
_MOST_REDIRECTS = 8
_CHUNK = 1 << 16  # more than a TLS record, so that none is left waiting out of a selector's sight


class Trust:
    """The system's authorities, or else the contents of a PEM or DER `certificate` file.

    A certificate in the file is accepted whatever its name and dates. One that it has signed, like
    one that the system's authorities have, must be valid for the host.

    Raises
    ------
    ValueError
        If the file cannot be read, or holds no certificate.
    """

    def __init__(self, certificate: str | None = None) -> None:
        self._pinned: list[bytes] = []
        self._checking = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if certificate is None:
            self._checking.load_default_certs()
            return
        try:
            data = Path(certificate).read_bytes()
            blocks = _PEM.findall(data.decode("latin-1"))
            self._pinned = [ssl.PEM_cert_to_DER_cert(block) for block in blocks] or [data]
            self._checking.load_verify_locations(cadata=b"".join(self._pinned))
        except (ssl.SSLError, ValueError):
            raise ValueError(f"{certificate}: the file holds no certificate") from None
        except OSError as error:
            raise ValueError(f"{certificate}: {error.strerror}") from None

    def connect(self, url: SplitResult, timeout: float) -> ssl.SSLSocket:
        """Return a connection whose other end is trusted. Nothing has been sent over it."""
        place = url.hostname, url.port or PORTS[url.scheme]

        def handshake(context: ssl.SSLContext) -> ssl.SSLSocket:
            with socket.create_connection(place, timeout) as plain:
                return context.wrap_socket(plain, server_hostname=url.hostname)

        if self._pinned:
            comparing = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            comparing.check_hostname, comparing.verify_mode = False, ssl.CERT_NONE
            comparing.set_ciphers("DEFAULT:@SECLEVEL=1")  # many cameras know only RSA key exchange
            connection = handshake(comparing)
            if connection.getpeercert(binary_form=True) in self._pinned:
                return connection
            connection.close()
        return handshake(self._checking)


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections from a port on loopback to the host of an rtsps or https address.

    With `readdress`, the first line of each RTSP request names that address, not the relay's.

    Attributes
    ----------
    url, options
        What FFmpeg is to open instead, and how.
    error : Exception or None
        Why a connection to the host could not be made.
    """

    daemon_threads = True

    def __init__(self, url: str, trust: Trust, timeout: float, readdress: bool = False) -> None:
        self._target, self._trust, self._timeout = urlsplit(url), trust, timeout
        self.error: Exception | None = None
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        login, at, host = self._target.netloc.rpartition("@")
        scheme, here = self._target.scheme.removesuffix("s"), f"127.0.0.1:{self.server_address[1]}"
        rest = url.partition(f"//{self._target.netloc}")[2]
        self.url = f"{scheme}://{login}{at}{here}{rest}"
        # A proxy from the environment would be sent the requests unencrypted.
        self.options = {"headers": f"Host: {host}\r\n", "http_proxy": "none"}
        near = f" rtsp://{here}".encode()
        self._request_line = near, f" rtsps://{host}".encode() if readdress else near
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: object) -> None:
        try:
            camera = self._trust.connect(self._target, self._timeout)
        except (OSError, ValueError) as error:  # the latter for an impossible name or port
            self.error = error
            return
        with camera, selectors.DefaultSelector() as selector, suppress(OSError):
            camera.setblocking(False)  # TLS has messages of its own, after which there is no data
            selector.register(camera, selectors.EVENT_READ, (camera, request))
            selector.register(request, selectors.EVENT_READ, (request, camera))
            while all(self._forward(*key.data) for key, _ in selector.select()):
                pass

    def _forward(self, source: socket.socket, sink: socket.socket) -> bool:
        """Pass on what has come, and tell whether more may."""
        try:
            data = source.recv(_CHUNK)
        except ssl.SSLWantReadError:
            return True
        if isinstance(sink, ssl.SSLSocket):
            data = data.replace(*self._request_line, 1)
        sink.sendall(data)
        return bool(data)


def follow_redirects(url: str, trust: Trust, timeout: float) -> str:
    """Return where an HTTP or HTTPS address leads. No login is sent on the way."""
    for _ in range(_MOST_REDIRECTS):
        parts = urlsplit(url)
        with closing(
            HTTPConnection(parts.netloc.rpartition("@")[2], timeout=timeout)
        ) as connection:
            if parts.scheme == "https":
                connection.sock = trust.connect(parts, timeout)
            connection.request("GET", parts._replace(scheme="", netloc="").geturl())
            with connection.getresponse() as response:
                further = urljoin(url, response.getheader("Location", ""))
        if further == url or urlsplit(further).scheme not in ("http", "https"):
            break
        url = further
    return url


def explain(error: OSError) -> str:
    """Say why a connection could not be made, without naming the host."""
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = error.verify_message.partition(",")[0]
        return (
            f"the certificate is not trusted ({cause}); "
            "if it is the camera's own, save it and give the file as --certificate"
        )
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({(error.reason or 'no answer').lower().replace('_', ' ')})"
    return error.strerror or type(error).__name__
