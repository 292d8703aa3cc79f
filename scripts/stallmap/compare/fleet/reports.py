"""What a fleet's runs amount to: a status for each host, and one for all."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from stallmap.compare.cases import family_of
from stallmap.compare.conclusion import Doubt, case_doubts, coverage_doubts, status_of
from stallmap.compare.coverage import coverage_findings, is_lacking
from stallmap.compare.exact import exact_findings
from stallmap.compare.fleet.hosts import OK, Host, load_fleet
from stallmap.compare.fleet.peers import FEWEST_HOSTS, Standout, compare_peers
from stallmap.compare.junit import PROBLEMS, Check
from stallmap.compare.requests import rerun_command, with_settings
from stallmap.compare.results import Finding, Outcome, Result, Section, grouped
from stallmap.compare.rules import Rules, Status
from stallmap.compare.terminal import terminal
from stallmap.output.numbers import counted
from stallmap.runs import InputError


@dataclass(frozen=True)
class HostReport:
    name: str
    group: str
    findings: list[Finding] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    remedy: tuple[str, str] = ("", "")

    @property
    def status(self) -> Status:
        outcomes = {finding.outcome for finding in self.findings}
        return status_of(Outcome.REGRESSION in outcomes, self.doubts)


@dataclass(frozen=True)
class Fleet:
    hosts: list[HostReport]

    @property
    def status(self) -> Status:
        worse = any(host.status is Status.REGRESSION for host in self.hosts)
        return status_of(worse, [doubt for host in self.hosts for doubt in host.doubts])

    @property
    def headline(self) -> str:
        counts = Counter(host.status for host in self.hosts)
        verdict = {
            Status.REGRESSION: "Some hosts are worse than their peers",
            Status.INCONCLUSIVE: "Inconclusive",
            Status.PASSED: "No host is worse than its peers",
        }[self.status]
        return (
            f"{verdict}. Hosts: worse {counts[Status.REGRESSION]}, "
            f"inconclusive {counts[Status.INCONCLUSIVE]}, passed {counts[Status.PASSED]}."
        )


def compare_fleet(folder: Path, rules: Rules) -> Fleet:
    groups = load_fleet(folder)
    if sum(map(len, groups)) == 1:
        raise InputError(f"{folder}: holds runs of one host alone, which has no peers")
    return Fleet([report for hosts in groups for report in _reports(hosts, rules, folder)])


def _reports(hosts: list[Host], rules: Rules, folder: Path) -> Iterator[HostReport]:
    first = hosts[0].manifest
    group = with_settings(first, f"{first.gpu}, driver {first.driver}")
    if len(hosts) < FEWEST_HOSTS:
        doubt = Doubt(f"it takes {FEWEST_HOSTS} hosts of one GPU and driver to tell which differs")
        for host in hosts:
            command = _command(host, set(host.standings), set(host.standings), folder)
            yield HostReport(host.name, group, [], [doubt], ("Run this on more of them:", command))
        return
    standouts, timed, exact = compare_peers(hosts, rules)
    known = {case for host in hosts for case in host.standings}
    for host, standout in zip(hosts, standouts, strict=True):
        findings = [
            *exact_findings(standout.spans),
            *_timing_findings(standout.timings),
            *coverage_findings(standout.gaps),
        ]
        findings.sort(key=lambda finding: finding.outcome.rank)
        doubts = list(_doubts(host, standout, rules, timed, exact))
        cases = {case for doubt in doubts for case in doubt.cases} or known
        remedy = ("Run this on that host:", _command(host, cases, known, folder) if doubts else "")
        if not host.manifest.complete:
            remedy = (remedy[0], shlex.join(["stallmap", "run", "--resume", str(host.path)]))
        numbered = [replace(finding, number=n) for n, finding in enumerate(findings, 1)]
        yield HostReport(host.name, group, numbered, doubts, remedy)


def _command(host: Host, cases: set[str], known: set[str], folder: Path) -> str:
    command = with_settings(host.manifest, rerun_command([host.manifest], cases, known))
    return f"{command} --out {shlex.quote(str(folder.resolve()))}"


def _doubts(
    host: Host, standout: Standout, rules: Rules, timed: set[str], exact: set[str]
) -> Iterator[Doubt]:
    changed = (pair.case for pair in standout.spans if pair.suspect)
    lacking = (gap.case for gap in standout.gaps if is_lacking(gap))
    yield from case_doubts(rules, standout.suspect, changed, lacking)
    if not host.manifest.complete:
        yield Doubt("its run is unfinished")
    measured = {case for case, standing in host.standings.items() if standing is OK}
    timed, exact = timed & measured, exact & measured
    if not timed | exact:
        yield Doubt("nothing was measured that could be compared")
    why = "; a quick run serves only `--only verdicts`" if host.manifest.quick else ""
    yield from coverage_doubts("timed cases", timed, timed - standout.blind, why)
    yield from coverage_doubts("cases with a verdict or count", exact, exact - standout.lonely)


def _timing_findings(results: list[Result]) -> Iterator[Finding]:
    def size(result: Result) -> float:
        return max(result.ratio.value, 1 / result.ratio.value) if result.ratio else 1

    for part in grouped(results, lambda one: (family_of(one.case), one.outcome, one.note)):
        largest = max(part, key=size)
        columns = ", ".join(dict.fromkeys(result.column for result in part))
        summary = f"{columns} {largest.note}" + (
            f", up to {largest.ratio}" if largest.ratio else ""
        )
        detail = f"Largest: {largest.old} → {largest.new} in {largest.column} of {largest.case}"
        yield Finding(Section.TIMINGS, largest.outcome, summary, part, (detail,), largest.ratio)


def print_fleet(fleet: Fleet) -> None:
    with terminal() as out:
        out.line("Each host against its peers: an arrow leads from their value to the host's.")
        for hosts in grouped(fleet.hosts, lambda host: host.group):
            out.heading(f"{hosts[0].group}: {counted(len(hosts), 'host')}")
            named = [host for host in hosts if host.findings or host.doubts]
            for host in named:
                out.line(host.name, 2, "bold")
                for finding in host.findings:
                    out.finding(finding, 4)
                for doubt in host.doubts:
                    out.line(f"In doubt: {doubt}", 4, "yellow")
                if host.status is Status.INCONCLUSIVE:
                    out.line(host.remedy[0], 4)
                    out.command(host.remedy[1], 6)
            if not named:
                out.line("None differs.", 2)
        out.headline(fleet.headline, fleet.status)


def fleet_checks(fleet: Fleet) -> Iterator[Check]:
    for host in fleet.hosts:
        lines = [f"{one.label}: {one.summary} in {one.subject}" for one in host.findings]
        lines += map(str, host.doubts)
        if host.status is Status.INCONCLUSIVE:
            lines += host.remedy
        yield Check(host.group, host.name, PROBLEMS[host.status], tuple(lines))
