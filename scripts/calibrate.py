#!/usr/bin/env python3
"""Measure compare.py's false alarms and reach on your machine, from runs of one driver."""

import argparse
import sys
from pathlib import Path

from check_requirements import use_suitable_python
from stallmap.compare.rules import Rules, add_rule_options
from stallmap.output.command import run_command
from stallmap.output.text import printable


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runs", metavar="RUN", nargs="+", type=Path, help="a run, or a folder with runs under it"
    )
    parser.add_argument(
        "--groups", metavar="N", type=int, default=30, help="groups to try a family (default 30)"
    )
    parser.add_argument(
        "--changed",
        metavar="RUN",
        nargs="+",
        type=Path,
        default=[],
        help="runs with a real change that their manifests do not show; it lists what is confirmed",
    )
    parser.add_argument("--seed", type=int, default=0, help="for the choice of groups (default 0)")
    add_rule_options(parser)
    arguments = parser.parse_args()
    if not 1 <= arguments.groups <= 1000:
        parser.error("--groups must be from 1 to 1000")
    # Imported late, so that --help answers at once and a missing package is an ordinary failure.
    from stallmap.calibration.scores import calibrate
    from stallmap.compare.conclude import Context
    from stallmap.compare.readings import read_run
    from stallmap.runs import find_runs

    runs, changed = (
        list(map(read_run, find_runs(at))) for at in (arguments.runs, arguments.changed)
    )
    context = Context(Rules(arguments.tolerance, arguments.drift))
    for line in calibrate(runs, changed, context, arguments.groups, arguments.seed):
        print(printable(line))
    return 0


if __name__ == "__main__":
    use_suitable_python()
    sys.exit(run_command(main))
