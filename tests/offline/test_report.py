"""A survey's report, held against its events.csv, and printed."""

import re
import subprocess
from collections import Counter
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from edge_mot.cli.main import main
from edge_mot.config import load_site
from edge_mot.core.event import Event
from edge_mot.offline.survey.report.figures import Figures
from edge_mot.offline.survey.report.page import Chapter
from edge_mot.offline.survey.tracked_time import TrackedSpan
from edge_mot.outputs.tables import Origin
from tests.analytics import junction
from tests.daemon.running import LINE
from tests.offline.reports import (
    CROSSROADS,
    STREETS,
    Report,
    print_to_pdf,
    traffic,
    write_report,
    write_sequence,
)
from tests.rtsp import program

ROAD = f'[[camera]]\nname = "road"\n{junction.GROUND}{LINE}'


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """From 00:07:30 to 23:55:30, with no recording from 10:07:30 to 10:12:30."""
    events, folder = traffic(23.8, 0.12, busiest=200), tmp_path_factory.mktemp("day")
    return write_report(folder, CROSSROADS, events, "2027-03-01T00:07:30", 85_680, [(36_000, 36_300)])


def crossings(times, speeds=(), direction="in", name="car"):
    speeds = speeds or [None] * len(times)
    return [
        Event("road", time, "line", "door", direction, name, 1, speed_kmh=speed)
        for time, speed in zip(times, speeds, strict=True)
    ]


def by_quarter(*counts, first=0, name="car"):
    """So many crossings in each quarter of an hour, of which the first began `first` seconds in."""
    return crossings(
        [first + 900 * n + 600 + k / 10 for n, count in enumerate(counts) for k in range(count)], name=name
    )


def test_every_count_by_interval_class_and_movement_is_that_of_the_events(day):
    expected = Counter()
    for event in day.events:
        time = datetime.fromisoformat(event["time"])
        if event["kind"] == "movement":
            origin, goal = event["name"].split(" to ")
            columns = [(f"From {origin}", f"To {goal}"), ("All movements", "")]
            columns = [(*own, name) for own in columns for name in (event["class"], "All")]
        else:
            columns = [(event["name"], event["direction"].capitalize(), "All")]
        quarter = f"{time - timedelta(minutes=time.minute % 15):%H:%M}".replace("00:00", "00:07")
        expected.update((row, *column) for row in (quarter, "Total") for column in columns)
    shown = {(row[:5], *column): int(cell) for (_, row, *column), cell in day.by_interval()}
    assert len(shown) == 97 * (13 * 7 + 8) and +Counter(shown) == expected
    trips = Counter(event["name"] for event in day.events if event["kind"] == "movement")
    assert day.under("Movements")[0][1:5] == [
        "",
        *(str(trips[f"{STREETS[0]} to {to}"]) for to in STREETS[1:]),
    ]


def test_a_part_interval_says_how_much_of_it_was_seen(day):
    tracked = {row[0]: row[-1] for row in day.under("Counts by interval") if row[0][:1].isdigit()}
    assert {row: seen for row, seen in tracked.items() if seen != "all"} == {
        "00:07:30–00:15": "7.5 min",
        "10:00–10:15": "10 min",
        "23:45–23:55:30": "10.5 min",
    }
    assert day.path.read_text().count("<tr class=part><td>10:00–10:15") >= 4
    assert any("10:00–10:15 (10 min tracked)" in tip for _, tip in day.bars)


def test_it_prints_on_a4_with_whole_names_and_no_stranded_heading(day, tmp_path):
    pdf = print_to_pdf(day.path, tmp_path / "report.pdf")
    boxes = subprocess.check_output([program("pdftotext"), "-bbox", pdf, "-"], text=True)
    pages = re.findall(r'<page width="([\d.]+)" height="([\d.]+)">(.*?)</page>', boxes, re.DOTALL)
    assert 6 <= len(pages) <= 11 and {(round(float(w)), round(float(h))) for w, h, _ in pages} == {(595, 842)}
    long_words = [word for street in STREETS for word in street.split() if len(word) > 7]
    headings = {heading.split()[0] for heading, _ in day.tables} | {"Lines", "Speeds,"}
    for number, (_, _, page) in enumerate(pages):
        words = re.findall(r'yMin="([\d.]+)" xMax="([\d.]+)" yMax="([\d.]+)">([^<]*)<', page)
        body = [
            (float(top), float(right), float(low), word)
            for top, right, low, word in words
            if float(top) < 810
        ]
        assert max(right for _, right, _, _ in body) < 595 - 30
        # Chromium would shrink a page that is too wide, and this heading with it.
        assert number or body[0][2] - body[0][0] > 14
        assert not [w for *_, w in body if len(w) > 5 and any(w != own and w in own for own in long_words)]
        last_line = [word for top, _, _, word in body if top > max(body)[0] - 3]
        assert last_line[0] not in headings or any(map(str.isdigit, last_line))
        labels = [word for *_, word in body]
        if "12:00–12:15" in labels:
            assert {"00:15–00:30", "23:30–23:45", "Total", "Tracked"} <= set(labels)


@pytest.mark.parametrize("step", [300, 900, 3600, "day"])
def test_the_peak_hour_is_four_quarters_whatever_the_interval(tmp_path, step):
    events = by_quarter(50, 90, 100, 120, 85, 10, 130, 5)
    report = write_report(tmp_path, ROAD, events, "2027-03-01T16:45", 7200, step=step)
    assert report.under("Peak hour") == [["door, both ways", "Mon 1 Mar 17:00–18:00", "395", "120", "0.82"]]


