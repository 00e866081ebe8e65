"""Cameras with certificates of their own, on loopback."""

import base64
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import pytest

from edge_mot import EdgeMotError, track
from edge_mot.cli.main import main
from edge_mot.video import CameraOptions, container, feed, open_source, stream, tls, tunnel
from tests.daemon.running import Served, camera
from tests.footage import SIZE, write_video
from tests.rtsp import RtspServer, camera_clip, program, wait_for
from tests.video.fake_jetson import pretend_jetson

LOOPBACK = "subjectAltName=IP:127.0.0.1"
PLAYLIST = b"#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\na.ts\n#EXT-X-ENDLIST\n"


def certificate(folder, name, subject="camera", extension=None, issuer=None, expired=False):
    """A certificate's file and its key's."""
    path, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={subject}", "-out", path, "-keyout", key]
    command += ["-addext", extension] if extension else []
    command += ["-CA", issuer[0], "-CAkey", issuer[1]] if issuer else []
    subprocess.run([program("openssl"), *command], check=True, capture_output=True)
    if expired:
        again = [program("openssl"), "x509", "-in", path, "-signkey", key, "-days", "-1"]
        path.write_bytes(subprocess.check_output(again))
    return path, key


@contextmanager
def https_camera(folder, pair):
    """Yields its URL, and the headers of each request that reached it. /stall falls silent."""
    video, requests, done = write_video(folder / "a.ts", 200).read_bytes(), [], threading.Event()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.headers)
            if self.path == "/live.m3u8":
                self.send_response(200)
                self.send_header("Content-Length", len(PLAYLIST))
                self.end_headers()
                self.wfile.write(PLAYLIST)
                return
            allowed = self.headers["Authorization"] == "Basic " + base64.b64encode(b"admin:p@ss#1").decode()
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            if self.path != "/stall":
                self.send_header("Content-Length", len(video) * allowed)
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(video * allowed)
            if self.path == "/stall" and allowed:
                done.wait(60)

        def log_message(self, *arguments):
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*pair)
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as http:
        http.socket = context.wrap_socket(http.socket, server_side=True)
        http.handle_error = lambda *arguments: None
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"https://admin:p@ss#1@127.0.0.1:{http.server_port}/live", requests
        finally:
            done.set()
            http.shutdown()


def count_frames(url, ca_file=None):
    with open_source(url, options=CameraOptions(ca_file=ca_file)) as source:
        assert source.name == url.replace("admin:p@ss#1@", "")
        return len(list(source))


@pytest.fixture
def pair(tmp_path):
    return certificate(tmp_path, "camera")


@pytest.fixture
def rtsps(tmp_path, pair):
    with RtspServer(tmp_path, "p@ss#1", pair) as server:
        server.publish("gate", camera_clip(tmp_path / "a.mp4", size=SIZE))
        yield server


def test_a_self_signed_camera_gets_no_password_and_the_errors_command_saves_its_certificate(tmp_path, pair):
    with https_camera(tmp_path, pair) as (url, requests):
        with pytest.raises(
            EdgeMotError, match=r"not trusted \(self-signed certificate\).*--ca-file"
        ) as caught:
            open_source(url)
        assert not requests and "ss#1" not in str(caught.value)
        saved = tmp_path / "saved"
        saved.mkdir()
        subprocess.run(
            str(caught.value).split("`")[1], shell=True, check=True, cwd=saved, capture_output=True
        )
        assert count_frames(url, saved / "camera.pem") == 200
        assert {request["Host"] for request in requests} == {url.rpartition("@")[2].removesuffix("/live")}


@pytest.mark.parametrize(
    "kind", [{"subject": "127.0.0.1"}, {"subject": "192.0.2.64"}, {"extension": LOOPBACK}, {"expired": True}]
)
def test_its_own_certificate_is_trusted_whatever_its_name_and_dates(tmp_path, kind):
    pair = certificate(tmp_path, "camera", **kind)
    with https_camera(tmp_path, pair) as (url, _):
        assert count_frames(url, pair[0]) == 200
        der = tmp_path / "camera.cer"
        der.write_bytes(ssl.PEM_cert_to_DER_cert(pair[0].read_text()))
        assert count_frames(url, der) == 200


