"""When recordings began, from their paths and metadata alone: no file is made."""

import random
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from edge_mot import EdgeMotError
from edge_mot.core.intervals import local, parse_time
from edge_mot.offline.survey.given_starts import parse_zone
from edge_mot.offline.survey.recordings import Recording
from edge_mot.offline.survey.starts import with_times
from edge_mot.offline.survey.time_options import TimeOptions
from edge_mot.video.images import natural_key
from tests.offline.recorders import RECORDERS, draw_takes, named

PARIS = ZoneInfo("Europe/Paris")


def starts(names, seconds=10, start=None, created=None, zone=PARIS, **time_options):
    """Each name's start in Paris, in their order; or None, if they have no time."""
    found = [
        Recording(
            Path("/footage", name), name, seconds, 25, created=created and parse_time("", created[n], None)
        )
        for n, name in enumerate(names)
    ]
    found.sort(key=lambda one: [natural_key(Path(part)) for part in one.path.parts])
    timed, began = with_times(
        found, TimeOptions(zone, start and parse_time("", start, zone), **time_options), print
    )
    if timed[0].start_time is None:
        return None
    times = {one.fingerprint: local(one.start - timed[0].start + began, PARIS) for one in timed}
    return [f"{times[name]:%m-%d %H:%M:%S%z}"[:-2] for name in names]


def question(*arguments, **keys):
    with pytest.raises(EdgeMotError) as caught:
        starts(*arguments, **keys)
    return str(caught.value)


def check_draws(seeds):
    """Returns how often each recorder's files were answered, with no --start and with one."""
    answered = Counter()
    for seed in seeds:
        draw = random.Random(seed)
        usual = draw.choice([10, 60, 900, None])
        zone, takes = draw_takes(draw, [usual or draw.randrange(5, 600) for _ in range(draw.randrange(2, 9))])
        truth = [take.start.timestamp() for take in takes]
        for recorder in RECORDERS:
            found = [
                Recording(
                    Path("/footage", name),
                    str(take.number),
                    take.seconds,
                    25,
                    None,
                    made and made.timestamp(),
                )
                for take, (name, made) in zip(takes, named(recorder, takes).items(), strict=True)
            ]
            found.sort(key=lambda one: [natural_key(Path(part)) for part in one.path.parts])
            for start in (None, truth[0]):
                try:
                    timed, began = with_times(found, TimeOptions(zone, start), lambda _: None)
                except EdgeMotError as error:
                    assert "cannot tell when" in str(error), (seed, recorder)
                    continue
                got = [one.start - timed[0].start + began for one in timed if one.start_time]
                order = [int(one.fingerprint) for one in timed]
                assert (got, order) == (truth, sorted(order)), (seed, recorder, start)
                answered[recorder, start is not None] += 1
    return answered


def test_any_recorders_files_get_their_true_times_or_a_question():
    answered = check_draws(range(30))
    unknown = {"day of the year", "hexadecimal"}
    assert all(answered[recorder, True] >= 20 for recorder in RECORDERS.keys() - unknown)
    assert all(answered[recorder, False] == 30 for recorder in ("ISO in UTC", "epoch", "metadata alone"))


@pytest.mark.parametrize(
    "name",
    [
        "ch01_20270313080500.mp4",
        "NVR_ch1_main_20270313080500_20270313082000.dav",
        "2027-03-13/001/dav/08/08.05.00-08.20.00[R][0@0][0].dav",
        "RecM01_20270313_080500_081000_6731C80_1A2B3C.mp4",
        "Gate 2027-03-13 08-05-00.mkv",
        "cam2-2027-03-13T08:05.ts",
        "2027_0313_080500_001.MP4",
        "VID_20270313_080500123.mp4",
        "13.03.2027 08.05.00.avi",
        "03-13-2027_08-05-00.avi",
        "20270313T070500Z.mp4",
        "1804921500.mp4",
        "2027-03-13 08.05.00 AM.mp4",
        "2027-03-12T11.05.00 PM-0800.mp4",
        "20270313T070500+0000.mp4",
        "20270313_080500-0830.mp4",
        "2027-03-13T07:05:00.123456Z.mp4",
        "2027-03-12 23.05.00-0800.mp4",
        "3-13-2027, 9.05.00am GMT+2 - 3-13-2027, 9.20.00am GMT+2.mp4",
        "20270313T080500+01.mp4",
        "UTC_20270313_070500.mp4",
        "13 March 2027 8h05.mp4",
        "2027年3月13日 上午8时05分00秒.mp4",
        "export 2027-03-20 17.00.00/2027/03/13/cam/080500.mp4",
        "20270313/A270313_080500_081959.264",
    ],
)
def test_a_name_that_has_one_reading(name):
    assert starts([name]) == ["03-13 08:05:00+01"]


