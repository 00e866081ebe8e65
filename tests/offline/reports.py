"""Reports of made-up traffic that lasts for days, and the reading of a report's tables."""

import csv
import subprocess
from contextlib import closing
from datetime import datetime
from html.parser import HTMLParser
from zoneinfo import ZoneInfo

import numpy as np

from edge_mot.config import load_site
from edge_mot.core.event import Event, round_speed
from edge_mot.offline.survey.database import SurveyDatabase
from edge_mot.offline.survey.report.figures import Figures
from edge_mot.offline.survey.report.page import Chapter
from edge_mot.offline.survey.results import write_results
from edge_mot.offline.survey.timeline import SurveyTimeline, UntrackedSpan
from edge_mot.offline.survey.tracked_time import camera_spans
from edge_mot.outputs.store.schema import connect
from edge_mot.outputs.tables import Origin
from tests.analytics import junction
from tests.rtsp import program

STREETS = (
    "Avenue du Maréchal de Lattre de Tassigny",
    "Kurfürstendammseitenstraße (east)",
    "Martin Luther King Junior Boulevard",
    "Old Northamptonshire Road",
)
CLASSES = {"car": 0.72, "truck": 0.1, "bus": 0.04, "motorcycle": 0.04, "bicycle": 0.06, "person": 0.04}
LINES = junction.line_tables(
    {name: junction.gate(arm) for name, arm in zip(STREETS, junction.ARMS, strict=True)}
)
CROSSROADS = f'[[camera]]\nname = "junction"\narms = {list(STREETS)}\n{junction.GROUND}{LINES}'


def traffic(hours, first_hour, busiest=600, seed=0):
    """The events of trips through the crossroads, with a rush in the morning and another in the evening."""
    random = np.random.default_rng(seed)
    times = np.sort(random.uniform(0, hours * 3600 - 5, round(hours * busiest)))
    hour = (times / 3600 + first_hour) % 24
    rush = 0.15 + 0.7 * np.exp(-(((hour - 8.3) / 1.5) ** 2)) + 0.85 * np.exp(-(((hour - 17.4) / 2) ** 2))
    for number, time in enumerate(times[random.random(len(times)) < rush].tolist(), 1):
        origin, goal = (STREETS[n] for n in random.permutation(4)[:2])
        name = str(random.choice(list(CLASSES), p=list(CLASSES.values())))
        first, second = (round_speed(abs(random.normal(mean, 6))) for mean in (36, 45))
        yield Event("junction", time, "line", origin, "in", name, number, speed_kmh=first)
        yield Event("junction", time + 3, "line", goal, "out", name, number, speed_kmh=second)
        yield Event("junction", time + 3, "movement", f"{origin} to {goal}", "in", name, number, dwell=3.0)


def write_report(folder, tables, events, start, seconds, gaps=(), step=900, maps=lambda site: ""):
    """A survey's files, as if it had counted these events. `start` is a time in Paris."""
    (folder / "site.toml").write_text(f'timezone = "Europe/Paris"\n{tables}')
    site, zone = load_site(folder / "site.toml"), ZoneInfo("Europe/Paris")
    origin = Origin("pole7", start and datetime.fromisoformat(start).replace(tzinfo=zone).timestamp(), zone)
    timeline = SurveyTimeline([], [UntrackedSpan(*gap, "there is no recording") for gap in gaps], seconds)
    tracked = camera_spans(site, site.camera[0], timeline)
    (folder / "count.sqlite").unlink(missing_ok=True)
    with closing(connect(folder / "count.sqlite", create=True)) as connection:
        database = SurveyDatabase(connection, site, origin.start, seconds)
        for event in events:
            database.add([event] * (not any(first <= event.time < last for first, last in gaps)))
        database.note_tracked(site.camera[0].name, tracked)
        chapter = Chapter(
            site.camera[0], Figures(origin, seconds, tracked), maps(site), {}, timeline.untracked
        )
        write_results(folder, site, database, [chapter], origin, step)
    return Report(folder)


class Report(HTMLParser):
    """The tables of a survey's report, as lists of rows in which a wide cell is repeated; and its events."""

    def __init__(self, folder):
        super().__init__()
        self.path, self.events = folder / "report.html", read_csv(folder / "events.csv")
        self.tables, self.bars, self.words = [], [], ""
        """Each table has the heading above it, and its rows."""
        self._heading, self._text, self._span = "", "", 1
        self.feed(self.path.read_text())

    def handle_starttag(self, tag, attributes):
        if tag == "table":
            self.tables.append((self._heading, []))
        elif tag == "tr":
            self.tables[-1][1].append([])
        elif tag != "span":
            self._text, self._span = "", int(dict(attributes).get("colspan", 1))

    def handle_data(self, data):
        self._text += data

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.tables[-1][1][-1] += [self._text] * self._span
        elif tag in ("h1", "h2", "h3"):
            self._heading = self._text
        elif tag == "title" and self._text:
            self.bars.append((self._heading, self._text))
        elif tag in ("p", "li"):
            self.words += f"{self._text}\n"

    def under(self, heading):
        """The rows of the tables under a heading, without their headers."""
        return [row for own, rows in self.tables if own == heading for row in rows[1:]]

    def by_interval(self):
        """Each cell of the counts by interval: its day, interval, title, subtitle and class; and its text."""
        for heading, (titles, *rows) in self.tables:
            if heading == "Counts by interval" and titles[-1] == "Tracked":
                for row in rows[2:]:
                    for *what, cell in zip(titles[1:-1], rows[0], rows[1], row[1:-1], strict=True):
                        yield (titles[0], row[0], *what), cell


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def print_to_pdf(page, pdf):
    flags = "--headless=new --no-sandbox --disable-gpu --disable-background-networking --no-pdf-header-footer"
    offline = "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"
    files = f"--user-data-dir={pdf.with_suffix('.profile')}", f"--print-to-pdf={pdf}", page.as_uri()
    subprocess.run([program("chromium"), *flags.split(), *offline, *files], check=True, capture_output=True)
    return pdf


def write_sequence(folder, frames, size, fps):
    """A MOTChallenge folder with no pixels, from each frame's N×6 detections."""
    (folder / "det").mkdir(parents=True)
    frames = list(frames)
    rows = [
        (n, -1, *row[:2], *row[2:4] - row[:2], *row[4:]) for n, own in enumerate(frames, 1) for row in own
    ]
    np.savetxt(folder / "det/det.txt", rows, "%.7g", ",")
    keys = f"frameRate={fps}\nseqLength={len(frames)}\nimWidth={size[0]}\nimHeight={size[1]}\n"
    (folder / "seqinfo.ini").write_text(f"[Sequence]\n{keys}")
