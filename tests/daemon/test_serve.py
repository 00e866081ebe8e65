"""The whole daemon, as a process."""

import json
import re
import resource
import shlex
import signal
import socket
import subprocess
import threading
import time
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
import requests

from edge_mot.cli.main import main
from edge_mot.config import load_site
from edge_mot.daemon import serving
from edge_mot.daemon.health import health_of
from edge_mot.daemon.unit import make_unit
from edge_mot.workers.pool import Pool
from tests.daemon.running import LINE, ZONE, Mosquitto, Served, Subscriber, camera, write_parade
from tests.inference import toys
from tests.rtsp import RtspServer, free_port, wait_for


class Systemd:
    """The other end of a notify socket."""

    def __init__(self, path):
        self._socket, self._lines = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), []
        self._socket.bind(str(path))
        self._socket.settimeout(0.1)
        self.environment = {"NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": "1000000"}
        self._closing, self._thread = False, threading.Thread(target=self._listen)
        self._thread.start()

    def _listen(self):
        while not self._closing:
            with suppress(TimeoutError):
                self._lines += self._socket.recv(4096).decode().splitlines()

    def heard(self, line):
        return self._lines.count(line)

    def close(self):
        self._closing = True
        self._thread.join()
        self._socket.close()


@pytest.fixture
def systemd(tmp_path_factory):
    with closing(Systemd(tmp_path_factory.mktemp("n") / "notify")) as systemd:
        yield systemd


def crossings(daemon, line="door", least=1):
    return daemon.until("/api/counts", lambda counts: counts["gate"]["lines"][line]["in"] >= least)["gate"]


def test_counts_and_ids_go_on_after_a_kill_and_a_full_disk(tmp_path):
    password = "p@ss#w0rd"
    with (
        RtspServer(tmp_path, password) as server,
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as listener,
    ):
        url = server.publish("gate", write_parade(tmp_path / "parade.mp4"))
        tables = broker.table + "tracks = true\n" + camera("gate", url, LINE + ZONE)
        dead = camera("dead", server.url("${KEY}"))
        with Served(tmp_path, tables + dead, environment={"KEY": "w0rd-in-path"}) as daemon:
            before = crossings(daemon)["lines"]["door"]["in"]
            texts = [daemon.get(path).text for path in ("/healthz", "/metrics", "/api/site")]
            assert "h264" in json.loads(texts[0])["cameras"]["gate"]["decoder"]
            assert not any("w0rd" in text for text in (*texts, daemon.log))

            daemon.stop(signal.SIGKILL)
            wait_for(lambda: listener.payloads("edge-mot/pole7/availability")[-1] == "offline")
            frames = listener.payloads("edge-mot/pole7/gate/tracks")
            highest = max(track["id"] for frame in frames for track in json.loads(frame)["tracks"])
            [(last,)] = daemon.rows("SELECT max(id) FROM events")
            daemon.start()
            assert daemon.until("/api/counts", bool)["gate"]["lines"]["door"]["in"] >= before
            events = daemon.until(
                f"/api/events?after={last}", lambda found: "line" in [e["kind"] for e in found]
            )
            assert all(event["track_id"] > highest for event in events if event["direction"] == "in")

            unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
            failing = daemon.until("/healthz", lambda health: health["storage"]["error"])["storage"]
            later = daemon.until(
                "/healthz", lambda h: h["storage"]["waiting_events"] > failing["waiting_events"]
            )
            assert any(problem.startswith("storage: ") for problem in later["problems"])
            assert max(event["id"] for event in listener.events()) <= failing["last_event"]
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)

            wanted = set(range(1, failing["last_event"] + later["storage"]["waiting_events"] + 1))
            wait_for(lambda: {event["id"] for event in listener.events()} >= wanted)
            assert daemon.stop() == 0
            assert daemon.rows("SELECT sum(count) FROM totals") == daemon.rows("SELECT count(*) FROM events")
            assert (
                json.loads(listener.payloads("edge-mot/pole7/gate/counts")[-1])["lines"]["door"]["in"]
                > before
            )
            assert daemon.rows("SELECT DISTINCT camera FROM intervals WHERE seconds") == [("gate",)]


