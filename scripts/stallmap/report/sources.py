"""Which runs feed which part of the report, and their results case by case."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd

from stallmap.runs import Family, Manifest, summarize, version_key
from stallmap.runs.results import read_results

Case = dict[Any, Any]  # One row of a summary.

# These choose the GPU, and do not change how it behaves.
_DEVICE_SETTINGS = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")


@dataclass(frozen=True)
class Setup:
    """What runs must share for their results to be pooled."""

    gpu: str
    driver: str
    settings: tuple[str, ...]

    @property
    def software(self) -> str:
        return " ".join((self.driver, *self.settings))

    @property
    def software_order(self) -> tuple[tuple[int, ...], str]:
        return version_key(self.driver), self.software


@dataclass(frozen=True)
class Source:
    path: Path
    manifest: Manifest

    @property
    def setup(self) -> Setup:
        found = self.manifest.fact("settings")
        settings = found if isinstance(found, dict) else {}
        names = sorted(settings.keys() - _DEVICE_SETTINGS)
        spelled = tuple(f"{name}={settings[name]}" for name in names)
        return Setup(self.manifest.gpu, self.manifest.driver, spelled)

    @property
    def caption(self) -> str:
        return ", ".join((self.manifest.caption, *self.setup.settings))

    def read(self, family: str) -> pd.DataFrame:
        manifest = self.manifest
        path = self.path / f"{family}.csv"
        return read_results(path, manifest.families[family], manifest.finished)


@dataclass(frozen=True)
class Results:
    """One family of one run, summarized."""

    source: Source
    family: Family
    cases: pd.DataFrame

    @property
    def ok(self) -> pd.DataFrame:
        return self.cases[self.cases["status"] == "ok"]

    @cached_property
    def records(self) -> list[Case]:
        return cases_in(self.cases)

    @property
    def ok_records(self) -> list[Case]:
        return [case for case in self.records if case["status"] == "ok"]


def cases_in(frame: pd.DataFrame) -> list[Case]:
    """As `to_dict("records")`, which converts cell by cell and takes five times as long."""
    columns = {name: cells.tolist() for name, cells in frame.items()}
    for name, kind in frame.dtypes.items():
        if isinstance(kind, pd.BooleanDtype):
            columns[name] = [None if cell is pd.NA else cell for cell in columns[name]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def featured_results(sources: Sequence[Source], name: str) -> Results:
    """A family's results from the newest of one GPU's runs that is a fair sample of them.

    A later narrow run, or one that tried a setting or variant, does not hide a full one.
    """
    rows = [(one, one.manifest.families[name].rows) for one in having(sources, name)]
    most = max(count for _, count in rows)
    source = max(
        (one for one, count in rows if 2 * count >= most),
        key=lambda one: (
            one.manifest.finished,
            not one.manifest.quick,
            not one.setup.settings,
            not one.manifest.fact("variant"),
            one.manifest.started,
            version_key(one.manifest.driver),
        ),
    )
    family = source.manifest.families[name]
    return Results(source, family, summarize(family, source.read(name)))


def pooled_cases(sources: Sequence[Source], family: Family) -> pd.DataFrame:
    """The summary of every process of these runs, under one description of the family.

    A case that gave a result in some run is not hidden by its failure in another.
    """
    frames = [_conformed(source, family) for source in sources]
    frame = pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
    answered = frame["status"].isin(("ok", "unstable"))
    return summarize(family, frame[answered | ~frame["case"].isin(frame["case"][answered])])


def _conformed(source: Source, family: Family) -> pd.DataFrame:
    """A run's rows, with columns empty if it lacks them or measured them by another method.

    A quick run's timings are left out too.
    """
    method = attrgetter("kind", "unit", "revision")
    frame = source.read(family.name)
    own = source.manifest.families[family.name].columns
    for name, column in family.columns.items():
        if name not in own or method(own[name]) != method(column):
            if column.kind == "verdict":
                frame[name] = pd.array([None] * len(frame), dtype="boolean")
            else:
                frame[name] = float("nan") if column.numeric else ""
        elif column.kind == "timing" and source.manifest.quick:
            frame[name] = float("nan")
    return frame


def having(sources: Sequence[Source], family: str) -> list[Source]:
    return [source for source in sources if family in source.manifest.families]


def described_families(sources: Sequence[Source]) -> dict[str, Family]:
    """Each family as the newest run describes it, in the order of the fullest run."""
    fullest = max(sources, key=lambda source: len(source.manifest.families))
    families = dict(fullest.manifest.families)
    for source in sorted(sources, key=lambda source: source.manifest.started):
        families |= source.manifest.families
    return families


def fullness(featured: Sequence[Results]) -> tuple[int, int]:
    """How much a GPU's part of the page has to show. A quick run's rows only break a tie."""
    rows = [(one.family.rows, one.source.manifest.quick) for one in featured]
    return sum(count for count, quick in rows if not quick), sum(count for count, _ in rows)


def by_setup(sources: Sequence[Source]) -> dict[Setup, list[Source]]:
    """Ordered by GPU, then by driver version. Two builds of one version are two drivers."""
    builds: dict[Setup, set[object]] = defaultdict(set)
    for source in sources:
        builds[source.setup].add(source.manifest.fact("driver.build_id"))
    groups = defaultdict(list)
    for source in sources:
        setup, build = source.setup, source.manifest.fact("driver.build_id")
        if build and len(builds[setup] - {None}) > 1:
            setup = replace(setup, driver=f"{setup.driver} (build {str(build)[:8]})")
        groups[setup].append(source)
    return dict(sorted(groups.items(), key=lambda item: (item[0].gpu, item[0].software_order)))
