"""How often the comparison cries wolf, and what it finds, on runs in which nothing changed."""

import itertools
import random
from dataclasses import dataclass

from stallmap.compare.cases import family_of
from stallmap.compare.comparison import Comparison, compare
from stallmap.compare.planting import Group, natural_groups, plant
from stallmap.compare.results import grouped
from stallmap.compare.rules import Rules, Status
from stallmap.compare.sides import Side, Sides, pair_of, without_copies
from stallmap.runs import InputError, Run

SLOWDOWNS = (0.05, 0.10, 0.15, 0.25, 0.50, 1.00)
# Unpaired, every ordered pair is compared, so the work grows with the square of this.
MOST_RUNS = 20


@dataclass(frozen=True)
class Trial:
    family: str
    kind: str
    found: dict[float, bool]  # By slowdown: a timing of the group is newly a regression.
    stopped: dict[float, bool]  # By slowdown: the exit status is not 0.


@dataclass(frozen=True)
class Calibration:
    forward: list[Comparison]  # The earlier run is the old one.
    backward: list[Comparison]
    trials: list[Trial]
    planted_in_passes: bool  # Otherwise no pair exits 0, and `stopped` says nothing.


def share_judged(comparison: Comparison, family: str | None = None) -> float:
    cases = {case for case in comparison.timed_cases if family in (None, family_of(case))}
    return len(cases & comparison.judged_cases) / len(cases) if cases else 0


def calibrate(runs: list[Run], rules: Rules, groups_per_family: int, seed: int) -> Calibration:
    pairs = _pairs(without_copies(runs))
    forward = [compare(Sides(old, new), rules) for old, new in pairs]
    backward = [compare(Sides(new, old), rules) for old, new in pairs]

    # A pair that fails by itself would pass for a detection.
    passes = [one for one in forward + backward if one.status is Status.PASSED]
    hosts = passes or forward + backward
    timed = set.intersection(*(set(one.timed.timings.cases) for one in hosts))
    chance = random.Random(seed)
    trials = [
        Trial(family_of(cases[0]), kind, *_try_group(chance.choice(hosts), group))
        for cases in grouped(sorted(timed), family_of)
        for kind, group in _choose_groups(cases, groups_per_family, chance)
    ]
    if not trials:
        raise InputError("the runs have no related timed cases in common")
    return Calibration(forward, backward, trials, bool(passes))


def _pairs(runs: list[Run]) -> list[tuple[Side, Side]]:
    """The runs that were interleaved with each other; if none were, every two."""
    if not 2 <= len(runs) <= MOST_RUNS:
        raise InputError(f"needs 2 to {MOST_RUNS} runs of one set-up, and was given {len(runs)}")
    for run in runs:
        if run.manifest.quick:
            raise InputError(f"{run.path}: is a quick run, whose timings are never judged")
    in_order = Side(sorted(runs, key=lambda run: run.manifest.started)).runs
    together = grouped(in_order, lambda run: pair_of(run) or run.path)
    alone = [part[0] for part in together if len(part) == 1]
    if 0 < len(alone) < len(runs):
        raise InputError(
            f"{alone[0].path}: has no partner; give interleaved runs, or unpaired ones"
        )
    return [
        pair
        for part in ([in_order] if alone else together)
        for pair in itertools.combinations([Side([run]) for run in part], 2)
    ]


def _choose_groups(cases: list[str], count: int, chance: random.Random) -> list[tuple[str, Group]]:
    kinds = itertools.islice(itertools.cycle(natural_groups(cases).items()), count)
    return [(kind, chance.choice(groups)) for kind, groups in kinds]


def _try_group(before: Comparison, group: Group) -> tuple[dict[float, bool], dict[float, bool]]:
    found, stopped = {}, {}
    for slowdown in SLOWDOWNS:
        timings, rows = plant(before.timed.timings, group, slowdown)
        after = before.with_timings(timings)
        newly = after.timed.judgement.slower & ~before.timed.judgement.slower
        found[slowdown] = bool((newly & rows).any())
        stopped[slowdown] = after.status is not Status.PASSED
    return found, stopped
