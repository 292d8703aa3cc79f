"""Drawing a chart over a numeric axis."""

import itertools
import math
from collections.abc import Collection
from typing import Any, Literal

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stallmap.output.figures import FONT_SIZE, label_ticks, line_style, spell_tick
from stallmap.output.fonts import text_inches
from stallmap.output.labels import meaning, scale_label
from stallmap.report.charts import Chart, Mark
from stallmap.report.layout import WIDTH, Grid, Legend

Step = Literal["near", "far", "gap"]

READING = "Only the markers were measured"
_STEP_READINGS: dict[Step, str] = {
    "far": "a faint line spans a wide step",
    "gap": "a series has no line across a point that it lacks",
}


def step_between(start: Mark, end: Mark, every_x: Collection[float]) -> Step:
    """How far a line between two marks may be believed.

    It must not pass a place where another series, or a case without a result, would be compared
    with it.
    """
    if any(start.x < x < end.x for x in every_x):
        return "gap"
    if start.x > 0:
        return "near" if end.x <= 4 * start.x else "far"
    return "near" if end.x <= max(every_x) / 4 or end.x == 1 else "far"


def steps_in(chart: Chart) -> set[tuple[str, Step]]:
    """Each series' name, with each kind of step that it has."""
    return {
        (name, step_between(*pair, chart.places[heading]))
        for heading, panel in chart.panels.items()
        for name, marks in panel.items()
        for pair in itertools.pairwise(marks)
    }


def lines_reading(chart: Chart) -> str:
    """A sentence for the caption."""
    steps = {step for _, step in steps_in(chart)}
    return "; ".join([READING, *(text for step, text in _STEP_READINGS.items() if step in steps)])


def draw_lines(chart: Chart) -> Figure:
    marks, unit = chart.marks, chart.y[0].unit
    low, high = min(mark.low for mark in marks), max(mark.high for mark in marks)
    logarithmic = chart.log_y and low > 0  # It would hide a zero.
    ends = (low, 10 * high) if logarithmic else (low, high)
    rounded = (float(f"{end:.1g}") if unit != "bytes" else 1023 << 20 for end in ends)
    ticks = max(0.36, *(text_inches(spell_tick(end, unit), FONT_SIZE) for end in rounded))
    count = len(chart.panels)
    across = math.ceil(count / math.ceil(count / 3))
    height = 2.9 if count == 1 else 2.2
    labels = meaning(chart.x), scale_label(chart.y)
    legend = Legend(chart.legend_title, chart.series)
    figure, panels = Grid(list(chart.panels), across, height, ticks + 0.2, 0.2, *labels).draw(
        legend
    )

    handles: dict[str, Artist] = {}
    joined = {name for name, step in steps_in(chart) if step != "gap"}
    every_x = sorted({x for places in chart.places.values() for x in places})
    for axes, (heading, panel) in zip(panels, chart.panels.items(), strict=True):
        _scale_x(axes, chart.x.unit, every_x)
        if logarithmic:
            axes.set_yscale("log")
            room = max(high / low, 2) ** 0.07
            axes.set_ylim(low / room, high * room)
        else:
            axes.set_ylim(min(0, low), 1.07 * high if high > 0 else 1)
        label_ticks(axes.yaxis, unit)
        for name, own in panel.items():
            style = _nested_style(chart.series.index(name), len(chart.series))
            if name not in joined:  # Or its few markers would be lost on another's line.
                style |= {"linestyle": "", "markersize": style["markersize"] + 5}
            _draw_series(axes, own, chart.places[heading], style)
            handles[name] = Line2D([], [], **style)
    legend.draw(figure, handles)
    return figure


def _nested_style(series: int, count: int) -> dict[str, Any]:
    """Hollow markers that shrink, so that series which coincide can all be seen."""
    size = 4 + min(count - 1, 4) * (1 - series / max(count - 1, 1))
    return line_style(series) | {"markersize": size, "markerfacecolor": "none"}


def _draw_series(
    axes: Axes, marks: list[Mark], every_x: list[float], style: dict[str, Any]
) -> None:
    colour = style["color"]
    lines: dict[Step, list[tuple[float, float]]] = {"near": [], "far": [], "gap": []}
    banded: set[Mark] = set()
    pairs = itertools.pairwise(marks)
    for step, group in itertools.groupby(pairs, lambda two: step_between(two[0], two[1], every_x)):
        joined = list(dict.fromkeys(mark for pair in group for mark in pair))
        lines[step] += [*((mark.x, mark.value) for mark in joined), (math.nan, math.nan)]
        if step == "near" and any(mark.low < mark.high for mark in joined):
            banded.update(joined)
            rim = [*((m.x, m.low) for m in joined), *((m.x, m.high) for m in reversed(joined))]
            axes.fill(*zip(*rim, strict=True), color=colour, alpha=0.18, linewidth=0)

    def plot(points: list[tuple[float, float]], **look: Any) -> None:
        if points:
            axes.add_artist(Line2D(*zip(*points, strict=True), **(style | look), clip_on=False))

    plot(lines["near"], marker="")
    plot(lines["far"], marker="", alpha=0.35, linewidth=0.9)
    whiskered = (mark for mark in marks if mark not in banded and mark.low < mark.high)
    whiskers = [(mark.x, y) for mark in whiskered for y in (mark.low, mark.high, math.nan)]
    plot(whiskers, marker="", linestyle="-", linewidth=1)
    plot([(mark.x, mark.value) for mark in marks], linestyle="", zorder=3)
    for mark in marks:
        if mark.unbounded:
            axes.annotate("↑ no limit found", (mark.x, mark.value), size=7.5, va="bottom")


def _scale_x(axes: Axes, unit: str, xs: list[float]) -> None:
    """Logarithmic if the values span far, with ticks at those of them that have room."""
    positive = [x for x in xs if x > 0]
    if positive == xs and xs[-1] >= 8 * xs[0]:
        axes.set_xscale("log", base=2)
    elif positive and positive[-1] >= 16 * positive[0]:
        axes.set_xscale("symlog", base=2, linthresh=positive[0])
    scale = axes.xaxis.get_transform()
    places = scale.transform(xs)
    span = places[-1] - places[0] or 1
    axes.set_xlim(*scale.inverted().transform([places[0] - span / 18, places[-1] + span / 18]))
    label_ticks(axes.xaxis, unit)
    inches = places / span * 0.9 * axes.get_position().width * WIDTH
    room = 0.08 + max(text_inches(spell_tick(x, unit), FONT_SIZE) for x in xs)
    kept = [len(xs) - 1]
    for index in reversed(range(len(xs) - 1)):
        if inches[kept[-1]] - inches[index] >= room:
            kept.append(index)
    axes.set_xticks([xs[index] for index in reversed(kept)])
