"""Surveys of recordings that are oddly named, badly stamped or damaged."""

import base64
import csv
import random
import re
import shutil
from datetime import datetime
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import pytest

from edge_mot.cli.main import main
from edge_mot.offline.survey import cache
from edge_mot.offline.survey.detecting import DetectionRunner
from edge_mot.pipeline.camera import Camera
from edge_mot.video import open_source
from tests.daemon.running import LINE
from tests.footage import write_pictures
from tests.offline.recorders import RECORDERS, draw_takes, named
from tests.offline.reports import Report

SITE = f'timezone = "Europe/Paris"\ndetector.model = "motion"\n[[camera]]\nname = "road"\n{LINE}'
GROUND = np.random.default_rng(0).integers(20, 90, (96, 160, 1), np.uint8).repeat(3, axis=2)


def car_at(time):
    """A car crosses 1.9 s into every four."""
    return round((time % 4 - 1) * 80)


def road(seconds, fps=10, seed=0):
    noise = np.random.default_rng(seed)
    for index in range(round(seconds * fps)):
        image, x = GROUND + noise.integers(0, 4, GROUND.shape[:2], np.uint8)[..., None], car_at(index / fps)
        image[30:60, max(x, 0) : max(x + 20, 0) * (x >= 0)] += 130
        yield image


def write_road(path, seconds=4, fps=10, seed=0, stamp=None, codec="libx264", options=None):
    """`stamp` takes a frame's number and its true time, and gives its timestamp."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        own = {"preset": "ultrafast"} if codec == "libx264" else {"qmax": "5"}
        stream = container.add_stream(codec, fps, options=own | {"g": str(fps)} | (options or {}))
        stream.width, stream.height = GROUND.shape[1::-1]
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        tick = Fraction(1, 1000 if stamp else fps)
        stream.time_base = tick
        packets = []
        for index, image in enumerate(road(seconds, fps, seed)):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts, frame.time_base = index, Fraction(1, fps)
            packets += stream.encode(frame)
        for index, packet in enumerate(packets + stream.encode(None)):
            if stamp:
                packet.time_base, packet.duration = tick, 0
                packet.pts = packet.dts = round(stamp(index, index / fps) / tick)
            container.mux(packet)
    return path


@pytest.fixture
def survey(tmp_path, capsys):
    """Of the folder `in`. Returns the seconds of the crossings, or None if it stopped; and what it said."""
    (tmp_path / "site.toml").write_text(SITE)
    (tmp_path / "in").mkdir()

    def survey(*options):
        paths = tmp_path / "site.toml", tmp_path / "in", "-o", tmp_path / "out"
        status = main(["survey", *map(str, (*paths, *options))])
        said = "".join(capsys.readouterr())
        if status or "--plan" in options:
            return None, said
        return [round(float(event["seconds"])) for event in table(tmp_path / "out/events.csv")], said

    return survey


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def untracked(tmp_path):
    """The report's spans, as minutes and seconds."""
    return [(row[0][-5:], row[1][-5:]) for row in Report(tmp_path / "out").under("Untracked time")]


