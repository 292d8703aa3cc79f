"""The two sides of a comparison: which runs they hold, and whether those were interleaved."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from stallmap.output.numbers import counted
from stallmap.runs import Column, Family, InputError, Run, find_runs, load_run

# Runs that differ in one of these measured different things, and cannot be pooled.
IDENTITY = {"gpu.name": "GPU", "driver.user_mode": "driver", "settings": "CUDA settings"}
_NO_ROWS = pd.DataFrame(columns=["case", "status", "reason"])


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

    @cached_property
    def cases(self) -> set[str]:
        return {case for family in self.families for case in self.rows(family)["case"].unique()}

    @property
    def holdings(self) -> str:
        return f"{counted(len(self.cases), 'case')} of {', '.join(self.families) or 'no family'}"

    @property
    def quick(self) -> bool:
        return all(run.manifest.quick for run in self.runs)

    @property
    def machines(self) -> set[str]:
        """Known by their GPU, since every container has a host name of its own."""
        return {
            str([one.gpu, one.fact("gpu.uuid") or one.host, one.fact("cpu.model")])
            for one in (run.manifest for run in self.runs)
        }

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
        return self._rows.get(family, _NO_ROWS)

    def ok_rows(self, family: str) -> pd.DataFrame:
        rows = self.rows(family)
        return rows[rows["status"] == "ok"]

    @cached_property
    def _rows(self) -> dict[str, pd.DataFrame]:
        return {
            family: pd.concat(
                run.frames[family].assign(run=position)
                for position, run in enumerate(self.runs)
                if family in run.frames
            )
            for family in self.families
        }

    def for_timings(self) -> "Side":
        """Without the quick runs, unless there are no others."""
        full = [run for run in self.runs if not run.manifest.quick]
        return Side(full) if 0 < len(full) < len(self.runs) else self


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


def pair_of(run: Run) -> str:
    return str(run.manifest.fact("variant.pair") or "")


def same_measurement(one: Run, other: Run) -> bool:
    """Whether one is the other or a copy of it, whatever its folder and host are now called."""
    facts = ("started", "gpu.uuid", "variant.name", "families")
    return all(one.manifest.fact(fact) == other.manifest.fact(fact) for fact in facts) and all(
        frame.equals(other.frames[family]) for family, frame in one.frames.items()
    )


def without_copies(runs: list[Run], of: list[Run] | None = None) -> list[Run]:
    """The runs that repeat neither an earlier one nor any in `of`."""
    kept: list[Run] = []
    for run in runs:
        if not any(same_measurement(run, other) for other in (*kept, *(of or ()))):
            kept.append(run)
    return kept


def load_sides(old: Path, new: Path) -> Sides:
    """Where one side holds the other's runs and more, it keeps only the more."""
    olds, news = (without_copies(list(map(load_run, find_runs([at])))) for at in (old, new))
    only_old, only_new = without_copies(olds, of=news), without_copies(news, of=olds)
    if not only_old and not only_new:
        raise InputError(f"{old} and {new} hold the same measurements, so nothing can be compared")
    return Sides(
        *(Side(sorted(runs, key=pair_of)) for runs in (only_old or olds, only_new or news))
    )
