"""Floors on real scenes, well below the scores: one switch in a crowd moves those by several points."""

import pytest

from tests.areas.recorded import score


@pytest.mark.parametrize(
    ("scene", "floor"),
    [("cmc1", 95), ("cmc2", 75), ("cmc2, FairMOT", 90), ("wildtrack-simulated", 86), ("junction", 78)],
)
def test_identities_are_kept_and_no_ground_is_called_wrong(shared, scene, floor):
    scores, fits = score(shared, scene)
    assert scores["IDF1"] > floor
    assert [fit.problem for fit in fits.values()] == [None] * len(fits)
