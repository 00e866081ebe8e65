"""RTSP cameras on loopback: mediamtx, fed by ffmpeg."""

import base64
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest


def missing(what):
    """Skip for want of an outside program, except in CI, which installs them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what} (see .ci/run)")


def program(name):
    return shutil.which(name) or shutil.which(name, path=Path(sys.prefix, "tools/bin")) or missing(name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    """The condition's first true value. The limit is only there to end a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return value


def camera_clip(path, source=None, size=(640, 360), fps=15, seconds=4, codec="libx264"):
    """A video or a test pattern, encoded as a camera would: no B-frames, and a keyframe every second."""
    command = [program("ffmpeg"), "-nostdin", "-v", "error", "-y"]
    command += ["-i", source] if source else ["-f", "lavfi", "-i", f"testsrc2=s={size[0]}x{size[1]}:r={fps}"]
    command += ["-t", seconds, "-vf", f"fps={fps},scale={size[0]}:{size[1]},setsar=1"]
    command += ["-pix_fmt", "yuv420p", "-an"]
    command += ["-c:v", codec, "-preset", "veryfast", "-tune", "zerolatency", "-g", fps, path]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return path


class RtspServer:
    """With a `password`, readers must log in as admin. With a `certificate` and its key, they use TLS."""

    def __init__(self, folder, password=None, certificate=None):
        self._ffmpeg, mediamtx = program("ffmpeg"), program("mediamtx")
        self._port, self._password, self._publishers = free_port(), password, {}
        reader = {"user": "any", "permissions": [{"action": "read"}]}
        if password:
            digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
            reader |= {"user": "admin", "pass": f"sha256:{digest}"}
        config = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "1h",  # Or it would hang up on a stalled camera.
            "authInternalUsers": [{"user": "any", "permissions": [{"action": "publish"}]}, reader],
            "paths": {"all_others": {}},
        }
        self._address = f"rtsp://{{}}127.0.0.1:{self._port}"
        if certificate:
            secure = f"127.0.0.1:{free_port()}"
            config |= {"rtspEncryption": "optional", "rtspsAddress": secure}
            config |= {"rtspServerCert": str(certificate[0]), "rtspServerKey": str(certificate[1])}
            self._address = f"rtsps://{{}}{secure}"
        settings = Path(folder, f"mediamtx-{self._port}.yml")
        settings.write_text(json.dumps(config))
        self._log = settings.with_suffix(".log")
        with self._log.open("w") as log:
            self._server = subprocess.Popen([mediamtx, settings], stdout=log, stderr=log, cwd=folder)
        try:
            wait_for(lambda: self._logged(f"127.0.0.1:{self._port}", self._server))
        except BaseException:
            self.close()
            raise

    def url(self, name):
        login = f"admin:{self._password}@" if self._password else ""
        return f"{self._address.format(login)}/{name}"

    def publish(self, name, video):
        """Loop a video at its own pace. Returns its URL, once it can be read."""
        sign = f"is publishing to path '{name}'"
        before = self._logged(sign, self._server)
        command = [self._ffmpeg, "-nostdin", "-v", "error", "-re", "-stream_loop", "-1", "-i", video]
        command += ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp"]
        self._publishers[name] = publisher = subprocess.Popen(
            [*command, f"rtsp://127.0.0.1:{self._port}/{name}"], stderr=subprocess.DEVNULL
        )
        wait_for(lambda: self._logged(sign, publisher) > before)
        return self.url(name)

    def stall(self, name):
        """Fall silent, with every socket open."""
        self._publishers[name].send_signal(signal.SIGSTOP)

    def resume(self, name):
        self._publishers[name].send_signal(signal.SIGCONT)

    def unpublish(self, name):
        """Cut the readers off, and refuse new ones."""
        publisher = self._publishers.pop(name)
        publisher.kill()
        publisher.wait()

    def close(self):
        for name in list(self._publishers):
            self.unpublish(name)
        self._server.kill()
        self._server.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def _logged(self, text, process):
        log = self._log.read_text()
        assert process.poll() is None, f"{process.args[0]} has ended:\n{log}"
        return log.count(text)
