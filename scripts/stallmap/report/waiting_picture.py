"""The async-vs-sync table as a picture that is legible at a README's width."""

import itertools
import re
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from stallmap.output.figures import MUTED, new_figure
from stallmap.output.labels import capitalized
from stallmap.output.text import printable
from stallmap.report.conditions import EVERY_CASE
from stallmap.report.waiting import WaitRow

# In inches.
_WIDTH, _MARGIN, _LINE, _PADDING, _BAND = 9.0, 0.04, 0.15, 0.06, 0.24
_CALLS, _WHEN, _DOCUMENTED, _SURPRISE = 0.1, 3.75, 6.72, 7.7
_GUTTER = 0.12

_FONT_SIZE = 8.5
_WORDS = re.compile(r"(?:\d\S* )?\S+")  # A number stays with its unit.
_BAND_COLOURS = {
    "bad": ("#8f3900", "white"),
    "warn": ("#f3c35f", "black"),
    "good": ("#cfe7f6", "black"),
    "muted": ("#e4e4e4", "black"),
}
_SURPRISE_INK, _SURPRISE_PAPER = "#8f3900", "#fdf6e7"


def draw_waits(rows: list[WaitRow]) -> Figure:
    figure = new_figure(_WIDTH, 1)
    figure.set_layout_engine(None)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    headings = {
        _CALLS: "Calls",
        _WHEN: "When, if not always",
        _DOCUMENTED: "NVIDIA says",
        _SURPRISE: "Surprise",
    }
    for x, heading in headings.items():
        axes.text(x, _BAND / 2, heading, va="center", weight="bold", size=_FONT_SIZE, color=MUTED)
    y = _BAND
    for seen, group in itertools.groupby(rows, key=lambda row: row.observed):
        paper, ink = _BAND_COLOURS[seen.tone]
        _shade(axes, y, _BAND, paper)
        heading = capitalized(seen.text)
        axes.text(_CALLS, y + _BAND / 2, heading, va="center", weight="bold", size=10, color=ink)
        y += _BAND
        for index, row in enumerate(group):
            if index:
                axes.plot((_MARGIN, _WIDTH - _MARGIN), (y, y), color="#dddddd", linewidth=0.6)
            y += _draw_row(axes, row, y)
    axes.set(xlim=(0, _WIDTH), ylim=(y, 0))
    figure.set_size_inches(_WIDTH, y)
    return figure


def _draw_row(axes: Axes, row: WaitRow, top: float) -> float:
    """Returns the row's height."""

    def write(x: float, lines: list[str], **style: Any) -> None:
        for index, line in enumerate(lines):
            axes.text(
                x, top + _PADDING / 2 + (index + 0.78) * _LINE, line, size=_FONT_SIZE, **style
            )

    # A row that names no conditions lends their column to its calls.
    roomy = row.when in ((), (EVERY_CASE,))
    calls = _wrap(", ".join(row.calls).split(), (_DOCUMENTED if roomy else _WHEN) - _CALLS)
    when = [
        line
        for clause in (() if roomy else row.when)
        for line in _wrap(_WORDS.findall(clause), _DOCUMENTED - _WHEN)
    ]
    documented = _wrap(row.documented.split(), _SURPRISE - _DOCUMENTED + _GUTTER / 2)
    height = max(len(calls), len(when), len(documented)) * _LINE + _PADDING
    write(_CALLS, calls)
    write(_WHEN, when)
    write(_DOCUMENTED, documented)
    if row.surprise:
        _shade(axes, top, height, _SURPRISE_PAPER)
        write(_SURPRISE, [row.surprise], color=_SURPRISE_INK, weight="bold")
    return height


def _shade(axes: Axes, top: float, height: float, colour: str) -> None:
    axes.add_patch(Rectangle((_MARGIN, top), _WIDTH - 2 * _MARGIN, height, color=colour, lw=0))


def _wrap(pieces: list[str], column_width: float) -> list[str]:
    """Joins pieces into lines, by their width in print."""
    font = FontProperties(size=_FONT_SIZE)
    lines = pieces[:1]
    for piece in pieces[1:]:
        longer = f"{lines[-1]} {piece}"
        points, _, _ = text_to_path.get_text_width_height_descent(printable(longer), font, False)
        if points / 72 <= column_width - _GUTTER:
            lines[-1] = longer
        else:
            lines.append(piece)
    return lines
