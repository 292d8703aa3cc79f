"""Drawing a figure once, and replaying the strokes for each file format.

Most of matplotlib's time goes on deciding where ticks, labels and legends lie, which `savefig`
would do anew for every format.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase, RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Transform

from stallmap.output.fonts import outline_of, quickest_font
from stallmap.output.text import printable

POINTS_PER_INCH = 72

# Takes the real renderer, and the transform from points to its pixels.
Stroke = Callable[[RendererBase, Affine2D], None]


class _Recorder(RendererBase):
    """Measures in points. Clipping is to rectangles only."""

    def __init__(self) -> None:
        super().__init__()
        self.strokes: list[Stroke] = []

    def flipy(self) -> bool:
        return False

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        text = printable(s)
        return super().get_text_width_height_descent(text, quickest_font(prop, text), False)

    def draw_path(
        self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: Any = None
    ) -> None:
        pen, place = _kept(gc), transform.get_matrix().copy()
        self.strokes.append(
            lambda to, scale: to.draw_path(pen(to, scale), path, _scaled(place, scale), rgbFace)
        )

    def draw_markers(
        self,
        gc: GraphicsContextBase,
        marker_path: Path,
        marker_trans: Transform,
        path: Path,
        trans: Transform,
        rgbFace: Any = None,
    ) -> None:
        pen, size, place = _kept(gc), marker_trans.get_matrix().copy(), trans.get_matrix().copy()
        self.strokes.append(
            lambda to, scale: to.draw_markers(
                pen(to, scale),
                marker_path,
                _scaled(size, scale),
                path,
                _scaled(place, scale),
                rgbFace,
            )
        )

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        pen, text = _kept(gc), printable(s)
        font = quickest_font(prop, text)

        def stroke(to: RendererBase, scale: Affine2D) -> None:
            in_pixels = isinstance(to, RendererAgg)
            # Pixels need no letters, and filling one shape is quicker than setting each.
            if in_pixels and (outline := outline_of(text, font)):
                ink = pen(to, scale)
                ink.set_linewidth(0)
                ink.set_snap(False)
                place = Affine2D().rotate_deg(angle).translate(x, y).get_matrix()
                to.draw_path(ink, outline, _scaled(place, scale), ink.get_rgb())
                return
            left, up = scale.transform((x, y))
            level = to.get_canvas_width_height()[1] - up if to.flipy() else up
            to.draw_text(pen(to, scale), left, level, text, font, angle)

        self.strokes.append(stroke)


# One for all figures, because matplotlib remembers the sizes of texts by renderer.
_RECORDER = _Recorder()


class RecordingCanvas(FigureCanvasBase):
    """For a figure with POINTS_PER_INCH dots an inch."""

    def get_renderer(self) -> RendererBase:
        return _RECORDER


class _Replay(Artist):
    def __init__(self, strokes: list[Stroke]) -> None:
        super().__init__()
        self._strokes = strokes

    def draw(self, renderer: RendererBase) -> None:
        scale = Affine2D().scale(renderer.points_to_pixels(1.0))  # type: ignore[arg-type]
        for stroke in self._strokes:
            stroke(renderer, scale)


def recorded(figure: Figure) -> Figure:
    """A figure that looks the same and is quick to save."""
    _RECORDER.strokes = []
    figure.draw(_RECORDER)
    replay = Figure(figsize=tuple(figure.get_size_inches()), frameon=False)
    replay.add_artist(_Replay(_RECORDER.strokes))
    return replay


def _scaled(matrix: np.ndarray, scale: Affine2D) -> Affine2D:
    return Affine2D(scale.get_matrix() @ matrix)


def _kept(gc: GraphicsContextBase) -> Callable[[RendererBase, Affine2D], GraphicsContextBase]:
    """The caller goes on to change its `gc`, and each renderer has a class of its own for one."""
    kept = copy.copy(gc)
    clip = gc.get_clip_rectangle()
    box = clip.frozen() if clip else None

    def pen(renderer: RendererBase, scale: Affine2D) -> GraphicsContextBase:
        own = renderer.new_gc()
        own.copy_properties(kept)
        own.set_clip_rectangle(box.transformed(scale) if box else None)
        return own

    return pen
