"""How much the host itself changed between the sides, going by a control that uses no driver."""

import math
from collections.abc import Iterator

import numpy as np

from stallmap.compare.cases import axes_of, family_of
from stallmap.compare.samples import Samples
from stallmap.compare.sides import Side, Sides

SMALLEST_SHIFT = math.log(1.10)


def host_shift(sides: Sides, family: str) -> float:
    """The log of how much longer reading memory took beside the new side's workers.

    It is 0 unless the change is clear, and for interleaved runs, which met the same host.
    """
    old, new = (_log_costs(side, family) for side in (sides.old, sides.new))
    if sides.paired or not (old.size and new.size):
        return 0
    estimate = Samples(old, new, paired=False).estimate()
    clear = estimate.p_beyond(0)[0] < 0.05 and abs(estimate.shift[0]) > SMALLEST_SHIFT
    return float(estimate.shift[0]) if clear else 0


def host_effect(shifts: dict[str, float], case: str) -> float:
    """A pageable copy takes each byte through the host's memory twice."""
    return shifts.get(family_of(case), 0) * (2 if "pageable" in axes_of(case).values() else 1)


def host_notices(shifts: dict[str, float]) -> Iterator[str]:
    if moved := [f"{math.exp(shift):.2f}x in {name}" for name, shift in shifts.items() if shift]:
        yield (
            "The host itself changed: reading memory, with no driver involved, took "
            f"{', '.join(moved)}. A shift that this could explain is left unconfirmed."
        )


def _log_costs(side: Side, family: str) -> np.ndarray:
    described = [run.manifest.families[family] for run in side.runs if family in run.frames]
    return -np.log([[[speed for one in described for speed in one.host_read_gbps]]])
