"""Verdicts and counts, which are compared as the range of what a side's processes found."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stallmap.compare.cases import related_groups
from stallmap.compare.results import Finding, Outcome, Result, Section, first_few, grouped
from stallmap.compare.sides import Sides
from stallmap.output.numbers import format_value
from stallmap.runs import Column

# Ranges closer than this share of the count are the same count found twice.
WOBBLE = 0.02
MOST_MOVES_SHOWN = 3


@dataclass(frozen=True)
class Span:
    """The ends are NaN for no value, and `high` is infinite where no limit was found."""

    low: float = math.nan
    high: float = math.nan

    @property
    def empty(self) -> bool:
        return math.isnan(self.low)

    def clearly_below(self, other: Self) -> bool:
        return self.high < other.low - WOBBLE * abs(other.low)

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


@dataclass(frozen=True)
class SpanPair:
    case: str
    column: Column
    old: Span
    new: Span

    @property
    def direction(self) -> int:
        return int(self.old.clearly_below(self.new)) - int(self.new.clearly_below(self.old))

    @property
    def outcome(self) -> Outcome:
        if self.column.kind == "verdict" and any(s.low < s.high for s in (self.old, self.new)):
            return Outcome.NOISY
        if not self.direction:
            return Outcome.UNCHANGED if self.old.empty == self.new.empty else Outcome.CHANGE
        if not self.column.better:
            return Outcome.CHANGE
        improved = (self.direction > 0) == (self.column.better == "higher")
        return Outcome.IMPROVEMENT if improved else Outcome.REGRESSION

    @property
    def result(self) -> Result:
        old, new = self.old.spell(self.column), self.new.spell(self.column)
        return Result(self.case, self.column.name, self.outcome, old, new)


def span_pairs(sides: Sides) -> list[SpanPair]:
    pairs = []
    for family in sides.families:
        rows = [side.rows(family) for side in (sides.old, sides.new)]
        for column in sides.shared_columns(family):
            if column.kind == "timing":
                continue
            old, new = (_spans(frame[frame["status"] == "ok"], column) for frame in rows)
            absence_counts = column.kind == "count" and not column.better
            for case in sorted(old.keys() & new.keys()):
                if old[case].empty + new[case].empty <= (1 if absence_counts else 0):
                    pairs.append(SpanPair(case, column, old[case], new[case]))
    return pairs


def _spans(rows: pd.DataFrame, column: Column) -> dict[str, Span]:
    def numbers(name: str) -> np.ndarray:
        return rows[name].to_numpy(dtype=float, na_value=np.nan)

    low = numbers(column.name)
    high = np.fmax(low, numbers(column.max_column or column.name))
    if column.bounded_by:
        high[numbers(column.bounded_by) == 0] = math.inf
    ends = pd.DataFrame({"low": low, "high": high}).groupby(rows["case"].to_numpy())
    lows, highs = ends["low"].min(), ends["high"].max()
    return dict(zip(lows.index, map(Span, lows, highs), strict=True))


def exact_findings(pairs: list[SpanPair]) -> list[Finding]:
    """Related cases in which the same columns moved the same way are one finding."""
    changed = [pair for pair in pairs if pair.outcome is not Outcome.UNCHANGED]
    by_case = grouped(changed, lambda pair: (pair.case, pair.outcome is Outcome.NOISY))
    findings = []
    for alike in grouped(by_case, _moves):
        for group in related_groups([case[0].case for case in alike]):
            members = [pair for position in group for pair in alike[position]]
            outcome = min((pair.outcome for pair in members), key=lambda one: one.rank)
            section = Section.NOISY if outcome is Outcome.NOISY else Section.EXACT
            summary = "; ".join(map(_spell_move, grouped(members, lambda pair: pair.column)))
            findings.append(Finding(section, outcome, summary, [pair.result for pair in members]))
    return findings


def _moves(pairs: list[SpanPair]) -> tuple[object, ...]:
    return tuple((pair.column, pair.outcome, pair.direction, pair.old.empty) for pair in pairs)


def _spell_move(pairs: list[SpanPair]) -> str:
    moves = (f"{pair.result.old} → {pair.result.new}" for pair in pairs)
    return f"{pairs[0].column.name} {', '.join(first_few(moves, MOST_MOVES_SHOWN))}"