@pytest.mark.parametrize("seed", [1, 16])
def test_any_recorders_names_give_the_plain_sets_events_or_a_question(survey, tmp_path, seed):
    zone, takes = draw_takes(random.Random(seed), [4] * 4)
    (tmp_path / "site.toml").write_text(SITE.replace("Europe/Paris", zone.key))
    clips = [write_road(tmp_path / f"{take.number}.mp4", seed=take.number) for take in takes]
    results, before = {}, None
    for recorder in ["ISO in UTC", *RECORDERS]:
        shutil.rmtree(tmp_path / "in")
        # If only some files were detected again, `motion` would start on them with another background.
        if before != (before := list(named(recorder, takes).values())):
            shutil.rmtree(tmp_path / "out", ignore_errors=True)
        for clip, (name, created) in zip(clips, named(recorder, takes).items(), strict=True):
            (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            data = bytearray(clip.read_bytes())
            place = data.rindex(b"mvhd") + 8  # Its creation time, in seconds since 1904.
            data[place : place + 4] = (int(created.timestamp()) + 2_082_844_800 if created else 0).to_bytes(
                4, "big"
            )
            path.write_bytes(data)
        crossings, said = survey("--every", "day")
        if crossings is None:
            assert "cannot tell when" in said and "--starts" in said
        else:
            results[recorder] = (tmp_path / "out/events.csv").read_text()
    assert len(results) >= 12 and set(results.values()) == {results["ISO in UTC"]}
    times = [
        datetime.fromisoformat(row["time"]) for row in csv.DictReader(results["ISO in UTC"].splitlines())
    ]
    assert [round((time - take.utc).total_seconds()) for time, take in zip(times, takes, strict=True)] == [
        2
    ] * 4


def test_the_plan_is_printed_and_nothing_is_done(survey, tmp_path):
    for seed, name in enumerate(["08/gate/40.00", "08/gate/40.04", "09/gate/20.00"]):
        write_road(tmp_path / f"in/2027-03-01/{name}.mp4", seed=seed)
    assert "--recorder-zone" in survey()[1] and not (tmp_path / "out").exists()
    options = "--pattern", "%Y-%m-%d/%H/*/%M.%S", "--recorder-zone", "UTC"
    last = re.split(" {2,}", survey("--plan", *options)[1].splitlines()[-1])
    assert last == [
        *("09/gate/20.00.mp4", "2027-03-01 10:20:00 CET", "--pattern"),
        *("4.0", "its header", "10", "the file", "a gap of 2392 s"),
    ]
    assert not (tmp_path / "out").exists()
    assert survey(*options)[0] == [2, 6, 2402]
    report = Report(tmp_path / "out")
    assert report.under("Recordings")[-1] == last
    assert ["09:45–10:00", "", "", "none"] in report.under("Counts by interval")
    assert [row["in"] for row in table(tmp_path / "out/counts.csv")] == ["2", "", "", "1"]


def test_numbered_parts_of_one_time_are_all_counted(survey, tmp_path):
    for part in range(4):
        write_road(tmp_path / f"in/road[2027-03-01_08-00-00]-00{part}.mp4", seed=part)
    assert survey()[0] == survey("--start", "2027-03-01T08:00")[0] == [2, 6, 10, 14]


@pytest.mark.parametrize("suffix", ["mjpeg", "h264"])
def test_no_frame_rate_is_assumed(survey, tmp_path, suffix):
    for part in range(3):
        path = tmp_path / f"in/20270301_08000{4 * part}.{suffix}"
        write_road(path, fps=15, seed=part, codec="mjpeg" if suffix == "mjpeg" else "libx264")
        if suffix == "h264":  # Baseline, 160×96, and nothing of time.
            without = bytes.fromhex("00000001 6742c00a da0a3640")
            path.write_bytes(re.sub(b"(?s)\0\0\0\1\x67.*?(?=\0\0\0?\1)", without, path.read_bytes()))
    crossings, said = survey()
    assert crossings is None and "states no frame rate" in said and "--fps 15." in said
    assert survey("--fps", "15")[0] == [2, 6, 10] and not untracked(tmp_path)


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts"])
@pytest.mark.parametrize(("bad", "name"), [(1, "20270301_0800{:02}"), (5, "20270301_0800{:02}"), (1, "a{}")])
def test_a_leap_in_one_files_timestamps_costs_nothing(survey, tmp_path, suffix, bad, name):
    for part in range(6):
        leap = 90_000 * (part == bad)
        stamp = lambda _, time, leap=leap: time + leap * (time > 1.5)  # noqa: E731
        write_road(tmp_path / f"in/{name.format(4 * part)}.{suffix}", seed=part, stamp=stamp)
    crossings, said = survey()
    assert crossings == [2, 6, 10, 14, 18, 22] and "leap by" in said and not untracked(tmp_path)


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_a_leap_that_no_other_file_explains_is_a_question(survey, tmp_path, suffix):
    write_road(tmp_path / f"in/20270301_080000.{suffix}", 8, stamp=lambda _, time: time + 7200 * (time >= 4))
    crossings, said = survey()
    assert crossings is None and "skip 2.0 hours, 4 s into it" in said and "--leaps close" in said
    crossings, said = survey("--leaps", "close")
    assert crossings == [2, 6] and "kept from an earlier run" in said and not untracked(tmp_path)
    assert survey("--leaps", "keep")[0] == [2, 7206] and untracked(tmp_path)


def test_a_real_gap_in_a_file_stays_and_a_slow_clock_costs_only_its_file(survey, tmp_path):
    write_road(tmp_path / "in/20270301_080000.mkv", 8, stamp=lambda _, time: time + 100 * (time >= 4))
    for seed, second in enumerate((48, 52, 56), 1):
        slow = 25 if second == 52 else 1
        write_road(
            tmp_path / f"in/20270301_0801{second}.mkv", seed=seed, stamp=lambda _, t, slow=slow: t * slow
        )
    assert survey()[0] == [2, 106, 110, 118]
    assert untracked(tmp_path) == [("00:04", "01:44"), ("01:52", "01:56")]


@pytest.mark.parametrize(("run", "suffix"), [(5, "mkv"), (10, "mp4"), (10, "ts")])
def test_frames_that_were_stamped_in_bursts_are_counted(survey, tmp_path, run, suffix):
    stamp = lambda index, _: index // run * run / 25 + index % run / 1000  # noqa: E731
    write_road(tmp_path / f"in/a.{suffix}", 20, 25, stamp=stamp)
    assert survey()[0] == [2, 6, 10, 14, 18] and not untracked(tmp_path)


def test_a_picture_that_is_frozen_across_short_files_is_untracked(survey, tmp_path):
    for part in range(5):
        write_pictures(tmp_path / f"in/20270301_080{part // 3}{part % 3 * 20:02}.mp4", [GROUND] * 40, 2)
    assert survey()[0] == [] and untracked(tmp_path) == [("00:00", "01:40")]


def test_a_camera_that_is_moved_between_files_is_untracked_until_it_is_put_back(survey, tmp_path):
    noise = np.random.default_rng(0)
    scene = cv2.resize(
        noise.integers(0, 240, (18, 40, 3), np.uint8), (400, 180), interpolation=cv2.INTER_NEAREST
    )
    for minute, left in enumerate((0, 0, 47, 0)):
        view = scene[:, left : left + 320]
        images = (view + noise.integers(0, 4, view.shape, np.uint8) for _ in range(60))
        write_pictures(tmp_path / f"in/20270301_080{minute}00.mp4", images, 1, quality=20)
    survey()
    [(first, last)] = untracked(tmp_path)
    assert "01:58" <= first <= "02:02" and "03:00" <= last <= "03:15"
    assert "has been moved" in (tmp_path / "out/report.html").read_text()


def wipe(path, first, last):
    """Zero a file from one frame to another."""
    with av.open(str(path)) as container:
        places = [packet.pos for packet in container.demux() if packet.size]
    data = bytearray(path.read_bytes())
    data[places[first] + 20 : places[last] + 20] = bytes(places[last] - places[first])
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [
        ("avi", "mjpeg", ()),
        ("avi", "mpeg4", ()),
        ("avi", "libx264", ()),
        ("avi", "libx264", ("--fps", "10")),
        ("mp4", "libx264", ()),
        ("mkv", "libx264", ()),
        ("ts", "libx264", ()),
    ],
)
def test_a_wiped_stretch_is_untracked_and_the_rest_keeps_its_time(survey, tmp_path, suffix, codec, options):
    wipe(
        write_road(
            tmp_path / f"in/a.{suffix}", 40, codec=codec, options={"bf": "2"} if codec != "mjpeg" else {}
        ),
        160,
        242,
    )
    crossings, _ = survey(*options)
    [(first, last)] = untracked(tmp_path)
    assert "00:15" <= first <= "00:16" and "00:24" <= last <= "00:25"
    assert crossings == [2, 6, 10, 14, *(time for time in (26, 30, 34, 38) if time > int(last[3:]))]


