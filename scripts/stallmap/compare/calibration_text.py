"""A calibration's figures, as text."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from statistics import fmean

import numpy as np

from stallmap.compare.calibration import SLOWDOWNS, Calibration, Trial, share_judged
from stallmap.compare.comparison import Comparison
from stallmap.compare.results import grouped
from stallmap.compare.rules import Status
from stallmap.output.tables import Table, to_markdown
from stallmap.output.text import printable

RELIABLE = 0.9


def describe_calibration(calibration: Calibration) -> Iterator[str]:
    first = calibration.forward[0]
    lines = [first.sides.old.caption, first.method, *_statuses(calibration), *_reach(calibration)]
    yield from map(printable, lines)
    title = "Share of planted slowdowns confirmed as a regression"
    yield "\n" + to_markdown(_table(calibration, title, lambda trial: trial.found))
    if calibration.planted_in_passes:
        title = "Share of planted slowdowns that turn exit status 0 into 1 or 3"
        yield to_markdown(_table(calibration, title, lambda trial: trial.stopped))
    else:
        yield "No pair exits 0, with or without a planted slowdown."


def _statuses(calibration: Calibration) -> Iterator[str]:
    for name, pairs in (("", calibration.forward), (", sides swapped", calibration.backward)):
        counts = Counter(pair.status for pair in pairs)
        spelled = ", ".join(f"{counts[status]} exit {status.value}" for status in Status)
        yield f"Of {len(pairs)} pairs{name}: {spelled}"
        for pair in pairs:
            yield from _causes(pair)
    both = list(zip(calibration.forward, calibration.backward, strict=True))
    alarms = sum(Status.REGRESSION in (one.status, other.status) for one, other in both)
    passes = sum(one.status is other.status is Status.PASSED for one, other in both)
    yield f"Pairs with a false regression, either way round: {alarms} of {len(both)}"
    yield f"Pairs that exit 0 both ways round: {passes} of {len(both)}"


def _causes(pair: Comparison) -> Iterator[str]:
    old, new = (side.runs[0].path.name for side in (pair.sides.old, pair.sides.new))
    if pair.status is Status.REGRESSION:
        yield from (f"  {old} to {new}: {one.summary} in {one.subject}" for one in pair.regressions)
    else:
        yield from (f"  {old} to {new}: {doubt}" for doubt in pair.doubts)


def _reach(calibration: Calibration) -> Iterator[str]:
    pairs = calibration.forward + calibration.backward
    judged = [share_judged(pair) for pair in pairs]
    yield f"Timed cases judged: {fmean(judged):.1%}, in the worst pair {min(judged):.1%}"
    estimates = [pair.timed.judgement.estimate for pair in calibration.forward]
    reach = np.concatenate([one.interval()[1] - one.shift for one in estimates])
    middle, wide = (
        f"{math.expm1(size):.1%}" if size < 10 else "unbounded"
        for size in np.quantile(np.nan_to_num(reach, nan=np.inf), (0.5, 0.9), method="higher")
    )
    yield f"Half of a timing's interval: {middle} at the median, {wide} at the 90th percentile"
    reliable = (
        f"{size:.0%}"
        for size in SLOWDOWNS
        if fmean(trial.found[size] for trial in calibration.trials) >= RELIABLE
    )
    smallest = next(reliable, f"above {max(SLOWDOWNS):.0%}")
    yield f"Smallest planted slowdown found in {RELIABLE:.0%} of groups: {smallest}"


def _table(
    calibration: Calibration, title: str, hits: Callable[[Trial], dict[float, bool]]
) -> Table:
    def row(name: str, trials: list[Trial], judged: str = "") -> list[str]:
        shares = (f"{fmean(hits(trial)[size] for trial in trials):.0%}" for size in SLOWDOWNS)
        return [name, judged, str(len(trials)), *shares]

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
    return Table("detection", title, header, rows)
