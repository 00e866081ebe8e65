"""docs/junction.md, followed on a rendered junction."""

import shlex
from collections import Counter
from pathlib import Path

import cv2
import pytest
import tomlkit

from edge_mot.cli.main import main
from tests.analytics import junction
from tests.daemon.running import Served
from tests.footage import write_pictures
from tests.offline.reports import Report
from tests.test_docs import blocks

FPS, SECONDS = 10, 24
TRIPS = "north south", "west north", "east west", "south east", "north south"


def record(folder):
    """Two files, in which a vehicle comes every three seconds, at 45 km/h."""
    vehicles = [
        junction.Vehicle(1 + 3.3 * number, *trip.split(), 45, "car", junction.route(*trip.split()))
        for number, trip in enumerate(TRIPS)
    ]
    images = [
        cv2.resize(image, (480, 270), interpolation=cv2.INTER_AREA)
        for image in junction.pictures(vehicles, FPS, SECONDS)
    ]
    folder.mkdir()
    for first in (0, SECONDS // 2):
        write_pictures(
            folder / f"20270301_0800{first:02}.mp4", images[first * FPS :][: SECONDS // 2 * FPS], FPS, 20
        )


def test_the_walk_through_counts_every_movement(tmp_path, monkeypatch, capsys):
    first_config, drawn = blocks("docs/junction.md", "toml")
    serve, *surveys = (shlex.split(command)[1:] for command in blocks("docs/junction.md", "sh"))
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "recordings")

    # The daemon gets a free port, and the motion detector in place of the model that would be downloaded.
    top, camera = first_config.replace('state_dir = "state"\n', "").split("[[camera]]")
    with Served(tmp_path, f"[[camera]]{camera}", top=top) as daemon:
        daemon.ready()
        daemon.until("/healthz", lambda health: health["cameras"]["junction"]["frames"])
        [shown], wanted = (
            daemon.get("/api/site").json()["cameras"],
            tomlkit.parse(first_config + drawn).unwrap(),
        )
        tables = {key: wanted["camera"][0][key] for key in ("arms", "line", "ground")}
        change = {"camera": "junction", "revision": shown["revision"], "tables": shown["tables"] | tables}
        assert daemon.post("/api/save", json=change).ok and daemon.stop() == 0
    assert serve[0] == "serve" and tomlkit.parse(daemon.config.read_text())["camera"] == wanted["camera"]
    daemon.config.rename(serve[1])

    assert [main(arguments) for arguments in surveys] == [0, 0, 0]
    assert (
        "2027-03-01 08:00:12 CET" in capsys.readouterr().out and len(list(Path("results").glob("clip*"))) == 1
    )
    report = Report(tmp_path / "results")
    matrix = {
        f"{row[0]} {goal}": int(cell or 0)
        for row in report.under("Movements")[:4]
        for goal, cell in zip(junction.ARMS, row[1:], strict=False)
    }
    assert +Counter(matrix) == Counter(TRIPS) and report.under("Movements")[-1][-2:] == ["5", "0"]
    coming = [event for event in report.events if (event["kind"], event["direction"]) == ("line", "in")]
    assert [event["name"] for event in coming] == [trip.split()[0] for trip in TRIPS]
    assert [float(event["speed_kmh"]) for event in coming] == pytest.approx([45] * 5, rel=0.1)
