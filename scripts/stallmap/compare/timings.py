"""Every judged timing that both sides measured, as samples."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from stallmap.compare.cases import family_of
from stallmap.compare.host import HostChange, host_change
from stallmap.compare.results import grouped
from stallmap.compare.samples import Flags, Floats, Rows, Samples
from stallmap.compare.sides import Side, Sides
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


def measured(rows: pd.DataFrame, column: Column) -> pd.DataFrame:
    return rows[rows[column.name].notna()]


@dataclass(frozen=True)
class Grid:
    """Lays rows out as cases x runs x processes."""

    cases: pd.Index
    runs: int
    processes: pd.Index

    def fill(self, rows: pd.DataFrame, values: Floats | Flags) -> Floats:
        grid = np.full((len(self.cases), self.runs, max(len(self.processes), 1)), np.nan)
        at_case = self.cases.get_indexer(pd.Index(rows["case"]))
        at_process = self.processes.get_indexer(pd.Index(rows["process"]))
        at = np.array([at_case, rows["run"].to_numpy(dtype=int), at_process])
        grid[tuple(at[:, at_case >= 0])] = values[at_case >= 0]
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
        timed = [column for column in sides.shared_columns(family) if column.kind == "timing"]
        turns = _turns_of_both(sides, family) if timed and sides.paired else pd.DataFrame()
        for column in timed:
            rows = [measured(side.ok_rows(family), column) for side in both]
            shared = pd.Index(sorted(set(rows[0]["case"]) & set(rows[1]["case"])))
            grids = [Grid(shared, len(side.runs), processes) for side in both]
            values = [
                grid.fill(own, log_costs(own, column))
                for grid, own in zip(grids, rows, strict=True)
            ]
            if f"{column.name} old" in turns and f"{column.name} new" in turns:
                values = _by_turns(values, turns, column, grids[0])
            for part, grid, own, value in zip(parts, grids, rows, values, strict=True):
                part.append(np.array([value, grid.fill(own, is_disturbed(own).to_numpy())]))
            cases += list(shared)
            columns += [column] * len(shared)
    (old, old_marks), (new, new_marks) = (np.concatenate(part, axis=1) for part in parts)
    samples, disturbed = _undisturbed(Samples(old, new, sides.paired), old_marks, new_marks)
    quick = sides.old.quick or sides.new.quick
    host = HostChange() if quick or sides.paired else host_change(sides)
    return Timings(cases, columns, samples, disturbed, quick, sides.machines_differ, host)


def _undisturbed(samples: Samples, old_marks: Floats, new_marks: Floats) -> tuple[Samples, Rows]:
    marks = [old_marks == 1, new_marks == 1]
    if not samples.paired:
        old, old_kept = set_aside(samples.old, marks[0])
        new, new_kept = set_aside(samples.new, marks[1])
        return Samples(old, new, paired=False), old_kept.astype(np.intp) + new_kept
    difference, kept = set_aside(samples.new - samples.old, marks[0] | marks[1])
    old = np.where(np.isnan(difference), np.nan, samples.old)
    return Samples(old, old + difference, paired=True), kept * np.any(marks, (2, 3)).sum(0)


def _turns_of_both(sides: Sides, family: str) -> pd.DataFrame:
    """The turns that both sides took, with a column "NAME old" and "NAME new" for each timing."""

    def of_side(side: Side, label: str) -> pd.DataFrame:
        turns = [
            own.rename(
                columns={name: f"{name} {label}" for name in own.columns[len(TURN_KEY) :]}
            ).assign(run=position)
            for position, run in enumerate(side.runs)
            if family in run.frames and len(own := load_turns(run, family))
        ]
        return pd.concat(turns) if turns else pd.DataFrame()

    old, new = of_side(sides.old, "old"), of_side(sides.new, "new")
    return old.merge(new, on=["run", *TURN_KEY]) if len(old) and len(new) else pd.DataFrame()


def _by_turns(rows: list[Floats], turns: pd.DataFrame, column: Column, grid: Grid) -> list[Floats]:
    """A process pair's figure is its median turn. A pair without turns keeps its rows."""
    old, new = (log_costs(turns, column, f"{column.name} {side}") for side in ("old", "new"))
    figures = turns[["run", *ROW_KEY]].assign(old=old, ratio=new - old)
    figures = figures.groupby(["run", *ROW_KEY], as_index=False, sort=False).median()
    level, ratio = (grid.fill(figures, figures[name].to_numpy()) for name in ("old", "ratio"))
    taken = np.isfinite(ratio)
    return [np.where(taken, level, rows[0]), np.where(taken, level + ratio, rows[1])]
