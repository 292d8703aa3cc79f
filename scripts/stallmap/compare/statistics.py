"""Estimates with the process as the unit of evidence.

A value is the logarithm of a cost, so a shift is a log ratio, and positive means slower.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from stallmap.compare.rows import Arrays, Floats, Integers, mean, median, median_of_own

# The shares left out at the low end and the high. A busy host slows whole processes and speeds
# few up, so a side's slower half goes. In a ratio of two turns the noise has either sign.
SLOWEST = (0.1, 0.5)
BOTH_ENDS = (0.25, 0.25)
EXTREMES = (0.1, 0.1)
# Timers tick, so equal values do not mean that there is no uncertainty.
SMALLEST_ERROR = 0.001
# What the typical variance of a column is worth to one of its cases, in degrees of freedom.
BORROWED_FREEDOM, FEWEST_TO_BORROW = 6, 5
DEVIATIONS_PER_MAD = 1.4826


@dataclass(frozen=True)
class Estimate(Arrays):
    """With too few processes, the variance is NaN."""

    value: Floats
    variance: Floats
    freedom: Floats

    def minus(self, other: Self) -> Self:
        """The difference of independent estimates, with Welch's degrees of freedom."""
        variance = self.variance + other.variance
        parts = self.variance**2 / self.freedom + other.variance**2 / other.freedom
        return type(self)(self.value - other.value, variance, variance**2 / parts)

    def reach(self, confidence: float = 0.975) -> Floats:
        """How far the truth may lie to one side. By default, half of the 95% interval."""
        # The quantile is slow to compute, and in tenths there are few to compute.
        freedoms, at = np.unique(np.floor(10 * self.freedom) / 10, return_inverse=True)
        return np.asarray(special.stdtrit(freedoms, confidence)[at] * np.sqrt(self.variance))

    def chance_of(self, error: Floats | float) -> Floats:
        """How often chance alone raises the estimate by this much. NaN where that is unknown."""
        return np.asarray(special.stdtr(self.freedom, -error / np.sqrt(self.variance)))


def trimmed_mean(values: Floats, shares: tuple[float, float]) -> Estimate:
    """Yuen's estimate for each row of rows x processes x turns. Trimming leaves two values.

    Single turns are trimmed, since a hiccup spoils a turn and not its process. The variance comes
    from each process's sum, so turns that share a process's luck are no independent evidence.
    """
    ordered = np.sort(values.reshape(len(values), math.prod(values.shape[1:])), -1)
    count = np.isfinite(ordered).sum(-1, keepdims=True)
    low, high = ((count * share + 1e-9).astype(int) for share in shares)
    high = np.clip(high, 0, np.maximum(count - 2, 0))
    rank = np.arange(ordered.shape[-1])
    centre = mean(np.where((rank >= low) & (rank < count - high), ordered, np.nan))
    lowest, highest = (np.take_along_axis(ordered, at, -1) for at in (low, count - high - 1))
    middle = mean(np.clip(ordered, lowest, highest))[:, None, None]
    sums = np.nansum(np.clip(values, lowest[..., None], highest[..., None]) - middle, -1)
    processes = np.isfinite(values).any(-1).sum(-1)
    kept = np.where(processes >= 2, (count - low - high)[:, 0], np.nan)
    witnesses = np.minimum(kept, processes)
    variance = (sums**2).sum(-1) / kept**2 * witnesses / (witnesses - 1)
    return Estimate(centre, variance + SMALLEST_ERROR**2, witnesses - 1)


def moderated(estimate: Estimate, groups: Integers) -> Estimate:
    """Raises each variance towards that of its group, so that a few processes go further.

    A timing that looks far steadier than its like was probably lucky. One that looks far noisier
    may have two modes, so no variance is lowered.
    """
    _, at, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    borrowed = np.where(sizes[at] >= FEWEST_TO_BORROW, BORROWED_FREEDOM, 0)
    freedom = estimate.freedom + borrowed
    # The median of sample variances lies below the true one, by Wilson and Hilferty's factor.
    typical = median_of_own(groups, estimate.variance / (1 - 2 / (9 * estimate.freedom)) ** 3)
    shared = (borrowed * typical + estimate.freedom * estimate.variance) / freedom
    return Estimate(estimate.value, np.maximum(shared, estimate.variance), freedom)


def median_of_runs(runs: Estimate) -> tuple[Estimate, Floats]:
    """From matrices of rows x runs: the median run, and the deviation between the runs."""
    value, count = median(runs.value), np.isfinite(runs.value).sum(1)
    scatter = DEVIATIONS_PER_MAD * median(np.abs(runs.value - value[:, None]))
    variance = np.maximum(median(runs.variance), scatter**2) / np.maximum(count / (math.pi / 2), 1)
    return Estimate(value, variance, median(runs.freedom) + count - 1), scatter
