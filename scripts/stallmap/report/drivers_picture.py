"""The largest changes between drivers, as ratios with intervals."""

import math

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stallmap.output.figures import MUTED, dot_style, ratio_ticks
from stallmap.output.fonts import wrapped
from stallmap.report.drivers import CAUTION, FEWEST_PROCESSES, SETTLED_WITHIN, Change
from stallmap.report.layout import Grid, Legend

MOST_ROWS = 20
_LABEL_WIDTH, _LABEL_SIZE = 4.7, 8  # Inches and points.


def shown_changes(changes: list[Change]) -> list[Change]:
    """The largest first. Noise does not crowd out a smaller change that is clear."""
    chosen = sorted(changes, key=lambda change: not change.ratio.clear)[:MOST_ROWS]
    return sorted(chosen, key=lambda change: -change.ratio.size)


def changes_caption(gpu: str, changes: list[Change]) -> str:
    clear = sum(change.ratio.clear for change in changes)
    return (
        f"{gpu}. A row is the median of cases that differ only in numbers or stream kind; rates "
        "are inverted. An interval divides the far edges of the two drivers' bands, which span the "
        "10th to 90th percentile of the processes. A marker is filled if its interval leaves out "
        f"1, by {SETTLED_WITHIN:.0%} with fewer than {FEWEST_PROCESSES} processes, as in "
        f"{clear:,} of {len(changes):,} rows. Up to {MOST_ROWS} are shown: those, then the largest "
        f"of the rest. {CAUTION}."
    )


def draw_changes(changes: list[Change]) -> Figure:
    legend = Legend("Drivers", list(dict.fromkeys(change.step for change in changes)))
    label = "Cost, later driver over earlier (above 1x is slower)"
    grid = Grid([""], 1, 0.34 * len(changes), _LABEL_WIDTH + 0.1, 0.7, label)
    figure, (axes,) = grid.draw(legend)
    handles: dict[str, Artist] = {}
    for y, change in enumerate(changes):
        ratio = change.ratio
        style = dot_style(legend.names.index(change.step))
        handles[change.step] = Line2D([], [], **style)
        if not ratio.clear:
            style |= {"markerfacecolor": "white", "linewidth": 0.7}
        axes.add_artist(
            Line2D([ratio.low, ratio.value, ratio.high], [y] * 3, markevery=[1], **style)
        )
        place = axes.get_yaxis_transform()
        axes.text(1.03, y, f"{ratio.value:.2f}x", transform=place, va="center", size=_LABEL_SIZE)
    # One very wide interval may run off the scale, rather than squeeze every other.
    widest = max(max(change.ratio.high, 1 / change.ratio.low) for change in changes)
    reach = min(1.03 * widest, 1.5 * math.exp(changes[0].ratio.size))
    axes.set(xscale="log", xlim=(1 / reach, reach), ylim=(len(changes) - 0.5, -0.5))
    axes.axvline(1, color=MUTED, linewidth=0.8, zorder=1)
    ratio_ticks(axes.xaxis)
    labels = ["\n".join(map(_shortened, one.subject.split("\n"))) for one in changes]
    axes.set_yticks(range(len(changes)), labels, size=_LABEL_SIZE)
    legend.draw(figure, handles)
    return figure


def _shortened(line: str) -> str:
    first, *rest = wrapped(line, _LABEL_SIZE, _LABEL_WIDTH - 0.1)
    return first + "…" * bool(rest)
