"""Whether the host itself changed between the sides, going by a control that uses no driver."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from stallmap.compare.samples import Samples
from stallmap.compare.sides import Side, Sides

# Both are above what a steady host shows. A family has fewer readings, and so more scatter.
SMALLEST_SHIFT_OF_ALL = math.log(1.10)
SMALLEST_SHIFT_OF_A_FAMILY = math.log(1.15)


@dataclass(frozen=True)
class HostChange:
    """Logs of how much longer reading memory took beside the new side's workers; 0 if unclear."""

    of_all: float = 0
    by_family: dict[str, float] = field(default_factory=dict)

    def shift(self, family: str) -> float:
        return self.by_family.get(family) or self.of_all

    def notices(self) -> Iterator[str]:
        shifts = {"all families together": self.of_all, **self.by_family}
        if moved := [f"{math.exp(by):.2f}x in {name}" for name, by in shifts.items() if by]:
            yield (
                "The host itself changed: reading memory, with no driver involved, took "
                f"{', '.join(moved)}. Timings there that moved the same way are left "
                "unconfirmed, however far."
            )


def host_change(sides: Sides) -> HostChange:
    """There is no change between interleaved runs, which met the same host."""
    families = [name for name in sides.old.families if name in sides.new.families]
    return HostChange(
        _clear_shift(sides, families, SMALLEST_SHIFT_OF_ALL),
        {name: _clear_shift(sides, [name], SMALLEST_SHIFT_OF_A_FAMILY) for name in families},
    )


def _clear_shift(sides: Sides, families: list[str], smallest: float) -> float:
    old, new = (_log_costs(side, families) for side in (sides.old, sides.new))
    if sides.paired or not (old.size and new.size):
        return 0
    estimate = Samples(old, new, paired=False).estimate()
    clear = estimate.p_beyond(0)[0] < 0.05 and abs(estimate.shift[0]) > smallest
    return float(estimate.shift[0]) if clear else 0


def _log_costs(side: Side, families: list[str]) -> np.ndarray:
    described = [one for name in families for one in side.described(name)]
    return -np.log([[[speed for one in described for speed in one.host_read_gbps]]])