def test_another_certificate_of_the_same_name_is_refused(tmp_path):
    pair, other = (certificate(tmp_path, name, extension=LOOPBACK) for name in ("camera", "other"))
    with https_camera(tmp_path, pair) as (url, requests):
        with pytest.raises(EdgeMotError, match=r"is not in .*other\.pem"):
            count_frames(url, other[0])
        assert not requests


@pytest.mark.parametrize("is_systems", [False, True])
def test_an_authority_vouches_only_for_the_address_that_it_named(tmp_path, monkeypatch, is_systems):
    authority = certificate(tmp_path, "authority", "site")
    if is_systems:
        monkeypatch.setenv("SSL_CERT_FILE", str(authority[0]))
    ca_file = None if is_systems else authority[0]
    with https_camera(tmp_path, certificate(tmp_path, "a", extension=LOOPBACK, issuer=authority)) as (url, _):
        assert count_frames(url, ca_file) == 200
        assert count_frames(f"{url}.m3u8", ca_file) == 200
    with https_camera(tmp_path, certificate(tmp_path, "b", issuer=authority)) as (url, requests):
        with pytest.raises(EdgeMotError, match="mismatch"):
            count_frames(url, ca_file)
        assert not requests


def test_a_trusted_camera_that_falls_silent_ends_the_read_and_its_threads(tmp_path, pair, monkeypatch):
    monkeypatch.setattr(stream, "TIMEOUT_SECONDS", 2)
    with https_camera(tmp_path, pair) as (url, _), pytest.raises(EdgeMotError, match="no data for 2 s"):
        count_frames(url.replace("/live", "/stall"), pair[0])
    wait_for(lambda: "edge-mot tunnel" not in [thread.name for thread in threading.enumerate()])


@pytest.mark.parametrize("on_jetson", [False, True])
def test_rtsps(rtsps, pair, monkeypatch, on_jetson):
    if on_jetson:
        pretend_jetson(monkeypatch)
    with pytest.raises(EdgeMotError, match="self-signed"):
        open_source(rtsps.url("gate"))
    with open_source(rtsps.url("gate"), options=CameraOptions(ca_file=pair[0])) as source:
        assert source.decoder == ("GStreamer avdec_h264" if on_jetson else "FFmpeg h264")
        assert [frame.size for frame in islice(source, 3)] == [SIZE] * 3


def test_trust_lasts_over_a_reconnection(rtsps, pair, tmp_path):
    reader = feed.Feed(rtsps.url("gate"), options=CameraOptions(ca_file=pair[0]))
    reader.start()
    wait_for(lambda: reader.newest)
    rtsps.unpublish("gate")
    rtsps.publish("gate", tmp_path / "a.mp4")
    wait_for(lambda: reader.reconnects)
    reader.stop()


def test_the_command_line_python_and_the_config(tmp_path, pair, capsys):
    config = tmp_path / "site.toml"
    with https_camera(tmp_path, pair) as (url, _):
        command = ["track", url, "--model", "motion", "--cues", "none", "-o", str(tmp_path / "a.txt")]
        assert main(command) == 1
        assert "self-signed" in capsys.readouterr().err
        assert main([*command, "--ca-file", str(pair[0])]) == 0
        assert len(list(track(url, "motion", cues="none", ca_file=pair[0]))) == 200
        config.write_text('[detector]\nmodel = "motion"\n' + camera("gate", url, 'ca_file = "camera.pem"'))
        assert main([*command, "--config", str(config)]) == 0
        assert main(["check", str(config), "--probe"]) == 0
    command[1] = str(tmp_path / "a.ts")
    assert main([*command, "--config", str(config)]) == 0  # A recording from that camera.


