"""What a change from the page does to the rest of the config."""

import json

import pytest

from edge_mot.config import ConfigError, load_site
from edge_mot.core.errors import EdgeMotError
from edge_mot.daemon.deployment import prepare_deployment
from edge_mot.daemon.editing import PageEdit, editable
from tests import shop

DOORS = 'doors = [\n  "left/front",  # the street\n  "shop/back",  # the yard\n]\n'


@pytest.fixture
def config(tmp_path):
    tables = shop.tables(dict.fromkeys(shop.CAMERAS, "rtsp://127.0.0.1:9/none"))
    tables = tables.replace('doors = ["left/front", "shop/back"]\n', DOORS)
    tables = tables.replace("[[area.line]]", "# By the bins.\n[[area.line]]")
    (path := tmp_path / "site.toml").write_text(
        f'state_dir = "state"\n[detector]\nmodel = "motion"\n{tables}'
    )
    return path


def save(config, kind, tables, origins):
    deployment = prepare_deployment(config, None)
    place = getattr(deployment.site, kind)[0]
    body = editable(place) | {kind: place.name, "origins": origins}
    body["tables"] |= tables
    return PageEdit.parse(json.dumps(body).encode()).save(deployment, config, ["person"]).site


def test_a_door_that_is_renamed_and_moved_is_still_a_door(config):
    before, line = config.read_text(), {"name": "rear", "metres": [[10.25, 0], [10.25, 5]]}
    site = save(config, "area", {"line": [line]}, {"line": [0]})
    assert site.headcount[0].doors == ["left/front", "shop/rear"] and site.area == load_site(config).area
    assert config.read_text() == before.replace('back"', 'rear"').replace("[10.5,", "[10.25,")


def test_a_door_that_is_removed_leaves_the_headcount_unless_it_is_the_last(config):
    other = {"name": "other", "points": [[0.5, 0.0], [0.5, 1.0]]}
    assert save(config, "camera", {"line": [other]}, {"line": [None]}).headcount[0].doors == ["shop/back"]
    assert 'doors = [\n  "shop/back",  # the yard\n]' in config.read_text()
    with pytest.raises(ConfigError, match="“inside” would have no door left"):
        save(config, "area", {"line": []}, {"line": []})


def test_no_door_is_dropped_on_a_guess(config):
    with pytest.raises(ConfigError, match="there is no line 'shop/back'"):
        save(config, "area", {"line": [{"name": "rear", "metres": [[10.5, 0], [10.5, 5]]}]}, {})


@pytest.mark.parametrize(
    "origins", [{"line": [1]}, {"line": [-1]}, {"line": []}, {"line": ["0"]}, {"x": [0]}, 7]
)
def test_origins_that_fit_nothing_are_refused(config, origins):
    before = config.read_text()
    with pytest.raises(EdgeMotError, match=r"origins|send JSON"):
        save(config, "area", {"zone": []}, origins)
    assert config.read_text() == before
