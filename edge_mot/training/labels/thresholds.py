"""Each video's score threshold: from its scores alone or, given labelled frames, by SDTracker's search."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch.distributions import Normal

_PLAUSIBLE = (0.3, 0.6)
"""Scores of an empty scene split in two as well, and its stronger noise must not become objects."""

_RANGE = (0.15, 0.9)
_FIRST_MEAN, _DEVIATION = 0.5, 0.2
_ROUNDS, _SAMPLES, _UPDATES = 16, 16, 4
_CLIP, _STEP = 0.2, 0.01


def split_scores(scores: NDArray[np.float64]) -> float:
    """Otsu's threshold: the one that best parts the scores into a low group and a high one."""
    if len(scores) < 2:
        return _PLAUSIBLE[1]
    ordered = np.sort(scores)
    below, sums = np.arange(1, len(ordered)), ordered.cumsum()[:-1]
    above = len(ordered) - below
    best = (below * above * (sums / below - (ordered.sum() - sums) / above) ** 2).argmax()
    return round(float(ordered[best : best + 2].mean().clip(*_PLAUSIBLE)), 2)


def search_threshold(reward: Callable[[float], float]) -> float:
    """The best threshold that the policy tries, to two decimals. Of equals, the one nearest its mean."""
    mean, tried = learn_policy(reward := cache(reward))
    return max(sorted(tried), key=lambda threshold: (reward(threshold), -abs(threshold - mean)))


def learn_policy(reward: Callable[[float], float]) -> tuple[float, set[float]]:
    """By a clipped policy gradient (PPO): the mean of a truncated normal distribution, and all it tried."""
    random = torch.Generator().manual_seed(0)
    mean = torch.tensor(_FIRST_MEAN, requires_grad=True)
    tried = {_FIRST_MEAN}
    for _ in range(_ROUNDS):
        samples = torch.empty(_SAMPLES)
        torch.nn.init.trunc_normal_(samples, mean.item(), _DEVIATION, *_RANGE, generator=random)
        tried.update(thresholds := [round(sample, 2) for sample in samples.tolist()])
        rewards = torch.tensor([reward(threshold) for threshold in thresholds])
        advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-6)
        before = _log_density(samples, mean).detach()
        for _ in range(_UPDATES):
            ratios = (_log_density(samples, mean) - before).exp()
            gain = torch.minimum(ratios * advantages, ratios.clamp(1 - _CLIP, 1 + _CLIP) * advantages).mean()
            (slope,) = torch.autograd.grad(gain, mean)
            mean = (mean + _STEP * slope).clamp(*_RANGE).detach().requires_grad_()
    return mean.item(), tried


def _log_density(samples: torch.Tensor, mean: torch.Tensor) -> torch.Tensor:
    low, high = torch.special.ndtr((torch.tensor(_RANGE) - mean) / _DEVIATION)
    density: torch.Tensor = Normal(mean, _DEVIATION).log_prob(samples)  # type: ignore[no-untyped-call]
    return density - torch.log(high - low)
