"""Cases that could not be compared: missing, failed, unsupported, unstable or disturbed."""

from collections import defaultdict
from dataclasses import dataclass, field

from stallmap.compare.cases import family_of
from stallmap.compare.results import Finding, Outcome, Result, Section, first_few, grouped, shape_of
from stallmap.compare.sides import Side, Sides
from stallmap.runs import DISTURBED

MOST_REASONS_SHOWN = 2


@dataclass
class Standing:
    """How a case's processes ended on one side."""

    reasons: dict[str, str] = field(default_factory=dict)  # By status.

    @property
    def status(self) -> str:
        order = ("failed", "unstable", "ok", DISTURBED, "unsupported")
        return next((status for status in order if status in self.reasons), "missing")

    @property
    def reason(self) -> str:
        return self.reasons.get(self.status, "")


def standings(side: Side) -> dict[str, Standing]:
    found: dict[str, Standing] = defaultdict(Standing)
    for family in side.families:
        rows = side.rows(family)
        for case, status, reason in zip(rows["case"], rows["status"], rows["reason"], strict=True):
            found[case].reasons.setdefault(status, reason)
    return dict(found)


def status_results(old: dict[str, Standing], new: dict[str, Standing]) -> list[Result]:
    """A result for each case that is not ok on both sides."""
    results = []
    for case in sorted(old.keys() | new.keys()):
        before, after = old.get(case, Standing()), new.get(case, Standing())
        statuses = {before.status, after.status}
        if statuses == {"ok"}:
            continue
        if _newly_fails(before, after):
            outcome = Outcome.REGRESSION
        else:
            measured = statuses <= {"ok", "unstable", DISTURBED}
            outcome = Outcome.NOISY if measured else Outcome.NOT_COMPARED
        reason = after.reason or before.reason
        results.append(Result(case, "", outcome, before.status, after.status, reason))
    return results


def _newly_fails(old: Standing, new: Standing) -> bool:
    if new.status != "failed" or old.status == "missing":
        return False
    return old.status != "failed" or ("ok" in old.reasons and "ok" not in new.reasons)


def column_results(sides: Sides, cases: set[str]) -> list[Result]:
    """A result for each judged column that one of the cases, all ok, has on one side only."""
    results = []
    for family in sides.families:
        shared = {column.name: column for column in sides.shared_columns(family)}
        old, new = (_filled_cells(side, family) for side in (sides.old, sides.new))
        for case, name in sorted(old | new):
            on_old, on_new = (case, name) in old, (case, name) in new
            if case not in cases or (name in shared and on_old and on_new):
                continue
            # An empty count that is neither good nor bad says "there is none", which is a value.
            if name in shared and shared[name].kind == "count" and not shared[name].better:
                continue
            words = ["ok" if present else "no value" for present in (on_old, on_new)]
            note = "" if name in shared else "the manifests do not describe this column alike"
            results.append(Result(case, name, Outcome.NOT_COMPARED, words[0], words[1], note))
    return results


def _filled_cells(side: Side, family: str) -> set[tuple[str, str]]:
    rows = side.rows(family)
    names = side.judged_columns(family)
    return {(case, name) for name in names for case in rows["case"][rows[name].notna().to_numpy()]}


def coverage_findings(results: list[Result]) -> list[Finding]:
    def kind(result: Result) -> object:
        # Failures are few and get a narrow command. A whole family can be missing.
        scope = family_of if result.outcome is Outcome.NOT_COMPARED else shape_of
        return scope(result.case), result.column, result.outcome, result.old, result.new

    findings = []
    for group in grouped(results, kind):
        first = group[0]
        section = Section.NOISY if first.outcome is Outcome.NOISY else Section.GAPS
        if first.outcome is Outcome.REGRESSION:
            summary = "newly fails"
        elif first.old == first.new:
            summary = f"{first.old} on both sides"
        else:
            summary = f"{first.old} → {first.new}"
        reasons = first_few((result.note for result in group if result.note), MOST_REASONS_SHOWN)
        summary = f"{first.column} {summary}".strip()
        findings.append(Finding(section, first.outcome, summary, group, tuple(reasons)))
    return findings
