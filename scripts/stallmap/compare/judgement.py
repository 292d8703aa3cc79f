"""Which timings changed. docs/compare.md describes the stages, under the same names."""

import math
from dataclasses import dataclass

import numpy as np

from stallmap.compare.chance import confirmed_rises, real_rises
from stallmap.compare.rules import DRIFT_BETWEEN_MACHINES, DRIFT_ON_ONE_MACHINE, Rules
from stallmap.compare.samples import Estimate, Flags, Floats, Samples, by_process
from stallmap.compare.sharing import share_variance
from stallmap.compare.timings import Timings

FEWEST_FOR_A_COMMON_SHIFT = 8
DRIFT_IN_DEVIATIONS = 3
# A timing can follow a control to this power: a call whose caches a neighbour empties takes
# six times as long beside memory that is 1.6 times slower.
HOST_POWER = 4
# A gain that this share of the timings made, and that is not confirmed, may be the host's.
MANY_TIMINGS = 0.25
# A large slowdown shows smaller half of the time, so suspicion starts this far below it.
SHORTFALL = math.log(1.25 / 1.18)
# A shift is no accident if its 99% confidence interval lies above no change.
CHANCE_OF_A_DOUBT = 0.005
# Above a large slowdown, where a shift is nearer to 2x than to none.
HALFWAY_TO_DOUBLE = math.log(math.sqrt(2) / 1.25)
# Two or more processes stand out if each is slower than all old ones by the least factor, and
# their number times the log of that factor reaches the total: two by 4.5x, four by 2.1x.
STRAGGLERS_TOTAL = math.log(20)
STRAGGLERS_LEAST = math.log(1.5)


@dataclass(frozen=True)
class Judgement:
    """Arrays over the timings."""

    estimate: Estimate
    margin: Floats  # What a shift must exceed: the tolerance, or what drift and the host explain.
    confirmed: Flags
    common: Flags  # Confirmed along with its whole column.
    unconfirmed: Flags  # Moved beyond the tolerance, but drift, the host or chance may explain it.
    suspect: Flags  # Unconfirmed, and too slow to pass.
    erratic: Flags  # Suspect for some of its processes or runs alone.
    hidden: Floats  # How much of a slowdown a faster host may have hidden.
    detectable: Floats  # The smallest slowdown that is ruled out.
    judged: Flags

    @property
    def slower(self) -> Flags:
        return self.confirmed & (self.estimate.shift > 0)


def judge(timings: Timings, rules: Rules) -> Judgement:
    estimate = _estimate(timings, timings.samples)
    margin = _allow(timings, estimate, rules)
    confirmed, common = _confirm(timings, estimate, margin)
    whole = too_slow_to_pass(estimate, rules)
    erratic = _erratic(timings, rules) & ~whole
    suspect = (whole | erratic) & ~(confirmed & (estimate.shift > 0))
    confirmed &= ~suspect
    moved = moved_beyond(estimate, math.log1p(rules.tolerance))
    hidden = _gain_of_host(timings, estimate.shift[~confirmed])
    detectable = _rule_out(timings, estimate, hidden)
    return Judgement(
        estimate=estimate,
        margin=margin,
        confirmed=confirmed,
        common=common & confirmed,
        unconfirmed=(moved | suspect) & ~confirmed,
        suspect=suspect,
        erratic=erratic & suspect,
        hidden=hidden,
        detectable=detectable,
        judged=(confirmed & (estimate.shift > 0)) | ((detectable < rules.large) & ~suspect),
    )


def moved_beyond(estimate: Estimate, size: float) -> Flags:
    slower, faster = (real_rises(one, size) for one in (estimate, -estimate))
    return slower | faster


def assumed_drift(rules: Rules, same_host: bool) -> float:
    if rules.drift is not None:
        return rules.drift
    return DRIFT_ON_ONE_MACHINE if same_host else DRIFT_BETWEEN_MACHINES


def _estimate(timings: Timings, samples: Samples) -> Estimate:
    estimate = samples.estimate()
    if timings.quick:
        estimate.variance[:] = np.nan
    for block in timings.blocks:
        estimate[block] = share_variance(estimate[block], [timings.cases[row] for row in block])
    return estimate


