"""Discovery and statistics, against the real Home Assistant and mosquitto, with no network but loopback.

Give a Python in which Home Assistant is installed:
    python3.14 -m venv build/ha && build/ha/bin/pip install homeassistant paho-mqtt aiohasupervisor \\
        SQLAlchemy fnv-hash-fast psutil-home-assistant
    scripts/check/home_assistant.py build/ha/bin/python
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from daemon_report import Report, rtsp, running

from edge_mot.cli.main import main as edge_mot
from tests.analytics.test_speeds import FLAT
from tests.daemon.test_answers import ALERT, MOVEMENT

ODD = "'] }} {{ 1 <b>дверь 🚪"


@contextmanager
def home_assistant(python, folder, broker):
    """Yield a function that gives its states, or their statistics' sums, by their names."""
    command = [
        python,
        Path(__file__).with_name("home_assistant_core.py"),
        folder,
        broker.port,
        rtsp.free_port(),
    ]
    Path(folder, "configuration.yaml").touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        Path(folder, "errors.log").open("a") as log,
        subprocess.Popen(map(str, command), stderr=log, **pipes) as process,
    ):

        def states(summed=False):
            print(file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                sys.exit(Path(log.name).read_text())
            return {name.removeprefix("pole7 "): both[summed] for name, both in json.loads(line).items()}

        yield states


def check(python, folder, report):
    def comes(condition, words):
        try:
            report(bool(rtsp.wait_for(lambda: condition(states()), 40)), words)
        except AssertionError:
            report(False, f"{words}: {states()}")

    def counted(name):
        return lambda now: now.get(name, "").isdigit() and int(now[name]) > 0

    with running.Mosquitto(folder) as broker, rtsp.RtspServer(folder) as server:
        url = server.publish("gate", running.write_parade(folder / "parade.mp4"))
        shapes = (
            FLAT
            + running.LINE
            + running.LINE.replace("door", ODD)
            + running.ZONE
            + MOVEMENT
            + ALERT.format(600)
        )
        mqtt = broker.table + "home_assistant = true\n"
        with running.Served(folder, mqtt + running.camera("gate", url, shapes)) as daemon:
            with home_assistant(python, folder, broker) as states:
                comes(counted("gate door in"), "a crossing shows on its sensor, with no YAML")
                comes(counted(f"gate {ODD} in"), "so does one on a line with an odd name")
                comes(counted("gate on count"), "a movement shows")
                comes(lambda now: now.get("gate queue occupancy") in ("0", "1"), "the occupancy shows")
                comes(lambda now: now.get("gate door mean speed", "").startswith("11"), "the speed shows")
                comes(
                    lambda now: (
                        now["gate door mean speed in"].startswith("11")
                        and now["gate door mean speed out"] == "unknown"
                        and counted("gate door speeds measured")(now)
                    ),
                    "so does each direction's, and how many were measured",
                )
                comes(lambda now: now["gate too/fast"] == "on", "the alert is on")
            with home_assistant(python, folder, broker) as states:
                comes(counted("gate door in"), "it is back after Home Assistant's restart")
                server.stall("gate")
                comes(
                    lambda now: (now["gate door in"], now["problem"]) == ("unavailable", "on"),
                    "a stall shows",
                )
                server.resume("gate")
                comes(counted("gate door in"), "so does the camera's return")
                daemon.configure(mqtt + running.camera("gate", url))
                daemon.process.send_signal(signal.SIGHUP)
                comes(
                    lambda now: set(now) == {"problem", "gate door in", "gate door out"}, "removed shapes go"
                )
                daemon.stop(signal.SIGKILL)
                comes(lambda now: set(now.values()) == {"unavailable"}, "all is unavailable after a kill")
    errors = [
        line
        for line in (folder / "errors.log").read_text().splitlines()
        if "edge-mot" in line or "emplate" in line
    ]
    report(not errors, f"Home Assistant logs nothing about us{errors or ''}")


def check_restore(python, folder, report):
    def count_on(more):
        """Stop just after a crossing that Home Assistant has seen, and return the state's total."""
        daemon.ready()
        total = daemon.get("/api/counts").json()["gate"]["lines"]["door"]["in"] + more
        daemon.until("/api/counts", lambda counts: counts["gate"]["lines"]["door"]["in"] >= total)
        time.sleep(1)
        daemon.stop()
        return daemon.rows("SELECT sum(count) FROM totals WHERE kind = 'line'")[0][0]

    video, backup = running.write_parade(folder / "parade.mp4", laps=40), str(folder / "backup.sqlite")
    with running.Mosquitto(folder) as broker, home_assistant(python, folder, broker) as states:
        states()
        tables = broker.table + "home_assistant = true\n" + running.camera("gate", video)
        with running.Served(folder, tables) as daemon:
            kept = count_on(5)
            assert edge_mot(["backup", str(daemon.config), "-o", backup]) == 0
            daemon.start()
            before = count_on(2)
            summed = states(summed=True)["gate door in"]
            report(summed == before, f"its statistics sum {summed} of {before} crossings, through a restart")
            assert edge_mot(["restore", str(daemon.config), "--from", backup]) == 0
            daemon.start()
            since = count_on(2) - kept
            summed = states(summed=True)["gate door in"]
            words = f"after a restore from {before} to {kept}, and {since} more crossings, they sum {summed}"
            report(summed == before + since, words)


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if "EDGE_MOT_ISOLATED" not in os.environ:
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.argv]
        os.execvpe(
            "unshare",
            ["unshare", "--net", "--map-root-user", *inside],
            os.environ | {"EDGE_MOT_ISOLATED": "1"},
        )
    report = Report()
    for part in (check_restore, check):
        with tempfile.TemporaryDirectory() as folder:
            part(sys.argv[1], Path(folder), report)
    return report.status


if __name__ == "__main__":
    sys.exit(main())
