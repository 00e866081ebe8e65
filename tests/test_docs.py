"""The manual's Python examples give what it says, and its links lead somewhere."""

import hmac
import re
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import edge_mot.inference
from edge_mot.video import open_source
from tests.daemon.running import write_parade
from tests.footage import write_pictures
from tests.inference.fixtures import cache

__all__ = ["cache"]

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def crossed_once(class_name):
    return lambda _, out: re.findall(r"direction='(\w+)', class_name='(\w+)'", out) == [("in", class_name)]


def tracks_one(names, _):
    return names["tracks"].ids.tolist() == [1] and abs(names["tracks"].boxes[0, 0] - 100) < 10


def signs(names, _):
    signature = "sha256=" + hmac.new(b"key", b"{}", "sha256").hexdigest()
    return names["is_genuine"](b"{}", signature, b"key") and not names["is_genuine"](b"[]", signature, b"key")


EXPECTED = {
    "README.md": [lambda names, _: len(names["result"].tracks.ids) >= 2, tracks_one],
    "docs/tracker.md": [tracks_one],
    "docs/engines.md": [lambda names, _: len(names["shift"]) >= 2 and np.abs(names["shift"]).min() < 20],
    "docs/webhooks.md": [signs],
    "docs/python.md": [
        lambda names, _: len(names["result"].tracks.ids) == 1,
        crossed_once("ball"),
        crossed_once("car"),
        lambda _, out: re.fullmatch(r"object \d came in at [12]\.\d s\n", out),
    ],
}
"""For each example, a check of its variables and of what it printed."""


def test_every_example_is_checked():
    """Those for developers are parts of the package, and do not run alone."""
    counts = {str(page.relative_to(ROOT)): len(blocks(page, "python")) for page in PAGES}
    counts = {page: count for page, count in counts.items() if count and page != "docs/development.md"}
    assert counts == {page: len(checks) for page, checks in EXPECTED.items()}


@pytest.mark.parametrize(
    ("page", "number"), [(page, n) for page in EXPECTED for n in range(len(EXPECTED[page]))]
)
def test_an_example_gives_its_result(page, number, tmp_path, request, monkeypatch, capsys):
    code = blocks(page, "python")[number]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site.toml").write_text(blocks("docs/python.md", "toml")[0])
    if "street.mp4" in code and "site.toml" not in code:
        use_real_footage(request.getfixturevalue("shared"), monkeypatch)
    else:
        write_parade(tmp_path / "street.mp4")
    exec(code, names := {})
    assert EXPECTED[page][number](names, out := capsys.readouterr().out), out


def use_real_footage(shared, monkeypatch):
    """YOLOX-Nano's file takes the place of the model that would be downloaded."""
    with open_source(shared / "data/mot15/PETS09-S2L1/video.mp4") as frames:
        write_pictures(Path("street.mp4"), [frame.bgr() for frame in islice(frames, 6)], 7)
    opened, nano = edge_mot.inference.open_detector, shared / "models/yolox_nano.onnx"
    monkeypatch.setattr(
        edge_mot.inference, "open_detector", lambda _="", **keys: opened(nano, **keys | {"size": (640, 480)})
    )


def anchors(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert not broken, "\n".join(broken)