def test_the_daemon_trusts_only_the_camera_that_has_the_file(rtsps, tmp_path):
    url = rtsps.url("gate")
    with Served(tmp_path, camera("gate", url, 'ca_file = "camera.pem"\n') + camera("yard", url)) as daemon:
        cameras = daemon.until(
            "/healthz",
            lambda health: health["cameras"]["gate"]["frames"] and health["cameras"]["yard"]["error"],
        )["cameras"]
    assert "self-signed" in cameras["yard"]["error"] and not cameras["yard"]["frames"]


@pytest.mark.parametrize(
    ("source", "file", "message"),
    [
        ("rtsps://127.0.0.1:1/a", "absent.pem", "cannot read .*absent.pem: No such file"),
        ("rtsps://127.0.0.1:1/a", "camera.key", "camera.key holds no certificate"),
        ("rtsp://127.0.0.1:1/a", "camera.pem", "applies only to a URL that starts with rtsps://"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, pair, capsys, source, file, message):
    with pytest.raises(EdgeMotError, match=message) as caught:
        open_source(source, options=CameraOptions(ca_file=tmp_path / file))
    config = tmp_path / "site.toml"
    config.write_text('[detector]\nmodel = "motion"\n' + camera("gate", source, f'ca_file = "{file}"'))
    assert main(["check", str(config)]) == 1
    assert str(caught.value) in capsys.readouterr().err


@contextmanager
def site(pages, pair=None, then=None):
    """Yields its address, and each request's path and headers. A page that is a string is a redirect.

    Its certificate becomes `then` once it has served a playlist.
    """
    requests, pairs = [], [pair]

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers))
            page = pages[self.path]
            body = b"" if isinstance(page, str) else page
            denied = pair and not self.headers["Authorization"]
            self.send_response(401 if denied else 200 if body else 302)
            self.send_header(*("Location", page) if not body else ("Accept-Ranges", "none"))
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", len(body))
            if body.startswith(b"#EXTM3U") and not denied:
                self.send_header("Content-Type", "application/vnd.apple.mpegurl")
                pairs.append(then or pair)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        def get_request(self):
            connection, address = self.socket.accept()
            if pair:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(*pairs[-1])
                connection = context.wrap_socket(connection, server_side=True)
            return connection, address

        def handle_error(self, *arguments):
            pass

    with Server(("127.0.0.1", 0), Page) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{http.server_port}", requests
        finally:
            http.shutdown()


@pytest.fixture
def pages(tmp_path):
    return {"/a.m3u8": PLAYLIST, "/a": PLAYLIST, "/a.ts": write_video(tmp_path / "a.ts", 200).read_bytes()}


@pytest.fixture
def public(tmp_path, monkeypatch):
    """A certificate that the system's authorities vouch for."""
    authority = certificate(tmp_path, "authority", "site")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority[0]))
    return certificate(tmp_path, "public", extension=LOOPBACK, issuer=authority)


@pytest.mark.parametrize(
    ("path", "cause"), [("a.m3u8", "not trusted .self-signed"), ("a", "a playlist.*--ca")]
)
def test_a_certificate_that_changes_after_the_playlist_gets_no_request(pages, public, pair, path, cause):
    with site(pages, public, then=pair) as (host, requests), pytest.raises(EdgeMotError, match=cause):
        count_frames(f"https://admin:p@ss#1@{host}/{path}")
    assert {asked for asked, _ in requests} == {f"/{path}"}


@pytest.mark.parametrize("path", ["first.m3u8", "later.m3u8", "away"])
def test_another_https_server_is_refused_with_the_cause(pages, public, pair, path):
    with site(pages, public) as (other, requests), site(pages, pair) as (host, _):
        pages["/away"] = link = f"https://{other}/a.ts"
        pages["/first.m3u8"] = PLAYLIST.replace(b"a.ts", link.encode())
        pages["/later.m3u8"] = PLAYLIST.replace(b"a.ts", f"a.ts\n#EXTINF:8,\n{link}".encode())
        with pytest.raises(EdgeMotError, match="another server, or its playlist holds full https"):
            count_frames(f"https://admin:p@ss#1@{host}/{path}", pair[0])
    assert not requests


