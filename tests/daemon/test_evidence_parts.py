"""The ring of stills, the archive, its keeper and the sheet, with no daemon."""

import itertools
import shutil
from contextlib import contextmanager
from time import monotonic, sleep
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge_mot import Event, Tracker
from edge_mot.config.site import validated
from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame
from edge_mot.core.intervals import DAY
from edge_mot.daemon.evidence import alerts
from edge_mot.daemon.evidence.archive import Archive, Item, Key, NoRoomError
from edge_mot.daemon.evidence.keeper import Keeper
from edge_mot.daemon.evidence.pictures import shows_too_much
from edge_mot.daemon.evidence.sheet import compare
from edge_mot.outputs.privacy import Privacy, PrivacyFilter
from edge_mot.outputs.store.batch import Stored
from edge_mot.outputs.store.clock import SiteClock
from edge_mot.workers import stills
from tests.daemon.test_evidence import frames_of
from tests.rtsp import wait_for

PLAIN = Privacy("plain", ())
GRAIN = np.random.default_rng(0).integers(0, 255, (90, 160, 3), np.uint8)
NOBODY = Tracker().update(np.empty((0, 6)))
SOMEBODY = Tracker().update(np.array([[60.0, 20, 100, 70, 0.95, 0]]))
DOOR = {"name": "gate", "line": [{"name": "door", "points": [[0.5, 0], [0.5, 1]]}]}
ALERTING = DOOR | {"alert": [{"name": "entry", "line": "door", "direction": "in"}]}
MASKED = ALERTING | {"masks": [[[0, 0], [0.8, 0], [0.8, 1], [0, 1]]]}


def ring_of(camera=ALERTING, **top):
    site = validated({"camera": [camera]} | top, None)
    privacy_filter = PrivacyFilter(site, site.camera[0])
    ring = stills.Ring(privacy_filter, SimpleNamespace(start=lambda: None, waiting=set()))
    ring.configure(site, site.camera[0])
    return ring, privacy_filter


def offer(ring, time):
    frame = Frame.from_image(GRAIN, time=time)
    frame.captured = time
    ring.offer(SimpleNamespace(frame=frame, tracks=NOBODY, shed=False))
    return frame


def held(ring):
    ring.make()
    return ring.take(-1, np.inf, None, is_recording=False)


@pytest.mark.parametrize("fps", [5, 30])
def test_a_ring_holds_five_stills_a_second_of_over_a_minute_within_its_bytes(monkeypatch, fps):
    monkeypatch.setattr(stills, "jpeg_of", lambda *_: bytes(80_000))
    (ring, _), random = ring_of(evidence={}), np.random.default_rng(0)
    for index in range(100 * fps):
        offer(ring, (index + random.uniform(0, 0.2)) / fps)
        ring.make()
    times = np.array([still.captured for still in held(ring)])
    assert 80_000 * len(times) <= stills.MOST_BYTES
    assert times[0] < 100 - 66 and np.diff(times).max() < 1.5
    assert (times > 90).sum() == pytest.approx(50, abs=1)


@pytest.mark.parametrize(
    ("camera", "top"),
    [(ALERTING, {}), (ALERTING, {"evidence": {}, "pictures": "off"}), (DOOR, {"evidence": {}})],
)
def test_no_still_is_made_that_nothing_could_use(camera, top):
    offer(ring := ring_of(camera, **top)[0], 0)
    assert held(ring) == []


