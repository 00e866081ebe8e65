import numpy as np
import pytest

from edge_mot.cli.main import main
from edge_mot.config import load_site
from edge_mot.offline.align.writing import read_site
from tests.offline.walkers import Pole, circling, wandering

LEFT, OPPOSITE = Pole((4, -5, 4), (4, 3)), ((6, 11, 4), (5, 3))
ROOM = wandering(0, 2, (0, 0), (9, 6))


def arguments(folder, poles, routes=ROOM, seconds=40, tables=None):
    """Only the first camera has a ground, unless `tables` gives another one."""
    tables = {"left": LEFT.ground()} | (tables or {})
    text = "".join(
        f'# On the wall\n[[camera]]\nname = "{name}"  # {name}\n{tables.get(name, "")}\n' for name in poles
    )
    (folder / "site.toml").write_text(f'{text}[[area]]\nname = "hall"\ncameras = {list(poles)}\n')
    recordings = [f"{name}={pole.record(folder / name, routes, seconds)}" for name, pole in poles.items()]
    return ["align", str(folder / "site.toml"), *recordings]


def worst_miss(camera, pole):
    points, metres = pole.marks()
    return np.hypot(*(camera.ground.ground().to_metres(points) - metres).T).max()


def test_a_camera_is_placed_and_the_file_keeps_all_that_it_had(tmp_path, capsys):
    pole = Pole(*OPPOSITE, fps=5, start=-0.3)
    command = arguments(
        tmp_path,
        {"left": LEFT, "right": pole},
        tables={"left": "delay = 0.1\n" + LEFT.ground(), "right": "delay = 0.1\n"},
    )
    command[-1] += "/det/det.txt"
    before = (tmp_path / "site.toml").read_text().splitlines()
    assert main(command) == 0
    assert "right: placed. It agrees with left to 0.0" in capsys.readouterr().out
    left, right = load_site(tmp_path / "site.toml").camera
    assert worst_miss(right, pole) < 0.15 and (left.delay, right.delay) == pytest.approx((0.1, 0.4), abs=0.03)
    after = (tmp_path / "site.toml").read_bytes()
    lines = iter(after.decode().splitlines())
    assert all(line in lines for line in before if "delay" not in line)
    assert main(command) == 0 and "is unchanged" in capsys.readouterr().out
    assert (tmp_path / "site.toml").read_bytes() == after


@pytest.mark.parametrize(("start", "configured"), [(7.3, 0), (0, 2)])
def test_a_delay_that_an_area_could_not_correct_is_written_only_on_request(tmp_path, start, configured):
    pole = Pole(*OPPOSITE, start=start)
    command = arguments(tmp_path, {"left": LEFT, "right": pole}, tables={"right": f"delay = {configured}\n"})
    assert main(command) == 0
    right = load_site(tmp_path / "site.toml").camera[1]
    assert right.delay == configured and worst_miss(right, pole) < 0.15
    assert main([*command, "--delays"]) == 0
    assert load_site(tmp_path / "site.toml").camera[1].delay == pytest.approx(-start, abs=0.03)


def test_a_camera_is_reached_through_another_and_one_that_is_not_holds_up_neither(tmp_path, capsys):
    poles = {
        "left": LEFT,
        "far": Pole((17, -5, 4), (17, 3), start=4),
        "middle": Pole((10.5, 12, 4), (10.5, 3), focal=800),
        "yard": Pole((44, -5, 4), (44, 3)),
    }
    routes = wandering(1, 4, (0, 0), (22, 6)) + wandering(2, 2, (40, 0), (49, 6))
    assert main(arguments(tmp_path, poles, routes, 70)) == 1
    printed = capsys.readouterr()
    assert (
        "yard: NOT PLACED. It shares too few walkers" in printed.out and "could not place yard" in printed.err
    )
    _, far, middle, yard = read_site(tmp_path / "site.toml").camera
    assert max(worst_miss(middle, poles["middle"]), worst_miss(far, poles["far"])) < 0.3 and not yard.ground


