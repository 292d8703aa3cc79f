"""Every judged timing that both sides measured, as samples."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stallmap.compare.cases import family_of
from stallmap.compare.host import HostChange, host_change
from stallmap.compare.results import grouped
from stallmap.compare.samples import Flags, Floats, Rows, Samples, median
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
    """Lays the values of some rows out as cases x runs x processes, and x any further columns."""

    def __init__(
        self, rows: pd.DataFrame, cases: pd.Index, runs: int, processes: pd.Index, *further: str
    ) -> None:
        sizes = (rows[name].max() + 1 for name in further)
        self._shape = len(cases), runs, max(len(processes), 1), *sizes
        at_case = cases.get_indexer(pd.Index(rows["case"]))
        at_process = processes.get_indexer(pd.Index(rows["process"]))
        places = [at_case, rows["run"], at_process, *(rows[name] for name in further)]
        self._wanted = at_case >= 0
        self._at = tuple(np.array(places, dtype=int)[:, self._wanted])

    def fill(self, values: Floats | Flags) -> Floats:
        grid = np.full(self._shape, np.nan)
        grid[self._at] = values[self._wanted]
        return grid


def set_aside(values: Floats, disturbed: Flags) -> tuple[Floats, Flags]:
    """Without the disturbed values, unless most of a timing's are; and which timings keep them."""
    present = np.isfinite(values)
    kept = 2 * (disturbed & present).sum((1, 2)) > present.sum((1, 2))
    return np.where(disturbed & ~kept[:, None, None], np.nan, values), kept


@dataclass(frozen=True)
class _Part:
    """Some timings as they were read, before any disturbed row is set aside."""

    cases: list[str]
    columns: list[Column]
    samples: Samples
    old_marks: Flags
    new_marks: Flags


def collect_timings(sides: Sides, families: list[str]) -> Timings:
    sides = sides.for_timings()
    runs = (*sides.old.runs, *sides.new.runs)
    frames = [frame for run in runs for frame in run.frames.values()]
    processes = pd.Index(sorted({process for one in frames for process in one["process"].unique()}))
    parts = [part for family in families for part in _read_family(sides, family, processes)]
    if not parts:
        nothing = np.empty((0, 1, 1))
        parts = [_Part([], [], Samples(nothing, nothing, sides.paired), nothing > 0, nothing > 0)]
    samples, disturbed = _undisturbed(
        Samples.stacked([part.samples for part in parts]),
        np.concatenate([part.old_marks for part in parts]),
        np.concatenate([part.new_marks for part in parts]),
    )
    cases = [case for part in parts for case in part.cases]
    columns = [column for part in parts for column in part.columns]
    quick = sides.old.quick or sides.new.quick
    host = HostChange() if quick or sides.paired else host_change(sides)
    return Timings(cases, columns, samples, disturbed, quick, sides.machines_differ, host)


def _read_family(sides: Sides, family: str, processes: pd.Index) -> Iterator[_Part]:
    timed = [column for column in sides.shared_columns(family) if column.kind == "timing"]
    if not timed:
        return
    rows = [side.ok_rows(family) for side in (sides.old, sides.new)]
    cases = pd.Index(sorted(set(rows[0]["case"].unique()) & set(rows[1]["case"].unique())))
    runs = len(sides.old.runs), len(sides.new.runs)
    grids = [Grid(own, cases, count, processes) for own, count in zip(rows, runs, strict=True)]
    marks = [grid.fill(is_disturbed(own).to_numpy()) for grid, own in zip(grids, rows, strict=True)]
    turns = _shared_turns(sides, family) if sides.paired else pd.DataFrame()
    by_turn = Grid(turns, cases, runs[0], processes, "turn") if len(turns) else None
    for column in timed:
        old, new = (
            grid.fill(log_costs(own, column)) for grid, own in zip(grids, rows, strict=True)
        )
        samples = Samples(old, new, sides.paired)
        if by_turn and f"{column.name} old" in turns:
            names = (f"{column.name} {side}" for side in ("old", "new"))
            samples = _with_turns(
                samples, *(by_turn.fill(log_costs(turns, column, n)) for n in names)
            )
        held = np.flatnonzero(np.isfinite(old).any((1, 2)) & np.isfinite(new).any((1, 2)))
        old_marks, new_marks = (side[held] == 1 for side in marks)
        yield _Part(list(cases[held]), [column] * len(held), samples[held], old_marks, new_marks)


def _shared_turns(sides: Sides, family: str) -> pd.DataFrame:
    """The turns that both sides took, numbered afresh, with "NAME old" and "NAME new"."""
    shared = []
    for position, runs in enumerate(zip(sides.old.runs, sides.new.runs, strict=True)):
        turns = [load_turns(run, family) for run in runs if family in run.frames]
        if sum(not one.empty for one in turns) == 2:
            both = turns[0].merge(turns[1], on=TURN_KEY, suffixes=(" old", " new"))
            shared.append(both.assign(run=position, turn=both.groupby(ROW_KEY).cumcount()))
    return pd.concat(shared) if shared else pd.DataFrame()


def _with_turns(rows: Samples, old: Floats, new: Floats) -> Samples:
    """A process pair stands at its median turn. One without turns has its rows as the one turn."""
    ratios = new - old
    level, ratio = median(old, 3), median(ratios, 3)
    taken = np.isfinite(ratio)
    turns = ratios - ratio[..., None]
    turns[~taken, 0] = 0
    old, new = np.where(taken, level, rows.old), np.where(taken, level + ratio, rows.new)
    return Samples(old, new, paired=True, turns=turns)


def _undisturbed(samples: Samples, old_marks: Flags, new_marks: Flags) -> tuple[Samples, Rows]:
    if not samples.paired:
        old, old_kept = set_aside(samples.old, old_marks)
        new, new_kept = set_aside(samples.new, new_marks)
        return replace(samples, old=old, new=new), old_kept.astype(np.intp) + new_kept
    ratios, kept = set_aside(samples.new - samples.old, old_marks | new_marks)
    old = np.where(np.isnan(ratios), np.nan, samples.old)
    marked_sides = np.any([old_marks, new_marks], (2, 3)).sum(0)
    return replace(samples, old=old, new=old + ratios), kept * marked_sides
