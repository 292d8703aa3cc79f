"""Stage 2, estimate: how far each timing shifted. No later stage sees a sample."""

from dataclasses import dataclass, replace

import numpy as np

from stallmap.compare.cases import call_of
from stallmap.compare.evidence import Evidence, pool_levels
from stallmap.compare.readings import Levels, Readings, Turns, calm_or_all
from stallmap.compare.rows import Flags, Floats, Integers, Rows
from stallmap.compare.statistics import BOTH_ENDS, Estimate, moderated, trimmed_mean


@dataclass(frozen=True)
class Shifts(Rows):
    """A row for each timing that both sides have. Sizes are logarithms of costs."""

    group: Integers
    tail: Flags
    gates: Flags
    set_up: Flags  # Whether it is a time, of a function that programs call only while setting up.
    interleaved: Flags
    disturbed_sides: Integers
    old: Floats
    shift: Floats
    variance: Floats
    freedom: Floats
    luck: Floats  # How far the two sides' runs may lie apart by themselves.
    # What the level hides: the new side's slowest run, and its slow processes, against the old.
    worst: Floats
    worst_variance: Floats
    average: Floats
    average_but_one: Floats
    best: Floats

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.shift, self.variance, self.freedom)

    def slowed(self, rows: Flags, by: float) -> "Shifts":
        """As if every new sample of those rows had been slower."""
        names = ("shift", "worst", "average", "average_but_one", "best")
        return replace(self, **{name: getattr(self, name) + by * rows for name in names})


SCATTER_IN_DEVIATIONS = 3


def estimate(evidence: Evidence) -> Shifts:
    old, new = evidence.old.levels.matched(evidence.new.levels)
    shift = new.estimate.minus(old.estimate)
    scatter = evidence.old.scatter[evidence.old.levels.find(new.key)]
    # A timing with two modes can spend a whole run in either, as it does a process.
    luck = np.hypot(old.spread, new.spread)
    disturbed_sides = old.disturbed.astype(np.int64) + new.disturbed
    interleaved = np.zeros(len(new), dtype=bool)

    if evidence.couples:
        direct, _, _ = pool_levels([_shifts_within(*couple) for couple in evidence.couples])
        at = direct.find(new.key)
        rows, direct = at >= 0, direct[at[at >= 0]]
        shift.value[rows], shift.variance[rows] = direct.level, direct.variance
        shift.freedom[rows], scatter[rows] = direct.freedom, 0
        disturbed_sides[rows] = np.maximum(disturbed_sides[rows], direct.disturbed)
        interleaved[rows] = evidence.interleaved

    worst, slow = _slow_ends(evidence, old, new, shift, interleaved)
    calls = evidence.old.set_up | evidence.new.set_up
    names = zip(new.case.tolist(), new.column.tolist(), strict=True)
    set_up = [call_of(case) in calls and column.unit == "us" for case, column in names]
    return Shifts(
        *(new.key, new.case, new.column, new.group, new.tail),
        gates=old.gates & new.gates,
        set_up=np.array(set_up, dtype=bool),
        interleaved=interleaved,
        disturbed_sides=disturbed_sides,
        old=old.level,
        shift=shift.value,
        variance=shift.variance,
        freedom=shift.freedom,
        luck=np.where(interleaved, 0, luck + SCATTER_IN_DEVIATIONS * scatter),
        worst=worst.value,
        worst_variance=worst.variance + scatter**2,
        average=slow[0] - old.average,
        average_but_one=slow[1] - old.average,
        best=new.best - old.average,
    )


def _shifts_within(old: Readings, new: Readings) -> Levels:
    """A couple's shifts, in the place of levels."""
    before, after = old.levels.matched(new.levels)
    if old.turns and new.turns:
        shift, disturbed = _ratio_of_turns(old.turns, new.turns)
        shift = moderated(shift, after.group)
        shift.variance[np.isnan(before.variance + after.variance)] = np.nan
    else:
        shift, disturbed = after.estimate.minus(before.estimate), before.disturbed | after.disturbed
    after = replace(after, disturbed=disturbed, level=shift.value)
    return replace(after, variance=shift.variance, freedom=shift.freedom)[np.isfinite(shift.value)]


def _ratio_of_turns(old: Turns, new: Turns) -> tuple[Estimate, Flags]:
    """Neighbouring turns met the same state of the host, which cancels in their ratio."""
    before, after = old.samples.matched(new.samples)
    _, ours, theirs = np.intersect1d(old.processes, new.processes, return_indices=True)
    rows, disturbed = calm_or_all(
        after.costs[:, theirs] - before.costs[:, ours],
        after.disturbed[:, theirs] | before.disturbed[:, ours],
    )
    most = min(old.offsets.shape[2], new.offsets.shape[2])
    turns = (
        new.offsets[..., :most][np.ix_(new.samples.find(after.key), theirs)]
        - old.offsets[..., :most][np.ix_(old.samples.find(after.key), ours)]
    )
    turns[np.isnan(turns).all(2), 0] = 0  # Without turns, a process's row is its one turn.
    return trimmed_mean(rows[..., None] + turns, BOTH_ENDS), disturbed


def _slow_ends(
    evidence: Evidence, old: Levels, new: Levels, shift: Estimate, interleaved: Flags
) -> tuple[Estimate, Floats]:
    """The shift of the slowest new run, and the highest averages, so that no run is outvoted."""
    worst = shift[np.arange(len(new))]
    slow = np.array([new.average, new.average_but_one])
    if evidence.new.peers or len(evidence.new.runs) == 1:
        return worst, slow
    slow[:] = np.nan
    partners = {id(new): old for old, new in evidence.couples}
    last_pair = max((new.manifest.started for _, new in evidence.couples), default="")
    for run in evidence.new.runs:
        own, at = run.levels, new.find(run.levels.key)
        own, at = own[at >= 0], at[at >= 0]
        # An interleaved pair settles what the runs before it left in doubt.
        heard = ~interleaved[at] | (run.manifest.started >= last_pair)
        averages = np.where(heard, [own.average, own.average_but_one], np.nan)
        slow[:, at] = np.fmax(slow[:, at], averages)
        if partner := partners.get(id(run)):
            own = _shifts_within(partner, run)
            at, found = new.find(own.key), own.estimate
        else:
            at, found = at[heard], own[heard].estimate.minus(old[at[heard]].estimate)
        higher = (found.value > worst.value[at]) & np.isfinite(found.variance)
        worst.value[at[higher]] = found.value[higher]
        worst.variance[at[higher]] = found.variance[higher]
    return worst, slow
