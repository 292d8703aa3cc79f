#!/usr/bin/env python3
"""Measure compare.py's false alarms and reach on your machine, from runs of one driver."""

import argparse
import sys
from pathlib import Path

from check_requirements import use_suitable_python
from stallmap.compare.options import add_rule_options, rules_from
from stallmap.output.command import run_command


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runs", metavar="RUN", nargs="+", type=Path, help="a run, or a folder with runs under it"
    )
    parser.add_argument(
        "--groups", metavar="N", type=int, default=30, help="groups to try a family (default 30)"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the choice of groups (default 0)")
    add_rule_options(parser)
    arguments = parser.parse_args()
    if not 1 <= arguments.groups <= 1000:
        parser.error("--groups must be from 1 to 1000")
    # Imported late, so that --help answers at once and a missing package is an ordinary failure.
    from stallmap.compare.calibration import calibrate
    from stallmap.compare.calibration_text import describe_calibration
    from stallmap.runs import find_runs, load_run

    runs = [load_run(path) for path in find_runs(arguments.runs)]
    calibration = calibrate(runs, rules_from(arguments), arguments.groups, arguments.seed)
    print(*describe_calibration(calibration), sep="\n")
    return 0


if __name__ == "__main__":
    use_suitable_python()
    sys.exit(run_command(main))
