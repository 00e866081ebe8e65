from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from edge_mot import EdgeMotError, Pipeline, track
from edge_mot.config import load_site
from edge_mot.pipeline.analysis import Analysis
from tests.analytics import junction
from tests.analytics.truth import Recording, observed

CORNERS = {
    "c001": [[0.27, 0.35], [0.78, 0.35], [0.78, 0.76], [0.27, 0.8]],
    "c002": [[0.22, 0.3], [0.8, 0.3], [0.83, 0.72], [0.2, 0.7]],
    "c003": [[0.2, 0.26], [0.8, 0.26], [0.85, 0.72], [0.2, 0.72]],
}
"""Of CityFlow's junction, clockwise from the top left. Each side is a line across an arm."""
PLACES = junction.line_tables(
    {name: [[x, 0], [x, 1]] for name, x in zip("abc", (0.2, 0.5, 0.8), strict=True)}
)


def push_all(path, frames, fps):
    with Pipeline(path, class_names=list(junction.SIZES)) as pipeline:
        events = [
            event
            for index, rows in enumerate(frames)
            for event in pipeline.push(
                "junction", detections=rows, time=index / fps, frame_size=junction.SIZE
            ).events
        ]
        return events + pipeline.finish("junction")


def analysis_of(tmp_path, tables):
    (tmp_path / "site.toml").write_text(f'[[camera]]\nname = "gate"\n{tables}')
    site = load_site(tmp_path / "site.toml")
    return Analysis.of(site, site.camera[0])


def walk(analysis, steps):
    """Each step is an ID and its x, or None, at ten a second. Returns the movements and unfinished trips."""
    events = []
    for index, step in enumerate(steps):
        ids, boxes = ([step[0]], [[step[1] - 20, 300, step[1] + 20, 400]]) if step else ([], [])
        events += analysis.analyse(observed(index / 10, (1000, 600), ids, boxes)).events
    return [(e.kind, e.name, e.dwell) for e in events + analysis.finish() if e.kind not in ("line", "zone")]


def by(track_id, first, last):
    return [(track_id, x) for x in range(first, last, 10 if last > first else -10)]


def moves(*pairs):
    return "".join(f'[[camera.movement]]\nname = "{a}{b}"\nfrom = "{a}"\nto = "{b}"\n' for a, b in pairs)


@pytest.mark.parametrize("fps", [25, 10, 5])
def test_every_movement_of_a_generated_junction_is_exact(tmp_path, fps):
    (tmp_path / "site.toml").write_text(junction.TABLES)
    vehicles = junction.traffic(60, seed=fps)
    events = push_all(tmp_path / "site.toml", junction.detections(vehicles, fps), fps)
    made = [event for event in events if event.kind == "movement"]
    assert Counter((e.name, e.class_name) for e in made) == Counter(
        (f"{v.origin} to {v.goal}", v.kind) for v in vehicles
    )
    assert "unfinished" not in {event.kind for event in events}
    travels = [(v.route[-1, 0] - 2 * (junction.ARM_METRES - junction.GATE)) / v.kmh * 3.6 for v in vehicles]
    assert sorted(e.dwell for e in made) == pytest.approx(sorted(travels), abs=0.1)
    speeds = sorted(e.speed_kmh for e in events if (e.kind, e.direction) == ("line", "in"))
    assert speeds == pytest.approx(sorted(v.kmh for v in vehicles), rel=0.04)


def test_a_broken_track_is_told_once_and_one_that_only_leaves_is_not(tmp_path):
    analysis = analysis_of(tmp_path, PLACES + moves("ac", "ca"))
    assert walk(analysis, [*by(1, 105, 400), *by(2, 605, 900)]) == [("unfinished", "a", None)]


def test_places_on_the_way_and_the_way_back(tmp_path):
    analysis = analysis_of(tmp_path, PLACES + moves("ab", "ac", "ca"))
    assert walk(analysis, [*by(1, 105, 905), *by(1, 905, 105)]) == [
        ("movement", "ab", 3.0),
        ("movement", "ac", 6.0),
        ("movement", "ca", 6.0),
    ]


def test_one_that_waits_and_gets_a_new_id_makes_its_movement(tmp_path):
    steps = [*by(1, 105, 405), *[(1, 405)] * 50, *[None] * 20, *by(2, 405, 905)]
    assert walk(analysis_of(tmp_path, PLACES + moves("ac")), steps) == [("movement", "ac", 13.0)]


def test_travel_between_zones_is_from_leaving_one_to_entering_the_other(tmp_path):
    zones = "".join(
        f'[[camera.zone]]\nname = "{name}"\npoints = [[{x}, 0], [{x + 0.2}, 0], [{x + 0.2}, 1], [{x}, 1]]\n'
        for name, x in (("a", 0.1), ("c", 0.7))
    )
    assert walk(analysis_of(tmp_path, zones + moves("ac", "ca")), by(1, 55, 955)) == [("movement", "ac", 4.0)]


