"""How often the comparison cries wolf, and what it finds, on runs in which nothing changed."""

import itertools
import random
from dataclasses import dataclass

import numpy as np

from stallmap.compare.cases import family_of
from stallmap.compare.comparison import Comparison, compare
from stallmap.compare.judgement import Rules, judge
from stallmap.compare.planting import Group, natural_groups, plant
from stallmap.compare.results import grouped
from stallmap.compare.sides import Side, Sides
from stallmap.runs import InputError, Run

SLOWDOWNS = (0.10, 0.15, 0.20, 0.25, 0.35, 0.50, 1.00)
RELIABLE = 0.9
# Every ordered pair is compared, so the work grows with the square of this.
MOST_RUNS = 20


@dataclass(frozen=True)
class Trial:
    family: str
    kind: str
    found: dict[float, bool]  # By slowdown.


@dataclass(frozen=True)
class Calibration:
    forward: list[Comparison]  # The earlier run is the old one.
    backward: list[Comparison]
    trials: list[Trial]

    @property
    def smallest_reliable_slowdown(self) -> float | None:
        reliable = (size for size in SLOWDOWNS if share_found(self.trials, size) >= RELIABLE)
        return next(reliable, None)


def share_found(trials: list[Trial], slowdown: float) -> float:
    return float(np.mean([trial.found[slowdown] for trial in trials]))


def share_judged(comparison: Comparison, family: str | None = None) -> float:
    """A timed case counts if a large slowdown would show in each of its timings."""
    timed = comparison.timed
    cases = {case for case in timed.timings.cases if family in (None, family_of(case))}
    blind = set(itertools.compress(timed.timings.cases, ~timed.judgement.judged))
    return len(cases - blind) / len(cases) if cases else 0


def calibrate(runs: list[Run], rules: Rules, groups_per_family: int, seed: int) -> Calibration:
    if not 2 <= len(runs) <= MOST_RUNS:
        raise InputError(f"needs 2 to {MOST_RUNS} runs of one set-up, and was given {len(runs)}")
    for run in runs:
        if run.manifest.quick:
            raise InputError(f"{run.path}: is a quick run, whose timings are never judged")
    in_order = Side(sorted(runs, key=lambda run: run.manifest.started)).runs
    pairs = list(itertools.combinations((Side([run]) for run in in_order), 2))
    forward = [compare(Sides(old, new), rules) for old, new in pairs]
    backward = [compare(Sides(new, old), rules) for old, new in pairs]

    comparisons = forward + backward
    timed = set.intersection(*(set(one.timed.timings.cases) for one in comparisons))
    chance = random.Random(seed)
    trials = [
        Trial(family_of(cases[0]), kind, _try_group(chance.choice(comparisons), group))
        for cases in grouped(sorted(timed), family_of)
        for kind, group in _choose_groups(cases, groups_per_family, chance)
    ]
    if not trials:
        raise InputError("the runs have no related timed cases in common")
    return Calibration(forward, backward, trials)


def _choose_groups(cases: list[str], count: int, chance: random.Random) -> list[tuple[str, Group]]:
    kinds = itertools.islice(itertools.cycle(natural_groups(cases).items()), count)
    return [(kind, chance.choice(groups)) for kind, groups in kinds]


def _try_group(comparison: Comparison, group: Group) -> dict[float, bool]:
    """Found means a regression in a timing of the group that was none before the planting."""
    found = {}
    for slowdown in SLOWDOWNS:
        timings, rows = plant(comparison.timed.timings, group, slowdown)
        slower = judge(timings, comparison.rules).slower
        found[slowdown] = bool((slower & rows & ~comparison.timed.judgement.slower).any())
    return found
