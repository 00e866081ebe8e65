import cv2
import numpy as np
import pytest

from edge_mot import Tracker
from edge_mot._vision import box_flow, camera_motion, track_points
from edge_mot.cues.view import View
from tests.boxes import all_ids
from tests.cues.scenery import painted, texture, warped

GROUND, COAT, OTHER_COAT = texture(0), texture(1, (50, 120)), texture(2, (50, 120))
BOX = np.array([200.0, 100, 250, 220])
ACROSS = np.array([1.0, 0, 1, 0])
NO_BOXES = np.empty((0, 4))


def pyramids(*images):
    return [View.of_image(image).pyramid for image in images]


def as_tracks(boxes, velocity=(0, 0)):
    return np.array([[1, *box, *velocity] for box in boxes], float).reshape(-1, 7)


def flow_of(before, after, others=NO_BOXES, expected=(0.0, 0.0)):
    wanted = as_tracks(BOX[None], np.multiply(expected, 30))
    return box_flow(*pyramids(before, after), wanted, as_tracks(others), None, 1 / 30, 0)[0]


def motion_of(before, after, boxes=NO_BOXES):
    return camera_motion(*pyramids(before, after), as_tracks(boxes), 0)


@pytest.mark.parametrize("shift", [(0.3, -0.4), (5.5, 2.25), (-14, 9)])
def test_points_go_where_opencv_says(shift):
    before, after = pyramids(GROUND, warped(GROUND, [[1, 0, shift[0]], [0, 1, shift[1]]]))
    points = np.random.default_rng(0).uniform((40, 40), (600, 320), (100, 2))
    ours = track_points(before, after, points, 3)
    theirs = cv2.calcOpticalFlowPyrLK(before[0], after[0], points.astype(np.float32), None)[0] - points
    assert (np.abs(ours - theirs).max(axis=1) < 0.3).mean() > 0.9
    np.testing.assert_allclose(np.nanmedian(ours, axis=0), shift, atol=0.05)


def test_a_box_moves_and_scales():
    flow = flow_of(painted(GROUND, (COAT, BOX)), painted(GROUND, (COAT, BOX + np.array([2, -2.4, 4, 2.4]))))
    np.testing.assert_allclose(flow[:2], [3, 0], atol=0.25)
    np.testing.assert_allclose(flow[2:4], [2, 4.8], rtol=0.35)


def test_a_box_whose_pixels_stand_has_not_moved_unless_it_is_blank():
    scene = painted(GROUND, (COAT, BOX))
    assert flow_of(scene, scene)[:4].tolist() == [0] * 4
    assert np.isnan(flow_of(0 * scene, 0 * scene)).all()


@pytest.mark.parametrize("shift", [0.1, 0.25])
def test_a_box_that_creeps_is_not_taken_for_one_that_stands(shift):
    scene = painted(GROUND, (COAT, BOX))
    assert flow_of(scene, warped(scene, [[1, 0, shift], [0, 1, 0]]))[0] == pytest.approx(shift, abs=0.05)


@pytest.mark.parametrize("side", [np.nan, np.inf, -1e300, 1e300])
def test_wild_boxes_and_speeds_give_no_motion(side):
    wild = np.array([[1, side, 0, 9, side, 0, 0], [2, *BOX, side, side]])
    assert np.isnan(box_flow(*pyramids(GROUND, GROUND), wild, wild, None, 1 / 30, 0)).all()


def test_points_on_an_occluder_are_left_out():
    front = np.array([180.0, 143, 270, 260])
    before = painted(GROUND, (COAT, BOX), (OTHER_COAT, front))
    after = painted(GROUND, (COAT, BOX + 2 * ACROSS), (OTHER_COAT, front - 2 * ACROSS))
    assert flow_of(before, after)[0] == pytest.approx(-2, abs=0.5)
    assert flow_of(before, after, front[None])[0] == pytest.approx(2, abs=0.5)


def test_points_on_the_background_are_outvoted():
    lower_part = np.array([200.0, 138, 250, 220])
    before, after = (painted(GROUND, (COAT, lower_part + x * ACROSS)) for x in (0, 2))
    assert flow_of(before, after, expected=(2.0, 0.0))[0] == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize("after", [np.zeros_like(GROUND), texture(7)], ids=["black", "cut"])
