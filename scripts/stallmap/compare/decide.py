"""Stage 4, decide: whether each timing is worse, better, the same or unknown."""

import math
from dataclasses import dataclass, replace

import numpy as np

from stallmap.compare.attribute import Attribution
from stallmap.compare.estimate import Shifts
from stallmap.compare.rows import Flags, Floats, median_of_own
from stallmap.compare.rules import Rules
from stallmap.compare.statistics import Estimate

FALSE_ALARMS = 0.02  # The share of the confirmed timings that may be chance.
CHANCE_OF_A_DOUBT = 0.005
# A slowdown of 25% shows smaller half of the time, so suspicion starts below it. The second is
# nearer to 2x than to no change, so no noise excuses it.
SUSPICIOUS, NEARLY_DOUBLE = math.log(1.22), math.log(1.41)
# An average of processes that is this much higher: in a whole column; without the slowest process;
# and with it. The last is also the limit for the best process of a tail.
RAGGED_COLUMN, RAGGED_TIMING, WILD = math.log(1.5), math.log(1.5), math.log(10)
FORCED = math.log(1.1)  # Added work that must cost this much needs no stopwatch.
SET_UP_FLOOR_US = 10


@dataclass(frozen=True)
class Decisions:
    """Arrays over the shifts. A timing that gates and is not `judged` is unknown."""

    slower: Flags
    forced: Flags  # Slower by its counts alone.
    faster: Flags
    moved: Flags  # Beyond the tolerance, but drift, the host or chance may explain it.
    suspect: Flags  # Not confirmed, and too slow to pass.
    ragged: Flags  # Suspect for some of its processes or runs alone.
    harmless: Flags  # In a set-up function, and too small to matter.
    judged: Flags
    size: Floats  # The slowdown that made it slower or suspect; otherwise its shift.
    margin: Floats
    reach: Floats
    ruled_out: Floats  # The smallest slowdown that is. NaN if none is.


def decide(shifts: Shifts, cause: Attribution, rules: Rules, hosts: int = 1) -> Decisions:
    """`hosts` is how many are judged alike, so that a large fleet raises no more false alarms."""
    estimate, tolerance = shifts.estimate, math.log1p(rules.tolerance)
    reach = estimate.reach()
    unexplained = np.where(shifts.interleaved, 0, cause.drift + shifts.luck)
    margin, gain = np.maximum(tolerance, [unexplained + cause.slower, unexplained + cause.faster])
    usable = (shifts.disturbed_sides == 0) & ~shifts.tail
    forced = np.isfinite(reach) & (cause.forced > max(FORCED, tolerance))
    slower = forced | (usable & beyond(estimate, reach, margin, hosts))
    faster = usable & beyond(replace(estimate, value=-shifts.shift), reach, gain, hosts) & ~slower

    worst = Estimate(shifts.worst, shifts.worst_variance, shifts.freedom)
    no_accident = worst.chance_of(worst.value) < CHANCE_OF_A_DOUBT / hosts
    suspect = worst.value - rules.widening >= np.where(no_accident, SUSPICIOUS, NEARLY_DOUBLE)
    ragged = _ragged(shifts, rules)
    doubted = np.where([suspect, ragged], [shifts.worst, shifts.average], -np.inf).max(0)
    size = np.where(slower | shifts.tail, shifts.shift, np.maximum(shifts.shift, doubted))

    wild_tail = shifts.tail & np.isfinite(reach) & (shifts.best - rules.widening >= WILD)
    slower |= wild_tail & shifts.interleaved & (shifts.disturbed_sides == 0)
    suspect = np.where(shifts.tail, wild_tail, suspect | ragged) & ~slower

    # A disturbance on one side did no harm if the sides agree. On both, it can drown anything.
    high = shifts.shift + estimate.reach(0.95) + cause.hidden
    choices = [high, np.maximum(high, reach - shifts.shift), np.full(len(shifts), np.nan)]
    ruled_out = np.choose(shifts.disturbed_sides, choices)
    floor = np.where(shifts.set_up, np.log1p(SET_UP_FLOOR_US / np.exp(shifts.old)), -np.inf)
    harmless = size < floor
    suspect &= ~harmless & shifts.gates
    cleared = (ruled_out < np.maximum(rules.large, floor)) & ~suspect
    return Decisions(
        slower=slower,
        forced=forced,
        faster=faster & ~suspect,
        moved=usable & (np.abs(shifts.shift) - reach > tolerance),
        suspect=suspect,
        ragged=suspect & (size > shifts.shift + math.log(1.1)),
        harmless=harmless,
        judged=slower | cleared | shifts.tail | ~shifts.gates,
        size=size,
        margin=margin,
        reach=reach,
        ruled_out=ruled_out,
    )


def beyond(estimate: Estimate, reach: Floats, margin: Floats, hosts: int = 1) -> Flags:
    """The one rule for chance: the interval lies beyond the margin, and the shift is no accident.

    Each shift is weighed against the number of timings that chance alone would take as far, both in
    size and in standard errors, by Benjamini and Hochberg's step-up. Steady timings never reach
    their margin, so they count for little.
    """
    clear = estimate.value - reach > margin
    if not clear.any():
        return clear
    chance = np.nan_to_num(estimate.chance_of(estimate.value), nan=1)
    others = np.sort(np.nan_to_num(estimate.chance_of(margin)))
    steadier = np.searchsorted(others, chance)
    by_chance = np.append(0, others.cumsum())[steadier] + chance * (len(others) - steadier)
    ordered = np.sort(by_chance[clear])
    passing = ordered[ordered * hosts <= FALSE_ALARMS * np.arange(1, len(ordered) + 1)]
    return np.asarray(clear & (by_chance <= passing.max(initial=-1)))


def _ragged(shifts: Shifts, rules: Rules) -> Flags:
    """Slowdowns that the level hides, because only some processes have them."""
    average, but_one = shifts.average - rules.widening, shifts.average_but_one - rules.widening
    whole_column = np.minimum(average, median_of_own(shifts.group, average)) >= RAGGED_COLUMN
    several = np.isfinite(shifts.variance) & (but_one >= RAGGED_TIMING)
    return np.asarray(whole_column | several | (average >= WILD))
