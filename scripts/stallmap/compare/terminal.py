"""A comparison for the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from stallmap.compare.comparison import SETUP_TITLE, Comparison
from stallmap.compare.results import Finding, Outcome, Section
from stallmap.compare.rules import Status
from stallmap.output.text import printable

STYLES = {
    Outcome.REGRESSION: "bold red",
    Outcome.UNCONFIRMED: "yellow",
    Outcome.NOT_COMPARED: "yellow",
    Outcome.IMPROVEMENT: "blue",
}
HEADLINE_STYLES = {
    Status.PASSED: "bold",
    Status.REGRESSION: "bold red",
    Status.INCONCLUSIVE: "bold yellow",
}


class Terminal:
    def __init__(self, console: Console) -> None:
        self._console = console

    def line(self, text: str = "", indent: int = 0, style: str = "") -> None:
        if self._console.is_terminal:
            self._console.print(Padding.indent(Text(printable(text), style), indent))
        else:
            self._unwrapped(text, indent, style)

    def command(self, text: str, indent: int) -> None:
        self._unwrapped(text, indent, "cyan")  # So that it can be pasted.

    def heading(self, title: str, empty: bool = False) -> None:
        self.line()
        self.line(f"{title}: none" if empty else title, style="bold")

    def finding(self, finding: Finding, indent: int = 2) -> None:
        self.line(f"{finding.label}: {finding.summary}", indent, STYLES.get(finding.outcome, ""))
        for text in (finding.subject, *finding.details):
            self.line(text, indent + 2)
        self.command(finding.command, indent + 2)

    def headline(self, text: str, status: Status) -> None:
        self.line()
        self.line(text, style=HEADLINE_STYLES[status])

    def _unwrapped(self, text: str, indent: int, style: str) -> None:
        self._console.print(" " * indent, Text(printable(text), style), sep="", soft_wrap=True)


@contextmanager
def terminal() -> Iterator[Terminal]:
    """Prints at the end, and not through rich, which exits with 1 if the reader has gone."""
    console = Console()
    with console.capture() as capture:
        yield Terminal(console)
    print(capture.get(), end="")


def print_comparison(comparison: Comparison) -> None:
    with terminal() as out:
        out.line(comparison.caption)
        out.line(comparison.method)
        out.heading(SETUP_TITLE, not comparison.differences)
        for difference in comparison.differences:
            out.line(f"{difference.fact}: {difference.old} → {difference.new}", 2)
        for notice in comparison.notices:
            out.line(notice, 2, "yellow")
        for section in Section:
            out.heading(section.value, not comparison.section(section))
            for finding in comparison.section(section):
                out.finding(finding)
        if comparison.doubts:
            out.heading("Still in doubt")
            for doubt in comparison.doubts:
                out.line(str(doubt), 2, "yellow")
        if comparison.status is Status.INCONCLUSIVE:
            advice, command = comparison.remedy
            out.line(advice, 2)
            out.command(command, 4)
        out.headline(comparison.headline, comparison.status)
