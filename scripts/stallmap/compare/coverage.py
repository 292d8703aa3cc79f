"""Cases that could not be compared: missing, failed, unsupported or unstable."""

from collections import defaultdict
from dataclasses import dataclass, field

from stallmap.compare.cases import family_of
from stallmap.compare.requests import asked_for_all
from stallmap.compare.results import Finding, Outcome, Result, Section, first_few, grouped, shape_of
from stallmap.compare.sides import Side, Sides
from stallmap.runs import Column

MOST_REASONS_SHOWN = 2
MISSING, NOT_ASKED, NO_VALUE = "missing", "not asked for", "no value"


@dataclass
class Standing:
    """How a case's processes ended on one side."""

    reasons: dict[str, str] = field(default_factory=dict)  # By status.

    @property
    def status(self) -> str:
        order = ("failed", "unstable", "ok", "unsupported", NOT_ASKED)
        return next((status for status in order if status in self.reasons), MISSING)

    @property
    def reason(self) -> str:
        return self.reasons.get(self.status, "")


def standings(side: Side) -> dict[str, Standing]:
    found: dict[str, Standing] = defaultdict(Standing)
    for family in side.families:
        rows = (side.rows(family)[name].tolist() for name in ("case", "status", "reason"))
        for case, status, reason in zip(*rows, strict=True):
            found[case].reasons.setdefault(status, reason)
    return dict(found)


def status_results(sides: Sides, cases: set[str]) -> list[Result]:
    """A result for each of the cases that is not ok on both sides."""

    def standing_of(side: Side, other: Side) -> dict[str, Standing]:
        found = standings(side)
        manifests = [[run.manifest for run in one.runs] for one in (side, other)]
        asked = {name: asked_for_all(manifests[0], manifests[1], name) for name in sides.families}
        absent = {True: Standing(), False: Standing({NOT_ASKED: ""})}
        return {case: found.get(case) or absent[asked.get(family_of(case), True)] for case in cases}

    old, new = standing_of(sides.old, sides.new), standing_of(sides.new, sides.old)
    results = (status_result(case, old[case], new[case]) for case in sorted(cases))
    return [result for result in results if result]


def status_result(case: str, old: Standing, new: Standing) -> Result | None:
    statuses = {old.status, new.status}
    if statuses == {"ok"}:
        return None
    if _newly_fails(old, new):
        outcome = Outcome.REGRESSION
    else:
        outcome = Outcome.NOISY if statuses <= {"ok", "unstable"} else Outcome.NOT_COMPARED
    return Result(case, "", outcome, old.status, new.status, new.reason or old.reason)


def _newly_fails(old: Standing, new: Standing) -> bool:
    if new.status != "failed" or old.status in (MISSING, NOT_ASKED):
        return False
    return old.status != "failed" or ("ok" in old.reasons and "ok" not in new.reasons)


def is_lacking(gap: Result) -> bool:
    """Whether the new side owes an answer: it failed, or lost one that the old side has."""
    if gap.outcome is Outcome.REGRESSION:
        return False
    lost = gap.old == "ok" and gap.new != NOT_ASKED
    return lost or gap.new == "failed" or (gap.new == MISSING and gap.old != "unsupported")


def column_results(sides: Sides, cases: set[str], kinds: tuple[str, ...]) -> list[Result]:
    """A result for each judged column that one of the cases, all ok, has on one side only."""
    results = []
    for family in sides.families:
        shared = {column.name: column for column in sides.shared_columns(family)}
        old, new = (filled_cells(side, family, kinds) for side in (sides.old, sides.new))
        for case, name in sorted(old | new):
            on_old, on_new = (case, name) in old, (case, name) in new
            if case not in cases or (name in shared and on_old and on_new):
                continue
            if name in shared and absence_is_a_value(shared[name]):
                continue
            words = ["ok" if present else NO_VALUE for present in (on_old, on_new)]
            note = "" if name in shared else "the manifests do not describe this column alike"
            results.append(Result(case, name, Outcome.NOT_COMPARED, words[0], words[1], note))
    return results


def absence_is_a_value(column: Column) -> bool:
    """An empty count that is neither good nor bad says "there is none"."""
    return column.kind == "count" and not column.better


def filled_cells(side: Side, family: str, kinds: tuple[str, ...]) -> set[tuple[str, str]]:
    """The case and column of each judged value of those kinds."""
    rows = side.rows(family)
    cases = rows["case"].to_numpy()
    names = [name for name, column in side.judged_columns(family).items() if column.kind in kinds]
    return {(case, name) for name in names for case in cases[rows[name].notna().to_numpy()]}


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
