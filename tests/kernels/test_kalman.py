import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from edge_mot.kernels import kalman_predict, kalman_update

seeds = st.integers(0, 2**32 - 1)


def random_filters(seed):
    """Means as 3×4×2, and covariances as 3×4×2×2."""
    random = np.random.default_rng(seed)
    roots = random.normal(size=(3, 4, 2, 2))
    return random.normal(0, 50, (3, 4, 2)), roots @ roots.swapaxes(2, 3), random


def packed(mean, covariance):
    return np.stack(
        [mean[..., 0], mean[..., 1], covariance[..., 0, 0], covariance[..., 0, 1], covariance[..., 1, 1]], 1
    )


@given(seeds, st.floats(0, 2), st.sampled_from([0.3, 3, 1500, np.inf]))
def test_predict_is_van_loans_discretisation(seed, dt, memory):
    mean, covariance, random = random_filters(seed)
    noise = random.uniform(0, 9, (3, 4))
    drift = np.array([[0, 1], [0, -1 / memory]])
    both = expm(dt * np.block([[-drift, np.diag([0, 1])], [np.zeros((2, 2)), drift.T]]))
    step = both[2:, 2:].T
    expected = packed(
        mean @ step.T, step @ covariance @ step.T + noise[..., None, None] * (step @ both[:2, 2:])
    )
    np.testing.assert_allclose(
        kalman_predict(packed(mean, covariance), dt, noise, memory), expected, 1e-6, 1e-9
    )


@given(seeds)
def test_update_is_the_matrix_form(seed):
    mean, covariance, random = random_filters(seed)
    measured, variance = random.normal(0, 50, (3, 4)), random.uniform(0.1, 9, (3, 4))
    gain = covariance[..., 0] / (covariance[..., 0, 0] + variance)[..., None]
    expected = packed(
        mean + gain * (measured - mean[..., 0])[..., None],
        covariance - gain[..., None] * covariance[..., None, 0, :],
    )
    np.testing.assert_allclose(
        kalman_update(packed(mean, covariance), measured, variance), expected, atol=1e-9
    )


def test_refusals():
    states = np.ones((1, 5, 4))
    with pytest.raises(ValueError, match="N×5×4"):
        kalman_predict(np.ones((1, 8)), 1, 1)
    with pytest.raises(ValueError, match="dt"):
        kalman_predict(states, -1, 1)
    with pytest.raises(ValueError, match="variance"):
        kalman_update(states, np.ones((1, 4)), 0)
