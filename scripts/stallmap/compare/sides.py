"""The two sides of a comparison: which runs they hold, and whether those were interleaved."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from stallmap.runs import (
    DISTURBED,
    Column,
    Family,
    InputError,
    Run,
    find_runs,
    is_disturbed,
    load_run,
)

# Runs that differ in one of these measured different things, and cannot be pooled.
IDENTITY = {"gpu.name": "GPU", "driver.user_mode": "driver", "settings": "CUDA settings"}
MACHINE = ("host", "gpu.name", "gpu.uuid", "cpu.model")


@dataclass(frozen=True)
class Side:
    runs: list[Run]

    def __post_init__(self) -> None:
        first = self.runs[0]
        for run in self.runs:
            for fact, name in IDENTITY.items():
                one, other = first.manifest.fact(fact), run.manifest.fact(fact)
                if one != other:
                    raise InputError(
                        f"{first.path} and {run.path} differ in {name} ({one or 'none'} and "
                        f"{other or 'none'}), so they cannot be taken together; "
                        "give a folder of runs of one set-up"
                    )

    @property
    def caption(self) -> str:
        first = self.runs[0].manifest
        if len(self.runs) == 1:
            return first.caption
        return f"{first.gpu}, driver {first.driver}, {len(self.runs)} runs"

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys(name for run in self.runs for name in run.frames))

    @property
    def quick(self) -> bool:
        return all(run.manifest.quick for run in self.runs)

    @property
    def machines(self) -> set[str]:
        return {str([run.manifest.fact(fact) for fact in MACHINE]) for run in self.runs}

    def described(self, family: str) -> list[Family]:
        """The manifest's entry from each run that has the family."""
        return [run.manifest.families[family] for run in self.runs if family in run.frames]

    def judged_columns(self, family: str) -> dict[str, Column]:
        """Without the columns that only qualify a count, which are read with that count."""
        columns = [column for one in self.described(family) for column in one.columns.values()]
        qualifiers = {name for column in columns for name in (column.bounded_by, column.max_column)}
        return {
            column.name: column
            for column in columns
            if column.judged
            and column.kind in ("verdict", "count", "timing")
            and column.name not in qualifiers
        }

    def rows(self, family: str) -> pd.DataFrame:
        """The family's rows from every run, with the run's position in `run`."""
        frames = [
            _set_disturbed_aside(run.frames[family]).assign(run=position)
            for position, run in enumerate(self.runs)
            if family in run.frames
        ]
        return pd.concat(frames) if frames else pd.DataFrame(columns=["case", "status", "reason"])

    def for_timings(self) -> "Side":
        """Without the quick runs, unless there are no others."""
        return self if self.quick else Side([run for run in self.runs if not run.manifest.quick])


@dataclass(frozen=True)
class Sides:
    old: Side
    new: Side

    @property
    def paired(self) -> bool:
        """Whether each run was interleaved with the one in its position on the other side."""
        old, new = ([pair_of(run) for run in side.runs] for side in (self.old, self.new))
        return old == new and all(old)

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys([*self.old.families, *self.new.families]))

    @property
    def machines_differ(self) -> bool:
        return self.old.machines != self.new.machines

    @property
    def drift_is_measured(self) -> bool:
        """Repeats on one machine say nothing of how it differs from another."""
        if self.machines_differ:
            return len(self.old.machines) + len(self.new.machines) > 2
        return len(self.old.runs) + len(self.new.runs) > 2

    def for_timings(self) -> "Sides":
        return Sides(self.old.for_timings(), self.new.for_timings())

    def shared_columns(self, family: str) -> list[Column]:
        """The judged columns that mean the same on both sides."""
        old = self.old.judged_columns(family)
        return [
            column
            for name, column in self.new.judged_columns(family).items()
            if name in old and replace(old[name], description=column.description) == column
        ]


def _set_disturbed_aside(rows: pd.DataFrame) -> pd.DataFrame:
    """Gives those rows a status of their own, so that nothing takes them for evidence."""
    aside = is_disturbed(rows) & rows["status"].isin(("ok", "unstable"))
    if not aside.any():
        return rows
    return rows.assign(
        status=rows["status"].astype(str).mask(aside, DISTURBED),
        reason=rows["reason"].astype(str).mask(aside, rows[DISTURBED].astype(str)),
    )


def pair_of(run: Run) -> str:
    return str(run.manifest.fact("variant.pair") or "")


def load_sides(old: Path, new: Path) -> Sides:
    """Where one side holds the other's runs and more, it keeps only the more."""
    old_paths, new_paths = ({run.resolve(): run for run in find_runs([at])} for at in (old, new))

    def load(own: dict[Path, Path], other: dict[Path, Path]) -> Side:
        paths = [path for key, path in own.items() if key not in other] or own.values()
        return Side(sorted(map(load_run, paths), key=pair_of))

    return Sides(load(old_paths, new_paths), load(new_paths, old_paths))
