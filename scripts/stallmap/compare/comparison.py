"""A whole comparison of two sides."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

from stallmap.compare.conclusion import Doubt, case_doubts, coverage_doubts, status_of
from stallmap.compare.coverage import (
    NOT_ASKED,
    column_results,
    coverage_findings,
    filled_cells,
    is_lacking,
    status_results,
)
from stallmap.compare.exact import EXACT_KINDS, SpanPair, exact_findings, span_pairs
from stallmap.compare.judgement import assumed_drift, judge
from stallmap.compare.requests import can_interleave, settling_command
from stallmap.compare.results import Finding, Outcome, Result, Section
from stallmap.compare.rules import Rules, Status
from stallmap.compare.setup import Difference, notices, setup_differences
from stallmap.compare.sides import Sides
from stallmap.compare.timing_findings import JudgedTimings
from stallmap.compare.timings import Timings, collect_timings
from stallmap.output.numbers import counted
from stallmap.runs import InputError

SETUP_TITLE = "Differences in set-up"
UNPAIRED_CAUTION = (
    "The runs were not interleaved, and a shared host can slow a group of timings for minutes. "
    "Confirm slower timings with `stallmap run --variant`, or with more runs a side."
)


@dataclass(frozen=True)
class Comparison:
    sides: Sides
    rules: Rules
    cases: set[str]
    timed_cases: set[str]  # Those that both sides were asked for.
    spans: list[SpanPair]
    gaps: list[Result]
    timed: JudgedTimings
    untimed_doubts: list[Doubt]
    untimed_regression: bool

    def with_timings(self, timings: Timings) -> Self:
        return replace(self, timed=JudgedTimings(timings, judge(timings, self.rules)))

    @cached_property
    def judged_cases(self) -> set[str]:
        """The timed cases in which a large slowdown of any timing would show."""
        cases = self.timed.timings.cases
        return set(cases) - set(compress(cases, ~self.timed.judgement.judged))

    @cached_property
    def doubts(self) -> list[Doubt]:
        timings, judgement = self.timed.timings, self.timed.judgement
        slower = compress(timings.cases, judgement.suspect & timings.directed)
        why = "; a quick run serves only `--only verdicts`" if timings.quick else ""
        return [
            *case_doubts(self.rules, slower, (), ()),
            *self.untimed_doubts,
            *coverage_doubts("timed cases", self.timed_cases, self.judged_cases, why),
        ]

    @property
    def status(self) -> Status:
        slower = self.timed.judgement.slower & self.timed.timings.directed
        return status_of(self.untimed_regression or bool(slower.any()), self.doubts)

    @cached_property
    def remedy(self) -> tuple[str, str]:
        """What would settle an inconclusive comparison: a sentence, and its command."""
        unfinished = [run for run in self.sides.new.runs if not run.manifest.complete]
        if unfinished and not self.sides.paired:
            words = ["stallmap", "run", "--resume", str(unfinished[0].path.resolve())]
            return "Complete the new run, and compare again:", shlex.join(words)
        cases = {case for doubt in self.doubts for case in doubt.cases} or self.cases
        command = settling_command(self.sides, cases, self.cases)
        if can_interleave(self.sides):
            return (
                "Run this, adding any other variables of each side, and compare its two runs:",
                command,
            )
        return (
            "Run this on each side's set-up while it is quiet, and compare the two runs:",
            command,
        )

    @cached_property
    def findings(self) -> list[Finding]:
        found = [*exact_findings(self.spans), *self.timed.findings(), *coverage_findings(self.gaps)]
        found.sort(key=_weightiest_first)
        return [replace(finding, number=number) for number, finding in enumerate(found, 1)]

    @cached_property
    def results(self) -> list[Result]:
        return [*(pair.result for pair in self.spans), *self.timed.results, *self.gaps]

    @property
    def regressions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome is Outcome.REGRESSION]

    def section(self, section: Section) -> list[Finding]:
        return [finding for finding in self.findings if finding.section is section]

    @cached_property
    def differences(self) -> list[Difference]:
        return setup_differences(self.sides)

    @cached_property
    def notices(self) -> list[str]:
        timings = self.timed.timings
        doubtful = self.timed.judgement.slower.any() and not timings.samples.paired
        cautions = [UNPAIRED_CAUTION] if doubtful else []
        return [*notices(self.sides), *timings.host.notices(), *cautions]

    @property
    def caption(self) -> str:
        return f"Old: {self.sides.old.caption}. New: {self.sides.new.caption}."

    @property
    def method(self) -> str:
        if self.rules.only_verdicts:
            return "Only verdicts and counts are compared."
        tolerance = f"Tolerance {self.rules.tolerance * 100:g}%"
        timings = self.timed.timings
        if timings.samples.paired:
            return f"Paired: the runs were interleaved, so drift cancels. {tolerance}."
        cause = "the difference between machines" if timings.machines_differ else "drift"
        assumed = assumed_drift(self.rules, same_host=not timings.machines_differ)
        return f"Unpaired: at least {assumed * 100:g}% is allowed for {cause}. {tolerance}."

    @property
    def tally(self) -> dict[Outcome, int]:
        """How many cases have each outcome as their worst."""
        judged: list[SpanPair | Result] = [*self.spans, *self.timed.results, *self.gaps]
        outcomes = ((one.case, one.outcome) for one in judged)
        counts = Counter(dict(sorted(outcomes, key=lambda one: -one[1].rank)).values())
        return {outcome: counts[outcome] for outcome in Outcome if counts[outcome]}

    @cached_property
    def headline(self) -> str:
        verdict = {
            Status.REGRESSION: counted(len(self.regressions), "regression"),
            Status.INCONCLUSIVE: "Inconclusive",
            Status.PASSED: "No regression found",
        }[self.status]
        counts = ", ".join(f"{outcome.value} {count:,}" for outcome, count in self.tally.items())
        return f"{verdict}. Cases: {counts}."


def compare(sides: Sides, rules: Rules) -> Comparison:
    exact, timed = (_cases_with(sides, kinds) for kinds in (EXACT_KINDS, ("timing",)))
    cases = {case for side in (sides.old, sides.new) for case in side.cases}
    if rules.only_verdicts:
        cases, timed = cases - (timed - exact), set()
    gaps = status_results(sides, cases)
    timings = collect_timings(sides, [] if rules.only_verdicts else sides.families)
    unstable = {gap.case for gap in gaps if "unstable" in (gap.old, gap.new)}
    pairs = [pair for pair in span_pairs(sides) if pair.case not in unstable]
    if not (timings.cases or pairs or any(gap.outcome is not Outcome.NOT_COMPARED for gap in gaps)):
        what = "verdict or count" if rules.only_verdicts else "measured case"
        raise InputError(
            f"the sides have no {what} in common, so they cannot be compared "
            f"(old: {sides.old.holdings}; new: {sides.new.holdings})"
        )
    unasked = {gap.case for gap in gaps if NOT_ASKED in (gap.old, gap.new)}
    kinds = EXACT_KINDS if rules.only_verdicts else (*EXACT_KINDS, "timing")
    gaps += column_results(sides, cases - {gap.case for gap in gaps}, kinds)
    outcomes = {*(pair.outcome for pair in pairs), *(gap.outcome for gap in gaps)}
    return Comparison(
        sides=sides,
        rules=rules,
        cases=cases,
        timed_cases=timed - unasked,
        spans=pairs,
        gaps=gaps,
        timed=JudgedTimings(timings, judge(timings, rules)),
        untimed_doubts=list(
            _untimed_doubts(sides, rules, pairs, gaps, (exact | unstable) - unasked)
        ),
        untimed_regression=Outcome.REGRESSION in outcomes,
    )


def _untimed_doubts(
    sides: Sides, rules: Rules, pairs: list[SpanPair], gaps: list[Result], exact: set[str]
) -> Iterator[Doubt]:
    changed = (pair.case for pair in pairs if pair.suspect)
    yield from case_doubts(rules, (), changed, (gap.case for gap in gaps if is_lacking(gap)))
    if not all(run.manifest.complete for run in sides.new.runs):
        yield Doubt("the new side has an unfinished run")
    blind = {pair.case for pair in pairs if pair.outcome is Outcome.NOISY}
    judged = ({pair.case for pair in pairs} - blind) & exact
    yield from coverage_doubts("cases with a verdict or count", exact, judged)


def _cases_with(sides: Sides, kinds: tuple[str, ...]) -> set[str]:
    return {
        case
        for side in (sides.old, sides.new)
        for family in side.families
        for case, _ in filled_cells(side, family, kinds)
    }


def _weightiest_first(finding: Finding) -> tuple[int, int, float]:
    ratio = finding.ratio.value if finding.ratio else 1
    outcome = Outcome.NOISY if finding.outcome is Outcome.UNCONFIRMED else finding.outcome
    return list(Section).index(finding.section), outcome.rank, -ratio
