"""The steps that systemd.sh runs inside its box, as root. The argument names a boot's function.

Each command that begins with sudo is one of docs/deploy.md's, as tests/test_packaging.py checks.
"""

import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import traceback
import urllib.request
from contextlib import closing, suppress
from pathlib import Path

from systemd_camera import PASSWORD, Camera

CONFIG, SECRETS = Path("/etc/edge-mot/config.toml"), Path("/etc/edge-mot/credentials")
STATE, BACKUPS = Path("/var/lib/edge-mot/state.sqlite"), Path("/var/backups/edge-mot")
UNIT = Path("/etc/systemd/system/edge-mot.service")
MOTION = 'model = "motion"'
DOOR = {"name": "door", "points": [[0.5, 0.0], [0.5, 1.0]]}


def step(text):
    print(f"-- {text} (at {time.monotonic():.0f} s of the box's time)")


def run(command, *, fails=False):
    done = subprocess.run(
        ["bash", "-ec", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if "sudo" in command or bool(done.returncode) != fails:
        print(f"$ {command}\n{done.stdout}", end="")
    assert bool(done.returncode) == fails, f"its exit status was {done.returncode}"
    return done.stdout.strip()


def ask(path, body=None):
    token = (SECRETS / "HTTP_TOKEN").read_text().strip()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = urllib.request.Request(
        f"http://127.0.0.1:8470{path}", body and json.dumps(body).encode(), headers
    )
    with urllib.request.urlopen(request, timeout=120) as response:
        text = response.read().decode()
        return json.loads(text) if "json" in response.headers["Content-Type"] else text


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):  # The daemon is starting.
            if condition():
                return
        time.sleep(1)
    raise TimeoutError


def service(key):
    return run(f"systemctl show --value --property {key} edge-mot")


def wait_until_tracking():
    until(lambda: (gate := ask("/healthz")["cameras"]["gate"])["problem"] is None and gate["frames"] > 5)


def crossings():
    door = ask("/api/counts")["gate"]["lines"]["door"]
    return door["in"] + door["out"]


def count(start, end):
    """See that the total is `start`, and walk across the line until it is `end`."""
    wait_until_tracking()
    assert crossings() == start, crossings()
    for total in range(start + 1, end + 1):
        camera.walk()
        until(lambda total=total: crossings() == total, 30)


def format_of(state):
    with closing(sqlite3.connect(f"file:{state}?mode=ro", uri=True, timeout=60)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def install(name, *, fails=False):
    Path("edge-mot_0.3.0.deb").unlink(missing_ok=True)
    Path("edge-mot_0.3.0.deb").symlink_to(f"/media/{name}.deb")
    return run("sudo dpkg -i edge-mot_*.deb", fails=fails)


def configure_and_start(detector):
    """With the manual's config, but for the camera's address and the model."""
    manual = Path("/media/deploy.md").read_text()
    text = re.sub(r"(?m)^ +", "", re.search(r"(?s)```toml\n(.*?) *```", manual)[1])
    text, found = re.subn(r"rtsp://(\S+)@\S+\"", r'http://\1@127.0.0.1:8081/stream"', text)
    assert found == 1
    CONFIG.write_text(f"{text}\n[detector]\n{detector}\n")
    (SECRETS / "GATE_PASSWORD").write_text(f"{PASSWORD}\n")
    run("for name in HTTP_TOKEN HTTP_READ_TOKEN; do openssl rand -hex 16 | sudo tee /etc/edge-mot/credentials/$name; done")  # fmt: skip  # noqa: E501
    run("sudo timedatectl set-timezone Europe/Paris")
    run("sudo edge-mot service --install")
    run("sudo systemctl restart edge-mot")


def save_the_door():
    """By the requests that the page makes."""
    assert "<html" in ask("/")
    [gate] = ask("/api/site")["cameras"]
    ask("/api/save", {"camera": "gate", "revision": gate["revision"], "tables": {"line": [DOOR]}})
    assert '"door"' in CONFIG.read_text()


def new_box():
    step("install, with no compiler, git or network")
    assert not any(map(shutil.which, ("cc", "gcc", "git", "pip")))
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    install("first")
    assert run("id -un edge-mot") == "edge-mot" and UNIT.exists()
    assert (service("UnitFileState"), service("ActiveState")) == ("disabled", "inactive")

    step("start, with the package's model and a camera's password")
    configure_and_start(network := 'model = "/usr/lib/edge-mot/models/yolox_nano.onnx"\nsize = "64x64"')
    until(lambda: ask("/healthz")["cameras"]["gate"]["detected"] > 0)
    health = ask("/healthz")
    assert health["backend"] == "onnxruntime" and re.match("[0-9a-f]{12}", health["commit"])
    assert run("edge-mot --version") == f"edge-mot {health['version']} (commit {health['commit']})"
    assert f'commit="{health["commit"]}"' in ask("/metrics")
    pid = service("MainPID")
    assert Path(f"/proc/{pid}").owner() == "edge-mot"

    step("reload a mistake, and then another detector")
    good = CONFIG.read_text().replace(network, MOTION)
    CONFIG.write_text(good.replace("[detector]", "[detector"))
    run("sudo systemctl reload edge-mot", fails=True)
    CONFIG.write_text(good)
    run("sudo systemctl reload edge-mot")
    until(lambda: ask("/healthz")["backend"] is None)

    step("save a line from the page, and count")
    save_the_door()
    count(0, 2)

    step("a hung worker")
    [worker] = ask("/healthz")["workers"]
    os.kill(worker["pid"], signal.SIGSTOP)
    until(lambda: ask("/healthz")["workers"][0]["pid"] not in (None, worker["pid"]))
    count(2, 3)
    assert service("MainPID") == pid and not Path(f"/proc/{worker['pid']}").exists()

    step("a hung daemon")
    os.kill(int(pid), signal.SIGSTOP)
    until(lambda: service("NRestarts") == "1")
    assert "Watchdog timeout" in run("journalctl -u edge-mot")
    count(3, 5)
    step("the power is cut, as soon as the fifth crossing is published")


def after_the_cut():
    step("the service starts by itself, and has lost no count")
    count(5, 6)
    assert [event["id"] for event in ask("/api/events") if event["kind"] == "line"] == [1, 2, 3, 4, 5, 6]
    run("sudo edge-mot check")
    commit, config = ask("/healthz")["commit"], CONFIG.read_bytes()

    step("an upgrade with no room for its backup changes nothing")
    run(f"mkdir -p {BACKUPS}; mount -t tmpfs -o size=64k none {BACKUPS}")
    assert "could not be backed up" in install("later", fails=True)
    run(f"umount {BACKUPS}")
    count(6, 6)
    assert ask("/healthz")["commit"] == commit

    step("upgrade")
    install("later")
    count(6, 7)
    assert ask("/healthz")["commit"] == "later" and CONFIG.read_bytes() == config
    assert format_of(BACKUPS / "state.sqlite") == format_of(STATE)

    step("go back, which keeps what was counted meanwhile")
    run("sudo edge-mot-rollback")
    count(7, 8)
    assert ask("/healthz")["commit"] == commit and CONFIG.read_bytes() == config
    assert "later" not in run("dpkg-query --show edge-mot")
    assert "no upgrade to undo" in run("sudo edge-mot-rollback", fails=True)

    step("purge")
    run("sudo dpkg --purge edge-mot")
    assert (
        service("ActiveState") == "inactive" and not UNIT.exists() and not [*Path("/usr").glob("*/edge-mot*")]
    )
    assert CONFIG.read_bytes() == config and (BACKUPS / "state.sqlite").exists()
    with closing(sqlite3.connect(STATE)) as database:
        assert database.execute("SELECT sum(count) FROM totals WHERE kind = 'line'").fetchone() == (8,)


def from_a_clone():
    step("0.2.0 counts, from a clone, as its own manual said")
    run("mkdir /opt/edge-mot; mount /dev/vdc /opt/edge-mot")
    run("ln -s /opt/edge-mot/.venv/bin/edge-mot /usr/local/bin/")
    run("install -d /etc/edge-mot; install -d -m 700 /etc/edge-mot/credentials")
    configure_and_start(MOTION)
    save_the_door()
    count(0, 2)
    config = CONFIG.read_bytes()
    assert format_of(STATE) == 2

    step("upgrade to the package")
    install("first")
    count(2, 3)
    assert "commit" in ask("/healthz") and run("command -v edge-mot") in (
        "/usr/bin/edge-mot",
        "/bin/edge-mot",
    )
    assert CONFIG.read_bytes() == config and format_of(BACKUPS / "state.sqlite") == 2 < format_of(STATE)
    last = ask("/api/events")[-1]["id"]

    step("go back, from a config and a state that 0.2.0 cannot read")
    CONFIG.write_bytes(newer := b"workers = 1\n" + config)
    run("sudo edge-mot-rollback")
    count(2, 3)
    assert "commit" not in ask("/healthz") and run("command -v edge-mot") == "/usr/local/bin/edge-mot"
    assert CONFIG.read_bytes() == config and not Path("/usr/lib/edge-mot").exists()
    assert [path.read_bytes() for path in CONFIG.parent.glob("config-*.toml")] == [newer]
    assert [format_of(path) > 2 for path in STATE.parent.glob("replaced-*.sqlite")] == [True]
    assert all(event["id"] > last for event in ask("/api/events")[2:]), "an event's ID was given twice"


if __name__ == "__main__":
    os.chdir("/root")
    camera = Camera(Path("/media/frames"))
    try:
        {boot.__name__: boot for boot in (new_box, after_the_cut, from_a_clone)}[sys.argv[1]]()
    except Exception:
        traceback.print_exc()
        print(run("journalctl -u edge-mot --lines 60"))
        with suppress(OSError):
            print(ask("/healthz"), ask("/api/counts"))
        time.sleep(2)  # For the serial port to drain.
        sys.exit(1)
    print("all steps passed")
    time.sleep(600)  # Until the power is cut.
