"""Where a chart's panels and legend go, in inches.

Worked out from the labels' widths, since matplotlib's own layout costs as much as the drawing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stallmap.output.figures import FONT_SIZE, LEGEND_SIZE, new_figure
from stallmap.output.fonts import text_inches, wrapped

WIDTH = 9.0
LINE = 0.155  # Of text.
_EDGE = 0.1
_TICKS = 0.28  # Below a panel.
_LEGEND_ROW = 0.185
_LEGEND_KEY = 0.72  # With the space around it.


@dataclass(frozen=True)
class Legend:
    title: str
    names: Sequence[str]

    @property
    def columns(self) -> int:
        widest = _LEGEND_KEY + max(text_inches(name, LEGEND_SIZE) for name in self.names)
        most = max(1, min(len(self.names), int(WIDTH / widest)))
        return math.ceil(len(self.names) / math.ceil(len(self.names) / most))

    @property
    def height(self) -> float:
        if list(self.names) == [""]:
            return 0
        return _LEGEND_ROW * (math.ceil(len(self.names) / self.columns) + bool(self.title)) + 0.15

    def draw(self, figure: Figure, handles: dict[str, Artist]) -> None:
        if self.height:
            figure.legend(
                [handles[name] for name in self.names],
                [name or "none" for name in self.names],
                loc="lower center",
                borderaxespad=0,
                ncols=self.columns,
                handlelength=3,
                title=self.title or None,
            )


@dataclass(frozen=True)
class Grid:
    headings: Sequence[str]
    across: int
    height: float  # Of one panel.
    left: float  # Room for the labels of its ticks.
    right: float
    x_label: str
    y_label: str = ""  # Stands once beside each row.

    def draw(self, legend: Legend) -> tuple[Figure, list[Axes]]:
        y_lines = _evenly_wrapped(self.y_label, self.height)
        margin = _EDGE + LINE * len(y_lines)
        cell = (WIDTH - margin) / self.across
        left = min(self.left, 0.6 * cell)
        width = cell - left - self.right
        headings = [wrapped(heading, FONT_SIZE + 0.5, width + 0.2) for heading in self.headings]
        x_lines = _evenly_wrapped(self.x_label, width + 0.3)
        above = LINE * max(map(len, headings)) + 0.14
        row = above + self.height + _TICKS + LINE * len(x_lines) + 0.04
        total = row * math.ceil(len(headings) / self.across) + legend.height

        figure = new_figure(WIDTH, total)
        figure.set_layout_engine(None)
        panels = []
        for index, heading in enumerate(headings):
            down, along = divmod(index, self.across)
            x, y = margin + along * cell + left, total - down * row - above - self.height
            axes = figure.add_axes((x / WIDTH, y / total, width / WIDTH, self.height / total))
            axes.set_title("\n".join(heading), loc="left")
            axes.set_xlabel("\n".join(x_lines))
            axes.xaxis.set_label_coords(0.5, -_TICKS / self.height)
            axes.set_ylabel("" if along else "\n".join(y_lines))
            axes.yaxis.set_label_coords(-left / width, 0.5)
            panels.append(axes)
        return figure, panels


def _evenly_wrapped(label: str, inches: float) -> list[str]:
    """With no lone word on the last line."""
    lines = wrapped(label, FONT_SIZE, inches)
    even = wrapped(label, FONT_SIZE, 0.4 + text_inches(label, FONT_SIZE) / max(len(lines), 1))
    return even if len(even) == len(lines) > 1 else lines
