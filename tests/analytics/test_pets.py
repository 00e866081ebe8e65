"""PETS09's crossings, through `edge-mot track --config`."""

import re

import pytest

from edge_mot.cli.main import main

CROSSINGS = {0.35: 23, 0.5: 32, 0.65: 33}


def test_yolox_nanos_boxes_count_within_two_of_the_ground_truth(shared, tmp_path, capsys):
    sequence, config = shared / "data/mot15/PETS09-S2L1", tmp_path / "lines.toml"
    lines = (f'[[camera.line]]\nname = "{x}"\npoints = [[{x}, 0], [{x}, 1]]\n' for x in CROSSINGS)
    config.write_text('[[camera]]\nname = "pets"\n' + "".join(lines))
    arguments = [
        sequence,
        "--detections",
        sequence / "det/nano.txt",
        "--config",
        config,
        "-o",
        tmp_path / "t.txt",
    ]
    assert main(["track", *map(str, arguments)]) == 0
    found = re.findall(r"line ([\d.]+): in (\d+), out (\d+)", capsys.readouterr().out)
    assert {float(x): int(a) + int(b) for x, a, b in found} == pytest.approx(CROSSINGS, abs=2)
