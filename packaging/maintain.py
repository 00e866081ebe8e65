#!/usr/bin/python3 -I
"""Upgrading a box and going back: the package's preinst and postinst, and the command `edge-mot-rollback`.

It runs while edge-mot's files are being replaced, so it imports nothing of them. It works on the state and
the unit through the commands of whichever release is there, which may be a clone of 0.2.0.
"""

import argparse
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

PREFIX = Path("/usr/lib/edge-mot")
PYTHON = PREFIX / "bin/python"
UNIT = Path("/etc/systemd/system/edge-mot.service")
CLONE_LINK = Path("/usr/local/bin/edge-mot")
"""A clone's command, which would hide the package's."""
EARLIER = Path("/usr/lib/edge-mot.earlier")
"""The earlier package's files, as hard links."""
BACKUPS = Path("/var/backups/edge-mot")
SAVED_STATE, SAVED_CONFIG, SAVED_UNIT, SAVED_LINK = (
    BACKUPS / name for name in ("state.sqlite", "config.toml", UNIT.name, "edge-mot")
)
UPGRADING = BACKUPS / "upgrading"
"""There until an upgrade has succeeded. It says whether the service was `enabled` and `running`,
and whether all that going back needs has been `saved`."""
GOING_BACK = "EDGE_MOT_GOING_BACK"
"""Set for dpkg by `go_back`, which sees to the service itself."""


class MaintenanceError(Exception):
    """A step has failed, and the message says what to do."""


@dataclass(frozen=True)
class Installation:
    """What a unit that `edge-mot service` wrote says of the service."""

    python: Path
    config: Path
    backend: str
    state: Path

    @classmethod
    def read(cls, unit: Path) -> "Installation":
        keys = dict(line.split("=", 1) for line in unit.read_text("utf-8").splitlines() if "=" in line)
        try:
            python, *_, config, option, backend = shlex.split(keys["ExecStart"].replace("%%", "%"))
            [folder] = shlex.split(keys["RequiresMountsFor"].replace("%%", "%"))
            if option != "--backend":
                raise ValueError(option)
        except (KeyError, ValueError):
            raise MaintenanceError(
                f"{unit} is not as edge-mot wrote it: move your changes to `systemctl edit edge-mot`, "
                "and run `edge-mot service --install`"
            ) from None
        return cls(Path(python), Path(config.replace("$$", "$")), backend, Path(folder, "state.sqlite"))

    @property
    def is_package(self) -> bool:
        return self.python.is_relative_to(PREFIX)

    def command(self, *arguments: str | Path) -> list[str | Path]:
        return [self.python, "-m", "edge_mot", *arguments, self.config]


def before_unpacking(action: str, old_version: str = "", new_version: str = "") -> None:
    """Stop the service, and keep all that going back needs. If this fails, postrm starts it again."""
    if action == "abort-upgrade" or not UNIT.exists():
        return
    installed = Installation.read(UNIT)
    if not installed.python.exists():  # The package was removed, and is being installed again.
        return
    BACKUPS.mkdir(0o700, parents=True, exist_ok=True)
    status = _service_status()
    if not UPGRADING.exists() or status == "active":  # Otherwise an upgrade is being tried again.
        is_enabled = _succeeds("systemctl", "is-enabled", "edge-mot")
        is_running = status in ("active", "activating", "reloading")
        UPGRADING.write_text(f"{'enabled' * is_enabled} {'running' * is_running}\n")
    _systemctl("stop", "edge-mot")
    is_same_package = installed.is_package and old_version == new_version
    # After an upgrade that never came up, the way back is still to the release before it.
    is_saved = "saved" in (progress := UPGRADING.read_text()).split()
    if not is_saved and not is_same_package and installed.config.exists():
        _keep_for_going_back(installed)
        UPGRADING.write_text(f"{progress}saved\n")
        os.sync()


def _keep_for_going_back(installed: Installation) -> None:
    if installed.state.exists():
        # By the old release, so that the copy is in a format that it can restore.
        _run(*installed.command("backup", "-o", SAVED_STATE), failure="the state could not be backed up")
    elif SAVED_STATE.exists():
        _set_aside(SAVED_STATE)
    SAVED_UNIT.unlink(missing_ok=True)
    shutil.rmtree(EARLIER, ignore_errors=True)
    if installed.is_package:
        EARLIER.mkdir()
        _run("cp", "--archive", "--link", "--parents", PREFIX, *Path("/usr/bin").glob("edge-mot*"), EARLIER)
        shutil.copytree(PREFIX / "debian", EARLIER / "DEBIAN")
    _run("cp", "--preserve", installed.config, SAVED_CONFIG)
    shutil.copyfile(UNIT, SAVED_UNIT)
    os.sync()