def test_another_picture_gives_no_motion(after):
    assert np.isnan(flow_of(GROUND, after)).all()
    assert motion_of(GROUND, after) is None
    assert motion_of(after, GROUND) is None


@pytest.mark.parametrize("warp", [[[1, 0, 0.6], [0, 1, 0]], [[1.01, -0.01, -22], [0.01, 1.01, 5]]])
def test_the_cameras_motion_is_found_despite_a_change_of_exposure(warp):
    after = cv2.add(painted(warped(GROUND, warp), (COAT, BOX)), (12, 12, 12, 0))
    found = motion_of(painted(GROUND, (COAT, BOX)), after, BOX[None])
    corners = np.array([[0, 640], [0, 360], [1, 1]])
    np.testing.assert_allclose(found @ corners, warp @ corners, atol=0.3)


def test_a_passing_lorry_is_not_camera_motion():
    lorry, box = texture(3, (340, 360)), np.array([0.0, 0, 340, 360])
    before, after = (painted(GROUND, (lorry, box + x * ACROSS)) for x in (0, 1))
    assert motion_of(before, after) is None


@pytest.mark.parametrize(("cues", "follows"), [("default", True), ("none", False)])
def test_a_box_follows_a_turn_that_the_detector_did_not_see(cues, follows):
    tracker, image = Tracker(cues=cues), GROUND.copy()
    for k in range(30):
        box = BOX + 3 * min(k, 30 - k) * ACROSS
        image[:] = painted(GROUND, (COAT, box))  # A capture loop reuses its buffer.
        tracks = tracker.update([[*box, 0.9]], frame=image) if k <= 15 else tracker.predict(frame=image)
    assert (np.abs(tracks.boxes[0] - box).max() < 10) == follows


@pytest.mark.parametrize("late", [False, True])
def test_flow_has_no_say_where_every_frame_is_detected(late):
    cued, alone = Tracker(cues="flow"), Tracker(frame_size=(640, 360))
    for k in range(10):
        image, rows = painted(GROUND, (COAT, BOX + 3 * k * ACROSS)), [[*(BOX + 2 * k * ACROSS), 0.9]]
        if late:
            cued.predict(time=k / 30, frame=image)
        tracks = cued.update_late(rows, time=k / 30) if late else cued.update(rows, time=k / 30, frame=image)
        np.testing.assert_allclose(tracks.boxes, alone.update(rows, time=k / 30).boxes)


def test_an_object_found_late_is_carried_to_the_present():
    tracker, frames = Tracker(), [painted(GROUND, (COAT, BOX + 2 * k * ACROSS)) for k in range(9)]
    for k, frame in enumerate(frames):
        tracker.predict(time=k / 30, frame=frame)
    tracks = tracker.update_late([[*BOX, 0.9]], time=0, frame=frames[0])
    np.testing.assert_allclose(tracks.boxes[0], BOX + 16 * ACROSS, atol=2.5)


def test_black_frames_cuts_and_new_sizes_do_no_harm():
    tracker, scene = Tracker(), painted(GROUND, (COAT, BOX))
    images = [
        scene,
        scene,
        0 * scene,
        scene,
        texture(5),
        scene,
        cv2.resize(scene, (1280, 720)),
        scene,
        scene[:1, :1],
    ]
    frames = []
    for image in images:
        box = BOX * np.tile(image.shape[1::-1], 2) / (640, 360, 640, 360)
        frames.append(tracker.update([[*box, 0.9], [np.nan, 0, np.inf, 9, 0.9]], frame=image))
        np.testing.assert_allclose(frames[-1].boxes[0], box, rtol=0.01)
    assert all_ids(frames) == {1}


@pytest.mark.parametrize("every", [2, 4])
def test_a_frame_with_no_picture_loses_no_motion(every):
    tracker, scene = Tracker(), painted(GROUND, (COAT, BOX))
    tracker.update([[*BOX, 0.9]], frame=scene)
    for k in range(1, 13):
        tracks = tracker.predict(frame=None if k % every == 1 else warped(scene, [[1, 0, 4 * k], [0, 1, 0]]))
    np.testing.assert_allclose(tracks.boxes[0], BOX + 48 * ACROSS, atol=2)
