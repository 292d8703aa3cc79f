"""Case names: their axes, which cases are related, and the command that measures them again."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def family_of(case: str) -> str:
    return case.partition("/")[0]


def axes_of(case: str) -> dict[str, str]:
    """The name decides, not the CSV's columns: only the name is a valid `--set`."""
    pairs = (part.partition(":") for part in case.split("/")[1:])
    return {axis: value for axis, _, value in pairs}


def natural_order(text: str) -> list[tuple[int, str]]:
    return [(int(digits or 0), rest) for digits, rest in re.findall(r"(\d{1,18})|(\D+)", text)]


def shared_axes(cases: Iterable[str]) -> dict[str, list[str]]:
    """The values taken on each axis that every one of the cases has."""
    named = [axes_of(case) for case in cases]
    return {
        axis: sorted({axes[axis] for axes in named}, key=natural_order)
        for axis in named[0]
        if all(axis in axes for axes in named)
    }


def reproducing_command(cases: Sequence[str]) -> str:
    """One line that measures all the cases, and with value lists perhaps a few more."""
    families = list(dict.fromkeys(map(family_of, cases)))
    options = set_options(cases) if len(families) == 1 else []
    return shlex.join(["stallmap", "run", *families, *options])


def set_options(cases: Sequence[str]) -> list[str]:
    axes = shared_axes(cases).items()
    return [word for axis, values in axes for word in ("--set", f"{axis}={','.join(values)}")]


def series_of(cases: Sequence[str]) -> list[list[int]]:
    """Positions of the cases, in sets that differ on one axis alone."""
    series = defaultdict(list)
    for position, case in enumerate(cases):
        parts = case.split("/")
        for index, part in enumerate(parts):
            series[(*parts[:index], part.partition(":")[0], *parts[index + 1 :])].append(position)
    return list(series.values())


@lru_cache(maxsize=256)
def series_by_length(cases: tuple[str, ...]) -> list[NDArray[np.intp]]:
    """The series of two or more cases, as one matrix of positions for each length."""
    series = series_of(cases)
    lengths = sorted({len(one) for one in series} - {1})
    return [np.array([one for one in series if len(one) == length]) for length in lengths]


def related_groups(cases: Sequence[str]) -> list[list[int]]:
    """Positions of the cases, in groups joined by steps that change one axis at a time."""
    steps = [(series[0], other) for series in series_of(cases) for other in series]
    links = np.array(steps, dtype=np.int32)  # With wider indices, scipy 1.11 finds no group.
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(len(cases), len(cases)))
    count, labels = connected_components(graph, directed=False)
    return [np.flatnonzero(labels == label).tolist() for label in range(count)]