def _allow(timings: Timings, estimate: Estimate, rules: Rules) -> Floats:
    """How far each timing may move with no change in the driver."""
    tolerance = math.log1p(rules.tolerance)
    if timings.samples.paired:
        return np.full(len(timings.cases), tolerance)
    host = timings.host
    slowed = np.array([host.slower.get(family, np.nan) for family in timings.families])
    # A host without controls might as well be another machine.
    known = np.isfinite(slowed) & (not timings.machines_differ)
    assumed = np.where(known, assumed_drift(rules, True), assumed_drift(rules, False))
    drift = np.maximum(np.log1p(assumed), DRIFT_IN_DEVIATIONS * timings.samples.between_runs())
    # A whole run can be as unlucky as one of its processes.
    drift += timings.samples.between_processes()
    sped = np.array([host.faster.get(family, 0) for family in timings.families])
    by_host = HOST_POWER * np.where(estimate.shift > 0, np.nan_to_num(slowed), sped)
    return np.asarray(np.maximum(tolerance, drift + by_host))


def _confirm(timings: Timings, estimate: Estimate, margin: Floats) -> tuple[Flags, Flags]:
    """Timings that clearly passed their margin, and those that did so with their whole column."""
    calm = timings.disturbed_sides == 0
    alone = confirmed_rises(estimate, margin) | confirmed_rises(-estimate, margin)
    common = np.zeros(len(margin), dtype=bool)
    testable = calm & np.isfinite(estimate.variance)
    blocks = [block[testable[block]] for block in timings.blocks]
    if blocks := [block for block in blocks if len(block) >= FEWEST_FOR_A_COMMON_SHIFT]:
        typical = Samples.stacked([timings.samples[block].typical() for block in blocks]).estimate()
        margins = np.array([np.median(margin[block]) for block in blocks])
        for sign, shifts in ((1, typical), (-1, -typical)):
            for position in np.flatnonzero(confirmed_rises(shifts, margins)):
                block = blocks[position]
                common[block] = sign * estimate.shift[block] > margin[block]
    return (alone & calm) | common, common


def too_slow_to_pass(estimate: Estimate, rules: Rules, looks: int = 1) -> Flags:
    """A large slowdown that is no accident, or a far larger one, however noisy.

    Each timing is weighed alone, in so many looks at it. Allowing for all the other timings, as a
    confirmation must, would let a real slowdown pass wherever the host is noisy.
    """
    large = estimate.shift >= rules.large - SHORTFALL
    real = estimate.chance_of(estimate.shift) < CHANCE_OF_A_DOUBT / looks
    return (large & real) | (estimate.shift >= rules.large + HALFWAY_TO_DOUBLE)


def _erratic(timings: Timings, rules: Rules) -> Flags:
    """Slowdowns that a typical value hides, because only some processes or runs have them."""
    samples = timings.samples
    slowest = np.fmax.reduce(by_process(samples.old), 1)
    excess = -np.sort(slowest[:, None] - by_process(samples.new), 1)[:, 1:]
    needed = np.maximum(STRAGGLERS_TOTAL / (2 + np.arange(excess.shape[1])), STRAGGLERS_LEAST)
    erratic = (excess >= needed + rules.large - Rules().large).any(1)
    runs = samples.new.shape[1]
    for run in range(runs if runs > 1 else 0):
        erratic |= too_slow_to_pass(_estimate(timings, samples.new_run(run)), rules, runs)
    return np.asarray(erratic)


def _gain_of_host(timings: Timings, unexplained: Floats) -> Floats:
    """By the controls, or by what many timings gained, since those feel the host far more."""
    by_controls = np.array([timings.host.sure_gain.get(family, 0.0) for family in timings.families])
    shifts = unexplained[np.isfinite(unexplained)]
    if timings.samples.paired or not len(shifts):
        return by_controls
    return np.asarray(np.maximum(by_controls, -np.quantile(shifts, MANY_TIMINGS)))


def _rule_out(timings: Timings, estimate: Estimate, hidden: Floats) -> Floats:
    """The slowdown that each timing rules out. NaN if it rules out none."""
    low, high = estimate.interval()
    high = high + hidden
    # A disturbance on one side did no harm if the sides agree. On both, it can drown anything.
    choices = [high, np.maximum(high, -low), np.full_like(high, np.nan)]
    return np.asarray(np.choose(timings.disturbed_sides, choices))
