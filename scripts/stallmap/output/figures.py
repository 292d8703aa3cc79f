"""The shared plot style, and saving a figure in every format."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, MultipleLocator, NullLocator

from stallmap.output.fonts import wrapped
from stallmap.output.numbers import format_bytes, format_value
from stallmap.output.recording import POINTS_PER_INCH, RecordingCanvas, recorded
from stallmap.output.text import printable

# Okabe and Ito's colour-blind-safe palette, ordered so that neighbours differ in lightness.
# Markers, dashes and hatches repeat the distinction for greyscale.
COLOURS = ("#0072B2", "#E69F00", "#000000", "#56B4E9", "#D55E00", "#009E73", "#CC79A7", "#777777")
_MARKERS = "os^DvPX<>"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_HATCHES = ("", "////", "", "....", "\\\\\\\\", "xxxx", "----", "||||", "++")
MUTED = "#555555"
FONT_SIZE, LEGEND_SIZE = 9, 8.5

_STYLE: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "text.parse_math": False,  # A $ from a run stays a $.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # Or its place would be searched for.
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": LEGEND_SIZE,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "hatch.linewidth": 0.6,
    "pdf.fonttype": 42,
    "svg.hashsalt": "stallmap",
}


@dataclass(frozen=True)
class SavedFigure:
    name: str
    title: str
    caption: str
    svg: bytes


def new_figure(width: float, height: float) -> Figure:
    """An empty figure in the shared style, in inches. save_figure adds title and caption."""
    mpl.rcParams.update(_STYLE)
    figure = Figure(figsize=(width, height), dpi=POINTS_PER_INCH, layout="constrained")
    RecordingCanvas(figure)
    return figure


def line_style(series: int) -> dict[str, Any]:
    return {
        "color": COLOURS[series % len(COLOURS)],
        "marker": _MARKERS[series % len(_MARKERS)],
        "linestyle": _DASHES[series % len(_DASHES)],
    }


def dot_style(series: int) -> dict[str, Any]:
    """For a marker on a whisker."""
    return line_style(series) | {"linestyle": "-", "markersize": 5.5}


def bar_style(series: int) -> dict[str, Any]:
    return {
        "color": COLOURS[series % len(COLOURS)],
        "hatch": _HATCHES[series % len(_HATCHES)],
        "edgecolor": "white",
        "linewidth": 0,
    }


def spell_tick(value: float, unit: str) -> str:
    """Sizes and times carry their unit."""
    if unit == "us":
        return format_value(float(f"{value:.12g}"), unit) if value else "0"
    return format_bytes(value) if unit == "bytes" else f"{value:,.12g}"


def label_ticks(axis: Axis, unit: str) -> None:
    """Plain tick labels, which a logarithmic axis needs. Call it once the data is drawn."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: spell_tick(value, unit)))
    axis.set_minor_locator(NullLocator())
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "linear" and unit == "bytes":
        axis.set_major_locator(MultipleLocator(1 << int((high - low) / 6).bit_length()))
    elif axis.get_scale() == "linear":
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif axis.get_scale() == "log":
        if unit == "bytes":
            axis.set_major_locator(LogLocator(base=2, numticks=8))
        elif high < 5 * low:
            axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 6, 8)))
        elif high < 100 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        elif high < 1000 * low:
            axis.set_major_locator(LogLocator(subs=(1, 3)))


def ratio_ticks(axis: Axis) -> None:
    """For a logarithmic axis around 1."""
    label_ticks(axis, "ratio")
    low, high = axis.get_view_interval()
    if high < 6 * low:
        axis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))


def save_figure(figure: Figure, folder: Path, name: str, title: str, caption: str) -> SavedFigure:
    """Writes figures/NAME.svg, .pdf and .png, with the title above and the caption below."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A box is drawn in its place.
        _frame(figure, title, caption)
        figure = recorded(figure)
        (folder / "figures").mkdir(exist_ok=True)
        stem = folder / "figures" / name
        figure.savefig(f"{stem}.svg", metadata={"Date": None, "Creator": None})
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
        figure.savefig(f"{stem}.png", dpi=170, pil_kwargs={"compress_level": 2})
    return SavedFigure(name, title, caption, Path(f"{stem}.svg").read_bytes())


def draw_and_save(
    draw: Callable[[], Figure], folder: Path, name: str, title: str, caption: str
) -> SavedFigure:
    """For a worker process, which can be sent the means to draw a figure more cheaply than one."""
    return save_figure(draw(), folder, name, title, caption)


def _frame(figure: Figure, title: str, caption: str) -> None:
    """Lays the figure out once for all formats, and grows it by a title and a caption."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)  # With "none", each savefig would still draw twice.
    width, height = figure.get_size_inches()
    title_lines = wrapped(printable(title), 11, width - 0.2)
    caption_lines = wrapped(printable(caption), 8, width - 0.2)
    above, below = 0.2 * len(title_lines) + 0.15, 0.14 * len(caption_lines) + 0.18
    total = height + above + below
    figure.set_size_inches(width, total)
    for axes in figure.axes:
        box = axes.get_position(original=True)
        bottom = (box.y0 * height + below) / total
        axes.set_position((box.x0, bottom, box.width, box.height * height / total))
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, below / total, 1, height / total))
    left = 0.1 / width
    # Not bold: each further font that a PDF embeds adds a third to its cost.
    figure.text(left, 1 - 0.1 / total, "\n".join(title_lines), va="top", size=11)
    figure.text(left, 0.08 / total, "\n".join(caption_lines), va="bottom", size=8, color=MUTED)
