"""How the host itself changed between unpaired sides, going by controls that use no driver."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from stallmap.compare.samples import Estimate, Samples
from stallmap.compare.sides import Side, Sides

WORTH_A_NOTICE = math.log(1.10)


@dataclass(frozen=True)
class HostChange:
    """Logs of ratios, by family. A family is absent if the sides have no control in common."""

    slower: dict[str, float] = field(default_factory=dict)  # By the control that slowed most.
    faster: dict[str, float] = field(default_factory=dict)  # By the control that gained most.
    sure_gain: dict[str, float] = field(default_factory=dict)  # At least, by the median control.
    overall: dict[str, float] = field(default_factory=dict)  # By control, over all families.

    def notices(self) -> Iterator[str]:
        moved = {name: by for name, by in self.overall.items() if abs(by) > WORTH_A_NOTICE}
        if ratios := [f"{name} took {math.exp(by):.2f}x" for name, by in moved.items()]:
            yield f"The host itself changed. With no driver involved, {', '.join(ratios)}."


def host_change(sides: Sides) -> HostChange:
    """A spell can cover one family or the whole run, so both sets of readings are heard."""
    families = [name for name in sides.old.families if name in sides.new.families]
    overall = _shifts(sides, families)
    change = HostChange(overall={name: one.shift[0] for name, one in overall.items()})
    for family in families:
        if views := [list(view.values()) for view in (overall, _shifts(sides, [family])) if view]:
            shifts = [one.shift[0] for view in views for one in view]
            change.slower[family], change.faster[family] = max(0, *shifts), -min(0, *shifts)
            gains = (np.median([-one.interval()[1] for one in view]) for view in views)
            change.sure_gain[family] = max(0, *map(float, gains))
    return change


def _shifts(sides: Sides, families: list[str]) -> dict[str, Estimate]:
    old, new = (_readings(side, families) for side in (sides.old, sides.new))
    return {
        name: Samples(np.log([[old[name]]]), np.log([[new[name]]]), paired=False).estimate()
        for name in old
        if min(len(old[name]), len(new.get(name, ()))) >= 2
    }


def _readings(side: Side, families: list[str]) -> dict[str, list[float]]:
    readings: dict[str, list[float]] = {}
    for family in families:
        for described in side.described(family):
            for name, values in described.controls.items():
                readings.setdefault(name, []).extend(values)
    return readings
