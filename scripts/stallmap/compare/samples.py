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
# few up, so a side's slower half goes. In a difference of two sides the noise has either sign.
SLOWEST = (0.1, 0.5)
BOTH_ENDS = (0.1, 0.1)
# Timers tick, so ten equal values do not mean that there is no uncertainty.
SMALLEST_ERROR = 0.001


@dataclass(frozen=True)
class Estimate:
    """Arrays over timings. With too few processes, the variance is NaN."""

    shift: Floats
    variance: Floats
    freedom: Floats

    def __getitem__(self, rows: Rows | Flags) -> Self:
        return type(self)(self.shift[rows], self.variance[rows], self.freedom[rows])

    def __setitem__(self, rows: Rows | Flags, part: Self) -> None:
        self.shift[rows], self.variance[rows] = part.shift, part.variance
        self.freedom[rows] = part.freedom

    def __neg__(self) -> Self:
        return replace(self, shift=-self.shift)

    def minus(self, other: Self) -> Self:
        """The difference of independent estimates, with Welch's degrees of freedom."""
        variance = self.variance + other.variance
        parts = self.variance**2 / self.freedom + other.variance**2 / other.freedom
        return type(self)(self.shift - other.shift, variance, variance**2 / parts)

    def interval(self) -> tuple[Floats, Floats]:
        """The 95% confidence interval."""
        reach = special.stdtrit(self.freedom, 0.975) * np.sqrt(self.variance)
        return self.shift - reach, self.shift + reach

    def chance_of(self, error: Floats | float) -> Floats:
        """How often chance alone raises the estimate by this much. NaN where that is unknown."""
        return np.asarray(special.stdtr(self.freedom, -error / np.sqrt(self.variance)))


def median(values: Floats, axis: int) -> Floats:
    """As `nanmedian`, but quick, and quiet about a slice that has no values."""
    ordered = np.sort(values, axis)
    count = (~np.isnan(values)).sum(axis, keepdims=True)
    middle = [np.take_along_axis(ordered, at, axis) for at in ((count - 1) // 2, count // 2)]
    return np.squeeze((middle[0] + middle[1]) / 2, axis)


def mean(values: Floats, axis: int) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis) / np.isfinite(values).sum(axis))


def trimmed_mean(values: Floats, shares: tuple[float, float]) -> Estimate:
    """Yuen's estimate over the last axis. Trimming leaves two values, where there are two."""
    ordered = np.sort(values, -1)
    count = np.isfinite(values).sum(-1, keepdims=True)
    low, high = ((count * share + 1e-9).astype(int) for share in shares)
    high = np.clip(high, 0, np.maximum(count - 2, 0))
    rank = np.arange(values.shape[-1])
    centre = mean(np.where((rank >= low) & (rank < count - high), ordered, np.nan), -1)
    lowest, highest = (np.take_along_axis(ordered, at, -1) for at in (low, count - high - 1))
    winsorized = np.clip(ordered, lowest, highest)
    squares = np.nansum((winsorized - mean(winsorized, -1)[..., None]) ** 2, -1)
    kept = np.where(count >= 2, count - low - high, np.nan)[..., 0]
    return Estimate(centre, squares / (kept * (kept - 1)) + SMALLEST_ERROR**2, kept - 1)


def by_process(side: Floats) -> Floats:
    return side.reshape(len(side), side.shape[1] * side.shape[2])


def level(side: Floats) -> Estimate:
    """A side's typical value, over the processes of all its runs."""
    return trimmed_mean(by_process(side), SLOWEST)


@dataclass(frozen=True)
class Samples:
    """Each side is timings x runs x processes, with NaN where a process gave nothing.

    If they are paired, values in the same place were measured in turn.
    """

    old: Floats
    new: Floats
    paired: bool

    def __getitem__(self, rows: Rows | Flags) -> Self:
        return replace(self, old=self.old[rows], new=self.new[rows])

    @classmethod
    def stacked(cls, parts: list[Self]) -> Self:
        old, new = [one.old for one in parts], [one.new for one in parts]
        return cls(np.concatenate(old), np.concatenate(new), parts[0].paired)

    def estimate(self) -> Estimate:
        if self.paired:
            return trimmed_mean(by_process(self.new - self.old), BOTH_ENDS)
        return level(self.new).minus(level(self.old))

    def typical(self) -> Self:
        """One timing that stands for all: in each process, their median against their old level.

        Its uncertainty comes from the processes, so cases that share a worker's luck do not
        count as independent evidence.
        """
        base = self.old if self.paired else level(self.old).shift[:, None, None]
        old, new = (side - base for side in (self.old, self.new))
        # Later processes measure only the undecided cases, which do not stand for the rest.
        enough = [2 * np.isfinite(side).sum(0) >= len(side) for side in (old, new)]
        old, new = (
            np.where(keep, median(side, 0), np.nan)[None]
            for side, keep in zip((old, new), enough, strict=True)
        )
        return replace(self, old=old, new=new)

    def new_run(self, run: int) -> Self:
        """With one run alone on the new side."""
        old = self.old[:, [run]] if self.paired else self.old
        return replace(self, old=old, new=self.new[:, [run]])

    def between_processes(self) -> Floats:
        """The deviation of a shift, had each side been one process; 0 if that is unknown.

        The slower half counts here: a timing with two modes can spend a whole run in either.
        """
        variance = sum(
            trimmed_mean(side, BOTH_ENDS).variance * np.isfinite(side).sum(1)
            for side in map(by_process, (self.old, self.new))
        )
        return np.asarray(np.nan_to_num(np.sqrt(variance)))

    def between_runs(self) -> Floats:
        """The deviation of a shift that the scatter of each side's runs implies; 0 for one each."""
        levels = [trimmed_mean(side, SLOWEST).shift for side in (self.old, self.new)]
        old_runs, new_runs = (np.maximum(np.isfinite(side).sum(1), 1) for side in levels)
        squares = sum(np.nansum((side - mean(side, 1)[:, None]) ** 2, 1) for side in levels)
        variance = squares / np.maximum(old_runs + new_runs - 2, 1)
        return np.asarray(np.sqrt(variance * (1 / old_runs + 1 / new_runs)))
