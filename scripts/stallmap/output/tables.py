"""A table of text, and saving it as Markdown, LaTeX and CSV."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stallmap.output.text import escape_latex, escape_markdown, escape_spreadsheet

_CHARACTERS_ACROSS = 120  # A page's width in \footnotesize.

Tone = Literal["", "good", "warn", "bad", "muted"]


@dataclass(frozen=True)
class Cell:
    """Text with a colour on the page. The other formats drop it, so the text must say it all."""

    text: str
    tone: Tone = ""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    name: str  # File stem and HTML id: a slug.
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""

    @property
    def text_rows(self) -> list[list[str]]:
        """The header, then every row."""
        return [[str(cell) for cell in row] for row in (self.header, *self.rows)]


def save_table(table: Table, folder: Path) -> None:
    """Writes tables/NAME.md, .tex and .csv."""
    (folder / "tables").mkdir(exist_ok=True)
    stem = folder / "tables" / table.name
    Path(f"{stem}.md").write_text(to_markdown(table), encoding="utf-8")
    Path(f"{stem}.tex").write_text(to_latex(table), encoding="utf-8")
    # Excel reads µs and → correctly only after a byte-order mark.
    with open(f"{stem}.csv", "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(escape_spreadsheet, row) for row in table.text_rows)


def to_markdown(table: Table) -> str:
    header, *rows = (f"| {' | '.join(map(escape_markdown, row))} |" for row in table.text_rows)
    lines = [f"**{escape_markdown(table.title)}**", "", header, "|---" * len(table.header) + "|"]
    caption = ["", escape_markdown(table.caption)] if table.caption else []
    return "\n".join([*lines, *rows, *caption, ""])


def to_latex(table: Table) -> str:
    """A longtable as wide as the line, with each column's share following its text."""
    header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in table.text_rows)
    weights = [_width(column) for column in zip(*table.text_rows, strict=True)]
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{\dimexpr{weight / sum(weights):.3f}"
        r"\linewidth-2\tabcolsep}"
        for weight in weights
    )
    caption = ". ".join(filter(None, (table.title, table.caption)))
    return "\n".join(
        [
            r"% Needs \usepackage{array,booktabs,longtable}",
            r"{\footnotesize" if sum(weights) <= _CHARACTERS_ACROSS else r"{\scriptsize",
            r"\setlength{\tabcolsep}{3pt}\setlength{\LTcapwidth}{\linewidth}",
            rf"\begin{{longtable}}{{{columns}}}",
            rf"\caption{{{escape_latex(caption)}}} \\",
            *(rf"\toprule {header} \midrule \{end}" for end in ("endfirsthead", "endhead")),
            *rows,
            r"\bottomrule",
            r"\end{longtable}}",
            "",
        ]
    )


def _latex_cell(text: str) -> str:
    """Long names may break after _ and /."""
    return re.sub(r"([_/])", r"\1\\allowbreak{}", escape_latex(text))


def _width(column: Sequence[str]) -> float:
    """In characters: the longest word, which cannot wrap, and some more for long cells."""
    longest_word = max(len(word) for text in column for word in re.split("[ _/]", text))
    return 2 + min(longest_word, 40) + min(max(map(len, column)), 60) / 8
