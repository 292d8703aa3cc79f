"""Turn stallmap runs, or a saved trace, into one offline page of tables and figures."""

import argparse
from pathlib import Path

from stallmap.output.command import run_command
from stallmap.output.text import printable


def _run() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runs",
        metavar="RUN",
        nargs="+",
        type=Path,
        help="a run, a folder with runs under it, or a saved trace",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        required=True,
        type=Path,
        help="where index.html, figures/ and tables/ go",
    )
    arguments = parser.parse_args()
    # Imported late, so that --help answers at once and a missing package is an ordinary failure.
    from stallmap.report.build import build_report
    from stallmap.runs import find_runs
    from stallmap.trace import build_trace_report, is_trace

    if any(map(is_trace, arguments.runs)):
        page = build_trace_report(arguments.runs, arguments.out)
    else:
        page = build_report(find_runs(arguments.runs), arguments.out)
    print(printable(str(page.resolve())))
    return 0


def main() -> int:
    return run_command(_run)
