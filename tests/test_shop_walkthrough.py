"""docs/shop.md, with its own config and commands, on the rendered shop."""

import csv
import re
import shlex

from edge_mot.cli.main import main
from tests import shop
from tests.daemon.running import Served
from tests.test_docs import blocks

PAGE = "docs/shop.md"


def finished_config():
    """The page's tables, each where it says."""
    config, *additions = blocks(PAGE, "toml")
    head, *cameras = re.split(r"(?=\[\[camera\]\])", config)
    cameras, tail = dict(zip(shop.CAMERAS, cameras, strict=True)), ""
    for addition in additions:
        at_the_end, *parts = re.split(r'# under the camera "(\w+)"\n', addition)
        tail += at_the_end
        for name, tables in zip(parts[::2], parts[1::2], strict=True):
            cameras[name] += tables
    return head, "".join(cameras.values()) + tail


def test_it_gives_the_number_inside_and_the_visitors(tmp_path, monkeypatch, capsys):
    head, tables = finished_config()
    for name in shop.CAMERAS:
        tables = re.sub(
            '"rtsp://.*"', f'"{shop.write_video(tmp_path / f"{name}.mp4", name, 16)}"', tables, count=1
        )
    check, _, counts = (
        shlex.split(line, comments=True)[1:] for line in "".join(blocks(PAGE, "sh")).splitlines()
    )
    monkeypatch.chdir(tmp_path)
    with Served(
        tmp_path, tables, model=shop.write_model(tmp_path), detector=head.partition("[detector]")[2]
    ) as daemon:
        (tmp_path / "shop.toml").symlink_to(daemon.config)
        daemon.until(
            "/healthz", lambda health: {own["reason"] for own in health["cameras"].values()} == {"ended"}
        )
        daemon.until("/api/counts", lambda counts: counts["shop"]["zones"]["visitors"]["entries"] >= 4)
        assert daemon.get("/api/counts").json()["inside"]["headcount"]["value"] == shop.inside(16) == 2
        daemon.stop()
    assert main(check) == 0
    capsys.readouterr()
    assert main(counts) == 0
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    entries = {
        name: sum(int(row["in"] or 0) for row in rows if row["name"] == name)
        for name in ("visitors", "front", "back")
    }
    assert entries == {"visitors": 4, "front": 3, "back": 1}
