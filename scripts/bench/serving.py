"""One run of `edge-mot serve` judged by its own metrics, and the rule by which cameras are held."""

import json
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

LINE, ZONE = [[0.5, 0], [0.5, 1]], [[0.3, 0.25], [0.7, 0.25], [0.7, 0.9], [0.3, 0.9]]
GROUND = [[0.3, 0.1], [0.7, 0.1], [1, 1], [0, 1]], [[0, 0], [20, 0], [20, 40], [0, 40]]
SHAPES = (
    f'[[camera.line]]\nname = "line"\npoints = {LINE}\n[[camera.zone]]\nname = "zone"\npoints = {ZONE}\n'
    f"[camera.ground]\npoints = {GROUND[0]}\nmetres = {GROUND[1]}\n"
)
MAX_AGE, LEAST_SHARE, LEAST_PACE, SETTLING_SECONDS = 0.6, 0.99, 0.99, 2
_STATUS_SECONDS = 0.3
"""A scrape's counts are up to this old."""
_METRICS = {
    "frames_total": "frames",
    "missed_frames_total": "missed",
    "dropped_frames_total": "dropped",
    "shed_frames_total": "shed",
    "detections_total": "detected",
}


@dataclass
class Tally:
    """One camera's frames."""

    frames: float = 0
    missed: float = 0
    dropped: float = 0
    shed: float = 0
    detected: float = 0
    fresh: float = 0
    """Those whose detections were no older than `MAX_AGE`."""


def summarise(tallies: list[Tally], seconds: float, fps: float, used: float) -> dict:
    """Shares are the worst camera's. A frame that is dropped is not in budget."""
    frames = max(sum(tally.frames for tally in tallies), 1)
    in_budget = min((one.frames - one.missed) / max(one.frames + one.dropped, 1) for one in tallies)
    fresh = min(one.fresh / max(one.frames, 1) for one in tallies)
    pace = min((one.frames + one.dropped) / fps / (seconds - _STATUS_SECONDS) for one in tallies)
    return {
        "is_held": min(in_budget, fresh) >= LEAST_SHARE and pace >= LEAST_PACE,
        "in_budget": in_budget,
        "fresh": fresh,
        "pace": pace,
        "shed": sum(tally.shed for tally in tallies) / frames,
        "detections": sum(tally.detected for tally in tallies) / len(tallies) / seconds,
        "processor": used / seconds,
    }


def serve(
    command: list, environment: dict, head: str, sources: list[str], seconds: float, fps: float
) -> dict:
    """`command` runs edge-mot, and `head` is the config's detector table, and any keys before it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as folder, requests.Session() as session:
        session.trust_env = False
        cameras = (
            f'[[camera]]\nname = "{n}"\nsource = {json.dumps(text)}\n{SHAPES}'
            for n, text in enumerate(sources)
        )
        (config := Path(folder, "site.toml")).write_text(
            f'state_dir = "."\nhttp.listen = {port}\n{head}{"".join(cameras)}'
        )
        with Path(folder, "log").open("w") as log:
            daemon = subprocess.Popen([*command, "serve", config], env=environment, stderr=log, cwd=folder)
        try:
            _wait_for_start(session, f"http://127.0.0.1:{port}", daemon, Path(folder, "log"))
            time.sleep(SETTLING_SECONDS)
            first = _look(session, f"http://127.0.0.1:{port}", daemon)
            time.sleep(seconds)
            last = _look(session, f"http://127.0.0.1:{port}", daemon)
            memory = sum(
                process.memory_info().rss - process.memory_info().shared for process in _processes(daemon)
            )
        finally:
            daemon.kill()
            daemon.wait()
    before, after = _tallies(first[2]), _tallies(last[2])
    tallies = [_since(before[str(number)], after[str(number)]) for number in range(len(sources))]
    return summarise(tallies, last[0] - first[0], fps, last[1] - first[1]) | {"megabytes": memory / 1e6}


def _processes(daemon: subprocess.Popen) -> list[psutil.Process]:
    return [site := psutil.Process(daemon.pid), *site.children()]


def _wait_for_start(session: requests.Session, url: str, daemon: subprocess.Popen, log: Path) -> None:
    """One that is swamped may never detect on every camera, and is then measured as it is."""
    limit = time.monotonic() + 120
    while time.monotonic() < limit:
        if daemon.poll() is not None:
            sys.exit(f"the daemon has ended:\n{log.read_text()}")
        time.sleep(0.5)
        with suppress(requests.ConnectionError):
            if cameras := session.get(f"{url}/healthz", timeout=120).json()["cameras"].values():
                if all(camera["detected"] for camera in cameras):
                    return
                limit = min(limit, time.monotonic() + 5)


def _look(session: requests.Session, url: str, daemon: subprocess.Popen) -> tuple[float, float, str]:
    used = sum(sum(process.cpu_times()[:2]) for process in _processes(daemon))
    return time.monotonic(), used, session.get(f"{url}/metrics", timeout=120).text


def _tallies(metrics: str) -> dict[str, dict[str, float]]:
    found = defaultdict(lambda: defaultdict(float))
    for family in text_string_to_metric_families(metrics):
        for name, labels, value, *_ in family.samples:
            key = _METRICS.get(name := name.removeprefix("edge_mot_"))
            if name == "detection_age_seconds_bucket":
                key = {str(MAX_AGE): "fresh", "+Inf": "aged"}.get(labels["le"])
            if key:
                found[labels["camera"]][key] = value
    return found


def _since(before: dict[str, float], after: dict[str, float]) -> Tally:
    """The histogram of ages is not read at the same moment as the counters, so it gives only a share."""
    change = {key: after[key] - before[key] for key in (*_METRICS.values(), "fresh", "aged")}
    change["fresh"] *= change["frames"] / max(change.pop("aged"), 1)
    return Tally(**change)
