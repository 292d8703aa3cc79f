"""What a comparison may be told, and what it answers. Imports no package, for `--help`."""

import argparse
import math
from dataclasses import dataclass
from enum import IntEnum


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
    def widening(self) -> float:
        """The log of how far a wide tolerance moves every limit on what may pass."""
        return max(0, math.log1p(self.tolerance) - math.log1p(Rules.tolerance))

    @property
    def large(self) -> float:
        """The log of the slowdown that a pass rules out."""
        return math.log(1.25) + self.widening


def percentage(text: str) -> float:
    """5 and 5% both give 0.05."""
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage from 0% to 1000%")
    if 0 < value < 1 and not text.endswith("%"):
        raise argparse.ArgumentTypeError(
            f"{text} is ambiguous; write {value * 100:g}% or {value:g}%"
        )
    return value / 100


def add_rule_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tolerance",
        metavar="PERCENT",
        type=percentage,
        default=Rules.tolerance,
        help=f"a slowdown up to this is no regression (default {Rules.tolerance:.0%}%)",
    )
    parser.add_argument(
        "--drift",
        metavar="PERCENT",
        type=percentage,
        help="how far timings may move between unpaired runs with nothing changed "
        "(by default it depends on how well the runs show the state of their host)",
    )
