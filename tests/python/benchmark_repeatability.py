#!/usr/bin/env python3
"""How far the timings that gate, and the counts of `cost`, differ in every pair of runs."""

import argparse
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))
from stallmap.runs import find_runs, load_run

MOST_BEYOND_25, MOST_MEDIAN, FEWEST_AGREEING = 0.005, 0.03, 0.95


def gating_timings(run):
    """Each one's median over processes, by case and column."""
    figures = {}
    for name, family in run.manifest.families.items():
        judged = [column.name for column in family.of_kind("timing") if column.judged]
        medians = run.frames[name].groupby("case")[judged].median()
        for column in judged:
            for case, value in medians[column].dropna().items():
                if (case, column) not in family.descriptive:
                    figures[case, column] = value
    return pd.Series(figures)


def agreeing_functions(*runs):
    """The share of counted functions whose instructions agree within 1% in all these processes."""
    rows = pd.concat(run.frames["cost"] for run in runs).dropna(subset="instructions")
    counts = rows.groupby(["call", "case"])["instructions"]
    return (counts.max() <= 1.01 * counts.min()).groupby("call").all().mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", metavar="RUN", nargs="+", type=Path)
    runs = [load_run(path) for path in find_runs(parser.parse_args().runs)]
    timings = [gating_timings(run) for run in runs]
    for number, run in enumerate(runs):
        print(f"{number}: {run.path}, counts agree for {agreeing_functions(run):.1%}")
    print("Pair   Timings  Median  Over 10%  Over 25%  Counts agree")
    met = True
    for first, second in combinations(range(len(runs)), 2):
        apart = np.expm1(np.log(timings[first] / timings[second]).abs().dropna())
        median, beyond = apart.median(), (apart > 0.25).mean()
        agreeing = agreeing_functions(runs[first], runs[second])
        met &= median < MOST_MEDIAN and beyond <= MOST_BEYOND_25 and agreeing >= FEWEST_AGREEING
        print(
            f"{first:2} {second:2} {len(apart):8} {median:7.1%} {(apart > 0.1).mean():9.1%} "
            f"{beyond:9.2%} {agreeing:13.1%}"
        )
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
