"""List what changed between two stallmap runs, or which hosts of a fleet differ."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from stallmap.compare.rules import Rules, add_rule_options
from stallmap.output.command import run_command

if TYPE_CHECKING:
    from stallmap.compare.conclude import Context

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
    parser.add_argument("--all", action="store_true", help="print all findings, not one screen")
    parser.add_argument(
        "--workload", metavar="TRACE", type=Path, help="weigh the changes by a saved trace's calls"
    )
    parser.add_argument(
        "--accept",
        metavar="FILE",
        type=Path,
        help="let the known changes in FILE pass, and print the lines that would accept the others",
    )
    add_rule_options(parser)
    arguments = parser.parse_intermixed_args()
    if len(arguments.sides) != (0 if arguments.fleet else 2):
        parser.error("give either OLD and NEW, or --fleet FOLDER")
    if arguments.fleet and arguments.out:
        parser.error("--out serves two sides; for a fleet use --junit, or the report")
    if arguments.fleet and arguments.workload:
        parser.error("--workload serves two sides, not a fleet")
    return arguments


def _run() -> int:
    arguments = _parse()
    if arguments.junit:
        from stallmap.compare.junit import clear_junit

        clear_junit(arguments.junit)
    from stallmap.compare.accept import load_acceptances
    from stallmap.compare.conclude import Context

    rules = Rules(arguments.tolerance, arguments.drift, arguments.only == "verdicts")
    context = Context(rules, load_acceptances(arguments.accept) if arguments.accept else [])
    return (_fleet if arguments.fleet else _two_sides)(arguments, context)


def _two_sides(arguments: argparse.Namespace, context: "Context") -> int:
    from stallmap.compare.conclude import compare
    from stallmap.compare.evidence import load_evidence
    from stallmap.compare.screen import Line, accept_lines, print_lines, screen
    from stallmap.compare.summary import Summary
    from stallmap.compare.workload import load_workload

    workload = load_workload(arguments.workload) if arguments.workload else None
    context = replace(context, rates=workload.rates if workload else {})
    summary = Summary(compare(load_evidence(*arguments.sides), context), workload)
    # Files first: a reader that closes the pipe early must not cost the user those.
    after = []
    if arguments.out:
        from stallmap.compare.files import save_comparison

        after.append(Line(str(save_comparison(summary, arguments.out).resolve())))
    if arguments.junit:
        from stallmap.compare.junit import comparison_checks, save_junit

        save_junit(comparison_checks(summary), arguments.junit)
    comparison = summary.comparison
    reason = f"known since driver {comparison.evidence.new.manifest.driver}"
    lines = accept_lines(comparison.findings, reason) if arguments.accept else []
    print_lines([*lines, *screen(summary, arguments.all, after)])
    return int(summary.comparison.status)


def _fleet(arguments: argparse.Namespace, context: "Context") -> int:
    from stallmap.compare.fleet import compare_fleet
    from stallmap.compare.fleet_screen import fleet_screen
    from stallmap.compare.junit import fleet_checks, save_junit
    from stallmap.compare.screen import accept_lines, print_lines

    fleet = compare_fleet(arguments.fleet, context)
    if arguments.junit:
        save_junit(fleet_checks(fleet), arguments.junit)
    findings = [finding for report in fleet.reports for finding in report.findings]
    lines = accept_lines(findings, "known in this fleet") if arguments.accept else []
    print_lines([*lines, *fleet_screen(fleet, arguments.all)])
    return int(fleet.status)


def main() -> int:
    return run_command(_run)
