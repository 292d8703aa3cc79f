"""A comparison's tables."""

from collections.abc import Iterator

import numpy as np

from stallmap.compare.cases import family_of, grouped
from stallmap.compare.results import Outcome, Ratio, Result, spell_work
from stallmap.compare.setup import SETUP_TITLE, setup_differences
from stallmap.compare.summary import Summary
from stallmap.output.tables import Cell, Table, Tone

TONES: dict[Outcome, Tone] = {
    Outcome.REGRESSION: "bad",
    Outcome.NOT_COMPARED: "warn",
    Outcome.UNCONFIRMED: "warn",
    Outcome.IMPROVEMENT: "good",
    Outcome.NOISY: "muted",
}
RATIO_HEADER = ("Ratio", "Low", "High")
RATIO_MEANING = (
    "A ratio is new cost over old, so above 1 is slower, for rates too; "
    "its interval is at 95% confidence, over processes."
)


def setup_table(summary: Summary) -> Table:
    rows = setup_differences(summary.comparison.evidence)
    return Table("setup", SETUP_TITLE, ("Fact", "Old", "New"), rows, summary.caption)


def headline_table(summary: Summary) -> Table:
    header = ("Figure", "Old", "New", "Cost, new over old")
    return Table("headlines", "Headline figures", header, list(summary.figures))


def detailed_tables(summary: Summary) -> list[Table]:
    caption = f"{summary.caption} {RATIO_MEANING}"
    header = ("Finding", "Section", "Outcome", "What", "Where", *RATIO_HEADER, "Reproduce")
    findings = Table("findings", "Findings", header, list(_findings(summary)), caption)
    columns = Table(
        "columns",
        "Each timing column as a whole",
        ("Family", "Column", "Cases", *RATIO_HEADER),
        list(_columns(summary)),
        f"{caption} The ratio is that of the median case, with the median interval.",
    )
    cases = Table(
        "cases",
        "Every case",
        ("Finding", "Outcome", "Case", "Column", "Old", "New", *RATIO_HEADER, "Detectable", "Note"),
        list(_cases(summary)),
        f"{caption} Detectable is the smallest slowdown that the comparison rules out.",
    )
    return [findings, columns, cases]


def _findings(summary: Summary) -> Iterator[list[str | Cell]]:
    for number, one in enumerate(summary.comparison.findings, 1):
        what = " | ".join((one.summary, *one.details))
        start: list[str | Cell] = [str(number), one.section.value, _outcome(one.outcome), what]
        yield [*start, one.subject, *_ratio(one.ratio), summary.command(one)]


def _columns(summary: Summary) -> Iterator[list[str]]:
    shifts, reach = summary.comparison.shifts, summary.comparison.decided.reach
    judged = np.flatnonzero(np.isfinite(reach) & ~shifts.tail).tolist()
    for rows in grouped(judged, lambda row: shifts.group[row]):
        ratio = Ratio.of(float(np.median(shifts.shift[rows])), float(np.median(reach[rows])))
        names = family_of(shifts.case[rows[0]]), shifts.column[rows[0]].name
        yield [*names, str(len(rows)), *_ratio(ratio)]


def _cases(summary: Summary) -> Iterator[list[str | Cell]]:
    """Every judged column of every case, those of the findings first."""
    comparison = summary.comparison
    numbered = enumerate(comparison.findings, 1)
    rows: list[tuple[str, Result]] = [
        (str(n), one) for n, found in numbered for one in found.results
    ]
    rows += [("", one) for one in comparison.results if one.outcome is Outcome.UNCHANGED]
    for number, one in rows:
        note = "; ".join(filter(None, (one.note, spell_work(comparison.counts.changed, one.case))))
        detectable = f"{one.detectable:.2f}" if one.detectable > 0 else ""
        values = [one.case, one.name, one.old, one.new, *_ratio(one.ratio), detectable, note]
        yield [number, _outcome(one.outcome), *values]


def _outcome(outcome: Outcome) -> Cell:
    return Cell(outcome.value, TONES.get(outcome, ""))


def _ratio(ratio: Ratio | None) -> list[str]:
    return [f"{end:.3f}" for end in (ratio.value, ratio.low, ratio.high)] if ratio else [""] * 3
