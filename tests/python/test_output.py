import csv
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from stallmap.output.figures import bar_style, line_style, new_figure, save_figure
from stallmap.output.folder import output_folder
from stallmap.output.numbers import format_value
from stallmap.output.recording import recorded
from stallmap.output.tables import Cell, Table, save_table
from stallmap.output.text import escape_latex, escape_markdown, escape_spreadsheet
from stallmap.runs import InputError


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (2 << 20, "bytes", "2 MiB"),
        ((2 << 20) + 1, "bytes", "2,097,153 B"),
        (0, "bytes", "0 B"),
        (4.567, "us", "4.57 µs"),
        (2400, "us", "2.4 ms"),
        (1021, "calls", "1,021 calls"),
        (1, "calls", "1 call"),
        (0.5, "ratio", "0.5"),
        (float("nan"), "us", ""),
    ],
)
def test_values_read_naturally(value, unit, text):
    assert format_value(value, unit) == text


def test_text_stays_text():
    assert escape_markdown("a|b\n<i>[x](y)") == r"a\|b \<i\>\[x\](y)"
    assert escape_latex(r"\input{x} 5% a_b") == r"\textbackslash{}input\{x\} 5\% a\_b"
    assert escape_spreadsheet("=1+1") == "'=1+1"
    assert escape_spreadsheet("\t@SUM(A1)") == "' @SUM(A1)"
    assert escape_spreadsheet("-1.5") == "-1.5"


def test_a_table_is_saved_in_three_formats(tmp_path):
    save_table(Table("t", "Title", ["a_b", "c"], [["=x|y", Cell("4 µs", "bad")]], "GPU"), tmp_path)
    stem = tmp_path / "tables" / "t"
    assert r"| =x\|y | 4 µs |" in stem.with_suffix(".md").read_text()
    assert r"=x\textbar{}y & 4 $\mu$s \\" in stem.with_suffix(".tex").read_text()
    with stem.with_suffix(".csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["a_b", "c"], ["'=x|y", "4 µs"]]


def test_a_figure_is_saved_in_three_formats_whatever_its_text(tmp_path):
    figure = new_figure(4, 2)
    figure.subplots().set_title("$\\bad{$ \x1b <b>--")
    saved = save_figure(figure, tmp_path, "f", "$\\worse{$", "GPU \x00 driver")
    assert ElementTree.fromstring(saved.svg).tag.endswith("svg")
    assert (tmp_path / "figures" / "f.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "figures" / "f.png").read_bytes().startswith(b"\x89PNG")


def pixels(figure):
    figure.set_dpi(150)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    colours = np.asarray(canvas.buffer_rgba()) / 255
    return 1 - colours[..., 3:] * (1 - colours[..., :3])  # Over white.


@pytest.mark.parametrize("part", ["line", "bar", "band", "text", "foreign text"])
def test_a_recorded_figure_looks_as_matplotlib_draws_it(part):
    def draw():
        figure = new_figure(2, 1)
        figure.set_layout_engine(None)
        axes = figure.add_axes((0.2, 0.2, 0.6, 0.6), xlim=(0, 1), ylim=(0, 1))
        axes.set_axis_off()
        if part == "line":
            axes.plot([0.1, 0.5, 3], [0.1, 0.9, -1], **line_style(1))  # Clipped.
        elif part == "bar":
            axes.barh(0.5, 0.7, 0.5, **bar_style(1))
        elif part == "band":
            axes.fill_between([0, 2], 0.2, [0.5, 2], alpha=0.5)
        else:
            axes.text(0.3, 0.1, "4 µs" if part == "text" else "Жéλ", rotation=30, size=14)
        return figure

    def blurred(image):
        return (1 - image).reshape(15, 10, 30, 10, 3).mean(axis=(1, 3))

    direct, replayed = blurred(pixels(draw())), blurred(pixels(recorded(draw())))
    assert np.abs(direct - replayed).sum() < 0.2 * direct.sum()


def test_series_differ_without_colour():
    styles = [line_style(series) for series in range(40)]
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == 40


def publish(out, **files):
    with output_folder(out, "test") as folder:
        for name, text in files.items():
            (folder / name).write_text(text)


def contents(out):
    return {path.name: path.read_text() for path in out.glob("[!.]*")}


def test_writing_again_replaces_only_its_own_files(tmp_path):
    publish(tmp_path, page="1", stale="1", edited="1")
    (tmp_path / "edited").write_text("mine")
    (tmp_path / "notes").write_text("mine")
    publish(tmp_path, page="2")
    assert contents(tmp_path) == {"page": "2", "edited": "mine", "notes": "mine"}


def test_a_users_file_in_the_way_stops_everything(tmp_path):
    publish(tmp_path, first="1")
    (tmp_path / "page").write_text("mine")
    with pytest.raises(InputError, match="page: exists"):
        publish(tmp_path, first="2", page="2")
    assert contents(tmp_path) == {"first": "1", "page": "mine"}
    assert len(list(tmp_path.iterdir())) == 3
