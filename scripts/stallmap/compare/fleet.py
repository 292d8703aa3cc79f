"""A fleet: each host against its peers, and each driver against the one before it."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
from rich.console import Console
from rich.progress import track

from stallmap.compare.cases import Item, grouped
from stallmap.compare.conclude import Comparison, Context, Doubt, compare
from stallmap.compare.evidence import Evidence, Side, machine_of
from stallmap.compare.exact import Span, exact_result
from stallmap.compare.group import Finding
from stallmap.compare.readings import Levels, Readings, Spans, read_run
from stallmap.compare.results import Outcome, Result
from stallmap.compare.rules import Status
from stallmap.compare.settling import remedy, rerun_command, with_settings
from stallmap.output.workers import worker_pool
from stallmap.runs import Column, InputError, find_runs, version_key
from stallmap.runs.link import link_fact, working_generation

MOST_WORKERS = 8
FEWEST_HOSTS = 3  # Of two that differ, neither is the odd one.
LINK = "pcie"

Table = TypeVar("Table", Spans, Levels)


@dataclass(frozen=True)
class Report:
    """What was concluded of one host, one roll-out or one damaged run."""

    group: str
    name: str
    status: Status
    findings: list[Finding] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    remedy: tuple[str, str] | None = None


@dataclass(frozen=True)
class Fleet:
    hosts: list[Report]
    roll_outs: list[Report]
    damaged: list[Report]

    @property
    def reports(self) -> list[Report]:
        return [*self.roll_outs, *self.damaged, *self.hosts]

    @property
    def status(self) -> Status:
        statuses = {report.status for report in self.reports}
        return Status.REGRESSION if Status.REGRESSION in statuses else max(statuses)


def compare_fleet(folder: Path, context: Context) -> Fleet:
    runs, damaged = _read_runs(find_runs([folder]))
    if len({(machine_of(run.manifest), _driver(run)) for run in runs}) < 2:
        causes = (str(report.doubts[0]) for report in damaged)
        raise InputError(
            next(causes, f"{folder}: holds runs of one host alone, which has no peers")
        )
    runs.sort(key=lambda run: (run.manifest.started, _driver_order(run)))
    latest = {(machine_of(run.manifest), _kind(run)): run.path for run in runs}
    context = replace(context, hosts=len(latest))
    waiting, roll_outs = [], []
    for kind in grouped(runs, _kind):
        drivers = [
            Side(
                [_merged(own) for own in grouped(part, lambda run: machine_of(run.manifest))], True
            )
            for part in sorted(_by_driver(kind), key=lambda part: _driver_order(part[0]))
        ]
        steps = [
            _roll_out(*sides, replace(context, hosts=1), folder) for sides in pairwise(drivers)
        ]
        roll_outs += [report for report, _ in steps]
        upgraded = {host.path for _, hosts in steps for host in hosts}
        waiting += [
            (host, peers, host.path in upgraded)
            for peers in drivers
            for host in peers.runs
            if latest[machine_of(host.manifest), _kind(host)] == host.path
        ]
    hosts = [
        _host(*one, context, folder) for one in _progress(waiting, "Judging hosts", len(waiting))
    ]
    return Fleet(sorted(hosts, key=lambda one: (one.group, one.name)), roll_outs, damaged)


def _progress(items: Iterable[Item], what: str, total: int) -> Iterable[Item]:
    console = Console(stderr=True)
    return track(
        items, what, total, console=console, transient=True, disable=not sys.stderr.isatty()
    )


def _read_or_refuse(path: Path) -> Readings | Report:
    try:
        return read_run(path, with_turns=False)
    except (InputError, OSError) as error:
        return Report("Damaged runs", str(path), Status.INCONCLUSIVE, doubts=[Doubt(str(error))])


def _read_runs(paths: list[Path]) -> tuple[list[Readings], list[Report]]:
    with worker_pool(MOST_WORKERS) as pool:
        read = [
            one.with_shared_names() if isinstance(one, Readings) else one
            for one in _progress(pool.map(_read_or_refuse, paths), "Reading runs", len(paths))
        ]
    runs = [one for one in read if isinstance(one, Readings)]
    return runs, [one for one in read if isinstance(one, Report)]


def _kind(run: Readings) -> str:
    return with_settings(run.manifest, run.manifest.gpu)


def _driver(run: Readings) -> str:
    user, kernel = run.manifest.driver, run.manifest.fact("driver.kernel_mode")
    return f"driver {user}" + (
        f" over kernel driver {kernel}" if kernel not in (None, user) else ""
    )


def _driver_order(run: Readings) -> list[tuple[int, ...]]:
    return [version_key(str(run.manifest.fact(f"driver.{m}_mode"))) for m in ("user", "kernel")]


def _by_driver(runs: list[Readings]) -> Iterator[list[Readings]]:
    """Two builds with one version are two drivers. A run without a build id goes with the first."""
    for part in grouped(runs, _driver):
        ids = {run.path: run.manifest.fact("driver.build_id") for run in part}
        first = next(filter(None, ids.values()), None)
        yield from grouped(part, lambda run: ids[run.path] or first)  # noqa: B023


def _merged(runs: list[Readings]) -> Readings:
    """A host under one driver: each case as its latest run found it.

    A quick run's timings cannot be judged, so they do not replace a full run's. They do raise its
    averages, so that a host that has since become far slower cannot pass.
    """
    host = runs[0]
    for run in runs[1:]:
        levels = Levels.joined([_others(host.levels, run), run.levels])
        if run.manifest.quick:
            levels = Levels.union([run.levels, host.levels[np.isfinite(host.levels.variance)]])
            (rough,) = levels.across([run.levels], "average")
            levels = replace(levels, average=np.fmax(levels.average, rough[:, 0]))
        host = replace(
            run,
            manifests=[*(one for one in host.manifests if one.complete), *run.manifests],
            standings=host.standings | run.standings,
            spans=Spans.joined([_others(host.spans, run), run.spans]),
            work=Spans.joined([_others(host.work, run), run.work]),
            levels=levels,
            set_up=host.set_up | run.set_up,
        )
    return host


def _others(rows: Table, run: Readings) -> Table:
    """The rows of the cases that the run does not have."""
    return rows[np.array([case not in run.standings for case in rows.case], dtype=bool)]


def _roll_out(
    old: Side, new: Side, context: Context, folder: Path
) -> tuple[Report, list[Readings]]:
    """What the newer driver changed, and the hosts that were compared with themselves."""
    before = {machine_of(host.manifest): host for host in old.runs}
    couples = [(before[m], host) for host in new.runs if (m := machine_of(host.manifest)) in before]
    basis = f"{len(old.runs):,} against {len(new.runs):,} other hosts"
    if couples:
        old, new = (Side(list(hosts), peers=True) for hosts in zip(*couples, strict=True))
        basis = f"each of {len(couples):,} against itself"
    name = f"From {_driver(old.runs[0])} to {_driver(new.runs[0])}, {basis}"
    report = _report(_kind(new.runs[0]), name, Evidence(old, new, couples), context, folder)
    return report, [host for couple in couples for host in couple]


def _host(host: Readings, peers: Side, upgraded: bool, context: Context, folder: Path) -> Report:
    uuid, index = (host.manifest.fact(f"gpu.{fact}") for fact in ("uuid", "index"))
    name = f"{host.manifest.host}, GPU {index or 0}" + (f" ({str(uuid)[:12]})" if uuid else "")
    group = f"{_kind(host)}, {_driver(host)}"
    if len(peers.runs) >= FEWEST_HOSTS:
        evidence = Evidence(peers, Side([host]))
        return _report(group, name, evidence, context, folder, list(_link_results(host, peers)))
    if upgraded:  # The roll-out's report speaks for it.
        return Report(group, name, Status.PASSED)
    doubt = Doubt(f"it takes {FEWEST_HOSTS} hosts of one GPU and driver to tell which differs")
    command = rerun_command([host.manifest], host.standings, host.standings)
    advice = "Run this on more of them:", _into(folder, with_settings(host.manifest, command))
    return Report(group, name, Status.INCONCLUSIVE, [], [doubt], advice)


def _link_results(host: Readings, peers: Side) -> Iterator[Result]:
    def facts(run: Readings) -> tuple[int | None, int | None]:
        return link_fact(run.manifest, "width"), working_generation(run.manifest)

    usual = zip(*map(facts, peers.runs), strict=True)
    for name, own, values in zip(
        ("link_width", "link_generation"), facts(host), usual, strict=True
    ):
        if own:
            known = sorted(filter(None, values))
            spans = (Span(value, value) for value in (known[len(known) // 2], own))
            yield exact_result(LINK, Column(name, "count", better="higher", judged=True), *spans)


def _report(
    group: str,
    name: str,
    evidence: Evidence,
    context: Context,
    folder: Path,
    more: list[Result] | None = None,
) -> Report:
    try:
        comparison = compare(evidence, context, more or ())
    except InputError as error:
        return Report(group, name, Status.INCONCLUSIVE, doubts=[Doubt(str(error))])
    findings = [one for one in comparison.findings if _worth_telling(one)]
    advice = _remedy(comparison, folder) if comparison.status is Status.INCONCLUSIVE else None
    return Report(group, name, comparison.status, findings, comparison.doubts, advice)


def _worth_telling(finding: Finding) -> bool:
    unsure = (Outcome.UNCONFIRMED, Outcome.NOISY, Outcome.NOT_COMPARED)
    return finding.outcome not in unsure or finding.results[0].suspect


def _remedy(comparison: Comparison, folder: Path) -> tuple[str, str]:
    _, command = remedy(comparison)
    where = "that host" if comparison.evidence.among_peers else "hosts of each driver"
    return f"Run this on {where}:", command if "--resume" in command else _into(folder, command)


def _into(folder: Path, command: str) -> str:
    return f"{command} --out {shlex.quote(str(folder.resolve()))}"
