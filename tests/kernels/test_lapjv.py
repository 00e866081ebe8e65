import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from edge_mot.kernels import lapjv

seeds, sides = st.integers(0, 2**32 - 1), st.integers(0, 25)


def matrix(seed, rows, columns, kind):
    random = np.random.default_rng(seed)
    if kind == "ties":
        return random.integers(0, 3, (rows, columns)).astype(float)
    if kind == "products":  # Every row wants the same columns, which makes for long augmenting paths.
        return np.outer(random.random(rows), random.random(columns))
    return random.normal(size=(rows, columns))


kinds = st.sampled_from(["normal", "ties", "products"])


def checked(cost, limit=np.inf):
    rows, columns = lapjv(cost, limit)
    assert (np.diff(rows) > 0).all()
    assert len(set(columns)) == len(columns) == len(rows)
    assert (cost[rows, columns] < limit).all()
    return cost[rows, columns]


@settings(max_examples=400)
@given(seeds, sides, sides, kinds)
def test_costs_what_scipy_does(seed, rows, columns, kind):
    cost = matrix(seed, rows, columns, kind)
    chosen = checked(cost)
    assert len(chosen) == min(rows, columns)
    assert chosen.sum() == pytest.approx(cost[linear_sum_assignment(cost)].sum(), abs=1e-9)


@settings(max_examples=400)
@given(seeds, sides, sides, kinds, st.floats(-2, 3))
def test_a_limit_is_the_cost_of_staying_unmatched(seed, rows, columns, kind, limit):
    cost = matrix(seed, rows, columns, kind)
    gains = np.minimum(cost - limit, 0)
    assert (checked(cost, limit) - limit).sum() == pytest.approx(
        gains[linear_sum_assignment(gains)].sum(), abs=1e-9
    )


@settings(max_examples=200)
@given(seeds, sides, sides, st.floats(0, 1))
def test_forbidden_pairs_leave_the_largest_cheapest_matching(seed, rows, columns, share):
    cost = matrix(seed, rows, columns, "normal")
    forbidden = np.random.default_rng(seed + 1).random(cost.shape) < share
    padded = np.where(forbidden, 1e4, cost)
    best = padded[linear_sum_assignment(padded)]
    chosen = checked(np.where(forbidden, np.nan if seed % 2 else np.inf, cost))
    assert len(chosen) == (best < 1e4).sum()
    assert chosen.sum() == pytest.approx(best[best < 1e4].sum(), abs=1e-7)


@settings(max_examples=300)
@given(seeds, sides, sides)
def test_wild_costs_end_with_a_largest_matching(seed, rows, columns):
    cost = np.random.default_rng(seed).choice([0.1, 0.1, 0.2, 1e18, np.inf, np.nan], (rows, columns))
    barred = ~np.isfinite(cost)
    assert len(checked(cost)) == (~barred[linear_sum_assignment(barred)]).sum()


def test_a_large_dense_problem():
    cost = matrix(0, 300, 280, "products")
    assert checked(cost).sum() == pytest.approx(cost[linear_sum_assignment(cost)].sum())


@pytest.mark.parametrize(
    ("cost", "limit", "words"),
    [([1, 2], np.inf, "N×M"), ([[-np.inf]], np.inf, "magnitude"), ([[1]], np.nan, "cost_limit")],
)
def test_refusals(cost, limit, words):
    with pytest.raises(ValueError, match=words):
        lapjv(cost, limit)
