"""Stage 1, evidence: the two sides, whether they are runs, folders of runs or a fleet's hosts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import median_high
from typing import Any

import numpy as np

from stallmap.compare.readings import OK, Levels, Readings, Spans, Standing, read_run
from stallmap.compare.rows import Floats, median
from stallmap.compare.statistics import Estimate, median_of_runs
from stallmap.output.numbers import counted
from stallmap.runs import Family, InputError, Manifest, find_runs
from stallmap.runs.link import link_fact, working_generation

# Runs that differ in one of these measured different things, and cannot be pooled.
IDENTITY = {
    "gpu.name": "GPU",
    "driver.user_mode": "driver",
    "driver.build_id": "the driver's build",
    "settings": "CUDA settings",
}
FEWEST_HOSTS = 3  # Of two that differ, neither is the odd one.


@dataclass(frozen=True)
class Side:
    """Runs of one set-up, the latest last.

    They stand together as the range of all that they found. If they are `peers`, each is a host,
    and they stand as the median host, so that a faulty one does not widen what is normal.
    """

    runs: list[Readings]
    peers: bool = False

    @cached_property
    def manifests(self) -> list[Manifest]:
        """Peers were asked for what the host with the most cases was."""
        runs = [max(self.runs, key=lambda run: len(run.standings))] if self.peers else self.runs
        return [manifest for run in runs for manifest in run.manifests]

    @property
    def manifest(self) -> Manifest:
        return self.manifests[-1]

    @property
    def caption(self) -> str:
        if len(self.runs) == 1:
            return self.manifest.caption
        runs = counted(len(self.runs), "host" if self.peers else "run")
        return f"{self.manifest.gpu}, driver {self.manifest.driver}, {runs}"

    @cached_property
    def families(self) -> dict[str, Family]:
        return {name: one for manifest in self.manifests for name, one in manifest.families.items()}

    @cached_property
    def machines(self) -> set[str]:
        return {machine_of(run.manifest) for run in self.runs}

    @cached_property
    def set_up(self) -> frozenset[str]:
        return frozenset().union(*(run.set_up for run in self.runs))

    @cached_property
    def standings(self) -> dict[str, Standing]:
        if len(self.runs) == 1:
            return self.runs[0].standings
        having = Counter(case for run in self.runs for case in run.standings)
        found = dict.fromkeys(having, OK)
        for case in {c for run in self.runs for c, one in run.standings.items() if one is not OK}:
            own = [run.standings[case] for run in self.runs if case in run.standings]
            if self.peers:
                found[case] = max(own, key=lambda one: [*map(set, own)].count(set(one)))
            else:
                found[case] = {status: why for one in own for status, why in one.items()}
        return found

    @cached_property
    def spans(self) -> Spans:
        return self._ranges([run.spans for run in self.runs])

    @cached_property
    def work(self) -> Spans:
        return self._ranges([run.work for run in self.runs])

    @property
    def levels(self) -> Levels:
        return self._pooled[0]

    @property
    def scatter(self) -> Floats:
        """For each of the levels, the deviation between the runs."""
        return self._pooled[1]

    @cached_property
    def probes(self) -> dict[str, dict[str, list[float]]]:
        """The readings of the host that use no driver, by family and name."""
        found: dict[str, dict[str, list[float]]] = {}
        for manifest in (one for run in self.runs for one in run.manifests if not one.quick):
            for family in manifest.families.values():
                for name, values in family.controls.items():
                    found.setdefault(family.name, {}).setdefault(name, []).extend(values)
        return found

    @cached_property
    def link(self) -> list[int]:
        """The median run's PCIe width and generation; 0 where unknown."""
        facts = (
            (link_fact(r.manifest, "width"), working_generation(r.manifest)) for r in self.runs
        )
        return [median_high([*filter(None, own)] or [0]) for own in zip(*facts, strict=True)]

    @property
    def _quorum(self) -> int:
        """What few of the hosts measured is no standard."""
        return min(FEWEST_HOSTS, len(self.runs)) if self.peers else 1

    def _ranges(self, parts: list[Spans]) -> Spans:
        if len(parts) == 1:
            return parts[0]
        rows, ends = Spans.union(parts), {}
        higher = np.array([column.better == "higher" for column in rows.column], dtype=bool)
        for name in ("low", "high", "low_alone", "high_alone"):
            (values,) = rows.across(parts, name)
            if self.peers:  # Where the hosts split evenly, the better half sets the standard.
                middle = ((~np.isnan(values)).sum(1) - 1 + higher) // 2
                ends[name] = np.sort(values, 1)[np.arange(len(rows)), middle]
            else:
                ends[name] = (np.fmin if name.startswith("low") else np.fmax).reduce(values, 1)
        held = np.isfinite(rows.across(parts, "key")[0]).sum(1)
        return replace(rows, **ends)[held >= self._quorum]

    @cached_property
    def _pooled(self) -> tuple[Levels, Floats]:
        levels, scatter, runs = pool_levels([run.levels for run in self.runs])
        levels.variance[runs < self._quorum] = np.nan
        return levels, scatter


