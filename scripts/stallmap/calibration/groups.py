"""Natural groups of cases, for the calibration to plant slowdowns in."""

import itertools
from collections.abc import Iterator

from stallmap.compare.cases import axes_of, grouped

LARGEST_GROUP = 30
NEIGHBOURING_SIZES = 3

Group = frozenset[str]


def natural_groups(cases: list[str]) -> dict[str, list[Group]]:
    """Groups of 2 to 30 of one family's cases, by kind. The comparison is not told of them."""
    kinds = {
        "series": _series(cases),
        "slice": _slices(cases),
        "band": _bands(cases),
    }
    fitting = {
        kind: sorted({group for group in groups if 2 <= len(group) <= LARGEST_GROUP}, key=sorted)
        for kind, groups in kinds.items()
    }
    return {kind: groups for kind, groups in fitting.items() if groups}


def _series(cases: list[str]) -> Iterator[Group]:
    """Cases that differ on one axis alone."""
    members = [
        (str(axes_of(case) | {axis: None}), case) for case in cases for axis in axes_of(case)
    ]
    for group in grouped(members, lambda member: member[0]):
        yield frozenset(case for _, case in group)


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
