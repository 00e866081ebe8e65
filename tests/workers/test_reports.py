"""From a worker's result to the site: whole, in order, and bounded."""

import pickle
import time
from dataclasses import fields
from multiprocessing import Pipe

import numpy as np
import pytest

from edge_mot import Pipeline
from edge_mot.outputs.text import frame_record
from edge_mot.pipeline.result import Outcome
from edge_mot.workers import ordering, outbox
from edge_mot.workers.report import LastEvents, pack, unpack
from tests.analytics.test_speeds import DOOR, FLAT


def test_a_report_holds_all_of_a_result_but_its_pixels(tmp_path):
    (tmp_path / "c.toml").write_text(f'[[camera]]\nname = "a"\n{FLAT}{DOOR}')
    image, events = np.random.default_rng(0).integers(0, 255, (360, 640, 3), np.uint8), []
    with Pipeline(tmp_path / "c.toml", cues="colour") as pipeline:
        for index in range(40):
            rows = [[100 + 10 * index, 100, 140 + 10 * index, 200, 0.9], [20, 20, 40, 60, 0.11]] * (index > 0)
            result = pipeline.push("a", image, detections=rows, time=index / 10)
            report = unpack(pickle.loads(pickle.dumps(pack(result, with_speeds=True, with_looks=True))))
            for name in {part.name for part in fields(Outcome)} - {"tracks", "read_speeds"}:
                np.testing.assert_equal(getattr(report, name), getattr(result, name))
            assert frame_record(report) == frame_record(result) and report.captured == result.frame.captured
            events += report.events
    assert [event.speed_kmh for event in events] == [36] and report.speeds_kmh == pytest.approx([36], abs=0.1)
    assert report.leftovers.tolist() == [[20, 20, 40, 60, 0.11, 0]] and report.looks[1].shape == (2, 288)


def last(captured, camera="a"):
    return LastEvents(captured, camera, 0, [], False)


def test_reports_come_in_the_order_of_capture_however_old_they_are():
    delivered = []
    merged = ordering.Ordering(lambda report: delivered.append(report.captured))
    merged.add("slow", [], 9.5)
    merged.add("quick", [last(9.8), last(9.6)], 9.9)
    assert delivered == []
    merged.add("slow", [last(9.7), last(9.55)], 9.75)
    assert delivered == [9.55, 9.6, 9.7]
    merged.forget("slow")
    assert delivered[3:] == [9.8]


def test_a_site_that_takes_nothing_blocks_nobody_and_events_are_the_last_to_go(monkeypatch):
    monkeypatch.setattr(outbox, "MOST_EVENTS", 30)
    site, worker = Pipe()
    box = outbox.Outbox(worker)
    box.report((0, bytes(10**7)), 0)  # More than the pipe holds.
    while box._reports:
        time.sleep(0.01)
    for number in range(1, 9001):
        box.report((number,), number % 300 == 0)
    with pytest.raises(BufferError):
        box.report((9001,), 1)
    site.recv()
    kept = [number for (number,) in site.recv().reports]
    assert kept == [*range(1, outbox.MOST_FRAMES + 1), *range(2100, 9001, 300)]
    box.finish(30)
