import logging
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from edge_mot.cli.main import main
from edge_mot.config import load_site, save_site
from edge_mot.daemon.logs import RepeatFilter, _Formatter
from tests.daemon.running import camera
from tests.rtsp import program


def write_config(folder, top=""):
    folder.mkdir()
    (folder / "site.toml").write_text(top + camera("gate", "rtsp://admin:${GATE}@127.0.0.1/"))
    return str(folder / "site.toml")


def verify(unit):
    done = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "edge-mot" in line]) == (0, [])


def test_the_printed_unit_is_valid_pins_the_back_end_and_leaves_the_gpu_in_view(tmp_path, capsys):
    config = write_config(tmp_path / "100% $odd", 'state_dir = "my state"\n')
    assert main(["service", config, "--backend", "tensorrt"]) == 0
    unit, warnings = capsys.readouterr()
    (tmp_path / "edge-mot.service").write_text(unit)
    verify(tmp_path / "edge-mot.service")
    keys = dict(line.split("=", 1) for line in unit.splitlines() if "=" in line and line[0] != "#")
    assert keys["ExecStart"].endswith('/100%% $$odd/site.toml" --backend tensorrt')
    assert f'ReadWritePaths="{tmp_path}/100%% $odd/my state"\n' in unit
    assert keys["ReadWritePaths"] == f'"-{tmp_path}/100%% $odd"'
    assert (keys["Type"], keys["User"], keys["Restart"]) == ("notify", "edge-mot", "always")
    assert keys["ExecStartPre"].startswith("-+/usr/bin/nvidia-modprobe -u")
    assert "time-sync.target" not in keys["After"]  # With no time server, it may never be reached.
    assert keys["LoadCredential"] == "GATE:/etc/edge-mot/credentials/GATE"
    assert not keys.keys() & {"PrivateDevices", "DeviceAllow", "ProcSubset", "ProtectClock", "PrivateTmp"}
    assert "cannot write in" in warnings and "the secret GATE is missing" in warnings


def test_installing_into_an_image(tmp_path, capsys):
    program("systemd-sysusers")
    root, config = tmp_path / "root", write_config(tmp_path / "etc", 'detector.backend = "onnxruntime"\n')
    assert main(["service", config, "--install", "--root", str(root)]) == 0, capsys.readouterr().err
    unit = root / "etc/systemd/system/edge-mot.service"
    verify(unit)
    assert "StateDirectory=edge-mot\n" in unit.read_text() and "--backend onnxruntime" in unit.read_text()
    assert (unit.parent / "multi-user.target.wants" / unit.name).is_symlink()
    assert (root / "etc/passwd").read_text().startswith("edge-mot:")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give the config's folder to the service")
def test_a_unit_that_is_installed_before_its_config_is_enabled_only_after_it(tmp_path, capsys):
    program("systemd-sysusers")
    config, units = tmp_path / "etc/edge-mot/config.toml", tmp_path / "etc/systemd/system"
    install = ["service", str(config), "--install", "--root", str(tmp_path), "--backend", "onnxruntime"]
    assert main(install) == 0 and "To enable it, write" in capsys.readouterr().out
    assert [path.name for path in units.iterdir()] == ["edge-mot.service"]
    config.write_text(camera("gate", "rtsp://127.0.0.1/"))
    assert main(install) == 0 and (units / "multi-user.target.wants/edge-mot.service").is_symlink()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as the service's user")
def test_the_services_user_can_save_the_installed_config():
    program("systemd-sysusers")
    with TemporaryDirectory() as name:
        (root := Path(name)).chmod(0o755)
        (root / "etc").mkdir()
        config = Path(write_config(root / "etc/edge-mot", 'detector.backend = "onnxruntime"\n'))
        assert main(["service", str(config), "--install", "--root", name]) == 0
        unit = (root / "etc/systemd/system/edge-mot.service").read_text()
        assert "ReadWritePaths=-/etc/edge-mot\n" in unit and name not in unit
        user, group = map(int, (root / "etc/passwd").read_text().split(":")[2:4])
        site = load_site(config).model_copy(update={"retention_days": 7.0})
        os.setegid(group)
        os.seteuid(user)
        try:
            save_site(site, config)
            assert not os.access(config.with_name("credentials"), os.R_OK, effective_ids=True)
        finally:
            os.seteuid(0)
            os.setegid(0)
        assert load_site(config).retention_days == 7


def entry(message):
    return logging.LogRecord("edge_mot", logging.WARNING, "", 0, message, (), None)


def test_a_log_line_does_not_repeat_without_limit():
    now = [0.0]
    limit = RepeatFilter(lambda: now[0])
    assert sum(limit.filter(entry(f"camera 1: lost after {n} s")) for n in range(1000)) == 5
    assert limit.filter(entry("camera 2: lost after 1 s"))
    now[0] = 600.0
    assert limit.filter(record := entry("camera 1: lost after 7 s"))
    assert record.getMessage() == "camera 1: lost after 7 s (995 like this were left out)"


def test_the_journal_gets_priorities_and_no_password(monkeypatch):
    monkeypatch.setenv("JOURNAL_STREAM", "8:1")
    assert _Formatter().format(entry("lost rtsp://me:p@ss@cam/1\nagain")) == "<4>lost rtsp://cam/1\n<4>again"


def test_a_closed_folder_is_named_with_the_file_that_is_needed(tmp_path, capsys):
    config = write_config(tmp_path / "closed")
    (tmp_path / "closed").chmod(0o700)
    main(["service", config, "--backend", "onnxruntime"])
    assert f"cannot read {config}, since it may not enter {tmp_path}/closed:" in capsys.readouterr().err
