"""The search for the highest rate at which a Server run is VALID."""

from __future__ import annotations

from collections.abc import Callable

FIRST_SHARE = 0.7  # of the capacity: queues grow without bound as the load nears all of it
GROWTH = 1.3
PRECISION = 1.04
LOWEST_SHARE = 1 / 50
MOST_STEPS = 30


def highest_valid_rate(is_valid: Callable[[float], bool], capacity: float) -> float | None:
    """Within PRECISION below the true limit, or None if even a light load is INVALID.

    `capacity` is an estimate of the samples a second at full load, and need not be a good one.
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
