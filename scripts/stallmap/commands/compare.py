"""List what changed between two stallmap runs, or two folders of runs."""

import argparse
from pathlib import Path

from rich.console import Console

from stallmap.compare.comparison import compare
from stallmap.compare.files import save_comparison
from stallmap.compare.options import add_rule_options, rules_from
from stallmap.compare.sides import load_sides
from stallmap.compare.terminal import print_comparison
from stallmap.output.command import run_command
from stallmap.output.text import printable


def _run() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Exit status: 0 no regression, 1 a regression, 2 the two cannot be compared.",
    )
    for side in ("old", "new"):
        parser.add_argument(
            side, metavar=side.upper(), type=Path, help="a run, or a folder of runs of one set-up"
        )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="also write HTML with plots, Markdown and CSV here"
    )
    add_rule_options(parser)
    arguments = parser.parse_args()
    comparison = compare(load_sides(arguments.old, arguments.new), rules_from(arguments))
    # Files first: a reader that closes the pipe early must not cost the user those.
    page = save_comparison(comparison, arguments.out) if arguments.out else None
    print_comparison(comparison, Console())
    if page:
        print(printable(str(page.resolve())))
    return 1 if comparison.regressions else 0


def main() -> int:
    return run_command(_run)
