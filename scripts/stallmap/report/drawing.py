"""Drawing a chart as lines or bars."""

import math
import textwrap
from collections.abc import Iterable

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from stallmap.output.figures import bar_style, label_ticks, line_style, new_figure
from stallmap.output.numbers import format_value, unit_label
from stallmap.report.charts import Chart, Mark, Panel
from stallmap.report.spelling import in_order, result_label, spell_value
from stallmap.runs import Column

_WIDTH = 9.0  # Inches, as are the heights below.
_TICK_WIDTH = 0.6  # Of a label such as 256 KiB.
_BAR_GAP = 0.6  # Between groups, in bars.
_HALO = withStroke(linewidth=2.4, foreground="white")  # Shows a whisker on a dark bar.


def draw_lines(chart: Chart, ticks: list[str] | None = None) -> Figure:
    """With `ticks`, x is an index into them."""
    figure, panels = _grid(chart, 3, 2.7 if len(chart.panels) > 1 else 3.4, shared=True)
    names = _series_names(chart)
    handles: dict[str, Artist] = {}
    for axes, panel in zip(panels, chart.panels.values(), strict=True):
        for name, marks in panel.items():
            style = line_style(names.index(name))
            xs = [mark.x for mark in marks]
            (handles[name],) = axes.plot(xs, [mark.value for mark in marks], clip_on=False, **style)
            lows, highs = [mark.low for mark in marks], [mark.high for mark in marks]
            if len(marks) > 1:
                axes.fill_between(xs, lows, highs, color=style["color"], alpha=0.18, linewidth=0)
            else:
                axes.vlines(xs, lows, highs, color=style["color"])
            for mark in marks:
                if mark.unbounded:
                    axes.annotate("no limit found", (mark.x, mark.value), size=7.5, va="bottom")
    every_mark = _marks(chart.panels.values())
    for axes in panels:
        if ticks:
            axes.set_xticks(range(len(ticks)), ticks, rotation=30, ha="right")
        else:
            _scale_x(axes, chart.x, in_order(mark.x for mark in every_mark))
        axes.set_xlabel(_axis_label(chart.x.name, chart.x.unit))
        if chart.log_y and all(mark.low > 0 for mark in every_mark):  # It would hide a zero.
            axes.set_yscale("log")
        elif not ticks:
            axes.set_ylim(bottom=min(0, *(mark.low for mark in every_mark)))
        label_ticks(axes.yaxis, chart.y[0].unit)
        if (spec := axes.get_subplotspec()) and spec.is_first_col():
            axes.set_ylabel(_result_axis_label(chart.y))
    _legend(figure, chart.legend_title, names, handles)
    return figure


def draw_bars(chart: Chart) -> Figure:
    rows = max(
        sum(map(len, panel.values())) + _BAR_GAP * len(_categories(panel))
        for panel in chart.panels.values()
    )
    across = 1 if len(chart.panels) in (1, 3) else 2
    figure, panels = _grid(chart, across, 0.8 + 0.16 * rows, shared=False)
    names = _series_names(chart)
    handles: dict[str, Artist] = {}
    for axes, panel in zip(panels, chart.panels.values(), strict=True):
        # A linear scale is the panel's own, or one panel's bars could be too short to compare.
        spanned = _marks(chart.panels.values() if chart.log_y else [panel])
        start = _scale_bars(axes, chart, spanned, room=0.15 * across)
        centres, y = [], 0.0
        for category in _categories(panel):
            bars = [(name, mark) for name in panel for mark in panel[name] if mark.x == category]
            centres.append(y + (len(bars) - 1) / 2)
            for name, mark in bars:
                handles[name] = axes.barh(y, mark.value, 0.9, **bar_style(names.index(name)))[0]
                if mark.low < mark.high:
                    axes.plot((mark.low, mark.high), (y, y), "k|-", lw=1, path_effects=[_HALO])
                text = "no limit to " * mark.unbounded + format_value(mark.value, chart.y[0].unit)
                axes.text(max(mark.high, start), y, f" {text}", va="center", size=7.5)
                y += 1
            y += _BAR_GAP
        axes.set_yticks(centres, [spell_value(x, chart.x) for x in _categories(panel)])
        axes.set_ylim(rows - _BAR_GAP, -1)
        axes.grid(False, axis="y")
        axes.set_ylabel(chart.x.name)
        axes.set_xlabel(_result_axis_label(chart.y))
    _legend(figure, chart.legend_title, names, handles)
    return figure


