"""Discovery, against the real Home Assistant and mosquitto, in a network that has only loopback.

Give a Python in which Home Assistant is installed:
    python3.14 -m venv build/ha && build/ha/bin/pip install homeassistant paho-mqtt aiohasupervisor
    scripts/check/home_assistant.py build/ha/bin/python
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from daemon_report import Report, rtsp, running

from tests.analytics.test_speeds import FLAT
from tests.daemon.test_answers import ALERT, MOVEMENT

ODD = "'] }} {{ 1 <b>дверь 🚪"


@contextmanager
def home_assistant(python, folder, broker):
    """Yield a function that gives its states, by their names."""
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

        def states():
            print(file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                sys.exit(Path(log.name).read_text())
            return {name.removeprefix("pole7 "): state for name, state in json.loads(line).items()}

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
    with tempfile.TemporaryDirectory() as folder:
        check(sys.argv[1], Path(folder), report := Report())
    return report.status


if __name__ == "__main__":
    sys.exit(main())
