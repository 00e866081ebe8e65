"""The tables of areas, headcounts and webhooks, and their mistakes."""

import datetime
from contextlib import nullcontext

import pytest

from edge_mot.config import ConfigError, load_site
from tests import shop

HOOK = '[[webhook]]\nurl = "https://example.org/hook"\n'


def load(folder, old="", new=""):
    assert old in shop.tables() + HOOK
    (folder / "site.toml").write_text((shop.tables() + HOOK).replace(old, new))
    return load_site(folder / "site.toml")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"left", "right"]', '"left", "rihgt"]', "no camera 'rihgt'; there are left, right"),
        ('["left", "right"]', "[]", "cameras: the list is empty"),
        (shop.ground("right"), "", r"camera\[right\].ground: area\[shop\] needs it.*edge-mot align"),
        (
            "[[5, 0.5], [11, 0.5], [11, 4.5], [5, 4.5]]",
            "[[0.5, 5], [0.5, 11], [4.5, 11], [4.5, 5]]",
            "mirror image",
        ),
        ('name = "shop"', 'name = "left"', "a camera has it too"),
        ('name = "inside"', 'name = "shop"', "a camera or an area has it too"),
        ('name = "till"', 'name = "visitors"', "every area has that zone"),
        (
            "metres = [[10.5, 0]",
            "points = [[10.5, 0]",
            "points: unknown key; an area's shapes lie on the ground",
        ),
        ("[[10.5, 0], [10.5, 5]]", "[[10500, 0], [10500, 5000]]", "give metres"),
        ('"shop/back"', '"back"', "no line 'back'.*left/front, shop/back"),
        ('"shop/back"', '"left/front"', "listed twice"),
        ('name = "inside"', 'name = "inside"\nreset = "3pm"', "24-hour clock"),
        ('name = "shop"', 'name = "shop"\narms = ["back", "side"]', "arms: there is no line or zone 'side'"),
        ('name = "shop"', 'name = "shop"\narms = ["back"]', "two lines or more"),
        ("url =", 'kinds = ["alarm"]\nurl =', "no event of the kind 'alarm'"),
        ("url =", 'headers = { "X-Key:" = "a" }\nurl =', "no header's name"),
    ],
)
def test_a_mistake_names_its_key_and_its_fix(tmp_path, old, new, words):
    with pytest.raises(ConfigError, match=words):
        load(tmp_path, old, new)


@pytest.mark.parametrize(
    ("top", "classes", "words"),
    [
        ('groups.vehicle = ["car", "bus"]', '["car"]', "counts 'car' as 'vehicle'"),
        ('detector.classes = ["car"]', '["person"]', "'left/front' counts none of them"),
        ('groups.vehicle = ["car", "bus"]', '["vehicle"]', None),
        ('groups.vehicle = ["car", "bus"]\ndetector.classes = ["car"]', '["Vehicle", "person"]', None),
    ],
)
def test_a_headcount_whose_doors_do_not_report_its_classes_is_refused(tmp_path, top, classes, words):
    (tmp_path / "site.toml").write_text(f"{top}\n{shop.tables()}classes = {classes}\n")
    with pytest.raises(ConfigError, match=words) if words else nullcontext():
        load_site(tmp_path / "site.toml")


@pytest.mark.parametrize("typed", ['"04:30"', '"4:30"', '" 4.30 "', '"04:30:00"', "04:30:00"])
def test_a_reset_is_read_as_people_type_it(tmp_path, typed):
    site = load(tmp_path, 'name = "inside"', f'name = "inside"\nreset = {typed}')
    assert site.headcount[0].reset == datetime.time(4, 30)


def test_kinds_are_read_as_people_type_them(tmp_path):
    assert load(tmp_path, "url =", 'kinds = "Alerts, line"\nurl =').webhook[0].kinds == ["alert", "line"]


def test_arms_give_every_movement_that_has_no_table(tmp_path):
    tables = (
        'arms = ["back", "till"]\n[[area.movement]]\nname = "paid"\nfrom = "till"\nto = "back"\n[[area.line]]'
    )
    assert [own.name for own in load(tmp_path, "[[area.line]]", tables).area[0].movements] == [
        "paid",
        "back to till",
    ]