def _grid(chart: Chart, most: int, height: float, shared: bool) -> tuple[Figure, list[Axes]]:
    count = len(chart.panels)
    rows = math.ceil(count / most)
    across = math.ceil(count / rows)
    figure = new_figure(_WIDTH, rows * height)
    panels: list[Axes] = []
    for index, heading in enumerate(chart.panels, 1):
        first = panels[0] if panels and shared else None
        panels.append(figure.add_subplot(rows, across, index, sharex=first, sharey=first))
        panels[-1].set_title(textwrap.fill(heading, 105 // across), loc="left")
    return figure, panels


def _legend(figure: Figure, title: str, names: list[str], handles: dict[str, Artist]) -> None:
    if names == [""]:
        return
    across = max(1, min(len(names), 130 // (max(map(len, names)) + 9)))
    figure.set_figheight(figure.get_figheight() + 0.19 * math.ceil(len(names) / across) + 0.25)
    figure.legend(
        [handles[name] for name in names],
        [name or "none" for name in names],
        loc="outside lower center",
        ncols=across,
        handlelength=3,
        title=title or None,
    )


def _scale_x(axes: Axes, column: Column, xs: list[float]) -> None:
    """Logarithmic if the values span far, with ticks at those of them that have room."""
    positive = [x for x in xs if x > 0]
    if positive == xs and xs[-1] >= 8 * xs[0]:
        axes.set_xscale("log", base=2)
    elif positive and positive[-1] >= 16 * positive[0]:
        axes.set_xscale("symlog", base=2, linthresh=positive[0])
    label_ticks(axes.xaxis, column.unit)
    places = axes.xaxis.get_transform().transform(xs)
    gap = (places[-1] - places[0]) * _TICK_WIDTH / (axes.get_position().width * _WIDTH)
    kept = [len(xs) - 1]
    for index in reversed(range(len(xs) - 1)):
        if places[kept[-1]] - places[index] >= gap * (1 if column.unit == "bytes" else 0.55):
            kept.append(index)
    axes.set_xticks([xs[index] for index in reversed(kept)])


def _scale_bars(axes: Axes, chart: Chart, marks: list[Mark], room: float) -> float:
    """Leaves room for the value beside the longest bar, and returns where the axis starts."""
    lows = [mark.low for mark in marks]
    high = max(mark.high for mark in marks)
    if chart.log_y and max(lows) > 0:
        start = min(low for low in lows if low > 0) / 2
        axes.set_xscale("log")
        axes.set_xlim(start, high * (high / start) ** room)
    else:
        start = min(0, *lows)
        axes.set_xlim(start, high * (1 + room) if high > 0 else 1)
    label_ticks(axes.xaxis, chart.y[0].unit)
    return start


def _marks(panels: Iterable[Panel]) -> list[Mark]:
    return [mark for panel in panels for marks in panel.values() for mark in marks]


def _categories(panel: Panel) -> list[str]:
    return in_order(mark.x for marks in panel.values() for mark in marks)


def _series_names(chart: Chart) -> list[str]:
    return list(dict.fromkeys(name for panel in chart.panels.values() for name in panel))


def _result_axis_label(columns: list[Column]) -> str:
    unit = columns[0].unit
    if len(columns) == 1:
        return _axis_label(result_label(columns[0]), unit)
    return _axis_label("time", unit) if unit == "us" else unit_label(unit) or unit


def _axis_label(name: str, unit: str) -> str:
    label = unit_label(unit)
    return f"{name} ({label})" if label and label not in name else name
