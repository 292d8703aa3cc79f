"""One run, reduced to a few numbers for each case and column, so that hundreds fit in memory."""

import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from stallmap.compare.cases import call_of
from stallmap.compare.rows import Flags, Floats, Integers, Objects, Rows, mean
from stallmap.compare.statistics import EXTREMES, SLOWEST, Estimate, moderated, trimmed_mean
from stallmap.runs import DISTURBED, Column, Family, Manifest, load_manifest
from stallmap.runs.results import Columns, read_columns
from stallmap.runs.turns import read_turns

WORK = ("instructions", "system_calls")
TAIL = re.compile(r"_(p99|max)$")
CROWDED = "other-process"  # A busy neighbour can make a call wait. A throttled clock cannot.
SMALLEST_VALUE = 0.001  # Stands in for a timing of zero, which has no logarithm: a nanosecond.

Standing = dict[str, str]  # How a case's processes ended: a reason for each status.
OK: Standing = {"ok": ""}


@dataclass(frozen=True)
class Spans(Rows):
    """The range of a verdict or count over trials and processes; NaN for no value."""

    low: Floats
    high: Floats  # Infinite where no limit was found.
    low_alone: Floats  # Of the rows that had the GPU to themselves.
    high_alone: Floats


@dataclass(frozen=True)
class Levels(Rows):
    """A timing's processes, as logarithms of costs."""

    group: Integers  # The same for one column of one family.
    tail: Flags
    gates: Flags  # Whether it can be worse, and is meant to repeat.
    disturbed: Flags  # Whether it rests on disturbed rows.
    level: Floats
    variance: Floats
    freedom: Floats
    spread: Floats  # The deviation between processes.
    best: Floats
    average: Floats  # Of the costs themselves, so that no slow process is trimmed away.
    average_but_one: Floats  # Without the slowest process.

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.level, self.variance, self.freedom)


@dataclass(frozen=True)
class Samples(Rows):
    """Timings x processes, with NaN where a process gave nothing."""

    group: Integers
    gates: Flags
    costs: Floats
    disturbed: Flags


@dataclass(frozen=True)
class Turns:
    """What pairing needs of an interleaved run."""

    samples: Samples
    processes: Integers
    offsets: Floats  # Timings x processes x turns: how far each turn lay from its row.


@dataclass(frozen=True)
class Readings:
    path: Path
    manifests: list[Manifest]  # Several where a host's runs are merged, the latest last.
    standings: dict[str, Standing]
    spans: Spans
    work: Spans  # Instructions and system calls.
    levels: Levels
    set_up: frozenset[str]  # The functions that programs call only while setting up.
    turns: Turns | None = None

    @property
    def manifest(self) -> Manifest:
        return self.manifests[-1]

    @property
    def pair(self) -> str:
        return str(self.manifest.fact("variant.pair") or "")

    def with_shared_names(self) -> Self:
        """Every host has the same thousands of names, which are then kept once."""
        for table in (self.spans, self.work, self.levels):
            table.case[:] = list(map(sys.intern, table.case.tolist()))
        found = self.standings.items()
        return replace(self, standings={sys.intern(c): OK if s == OK else s for c, s in found})


def cost_sign(column: Column) -> int:
    """A rate is the inverse of a cost."""
    return -1 if column.better == "higher" else 1


def absence_is_a_value(column: Column) -> bool:
    """An empty count that is neither good nor bad says "there is none"."""
    return column.kind == "count" and column.judged and not column.better


def calm_or_all(values: Floats, disturbed: Flags) -> tuple[Floats, Flags]:
    """Without the disturbed values, unless most of a row's are; and which rows keep them."""
    present = np.isfinite(values)
    kept = 2 * (disturbed & present).sum(1) > present.sum(1)
    return np.where(disturbed & ~kept[:, None], np.nan, values), kept


def read_run(path: Path, with_turns: bool = True) -> Readings:
    manifest = load_manifest(path)
    stored = {
        name: read_columns(path / f"{name}.csv", family, manifest.finished, axes=False)
        for name, family in manifest.families.items()
    }
    numbers = [rows["process"] for rows in stored.values()]
    processes = np.unique(np.concatenate([[0], *numbers]))
    families = [_Family(manifest.families[name], rows) for name, rows in stored.items()]
    timed = [one for family in families for one in family.samples(processes)]
    samples = Samples.joined(timed)
    if not timed:
        samples = replace(samples, costs=np.empty((0, 1)), disturbed=np.empty((0, 1), dtype=bool))
    readings = Readings(
        path,
        [manifest],
        {case: one for rows in stored.values() for case, one in _standings(rows).items()},
        Spans.joined([one for family in families for one in family.spans(work=False)]),
        Spans.joined([one for family in families for one in family.spans(work=True)]),
        _levels(samples, manifest.quick),
        frozenset(call for rows in stored.values() for call in _set_up_calls(rows)),
    )
    if with_turns and readings.pair and timed:
        offsets = _offsets(path, manifest, samples, processes)
        return replace(readings, turns=Turns(samples, processes, offsets))
    return readings


def _standings(rows: Columns) -> dict[str, Standing]:
    ok = rows["status"] == "ok"
    found = dict.fromkeys(rows["case"][ok].tolist(), OK)
    troubles = (rows[name][~ok] for name in ("case", "status", "reason"))
    for case, status, reason in zip(*troubles, strict=True):
        found[case] = {status: reason} | found.get(case, {})
    return found


