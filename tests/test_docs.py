"""The manual's Python examples run as they are written."""

import re
from pathlib import Path

import pytest

import edge_mot.inference
from tests.footage import write_video
from tests.inference.fixtures import cache

__all__ = ["cache"]

ROOT = Path(__file__).resolve().parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def examples(*pages):
    return [
        pytest.param(code, id=f"{Path(page).name} {number}")
        for page in pages
        for number, code in enumerate(blocks(page, "python"), 1)
        if "from edge_mot" in code
    ]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    write_video(tmp_path / "street.mp4", 60)
    (tmp_path / "site.toml").write_text(blocks("docs/python.md", "toml")[0])
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "code", examples("README.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/python.md"}))
)
def test_an_example_runs(code, request, monkeypatch):
    if "street.mp4" in code:  # YOLOX-Nano's file takes the place of the model that would be downloaded.
        nano, opened = (
            request.getfixturevalue("shared") / "models/yolox_nano.onnx",
            edge_mot.inference.open_detector,
        )
        monkeypatch.setattr(
            edge_mot.inference,
            "open_detector",
            lambda _="", **keys: opened(nano, **keys | {"size": (128, 64)}),
        )
    exec(code, {})


@pytest.mark.parametrize("code", examples("docs/python.md"))
def test_an_integrators_program_tracks_or_counts(code, capsys):
    exec(code, {})
    assert "result" not in code or re.search(
        r"direction='in'|came in at|\[1[ \d]*\] \[\[", capsys.readouterr().out
    )
