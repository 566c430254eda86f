"""What a count of crashes in a number of runs says about the true rate, at 95% confidence."""

from __future__ import annotations

import math

_ALPHA = 0.05


def rate_ruled_out(runs: int) -> float:
    """Return the lowest crash rate that `runs` clean runs rule out: about 3 / runs."""
    return 1.0 - math.pow(_ALPHA, 1 / runs) if runs > 0 else 1.0


def rate_interval(count: int, runs: int) -> tuple[float, float]:
    """Return the exact (Clopper-Pearson) interval, which stays honest for few runs."""
    return _lower_bound(count, runs), 1.0 - _lower_bound(runs - count, runs)


def _lower_bound(count: int, runs: int) -> float:
    if count <= 0:
        return 0.0
    low, high = 0.0, 1.0
    for _ in range(40):
        rate = (low + high) / 2
        low, high = (rate, high) if _at_least(count, runs, rate) < _ALPHA / 2 else (low, rate)
    return low


def _at_least(count: int, runs: int, rate: float) -> float:
    ways, hit, miss = math.lgamma(runs + 1), math.log(rate), math.log1p(-rate)
    return sum(
        math.exp(
            ways - math.lgamma(k + 1) - math.lgamma(runs - k + 1) + k * hit + (runs - k) * miss
        )
        for k in range(count, runs + 1)
    )
