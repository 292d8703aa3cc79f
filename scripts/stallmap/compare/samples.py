"""Estimates of how far timings shifted, with the process as the unit of evidence.

A value here is the logarithm of a cost, so a shift is a log ratio and positive means slower.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

# The shares left out at the low end and the high. A busy host slows whole processes and speeds
# few up, so a side's slower half goes. In a difference of two sides the noise has either sign,
# and most turns agree closely while the rest are far off.
SLOWEST = (0.1, 0.5)
BOTH_ENDS = (0.25, 0.25)
EXTREMES = (0.1, 0.1)
# Timers tick, so equal values do not mean that there is no uncertainty.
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
    return trimmed_mean_of_turns(values[..., None], shares)


def trimmed_mean_of_turns(values: Floats, shares: tuple[float, float]) -> Estimate:
    """The same over the last two axes, processes and their turns.

    Single turns are trimmed, since a hiccup spoils a turn and not its process. The variance comes
    from each process's sum, so turns that share a process's luck are no independent evidence.
    """
    ordered = np.sort(values.reshape(*values.shape[:-2], math.prod(values.shape[-2:])), -1)
    count = np.isfinite(ordered).sum(-1, keepdims=True)
    low, high = ((count * share + 1e-9).astype(int) for share in shares)
    high = np.clip(high, 0, np.maximum(count - 2, 0))
    rank = np.arange(ordered.shape[-1])
    centre = mean(np.where((rank >= low) & (rank < count - high), ordered, np.nan), -1)
    lowest, highest = (np.take_along_axis(ordered, at, -1) for at in (low, count - high - 1))
    middle = mean(np.clip(ordered, lowest, highest), -1)[..., None, None]
    sums = np.nansum(np.clip(values, lowest[..., None], highest[..., None]) - middle, -1)
    processes = np.isfinite(values).any(-1).sum(-1)
    kept = np.where(processes >= 2, (count - low - high)[..., 0], np.nan)
    witnesses = np.minimum(kept, processes)
    variance = (sums**2).sum(-1) / kept**2 * witnesses / (witnesses - 1)
    return Estimate(centre, variance + SMALLEST_ERROR**2, witnesses - 1)


def by_process(side: Floats) -> Floats:
    return side.reshape(len(side), side.shape[1] * side.shape[2], *side.shape[3:])


def level(side: Floats) -> Estimate:
    """A side's typical value, over the processes of all its runs."""
    return trimmed_mean(by_process(side), SLOWEST)


def process_spread(side: Floats) -> Floats:
    """The deviation between a side's processes; 0 if that is unknown.

    The slower half counts here: a timing with two modes can spend a whole run in either.
    """
    variance = trimmed_mean(by_process(side), EXTREMES).variance * np.isfinite(side).sum((1, 2))
    return np.asarray(np.nan_to_num(np.sqrt(variance)))


@dataclass(frozen=True)
class Samples:
    """Each side is timings x runs x processes, with NaN where a process gave nothing.

    If they are paired, values in the same place were measured in turn, and `turns` may add an
    axis: how far each turn's log ratio lay from that of its process pair.
    """

    old: Floats
    new: Floats
    paired: bool
    turns: Floats | None = None

    def __getitem__(self, rows: Rows | Flags) -> Self:
        turns = None if self.turns is None else self.turns[rows]
        return replace(self, old=self.old[rows], new=self.new[rows], turns=turns)

    @classmethod
    def stacked(cls, parts: list[Self]) -> Self:
        old, new = [one.old for one in parts], [one.new for one in parts]
        given = [np.zeros((*one.old.shape, 1)) if one.turns is None else one.turns for one in parts]
        most = max(one.shape[3] for one in given)
        padding = ([(0, 0)] * 3 + [(0, most - one.shape[3])] for one in given)
        turns = [np.pad(*one, constant_values=np.nan) for one in zip(given, padding, strict=True)]
        return cls(np.concatenate(old), np.concatenate(new), parts[0].paired, np.concatenate(turns))

    def estimate(self) -> Estimate:
        if not self.paired:
            return level(self.new).minus(level(self.old))
        ratios = (self.new - self.old)[..., None] + (0 if self.turns is None else self.turns)
        return trimmed_mean_of_turns(by_process(ratios), BOTH_ENDS)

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
        return replace(self, old=old, new=new, turns=None)

    def new_run(self, run: int) -> Self:
        """With one run alone on the new side."""
        old = self.old[:, [run]] if self.paired else self.old
        turns = None if self.turns is None else self.turns[:, [run]]
        return replace(self, old=old, new=self.new[:, [run]], turns=turns)

    def between_processes(self) -> Floats:
        """The deviation of a shift, had each side been one process."""
        return np.asarray(np.hypot(process_spread(self.old), process_spread(self.new)))

    def between_runs(self) -> Floats:
        """The deviation of a shift that the scatter of each side's runs implies; 0 for one each."""
        levels = [trimmed_mean(side, SLOWEST).shift for side in (self.old, self.new)]
        old_runs, new_runs = (np.maximum(np.isfinite(side).sum(1), 1) for side in levels)
        squares = sum(np.nansum((side - mean(side, 1)[:, None]) ** 2, 1) for side in levels)
        variance = squares / np.maximum(old_runs + new_runs - 2, 1)
        return np.asarray(np.sqrt(variance * (1 / old_runs + 1 / new_runs)))
