"""Delays and offsets are learnt, and a wrong ground is named."""

from functools import cache

import numpy as np
import pytest

from tests.areas.scenes import around, film, follow, wanderers

MOVERS = wanderers(5, 60)


@cache
def views(late):
    rigs = around(3, fps=5)
    rigs[1].late = late
    return film(rigs, MOVERS, 60)


def fits(late=0.0, ground_error=None, count=3, **keys):
    rigs = around(3, fps=5)
    rigs[1].ground_error, rigs[1].keys = ground_error, keys
    names = [rig.name for rig in rigs[:count]]
    return list(follow(rigs[:count], [v for v in views(late) if v.camera in names])[0].fits().values())


@pytest.mark.parametrize(("late", "keys"), [(0, {}), (0.25, {}), (0.5, {}), (0.5, {"delay": 0.4})])
def test_a_delay_is_learnt(late, keys):
    found = fits(late, **keys)
    assert [fit.delay for fit in found] == pytest.approx([0, late, 0], abs=0.08)
    assert [fit.problem for fit in found] == [None] * 3


def test_a_small_offset_is_learnt_and_is_no_problem():
    found = fits(ground_error=lambda metres: np.add(metres, (0.4, -0.3)))
    moves = np.subtract([fit.offset for fit in found], [fit.offset for fit in fits()])
    assert moves[1] - moves[[0, 2]].mean(axis=0) == pytest.approx((0.4, -0.3), abs=0.15)
    assert [fit.problem for fit in found] == [None] * 3


@pytest.mark.parametrize(
    "error",
    [
        lambda m: np.add(m, (1.5, 0)),
        lambda m: np.add(m, (0, 3)),
        lambda m: m[:, ::-1],
        lambda m: -m,
        lambda m: m * 3.28,
    ],
    ids=["1.5 m out", "3 m out", "x for y", "turned round", "in feet"],
)
def test_a_wrong_ground_is_named(error):
    assert [bool(fit.problem) for fit in fits(ground_error=error)] == [False, True, False]


def test_of_two_that_disagree_each_names_the_other():
    first, second = fits(ground_error=lambda metres: -metres, count=2)
    assert first.problem.endswith("c1")
    assert second.problem.endswith("c0")
