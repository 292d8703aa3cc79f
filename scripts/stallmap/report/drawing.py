"""Drawing a chart as lines or bars."""

import math
import textwrap

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stallmap.output.figures import bar_style, label_ticks, line_style, new_figure
from stallmap.output.numbers import format_value, unit_label
from stallmap.report.charts import Chart, Panel
from stallmap.report.spelling import in_order, spell_value
from stallmap.runs import Column

_WIDTH = 9.0  # Inches, as are the heights below.
_BAR_GAP = 0.6  # Between groups, in bars.


def draw_lines(chart: Chart, ticks: list[str] | None = None) -> Figure:
    """With `ticks`, x is an index into them."""
    figure, panels = _grid(chart, 3, 2.7 if len(chart.panels) > 1 else 3.4, share_y=True)
    names = _series_names(chart)
    handles: dict[str, Artist] = {}
    for axes, panel in zip(panels, chart.panels.values(), strict=True):
        for name, marks in panel.items():
            style = line_style(names.index(name))
            xs = [mark.x for mark in marks]
            (handles[name],) = axes.plot(xs, [mark.value for mark in marks], **style)
            lows, highs = [mark.low for mark in marks], [mark.high for mark in marks]
            if len(marks) > 1:
                axes.fill_between(xs, lows, highs, color=style["color"], alpha=0.18, linewidth=0)
            else:
                axes.vlines(xs, lows, highs, color=style["color"])
            for mark in marks:
                if mark.unbounded:
                    axes.annotate("no limit found", (mark.x, mark.value), size=7.5, va="bottom")
    for axes, panel in zip(panels, chart.panels.values(), strict=True):
        if ticks:
            axes.set_xticks(range(len(ticks)), ticks, rotation=30, ha="right")
        else:
            _scale_x(axes, chart.x, in_order(mark.x for marks in panel.values() for mark in marks))
        axes.set_xlabel(_axis_label([chart.x]))
        if _logarithmic(chart):
            axes.set_yscale("log")
        elif not ticks:
            axes.set_ylim(bottom=min(0, axes.dataLim.ymin))
        label_ticks(axes.yaxis, chart.y[0].unit)
        if (spec := axes.get_subplotspec()) and spec.is_first_col():
            axes.set_ylabel(_axis_label(chart.y))
    _legend(figure, names, handles)
    return figure


def draw_bars(chart: Chart) -> Figure:
    rows = max(
        sum(map(len, panel.values())) + _BAR_GAP * len(_categories(panel))
        for panel in chart.panels.values()
    )
    figure, panels = _grid(chart, 2, 0.8 + 0.16 * rows, share_y=False)
    names = _series_names(chart)
    handles: dict[str, Artist] = {}
    for axes, panel in zip(panels, chart.panels.values(), strict=True):
        if axes is not panels[0]:
            axes.sharex(panels[0])
        centres, y = [], 0.0
        for category in _categories(panel):
            bars = [(name, mark) for name in panel for mark in panel[name] if mark.x == category]
            centres.append(y + (len(bars) - 1) / 2)
            for name, mark in bars:
                handles[name] = axes.barh(y, mark.value, 0.9, **bar_style(names.index(name)))[0]
                axes.plot((mark.low, mark.high), (y, y), color="#888888", linewidth=1.2)
                text = "no limit to " * mark.unbounded + format_value(mark.value, chart.y[0].unit)
                axes.text(mark.high, y, f" {text}", va="center", size=7.5)
                y += 1
            y += _BAR_GAP
        axes.set_yticks(centres, [spell_value(x, chart.x) for x in _categories(panel)])
        axes.set_ylim(rows - _BAR_GAP, -1)
        axes.grid(False, axis="y")
        axes.set_xlabel(_axis_label(chart.y))
    _scale_bars(panels[0], chart)
    _legend(figure, names, handles)
    return figure


def _grid(chart: Chart, most: int, height: float, share_y: bool) -> tuple[Figure, list[Axes]]:
    count = len(chart.panels)
    rows = math.ceil(count / most)
    across = math.ceil(count / rows)
    figure = new_figure(_WIDTH, rows * height)
    panels: list[Axes] = []
    for index, heading in enumerate(chart.panels, 1):
        first = panels[0] if panels and share_y else None
        panels.append(figure.add_subplot(rows, across, index, sharey=first))
        panels[-1].set_title(textwrap.fill(heading, 105 // across), loc="left")
    return figure, panels


def _legend(figure: Figure, names: list[str], handles: dict[str, Artist]) -> None:
    if names == [""]:
        return
    across = max(1, min(len(names), 130 // (max(map(len, names)) + 9)))
    figure.set_figheight(figure.get_figheight() + 0.19 * math.ceil(len(names) / across) + 0.1)
    figure.legend(
        [handles[name] for name in names],
        [name or "plain" for name in names],
        loc="outside lower center",
        ncols=across,
        handlelength=3,
    )


def _scale_x(axes: Axes, column: Column, xs: list[float]) -> None:
    positive = [x for x in xs if x > 0]
    if positive and positive[-1] >= 16 * positive[0]:
        if len(positive) == len(xs):
            axes.set_xscale("log", base=2)
        else:
            axes.set_xscale("symlog", base=2, linthresh=positive[0])
    label_ticks(axes.xaxis, column.unit)
    if len(xs) <= 8 or axes.get_xscale() == "symlog":
        axes.set_xticks(_spaced(axes, xs))


def _spaced(axes: Axes, xs: list[float]) -> list[float]:
    """Those of the measured values whose labels have room."""
    places = axes.xaxis.get_transform().transform(xs)
    kept = [0]
    for index, place in enumerate(places):
        if place - places[kept[-1]] > (places[-1] - places[0]) / 7:
            kept.append(index)
    return [xs[index] for index in kept]


def _scale_bars(axes: Axes, chart: Chart) -> None:
    """Leaves room for the value beside the longest bar."""
    marks = [mark for panel in chart.panels.values() for one in panel.values() for mark in one]
    low, high = min(mark.low for mark in marks), max(mark.high for mark in marks)
    room = 0.13 * min(len(chart.panels), 2)
    if _logarithmic(chart):
        axes.set_xscale("log")
        axes.set_xlim(low / 2, high * (2 * high / low) ** room)
    else:
        axes.set_xlim(min(0, low), high * (1 + room) if high > 0 else 1)
    label_ticks(axes.xaxis, chart.y[0].unit)


def _logarithmic(chart: Chart) -> bool:
    """A logarithmic scale would hide a zero."""
    series = (marks for panel in chart.panels.values() for marks in panel.values())
    return chart.log_y and all(mark.low > 0 for marks in series for mark in marks)


def _categories(panel: Panel) -> list[str]:
    return in_order(mark.x for marks in panel.values() for mark in marks)


def _series_names(chart: Chart) -> list[str]:
    return list(dict.fromkeys(name for panel in chart.panels.values() for name in panel))


def _axis_label(columns: list[Column]) -> str:
    unit = unit_label(columns[0].unit)
    if len(columns) > 1:
        return unit or columns[0].unit
    name = columns[0].name
    return f"{name} ({unit})" if unit and unit != name else name
