"""What can be checked of the Debian package without booting a box, which scripts/check/systemd.sh does."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from edge_mot.config import load_site
from edge_mot.daemon.unit import make_unit
from tests.inference import toys

ROOT = Path(__file__).resolve().parents[1]
maintain = runpy.run_path(ROOT / "packaging/maintain.py")


def test_the_box_runs_the_manual_s_commands():
    commands = re.findall(r'"([^"\n]*sudo [^"\n]*)"', (ROOT / "scripts/check/systemd_box.py").read_text())
    manual = (ROOT / "docs/deploy.md").read_text()
    assert len(commands) > 8 and [command for command in commands if command not in manual] == []


@pytest.mark.parametrize("name", ["plain", '100% "$odd" \\ café'])
def test_an_upgrade_reads_the_config_state_and_back_end_from_the_unit(tmp_path, name):
    (config := tmp_path / name / "site.toml").parent.mkdir()
    config.write_text('state_dir = "my state"\n')
    (unit := tmp_path / "unit").write_text(make_unit(load_site(config), config, "tensorrt"), "utf-8")
    found = maintain["Installation"].read(unit)
    assert (found.python, found.config, found.backend) == (Path(sys.executable), config, "tensorrt")
    assert found.state == config.parent / "my state/state.sqlite"


def test_an_upgrade_refuses_a_unit_that_was_written_by_hand(tmp_path):
    (unit := tmp_path / "unit").write_text("[Service]\nExecStart=/usr/local/bin/edge-mot serve\n")
    with pytest.raises(maintain["MaintenanceError"], match="systemctl edit edge-mot"):
        maintain["Installation"].read(unit)


def test_a_recipe_is_packaged_with_its_weights_unless_they_lie_elsewhere(tmp_path):
    def add(folder):
        command = [sys.executable, ROOT / "packaging/add_models.py", tmp_path / folder, recipe]
        return subprocess.run(command, capture_output=True, text=True)

    recipe = toys.recipe(toys.yolox(tmp_path / "toy.onnx"))
    assert 'model = "/usr/lib/edge-mot/models/toy.toml"' in add("models").stdout
    assert sorted(path.name for path in (tmp_path / "models").iterdir()) == ["toy.onnx", "toy.toml"]
    recipe.write_text(recipe.read_text().replace("toy.onnx", str(tmp_path / "toy.onnx")))
    assert "must name its ONNX file with no folder" in add("others").stderr


@pytest.fixture
def box(tmp_path, monkeypatch):
    """The maintainer script's names, for a stopped clone whose unit and backups are in a folder."""
    names = maintain["before_unpacking"].__globals__
    (config := tmp_path / "site.toml").write_text('state_dir = "state"\n')
    (unit := tmp_path / "unit").write_text(make_unit(load_site(config), config, "onnxruntime"), "utf-8")
    paths = {"UNIT": unit, "BACKUPS": tmp_path, "UPGRADING": tmp_path / "upgrading"}
    for name, value in (paths | {"_is_booted": lambda: False, "_succeeds": lambda *command: True}).items():
        monkeypatch.setitem(names, name, value)
    return names


def test_an_upgrade_that_is_tried_again_backs_up_until_that_has_succeeded_once(box, monkeypatch):
    tries = []

    def keep(installed):
        tries.append(installed)
        if len(tries) == 1:
            raise KeyboardInterrupt

    monkeypatch.setitem(box, "_keep_for_going_back", keep)
    with pytest.raises(KeyboardInterrupt):
        box["before_unpacking"]("install")
    box["before_unpacking"]("install")
    box["before_unpacking"]("install")
    assert len(tries) == 2 and box["UPGRADING"].read_text().split() == ["enabled", "saved"]


@pytest.mark.parametrize(("comment", "is_usable"), [("", False), ("# ", True)])
def test_going_back_keeps_no_config_whose_model_goes_with_the_package(box, comment, is_usable):
    clone = box["Installation"].read(box["UNIT"])
    clone.config.write_text(f'[detector]\n{comment}model = "/usr/lib/edge-mot/models/mine.onnx"\n')
    assert box["_can_use_config"](clone) == is_usable
