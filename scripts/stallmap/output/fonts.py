"""A light copy of matplotlib's DejaVu Sans, kept beside matplotlib's own font cache.

With the whole font, every PDF parses the layout tables of 6,000 glyphs to embed a few dozen, and
every label runs their hinting programs. That was most of a figure's cost.
"""

import functools
import os
import zlib
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.font_manager import FontEntry, FontProperties, fontManager
from matplotlib.path import Path as Outline
from matplotlib.textpath import text_to_path

_CHARACTERS = frozenset(map(chr, range(0x20, 0x7F))) | frozenset(
    "µ→↑≠≤≥…\N{MULTIPLICATION SIGN}\N{MINUS SIGN}"
)
_DROPPED_TABLES = ["GSUB", "GPOS", "GDEF", "MATH", "FFTM", "kern"]
_GLYPH_SIZE = 100
_FILES = {400: "DejaVuSans.ttf", 700: "DejaVuSans-Bold.ttf"}


def quickest_font(font: FontProperties, text: str) -> FontProperties:
    """The light font if it has every character, or else the whole one."""
    chosen = font.copy()
    chosen.set_family(_light_family() if _CHARACTERS.issuperset(text) else "DejaVu Sans")
    return chosen


def text_inches(text: str, points: float) -> float:
    """The width of one line of regular text. A character of the whole font counts as a wide one."""
    advances = (_glyph(letter if letter in _CHARACTERS else "M", "normal")[0] for letter in text)
    return sum(advances) * points / 72


def wrapped(text: str, points: float, inches: float) -> list[str]:
    """Broken at spaces into lines that fit, where the words allow."""
    lines: list[str] = []
    for word in text.split():
        if lines and text_inches(f"{lines[-1]} {word}", points) <= inches:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def outline_of(text: str, font: FontProperties) -> Outline | None:
    """In points, from glyphs that are traced once. None if the light font lacks a character."""
    if not text.strip() or not _CHARACTERS.issuperset(text):
        return None
    advances, shapes = zip(*(_glyph(letter, font.get_weight()) for letter in text), strict=True)
    vertices = np.concatenate([shape.vertices for shape in shapes])
    starts = np.cumsum(advances) - advances
    vertices[:, 0] += np.repeat(starts, [len(shape) for shape in shapes])
    codes = np.concatenate([shape.codes for shape in shapes])
    return Outline(vertices * font.get_size_in_points(), codes)


@functools.cache
def _glyph(letter: str, weight: str | int) -> tuple[float, Outline]:
    """Its advance and its shape, at one point."""
    font = FontProperties(family=[_light_family()], weight=weight, size=_GLYPH_SIZE)
    between, without = (
        text_to_path.get_text_width_height_descent(text, font, False)[0]
        for text in (f"|{letter}|", "||")
    )
    vertices, codes = text_to_path.get_text_path(font, letter) if letter != " " else ([], [])
    shape = np.array(vertices, float).reshape(-1, 2) / text_to_path.FONT_SCALE
    return (between - without) / _GLYPH_SIZE, Outline(shape, np.array(codes, Outline.code_type))


@functools.cache
def _light_family() -> str:
    family = "stallmap sans"
    recipe = zlib.crc32("".join([mpl.__version__, *_DROPPED_TABLES, *sorted(_CHARACTERS)]).encode())
    for weight, name in _FILES.items():
        path = Path(mpl.get_cachedir(), f"stallmap-{recipe:08x}-{name}")
        if not path.exists():
            _lighten(Path(mpl.get_data_path(), "fonts", "ttf", name), path)
        entry = FontEntry(fname=str(path), name=family, weight=weight, size="scalable")
        fontManager.ttflist.append(entry)
    return family


def _lighten(source: Path, target: Path) -> None:
    # Slow to import, and seldom needed here.
    from fontTools import subset  # type: ignore[import-untyped]

    options = subset.Options(hinting=False, notdef_outline=True)
    options.drop_tables += _DROPPED_TABLES
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(_CHARACTERS))
    draft = target.with_suffix(f".{os.getpid()}")  # Several processes may be here at once.
    with subset.load_font(source, options) as font:
        subsetter.subset(font)
        font.save(draft)
    draft.replace(target)
