"""A comparison for the terminal."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from stallmap.compare.comparison import SETUP_TITLE, Comparison
from stallmap.compare.results import Finding, Outcome, Section
from stallmap.output.text import printable

STYLES = {
    Outcome.REGRESSION: "bold red",
    Outcome.UNCONFIRMED: "yellow",
    Outcome.NOT_COMPARED: "yellow",
    Outcome.IMPROVEMENT: "blue",
}


def print_comparison(comparison: Comparison, console: Console) -> None:
    def line(text: str, indent: int = 0, style: str = "") -> None:
        content = Text(printable(text), style)
        if console.is_terminal:
            console.print(Padding.indent(content, indent))
        else:
            unwrapped(content, indent)

    def unwrapped(content: Text, indent: int) -> None:
        console.print(" " * indent, content, sep="", soft_wrap=True)

    def heading(title: str, empty: bool) -> None:
        console.print()
        line(f"{title}: none" if empty else title, style="bold")

    def show(finding: Finding) -> None:
        line(f"{finding.label}: {finding.summary}", 2, STYLES.get(finding.outcome, ""))
        for text in (finding.subject, *finding.details):
            line(text, 4)
        unwrapped(Text(printable(finding.command), "cyan"), 4)  # So that it can be pasted.

    line(comparison.caption)
    line(comparison.method)
    heading(SETUP_TITLE, not comparison.differences)
    for difference in comparison.differences:
        line(f"{difference.fact}: {difference.old} → {difference.new}", 2)
    for notice in comparison.notices:
        line(notice, 2, "yellow")
    for section in Section:
        heading(section.value, not comparison.section(section))
        for finding in comparison.section(section):
            show(finding)
    console.print()
    line(comparison.headline, style="bold red" if comparison.regressions else "bold")
