"""What is counted when the user has chosen nothing."""

import re
from collections import Counter

import numpy as np
import pytest
import supervision

from edge_mot import EdgeMotError, Pipeline, track
from edge_mot.config import load_site
from edge_mot.core.classes import COCO, COCO_91, is_counted_by_default
from edge_mot.outputs.group import Outputs

SIZE = (1280, 720)
SHAPES = """
[[camera]]
name = "gate"
[[camera.line]]
name = "door"
points = [[0.5, 0], [0.5, 1]]
[[camera.line]]
name = "far"
points = [[0.8, 0], [0.8, 1]]
[[camera.zone]]
name = "queue"
points = [[0, 0], [1, 0], [1, 1], [0, 1]]
[[camera.movement]]
name = "through"
from = "door"
to = "far"
[[camera.alert]]
name = "long"
zone = "queue"
occupancy_above = 4
"""


def box(name, x, bottom, width, height):
    return x - width / 2, bottom - height, x + width / 2, bottom, 0.9, COCO.index(name)


def play(tmp_path, scene, seconds, fps=25, config=SHAPES, jitter=1.0):
    """The results of a scene, which gives each moment's rows. The last has the events that were waiting."""
    (tmp_path / "site.toml").write_text(config)
    random, results = np.random.default_rng(0), []
    with Pipeline(tmp_path / "site.toml", class_names=COCO) as pipeline:
        for time in np.arange(0, seconds, 1 / fps):
            rows = np.reshape(scene(time), (-1, 6))
            rows[:, :4] = (rows[:, :4] + random.normal(0, jitter, (len(rows), 4))).clip(0, SIZE * 2)
            rows = rows[(rows[:, 2:4] - rows[:, :2]).min(axis=1) > 8]
            results.append(pipeline.push("gate", detections=rows, frame_size=SIZE, time=time))
        results[-1].events += pipeline.finish("gate")
    return results


def counted(results, name):
    events = (event for result in results for event in result.events if event.kind != "unfinished")
    return Counter(e.class_name for e in events if e.name == name and e.direction in ("in", "raised"))


def all_agree(results):
    assert counted(results, "door") == counted(results, "queue") == counted(results, "through")
    return counted(results, "door")


def shoppers(time):
    places = [(100 + 150 * n + 100 * time, 300 + 150 * n) for n in range(3)]
    bags = [box("handbag", x + 30, y - 40, 30, 30) for x, y in places]
    return [*(box("person", x, y, 50, 140) for x, y in places), *bags, box("oven", 900, 100, 80, 60)]


def test_handbags_and_ovens_are_tracked_but_are_no_visitors(tmp_path):
    results = play(tmp_path, shoppers, 11)
    assert all_agree(results) == {"person": 3} and not counted(results, "long")
    assert results[100].occupancy == {"queue": {"person": 3}} and len(results[100].tracks) == 7


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ('detector.classes = ["person", "handbag"]\n' + SHAPES, {"person": 3, "handbag": 3}),
        (SHAPES.replace('"door"\n', '"door"\nclasses = ["handbag"]\n', 1), {"handbag": 3}),
        ('groups.bags = ["handbag", "backpack"]\n' + SHAPES, {"person": 3, "bags": 3}),
    ],
)
def test_a_class_that_is_chosen_is_counted(tmp_path, config, expected):
    assert counted(play(tmp_path, shoppers, 8, config=config), "door") == expected
    site = load_site(tmp_path / "site.toml")
    names = site.counted_classes(site.camera[0], site.measures(site.camera[0])[0], COCO)
    assert set(expected) <= set(names) <= {*expected, "bicycle", "car", "motorcycle", "bus", "truck"}


def test_only_cocos_classes_are_left_out():
    darknet = [{"motorcycle": "motorbike", "tv": "tvmonitor"}.get(name, name) for name in COCO]
    for names in (COCO, COCO_91, darknet, sorted(COCO), ["__background__", *COCO]):
        assert is_counted_by_default("bus", names) and not is_counted_by_default("dog", names)
    for names in (["person", "dog"], [*COCO, "forklift"], ["dog"], COCO[:20]):
        assert is_counted_by_default("dog", names)


