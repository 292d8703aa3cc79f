"""The hosts of a fleet, each reduced to a few numbers a case so that hundreds fit in memory."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from stallmap.compare.coverage import Standing, standings
from stallmap.compare.exact import is_crowded, span_ends
from stallmap.compare.results import grouped
from stallmap.compare.samples import Flags, Floats, by_process, level, process_spread
from stallmap.compare.sharing import share_variance
from stallmap.compare.sides import IDENTITY, Side
from stallmap.compare.timings import Grid, log_costs, set_aside
from stallmap.output.workers import worker_pool
from stallmap.runs import Column, Manifest, find_runs, is_disturbed, load_run

MOST_WORKERS = 8
OK = Standing({"ok": ""})
Key = tuple[str, Column]  # A family, and one of its columns.


@dataclass(frozen=True)
class Readings:
    """One column's numbers by case, a row for each quantity. The last is 1 if it was disturbed.

    A verdict or count has its lowest and highest value. A timing has its level, that level's
    variance and degrees of freedom, the spread of its processes and the second slowest of them.
    """

    cases: list[str]
    values: Floats


@dataclass(frozen=True)
class Host:
    """One GPU of one machine."""

    path: Path
    manifest: Manifest
    standings: dict[str, Standing]
    readings: dict[Key, Readings]

    @property
    def name(self) -> str:
        uuid, index = (self.manifest.fact(f"gpu.{fact}") for fact in ("uuid", "index"))
        return f"{self.manifest.host}, GPU {index or 0}" + (f" ({str(uuid)[:12]})" if uuid else "")


def load_fleet(folder: Path) -> list[list[Host]]:
    """The hosts, in groups of peers."""
    with worker_pool(MOST_WORKERS) as pool:
        runs = [_share_names(host) for host in pool.map(_load_host, find_runs([folder]))]
    runs.sort(key=lambda host: (not host.manifest.quick, host.manifest.started))
    return [
        sorted(map(_latest, grouped(peers, _identity)), key=lambda host: host.name)
        for peers in grouped(runs, _setup)
    ]


def _setup(host: Host) -> str:
    return str([host.manifest.fact(fact) for fact in IDENTITY])


def _identity(host: Host) -> str:
    return str([host.manifest.host, host.manifest.fact("gpu.uuid")])


def _latest(runs: list[Host]) -> Host:
    """Each case as the last run that has it found it."""
    found: dict[str, Standing] = {}
    readings: dict[Key, Readings] = {}
    for run in runs:
        for key, earlier in readings.items():
            kept = [at for at, case in enumerate(earlier.cases) if case not in run.standings]
            readings[key] = Readings([earlier.cases[at] for at in kept], earlier.values[:, kept])
        for key, later in run.readings.items():
            parts = [readings[key], later] if key in readings else [later]
            cases = [case for part in parts for case in part.cases]
            readings[key] = Readings(cases, np.hstack([part.values for part in parts]))
        found |= run.standings
    return replace(runs[-1], standings=found, readings=readings)


def _share_names(host: Host) -> Host:
    """Every host has the same thousands of names, which are kept once."""
    for readings in host.readings.values():
        readings.cases[:] = map(sys.intern, readings.cases)
    found = host.standings.items()
    return replace(host, standings={sys.intern(c): OK if one == OK else one for c, one in found})


def _load_host(path: Path) -> Host:
    run = load_run(path)
    side = Side([run])
    readings = {
        (family, replace(column, description="")): one
        for family in side.families
        for column, one in _read_family(side, family)
    }
    found = {case: OK if one == OK else one for case, one in standings(side).items()}
    # The document's families are most of its size, and are not read again.
    document = {key: value for key, value in run.manifest.document.items() if key != "families"}
    return Host(path, replace(run.manifest, document=document), found, readings)


def _read_family(side: Side, family: str) -> Iterator[tuple[Column, Readings]]:
    rows, columns = side.ok_rows(family), side.judged_columns(family).values()
    cases = pd.Index(rows["case"].unique())
    grid = Grid(rows, cases, 1, pd.Index(rows["process"].unique()))
    disturbed = grid.fill(is_disturbed(rows).to_numpy()) == 1
    crowded = (grid.fill(is_crowded(rows)) == 1).any((1, 2))
    names = np.array(cases.tolist(), dtype=object)
    for column in columns:
        if column.kind == "timing":
            costs = grid.fill(log_costs(rows, column))
            values = _timing(costs, names.tolist(), disturbed, side.quick)
        else:
            values = np.vstack([span_ends(rows, column)[1], crowded])
        held = ~np.isnan(values[0])
        yield column, Readings(names[held].tolist(), values[:, held])


def _timing(costs: Floats, cases: list[str], disturbed: Flags, quick: bool) -> Floats:
    values, kept = set_aside(costs, disturbed)
    typical = share_variance(level(values), cases)
    variance = typical.variance * (np.nan if quick else 1)
    second_slowest = -np.sort(-by_process(values), 1)[:, :2][:, -1]
    spread = process_spread(values)
    return np.array([typical.shift, variance, typical.freedom, spread, second_slowest, kept])
