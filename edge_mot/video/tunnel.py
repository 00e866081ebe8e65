"""A camera's TLS, ended in this process, so that any decoder can read a camera that the user trusts.

FFmpeg can be given a certificate, but still refuses one that has expired or that does not list the camera's
address, and GStreamer has rules of its own. Here each connection that carries video is itself checked.
"""

import select
import socket
import ssl
import threading
from contextlib import suppress
from os import PathLike

from edge_mot.errors import EdgeMotError
from edge_mot.video.tls import SCHEMES, Peer

_CHUNK = 1 << 16


class Tunnel:
    """Listens on loopback until it is closed. Making one proves that the camera is there, and is trusted."""

    def __init__(self, peer: Peer, ca_file: str | PathLike[str]) -> None:
        self._peer, self._ca_file = peer, ca_file
        peer.connect(ca_file).close()
        self._listener = socket.create_server(("127.0.0.1", 0))
        login, at, host = peer.url.netloc.rpartition("@")
        entrance = f"{login}{at}127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = peer.url._replace(scheme=SCHEMES[peer.url.scheme][0], netloc=entrance).geturl()
        """The camera's URL, by way of the tunnel."""
        self.ffmpeg_options = {"headers": f"Host: {host}\r\n", "http_proxy": "none", "ca_file": str(ca_file)}
        """HTTP still names the camera, and sends nothing unencrypted to a proxy."""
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
                threading.Thread(
                    target=self._carry, args=[decoder], name="edge-mot tunnel", daemon=True
                ).start()

    def _carry(self, decoder: socket.socket) -> None:
        with decoder, suppress(OSError, EdgeMotError), self._peer.connect(self._ca_file) as camera:
            timeout, waiting = camera.gettimeout(), select.poll()
            for end in (decoder, camera):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                waiting.register(end, select.POLLIN)
            while True:
                for number, _ in waiting.poll():
                    if number == decoder.fileno():
                        if not (data := decoder.recv(_CHUNK)):
                            return
                        camera.settimeout(timeout)
                        camera.sendall(data)
                        continue
                    camera.setblocking(False)  # What has come may be half a record, or no data at all.
                    with suppress(ssl.SSLWantReadError):
                        while data := camera.recv(_CHUNK):
                            decoder.sendall(data)
                        return
