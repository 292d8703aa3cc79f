"""Stage 3, attribute: how much of a shift can be the host's doing, and what the counts say."""

import math
from dataclasses import dataclass
from statistics import median

import numpy as np

from stallmap.compare.cases import family_of
from stallmap.compare.estimate import Shifts
from stallmap.compare.evidence import Evidence, Side
from stallmap.compare.rows import Flags, Floats
from stallmap.compare.rules import Rules

# How far timings move between runs with nothing changed, beyond what the host is seen to do.
DRIFT_BESIDE_CONTROLS, DRIFT_WITHOUT_CONTROLS, DRIFT_BETWEEN_MACHINES = 0.07, 0.25, 0.60
FEWEST_CONTROLS = 20
# Calls feel a busy host very unequally, so the host gets credit for what this share stay within.
MOST_CONTROLS = 0.85
# A call can follow a probe to this power: one whose caches a neighbour empties takes six times as
# long beside memory that is 1.6 times slower. A sibling thread that no probe saw can double it.
PROBE_POWER, UNSEEN_BY_PROBES = 4, math.log(2)
# Counts of one call agree within this share. Some instructions are stallmap's, and vary by build.
SAME_WORK, OWN_INSTRUCTIONS = 0.02, 50
# No CPU does the work faster, in microseconds each.
LEAST_TIME = {"instructions": 0.00005, "system_calls": 0.05}

Work = dict[str, dict[str, tuple[float, float]]]  # By case and column: old and new, if it changed.


@dataclass(frozen=True)
class Counts:
    counted: frozenset[str]  # The cases whose work both sides counted.
    changed: Work


@dataclass(frozen=True)
class Attribution:
    """Arrays over the shifts, as logarithms."""

    drift: float
    slower: Floats  # How much slower the host may have made a timing,
    faster: Floats  # and how much faster.
    hidden: Floats  # How much of a slowdown a host that got faster may hide.
    forced: Floats  # The slowdown that the added work causes at least.
    controls: Flags  # The calls whose counts did not change.
    shared: float  # The shift of the median control. 0 without controls.


def compare_counts(evidence: Evidence) -> Counts:
    old, new = evidence.old.work.matched(evidence.new.work)
    least = np.array([OWN_INSTRUCTIONS * (one.name == "instructions") for one in new.column])
    rose = new.low - old.high > np.maximum(least, SAME_WORK * old.high)
    fell = old.low - new.high > np.maximum(least, SAME_WORK * new.high)
    before, after = np.where(rose, [old.high, new.low], [old.low, new.high]).tolist()
    changed: Work = {}
    for row in np.flatnonzero(rose | fell).tolist():
        changed.setdefault(new.case[row], {})[new.column[row].name] = before[row], after[row]
    return Counts(frozenset(new.case.tolist()), changed)


def attribute(evidence: Evidence, shifts: Shifts, counts: Counts, rules: Rules) -> Attribution:
    steady = counts.counted - counts.changed.keys()
    controls = np.array([case in steady for case in shifts.case.tolist()], dtype=bool)
    controls &= ~shifts.tail & ~shifts.interleaved & np.isfinite(shifts.variance)
    nothing, shared = np.zeros(len(shifts)), 0.0
    if evidence.among_peers:
        # A slow host is what a fleet check looks for, so nothing excuses it.
        drift, slower, faster, hidden = DRIFT_WITHOUT_CONTROLS, nothing, nothing, nothing
        controls[:] = False
    else:
        probes = _probe_shifts(evidence, shifts)
        known = np.isfinite(probes).all() and not evidence.machines_differ
        highest, typical, lowest = np.nan_to_num(probes)
        slower, faster = PROBE_POWER * np.maximum([highest, -lowest], 0)
        if controls.sum() >= FEWEST_CONTROLS:
            levels = (1 - MOST_CONTROLS, 0.5, MOST_CONTROLS)
            low, shared, high = np.quantile(shifts.shift[controls], levels)
            slower = np.clip(high, 0, slower + UNSEEN_BY_PROBES)
            faster = np.clip(-low, 0, faster + UNSEEN_BY_PROBES)
            drift, hidden = DRIFT_BESIDE_CONTROLS, nothing + max(0, -shared)
        else:
            controls[:] = False
            drift, hidden = (
                DRIFT_WITHOUT_CONTROLS,
                np.maximum(-typical, _common_gain(shifts, faster)),
            )
        drift = drift if known else DRIFT_BETWEEN_MACHINES
    slower, faster, hidden = np.where(shifts.interleaved, 0, [slower, faster, hidden])
    drift = math.log1p(drift if rules.drift is None else rules.drift)
    forced = _forced(shifts, counts.changed)
    return Attribution(drift, slower, faster, hidden, forced, controls, float(shared))


def probe_shifts(old: Side, new: Side, families: list[str]) -> dict[str, float]:
    """By the name of each probe of the host that both sides ran beside those families."""

    def levels(side: Side) -> dict[str, float]:
        found: dict[str, list[float]] = {}
        for family in families:
            for name, values in side.probes.get(family, {}).items():
                found.setdefault(name, []).extend(values)
        return {name: sorted(all_)[len(all_) // 3] for name, all_ in found.items() if all_}

    before, after = levels(old), levels(new)
    return {name: math.log(after[name] / before[name]) for name in before if name in after}


def _probe_shifts(evidence: Evidence, shifts: Shifts) -> Floats:
    """The highest, median and lowest probe. A spell can cover one family or the whole run."""
    families = list(map(family_of, shifts.case.tolist()))
    overall = probe_shifts(evidence.old, evidence.new, list(set(families))).values()
    ends = {}
    for family in set(families):
        moved = [*overall, *probe_shifts(evidence.old, evidence.new, [family]).values()]
        ends[family] = (max(moved), median(moved), min(moved)) if moved else (np.nan,) * 3
    return np.array([ends[family] for family in families]).reshape(-1, 3).T


def _common_gain(shifts: Shifts, by_probes: Floats) -> float:
    """What a quarter of the timings gained, of those whose gain the host could have caused."""
    possible = -shifts.shift < math.log1p(DRIFT_WITHOUT_CONTROLS) + shifts.luck + by_probes
    gains = -shifts.shift[possible & ~shifts.tail]
    return max(0, float(np.quantile(gains, 0.75))) if len(gains) else 0


def _forced(shifts: Shifts, changed: Work) -> Floats:
    added = {
        case: sum(LEAST_TIME[name] * (new - old) for name, (old, new) in work.items())
        for case, work in changed.items()
    }
    least = np.array([max(0, added.get(case, 0)) for case in shifts.case.tolist()])
    return np.asarray(np.log1p(least / np.exp(shifts.old)))
