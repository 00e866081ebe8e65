"""`Pipeline`, and `track` with a program's own images and detector."""

import pickle
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import supervision

from edge_mot import EdgeMotError, Observation, Pipeline, track
from tests.footage import SIZE, find_square, picture, square_at
from tests.inference import toys
from tests.inference.fixtures import cache, machine

__all__ = ["cache", "machine"]

FRAMES = 60


@pytest.fixture
def site(tmp_path):
    line = '[[camera.line]]\nname = "door"\npoints = [[0.5, 0], [0.5, 1]]\n'
    (tmp_path / "site.toml").write_text(
        "".join(f'[[camera]]\nname = "{name}"\n{line}' for name in ("gate", "yard"))
    )
    return tmp_path / "site.toml"


def find(image):
    x, y, w, h = find_square(image)
    return [[x, y, x + w, y + h, 0.9]]


def rows(index, *more):
    x, y, w, h = square_at(index)
    return [[x, y, x + w, y + h, 0.9, *more]]


def crossings(results):
    return [
        (e.camera, e.kind, e.name, e.direction, e.class_name, e.track_id) for r in results for e in r.events
    ]


def test_pushed_images_and_an_iterable_give_the_same_tracks_and_events(site):
    with Pipeline(site, detector=find, class_names=["box"], fps=25) as pipeline:
        pushed = [pipeline.push("gate", picture(n), time=n / 25) for n in range(FRAMES)]
    images = map(picture, range(FRAMES))
    tracked = list(track(images, model=find, config=site, camera="gate", fps=25, class_names=["box"]))
    assert crossings(pushed) == crossings(tracked) == [("gate", "line", "door", "in", "box", 1)]
    assert [r.events for r in pushed] == [r.events for r in tracked]
    assert all(
        (one.tracks.boxes == other.tracks.boxes).all() for one, other in zip(pushed, tracked, strict=True)
    )


def test_boxes_alone_load_no_model_and_keep_the_callers_clock(site):
    with Pipeline(site, model="absent.onnx") as pipeline:
        results = [
            pipeline.push("yard", detections=rows(n), frame_size=SIZE, time=1.8e9 + n / 25)
            for n in range(FRAMES)
        ]
    assert crossings(results) == [("yard", "line", "door", "in", "0", 1)]
    (result,) = (result for result in results if result.events)
    assert result.time - 0.2 < result.events[0].time < result.time == 1.8e9 + result.index / 25


def test_an_observation_has_velocities_and_ends_and_no_pixels():
    with Pipeline() as pipeline:
        results = [pipeline.push("a", picture(n), detections=rows(n) if n < 30 else []) for n in range(30)]
        results += [pipeline.push("a", detections=[]) for _ in range(200)]
    stored = pickle.loads(data := pickle.dumps(results[29].observation))
    assert type(stored) is Observation and len(data) < 2000
    assert stored.velocities[0] == pytest.approx(30 * np.subtract(square_at(29), square_at(28))[:2], abs=10)
    assert [list(result.ended) for result in results if result.ended] == [[1]]


def test_classes_that_the_config_names_are_its_models_unless_names_are_given(site):
    def counted(more, **keys):
        with Pipeline(site, **keys) as pipeline:
            results = [
                pipeline.push("gate", detections=rows(n, *more), frame_size=SIZE) for n in range(FRAMES)
            ]
        return [event[4] for event in crossings(results)]

    assert counted([2], classes="car") == ["car"]
    assert counted([0], classes="car") == []
    assert counted([1], classes="van", class_names={0: "bus", 1: "van"}) == ["van"]
    with pytest.raises(EdgeMotError, match="sixth column"):
        counted([], classes="car")
    with pytest.raises(EdgeMotError, match="unknown class 'car'"):
        counted([], classes="car", class_names=["box"])
    site.write_text(site.read_text().replace('"door"\n', '"door"\nclasses = ["car"]\n'))
    with pytest.raises(EdgeMotError, match="sixth column"):
        counted([])


def test_a_function_sees_the_crop_and_may_answer_as_supervision_does():
    def detector(image):
        assert image.shape[1] == SIZE[0] // 2
        return supervision.Detections(np.array(find(image), float)[:, :4], confidence=np.array([0.9]))

    (result,) = track([picture(44)], detector, crop=(0.5, 0, 1, 1))
    assert result.detections.rows[0, :4] == pytest.approx(rows(44)[0][:4], abs=1)


def test_an_iterable_is_read_in_step_on_the_callers_thread_and_may_reuse_its_buffer():
    buffer, threads, asked = picture(0), set(), []

    def images():
        for index in range(5):
            threads.add(threading.current_thread())
            asked.append(index)
            buffer[:] = picture(index)
            yield buffer

    results = [result for result in track(images(), find) if asked[-1] == result.index]
    assert threads == {threading.current_thread()}
    assert [find_square(result.frame.bgr()) for result in results] == [square_at(n) for n in range(5)]


@pytest.mark.parametrize("where", ["detector", "images"])
@pytest.mark.parametrize("way", ["push", "file", "live"])
def test_a_users_exception_reaches_the_user_with_its_traceback(way, where):
    def users_code(place, value):
        if place == where:
            raise ValueError("mine")
        return value

    images = (users_code("images", picture(n)) if n else picture(n) for n in range(99))
    with pytest.raises(ValueError, match="mine") as caught:
        if way == "push":
            with Pipeline(detector=lambda image: users_code("detector", [])) as pipeline:
                [pipeline.push("a", image) for image in images]
        else:
            list(track(images, lambda image: users_code("detector", []), live=way == "live"))
    assert traceback.extract_tb(caught.tb)[-1].name == "users_code"