@pytest.mark.parametrize(
    "names",
    [
        ["00010000123000000.mp4"],
        ["MOT17-04.mp4", "MOT17-09.mp4"],
        ["part 12.mp4", "part 13.mp4"],
        ["20270301_0001.mp4", "20270301_0002.mp4"],
        ["2027-03-01/000001.mp4", "2027-03-01/000002.mp4"],
        ["job 2027-03-05 14.32.00/in/1.mp4", "job 2027-03-05 14.32.00/in/2.mp4"],
    ],
)
def test_numbers_are_no_times(names):
    assert starts(names) is None


def test_folders_by_the_hour_may_be_in_utc():
    names = ["2027-03-01/08/gate/40.00.mp4", "2027-03-01/08/gate/40.10.mp4", "2027-03-01/09/gate/05.00.mp4"]
    expected = ["03-01 09:40:00+01", "03-01 09:40:10+01", "03-01 10:05:00+01"]
    asked = question(names)
    assert "the site's, or UTC" in asked and "08:40:00 CET" in asked and "09:40:00 CET" in asked
    assert starts(names, zone=timezone.utc) == starts(names, recorder_zone=parse_zone("utc")) == expected
    assert starts(names, start="2027-03-01T09:40") == expected
    assert starts(names, created=[f"2027-{time}:00" for time in expected]) == expected


def test_am_and_pm():
    names = [f"Road - 3-21-2027, {time}.mp4" for time in ("11.00.00am", "12.00.00pm", "1.00.00pm")]
    assert starts(names) == [f"03-21 {hour}:00:00+01" for hour in (11, 12, 13)]
    assert "no am or pm" in question([name.replace("am.", ".").replace("pm.", ".") for name in names])


def test_numbered_parts_follow_each_other_and_two_cameras_do_not():
    names = [f"road[2027-03-01_08-00-00]-00{number}.mp4" for number in range(4)]
    assert starts(names) == [f"03-01 08:00:{tens}0+01" for tens in range(4)]
    for others in (names[:1] + names[2:], [f"20270301080000_{end}.mp4" for end in ("ch1", "ch2")]):
        assert "would be of the same time" in question(others)
    assert starts(names[2:], joined=True) is None


def test_chapters_go_by_recording_and_then_by_number():
    names = ["GH010007.MP4", "GH020007.MP4", "GH010008.MP4", "GH020008.MP4"]
    created = ["2027-03-01T07:00Z"] * 2 + ["2027-03-01T15:00Z"] * 2
    assert starts(names, created=created) == [
        f"03-01 {h}:00:{s}+01" for h in ("08", "16") for s in ("00", "10")
    ]
    assert "may be times, or may skip some files" in question(names)


def test_one_order_of_day_and_month_suits_the_whole_set():
    names = [f"{day}-2027 08.00.00.mp4" for day in ("05-01", "19-01", "01-02", "02-02")]
    expected = [f"{day} 08:00:00+01" for day in ("01-05", "01-19", "02-01", "02-02")]
    assert starts(names) == starts(names, start="2027-01-05T08:00") == expected
    asked = question(names[2:])
    assert "its day and its month" in asked and "%d-%m-%Y %H.%M.%S" in asked and "%m-%d-%Y" in asked
    assert (
        starts(names[2:], start="2027-02-01T08:00")
        == starts(names[2:], pattern="%d-%m-%Y %H.%M")
        == expected[2:]
    )