def after_unpacking(action: str, *_: str) -> None:
    """Make the user and the unit, with the config and back end that the box had, and start the service."""
    if action != "configure":
        return
    if CLONE_LINK.is_symlink():
        BACKUPS.mkdir(0o700, parents=True, exist_ok=True)
        _run("mv", "--no-target-directory", CLONE_LINK, SAVED_LINK)
        print(f"The link {CLONE_LINK} would hide the package's command, and has been moved to {BACKUPS}.")
    before = Installation.read(UNIT) if UNIT.exists() else None
    settings: list[str | Path] = [before.config, "--backend", before.backend] if before else []
    was = UPGRADING.read_text().split() if UPGRADING.exists() else ["enabled", "running"]
    advice = "put that right, and run: sudo dpkg --configure edge-mot"
    advice += "; or go back with: sudo edge-mot-rollback" * SAVED_UNIT.exists()
    install = PYTHON, "-m", "edge_mot", "service", "--install", *settings
    _run(*install, failure=f"the unit could not be installed: {advice}")
    _systemctl("daemon-reload")
    if "enabled" not in was:
        _run("systemctl", "--quiet", "disable", "edge-mot")
    if "running" in was and Installation.read(UNIT).config.exists():
        _start(advice)
    UPGRADING.unlink(missing_ok=True)


def go_back() -> None:
    """Run the release that the last upgrade replaced, with the state and config as they are if it can."""
    if os.geteuid() != 0:
        raise MaintenanceError("run this with sudo")
    if not SAVED_UNIT.exists():
        raise MaintenanceError("there is no upgrade to undo")
    earlier = Installation.read(SAVED_UNIT)
    if not (needed := EARLIER if earlier.is_package else earlier.python).exists():
        raise MaintenanceError(f"the earlier release is gone: there is no {needed}")
    if earlier.is_package:
        package = EARLIER.with_suffix(".deb")
        try:
            _run("dpkg-deb", "-Zzstd", "-z1", "--build", EARLIER, package)
            _systemctl("stop", "edge-mot")
            _run("env", f"{GOING_BACK}=1", "dpkg", "--install", package)
        finally:
            package.unlink(missing_ok=True)
    else:
        _systemctl("stop", "edge-mot")
    if not _can_use_config(earlier):
        if earlier.config.exists():
            print(
                f"The earlier release cannot use the config, which is kept as {_set_aside(earlier.config)}."
            )
        _run("cp", "--preserve", "--remove-destination", SAVED_CONFIG, earlier.config)
    _run(*earlier.command("service", "--install", "--backend", earlier.backend))
    state = Installation.read(UNIT).state
    if SAVED_STATE.exists() and _format_of(state) > _format_of(SAVED_STATE):
        print("The earlier release cannot open the state, so the counts go back to those before the upgrade.")
        _run(*earlier.command("restore", "--from", SAVED_STATE))
    if not earlier.is_package:
        if SAVED_LINK.is_symlink():
            _run("mv", "--no-target-directory", SAVED_LINK, CLONE_LINK)
        _run("dpkg", "--purge", "edge-mot")  # Last, since this command goes with it.
    SAVED_UNIT.unlink(missing_ok=True)
    UPGRADING.unlink(missing_ok=True)
    shutil.rmtree(EARLIER, ignore_errors=True)
    _start("put that right, and run: sudo systemctl restart edge-mot")


def _can_use_config(earlier: Installation) -> bool:
    """Whether it reads the config, and has every packaged model that the config names."""
    if not _succeeds(*earlier.command("service", "--backend", earlier.backend)):
        return False
    named = re.findall(
        rf"""(?m)^[^#\n]*["']({PREFIX}/[^"']+)""", earlier.config.read_text("utf-8", "replace")
    )
    return all(earlier.is_package and Path(file).exists() for file in named)


def _format_of(state: Path) -> int:
    """0 if it is missing or damaged, which the daemon mends."""
    try:
        with closing(sqlite3.connect(f"{state.as_uri()}?mode=rw", uri=True)) as database:
            return int(database.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.Error:
        return 0


def _set_aside(path: Path) -> Path:
    return path.rename(path.with_stem(f"{path.stem}-{time.strftime('%Y%m%d-%H%M%S')}"))


def _start(advice: str) -> None:
    if _is_booted():
        print("Starting edge-mot. It takes minutes if an engine has to be built.")
        failure = f"the service did not start, and `journalctl -u edge-mot` says why: {advice}"
        _run("systemctl", "restart", "edge-mot", failure=failure)
        print("It is running.")


def _is_booted() -> bool:
    """Whether systemd runs. It does not in an image that is being made."""
    return Path("/run/systemd/system").is_dir()


def _service_status() -> str:
    return subprocess.getoutput("systemctl is-active edge-mot") if _is_booted() else "inactive"


def _systemctl(*arguments: str) -> None:
    if _is_booted():
        _run("systemctl", *arguments)


def _succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, cwd="/", capture_output=True, check=False).returncode == 0


def _run(*command: str | Path, failure: str = "") -> None:
    sys.stdout.flush()
    # Not from the user's folder, where `-m edge_mot` might find a clone.
    if subprocess.run(command, cwd="/", check=False).returncode:
        raise MaintenanceError(failure or f"this failed: {shlex.join(map(str, command))}")


if __name__ == "__main__":
    os.umask(0o022)
    step = os.environ.get("DPKG_MAINTSCRIPT_NAME")
    try:
        if step is None:
            argparse.ArgumentParser(description=go_back.__doc__).parse_args()
            go_back()
        elif GOING_BACK not in os.environ:
            {"preinst": before_unpacking, "postinst": after_unpacking}[step](*sys.argv[1:])
    except (MaintenanceError, OSError) as error:
        sys.exit(f"error: {error}")