def one_way():
    """Each is in the second view just as it was in the first, eleven seconds later."""
    starts = np.random.default_rng(0).uniform((-10, 0), (40, 5), (14, 2))
    return [np.array([(time, -5, y), (time + 25, 28, y)]) for time, y in starts]


@pytest.mark.parametrize(
    ("pole", "routes", "words"),
    [
        (Pole(*OPPOSITE), wandering(0, 2, (0, 2.9), (9, 3.1)), "zigzags across that line"),
        (Pole(*OPPOSITE), circling((4.5, 3), 2), "a route that does not repeat"),
        (Pole((18, -5, 4), (18, 3)), one_way(), "NOT PLACED"),
        (
            Pole((44, -5, 4), (44, 3)),
            [*ROOM, np.array([(0, 44, 3), (99, 44, 3)])],
            "Nobody was tracked walking",
        ),
    ],
)
def test_walks_that_fix_no_ground_are_refused(tmp_path, capsys, pole, routes, words):
    command = arguments(tmp_path, {"left": LEFT, "right": pole}, routes, 60)
    before = (tmp_path / "site.toml").read_bytes()
    assert main(command) == 1 and words in capsys.readouterr().out
    assert (tmp_path / "site.toml").read_bytes() == before


def test_a_first_camera_in_which_nobody_walks_places_none(tmp_path, capsys):
    command = arguments(tmp_path, {"left": LEFT, "right": Pole(*OPPOSITE)}, seconds=20)
    (tmp_path / "left/det/det.txt").write_text("1,-1,100,100,20,40,0.9\n")
    assert main(command) == 1 and "nobody walks in their recordings" in capsys.readouterr().out


def test_a_given_ground_that_disagrees_is_named_and_kept(tmp_path, capsys):
    shifted = Pole((9, 11, 4), (8, 3)).ground()
    command = arguments(tmp_path, {"left": LEFT, "right": Pole(*OPPOSITE)}, tables={"right": shifted})
    assert main(command) == 1 and "DISAGREES with left's by 3.0 m" in capsys.readouterr().out
    assert shifted in (tmp_path / "site.toml").read_text()


@pytest.mark.parametrize(
    ("recordings", "words"),
    [
        ("left=left right", "as CAMERA=RECORDING"),
        ("left=left", "two cameras or more"),
        ("left=left left=right", "given twice"),
        ("left=left right=./left", "for two cameras"),
        ("left=left rihgt=right", "no camera 'rihgt'"),
        ("right=right", "add a recording of left"),
        ("left=left right=gone.mp4", "gone.mp4 does not exist"),
        ("left=left right=alone.txt", "needs a seqinfo.ini"),
    ],
)
def test_a_mistake_in_the_arguments_is_named(tmp_path, monkeypatch, capsys, recordings, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "alone.txt").write_text("1,-1,10,10,20,40,0.9\n")
    command = arguments(tmp_path, {"left": LEFT, "right": Pole(*OPPOSITE)}, seconds=20)
    assert main([*command[:2], *recordings.split()]) == 1 and words in capsys.readouterr().err


def test_a_real_room_is_placed_though_its_people_walk_in_a_ring(shared, tmp_path):
    scene = shared / "data/areas/cmc1"
    text = (scene / "site.toml").read_text()
    (tmp_path / "site.toml").write_text(text[: text.index("[camera.ground]", text.index('"cam2"'))])
    assert main(["align", str(tmp_path / "site.toml"), *(f"{n}={scene / n}" for n in ("cam1", "cam2"))]) == 0
    found, published = (load_site(folder / "site.toml").camera[1].ground for folder in (tmp_path, scene))
    # The two face each other, and each takes a walker's nearer foot for their place.
    assert np.median(np.hypot(*(published.ground().to_metres(found.points) - found.metres).T)) < 0.5
