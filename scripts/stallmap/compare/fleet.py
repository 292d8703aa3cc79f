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
from stallmap.compare.conclude import Context, Doubt, compare
from stallmap.compare.evidence import FEWEST_HOSTS, Evidence, Side, machine_of
from stallmap.compare.group import Finding
from stallmap.compare.readings import Levels, Readings, Spans, read_run
from stallmap.compare.results import Outcome
from stallmap.compare.rules import Status
from stallmap.compare.settling import remedy, rerun_command, with_settings
from stallmap.output.workers import worker_pool
from stallmap.runs import InputError, find_runs, version_key

MOST_WORKERS = 8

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
    if len({(_machine(run), _driver(run)) for run in runs}) < 2:
        alone = f"{folder}: holds runs of one host alone, which has no peers"
        raise InputError(str(damaged[0].doubts[0]) if damaged else alone)
    runs.sort(key=lambda run: (run.manifest.started, _driver_order(run)))
    current = {(_machine(run), _kind(run)): run.path for run in runs}.values()
    waiting, roll_outs, upgraded = [], [], set()
    for kind in grouped(runs, _kind):
        parts = sorted(_by_driver(kind), key=lambda part: _driver_order(part[0]))
        drivers = [Side([*map(_merged, grouped(part, _machine))], peers=True) for part in parts]
        waiting += [(one, peers) for peers in drivers for one in peers.runs if one.path in current]
        for old, new in pairwise(drivers):
            name, evidence = _roll_out(old, new)
            roll_outs.append(_report(_kind(kind[0]), name, evidence, context, folder))
            upgraded |= {host.path for couple in evidence.couples for host in couple}
    context = replace(context, hosts=len(waiting))
    hosts = [
        _host(host, peers, host.path in upgraded, context, folder)
        for host, peers in _progress(waiting, "Judging hosts", len(waiting))
    ]
    return Fleet(sorted(hosts, key=lambda one: (one.group, one.name)), roll_outs, damaged)


def _progress(items: Iterable[Item], what: str, total: int) -> Iterable[Item]:
    shown = track(items, what, total, console=Console(stderr=True), transient=True)
    return shown if sys.stderr.isatty() else items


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


def _machine(run: Readings) -> str:
    return machine_of(run.manifest)


def _kind(run: Readings) -> str:
    return with_settings(run.manifest, run.manifest.gpu)


def _driver(run: Readings) -> str:
    user, kernel = run.manifest.driver, run.manifest.fact("driver.kernel_mode")
    return f"driver {user}" + f" over kernel driver {kernel}" * (kernel not in (None, user))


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


def _roll_out(old: Side, new: Side) -> tuple[str, Evidence]:
    """Host against itself where some hosts have run both drivers; else group against group."""
    before = {_machine(host): host for host in old.runs}
    couples = [(before[_machine(host)], host) for host in new.runs if _machine(host) in before]
    basis = f"{len(old.runs):,} against {len(new.runs):,} other hosts"
    if couples:
        old, new = (Side(list(hosts), peers=True) for hosts in zip(*couples, strict=True))
        basis = f"host against itself, on {len(couples):,}"
    name = f"From {_driver(old.runs[0])} to {_driver(new.runs[0])}, {basis}"
    return name, Evidence(old, new, couples)


def _host(host: Readings, peers: Side, upgraded: bool, context: Context, folder: Path) -> Report:
    uuid, index = (host.manifest.fact(f"gpu.{fact}") for fact in ("uuid", "index"))
    name = f"{host.manifest.host}, GPU {index or 0}" + (f" ({str(uuid)[:12]})" if uuid else "")
    group = f"{_kind(host)}, {_driver(host)}"
    if len(peers.runs) >= FEWEST_HOSTS:
        evidence = Evidence(peers, Side([host]))
        return _report(group, name, evidence, context, folder)
    if upgraded:  # The roll-out's report speaks for it.
        return Report(group, name, Status.PASSED)
    doubt = Doubt(f"it takes {FEWEST_HOSTS} hosts of one GPU and driver to tell which differs")
    command = rerun_command([host.manifest], host.standings, host.standings)
    advice = "Run this on more of them:", _into(folder, with_settings(host.manifest, command))
    return Report(group, name, Status.INCONCLUSIVE, [], [doubt], advice)


def _report(group: str, name: str, evidence: Evidence, context: Context, folder: Path) -> Report:
    try:
        comparison = compare(evidence, context)
    except InputError as error:
        return Report(group, name, Status.INCONCLUSIVE, doubts=[Doubt(str(error))])
    unsure = (Outcome.UNCONFIRMED, Outcome.NOISY, Outcome.NOT_COMPARED)
    findings = [f for f in comparison.findings if f.outcome not in unsure or f.results[0].suspect]
    report = Report(group, name, comparison.status, findings, comparison.doubts)
    if report.status is not Status.INCONCLUSIVE:
        return report
    _, command = remedy(comparison)
    where = "that host" if evidence.among_peers else "hosts of each driver"
    command = command if " --resume " in command else _into(folder, command)
    return replace(report, remedy=(f"Run this on {where}:", command))


def _into(folder: Path, command: str) -> str:
    return f"{command} --out {shlex.quote(str(folder.resolve()))}"