def test_under_systemd_from_a_start_with_no_camera_through_reloads_to_a_stop(tmp_path, systemd, capsys):
    video, dead = (
        write_parade(tmp_path / "parade.mp4", laps=40),
        camera("dead", f"rtsp://127.0.0.1:{free_port()}/"),
    )
    with Served(tmp_path, dead, environment=systemd.environment) as daemon:

        def reload(tables):
            ready = systemd.heard("READY=1")
            daemon.configure(tables)
            daemon.process.send_signal(signal.SIGHUP)
            wait_for(lambda: systemd.heard("READY=1") > ready)
            return daemon.ready()

        assert daemon.ready()["status"] == "degraded"
        wait_for(lambda: systemd.heard("READY=1") and systemd.heard("WATCHDOG=1") > 2)
        assert systemd.heard("EXTEND_TIMEOUT_USEC=120000000") and systemd.heard(
            "STATUS=tracking 0 of 1 camera"
        )
        with pytest.raises(serving.EdgeMotError, match="another edge-mot is using"):
            serving.Daemon(daemon.config, None, None)

        unit = make_unit(load_site(daemon.config), daemon.config, "onnxruntime")
        command = re.search("^ExecReload=(.*)", unit, re.MULTILINE)[1]
        command = shlex.split(command.replace("$MAINPID", str(daemon.process.pid)))
        daemon.configure("[[camera]\n")
        failed = subprocess.run(command, capture_output=True, text=True)
        assert failed.returncode == 1
        assert re.search(r"old config is still running: .* TOML syntax error: .*line 11", failed.stderr)
        daemon.configure(camera("gate", video))
        assert main(command[-2:]) == 0
        assert list(daemon.get("/healthz").json()["cameras"]) == ["gate"]
        wait_for(lambda: systemd.heard("READY=1") == 3)
        crossings(daemon)
        health = reload(camera("gate", video, "budget = 3\n"))
        assert "reload: the old config is still running" in health["problems"][-1]
        frames = health["cameras"]["gate"]["frames"]
        health = reload(camera("gate", video, LINE + LINE.replace("door", "second")))
        assert health["cameras"]["gate"]["frames"] >= frames and "reload" not in str(health["problems"])
        crossings(daemon, "second")

        # Another model, with the same camera.
        daemon._head += 'cues = "none"\n'
        reload(camera("gate", video))
        crossings(daemon, least=crossings(daemon)["lines"]["door"]["in"] + 1)
        assert daemon.log.count("info: detector: motion") == 2
        assert daemon.stop() == 0
        assert main(command[-2:]) == 1 and "no edge-mot serve is listening" in capsys.readouterr().err
        wait_for(lambda: systemd.heard("STOPPING=1"))
        ids = daemon.rows("SELECT track_id FROM events WHERE name = 'door'")
        assert len(ids) == len(set(ids))
        assert main(["counts", str(daemon.config), "--csv"]) == 0
        table = capsys.readouterr().out
        assert ",gate,line,second," in table and ",dead,line,door,,,,0.000" in table


def test_a_reload_moves_the_address_on_one_port_and_outlives_any_failure(tmp_path, monkeypatch):
    path, port = tmp_path / "c.toml", free_port()

    def configure(address):
        dead = camera("dead", f"rtsp://127.0.0.1:{free_port()}/")
        path.write_text(f'state_dir = "."\ndetector.model = "motion"\nhttp.listen = "{address}"\n{dead}')

    def reload(address):
        configure(address)
        daemon._reload()
        return str(session.get(f"http://127.0.0.1:{port}/healthz", timeout=30).json()["problems"])

    configure(port)
    daemon = serving.Daemon(path, None, SimpleNamespace(stop=False, reload=False))
    with requests.Session() as session, socket.create_server(("127.0.0.1", 0)) as taken:
        session.trust_env, session.headers["Connection"] = False, "close"
        try:
            assert "reload" not in reload(f"localhost:{port}")
            assert "still running: http.listen: cannot listen" in reload(taken.getsockname()[1])
            monkeypatch.setattr(serving, "prepare_deployment", lambda *_: 1 / 0)
            assert "still running: division by zero" in reload(port)
        finally:
            daemon._stop()


def test_a_reload_takes_up_a_model_that_was_replaced_under_its_name(tmp_path):
    model, path = toys.yolox(tmp_path / "site.onnx"), tmp_path / "c.toml"
    path.write_text(
        f'state_dir = "."\nhttp.listen = {free_port()}\ndetector.model = "{toys.recipe(model).name}"\n'
        + camera("dead", f"rtsp://127.0.0.1:{free_port()}/")
    )
    daemon = serving.Daemon(path, "onnxruntime", SimpleNamespace(stop=False, reload=False))

    def loads_anew():
        before = health_of(daemon._service)["workers"]
        daemon._reload()
        return health_of(daemon._service)["workers"] != before

    try:
        assert loads_anew()
        toys.yolox(model)
        assert not loads_anew()
        toys.yolox(model, gain=2.0)
        assert loads_anew()
        toys.recipe(model, classes='["fox", "hen"]')
        assert loads_anew() and daemon._service.pool.plan.loaded.class_names == ("fox", "hen")
        model.write_bytes(model.read_bytes()[:100])
        assert not loads_anew() and "cut short" in daemon._service.reload_error
    finally:
        daemon._stop()


def test_a_worker_that_cannot_be_killed_starves_the_watchdog_and_ends_the_daemon(
    tmp_path, systemd, monkeypatch
):
    for name, value in systemd.environment.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "c.toml").write_text(
        f'state_dir = "."\ndetector.model = "motion"\nhttp.listen = {free_port()}\n'
        + camera("dead", f"rtsp://127.0.0.1:{free_port()}/")
    )
    # Stuck from the start, and for 20 s more in each second.
    first = {}
    stuck = property(lambda _: 20 + 20 * (time.monotonic() - first.setdefault("look", time.monotonic())))
    monkeypatch.setattr(Pool, "stuck_seconds", stuck)
    with pytest.raises(serving.EdgeMotError, match="a worker has been stuck"):
        serving.Daemon(tmp_path / "c.toml", None, SimpleNamespace(stop=False, reload=False)).run()
    wait_for(lambda: systemd.heard("STOPPING=1"))
    assert systemd.heard("READY=1") and not systemd.heard("WATCHDOG=1")


def test_a_pinned_gpu_that_is_not_there_is_a_failure_and_not_the_cpu(tmp_path, shared):
    from edge_mot.inference.engines.gpu import find_gpu

    if find_gpu() is not None:
        pytest.skip("needs a machine with no GPU")
    (tmp_path / "c.toml").write_text(
        f'state_dir = "."\ndetector.model = "{shared}/models/yolox_nano.onnx"\nhttp.listen = {free_port()}\n'
        + camera("dead", f"rtsp://127.0.0.1:{free_port()}/")
    )
    with pytest.raises(serving.EdgeMotError, match="needs an NVIDIA GPU"):
        serving.Daemon(tmp_path / "c.toml", "tensorrt", SimpleNamespace(stop=False, reload=False)).run()
