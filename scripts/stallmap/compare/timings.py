"""Every judged timing that both sides measured, as samples."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from stallmap.compare.cases import family_of
from stallmap.compare.host import HostChange, host_change
from stallmap.compare.results import grouped
from stallmap.compare.samples import Flags, Floats, Rows, Samples
from stallmap.compare.sides import Sides
from stallmap.runs import Column, is_disturbed, load_turns
from stallmap.runs.turns import ROW_KEY, TURN_KEY

# Stands in for a timing of zero, which has no logarithm: a nanosecond.
SMALLEST_VALUE = 0.001


@dataclass(frozen=True)
class Timings:
    """A timing is one column of one case. The lists and arrays share their order."""

    cases: list[str]
    columns: list[Column]
    samples: Samples
    disturbed_sides: Rows  # On how many sides the timing rests on disturbed rows.
    quick: bool = False
    machines_differ: bool = False
    host: HostChange = field(default_factory=HostChange)

    @cached_property
    def families(self) -> list[str]:
        return [family_of(case) for case in self.cases]

    @cached_property
    def directed(self) -> Flags:
        """Which timings can be better or worse, and not only different."""
        return np.array([bool(column.better) for column in self.columns], dtype=bool)

    @cached_property
    def blocks(self) -> list[Rows]:
        """The rows of each column of each family."""
        rows = range(len(self.cases))
        blocks = grouped(rows, lambda row: (self.families[row], self.columns[row].name))
        return [np.array(block) for block in blocks]


def cost_sign(column: Column) -> int:
    """A rate is the inverse of a cost."""
    return -1 if column.better == "higher" else 1


def log_costs(rows: pd.DataFrame, column: Column, name: str = "") -> Floats:
    values = rows[name or column.name].to_numpy(dtype=float)
    return np.asarray(cost_sign(column) * np.log(np.where(values <= 0, SMALLEST_VALUE, values)))


class Grid:
    """Lays the values of some rows out as cases x runs x processes."""

    def __init__(self, rows: pd.DataFrame, cases: pd.Index, runs: int, processes: pd.Index) -> None:
        self._shape = len(cases), runs, max(len(processes), 1)
        at_case = cases.get_indexer(pd.Index(rows["case"]))
        at_process = processes.get_indexer(pd.Index(rows["process"]))
        self._wanted = at_case >= 0
        self._at = tuple(np.array([at_case, rows["run"], at_process], dtype=int)[:, self._wanted])

    def fill(self, values: Floats | Flags) -> Floats:
        grid = np.full(self._shape, np.nan)
        grid[self._at] = values[self._wanted]
        return grid


def set_aside(values: Floats, disturbed: Flags) -> tuple[Floats, Flags]:
    """Without the disturbed values, unless most of a timing's are; and which timings keep them."""
    present = np.isfinite(values)
    kept = 2 * (disturbed & present).sum((1, 2)) > present.sum((1, 2))
    return np.where(disturbed & ~kept[:, None, None], np.nan, values), kept


def collect_timings(sides: Sides, families: list[str]) -> Timings:
    sides = sides.for_timings()
    both = (sides.old, sides.new)
    frames = [frame for side in both for run in side.runs for frame in run.frames.values()]
    processes = pd.Index(sorted({process for one in frames for process in one["process"].unique()}))
    cases: list[str] = []
    columns: list[Column] = []
    # For each side, its values and its marks of disturbance.
    parts = [[np.empty((2, 0, len(side.runs), max(len(processes), 1)))] for side in both]
    for family in families:
        for column, names, pair in _read_family(sides, family, processes):
            shared = np.all([np.isfinite(side[0]).any((1, 2)) for side in pair], 0)
            for part, side in zip(parts, pair, strict=True):
                part.append(side[:, shared])
            cases += list(names[shared])
            columns += [column] * shared.sum()
    (old, old_marks), (new, new_marks) = (np.concatenate(part, axis=1) for part in parts)
    samples, disturbed = _undisturbed(Samples(old, new, sides.paired), old_marks, new_marks)
    quick = sides.old.quick or sides.new.quick
    host = HostChange() if quick or sides.paired else host_change(sides)
    return Timings(cases, columns, samples, disturbed, quick, sides.machines_differ, host)


def _read_family(
    sides: Sides, family: str, processes: pd.Index
) -> Iterator[tuple[Column, pd.Index, list[Floats]]]:
    """For each timing column: the cases, and each side's values and marks."""
    timed = [column for column in sides.shared_columns(family) if column.kind == "timing"]
    if not timed:
        return
    rows = [side.ok_rows(family) for side in (sides.old, sides.new)]
    cases = pd.Index(sorted(set(rows[0]["case"].unique()) & set(rows[1]["case"].unique())))
    runs = len(sides.old.runs), len(sides.new.runs)
    grids = [Grid(own, cases, count, processes) for own, count in zip(rows, runs, strict=True)]
    marks = [grid.fill(is_disturbed(own).to_numpy()) for grid, own in zip(grids, rows, strict=True)]
    figures = _pair_figures(sides, family, timed) if sides.paired else pd.DataFrame()
    by_pair = Grid(figures, cases, runs[0], processes) if len(figures) else None
    for column in timed:
        old, new = (
            grid.fill(log_costs(own, column)) for grid, own in zip(grids, rows, strict=True)
        )
        if by_pair and f"{column.name} ratio" in figures:
            level, ratio = (
                by_pair.fill(figures[f"{column.name} {part}"].to_numpy())
                for part in ("level", "ratio")
            )
            taken = np.isfinite(ratio)  # A process pair without turns keeps its rows.
            old, new = np.where(taken, level, old), np.where(taken, level + ratio, new)
        yield column, cases, [np.array([old, marks[0]]), np.array([new, marks[1]])]


def _undisturbed(samples: Samples, old_marks: Floats, new_marks: Floats) -> tuple[Samples, Rows]:
    marks = [old_marks == 1, new_marks == 1]
    if not samples.paired:
        old, old_kept = set_aside(samples.old, marks[0])
        new, new_kept = set_aside(samples.new, marks[1])
        return Samples(old, new, paired=False), old_kept.astype(np.intp) + new_kept
    difference, kept = set_aside(samples.new - samples.old, marks[0] | marks[1])
    old = np.where(np.isnan(difference), np.nan, samples.old)
    return Samples(old, old + difference, paired=True), kept * np.any(marks, (2, 3)).sum(0)


def _pair_figures(sides: Sides, family: str, columns: list[Column]) -> pd.DataFrame:
    """For each process pair, the median over its turns of "NAME level" (old) and "NAME ratio"."""
    figures = []
    for position, runs in enumerate(zip(sides.old.runs, sides.new.runs, strict=True)):
        if not all(family in run.frames for run in runs):
            continue
        old, new = (load_turns(run, family) for run in runs)
        if old.empty or new.empty:
            continue
        turns = old.merge(new, on=TURN_KEY, suffixes=(" old", " new"))
        logs: dict[str, Floats] = {}
        for column in (column for column in columns if f"{column.name} old" in turns):
            before, after = (log_costs(turns, column, f"{column.name} {s}") for s in ("old", "new"))
            logs |= {f"{column.name} level": before, f"{column.name} ratio": after - before}
        by_pair = turns[ROW_KEY].assign(**logs).groupby(ROW_KEY, as_index=False, sort=False)
        figures.append(by_pair.median().assign(run=position))
    return pd.concat(figures) if figures else pd.DataFrame()
