"""The systemd unit for this installation.

packaging/maintain.py reads `ExecStart` and `RequiresMountsFor` from the units that every release has written.
"""

import os
import re
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import edge_mot
from edge_mot.config import Site
from edge_mot.config.secrets import CREDENTIALS_DIR, secret_names
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically

USER = "edge-mot"
_UNIT_FILE = Path("/etc/systemd/system/edge-mot.service")
_CACHE = "/var/cache/edge-mot"

_PREPARE_GPU = """\
# A desktop's driver makes its device files on first use, which the service has no right to do.
ExecStartPre=-+/usr/bin/nvidia-modprobe -u -c 0
"""

_UNIT = """\
# Made by `edge-mot service`. Keep changes of your own in `systemctl edit edge-mot`.
[Unit]
Description=edge-mot multi-object tracking
After=network.target time-set.target
RequiresMountsFor={state}
StartLimitIntervalSec=0

[Service]
Type=notify
{prepare}ExecStart={program} serve {arguments}
ExecReload={program} reload $MAINPID
Restart=always
RestartSec=5
WatchdogSec=30
TimeoutStartSec=120
TimeoutStopSec=5
SyslogIdentifier=edge-mot

User={user}
Group={user}
SupplementaryGroups=video render
{storage}
# The page saves the config by renaming a new file into its folder. The secrets there stay out of reach.
ReadWritePaths={folder}
InaccessiblePaths=-{secrets}
CacheDirectory=edge-mot
Environment=HOME={cache} EDGE_MOT_CACHE={cache} NUMBA_CACHE_DIR={cache}/numba TMPDIR={cache}
{credentials}UMask=0027
# A core dump would hold pictures and passwords.
LimitCORE=0

# Left off: PrivateDevices, DeviceAllow, ProcSubset and ProtectClock hide the GPU, PrivateTmp hides the
# socket of CSI cameras, and MemoryDenyWriteExecute stops Numba.
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectSystem=strict
ProtectHome=read-only
ProtectProc=invisible
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectControlGroups=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
RemoveIPC=yes
SystemCallArchitectures=native
SystemCallFilter=~@clock @cpu-emulation @debug @module @mount @obsolete @raw-io @reboot @swap
# To ask whether the clock is synchronised. Setting it needs a capability that the service lacks.
SystemCallFilter=adjtimex clock_adjtime
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
"""


def make_unit(config: Site, path: Path, backend: str) -> str:
    arguments = [str(path.absolute()), "--backend", backend]
    state = config.state_dir.resolve()
    if _is_systemds(state):
        storage = f"StateDirectory={state.relative_to('/var/lib')}\nStateDirectoryMode=0750"
    else:
        storage = f"StateDirectory=edge-mot\nReadWritePaths={_word(str(state))}"
    return _UNIT.format(
        program=f"{_word(sys.executable)} -m edge_mot",
        arguments=" ".join(_word(argument).replace("$", "$$") for argument in arguments),
        prepare=_PREPARE_GPU if backend == "tensorrt" else "",
        state=_word(str(state)),
        storage=storage,
        folder=_word(f"-{path.resolve().parent}"),
        secrets=CREDENTIALS_DIR,
        user=USER,
        cache=_CACHE,
        credentials="".join(f"LoadCredential={name}:{CREDENTIALS_DIR / name}\n" for name in _secrets(config)),
    )


def obstacles(config: Site, path: Path, root: Path) -> Iterator[str]:
    """What would stop the service's user, with the fix."""
    for name in _secrets(config):
        if not inside(root, CREDENTIALS_DIR / name).exists():
            yield f"the secret {name} is missing: put it in {CREDENTIALS_DIR / name}"
    files = [Path(sys.executable), Path(sys.prefix), Path(edge_mot.__file__), path, config.detector.reid]
    if config.detector.model and Path(config.detector.model).is_absolute():
        files.append(Path(config.detector.model))
    files += [camera.ca_file for camera in config.camera]
    if config.mqtt:
        files += [config.mqtt.ca_file, config.mqtt.cert_file, config.mqtt.key_file]
    places: dict[Path, Path] = {}
    for file in (file.resolve() for file in files if file):
        for place in (*file.parents, file):
            places.setdefault(place, file)
    for place, file in places.items():
        if place.exists() and not _allows(place, stat.S_IXOTH if place.is_dir() else stat.S_IROTH):
            cause = f", since it may not enter {place}" * (place != file)
            yield (
                f"the user {USER} cannot read {file}{cause}: install under /opt with the config in "
                f"/etc/edge-mot, or give the group {USER} access (chgrp, chmod g+rX)"
            )
    state = config.state_dir.resolve()
    if not _is_systemds(state) and not (state.is_dir() and _allows(state, stat.S_IWOTH)):
        yield f"the user {USER} cannot write in {state}: make it with install -d -o {USER} -g {USER}"


def add_user(root: Path) -> None:
    lines = f'u {USER} - "edge-mot" {_CACHE}\nm {USER} video\nm {USER} render\n'
    _write(root / "etc/sysusers.d/edge-mot.conf", lines)
    _run("systemd-sysusers", f"--root={root}", str(root / "etc/sysusers.d/edge-mot.conf"))


def let_the_page_save(path: Path, root: Path) -> bool:
    """Give the service's group the config's folder, if it is edge-mot's own. Says if it may write there."""
    folder, secrets = path.resolve().parent, inside(root, CREDENTIALS_DIR)
    if folder != secrets.parent:
        return _allows(folder, stat.S_IWOTH)
    groups = (line.split(":") for line in (root / "etc/group").read_text().splitlines())
    folder.mkdir(exist_ok=True)
    secrets.mkdir(0o700, exist_ok=True)  # Or the service could make it, with links that systemd would follow.
    os.chown(folder, -1, next(int(group[2]) for group in groups if group[0] == USER))
    folder.chmod(folder.stat().st_mode | stat.S_IRWXG)
    return True


def write_unit(unit: str, root: Path) -> Path:
    _write(path := inside(root, _UNIT_FILE), unit)
    return path


def enable_unit(root: Path) -> None:
    """Have it start at boot, and have a running systemd read it again. It is not started."""
    _run("systemctl", *([] if root == Path("/") else [f"--root={root}"]), "enable", _UNIT_FILE.name)


def inside(root: Path, path: Path) -> Path:
    """Where an absolute path lies in the system image at `root`."""
    return root / path.relative_to("/")


def _is_systemds(state: Path) -> bool:
    """Whether systemd can make this folder, and give it to the service."""
    return bool(re.fullmatch(r"/var/lib/[\w./-]+", str(state), re.ASCII))


def _secrets(config: Site) -> list[str]:
    return sorted({name for text in config.secret_texts().values() for name in secret_names(text)})


def _word(text: str) -> str:
    """Text as one word of a unit file."""
    if not text.isprintable():
        raise EdgeMotError(f"a unit cannot hold the path {text!r}: rename it")
    if re.fullmatch(r"[\w./-]+", text):
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _allows(path: Path, bit_for_others: int) -> bool:
    bits = bit_for_others
    for shift, owner in ((3, path.group), (6, path.owner)):
        with suppress(KeyError):  # An ID that has no name.
            bits |= (bit_for_others << shift) * (owner() == USER)
    return bool(path.stat().st_mode & bits)


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode())  # A unit that a power cut leaves empty is taken as masked.
    except PermissionError:
        raise EdgeMotError(f"cannot write {path}: run this with sudo") from None


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise EdgeMotError(f"{command[0]} failed: {' '.join(done.stderr.split())}")
