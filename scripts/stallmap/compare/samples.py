"""Estimates of how far timings shifted, with the process as the unit of evidence.

A value here is the logarithm of a cost, so a shift is a log ratio and positive means slower.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

# The shares left out at the low end and the high. A busy host slows whole processes and speeds
# none up, so a side's slowest go. In a difference of two sides the noise has either sign.
SLOWEST = (0.0, 0.4)
BOTH_ENDS = (0.1, 0.1)
# Where the host slows no process, or every one, trimming loses evidence. One hiccup still goes.
TRIMS = (SLOWEST, (0.0, 0.2), (0.0, 0.1))
FEWEST_TO_CHOOSE_TRIM = 8
FEWEST_PROCESSES = 3
# Timers tick, so ten equal values do not mean that there is no uncertainty.
SMALLEST_ERROR = 0.001
FAR_TAIL = 1e-4
# Always taking the sharper of two estimates would reward whichever was lucky.
CLEARLY_SHARPER = 0.75


@dataclass(frozen=True)
class Estimate:
    shift: Floats
    variance: Floats
    freedom: Floats

    @classmethod
    def unknown(cls, size: int) -> Self:
        return cls(*np.full((3, size), np.nan))

    def __getitem__(self, rows: Rows | Flags) -> Self:
        return type(self)(self.shift[rows], self.variance[rows], self.freedom[rows])

    def __setitem__(self, rows: Rows | Flags, part: Self) -> None:
        self.shift[rows], self.variance[rows] = part.shift, part.variance
        self.freedom[rows] = part.freedom

    @property
    def error(self) -> Floats:
        return np.sqrt(self.variance)

    def reach(self, tail: float) -> Floats:
        """The error that chance exceeds, in one direction, with this probability."""
        return np.asarray(-special.stdtrit(self.freedom, tail) * self.error)

    def interval(self) -> tuple[Floats, Floats]:
        """The 95% confidence interval."""
        return self.shift - self.reach(0.025), self.shift + self.reach(0.025)

    def p_beyond(self, margin: Floats | float) -> Floats:
        """Two-sided p-value of the hypothesis that the true shift lies within the margin."""
        excess = (np.abs(self.shift) - margin) / self.error
        return np.asarray(np.minimum(1, 2 * special.stdtr(self.freedom, -excess)))


@dataclass(frozen=True)
class RunSpread:
    variance: Floats  # Of one run's level around its side's.
    freedom: Floats
    weight: Floats  # What that variance is multiplied by in the variance of a shift.


def median(values: Floats, axis: int) -> Floats:
    """As `nanmedian`, but quick, and quiet about a slice that has no values."""
    ordered = np.sort(values, axis)
    count = np.isfinite(values).sum(axis, keepdims=True)
    middle = [np.take_along_axis(ordered, at, axis) for at in ((count - 1) // 2, count // 2)]
    return np.squeeze((middle[0] + middle[1]) / 2, axis)


def mean(values: Floats, axis: int) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis) / np.isfinite(values).sum(axis))


def trimmed_mean(values: Floats, shares: tuple[float, float]) -> Estimate:
    """Yuen's estimate over the last axis. With too few values the variance is NaN."""
    ordered = np.sort(values, -1)
    count = np.isfinite(values).sum(-1, keepdims=True)
    low, high = (np.round(count * share - 0.25).astype(int) for share in shares)
    rank = np.arange(values.shape[-1])
    centre = mean(np.where((rank >= low) & (rank < count - high), ordered, np.nan), -1)
    lowest, highest = (np.take_along_axis(ordered, at, -1) for at in (low, count - high - 1))
    winsorized = np.clip(ordered, lowest, highest)
    squares = np.nansum((winsorized - mean(winsorized, -1)[..., None]) ** 2, -1)
    kept = np.where(count >= FEWEST_PROCESSES, count - low - high, np.nan)[..., 0]
    return Estimate(centre, squares / (kept * (kept - 1)), kept - 1)


def _by_process(side: Floats) -> Floats:
    return side.reshape(len(side), side.shape[1] * side.shape[2])


@dataclass(frozen=True)
class Samples:
    """Each side is timings x runs x processes, with NaN where a process gave nothing."""

    old: Floats
    new: Floats
    paired: bool
    trim: tuple[float, float] = SLOWEST

    def __getitem__(self, rows: Rows | Flags) -> Self:
        return replace(self, old=self.old[rows], new=self.new[rows])

    def levels(self) -> tuple[Floats, Floats]:
        """The typical value on the old side and on the new."""
        old, new = self._sides()
        return old.shift, new.shift

    def sharpest_trim(self) -> tuple[float, float]:
        """Chosen by the spread within each side, for many timings at once, so that a shift
        has no say and one timing's luck has little.
        """
        reaches = np.array([replace(self, trim=trim)._welch().reach(FAR_TAIL) for trim in TRIMS])
        testable = reaches[:, np.isfinite(reaches).all(0)]
        if testable.shape[1] < FEWEST_TO_CHOOSE_TRIM:
            return SLOWEST
        return TRIMS[np.log(testable).mean(1).argmin()]

    def estimate(self) -> Estimate:
        """Pairs cancel what the two shared but halve the degrees of freedom, so a paired
        timing uses them only if they are sharper far out in the tail, where the tests are made.
        """
        estimate = self._welch()
        if self.paired:
            pairs = trimmed_mean(_by_process(self.new - self.old), BOTH_ENDS)
            pairs = replace(pairs, variance=pairs.variance + SMALLEST_ERROR**2)
            sharper = pairs.reach(FAR_TAIL) < CLEARLY_SHARPER * estimate.reach(FAR_TAIL)
            estimate[sharper] = pairs[sharper]
        return estimate

    def _sides(self) -> list[Estimate]:
        return [trimmed_mean(_by_process(side), self.trim) for side in (self.old, self.new)]

    def _welch(self) -> Estimate:
        old, new = self._sides()
        old_part, new_part = (side.variance + SMALLEST_ERROR**2 / 2 for side in (old, new))
        variance = old_part + new_part
        freedom = variance**2 / (old_part**2 / old.freedom + new_part**2 / new.freedom)
        return Estimate(new.shift - old.shift, variance, freedom)

    def typical(self) -> Self:
        """One timing that stands for all: in each process, their median against their old level.

        Its uncertainty comes from the processes, so cases that share a worker's luck do not
        count as independent evidence.
        """
        level = self.levels()[0][:, None, None]
        old, new = (median(side - level, 0)[None] for side in (self.old, self.new))
        return replace(self, old=old, new=new)

    def against(self, other: Self) -> Self:
        return replace(self, old=self.old - other.old, new=self.new - other.new)

    def between_runs(self) -> RunSpread:
        """A run that lacks a timing says nothing of its drift."""
        levels = [trimmed_mean(side, self.trim).shift for side in (self.old, self.new)]
        old_runs, new_runs = (np.isfinite(side).sum(1) for side in levels)
        squares = sum(np.nansum((side - mean(side, 1)[:, None]) ** 2, 1) for side in levels)
        freedom = old_runs + new_runs - 2
        return RunSpread(squares / np.maximum(freedom, 1), freedom, 1 / old_runs + 1 / new_runs)