def pool_levels(parts: list[Levels]) -> tuple[Levels, Floats, Floats]:
    """The median run's levels, the deviation between the runs, and how many runs gave each.

    A quick or disturbed run counts only where there is no other.
    """
    rows = Levels.union(parts)
    if len(parts) == 1:
        return rows, np.zeros(len(rows)), np.ones(len(rows))
    plain = ("spread", "best", "average", "average_but_one")
    matrices = rows.across(parts, "disturbed", "level", "variance", "freedom", *plain)
    rank = matrices[0] + 2 * np.isnan(matrices[2])
    chosen = rank == np.fmin.reduce(rank, 1)[:, None]
    disturbed, level, variance, freedom, *rest = (np.where(chosen, m, np.nan) for m in matrices)
    middle, scatter = median_of_runs(Estimate(level, variance, freedom))
    medians: dict[str, Any] = {
        name: median(matrix) for name, matrix in zip(plain, rest, strict=True)
    }
    rows = replace(rows, disturbed=median(disturbed) > 0, level=middle.value, **medians)
    return replace(rows, variance=middle.variance, freedom=middle.freedom), scatter, chosen.sum(1)


@dataclass(frozen=True)
class Evidence:
    old: Side
    new: Side
    # Old and new readings that belong together: interleaved runs, or one host under two drivers.
    couples: list[tuple[Readings, Readings]] = field(default_factory=list)
    left_out: int = 0  # Runs of other set-ups in the sides' folders.

    @property
    def interleaved(self) -> bool:
        return bool(self.couples) and not self.old.peers

    @property
    def among_peers(self) -> bool:
        """Whether one host is compared with the rest of its fleet."""
        return self.old.peers and not self.new.peers

    @property
    def machines_differ(self) -> bool:
        return self.old.machines != self.new.machines


def machine_of(manifest: Manifest) -> str:
    """A machine is known by its GPU, since every container has a host name of its own."""
    gpu = manifest.fact("gpu.uuid") or [manifest.host, manifest.fact("gpu.index")]
    return str([manifest.gpu, gpu, manifest.fact("cpu.model")])


def difference_in_identity(one: Manifest, other: Manifest) -> str:
    for fact, name in IDENTITY.items():
        first, second = one.fact(fact), other.fact(fact)
        # Runs of earlier releases have no build id.
        if first != second and (fact != "driver.build_id" or (first and second)):
            return f"{name} ({first or 'none'} and {second or 'none'})"
    return ""


def drivers_differ(one: Manifest, other: Manifest) -> bool:
    """Of the user-mode drivers."""
    builds = {one.fact("driver.build_id"), other.fact("driver.build_id")} - {None}
    return len(builds) > 1 or one.driver != other.driver


def without_copies(runs: Iterable[Readings], of: Iterable[Readings] = ()) -> list[Readings]:
    """The runs that repeat neither an earlier one nor any in `of`, however they are now named."""

    def content(run: Readings) -> object:
        facts = [run.manifest.fact(f) for f in ("started", "gpu.uuid", "variant.name", "families")]
        values = (np.sort(one).tobytes() for one in (run.levels.average, run.spans.low))
        return str([facts, sorted(c for c, s in run.standings.items() if s != OK)]), *values

    distinct = {content(run): run for run in reversed(list(runs))}
    known = set(map(content, of))
    return [run for key, run in reversed(distinct.items()) if key not in known]


def load_evidence(old: Path, new: Path) -> Evidence:
    """Where one side holds the other's runs and more, it keeps only the more."""
    olds, news = (list(map(read_run, find_runs([folder]))) for folder in (old, new))
    only_old, only_new = without_copies(olds, of=news), without_copies(news, of=olds)
    if not only_old and not only_new:
        raise InputError(f"{old} and {new} hold the same measurements, so nothing can be compared")
    return evidence_of(only_old or without_copies(olds), only_new or without_copies(news))


def evidence_of(olds: list[Readings], news: list[Readings]) -> Evidence:
    couples = [(old, new) for old in olds for new in news if old.pair and old.pair == new.pair]
    sides = []
    for position, runs in enumerate((olds, news)):
        if halves := [couple[position].manifest for couple in couples]:
            runs = [
                run
                for run in runs
                if not all(difference_in_identity(half, run.manifest) for half in halves)
            ]
        first = max(runs, key=lambda run: bool(run.manifest.fact("driver.build_id")))
        for run in runs:
            if difference := difference_in_identity(first.manifest, run.manifest):
                raise InputError(
                    f"{first.path} and {run.path} differ in {difference}, so they cannot be taken "
                    "together; give a folder of runs of one set-up"
                )
        sides.append(Side(sorted(runs, key=lambda run: run.manifest.started)))
    left_out = len(olds) + len(news) - sum(len(side.runs) for side in sides)
    return Evidence(sides[0], sides[1], couples, left_out)
