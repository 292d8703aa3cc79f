"""Telling real shifts from chance, among a thousand timings that are tested at once."""

import numpy as np

from stallmap.compare.samples import Estimate, Flags, Floats

# For each direction, so that many real gains cannot let a false regression in.
FALSE_DISCOVERY_RATE = 0.02


def real_rises(estimate: Estimate, size: Floats | float) -> Flags:
    """Which estimates rose by `size` or more, and not by chance.

    Each is weighed against the number of timings that chance alone would take as far, both in size
    and in standard errors. Steady timings never get there, so only the noisy ones count as tests.
    """
    p_values = np.where(estimate.shift >= size, estimate.chance_of(estimate.shift), np.nan)
    reach = np.sort(np.nan_to_num(estimate.chance_of(size)))
    steadier = np.searchsorted(reach, p_values)
    lookalikes = np.append(0, reach.cumsum())[steadier] + p_values * (len(reach) - steadier)
    return _discoveries(lookalikes)


def confirmed_rises(estimate: Estimate, margin: Floats | float) -> Flags:
    """Which estimates really rose, and among those, which clearly by more than the margin."""
    real = real_rises(estimate, margin)
    p_values = np.where(real, estimate.chance_of(estimate.shift - margin), np.nan)
    return _discoveries(p_values * real.sum())


def _discoveries(expected_by_chance: Floats) -> Flags:
    """Benjamini and Hochberg's step-up: the most results of which chance explains that share."""
    ordered = np.sort(expected_by_chance)
    passing = ordered[ordered <= FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1)]
    return np.asarray(expected_by_chance <= passing.max(initial=-1))
