"""A comparison's figures."""

import math
import textwrap
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stallmap.compare.cases import family_of, grouped
from stallmap.compare.conclude import Comparison
from stallmap.compare.group import Finding, Section
from stallmap.compare.readings import cost_sign
from stallmap.compare.results import Outcome, Ratio, Result
from stallmap.compare.rows import Floats
from stallmap.compare.rules import Rules
from stallmap.compare.summary import Summary
from stallmap.compare.tables import RATIO_MEANING
from stallmap.output.figures import (
    COLOURS,
    SavedFigure,
    draw_and_save,
    label_ticks,
    new_figure,
    ratio_ticks,
    save_figure,
)
from stallmap.output.labels import meaning, short_name
from stallmap.output.numbers import unit_label
from stallmap.output.text import slug
from stallmap.runs import Column

MOST_ROWS = 25
BLUE, ORANGE, BLACK, _, RED, _, _, GREY = COLOURS
# In drawing order. Each outcome has its own marker, for greyscale.
LOOKS: dict[Outcome, dict[str, Any]] = {
    Outcome.NOISY: {"color": "#bbbbbb", "marker": "x"},
    Outcome.UNCHANGED: {"color": GREY, "marker": "."},
    Outcome.UNCONFIRMED: {"color": ORANGE, "marker": "o", "markerfacecolor": "white"},
    Outcome.CHANGE: {"color": BLACK, "marker": "s"},
    Outcome.ACCEPTED: {"color": BLACK, "marker": "^", "markerfacecolor": "white"},
    Outcome.IMPROVEMENT: {"color": BLUE, "marker": "v"},
    Outcome.REGRESSION: {"color": RED, "marker": "^"},
}
_COST = "Cost, new over old"
BAND_MEANING = "The grey band is the tolerance."


class _Panel(NamedTuple):
    """One timing column of a family: each case's old value and its result."""

    column: Column
    old: Floats
    results: list[Result]


def save_count_figures(summary: Summary, folder: Path) -> Iterator[SavedFigure]:
    """Old against new, for each count column in which something changed."""
    comparison = summary.comparison
    old, new = comparison.evidence.old.spans.matched(comparison.evidence.new.spans)
    changed = {(one.case, one.column): one.outcome for one in comparison.notable if one.amount}
    counts = [row for row in range(len(new)) if new.column[row].kind == "count"]
    present = (row for row in counts if not math.isnan(old.low[row] + new.low[row]))
    for rows in grouped(present, lambda row: (family_of(new.case[row]), new.column[row])):
        family, column = family_of(new.case[rows[0]]), new.column[rows[0]]
        outcomes = {row: changed.get((new.case[row], column), Outcome.UNCHANGED) for row in rows}
        if set(outcomes.values()) == {Outcome.UNCHANGED}:
            continue
        figure = new_figure(6.5, 4)
        axes = figure.subplots()
        for outcome, look in LOOKS.items():
            if at := [row for row in rows if outcomes[row] is outcome]:
                above = (np.nan_to_num(s.high[at] - s.low[at], posinf=0) for s in (old, new))
                x_bars, y_bars = ((np.zeros(len(at)), side) for side in above)
                x, y = old.low[at], new.low[at]
                axes.errorbar(x, y, y_bars, x_bars, ls="", label=outcome.value, **look)
        ends = [*old.low[rows], *new.low[rows]]
        axes.plot(*[[min(ends), max(ends)]] * 2, color=GREY, linewidth=0.6, zorder=0)
        scale = "log" if min(ends) > 0 else "symlog"
        axes.set(xscale=scale, yscale=scale, xlabel=_scale("Old", column))
        axes.set_ylabel(_scale("New", column))
        for axis in (axes.xaxis, axes.yaxis):
            label_ticks(axis, column.unit)
        _legend(figure)
        caption = (
            f"{summary.caption} {meaning(column)}. "
            "A point is a case's lowest count; bars reach its highest."
        )
        title = f"{family}: {short_name(column)}, new against old"
        yield save_figure(figure, folder, slug(f"counts-{family}-{column.name}"), title, caption)


