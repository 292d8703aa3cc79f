"""A whole comparison of two sides."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress

from stallmap.compare.coverage import column_results, coverage_findings, standings, status_results
from stallmap.compare.exact import SpanPair, exact_findings, span_pairs
from stallmap.compare.judgement import Rules, judge
from stallmap.compare.results import Finding, Outcome, Result, Section
from stallmap.compare.setup import Difference, notices, setup_differences
from stallmap.compare.sides import Sides
from stallmap.compare.timing_findings import JudgedTimings
from stallmap.compare.timings import collect_timings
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
    differences: list[Difference]
    notices: list[str]
    findings: list[Finding]
    results: list[Result]
    spans: list[SpanPair]
    timed: JudgedTimings

    @property
    def regressions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome is Outcome.REGRESSION]

    def section(self, section: Section) -> list[Finding]:
        return [finding for finding in self.findings if finding.section is section]

    @property
    def caption(self) -> str:
        return f"Old: {self.sides.old.caption}. New: {self.sides.new.caption}."

    @property
    def method(self) -> str:
        tolerance = f"Tolerance {self.rules.tolerance * 100:g}%"
        timings = self.timed.timings
        if timings.samples.paired:
            return f"Paired: the runs were interleaved, so drift cancels. {tolerance}."
        if timings.drift_is_measured:
            return f"Unpaired: drift is measured between the runs of a side. {tolerance}."
        cause = "the difference between machines" if timings.machines_differ else "drift"
        assumed = f"{self.rules.drift_for(timings) * 100:g}%"
        return f"Unpaired: {assumed} is allowed for {cause}. {tolerance}."

    @property
    def tally(self) -> dict[Outcome, int]:
        """How many cases have each outcome as their worst."""
        best_first = sorted(self.results, key=lambda result: -result.outcome.rank)
        counts = Counter({result.case: result.outcome for result in best_first}.values())
        return {outcome: counts[outcome] for outcome in Outcome if counts[outcome]}

    @property
    def headline(self) -> str:
        if self.regressions:
            verdict = counted(len(self.regressions), "regression")
        elif self.tally.keys() <= {Outcome.NOISY, Outcome.NOT_COMPARED, Outcome.UNCONFIRMED}:
            verdict = "Nothing could be judged"
        else:
            verdict = "No regression found"
        timings = self.timed.timings
        hidden = (timings.host_directions != 0) & ~self.timed.judgement.judged
        if cases := set(compress(timings.cases, hidden)):
            verdict += f"; the host changed, which leaves {counted(len(cases), 'case')} in doubt"
        counts = ", ".join(f"{outcome.value} {count:,}" for outcome, count in self.tally.items())
        return f"{verdict}. Cases: {counts}."


def compare(sides: Sides, rules: Rules) -> Comparison:
    old, new = standings(sides.old), standings(sides.new)
    gaps = status_results(old, new)
    timings = collect_timings(sides)
    timed = JudgedTimings(timings, judge(timings, rules))
    unstable = {result.case for result in gaps if "unstable" in (result.old, result.new)}
    pairs = [pair for pair in span_pairs(sides) if pair.case not in unstable]
    if not (timings.cases or pairs or any(gap.outcome is not Outcome.NOT_COMPARED for gap in gaps)):
        raise InputError(
            "the sides have no measured case in common, so they cannot be compared "
            f"(old: {_holdings(sides.old.families, len(old))}; "
            f"new: {_holdings(sides.new.families, len(new))})"
        )
    gaps += column_results(sides, old.keys() - {result.case for result in gaps})
    findings = [*exact_findings(pairs), *timed.findings(), *coverage_findings(gaps)]
    findings.sort(key=_weightiest_first)
    doubtful = timed.judgement.slower.any() and not timings.samples.paired
    return Comparison(
        sides=sides,
        rules=rules,
        differences=setup_differences(sides),
        notices=[
            *notices(sides),
            *timings.host.notices(),
            *([UNPAIRED_CAUTION] if doubtful else []),
        ],
        findings=[replace(finding, number=n) for n, finding in enumerate(findings, 1)],
        results=[*(pair.result for pair in pairs), *timed.results, *gaps],
        spans=pairs,
        timed=timed,
    )


def _holdings(families: list[str], cases: int) -> str:
    return f"{counted(cases, 'case')} of {', '.join(families) or 'no family'}"


def _weightiest_first(finding: Finding) -> tuple[int, int, float]:
    ratio = finding.ratio.value if finding.ratio else 1
    outcome = Outcome.NOISY if finding.outcome is Outcome.UNCONFIRMED else finding.outcome
    return list(Section).index(finding.section), outcome.rank, -ratio