@pytest.mark.parametrize(
    "form",
    ["20271031_{clock}{twin}.mp4", "{number}_20271031_{clock}.mp4", "20271031_{clock}_{number:04}.mp4"],
)
@pytest.mark.parametrize("start", [None, "2027-10-31T01:40"])
def test_both_hours_at_the_end_of_summer_time(form, start):
    clocks = ["014000", *["020000", "022000", "024000"] * 2, "030000"]
    names = [form.format(clock=c, number=n, twin="(1)" * (3 < n < 7)) for n, c in enumerate(clocks)]
    expected = [f"10-31 {c[:2]}:{c[2:4]}:00+0{2 - (n > 3)}" for n, c in enumerate(clocks)]
    assert starts(names, start=start) == expected


def test_files_that_follow_each_other_show_which_hour_they_are_of():
    names = [
        f"20271031_{clock}.mp4" for clock in ("014000", "020500", "023000", "025500", "022000", "024500")
    ]
    assert [time[-3:] for time in starts([*names, "20271031_031000.mp4"], 1500)] == ["+02"] * 4 + ["+01"] * 3
    assert "summer time ended" in question(names)


def test_times_that_are_of_the_end_are_noticed():
    lengths = {"080100": 60, "080110": 10, "080310": 120, "080340": 30}
    found = [Recording(Path(f"/a/20270301_{end}.mp4"), end, seconds, 25) for end, seconds in lengths.items()]
    assert (
        with_times(found, TimeOptions(PARIS), print)[1] == datetime(2027, 3, 1, 8, tzinfo=PARIS).timestamp()
    )


@pytest.mark.parametrize(
    ("names", "pattern", "start"),
    [
        (["2027_060_080000.mp4", "2027_061_001500.mp4"], "%Y_%j_%H%M%S", None),
        (["2027-03-01/a/8am.mp4", "2027-03-02/b/12am15.mp4"], None, None),
        (["0301/0800.mp4", "0302/0015.mp4"], "%m%d/%H%M", "2027-03-01T08:00"),
        (["cam 8.00.00.mp4", "cam 0.15.00.mp4"], "%H.%M.%S", "2027-03-01T08:00"),
        (["080000010327.mp4", "001500020327.mp4"], "%H%M%S%d%m%y", None),
        (["y2027/d060/x/08h00 +0100.mp4", "y2027/d060/y/23h15 +0000.mp4"], "y%Y/d%j/*/%Hh%M %z", None),
    ],
)
def test_times_that_cannot_be_read_are_asked_about_and_a_pattern_reads_them(names, pattern, start):
    assert "cannot tell when" in question(names, start=start)
    if pattern:
        assert starts(names, pattern=pattern, start=start) == ["03-01 08:00:00+01", "03-02 00:15:00+01"]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("G4 3-13-2027, 2.05.00 GMT-5 - 3-13-2027, 2.20.00 GMT-5.mp4", "%m-%d-%Y, %H.%M.%S"),
        ("Gate.20270313_070500Z.mp4", "%Y%m%d_%H%M%S"),
        ("Gate.20270313_070500Z.mp4", "%Y%m%d_%H%M%SZ"),
        ("2027-03-13T07:05:00.123456Z.mp4", "%FT%H:%M"),
        ("070500_20270313Z.mp4", "%H%M%S_%Y%m%d"),
        ("2027_072_070500123Z.mp4", "%Y_%j_%H%M%S"),
        ("2027-03-12 11.05.00pm-0800.mp4", "%F %H.%M.%S"),
        ("2027-03-12 11.05.00pm-0800.mp4", "%F %I.%M.%S%p"),
        ("20270313_080500-0500.mp4", "%Y%m%d_%H%M%S-????"),
        ("1/27/03/13/08/05/00/1042-video.mp4", "%y/%m/%d/%H/%M/%S"),
        ("export 20270320_170000/20270313_080500123.mp4", "%Y%m%d_%H%M%S"),
    ],
)
def test_a_pattern_takes_whole_numbers_and_the_zone_or_pm_beside_them(name, pattern):
    assert starts([name], pattern=pattern) == ["03-13 08:05:00+01"]


def test_a_pattern_asks_about_another_zones_name_and_where_it_can_slide_along_folders():
    assert "says EST" in question(["20270313_080500 EST.mp4"], pattern="%Y%m%d_%H%M%S")
    names, pattern = (
        ["1/26/11/03/08/00/10/1042-video.mp4", "1/26/11/03/08/05/00/12-video.mp4"],
        "%y/%m/%d/%H/%M/%S",
    )
    assert starts(names[:1], pattern=pattern) == ["11-03 08:00:10+01"]
    assert "fits both" in question(names, pattern=pattern)
    assert starts(names, pattern=f"{pattern}/*-video")[1] == "11-03 08:05:00+01"


