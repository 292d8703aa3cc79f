"""Stage 4 for what could not be compared: missing, failed, unsupported, unstable or revised."""

from collections.abc import Iterator
from functools import cache

from stallmap.compare.cases import family_of
from stallmap.compare.evidence import Evidence, Side
from stallmap.compare.readings import OK, Standing
from stallmap.compare.results import Outcome, Result
from stallmap.compare.rows import Rows
from stallmap.runs import Column, Manifest, Request

MISSING, NOT_ASKED, NO_VALUE = "missing", "not asked for", "no value"
NOT_IN_RELEASE = "not in that release"
EXCUSED = (NOT_ASKED, NOT_IN_RELEASE)
REVISED = "stallmap changed how it measures this, so the driver is not the cause of a difference"


def asked_for_all(side: list[Manifest], other: list[Manifest], family: str) -> bool:
    """Whether `side` was asked for every case of the family that `other` holds."""

    def requests(manifests: list[Manifest]) -> set[tuple[tuple[str, ...], str, bool]]:
        return {
            (request.sets, request.filter, manifest.quick and not request.narrowed)
            for manifest in manifests
            for request in manifest.requests or (Request(),)
            if family in (request.families or (family,))
        }

    own, others = requests(side), requests(other)
    # The default cases include any sample or filter of them, but not all that --set can build.
    covered = {one for one in others if ((), "", False) in own and not one[0]}
    return bool(own) and others <= own | covered


def releases_differ(evidence: Evidence) -> bool:
    old, new = (side.manifest.fact("stallmap_version") for side in (evidence.old, evidence.new))
    return bool(old != new)


def status_results(evidence: Evidence, left_out: set[str]) -> Iterator[Result]:
    """A result for each case that is not ok on both sides."""
    old, new = evidence.old, evidence.new

    @cache
    def absent(from_old: bool, family: str) -> Standing:
        side, other = (old, new) if from_old else (new, old)
        if not asked_for_all(side.manifests, other.manifests, family):
            return {NOT_ASKED: ""}
        absences = family not in side.families, releases_differ(evidence)
        lacked = any(absences) if from_old else evidence.among_peers and all(absences)
        return {NOT_IN_RELEASE if lacked else MISSING: ""}

    troubles = {c for side in (old, new) for c, one in side.standings.items() if one is not OK}
    for case in sorted((troubles | old.standings.keys() ^ new.standings.keys()) - left_out):
        before = old.standings.get(case) or absent(True, family_of(case))
        after = new.standings.get(case) or absent(False, family_of(case))
        if result := _status_result(case, before, after):
            yield result


def _status_result(case: str, before: Standing, after: Standing) -> Result | None:
    order = ("failed", "unstable", "ok", "unsupported", *EXCUSED, MISSING)
    old, new = (min(standing, key=order.index) for standing in (before, after))
    if old == new == "ok":
        return None
    note = after[new] or before[old]
    worse = old != "failed" or ("ok" in before and "ok" not in after)
    if new == "failed" and old not in (MISSING, *EXCUSED) and worse:
        return Result(case, None, Outcome.REGRESSION, old, new, note)
    outcome = Outcome.NOISY if {old, new} <= {"ok", "unstable"} else Outcome.NOT_COMPARED
    # The new side owes an answer if it failed, or lost one that the old side has.
    lost = (old == "ok" and new not in EXCUSED) or (new == MISSING and old != "unsupported")
    return Result(case, None, outcome, old, new, note, suspect=lost or new == "failed")


def column_results(evidence: Evidence, old: Rows, new: Rows, gaps: set[str]) -> Iterator[Result]:
    """A result for each column that a case without gaps has on one side only."""

    def one_sided(rows: Rows, other: Rows) -> dict[tuple[str, str], Column]:
        alone = other.find(rows.key) < 0
        names = zip(rows.case[alone], rows.column[alone], strict=True)
        return {(c, column.name): column for c, column in names if c not in gaps and column.judged}

    def described(side: Side, case: str, name: str) -> Column | None:
        column = (
            side.families[family_of(case)].columns.get(name) if case in side.standings else None
        )
        return column if column and column.judged else None

    lost, gained = one_sided(old, new), one_sided(new, old)
    for (case, name), column in (lost | gained).items():
        before, after = (described(side, case, name) for side in (evidence.old, evidence.new))
        if ((case, name) in lost and (case, name) in gained) or (before and not after):
            was, now = (f"revision {one.revision}" if one else "none" for one in (before, after))
            yield Result(case, column, Outcome.NOT_COMPARED, was, now, REVISED, suspect=True)
        elif (case, name) in gained:
            old_value = NO_VALUE if before and not releases_differ(evidence) else NOT_IN_RELEASE
            yield Result(case, column, Outcome.NOT_COMPARED, old_value, "ok")
        elif after and after.revision == column.revision:
            yield Result(case, column, Outcome.NOT_COMPARED, "ok", NO_VALUE, suspect=True)
