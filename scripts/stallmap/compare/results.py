"""What a comparison concludes: a result for each case and column, gathered into findings."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import TypeVar

from stallmap.compare.cases import axes_of, family_of, reproducing_command, shared_axes
from stallmap.output.numbers import counted

Item = TypeVar("Item")
MOST_VALUES_NAMED = 4


class Section(Enum):
    EXACT = "Changed verdicts, thresholds and capacities"
    TIMINGS = "Slower and faster timings"
    NOISY = "Too noisy to judge"
    GAPS = "Missing or failed"


class Outcome(Enum):
    """From worst to best. A case counts under the worst outcome of its columns."""

    REGRESSION = "regression"
    NOT_COMPARED = "not compared"
    UNCONFIRMED = "unconfirmed"
    CHANGE = "change"
    IMPROVEMENT = "improvement"
    NOISY = "not judged"
    UNCHANGED = "unchanged"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {outcome: rank for rank, outcome in enumerate(Outcome)}


@dataclass(frozen=True)
class Ratio:
    """New cost over old cost, with its 95% confidence interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f}x ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True)
class Result:
    case: str
    column: str  # Empty when the result is about the whole case.
    outcome: Outcome
    old: str = ""
    new: str = ""
    note: str = ""
    ratio: Ratio | None = None
    detectable: float | None = None  # The smallest slowdown that is ruled out, as a ratio.

    def __str__(self) -> str:
        move = f"{self.column} {self.old} → {self.new}".strip()
        return ", ".join(map(str, filter(None, (self.outcome.value, move, self.ratio, self.note))))


@dataclass(frozen=True)
class Finding:
    section: Section
    outcome: Outcome
    summary: str
    results: list[Result]
    details: tuple[str, ...] = ()
    ratio: Ratio | None = None
    number: int = 0

    @property
    def label(self) -> str:
        return f"{self.number}. {self.outcome.value.capitalize()}"

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(result.case for result in self.results))

    @property
    def command(self) -> str:
        return reproducing_command(self.cases)

    @property
    def subject(self) -> str:
        return describe(self.cases)


def first_few(texts: Iterable[str], most: int) -> list[str]:
    distinct = list(dict.fromkeys(texts))
    more = len(distinct) - most
    return [*distinct[:most], f"and {more} more"] if more > 0 else distinct


def describe(cases: list[str]) -> str:
    """Such as "transfer, 12 cases: src=pageable, bytes=4 to 4096"."""
    families = list(dict.fromkeys(map(family_of, cases)))
    axes = shared_axes(cases) if len(families) == 1 else {}
    named = [
        f"{axis}={'|'.join(values)}"
        if len(values) <= MOST_VALUES_NAMED
        else f"{axis}={values[0]} to {values[-1]}"
        for axis, values in axes.items()
        if len(values) <= MOST_VALUES_NAMED or all(value.isdigit() for value in values)
    ]
    head = f"{', '.join(families)}, {counted(len(cases), 'case')}"
    return f"{head}: {', '.join(named)}" if named else head


def shape_of(case: str) -> tuple[str, ...]:
    """Cases of one shape have the same axes, so one line of `--set` can name them all."""
    return (family_of(case), *axes_of(case))


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
