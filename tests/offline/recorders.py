"""One set of recordings, as many recorders would name it."""

from datetime import datetime, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

ZONES = ("UTC", "Europe/Paris", "America/Los_Angeles", "Australia/Sydney", "Asia/Kolkata", "Europe/London")


class Take(NamedTuple):
    """A file, as it truly was."""

    start: datetime
    seconds: float
    number: int
    session: int
    """It rises after each gap."""
    part: int
    began: datetime
    """When its session did."""

    @property
    def utc(self):
        return self.start.astimezone(timezone.utc)

    @property
    def end(self):
        return (self.utc + timedelta(seconds=self.seconds)).astimezone(self.start.tzinfo)


def _twelve(moment):
    return f"{moment.month}-{moment.day}-{moment.year}, {moment:%-I.%M.%S}{moment:%p}".lower()


# Each gives a file's path, or that and the time in its metadata.
RECORDERS = {
    "packed": lambda t: f"ch01_{t.start:%Y%m%d%H%M%S}",
    "start and end": lambda t: f"NVR_ch1_main_{t.start:%Y%m%d%H%M%S}_{t.end:%Y%m%d%H%M%S}",
    "folder a day": lambda t: f"{t.start:%Y-%m-%d/001/dav/%H/%H.%M.%S}-{t.end:%H.%M.%S}[R][0@0][0]",
    "store in UTC": lambda t: f"{t.utc:%Y-%m-%d/%H/gate/%M.%S}",
    "store with metadata": lambda t: (f"{t.utc:%Y-%m-%d/%H/cam2/%M.%S}", t.utc),
    "store in local time": lambda t: f"{t.start:%YY%mM%dD%HH/%MM%SS}",
    "twelve hours": lambda t: f"Road - {_twelve(t.start)}",
    "day first": lambda t: f"{t.start:%d-%m-%Y %H.%M.%S}",
    "month first": lambda t: f"cam 2 {t.start:%m-%d-%Y_%H-%M-%S}",
    "short year": lambda t: f"{t.start:%y%m%d_%H%M%S}_{t.number + 1:03}F",
    "short year last": lambda t: f"{t.start:%d.%m.%y %H.%M.%S}",
    "month's name": lambda t: f"Gate {t.start:%b %-d, %Y at %-I.%M.%S %p}",
    "clock first": lambda t: f"{t.start:%H-%M-%S_%d-%m-%Y}",
    "ISO in UTC": lambda t: f"{t.utc:%Y-%m-%dT%H:%M:%S.%f}Z",
    "offset": lambda t: f"{t.start:%Y-%m-%d %H.%M.%S%z}",
    "zone's name": lambda t: f"{t.start:%Y%m%d_%H%M%S_%Z}",
    "epoch": lambda t: f"{t.start:%Y%m%d%H/%MM%SS}_{t.utc.timestamp():.0f}",
    "milliseconds": lambda t: f"rec_{t.utc.timestamp() * 1000:.0f}",
    "numbered first": lambda t: f"{t.number + 7:04}-{t.start:%Y%m%d%H%M%S}",
    "segments": lambda t: f"road[{t.began:%Y-%m-%d_%H-%M-%S}]-{t.part:03}",
    "chapters": lambda t: (f"GH{t.part + 1:02}{t.session + 7:04}", t.began),
    "chapters in a day's folder": lambda t: (f"{t.began:%F}/GH{t.part + 1:02}{t.session + 7:04}", t.began),
    "numbers in a day's folder": lambda t: (f"{t.start:%F}/IMG_{3 * t.number + 1204}", t.utc),
    "clock in a day's folder": lambda t: f"{t.start:%Y/%m/%d/gate/%H%M%S}",
    "short offset": lambda t: f"{t.start:%Y%m%dT%H%M%S%z}".removesuffix("00"),
    "metadata alone": lambda t: (f"MVI_{t.number + 1234}", t.utc),
    "UTC, unmarked": lambda t: (f"{t.utc:%Y%m%d_%H%M%S}", t.utc),
    "local metadata": lambda t: (f"VID_{t.start:%Y%m%d_%H%M%S}", t.start.replace(tzinfo=timezone.utc)),
    "day of the year": lambda t: f"{t.start:%Y_%j_%H%M%S}",
    "hexadecimal": lambda t: f"{int(t.utc.timestamp()):08X}",
}


def draw_takes(random, lengths):
    """With gaps. Half of the sets are near a change of the clock, and a quarter near midnight or noon."""
    zone = ZoneInfo(random.choice(ZONES))
    hours = [datetime(2027, 1, 1, tzinfo=timezone.utc) + timedelta(hours=n) for n in range(0, 8760, 12)]
    moment = random.choice(hours) + timedelta(seconds=random.randrange(43_200))
    changes = [
        hour
        for hour in hours
        if hour.astimezone(zone).utcoffset() != (hour + timedelta(hours=12)).astimezone(zone).utcoffset()
    ]
    if changes and random.random() < 0.5:
        moment = before = random.choice(changes)
        while moment.astimezone(zone).utcoffset() == before.astimezone(zone).utcoffset():
            moment += timedelta(hours=1)
        moment -= timedelta(minutes=random.choice([10, 30, 60, 75, 90]))
    elif random.random() < 0.5:
        moment = (
            moment.astimezone(zone).replace(hour=random.choice([11, 23]), minute=45).astimezone(timezone.utc)
        )
    takes, session, part, began = [], 0, 0, moment
    for number, seconds in enumerate(lengths):
        takes.append(Take(moment.astimezone(zone), seconds, number, session, part, began.astimezone(zone)))
        step = random.choice([0, 0, 0, 10, 900 - seconds % 900, 1800 - seconds % 900, 3600, 86_400])
        moment, part = moment + timedelta(seconds=seconds + step), part + 1
        if step:
            session, part, began = session + 1, 0, moment
    return zone, takes


def named(recorder, takes):
    """Each take's path, and its metadata's time or None. A name that is taken gets a (1)."""
    files = {}
    for take in takes:
        own = RECORDERS[recorder](take)
        name, created = own if isinstance(own, tuple) else (own, None)
        files[f"{name}{'(1)' * (f'{name}.mp4' in files)}.mp4"] = created
    return files
