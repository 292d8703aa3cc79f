"""Drawing a chart over an axis of words, with a row for each case.

A bar's length means something only from zero, so on a logarithmic scale a row has a dot instead.
"""

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from stallmap.output.figures import FONT_SIZE, bar_style, dot_style, label_ticks
from stallmap.output.fonts import text_inches
from stallmap.output.labels import scale_label
from stallmap.output.numbers import format_value
from stallmap.report.charts import Chart, Mark, Panel
from stallmap.report.layout import WIDTH, Grid, Legend
from stallmap.report.spelling import in_order, spell_value

_ROW = 0.16  # Inches.
_GAP = 0.6  # Between groups, in rows.
_VALUE_SIZE = 7.5
_HALO = withStroke(linewidth=2.4, foreground="white")  # Shows a whisker on a dark bar.


def has_dots(chart: Chart) -> bool:
    return chart.log_y and any(mark.low > 0 for mark in chart.marks)


def bars_reading(chart: Chart) -> str:
    """A sentence for the caption, or nothing."""
    if has_dots(chart):
        return "The scale is logarithmic" + ", with a place for 0" * _has_zero(chart.marks)
    return "Each panel has a scale of its own" * (len(chart.panels) > 1)


def draw_bars(chart: Chart) -> Figure:
    rows = max(
        sum(map(len, panel.values())) + _GAP * len(_categories(panel))
        for panel in chart.panels.values()
    )
    across = 1 if len(chart.panels) in (1, 3) else 2
    left = 0.2 + max(text_inches(spell_value(mark.x, chart.x), FONT_SIZE) for mark in chart.marks)
    legend = Legend(chart.legend_title, chart.series)
    grid = Grid(list(chart.panels), across, _ROW * (rows + 1), left, 0.3, scale_label(chart.y))
    figure, panels = grid.draw(legend)
    handles: dict[str, Artist] = {}
    dots = has_dots(chart)
    for axes, panel in zip(panels, chart.panels.values(), strict=True):
        # A linear scale is the panel's own, or one panel's bars could be too short to compare.
        own = [mark for marks in panel.values() for mark in marks]
        zero = _scale_dots(axes, chart) if dots else _scale_bars(axes, chart, own)
        centres, y = [], 0.0
        for index, category in enumerate(_categories(panel)):
            cases = [(name, mark) for name in panel for mark in panel[name] if mark.x == category]
            centres.append(y + (len(cases) - 1) / 2)
            if dots and index % 2 == 0:
                _shade(axes, y - (1 + _GAP) / 2, len(cases) + _GAP)
            for name, mark in cases:
                draw = _draw_dot if dots else _draw_bar
                handles[name] = draw(axes, mark, y, chart.series.index(name), zero)
                axes.text(
                    max(mark.high, zero), y, _value(mark, chart), va="center", size=_VALUE_SIZE
                )
                y += 1
            y += _GAP
        axes.set_yticks(centres, [spell_value(x, chart.x) for x in _categories(panel)])
        axes.set_ylim(rows - (1 + _GAP) / 2, -(1 + _GAP) / 2)
        axes.grid(False, axis="y")
    legend.draw(figure, handles)
    return figure


def _value(mark: Mark, chart: Chart) -> str:
    value = format_value(mark.value, chart.y[0].unit)
    return f"  → no limit found up to {value}" if mark.unbounded else f"  {value}"


def _draw_bar(axes: Axes, mark: Mark, y: float, series: int, zero: float) -> Artist:
    style = bar_style(series)
    bar = Rectangle((zero, y - 0.45), mark.value, 0.9, facecolor=style.pop("color"), **style)
    if mark.low < mark.high:
        whisker = Line2D((mark.low, mark.high), (y, y), linewidth=1, color="k", marker="|")
        whisker.set_path_effects([_HALO])
        axes.add_artist(whisker)
    return axes.add_artist(bar)


def _draw_dot(axes: Axes, mark: Mark, y: float, series: int, zero: float) -> Artist:
    xs = [max(x, zero) for x in (mark.low, mark.value, mark.high)]
    return axes.add_artist(Line2D(xs, [y] * 3, markevery=[1], **dot_style(series)))


def _shade(axes: Axes, top: float, rows: float) -> None:
    band = Rectangle((0, top), 1, rows, transform=axes.get_yaxis_transform(), zorder=0)
    band.set(facecolor="#f4f4f4", linewidth=0)
    axes.add_artist(band)


def _room_for_values(axes: Axes, chart: Chart) -> float:
    """How much longer the axis must be than its data."""
    widest = 0.05 + max(text_inches(_value(mark, chart), _VALUE_SIZE) for mark in chart.marks)
    return 1 / max(0.5, 1 - widest / (axes.get_position().width * WIDTH))


def _scale_bars(axes: Axes, chart: Chart, marks: list[Mark]) -> float:
    """Returns where 0 is."""
    high = max(mark.high for mark in marks)
    end = high * _room_for_values(axes, chart) if high > 0 else 1
    axes.set_xlim(min(0, *(mark.low for mark in marks)), end)
    label_ticks(axes.xaxis, chart.y[0].unit)
    return 0


def _scale_dots(axes: Axes, chart: Chart) -> float:
    """Returns where 0 is: a tick of its own, to the left of a break in the axis."""
    unit = chart.y[0].unit
    positive = [x for mark in chart.marks for x in (mark.low, mark.high) if x > 0]
    low, high = min(positive), max(positive)
    margin = max(high / low, 2) ** 0.06
    zero: float = low / margin**5
    start: float = (zero if _has_zero(chart.marks) else low) / margin
    axes.set_xscale("log")
    axes.set_xlim(start, start * (high / start) ** _room_for_values(axes, chart))
    label_ticks(axes.xaxis, unit)
    if _has_zero(chart.marks):
        spell = axes.xaxis.get_major_formatter()
        ticks = [x for x in axes.xaxis.get_majorticklocs() if low / margin <= x <= high * margin]
        axes.set_xticks([zero, *ticks], ["0", *map(spell, ticks)])
        place = axes.get_xaxis_transform()
        axes.text(zero * margin**2.5, 0, "//", ha="center", va="center", transform=place)
    return zero if _has_zero(chart.marks) else start


def _has_zero(marks: list[Mark]) -> bool:
    return any(mark.low <= 0 for mark in marks)


def _categories(panel: Panel) -> list[str]:
    return in_order(mark.x for marks in panel.values() for mark in marks)
