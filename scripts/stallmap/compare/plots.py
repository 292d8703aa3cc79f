"""A figure for each family: every timing, new against old."""

import math
import textwrap
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stallmap.compare.cases import family_of, grouped
from stallmap.compare.conclude import Comparison
from stallmap.compare.readings import cost_sign
from stallmap.compare.results import Outcome, Result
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
)
from stallmap.output.labels import meaning
from stallmap.output.numbers import unit_label
from stallmap.output.text import slug
from stallmap.runs import Column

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

_Panel = tuple[Column, Floats, list[Result]]  # Each case's old value, and its result.


def save_figures(summary: Summary, folder: Path, pool: Executor) -> Iterator[Future[SavedFigure]]:
    caption = f"{summary.caption} {RATIO_MEANING} The grey band is the tolerance."
    comparison, shifts = summary.comparison, summary.comparison.shifts
    tested = np.flatnonzero(np.isfinite(comparison.decided.reach) & ~shifts.tail).tolist()
    for rows in grouped(tested, lambda row: family_of(shifts.case[row])):
        family, columns = family_of(shifts.case[rows[0]]), grouped(rows, shifts.group.__getitem__)
        panels = [_panel(comparison, own) for own in columns]
        draw = partial(_family_figure, comparison.context.rules, panels)
        title = f"{family}: every timing, new against old"
        yield pool.submit(draw_and_save, draw, folder, slug(f"timings-{family}"), title, caption)


def _panel(comparison: Comparison, rows: list[int]) -> _Panel:
    column = comparison.shifts.column[rows[0]]
    old = np.exp(cost_sign(column) * comparison.shifts.old[rows])
    return column, old, list(map(comparison.timing, rows))


def _family_figure(rules: Rules, panels: list[_Panel]) -> Figure:
    rows = math.ceil(len(panels) / 2)
    figure = new_figure(8, 0.5 + 2.6 * rows)
    for position, panel in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(rows, min(len(panels), 2), position), rules, panel)
    legends = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    handles = {label: handle for legend in legends for handle, label in legend}
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=len(handles))
    return figure


def _draw_panel(axes: Axes, rules: Rules, panel: _Panel) -> None:
    column, old, results = panel
    ratios = np.array([astuple(one.ratio) for one in results if one.ratio])
    for outcome, look in LOOKS.items():
        if at := [i for i, one in enumerate(results) if one.outcome is outcome]:
            value, low, high = ratios[at].T
            bars = value - low, high - value
            axes.errorbar(old[at], value, bars, ls="", elinewidth=0.4, label=outcome.value, **look)
    axes.axhspan(1 / (1 + rules.tolerance), 1 + rules.tolerance, color="#dddddd", zorder=0)
    # Ticks of times carry their own units.
    unit = "" if column.unit == "us" else unit_label(column.unit)
    axes.set(xscale="log", yscale="log", ylabel="Cost, new over old")
    axes.set_xlabel("Old value" + f" ({unit})" * bool(unit))
    axes.set_title(textwrap.fill(meaning(column), 46), loc="left")
    label_ticks(axes.xaxis, column.unit)
    ratio_ticks(axes.yaxis)
