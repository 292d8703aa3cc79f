#!/usr/bin/env python3
"""Say in a few lines what changed since this machine's previous run, if there is one."""

import argparse
import sys
from pathlib import Path

from check_requirements import use_suitable_python
from stallmap.output.command import run_command
from stallmap.output.text import printable


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", metavar="RUN", nargs="+", type=Path, help="a run under results/")
    arguments = parser.parse_args()
    # Imported late, so that --help answers at once and a missing package is an ordinary failure.
    from stallmap.commands.since_previous_run import since_previous

    for run in arguments.runs:
        for line in since_previous(run):
            print(printable(line))
    return 0


if __name__ == "__main__":
    use_suitable_python()
    sys.exit(run_command(main))
