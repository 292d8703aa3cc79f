"""What a comparison may be told, and what it answers. Imports no package, for `--help`."""

import math
from dataclasses import dataclass
from enum import IntEnum

DRIFT_ON_ONE_MACHINE = 0.25
DRIFT_BETWEEN_MACHINES = 0.60
LEAST_SHARE_JUDGED = 0.8


class Status(IntEnum):
    """The exit status. 2 is any failure to do the job."""

    PASSED = 0
    REGRESSION = 1
    INCONCLUSIVE = 3


@dataclass(frozen=True)
class Rules:
    """The tolerance and the drift are shares: 0.05 is 5%."""

    tolerance: float = 0.05
    drift: float | None = None
    only_verdicts: bool = False

    @property
    def large(self) -> float:
        """The log of the slowdown that a pass rules out: 25%, or more with a wider tolerance."""
        return math.log(1.25) + max(0, math.log1p(self.tolerance) - math.log(1.05))

    @property
    def large_in_words(self) -> str:
        return f"{math.expm1(self.large):.0%}"
