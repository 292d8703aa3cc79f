"""Every judged timing that both sides measured, as samples."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stallmap.compare.cases import family_of
from stallmap.compare.host import HostChange, host_change
from stallmap.compare.results import grouped
from stallmap.compare.samples import Floats, Rows, Samples
from stallmap.compare.sides import Sides
from stallmap.runs import Column


@dataclass(frozen=True)
class Timings:
    """A timing is one column of one case. The lists and the samples share their order."""

    cases: list[str]
    columns: list[Column]
    samples: Samples
    quick: bool = False
    machines_differ: bool = False
    drift_is_measured: bool = False
    host: HostChange = field(default_factory=HostChange)

    @cached_property
    def blocks(self) -> list[Rows]:
        """The rows of each column of each family."""
        rows = range(len(self.cases))
        blocks = grouped(rows, lambda row: (family_of(self.cases[row]), self.columns[row].name))
        return [np.array(block) for block in blocks]

    @cached_property
    def _trims(self) -> dict[int, tuple[float, float]]:
        chosen = [(block, self.samples[block].sharpest_trim()) for block in self.blocks]
        return {row: trim for block, trim in chosen for row in block.tolist()}

    def samples_of(self, rows: Rows) -> Samples:
        """Trimmed as suits their block; from several blocks, as the most trimmed one."""
        return replace(self.samples[rows], trim=max(self._trims[row] for row in rows.tolist()))

    def levels(self) -> Floats:
        """For each timing, its typical value on the old side and on the new."""
        levels = np.empty((len(self.cases), 2))
        for block in self.blocks:
            levels[block] = np.transpose(self.samples_of(block).levels())
        return levels

    @cached_property
    def host_directions(self) -> Floats:
        """For each timing, 1 if the host itself got slower, -1 if faster, or else 0."""
        return np.sign([self.host.shift(family_of(case)) for case in self.cases])


def cost_sign(column: Column) -> int:
    """A rate is the inverse of a cost."""
    return -1 if column.better == "higher" else 1


def collect_timings(sides: Sides) -> Timings:
    sides = sides.for_timings()
    both = (sides.old, sides.new)
    frames = [frame for side in both for run in side.runs for frame in run.frames.values()]
    processes = pd.Index(sorted({process for frame in frames for process in frame["process"]}))
    shapes = [(len(side.runs), max(len(processes), 1)) for side in both]
    cases: list[str] = []
    columns: list[Column] = []
    parts: list[list[Floats]] = [[np.empty((0, *shape))] for shape in shapes]
    for family in sides.families:
        for column in sides.shared_columns(family):
            if column.kind != "timing":
                continue
            old, new = (_measured(side.rows(family), column) for side in both)
            shared = pd.Index(sorted(set(old["case"]) & set(new["case"])))
            cases += list(shared)
            columns += [column] * len(shared)
            for part, shape, rows in zip(parts, shapes, (old, new), strict=True):
                rows = rows[rows["case"].isin(shared) & (rows[column.name] > 0)]
                logs = np.full((len(shared), *shape), np.nan)
                at_case = shared.get_indexer(pd.Index(rows["case"]))
                at_process = processes.get_indexer(pd.Index(rows["process"]))
                logs[at_case, rows["run"].to_numpy(), at_process] = np.log(rows[column.name])
                part.append(cost_sign(column) * logs)
    samples = Samples(np.concatenate(parts[0]), np.concatenate(parts[1]), sides.paired)
    quick = sides.old.quick or sides.new.quick
    host = HostChange() if quick else host_change(sides)
    return Timings(
        cases, columns, samples, quick, sides.machines_differ, sides.drift_is_measured, host
    )


def _measured(rows: pd.DataFrame, column: Column) -> pd.DataFrame:
    return rows[(rows["status"] == "ok") & rows[column.name].notna()]
