"""Searches for the highest rate at which a Server run is VALID."""

from __future__ import annotations

from collections.abc import Callable

FIRST_SHARE = 0.7  # of the capacity; near full load, queues grow without bound
GROWTH = 1.3
PRECISION = 1.04
LOWEST_SHARE = 1 / 50
MOST_STEPS = 30


def highest_valid_rate(is_valid: Callable[[float], bool], capacity: float) -> float | None:
    """Return a VALID rate within PRECISION of the limit, or None if a light load is INVALID.

    `capacity` is a rough estimate of the samples a second at full load.
    """
    good: float | None = None
    bad: float | None = None
    rate = capacity * FIRST_SHARE
    for _ in range(MOST_STEPS):
        rate = float(f"{rate:.4g}")
        if is_valid(rate):
            good = rate
        else:
            bad = rate
        if good is None:
            rate /= 2
            if rate < capacity * LOWEST_SHARE:
                break
        elif bad is None:
            rate *= GROWTH
        elif bad / good > PRECISION:
            rate = (good * bad) ** 0.5
        else:
            break
    return good
