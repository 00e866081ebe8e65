import random
import re

import pytest
import tomli

from edge_mot.config import Site, load_site, save_site
from edge_mot.config.site import validated
from tests.daemon.running import ZONE

WRITTEN = """\
# The north gate.
state_dir = "state"  # beside this file

[detector]
size = "1088x608"
cues = "default, features"

[http]
listen = "[::1]:8470"

[[camera]]
name = "gate"
source = "rtsp://admin:${GATE}@127.0.0.1/stream"  # a secret
crop = [0.1, 0.1, 0.9, 0.9]

[[camera.line]]
name = "door"  # the front one
points = [[0.5, 0.0], [0.5, 1.0]]

[[camera.line]]
name = "back"
points = [[0.6, 0.0], [0.6, 1.0]]

[[camera]]
name = "yard"
"""


def test_a_site_reads_back_from_a_new_file_and_leaves_its_own_as_it_is(tmp_path):
    (path := tmp_path / "site.toml").write_text(WRITTEN)
    site = load_site(path)
    save_site(site, tmp_path / "copy.toml")
    save_site(site, path)
    assert load_site(tmp_path / "copy.toml") == site != Site()
    assert path.read_text() == WRITTEN


def test_only_what_has_changed_is_rewritten(tmp_path):
    (path := tmp_path / "site.toml").write_text(WRITTEN)
    path.chmod(0o600)
    document = load_site(path).as_document()
    gate, yard = document["camera"]
    gate["line"][0]["points"][0][0] = 0.4
    gate["line"][1] = {"name": 'new "one"', "points": [[0.2, 0.2], [0.3, 0.3]]}
    yard["zone"] = [{"name": "pen", "points": [[0.2, 0.2], [0.3, 0.3], [0.2, 0.5]]}]
    del gate["crop"]
    save_site(site := validated(document | {"tracker": {"lost_seconds": 3}}, path), path)
    assert load_site(path) == site
    for kept in (
        "# The north gate.",
        '"state"  # beside',
        '${GATE}@127.0.0.1/stream"  # a secret',
        "# the front one",
    ):
        assert kept in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600


LAYOUTS = [
    WRITTEN,
    WRITTEN.replace("\n", "\r\n"),
    WRITTEN.replace("[[camera", "# Above.\n[[camera") + "\n# The end.",
    WRITTEN.replace('[[camera.line]]\nname = "back"', ZONE + '\n[[camera.line]]  # far\nname = "back"'),
    WRITTEN
    + 'line = [{name = "in line", points = [[0.1, 0], [0.1, 1]]}]  # inline\n[tracker]\nlost_seconds = 2\n',
    WRITTEN.replace("[[0.5, 0.0], [0.5, 1.0]]", "[\n  [0.5, 0.0],\n  [0.5, 1.0]\n]"),
    WRITTEN.replace(
        '[[camera.line]]\nname = "back"', '[groups]\nall = ["car"]\n\n[[camera.line]]\nname = "back"'
    ),
]


@pytest.mark.parametrize("text", LAYOUTS, ids=range(len(LAYOUTS)))
@pytest.mark.parametrize("seed", range(8))
def test_any_edits_keep_the_comments_of_what_stays_in_their_places(tmp_path, text, seed):
    (path := tmp_path / "site.toml").write_bytes(text.encode())
    chance = random.Random(seed)
    for number in range(5):
        document = load_site(path).as_document()
        camera, points = chance.choice(document["camera"]), [[0.2, 0.2], [0.3, 0.3], [0.2, 0.5]]
        match chance.choice(["line", "zone", "rename", "remove", "ignore", "ground"]):
            case "rename" if camera.get("line"):
                camera["line"][0]["name"] = f'"名" {number}'
            case "remove" if len(camera.get("line", [])) > 1:
                camera["line"].pop()
            case "ignore":
                camera["ignore"] = [[[0, 0], [0.01 + number / 100, 0], [0, 0.1]]]
            case "ground":
                camera["ground"] = {
                    "points": [[0, 0], [1, 0], [1, 1], [0, 1]],
                    "metres": [[0, 0], [9, 0], [9, 9], [number, 9]],
                }
            case "line" | "zone" as kind:
                camera.setdefault(kind, []).append({"name": f"new {number}", "points": points})
        save_site(site := validated(document, path), path)
        assert load_site(path) == site
    saved = path.read_bytes().decode()
    assert saved.count("# Above.\n[[camera]]") == text.count("# Above.\n[[camera]]") and "#^" not in saved
    for kept in ("# The north gate.", "# a secret", "# the front one", "# The end.", "\r\n"):
        assert (kept in saved) == (kept in text)


def test_comments_in_lists_and_around_what_is_removed_or_renamed_stay(tmp_path):
    (path := tmp_path / "site.toml").write_text(
        """[[camera]]
name = "gate"
# source = "rtsp://spare"

# [[camera.zone]]
# name = "old"

[[camera.line]]
name = "gone"
points = [[0.1, 0.0], [0.1, 1.0]]

[[camera.line]]
name = "door"  # the front one
points = [
  [0.5, 0.0],  # the lamp
  [0.5, 1.0],  # the drain
]

[[camera]]
name = "yard"
# budget_ms = 80
"""
    )
    document, before = load_site(path).as_document(), path.read_text()
    gate, yard = document["camera"]
    del gate["line"][0]
    save_site(validated(document, path), path)
    gate["line"][0] = {"name": "front", "points": [[0.4, 0.0], [0.5, 1.0], [0.9, 1.0]]}
    yard["line"] = [{"name": "new", "points": [[0.5, 0.0], [0.5, 1.0]]}]
    save_site(validated(document, path), path)
    assert re.findall("#.*", path.read_text()) == re.findall("#.*", before)
    assert (
        "[0.4, 0.0],  # the lamp" in path.read_text()
        and "# budget_ms = 80\n\n[[camera.line]]" in path.read_text()
    )