@pytest.mark.parametrize("suffix", ["avi", "h264"])
def test_what_follows_a_wiped_stretch_is_untracked_if_nothing_gives_its_time(survey, tmp_path, suffix):
    wipe(path := write_road(tmp_path / f"in/20270301_080000.{suffix}", 16), 45, 85)
    path.write_bytes(path.read_bytes().partition(b"idx1")[0])
    write_road(tmp_path / f"in/20270301_080016.{suffix}", seed=1)
    assert survey()[0] == [2, 18] and untracked(tmp_path) == [("00:04", "00:16")]


@pytest.mark.parametrize("pattern", ["tracks-*.gz", "tracks-*.json", "[0-9a-f]*.gz", "[0-9a-f]*.json"])
def test_a_damaged_cache_is_made_again(survey, tmp_path, pattern):
    write_road(tmp_path / "in/a.mp4", 8)
    assert survey()[0] == [2, 6]
    [path] = (tmp_path / "out/cache").glob(pattern)
    for damage in (
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: data.replace(b"8", b"1"),
    ):
        path.write_bytes(damage(path.read_bytes()))
        assert survey()[0] == [2, 6] and not untracked(tmp_path)


def test_a_cache_that_other_code_made_is_made_again(survey, tmp_path, monkeypatch):
    write_road(tmp_path / "in/a.mp4", 8)
    with monkeypatch.context() as patch:
        patch.setattr(cache, "code_digest", lambda _: "an older tracker")
        patch.setattr(Camera, "wanted", lambda self, rows, size: np.zeros(len(rows), bool))
        assert survey()[0] == []
    assert survey()[0] == [2, 6]
    monkeypatch.delattr(DetectionRunner, "detect")
    assert survey()[0] == [2, 6]


