"""The one reader of a run's CSV files, as stallmap wrote them or as a spreadsheet saved them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stallmap.errors import InputError
from stallmap.runs.cells import Parser

_WHOLE_TIMING = re.compile(r"\d+[.,]\d+")  # With five digits, all that stallmap writes.


@dataclass(frozen=True)
class TextTable:
    delimiter: str
    lines: list[int]  # Where each row stands in the file.
    texts: dict[str, Sequence[str]]  # By column.

    def parse(self, name: str, parser: Parser, kind: DTypeLike = object) -> NDArray[Any]:
        texts, meanings = self.texts[name], {}
        for text in dict.fromkeys(texts):
            try:
                meanings[text] = parser(text.strip())
            except ValueError as error:
                line = self.lines[texts.index(text)]
                raise ValueError(f"line {line}: {name} {text[:60]!r} {error}") from error
        return np.fromiter(map(meanings.__getitem__, texts), kind, len(texts))


@contextmanager
def text_table(
    path: Path, names: list[str], whole_rows: int | None = None, optional: Sequence[str] = ()
) -> Iterator[TextTable]:
    """The named columns. A ValueError, here or in the block, becomes an error that names the file.

    A killed run may stop in the middle of a row. For such a run, `whole_rows` says how many rows
    are known to be whole; half a row after those is dropped.
    """
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        if whole_rows is not None and text.count("\n") > whole_rows:
            text = text[: text.rindex("\n") + 1]
        yield _split(text, names, optional)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}: line {line}: not UTF-8; save it as CSV UTF-8") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def _split(text: str, names: list[str], optional: Sequence[str]) -> TextTable:
    if not text.strip():
        return TextTable(",", [], dict.fromkeys(names, ()))
    first_line = text.lstrip().partition("\n")[0]
    if (delimiter := max(",;\t|", key=first_line.count)) not in first_line:
        raise ValueError("line 1: not a header of column names")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = {reader.line_num: row for row in reader if any(map(str.strip, row))}  # noqa: B035
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: truncated or badly quoted: {error}") from error
    header_line = next(iter(rows), 1)
    header = [name.strip().lower() for name in rows.pop(header_line, [])]
    names = [*names, *(name for name in optional if name.lower() in header)]
    for name in names:
        if (found := header.count(name.lower())) != 1:
            problem = "lacks" if found == 0 else "repeats"
            raise ValueError(f"line {header_line}: the header {problem} column {name}")
    for line, row in rows.items():
        if len(row) != len(header):
            cause = "truncated: " if len(row) < len(header) else ""
            raise ValueError(f"line {line}: {cause}{len(row)} cells under {len(header)} columns")
    unended = reader.line_num in rows and not text.endswith("\n")
    if unended and _may_be_cut(list(rows.values()), header.index("case")):
        raise ValueError(
            f"line {reader.line_num}: may be truncated, since no line break ends it; "
            "add one if its last cell is whole"
        )
    columns = list(zip(*rows.values(), strict=True)) or [()] * len(header)
    texts: dict[str, Sequence[str]] = {name: columns[header.index(name.lower())] for name in names}
    return TextTable(delimiter, list(rows), texts)


def _may_be_cut(rows: list[list[str]], case: int) -> bool:
    """Whether the last cell could be the start of a longer one."""
    *earlier, last = rows
    cell = last[-1].strip()
    number = cell.rpartition(" ")[2]
    if _WHOLE_TIMING.fullmatch(number) and len(re.sub(r"\D", "", number).lstrip("0")) >= 5:
        return False
    # A word is whole if any row has it; a number or a blank, if the case's other processes do.
    return not any(
        row[-1].strip() == cell for row in earlier if cell[:1].isalpha() or row[case] == last[case]
    )