def _set_up_calls(rows: Columns) -> set[str]:
    return set(map(call_of, rows["case"][rows["used_in"] == "set-up"] if "used_in" in rows else ()))


def _hashes(cases: Objects) -> Integers:
    return np.asarray(pd.util.hash_array(cases, categorize=False)).view(np.int64)


def _hash_of(column: Column) -> int:
    meaning = column.name, column.kind, column.unit, column.better, column.revision
    return zlib.crc32(repr(meaning).encode(errors="replace"))


class _Family:
    """A family's ok rows."""

    def __init__(self, family: Family, rows: Columns) -> None:
        ok = rows["status"] == "ok"
        self._family, self._rows = family, {name: cells[ok] for name, cells in rows.items()}
        self._at, self._cases = pd.factorize(self._rows["case"])
        self._hashes = _hashes(self._cases)
        self._marks = self._rows.get(DISTURBED, np.full(ok.sum(), ""))

    def _names(self, column: Column) -> tuple[Integers, Objects, Objects]:
        return self._hashes ^ _hash_of(column), self._cases, np.full(len(self._cases), column)

    def spans(self, work: bool) -> Iterator[Spans]:
        columns = self._family.of_kind("verdict", "count")
        qualifiers = {name for column in columns for name in (column.bounded_by, column.max_column)}
        alone = np.array([CROWDED not in mark for mark in self._marks.tolist()], dtype=bool)
        for column in columns:
            wanted = work or column.judged or column.better
            if not wanted or column.name in qualifiers or (column.name in WORK) != work:
                continue
            low = self._rows[column.name]
            high = np.fmax(low, self._rows[column.max_column or column.name])
            if column.bounded_by:
                high[self._rows[column.bounded_by] == 0] = np.inf
            ends = np.full((4, len(self._cases)), np.nan)
            for row, chosen in ((0, slice(None)), (2, alone)):
                np.fmin.at(ends[row], self._at[chosen], low[chosen])
                np.fmax.at(ends[row + 1], self._at[chosen], high[chosen])
            yield Spans(*self._names(column), *ends)[
                ~np.isnan(ends[0]) | absence_is_a_value(column)
            ]

    def samples(self, processes: Integers) -> Iterator[Samples]:
        shape = len(self._cases), len(processes)
        at = self._at, np.searchsorted(processes, self._rows["process"])
        disturbed = np.zeros(shape, dtype=bool)
        disturbed[at] = self._marks != ""
        for column in self._family.of_kind("timing"):
            if not column.judged and not (column.better and TAIL.search(column.name)):
                continue
            values, costs = self._rows[column.name], np.full(shape, np.nan)
            costs[at] = cost_sign(column) * np.log(np.where(values <= 0, SMALLEST_VALUE, values))
            repeats = [(case, column.name) not in self._family.descriptive for case in self._cases]
            gates = np.array(repeats, dtype=bool) & bool(column.better)
            group = np.full(shape[0], zlib.crc32(self._family.name.encode()) ^ _hash_of(column))
            samples = Samples(*self._names(column), group, gates, costs, disturbed)
            yield samples[np.isfinite(costs).any(1)]


def _levels(samples: Samples, quick: bool) -> Levels:
    costs, disturbed = calm_or_all(samples.costs, samples.disturbed)
    level = moderated(trimmed_mean(costs[..., None], SLOWEST), samples.group)
    count = np.isfinite(costs).sum(1)
    ordered = np.exp(np.sort(costs, 1))
    faster = np.arange(costs.shape[1]) < np.maximum(count - 1, 1)[:, None]
    return Levels(
        *(samples.key, samples.case, samples.column, samples.group),
        tail=np.array([not column.judged for column in samples.column], dtype=bool),
        gates=samples.gates.astype(bool),
        disturbed=disturbed,
        level=level.value,
        variance=level.variance * (np.nan if quick else 1),
        freedom=level.freedom,
        spread=np.nan_to_num(np.sqrt(trimmed_mean(costs[..., None], EXTREMES).variance * count)),
        best=np.log(ordered[:, 0]),
        average=np.log(mean(ordered)),
        average_but_one=np.log(mean(np.where(faster, ordered, np.nan))),
    )


def _offsets(path: Path, manifest: Manifest, samples: Samples, processes: Integers) -> Floats:
    found = []
    for family in manifest.families.values():
        turns = read_turns(path, family, manifest.finished)
        hashes = _hashes(turns["case"])
        process = pd.Index(processes).get_indexer(pd.Index(turns["process"]))
        for column in (column for column in family.of_kind("timing") if column.name in turns):
            row = samples.find(hashes ^ _hash_of(column))
            known = (row >= 0) & (process >= 0)
            logs = cost_sign(column) * np.log(turns[column.name][known])
            found.append((row[known], process[known], logs))
    most = max([1, *(logs.shape[1] for _, _, logs in found)])
    offsets = np.full((*samples.costs.shape, most), np.nan)
    for row, process, logs in found:
        offsets[row, process, : logs.shape[1]] = (
            logs  # Of two lines for a process, the later stays.
        )
    return offsets
