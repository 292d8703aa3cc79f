#!/usr/bin/env python3
"""Turn stallmap runs into one offline page of tables and figures."""

import argparse
import sys
from pathlib import Path

from stallmap.output.command import run_command
from stallmap.output.text import printable
from stallmap.report.build import build_report
from stallmap.runs import find_runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runs", metavar="RUN", nargs="+", type=Path, help="a run, or a folder with runs under it"
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        required=True,
        type=Path,
        help="where index.html, figures/ and tables/ go",
    )
    arguments = parser.parse_args()
    page = build_report(find_runs(arguments.runs), arguments.out)
    print(printable(str(page.resolve())))
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
