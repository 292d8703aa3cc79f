"""Verdicts and counts, which are compared as the range of what a side's processes found."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from stallmap.compare.cases import related_groups
from stallmap.compare.coverage import absence_is_a_value
from stallmap.compare.results import Finding, Outcome, Result, Section, first_few, grouped
from stallmap.compare.sides import Sides
from stallmap.output.numbers import format_value
from stallmap.runs import DISTURBED, Column

# Ranges closer than this share of the count are the same count found twice.
WOBBLE = 0.02
MOST_MOVES_SHOWN = 3
EXACT_KINDS = ("verdict", "count")
# A busy neighbour can make a call wait. A throttled clock cannot.
CROWDED = "other-process"
# A count's worst trial is in doubt if it is worse than the old worst by more than this.
FAR_WORSE = 1.25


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
    crowded: bool = False  # Whether any difference was seen only beside another process.

    @property
    def direction(self) -> int:
        return int(self.old.clearly_below(self.new)) - int(self.new.clearly_below(self.old))

    @property
    def outcome(self) -> Outcome:
        if self.old == self.new and self.old.low == self.old.high:  # As nearly all are.
            return Outcome.UNCHANGED
        plain = self._plain_outcome
        if plain is Outcome.UNCHANGED:
            return Outcome.UNCONFIRMED if self._worst_is_far_worse else plain
        return Outcome.UNCONFIRMED if self.crowded and plain is not Outcome.NOISY else plain

    @property
    def suspect(self) -> bool:
        """Whether some trials, processes or runs were worse, though no regression is confirmed."""
        return self.outcome in (Outcome.UNCONFIRMED, Outcome.NOISY) and (
            self._worst_is_far_worse or self._plain_outcome is Outcome.REGRESSION
        )

    @property
    def _worst_is_far_worse(self) -> bool:
        if self.column.better == "higher":
            return self.new.low * FAR_WORSE < self.old.low
        return self.column.better == "lower" and self.new.high > self.old.high * FAR_WORSE

    @property
    def _plain_outcome(self) -> Outcome:
        if self.column.kind == "verdict" and any(s.low < s.high for s in (self.old, self.new)):
            return Outcome.NOISY
        if not self.direction:
            return Outcome.UNCHANGED if self.old.empty == self.new.empty else Outcome.CHANGE
        if not self.column.better:
            return Outcome.CHANGE
        improved = (self.direction > 0) == (self.column.better == "higher")
        return Outcome.IMPROVEMENT if improved else Outcome.REGRESSION

    @cached_property
    def result(self) -> Result:
        old, new = self.old.spell(self.column), self.new.spell(self.column)
        note = "seen only beside another process" if self.crowded else ""
        return Result(self.case, self.column.name, self.outcome, old, new, note)


def span_pairs(sides: Sides) -> list[SpanPair]:
    pairs: list[SpanPair] = []
    for family in sides.families:
        columns = [one for one in sides.shared_columns(family) if one.kind in EXACT_KINDS]
        if not columns:
            continue
        rows = [side.ok_rows(family) for side in (sides.old, sides.new)]
        alone = [frame[~is_crowded(frame)] for frame in rows]
        for column in columns:
            found = _pairs(rows, column)
            if sum(map(len, alone)) < sum(map(len, rows)):
                found = _beside_neighbours(found, _pairs(alone, column))
            pairs += found.values()
    return pairs


def is_crowded(rows: pd.DataFrame) -> np.ndarray:
    marks = rows[DISTURBED].tolist() if DISTURBED in rows else [""] * len(rows)
    return np.array([CROWDED in str(mark) for mark in marks], dtype=bool)


def _beside_neighbours(
    of_all: dict[str, SpanPair], alone: dict[str, SpanPair]
) -> dict[str, SpanPair]:
    """A change counts if the rows that had the GPU to themselves show it."""

    def choose(pair: SpanPair) -> SpanPair:
        if pair.case in alone and alone[pair.case].outcome is not Outcome.UNCHANGED:
            return alone[pair.case]
        return replace(pair, crowded=pair.outcome is not Outcome.UNCHANGED)

    return {case: choose(pair) for case, pair in of_all.items()}


def _pairs(rows: list[pd.DataFrame], column: Column) -> dict[str, SpanPair]:
    old, new = (
        dict(zip(cases, map(Span, *ends.tolist()), strict=True))
        for cases, ends in (span_ends(frame, column) for frame in rows)
    )
    return {
        case: SpanPair(case, column, old[case], new[case])
        for case in sorted(old.keys() & new.keys())
        if old[case].empty + new[case].empty <= absence_is_a_value(column)
    }


def span_ends(rows: pd.DataFrame, column: Column) -> tuple[list[str], np.ndarray]:
    """The cases in the order of the rows, and a row each for their lowest and highest values."""

    def numbers(name: str) -> np.ndarray:
        return rows[name].to_numpy(dtype=float, na_value=np.nan)

    low = numbers(column.name)
    high = np.fmax(low, numbers(column.max_column or column.name))
    if column.bounded_by:
        high[numbers(column.bounded_by) == 0] = math.inf
    codes, cases = pd.factorize(rows["case"])
    ends = np.full((2, len(cases)), np.nan)
    np.fmin.at(ends[0], codes, low)
    np.fmax.at(ends[1], codes, high)
    return cases.tolist(), ends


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
            results = [pair.result for pair in members]
            notes = tuple({result.note: None for result in results if result.note})
            findings.append(Finding(section, outcome, summary, results, notes))
    return findings


def _moves(pairs: list[SpanPair]) -> tuple[object, ...]:
    return tuple((pair.column, pair.outcome, pair.direction, pair.old.empty) for pair in pairs)


def _spell_move(pairs: list[SpanPair]) -> str:
    moves = (f"{pair.result.old} → {pair.result.new}" for pair in pairs)
    return f"{pairs[0].column.name} {', '.join(first_few(moves, MOST_MOVES_SHOWN))}"
