"""The most that a run's PCIe link can carry."""

import math

from stallmap.runs import Manifest

# Gbit/s of one lane, by generation: its signalling rate less the line code.
_LANE = {
    1: 2.5 * 8 / 10,
    2: 5 * 8 / 10,
    3: 8 * 128 / 130,
    4: 16 * 128 / 130,
    5: 32 * 128 / 130,
    6: 64 * 242 / 256,
}


def link_limit(manifest: Manifest) -> float:
    """GB/s in one direction before packet headers, or NaN if the link is unknown."""
    # An idle link drops to a lower generation, and the manifest was written while it was idle.
    generation, width = manifest.fact("pcie.max_generation"), manifest.fact("pcie.width")
    if not isinstance(generation, int) or not isinstance(width, int) or width <= 0:
        return math.nan
    return _LANE.get(generation, math.nan) * width / 8
