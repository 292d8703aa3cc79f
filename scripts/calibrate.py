#!/usr/bin/env python3
"""Measure compare.py's false alarms and reach on your machine, from runs of one driver."""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from stallmap.compare.calibration import (
    RELIABLE,
    SLOWDOWNS,
    Calibration,
    Trial,
    calibrate,
    share_found,
    share_judged,
)
from stallmap.compare.options import add_rule_options, rules_from
from stallmap.compare.results import Outcome, grouped
from stallmap.output.command import run_command
from stallmap.output.tables import Table, to_markdown
from stallmap.output.text import printable
from stallmap.runs import find_runs, load_run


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
    runs = [load_run(path) for path in find_runs(arguments.runs)]
    calibration = calibrate(runs, rules_from(arguments), arguments.groups, arguments.seed)
    print(printable(f"{runs[0].manifest.caption}: {len(runs)} runs"))
    for line in (*_false_alarms(calibration), *_reach(calibration)):
        print(printable(line))
    print(f"\n{to_markdown(_detection_table(calibration))}", end="")
    return 0


def _false_alarms(calibration: Calibration) -> Iterator[str]:
    for name, pairs in (("", calibration.forward), (", sides swapped", calibration.backward)):
        alarms = [pair for pair in pairs if pair.regressions]
        yield f"Pairs with a false regression{name}: {len(alarms)} of {len(pairs)}"
        for pair in alarms:
            old, new = (side.runs[0].path.name for side in (pair.sides.old, pair.sides.new))
            for finding in pair.regressions:
                yield f"  {old} to {new}: {finding.summary} in {finding.subject}"
    unconfirmed = [
        sum(finding.outcome is Outcome.UNCONFIRMED for finding in pair.findings)
        for pair in calibration.forward
    ]
    yield f"Unconfirmed findings a pair: {fmean(unconfirmed):.1f}, at most {max(unconfirmed)}"


def _reach(calibration: Calibration) -> Iterator[str]:
    judged = [share_judged(pair) for pair in calibration.forward]
    yield f"Timed cases judged: {fmean(judged):.1%}, in the worst pair {min(judged):.1%}"
    judgements = [pair.timed.judgement for pair in calibration.forward]
    drift = max(np.nanmax(np.abs(one.class_shift), initial=0) for one in judgements)
    yield f"Largest common shift: {math.expm1(drift):.1%}"
    detectable = np.expm1(np.concatenate([one.detectable for one in judgements]))
    best, middle = (
        f"{size:.0%}" if math.isfinite(size) else "nothing"
        for size in np.nanquantile(detectable, (0.1, 0.5), method="higher")
    )
    yield f"Detectable in ten timings: {middle} at the median, {best} in the best tenth"
    smallest = calibration.smallest_reliable_slowdown
    size = f"{smallest:.0%}" if smallest else f"above {max(SLOWDOWNS):.0%}"
    yield f"Smallest planted slowdown found in {RELIABLE:.0%} of groups: {size}"


def _detection_table(calibration: Calibration) -> Table:
    def row(name: str, trials: list[Trial], judged: str = "") -> list[str]:
        found = (f"{share_found(trials, slowdown):.0%}" for slowdown in SLOWDOWNS)
        return [name, judged, str(len(trials)), *found]

    def judged(family: str | None) -> str:
        return f"{fmean(share_judged(pair, family) for pair in calibration.forward):.0%}"

    trials = calibration.trials
    families = grouped(trials, lambda trial: trial.family)
    rows = [
        row("all", trials, judged(None)),
        *(row(part[0].family, part, judged(part[0].family)) for part in families),
        *(row(f"any {part[0].kind}", part) for part in grouped(trials, lambda trial: trial.kind)),
    ]
    header = ["Planted in", "Cases judged", "Groups", *(f"+{size:.0%}" for size in SLOWDOWNS)]
    return Table("detection", "Share of planted slowdowns found", header, rows)


if __name__ == "__main__":
    sys.exit(run_command(main))
