"""Stage 6, conclude: the stages in their order, and the one status that they amount to."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stallmap.compare.accept import Acceptance, accepted
from stallmap.compare.attribute import Attribution, Counts, attribute, compare_counts
from stallmap.compare.cases import describe, family_of
from stallmap.compare.coverage import (
    EXCUSED,
    NOT_IN_RELEASE,
    REVISED,
    column_results,
    status_results,
)
from stallmap.compare.decide import Decisions, decide
from stallmap.compare.estimate import Shifts, estimate
from stallmap.compare.evidence import Evidence
from stallmap.compare.exact import exact_results, link_results
from stallmap.compare.group import Finding, group
from stallmap.compare.results import Outcome, Result, timing_result
from stallmap.compare.rules import Rules, Status
from stallmap.errors import InputError

LEAST_SHARE_JUDGED = 0.95
MOST_SHARED = math.log(1.1)  # Of a slowdown that all the controls have.


@dataclass(frozen=True)
class Doubt:
    """A reason why a comparison cannot pass, and the cases whose measuring would remove it."""

    reason: str
    cases: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.reason} ({describe(self.cases)})" if self.cases else self.reason


@dataclass(frozen=True)
class Context:
    """What the user, or the fleet around a comparison, adds to its evidence."""

    rules: Rules = field(default_factory=Rules)
    acceptances: list[Acceptance] = field(default_factory=list)
    rates: dict[str, float] = field(default_factory=dict)  # The workload's calls a second.
    hosts: int = 1


@dataclass(frozen=True)
class Comparison:
    evidence: Evidence
    context: Context
    counts: Counts
    shifts: Shifts
    untimed: list[Result]  # Verdicts, counts and gaps, unless they are plainly unchanged.
    # The cases that are to be judged.
    timed_cases: set[str]
    exact_cases: set[str]

    @cached_property
    def cause(self) -> Attribution:
        return attribute(self.evidence, self.shifts, self.counts, self.context.rules)

    @cached_property
    def decided(self) -> Decisions:
        return decide(self.shifts, self.cause, self.context.rules, self.context.hosts)

    def timing(self, row: int) -> Result:
        result = timing_result(self.shifts, self.cause, self.decided, row)
        return accepted(result, self.context.acceptances)

    @cached_property
    def notable(self) -> list[Result]:
        """Every result but the unchanged ones."""
        one = self.decided
        rows = np.flatnonzero(one.slower | one.faster | one.moved | one.suspect | ~one.judged)
        untimed = (accepted(result, self.context.acceptances) for result in self.untimed)
        results = [*untimed, *map(self.timing, rows.tolist())]
        return [result for result in results if result.outcome is not Outcome.UNCHANGED]

    @cached_property
    def results(self) -> list[Result]:
        """Every judged column of every case."""
        old, new = self.evidence.old.spans.matched(self.evidence.new.spans)
        timings = map(self.timing, np.flatnonzero(~self.shifts.tail).tolist())
        rest = [*exact_results(old, new, everything=True), *timings]
        return [*self.notable, *(one for one in rest if one.outcome is Outcome.UNCHANGED)]

    @cached_property
    def findings(self) -> list[Finding]:
        return group(self.notable, self.counts.changed, self.context.rates)

    @property
    def regressions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome is Outcome.REGRESSION]

    @cached_property
    def unjudged(self) -> set[str]:
        """The cases in which a large slowdown, or a changed verdict, might not show."""
        blind = (Outcome.NOISY, Outcome.NOT_COMPARED)
        return {
            one.case
            for one in self.notable
            if (one.outcome in blind or one.suspect) and one.old != NOT_IN_RELEASE
        }

    @cached_property
    def doubts(self) -> list[Doubt]:
        reasons: dict[str, set[str]] = {}
        for result in self.notable:
            if result.suspect:
                reasons.setdefault(self._reason(result), set()).add(result.case)
        doubts = [Doubt(reason, tuple(sorted(cases))) for reason, cases in reasons.items()]
        if not all(one.complete for run in self.evidence.new.runs for one in run.manifests):
            doubts.append(Doubt("the new side has an unfinished run"))
        if self.cause.shared > max(MOST_SHARED + self.context.rules.widening, self.cause.drift):
            reason = (
                f"calls whose counts did not change take {math.exp(self.cause.shared):.2f}x as "
                "long: the host was busier, or the kernel driver is slower"
            )
            doubts.append(Doubt(reason, tuple(sorted(self.shifts.case[self.cause.controls]))))
        quick = any(side.manifest.quick for side in (self.evidence.old, self.evidence.new))
        why = "; a quick run serves only `--only verdicts`" * quick
        exact = {r.case for r in self.untimed if not r.column or r.column.kind != "timing"}
        doubts += _coverage("timed cases", self.timed_cases, self.unjudged, why)
        what = "cases with a verdict or count"
        return [*doubts, *_coverage(what, self.exact_cases, self.unjudged & exact)]

    @cached_property
    def status(self) -> Status:
        if any(result.outcome is Outcome.REGRESSION for result in self.notable):
            return Status.REGRESSION
        return Status.INCONCLUSIVE if self.doubts else Status.PASSED

    @cached_property
    def cases(self) -> set[str]:
        return self.timed_cases | self.exact_cases | {result.case for result in self.notable}

    @property
    def tally(self) -> dict[Outcome, int]:
        """How many cases have each outcome as their worst."""
        ordered = sorted(self.notable, key=lambda one: -one.outcome.rank)
        worst = dict.fromkeys(self.cases, Outcome.UNCHANGED) | {r.case: r.outcome for r in ordered}
        counts = Counter(worst.values())
        return {outcome: counts[outcome] for outcome in Outcome if counts[outcome]}

    def _reason(self, result: Result) -> str:
        if result.note == REVISED:
            return "stallmap changed how it measures some columns, so they need a new baseline"
        if result.timed:
            large = math.expm1(self.context.rules.large)
            return f"a slowdown that may be {large:.0%} or more is not confirmed"
        if math.isnan(result.size):
            return "cases that were asked for have no result"
        return "a worse verdict or count is not confirmed"


def _coverage(what: str, cases: set[str], unjudged: set[str], why: str = "") -> Iterator[Doubt]:
    blind = cases & unjudged
    if (judged := len(cases) - len(blind)) < LEAST_SHARE_JUDGED * len(cases):
        reason = f"only {judged:,} of {len(cases):,} {what} could be judged{why}"
        yield Doubt(reason, tuple(sorted(blind)))
    elif blind and (dark := {*map(family_of, blind)} - {*map(family_of, cases - blind)}):
        own = tuple(sorted(case for case in blind if family_of(case) in dark))
        yield Doubt(f"none of a family's {what} could be judged", own)


def compare(evidence: Evidence, context: Context) -> Comparison:
    sides = old, new = evidence.old, evidence.new
    exact = {*old.spans.case.tolist(), *new.spans.case.tolist()}
    timed = {c for side in sides for c in side.levels.case[side.levels.gates & ~side.levels.tail]}
    shifts, left_out = estimate(evidence), set()
    if context.rules.only_verdicts:
        left_out, timed, shifts = timed - exact, set(), shifts[np.arange(0)]
    gaps = list(status_results(evidence, left_out))
    whole = {gap.case for gap in gaps}
    unstable = {gap.case for gap in gaps if "unstable" in (gap.old, gap.new)}
    untimed = [*gaps, *column_results(evidence, old.spans, new.spans, whole)]
    if not context.rules.only_verdicts:
        untimed += column_results(evidence, old.levels, new.levels, whole)
    before, after = old.spans.matched(new.spans)
    untimed += (one for one in exact_results(before, after) if one.case not in unstable)
    answers = (one.outcome is not Outcome.NOT_COMPARED or one.note == REVISED for one in untimed)
    if not (len(shifts) or len(after) or any(answers)):
        what = "verdict or count" if context.rules.only_verdicts else "measured case"
        held = " and ".join(", ".join(side.families) or "no family" for side in sides)
        raise InputError(f"the sides have no {what} in common; they hold {held}")
    if evidence.among_peers:
        untimed += link_results(old, new)
    excused = {gap.case for gap in gaps if gap.old in EXCUSED or gap.new in EXCUSED}
    exact = (exact | unstable) - excused
    counts = compare_counts(evidence)
    return Comparison(evidence, context, counts, shifts, untimed, timed - excused, exact)