def save_timing_figures(
    summary: Summary, folder: Path, pool: Executor
) -> list[Future[SavedFigure]]:
    caption = f"{summary.caption} {RATIO_MEANING} {BAND_MEANING}"
    comparison = summary.comparison
    rules, shifts = comparison.context.rules, comparison.shifts
    figures: list[tuple[str, str, Callable[[], Figure]]] = []
    findings = [one for one in summary.sections[Section.TIMINGS] if one[1].ratio]
    if count := len(findings):
        title = "Timing findings" + (f", the first {MOST_ROWS}" if count > MOST_ROWS else "")
        figures.append(("findings", title, partial(_findings_figure, rules, findings[:MOST_ROWS])))
    tested = np.flatnonzero(np.isfinite(comparison.decided.reach) & ~shifts.tail).tolist()
    for rows in grouped(tested, lambda row: family_of(shifts.case[row])):
        family, columns = family_of(shifts.case[rows[0]]), grouped(rows, shifts.group.__getitem__)
        draw = partial(_family_figure, rules, [_panel(comparison, own) for own in columns])
        figures.append(
            (slug(f"timings-{family}"), f"{family}: every timing, new against old", draw)
        )
    return [
        pool.submit(draw_and_save, draw, folder, name, title, caption)
        for name, title, draw in figures
    ]


def _panel(comparison: Comparison, rows: list[int]) -> _Panel:
    column = comparison.shifts.column[rows[0]]
    old = np.exp(cost_sign(column) * comparison.shifts.old[rows])
    return _Panel(column, old, list(map(comparison.timing, rows)))


def _family_figure(rules: Rules, panels: list[_Panel]) -> Figure:
    rows = math.ceil(len(panels) / 2)
    figure = new_figure(8, 0.5 + 2.6 * rows)
    for position, panel in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(rows, min(len(panels), 2), position), rules, panel)
    _legend(figure)
    return figure


def _findings_figure(rules: Rules, findings: list[tuple[str, Finding]]) -> Figure:
    figure = new_figure(8, 1 + 0.44 * len(findings))
    axes = figure.subplots()
    for position, (_, finding) in enumerate(findings):
        value, bars = _points([finding.ratio])
        look = LOOKS[finding.outcome]
        axes.errorbar(value, [position], xerr=bars, ls="", label=finding.outcome.value, **look)
    labels = [
        textwrap.fill(f"{label}: {finding.subject}", 66, max_lines=3) for label, finding in findings
    ]
    axes.set_yticks(range(len(findings)), labels, size=7.5)
    axes.set(ylim=(len(findings) - 0.5, -0.5), xscale="log", xlabel=_COST)
    axes.axvspan(*_tolerated(rules), color="#dddddd", zorder=0)
    ratio_ticks(axes.xaxis)
    _legend(figure)
    return figure


def _draw_panel(axes: Axes, rules: Rules, panel: _Panel) -> None:
    column, old, results = panel
    for outcome, look in LOOKS.items():
        if at := [i for i, one in enumerate(results) if one.outcome is outcome and one.ratio]:
            value, bars = _points([results[i].ratio for i in at])
            axes.errorbar(old[at], value, bars, ls="", elinewidth=0.4, label=outcome.value, **look)
    axes.axhspan(*_tolerated(rules), color="#dddddd", zorder=0)
    axes.set(xscale="log", yscale="log", ylabel=_COST, xlabel=_scale("Old", column))
    axes.set_title(textwrap.fill(meaning(column), 46), loc="left")
    label_ticks(axes.xaxis, column.unit)
    ratio_ticks(axes.yaxis)


def _scale(side: str, column: Column) -> str:
    """Ticks of times and sizes carry their own units."""
    unit = "" if column.unit in ("us", "bytes") else unit_label(column.unit)
    return f"{side} value" + f" ({unit})" * bool(unit)


def _points(ratios: list[Ratio | None]) -> tuple[np.ndarray, np.ndarray]:
    value, low, high = np.array([(one.value, one.low, one.high) for one in ratios if one]).T
    return value, np.array([value - low, high - value])


def _tolerated(rules: Rules) -> tuple[float, float]:
    return 1 / (1 + rules.tolerance), 1 + rules.tolerance


def _legend(figure: Figure) -> None:
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=len(handles))