def saved(tmp_path, text, edit, origins=None):
    """The file's text after an edit of its first camera."""
    (path := tmp_path / "site.toml").write_text(text)
    document = validated(tomli.loads(text), path).as_document()
    edit(document["camera"][0])
    save_site(validated(document, path), path, origins)
    return path.read_text()


GATE = '[[camera]]\nname = "gate"\n'
WEST = '\n# Above west.\n[[camera.line]]\nname = "west"  # the cellar\npoints = [[0.1, 0.0], [0.1, 1.0]]\n'
EAST = '\n# Above east.\n[[camera.line]]\nname = "east"  # the street\npoints = [[0.9, 0.0], [0.9, 1.0]]\n'


def test_a_table_that_is_removed_gives_its_comments_to_no_other(tmp_path):
    def rename_one_and_remove_another(gate):
        gate["line"] = [gate["line"][1] | {"name": "front"}]

    def remove_one_and_add_one(gate):
        gate["line"] = [gate["line"][1], {"name": "new", "points": [[0.5, 0.1], [0.5, 0.9]]}]

    text, new = GATE + WEST + EAST, '\n[[camera.line]]\nname = "new"\npoints = [[0.5, 0.1], [0.5, 0.9]]\n'
    assert saved(tmp_path, text, rename_one_and_remove_another) == GATE + EAST.replace('"east"', '"front"')
    assert saved(tmp_path, text, remove_one_and_add_one) == GATE + EAST + new
    assert saved(tmp_path, text, lambda gate: gate["line"].pop()) == GATE + WEST


def test_origins_tell_which_table_is_which_when_nothing_is_as_it_was(tmp_path):
    def edit(gate):
        gate["line"] = [{"name": "west", "points": [[0.5, 0.0], [0.5, 1.0]]}]

    expected = GATE + EAST.replace('"east"', '"west"').replace("0.9", "0.5")
    assert saved(tmp_path, GATE + WEST + EAST, edit, {"camera[gate].line": [1]}) == expected


LAMP, KERB, DRAIN = (
    "  [0.5, 0.0],  # lamp\n",
    "  # Mind the [step].\n  [0.6, 0.5],\n",
    "  [0.5, 1.0], # drain\n",
)


@pytest.mark.parametrize(
    ("points", "rows"),
    [
        ([[0.5, 1.0], [0.6, 0.5], [0.5, 0.0]], DRAIN + KERB + LAMP),
        ([[0.5, 1.0], [0.6, 0.5], [0.4, 0.1]], DRAIN + KERB + "  [0.4, 0.1],  # lamp\n"),
        ([[0.6, 0.5], [0.5, 1.0]], KERB + DRAIN),
        ([[0.5, 0.0], [0.7, 0.2], [0.6, 0.5], [0.5, 1.0]], LAMP + "  [0.7, 0.2],\n" + KERB + DRAIN),
        (
            [[0.1, 1.0], [0.2, 0.5], [0.1, 0.0]],
            (DRAIN + KERB + LAMP).replace("[0.5", "[0.1").replace("0.6", "0.2"),
        ),
    ],
    ids=["flipped", "flipped and bent", "shortened", "bent", "flipped and dragged"],
)
def test_a_points_comment_goes_with_it(tmp_path, points, rows):
    text = GATE + '\n[[camera.line]]\nname = "door"\npoints = [  # first\n{}  # last\n]  # after\n'
    edited = saved(
        tmp_path, text.format(LAMP + KERB + DRAIN), lambda gate: gate["line"][0].update(points=points)
    )
    assert edited == text.format(rows)


def test_lists_that_are_written_inline_keep_their_comments(tmp_path):
    text = (
        GATE
        + """classes = [
  "car"  # and "vans", [too]
]
crop = [
  [0.0, 0.0],  # sky
  [0.9, 1.0],  # hedge
]
line = [
  # The #1 door.
  {name = "a, #]", points = [[0.1, 0], [0.1, 1]]},  # west
  {name = 'b', points = [[0.2, 0], [0.2, 1]]},  # east
]

[[webhook]]
url = "http://127.0.0.1:9/hook"
"""
    )

    def edit(gate):
        gate["classes"].append("bus")
        gate["crop"][2] = 0.8
        gate["line"][1]["name"] = "Joe's"
        gate["line"].append({"name": "d", "points": [[0.3, 0.0], [0.3, 1.0]]})

    assert saved(tmp_path, text, edit) == (
        text.replace('"car"  # and "vans", [too]\n', '"car",  # and "vans", [too]\n  "bus",\n')
        .replace("0.9", "0.8")
        .replace("'b'", '"Joe\'s"')
        .replace("# east\n", '# east\n  {name = "d", points = [[0.3, 0.0], [0.3, 1.0]]},\n')
    )