def test_a_slow_caller_of_a_live_track_loses_results_but_no_event(site):
    results = []
    for result in track(map(picture, range(FRAMES)), find, config=site, camera="gate", fps=25, live=True):
        time.sleep(0 if results else 4)
        results.append(result)
    assert len(results) < FRAMES and len(crossings(results)) == 1


@pytest.mark.parametrize(
    ("source", "model", "words"),
    [
        (picture(0), find, "a single image"),
        ([], find, "gave no images"),
        (object(), find, "the source is a object"),
        ([picture(0), picture(1)[..., 0]], find, "frame 2: the image is uint8 of shape"),
        (["a.jpg"], find, "the image is str"),
        ([picture(0)], lambda image: [[1, 2, 3, 4]], "the function <lambda> gave a wrong answer.*N×5"),
    ],
)
def test_wrong_images_and_answers_are_explained(source, model, words):
    with pytest.raises(EdgeMotError, match=words):
        list(track(source, model))


@pytest.mark.parametrize(
    ("camera", "keys", "words"),
    [
        ("gat", {"detections": []}, "no camera 'gat'; the config has gate, yard"),
        (picture(0), {"detections": []}, "name first"),
        ("gate", {}, "an image, or detections"),
        ("gate", {"detections": [], "time": 0}, "time went back"),
        ("gate", {"detections": [], "time": "noon"}, "a number of seconds"),
        ("gate", {"detections": [[1, 2, 3, 4, 90]]}, "gate: "),
        ("gate", {"detections": [[0.1, 0.2, 0.3, 0.4, 0.9]]}, "in pixels"),
        ("gate", {"image": picture(0).astype(float)}, "uint8"),
        ("yard", {"detections": []}, "frame_size"),
    ],
)
def test_a_wrong_push_is_explained_and_changes_nothing(site, camera, keys, words):
    with Pipeline(site, detector=find) as pipeline:
        pipeline.push("gate", picture(0), time=5)
        with pytest.raises(EdgeMotError, match=words):
            pipeline.push(camera, **keys)
        result = pipeline.push("gate", picture(1))
    assert (result.index, result.time, result.tracks.ids.tolist()) == (1, pytest.approx(5 + 1 / 30), [1])
    with pytest.raises(EdgeMotError, match="closed"):
        pipeline.push("gate", picture(2))


def test_cameras_are_pushed_from_their_own_threads_to_one_gpu(machine, tmp_path):
    model = toys.recipe(toys.yolox(tmp_path / "toy.onnx"))

    def run(name):
        return [pipeline.push(name, toys.scene().bgr()).tracks.boxes.round().tolist() for _ in range(10)]

    with Pipeline(model=model, size=(128, 64)) as pipeline, ThreadPoolExecutor(4) as threads:
        assert list(threads.map(run, "abcd")) == [[[[32, 0, 64, 32]]] * 10] * 4
    assert machine.runs >= 40


def test_a_pipeline_that_is_never_closed_frees_its_gpu_on_its_own_thread(machine, tmp_path):
    pipeline = Pipeline(model=toys.recipe(toys.yolox(tmp_path / "toy.onnx")), size=(128, 64))
    pipeline.push("a", toys.scene().bgr())
    assert machine.leaks()
    pipeline._engine_thread.shutdown()  # As the interpreter does on its way out.
    assert not machine.leaks()


def test_no_boxes_on_a_camera_of_own_boxes_is_a_frame_that_was_not_detected():
    with Pipeline(model="absent.onnx", class_names=["tench, Tinca", "", "box"]) as pipeline:
        results = [
            pipeline.push("a", picture(n), detections=None if n % 2 else rows(n, 2)) for n in range(20)
        ]
    assert [result.detected for result in results] == [True, False] * 10
    assert results[-1].tracks.boxes[0] == pytest.approx(rows(19)[0][:4], abs=2)
    assert results[-1].class_name(results[-1].tracks.classes[0]) == "box"


@pytest.mark.parametrize(
    ("row", "period", "words"),
    [
        ([90, 50, 20, 30, 0.9], 0.04, "x1, y1, x2, y2"),
        (rows(0)[0], 40, "in seconds"),
        (rows(0)[0], 0, "in seconds"),
    ],
)
def test_what_would_count_nothing_is_said_once(row, period, words):
    said = []
    with Pipeline(report=said.append, reid="absent.onnx") as pipeline:
        for index in range(9):
            pipeline.push("a", detections=[row], frame_size=SIZE, time=index * period)
    assert len(said) == 1 and words in said[0]


def test_a_function_is_called_on_the_pushing_thread_one_call_at_a_time():
    busy = threading.Lock()

    def detector(image):
        assert busy.acquire(blocking=False) and threading.current_thread().name.startswith("pusher")
        time.sleep(0.002)
        busy.release()
        return find(image)

    with Pipeline(detector=detector) as pipeline, ThreadPoolExecutor(4, "pusher") as threads:
        ids = threads.map(
            lambda name: {pipeline.push(name, picture(n)).tracks.ids[0] for n in range(20)}, "abcd"
        )
        assert list(ids) == [{1}] * 4


@pytest.mark.parametrize("way", ["push", "track"])
def test_a_picture_that_goes_black_is_a_problem_as_in_the_daemon(site, way):
    images, said = [picture(n) * (n < 20) for n in range(60)], []
    if way == "push":
        with Pipeline(site, detector=lambda _: [], report=said.append, fps=5) as pipeline:
            results = [pipeline.push("gate", image) for image in images]
    else:
        results = list(track(images, lambda _: [], config=site, camera="gate", report=said.append, fps=5))
    assert (results[19].problem, results[-1].problem, results[-1].blind) == (None, "black", True)
    assert sum("the picture is black" in notice for notice in said) == 1
