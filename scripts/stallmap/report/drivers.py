"""One GPU's timings across driver versions, each against the version before."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any

from stallmap.output.labels import short_name
from stallmap.output.numbers import format_value
from stallmap.output.tables import Table
from stallmap.report.family_tables import Row, table_of
from stallmap.report.matrix import Pooled
from stallmap.report.sources import Case, Setup, cases_in
from stallmap.report.spelling import name_values
from stallmap.runs import Column, Family

CAUTION = "Runs also differ by host and by chance: compare.py judges whether a change is real"
FEWEST_PROCESSES = 5  # The bands of fewer fail to overlap by chance too often.
# A run stops at three processes only where another run would differ by less than this.
SETTLED_PROCESSES, SETTLED_WITHIN = 3, 0.10
# Cases that differ only in these, or in a number, share a row of the figure.
_POOLED_AXES = ("stream", "numa")


@dataclass(frozen=True)
class Ratio:
    """Of new cost to old, so that above 1 is slower. The ends take the bands' farthest edges."""

    value: float
    low: float
    high: float
    processes: int  # On the side with fewer.

    @property
    def size(self) -> float:
        return abs(math.log(self.value))

    @property
    def clear(self) -> bool:
        slack = 1 if self.processes >= FEWEST_PROCESSES else 1 + SETTLED_WITHIN
        return self.processes >= SETTLED_PROCESSES and (self.low > slack or self.high < 1 / slack)


@dataclass(frozen=True)
class Timing:
    """One result of one case, under each set-up that has it, in order."""

    family: Family
    column: Column
    cases: dict[Setup, Case]

    def steps(self) -> Iterator[tuple[str, Ratio]]:
        keys = [f"{self.column.name}{end}" for end in ("", "_low", "_high")]
        for old, new in itertools.pairwise(self.cases):
            over, under = (new, old) if self.column.better != "higher" else (old, new)
            top, bottom = ([self.cases[setup][key] for key in keys] for setup in (over, under))
            if min(top[1], bottom[1]) > 0:
                processes = min(self.cases[setup]["processes"] for setup in (old, new))
                ratio = Ratio(top[0] / bottom[0], top[1] / bottom[2], top[2] / bottom[1], processes)
                yield f"{old.software} → {new.software}", ratio


@dataclass(frozen=True)
class Change:
    subject: str  # The family and result, and on a second line the cases.
    step: str
    ratio: Ratio


def judged_timings(
    setups: list[Setup], families: dict[str, Family], pooled: dict[str, Pooled]
) -> list[Timing]:
    """Those that at least two of the set-ups have."""
    timings = []
    for name, family in families.items():
        if not (columns := [column for column in family.of_kind("timing") if column.judged]):
            continue
        found: dict[tuple[str, Column], dict[Setup, Case]] = defaultdict(dict)
        for setup in (setup for setup in setups if setup in pooled[name]):
            for case, column in itertools.product(cases_in(pooled[name][setup]), columns):
                if not math.isnan(case[column.name]):
                    found[case["case"], column][setup] = case
        timings += [Timing(family, key[1], own) for key, own in found.items() if len(own) > 1]
    return timings


def changes_in(timings: list[Timing]) -> list[Change]:
    """The median ratio of each group of like cases, the largest change first."""
    groups: dict[tuple[str, str], list[Ratio]] = defaultdict(list)
    for timing in timings:
        subject = _subject(timing)
        for step, ratio in timing.steps():
            groups[subject, step].append(ratio)
    changes = [
        Change(subject + f" ({len(ratios):,} cases)" * (len(ratios) > 1), step, _median(ratios))
        for (subject, step), ratios in groups.items()
    ]
    return sorted(changes, key=lambda change: -change.ratio.size)


def drivers_table(name: str, setups: list[Setup], timings: list[Timing]) -> Table | None:
    ranked: list[tuple[float, Row]] = []
    for timing in timings:
        column = timing.column
        values = (timing.cases.get(setup, {}).get(column.name, math.nan) for setup in setups)
        ratio = max((one for _, one in timing.steps()), key=lambda one: one.size, default=None)
        spelled = f"{ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f})" if ratio else ""
        row: Row = [_any_case(timing)["case"], short_name(column)]
        row += [*(format_value(value, column.unit) for value in values), spelled]
        ranked.append((ratio.size if ratio else 0, row))
    rows = [row for _, row in sorted(ranked, key=lambda item: -item[0])]
    header = ["case", "result", *(setup.software for setup in setups), "largest step in cost"]
    caption = (
        f"{setups[0].gpu}. The median of every process of a driver's runs. A step is the cost "
        f"under one driver over that under the one before, so above 1 is slower. {CAUTION}."
    )
    return table_of(name, f"Every timing across drivers on {setups[0].gpu}", header, rows, caption)


def _median(ratios: list[Ratio]) -> Ratio:
    return Ratio(
        median(ratio.value for ratio in ratios),
        median(ratio.low for ratio in ratios),
        median(ratio.high for ratio in ratios),
        min(ratio.processes for ratio in ratios),
    )


def _subject(timing: Timing) -> str:
    family, case = timing.family, _any_case(timing)
    words: dict[str, Any] = {
        axis.name: case[axis.name]
        for axis in family.of_kind("axis")
        if not axis.numeric and axis.name not in _POOLED_AXES
    }
    return (
        f"{family.name}: {short_name(timing.column)}\n{name_values(words, family.columns)}".strip()
    )


def _any_case(timing: Timing) -> Case:
    return next(iter(timing.cases.values()))
