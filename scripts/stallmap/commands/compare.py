"""List what changed between two stallmap runs, or which hosts of a fleet differ."""

import argparse
from dataclasses import replace
from pathlib import Path

from stallmap.compare.options import add_rule_options, rules_from
from stallmap.compare.rules import Rules
from stallmap.output.command import run_command
from stallmap.output.text import printable

# The rest is imported late, so that --help answers at once and a missing package gives status 2.


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        usage="%(prog)s (OLD NEW | --fleet FOLDER) [options]",
        epilog="Exit status: 0 it looked and found no regression, 1 a confirmed regression, "
        "2 it could not do the job, 3 inconclusive.",
    )
    parser.add_argument(
        "sides",
        metavar="OLD NEW",
        nargs="*",
        type=Path,
        help="each a run, or a folder of runs of one set-up",
    )
    parser.add_argument(
        "--fleet",
        metavar="FOLDER",
        type=Path,
        help="compare each host under FOLDER with its peers of the same GPU and driver",
    )
    parser.add_argument(
        "--only", choices=["verdicts"], help="compare verdicts and counts alone, as for quick runs"
    )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="also write HTML with plots, Markdown and CSV here"
    )
    parser.add_argument("--junit", metavar="FILE", type=Path, help="also write JUnit XML here")
    add_rule_options(parser)
    arguments = parser.parse_intermixed_args()
    if len(arguments.sides) != (0 if arguments.fleet else 2):
        parser.error("give either OLD and NEW, or --fleet FOLDER")
    if arguments.fleet and arguments.out:
        parser.error("--out serves two sides; for a fleet use --junit, or the report")
    return arguments


def _run() -> int:
    arguments = _parse()
    rules = replace(rules_from(arguments), only_verdicts=arguments.only == "verdicts")
    if arguments.junit:
        from stallmap.compare.junit import clear_junit

        clear_junit(arguments.junit)
    return (_fleet if arguments.fleet else _two_sides)(arguments, rules)


def _two_sides(arguments: argparse.Namespace, rules: Rules) -> int:
    from stallmap.compare.comparison import compare
    from stallmap.compare.junit import comparison_checks, save_junit
    from stallmap.compare.sides import load_sides
    from stallmap.compare.terminal import print_comparison

    comparison = compare(load_sides(*arguments.sides), rules)
    # Files first: a reader that closes the pipe early must not cost the user those.
    page = None
    if arguments.out:
        from stallmap.compare.files import save_comparison

        page = save_comparison(comparison, arguments.out)
    if arguments.junit:
        save_junit(comparison_checks(comparison), arguments.junit)
    print_comparison(comparison)
    if page:
        print(printable(str(page.resolve())))
    return int(comparison.status)


def _fleet(arguments: argparse.Namespace, rules: Rules) -> int:
    from stallmap.compare.fleet.reports import compare_fleet, fleet_checks, print_fleet
    from stallmap.compare.junit import save_junit

    fleet = compare_fleet(arguments.fleet, rules)
    if arguments.junit:
        save_junit(fleet_checks(fleet), arguments.junit)
    print_fleet(fleet)
    return int(fleet.status)


def main() -> int:
    return run_command(_run)
