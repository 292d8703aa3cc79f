"""A comparison for the terminal: one screen, or with `--all` everything."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from stallmap.compare.accept import lines_to_accept
from stallmap.compare.group import Finding
from stallmap.compare.results import Outcome
from stallmap.compare.rules import Status
from stallmap.compare.setup import SETUP_TITLE, notices, setup_differences
from stallmap.compare.summary import Summary
from stallmap.output.text import printable

HEIGHT, WIDTH = 25, 120
WHOLE = "cyan"  # The style of commands and file names, which are never cut short.
STYLES = {
    Outcome.REGRESSION: "bold red",
    Outcome.UNCONFIRMED: "yellow",
    Outcome.NOT_COMPARED: "yellow",
    Outcome.IMPROVEMENT: "blue",
    Status.PASSED: "bold",
    Status.REGRESSION: "bold red",
    Status.INCONCLUSIVE: "bold yellow",
}


class Line(NamedTuple):
    text: str = ""
    style: str = ""


class Listing(NamedTuple):
    """Lines under a heading, the weightiest first, of which the last may give way."""

    heading: str
    lines: list[Line]


def print_lines(lines: Iterable[Line]) -> None:
    """Prints at the end, and not through rich, which exits with 1 if the reader has gone."""
    console = Console()
    with console.capture() as capture:
        for text, style in lines:
            console.print(Text(printable(text), style), soft_wrap=True)
    print(capture.get(), end="")


def wrapped(text: str, style: str = "") -> list[Line]:
    return [Line(part, style) for part in textwrap.wrap(text, WIDTH, break_on_hyphens=False)]


def fitted(parts: list[Line | Listing], whole: bool = False) -> Iterator[Line]:
    """Shortens the longest listings until all fits on a screen, unless it is wanted `whole`."""
    sizes = {at: len(part.lines) for at, part in enumerate(parts) if isinstance(part, Listing)}
    fixed = len(parts) - list(sizes.values()).count(0)
    while not whole and fixed + sum(sizes.values()) > HEIGHT and max(sizes.values(), default=0) > 1:
        sizes[max(reversed(sizes), key=sizes.__getitem__)] -= 1
    for at, part in enumerate(parts):
        if isinstance(part, Line):
            yield part
        elif part.lines:
            more = f" ({sizes[at]} of {len(part.lines)}; --all prints the rest)"
            yield Line(part.heading + more * (sizes[at] < len(part.lines)) + ":", "bold")
            for text, style in part.lines[: sizes[at]]:
                cut = not whole and style not in (WHOLE, "bold") and len(text) > WIDTH - 2
                yield Line(f"  {text[: WIDTH - 3] + '…' if cut else text}", style)


def finding_line(finding: Finding) -> Line:
    plain = finding.outcome is Outcome.REGRESSION
    label = "" if plain else f"{finding.outcome.value.capitalize()}: "
    return Line(f"{label}{finding}", STYLES.get(finding.outcome, ""))


def screen(summary: Summary, everything: bool, after: list[Line]) -> Iterator[Line]:
    """`after` are the caller's own last lines, for which room is kept."""
    comparison = summary.comparison
    style = STYLES[comparison.status]
    parts: list[Line | Listing] = [*wrapped(summary.decision, style), Line(summary.method)]
    if limits := summary.changed_limits:
        parts.append(Listing("Changed verdicts and limits", list(map(finding_line, limits))))
    else:
        parts.append(Line(f"Verdicts and limits: {summary.limits_unchanged}."))
    parts += _figures(summary)
    parts.append(Listing("Slower, the largest first", list(map(finding_line, summary.slower))))
    parts += (line for remark in summary.remarks for line in wrapped(remark))
    ending = [Listing("In doubt", [Line(str(doubt), "yellow") for doubt in comparison.doubts])]
    last = [*settling(summary.remedy), Line(summary.tally, style), *after]
    if everything:
        return fitted([*parts, *_rest(summary), *ending, *last], whole=True)
    return fitted([*parts, *ending, *last])


def settling(remedy: tuple[str, str] | None) -> list[Line]:
    return [Line(remedy[0]), Line(f"  {remedy[1]}", WHOLE), Line()] if remedy else []


def accept_lines(findings: list[Finding], reason: str) -> list[Line]:
    lines = dict.fromkeys(lines_to_accept(findings, reason))
    heading = "To accept these changes, add to the file of --accept, with your own reasons:"
    return [Line(heading, "bold"), *map(Line, lines), Line()] if lines else []


def _figures(summary: Summary) -> list[Line]:
    cells = [
        f"  {name:<18}{old:>10} → {new:<10}{ratio:>7}" for name, old, new, ratio in summary.figures
    ]
    half = (len(cells) + 1) // 2
    rows = ("    ".join(cells[row::half]) for row in range(half))
    heading = "Headline figures, old and new, with the ratio of their costs:"
    return [Line(heading, "bold"), *map(Line, rows)] if cells else []


def _rest(summary: Summary) -> Iterator[Line]:
    evidence = summary.comparison.evidence
    differences = setup_differences(evidence)
    yield Line()
    yield Line(SETUP_TITLE + ": none" * (not differences), "bold")
    yield from (Line(f"  {fact}: {old} → {new}") for fact, old, new in differences)
    yield from (Line(f"  {notice}", "yellow") for notice in notices(evidence))
    for section, findings in summary.sections.items():
        yield Line()
        yield Line(section.value + ": none" * (not findings), "bold")
        for label, finding in findings:
            yield Line(f"  {label}: {finding.summary}", STYLES.get(finding.outcome, ""))
            yield from (Line(f"    {text}") for text in (finding.subject, *finding.details))
            yield Line(f"    {summary.command(finding)}", WHOLE)
    yield Line()
