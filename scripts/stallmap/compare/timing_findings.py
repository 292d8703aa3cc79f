"""Turning judged timings into results, and related ones into one finding."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stallmap.compare.cases import family_of, related_groups
from stallmap.compare.host import WORTH_A_NOTICE
from stallmap.compare.judgement import Judgement
from stallmap.compare.results import (
    Finding,
    Outcome,
    Ratio,
    Result,
    Section,
    describe,
    grouped,
)
from stallmap.compare.samples import Estimate, Floats, level
from stallmap.compare.timings import Timings, cost_sign
from stallmap.output.numbers import format_value

# Shifts further apart than this, with none between, probably have different causes.
SIZE_GAP = 0.15
WIDEST = 50  # Two processes can give an interval whose end, as a log, would overflow.


@dataclass(frozen=True)
class JudgedTimings:
    timings: Timings
    judgement: Judgement

    @cached_property
    def old_levels(self) -> Floats:
        return level(self.timings.samples.old).shift

    @cached_property
    def column_ratios(self) -> list[tuple[str, str, int, Ratio]]:
        """For each column of each family: its cases, and the ratio of the median one."""
        timings = self.timings
        ratios = [(block, self._ratio(block.tolist())) for block in timings.blocks]
        return [
            (timings.families[block[0]], timings.columns[block[0]].name, len(block), ratio)
            for block, ratio in ratios
            if ratio
        ]

    @cached_property
    def results(self) -> list[Result]:
        """In the order of the timings."""
        estimate = self.judgement.estimate
        ratios = ratios_of(estimate)
        levels = self.old_levels[:, None] + np.outer(estimate.shift, (0, 1))
        results = []
        for row, column in enumerate(self.timings.columns):
            old, new = (
                format_value(v, column.unit) for v in np.exp(cost_sign(column) * levels[row])
            )
            detectable = math.exp(min(self.judgement.detectable[row], WIDEST))
            results.append(
                Result(
                    self.timings.cases[row],
                    column.name,
                    self._outcome(row),
                    old,
                    new,
                    self._note(row),
                    ratio=ratios[row],
                    detectable=detectable if math.isfinite(detectable) else None,
                )
            )
        return results

    def findings(self) -> Iterator[Finding]:
        judgement = self.judgement
        moved = np.flatnonzero(judgement.confirmed | judgement.unconfirmed).tolist()

        def kind(row: int) -> object:
            return self.results[row].outcome, self._note(row), judgement.suspect[row]

        for rows in grouped(moved, kind):
            common = [row for row in rows if judgement.common[row]]
            for group in _by_size(common, judgement.estimate.shift):
                yield self._common_finding(group)
            alone = [row for row in rows if not judgement.common[row]]
            for similar in _by_size(alone, judgement.estimate.shift):
                yield from map(self._group_finding, self._related(similar))
        noisy = [result for result in self.results if result.outcome is Outcome.NOISY]
        for results in grouped(noisy, lambda result: (family_of(result.case), result.note)):
            yield _noisy_finding(results)

    def _related(self, rows: list[int]) -> list[list[int]]:
        """Unconfirmed shifts are mostly drift, and do not deserve a finding each."""
        if self.judgement.unconfirmed[rows[0]]:
            return grouped(rows, lambda row: family_of(self.timings.cases[row]))
        groups = related_groups([self.timings.cases[row] for row in rows])
        return [[rows[position] for position in group] for group in groups]

    def _outcome(self, row: int) -> Outcome:
        if self.judgement.unconfirmed[row]:
            return Outcome.UNCONFIRMED
        if not self.judgement.confirmed[row]:
            return Outcome.UNCHANGED if self.judgement.judged[row] else Outcome.NOISY
        if not self.timings.columns[row].better:
            return Outcome.CHANGE
        return Outcome.REGRESSION if self.judgement.estimate.shift[row] > 0 else Outcome.IMPROVEMENT

    def _note(self, row: int) -> str:
        shift, outcome = self.judgement.estimate.shift[row], self._outcome(row)
        if outcome is Outcome.UNCHANGED:
            return ""
        if self.judgement.erratic[row]:
            return "far slower in some processes or runs"
        if outcome is not Outcome.NOISY:
            words = ("slower", "faster") if self.timings.columns[row].better else ("up", "down")
            return words[int(shift < 0)]
        if self.timings.quick:
            return "quick run"
        if self.timings.disturbed_sides[row]:
            return "the GPU was throttled or shared"
        if math.isnan(self.judgement.estimate.variance[row]):
            return "too few processes"
        helped = self.judgement.hidden[row] > WORTH_A_NOTICE
        return "the host may have got faster" if helped else "too much spread"

    def _ratio(self, rows: list[int]) -> Ratio | None:
        if len(rows) == 1 or self.timings.quick:
            return self.results[rows[0]].ratio
        return ratios_of(self.timings.samples[np.array(rows)].typical().estimate())[0]

    def _finding(self, rows: list[int], what: str, details: list[str]) -> Finding:
        results, ratio = [self.results[row] for row in rows], self._ratio(rows)
        outcome = results[0].outcome
        if outcome is Outcome.UNCONFIRMED:
            details = [*details, self._doubt(rows)]
        summary = f"{what} {results[0].note}" + (f", {ratio}" if ratio else "")
        return Finding(Section.TIMINGS, outcome, summary, results, tuple(details), ratio)

    def _doubt(self, rows: list[int]) -> str:
        margin = math.expm1(np.median(self.judgement.margin[rows]))
        if self.timings.disturbed_sides[rows].all():
            cause = "Seen only while the GPU was throttled or shared."
        elif not any(self.results[row].ratio for row in rows):
            cause = "Too few processes to tell from chance."
        elif self.timings.samples.paired:
            cause = f"Not clearly beyond the tolerance of {margin:.0%}, among so many timings."
        else:
            cause = f"Not clearly beyond the {margin:.0%} allowed for drift and the host."
        return cause + (" Too large to pass." if self.judgement.suspect[rows[0]] else "")

    def _group_finding(self, rows: list[int]) -> Finding:
        largest = self.results[max(rows, key=lambda row: abs(self.judgement.estimate.shift[row]))]
        detail = f"{largest.old} → {largest.new}"
        if len(rows) > 1:
            detail = f"Largest: {detail} in {largest.column} of {largest.case}"
        return self._finding(rows, _columns([self.results[row] for row in rows]), [detail])

    def _common_finding(self, rows: list[int]) -> Finding:
        families = grouped(rows, lambda row: family_of(self.timings.cases[row]))
        details = [
            f"{self._ratio(part)} in "
            + describe(list(dict.fromkeys(self.timings.cases[row] for row in part)))
            for part in families
        ]
        what = f"common shift: {_columns([self.results[row] for row in rows])}"
        return self._finding(rows, what, details if len(families) > 1 else [])


def ratios_of(estimate: Estimate) -> list[Ratio | None]:
    ends = np.exp(np.clip([estimate.shift, *estimate.interval()], -WIDEST, WIDEST)).T.tolist()
    return [Ratio(*one) if math.isfinite(one[-1]) else None for one in ends]


def _by_size(rows: list[int], shifts: Floats) -> list[list[int]]:
    ordered = np.array(sorted(rows, key=lambda row: shifts[row]), dtype=int)
    parts = np.split(ordered, np.flatnonzero(np.diff(shifts[ordered]) > SIZE_GAP) + 1)
    return [sorted(part.tolist()) for part in parts if len(part)]


def _columns(results: list[Result]) -> str:
    return ", ".join(dict.fromkeys(result.column for result in results))


def _noisy_finding(results: list[Result]) -> Finding:
    summary = f"{_columns(results)}: {results[0].note}"
    if limits := [result.detectable for result in results if result.detectable]:
        summary += f"; only {np.median(limits):.2f}x or more is ruled out"
    details = []
    if ratios := {result: result.ratio for result in results if result.ratio}:
        worst = max(ratios, key=lambda result: ratios[result].low)
        if ratios[worst].low > 1:
            details.append(f"Most suspect: {ratios[worst]} in {worst.column} of {worst.case}")
    return Finding(Section.NOISY, Outcome.NOISY, summary, results, tuple(details))
