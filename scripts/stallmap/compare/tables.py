"""A comparison's tables."""

from stallmap.compare.comparison import SETUP_TITLE, Comparison
from stallmap.compare.results import Outcome, Ratio, Result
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


def setup_table(comparison: Comparison) -> Table:
    rows = [(one.fact, one.old, one.new) for one in comparison.differences]
    return Table("setup", SETUP_TITLE, ("Fact", "Old", "New"), rows, comparison.caption)


def findings_table(comparison: Comparison) -> Table:
    header = ("Finding", "Section", "Outcome", "What", "Where", *RATIO_HEADER, "Reproduce")
    rows = [
        (
            str(finding.number),
            finding.section.value,
            _outcome(finding.outcome),
            " | ".join((finding.summary, *finding.details)),
            finding.subject,
            *_ratio(finding.ratio),
            finding.command,
        )
        for finding in comparison.findings
    ]
    return Table("findings", "Findings", header, rows, f"{comparison.caption} {RATIO_MEANING}")


def columns_table(comparison: Comparison) -> Table:
    rows = [
        (family, column, str(cases), *_ratio(ratio))
        for family, column, cases, ratio in comparison.timed.column_ratios
    ]
    header = ("Family", "Column", "Cases", *RATIO_HEADER)
    caption = f"{comparison.caption} The ratio is that of the median case. {RATIO_MEANING}"
    return Table("columns", "Each timing column as a whole", header, rows, caption)


def cases_table(comparison: Comparison) -> Table:
    """Every judged column of every case, those of the findings first."""
    numbers = {
        result: finding.number for finding in comparison.findings for result in finding.results
    }

    def row(result: Result) -> list[str | Cell]:
        return [
            str(numbers.get(result, "")),
            _outcome(result.outcome),
            result.case,
            result.column,
            result.old,
            result.new,
            *_ratio(result.ratio),
            f"{result.detectable:.2f}" if result.detectable else "",
            result.note,
        ]

    header = ("Finding", "Outcome", "Case", "Column", "Old", "New", *RATIO_HEADER)
    ordered = sorted(comparison.results, key=lambda one: numbers.get(one, len(numbers) + 1))
    caption = (
        f"{comparison.caption} {RATIO_MEANING} "
        "Detectable is the smallest slowdown that the comparison rules out."
    )
    rows = [row(result) for result in ordered]
    return Table("cases", "Every case", (*header, "Detectable", "Note"), rows, caption)


def _outcome(outcome: Outcome) -> Cell:
    return Cell(outcome.value, TONES.get(outcome, ""))


def _ratio(ratio: Ratio | None) -> list[str]:
    return [f"{end:.3f}" for end in (ratio.value, ratio.low, ratio.high)] if ratio else [""] * 3
