"""The command-line options that the comparison and its calibration share."""

import argparse
import math

from stallmap.compare.rules import DRIFT_BETWEEN_MACHINES, DRIFT_ON_ONE_MACHINE, Rules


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
    defaults = Rules()
    parser.add_argument(
        "--tolerance",
        metavar="PERCENT",
        type=percentage,
        default=defaults.tolerance,
        help=f"a slowdown up to this is no regression (default {defaults.tolerance:.0%}%)",
    )
    parser.add_argument(
        "--drift",
        metavar="PERCENT",
        type=percentage,
        help="how far timings may move between unpaired runs with nothing changed "
        f"(default {DRIFT_ON_ONE_MACHINE:.0%}%, or {DRIFT_BETWEEN_MACHINES:.0%}% between machines)",
    )


def rules_from(arguments: argparse.Namespace) -> Rules:
    return Rules(arguments.tolerance, arguments.drift)
