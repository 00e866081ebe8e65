"""The daemon, a broker and a subscriber, as real processes on loopback. The scripts use them too."""

import getpass
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import requests
from paho.mqtt import client as paho

from tests.rtsp import free_port, program, wait_for

LINE = '[[camera.line]]\nname = "door"\npoints = [[0.5, 0.0], [0.5, 1.0]]\n'
ZONE = '[[camera.zone]]\nname = "queue"\npoints = [[0.6, 0.0], [0.8, 0.0], [0.8, 1.0], [0.6, 1.0]]\n'


def camera(name, source, rest=LINE):
    return f"[[camera]]\nname = {json.dumps(name)}\nsource = {json.dumps(str(source))}\n{rest}"


def write_parade(path, laps=1, size=(320, 180), fps=15):
    """For the motion detector: a second of empty ground, then two in which a block crosses rightwards."""
    ground = np.random.default_rng(0).integers(20, 90, (size[1], size[0], 1), np.uint8).repeat(3, axis=2)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, options={"g": str(fps), "tune": "zerolatency"})
        stream.width, stream.height = size
        packets = []
        for index in range(3 * fps):
            image, x = ground.copy(), round((index - fps) / (2 * fps) * size[0])
            if x >= 0:
                image[60:120, x : x + 40] = 120 + ground[60:120, :40][:, : size[0] - x] * 1.4
            packets += stream.encode(av.VideoFrame.from_ndarray(image, "bgr24"))
        for index, original in enumerate((packets + stream.encode(None)) * laps):
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base, packet.is_keyframe = (
                stream,
                Fraction(1, fps),
                original.is_keyframe,
            )
            packet.pts = packet.dts = index
            container.mux(packet)
    return path


def patching_workers(folder, code):
    """The environment in which every worker runs this code first."""
    body = textwrap.indent(textwrap.dedent(code), "    ")
    Path(folder, "sitecustomize.py").write_text(
        f"import sys\nif '--multiprocessing-fork' in sys.argv:\n{body}"
    )
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


class Served:
    """`edge-mot serve`, with its config, state and log in a folder."""

    def __init__(
        self,
        folder,
        tables,
        *,
        model="motion",
        detector="",
        top="",
        http="",
        device="pole7",
        environment=None,
    ):
        self.folder, self.port = Path(folder), free_port()
        self.config, self._log = self.folder / "config.toml", self.folder / "daemon.log"
        self.database = self.folder / "state/state.sqlite"
        self._head = (
            f'device = "{device}"\nstate_dir = "state"\n{top}\n'
            f'[http]\nlisten = "127.0.0.1:{self.port}"\n{http}\n'
            f"[detector]\nmodel = {json.dumps(str(model))}\nbackend = 'onnxruntime'\n{detector}\n"
        )
        self._environment = os.environ | (environment or {})
        self._session = requests.Session()
        self._session.trust_env = False
        self.url = f"http://127.0.0.1:{self.port}"
        self.configure(tables)
        self.start()

    def configure(self, tables):
        self.config.write_text(self._head + tables)

    def start(self):
        with self._log.open("a") as log:
            command = [sys.executable, "-m", "edge_mot", "serve", self.config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._environment)

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path, **options):
        return self._session.get(self.url + path, timeout=30, **options)

    def post(self, path, **options):
        return self._session.post(self.url + path, timeout=30, **options)

    def until(self, path, condition, seconds=90, pause=0.1):
        """The first JSON at a path that meets a condition."""

        def look():
            assert self.process.poll() is None, f"the daemon has ended:\n{self.log}"
            with suppress(requests.ConnectionError, KeyError):
                if condition(answer := self.get(path).json()):
                    return [answer]
            return time.sleep(pause)

        return wait_for(look, seconds)[0]

    def ready(self, token=None):
        """With a token, every later request carries it."""
        self._session.headers.update({"Authorization": f"Bearer {token}"} if token else {})
        return self.until("/healthz", lambda health: health["status"] != "starting")

    def rows(self, query):
        with closing(sqlite3.connect(self.database, timeout=30)) as database:
            return database.execute(query).fetchall()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        self.stop(signal.SIGKILL)
        # The daemon carries on when a part of it fails, which would hide the failure from a test.
        assert error or "has failed, and the rest goes on" not in self.log, self.log


class Mosquitto:
    """A broker that keeps its sessions over a restart. `settings` are for a listener on `other_port`."""

    def __init__(self, folder, settings=None):
        self._program = (
            program("mosquitto") if not Path("/usr/sbin/mosquitto").exists() else "/usr/sbin/mosquitto"
        )
        self.port, self.other_port, self._config = free_port(), free_port(), Path(folder, "mosquitto.conf")
        self._config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nlog_dest none\nmax_queued_messages 0\n"
            f"persistence true\npersistence_location {folder}/\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
            + (f"listener {self.other_port} 127.0.0.1\n{settings}\n" if settings else "")
        )
        self.table = f'[mqtt]\nurl = "mqtt://127.0.0.1:{self.port}"\n'
        self.start()

    def start(self):
        self.process = subprocess.Popen([self._program, "-c", self._config])

        def listening():
            assert self.process.poll() is None, "mosquitto has ended"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_for(listening)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


class Subscriber:
    """Hears everything, in a session that the broker keeps while either is away."""

    def __init__(self, broker, name="subscriber"):
        self.messages, subscribed = [], []
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        wait_for(lambda: subscribed)

    def payloads(self, topic):
        return [message.payload.decode() for message in list(self.messages) if message.topic == topic]

    def events(self):
        return [json.loads(payload) for payload in self.payloads("edge-mot/pole7/events")]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._client.disconnect()
        self._client.loop_stop()
