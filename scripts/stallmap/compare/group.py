"""Stage 5, group: results with one cause become one finding, and the weightiest comes first."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from statistics import median

from stallmap.compare.attribute import Work
from stallmap.compare.cases import axes_of, call_of, describe, family_of, first_few, grouped
from stallmap.compare.results import RAGGED, Outcome, Ratio, Result, spell_work
from stallmap.output.numbers import counted, format_value

SIZE_GAP = 0.15  # Shifts further apart than this, with none between, have different causes.
MOST_FUNCTIONS_APART = 30  # So many that shift alike have a cause in common.
SAME_ADDED_WORK = 0.02
MOST_NAMED = 3


class Section(Enum):
    EXACT = "Changed verdicts, thresholds and capacities"
    TIMINGS = "Slower and faster timings"
    NOISY = "Too noisy to judge"
    GAPS = "Missing or failed"


@dataclass(frozen=True)
class Finding:
    section: Section
    results: list[Result]  # With one outcome. The first is the largest, and stands for them.
    summary: str
    details: tuple[str, ...] = ()

    @property
    def outcome(self) -> Outcome:
        return self.results[0].outcome

    @property
    def ratio(self) -> Ratio | None:
        return self.results[0].ratio

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(result.case for result in self.results))

    @property
    def subject(self) -> str:
        return describe(self.cases)

    def __str__(self) -> str:
        if self.section is not Section.TIMINGS:
            return f"{self.summary} ({self.subject})"
        return f"{self.summary} ({self.results[0].name} of {describe(self.cases, omit='call')})"


def group(results: list[Result], work: Work, rates: dict[str, float]) -> list[Finding]:
    """`rates` has the calls a second of the user's program, by function; it may be empty."""

    def weightiest_first(finding: Finding) -> tuple[float, ...]:
        timed = [one for one in finding.results if one.timed]
        felt = (rates.get(call_of(one.case), 0) * abs(one.amount) for one in timed if _is_time(one))
        size = _size(timed[0]) if timed else len(finding.results)
        rank = list(Section).index(finding.section), finding.outcome.rank
        return *rank, not finding.results[0].suspect, -max(felt, default=0), -size

    findings = [
        finding
        for alike in grouped(results, lambda one: (_section(one), one.outcome, one.suspect))
        for finding in (
            _timings(alike, work) if _section(alike[0]) is Section.TIMINGS else _other(alike)
        )
    ]
    return sorted(findings, key=weightiest_first)


def _section(result: Result) -> Section:
    if result.outcome is Outcome.NOISY:
        return Section.NOISY
    if result.timed:
        return Section.TIMINGS
    return Section.GAPS if math.isnan(result.size) and result.new != "none" else Section.EXACT


def _is_time(result: Result) -> bool:
    return result.column is not None and result.column.unit == "us"


def _size(result: Result) -> float:
    return abs(math.log(result.size))


def _function_of(result: Result) -> str:
    """Shifts that are not confirmed are mostly drift, and do not deserve a finding each."""
    if result.outcome is Outcome.UNCONFIRMED and not result.suspect:
        return family_of(result.case)
    return call_of(result.case) or family_of(result.case)


def _timings(results: list[Result], work: Work) -> Iterator[Finding]:
    for one_way in grouped(results, lambda one: one.size > 1):
        apart = []
        for similar in _split_at_gaps(one_way):
            if len(set(map(_function_of, similar))) > MOST_FUNCTIONS_APART:
                yield _timing_finding(similar, work)
            else:
                apart += similar
        for part in _joined_by_work(grouped(apart, _function_of), work):
            yield _timing_finding(part, work)


def _split_at_gaps(results: list[Result]) -> list[list[Result]]:
    parts: list[list[Result]] = []
    for result in sorted(results, key=_size):
        if not parts or _size(result) - _size(parts[-1][-1]) > SIZE_GAP:
            parts.append([])
        parts[-1].append(result)
    return parts


def _joined_by_work(functions: list[list[Result]], work: Work) -> Iterator[list[Result]]:
    """Functions that gained as many instructions gained the same ones, as cudaX and cuX do."""
    joined: dict[float, list[Result]] = {}
    for results in functions:
        counts = (work.get(one.case, {}).get("instructions") for one in results)
        if added := [new - old for old, new in filter(None, counts)]:
            own = max(added, key=abs)
            alike = (known for known in joined if math.isclose(known, own, rel_tol=SAME_ADDED_WORK))
            joined.setdefault(next(alike, own), []).extend(results)
        else:
            yield results
    yield from joined.values()


def _timing_finding(results: list[Result], work: Work) -> Finding:
    results = sorted(results, key=_size, reverse=True)
    first, functions = results[0], list(dict.fromkeys(map(_function_of, results)))
    names = ", ".join(first_few(functions, MOST_NAMED))
    if len(functions) > MOST_FUNCTIONS_APART:
        typical = median(one.size for one in results)
        names = f"{counted(len(functions), 'function')} alike ({typical:.2f}x at the median)"
    unit = first.column.unit if first.column else ""
    amount = "-+"[first.amount > 0] + format_value(abs(first.amount), unit)
    summary = f"{names}: {first.size:.2f}x, {amount}" + f", {RAGGED}" * (first.note == RAGGED)
    if counts := next(filter(None, (spell_work(work, one.case) for one in results)), ""):
        summary += f", {counts}"
    move = f"{first.old} → {first.new}" + (f", {first.ratio}" if first.ratio else "")
    details = [f"Largest: {move} in {first.name} of {first.case}", *filter(None, [first.note])]
    return Finding(Section.TIMINGS, results, summary, tuple(details))


def _other(results: list[Result]) -> Iterator[Finding]:
    """Cases of one family in which the same columns moved the same way are one finding."""
    section = _section(results[0])

    def moves(own: list[Result]) -> object:
        if own[0].timed:
            return family_of(own[0].case), own[0].note
        if section is Section.EXACT:
            return tuple(axes_of(own[0].case)), *((one.column, one.amount > 0) for one in own)
        return family_of(own[0].case), *((one.name, one.old, one.new) for one in own)

    for cases in grouped(grouped(results, lambda one: one.case), moves):
        members = [result for own in cases for result in own]
        columns = grouped(members, lambda one: one.name)
        summary = "; ".join(map(_spell_moves, columns))
        if members[0].timed:
            summary = ", ".join(own[0].name for own in columns)
            if limits := [one.detectable for one in members if one.detectable > 0]:
                summary += f": only {median(limits):.2f}x or more is ruled out"
        notes = first_few((one.note for one in members if one.note), MOST_NAMED)
        if section is Section.EXACT:
            summary, notes = ", ".join([summary, *notes]), []
        yield Finding(section, members, summary, tuple(notes))


def _spell_moves(results: list[Result]) -> str:
    if results[0].new == "failed" and results[0].outcome is not Outcome.NOT_COMPARED:
        return "newly fails"
    moves = (f"{one.old} → {one.new}" for one in results)
    return f"{results[0].name} {', '.join(first_few(moves, MOST_NAMED))}".strip()
