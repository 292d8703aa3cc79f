"""Natural groups of cases, and slowing one of them down in memory."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stallmap.compare.cases import axes_of, series_of
from stallmap.compare.results import grouped
from stallmap.compare.samples import Flags
from stallmap.compare.timings import Timings

LARGEST_GROUP = 30
NEIGHBOURING_SIZES = 3

Group = frozenset[str]


def natural_groups(cases: list[str]) -> dict[str, list[Group]]:
    """Groups of 2 to 30 of one family's cases, by kind. The comparison is not told of them."""
    kinds = {
        "series": (frozenset(cases[at] for at in series) for series in series_of(cases)),
        "slice": _slices(cases),
        "band": _bands(cases),
    }
    fitting = {
        kind: sorted({group for group in groups if 2 <= len(group) <= LARGEST_GROUP}, key=sorted)
        for kind, groups in kinds.items()
    }
    return {kind: groups for kind, groups in fitting.items() if groups}


def _slices(cases: list[str]) -> Iterator[Group]:
    """Every case with given values on up to three axes, such as one call or one size."""
    named = {case: axes_of(case).items() for case in cases}
    members = [
        (fixed, case)
        for case, axes in named.items()
        for count in (1, 2, 3)
        for fixed in itertools.combinations(axes, count)
    ]
    for group in grouped(members, lambda member: member[0]):
        yield frozenset(case for _, case in group)


def _bands(cases: list[str]) -> Iterator[Group]:
    """Neighbouring values of a numeric axis, with one value on another axis."""
    named = {case: axes_of(case) for case in cases}
    names = list(dict.fromkeys(axis for axes in named.values() for axis in axes))
    for numeric, other in itertools.permutations(names, 2):
        have_both = [
            c for c in cases if named[c].get(numeric, "").isdecimal() and other in named[c]
        ]
        for part in grouped(have_both, lambda case: named[case][other]):  # noqa: B023
            sizes = {case: int(named[case][numeric]) for case in part}
            steps = sorted(set(sizes.values()))
            for low, high in zip(steps, steps[NEIGHBOURING_SIZES - 1 :], strict=False):
                yield frozenset(case for case, size in sizes.items() if low <= size <= high)


def plant(timings: Timings, group: Group, slowdown: float) -> tuple[Timings, Flags]:
    """The timings with the group slower by that share on the new side, and the group's rows."""
    rows = np.array([case in group for case in timings.cases])
    new = timings.samples.new + math.log1p(slowdown) * rows[:, None, None]
    return replace(timings, samples=replace(timings.samples, new=new)), rows
