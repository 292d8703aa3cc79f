"""Which timings changed, out of thousands that are tested at once."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from stallmap.compare import drift
from stallmap.compare.samples import Estimate, Flags, Floats, Rows, Samples
from stallmap.compare.sharing import share_variance
from stallmap.compare.timings import Timings

# Slower and faster are controlled apart, so many real gains cannot let a false regression in.
FALSE_DISCOVERY_RATE = 0.05
FEWEST_PEERS = 8
# A timing is judged if it would reveal a slowdown this far above the tolerance: 25% at 5%.
RESOLUTION = math.log(1.25 / 1.05)
# How much it takes to be found depends on how many timings slow down together.
TYPICAL_GROUP = 10
DRIFT_ON_ONE_MACHINE = 0.10
DRIFT_BETWEEN_MACHINES = 0.60


@dataclass(frozen=True)
class Rules:
    """Both are shares: 0.05 is 5%."""

    tolerance: float = 0.05
    drift: float | None = None

    def drift_for(self, timings: Timings) -> float:
        if self.drift is not None:
            return self.drift
        return DRIFT_BETWEEN_MACHINES if timings.machines_differ else DRIFT_ON_ONE_MACHINE


@dataclass(frozen=True)
class Judgement:
    """Arrays over the timings. One that could not be tested has NaN, and is not `judged`."""

    estimate: Estimate
    margin: Floats  # What a shift must exceed when its peers cannot vouch for it.
    detectable: Floats  # Infinite where the host changed.
    confirmed: Flags
    unconfirmed: Flags  # Moved beyond the tolerance, perhaps by drift, the host or chance.
    with_host: Flags  # Moved the way that the host itself did.
    common: Flags  # Moved along with its class.
    class_shift: Floats
    judged: Flags

    @property
    def slower(self) -> Flags:
        return self.confirmed & (self.estimate.shift > 0)


@dataclass(frozen=True)
class _Evidence:
    own: Estimate
    own_margin: Floats
    against_peers: Estimate
    of_class: Estimate
    class_margin: Floats
    classes: list[Rows]


def judge(timings: Timings, rules: Rules) -> Judgement:
    tolerance = math.log1p(rules.tolerance)
    seen = _gather(timings, rules)
    own, peers, of_class = seen.own, seen.against_peers, seen.of_class
    direction = np.sign(own.shift)
    moved = np.abs(own.shift) > tolerance

    # Standing still while its class got faster does not make a timing slower.
    left_behind = -direction * of_class.shift > seen.class_margin
    with_peers = (np.sign(peers.shift) == direction) & ~left_behind
    with_peers &= moved & (own.p_beyond(0) < 0.05)
    p_peers = np.where(with_peers, peers.p_beyond(tolerance), 1)
    p_either = 2 * np.minimum(own.p_beyond(seen.own_margin), p_peers)
    confirmed = _discoveries(p_either, direction)
    stands_out = _discoveries(2 * p_peers, direction)

    follows = moved & (np.sign(of_class.shift) == direction) & ~stands_out
    class_confirmed = _class_discoveries(seen, seen.class_margin)
    class_moved = _class_discoveries(seen, 0) & (np.abs(of_class.shift) > tolerance)
    common = follows & (class_confirmed | (class_moved & ~confirmed))
    confirmed |= follows & class_confirmed
    # The control shows that the host changed, not by how much a timing follows: a call that
    # finds its caches emptied by a neighbour takes several times as long.
    with_host = direction * timings.host_directions > 0
    by_host = confirmed & with_host
    confirmed &= ~by_host
    unconfirmed = ~confirmed & (
        by_host | common | (moved & _discoveries(own.p_beyond(0), direction))
    )

    common |= unconfirmed & follows & (np.abs(own.shift - of_class.shift) < tolerance / 2)

    # Halved for the two directions, and again for the two tests.
    tail = FALSE_DISCOVERY_RATE / 4 * TYPICAL_GROUP / max(len(direction), TYPICAL_GROUP)
    detectable = np.fmin(seen.own_margin + own.reach(tail), tolerance + peers.reach(tail))
    detectable[timings.host_directions != 0] = np.inf
    large = tolerance + RESOLUTION
    return Judgement(
        estimate=own,
        margin=seen.own_margin,
        detectable=detectable,
        confirmed=confirmed,
        unconfirmed=unconfirmed,
        with_host=with_host,
        common=common,
        class_shift=of_class.shift,
        judged=confirmed | ((detectable <= large) & (own.interval()[1] < large)),
    )


def _discoveries(two_sided_p: Floats, direction: Floats) -> Flags:
    """Benjamini and Hochberg's procedure, once for slower and once for faster."""
    found = np.zeros(len(direction), dtype=bool)
    for sign in (1, -1) if len(direction) else ():
        one_sided = np.where((direction == sign) & (two_sided_p < 1), two_sided_p / 2, 1)
        found |= stats.false_discovery_control(one_sided) < FALSE_DISCOVERY_RATE / 2
    return found


def _class_discoveries(seen: _Evidence, margin: Floats | float) -> Flags:
    """Each class is one test, however many timings it has."""
    firsts = [rows[0] for rows in seen.classes]
    p_values = seen.of_class.p_beyond(margin)[firsts]
    found = np.zeros(len(seen.own_margin), dtype=bool)
    directions = np.sign(seen.of_class.shift[firsts])
    for rows, hit in zip(seen.classes, _discoveries(p_values, directions), strict=True):
        found[rows] = hit
    return found


def _gather(timings: Timings, rules: Rules) -> _Evidence:
    size = len(timings.cases)
    tolerance, assumed = math.log1p(rules.tolerance), math.log1p(rules.drift_for(timings))
    own, against_peers, of_class = (Estimate.unknown(size) for _ in range(3))
    own_margin, class_margin = np.full((2, size), np.nan)
    classes = []

    def margin(samples: Samples) -> Floats:
        return np.maximum(tolerance, drift.allowance(samples, assumed, timings.drift_is_measured))

    for rows in [] if timings.quick else _classes(timings):
        samples, cases = timings.samples_of(rows), [timings.cases[row] for row in rows]
        own[rows] = share_variance(samples.estimate(), cases)
        own_margin[rows] = margin(samples)
        if len(rows) >= FEWEST_PEERS:
            typical = samples.typical()
            classes.append(rows)
            of_class[rows] = typical.estimate()
            class_margin[rows] = margin(typical)
            against_peers[rows] = _with_drift(samples.against(typical), cases)
    return _Evidence(own, own_margin, against_peers, of_class, class_margin, classes)


def _with_drift(samples: Samples, cases: list[str]) -> Estimate:
    estimate = share_variance(samples.estimate(), cases)
    return replace(estimate, variance=estimate.variance + drift.own_drift(samples, estimate))


def _classes(timings: Timings) -> list[Rows]:
    classes = []
    for block in timings.blocks:
        estimate = timings.samples_of(block).estimate()
        testable = np.isfinite(estimate.variance)
        if testable.any():
            rows = block[testable]
            cases = [timings.cases[row] for row in rows]
            classes += [rows[part] for part in drift.drift_classes(cases, estimate.shift[testable])]
    return classes