def test_a_still_that_is_made_late_blurs_whoever_was_there_at_its_moment():
    ring, privacy_filter = ring_of(evidence={}, pictures="blurred")
    privacy_filter.note(Frame.from_image(GRAIN), Detections(np.array([[20.0, 20, 60, 80, 0.9, 0]])))
    offer(ring, 0)
    privacy_filter.note(Frame.from_image(GRAIN, time=10), Detections(np.empty((0, 6))))
    image = cv2.imdecode(np.frombuffer(held(ring)[0].jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert image[20:80, 20:60].std() < 12 and image[20:80, 100:140].std() > 35


def keep(archive, kind, number, running=0.0, size=0):
    archive.save(key := Key(kind, number), Item("gate", "gate", PLAIN, running, 7), {})
    archive.write(key, ".jpg", bytes(size))


def test_the_oldest_alerts_make_room_and_checks_go_last(tmp_path, monkeypatch):
    others = 0

    def usage(folder):
        return SimpleNamespace(
            total=10**6, free=10**6 - others - sum(f.stat().st_size for f in folder.iterdir())
        )

    monkeypatch.setattr(shutil, "disk_usage", usage)
    keep(archive := Archive(tmp_path), "check", 1, size=100_000)
    for number in range(30):
        keep(archive, "alert", number, size=100_000)
        assert usage(tmp_path).free >= 200_000
    assert list(archive.items()) == [Key("check", 1), *(Key("alert", number) for number in range(24, 30))]
    others = 900_000
    with pytest.raises(NoRoomError):
        archive.make_room(0)
    assert not any(tmp_path.iterdir())


def test_a_wrong_clock_deletes_nothing_and_a_week_of_running_does(tmp_path):
    system = SimpleNamespace(wall=lambda: 1.8e9 + passed + leap, steady=lambda: passed, is_synchronised=bool)
    passed = leap = 0
    clock, archive = SiteClock(0, 0, [], system), Archive(tmp_path)
    keep(archive, "alert", 1, clock.running())
    for passed, leap, is_kept in (60, 400 * DAY, True), (6 * DAY, 400 * DAY, True), (7.1 * DAY, 0, False):  # noqa: B007
        clock.look()
        archive.expire(lambda days: clock.expiry(days * DAY), None)
        assert any(tmp_path.iterdir()) == is_kept


def test_what_a_crash_leaves_is_cleared_and_the_rest_is_kept(tmp_path):
    for number in 1, 2, 3:
        keep(Archive(tmp_path), "alert", number, running=number)
    (tmp_path / "alert-1.json").write_text("")
    (tmp_path / "alert-2.json").unlink()
    for name in "alert-3.partial", ".alert-3.jpg.partial", "notes-1.txt":
        (tmp_path / name).touch()
    (archive := Archive(tmp_path)).load(100)
    assert archive.items() == {Key("alert", 3): Item("gate", "gate", PLAIN, 3, 7)}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alert-3.jpg", "alert-3.json", "notes-1.txt"]


@contextmanager
def keeper_in(folder, camera=ALERTING, running=0.0):
    """Its camera shows white, with one object in the middle."""

    def stills_of(request):
        jpeg = stills.to_jpeg(np.full((90, 160, 3), 255, np.uint8))
        times = [request.nearest_to] if request.nearest_to else np.linspace(request.since, request.until, 3)
        return [stills.Still(time, jpeg, PLAIN, SOMEBODY, (160, 90)) for time in times]

    clock = SimpleNamespace(running=lambda: running, now=monotonic)
    state = SimpleNamespace(path=folder / "state.sqlite")
    recorder = SimpleNamespace(state=state, clock=clock, expiry=lambda days: running - days * DAY)
    site = validated({"camera": [camera], "evidence": {}}, None)
    keeper = Keeper(SimpleNamespace(recorder=recorder, pool=SimpleNamespace(stills=stills_of)), site)
    keeper.configure(site)
    keeper.wait_until_loaded()
    try:
        yield keeper
    finally:
        keeper.close(5)


def raise_an_alert(keeper):
    event = Event("gate", 0, "alert", "entry", "raised", "car", 1, shape="door")
    keeper.note([Stored(1, monotonic() - 5, event)])


def brightest_in(path):
    """Of a picture or a clip, in its left three quarters."""
    return max(image[:, :116].max() for _, image in frames_of(wait_for(path.exists) and path.read_bytes()))


def test_no_mark_shows_where_somebody_is_under_a_mask(tmp_path):
    with keeper_in(tmp_path, MASKED) as keeper:
        raise_an_alert(keeper)
        assert all(brightest_in(tmp_path / f"evidence/alert-1{suffix}") < 30 for suffix in (".jpg", ".mp4"))


def test_a_mask_that_is_added_while_a_picture_is_made_covers_it(tmp_path, monkeypatch):
    def slowly(image):
        keeper.configure(masked)
        sleep(1)  # The other thread goes through the archive meanwhile.
        return stills.to_jpeg(image)

    masked = validated({"camera": [MASKED], "evidence": {}}, None)
    monkeypatch.setattr(alerts, "to_jpeg", slowly)
    with keeper_in(tmp_path) as keeper:
        raise_an_alert(keeper)
        wait_for((picture := tmp_path / "evidence/alert-1.jpg").exists)
        wait_for(lambda: not shows_too_much(masked, keeper.archive.get(Key("alert", 1))))
        assert brightest_in(picture) < 30


def test_evidence_expires_after_the_state_is_lost_however_often_the_daemon_starts(tmp_path):
    keep(Archive(folder := tmp_path / "evidence"), "alert", 1, running=300 * DAY)
    with keeper_in(tmp_path, running=0.0):
        sleep(1.5)
    assert any(folder.iterdir())
    with keeper_in(tmp_path, running=7.1 * DAY):
        wait_for(lambda: not any(folder.iterdir()), 10)


def crossings(*times, direction="in"):
    return [{"time": time, "direction": direction} for time in times]


def test_as_many_are_paired_as_can_be():
    random = np.random.default_rng(0)
    for _ in range(200):
        true, found = (random.uniform(0, 12, random.integers(6)).tolist() for _ in range(2))
        fewer, more = sorted((true, found), key=len)
        best = max(
            sum(abs(one - other) <= 2 for one, other in zip(fewer, order, strict=True))
            for order in itertools.permutations(more, len(fewer))
        )
        both = compare(crossings(*true), crossings(*found), 12, [])["both"]
        assert (both["matched"], both["missed"], both["extra"]) == (best, len(true) - best, len(found) - best)


def test_untracked_time_is_given_apart_and_edges_make_no_mistakes():
    taps = crossings(0.2, 10, 19.9, 24, 28, 59.8) + crossings(40, direction="out")
    counted = crossings(-0.3, 20.3, 28.1, 40, 60.4, 70)
    sheet = compare(taps, counted, 60, [(20, 26), (25, 30), (65, 80)])
    assert [tuple(mistake.values()) for mistake in sheet["mistakes"]] == [
        (10, "in", "missed"),
        (40, "in", "extra"),
        (40, "out", "missed"),
    ]
    assert sheet["untracked"] == {"seconds": 10, "spans": [(20, 30)], "tallied": 2, "counted": 1}
    assert sheet["both"]["accuracy"] == 0.5
    assert sheet["both"]["interval"] == pytest.approx((0.188, 0.812), abs=0.001)


@pytest.mark.parametrize(("count", "lowest"), [(35, 0.901), (75, 0.951)])
def test_a_faultless_check_proves_only_so_much(count, lowest):
    same = crossings(*range(0, 5 * count, 5))
    assert compare(same, same, 600, [])["both"]["interval"] == pytest.approx((lowest, 1), abs=0.001)