def test_detections_take_the_models_place(survey, tmp_path):
    def boxes(first, last):
        places = ((n, car_at(n / 10)) for n in range(first, last))
        return "".join(f"{n + 1},-1,{x},30,20,30,0.9,2\n" for n, x in places if 0 <= x < 140)

    (tmp_path / "site.toml").write_text(SITE.replace('"motion"', '"missing.onnx"'))
    (folder := tmp_path / "boxes").mkdir()
    for part in range(3):  # All alike, so that only the boxes tell them apart.
        write_pictures(tmp_path / f"in/20270301_08000{4 * part}.mp4", [GROUND] * 40, 10)
        (folder / f"20270301_08000{4 * part}.txt").write_text(boxes(0, 40 * (part != 1)))
    assert survey("--detections", folder)[0] == [2, 10]
    (whole := tmp_path / "all.txt").write_text(boxes(40, 160))
    crossings, said = survey("--detections", whole, "--classes", "2")
    assert crossings == [6, 10] and "do they belong together" in said
    assert "no class 'car'" in survey("--detections", whole, "--classes", "car")[1]
    (folder / "20270301_080004.txt").unlink()
    assert "has no 20270301_080004.txt" in survey("--detections", folder)[1]


def test_the_report_shows_no_detail_even_of_those_whom_the_detector_misses(survey, tmp_path, shared):
    with open_source(shared / "data/mot17/MOT17-04") as source:
        images = [frame.bgr((960, 540)) for frame in islice(source, 9)]
    write_pictures(tmp_path / "in/a.mp4", images, 30, quality=20)
    (tmp_path / "site.toml").write_text(SITE)
    (boxes := tmp_path / "boxes.txt").write_text("1,-1,0,0,9,9,0.9\n")
    assert survey("--detections", boxes)[0] == []

    def detail(image):
        """The most that any place has, of what is finer than a face or a plate's letter."""
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype("f4")[20:, 20:]
        return cv2.blur(abs(grey - cv2.GaussianBlur(grey, (0, 0), 1.5)), (9, 9)).max()

    for jpeg in re.findall('base64,([^"]+)', (tmp_path / "out/report.html").read_text()):
        shown = cv2.imdecode(np.frombuffer(base64.b64decode(jpeg), np.uint8), cv2.IMREAD_COLOR)
        assert detail(shown) < 0.55 * detail(images[0]) / 5
