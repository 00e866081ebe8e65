"""A camera's TLS, ended in this process, so that any decoder can read a camera that the user trusts.

FFmpeg can be given a certificate, but still refuses one that has expired or that does not list the camera's
address, and GStreamer has rules of its own. Here each connection that carries video is itself checked.

FFmpeg also passes no TLS options on to a playlist's segments, so playlists come this way too.
"""

import re
import select
import socket
import ssl
import threading
from contextlib import suppress
from os import PathLike

from edge_mot.core.errors import EdgeMotError
from edge_mot.video.tls import SCHEMES, DistrustError, Peer

_CHUNK = 1 << 16
# Any local user can connect. FFmpeg itself holds two for each variant of a playlist.
_MOST_CONNECTIONS = 64
_LINK = re.compile(rb'(?:^|^location: *|URI=")https://', re.IGNORECASE | re.MULTILINE)
_UNFINISHED_LINE = re.compile(rb"^(?:h|#EXT[\w-]+:).{0,4096}\Z", re.MULTILINE)  # It may hold half a link.
_LEADS_AWAY = (
    "it redirects to another server, or its playlist holds full https:// URLs of another, and "
    "certificates cannot be checked there; give the URL that it leads to, or a playlist of relative URLs"
)


class Tunnel:
    """A relay on loopback to a TLS camera. Making one proves that the camera is there, and is trusted."""

    def __init__(self, peer: Peer, ca_file: str | PathLike[str] | None) -> None:
        self._peer, self._ca_file = peer, ca_file
        peer.connect(ca_file).close()
        self._listener = socket.create_server(("127.0.0.1", 0))
        login, at, host = peer.url.netloc.rpartition("@")
        entrance = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = peer.url._replace(
            scheme=SCHEMES[peer.url.scheme][0], netloc=login + at + entrance
        ).geturl()
        """The camera's URL, by way of the tunnel."""
        self.ffmpeg_options = {} if ca_file is None else {"ca_file": str(ca_file)}
        if peer.url.scheme == "https":
            # FFmpeg may make no TLS connection of its own, and sends nothing unencrypted to a proxy.
            self.ffmpeg_options = {"protocol_whitelist": "http,tcp,crypto,data", "http_proxy": "none"}
        self.refusal: str | None = None
        """Why the decoder may have been denied something. FFmpeg does not say."""
        self._hosts = [f"\r\nHost: {name}\r\n".encode() for name in (entrance, host)]
        origin = re.escape(host.removesuffix(":443")) + "(?::443)?" * (peer.url.port in (None, 443))
        self._own_redirect = re.compile(f"(?im)^(location: *)https://{origin}(?=/)".encode())
        self._own_link = re.compile(f'(?im)(^|URI=")(https://{origin})(?=/)'.encode())
        self._places = threading.Semaphore(_MOST_CONNECTIONS)
        threading.Thread(target=self._accept, name="edge-mot tunnel", daemon=True).start()

    def close(self) -> None:
        """Connections that are open end when the decoder closes them."""
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # Closing alone would not wake `accept`.
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                decoder = self._listener.accept()[0]
                if not self._places.acquire(blocking=False):
                    decoder.close()
                    continue
                threading.Thread(
                    target=self._serve, args=[decoder], name="edge-mot tunnel", daemon=True
                ).start()

    def _serve(self, decoder: socket.socket) -> None:
        with decoder, suppress(OSError, EdgeMotError):
            try:
                with self._peer.connect(self._ca_file) as camera:
                    self._carry(decoder, camera)
            except DistrustError as error:
                self.refusal = error.cause
            finally:
                self._places.release()

    def _carry(self, decoder: socket.socket, camera: ssl.SSLSocket) -> None:
        timeout, waiting = camera.gettimeout(), select.poll()
        for end in (decoder, camera):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            waiting.register(end, select.POLLIN)
        in_playlist, unfinished = False, b""
        while True:
            for number, _ in waiting.poll():
                if number == decoder.fileno():
                    if not (data := decoder.recv(_CHUNK)):
                        return
                    camera.settimeout(timeout)
                    camera.sendall(data.replace(self._hosts[0], self._hosts[1]))
                    continue
                camera.setblocking(False)  # What has come may be half a record, or no data at all.
                with suppress(ssl.SSLWantReadError):
                    while data := camera.recv(_CHUNK):
                        data, unfinished = unfinished + data, b""
                        if in_playlist := in_playlist or b"\n#EXTM3U" in b"\n" + data:
                            if line := _UNFINISHED_LINE.search(data):
                                data, unfinished = data[: line.start()], line[0]
                            data = self._own_link.sub(_as_path, data)
                        decoder.sendall(self._keep_inside(data) if b"https://" in data else data)
                    decoder.sendall(self._keep_inside(self._own_link.sub(_as_path, unfinished)))
                    return

    def _keep_inside(self, data: bytes) -> bytes:
        """Make a redirect to the camera itself relative, and note any link that FFmpeg may not follow."""
        data = self._own_redirect.sub(rb"\1", data)
        if _LINK.search(data):
            self.refusal = _LEADS_AWAY
        return data


def _as_path(link: re.Match[bytes]) -> bytes:
    """Blanks for a link's scheme and host. They keep the response's stated length true."""
    return (b" " if link[1] else b"\n") * len(link[2]) + link[1]