def test_no_peak_hour_has_a_part_interval_or_untracked_time(tmp_path):
    events = by_quarter(90, 10, 10, 20, 10, 40, 50, 60, 70, first=-60)
    report = write_report(tmp_path, ROAD, events, "2027-03-01T08:01", 8040, [(5400, 5403)])
    assert report.under("Peak hour") == [["door, both ways", "Mon 1 Mar 08:30–09:30", "80", "40", "0.50"]]
    assert "09:15–10:15 was busier, with 220, but not fully tracked" in report.words
    report = write_report(tmp_path, ROAD, events[:140], "2027-03-01T08:01", 4400)
    assert not report.under("Peak hour") and "There is none" in report.words


def test_people_on_foot_have_a_peak_of_their_own(tmp_path):
    events = by_quarter(9, 8, 8, 8, 1) + by_quarter(0, 5, 5, 5, 25, name="person")
    assert write_report(tmp_path, ROAD, events, None, 4500).under("Peak hour") == [
        ["door, both ways (vehicles)", "0:00:00–1:00:00", "33", "9", "0.92"],
        ["door, both ways (people)", "0:15:00–1:15:00", "40", "25", "0.40"],
    ]


def test_a_week_has_each_days_peaks_and_every_interval_through_a_change_of_the_clock(tmp_path):
    events = by_quarter(*[1 + 5 * (n % 96 in (32, 70)) for n in range(676)])
    report = write_report(tmp_path, ROAD, events, "2027-10-25T00:00", 169 * 3600, [(86_400, 2 * 86_400)])
    days = report.under("door, both ways, by day")
    assert days[0] == ["Mon 25 Oct", "106", "all", "07:15–08:15", "9", "0.38", "16:45–17:45", "9", "0.38"]
    assert [row[0][:3] for row in days] == ["Mon", "Wed", "Thu", "Fri", "Sat", "Sun"]
    cells = {
        what[:2]: int(cell) for what, cell in report.by_interval() if what[3] == "In" and what[1] != "Total"
    }
    assert len(cells) == 580 and sum(cells.values()) == len(report.events)
    assert {("Sun 31 Oct", "02:15 CEST–02:30 CEST"), ("Sun 31 Oct", "02:15 CET–02:30 CET")} <= cells.keys()


@pytest.mark.parametrize(
    "speeds", [[30.0, 46.0, *[47.9] * 21], [0.036, 0.072, 0.108], [0.3, 0.6, 0.7], [50.0], [0.0]]
)
def test_the_speed_histogram_and_figures_are_those_of_the_events(tmp_path, speeds):
    events = crossings(range(len(speeds)), speeds) + crossings([40], [speeds[0]], "out")
    report = write_report(tmp_path, ROAD, events, "2027-03-01T08:00", 60)
    own = {
        way: [float(e["speed_kmh"]) for e in report.events if e["direction"] == way.lower()]
        for way in ("In", "Out")
    }
    bars = [
        re.fullmatch(r"(.*) to under (.*) km/h: (\d+) (.*)", tip) for _, tip in report.bars if "km/h" in tip
    ]
    assert sum(int(bar[3]) for bar in bars) == len(events)
    for bar in bars:
        assert sum(float(bar[1]) <= speed < float(bar[2]) for speed in own[bar[4]]) == int(bar[3])
    rows = {row[0]: row[1:] for row in report.under("door")}
    for way, values in own.items():
        figures = np.mean(values), np.percentile(values, 85), max(values)
        assert list(map(float, rows[f"{way}, car"][1:])) == pytest.approx(figures, rel=0.002)


def test_speeds_that_are_mostly_missing_have_no_summary(tmp_path):
    events = crossings(range(4), [40.0, 40.0, None, None])
    report = write_report(tmp_path, ROAD, events, None, 60)
    assert ["In, car", "2 of 4", "", "", ""] in report.under("door") and "km/h:" not in str(report.bars)


def test_arms_give_every_movement_of_a_survey(tmp_path):
    vehicles = [one for one in junction.traffic(45, seed=1) if one.origin != one.goal]
    write_sequence(tmp_path / "in", junction.detections(vehicles, 10), junction.SIZE, 10)
    tables = f'[[camera]]\nname = "junction"\narms = {list(junction.ARMS)}\n{junction.LINES}'
    (tmp_path / "site.toml").write_text(tables)
    paths = tmp_path / "site.toml", tmp_path / "in", "--detections", tmp_path / "in", "-o", tmp_path / "out"
    assert main(["survey", *map(str, paths)]) == 0
    totals = Counter()
    for (_, row, title, subtitle, name), cell in Report(tmp_path / "out").by_interval():
        if row == "Total" and title.startswith("From") and name != "All":
            totals[title[5:], subtitle[3:], list(junction.SIZES)[int(name)]] = int(cell)
    assert len(totals) == 24 and +totals == Counter((one.origin, one.goal, one.kind) for one in vehicles)


def test_movements_that_were_never_all_tracked_at_once_have_no_peaks_by_day(tmp_path):
    """As in an area, where each shape is tracked while its own cameras are."""
    (tmp_path / "site.toml").write_text(CROSSROADS)
    place = load_site(tmp_path / "site.toml").camera[0]
    seen = {("line", name) for name in STREETS[:2]} | {("movement", f"{STREETS[0]} to {STREETS[1]}")}
    figures = Figures(Origin("pole7", 1_800_000_000, timezone.utc), 7200, [TrackedSpan(0, 7200, seen)])
    for event in traffic(2, 8):
        if (event.kind, event.name) in seen:
            figures.add(event)
    page = Chapter(place, figures, "", {}, []).html(900)
    assert f"<td>{STREETS[0]}, both ways (vehicles)</td>" in page and "by day" not in page
