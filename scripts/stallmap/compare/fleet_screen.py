"""A fleet for the terminal."""

from collections import Counter
from collections.abc import Iterator

from stallmap.compare.cases import grouped
from stallmap.compare.fleet import Fleet, Report
from stallmap.compare.rules import Status
from stallmap.compare.screen import STYLES, WHOLE, Line, Listing, finding_line, fitted, settling
from stallmap.output.numbers import counted


def fleet_screen(fleet: Fleet, everything: bool) -> Iterator[Line]:
    groups = grouped(fleet.hosts, lambda host: host.group)
    sizes = [Line(f"{hosts[0].group}: {counted(len(hosts), 'host')}") for hosts in groups]
    worst_first = sorted(fleet.hosts, key=lambda one: (one.status is Status.PASSED, one.status))
    verdict, style = _verdict(fleet), STYLES[fleet.status]
    counts = Counter(host.status for host in fleet.hosts)
    tally = (
        f"{verdict}. Hosts: worse {counts[Status.REGRESSION]}, "
        f"inconclusive {counts[Status.INCONCLUSIVE]}, passed {counts[Status.PASSED]}."
    )
    damaged = [Line(str(one.doubts[0]), WHOLE) for one in fleet.damaged]
    remedies = [(f"{r.name}: {r.remedy[0]}", r.remedy[1]) for r in fleet.reports if r.remedy]
    parts: list[Line | Listing] = [
        Line(f"{verdict}.", style),
        Listing("Groups of peers", sizes),
        Listing("What the newer driver changed", [*_roll_outs(fleet.roll_outs)]),
        Listing("Damaged runs, left out", damaged),
        Listing(
            "Hosts that differ, from their peers' value to their own",
            [line for host in worst_first for line in _host(host, everything)],
        ),
        *(line for one in remedies[: None if everything else 1] for line in settling(one)),
        Line(tally, style),
    ]
    return fitted(parts, everything)


def _verdict(fleet: Fleet) -> str:
    if any(host.status is Status.REGRESSION for host in fleet.hosts):
        return "Some hosts are worse than their peers"
    return {
        Status.REGRESSION: "Hold the roll-out: a newer driver has regressions",
        Status.INCONCLUSIVE: "Inconclusive",
        Status.PASSED: "No host is worse than its peers",
    }[fleet.status]


def report_lines(report: Report) -> list[Line]:
    """Regressions first, and then what else keeps it from passing."""
    findings = sorted(report.findings, key=lambda finding: finding.outcome.rank)
    doubts = [Line(f"In doubt: {doubt}", "yellow") for doubt in report.doubts]
    found = list(map(finding_line, findings))
    return doubts + found if report.status is Status.INCONCLUSIVE else found + doubts


def _roll_outs(reports: list[Report]) -> Iterator[Line]:
    for report in reports:
        lines = report_lines(report)
        yield Line(f"{report.group}. {report.name}:" + " nothing" * (not lines), "bold")
        yield from (Line(f"  {text}", style) for text, style in lines)


def _host(host: Report, everything: bool) -> Iterator[Line]:
    if (lines := report_lines(host)) and everything:
        yield Line(host.name, "bold")
        yield from (Line(f"  {text}", style) for text, style in lines)
    elif lines:
        more = f" 1 of {len(lines)}:" * (len(lines) > 1)
        yield Line(f"{host.name}:{more} {lines[0].text}", lines[0].style)