def test_a_login_page_is_not_blamed_on_certificates(public):
    page = {"/a.m3u8": b"<html>Log in</html>"}
    with site(page, public) as (host, _), pytest.raises(EdgeMotError, match=r"m3u8: Invalid data[a-z ]*$"):
        count_frames(f"https://admin:p@ss#1@{host}/a.m3u8")


def test_a_camera_may_redirect_to_itself_and_its_name_goes_to_no_other_server(pages, pair):
    with site(pages, pair) as (host, _), site(pages) as (other, requests):
        pages |= {"/own": f"https://{host}/a.ts", "/away": f"http://{other}/a.ts"}
        for path in ("own", "away"):
            assert count_frames(f"https://admin:p@ss#1@{host}/{path}", pair[0]) == 200
    assert {(headers["Host"], headers["Authorization"]) for _, headers in requests} == {(other, None)}


def test_the_tunnel_takes_only_so_many_connections(pages, pair, monkeypatch):
    monkeypatch.setattr(tunnel, "_MOST_CONNECTIONS", 2)
    with (
        site(pages, pair) as (host, _),
        closing(tunnel.Tunnel(tls.Peer(f"https://{host}", 5), pair[0])) as way,
        ExitStack() as held,
    ):

        def connect():
            port = int(way.url.rpartition(":")[2])
            return held.enter_context(socket.create_connection(("127.0.0.1", port), 5))

        def is_served(connection):
            with suppress(ConnectionError):
                connection.sendall(b"GET /a HTTP/1.0\r\n\r\n")
                return connection.recv(4) == b"HTTP"

        first, _, third = connect(), connect(), connect()
        assert not is_served(third) and is_served(first)
        wait_for(lambda: is_served(connect()))


@pytest.mark.parametrize("chunk", [16, 1 << 16])
def test_full_links_to_the_playlist_s_own_server_are_checked_and_read(pages, public, monkeypatch, chunk):
    monkeypatch.setattr(tunnel, "_CHUNK", chunk)
    with site(pages, public) as (host, _):
        pages["/a.m3u8"] = PLAYLIST.replace(b"a.ts", f"https://{host}/a.ts".encode())
        assert count_frames(f"https://admin:p@ss#1@{host}/a.m3u8") == 200


@pytest.mark.parametrize("path", ["a.m3u8", "a"])
def test_a_plain_playlist_leads_to_no_unchecked_server(pages, pair, path):
    with site(pages, pair) as (other, requests), site(pages) as (host, _):
        assert count_frames(f"http://{host}/{path}") == 200
        pages[f"/{path}"] = PLAYLIST.replace(b"a.ts", f"https://{other}/a.ts".encode())
        with pytest.raises(EdgeMotError, match="leads to https://" if container._BEFORE_19 else None):
            count_frames(f"http://{host}/{path}")
    assert not requests


def test_the_wrong_scheme_for_a_port_is_named(rtsps, pages, pair, monkeypatch):
    monkeypatch.setattr(stream, "TIMEOUT_SECONDS", 1)
    with site(pages, pair) as (secure, _), site(pages) as (plain, _):
        for url in (rtsps.url("gate").replace("rtsps", "rtsp"), f"http://{secure}/a.ts"):
            with pytest.raises(EdgeMotError, match=f"speaks TLS: use {url[:4]}s://"):
                count_frames(url)
        for url in (f"rtsps://127.0.0.1:{rtsps._port}/gate", f"https://{plain}/a.ts"):
            for ca_file in (None, pair[0]):
                with pytest.raises(EdgeMotError, match=f"probably a plain port: use {url[:4]}://"):
                    count_frames(url, ca_file)
