"""A comparison's answer in words, for the screen, the page and the document alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from stallmap.compare.conclude import Comparison
from stallmap.compare.evidence import Evidence, drivers_differ
from stallmap.compare.group import Finding, Section
from stallmap.compare.headlines import headlines
from stallmap.compare.results import Outcome
from stallmap.compare.rules import Status
from stallmap.compare.settling import remedy, rerun_command, with_settings
from stallmap.compare.workload import Workload, describe_workload
from stallmap.output.numbers import counted


@dataclass(frozen=True)
class Summary:
    comparison: Comparison
    workload: Workload | None = None

    @property
    def verdict(self) -> str:
        return {
            Status.REGRESSION: counted(len(self.comparison.regressions), "regression"),
            Status.INCONCLUSIVE: "Inconclusive",
            Status.PASSED: "No regression found",
        }[self.comparison.status]

    @property
    def decision(self) -> str:
        evidence = self.comparison.evidence
        advice = {
            Status.REGRESSION: f"Hold the roll-out: {self.verdict}",
            Status.INCONCLUSIVE: "Do not roll out yet: the comparison is inconclusive",
            Status.PASSED: "Safe to roll out, as far as measured: no regression",
        }[self.comparison.status]
        old, new = evidence.old.caption, evidence.new.caption
        new = new.removeprefix(f"{evidence.old.manifest.gpu}, ")
        return f"{advice} from {old} to {new}; {what_differs(evidence)}."

    @property
    def caption(self) -> str:
        evidence = self.comparison.evidence
        return f"Old: {evidence.old.caption}. New: {evidence.new.caption}."

    @property
    def sections(self) -> dict[Section, list[tuple[str, Finding]]]:
        """Every finding, with a label such as "3. Regression"."""
        found: dict[Section, list[tuple[str, Finding]]] = {section: [] for section in Section}
        for number, one in enumerate(self.comparison.findings, 1):
            found[one.section].append((f"{number}. {one.outcome.value.capitalize()}", one))
        return found

    @property
    def method(self) -> str:
        comparison, rules = self.comparison, self.comparison.context.rules
        if rules.only_verdicts:
            return "Only verdicts and counts are compared."
        tolerance = f"Tolerance {rules.tolerance * 100:g}%."
        margins = comparison.decided.margin[~comparison.shifts.interleaved]
        if not len(margins):
            paired = "Paired: the runs were interleaved, so drift cancels. "
            return paired * comparison.evidence.interleaved + tolerance
        cause = "another machine" if comparison.evidence.machines_differ else "drift and the host"
        kind = "Partly paired: for the rest," if comparison.evidence.interleaved else "Unpaired:"
        typical = math.expm1(median(margins))
        return f"{kind} {typical:.0%} is typically allowed for {cause}. {tolerance}"

    @property
    def tally(self) -> str:
        counts = (f"{outcome.value} {count:,}" for outcome, count in self.comparison.tally.items())
        return f"{self.verdict}. Cases: {', '.join(counts)}."

    @property
    def changed_limits(self) -> list[Finding]:
        """Changed verdicts, thresholds and capacities, and cases that newly fail."""
        changed = [
            one
            for one in self.comparison.findings
            if one.section is Section.EXACT or one.summary == "newly fails"
        ]
        return sorted(changed, key=lambda one: one.outcome.rank)

    @property
    def limits_unchanged(self) -> str:
        return "none changed" if self.comparison.exact_cases else "none compared"

    @property
    def slower(self) -> list[Finding]:
        """The timings that stand in the way of a pass, the confirmed ones first."""
        timings = (one for one in self.comparison.findings if one.section is Section.TIMINGS)
        return [
            one for one in timings if one.outcome is Outcome.REGRESSION or one.results[0].suspect
        ]

    @property
    def figures(self) -> Iterator[tuple[str, str, str, str]]:
        """Each headline's name, its old and new value, and the ratio of their costs."""
        shifts = self.comparison.shifts
        for one in headlines(shifts):
            old, ratio = math.exp(shifts.old[one.row]), math.exp(shifts.shift[one.row])
            mark = "" if self.comparison.decided.judged[one.row] else "?"
            yield one.name, one.spell(old), one.spell(old * ratio), f"{ratio:.2f}x{mark}"

    @cached_property
    def remarks(self) -> list[str]:
        """What the counts say, and what it all means to the user's program."""
        counts, remarks = self.comparison.counts, []
        if counts.counted:
            remarks.append(
                f"Instructions or system calls changed in {len(counts.changed):,} of "
                f"{counted(len(counts.counted), 'counted case')}."
            )
        if self.workload:
            remarks += describe_workload(self.workload, self.comparison)
        return remarks

    @cached_property
    def remedy(self) -> tuple[str, str] | None:
        return remedy(self.comparison) if self.comparison.status is Status.INCONCLUSIVE else None

    def command(self, finding: Finding) -> str:
        """One line that measures a finding's cases again."""
        old, new = self.comparison.evidence.old.manifest, self.comparison.evidence.new.manifest
        return with_settings(new, rerun_command([new, old], finding.cases, self.comparison.cases))


def what_differs(evidence: Evidence) -> str:
    old, new = evidence.old.manifest, evidence.new.manifest
    kernels = old.fact("driver.kernel_mode"), new.fact("driver.kernel_mode")
    user = drivers_differ(old, new)
    if not all(kernels):
        state = "differs" if user else "is the same"
        return f"the user-mode driver {state}, and the kernel driver is not recorded"
    if kernels[0] == kernels[1]:
        return "only the user-mode driver differs" if user else "neither driver differs"
    if user:
        return "both the user-mode and the kernel driver differ"
    return "only the kernel driver differs ({} and {})".format(*kernels)