def cyclist(x, vehicle="bicycle"):
    return [box("person", x - 5, 470, 60, 150), box(vehicle, x, 500, 150, 90)]


def driver(x, vehicle="car"):
    return [box("person", x + 30, 420, 40, 45), box(vehicle, x, 500, 320, 140)]


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize(
    ("pair", "vehicle"), [(cyclist, "bicycle"), (cyclist, "motorcycle"), (driver, "car"), (driver, "bus")]
)
def test_a_rider_is_counted_once_as_the_vehicle(tmp_path, pair, vehicle, fps):
    results = play(tmp_path, lambda time: pair(-200 + 160 * time, vehicle), 11, fps)
    assert all_agree(results) == {vehicle: 1}
    assert results[5 * fps].occupancy == {"queue": {vehicle: 1}} and len(results[5 * fps].tracks) == 2


def test_a_rider_who_comes_towards_the_camera_and_waits_on_the_way(tmp_path):
    def scene(time):
        gone = min(time, 3) + max(time - 9, 0)
        x, bottom, scale = 400 + 100 * gone, 200 + 60 * gone, 1 + gone / 4
        person = box("person", x, bottom - 12 * scale, 30 * scale, 70 * scale)
        return [person, box("motorcycle", x, bottom, 26 * scale, 48 * scale)]

    assert all_agree(play(tmp_path, scene, 14)) == {"motorcycle": 1}


@pytest.mark.parametrize("missed", [(3.5, 4.5), (3, 5.5), (1.5, 6), (2, 99)])
def test_a_bicycle_that_is_missed_at_the_line_is_counted_by_its_rider(tmp_path, missed):
    def scene(time):
        return cyclist(160 * time)[: 1 if missed[0] < time < missed[1] else 2]

    config = "tracker.lost_seconds = 1.5\n" + SHAPES
    assert all_agree(play(tmp_path, scene, 9, config=config)) == {"bicycle": 1}


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("start", [400, 600], ids=["from afar", "from beside it"])
@pytest.mark.parametrize(
    "parked", [box("bicycle", 630, 500, 150, 90), box("bus", 640, 540, 500, 300)], ids=["bicycle", "bus"]
)
def test_one_who_walks_past_a_parked_vehicle_is_a_person(tmp_path, parked, start, fps):
    results = play(tmp_path, lambda time: [box("person", start + 90 * time, 470, 60, 150), parked], 9, fps)
    assert counted(results, "door") == counted(results, "through") == {"person": 1}
    assert all(sum(result.occupancy["queue"].values()) == 2 for result in results[fps : 5 * fps])


def test_a_bus_that_passes_behind_people_takes_none_of_them(tmp_path):
    def scene(time):
        people = [box("person", 500 + 60 * time, 470, 50, 130), box("person", 800, 480, 50, 130)]
        return [*people, box("bus", -300 + 300 * time, 540, 500, 300)]

    results = play(tmp_path, scene, 7)
    assert counted(results, "door") == {"person": 1, "bus": 1}
    assert all(result.occupancy["queue"]["person"] == 2 for result in results[5:])


def test_a_bus_that_slowly_overtakes_a_walker_at_the_frames_edge_does_not_take_them(tmp_path):
    def scene(time):
        return [box("person", 500 + 80 * time, 480, 50, 130), box("bus", 200 + 130 * time, 540, 520, 260)]

    assert all_agree(play(tmp_path, scene, 9)) == {"person": 1, "bus": 1}


def test_one_who_sits_in_a_parked_car_is_no_visitor_but_one_who_stands_by_it_is(tmp_path):
    results = play(tmp_path, lambda _: [*driver(400), box("person", 300, 480, 40, 115)], 4)
    assert results[-1].occupancy == {"queue": {"car": 1, "person": 1}}


