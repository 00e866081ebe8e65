import numpy as np

from edge_mot import Tracker
from edge_mot._vision import describe_colours
from edge_mot.cues.reid import MOST_CROPS, Reidentification
from edge_mot.cues.view import View
from tests.boxes import person
from tests.cues.scenery import painted, texture


def dressed(top, bottom):
    return np.repeat(np.array([top, bottom], np.uint8), 60, axis=0)[:, None].repeat(50, axis=1)


def test_colours_tell_clothes_apart_at_any_size():
    red, blue = (30, 30, 200), (160, 60, 30)
    boxes = np.array([[20.0, 20, 70, 140], [200, 50, 300, 290], [400, 20, 450, 140], [900, 20, 950, 140]])
    image = painted(texture(0), *zip([dressed(red, blue)] * 2 + [dressed(blue, red)], boxes, strict=False))
    view = View.of_image(image)
    looks = describe_colours(*view.colours, view.size, boxes, np.ones(4, bool))
    one, larger, other = looks[:3] / np.linalg.norm(looks[:3], axis=1, keepdims=True)
    assert one @ larger > 0.98
    assert one @ other < 0.5
    assert not looks[3].any()


def test_reid_runs_on_returns_and_ambiguous_matches_and_seldom_otherwise():
    rows = np.array([person(0), person(200), person(204), person(500)], float)
    tracks, cue = Tracker().update(rows), Reidentification(None)

    def choose(rows, tracks, time):
        return cue.choose(rows, np.flatnonzero(rows[:, 4] >= 0.5), tracks, time)

    assert choose(rows, tracks, 0).tolist() == [1, 2, 0, 3]
    more = np.vstack([rows, person(800), person(900, score=0.2)])
    assert choose(more, tracks, 0.1).tolist() == [4, 1, 2]
    assert choose(rows, tracks, 3).tolist() == [1, 2, 0, 3]
    assert len(choose(np.array([person(999 + 50 * k) for k in range(30)], float), tracks, 3)) == MOST_CROPS
    assert not len(choose(rows[:0], tracks, 3))
