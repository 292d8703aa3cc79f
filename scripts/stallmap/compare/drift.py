"""Drift: how far timings move between runs when nothing has changed, and which move together."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stallmap.compare.cases import axes_of
from stallmap.compare.samples import Estimate, Flags, Floats, Rows, Samples

# A class holds more than twice the 30 cases of the largest group that must stand out from it.
SMALLEST_CLASS = 61
SMALLEST_CLASS_GAP = 0.02
# An assumed drift counts for as much as this many degrees of freedom of measured drift.
ASSUMPTION_WEIGHT = 2
ALLOWANCE_IN_DEVIATIONS = 3


def drift_classes(cases: Sequence[str], shifts: Floats) -> list[Rows]:
    """Splits cases along their axes for as long as the parts moved by different amounts."""
    cuts = _cuts(tuple(cases)) if len(cases) >= 2 * SMALLEST_CLASS else []

    def split(rows: Rows) -> list[Rows]:
        options = [
            (rows[cut[rows]], rows[~cut[rows]])
            for cut in cuts
            if SMALLEST_CLASS <= cut[rows].sum() <= len(rows) - SMALLEST_CLASS
        ]
        if not options:
            return [rows]
        left, right = min(options, key=lambda parts: sum(_misfit(shifts[part]) for part in parts))
        if abs(np.median(shifts[left]) - np.median(shifts[right])) < SMALLEST_CLASS_GAP:
            return [rows]
        return split(left) + split(right)

    return split(np.arange(len(cases)))


def _misfit(shifts: Floats) -> float:
    return float(np.abs(shifts - np.median(shifts)).sum())


@lru_cache(maxsize=64)
def _cuts(cases: tuple[str, ...]) -> list[Flags]:
    """Cases up to a value of a numeric axis, or with a word such as "pageable" on any axis."""
    named = [axes_of(case) for case in cases]
    cuts = []
    for axis, value in dict.fromkeys(item for axes in named for item in axes.items()):
        values = [axes.get(axis, "") for axes in named]
        if value.isdecimal():
            cuts.append([one.isdecimal() and int(one) <= int(value) for one in values])
        else:
            cuts.append([one == value for one in values])
            cuts.append([value in axes.values() for axes in named])
    return list(np.array(cuts))


def allowance(samples: Samples, assumed: float, measured: bool) -> Floats:
    """The shift that drift could explain. `assumed` holds for one run a side."""
    if samples.paired or not measured:
        return np.full(len(samples.old), 0.0 if samples.paired else assumed)
    one_run = (assumed / ALLOWANCE_IN_DEVIATIONS) ** 2 / 2
    runs = samples.between_runs()
    variance = _blend(one_run, runs.variance, runs.freedom)
    return ALLOWANCE_IN_DEVIATIONS * np.sqrt(variance * runs.weight)


def own_drift(samples: Samples, estimate: Estimate) -> Floats:
    """The variance that drift adds to each timing's shift, beyond the shift of its class.

    Most timings have not changed, so whatever scatter their processes do not explain is drift.
    """
    if samples.paired:
        return np.zeros(len(samples.old))
    scatter = (np.median(np.abs(estimate.shift)) / 0.6745) ** 2
    excess = max(0, scatter - np.median(estimate.variance))
    runs = samples.between_runs()
    measured = np.maximum(0, runs.variance * runs.weight - estimate.variance)
    return _blend(excess, measured, runs.freedom)


def _blend(assumed: float, measured: Floats, freedom: Floats) -> Floats:
    return (ASSUMPTION_WEIGHT * assumed + freedom * measured) / (ASSUMPTION_WEIGHT + freedom)
