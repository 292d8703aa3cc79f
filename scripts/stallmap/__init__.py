"""Whether your code waits for the GPU, and reports and comparisons of stallmap's runs."""

from stallmap.probing.probe import assert_never_waits, probe
from stallmap.probing.result import Frame, ProbeResult, Waits

__all__ = ["Frame", "ProbeResult", "Waits", "assert_never_waits", "probe"]