def test_one_who_gets_off_is_a_person_from_there_on(tmp_path):
    def scene(time):
        return [
            cyclist(200 + 150 * min(time, 4) + 80 * max(time - 5, 0))[0],
            cyclist(200 + 150 * min(time, 4))[1],
        ]

    results = play(tmp_path, scene, 10)
    assert (counted(results, "door"), counted(results, "far")) == ({"bicycle": 1}, {"person": 1})


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize(("stop", "expected"), [(600, "person"), (560, "person"), (680, "bicycle")])
def test_one_who_parks_by_the_line_and_walks_on_crosses_once(tmp_path, stop, expected, fps):
    def scene(time):
        x = stop - 150 * max(2.4 - time, 0)
        return [cyclist(x + 100 * max(time - 4, 0))[0], cyclist(x)[1]]

    assert counted(play(tmp_path, scene, 7, fps), "door") == {expected: 1}


@pytest.mark.parametrize(("feet", "people"), [(515, 1), (465, 0)], ids=["jogger", "pillion"])
def test_one_who_keeps_pace_with_a_cyclist_is_a_person_if_on_the_ground(tmp_path, feet, people):
    def scene(time):
        return [*cyclist(200 + 160 * time), box("person", 240 + 160 * time, feet, 55, 160)]

    assert counted(play(tmp_path, scene, 5), "door") == Counter(bicycle=1, person=people)


def test_a_passenger_whose_id_is_swapped_with_the_riders_is_no_person(tmp_path):
    def scene(time):
        x = 350 * time - 235
        people = box("person", x + 15, 470, 55, 125), box("person", x - 30, 465, 55, 125)
        return [*people, box("motorcycle", x, 500, 160, 95)]

    assert counted(play(tmp_path, scene, 5, fps=5, jitter=0), "door") == {"motorcycle": 1}


def test_a_rider_who_waits_at_a_light_with_the_bicycle_missed_is_no_person(tmp_path):
    def scene(time):
        return cyclist(160 * (min(time, 3) + max(time - 10, 0)))[: 2 if time < 2.5 else 1]

    assert all_agree(play(tmp_path, scene, 16)) == {"bicycle": 1}


def test_one_who_walks_away_from_a_bicycle_that_is_missed_becomes_a_person(tmp_path):
    def scene(time):
        return cyclist(240 * min(time, 2.8) + 60 * max(time - 2.8, 0))[: 2 if time < 2.8 else 1]

    results = play(tmp_path, scene, 11)
    assert (counted(results, "door"), counted(results, "far")) == ({"bicycle": 1}, {"person": 1})


@pytest.mark.parametrize("fps", [5, 30])
def test_a_rider_who_is_detected_before_the_bicycle_makes_one_visit(tmp_path, fps):
    results = play(tmp_path, lambda time: cyclist(100 + 160 * time)[: 1 if time < 1 else 2], 9, fps)
    assert counted(results, "door") == {"bicycle": 1} and counted(results, "queue").total() == 1
    assert all(sum(result.occupancy["queue"].values()) <= 1 for result in results)


def test_a_parked_bicycle_that_is_first_detected_beside_a_walker_is_counted(tmp_path):
    def scene(time):
        return [box("person", 400 + 90 * time, 470, 60, 150), box("bicycle", 500, 500, 150, 90)][
            : 1 + int(time > 1)
        ]

    results = play(tmp_path, scene, 5)
    assert counted(results, "queue") == {"person": 1, "bicycle": 1} and counted(results, "door") == {
        "person": 1
    }


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("pair", [cyclist, driver])
def test_a_camera_that_tracks_only_people_counts_no_rider(tmp_path, pair, fps):
    def scene(time):
        parked = box("bicycle", 630, 250, 150, 90)
        return [*pair(100 + 160 * time), box("person", 400 + 90 * time, 220, 60, 150), parked]

    results = play(tmp_path, scene, 8, fps, config='detector.classes = ["person"]\n' + SHAPES)
    assert all_agree(results) == {"person": 1}
    assert results[3 * fps].tracks.ids.tolist() == [1, 2]


