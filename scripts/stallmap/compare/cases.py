"""Case names: their axes, and naming several cases at once."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from stallmap.output.numbers import counted

Item = TypeVar("Item")
MOST_VALUES_NAMED = 4


def family_of(case: str) -> str:
    return case.partition("/")[0]


def axes_of(case: str) -> dict[str, str]:
    """The name decides, not the CSV's columns: only the name is a valid `--set`."""
    pairs = (part.partition(":") for part in case.split("/")[1:])
    return {axis: value for axis, _, value in pairs}


@cache
def call_of(case: str) -> str:
    return axes_of(case).get("call", "")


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


def set_options(cases: Sequence[str]) -> list[str]:
    axes = shared_axes(cases).items()
    return [word for axis, values in axes for word in ("--set", f"{axis}={','.join(values)}")]


def selector_of(cases: Sequence[str]) -> str:
    """A name for cases of one family, such as "transfer/src:pinned/bytes:4|4096"."""
    axes = (f"{axis}:{'|'.join(values)}" for axis, values in shared_axes(cases).items())
    return "/".join([family_of(cases[0]), *axes])


def selects(selector: str, case: str) -> bool:
    """An axis that the selector leaves out may have any value."""
    if family_of(selector) != family_of(case):
        return False
    own = axes_of(case)
    return all(own.get(axis) in values.split("|") for axis, values in axes_of(selector).items())


def describe(cases: Sequence[str], omit: str = "") -> str:
    """Such as "transfer, 12 cases: src=pageable, bytes=4 to 4096"."""
    families = list(dict.fromkeys(map(family_of, cases)))
    named = [
        f"{axis}={'|'.join(values)}"
        if len(values) <= MOST_VALUES_NAMED
        else f"{axis}={values[0]} to {values[-1]}"
        for axis, values in shared_axes(cases).items()
        if axis != omit and (len(values) <= MOST_VALUES_NAMED or "".join(values).isdigit())
    ]
    head = f"{', '.join(first_few(families, MOST_VALUES_NAMED))}, {counted(len(cases), 'case')}"
    return f"{head}: {', '.join(named)}" if named else head


def first_few(texts: Iterable[str], most: int) -> list[str]:
    distinct = list(dict.fromkeys(texts))
    more = len(distinct) - most
    return [*distinct[:most], f"and {more} more"] if more > 0 else distinct


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
