"""A run's PCIe link, and the most that it can carry."""

import math

from stallmap.runs.manifest import Manifest

# Gbit/s of one lane, by generation: its signalling rate less the line code.
_LANE = {
    1: 2.5 * 8 / 10,
    2: 5 * 8 / 10,
    3: 8 * 128 / 130,
    4: 16 * 128 / 130,
    5: 32 * 128 / 130,
    6: 64 * 242 / 256,
}


def link_fact(manifest: Manifest, name: str) -> int | None:
    value = manifest.fact(f"pcie.{name}")
    return value if type(value) is int and value > 0 else None


def working_generation(manifest: Manifest) -> int | None:
    """An idle link drops to a lower one, so that counts only if it was seen to stay there."""
    seen_at_work = manifest.fact("pcie.degraded") is True
    return link_fact(manifest, "generation" if seen_at_work else "max_generation")


def link_limit(manifest: Manifest) -> float:
    """GB/s in one direction before packet headers, or NaN if the link is unknown."""
    generation, width = working_generation(manifest), link_fact(manifest, "width")
    return _LANE.get(generation, math.nan) * width / 8 if generation and width else math.nan