def test_the_count_with_hindsight_leaves_out_the_same(tmp_path):
    results = play(tmp_path, lambda time: [*shoppers(time)[::3], *cyclist(160 * time)], 8)
    site = load_site(tmp_path / "site.toml")
    with Outputs([tmp_path / "events.csv"], inputs=[], size=SIZE, fps=25, site=site) as outputs:
        for result in results:
            outputs.write(result)
    assert re.findall(r"line,door,in,(\w+)", (tmp_path / "events.csv").read_text()) == ["bicycle", "person"]


def test_the_count_with_hindsight_leaves_out_riders_of_what_is_not_tracked(tmp_path):
    def scene(time):
        return [shoppers(time)[2], *cyclist(160 * time)]

    results = play(tmp_path, scene, 8, config='detector.classes = ["person"]\n' + SHAPES)
    site = load_site(tmp_path / "site.toml")
    with Outputs([tmp_path / "events.csv"], inputs=[], size=SIZE, fps=25, site=site) as outputs:
        for result in results:
            outputs.write(result)
    assert re.findall(r"line,door,in,(\w+)", (tmp_path / "events.csv").read_text()) == ["person"]


def named(step, *objects):
    boxes = np.array(
        [box("person", 400 + 10 * step, 200 + 150 * n, 60, 100)[:4] for n in range(len(objects))]
    )
    numbers, names = zip(*objects, strict=True)
    return supervision.Detections(boxes, class_id=np.array(numbers), data={"class_name": np.array(names)})


@pytest.mark.parametrize("way", ["push", "track"])
@pytest.mark.parametrize(
    ("objects", "keys", "expected"),
    [
        ([(0, "forklift")], {"classes": "person"}, []),
        ([(0, "forklift"), (1, "Person")], {"classes": "person"}, ["person"]),
        ([(0, "forklift"), (1, "person")], {"classes": "forklift"}, ["forklift"]),
        ([(0, "forklift"), (0, "pallet")], {}, ["forklift", "pallet"]),
        ([(0, "forklift")], {"class_names": ["person"]}, ["forklift"]),
        ([(0, "person"), (26, "handbag")], {}, ["person"]),
    ],
)
def test_names_that_come_with_the_boxes_are_believed(tmp_path, objects, keys, expected, way):
    (site := tmp_path / "site.toml").write_text(SHAPES)
    frames = [supervision.Detections.empty(), *(named(step, *objects) for step in range(40))]
    if way == "push":
        with Pipeline(site, **keys) as pipeline:
            results = [pipeline.push("gate", detections=found, frame_size=SIZE) for found in frames]
    else:
        images, answers = [np.zeros((*SIZE[::-1], 3), np.uint8)] * len(frames), iter(frames)
        results = list(track(images, lambda _: next(answers), config=site, cues="none", **keys))
    assert sorted(counted(results, "door")) == expected
    shown = results[-1].tracks.to_supervision().data["class_name"]
    assert set(expected) <= {name.lower() for name in shown} <= {name.lower() for _, name in objects}


def test_a_class_that_the_model_lacks_needs_boxes_with_names():
    with (
        Pipeline(classes="forklift") as pipeline,
        pytest.raises(EdgeMotError, match="give their class_names"),
    ):
        pipeline.push("a", detections=[box("person", 100, 200, 50, 100)], frame_size=SIZE)


def test_a_chosen_class_that_no_box_is_named_is_said():
    said = []
    with Pipeline(classes="forklfit", report=said.append) as pipeline:
        pipeline.push("a", detections=named(0, (0, "forklift")), frame_size=SIZE)
    assert said == ["a: no box was named 'forklfit'; their names were forklift"]
