"""Three or more drivers of one GPU: the trend, and the version with which each change came."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from stallmap.compare.cases import call_of, family_of, grouped
from stallmap.compare.conclude import Context, compare
from stallmap.compare.evidence import evidence_of
from stallmap.compare.group import Finding
from stallmap.compare.headlines import headlines
from stallmap.compare.readings import read_run
from stallmap.compare.results import Outcome
from stallmap.compare.summary import Summary
from stallmap.output.figures import MUTED, line_style, ratio_ticks
from stallmap.output.tables import Table
from stallmap.report.layout import Grid, Legend
from stallmap.report.sources import Setup, Source
from stallmap.runs import InputError

FEWEST_DRIVERS = 3
MOST_LINES = 8
TREND_CAPTION = (
    "Each step is the comparison of a driver with the one before. The left panel has the headline "
    "figures, and the right one the largest confirmed changes. A ring marks the version with which "
    "a change is confirmed."
)
_CONFIRMED = (Outcome.REGRESSION, Outcome.IMPROVEMENT, Outcome.CHANGE)

Timing = tuple[str, str]  # A case and a column.


@dataclass(frozen=True)
class Step:
    """What the comparison says of a driver against the one before it."""

    verdict: str
    changes: list[Finding]
    shifts: dict[Timing, float]
    headlines: dict[str, Timing]


@dataclass(frozen=True)
class Trend:
    gpu: str
    drivers: list[str]
    steps: list[Step]


def trend_of(sources: dict[Setup, list[Source]], pool: Executor) -> Trend | None:
    """Of one GPU's set-ups, in their order: those with the most frequent settings."""
    timed = {s: full for s in sources if (full := [o for o in sources[s] if not o.manifest.quick])}
    setups = max(grouped(timed, lambda setup: setup.settings), key=len, default=[])
    if len(setups) < FEWEST_DRIVERS:
        return None
    runs = [max(timed[setup], key=_fitness).path for setup in setups]
    steps = list(pool.map(_step, runs, runs[1:]))
    return Trend(setups[0].gpu, [setup.driver for setup in setups], steps)


def _fitness(source: Source) -> tuple[int, bool, str]:
    """The run with the most families; of those an interleaved one, and then the latest."""
    manifest = source.manifest
    return len(manifest.families), bool(manifest.fact("variant")), manifest.started


def _step(old: Path, new: Path) -> Step:
    evidence = evidence_of([read_run(old)], [read_run(new)])
    try:
        comparison = compare(evidence, Context())
    except InputError:
        return Step("No case in common", [], {}, {})
    shifts = comparison.shifts
    timings = [(case, column.name) for case, column in zip(shifts.case, shifts.column, strict=True)]
    return Step(
        Summary(comparison).tally,
        [finding for finding in comparison.findings if finding.outcome in _CONFIRMED],
        dict(zip(timings, shifts.shift.tolist(), strict=True)),
        {one.name: timings[one.row] for one in headlines(shifts)},
    )


def trend_table(name: str, trend: Trend) -> Table:
    rows = []
    for (old, new), step in zip(pairwise(trend.drivers), trend.steps, strict=True):
        rows.append([new, old, "in all", step.verdict, ""])
        rows += [[new, old, one.outcome.value, one.summary, one.subject] for one in step.changes]
    header = ["came with", "against", "outcome", "what", "where"]
    caption = f"{trend.gpu}. What compare.py confirms between each driver and the one before."
    return Table(name, f"With which driver each change came on {trend.gpu}", header, rows, caption)


def draw_trend(trend: Trend) -> Figure:
    changes = [one for step in trend.steps for one in step.changes if one.results[0].timed]
    changes.sort(key=lambda one: -abs(math.log(one.results[0].size)))
    largest: dict[str, Timing] = {}
    for first in (one.results[0] for one in changes):
        name = f"{family_of(first.case)}: {call_of(first.case) or first.name}"
        largest.setdefault(name, (first.case, first.name))
    panels = [
        {name: timing for step in trend.steps for name, timing in step.headlines.items()},
        dict(list(largest.items())[:MOST_LINES]),
    ]
    legend = Legend("", [name for panel in panels for name in panel] or [""])
    label = f"Cost, over that with {trend.drivers[0]}"
    grid = Grid(["Headline figures", "Largest changes"], 2, 2.8, 0.55, 0.35, "Driver", label)
    figure, both = grid.draw(legend)
    handles: dict[str, Artist] = {}
    for axes, panel in zip(both, panels, strict=True):
        axes.axhline(1, color=MUTED, linewidth=0.8)
        for name, timing in panel.items():
            costs = [1.0]
            for step in trend.steps:
                costs.append(costs[-1] * math.exp(step.shifts.get(timing, math.nan)))
            (handles[name],) = axes.plot(costs, **line_style(len(handles)))
            for at, step in enumerate(trend.steps, 1):
                if timing in {(r.case, r.name) for one in step.changes for r in one.results}:
                    axes.plot(at, costs[at], "o", markersize=10, color=MUTED, fillstyle="none")
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, 0.9), max(high, 1.1))
        axes.set_xticks(range(len(trend.drivers)), trend.drivers, size=8)
        ratio_ticks(axes.yaxis)
    legend.draw(figure, handles)
    return figure