def test_six_digits_in_a_days_folder_may_number_the_files():
    numbers, eight = (104110, 104125, 104157), parse_time("", "2026-11-03T08:00", PARIS)
    assert "a time, or a number" in question([f"1/2026-11-03/{n}/{n}-video.mp4" for n in numbers])

    def changed_every(seconds):
        return [
            Recording(Path(f"/a/2026-11-03/{own}.mp4"), str(own), 10, 25, modified=eight + n * seconds)
            for n, own in enumerate(numbers)
        ]

    assert with_times(changed_every(1), TimeOptions(PARIS), print)[1] == eight + 2 * 3600 + 41 * 60 + 10
    with pytest.raises(EdgeMotError, match="a time, or a number"):
        with_times(changed_every(5 * 3600), TimeOptions(PARIS), print)


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("%Y%m%d", "time of day"),
        ("%Y %I", "needs %p"),
        ("%Q", "has %Q"),
        ("%H%M", "--start"),
        ("x%Y%H", "fits no"),
    ],
)
def test_a_wrong_pattern_is_named(pattern, words):
    assert words in question(["20270301_080000.mp4"], pattern=pattern)


@pytest.mark.parametrize(
    "text",
    [
        "file,start\nday1/a.mp4,2027-03-01 08:00:00\nday2/a.mp4,2027-03-13T09:30:00\n",
        '\ufeffGate\r\n\r\nStart;End;File\r\n01.03.2027 08:00;01.03.2027 09:00;"D:\\day1\\A.MP4"\r\n'
        "13.03.2027 09:30;13.03.2027 10:00;day2\\a\r\n;;\r\n",
        "day1/a.mp4,2027-03-01 02:00-0500\nday2/a.mp4,2027-03-13 03:30:00-05",
        "day1/a.mp4\t3/1/2027\t8:00 AM\nday2/a.mp4\t3/13/2027\t9:30 AM",
        "day1/a.mp4,2027-03-01T07:00Z\nday2/a.mp4,2027-03-13 00:30:00-08:00\nother.mp4,2027-03-14 00:00",
    ],
)
def test_a_csv_gives_the_starts(tmp_path, text):
    (table := tmp_path / "starts.csv").write_text(text)
    assert starts(["day1/a.mp4", "day2/a.mp4"], starts=table) == ["03-01 08:00:00+01", "03-13 09:30:00+01"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a.mp4,01/03/2027 08:00\nb.mp4,02/03/2027 08:00", "line 1: its day and its month"),
        ("a.mp4,2027-03-01 08:00\nb.mp4,noon", "line 2: 'noon'"),
        ("a.mp4,2027-03-01 08:00\nc.mp4,2027-03-01 09:00", "c.mp4 is not among"),
        ("a.mp4,2027-03-01 08:00", "b.mp4 has no row"),
        ("a.mp4,2027-10-31 02:30", "add the offset"),
        ("a.mp4,2027-03-01 08:00\nbee,2027-03-01 09:00", "line 2: bee is not among"),
        ("file,start", "no rows"),
    ],
)
def test_a_mistake_in_a_csv_is_named(tmp_path, text, words):
    (table := tmp_path / "starts.csv").write_text(text)
    assert words in question(["a.mp4", "b.mp4"], starts=table)


def test_a_csv_may_spell_a_name_with_other_accents_and_spaces(tmp_path):
    (table := tmp_path / "starts.csv").write_text("cafe\u0301\xa0b.mp4,2027-03-01 07:00")
    assert starts(["café b.mp4"], starts=table) == ["03-01 07:00:00+01"]


def test_a_csv_need_list_only_the_files_in_doubt(tmp_path):
    (table := tmp_path / "starts.csv").write_text("extra.mp4,2027-03-01 07:00")
    names = ["20270301_080000.mp4", "20270301_090000.mp4", "extra.mp4"]
    assert "extra.mp4 has no time" in question(names, start="2027-03-01T08:00")
    assert [time[6:8] for time in starts(names, starts=table)] == ["08", "09", "07"]
