"""How often the comparison cries wolf, and what it finds, on runs in which nothing changed."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from stallmap.calibration.groups import Group, natural_groups
from stallmap.compare.cases import family_of, grouped
from stallmap.compare.conclude import Comparison, Context, compare
from stallmap.compare.decide import SET_UP_FLOOR_US
from stallmap.compare.evidence import difference_in_identity, evidence_of, without_copies
from stallmap.compare.group import Section
from stallmap.compare.readings import Readings
from stallmap.compare.rules import Status
from stallmap.errors import InputError
from stallmap.output.tables import Table, to_markdown

SLOWDOWNS = (0.05, 0.10, 0.30, 0.50)
MOST_RUNS = 20  # Every ordered pair is compared, so the work grows with the square of this.


@dataclass(frozen=True)
class Trial:
    family: str
    confirmed: dict[float, bool]  # By slowdown: a timing of the group is newly a regression.
    passed: dict[float, bool]  # By slowdown: the exit status is 0.


def calibrate(
    runs: list[Readings], changed: list[Readings], context: Context, groups: int, seed: int
) -> Iterator[str]:
    """The runs of the most frequent set-up are taken as unchanged, unless they are in `changed`."""
    runs = sorted(without_copies(runs, of=changed), key=lambda run: run.manifest.started)
    if not 2 <= len(runs) <= MOST_RUNS:
        raise InputError(f"needs 2 to {MOST_RUNS} runs of one set-up, and was given {len(runs)}")
    if quick := [run for run in runs if run.manifest.quick]:
        raise InputError(f"{quick[0].path}: is a quick run, whose timings are never judged")

    def like(one: Readings) -> list[Readings]:
        return [run for run in runs if not difference_in_identity(one.manifest, run.manifest)]

    def judge(old: Readings, new: Readings) -> Comparison:
        return compare(evidence_of([old], [new]), context)

    same = max(map(like, runs), key=len)
    if len(same) < 2:
        raise InputError(f"needs 2 to {MOST_RUNS} runs of one set-up, and no two are alike")
    together = grouped(same, lambda run: run.pair or run.path)
    alone = [part[0] for part in together if len(part) == 1]
    yield same[0].manifest.caption
    for title, parts in (("Unpaired", [alone]), ("Interleaved", together)):
        pairs = [judge(*two) for part in parts for two in itertools.permutations(part, 2)]
        if pairs:
            yield from _false_alarms(title, pairs)
            yield from _reach(pairs, groups, random.Random(seed))
    for new in [*(run for run in runs if all(run is not one for one in same)), *changed]:
        olds = [run for run in same if new.pair and run.pair == new.pair] or alone or same
        yield from _real_change(new, [judge(old, new) for old in olds])


def _statuses(pairs: list[Comparison]) -> str:
    counts = Counter(pair.status for pair in pairs)
    return ", ".join(f"{counts[status]} exit {status.value}" for status in Status)


def _share_judged(pair: Comparison, family: str | None = None) -> float:
    cases = {case for case in pair.timed_cases if family in (None, family_of(case))}
    return len(cases - pair.unjudged) / len(cases) if cases else 0


def _false_alarms(title: str, pairs: list[Comparison]) -> Iterator[str]:
    yield ""
    yield f"{title}, {len(pairs) // 2} pairs both ways round: {_statuses(pairs)}"
    for pair in pairs:
        old, new = (side.runs[0].path.name for side in (pair.evidence.old, pair.evidence.new))
        yield from (f"  {old} to {new}: {cause}" for cause in pair.regressions or pair.doubts)
    judged = list(map(_share_judged, pairs))
    yield f"Timed cases judged: {fmean(judged):.1%}, in the worst pair {min(judged):.1%}"
    reach = np.concatenate([pair.decided.reach[~pair.shifts.tail] for pair in pairs])
    ends = np.quantile(np.append(np.nan_to_num(reach, nan=np.inf), 0), (0.5, 0.9), method="higher")
    middle, wide = (f"{math.expm1(size):.1%}" if size < 10 else "unbounded" for size in ends)
    yield f"Half of a timing's interval: {middle} at the median, {wide} at the 90th percentile"


def _reach(pairs: list[Comparison], count: int, chance: random.Random) -> Iterator[str]:
    # A pair that fails by itself would pass for a detection.
    passes = [pair for pair in pairs if pair.status is Status.PASSED]
    timed = set.intersection(*(set(pair.shifts.case[pair.shifts.gates]) for pair in pairs))
    trials = [
        _trial(chance.choice(pairs), chance.choice(passes or pairs), chance.choice(groups))
        for cases in grouped(sorted(timed), family_of)
        for groups in itertools.islice(itertools.cycle(natural_groups(cases).values()), count)
    ]

    def row(family: str | None, trials: list[Trial]) -> list[str]:
        def shares(found: list[dict[float, bool]]) -> Iterator[str]:
            for size in SLOWDOWNS:
                tried = [one[size] for one in found if size in one]
                yield f"{fmean(tried):.0%}" if tried else ""

        judged = f"{fmean(_share_judged(pair, family) for pair in pairs):.0%}"
        confirmed = shares([trial.confirmed for trial in trials])
        passed = shares([trial.passed if passes else {} for trial in trials])
        return [family or "all", judged, str(len(trials)), *confirmed, *passed]

    families = grouped(trials, lambda trial: trial.family)
    rows = [row(None, trials), *(row(part[0].family, part) for part in families)]
    shares = (f"{what} +{size:.0%}" for what in ("Confirmed", "Passes") for size in SLOWDOWNS)
    header = ["Planted in", "Cases judged", "Groups", *shares]
    caption = "" if passes else "No pair exits 0, with or without a planted slowdown."
    yield ""
    yield from to_markdown(Table("", "Planted slowdowns", header, rows, caption)).splitlines()


def _trial(any_pair: Comparison, passing: Comparison, group: Group) -> Trial:
    trial = Trial(family_of(min(group)), {}, {})
    for size in SLOWDOWNS:
        if after := _planted(any_pair, group, size):
            newly = after.decided.slower & ~after.decided.harmless & ~any_pair.decided.slower
            trial.confirmed[size] = not group.isdisjoint(
                after.shifts.case[newly & after.shifts.gates]
            )
        if after := _planted(passing, group, size):
            trial.passed[size] = after.status is Status.PASSED
    return trial


def _planted(pair: Comparison, group: Group, size: float) -> Comparison | None:
    """None if the slowdown is one that the gate lets through by design."""
    shifts = pair.shifts
    rows = np.array([case in group for case in shifts.case.tolist()], dtype=bool)
    too_small = shifts.set_up & (size * np.exp(shifts.old) < SET_UP_FLOOR_US)
    if not (rows & shifts.gates & ~shifts.tail & ~too_small).any():
        return None
    return replace(pair, shifts=shifts.slowed(rows, math.log1p(size)))


def _real_change(new: Readings, pairs: list[Comparison]) -> Iterator[str]:
    yield ""
    yield f"{new.path.name} ({new.manifest.caption}) against {len(pairs)} runs: {_statuses(pairs)}"
    found = Counter(
        subject
        for pair in pairs
        for subject in {
            f"{result.case} {result.name}" if finding.section is Section.TIMINGS else str(finding)
            for finding in pair.regressions
            for result in finding.results
        }
    )
    for subject, count in sorted(found.items()):
        yield f"  confirmed in {count} of {len(pairs)}: {subject}"