@pytest.mark.parametrize("x", [105, 195, 205, 405, 795, 805, 855])
@pytest.mark.parametrize("kind", ["line", "zone"])
def test_places_that_are_renamed_on_the_way_lose_no_trip(tmp_path, kind, x):
    def tables(a, c):
        ends = {a: (0.2, 0.0), c: (0.8, 1.0)}
        return moves((a, a), (a, c)) + "".join(
            f'[[camera.{kind}]]\nname = "{name}"\npoints = '
            f"{[[near, 0], [near, 1], [far, 1], [far, 0]][: 2 if kind == 'line' else 4]}\n"
            for name, (near, far) in ends.items()
        )

    analysis, events = analysis_of(tmp_path, tables("a", "c")), []
    (tmp_path / "site.toml").write_text(f'[[camera]]\nname = "gate"\n{tables("p", "q")}')
    renamed = load_site(tmp_path / "site.toml")
    for index, at in enumerate(range(55, 955, 10)):
        if at == x:
            analysis.configure(renamed, renamed.camera[0])
        events += analysis.analyse(
            observed(index / 10, (1000, 600), [1], [[at - 20, 300, at + 20, 400]])
        ).events
    made = [e for e in events + analysis.finish() if e.kind not in ("line", "zone")]
    assert [(e.kind, e.name in ("ac", "pq")) for e in made] == [("movement", True)]


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (moves("ax"), r"movement\[ax\].to: there is no line or zone 'x'; it has a, b, c"),
        (moves("ab", "ab"), "used twice"),
        (moves("ab").replace("from", "form"), "did you mean from"),
        (
            moves("ab") + '[[camera.zone]]\nname = "a"\npoints = [[0, 0], [1, 0], [1, 1]]\n',
            "both a line and a zone",
        ),
    ],
)
def test_mistakes(tmp_path, tables, words):
    with pytest.raises(EdgeMotError, match=words):
        analysis_of(tmp_path, PLACES + tables)


def true_matrix(recording, lines):
    """For each labelled vehicle, the arm by which it came into the junction, and that by which it left."""
    import cv2

    matrix = Counter()
    ends = {name: np.array(points) for name, points in lines.items()}
    outline = np.float32([points[0] for points in ends.values()])
    for _, feet, _ in recording.paths():
        path = feet / recording.size
        inside = [cv2.pointPolygonTest(outline, point, False) > 0 for point in path.tolist()]
        if any(inside) and not inside[0] and not inside[-1]:
            places = inside.index(True), len(inside) - inside[::-1].index(True)
            matrix[" to ".join(_side_between(path[n - 1], path[n], ends) for n in places)] += 1
    return matrix


def _side_between(first, second, ends):
    for name, (a, b) in ends.items():
        steps = np.column_stack([second - first, a - b])
        if np.linalg.det(steps) and (abs(np.linalg.solve(steps, a - first) - 0.5) < 0.501).all():
            return name
    raise AssertionError("it crosses no side")


def placements(corners):
    """As they are, moved by 3% of the frame each way, and a tenth smaller and larger."""
    corners, middle = np.array(corners), np.mean(corners, axis=0)
    shifts = (0, 0), (0.03, 0), (-0.03, 0), (0, 0.03), (0, -0.03)
    return [*(corners + shift for shift in shifts), *(middle + (corners - middle) * x for x in (0.9, 1.1))]


@pytest.mark.parametrize(("boxes", "most"), [("detections", 0.07), ("labels", 0.05)])
def test_cityflows_matrix_is_near_that_of_its_labels(shared, tmp_path, boxes, most):
    """Even the labels are out: one that ends just short of a line is counted, and the truth leaves it out."""
    errors = []
    for name, drawn in CORNERS.items():
        recording = Recording(folder := shared / "data/cityflow" / name)
        observations = [result.observation for result in track(folder, detections=folder / "det/det.txt")]
        if boxes == "labels":
            frames = (recording.rows[recording.rows[:, 0] == frame] for frame in recording.frames)
            observations = [
                observed(seen.time, seen.size, rows[:, 1], rows[:, 2:6])
                for seen, rows in zip(observations, frames, strict=True)
            ]
        for corners in np.round(placements(drawn), 4).tolist():
            lines = dict(zip(junction.ARMS, map(list, pairwise([*corners, corners[0]])), strict=True))
            tables = junction.line_tables(lines) + junction.movement_tables(lines, turning_back=True)
            events = [
                e for _, found in analysis_of(tmp_path, tables).replay(observations) for e in found.events
            ]
            ours, truth = (
                Counter(e.name for e in events if e.kind == "movement"),
                true_matrix(recording, lines),
            )
            errors.append(((ours - truth) + (truth - ours)).total() / truth.total())
    print(f"{boxes}: out by {np.mean(errors):.1%} on average, from {min(errors):.1%} to {max(errors):.1%}")
    assert np.mean(errors) < most
