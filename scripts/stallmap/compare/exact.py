"""Stage 4 for verdicts and counts, which are compared as the range of what a side found."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stallmap.compare.evidence import Side
from stallmap.compare.readings import Spans
from stallmap.compare.results import Outcome, Result
from stallmap.output.numbers import format_value
from stallmap.runs import Column

WOBBLE = 0.02  # Ranges closer than this share of the count are the same count found twice.
FAR_WORSE = 1.25  # A count's worst trial is in doubt if it is worse than the old worst by more.


@dataclass(frozen=True)
class Span:
    """The ends are NaN for no value, and `high` is infinite where no limit was found."""

    low: float
    high: float

    @property
    def empty(self) -> bool:
        return math.isnan(self.low)

    def clearly_below(self, other: Self, column: Column) -> bool:
        by_one = not column.judged  # A count that its family leaves unjudged moves that much.
        return self.high + by_one < other.low - WOBBLE * abs(other.low)

    def spell(self, column: Column) -> str:
        if self.empty:
            return "none"
        if column.kind == "verdict":
            return str(bool(self.low)).lower() if self.low == self.high else "true or false"
        low = format_value(self.low, column.unit)
        if math.isinf(self.high):
            return f"at least {low}"
        if self.low == self.high:
            return low
        return f"{low.removesuffix(f' {column.unit}')} to {format_value(self.high, column.unit)}"


def exact_results(old: Spans, new: Spans, everything: bool = False) -> list[Result]:
    """For matched rows. The plainly equal ones, which are nearly all, are left out by default."""
    equal = (old.low == new.high) & (old.high == new.low) | np.isnan(old.low) & np.isnan(new.low)
    rows = np.flatnonzero(~equal | everything)
    ends = [
        np.array([side.low, side.high, side.low_alone, side.high_alone]).T[rows].tolist()
        for side in (old, new)
    ]
    return list(map(_beside_neighbours, new.case[rows], new.column[rows], *ends))


def _beside_neighbours(case: str, column: Column, old: list[float], new: list[float]) -> Result:
    """A change counts if the rows that had the GPU to themselves show it."""
    of_all = exact_result(case, column, Span(*old[:2]), Span(*new[:2]))
    alone = Span(*old[2:]), Span(*new[2:])
    if alone[0].empty == math.isnan(old[0]) and alone[1].empty == math.isnan(new[0]):
        result = exact_result(case, column, *alone)
        if result.outcome is not Outcome.UNCHANGED:
            return result
    if of_all.outcome in (Outcome.UNCHANGED, Outcome.NOISY):
        return of_all
    suspect = of_all.suspect or of_all.outcome is Outcome.REGRESSION
    note = "seen only beside another process"
    return replace(of_all, outcome=Outcome.UNCONFIRMED, suspect=suspect, note=note)


def exact_result(case: str, column: Column, old: Span, new: Span) -> Result:
    higher = column.better == "higher"
    far_worse = new.low * FAR_WORSE < old.low if higher else new.high > old.high * FAR_WORSE
    far_worse &= bool(column.better) and (column.judged or old.high == 0)
    rose, fell = old.clearly_below(new, column), new.clearly_below(old, column)
    if column.kind == "verdict" and (old.low < old.high or new.low < new.high):
        outcome = Outcome.NOISY
    elif old.empty != new.empty or ((rose or fell) and not column.better):
        outcome = Outcome.CHANGE
    elif rose or fell:
        outcome = Outcome.IMPROVEMENT if rose == higher else Outcome.REGRESSION
    else:
        outcome = Outcome.UNCONFIRMED if far_worse else Outcome.UNCHANGED
    return Result(
        *(case, column, outcome, old.spell(column), new.spell(column)),
        suspect=far_worse and outcome is not Outcome.REGRESSION,
        size=new.low if higher else new.high,
        amount=new.low - old.low,
    )


def link_results(peers: Side, host: Side) -> Iterator[Result]:
    """A host's PCIe link against the median peer's."""
    for name, usual, own in zip(
        ("link_width", "link_generation"), peers.link, host.link, strict=True
    ):
        if own:
            spans = Span(usual, usual), Span(own, own)
            yield exact_result("pcie", Column(name, "count", better="higher", judged=True), *spans)
