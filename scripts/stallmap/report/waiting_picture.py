"""The async-vs-sync table as a picture that is legible at a README's width."""

import itertools
import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from stallmap.output.figures import MUTED, new_figure
from stallmap.report.waiting import WaitRow

# In inches.
_WIDTH, _LINE, _PADDING, _BAND = 9.0, 0.155, 0.07, 0.25
_CALLS_X, _WHEN_X, _DOCUMENTED_X = 0.1, 3.85, 7.0
# In characters.
_CALLS_WRAP, _WHEN_WRAP = 51, 50

_FONT_SIZE = 8.5
_BAND_COLOURS = {"bad": ("#8f3900", "white"), "warn": ("#f3c35f", "black")}
_BAND_COLOURS |= {"good": ("#cfe7f6", "black"), "muted": ("#e4e4e4", "black")}
_SURPRISE_COLOUR = "#a84300"


def draw_waits(rows: list[WaitRow]) -> Figure:
    figure = new_figure(_WIDTH, 1)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    for x, heading in ((_CALLS_X, "Calls"), (_WHEN_X, "When"), (_DOCUMENTED_X, "NVIDIA documents")):
        axes.text(x, _BAND / 2, heading, va="center", weight="bold", color=MUTED)
    y = _BAND
    for seen, group in itertools.groupby(rows, key=lambda row: row.observed):
        background, ink = _BAND_COLOURS[seen.tone]
        axes.add_patch(Rectangle((0.04, y), _WIDTH - 0.08, _BAND, color=background, linewidth=0))
        heading = seen.text[:1].upper() + seen.text[1:]
        axes.text(_CALLS_X, y + _BAND / 2, heading, va="center", weight="bold", size=10, color=ink)
        y += _BAND
        for index, row in enumerate(group):
            if index:
                axes.plot((0.04, _WIDTH - 0.04), (y, y), color="#dddddd", linewidth=0.6)
            y += _draw_row(axes, row, y)
    axes.set(xlim=(0, _WIDTH), ylim=(y, 0))
    figure.set_size_inches(_WIDTH, y)
    return figure


def _draw_row(axes: Axes, row: WaitRow, top: float) -> float:
    """Returns the row's height."""
    calls = _wrap_items(", ".join(row.calls), ", ", _CALLS_WRAP)
    when = _wrap_items(row.when, "; ", _WHEN_WRAP)
    documented = [row.documented]

    def write(x: float, lines: list[str], first: int = 0, **style: str) -> None:
        for index, line in enumerate(lines, first):
            y = top + _PADDING / 2 + (index + 0.76) * _LINE
            axes.text(x, y, line, fontdict={"size": _FONT_SIZE, **style})

    write(_CALLS_X, calls, family="monospace")
    write(_WHEN_X, when)
    if row.surprise:
        documented = [f"{row.documented}  ▲ surprise"]
        write(_DOCUMENTED_X, documented, color=_SURPRISE_COLOUR, weight="bold")
    else:
        write(_DOCUMENTED_X, documented)
    return max(len(calls), len(when)) * _LINE + _PADDING


def _wrap_items(text: str, separator: str, width: int) -> list[str]:
    """Breaks lines between items where it can, and inside an item only if that is too long."""
    lines: list[str] = []
    for item in text.replace(separator, separator.strip() + "\n").split("\n"):
        if lines and len(lines[-1]) + len(item) < width:
            lines[-1] += " " + item
        else:
            lines += textwrap.wrap(item, width)
    return lines
